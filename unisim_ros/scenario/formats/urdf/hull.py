"""Convex hulls in the plane, and the polygon of few corners that holds one."""

from __future__ import annotations

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from unisim_ros.scenario.formats.urdf.transforms import Matrix

Point = tuple[float, float]

_FEW_POINTS = 50
_MANY_POINTS = 2000


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the triangle's area, which is positive if it is counter-clockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def convex_hull(points: Matrix) -> list[Point]:
    """The corners, counter-clockwise, of points of shape (n, 2): Andrew's monotone chain."""
    if len(points) > _MANY_POINTS:
        points = _without_inner(points)
    ordered = np.unique(points[:, 0] + 1j * points[:, 1])
    corners: list[Point] = []
    for sweep in (ordered, ordered[::-1]):
        chain: list[Point] = []
        for point in _without_dents(sweep):
            while len(chain) > 1 and _turn(chain[-2], chain[-1], point) <= 0:
                chain.pop()
            chain.append(point)
        corners += chain[:-1]
    return corners or _without_dents(ordered)


def _without_dents(sweep: NDArray[np.complex128]) -> list[Point]:
    """Drops the points at which a sorted chain does not turn left, while that drops many."""
    x, y, before = sweep.real, sweep.imag, math.inf
    while _FEW_POINTS < len(x) < 0.9 * before:
        left = (x[1:-1] - x[:-2]) * (y[2:] - y[:-2]) > (y[1:-1] - y[:-2]) * (x[2:] - x[:-2])
        kept, before = np.concatenate([[True], left, [True]]), len(x)
        x, y = x[kept], y[kept]
    return list(zip(x.tolist(), y.tolist(), strict=True))


def _without_inner(points: Matrix) -> Matrix:
    """Drops what lies between the extreme points of 16 directions (Akl and Toussaint)."""
    angles = np.arange(16) * math.tau / 16
    extremes = points[[np.argmax(points @ (math.cos(a), math.sin(a))) for a in angles]]
    corners = convex_hull(extremes)
    outer = np.zeros(len(points), bool)
    for (ax, ay), (bx, by) in zip(corners, corners[1:] + corners[:1], strict=True):
        outer |= (bx - ax) * (points[:, 1] - ay) < (by - ay) * (points[:, 0] - ax)
    return np.concatenate([extremes, points[outer]])


def inner_radius(corners: list[Point]) -> float:
    """From the origin to the nearest side; negative if the origin is outside."""
    sides = zip(corners, corners[1:] + corners[:1], strict=True)
    return min(_turn(a, b, (0.0, 0.0)) / math.dist(a, b) for a, b in sides)


def enclosing(corners: list[Point], most: int, negligible: float) -> list[Point]:
    """A convex polygon of at most `most` corners, at least 5, around a convex one.

    A side is removed by extending its neighbours until they meet, the one that adds the least area
    first. Sides that add less than the area `negligible` are removed in any case.
    """
    at = dict(enumerate(corners))
    after = {k: (k + 1) % len(at) for k in at}
    before = {k: (k - 1) % len(at) for k in at}

    def removal(k: int) -> tuple[float, int, Point]:
        """The added area and the new corner, for the side that starts at corner `k`."""
        a, b, c, d = at[before[k]], at[k], at[after[k]], at[after[after[k]]]
        meeting = (b[0] - a[0]) * (d[1] - c[1]) - (b[1] - a[1]) * (d[0] - c[0])
        if meeting <= 0:
            return math.inf, k, b
        share = max(_turn(b, c, d), 0.0) / meeting
        corner = b[0] + share * (b[0] - a[0]), b[1] + share * (b[1] - a[1])
        return abs(_turn(b, corner, c)) / 2, k, corner

    queue = sorted(map(removal, at))
    while queue and len(at) > 4:
        area, k, corner = entry = heapq.heappop(queue)
        if k not in at or entry != removal(k):
            continue
        if len(at) <= most and area > negligible:
            break
        gone = after[k]
        at[k], after[k] = corner, after[gone]
        before[after[k]] = k
        del at[gone]
        for side in (before[before[k]], before[k], k, after[k]):
            heapq.heappush(queue, removal(side))
    return list(at.values())
