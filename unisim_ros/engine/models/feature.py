"""The feature `motion`: the motion models other than the plain unicycle, and heights."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch, layout
from unisim_ros.backends.models import capabilities
from unisim_ros.engine.common.arithmetic import Ints, wrap
from unisim_ros.engine.common.enums import EventKind, MotionModel
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.models.state import OF_FLIGHT
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, Launches, require_finite
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.specs import action_of
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.parsing.values import LEAST_POSITIVE
from unisim_ros.scenario.schema.models import NO_WHEELBASE

Control = layout.enum("Control")
MovedBy = layout.enum("MovedBy")

LARGEST = layout.CONSTANTS["LARGEST_STATE"]

_KEYS = [field.name for field in layout.fields("MotionConstants") if field.dtype.kind == "f"]
_CHANGING = [
    field.name
    for struct in ("MotionCommands", "MotionState")
    for field in layout.fields(struct, "motion.")
]


class DivergenceWarning(RuntimeWarning):
    """An agent's motion could not be integrated, and it has been frozen."""


def divergence_message(who: str, substeps: int, dt: float) -> str:
    """`substeps` is the value of the event `diverged`."""
    advised = max(4 * substeps, math.ceil(dt / 0.01 - 1e-9))
    remedy = "use a smaller dt"
    if advised <= layout.CONSTANTS["MAX_SUBSTEPS"]:
        remedy = f"raise its substeps from {substeps} to {advised} or more, or {remedy}"
    return f"{who} has diverged, and is frozen until it is teleported or reset; {remedy}"


def moved_by(spec: AgentSpec) -> int:
    if spec.dynamics is not None:
        return int(MovedBy.BY_DYNAMICS)
    plain = (spec.model, spec.control, spec.substeps or 1) == ("unicycle", "velocity", 1)
    return int(MovedBy.BY_INTEGRATE if plain else MovedBy.BY_MODEL)


class Motion(Feature):
    group = "motion"
    on_device = True
    listens_for = (int(EventKind.DIVERGED),)
    parameters = {name: f"motion.{name}" for name in _KEYS}  # noqa: RUF012

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return any(
            moved_by(spec) != MovedBy.BY_INTEGRATE
            or spec.height > 0
            or any(each.key == "height" for each in spec.randomize)
            for spec in specs
        )

    def constants(self, scene: Scene, specs: Sequence[AgentSpec]) -> Table:
        values = {
            "motion.moved_by": [moved_by(spec) for spec in specs],
            "motion.control": [Control[spec.control.upper()] for spec in specs],
            "motion.substeps": [spec.substeps or 0 for spec in specs],
            "action_width": [len(action_of(spec)) for spec in specs],  # only the host reads it
        }
        return {name: np.array(column, np.int64) for name, column in values.items()}

    def start(self, scene: Scene, table: Table) -> Table:
        return {"motion.z": table["z"]}

    def load(self, agents: Agents, memory: Memory) -> None:
        plain = agents.in_use("motion.moved_by") == MovedBy.BY_INTEGRATE
        memory.set("motion.", any_plain=bool(plain.any()))

    def check(self, agents: Agents, table: Table) -> None:
        require_finite(table, _CHANGING)
        for name in (f"motion.{name}" for name in ("z", "steer", *OF_FLIGHT)):
            if (np.abs(table[name]) > LARGEST).any():
                raise ValueError(f"{name} is beyond {LARGEST:g}")
        wheelbase = table["motion.l_f"] + table["motion.l_r"]
        if (none := (table["model"] == MotionModel.BICYCLE) & (wheelbase < LEAST_POSITIVE)).any():
            name = agents.name_of(agents.ids[np.argmax(none) % len(agents)])
            raise ValueError(f"{NO_WHEELBASE}, but that of {name} would be 0")

    def move(self, agents: Agents) -> Launches:
        modelled = agents.in_use("motion.moved_by") == MovedBy.BY_MODEL
        return (Launch("move_models"),) if modelled.any() else ()

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        spec = world.agents.spec(change.id)
        values: dict[str, Any] = {"steer": 0.0, "diverged": 0}
        if change.z is not None:
            values["z"] = change.z
        if capabilities(spec.model).flies:
            values |= {name: getattr(change, name) for name in OF_FLIGHT}
            values |= {name: wrap(values[name]) for name in ("roll", "pitch")}
        columns = {f"motion.{name}": value for name, value in values.items()}
        if capabilities(spec.model).sidesteps or spec.dynamics is not None:
            columns["lateral"] = change.lateral
        world.write(indices, **columns)

    def on_events(self, world: World, events: NDArray[Any]) -> None:
        diverged = events.compress(events["kind"] == int(EventKind.DIVERGED))
        if not len(diverged):
            return
        first = np.sort(diverged, order=["age", "world", "a"])[0]
        who = world.agents.name_of(int(first["a"]))
        who += "" if world.batch.single else f" in world {first['world']}"
        who += f", like {len(diverged) - 1:,} more," if len(diverged) > 1 else ""
        text = divergence_message(who, int(first["value"]), world.scene.scenario.dt)
        warnings.warn(text, DivergenceWarning, stacklevel=2)
