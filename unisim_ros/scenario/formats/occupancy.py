"""An occupancy grid, and its packed form inside a stored scenario."""

from __future__ import annotations

import base64
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.scenario.parsing.errors import Fault

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 150_000_000


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """A grid as in `nav_msgs/OccupancyGrid`. Everything outside it is open.

    `grid` is int8 `[rows, columns]`, bottom row first. `resolution` is a cell's side in metres,
    and `origin` the `(x, y, yaw)` of the outer corner of `grid[0, 0]` in the frame `map`.
    """

    grid: NDArray[np.int8]
    resolution: float
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    unknown_blocks: bool = True

    def __post_init__(self) -> None:
        grid = np.array(self.grid, dtype=np.int8, order="C")
        grid.flags.writeable = False
        object.__setattr__(self, "grid", grid)

    @cached_property
    def blocked(self) -> NDArray[np.bool_]:
        """Which cells are walls, in the shape of `grid`."""
        blocked: NDArray[np.bool_] = self.grid == OCCUPIED
        if self.unknown_blocks:
            blocked |= self.grid == UNKNOWN
        blocked.flags.writeable = False
        return blocked

    def known_corners(self) -> NDArray[np.float64]:
        """(4, 2) in the frame `map`, around the cells that are not unknown, or else around all.

        Views are fitted to these, since a map made by SLAM often has a wide unknown margin.
        """
        known = self.grid != UNKNOWN
        rows, columns = (
            np.flatnonzero(along if along.any() else ~along)[[0, -1]] + (0, 1)
            for along in (known.any(axis=1), known.any(axis=0))
        )
        x, y, yaw = self.origin
        cells = np.add.outer(1j * rows, columns).ravel()
        corners = complex(x, y) + np.exp(1j * yaw) * self.resolution * cells
        return np.column_stack((corners.real, corners.imag))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, OccupancyMap)
            and self._header() == other._header()
            and np.array_equal(self.grid, other.grid)
        )

    def __hash__(self) -> int:
        return hash(self._header())

    def _header(self) -> tuple[object, ...]:
        return self.grid.shape, self.resolution, self.origin, self.unknown_blocks

    def to_dict(self) -> dict[str, Any]:
        """The scenario's `map` as JSON data that needs no other file."""
        rows, columns = self.grid.shape
        return {
            "resolution": self.resolution,
            "origin": list(self.origin),
            "unknown": "blocked" if self.unknown_blocks else "free",
            "size": [columns, rows],
            "grid": base64.b64encode(zlib.compress(self.grid.tobytes())).decode("ascii"),
        }


def check_size(columns: int, rows: int) -> None:
    if columns * rows > MAX_CELLS:
        raise Fault(f"has {columns:,} x {rows:,} cells, above the limit of {MAX_CELLS:,}")


def unpack_grid(text: str, columns: int, rows: int) -> NDArray[np.int8]:
    """The grid that `OccupancyMap.to_dict` packed."""
    check_size(columns, rows)
    stream = zlib.decompressobj()
    try:
        cells = stream.decompress(base64.b64decode(text), columns * rows + 1)
    except (ValueError, zlib.error):
        raise Fault("is damaged: it is not zlib data in base64") from None
    if len(cells) != columns * rows or not stream.eof:
        raise Fault(f"is damaged: it does not hold {columns} x {rows} cells")
    return np.frombuffer(cells, np.int8).reshape(rows, columns)
