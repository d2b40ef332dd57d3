"""The GPU's self-test: short runs that must match the CPU bit for bit.

Every process begins with the trial `PLAIN`, and every job with one of its own, which for a scenario
is that scenario with small crowds. So the kernels that are tested are those that the job launches.
`TRIALS` together launch every kernel; `test/backends/test_trial.py` holds that each one changes a
result there, and `./dev gpu` runs them all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Backend, BackendError, CpuBackend
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.buffers import TooManyContacts
from unisim_ros.engine.faults.inputs import SlipWheels
from unisim_ros.engine.features import FEATURES, SENSORS, apply_input
from unisim_ros.engine.goal_task import GoalRules, GoalTask
from unisim_ros.engine.inputs import Act, ClearGoal, Delete, ResetWorlds, Spawn, Teleport
from unisim_ros.engine.progress.troubles import barriers
from unisim_ros.engine.results import StepResult, fetched
from unisim_ros.engine.step import measurements
from unisim_ros.engine.step.swarm import Swarm
from unisim_ros.engine.step.velocity_samples import velocity_samples
from unisim_ros.engine.tape import STATE, Tape
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.snapshot import capture, restore
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import Scenario

Results = Iterator[NDArray[Any]]

PLAIN = "a plain fleet"
SMALL_CROWD = 40  # agents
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
_PLAIN_FLEET = {
    "dt": 0.1,
    "crowds": [{"count": 60, "driver": "command", "command": [1, 0.3], "density": 0.6}],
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
_TROUBLES = {
    "dt": 4.0,
    "map": {"grid": [[0, 0, 0, 100], [0, 0, 0, 0]]},
    "zones": [{"kind": "keep_out", "points": [[2, 1], [3, 1], [3, 2]]}],
    "doors": [{"name": "door", "points": [[1.6, 0], [1.6, 1]]}],
    "agents": [
        {"x": 0.5, "y": 0.5, "goal": [3.5, 0.5]},
        {"x": 1.2, "y": 0.5},
        {"x": 0.5, "y": 1.5, "command": [-0.1, 0]},
    ],
}
_FLEET = {
    "dt": 0.05,
    "defaults": {"driver": "fleet", "max_accel": 2},
    "agents": [{"goal": [3, 1]}, {"x": 1.5, "theta": 3, "goal": [-2, 0]}],
}
_LEARNING = {
    "dt": 0.5,
    "agents": [
        {"goal": [4, 0], "lidar": {"beams": 4, "rate": 2}},
        {"x": 1, "randomize": {"radius": [0.2, 0.3]}},
    ],
}
_MODELS = {
    "dt": 0.1,
    "agents": [{}, {"x": 1, "model": "bicycle"}, {"y": 1, "model": "holonomic"}],
}


def check(backend: Backend, trial: Scenario | str) -> None:
    """Raises `BackendError` unless it passes the trial of that scenario, or one of `TRIALS`."""
    if isinstance(trial, str):
        _compare(backend, trial, TRIALS[trial])
    else:
        _compare(backend, "this scenario", partial(_in_small, trial), may_be_refused=True)


def check_agents(backend: Backend, agents: Agents) -> None:
    """The same for one of each kind of these agents, with all that a node may ask of them."""
    _, firsts = np.unique(agents.spec_rows, return_index=True)
    sample = replace(agents.with_ids(agents.ids[np.sort(firsts)]), varied={})
    _compare(backend, "these agents", partial(_served, sample), may_be_refused=True)


def _compare(
    backend: Backend, name: str, trial: Callable[[Backend], Results], may_be_refused: bool = False
) -> None:
    try:
        expected = [result.tobytes() for result in trial(CpuBackend(1))]
    except (ValueError, TooManyContacts):
        if may_be_refused:  # the job itself will say what is wrong with its input
            return
        raise
    try:
        found = [result.tobytes() for result in trial(backend)]
    except BackendError:
        raise
    except Exception as error:  # whatever a driver or CuPy may raise
        cause = f"{type(error).__name__}: {error}"
        raise BackendError(f"a trial run on it failed ({cause}); please report this") from error
    if found != expected:
        raise BackendError(
            f"its results differ from the CPU's in the trial of {name}; please report this"
        )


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
    yield np.sort(fetched(world.take_events(start)), order=["age", "kind", "a", "b"])


def _sensed(world: World) -> Results:
    for key, kind in SENSORS.items():
        names = {each.name for spec in world.agents.specs.specs for each in spec.sensors(key)}
        for name in sorted(names):
            sensor = kind(world.agents, name)
            yield from sensor.read(world, sensor.ids)


def _plain_fleet(backend: Backend) -> Results:
    world = _world(_PLAIN_FLEET, backend)
    yield from _stepped(world, 10)
    world.stepper.sort_by_cell()  # as in a large fleet
    newcomer = world.scene.scenario.parse_agent({"x": 30.2, "y": 0.3})  # into a contact
    for change in (Teleport(3, 30.0, 0.0, 1.0), Spawn(newcomer), Delete(7)):
        apply_input(change, world)
        yield from _stepped(world, 3)


def _in_small(scenario: Scenario, backend: Backend) -> Results:
    crowds = (replace(crowd, count=min(crowd.count, SMALL_CROWD)) for crowd in scenario.crowds)
    world = World(Scene(replace(scenario, crowds=tuple(crowds))), backend, FEATURES)
    world.begin(Batch())
    yield from _stepped(world, 10)
    yield from _sensed(world)


def _served(agents: Agents, backend: Backend) -> Results:
    world = World(agents.scene, backend, FEATURES)
    world.begin(Batch(), agents)
    yield from _stepped(world, 2)
    if len(agents):
        world.write(np.array([0]), goal_x=world.read("x")[0, 0] + 1, goal_y=world.read("y")[0, 0])
    yield from _stepped(world, 2)
    yield from _sensed(world)
    yield measurements.suggest(world.stepper)
    yield measurements.proximity(world.stepper, 5.0)
    if len(agents):
        apply_input(Delete(int(agents.ids[0])), world)


def _crowd(backend: Backend) -> Results:
    world = _world(_CROWD, backend)
    apply_input(SlipWheels(0, 0.3, seconds=1.0), world)
    apply_input(SlipWheels(5, 0.5), world)
    yield np.array(world.stepper.broad_phase.min_distances())
    yield from _stepped(world, 20)
    apply_input(Teleport(9, 9.0, 1.0, 0.0), world)  # which these searches must see
    yield measurements.suggest(world.stepper)
    yield measurements.proximity(world.stepper, 5.0)
    yield measurements.proximity(world.stepper, 4.0, clearance_only=True)
    yield from _sensed(world)

    # As a query does: a copy with its open contacts, in which an agent follows a plan.
    snapshot, world = capture(world), World(world.scene, backend, FEATURES)
    restore(world, snapshot)
    world.stepper.sort_by_cell()  # as in a large fleet
    world.write(np.array([0]), sample_count=2)
    world.stepper.load_plans(np.array([[0.5, 1.0], [0.2, -1.0]]))
    yield from _stepped(world, 3)


def _episodes(backend: Backend) -> Results:
    """A batch whose learner drives into another agent, and starts anew."""
    world = World(Scene(Scenario.from_dict(_LEARNING)), backend, FEATURES)
    world.begin(Batch(np.arange(3), single=False))
    task = GoalTask(SimpleNamespace(_world=world), 0, np.zeros(3, bool))
    task.follow(GoalRules(100, False, 1, 10.0, 1.0, 10.0, -10.0, -0.01))
    for _ in range(4):
        apply_input(Act([0], task.read_actions([[1, 0], [0.1, 1], [0.6, 0]], 2, 2)), world)
        world.stepper.advance(1, wait=False)
        scores = task.score(StepResult(world.take_events(world.age - 1), world.dt, True))
        apply_input(ResetWorlds(scores.starts_anew), world)
        apply_input(ClearGoal(0, scores.starts_anew), world)
        task.draw_goals(9.0)
        arrays = scores.reward, task.observe(after_resets=True)[0]
        yield from (each if backend.on_host else each.get() for each in arrays)
    yield world.batch.columns["episode"]
    apply_input(Teleport(0, 0.9, 0.0, 1.0), world)
    yield from _stepped(world, 1)
    apply_input(Teleport(1, 5.0, 0.0, 1.0, world=1), world)
    yield from _stepped(world, 1)


def _vehicles(backend: Backend) -> Results:
    world = _world(_VEHICLES, backend)
    apply_input(SlipWheels(2, 0.3), world)
    return _stepped(world, 20)


def _troubles(backend: Backend) -> Results:
    world = _world(_TROUBLES, backend)
    yield barriers(world)
    yield from _stepped(world, 8)


def _fleet(backend: Backend) -> Results:
    world = _world(_FLEET, backend)
    yield from _stepped(world, 16)
    yield measurements.suggest(world.stepper)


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
    PLAIN: _plain_fleet,
    "a crowd": _crowd,
    "episodes": _episodes,
    "vehicles": _vehicles,
    "agents that do not arrive": _troubles,
    "a coordinated fleet": _fleet,
    "gradients": _gradients,
    "velocity obstacles": _swarm,
}
