"""The data that is computed once from a scenario, and shared by all its simulations."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints, Purpose, uniform
from unisim_ros.engine.maps.roadmap import RoadmapCache
from unisim_ros.engine.maps.walls import WallGrid, wall_grid
from unisim_ros.engine.maps.zones import Zones
from unisim_ros.engine.placement import Fleet, place, varies
from unisim_ros.engine.world.specs import SpecTable
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.names import DEFAULT_PREFIX, namespace_key, split_numbered

PLACED = ("x", "y", "theta", "goal_x", "goal_y")
# Placing a crowd takes as long as thousands of its steps, so later episodes choose among these.
PLACEMENTS = 1024
PLACES_KEPT = 2_000_000

Made = TypeVar("Made")


class Scene:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.fleet: Fleet = place(scenario)
        self.specs = SpecTable.of(self.fleet.specs)
        self.walls: WallGrid = wall_grid(scenario)
        self.zones = Zones(scenario)
        self.roadmaps = RoadmapCache(scenario, self.walls)
        self.ids = np.arange(len(self.fleet.x))
        self._varies = varies(scenario)
        self.placement_count = PLACEMENTS if self._varies else 1  # for later episodes
        self._made: dict[Any, Any] = {}
        self._placements: dict[int, Floats] = {}
        self.placements_made = 1  # of those for later episodes

    def shared(self, make: Callable[[Scene], Made]) -> Made:
        """The cached result of `make(self)`."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    def starts(self, worlds: Ints, episodes: Ints) -> Floats:
        """(PLACED, worlds, agents): the scenario's agents in the worlds with these ids."""
        if not self._varies:
            return np.repeat(self._placement(0)[:, None], len(worlds), axis=1)
        if episodes.any():
            draw = uniform(self.scenario.seed, Purpose.PLACEMENT, -1, 0, worlds, episodes)
            worlds = np.where(episodes > 0, (draw * PLACEMENTS).astype(np.int64), worlds)
        return np.array([self._placement(world) for world in worlds.tolist()]).swapaxes(0, 1)

    def _placement(self, world: int) -> Floats:
        if (known := self._placements.get(world)) is None:
            fleet = place(self.scenario, world) if world else self.fleet
            known = np.array([getattr(fleet, name) for name in PLACED])
            if world and (len(self._placements) + 1) * max(len(self.ids), 50) <= PLACES_KEPT:
                self._placements[world] = known
                self.placements_made += world < PLACEMENTS
        return known

    @cached_property
    def _listed(self) -> dict[str | None, int]:
        return {agent.name: id for id, agent in enumerate(self.scenario.agents)}

    def id_of(self, name: str) -> int | None:
        """The id with that name among the scenario's own agents, if any."""
        if name in self._listed:
            return self._listed[name]
        prefix, number = split_numbered(name)
        names = self.fleet.names
        crowds = zip(self.scenario.crowds, names.first_ids)
        guesses = [first + number for crowd, first in crowds if crowd.agent.name == prefix]
        guesses += [number] if prefix == DEFAULT_PREFIX else []
        return next((id for id in guesses if id < len(names) and names[id] == name), None)

    @cached_property
    def _given_namespaces(self) -> dict[str, int]:
        return {
            namespace_key(agent.namespace): id
            for id, agent in enumerate(self.scenario.agents)
            if agent.topics and agent.namespace is not None
        }

    def id_in(self, namespace: str) -> int | None:
        """The one of the scenario's own agents whose topics are in that namespace."""
        key = namespace_key(namespace)
        if (id := self.id_of(key)) is not None:
            spec = self.fleet.specs[self.fleet.spec[id]]
            if spec.topics and spec.namespace is None:
                return id
        return self._given_namespaces.get(key)
