"""Adds and removes agents.

In a single world one row is appended, or the last row fills the gap, which costs the same in a
fleet of any size. A batch is built anew, and so is a world whose features would change.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import CONSTANT, Table
from unisim_ros.engine.step import program
from unisim_ros.engine.world import initial_state, timed_rows
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.world import World, launches_of


def add(world: World, agents: Agents) -> None:
    """`agents` are the world's and one more."""
    old, batch, worlds, ids = world.agents, world.batch, world.batch.indices(), agents.ids[-1:]
    start = initial_state.starting_table(agents, batch, ids, worlds)
    row = {**initial_state.constants(agents, batch, ids, worlds), **start}
    varied = initial_state.varied(start).keys()
    columns = world.stepper.columns
    has_room = columns.count < columns.capacity
    if varied <= world.varied_names and has_room and _can_edit(world, agents, start):
        columns.append(initial_state.flat(row))
        world.stepper.broad_phase.note_added()
        goals = not np.isnan(row["goal_x"]).all()
        _edited(world, agents, lambda name, column: _joined(column, row.get(name)), goals)
        return
    table = initial_state.completed(agents, batch, old.ids, worlds, world.table())
    # A parameter may vary in only one of the two.
    whole = {**initial_state.constants(agents, batch, old.ids, worlds), **table}
    table = {name: _joined(whole[name], row[name]) for name in {**table, **start}}
    world.install(agents, table, world.stepper.history(), _joined(world.accelerations.read(), None))


def _joined(column: np.ndarray, more: np.ndarray | None) -> np.ndarray:
    """With one more agent, by default of zeros."""
    if more is None:
        more = np.zeros((len(column), 1, *column.shape[2:]))
    return np.concatenate((column, more), axis=1)


def remove(world: World, indices: Ints) -> None:
    old = world.agents
    for id in old.ids[indices].tolist():
        world.stepper.depart(id, world.indices_of(id), None)
    if len(indices) == 1:
        index = int(indices[0])
        agents = old.without(index)
        if _can_edit(world, agents, {}):
            row = world.stepper.columns.remove(index, old.index)
            world.stepper.broad_phase.note_removed(row)
            _edited(world, agents, lambda _, column: np.delete(column, index, axis=1), False)
            return
    else:
        agents = old.with_ids(np.delete(old.ids, indices))
    table: Table = {n: np.delete(column, indices, axis=1) for n, column in world.table().items()}
    changes = np.delete(world.accelerations.read(), indices, axis=1)
    world.install(agents, table, world.stepper.history(), changes)


def _can_edit(world: World, agents: Agents, added: Table) -> bool:
    """Whether one more or one less row makes the world's agents these, with no `install`."""
    old = world.agents
    return (
        world.batch.count == 1
        and min(len(old), len(agents)) > 1
        and (agents.groups, agents.has_imu) == (old.groups, old.has_imu)
        and not world.brings_goals(agents, added)
        and launches_of(agents) == world.launches
    )


def _edited(
    world: World, agents: Agents, edit: Callable[[str, np.ndarray], np.ndarray], goals: bool
) -> None:
    """Follows such a change of rows. `edit` makes it in a column that the host keeps."""
    old, memory = world.agents, world.memory
    varied = {name: edit(name, column) for name, column in world.varied.items()}
    world.agents, world.goals_checked = agents, False
    world.set_varied(varied)
    world.accelerations.edit(lambda kept: edit("", kept))
    for name, rows in world.lists.items():
        if len(rows):
            world.lists[name] = timed_rows.of_present(rows, agents.contains)
    for feature in agents.features:
        feature.load(agents, memory)
    if agents.specs is not old.specs:
        memory.load("corners", agents.specs.corners)
        _move_offsets(world, old, agents)
    world.stepper.note_count()
    if varied or not agents.has_kinds_of(old):
        kinds = {name: agents.in_use(name) for name in program.READ}
        lowest = {name: float(column.min()) for name, column in varied.items() if name in kinds}
        world.stepper.describe(kinds, initial_state.least_drawn(agents), lowest, goals)
    for feature in agents.features:
        feature.on_install(world)


def _move_offsets(world: World, old: Agents, new: Agents) -> None:
    """Columns such as `first_corner` change for the agents after one whose spec has gone.

    No stage depends on them, so they are written directly.
    """
    if not (ids := [id for id in new.own_rows if id in old.own_rows]):
        return
    before, after = (np.array([each.own_rows[id] for id in ids]) for each in (old, new))
    for name, column in new.constants.items() if (before != after).any() else ():
        if name in CONSTANT and (column[after] != old.constants[name][before]).any():
            world.stepper.columns.write(new.index_of(ids), **{name: column[after]})
