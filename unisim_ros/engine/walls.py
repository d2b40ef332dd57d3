"""The map and the scenario's walls as line segments in a grid."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unisim_ros.engine.arithmetic import Floats
from unisim_ros.engine.memory import Memory
from unisim_ros.scenario import Scenario


@dataclass(frozen=True, eq=False)
class WallGrid:
    ends: Floats  # rows of ax, ay, bx, by

    def load(self, memory: Memory) -> None:
        memory.load("walls.ends", self.ends)
        memory.load("walls.first", [0, len(self.ends)])
        memory.load("walls.listed", np.arange(len(self.ends)))
        memory.set("walls.", count=len(self.ends), cell=1.0, columns=1, rows=1)


def wall_grid(scenario: Scenario) -> WallGrid:
    lines = [wall.points + wall.points[: int(wall.closed)] for wall in scenario.walls]
    ends = [(*a, *b) for points in lines for a, b in pairwise(points)]
    return WallGrid(np.reshape(ends, (-1, 4)).astype(np.float64))
