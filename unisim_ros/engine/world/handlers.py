"""The handlers of the core's inputs. Each checks its whole input before it changes anything."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from unisim_ros.backends import DeviceArray
from unisim_ros.backends.models import capabilities
from unisim_ros.engine import inputs
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Ints, wrap
from unisim_ros.engine.common.enums import NEVER
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.resets import Pose
from unisim_ros.engine.placement import posed
from unisim_ros.engine.world import commands, episodes, late_commands, membership, parameters
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.snapshot import batch_of, checked, restore
from unisim_ros.engine.world.specs import driver_code
from unisim_ros.engine.world.world import World, check_size
from unisim_ros.scenario import AgentSpec, ScenarioError
from unisim_ros.scenario.format_1 import as_format_1
from unisim_ros.scenario.parsing.errors import reading
from unisim_ros.scenario.parsing.keys import write_keys
from unisim_ros.scenario.schema.agents import read_agent
from unisim_ros.scenario.schema.drivers import DRIVERS
from unisim_ros.scenario.validation.clearance import Obstacles
from unisim_ros.scenario.validation.roads import check_lane
from unisim_ros.scenario.validation.scripts import check_spawn

_SPATIAL = ("lateral", "vz", "roll", "pitch", "roll_rate", "pitch_rate")


def apply_command(change: inputs.Command, world: World) -> None:
    values = {name: getattr(change, name) for name in ("v", "omega", "lateral", "vertical")}
    values |= {name: commands.floats(values[name], name) for name in ("v", "omega")}
    commands.write_command(world, change.ids, values, raw=False)


def apply_act(change: inputs.Act, world: World) -> None:
    actions, width = commands.floats(change.actions, "actions"), world.agents.action_width
    if type(actions) is DeviceArray and actions.ndim > 1:  # it cannot be padded there
        own = world.agents.action_widths[world.agents.index_of(checks.id_array(change.ids))]
        width = min(max(actions.shape[-1], int(own.max(initial=2))), width)
    if actions.ndim < 2 or not width <= actions.shape[-1] <= len(late_commands.COMMAND_COLUMNS):
        raise InputError(f"actions must have rows of {width} numbers, got shape {actions.shape}")
    values = {f"actions[..., {k}]": actions[..., k] for k in range(width)}
    commands.write_command(world, change.ids, values, raw=True)


def apply_desire(change: inputs.Desire, world: World) -> None:
    commands.write_desire(world, change.ids, change.v, change.omega)


def apply_goal(change: inputs.Goal, world: World) -> None:
    x, y = checks.number(change.x, "x"), checks.number(change.y, "y")
    world.write(world.indices_of(change.id, change.world), goal_x=x, goal_y=y, arrived_at=NEVER)


def apply_clear_goal(change: inputs.ClearGoal, world: World) -> None:
    indices = world.indices_of(change.id, change.world)
    # Once nobody has a goal, no step would reset `steps_away`.
    world.write(indices, goal_x=math.nan, goal_y=math.nan, arrived_at=NEVER, steps_away=0)


def _check_free(
    world: World, spec: AgentSpec, x: float, y: float, theta: float, worlds: Any = None
) -> None:
    scenario = world.scene.scenario
    if doors := scenario.doors:
        for k in np.flatnonzero(world.closed_doors()[world.batch.indices(worlds)].any(axis=0)):
            if Obstacles(None, [doors[k].wall]).touch_body(spec, x, y, theta):
                raise InputError(f"({x:g}, {y:g}) is in the closed door {doors[k].name}")
    if (scenario.walls or scenario.map is not None) and scenario.touches_wall(spec, x, y, theta):
        raise InputError(f"({x:g}, {y:g}) is inside a wall, or too near one for this agent")


def apply_spawn(change: inputs.Spawn, world: World) -> int:
    spec, old, batch = change.agent, world.agents, world.batch
    if not isinstance(spec, AgentSpec):
        raise InputError(f"agent must come from Scenario.parse_agent, got {spec!r}")
    with reading("agent"):  # as a recording will read it back
        spec = read_agent(spec.to_dict(), {})
        check_lane(world.scene.scenario, spec, None)
        check_spawn(world.scene.scenario, spec)
        spec = posed(world.scene.scenario, spec)
    check_size(batch, len(old) + 1, old.next_id + 1)
    agents = old.with_agent(spec)
    if old.find(name := agents.name_of(old.next_id)) is not None:
        raise InputError(f"there is already an agent named {name!r}")
    namespace = name if spec.namespace is None else spec.namespace
    if spec.topics and (owner := old.find_in(namespace)) is not None:
        raise InputError(f"the namespace {namespace!r} has the topics of {old.name_of(owner)}")
    _check_free(world, spec, spec.x, spec.y, spec.theta)
    membership.add(world, agents)
    return old.next_id


def apply_delete(change: inputs.Delete, world: World) -> None:
    membership.remove(world, world.indices_of(change.id)[:1])


def _moves(world: World, indices: Ints, to: Pose) -> bool:
    wanted = dict(zip(("x", "y", "theta"), to))
    if world.agents.has("motion") and not math.isnan(to.z):
        wanted["motion.z"] = to.z
    return any((world.read_at(name, indices) != value).any() for name, value in wanted.items())


def apply_teleport(change: inputs.Teleport, world: World) -> None:
    indices = world.indices_of(change.id, change.world)
    names = ("x", "y", "theta", "v", "omega")
    new: dict[str, Any] = {name: checks.number(getattr(change, name), name) for name in names}
    for name in (*_SPATIAL, *(() if change.z is None else ("z",))):
        checks.number(getattr(change, name), name)
    spec = world.agents.spec(change.id)
    if not world.agents.has("motion") and change.z not in (None, spec.z):
        raise InputError(f"{world.agents.name_of(change.id)} cannot change its height")
    if change.z is not None and change.z < 0 and capabilities(spec.model).flies:
        raise InputError(f"a drone's z must be at least 0, got {change.z:g}")
    new["theta"] = new["theta"] if abs(new["theta"]) <= math.pi else float(wrap(new["theta"]))
    pose = Pose(new["x"], new["y"], new["theta"], math.nan if change.z is None else change.z)
    try:
        _check_free(world, spec, pose.x, pose.y, pose.theta, change.world)
    except InputError:
        if _moves(world, indices, pose):  # it may stay where it is, even if that is at a wall
            raise
    world.stepper.depart(change.id, indices, pose)
    world.accelerations.zero(indices)
    world.write(indices, **new, lateral=0.0)
    for feature in world.agents.features:
        feature.on_teleport(world, indices, change)


def apply_set_driver(change: inputs.SetDriver, world: World) -> None:
    indices, old = world.indices_of(change.id), world.agents
    if change.driver not in DRIVERS:
        raise InputError(f"driver must be one of {', '.join(DRIVERS)}, got {change.driver!r}")
    agents = dataclasses.replace(old, drivers={**old.drivers, int(change.id): change.driver})
    try:
        has_features = agents.features or old.features
    except ScenarioError as error:
        raise InputError(str(error)) from None
    if has_features:
        world.reinstall(agents)
    else:
        world.agents = agents
    world.write(indices, driver=driver_code(change.driver), intervention=0)
    for feature in world.agents.features:
        feature.on_driver_change(world, indices)


def apply_set_parameter(change: inputs.SetParameter, world: World) -> None:
    parameters.write(world, change.key, change.values, change.worlds)


def apply_set_timeout(change: inputs.SetTimeout, world: World) -> None:
    world.counts.command_timeout = checks.number(change.seconds, "command_timeout", 0)


def _as_at_the_start(agents: Agents, keep_spawned: bool) -> Agents:
    scene, spawned = agents.scene, agents.spawned if keep_spawned else {}
    # A deleted agent stays away if a spawned one has taken its name or its namespace.
    displaced = [scene.id_of(str(spec.name)) for spec in spawned.values()]
    displaced += map(scene.id_in, agents.spawned_namespaces if keep_spawned else ())
    original = np.delete(scene.ids, np.array([id for id in displaced if id is not None], np.int64))
    ids = np.concatenate((original, np.array(sorted(spawned), np.int64)))
    return dataclasses.replace(agents, drivers={}, enabled=frozenset()).with_ids(ids)


def apply_reset(change: inputs.Reset, world: World) -> None:
    for name, value in vars(change).items():
        checks.flag(value, name)
    steps, ticks = world.steps, world.ticks
    if change.state:
        agents = _as_at_the_start(world.agents, keep_spawned=not change.spawned)
        world.begin(Batch(world.batch.ids, world.batch.single), agents)
        world.counts.collision_count = world.counts.goals_reached = 0
    elif change.spawned and world.agents.spawned:
        membership.remove(world, world.agents.index_of(sorted(world.agents.spawned)))
    world.set_clocks(0 if change.time else steps, ticks)


def apply_reset_worlds(change: inputs.ResetWorlds, world: World) -> None:
    episodes.reset_worlds(world, change.worlds)


def _alike(first: Any, second: Any) -> bool:
    return bool(first == second or as_format_1(first) == as_format_1(second))


def apply_restore(change: inputs.Restore, world: World) -> None:
    own, theirs = world.scene.scenario, checked(change.snapshot).scenario
    if theirs is not own and not _alike(write_keys(theirs), write_keys(own)):
        raise InputError("the snapshot is of another scenario")
    batch = batch_of(change.snapshot)
    if (batch.count, batch.single) != (world.batch.count, world.batch.single):
        raise InputError("the snapshot has another number of worlds")
    ticks, applied = world.ticks, world.counts.inputs_applied
    restore(world, change.snapshot)
    world.set_clocks(world.steps, ticks)
    world.counts.inputs_applied = applied
