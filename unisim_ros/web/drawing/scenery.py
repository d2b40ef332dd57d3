"""The static scene: the floor, the map, the walls, the zones, and the lanes or the track."""

from __future__ import annotations

import math

import numpy as np

from unisim_ros.engine import Simulation
from unisim_ros.scenario.formats.occupancy import OCCUPIED
from unisim_ros.scenario.schema.map_and_walls import Wall
from unisim_ros.web.drawing.boxes import MAX_BOXES, map_boxes, slabs
from unisim_ros.web.drawing.roads import road_shapes
from unisim_ros.web.drawing.shapes import (
    FLOOR,
    GRID,
    UNKNOWN,
    WALL,
    Colour,
    Lines,
    Solid,
    lifted,
    patches,
    prisms,
    rectangles,
    trapezoids,
)
from unisim_ros.web.drawing.warehouse import stations
from unisim_ros.web.drawing.zones import zone_shapes

MAX_FILLED = 200  # corners of a solid wall, beyond which it is drawn hollow


class Scenery:
    """`low` and `high` bound all that is worth seeing at the start. `unit` is a typical radius."""

    def __init__(self, sim: Simulation) -> None:
        scenario, fleet = sim.scenario, sim.agents.scene.fleet
        self.unit = float(np.median(sim.agents.radius)) if len(sim.agents) else 0.25
        self.shapes = road_shapes(scenario, self.unit) | stations(scenario, self.unit)
        self.shapes |= zone_shapes(scenario, self.unit)
        if (occupancy := scenario.map) is not None:
            solid = occupancy.grid == OCCUPIED
            self._stand("map", map_boxes(occupancy, solid), 2.4, WALL)
            self._stand("unknown", map_boxes(occupancy, occupancy.blocked & ~solid), 0.4, UNKNOWN)
        self._add_walls(scenario.walls)
        state = sim.state
        points = [np.column_stack(p) for p in ((fleet.x, fleet.y), (state.goal_x, state.goal_y))]
        if occupancy is not None and occupancy.unknown_blocks:
            points.append(occupancy.known_corners())
        for name, shape in self.shapes.items():
            if name != "unknown" and isinstance(shape, Solid | Lines):
                corners = shape.mesh.vertices if isinstance(shape, Solid) else shape.points
                points.append(corners.reshape(-1, 3)[:, :2])
        known = np.concatenate(points)
        known = known[np.isfinite(known).all(axis=1)]
        known = known if len(known) else np.zeros((1, 2))
        margin = max(4 * self.unit, 0.03 * np.ptp(known, axis=0).max())
        middle, half = (known.max(axis=0) + known.min(axis=0)) / 2, np.ptp(known, axis=0) / 2
        half = np.maximum(half + margin, 10 * self.unit)
        self.low, self.high, self.centre = middle - half, middle + half, lifted(middle)
        self._add_floor()

    def _stand(self, name: str, outlines: np.ndarray, height: float, colour: Colour) -> None:
        self.shapes[name] = Solid(prisms(outlines, -0.1 * self.unit, height * self.unit), colour)

    def _add_walls(self, walls: tuple[Wall, ...]) -> None:
        ends = np.reshape([edge for wall in walls for edge in wall.edges()], (-1, 2, 2))
        if len(ends) > MAX_BOXES:
            self.shapes["walls"] = Lines(lifted(ends), WALL)
            return
        outlines = [slabs(ends, self.unit)]
        for wall in walls:
            if wall.closed and len(wall.points) <= MAX_FILLED:
                outlines.append(trapezoids(np.array(wall.points)))
        self._stand("walls", np.concatenate(outlines), 2.4, WALL)

    def _add_floor(self) -> None:
        cell = 10.0 ** math.ceil(math.log10((self.high - self.low).max() / 60))
        (left, near), (right, far) = self.low, self.high
        xs, ys = (np.arange(-(-a // cell), b / cell) * cell for a, b in zip(self.low, self.high))
        lines = [[(x, near), (x, far)] for x in xs] + [[(left, y), (right, y)] for y in ys]
        floor = patches(lifted(rectangles(self.low, self.high), -0.1 * self.unit))
        self.shapes["floor"] = Solid(floor, FLOOR)
        grid = lifted(np.reshape(lines, (-1, 2, 2)), -0.07 * self.unit)
        self.shapes["grid"] = Lines(grid, GRID, 1.0)
