"""Lists that the host keeps: faults, commands that are on their way, and the state of tasks.

Each is a structured array whose rows name a world, by its index. A row with an `id` goes when that
agent does, and its times are ages; those of tasks are steps of the episode. A list that is empty
costs nothing, and is left out of snapshots.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.step import fleet_planner

Rows = NDArray[Any]


class FaultKind(IntEnum):
    """Snapshots store these numbers. The names are those of the triggers' actions."""

    DROP_SENSOR = 0
    DELAY_SENSOR = 1
    SLIP_WHEELS = 2
    DELAY_COMMANDS = 3


SLOTS = ("v", "omega", "third", "fourth")  # of a command

_OWNER = [("world", "i8"), ("id", "i8")]


def _whole(names: str) -> list[tuple[str, str]]:
    return [(name, "i8") for name in names.split()]


ROW_TYPES = {
    # `sensor` is the CRC-32 of its topic, and `value` a delay in seconds or a share of slip.
    "faults": np.dtype(
        [*_OWNER, ("kind", "i8"), ("sensor", "i8"), ("value", "f8"), ("until", "i8")]
    ),
    "late_commands": np.dtype(
        [*_OWNER, ("due", "i8"), ("until", "i8"), ("raw", "i8"), *((name, "f8") for name in SLOTS)]
    ),
    # A robot that takes tasks, or a person. Its task came in at `since`, and leads from `pick` to
    # `drop`. It is bound for `station`, where it took a `ticket` at that time. `place` is its berth
    # or where it waits, and `until` the end of a wait. Its present drive began at `set_off`, and it
    # came to its spot at `moved_at`.
    "workers": np.dtype(
        [
            *_whole("world agent phase job since pick drop loaded manual"),
            *_whole("station ticket place parked until set_off moved_at"),
            *((name, "f8") for name in ("spot_x", "spot_y")),
        ]
    ),
    "returned_jobs": np.dtype(_whole("world job since")),
    "task_totals": np.dtype(
        _whole("world due counted issued last_done driving waiting loading idle")
    ),
    "station_totals": np.dtype(_whole("world station visits busy queued")),
    "task_times": np.dtype(_whole("world steps count")),  # a histogram
    # Only in snapshots. In a running world the fleet's planner has them.
    "fleet_robots": fleet_planner.ROBOT,
    "fleet_steps": fleet_planner.STEP,
}


def empty() -> dict[str, Rows]:
    return {name: np.empty(0, dtype) for name, dtype in ROW_TYPES.items()}


def as_arrays(lists: dict[str, Rows]) -> Table:
    """The lists as a snapshot holds them, with an array such as `faults.until` for each field."""
    return {
        f"{name}.{field}": rows[field].copy()
        for name, rows in lists.items()
        for field in (rows.dtype.names or () if len(rows) else ())
    }


def from_arrays(arrays: Table) -> dict[str, Rows]:
    """Raises `KeyError` or `ValueError` for arrays that `as_arrays` cannot have given."""
    lists = empty()
    for name in lists.keys() & {key.partition(".")[0] for key in arrays}:
        rows = lists[name] = np.empty(len(arrays[f"{name}.world"]), ROW_TYPES[name])
        for field in rows.dtype.names or ():
            values = np.asarray(arrays[key := f"{name}.{field}"])
            if (values.shape, values.dtype.kind) != (rows.shape, rows[field].dtype.kind):
                raise ValueError(f"{key} is {values.dtype} of shape {values.shape}")
            if not np.isfinite(values).all():
                raise ValueError(f"{key} holds NaN or infinity")
            rows[field] = values
    return lists


def of_present(rows: Rows, contains: Callable[[Ints], NDArray[np.bool_]]) -> Rows:
    """Without the rows whose `id` is of no agent."""
    return rows[contains(rows["id"])] if "id" in (rows.dtype.names or ()) else rows


def of_worlds(rows: Rows, worlds: Ints) -> Rows:
    """The rows of a batch that is made of the worlds at these indices, which may repeat."""
    index, row = np.nonzero(worlds[:, None] == rows["world"])
    chosen = rows[row]
    chosen["world"] = index
    return chosen
