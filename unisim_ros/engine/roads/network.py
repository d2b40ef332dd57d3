"""A scenario's lines, numbered and packed as the kernels see them: the track, then each lane."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import layout
from unisim_ros.engine.arithmetic import Floats
from unisim_ros.scenario.lines import Line

if TYPE_CHECKING:
    from unisim_ros.engine.scene import Scene

NO_LINE = layout.CONSTANTS["NO_LINE"]
TRACK_LINE = layout.CONSTANTS["TRACK_LINE"]
_STRAIGHT = 1e9  # a radius, m


class Network:
    """Get it by `scene.shared(Network)`."""

    def __init__(self, scene: Scene) -> None:
        scenario = scene.scenario
        self.lines: list[Line] = [scenario.track.line] if scenario.track else []
        limits = [math.inf] * len(self.lines)
        self.lanes: list[range] = []  # for each road, the numbers of its lines
        for road in scenario.roads:
            self.lanes.append(range(len(self.lines), len(self.lines) + len(road.lines)))
            self.lines += road.lines
            limits += [road.speed_limit] * len(road.lines)
        firsts = np.cumsum([0, *(line.segments + 1 for line in self.lines)])
        self.packed = np.zeros(len(self.lines), layout.BUFFERS["road.lines"])
        self.stations: NDArray[Any] = np.zeros(firsts[-1], layout.BUFFERS["road.stations"])
        for number, (line, first, limit) in enumerate(zip(self.lines, firsts, limits)):
            sizes = line.length, line.spacing, 1 / line.spacing
            self.packed[number] = first, line.segments, line.closed, *sizes, limit
            for name, column in {**line.stations._asdict(), "bend": _bends(line)}.items():
                self.stations[name][first : firsts[number + 1]] = column


def _bends(line: Line) -> Floats:
    """`Station::bend`."""
    radius = 1 / np.maximum(np.abs(line.stations.curvature), 1 / _STRAIGHT)
    if line.closed:
        radius = np.concatenate((radius, radius[1:]))
    along = np.arange(len(radius)) * line.spacing
    least: Floats = np.minimum.accumulate((radius + along)[::-1])[::-1] - along
    return least[: line.segments + 1]
