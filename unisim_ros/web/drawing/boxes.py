"""Rectangles that cover the cells of a grid, or that give a line its thickness."""

from __future__ import annotations

import numpy as np

from unisim_ros.scenario.formats.occupancy import OccupancyMap
from unisim_ros.web.drawing.shapes import direction, rectangles

MAX_BOXES = 30_000  # of a map, which is drawn coarser if it needs more; and of the walls
MAX_CELLS = 4_000_000


def slabs(ends: np.ndarray, unit: float) -> np.ndarray:
    """(n, 4, 2) rectangles round (n, 2, 2) segments. `unit` is a typical agent's radius."""
    along = ends[:, 1] - ends[:, 0]
    along *= 0.12 * unit / np.hypot(*along.T)[:, None]
    left = along[:, ::-1] * (-1, 1)
    start, end = ends[:, 0] - along, ends[:, 1] + along
    return np.stack((start - left, end - left, end + left, start + left), axis=1)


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
