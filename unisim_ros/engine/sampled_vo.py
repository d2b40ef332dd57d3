"""Holonomic agents under sampled velocity obstacles, with the interface of cuplan 0.1.0."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unisim_ros.backends import Backend, CpuBackend
from unisim_ros.engine.backend_choice import BACKENDS, select_backend
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.step.stepper import History, Stepper
from unisim_ros.engine.step.swarm import Swarm
from unisim_ros.engine.step.velocity_samples import velocity_samples
from unisim_ros.engine.work_estimate import SWARM_PAIR, Work
from unisim_ros.scenario import Scenario

MAX_SAMPLES = 1_000_000
MAX_AGENT_STEPS = 200_000_000  # 6.4 GB of frames


@dataclass
class VOResult:
    positions: Floats  # (steps + 1, agents, 2)
    velocities: Floats  # (steps, agents, 2)
    runtime: float = 0.0  # s
    backend: str = "cpu"
    extra: dict[str, Any] = field(default_factory=dict)

    def goals_reached(self, goals: ArrayLike, tolerance: float) -> int:
        """How many agents end within `tolerance` of their goals."""
        off = self.positions[-1] - checks.floats(goals, "goals")
        return int((np.linalg.norm(off, axis=-1) <= tolerance).sum())

    def min_separation(self) -> float:
        """The least distance between two agents' centres in any frame."""
        count = self.positions.shape[1]
        if count < 2:
            return math.inf
        # Each frame is a world of points, and the broad phase finds the nearest two in any.
        stepper, least = Stepper(Memory(CpuBackend()), Scenario()), math.inf
        at_once = max(200_000 // count, 1)
        for start in range(0, len(self.positions), at_once):
            frames = self.positions[start : start + at_once]
            x, y = frames.reshape(-1, 2).T
            ordered = np.sort(frames[..., 0] + 1j * frames[..., 1])
            if (ordered[:, 1:] == ordered[:, :-1]).any():
                return 0.0
            rows = np.arange(len(x))
            table = {"id": rows, "world": rows // count, "x": x, "y": y}
            stepper.load({**table, "radius": np.full(len(x), 1e-6)}, History())
            least = min(least, stepper.broad_phase.min_distances()[0])
        return least


class VelocityObstacleSim:
    """Each agent takes the free sample nearest to the way to its goal, and then all move.

    With `profile`, a result's `extra` has the seconds spent on `h2d`, `kernel`, `d2h` and `host`.
    """

    def __init__(
        self,
        timestep: float = 0.1,
        radius: float = 0.5,
        vmax: float = 2.0,
        n_angles: int = 20,
        n_speeds: int = 5,
        backend: str | Backend = "auto",
        profile: bool = False,
        *,
        threads: int | None = None,
    ) -> None:
        self.timestep = checks.positive(timestep, "timestep")
        self.radius = checks.positive(radius, "radius")
        self.vmax = checks.number(vmax, "vmax", 0)
        self.n_angles = checks.whole(n_angles, "n_angles", 1, MAX_SAMPLES)
        self.n_speeds = checks.whole(n_speeds, "n_speeds", 1, MAX_SAMPLES // self.n_angles)
        if not isinstance(backend, Backend) and backend not in BACKENDS:
            raise InputError(f"backend must be one of {', '.join(BACKENDS)}, got {backend!r}")
        self.backend = backend
        self.profile = bool(profile)
        self.threads = threads
        self._agents: list[list[float]] = []
        self._obstacles: list[list[float]] = []

    def add_agent(self, start: ArrayLike, goal: ArrayLike) -> None:
        self._agents.append([*_point(start, "start"), *_point(goal, "goal")])

    def add_obstacle(self, position: ArrayLike, velocity: ArrayLike) -> None:
        """A disc of the agents' radius that keeps its velocity."""
        self._obstacles.append([*_point(position, "position"), *_point(velocity, "velocity")])

    @property
    def goals(self) -> Floats:
        """(agents, 2)"""
        return np.reshape(self._agents, (-1, 4))[:, 2:]

    def run(self, n_steps: int) -> VOResult:
        """From the start, each time that it is called."""
        steps, count = checks.whole(n_steps, "n_steps"), len(self._agents)
        if count == 0:
            raise InputError("there are no agents; call add_agent first")
        if steps * count > MAX_AGENT_STEPS:
            raise InputError(
                f"n_steps times the agents must be at most {MAX_AGENT_STEPS:,}, "
                f"since every frame is kept; got {steps:,} x {count:,}"
            )
        pairs = count * (count + len(self._obstacles))
        work = Work(SWARM_PAIR * pairs, steps, "velocity obstacles")
        backend = select_backend(self.backend, self.threads, work)
        clock = [time.perf_counter()]
        samples = velocity_samples(self.n_angles, self.n_speeds, self.vmax)
        swarm = Swarm(backend, self.timestep, self.radius, self.vmax, samples)
        swarm.load(self._agents, self._obstacles, steps)
        clock.append(time.perf_counter())
        swarm.run()
        clock.append(time.perf_counter())
        positions, velocities = swarm.frames()
        clock.append(time.perf_counter())
        positions = np.concatenate((np.array(self._agents)[None, :, :2], positions))
        clock.append(time.perf_counter())
        phases = dict(zip(("h2d", "kernel", "d2h", "host"), np.diff(clock).tolist()))
        extra = phases if self.profile else {}
        return VOResult(positions, velocities, clock[-1] - clock[0], backend.name, extra)


def _point(value: ArrayLike, name: str) -> list[float]:
    point = checks.floats(value, name)
    if point.shape != (2,):
        raise InputError(f"{name} must be (x, y), got {value!r}")
    return [checks.number(coordinate, name) for coordinate in point.tolist()]
