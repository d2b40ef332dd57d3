"""Launches the kernels of teleports, deletions and new episodes (kernels/core/resets.hpp)."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unisim_ros.backends import DeviceArray, Launch
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.device.batch import ZEROED
from unisim_ros.engine.device.columns import DTYPES, Columns, Table
from unisim_ros.engine.device.memory import Memory

_BEGIN, _PLACE = (Launch("begin_episodes"),), (Launch("place_agents"),)
_DELETE = (Launch("end_encounters"),)
_TELEPORT = (*_DELETE, Launch("keep_odometry"))


class Pose(NamedTuple):
    x: float
    y: float
    theta: float
    z: float  # NaN: as it is


class Range(NamedTuple):
    """What `randomize` draws for one column."""

    draw: int
    ends: Floats  # (2, agents); NaN for an agent without a range


class Starts:
    """Every way in which a fleet's episodes can start."""

    def __init__(self, memory: Memory, table: Table, ranges: Mapping[str, Range]) -> None:
        """The columns of `table` are (placements, agents)."""
        self._placements, self._agents = table["x"].shape
        # Each column's bytes, if they are the same for every placement and agent.
        self.common: dict[str, bytes | None] = dict.fromkeys((*table, *ranges))
        self.drawn = bool(ranges)
        self.routed = bool((table.get("route", np.array(-1)) >= 0).any())
        self.thorough = False  # all has been done that can spare the host a download
        self.checked = False  # every goal is known to be reachable
        self.has_goals = not np.isnan(table["goal_x"]).all()
        self._places: dict[str, tuple[int, ...]] = {}  # each column's entry, after its address
        arrays, first = [], 0
        for name, column in table.items():
            words = np.ascontiguousarray(column, DTYPES[name]).view(np.uint64)
            by_placement = bool((words != words[:1]).any())
            by_agent = by_placement or bool((words != words[:1, :1]).any())
            arrays.append(words[: None if by_placement else 1, : None if by_agent else 1].ravel())
            self.common[name] = None if by_agent else arrays[-1].tobytes()
            self._places[name] = first, self._agents * by_placement, by_agent
            first += len(arrays[-1])
        self._ranges: dict[str, tuple[int, ...]] = {}
        for name, (draw, ends) in ranges.items():
            arrays.append(np.ascontiguousarray(ends).view(np.uint64).ravel())
            self._ranges[name] = first, draw
            first += len(arrays[-1])
        self.values = memory.backend.lend(np.concatenate(arrays))
        self._packet: tuple[object, bytes] = None, b""

    def packet(self, columns: Columns, first: int, step: int) -> bytes:
        """The kernels' `Starts`, for a mask at that offset and stride."""
        if self._packet[0] != (columns.arrangement, first, step):
            names = columns.prepare_for(self.common)
            placed, drawn = (
                [
                    (at, *rest)
                    for name, rest in entries.items()
                    if name in names
                    for at in columns.addresses(name)
                ]
                for entries in (self._places, self._ranges)
            )
            header = first, step, self._agents, self._placements, len(placed), len(drawn)
            parts = (np.array(part, np.int64).tobytes() for part in (header, placed, drawn))
            self._packet = (columns.arrangement, first, step), b"".join(parts)
        return self._packet[1]


class Episodes:
    """Resets the worlds of one batch."""

    def __init__(self, memory: Memory, worlds: int) -> None:
        self._memory, self._worlds = memory, worlds
        self._mask = None
        self._zeroed = b""

    def begin(self, worlds: Ints | DeviceArray, columns: Columns, starts: Starts | None) -> None:
        """Without `starts`, the agents' columns are left to the caller."""
        memory, backend = self._memory, self._memory.backend
        if self._mask is None:
            self._mask = backend.allocate(self._worlds, np.dtype(bool))
            addresses = [backend.address(memory.buffer(f"worlds.{name}")) for name in ZEROED]
            self._zeroed = np.array([len(addresses), *addresses], np.int64).tobytes()
        if isinstance(worlds, DeviceArray):
            mask, first, step = worlds.buffer, worlds.offset, worlds.strides[0]
        else:
            mask, first, step, chosen = self._mask, 0, 1, np.zeros(self._worlds, bool)
            chosen[worlds] = True
            backend.upload(mask, chosen)
        packet = struct.pack("=2q", first, step) + self._zeroed
        memory.call(_BEGIN, columns.count, packet, source=mask)
        if starts is not None:
            packet = starts.packet(columns, first, step)
            memory.call(_PLACE, columns.count, packet, order=columns.order(), column=starts.values)
            columns.note_written(starts.common)


def depart(memory: Memory, id: int, rows: Ints, to: Pose | None, serial: int) -> None:
    """Prepares an agent's teleport, or without a pose its deletion. `rows` has its row or -1."""
    header = struct.pack("=3q4d", id, to is None, serial, *(to or (0, 0, 0, 0)))
    width = memory.get("encounter_capacity")
    memory.call(_DELETE if to is None else _TELEPORT, width, header + rows.tobytes())
