"""Makes the links of a roadmap that lead through closed doors a last resort."""

from __future__ import annotations

import dataclasses

import numpy as np

from unisim_ros.backends import layout
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.maps.roadmap import Roadmap

_DOOR_COST = layout.CONSTANTS["DOOR_BLOCKS"] * 256  # COST_PER_BLOCK, of maps/navigation.hpp


def with_closed_doors(roadmap: Roadmap, doors: Floats) -> Roadmap:
    """`doors` are (n, 2, 2). A link crosses one as `door_between` in maps/walls.hpp has it."""
    nodes, links = roadmap.nodes, roadmap.links.copy()
    size, side = (float(roadmap.header[name][0]) for name in ("size", "side"))
    for (ax, ay), (bx, by) in doors.tolist():
        length = float(np.sqrt((bx - ax) * (bx - ax) + (by - ay) * (by - ay)))
        dx, dy = (bx - ax) / length, (by - ay) / length
        x, y = nodes["x"] - ax, nodes["y"] - ay
        along, across = dx * x + dy * y, dx * y - dy * x
        near = np.flatnonzero(np.maximum(abs(across), abs(along - length / 2) - length) < 4 * side)
        counts = nodes["end_link"][near] - nodes["first_link"][near]
        end = np.repeat(near, counts)
        at = np.arange(len(end)) + np.repeat(nodes["end_link"][near] - np.cumsum(counts), counts)
        crosses = (across[links["source"][at]] > 0) != (across[end] > 0)
        at, end, start = at[crosses], end[crosses], links["source"][at[crosses]]
        share = across[start] / (across[start] - across[end])
        place = along[start] + (along[end] - along[start]) * share
        links["cost"][at[(place > -size) & (place < length + size)]] += _DOOR_COST
    return dataclasses.replace(roadmap, links=links)
