"""The scenario's top-level keys, and what follows from several of its sections."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unisim_ros.scenario.formats.occupancy import OccupancyMap
from unisim_ros.scenario.parsing.document import named_file
from unisim_ros.scenario.parsing.keys import Deferred, Section, key
from unisim_ros.scenario.parsing.values import Choice, FileName, Integer, Number
from unisim_ros.scenario.schema.agents import AgentSpec, starts_in_lane
from unisim_ros.scenario.schema.crowds import Crowd
from unisim_ros.scenario.schema.expectations import Expectation
from unisim_ros.scenario.schema.map_and_walls import Wall
from unisim_ros.scenario.schema.options import Avoidance, Contacts
from unisim_ros.scenario.schema.plugins import Plugin
from unisim_ros.scenario.schema.racing import Race, Terrain
from unisim_ros.scenario.schema.roads import Road, Track
from unisim_ros.scenario.schema.tasks.key import Tasks
from unisim_ros.scenario.schema.triggers import Trigger, spawned_by
from unisim_ros.scenario.schema.zones import Door, Zone

FORMAT_VERSION = 1
MIN_DT = 1e-6  # s

_LIST = Deferred("list")


@dataclass(frozen=True)
class ScenarioSpec:
    """The sections of a scenario. `Scenario` adds reading, checking and writing them."""

    version: int = key(Integer(1, FORMAT_VERSION), FORMAT_VERSION, "Version of the file format.")
    dt: float = key(Number(MIN_DT, 3600), 0.05, "Time step, s.")
    seed: int = key(Integer(0, 2**63 - 1), 0, "Seed of all random numbers.")
    integrator: str = key(
        Choice("euler", "semi_implicit", "rk2", "rk4", "exact"),
        "euler",
        "Method that integrates the poses.",
    )
    avoidance: Avoidance = key(
        Section(Avoidance), Avoidance(), "Settings of collision avoidance.", "below"
    )
    contacts: Contacts = key(
        Section(Contacts), Contacts(), "Collision detection and response.", "below"
    )
    map: OccupancyMap | None = key(Deferred("path, mapping"), None, "An occupancy map.")
    walls: tuple[Wall, ...] = key(_LIST, (), "Walls, as polylines and solid polygons.")
    zones: tuple[Zone, ...] = key(_LIST, (), "Keep-out, one-way and slow areas.")
    doors: tuple[Door, ...] = key(_LIST, (), "Walls that can be opened and closed.")
    roads: tuple[Road, ...] = key(_LIST, (), "Roads of one or more lanes.")
    track: Track | None = key(Deferred("path, mapping"), None, "A race track.")
    race: Race | None = key(Deferred("mapping"), None, "The rules of a race on the track.")
    terrain: tuple[Terrain, ...] = key(
        _LIST, (), "Zones with different grip or rolling resistance."
    )
    defaults: AgentSpec = key(
        Section(AgentSpec), AgentSpec(), "Default agent keys for all agents and crowds.", "none"
    )
    agents: tuple[AgentSpec, ...] = key(_LIST, (), "Individually listed agents.")
    crowds: tuple[Crowd, ...] = key(_LIST, (), "Groups of agents that are placed automatically.")
    tasks: Tasks | None = key(
        Deferred("mapping, `true`, `false`"), None, "Work that robots are given as they go."
    )
    triggers: tuple[Trigger, ...] = key(_LIST, (), "Scripted actions and their conditions.")
    plugin_folder: str | None = key(
        FileName(), None, "Folder that holds the plugins' files.", "the scenario's folder"
    )
    expectations: tuple[Expectation, ...] = key(_LIST, (), "What a run must do to pass.")
    source: str = field(default="scenario", compare=False)
    _folder: Path = field(default=Path(), compare=False, repr=False)
    # The keys that `defaults` gave, since what they leave out depends on each agent.
    _given_defaults: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def agent_count(self) -> int:
        """Listed agents and those of the crowds."""
        return len(self.agents) + sum(crowd.count for crowd in self.crowds)

    def steps_in(self, seconds: float) -> int:
        """A duration, rounded up to whole steps."""
        # 0.07 / 0.01 is a hair above 7.
        return math.ceil(min(seconds / self.dt * (1 - 1e-15), 2.0**63))


def starts_on_grid(scenario: ScenarioSpec, agent: AgentSpec) -> bool:
    """Whether a listed agent races, and has been given no pose."""
    races = agent.driver in ("racer", "plugin") or agent.racer
    posed = agent.x or agent.y or agent.theta or starts_in_lane(agent)
    return bool(scenario.track and races and not posed)


def _specs(sections: Mapping[str, Any]) -> Iterator[AgentSpec]:
    yield sections["defaults"]
    yield from sections["agents"]
    yield from (crowd.agent for crowd in sections["crowds"])
    yield from spawned_by(sections["triggers"])


def own_specs(scenario: ScenarioSpec) -> list[AgentSpec]:
    """Of the listed agents, the crowds, and the agents that triggers spawn."""
    return list(_specs(vars(scenario)))[1:]


def task_takers(scenario: ScenarioSpec) -> Callable[[AgentSpec], bool]:
    """The test of whether an agent is given tasks.

    Beside a fleet, those that follow suggestions are taken for its surroundings.
    """
    has_fleet = any(spec.driver == "fleet" and not spec.wander for spec in own_specs(scenario))
    drivers = ("fleet",) if has_fleet else ("fleet", "suggestion")

    def takes_tasks(spec: AgentSpec) -> bool:
        drives = spec.driver in drivers or spec.coordinated
        by_driver = drives and not spec.wander and spec.max_speed > 0
        return bool(scenario.tasks) and (
            by_driver if spec.takes_tasks is None else spec.takes_tasks
        )

    return takes_tasks


def _plugins(sections: Mapping[str, Any]) -> list[Plugin]:
    found = (spec.plugin for spec in _specs(sections))
    return list(dict.fromkeys(plugin for plugin in found if plugin))


def plugins_of(scenario: ScenarioSpec) -> list[Plugin]:
    """Each once. A plugin's number is its place in this list."""
    return _plugins(vars(scenario))


def plugin_folder(sections: Mapping[str, Any], folder: Path) -> str | None:
    """Absolute, so that a copy of the scenario finds the files. None if no plugin is a file."""
    if not any(plugin.file for plugin in _plugins(sections)):
        return None
    return os.path.abspath(named_file(sections.get("plugin_folder") or "", folder))
