"""One state of the simulation, shared by all viewers. Its arrays are computed on demand."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from unisim_ros.engine import Simulation, Trouble
from unisim_ros.web.drawing.shapes import direction


class Frame:
    """Arrays are in id order. It is good until the next step or input."""

    def __init__(self, sim: Simulation) -> None:
        self.sim, self.agents = sim, sim.agents
        self.version = version_of(sim)

    @cached_property
    def positions(self) -> np.ndarray:
        state = self.sim.state
        return np.column_stack((state.x, state.y, state.z))

    @cached_property
    def attitudes(self) -> np.ndarray:
        """(agents, 4) quaternions, w first."""
        state = self.sim.state
        yaw = (state.theta / 2).astype(np.float32)
        cy, sy = np.cos(yaw), np.sin(yaw)
        if not (state.roll.any() or state.pitch.any()):
            return np.column_stack((cy, 0 * yaw, 0 * yaw, sy))
        (cr, sr), (cp, sp) = direction(state.roll / 2).T, direction(state.pitch / 2).T
        w, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
        y, z = cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy
        return np.column_stack((w, x, y, z))

    @cached_property
    def suggestions(self) -> np.ndarray:
        return self.sim.suggest()

    @cached_property
    def commands(self) -> np.ndarray:
        return self.sim.commands()

    @cached_property
    def troubles(self) -> dict[int, Trouble]:
        """By id."""
        return {trouble.id: trouble for trouble in self.sim.troubles()}

    @cached_property
    def activities(self) -> np.ndarray:
        return np.asarray(self.sim.activities())

    def velocities(self, rows: np.ndarray) -> np.ndarray:
        """(rows, 2) in the frame `map`."""
        state = self.sim.state
        ahead = direction(state.theta[rows])
        left = ahead[:, ::-1] * (-1, 1)
        return state.v[rows, None] * ahead + state.lateral[rows, None] * left

    def nearest(self, point: np.ndarray, count: int) -> np.ndarray:
        """The rows of that many agents, in id order."""
        state = self.sim.state
        if len(state.x) <= count:
            return np.arange(len(state.x))
        distance = (state.x - point[0]) ** 2 + (state.y - point[1]) ** 2
        return np.sort(np.argpartition(distance, count)[:count])

    def level_with(self, row: int, rows: np.ndarray) -> np.ndarray:
        """Whether their ranges of height overlap. A body without one is as tall as it is wide."""
        agents, both = self.agents, np.append(rows, row)
        given = np.array([agents.spec(id).height for id in agents.ids[both].tolist()])
        low = self.positions[both, 2]
        high = low + np.where(given > 0, given, 2 * agents.radius[both])
        return ((given + given[-1] == 0) | ((low <= high[-1]) & (low[-1] <= high)))[:-1]


def version_of(sim: Simulation) -> tuple[int, int, int]:
    return id(sim), sim.ticks, sim.inputs_applied
