"""The edges of the map, the walls, the doors and the zones, as line segments in a uniform grid."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common.arithmetic import Floats, Ints, sincos
from unisim_ros.engine.device.memory import Memory
from unisim_ros.scenario import Scenario, Zone
from unisim_ros.scenario.formats.occupancy import OCCUPIED, OccupancyMap
from unisim_ros.scenario.parsing.errors import ScenarioError
from unisim_ros.scenario.schema.map_and_walls import Wall

MAX_SEGMENTS = 10_000_000
CELLS_PER_SEGMENT = 1.0
MAX_CELLS = 1 << 22
_BATCH = 1 << 20  # entries worked on at once


@dataclass(frozen=True, eq=False)
class Box:
    low: Floats
    high: Floats

    @classmethod
    def around(cls, points: Floats) -> Box:
        x, y = points.T
        return cls(np.array([x.min(), y.min()]), np.array([x.max(), y.max()]))

    def cell_for(self, cells: float) -> float:
        """The side of the squares of which about that many cover it, however thin it is."""
        width, height = (self.high - self.low).tolist()
        return max(math.sqrt(width * height / cells), (width + height) / cells, 1e-9)

    def shape(self, cell: float) -> tuple[int, int]:
        """The columns and rows that cover it."""
        columns, rows = ((self.high - self.low) / cell).astype(np.int64).tolist()
        return columns + 1, rows + 1


@dataclass(frozen=True, eq=False)
class WallGrid:
    """The kernels' `Walls`. The outermost cells reach outward without end."""

    ends: Floats  # rows of ax, ay, bx, by
    box: Box  # round the bulk of them
    cell: float
    first: NDArray[np.int32]
    listed: NDArray[np.int32]
    kinds: tuple[int, int, int] = (0, 0, 0)  # where the doors begin, and the fences begin and end

    @property
    def solid(self) -> Floats:
        """The `ends` of the map and the walls alone."""
        return self.ends[: self.kinds[0]]

    def load(self, memory: Memory) -> None:
        for name in ("ends", "first", "listed"):
            memory.load(f"walls.{name}", getattr(self, name))
        (x, y), (columns, rows) = self.box.low, self.box.shape(self.cell)
        memory.set("walls.", count=len(self.ends), x=x, y=y, cell=self.cell)
        memory.set("walls.", columns=columns, rows=rows)
        memory.set(any_wall=len(self.ends) > 0 or memory.get("map_area.width") > 0)
        memory.set("walls.", **dict(zip(("first_door", "first_fence", "end_fence"), self.kinds)))


def load_map_area(occupancy: OccupancyMap, memory: Memory) -> None:
    (x, y, yaw), (rows, columns) = occupancy.origin, occupancy.grid.shape
    sin, cos = map(float, sincos(yaw))
    width, height = columns * occupancy.resolution, rows * occupancy.resolution
    memory.set("map_area.", x=x, y=y, cos=cos, sin=sin, width=width, height=height)
    memory.set(any_wall=True)


def wall_grid(scenario: Scenario) -> WallGrid:
    ends = _drawn(scenario.walls)
    if scenario.map is not None:
        ends = np.concatenate((_outline(scenario.map, f"{scenario.source}: map"), ends))
    parts = [ends, _drawn([door.wall for door in scenario.doors])]
    for kind in ("keep_out", "one_way"):
        borders = (border_of(zone, scenario.source) for zone in scenario.zones if zone.kind == kind)
        parts.append(np.concatenate([ends[:0], *borders]))
    doors, fences, end, _ = np.cumsum([len(part) for part in parts]).tolist()
    ends = np.concatenate(parts)
    if not len(ends):
        box = Box(np.zeros(2), np.zeros(2))
        return WallGrid(ends, box, 1.0, np.zeros(2, np.int32), np.zeros(0, np.int32))
    box = _bulk(ends.reshape(-1, 2))
    cell = _cell_size(ends, box)
    cells, segments = (np.concatenate(part) for part in zip(*_listings(ends, box, cell)))
    first = np.zeros(math.prod(box.shape(cell)) + 1, np.int32)
    first[1:] = np.cumsum(np.bincount(cells, minlength=len(first) - 1))
    listed = segments[np.argsort(cells, kind="stable")]
    return WallGrid(ends, box, cell, first, listed, (doors, fences, end))


def border_of(zone: Zone, source: str) -> Floats:
    """Rows of ax, ay, bx, by round its polygon, or round the cells that its mask marks."""
    if zone.mask is None:
        return _drawn([Wall(zone.points or (), closed=True)])
    marked = OccupancyMap(zone.marked() * np.int8(OCCUPIED), zone.mask.resolution, zone.mask.origin)
    return _outline(marked, f"{source}: the mask of a zone")


def _drawn(walls: Sequence[Wall]) -> Floats:
    edges = [edge for wall in walls for edge in wall.edges()]
    return np.array(edges, np.float64).reshape(-1, 4)


def _outline(occupancy: OccupancyMap, what: str) -> Floats:
    """The borders between blocked cells and open ones, each straight stretch as one segment."""
    padded = np.pad(occupancy.blocked, 1)
    level, upright = padded[1:] != padded[:-1], padded[:, 1:] != padded[:, :-1]
    # These mark the grid's corners at which a stretch begins or ends.
    level, upright = level[:, 1:] != level[:, :-1], upright[1:] != upright[:-1]
    count = (np.count_nonzero(level) + np.count_nonzero(upright)) // 2
    if count > MAX_SEGMENTS:
        raise ScenarioError(
            f"{what} has {count:,} straight edges between free and blocked cells, above "
            f"the limit of {MAX_SEGMENTS:,}; remove its speckles, or use a coarser one"
        )
    width = level.shape[1]
    rows, columns = np.divmod(np.flatnonzero(level), width)
    more_rows, more_columns = np.divmod(np.flatnonzero(upright), width)
    by_column = np.argsort(more_columns, kind="stable")
    u = np.concatenate((columns, more_columns[by_column])) * occupancy.resolution
    v = np.concatenate((rows, more_rows[by_column])) * occupancy.resolution
    x, y, yaw = occupancy.origin
    sin, cos = sincos(yaw)
    return np.column_stack((x + (cos * u - sin * v), y + (sin * u + cos * v))).reshape(-1, 4)


def _bulk(points: Floats) -> Box:
    """Leaves out a few points that lie far from the rest, since they would make all cells huge."""
    few = len(points) // 5
    middle = np.partition(points, (few, len(points) - 1 - few), axis=0)
    low, high = middle[few], middle[-1 - few]
    reach = 16 * (high - low).max()
    near = ((points >= low - reach) & (points <= high + reach)).all(axis=1)
    return Box.around(points[near] if reach else points)


def _cell_size(ends: Floats, box: Box) -> float:
    """Few segments to a cell, unless they are so long that the lists would grow too large."""
    cell = box.cell_for(min(max(CELLS_PER_SEGMENT * len(ends), 64), MAX_CELLS))
    inside = np.clip(ends.reshape(-1, 2, 2), box.low, box.high)
    spans = np.abs(inside[:, 1] - inside[:, 0])
    while (spans / cell).astype(np.int64).sum() > 2 * len(ends) + 1_000_000:
        cell *= 1.5
    return cell


def _spread(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Every whole number of each range, after the index of its range."""
    counts = last - first + 1
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


def _listings(
    ends: Floats, box: Box, cell: float
) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32]]]:
    """Yields batches of (cell, segment) pairs: the segment touches the cell, within rounding."""
    columns, rows = box.shape(cell)

    def span(a: Floats, b: Floats, slack: Floats, count: int) -> tuple[Ints, Ints]:
        low, high = np.minimum(a, b) - slack, np.maximum(a, b) + slack
        first, last = (np.clip(end, 0, count - 1).astype(np.int64) for end in (low, high))
        return first, last

    for start in range(0, len(ends), _BATCH):
        batch = ends[start : start + _BATCH]
        slack = 1e-6 + 1e-14 * (np.abs(batch).max(axis=1) + np.abs(box.low).max()) / cell
        ax, ay, bx, by = ((batch - np.tile(box.low, 2)) / cell).T
        owner, row = _spread(*span(ay, by, slack, rows))
        ax, ay, dx, dy, slack = (part[owner] for part in (ax, ay, bx - ax, by - ay, slack))
        # The stretch of the segment, from 0 to 1, that lies in this row.
        level = np.abs(dy) <= slack
        bottom = np.where(row > 0, row - slack, -np.inf)
        top = np.where(row < rows - 1, row + 1 + slack, np.inf)
        enters, leaves = (
            np.where(level, whole, np.clip((edge - ay) / np.where(level, 1.0, dy), 0, 1))
            for edge, whole in ((bottom, 0.0), (top, 1.0))
        )
        piece, column = _spread(*span(ax + enters * dx, ax + leaves * dx, slack, columns))
        cells, segments = row[piece] * columns + column, start + owner[piece]
        yield cells.astype(np.int32), segments.astype(np.int32)
