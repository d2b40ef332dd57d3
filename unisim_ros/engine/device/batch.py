"""The worlds of a batch, and the columns with one entry per world. One world is a batch of one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import DeviceArray, layout
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import ID_BITS
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory

MAX_WORLDS = 2**20  # the spatial hash's keys have no more bits
MAX_WORLD_ID = 2**62

_ON_DEVICE = {f.name: f.dtype for f in layout.fields("Worlds") if f.is_pointer}
_LASTING = ("id", "episode", "start")
ZEROED = tuple(name for name in _ON_DEVICE if name not in _LASTING)


class Batch:
    """The ids of the worlds, and `columns` with an entry per world.

    A new episode zeroes all columns but id, episode and start. Those that the kernels' `Worlds`
    lacks exist only on the host, and may have more axes.
    """

    def __init__(self, ids: ArrayLike = (0,), single: bool = True) -> None:
        self.ids = np.asarray(ids, np.int64)
        self.single = single  # users see no axis for the worlds
        self.count = len(self.ids)
        self.id_bits = ID_BITS - (self.count - 1).bit_length()
        self._columns: Table = {name: np.zeros(self.count, d) for name, d in _ON_DEVICE.items()}
        self._columns["id"] = self.ids
        self._download: Callable[[str, int], NDArray[Any]] | None = None  # while they are stale

    @property
    def columns(self) -> Table:
        if self._download:
            for name in ("episode", "start", *ZEROED):
                self._columns[name] = self._download(f"worlds.{name}", self.count)
            self._download = None
        return self._columns

    @property
    def has_host_columns(self) -> bool:
        return len(self._columns) > len(_ON_DEVICE)

    def follow(self, memory: Memory) -> None:
        """Call it when the device has begun episodes in worlds that the host does not know."""
        self._download = memory.read

    @classmethod
    def of(cls, worlds: Any, first_world: Any) -> Batch:
        count = 1 if worlds is None else checks.whole(worlds, "worlds", 1, MAX_WORLDS)
        first = checks.whole(first_world, "first_world", 0, MAX_WORLD_ID)
        return cls(np.arange(first, first + count), worlds is None)

    @property
    def max_id(self) -> int:
        return (1 << self.id_bits) - 2

    def indices(self, worlds: Any = None) -> Ints:
        """Sorted world indices, from one index, a list, a mask, or None for all."""
        if worlds is None:
            return np.arange(self.count)
        if type(worlds) is DeviceArray:
            worlds = np.asarray(worlds)
        if isinstance(worlds, list | tuple) and {*map(type, worlds)} in ({bool}, {np.bool_}):
            worlds = np.array(worlds)
        if isinstance(worlds, np.ndarray) and worlds.dtype == bool:
            if worlds.shape != (self.count,):
                raise InputError(f"a mask of worlds needs {self.count} entries, got {worlds.shape}")
            return np.flatnonzero(worlds)
        world_indices = checks.id_array(worlds, "worlds").reshape(-1)
        if len(world_indices) and world_indices.view(np.uint64).max() >= self.count:
            outside = world_indices[(world_indices < 0) | (world_indices >= self.count)]
            raise InputError(f"there is no world {outside[0]}; they are 0 to {self.count - 1}")
        mask = np.zeros(self.count, bool)
        mask[world_indices] = True
        return mask.nonzero()[0]

    def kernel_ids(self, ids: Ints, world_indices: Ints | None = None) -> Ints:
        """(worlds, agents): the ids that the kernels use, which include the world's index."""
        return (self.indices() if world_indices is None else world_indices)[
            :, None
        ] << self.id_bits | ids

    def own_ids(self, kernel_ids: Ints) -> Ints:
        return np.where(kernel_ids < 0, kernel_ids, kernel_ids & (1 << self.id_bits) - 1)

    def squeeze(self, values: NDArray[Any]) -> NDArray[Any]:
        """Drops the first axis, that of the worlds, unless the user asked for a batch."""
        return values[0] if self.single else values

    def begin_episode(self, world_indices: Ints, age: int) -> None:
        """The kernel `begin_episodes` does the same on the device."""
        if self._download and not self.has_host_columns:
            return
        columns = self.columns
        columns["episode"][world_indices] += 1
        columns["start"][world_indices] = age
        for name, column in columns.items():
            if name not in _LASTING:
                column[world_indices] = 0

    def send(self, memory: Memory) -> None:
        """Uploads the columns that the kernels read."""
        if memory.get("worlds.count") != self.count:
            memory.set("worlds.", count=self.count, id_bits=self.id_bits)
            for name in _ON_DEVICE:
                memory.allocate(f"worlds.{name}", self.count)
        for name in _ON_DEVICE:
            memory.write(f"worlds.{name}", self.columns[name])
