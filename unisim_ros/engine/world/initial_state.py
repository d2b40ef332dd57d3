"""Builds the agents' columns at the start of an episode. Here columns are (worlds, agents).

`ids` selects some agents, and `worlds` holds indices in the batch.
"""

from __future__ import annotations

import zlib
from functools import cache

import numpy as np

from unisim_ros.backends import layout
from unisim_ros.engine.common.arithmetic import Floats, Ints, Purpose, uniform, wrap
from unisim_ros.engine.common.enums import NEVER
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.columns import CONSTANT, DEFAULTS, DTYPES, Table, group_of
from unisim_ros.engine.device.resets import Range
from unisim_ros.engine.world import odom_frame
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature
from unisim_ros.engine.world.scene import PLACED

# The stepper derives these from the goal, and only a query's copy of a world has plans.
_TRANSIENT = ("route", "roadmap", "first_sample", "sample_count")
# The core's columns that a snapshot holds. They start at 0, or as `columns.DEFAULTS` says.
CHANGING = tuple(
    name for name in DTYPES if not (name in CONSTANT or name in _TRANSIENT or group_of(name))
)


@cache
def of_features(groups: frozenset[str], struct: str) -> tuple[str, ...]:
    """The columns that these features have in one of the kernels' structs."""
    return tuple(field.name for field in layout.fields(struct) if group_of(field.name) in groups)


def changing(agents: Agents) -> list[str]:
    """The names of the changing columns, of the core and of these agents' features."""
    return [
        *CHANGING,
        *of_features(agents.groups, "Commands"),
        *of_features(agents.groups, "State"),
    ]


def constants(agents: Agents, batch: Batch, ids: Ints, worlds: Ints) -> Table:
    """The kernels' `Model` and the height `z`, as the specs give them."""
    rows = np.tile(agents.spec_rows_of(ids), (len(worlds), 1))
    table = {name: values[rows] for name, values in agents.constants.items()}
    world = np.broadcast_to(worlds[:, None], rows.shape)
    return {**table, "id": batch.kernel_ids(ids, worlds), "world": world}


def starting_table(
    agents: Agents, batch: Batch, ids: Ints, worlds: Ints, kept: Table | None = None
) -> Table:
    """The changing columns of agents as they are placed, and the parameters that vary.

    `kept` has parameters that last unless they are drawn.
    """
    shape = len(worlds), len(ids)
    table = {name: np.full(shape, DEFAULTS.get(name, 0), DTYPES[name]) for name in CHANGING}
    scene, original = agents.scene, ids < len(agents.scene.ids)
    if original.any():
        starts = scene.starts(batch.ids[worlds], batch.columns["episode"][worlds])
        for name, values in zip(PLACED, starts):
            table[name][:, original] = values[:, ids[original]]
    for index in np.flatnonzero(~original):
        spec = agents.spawned[ids[index]]
        for name, value in zip(PLACED, (spec.x, spec.y, spec.theta, *(spec.goal or ()))):
            table[name][:, index] = value
    table["theta"] = wrap(table["theta"])
    commands = [(*(s.command or (0, 0)), s.command is not None) for s in agents.specs.specs]
    rows = agents.spec_rows_of(ids)
    v, omega, standing = np.reshape(commands, (-1, 3)).astype(np.float64)[rows].T
    table["command_v"][:], table["command_omega"][:] = v, omega
    table["command_until"][:] = np.where(standing > 0, NEVER, 0)
    table |= _drawn(agents, batch, ids, worlds, kept or {})
    table |= _odometry(agents, rows, table)
    return completed(agents, batch, ids, worlds, table, placing=True)


def _odometry(agents: Agents, rows: Ints, table: Table) -> Table:
    """The columns that begin each frame `odom` at its `origin`. `rows` are those of the specs."""
    at_agent = np.array([spec.odometry.origin == "start" for spec in agents.specs.specs], bool)
    if not (at_agent.any() or agents.has("wheels")):
        return {}
    poses = np.stack([table[name] for name in odom_frame.POSE], axis=-1)
    poses[:, at_agent[rows]] = 0
    drifts = {name: agents.constants[name][rows] for name in odom_frame.DRIFTS}
    return odom_frame.columns_for(poses, {**drifts, **table})


def completed(
    agents: Agents, batch: Batch, ids: Ints, worlds: Ints, table: Table, placing: bool = False
) -> Table:
    """`table` with exactly the columns of these agents' features. Missing ones are initialised."""
    names = changing(agents)
    wanted = set(names)
    table = {n: c for n, c in table.items() if n in wanted or n in agents.constants}
    shape = len(worlds), len(ids)
    known: Table = {}
    for feature in agents.features:
        missing = [n for n in names if group_of(n) == feature.group and n not in table]
        if not missing:
            continue
        if type(feature).start is Feature.start:
            table |= {name: np.zeros(shape, DTYPES[name]) for name in missing}
            continue
        known = known or flat(constants(agents, batch, ids, worlds))
        made = feature.start(agents.scene, {**known, **flat(table)})
        for name in {*missing, *(made if placing else ())}:
            values = np.empty(shape[0] * shape[1], DTYPES[name])
            values[:] = made.get(name, 0)
            table[name] = values.reshape(shape)
    return table


def flat(table: Table) -> Table:
    return {name: column.reshape(-1) for name, column in table.items()}


def varied(table: Table) -> Table:
    """The constant columns in `table`, which are the parameters that differ from the specs."""
    return {name: column for name, column in table.items() if name in CONSTANT}


def _ends(agents: Agents) -> dict[str, Floats]:
    """By key, the ends of each spec's range as (2, specs), with NaN where it has none."""
    ends: Table = {}
    specs, columns = agents.specs.specs, agents.parameter_columns
    for row, spec in enumerate(specs):
        for key, low, high in spec.randomize:
            if key not in columns:
                raise InputError(f"randomize cannot draw {key}, which is the same in every world")
            ends.setdefault(key, np.full((2, len(specs)), np.nan))[:, row] = low, high
    return {key: both for key, both in ends.items() if columns[key] in agents.constants}


def ranges(agents: Agents, ids: Ints) -> dict[str, Range]:
    """What these agents draw, by column."""
    # The draw follows from its name, so that a range keeps its draws whatever others there are.
    return {
        agents.parameter_columns[key]: Range(
            zlib.crc32(key.encode()), both[:, agents.spec_rows_of(ids)]
        )
        for key, both in _ends(agents).items()
    }


def least_drawn(agents: Agents) -> dict[str, float]:
    """For each column that is drawn, the least value that any agent can start with."""
    names = agents.parameter_columns
    return {
        names[key]: float(np.fmin(low, agents.constants[names[key]]).min())
        for key, (low, _) in _ends(agents).items()
    }


def _drawn(agents: Agents, batch: Batch, ids: Ints, worlds: Ints, kept: Table) -> Table:
    table = dict(kept)
    if not (drawn := ranges(agents, ids)):
        return table
    draws = np.array([each.draw for each in drawn.values()])[:, None, None]
    world_ids, episodes = batch.ids[worlds, None], batch.columns["episode"][worlds, None]
    shares = uniform(agents.scene.scenario.seed, Purpose.PARAMETER, ids, draws, world_ids, episodes)
    rows = agents.spec_rows_of(ids)
    for (name, (_, (low, high))), share in zip(drawn.items(), shares):
        otherwise = kept.get(name, agents.constants[name][rows])
        table[name] = np.where(
            np.isnan(low), otherwise, np.minimum(low + share * (high - low), high)
        )
    return table
