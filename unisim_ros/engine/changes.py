"""What each input does to a world. All of an input is checked before any of it is done."""

from __future__ import annotations

import dataclasses
import math
from functools import singledispatch
from typing import Any

import numpy as np

from unisim_ros.engine import checks, inputs
from unisim_ros.engine.arithmetic import Ints, sincos, wrap
from unisim_ros.engine.codes import MAX_ID, NEVER, Driver, Mark
from unisim_ros.engine.inputs import InputError
from unisim_ros.engine.roster import Roster
from unisim_ros.engine.snapshot import checked, restore
from unisim_ros.engine.stepper import History
from unisim_ros.engine.world import World, starting_table
from unisim_ros.scenario import MAX_AGENTS, AgentSpec
from unisim_ros.scenario.agents import read_agent
from unisim_ros.scenario.errors import reading


@singledispatch
def apply(change: Any, world: World) -> int | None:
    raise InputError(f"{change!r} is not an input")


def _place_of(world: World, id: Any) -> Ints:
    return world.roster.index_of([checks.whole(id, "id", -(2**63), 2**63 - 1)])


def _set_velocities(world: World, change: inputs.Command | inputs.Desire, prefix: str) -> None:
    ids = checks.id_array(change.ids)
    v, omega = checks.floats(change.v, "v"), checks.floats(change.omega, "omega")
    if ids.ndim != 1 or not ids.shape == v.shape == omega.shape:
        shapes = f"{ids.shape}, {v.shape} and {omega.shape}"
        raise InputError(f"ids, v and omega must be equally long, got shapes {shapes}")
    roster = world.roster
    everyone = len(ids) == len(roster) and bool((ids == roster.ids).all())
    places = None if everyone else roster.index_of(ids)
    if not (finite := np.isfinite(v) & np.isfinite(omega)).all():
        name = roster.name_of(ids[~finite][0])
        raise InputError(f"the velocity for {name} holds NaN or infinity")
    if places is not None and len(places) > 1 and not (places[1:] > places[:-1]).all():
        places, last = np.unique(places[::-1], return_index=True)
        v, omega = v[::-1][last], omega[::-1][last]
    timeout, until = world.counts.command_timeout, NEVER
    if timeout:
        until = world.stepper.age + max(math.ceil(timeout / world.scene.scenario.dt - 1e-9), 1)
    values: dict[str, Any] = {f"{prefix}_v": v, f"{prefix}_omega": omega, f"{prefix}_until": until}
    world.stepper.columns.write(places, **values)


@apply.register
def _command(change: inputs.Command, world: World) -> None:
    _set_velocities(world, change, "command")


@apply.register
def _desire(change: inputs.Desire, world: World) -> None:
    _set_velocities(world, change, "desired")


def _set_goal(world: World, id: int, x: float, y: float) -> None:
    world.stepper.set_goal(_place_of(world, id), x, y)


@apply.register
def _goal(change: inputs.Goal, world: World) -> None:
    _set_goal(world, change.id, checks.number(change.x, "x"), checks.number(change.y, "y"))


@apply.register
def _clear_goal(change: inputs.ClearGoal, world: World) -> None:
    _set_goal(world, change.id, math.nan, math.nan)
    # Once nobody has a goal, no step would put this back.
    world.stepper.columns.write(_place_of(world, change.id), steps_away=0)


def _check_free(world: World, spec: AgentSpec, x: float, y: float, theta: float) -> None:
    if world.scene.scenario.touches_wall(spec, x, y, theta):
        raise InputError(f"({x:g}, {y:g}) is inside a wall, or too near one for this agent")


@apply.register
def _spawn(change: inputs.Spawn, world: World) -> int:
    spec, old = change.agent, world.roster
    if not isinstance(spec, AgentSpec):
        raise InputError(f"agent must come from Scenario.parse_agent, got {spec!r}")
    with reading("agent"):  # as a recording will read it back
        spec = read_agent(spec.to_dict(), {})
    if len(old) >= MAX_AGENTS or old.next_id > MAX_ID:
        raise InputError(f"a simulation has at most {MAX_AGENTS:,} agents and {MAX_ID:,} ids")
    roster = old.with_agent(spec)
    if old.find(name := roster.name_of(old.next_id)) is not None:
        raise InputError(f"there is already an agent named {name!r}")
    _check_free(world, spec, spec.x, spec.y, spec.theta)
    added = starting_table(roster, roster.ids[-1:])
    table = {name: np.concatenate((column, added[name])) for name, column in world.table().items()}
    world.install(roster, table, world.stepper.history())
    return old.next_id


def _end_encounters(world: World, ids: Ints) -> Ints:
    """The encounters that remain without these agents. Their contacts end where they stand."""
    rows, columns = world.stepper.rooms.encounters(), world.stepper.columns
    first_leaves = np.isin(rows[:, 0], ids)
    ending = first_leaves | np.isin(rows[:, 1], ids)
    touching = ending & (rows[:, 2] >> Mark.TOUCHING & 1 == 1)
    if touching.any():
        a, b, _ = rows[touching].T
        places = world.roster.index_of(np.where(first_leaves[touching], a, b))
        x, y = columns.read("x")[places], columns.read("y")[places]
        world.ended += zip(a.tolist(), b.tolist(), x.tolist(), y.tolist())
    return rows[~ending]


def _remove(world: World, places: Ints) -> None:
    old = world.roster
    encounters = _end_encounters(world, old.ids[places])
    table = {name: np.delete(column, places) for name, column in world.table().items()}
    history = dataclasses.replace(world.stepper.history(), encounters=encounters)
    world.install(old.with_ids(np.delete(old.ids, places)), table, history)


@apply.register
def _delete(change: inputs.Delete, world: World) -> None:
    _remove(world, _place_of(world, change.id))


@apply.register
def _teleport(change: inputs.Teleport, world: World) -> None:
    place, stepper = _place_of(world, change.id), world.stepper
    names = ("x", "y", "theta", "v", "omega")
    new: dict[str, Any] = {name: checks.number(getattr(change, name), name) for name in names}
    old = {
        name: stepper.columns.read(name)[place[0]]
        for name in ("x", "y", "theta", "odom_x", "odom_y", "odom_theta")
    }
    new["theta"] = float(wrap(new["theta"]))
    if any(new[name] != old[name] for name in names[:3]):
        _check_free(world, world.roster.spec(change.id), new["x"], new["y"], new["theta"])
        stepper.rooms.load_encounters(_end_encounters(world, world.roster.ids[place]))
    sin, cos = sincos(turn := old["odom_theta"] - old["theta"])
    dx, dy = new["x"] - old["x"], new["y"] - old["y"]
    stepper.columns.write(
        place,
        **new,
        lateral=0.0,
        odom_x=old["odom_x"] + (cos * dx - sin * dy),
        odom_y=old["odom_y"] + (sin * dx + cos * dy),
        odom_theta=wrap(new["theta"] + turn),
    )
    stepper.moved()


@apply.register
def _set_driver(change: inputs.SetDriver, world: World) -> None:
    place = _place_of(world, change.id)
    names = [driver.name.lower() for driver in Driver]
    if change.driver not in names:
        raise InputError(f"driver must be one of {', '.join(names)}, got {change.driver!r}")
    drivers = {**world.roster.drivers, int(change.id): change.driver}
    world.roster = dataclasses.replace(world.roster, drivers=drivers)
    world.stepper.columns.write(place, driver=Driver[change.driver.upper()], intervention=0)
    world.stepper.survey()


@apply.register
def _set_timeout(change: inputs.SetTimeout, world: World) -> None:
    world.counts.command_timeout = checks.number(change.seconds, "command_timeout", 0)


def _as_at_the_start(roster: Roster, keep_spawned: bool) -> Roster:
    scene, spawned = roster.scene, roster.spawned if keep_spawned else {}
    # A deleted agent stays away if a spawned one has taken its name.
    displaced = [scene.id_of(str(spec.name)) for spec in spawned.values()]
    original = np.delete(scene.ids, np.array([id for id in displaced if id is not None], np.int64))
    ids = np.concatenate((original, np.array(sorted(spawned), np.int64)))
    return dataclasses.replace(roster, drivers={}).with_ids(ids)


@apply.register
def _reset(change: inputs.Reset, world: World) -> None:
    for name, value in vars(change).items():
        checks.flag(value, name)
    steps, ticks = world.steps, world.ticks
    if change.state:
        roster = _as_at_the_start(world.roster, keep_spawned=not change.spawned)
        world.install(roster, starting_table(roster, roster.ids), History())
        world.counts.collision_count = world.counts.goals_reached = 0
        world.ended = []
    elif change.spawned and world.roster.spawned:
        _remove(world, world.roster.index_of(sorted(world.roster.spawned)))
    world.set_clocks(0 if change.time else steps, ticks)


def _restore(change: inputs.Restore, world: World) -> None:
    own, theirs = world.scene.scenario, checked(change.snapshot).scenario
    if theirs is not own and theirs.to_dict() != own.to_dict():
        raise InputError("the snapshot is of another scenario")
    ticks, applied = world.ticks, world.counts.inputs_applied
    restore(world, change.snapshot)
    world.set_clocks(world.steps, ticks)
    world.counts.inputs_applied = applied


apply.register(inputs.Restore, _restore)
