"""The static scene: the floor, the map, the walls, and the lanes or the track."""

from __future__ import annotations

import math

import numpy as np

from unisim_ros.engine import Simulation
from unisim_ros.scenario.formats.occupancy import OCCUPIED, OccupancyMap
from unisim_ros.scenario.schema.map_and_walls import Wall
from unisim_ros.web.drawing.roads import road_shapes
from unisim_ros.web.drawing.shapes import (
    FLOOR,
    GRID,
    UNKNOWN,
    WALL,
    Colour,
    Lines,
    Solid,
    direction,
    lifted,
    patches,
    prisms,
    rectangles,
    trapezoids,
)
from unisim_ros.web.drawing.warehouse import stations

MAX_BOXES = 30_000  # of a map, which is drawn coarser if it needs more; and of the walls
MAX_CELLS = 4_000_000
MAX_FILLED = 200  # corners of a solid wall, beyond which it is drawn hollow


class Scenery:
    """`low` and `high` bound all that is worth seeing at the start. `unit` is a typical radius."""

    def __init__(self, sim: Simulation) -> None:
        scenario, fleet = sim.scenario, sim.agents.scene.fleet
        self.unit = float(np.median(sim.agents.radius)) if len(sim.agents) else 0.25
        self.shapes = road_shapes(scenario, self.unit) | stations(scenario, self.unit)
        if (occupancy := scenario.map) is not None:
            solid = occupancy.grid == OCCUPIED
            self._stand("map", map_boxes(occupancy, solid), 2.4, WALL)
            self._stand("unknown", map_boxes(occupancy, occupancy.blocked & ~solid), 0.4, UNKNOWN)
        self._add_walls(scenario.walls)
        state = sim.state
        points = [np.column_stack(p) for p in ((fleet.x, fleet.y), (state.goal_x, state.goal_y))]
        for shape in self.shapes.values():
            if isinstance(shape, Solid | Lines):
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
        along = ends[:, 1] - ends[:, 0]
        along *= 0.12 * self.unit / np.hypot(*along.T)[:, None]
        left = along[:, ::-1] * (-1, 1)
        start, end = ends[:, 0] - along, ends[:, 1] + along
        slabs = [np.stack((start - left, end - left, end + left, start + left), axis=1)]
        for wall in walls:
            if wall.closed and len(wall.points) <= MAX_FILLED:
                slabs.append(trapezoids(np.array(wall.points)))
        self._stand("walls", np.concatenate(slabs), 2.4, WALL)

    def _add_floor(self) -> None:
        cell = 10.0 ** math.ceil(math.log10((self.high - self.low).max() / 60))
        (left, near), (right, far) = self.low, self.high
        xs, ys = (np.arange(-(-a // cell), b / cell) * cell for a, b in zip(self.low, self.high))
        lines = [[(x, near), (x, far)] for x in xs] + [[(left, y), (right, y)] for y in ys]
        floor = patches(lifted(rectangles(self.low, self.high), -0.1 * self.unit))
        self.shapes["floor"] = Solid(floor, FLOOR)
        grid = lifted(np.reshape(lines, (-1, 2, 2)), -0.07 * self.unit)
        self.shapes["grid"] = Lines(grid, GRID, 1.0)


def map_boxes(occupancy: OccupancyMap, cells: np.ndarray) -> np.ndarray:
    """(n, 4, 2) rectangles in the frame `map` that cover the cells which are true."""
    side = occupancy.resolution
    while cells.size > MAX_CELLS or len(boxes := _boxes(cells)) > MAX_BOXES:
        cells = np.pad(cells, [(0, length % 2) for length in cells.shape])
        cells = cells[::2] | cells[1::2]
        cells, side = cells[:, ::2] | cells[:, 1::2], 2 * side
    cos, sin = direction(occupancy.origin[2])
    return occupancy.origin[:2] + side * boxes @ np.array([(cos, sin), (-sin, cos)])


def _boxes(cells: np.ndarray) -> np.ndarray:
    """Each row's runs, with equal ones in neighbouring rows joined."""
    rows, columns = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    row, first, end = rows[::2], columns[::2], columns[1::2]
    order = np.lexsort((row, end, first))
    row, first, end = row[order], first[order], end[order]
    new = np.ones(len(row), bool)
    new[1:] = (np.diff(row) != 1) | (np.diff(first) != 0) | (np.diff(end) != 0)
    last = np.roll(new, -1)
    low, high = (first[new], row[new]), (end[last], row[last] + 1)
    return rectangles(np.column_stack(low), np.column_stack(high))
