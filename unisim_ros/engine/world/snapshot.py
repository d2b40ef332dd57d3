"""Captures a world in a `Snapshot`, and checks and restores one.

`meta` and `arrays` are stored in users' files. A later release may add to them, and must then read
those that lack the addition, as `_changes` does.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common.arithmetic import ARITHMETIC_VERSION, Floats, Ints
from unisim_ros.engine.common.enums import NEVER, WALL, Cause, EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import MAX_WORLDS, Batch
from unisim_ros.engine.device.columns import CONSTANT, DTYPES, Table, group_of
from unisim_ros.engine.results import Snapshot
from unisim_ros.engine.step.fleet_planner import check_plans
from unisim_ros.engine.step.stepper import History
from unisim_ros.engine.world import initial_state, odom_frame, parameters, timed_rows
from unisim_ros.engine.world.accelerations import INERTIAL
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.event_log import Counts, PendingEvent
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.world import World, check_size
from unisim_ros.scenario.parsing.errors import ScenarioError, reading
from unisim_ros.scenario.schema.actions import MAX_DELAY
from unisim_ros.scenario.schema.agents import read_agent
from unisim_ros.scenario.schema.drivers import DRIVERS

VERSION = 1
_COUNTS = ("inputs_applied", "collision_count", "goals_reached")


class NewerSnapshot(InputError):
    """A snapshot holds something that this build does not know, named by the argument."""

    def __str__(self) -> str:
        return f"the snapshot needs a newer unisim_ros for {self.args[0]}"


def scene_of(snapshot: Snapshot) -> Scene:
    """The scene that the snapshot carries, or a new one if it has none for its scenario."""
    scene = snapshot.scene
    fits = isinstance(scene, Scene) and scene.scenario is snapshot.scenario
    return scene if fits else Scene(snapshot.scenario)


def checked(snapshot: Any) -> Snapshot:
    if not isinstance(snapshot, Snapshot):
        got = type(snapshot).__name__
        raise InputError(f"snapshot must come from Simulation.snapshot, got {got}")
    return snapshot


def capture(world: World) -> Snapshot:
    agents, batch, history = world.agents, world.batch, world.stepper.history()
    counts = world.catch_up()
    measured = history.min_separation < math.inf
    meta = {
        "version": VERSION,
        "arithmetic": ARITHMETIC_VERSION,
        "steps": world.steps,
        "ticks": world.ticks,
        "age": history.age,
        **{name: getattr(counts, name) for name in _COUNTS},
        "command_timeout": world.counts.command_timeout,
        "min_separation": history.min_separation if measured else None,
        "min_clearance": history.min_clearance if measured else None,
        "next_id": agents.next_id,
        "spawned": [[id, spec.to_dict()] for id, spec in agents.spawned.items()],
        "drivers": [[id, driver] for id, driver in sorted(agents.drivers.items())],
        "enabled": sorted(agents.enabled),
        "ended": [list(_pending_event(event, batch)) for event in world.pending_events],
        "worlds": None if batch.single else batch.count,
    }
    lists = dict(world.lists)
    for feature in agents.features:
        lists |= feature.lists(world)
    changes = batch.squeeze(world.accelerations.read())
    arrays = {
        "id": agents.ids,
        **{name: batch.squeeze(column) for name, column in world.table().items()},
        "acceleration": changes[..., 0],
        **({"inertial": changes[..., 1:]} if agents.has_imu else {}),
        "encounters": history.encounters,
        **timed_rows.as_arrays(lists),
        **{f"worlds.{name}": column.copy() for name, column in batch.columns.items()},
    }
    return Snapshot(world.scene.scenario, meta, arrays, world.scene)


def restore(world: World, snapshot: Snapshot) -> None:
    """Restores everything, including the counts of ticks and inputs, or else changes nothing."""
    meta, arrays = snapshot.meta, snapshot.arrays
    batch = batch_of(snapshot)
    with _reading():
        agents = _agents(world, meta, arrays, batch)
        table = _table(arrays, agents, batch, _lacks_wheels(meta))
        changes = _changes(arrays, agents, batch)
        least = [
            math.inf if meta[name] is None else _finite(meta[name], name)
            for name in ("min_separation", "min_clearance")
        ]
        history = History(_count(meta, "age"), _encounters(arrays, agents, batch), *least)
        counts = Counts(**{name: _count(meta, name) for name in _COUNTS})
        counts.command_timeout = max(_finite(meta["command_timeout"], "command_timeout"), 0.0)
        clocks = _count(meta, "steps"), _count(meta, "ticks")
        pending_events = [_pending_event(row, batch) for row in meta["ended"]]
        lists = _lists(arrays, agents, batch)
        world.scene.zones.door_states(batch)  # which checks them
    world.batch, world.lists = batch, lists
    world.install(agents, table, history, changes)
    for feature in world.agents.features:
        feature.on_restore(world)
    world.counts, world.pending_events = counts, pending_events
    world.set_clocks(*clocks)


def batch_of(snapshot: Snapshot) -> Batch:
    meta, arrays = snapshot.meta, snapshot.arrays
    with _reading():
        if meta["version"] > VERSION:
            raise NewerSnapshot(f"its version {meta['version']}")
        single = meta["worlds"] is None
        if not 1 <= (count := 1 if single else _count(meta, "worlds")) <= MAX_WORLDS:
            raise ValueError(f"worlds is {count}")
        batch = Batch(_array(arrays, "worlds.id", np.int64, (count,)), single)
        given = [name.removeprefix("worlds.") for name in arrays if name.startswith("worlds.")]
        for name in {**batch.columns, **dict.fromkeys(given)}:
            like = batch.columns.get(name, np.asarray(arrays[stored := f"worlds.{name}"]))
            column = _array(arrays, stored, like.dtype, (count, *like.shape[1:]))
            if not np.isfinite(column).all():
                raise ValueError(f"{stored} holds NaN or infinity")
            batch.columns[name] = column
    return batch


def regrouped(snapshot: Snapshot, worlds: Ints, single: bool) -> Snapshot:
    """A snapshot of the worlds at these indices, which may repeat. Its totals are still of all."""
    old, arrays = batch_of(snapshot), dict(snapshot.arrays)
    new = Batch(old.ids[worlds], single)
    with _reading():
        for name, values in arrays.items():
            if name in (*DTYPES, "acceleration") and name != "id":
                arrays[name] = new.squeeze(values.reshape(old.count, len(arrays["id"]))[worlds])
        if "inertial" in arrays:
            shape = old.count, len(arrays["id"]), len(INERTIAL)
            arrays["inertial"] = new.squeeze(arrays["inertial"].reshape(shape)[worlds])
        arrays |= {f"worlds.{name}": column[worlds] for name, column in old.columns.items()}
        lists = timed_rows.from_arrays(arrays)
        arrays = {name: a for name, a in arrays.items() if name.partition(".")[0] not in lists}
        arrays |= timed_rows.as_arrays(
            {n: timed_rows.of_worlds(r, worlds) for n, r in lists.items()}
        )
        rows, pending_events = (
            arrays["encounters"],
            [_pending_event(r, old) for r in snapshot.meta["ended"]],
        )
        index, row = np.nonzero(worlds[:, None] == rows[:, 1] >> old.id_bits)
        pairs = old.own_ids(rows[row, :2])
        pairs = np.where(pairs == WALL, WALL, pairs | index[:, None] << new.id_bits)
        arrays["encounters"] = np.column_stack((pairs, rows[row, 2]))
    ended = [
        list(event._replace(world=int(index)))
        for event in pending_events
        for index in np.flatnonzero(worlds == event.world)
    ]
    meta = {**snapshot.meta, "worlds": None if single else new.count, "ended": ended}
    return Snapshot(snapshot.scenario, meta, arrays, snapshot.scene)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"the snapshot is damaged: it lacks {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the snapshot is damaged: {error}") from None


def _pending_event(row: Any, batch: Batch) -> PendingEvent:
    a, b, x, y, kind, value, world, cause = PendingEvent(*row)
    if int(cause) not in list(Cause):
        raise NewerSnapshot(f"its event with cause {cause}")
    if int(kind) not in list(EventKind):
        raise NewerSnapshot(f"its event of kind {kind}")
    if not 0 <= int(world) < batch.count:
        raise ValueError(f"an event is in world {world}")
    return PendingEvent(
        int(a), int(b), float(x), float(y), int(kind), float(value), int(world), int(cause)
    )


def _count(meta: dict[str, Any], name: str) -> int:
    if not isinstance(meta[name], int) or not 0 <= meta[name] < NEVER // 2:
        raise ValueError(f"{name} is {meta[name]!r}")
    return int(meta[name])


def _finite(value: Any, name: str) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{name} is {value!r}")
    return float(value)


def _array(arrays: Table, name: str, dtype: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    values = np.asarray(arrays[name])
    if values.shape != shape or not np.can_cast(values.dtype, dtype, "same_kind"):
        raise ValueError(f"{name} is {values.dtype} of shape {values.shape}")
    return values.astype(dtype)


def _agents(world: World, meta: dict[str, Any], arrays: Table, batch: Batch) -> Agents:
    scene = world.scene
    ids, next_id = _array(arrays, "id", np.int64, (len(arrays["id"]),)), _count(meta, "next_id")
    try:
        with reading("a spawned agent"):
            spawned = {int(id): read_agent(spec, {}) for id, spec in meta["spawned"]}
    except ScenarioError as error:
        raise NewerSnapshot(str(error)) from None
    drivers = {int(id): str(driver) for id, driver in meta["drivers"]}
    if unknown := set(drivers.values()).difference(DRIVERS):
        raise NewerSnapshot(f"its driver {min(unknown)[:40]!r}")
    if _lacks_wheels(meta):
        enabled = frozenset(["wheels"] if arrays.keys() & odom_frame.DRIFTS else [])
    else:
        enabled = frozenset(map(str, meta["enabled"]))
    if unknown := set(enabled) - {feature.group for feature in world.available_features}:
        raise NewerSnapshot(f"its feature {min(unknown)[:40]!r}")
    agents = Agents(
        scene, world.available_features, ids, next_id, spawned, drivers, enabled=enabled
    )
    in_order = (np.diff(ids, prepend=-1, append=next_id) > 0).all()
    accounted_for = ids[ids >= len(scene.ids)].tolist() == sorted(spawned)
    if not (in_order and accounted_for and len(scene.ids) <= next_id <= batch.max_id + 1):
        raise ValueError("its ids do not fit its scenario")
    check_size(batch, len(ids), next_id)
    namespaces = agents.spawned_namespaces
    others = [id for id in map(scene.id_in, namespaces) if id is not None]
    if len(namespaces) < sum(s.topics for s in spawned.values()) or agents.contains(others).any():
        raise ValueError("it has two agents in one namespace")
    if not agents.contains(list(drivers)).all():
        raise ValueError("it gives a driver to an unknown agent")
    return agents


def _lacks_wheels(meta: dict[str, Any]) -> bool:
    """Whether the snapshot is from before the feature `wheels`, and before `odom_frame`'s form."""
    return _count(meta, "arithmetic") < 2


def _with_wheels(table: Table, agents: Agents, batch: Batch) -> Table:
    """Updates the table of such a snapshot. Covariances and the wheels' totals begin at zero."""
    whole = {**initial_state.constants(agents, batch, agents.ids, batch.indices()), **table}
    drifts = odom_frame.drifting(whole)  # for the others, these columns were never read
    table = table | {name: np.where(drifts, table[name], 0.0) for name in odom_frame.COLUMNS}
    return initial_state.completed(agents, batch, agents.ids, batch.indices(), table)


def _table(arrays: Table, agents: Agents, batch: Batch, lacks_wheels: bool) -> Table:
    shape, worlds = (batch.count, len(agents)), batch.indices()
    names = [
        *(n for n in initial_state.changing(agents) if not lacks_wheels or group_of(n) != "wheels"),
        *sorted(CONSTANT.intersection(agents.constants, arrays)),
    ]
    stored = shape[1:] if batch.single else shape
    table = {name: _array(arrays, name, DTYPES[name], stored).reshape(shape) for name in names}
    no_goal = np.isnan(table["goal_x"]) & np.isnan(table["goal_y"])
    for name, column in table.items():
        if name in CONSTANT or group_of(name):
            continue
        if not np.isfinite(column[~no_goal] if name.startswith("goal") else column).all():
            raise ValueError(f"{name} holds NaN or infinity")
    parameters.check(agents, initial_state.varied(table))
    if lacks_wheels:
        table = _with_wheels(table, agents, batch)
    if agents.features:
        whole = initial_state.flat(
            {**initial_state.constants(agents, batch, agents.ids, worlds), **table}
        )
        for feature in agents.features:
            feature.check(agents, whole)
    return table


def _changes(arrays: Table, agents: Agents, batch: Batch) -> Floats | None:
    """`World.changes`. Snapshots of release 0.1.0 lack them."""
    if "acceleration" not in arrays:
        return None
    shape = batch.count, len(agents)
    stored = shape[1:] if batch.single else shape
    parts = [_array(arrays, "acceleration", np.float64, stored)[..., None]]
    if agents.has_imu:
        parts.append(_array(arrays, "inertial", np.float64, (*stored, len(INERTIAL))))
    values = np.concatenate(parts, axis=-1)
    if not np.isfinite(values).all():
        raise ValueError("acceleration holds NaN or infinity")
    return values.reshape(*shape, values.shape[-1])


def _lists(arrays: Table, agents: Agents, batch: Batch) -> dict[str, timed_rows.Rows]:
    lists = timed_rows.from_arrays(arrays)
    for name, rows in lists.items():
        in_a_world = (rows["world"] >= 0) & (rows["world"] < batch.count)
        if len(timed_rows.of_present(rows[in_a_world], agents.contains)) < len(rows):
            raise ValueError(f"{name} names an unknown agent")
    check_plans(lists["fleet_robots"], lists["fleet_steps"])
    faults = lists["faults"]
    if unknown := set(faults["kind"].tolist()).difference(timed_rows.FaultKind):
        raise NewerSnapshot(f"its fault of kind {min(unknown)}")
    if ((faults["value"] < 0) | (faults["value"] > MAX_DELAY + agents.scene.scenario.dt)).any():
        raise ValueError("faults.value is out of range")
    return lists


def _encounters(arrays: Table, agents: Agents, batch: Batch) -> Ints:
    rows = _array(arrays, "encounters", np.int64, (len(arrays["encounters"]), 3))
    (a, b), marks = batch.own_ids(rows[:, :2]).T, rows[:, 2]
    first, second = (rows[:, :2] >> batch.id_bits).T
    known = ((agents.contains(a) & (first == second)) | (a == WALL)) & agents.contains(b)
    if not (known & (second < batch.count) & (a < b) & (marks > 0) & (marks < 16)).all():
        raise ValueError("an open contact names an unknown agent")
    return rows
