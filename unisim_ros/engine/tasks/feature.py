"""The feature `task`: the columns that the dispatcher shares with kernels and inputs."""

from __future__ import annotations

from collections.abc import Sequence

from unisim_ros.engine.world.feature import Feature
from unisim_ros.scenario import AgentSpec, Scenario


class Task(Feature):
    group = "task"

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return scenario.tasks is not None or any(spec.wander for spec in specs)
