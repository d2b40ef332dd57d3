"""The agents' columns on the device, a structure of arrays with one row per agent in each world.

A large fleet's rows are sorted by cell. Callers always see id order, and name an agent by its index
in that order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import DeviceArray, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import NEVER
from unisim_ros.engine.device import transfers
from unisim_ros.engine.device.memory import Memory

Table = dict[str, NDArray[Any]]

_GROUPS = {"Model": ["model."], "Commands": ["commands."], "State": ["now.", "next."]}
# The buffers behind each column; the first is the one to read.
PATHS = {
    field.name: [prefix + field.name for prefix in prefixes]
    for struct, prefixes in _GROUPS.items()
    for field in layout.fields(struct)
}
DTYPES = {name: layout.BUFFERS[paths[0]] for name, paths in PATHS.items()}
# Those that are not 0.
DEFAULTS = {
    **dict.fromkeys(("max_speed", "max_ang_vel", "max_accel", "max_ang_accel"), math.inf),
    **dict.fromkeys(("goal_x", "goal_y"), math.nan),
    "arrived_at": NEVER,
    "route": -1,
}
CONSTANT = frozenset(field.name for field in layout.fields("Model"))
_STEPPED = {
    *("arrived_at", "command_v", "command_omega"),
    *(field.name for field in layout.fields("Commands") if "." in field.name),
    *(field.name for field in layout.fields("State")),
}
# Every command writes these, mostly with the values that they have. Only a plan's kernel does too.
_SELDOM_CHANGED = frozenset(("command_until", "motion.third", "motion.fourth", "motion.raw"))
_WORKING = [
    name for name in layout.BUFFERS if name.startswith(("scratch.", "spatial_hash.", "neighbors."))
]
_SMALL_COLUMN = 4096  # rows, which are quicker to download than to choose from
_WHOLE = frozenset((bool, int, float, DeviceArray))  # values that need no broadcasting
_UPLOADS = 6  # at most; more columns are written by one upload and a launch


class SameAs(NamedTuple):
    """As a value to write: what another column has for the same agents."""

    column: str


@cache
def group_of(name: str) -> str:
    """The feature that a column belongs to; empty for the core."""
    return name.rpartition(".")[0]


class HostColumns:
    """A table with the `read` and `write` of `Columns`. It writes to the table's own arrays."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def read(self, name: str) -> NDArray[Any]:
        return self._table[name].flatten()

    read_shared = read

    def write(self, indices: Ints | None, **values: Any) -> None:
        for name, value in values.items():
            self._table[name].flat[slice(None) if indices is None else indices] = value


class Columns:
    def __init__(
        self,
        memory: Memory,
        table: Mapping[str, ArrayLike],
        groups: Iterable[str] = (),
        spare: int = 0,
        asleep: Iterable[str] = (),
    ) -> None:
        """`table` is in id order. Columns of the core or of `groups` that it lacks get defaults.

        There is room for `spare` more rows. No kernel may write the groups that are `asleep` until
        `wake` has been called.
        """
        self._memory = memory
        self.count = len(np.asarray(table["id"]))
        self.capacity = self.count + spare
        self.arrangement = object()  # is replaced when a column moves, or ceases to be alike
        self._rows: Ints | None = None  # of each agent in id order, once rows have been moved
        self._rows_on_device: Any = None
        self._uniform: dict[str, Any] = {}  # the value of every row, where that is known
        self._kept: Table = {}
        self._provided: set[str] = set()
        present = {"", *groups}
        self._paths = {name: paths for name, paths in PATHS.items() if group_of(name) in present}
        self._alike: dict[str, bytes] = {}  # these have one value, and need never be moved
        for name, paths in self._paths.items():
            values = np.asarray(table.get(name, DEFAULTS.get(name, 0)), DTYPES[name])
            bits = values.reshape(-1).view(np.uint64)
            low, high = (bits.min(), bits.max()) if len(bits) else (0, 0)
            if low == high and (name not in _STEPPED or group_of(name) in asleep):
                self._alike[name] = bits[:1].tobytes()
            for path in paths:
                memory.allocate(path, self.capacity)
                if high:  # zeros take up no memory until they are written
                    memory.write(path, values if values.ndim else np.full(self.count, values))
        for name in _WORKING:
            memory.allocate(name, self.capacity + layout.CONSTANTS["SPARE_SLOTS"])

    def provide(self, path: str) -> None:
        """Allocates a working buffer that few fleets need, with an entry for each row, once."""
        if path not in self._provided:
            self._memory.allocate(path, self.capacity)
            self._provided.add(path)

    def read(self, name: str) -> NDArray[Any]:
        """A copy of a column, flat and in id order."""
        if self._rows is None and self._memory.backend.on_host:  # a plugin's view asks this often
            return self._memory.buffer(PATHS[name][0])[: self.count].copy()
        return self.read_buffer(PATHS[name][0])

    def read_shared(self, name: str) -> NDArray[Any]:
        """Like `read`, but read-only. A column that no step changes is downloaded only once."""
        if name in _STEPPED:
            return self.read(name)
        if name not in self._kept:
            self._kept[name] = self.read(name)
            self._kept[name].flags.writeable = False
        return self._kept[name]

    def read_table(self, names: Iterable[str], shape: tuple[int, ...]) -> Table:
        """`read_shared` for several columns, each in that shape."""
        direct = _STEPPED if self._rows is None and self._memory.backend.on_host else ()
        buffer, count = self._memory.buffer, self.count
        return {
            name: (
                buffer(PATHS[name][0])[:count].copy() if name in direct else self.read_shared(name)
            ).reshape(shape)
            for name in names
        }

    def read_buffer(self, path: str) -> NDArray[Any]:
        """Any buffer with an entry for each row, in id order."""
        memory, dtype = self._memory, layout.BUFFERS[path]
        if self._rows is None:
            return memory.read(path, self.count)
        if dtype.names:
            return memory.read(path, self.count)[self._rows[: self.count]]
        return transfers.fetch(memory, memory.buffer(path), self.order(), self.count, dtype)

    def read_at(self, name: str, indices: Ints) -> NDArray[Any]:
        """The values of the agents with these indices."""
        memory, rows = self._memory, np.asarray(self.rows_of(indices), np.int64)
        if not memory.backend.on_host and self._rows is None and self.count <= _SMALL_COLUMN:
            return self.read(name)[indices]
        buffer, lent = memory.buffer(PATHS[name][0]), memory.backend.lend(rows.reshape(-1))
        return transfers.fetch(memory, buffer, lent, rows.size, DTYPES[name]).reshape(rows.shape)

    def order(self) -> Any:
        """Each agent's row, on the device; None while rows are in id order."""
        if self._rows is not None and self._rows_on_device is None:
            self._rows_on_device = self._memory.backend.lend(self._rows[: self.count])
        return self._rows_on_device

    def addresses(self, name: str) -> list[int]:
        return [self._memory.backend.address(self._memory.buffer(path)) for path in PATHS[name]]

    def view(self, name: str, shape: tuple[int, ...]) -> Any:
        """The column's own buffer as a NumPy or CuPy array, in the order of the rows."""
        return self._memory.backend.view(self._memory.buffer(PATHS[name][0]), shape, DTYPES[name])

    def rows_of(self, indices: Ints) -> Ints:
        """The rows of the agents with these indices."""
        return indices if self._rows is None else self._rows[indices]

    def write(self, indices: Ints | None, **values: Any) -> None:
        """Writes to the agents with these indices, which must differ; None means all.

        A value may also be a `SameAs`, or a `DeviceArray` with two axes.
        """
        memory, count = self._memory, self.count if indices is None else len(indices)
        rows: Any = None if indices is None else self.rows_of(indices)
        if indices is None and memory.backend.on_host:
            rows = slice(count) if self._rows is None else self._rows[:count]
        writes: list[transfers.Write] = []
        plain = rows is None and self._rows is None
        for name, value in values.items():
            kind = type(value)
            if kind in (bool, int, float) and name in _SELDOM_CHANGED:
                if self._uniform.get(name) == value:
                    continue
                self._uniform[name] = value if indices is None else None
            else:
                self._uniform[name] = None
            if kind is SameAs:
                own = self.rows_of(np.arange(count) if indices is None else indices)
                value = transfers.RowsOf(memory.buffer(PATHS[value.column][0]), own)
            elif kind not in _WHOLE and (kind is not np.ndarray or value.shape != (count,)):
                value = np.broadcast_to(value, count)
            plain = plain and kind is not SameAs and kind is not DeviceArray
            if name in self._alike:
                if kind is int and value == 0 and not any(self._alike[name]):
                    continue
                self._note_differing((name,))
            self._kept.pop(name, None)
            for path in PATHS[name]:
                writes.append((memory.buffer(path), DTYPES[name], value))
        if plain and len(writes) <= _UPLOADS and any(np.ndim(each[2]) for each in writes):
            for buffer, dtype, value in writes:
                memory.backend.upload(buffer, np.broadcast_to(value, count).astype(dtype))
        elif writes and count:
            if rows is None:
                memory.attach("transfer.order", self.order())
            transfers.scatter(memory, rows, count, writes)

    def wake(self, group: str) -> None:
        self._note_differing([name for name in self._alike if group_of(name) == group])

    def prepare_for(self, values: Mapping[str, bytes | None]) -> list[str]:
        """Of these columns, those that a kernel has to write to give some rows these values.

        A value is None unless it is the same for all. The answer holds until `arrangement` changes.
        """
        names = [n for n, value in values.items() if value is None or self._alike.get(n) != value]
        self._note_differing(names)
        return names

    def note_written(self, values: Mapping[str, bytes | None]) -> None:
        """Call it each time that a kernel has written the columns of `prepare_for`."""
        self._kept = {name: kept for name, kept in self._kept.items() if name not in values}
        for name in _SELDOM_CHANGED.intersection(values):
            if self._uniform.get(name) != 0 or values[name] != bytes(8):
                self._uniform[name] = None

    def _note_differing(self, names: Iterable[str]) -> None:
        for name in names:
            if self._alike.pop(name, None) is not None:
                self.arrangement = object()

    def append(self, table: Table) -> None:
        """Adds one agent, whose id is the highest. There must be room for it."""
        memory, row, writes = self._memory, self.count, []
        for name, paths in self._paths.items():
            value = np.asarray(table.get(name, DEFAULTS.get(name, 0)), DTYPES[name])
            if (alike := self._alike.get(name)) is not None:
                if alike != value.tobytes():
                    self._note_differing((name,))
                elif not any(alike):  # as the spare rows are
                    continue
            for path in paths:
                writes.append((memory.buffer(path), DTYPES[name], value))
        transfers.scatter(memory, np.array([row]), 1, writes)
        if self._rows is not None:
            self._rows[row] = row
        self.count += 1
        self._uniform, self._kept, self._rows_on_device = {}, {}, None

    def remove(self, index: int, index_of: Callable[[int], int]) -> int:
        """Removes one agent, and returns its row. The last fills it. `index_of` takes an id."""
        memory, last = self._memory, self.count - 1
        row = index if self._rows is None else int(self._rows[index])
        if row != last:
            if self._rows is None:
                self._rows = np.arange(self.capacity)
            ids, source = memory.buffer(PATHS["id"][0]), memory.backend.lend(np.array([last]))
            moved = transfers.fetch(memory, ids, source, 1, DTYPES["id"])
            self._rows[index_of(moved.item())] = row
            transfers.copy_row(memory, [memory.buffer(p) for p, _ in self._differing()], last, row)
        if self._rows is not None:
            self._rows[index:last] = self._rows[index + 1 : last + 1]
        self.count = last
        self._kept, self._rows_on_device = {}, None
        return row

    def sort_by_cell(self) -> None:
        """Puts the rows in the order of the spatial hash, which must then be rebuilt."""
        self._move(self._memory.read("spatial_hash.slot_row", self.count).astype(np.int64))

    def sort_by_id(self) -> bool:
        """Returns True if rows have moved, and the spatial hash must be rebuilt."""
        if self._rows is None:
            return False
        self._move(self._rows[: self.count])
        self._rows = None
        return True

    def _differing(self) -> list[tuple[str, np.dtype[Any]]]:
        """The buffers whose rows may differ."""
        return [
            (path, DTYPES[name])
            for name, paths in self._paths.items()
            if name not in self._alike
            for path in paths
        ]

    def _move(self, order: Ints) -> None:
        memory, backend, count = self._memory, self._memory.backend, self.count
        moved_to = np.empty(self.capacity, np.int64)
        moved_to[order] = np.arange(count)
        if self._rows is not None:
            moved_to[:count] = moved_to[self._rows[:count]]
        self._rows, self._rows_on_device, self.arrangement = moved_to, None, object()
        order_on_device = backend.lend(order)
        for path, dtype in self._differing():
            moved = backend.allocate(self.capacity, dtype)
            transfers.gather(memory, memory.buffer(path), order_on_device, count, moved)
            memory.attach(path, moved)
