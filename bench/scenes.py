"""The scenes on which avoidance is judged. Every agent has a goal, and there is no noise."""

from __future__ import annotations

from typing import Any

Scene = dict[str, Any]


def ring(count: int) -> Scene:
    """Neighbours 1 m apart, each bound for the opposite side."""
    return {"crowds": [{"count": count, "layout": "circle", "spacing": 1.0}]}


def _block(columns: int, count: int, x: float, y: float) -> Scene:
    return {
        "count": count,
        "layout": "grid",
        "columns": columns,
        "spacing": 1.0,
        "center": [x, y],
        "goal_offset": [-2 * x, -2 * y],
    }


def blocks() -> Scene:
    """Two blocks of 50 that change places."""
    return {"crowds": [_block(5, 50, x, 0) for x in (-8, 8)]}


def crossing() -> Scene:
    """Four blocks of 25 that pass through one junction."""
    return {"crowds": [_block(5, 25, x, y) for x, y in ((-9, 0), (9, 0), (0, -9), (0, 9))]}


def random_crowd(count: int, seed: int = 0) -> Scene:
    return {"seed": seed, "crowds": [{"count": count, "layout": "random", "density": 0.25}]}


def mixed_radii(seed: int = 0) -> Scene:
    """100 agents of radius 0.15 to 0.6 m, at 0.25 per m^2."""
    crowds = [
        {"count": 25, "layout": "random", "area": [20, 20], "radius": radius}
        for radius in (0.6, 0.45, 0.3, 0.15)
    ]
    return {"seed": seed, "crowds": crowds}
