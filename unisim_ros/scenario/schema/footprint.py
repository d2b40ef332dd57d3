"""Convex footprints, as Nav2 writes them."""

from __future__ import annotations

import math
from typing import Any

from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.values import POINT, Kind, Rows

MAX_FOOTPRINT_POINTS = 16

Points = tuple[tuple[float, float], ...]


class Footprint(Kind):
    """Reads a convex polygon of either winding as its corners, counter-clockwise."""

    def read(self, value: Any) -> Points | None:
        # An empty footprint is how Nav2's parameters say that the robot is round.
        given = Rows(POINT, 0, 1000).read(value)
        if not given:
            return None
        corners = [p for k, p in enumerate(given) if p != given[(k + 1) % len(given)]]
        if not 3 <= len(corners) <= MAX_FOOTPRINT_POINTS:
            count = len(corners)
            raise Fault(f"must have 3 to {MAX_FOOTPRINT_POINTS} different points, got {count}")
        sides = _sides(corners)
        # Points typed along one edge may miss it by a rounding error.
        slack = 1e-12 * max(map(abs, sides))
        if slack == 0:
            raise Fault("has no area: its points lie on one line")
        if (min(sides) < -slack and max(sides) > slack) or len(set(corners)) < len(corners):
            raise Fault("must be convex, with its points in order around it; use its convex hull")
        return tuple(corners if max(sides) > slack else reversed(corners))

    def describe(self) -> str:
        return f"3 to {MAX_FOOTPRINT_POINTS} of `[x, y]`"


def _sides(corners: list[tuple[float, float]]) -> list[float]:
    """For every edge and corner, a number that is positive if the corner is on its left."""
    return [
        (bx - ax) * (y - ay) - (by - ay) * (x - ax)
        for (ax, ay), (bx, by) in zip(corners, corners[1:] + corners[:1], strict=True)
        for x, y in corners
    ]


def cover(footprint: Points) -> float:
    """The radius of the least disc about the body's origin that holds the footprint."""
    return math.sqrt(max(x * x + y * y for x, y in footprint))


def half_width(footprint: Points) -> float:
    """Half its extent across the heading; 0 for none."""
    across = [y for _, y in footprint] or [0.0]
    return (max(across) - min(across)) / 2
