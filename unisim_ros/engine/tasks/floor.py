"""The free floor for bodies of one radius: random points on it, and driving distances over it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints, sincos
from unisim_ros.engine.placement.regions import NOWHERE, Regions, commonest
from unisim_ros.scenario import Wall, Zone
from unisim_ros.scenario.schema.crowds import Box
from unisim_ros.scenario.validation.clearance import Obstacles

NO_SQUARE = -1
_SEARCH = 4  # squares, within which a point that is not on a free one looks for one
_NEARBY = np.array(
    sorted(
        ((u, v) for u in range(-_SEARCH, _SEARCH + 1) for v in range(-_SEARCH, _SEARCH + 1)),
        key=lambda offset: offset[0] ** 2 + offset[1] ** 2,
    )[:49]
)
_FIELD_SQUARES = 64_000_000  # of all the distance fields that are kept


def distance(
    x: Floats | float, y: Floats | float, to_x: Floats | float, to_y: Floats | float
) -> Floats:
    """Unlike `hypot`, this has the same bits on every machine."""
    dx, dy = to_x - x, to_y - y
    return np.asarray(np.sqrt(dx * dx + dy * dy))


class Floor:
    """The lattice of `Regions`, with a blocked border. A square is a flat index into `labels`.

    Where no wall bounds the floor, random points lie in `box`, and it ends `margin` beyond that.
    """

    def __init__(
        self,
        obstacles: Obstacles,
        radius: float,
        box: Box,
        margin: float,
        one_ways: Sequence[Zone] = (),
    ) -> None:
        left, bottom, right, top = self._box = box
        corners = (left - margin, bottom - margin), (right + margin, top + margin)
        self.obstacles, self.radius, self.one_ways = obstacles, radius, one_ways
        self._regions = regions = Regions(obstacles, radius, corners)
        self.side = regions.side
        self.grid = np.pad(regions.labels, 1).astype(np.int32)
        self.labels, self.width = self.grid.reshape(-1), self.grid.shape[1]
        up = self.width
        self.neighbors = np.array([1, -1, up, -up, up + 1, up - 1, 1 - up, -1 - up])[:, None]
        self._largest = regions.largest_enclosed() or commonest(regions.labels.reshape(-1))
        self._drawn_from: dict[int, Ints] = {}
        self.field = lru_cache(max(8, _FIELD_SQUARES // len(self.labels)))(self._field)

    def _field(self, x: float, y: float) -> DistanceField:
        return DistanceField(self, x, y)

    @cached_property
    def traffic(self) -> Floats:
        """(squares, 2): the direction of one-way traffic, or zeros."""
        found, squares = np.zeros((len(self.labels), 2)), np.flatnonzero(self.labels)
        x, y = self.centres(squares)
        for zone in self.one_ways:
            points = zone.points or ()
            (left, bottom), (right, top) = np.min(points, axis=0), np.max(points, axis=0)
            near = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
            inside = Obstacles(None, [Wall(points, closed=True)]).touch_discs(x[near], y[near], 0.0)
            found[squares[near[inside]]] = sincos(zone.direction or 0.0)[::-1]
        return found

    @cached_property
    def wrong_ways(self) -> np.ndarray:
        """(neighbors, squares): whether a move from that neighbour goes against the traffic."""
        some, (cos, sin) = np.array([2 * self.width + 2]), self.traffic.T
        moves = np.subtract(self.centres(some), self.centres(some + self.neighbors[:, 0]))
        return np.array([dx * cos + dy * sin < -0.1 * self.side for dx, dy in moves.T])

    def centres(self, squares: Ints) -> tuple[Floats, Floats]:
        row, column = np.divmod(squares, self.width)
        return self._regions.centres((row - 1) * (self.width - 2) + column - 1)

    def squares_at(self, x: Floats, y: Floats) -> Ints:
        """The free square at each point or else beside it, or `NO_SQUARE`."""
        column, row = (
            np.floor(c).clip(-99, 1e7).astype(np.int64) for c in self._regions.coordinates(x, y)
        )
        squares = self._free(column + 1, row + 1)
        if len(off := np.flatnonzero(squares == NO_SQUARE)):
            near = self._free(
                column[off, None] + 1 + _NEARBY[:, 0], row[off, None] + 1 + _NEARBY[:, 1]
            )
            squares[off] = near[np.arange(len(off)), (near != NO_SQUARE).argmax(axis=1)]
        return squares

    def _free(self, column: Ints, row: Ints) -> Ints:
        squares = row.clip(0, len(self.grid) - 1) * self.width + column.clip(0, self.width - 1)
        return np.where(self.labels[squares] == NOWHERE, NO_SQUARE, squares)

    def sees(self, x: Floats, y: Floats, square: Ints) -> bool:
        """Whether no wall lies between one point and a square that is beside it."""
        (to_x, to_y), shares = self.centres(square), np.arange(2, 101) / 100
        reach = distance(x, y, to_x, to_y)[0] / 200
        way = x + (to_x - x) * shares, y + (to_y - y) * shares
        return not self.obstacles.touch_discs(*way, reach).any()

    def regions_at(self, x: Floats, y: Floats) -> Ints:
        """A point with no free square near it counts as in the largest room."""
        labels = self.labels[self.squares_at(x, y)].astype(np.int64)
        return np.where(labels == NOWHERE, self._regions.outside or self._largest, labels)

    def random_points(self, x: Floats, y: Floats, draws: Floats) -> tuple[Floats, Floats]:
        """For each point, one of its region that its draw in [0, 1) chooses. NaN if none."""
        regions, found = self.regions_at(x, y), np.full((2, len(x)), np.nan)
        for region in set(regions.tolist()):
            if len(squares := self._squares_of(region)):
                some = regions == region
                found[:, some] = self.centres(
                    squares[(draws[some] * len(squares)).astype(np.int64)]
                )
        return found[0], found[1]

    def _squares_of(self, region: int) -> Ints:
        if region not in self._drawn_from:
            squares = np.flatnonzero((self.labels == region) & (region != NOWHERE))
            if region == self._regions.outside:
                (left, bottom, right, top), (x, y) = self._box, self.centres(squares)
                squares = squares[(x >= left) & (x <= right) & (y >= bottom) & (y <= top)]
            self._drawn_from[region] = squares
        return self._drawn_from[region]


class DistanceField:
    """Driving distances to one point, by a breadth-first search that goes as far as is needed.

    No answer depends on how far it has gone. Every other wave also steps diagonally, so the count
    of waves is a little short of the distance. The straight line is the better bound in the open.
    It goes against one-way zones only next to the point, and where it has found no other way.
    """

    def __init__(self, floor: Floor, x: float, y: float) -> None:
        self._floor, self._x, self._y = floor, x, y
        start = floor.squares_at(np.array([x]), np.array([y]))
        self.region = int(floor.labels[start[0]])
        self._front = start[start != NO_SQUARE]
        self._waves = np.zeros(len(floor.labels), np.int32)  # 0 where none has come yet
        self._waves[self._front] = self._wave = 1
        self._put_off = [np.empty(0, np.int64)]  # squares that only a wrong way has led from

    def _metres(self, waves: np.ndarray) -> Floats:
        return np.asarray((waves - 3) * self._floor.side)

    def _extend(self, metres: float) -> None:
        floor, waves = self._floor, self._waves
        while len(self._front) and (self._wave - 3) * self._floor.side <= metres:
            self._wave += 1
            reached = self._front + floor.neighbors[: 4 if self._wave % 2 else 8]
            new = (waves[reached] == 0) & (floor.labels[reached] == self.region)
            if floor.one_ways and (self._wave - 2) * floor.side > floor.radius:
                wrong = floor.wrong_ways[: len(reached), self._front]
                self._put_off.append(reached[new & wrong])
                new &= ~wrong
            if not len(reached := reached[new]):
                reached = np.concatenate(self._put_off)
                reached, self._put_off = reached[waves[reached] == 0], self._put_off[:1]
            waves[reached] = marks = np.arange(len(reached))  # so that one of equals is kept
            self._front = reached[waves[reached] == marks]
            waves[self._front] = self._wave

    def to(self, x: Floats, y: Floats, limit: float, squares: Ints | None = None) -> Floats:
        """The distances from these points, and infinity beyond `limit`.

        To a point that the lattice does not join to this one, it is the straight line.
        """
        self._extend(limit)
        squares = self._floor.squares_at(x, y) if squares is None else squares
        waves = self._waves[squares]
        joined = (self._floor.labels[squares] == self.region) & (self.region != NOWHERE)
        around = np.where(joined, np.where(waves > 0, self._metres(waves), math.inf), 0.0)
        found = np.maximum(distance(x, y, self._x, self._y), around)
        return np.where(found <= limit, found, math.inf)

    def is_within(self, square: int, limit: float) -> bool:
        """Like `to`, for one square whose straight line is within the limit."""
        if self.region == NOWHERE or self._floor.labels[square] != self.region:
            return True
        self._extend(limit)
        return bool(self._waves[square] and self._metres(self._waves[square]) <= limit)

    def nearest(
        self, x: Floats, y: Floats, extra: Floats | float = 0.0, squares: Ints | None = None
    ) -> tuple[int, float]:
        """The first point with the least distance plus `extra`, and that sum."""
        squares = self._floor.squares_at(x, y) if squares is None else squares
        limit = float((distance(x, y, self._x, self._y) + extra).min()) + self._floor.side
        while limit < math.inf:
            costs = self.to(x, y, limit, squares) + extra
            if costs[best := int(costs.argmin())] <= limit:
                return best, float(costs[best])
            limit *= 1.5
        return 0, math.inf

    def squares_within(self, limit: float) -> Ints:
        self._extend(limit)
        squares = np.flatnonzero(self._waves)
        return squares[np.isfinite(self.to(*self._floor.centres(squares), limit, squares))]
