"""Inputs, snapshots and the results of a step, as the items of a recording.

An input's kind is its class's name in snake case, and its fields keep their names. So a new
input needs nothing here, and one that gains a field must give it a default.
"""

from __future__ import annotations

import dataclasses
import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from unisim_ros.engine import (
    COLLISION,
    EVENT,
    INPUT_TYPES,
    PARAMETER_KEYS,
    Simulation,
    Snapshot,
    StepRefused,
    StepResult,
)
from unisim_ros.engine.inputs import Input
from unisim_ros.recording.errors import NewerFormat
from unisim_ros.recording.storage.entries import Entry, Item
from unisim_ros.scenario import Scenario, ScenarioError
from unisim_ros.scenario.schema.drivers import DRIVERS

# Every recording has these. The list is that of version 1, and never grows.
_REQUIRED_STATE = ("id", "x", "y", "z", "theta", "v", "omega", "lateral", "goal_x", "goal_y")
# Only a fleet with more than plain unicycles writes these. For any other they are zero.
SPATIAL_COLUMNS = ("vz", "roll", "pitch", "roll_rate", "pitch_rate", "steer")
STATE_COLUMNS = (*_REQUIRED_STATE, *SPATIAL_COLUMNS)
TOTALS = ("collision_count", "goals_reached", "min_separation", "min_clearance")

INPUT_KINDS: dict[str, Any] = {
    re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower(): kind for kind in INPUT_TYPES
}
_KIND_OF = {kind: name for name, kind in INPUT_KINDS.items()}
# The kind of NumPy type that each column has.
_TABLES = {
    "state": {name: "i" if name == "id" else "f" for name in STATE_COLUMNS},
    "collisions": {"world": "i", **{name: COLLISION[name].kind for name in COLLISION.names or ()}},
    "events": {"world": "i", **{name: EVENT[name].kind for name in EVENT.names or ()}},
}
# The fields of inputs that take one of some words, to which a later release may add.
_WORDS = {("set_driver", "driver"): tuple(DRIVERS), ("set_parameter", "key"): PARAMETER_KEYS}
_SCALARS = {"int": int, "float": float, "bool": bool, "str": str}


def input_item(change: Input) -> Item:
    """The input as it is now: the item shares no array with its caller."""
    data: dict[str, Any] = {}
    arrays: dict[str, np.ndarray] = {}
    for field in dataclasses.fields(change):
        name, value = field.name, getattr(change, field.name)
        if value is None:
            data[name] = None
        elif (kind := str(field.type).removesuffix(" | None")) in _SCALARS:
            data[name] = _SCALARS[kind](value)
        elif field.type == "AgentSpec":
            data[name] = value.to_dict()
        elif field.type == "Snapshot":
            data[name] = value.meta
            arrays |= {f"{name}.{column}": array.copy() for column, array in value.arrays.items()}
        else:
            array = np.array(value)
            arrays[name] = array if array.dtype.kind in "fiub" else array.astype(np.float64)
    return Item(_KIND_OF[type(change)], data, arrays)


def read_input(item: Item, scenario: Scenario) -> Input:
    if item.kind not in INPUT_KINDS:
        raise NewerFormat(f"its input of kind {item.kind!r}")
    types = {field.name: field.type for field in dataclasses.fields(INPUT_KINDS[item.kind])}
    given = {**item.data, **{name: a for name, a in item.arrays.items() if "." not in name}}
    for name, value in given.items():
        if name not in types:
            raise NewerFormat(f"the field {name!r} of its input of kind {item.kind!r}")
        if types[name] == "AgentSpec":
            try:
                given[name] = scenario.parse_agent(value, "a spawned agent", stored=True)
            except ScenarioError as error:
                raise NewerFormat(str(error)) from None
        elif (words := _WORDS.get((item.kind, name))) and value not in words:
            raise NewerFormat(f"the {name} {str(value)[:40]!r} of its input of kind {item.kind!r}")
        elif types[name] == "Snapshot":
            inside = {k: a for k, a in item.arrays.items() if k.startswith(f"{name}.")}
            arrays = {key.partition(".")[2]: array for key, array in inside.items()}
            given[name] = Snapshot(scenario, value, arrays)
    return INPUT_KINDS[item.kind](**given)


def snapshot_item(snapshot: Snapshot) -> Item:
    return Item("snapshot", snapshot.meta, snapshot.arrays)


def read_snapshot(item: Item, scenario: Scenario) -> Snapshot:
    return Snapshot(scenario, dict(item.data), dict(item.arrays))


def require_outcome(entry: Entry, worlds: int | None) -> None:
    """Raises unless `entry` has what `outcome_items` gives. It may have more."""
    state = entry.contents["state"]
    if any(type(state.data.get(name, 0)) not in (int, float) for name in TOTALS):
        raise ValueError(f"a total of step {entry.step} is not a number")
    for kind in _TABLES:
        if kind in entry.contents:
            arrays = entry.contents[kind].arrays
            layout = tuple([(name, a.shape, a.dtype.kind) for name, a in arrays.items()])
            if not _is_table(kind, layout, worlds):
                raise ValueError(f"the {kind} of step {entry.step} is not a table of its columns")


@lru_cache(maxsize=64)
def _is_table(
    kind: str, layout: tuple[tuple[str, tuple[int, ...], str], ...], worlds: int | None
) -> bool:
    """`layout` has each array's name, shape and kind of type."""
    columns, found = _TABLES[kind], {name: (shape, type_) for name, shape, type_ in layout}
    required = _REQUIRED_STATE if kind == "state" else ("a", "b")
    known, rows = {*required, *(columns.keys() & found.keys())}, found[required[0]][0][:1]
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(known, rows)
    if worlds is not None and kind == "state":
        shapes = {name: rows if name == "id" else (worlds, *rows) for name in known}
    elif worlds is not None:
        shapes["world"] = rows
    return bool(rows) and all(found[name] == (shapes[name], columns[name]) for name in shapes)


def outcome_items(sim: Simulation, result: StepResult | None) -> list[Item]:
    """All that it takes to show and to judge this moment without simulating it."""
    state = sim.state
    totals = {}
    with suppress(StepRefused):  # the last two cannot be measured beyond `max_contacts`
        for name in TOTALS:
            if math.isfinite(value := getattr(sim, name)):
                totals[name] = value
    written = STATE_COLUMNS if sim.agents.has("motion") else _REQUIRED_STATE
    items = [Item("state", totals, {name: getattr(state, name) for name in written})]
    for kind in ("collisions", "events") if result is not None else ():
        records = np.array(getattr(result, kind))  # a copy; a recarray's columns are slow to get
        if len(records):
            columns = {name: records[name] for name in records.dtype.names or ()}
            items.append(Item(kind, {}, columns))
    return items
