"""`Scenario`: reads all sections of a scenario, runs the checks, and writes it back as data."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from unisim_ros.scenario.parsing.document import parse_yaml, read_text
from unisim_ros.scenario.parsing.errors import Fault, inside, line_of, position, reading, shown
from unisim_ros.scenario.parsing.keys import Section, keys_of, read_keys, write_keys
from unisim_ros.scenario.parsing.values import Integer, as_list
from unisim_ros.scenario.samples import find_scenario
from unisim_ros.scenario.schema import racing
from unisim_ros.scenario.schema.agents import AgentSpec, combine, read_agent
from unisim_ros.scenario.schema.crowds import MAX_AGENTS, Crowd, read_crowd
from unisim_ros.scenario.schema.expectations import MAX_EXPECTATIONS, read_expectation
from unisim_ros.scenario.schema.map_and_walls import MAX_WALL_POINTS, read_map, read_wall
from unisim_ros.scenario.schema.options import Avoidance, Contacts
from unisim_ros.scenario.schema.roads import (
    MAX_ROADS,
    check_roads,
    read_road,
    read_track,
)
from unisim_ros.scenario.schema.tasks.key import read_tasks
from unisim_ros.scenario.schema.top_level import FORMAT_VERSION, ScenarioSpec, plugin_folder
from unisim_ros.scenario.schema.triggers import MAX_TRIGGERS, read_trigger
from unisim_ros.scenario.schema.urdf.defaults import as_template
from unisim_ros.scenario.schema.urdf.key import files_in
from unisim_ros.scenario.schema.zones import MAX_DOORS, MAX_ZONES, read_door, zone_reader
from unisim_ros.scenario.validation import consistency
from unisim_ros.scenario.validation.clearance import Obstacles
from unisim_ros.scenario.validation.roads import check_lane, check_lanes, check_race
from unisim_ros.scenario.validation.scripts import check_scripts
from unisim_ros.scenario.validation.tasks import check_tasks
from unisim_ros.scenario.validation.warnings import warn_of_agent, warn_of_scenario
from unisim_ros.scenario.validation.zones import check_doors

MAX_CROWDS = 1000
MAX_TERRAIN = 1000


@dataclass(frozen=True)
class Scenario(ScenarioSpec):
    """A checked description of a world. Make one with `load` or `from_dict`."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Scenario:
        """Reads a YAML or JSON file, or the sample of that name. Raises `ScenarioError`."""
        file = find_scenario(path)
        return cls.from_dict(read_document(file), file.parent, source=str(file))

    @classmethod
    def from_dict(
        cls,
        mapping: Mapping[str, Any],
        base: str | os.PathLike[str] | None = None,
        *,
        source: str = "scenario",
        stored: bool = False,
    ) -> Scenario:
        """Reads the keys of a file from Python data. Paths are relative to the folder `base`.

        A `stored` scenario is a copy of one that has been read. It does not repeat its warnings,
        and cannot name a URDF's file.
        """
        folder = Path(base or "")
        with reading(source), files_in(None if stored else folder):
            sections = _read_sections(mapping, folder, source)
            scenario = cls(**sections, source=source, _folder=folder.absolute())
            consistency.check_count(scenario, mapping)
            consistency.check_names(scenario, mapping)
            consistency.check_starts(scenario, scenario._obstacles, mapping)
            check_doors(scenario, mapping)
            check_lanes(scenario, mapping)
            check_race(scenario, mapping)
            check_scripts(scenario, mapping)
            check_tasks(scenario, scenario._obstacles, mapping)
        if not stored:
            warn_of_scenario(scenario)
        return scenario

    def to_dict(self) -> dict[str, Any]:
        """JSON data for `from_dict` that needs no other file, and has every key of each agent."""
        return {**write_keys(self), "defaults": _write_given(AgentSpec, self._given_defaults)}

    def parse_agent(
        self,
        agent: Mapping[str, Any] | str,
        source: str = "agent",
        *,
        base: str | os.PathLike[str] | None = None,
        stored: bool = False,
    ) -> AgentSpec:
        """One more agent, from a mapping or YAML text, with this scenario's defaults.

        Its `urdf` is relative to the folder `base`, or else to the scenario's. A `stored` agent
        cannot name a file.
        """
        folder = self._folder if base is None else Path(base)
        written = parse_yaml(agent, source) if isinstance(agent, str) else agent
        with reading(source), files_in(None if stored else folder):
            spec = read_agent({} if written is None else written, self._given_defaults)
            check_lane(self, spec, written)
        if not stored:
            warn_of_agent(spec, self.dt, source)
        return spec

    def touches_wall(self, agent: AgentSpec, x: float, y: float, theta: float) -> bool:
        """Whether the agent's disc or footprint would touch the map or a wall at that pose."""
        return self._obstacles.touch_body(agent, x, y, theta)

    @cached_property
    def _obstacles(self) -> Obstacles:
        return Obstacles(self.map, self.walls)


def read_document(file: Path) -> Any:
    """A scenario file as data for `Scenario.from_dict`."""
    text = read_text(file)
    return parse_yaml(text, str(file), partial(consistency.check_wall_text, text))


def _write_given(section: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `read_keys`."""
    data: dict[str, Any] = dict.fromkeys(given)
    for name, value in given.items():
        if value is not None:
            kind = keys_of(section)[name].kind
            if not isinstance(kind, Section):
                data[name] = kind.write(value)
            elif isinstance(value, list):
                data[name] = [_write_given(kind.section, entry) for entry in value]
            else:
                data[name] = _write_given(kind.section, value)
    return data


def read_unchecked(mapping: Mapping[str, Any], folder: Path, source: str) -> Scenario:
    """Only for drawing: each key is sound, but they may not fit together."""
    with reading(source), files_in(folder):
        sections = _read_sections(mapping, folder, source)
        return Scenario(**sections, source=source, _folder=folder.absolute())


def _read_sections(written: Any, folder: Path, source: str) -> dict[str, Any]:
    if not isinstance(written, Mapping):
        got = "is empty" if written is None else f"holds {shown(written)}"
        raise Fault(f'{got}; a scenario is a mapping with "agents" or "crowds"')
    if "image" in written and "resolution" in written:
        raise Fault('is a map, not a scenario; write a scenario whose key "map" names this file')
    # First, because a newer file's unknown keys are not the user's mistake.
    with inside(written, "version"):
        version = Integer(1, 10**9).read(written.get("version", FORMAT_VERSION))
        if version > FORMAT_VERSION:
            raise Fault(f"{version} needs a newer unisim_ros; this one reads {FORMAT_VERSION}")
    given = read_keys(keys_of(Scenario), written)
    if "agents" not in given and "crowds" not in given:
        raise Fault('needs "agents" or "crowds"; for an empty world, write "agents: []"')

    given["avoidance"] = Avoidance(**given.get("avoidance", {}))
    contacts = given.get("contacts", {})
    if contacts.get("response") == "slide":
        contacts.setdefault("wall_response", "slide")
    given["contacts"] = Contacts(**contacts)
    if given.get("track") is not None:
        with inside(written, "track"):
            given["track"] = read_track(given["track"], folder)
    defaults = racing.fit_defaults(given.get("defaults", {}), given.get("track"))
    given["_given_defaults"] = defaults
    with inside(written, "defaults"):
        template = as_template(defaults, AgentSpec.radius)
        given["defaults"] = combine({}, template, written.get("defaults"))
    if given.get("map") is not None:
        with inside(written, "map"):
            given["map"] = read_map(given["map"], folder)

    consistency.check_named_files(written, folder)
    given["roads"] = _read_list(written, "roads", MAX_ROADS, lambda _, v: read_road(v, folder))
    check_roads(given["roads"], written)

    def crowd(index: int, value: Any) -> Crowd:
        return read_crowd(
            value,
            defaults,
            where=f"{position(source, line_of(written['crowds'], index))}: crowds[{index}]",
            folder=folder,
            occupancy=given.get("map"),
            walled=bool(given.get("map") or given["walls"]),
            tracked=bool(given.get("track")),
        )

    if isinstance(walls := written.get("walls"), list):  # before aliases multiply the reading
        lists = (wall.get("points") if isinstance(wall, Mapping) else wall for wall in walls)
        consistency.check_wall_points(sum(len(p) for p in lists if isinstance(p, list)), written)
    given["walls"] = _read_list(written, "walls", MAX_WALL_POINTS, lambda _, v: read_wall(v))
    given["zones"] = _read_list(written, "zones", MAX_ZONES, zone_reader(folder))
    given["doors"] = _read_list(written, "doors", MAX_DOORS, lambda _, v: read_door(v))
    given["crowds"] = _read_list(written, "crowds", MAX_CROWDS, crowd)
    given["agents"] = _read_list(
        written, "agents", MAX_AGENTS, lambda _, v: read_agent(v, defaults)
    )
    with inside(written, "race"):
        given["race"] = racing.read_race(given.get("race"))
    given["terrain"] = _read_list(
        written, "terrain", MAX_TERRAIN, lambda _, v: racing.read_terrain(v)
    )
    with inside(written, "tasks"):
        given["tasks"] = read_tasks(given.get("tasks"), folder, source)
    given["triggers"] = _read_list(
        written, "triggers", MAX_TRIGGERS, lambda _, v: read_trigger(v, defaults)
    )
    given["expectations"] = _read_list(
        written, "expectations", MAX_EXPECTATIONS, lambda _, v: read_expectation(v)
    )
    given["plugin_folder"] = plugin_folder(given, folder)
    return given


def _read_list(written: Mapping[str, Any], name: str, most: int, read: Any) -> tuple[Any, ...]:
    done: list[Any] = []
    with inside(written, name):
        value = written.get(name)
        items = () if value is None else as_list(value, 'a list, with "- " before each entry')
        if len(items) > most:
            raise Fault(f"has {len(items):,} entries, above the limit of {most:,}")
        try:
            for index, item in enumerate(items):
                done.append(read(index, item))
        except Fault as fault:
            raise fault.under(items, len(done)) from None
    return tuple(done)
