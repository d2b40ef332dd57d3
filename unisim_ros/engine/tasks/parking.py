"""Finds places at which robots can stand without blocking others.

Whoever passes a standing robot keeps one lane's width from its centre. If the free part of the
circle at that distance is one arc, every way past that place is still open: this rules out narrow
aisles, doors and the mouths of both. Places are two lanes apart, so they leave each other's circles
free, and the floor stays connected even when all are taken.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common.arithmetic import Floats, Ints, sincos
from unisim_ros.engine.tasks.floor import NO_SQUARE, Floor
from unisim_ros.scenario.validation.clearance import Obstacles

# The detours, in lanes, that are worth making to avoid a place by a thin wall, in which there may
# be a door; one in the open; one that narrows a way or its mouth; and one between two stations.
BY_A_THIN_WALL, IN_THE_OPEN, NARROWING, ON_A_ROUTE = 10.0, 25.0, 40.0, 40.0
_MOST_ROUTES = 1024

Mask = NDArray[np.bool_]


class Places(NamedTuple):
    x: Floats
    y: Floats
    squares: Ints
    nuisance: Floats  # how much a robot there is in the way, as a detour in m


def find_places(
    floor: Floor, lane: float, berths: Floats, routes: Floats, barred: Obstacles
) -> Places:
    """`berths` are (n, 2), and `routes` (n, 2 ends, 2). No place is within a lane of `barred`."""
    taken = floor.squares_at(*berths.T)
    free = np.isin(floor.grid, floor.labels[taken]) & (floor.grid > 0)
    near, far = (_Circle(free, lanes * lane / floor.side) for lanes in (1, 2))
    seen = _Circle(free, 2 * lane / floor.side, in_sight=True)
    off_the_wall = sum(_Circle(free, squares).whole.astype(int) for squares in (1, 2))
    flat = np.where(far.one_arc, far.share, seen.share) <= 0.6  # not round a corner
    by_a_mouth = ~far.one_arc & (far.share < seen.share + 0.2)
    nuisance = np.select(
        [~seen.one_arc | by_a_mouth, (off_the_wall == 2) | ~flat, ~far.one_arc],
        [NARROWING, IN_THE_OPEN, BY_A_THIN_WALL],
    )
    nuisance = nuisance.reshape(-1) + ON_A_ROUTE * _on_routes(floor, lane, routes)
    squares = np.flatnonzero(free & near.one_arc)
    squares = squares[~barred.touch_discs(*floor.centres(squares), lane)]
    squares = squares[np.lexsort((np.ravel(off_the_wall)[squares], nuisance[squares]))]
    squares = spread(floor, squares, 2 * lane, taken)
    return Places(*floor.centres(squares), squares, lane * nuisance[squares])


def spread(
    floor: Floor, squares: Ints, spacing: float, taken: Ints, most: float = math.inf
) -> Ints:
    """Each of the squares, in their order, that is `spacing` from those before it and `taken`."""
    reach = math.ceil(spacing / floor.side)
    rows, columns = np.indices((2 * reach + 1,) * 2) - reach
    disc = (rows * rows + columns * columns) * floor.side**2 < spacing**2
    offsets = (rows * floor.width + columns)[disc]
    marks = bytearray(len(floor.labels))
    covered, chosen = np.frombuffer(marks, np.uint8), list[int]()
    for square in taken[taken >= 0].tolist():
        covered[(square + offsets).clip(0, len(marks) - 1)] = 1
    for square in squares.tolist():
        if len(chosen) >= most:
            break
        if not marks[square]:
            chosen.append(square)
            covered[(square + offsets).clip(0, len(marks) - 1)] = 1
    return np.array(chosen, np.int64)


class _Circle:
    """What is free, or also `in_sight`, of a circle round each square. `radius` is in squares."""

    def __init__(self, free: Mask, radius: float, in_sight: bool = False) -> None:
        count, reach = 8 * math.ceil(radius), math.ceil(radius)
        sin, cos = sincos(np.arange(count) * (math.tau / count))
        padded, (rows, columns) = np.pad(free, reach), free.shape
        radii = np.arange(radius, 0, -3)[: None if in_sight else 1]  # no wall is thinner

        def point(k: int) -> Mask:
            offsets = np.rint(np.outer(radii, (sin[k], cos[k]))).astype(np.int64) + reach
            shifted = (padded[v : v + rows, u : u + columns] for v, u in offsets.tolist())
            return reduce(np.logical_and, shifted)

        (arcs, length), before = np.zeros((2, rows, columns), np.int16), point(-1)
        for free_there in map(point, range(count)):
            arcs += free_there & ~before
            length += (before := free_there)
        self.some: Mask = length > 0
        self.whole: Mask = length == count
        self.one_arc: Mask = self.whole | (arcs == 1)
        self.share = length / np.float32(count)


def _on_routes(floor: Floor, lane: float, routes: Floats) -> Mask:
    """The squares on and beside those routes that no wall crosses."""
    marked = np.zeros(len(floor.labels), bool)
    for start, end in routes[:: -(-len(routes) // _MOST_ROUTES) or 1]:
        count = int(np.abs(end - start).max() / floor.side) + 1
        points = start + (end - start) * (np.arange(count + 1) / count)[:, None]
        if ((squares := floor.squares_at(*points.T)) != NO_SQUARE).all():
            marked[squares] = True
    beside = _Circle(marked.reshape(floor.grid.shape), 0.75 * lane / floor.side)
    return np.asarray(marked | beside.some.reshape(-1))
