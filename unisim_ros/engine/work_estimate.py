"""Estimates how long a job would take on one CPU thread, which is how `auto` chooses a backend.

The costs are rounded from docs/performance.md. They decide only the speed, never a result.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from unisim_ros.engine.features import SENSORS
from unisim_ros.engine.results import Snapshot
from unisim_ros.scenario import AgentSpec, Scenario

# In seconds.
MOVING = 40e-9  # an agent's step, with its contacts
DRIVING = 500e-9  # the same for one that avoids others or drives itself
SWARM_PAIR = 5e-9  # of `VelocityObstacleSim`
DIFFERENTIATING = 1e-6  # an agent's step, forward and backward


class Work(NamedTuple):
    step: float  # s for one step of all worlds
    steps: float = math.inf  # infinite where the end is not known
    trial: Scenario | str | None = None  # what a GPU must first get right, as in `backend_trial`

    @classmethod
    def of_scenario(cls, scenario: Scenario, worlds: int = 1, steps: int | None = None) -> Work:
        return cls._of_agents(scenario, scenario.agent_count * worlds, steps)

    @classmethod
    def of_snapshot(cls, snapshot: Snapshot, copies: int = 1, steps: int | None = None) -> Work:
        agents = np.size(snapshot.arrays.get("x", ()))  # `restore` reports a missing column
        return cls._of_agents(snapshot.scenario, agents * copies, steps)

    @classmethod
    def _of_agents(cls, scenario: Scenario, agents: int, steps: int | None) -> Work:
        """Each is taken to cost the mean of the scenario's."""
        groups = [(spec, 1) for spec in scenario.agents]
        groups += [(crowd.agent, crowd.count) for crowd in scenario.crowds]
        # Runs of a known length are those that nobody commands, and nobody reads their sensors.
        total = sum(count * _cost(spec, scenario.dt, steps is None) for spec, count in groups)
        each = total / scenario.agent_count if total else MOVING
        return cls(agents * each, math.inf if steps is None else steps, scenario)


def _cost(spec: AgentSpec, dt: float, sensing: bool) -> float:
    cost = MOVING if spec.driver in ("command", "plugin") else DRIVING
    for key, sensor in SENSORS.items():
        for settings in spec.sensors(key) if sensing else ():
            cost += sensor.cost(settings) * min(settings.rate * dt, 1.0)
    return cost
