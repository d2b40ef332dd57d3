"""What is worked out once from a scenario, and shared by every copy of its simulation."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from unisim_ros.engine.placement import Fleet, place
from unisim_ros.engine.roadmap import Atlas
from unisim_ros.engine.specs import SpecTable
from unisim_ros.engine.walls import WallGrid, wall_grid
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.names import DEFAULT_PREFIX, split_numbered


class Scene:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.fleet: Fleet = place(scenario)
        self.specs = SpecTable.of(self.fleet.specs)
        self.walls: WallGrid = wall_grid(scenario)
        self.atlas = Atlas(scenario, self.walls)
        self.ids = np.arange(len(self.fleet.x))

    @cached_property
    def _listed(self) -> dict[str | None, int]:
        return {agent.name: id for id, agent in enumerate(self.scenario.agents)}

    def id_of(self, name: str) -> int | None:
        """Among the scenario's own agents."""
        if name in self._listed:
            return self._listed[name]
        prefix, number = split_numbered(name)
        names = self.fleet.names
        crowds = zip(self.scenario.crowds, names.first_ids)
        guesses = [first + number for crowd, first in crowds if crowd.agent.name == prefix]
        guesses += [number] if prefix == DEFAULT_PREFIX else []
        return next((id for id in guesses if id < len(names) and names[id] == name), None)
