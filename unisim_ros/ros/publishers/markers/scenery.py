"""Lanes, track edges, routes, terrain and zones as RViz markers, latched."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from unisim_ros.engine import ZONE_COLOURS, terrain_outlines, zone_lines
from unisim_ros.engine.roads.drawing import outlines
from unisim_ros.ros.publishers.markers import shapes
from unisim_ros.ros.publishers.markers.shapes import Colour, Shape
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.latched_topic import LatchedTopic
from unisim_ros.scenario import Scenario
from unisim_ros.wire.messages import Floats

BROWN: Colour = (0.7, 0.5, 0.25, 1.0)
_SQUARE = 0.5 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])  # m, round a station
COLOURS: dict[str, Colour] = {
    "edge": shapes.WHITE,
    "divider": shapes.GREY,
    "start": shapes.RED,
    "route": shapes.GREEN,
    "terrain": BROWN,
    "stations": shapes.GREEN,
}


def scenery(scenario: Scenario) -> Iterator[Shape]:
    """One list of lines for each kind, which names its namespace."""
    found: dict[str, list[Floats]] = {}
    for kind, points, closed in outlines(scenario):
        found.setdefault(kind, []).append(shapes.polyline(points, closed))
    for corners in terrain_outlines(scenario):
        found.setdefault("terrain", []).append(shapes.polyline(corners, closed=True))
    for station in scenario.tasks.stations if scenario.tasks else ():
        square = _SQUARE + np.array((station.x, station.y))
        found.setdefault("stations", []).append(shapes.polyline(square, closed=True))
    for kind, parts in found.items():
        points = np.vstack(parts)
        width = float(np.clip(np.ptp(points, axis=0).max() / 1000, 0.04, 0.5))
        yield Shape(kind, Marker.LINE_LIST, width, COLOURS[kind], points)
    for kind, ends in zone_lines(scenario).items():
        yield shapes.on_the_floor(kind, ends, 0.05, ZONE_COLOURS[kind])


class Scenery(LatchedTopic):
    def __init__(self, ctx: NodeContext) -> None:
        # RViz may still show that of an earlier run.
        packed = shapes.marker_array([shapes.CLEAR, *scenery(ctx.sim.scenario)])
        super().__init__(ctx, MarkerArray, "unisim/scenery", packed)
