"""Steps the holonomic discs of `VelocityObstacleSim` on a backend."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unisim_ros.backends import Backend, Launch
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.device.memory import Memory, RemoteGroup

PAIRS_PER_CALL = 50_000_000  # Ctrl-C is noticed between calls


class Swarm:
    """One run of a given length. Call `load`, `run` and `frames` in this order."""

    def __init__(
        self, backend: Backend, dt: float, radius: float, max_speed: float, samples: Floats
    ) -> None:
        """`samples` is (n, 2): the velocities that an agent chooses among, in m/s."""
        self._memory = memory = Memory(backend)
        memory.load("samples", samples)
        memory.set(dt=dt, sample_count=len(samples))
        self._swarm = RemoteGroup(memory, "swarm")
        self._swarm.set(radius=radius, max_speed=max_speed)

    def load(
        self, agents: Sequence[Sequence[float]], obstacles: Sequence[Sequence[float]], steps: int
    ) -> None:
        """An agent is (x, y, goal x, goal y), and an obstacle is (x, y, vx, vy)."""
        swarm = self._swarm
        rows = [[x, y, 0, 0, goal_x, goal_y] for x, y, goal_x, goal_y in agents]
        rows += [[x, y, vx, vy, x, y] for x, y, vx, vy in obstacles]
        for name, column in zip(("x", "y", "vx", "vy", "fixed_x", "fixed_y"), np.transpose(rows)):
            swarm.load(name, column)
        for name in ("positions", "velocities"):
            swarm.allocate(name, steps * len(agents) * 2)
        swarm.set(agents=len(agents), bodies=len(rows))
        self._steps, self._agents, self._pairs = steps, len(agents), len(agents) * len(rows)

    def run(self) -> None:
        at_once = min(PAIRS_PER_CALL // self._pairs + 1, 1000)
        for first in range(0, self._steps, at_once):
            numbers = range(first, min(first + at_once, self._steps))
            launches = [Launch(k, n) for n in numbers for k in ("choose_in_swarm", "move_swarm")]
            self._memory.run_once(launches, self._agents)
        self._memory.read("status", 1)  # waits for the device

    def frames(self) -> tuple[Floats, Floats]:
        """The positions after each step and the velocities in it, each (steps, agents, 2)."""
        shape, size = (self._steps, self._agents, 2), self._steps * self._agents * 2
        positions, velocities = (
            self._swarm.read(name, size).reshape(shape) for name in ("positions", "velocities")
        )
        return positions, velocities
