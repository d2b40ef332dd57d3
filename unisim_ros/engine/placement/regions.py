"""The connected components of the free space, for a disc of a given radius."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.scenario.validation.clearance import Mask, Obstacles, corners_of

NOWHERE = 0
_MOST_SQUARES = 2_000_000


class Regions:
    """Numbered regions for a disc of one radius, on a lattice of squares.

    A passage that is barely wider than the disc may be taken for closed, but a closed one never
    for open. With a map, nothing beyond its edge is in a region. Without one, `outside` is the
    region that surrounds all the walls, and the lattice also covers the points `around`.
    """

    def __init__(
        self, obstacles: Obstacles, radius: float, around: Sequence[tuple[float, float]] = ()
    ) -> None:
        self._obstacles = obstacles
        if obstacles.map is not None:
            low = np.zeros(2)
            size = np.array(obstacles.map.grid.shape[::-1]) * obstacles.map.resolution
        else:
            points = np.array(
                [*around, *(point for wall in obstacles.walls for point in wall.points)]
                + [point for zone in obstacles.keep_outs for point in corners_of(zone)]
                or [(0, 0)]
            )
            low, size = points.min(axis=0), np.ptp(points, axis=0)
        width, height = size.tolist()
        self.side = max(
            radius / 2, math.sqrt(width * height / _MOST_SQUARES), max(width, height) / 100_000
        )
        # Wide enough to hold its whole square, and to leave room on the way to the next one.
        clearance = math.sqrt(radius * radius + self.side * self.side / 2)
        border = 2 * (clearance + self.side) if obstacles.map is None else -radius
        self._low = low - border
        columns, rows = np.maximum((size + 2 * border) / self.side, 1).astype(int).tolist()
        self.labels = np.zeros((rows, columns), np.int64)
        x, y = self.centres(np.arange(rows * columns))
        self.labels = _label(~obstacles.touch_discs(x, y, clearance).reshape(rows, columns))
        self.outside = int(self.labels[0, 0]) if obstacles.map is None else NOWHERE

    def at(self, x: Floats, y: Floats) -> Ints:
        """The region of each point."""
        column, row = self.coordinates(x, y)
        rows, columns = self.labels.shape
        within = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        regions = np.full(len(x), self.outside, np.int64)
        regions[within] = self.labels[row[within].astype(int), column[within].astype(int)]
        return regions

    def coordinates(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The points as columns and rows of the lattice, with their fractions."""
        u, v = self._obstacles.to_grid(x, y)
        return (u - self._low[0]) / self.side, (v - self._low[1]) / self.side

    def largest_enclosed(self) -> int:
        """The largest region but `outside`, if there is one."""
        return commonest(self.labels[self.labels != self.outside]) or self.outside

    def squares(self, region: int) -> tuple[Floats, Floats]:
        """The centres of the region's squares, in the frame `map`."""
        return self.centres(np.flatnonzero((self.labels == region) & (region != NOWHERE)))

    def centres(self, index: Ints) -> tuple[Floats, Floats]:
        """Of the squares with these flat indices in `labels`, in the frame `map`."""
        row, column = np.divmod(index, self.labels.shape[1])
        u, v = self._low[0] + (column + 0.5) * self.side, self._low[1] + (row + 0.5) * self.side
        return self._obstacles.to_world(u, v)


def commonest(regions: Ints) -> int:
    """The region that most of these are, or `NOWHERE` if none is in any."""
    return int(np.bincount(regions[regions != NOWHERE], minlength=1).argmax())


def _label(free: Mask) -> Ints:
    """One number above 0 for all free cells that sides join, by merging the runs of each row."""
    starts = free.copy()
    starts[:, 1:] &= ~free[:, :-1]
    runs = starts.cumsum().reshape(free.shape) * free
    joined = free[1:] & free[:-1] & (starts[1:] | starts[:-1])
    upper, lower = runs[1:][joined], runs[:-1][joined]
    root = np.arange(runs.max() + 1)
    while (root[upper] != root[lower]).any():
        first, second = root[upper], root[lower]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while (root[root] != root).any():
            root = root[root]
    return root[runs]
