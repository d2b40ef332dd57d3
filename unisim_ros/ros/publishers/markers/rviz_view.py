"""Fits the view of an RViz configuration to a whole scenario."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from unisim_ros.engine import place
from unisim_ros.ros.publishers.markers.scenery import scenery
from unisim_ros.scenario import Scenario
from unisim_ros.wire.messages import Floats

VIEW_PIXELS = (960, 680)  # what the shipped window leaves beside its panels, less a margin
MIN_SPAN = 12.0  # m; an open floor needs room to drive
FOLLOWING_SCALE = 8.0  # pixels a metre
MIN_CELL_PIXELS = 20
GRID_SPANS = 4  # the grid reaches this many times across the scene


def bounds(scenario: Scenario) -> tuple[Floats, Floats]:
    """The lowest and highest (x, y) of the map, walls, roads, track, starts and goals."""
    fleet = place(scenario)
    parts = [np.column_stack((fleet.x, fleet.y)), np.column_stack((fleet.goal_x, fleet.goal_y))]
    parts += [np.asarray(wall.points, np.float64) for wall in scenario.walls]
    parts += [shape.points[:, :2] for shape in scenery(scenario)]
    if scenario.map is not None:
        parts.append(scenario.map.known_corners())
    points = np.vstack(parts)
    if not len(points):
        points = np.zeros((1, 2))
    return np.nanmin(points, axis=0), np.nanmax(points, axis=0)


def fit_view(layout: dict[str, Any], scenario: Scenario, agent_frame: str = "") -> None:
    """Centres and scales the top-down view of a parsed layout, and sizes its grid to suit.

    On roads or a track too long to show their vehicles, the view follows `agent_frame`, if given.
    """
    low, high = bounds(scenario)
    x, y = ((low + high) / 2).tolist()
    spans = np.maximum(high - low, MIN_SPAN)
    scale = float(np.min(VIEW_PIXELS / spans))  # pixels a metre
    manager = layout["Visualization Manager"]
    view = manager["Views"]["Current"]
    if agent_frame and (scenario.roads or scenario.track) and scale < FOLLOWING_SCALE:
        scale = FOLLOWING_SCALE
        view.update({"Target Frame": agent_frame, "X": 0.0, "Y": 0.0, "Scale": scale})
    else:
        view.update(X=x, Y=y, Scale=scale)
    cell = 10.0 ** math.ceil(math.log10(MIN_CELL_PIXELS / scale))
    (grid,) = (display for display in manager["Displays"] if display["Name"] == "Grid")
    grid["Cell Size"] = cell
    grid["Plane Cell Count"] = 2 * math.ceil(GRID_SPANS * spans.max() / cell / 2)
    grid["Offset"] = {"X": cell * round(x / cell), "Y": cell * round(y / cell), "Z": 0}
