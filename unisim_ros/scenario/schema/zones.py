"""The scenario's `zones` and `doors`: traffic rules for parts of the floor, and walls that open."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unisim_ros.backends import layout
from unisim_ros.scenario.formats.occupancy import OCCUPIED, OccupancyMap
from unisim_ros.scenario.parsing.errors import Fault, inside, quoted
from unisim_ros.scenario.parsing.keys import Deferred, key, keys_of, read_keys, write_keys
from unisim_ros.scenario.parsing.names import AgentName
from unisim_ros.scenario.parsing.values import ANY_NUMBER, POINT, POSITIVE, Choice, Flag, Rows
from unisim_ros.scenario.schema.footprint import Points
from unisim_ros.scenario.schema.map_and_walls import Wall, read_map, read_wall
from unisim_ros.scenario.schema.triggers import Label

MAX_ZONES = 1000
MAX_CORNERS = 200
MAX_MASK_CELLS = 150_000_000  # of all masks
MAX_DOORS = 256

_DECODING = {"base": 100.0, "multiplier": -1.0, "percentage": True}  # as in Nav2's tutorial
# By the kind and the key that gives its shape: the other keys that it needs, and those it may have.
_FORMS: dict[tuple[str, str], tuple[tuple[str, ...], tuple[str, ...]]] = {
    ("keep_out", "points"): ((), ()),
    ("keep_out", "mask"): ((), ()),
    ("one_way", "points"): (("direction",), ()),
    ("slow", "points"): (("max_speed",), ()),
    ("slow", "mask"): ((), tuple(_DECODING)),
}


@dataclass(frozen=True)
class Zone:
    """The keys that its kind does not take are None."""

    name: str | None = key(Label(), None, "Its name in messages.")
    kind: str = key(Choice(*layout.names("ZoneKind")), "keep_out", "Its rule.", "required")
    points: Points | None = key(
        Rows(POINT, 3, MAX_CORNERS), None, "The corners of a polygon in order, m."
    )
    mask: OccupancyMap | None = key(
        Deferred("path, mapping"), None, "In place of `points`: a Nav2 mask, given like `map`."
    )
    direction: float | None = key(ANY_NUMBER, None, "For `one_way`: the heading of traffic, rad.")
    max_speed: float | None = key(POSITIVE, None, "For a `slow` polygon: its speed limit, m/s.")
    base: float | None = key(
        ANY_NUMBER, None, "For a `slow` mask: a cell's limit is base + multiplier x value.", "100"
    )
    multiplier: float | None = key(ANY_NUMBER, None, "See `base`.", "-1")
    percentage: bool | None = key(
        Flag(), None, "Whether that limit is in % of an agent's `max_speed`, or in m/s.", "`true`"
    )

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in write_keys(self).items() if value is not None}

    def title(self, number: int) -> str:
        return f"zone {quoted(self.name)}" if self.name else f"zones[{number}]"

    def limits(self) -> np.ndarray:
        """A slow mask's limit for each value from 0 to 100, and last for unknown; 0 means none."""
        limits = (self.base or 0.0) + (self.multiplier or 0.0) * np.arange(OCCUPIED + 2)
        limits[[0, -1]] = 0
        return np.where((limits < 0) | ((limits > 100) & bool(self.percentage)), 0.0, limits)

    def marked(self) -> np.ndarray:
        """Which of its mask's cells are kept out of, or have a speed limit."""
        assert self.mask is not None
        return self.mask.blocked if self.kind == "keep_out" else (self.limits() > 0)[self.mask.grid]


@dataclass(frozen=True)
class Door:
    name: str = key(AgentName(), "", "The name by which it is opened and closed.", "required")
    points: Points = key(Rows(POINT, 2, 2), (), "Its two ends, m.", "required")
    open: bool = key(Flag(), False, "Whether it is open at the start.")

    def to_dict(self) -> dict[str, Any]:
        return write_keys(self)

    @property
    def wall(self) -> Wall:
        return Wall(self.points)


def zone_reader(folder: Path) -> Callable[[int, Any], Zone]:
    """Reads the entries of one list, and stops as soon as their masks are too large."""
    cells = 0

    def read(_: int, value: Any) -> Zone:
        nonlocal cells
        zone = _read_zone(value, folder)
        cells += 0 if zone.mask is None else zone.mask.grid.size
        if cells > MAX_MASK_CELLS:
            raise Fault(f"brings the masks' cells above the limit of {MAX_MASK_CELLS:,}")
        return zone

    return read


def _read_zone(value: Any, folder: Path) -> Zone:
    given = {n: v for n, v in read_keys(keys_of(Zone), value).items() if v is not None}
    if "kind" not in given:
        raise Fault(f'needs a "kind": {", ".join(layout.names("ZoneKind"))}')
    if ("points" in given) == ("mask" in given):
        raise Fault('needs either "points" or "mask"')
    kind, shape = given["kind"], "mask" if "mask" in given else "points"
    if (kind, shape) not in _FORMS:
        raise Fault(f'cannot show a direction; give {kind} "points"').under(value, "mask")
    needed, allowed = _FORMS[kind, shape]
    for name in given:
        if name not in ("name", "kind", shape, *needed, *allowed):
            raise Fault(f"is not for a {kind} zone with {quoted(shape)}").under(value, name)
    for name in needed:
        if name not in given:
            raise Fault(f"needs {quoted(name)} for {kind}")
    with inside(value, shape):
        if shape == "points":
            return Zone(**{**given, "points": _polygon(given["points"])})
        given["mask"] = _read_mask(given["mask"], folder)
    zone = Zone(**({**_DECODING, **given} if kind == "slow" else given))
    assert zone.mask is not None
    if kind == "slow" and (zone.mask.grid > 0).any() and not zone.marked().any():
        raise Fault(
            f"limits no speed: base {zone.base:g} and multiplier {zone.multiplier:g} give no cell "
            'a limit above 0; a mask needs "mode: scale" in its file to keep its greys'
        ).under(value, "mask")
    return zone


def _read_mask(value: Any, folder: Path) -> OccupancyMap:
    keys = {"file": value} if isinstance(value, str | os.PathLike) else value
    if isinstance(keys, Mapping) and "unknown" not in keys:
        keys = {**keys, "unknown": "free"}
    return replace(read_map(keys, folder), unknown_blocks=False)


def _polygon(points: Points) -> Points:
    points = read_wall({"points": points, "closed": True}).points
    start = np.array(points) @ (1, 1j)
    along = np.roll(start, -1) - start
    side = np.sign((along.conj()[:, None] * (start - start[:, None])).imag)
    straddles = side * np.roll(side, -1, axis=1) < 0
    if (straddles & straddles.T).any():
        raise Fault("must go round the zone in order, but two of its edges cross")
    if not side.any():
        raise Fault("must not all lie on one line")
    return points


def read_door(value: Any) -> Door:
    given = read_keys(keys_of(Door), value)
    for name in ("name", "points"):
        if name not in given:
            raise Fault(f"needs {quoted(name)}")
    with inside(value, "points"):
        read_wall(given["points"])
    return Door(**given)
