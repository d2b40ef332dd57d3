"""Renders a world from above as an RGB array, for an environment's `render`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from unisim_ros.engine import InputError
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.roads.drawing import outlines
from unisim_ros.learning.environments.arena import Arena
from unisim_ros.learning.environments.observations import turned

RENDER_MODES = ["rgb_array"]
PIXELS = 480
RADII_IN_VIEW = 30  # from the middle to the edge

_LEARNER, _OTHER, _GOAL, _WALL, _ROAD = "#0072b2", "#999999", "#009e73", "#222222", "#c8a040"


def checked_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise InputError(f"render_mode must be None or rgb_array, got {mode!r}")
    return mode


def picture(arena: Arena, world: int = 0) -> NDArray[np.uint8]:
    """(PIXELS, PIXELS, 3), centred on the learners, with +y up."""
    sim, places = arena.sim, arena.places
    x, y, theta, goal_x, goal_y = (
        arena.by_world(getattr(sim.state, name))[world]
        for name in ("x", "y", "theta", "goal_x", "goal_y")
    )
    centres, radii = np.column_stack([x, y]), arena.by_world(sim.parameter("radius"))[world]
    low, high = centres[places].min(axis=0), centres[places].max(axis=0)
    half = max(RADII_IN_VIEW * radii[places].max(), 0.6 * (high - low).max())
    middle, scale = (low + high) / 2, PIXELS / (2 * half)
    image = Image.new("RGB", (PIXELS, PIXELS), "white")
    draw = ImageDraw.Draw(image)

    def pixels(points: Any) -> list[float]:
        return ((np.asarray(points) - middle) * (scale, -scale) + PIXELS / 2).ravel().tolist()

    def disc(centre: Floats, radius: float, **style: Any) -> None:
        draw.ellipse(pixels(centre + radius * np.array([[-1, 1], [1, -1]])), **style)

    for line in outlines(sim.scenario):
        draw.line(pixels(np.concatenate([line.points, line.points[: line.closed]])), _ROAD, 2)
    ends = sim.agents.scene.walls.solid.reshape(-1, 2, 2)
    in_view = (ends.min(axis=1) <= middle + half) & (ends.max(axis=1) >= middle - half)
    for wall in ends[in_view.all(axis=1)]:
        draw.line(pixels(wall), _WALL, 2)
    for goal, radius in zip(np.column_stack([goal_x, goal_y])[places], radii[places]):
        if (abs(goal - middle) < half + radius).all():
            disc(goal, radius, outline=_GOAL, width=2)
    for k in np.flatnonzero((abs(centres - middle) < half + radii[:, None]).all(axis=1)):
        colour = _LEARNER if k in places else _OTHER
        footprint = sim.agents.spec(sim.agents.ids[k]).footprint
        ahead, left = np.array([(radii[k], 0.0), *(footprint or ())]).T
        nose, *corners = centres[k] + np.column_stack(turned(ahead, left, theta[k]))
        if corners:
            draw.polygon(pixels(corners), colour)
        else:
            disc(centres[k], radii[k], fill=colour)
        draw.line(pixels([centres[k], nose]), "white", 2)
    return np.array(image)
