"""The scenario's zones as the kernels read them, and the state of its doors."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import layout
from unisim_ros.engine.common.arithmetic import Floats, Ints, sincos
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.memory import Memory
from unisim_ros.scenario import Scenario, Zone
from unisim_ros.scenario.validation.clearance import Obstacles, corners_of

ZoneKind = layout.enum("ZoneKind")

MAX_DOOR_STATES = 10_000_000  # worlds times doors


class DoorState(IntEnum):
    AS_AT_THE_START = 0  # only in the batch's column, which a new episode zeroes
    OPEN = 1
    CLOSING = 2  # it is still open, since a body is in it
    CLOSED = 3


class Zones:
    """False without zones and doors."""

    def __init__(self, scenario: Scenario) -> None:
        self._zones = scenario.zones
        self.door_ends: Floats = np.reshape([door.points for door in scenario.doors], (-1, 2, 2))
        first = [DoorState.OPEN if door.open else DoorState.CLOSED for door in scenario.doors]
        self._first_states = np.array(first, np.int64)

    def __bool__(self) -> bool:
        return bool(self._zones or len(self.door_ends))

    @property
    def names(self) -> list[str]:
        """Those of the zones that can cut a place off, as messages give them."""
        return [zone.title(k) for k, zone in enumerate(self._zones) if zone.kind != "slow"]

    def name_at(self, point: tuple[float, float], radius: float) -> str | None:
        """That of the first keep-out which a disc touches."""
        x, y = np.reshape(point, (2, 1)).astype(np.float64)
        for number, zone in enumerate(self._zones):
            if Obstacles(None, (), zones=[zone]).touch_discs(x, y, radius)[0]:
                return zone.title(number)
        return None

    def load(self, memory: Memory) -> None:
        if not self:
            return
        records: Any = np.zeros(len(self._zones), layout.BUFFERS["zones.list"])
        corners, cells = [np.empty((0, 2))], [np.empty(0, np.uint8)]
        for record, zone in zip(records, self._zones):
            parts: list[Any] = corners if zone.mask is None else cells
            record["first"] = sum(map(len, parts))
            parts.append(_describe(zone, record))
        packed = np.concatenate(cells)
        memory.load("zones.list", records)
        memory.load("zones.corners", np.concatenate(corners))
        memory.load("zones.cells", np.pad(packed, (0, -len(packed) % 8)).view("<u8"))
        memory.set("zones.", count=len(records))
        memory.set(any_zones=True)

    def door_states(self, batch: Batch) -> Ints:
        """(worlds, doors): each one's `DoorState`."""
        shape = batch.count, len(self.door_ends)
        if shape[0] * shape[1] > MAX_DOOR_STATES:
            raise InputError(
                f"{shape[0]:,} worlds of {shape[1]:,} doors are above the limit of "
                f"{MAX_DOOR_STATES:,} in all"
            )
        stored = batch.columns.get("doors", np.zeros(shape, np.int64))
        if stored.shape != shape or stored.dtype != np.int64 or (stored >> 2).any():
            raise InputError("the snapshot is damaged: worlds.doors does not fit its doors")
        return np.where(stored == DoorState.AS_AT_THE_START, self._first_states, stored)


def _describe(zone: Zone, record: Any) -> NDArray[Any]:
    """Fills in the kernels' `TrafficZone`, and returns its corners or its cells."""
    outline = corners_of(zone)
    record["kind"] = ZoneKind[zone.kind.upper()]
    # A mask's corners come from the platform's sine, so the box must not decide anything.
    record["left"], record["bottom"] = outline.min(axis=0) - 1e-3
    record["right"], record["top"] = outline.max(axis=0) + 1e-3
    if (mask := zone.mask) is None:
        record["corner_count"], record["base"] = len(outline), zone.max_speed or 0.0
        record["dy"], record["dx"] = sincos(zone.direction or 0.0)
        return outline
    record["x"], record["y"], yaw = mask.origin
    record["dy"], record["dx"] = sincos(yaw)
    record["resolution"], (record["rows"], record["columns"]) = mask.resolution, mask.grid.shape
    for name in ("base", "multiplier", "percentage"):
        record[name] = getattr(zone, name) or 0
    counts = mask.grid > 0 if zone.kind == "keep_out" else zone.marked()
    return (mask.grid * counts).astype(np.uint8).reshape(-1)
