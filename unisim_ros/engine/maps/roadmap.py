"""Roadmaps: graphs of free positions among the walls, joined by straight edges, for one radius."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints, sincos
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.maps.walls import Box, WallGrid
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.errors import ScenarioWarning
from unisim_ros.scenario.validation.clearance import Mask, Obstacles

BLOCKS = 1024  # about, at most
LEAST_BLOCK = 8  # radii along a side
FINEST_CELL = 0.25  # radii
MOST_CELLS = 64  # along a block's side
MAX_NODES = 16_384
MAX_LINKS = 4_000_000
SIZES_PER_OCTAVE = 16
OFF_MAP_COST = 8  # times that of a way on the map
WORKERS = 256

Fences = layout.enum("Fences")


@dataclass(frozen=True, eq=False)
class Roadmap:
    """The kernels' `Roadmap` as an array of one, and its parts of their `Navigation`."""

    header: NDArray[Any]
    blocks: NDArray[np.int32]
    nodes: NDArray[Any]
    links: NDArray[Any]


def load_roadmaps(memory: Memory, roadmaps: list[Roadmap]) -> None:
    headers: Any = np.concatenate([roadmap.header for roadmap in roadmaps])
    for part in ("block", "node", "link"):
        arrays = [getattr(roadmap, f"{part}s") for roadmap in roadmaps]
        headers[f"first_{part}"] = np.cumsum([0, *map(len, arrays[:-1])])
        memory.load(f"navigation.{part}s", np.concatenate(arrays))
    memory.load("navigation.roadmaps", headers)


def run_workers(memory: Memory, kernel: str, jobs: int, work_each: int) -> None:
    """Runs a kernel whose elements each take jobs in turn, in a working space of their own."""
    workers = min(jobs, WORKERS)
    memory.allocate("navigation.work", workers * work_each)
    memory.set("navigation.", workers=workers, work_each=work_each)
    memory.run((Launch(kernel),), workers)
    memory.allocate("navigation.work", 0)


class RoadmapCache:
    """The roadmaps of one scenario, each made when it is first needed."""

    def __init__(self, scenario: Scenario, walls: WallGrid) -> None:
        self._scenario, self._walls = scenario, walls
        self._roadmaps: dict[float, Roadmap] = {}

    def sizes_for(self, radii: Floats) -> Floats:
        """Radii rounded up, so that bodies of nearly one size share a roadmap."""
        unnoticed = _finest_cell(self._walls.box) / 4
        fraction, exponent = np.frexp(np.maximum(radii, unnoticed))
        steps = 2 * SIZES_PER_OCTAVE
        return np.asarray(np.ldexp(np.ceil(fraction * steps) / steps, exponent))

    def roadmap(self, size: float, memory: Memory) -> Roadmap:
        """`memory` holds the walls. Its roadmaps must be loaded again afterwards."""
        if size not in self._roadmaps:
            self._roadmaps[size] = self._make(size, memory)
        return self._roadmaps[size]

    def _make(self, size: float, memory: Memory) -> Roadmap:
        box = Box.around(self._walls.ends.reshape(-1, 2))
        if _finest_cell(box) > size:  # a few far walls must not close the doors among the rest
            box = self._walls.box
        border = 4 * size + 2 * _finest_cell(box)  # for the way round the outside
        walled, box = box, Box(box.low - border, box.high + border)
        side = max(box.cell_for(BLOCKS), LEAST_BLOCK * size)
        cells = wanted = min(math.ceil(side / (FINEST_CELL * size)), MOST_CELLS)
        while True:
            header: Any = np.zeros(1, layout.BUFFERS["navigation.roadmaps"])
            header[0] = (size, *box.low, side, *box.shape(side), cells, 0, 0, 0, 0)
            if roadmap := self._attempt(header, memory):
                break
            cells //= 2
            box = Box(
                walled.low - border - 2 * side / cells, walled.high + border + 2 * side / cells
            )
        if cells < wanted:
            warnings.warn(
                f"{self._scenario.source}: the walls are so intricate that agents of radius "
                f"{size:.3g} m may find no way through passages below "
                f"{2.1 * size + 2.5 * side / cells:.3g} m wide",
                ScenarioWarning,
                stacklevel=2,
            )
        return roadmap

    def _attempt(self, header: Any, memory: Memory) -> Roadmap | None:
        """Builds the roadmap at this resolution, or returns None if it is too large."""
        columns, rows, cells = (int(header[name][0]) for name in ("columns", "rows", "cells"))
        if (found := self._place_nodes(header, memory)) is None:
            return None
        u, v = np.divmod(found, 2**32)
        parts = cells * layout.CONSTANTS["CELL_PARTS"]
        block = np.minimum(v // parts, rows - 1) * columns + np.minimum(u // parts, columns - 1)
        x, y = _centres(header, found)
        kept = np.flatnonzero(~self._solids.touch_discs(x, y, 0.0))
        kept = kept[np.argsort(block[kept], kind="stable")]
        counts = np.bincount(block[kept], minlength=columns * rows)
        near = _sums_of_nine(counts.reshape(rows, columns))[block[kept]]
        if len(kept) > MAX_NODES or near.sum() > MAX_LINKS:
            return None

        header["nodes"] = len(kept)
        blocks = np.concatenate(([0], np.cumsum(counts))).astype(np.int32)
        nodes: Any = np.zeros(len(kept), layout.BUFFERS["navigation.nodes"])
        nodes["x"], nodes["y"] = x[kept], y[kept]
        nodes["end_link"] = np.cumsum(near)
        nodes["first_link"] = nodes["end_link"] - near
        links: Any = np.zeros(near.sum(), layout.BUFFERS["navigation.links"])
        load_roadmaps(memory, [Roadmap(header, blocks, nodes, links)])
        memory.run((Launch("link_nodes"),), len(nodes))
        links = memory.read("navigation.links", len(links))
        nodes["off_map"] = off_map = self._off_map(nodes["x"], nodes["y"])
        links["cost"][np.repeat(off_map, near) | off_map[links["source"]]] *= OFF_MAP_COST
        open_before = np.concatenate(([0], np.cumsum(links["cost"] > 0)))
        for name in ("first_link", "end_link"):
            nodes[name] = open_before[nodes[name]]
        return Roadmap(header, blocks, nodes, links[links["cost"] > 0])

    def _place_nodes(self, header: Any, memory: Memory) -> Ints | None:
        """Sorted places, as column << 32 | row. Those in keep-outs serve to find the way out."""
        found = _search_blocks(header, memory, Fences.FROM_BOTH_SIDES)
        keep_outs = Obstacles(None, (), zones=self._scenario.zones, mask_sincos=sincos)
        if found is None or not keep_outs:
            return found
        if (inner := _search_blocks(header, memory, Fences.FROM_NOWHERE)) is None:
            return None
        return np.union1d(found, inner[keep_outs.touch_discs(*_centres(header, inner), 0.0)])

    @cached_property
    def _solids(self) -> Obstacles:
        occupancy = self._scenario.map
        sin, cos = sincos(occupancy.origin[2] if occupancy else 0.0)
        polygons = [wall for wall in self._scenario.walls if wall.closed]
        return Obstacles(occupancy, polygons, (float(sin), float(cos)))

    def _off_map(self, x: Floats, y: Floats) -> Mask:
        if (occupancy := self._scenario.map) is None:
            return np.zeros(len(x), bool)
        u, v = self._solids.to_grid(x, y)
        height, width = np.multiply(occupancy.grid.shape, occupancy.resolution)
        return np.asarray((u < 0) | (v < 0) | (u > width) | (v > height))


def _search_blocks(header: Any, memory: Memory, fences: int) -> Ints | None:
    columns, rows, cells = (int(header[name][0]) for name in ("columns", "rows", "cells"))
    capacity = 4 * MAX_NODES  # some will turn out to be within walls
    memory.load("navigation.roadmaps", header)
    memory.allocate("navigation.found", 1 + 2 * capacity)
    memory.set("navigation.", found_capacity=capacity)
    memory.set("walls.", fences=fences)
    try:
        run_workers(memory, "place_nodes", columns * rows, 3 * (cells + 1) ** 2)
    finally:
        memory.set("walls.", fences=Fences.FROM_OUTSIDE)
    found = memory.read("navigation.found", 1 + 2 * capacity).astype(np.int64)
    if found[0] > capacity:
        return None
    return np.asarray(np.unique(found[1::2][: found[0]] << 32 | found[2::2][: found[0]]))


def _centres(header: Any, found: Ints) -> tuple[Floats, Floats]:
    u, v = np.divmod(found, 2**32)
    part = header["side"] / (header["cells"] * layout.CONSTANTS["CELL_PARTS"])
    return header["x"] + u * part, header["y"] + v * part


def _finest_cell(box: Box) -> float:
    return box.cell_for(BLOCKS) / MOST_CELLS


def _sums_of_nine(counts: Ints) -> Ints:
    padded = np.pad(counts, 1)
    across = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return np.asarray(across[:-2] + across[1:-1] + across[2:]).reshape(-1)
