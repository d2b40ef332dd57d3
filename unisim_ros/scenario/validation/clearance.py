"""Exact overlap tests of discs and footprints against the map and the walls. Touching counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.scenario.formats.occupancy import OccupancyMap
from unisim_ros.scenario.schema.agents import AgentSpec
from unisim_ros.scenario.schema.map_and_walls import Wall
from unisim_ros.scenario.schema.zones import Zone

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Obstacles:
    """The map and the walls of a scenario, and the keep-outs among `zones`.

    Disc tests use exact IEEE operations alone. Given `yaw_sincos`, the sine and cosine of the
    map's yaw, and `mask_sincos`, which computes those of a mask's, they therefore answer alike on
    every machine.
    """

    def __init__(
        self,
        occupancy: OccupancyMap | None,
        walls: Sequence[Wall],
        yaw_sincos: tuple[float, float] | None = None,
        zones: Sequence[Zone] = (),
        mask_sincos: Callable[[float], Any] | None = None,
    ) -> None:
        self.map = occupancy
        self.keep_outs = [zone for zone in zones if zone.kind == "keep_out"]
        self.walls = [*walls, *(Wall(z.points, closed=True) for z in self.keep_outs if z.points)]
        self._masks = [
            Obstacles(zone.mask, (), mask_sincos and mask_sincos(zone.mask.origin[2]))
            for zone in self.keep_outs
            if zone.mask is not None
        ]
        self._x, self._y, yaw = occupancy.origin if occupancy else (0.0, 0.0, 0.0)
        self._sin, self._cos = yaw_sincos or (math.sin(yaw), math.cos(yaw))

    def __bool__(self) -> bool:
        return self.map is not None or bool(self.walls or self._masks)

    def to_grid(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """World positions as metres along the map's columns and rows."""
        dx, dy = x - self._x, y - self._y
        return self._cos * dx + self._sin * dy, self._cos * dy - self._sin * dx

    def to_world(self, u: Floats, v: Floats) -> tuple[Floats, Floats]:
        return self._x + (self._cos * u - self._sin * v), self._y + (self._sin * u + self._cos * v)

    def off_map(self, x: Floats, y: Floats) -> Mask:
        if self.map is None:
            return np.zeros(np.shape(x), bool)
        cells = np.array(self.to_grid(x, y)).T / self.map.resolution
        return np.asarray(((cells < 0) | (cells > self.map.grid.shape[::-1])).any(axis=-1))

    def touch_discs(self, x: Floats, y: Floats, radius: ArrayLike) -> Mask:
        """Which of the discs `[n]` touch an obstacle or lie inside one."""
        radii = np.broadcast_to(np.asarray(radius, np.float64), x.shape)
        touching = np.zeros(len(x), bool)
        if self.map is not None and len(x):
            touching |= self._touch_cells(self.map, x, y, radii)
        if self.walls and len(x):
            touching |= self._touch_walls(x, y, radii)
        for mask in self._masks:
            touching |= mask.touch_discs(x, y, radii)
        return touching

    def touch_body(self, agent: AgentSpec, x: float, y: float, theta: float) -> bool:
        """Whether the agent's disc or footprint touches an obstacle at that pose."""
        if not self.touch_discs(np.array([x], float), np.array([y], float), agent.radius)[0]:
            return False
        if agent.footprint is None:
            return True
        if any(mask.touch_body(agent, x, y, theta) for mask in self._masks):
            return True
        ahead, left = np.array(agent.footprint).T
        sin, cos = math.sin(theta), math.cos(theta)
        xs, ys = x + cos * ahead - sin * left, y + sin * ahead + cos * left
        # A footprint that crosses no edge is inside an obstacle only if its corners are.
        if self.touch_discs(xs, ys, 0.0).any():
            return True
        if self.walls and _convex_overlap(np.column_stack([xs, ys]), self._segments).any():
            return True
        if self.map is None:
            return False
        outline = np.column_stack(self.to_grid(xs, ys)) / self.map.resolution
        return any(_convex_overlap(outline, row).any() for row in _cells_near(self.map, outline))

    @cached_property
    def _segments(self) -> Floats:
        """`[segments, 2 ends, 2]`."""
        return np.array([edge for wall in self.walls for edge in wall.edges()], np.float64)

    @cached_property
    def _boxes(self) -> Floats:
        """`[low and high corner, walls, 2]`."""
        ends = [[[*map(end, zip(*wall.points))] for wall in self.walls] for end in (min, max)]
        return np.array(ends, np.float64)

    @cached_property
    def _blocked_before(self) -> NDArray[np.int32]:
        """`[row, c]`: how many of the row's first c cells are blocked."""
        assert self.map is not None
        rows, columns = self.map.grid.shape
        counts = np.zeros((rows, columns + 1), np.int32)
        np.cumsum(self.map.blocked, axis=1, dtype=np.int32, out=counts[:, 1:])
        return counts

    def _touch_cells(self, occupancy: OccupancyMap, x: Floats, y: Floats, radius: Floats) -> Mask:
        """Row by row, looks for a blocked cell under the disc's widest chord in that row."""
        rows, columns = occupancy.grid.shape
        u, v, reach = (metres / occupancy.resolution for metres in (*self.to_grid(x, y), radius))
        row = np.clip(np.ceil(v - reach) - 1, 0, rows).astype(np.int64)
        last = np.clip(np.floor(v + reach), -1, rows - 1)
        touching = np.zeros(len(x), bool)
        live = np.flatnonzero(row <= last)
        while len(live):
            at, across = row[live], reach[live]
            rise = np.maximum(np.maximum(at - v[live], v[live] - (at + 1)), 0.0)
            half = np.sqrt(np.maximum(across * across - rise * rise, 0.0))
            start = np.clip(np.ceil(u[live] - half) - 1, 0, columns).astype(np.int64)
            stop = np.clip(np.floor(u[live] + half) + 1, 0, columns).astype(np.int64)
            touching[live] = self._blocked_before[at, stop] > self._blocked_before[at, start]
            row[live] += 1
            live = live[~touching[live] & (at < last[live])]
        return touching

    def _touch_walls(self, x: Floats, y: Floats, radius: Floats) -> Mask:
        order = np.argsort(y, kind="stable")
        x, y, radius = x[order], y[order], radius[order]
        reach = radius.max()
        touching, within = np.zeros(len(x), bool), np.zeros(len(x), bool)
        lows, highs = self._boxes[0] - reach, self._boxes[1] + reach
        in_reach = (lows <= (x.max(), y[-1])).all(axis=1) & (highs >= (x.min(), y[0])).all(axis=1)
        for k in np.flatnonzero(in_reach).tolist():
            wall, (left, bottom), (right, top) = self.walls[k], lows[k].tolist(), highs[k].tolist()
            band = _between(y, bottom, top)
            near = band.start + np.flatnonzero((x[band] >= left) & (x[band] <= right))
            near_y = y[near]
            for (ax, ay), (bx, by) in wall.edges() if len(near) else ():
                some = near[_between(near_y, min(ay, by) - reach, max(ay, by) + reach)]
                px, py, dx, dy = x[some] - ax, y[some] - ay, bx - ax, by - ay
                along = np.clip((px * dx + py * dy) / max(dx * dx + dy * dy, 1e-300), 0.0, 1.0)
                gap_x, gap_y = px - along * dx, py - along * dy
                touching[some] |= gap_x * gap_x + gap_y * gap_y <= radius[some] * radius[some]
                if wall.closed:
                    level = (y[some] < ay) != (y[some] < by)
                    within[some] ^= level & ((px * dy < py * dx) == (dy > 0))
            touching[near] |= within[near]
            within[near] = False
        touching[order] = touching.copy()
        return touching


def corners_of(zone: Zone) -> Floats:
    """`[n, 2]`: those of its polygon, or of its whole mask."""
    if zone.mask is None:
        return np.array(zone.points, np.float64)
    height, width = np.multiply(zone.mask.grid.shape, zone.mask.resolution)
    u, v = np.array([(0, 0), (width, 0), (width, height), (0, height)]).T
    return np.column_stack(Obstacles(zone.mask, ()).to_world(u, v))


def _between(ascending: Floats, low: float, high: float) -> slice:
    return slice(int(ascending.searchsorted(low)), int(ascending.searchsorted(high, "right")))


def _cells_near(occupancy: OccupancyMap, outline: Floats) -> Iterator[Floats]:
    """Row by row, the corners `[cells, 4, 2]` of blocked cells by the outline, in cell units."""
    size = occupancy.grid.shape[::-1]
    left, bottom = np.clip(np.floor(outline.min(axis=0)) - 1, 0, size).astype(int)
    right, top = np.clip(np.floor(outline.max(axis=0)) + 1, 0, size).astype(int)
    square = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
    for row in range(bottom, top):
        columns = left + np.flatnonzero(occupancy.blocked[row, left:right])
        if len(columns):
            yield np.column_stack([columns, np.full(len(columns), row)])[:, None] + square


def _convex_overlap(outline: Floats, shapes: Floats) -> Mask:
    """Which convex `shapes` `[n, k, 2]` no edge's line separates from the `outline` `[m, 2]`."""
    outlines = np.broadcast_to(outline, (len(shapes), *outline.shape))
    apart = np.zeros(len(shapes), bool)
    for polygon in (outlines, shapes):
        for corner in range(polygon.shape[1]):
            normal = (polygon[:, corner] - polygon[:, corner - 1])[:, None, ::-1] * [1.0, -1.0]
            ours, theirs = (outlines * normal).sum(axis=2), (shapes * normal).sum(axis=2)
            apart |= (ours.min(axis=1) > theirs.max(axis=1)) | (
                ours.max(axis=1) < theirs.min(axis=1)
            )
    return ~apart
