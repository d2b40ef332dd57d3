"""Adds and removes agents.

In a single world one row is appended, or the last row fills the gap, which costs the same in a
fleet of any size. A batch is built anew, and so is a world whose features would change.
"""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.world import initial_state
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.world import World


def add(world: World, agents: Agents) -> None:
    """`agents` are the world's and one more."""
    old, batch, worlds, ids = world.agents, world.batch, world.batch.indices(), agents.ids[-1:]
    start = initial_state.starting_table(agents, batch, ids, worlds)
    row = {**initial_state.constants(agents, batch, ids, worlds), **start}
    varied = initial_state.varied(start).keys()
    if varied <= world.varied_names and world.stepper.has_room and world.can_edit(agents, start):
        world.stepper.append(initial_state.flat(row))
        world.edited(agents, lambda name, column: _joined(column, row.get(name)))
        return
    table = initial_state.completed(agents, batch, old.ids, worlds, world.table())
    # A parameter may vary in only one of the two.
    whole = {**initial_state.constants(agents, batch, old.ids, worlds), **table}
    table = {name: _joined(whole[name], row[name]) for name in {**table, **start}}
    world.install(agents, table, world.stepper.history(), _joined(world.changes(), None))


def _joined(column: np.ndarray, more: np.ndarray | None) -> np.ndarray:
    """With one more agent, by default of zeros."""
    if more is None:
        more = np.zeros((len(column), 1, *column.shape[2:]))
    return np.concatenate((column, more), axis=1)


def remove(world: World, indices: Ints) -> None:
    old = world.agents
    world.end_encounters(indices)
    if len(indices) == 1:
        index = int(indices[0])
        agents = old.without(index)
        if world.can_edit(agents, {}):
            world.stepper.remove(index, old.index_of)
            world.edited(agents, lambda _, column: np.delete(column, index, axis=1))
            return
    else:
        agents = old.with_ids(np.delete(old.ids, indices))
    table: Table = {n: np.delete(column, indices, axis=1) for n, column in world.table().items()}
    changes = np.delete(world.changes(), indices, axis=1)
    world.install(agents, table, world.stepper.history(), changes)
