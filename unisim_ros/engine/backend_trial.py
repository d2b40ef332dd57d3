"""The GPU's self-test: short runs that launch every kernel, and must match the CPU bit for bit.

`test/backends/test_trial.py` holds that each kernel changes some result here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Backend, CpuBackend
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.faults.inputs import SlipWheels
from unisim_ros.engine.features import FEATURES, SENSORS, apply_input
from unisim_ros.engine.step.swarm import Swarm
from unisim_ros.engine.step.velocity_samples import velocity_samples
from unisim_ros.engine.tape import STATE, Tape
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.snapshot import capture, restore
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import Scenario

Results = Iterator[NDArray[Any]]

_ATTEMPTS = 6  # a step is given up and tried again whenever a buffer has to grow
_BOX = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]
_SENSORS = {key: dict(sensor.trial_settings) for key, sensor in SENSORS.items()}
_CROWD = {
    "dt": 0.1,
    "integrator": "exact",
    "contacts": {"response": "slide"},
    "walls": [[[-1, -2], [1, -2.2]]],
    "agents": [
        {"footprint": _BOX, "command": [1, -0.9], "odometry": {"linear_drift": 0.1}},
        {"y": -1.4, "theta": -1.5, "command": [1, 0], **_SENSORS},
        {"x": 9, "driver": "suggestion", "goal": [9.5, 0]},
    ],
    "crowds": [
        {"count": 24, "layout": "circle", "max_accel": 2},
        {"count": 40, "driver": "command", "command": [1, 0.3], "density": 0.6},
    ],
}
_CIRCUIT = [[0, 0], [90, 0], [120, 50], [40, 80], [-30, 50]]
_VEHICLES = {
    "dt": 0.05,
    "track": {"points": _CIRCUIT, "width": 12},
    "roads": [{"center": [[0, -40], [80, -50], [160, -40]], "lanes": 2}],
    "agents": [
        {"y": -16, "command": [1, 0.5]},
        {"model": "drone", "y": -20, "command": [1, 0.5]},
        {"model": "holonomic", "y": -24, "route": [[3, -24], [3, -22]]},
        {"x": 2, "y": -24, "theta": 3, "route": [[-3, -24], [-3, -22]]},
    ],
    "crowds": [{"count": 4, "driver": "lane"}, {"count": 4, "driver": "racer"}],
}
_MODELS = {
    "dt": 0.1,
    "agents": [{}, {"x": 1, "model": "bicycle"}, {"y": 1, "model": "holonomic"}],
}


def first_difference(backend: Backend) -> str | None:
    """The name of the first trial whose results differ from the CPU's, if any."""
    cpu = CpuBackend(1)
    for name, trial in TRIALS.items():
        for found, expected in zip(trial(backend), trial(cpu), strict=True):
            if found.tobytes() != expected.tobytes():
                return name
    return None


def _world(keys: dict[str, Any], backend: Backend) -> World:
    world = World(Scene(Scenario.from_dict(keys)), backend, FEATURES)
    world.begin(Batch())
    return world


def _stepped(world: World, steps: int) -> Results:
    """Steps and yields the results. The attempts are bounded, in case a device takes no step."""
    start = world.steps
    for _ in range(_ATTEMPTS):
        if left := start + steps - world.steps:
            world.stepper.advance(left)
    history = world.stepper.history()
    yield np.array([world.steps, history.min_separation, history.min_clearance])
    yield from world.table().values()
    yield history.encounters
    yield np.sort(world.take_events(start), order=["age", "kind", "a", "b"])


def _crowd(backend: Backend) -> Results:
    world = _world(_CROWD, backend)
    apply_input(SlipWheels(0, 0.3, seconds=1.0), world)
    apply_input(SlipWheels(5, 0.5), world)
    yield np.array(world.stepper.min_distances())
    yield from _stepped(world, 20)
    yield world.stepper.suggest()
    yield world.stepper.proximity(5.0)
    yield world.stepper.proximity(4.0, clearance_only=True)
    for kind in SENSORS.values():
        sensor = kind(world.agents)
        yield from sensor.read(world, sensor.ids)

    # As a query does: a copy with its open contacts, in which an agent follows a plan.
    snapshot, world = capture(world), World(world.scene, backend, FEATURES)
    restore(world, snapshot)
    world.stepper.sort_by_cell()  # as in a large fleet
    world.write(np.array([0]), sample_count=2)
    world.stepper.load_plans(np.array([[0.5, 1.0], [0.2, -1.0]]))
    yield from _stepped(world, 3)


def _vehicles(backend: Backend) -> Results:
    world = _world(_VEHICLES, backend)
    apply_input(SlipWheels(2, 0.3), world)
    return _stepped(world, 20)


def _gradients(backend: Backend) -> Results:
    world = _world(_MODELS, backend)
    start = np.zeros((len(STATE), len(world.agents)))
    start[:2] = world.read("x")[0], world.read("y")[0]
    tape = Tape(world, start, np.full((3, len(world.agents), world.agents.action_width), 0.4))
    yield tape.states
    cost, partials = tape.clearance(1.0)
    yield from (cost, *partials.values())
    by_action, by_start, by_parameter = tape.backward(tape.states, ["l_f"])
    yield from (by_action, by_start, *by_parameter.values())


def _swarm(backend: Backend) -> Results:
    swarm = Swarm(backend, 0.1, 0.5, 2.0, velocity_samples(angles=20, speeds=5, top_speed=2.0))
    swarm.load([(-2, 0, 2, 0), (2, 0.1, -2, 0)], [], steps=5)
    swarm.run()
    yield from swarm.frames()


TRIALS: dict[str, Callable[[Backend], Results]] = {
    "a crowd": _crowd,
    "vehicles": _vehicles,
    "gradients": _gradients,
    "velocity obstacles": _swarm,
}
