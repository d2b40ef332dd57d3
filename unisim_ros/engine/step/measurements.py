"""Suggestions and proximity. They are computed on demand, and write nothing that a step reads."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.common.enums import Trait, Use
from unisim_ros.engine.step import stages
from unisim_ros.engine.step.program import PLANNED
from unisim_ros.engine.step.stepper import Stepper


def suggest(stepper: Stepper) -> Floats:
    """(rows, 2), in id order."""
    stepper.broad_phase.check_overcrowding()
    stepper.find_routes()
    stepper.columns.wake(PLANNED)
    stepper.run(stages.choose(stepper.program.needs, Use.TO_SUGGEST))
    if stepper.fleet:
        stepper.fleet.publish(stepper.age)
        stepper.run(stages.follow_fleet_paths(Use.TO_SUGGEST))
    read = stepper.columns.read_buffer
    return np.column_stack((read("scratch.chosen_v"), read("scratch.chosen_omega")))


def suggest_late(
    stepper: Stepper, unstated: NDArray[np.bool_], latency: Floats, following: NDArray[np.bool_]
) -> Floats:
    """`suggest`, with measured latencies for the `unstated` agents. Arguments are (agents,)."""
    columns = stepper.columns
    latencies, traits = columns.read("command_latency"), columns.read("traits")
    stated = latencies.reshape(stepper.shape)
    measured = unstated & (stated == 0)  # `SetParameter` can state a latency too
    flags = 1 << Trait.MEASURED_LATENCY | following.astype(np.int64) << Trait.YIELDS
    # Nothing is derived from these two columns, and they are put back before the next step.
    columns.write(
        None,
        command_latency=np.where(measured, latency, stated).reshape(-1),
        traits=traits | (flags * measured).reshape(-1),
    )
    try:
        return suggest(stepper)
    finally:
        columns.write(None, command_latency=latencies, traits=traits)


def proximity(stepper: Stepper, reach: float, clearance_only: bool = False) -> NDArray[Any]:
    """The kernels' `Proximity` of each row, in id order."""
    stepper.broad_phase.check_overcrowding()
    stepper.columns.provide("proximity")
    stepper.memory.set(proximity_reach=reach)
    stepper.run((Launch("measure_proximity", int(clearance_only)),))
    return stepper.columns.read_buffer("proximity")
