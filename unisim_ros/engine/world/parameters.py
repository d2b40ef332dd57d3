"""Reads, checks and writes the agents' parameters, such as `max_speed`, world by world."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.world import initial_state, odom_frame
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec
from unisim_ros.scenario.parsing.errors import Fault, suggestion
from unisim_ros.scenario.schema.ranges import parameters_of

_KINDS = parameters_of(AgentSpec)


def _column_of(agents: Agents, key: Any) -> str:
    columns = agents.parameter_columns
    if not (isinstance(key, str) and key in columns and columns[key] in agents.constants):
        known = [key for key, column in columns.items() if column in agents.constants]
        advice = suggestion(str(key), known) or f"; it has {', '.join(known)}"
        raise InputError(f"this fleet has no parameter {key!r}{advice}")
    return agents.parameter_columns[key]


def read(world: World, key: str) -> Floats:
    """The values of an agent key, as (worlds, agents)."""
    return world.read(_column_of(world.agents, key))


def write(world: World, key: str, given: ArrayLike, worlds: Any) -> None:
    agents, batch = world.agents, world.batch
    name, values, world_indices = (
        _column_of(agents, key),
        checks.floats(given, key),
        batch.indices(worlds),
    )
    if np.ndim(worlds) == 1 and np.asarray(worlds).dtype != bool:
        world_indices = checks.id_array(worlds)  # in the order of the values' rows
    column = world.read(name)
    try:
        column[world_indices] = values
    except ValueError:
        shape = len(world_indices), len(agents)
        raise InputError(
            f"{key} must broadcast to the (worlds, agents) {shape}, got shape {values.shape}"
        ) from None
    try:
        check(agents, {name: column})
        if agents.features:
            model = initial_state.constants(agents, batch, agents.ids, batch.indices())
            table = initial_state.flat({**model, **world.table(), name: column})
            for feature in agents.features:
                feature.check(agents, table)
    except ValueError as error:
        raise InputError(str(error)) from None
    if name in odom_frame.DRIFTS:
        _keep_odometry(world, name, column)
    world.write(None, **{name: column.reshape(-1)})
    world.set_varied({**world.varied, name: column})


def _keep_odometry(world: World, name: str, column: Floats) -> None:
    """Prepares for new values of a drift, so that no pose jumps where one begins or ends."""
    world.enable("wheels")
    old = initial_state.flat({each: world.read(each) for each in odom_frame.INPUTS})
    new = {**old, name: column.reshape(-1)}
    changing = np.flatnonzero(odom_frame.drifting(old) != odom_frame.drifting(new))
    if len(changing):
        columns = odom_frame.columns_for(odom_frame.poses_of(old), new)
        world.write(changing, **{each: values[changing] for each, values in columns.items()})


def check(agents: Agents, varied: Table) -> None:
    """Raises `ValueError` for a value that a scenario could not have given."""
    keys = {column: key for key, column in agents.parameter_columns.items()}
    for name, column in varied.items():
        if name not in keys:
            raise ValueError(f"{name} cannot differ between worlds")
        own = agents.constants[name][agents.spec_rows]
        changed = column[column != own]
        try:
            for extreme in (changed.min(), changed.max()) if changed.size else ():
                _KINDS[keys[name]].read(float(extreme))
        except Fault as fault:
            raise ValueError(f"{keys[name]} {fault.cause}") from None
        if name == "radius":
            outlined = (column != own).any(axis=0) & (agents.column("corner_count") > 0)
            if outlined.any():
                agent = agents.name_of(agents.ids[outlined][0])
                raise ValueError(f"the radius of {agent} follows from its footprint")
