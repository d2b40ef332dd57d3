"""The scenario at each point of a sweep's grid, in the form that its runs need."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from unisim_ros.learning.sweep import grid as grids
from unisim_ros.learning.sweep.code import code_of, noting_sources
from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.runs import pack
from unisim_ros.learning.sweep.sources import Sources, own_modules
from unisim_ros.learning.sweep.tables import Row
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.format_1 import as_format_1
from unisim_ros.scenario.parsing.errors import shown
from unisim_ros.scenario.samples import find_scenario
from unisim_ros.scenario.scenario import read_document
from unisim_ros.scenario.schema.top_level import plugins_of

Source = str | os.PathLike[str] | Mapping[str, Any] | Scenario


@dataclass(frozen=True)
class Variant:
    """The scenario at one point of the grid."""

    values: Row
    packed: bytes
    digest: str
    effect: str  # a digest that two points share if they give the same agents and world
    code: dict[str, str]
    modules: Sources
    steps: int
    has_plugins: bool
    plugin_folder: str | None
    forbids_contact: bool
    has_tasks: bool

    @classmethod
    def of(cls, point: grids.Point, scenario: Scenario, steps: int) -> Variant:
        data = {**scenario.to_dict(), "seed": None, "plugin_folder": None}
        with noting_sources(scenario) as sources:
            code = code_of(scenario)
        return cls(
            grids.plain(point),
            pack(scenario),
            _digest(as_format_1(data)),
            _digest(_effect(data)),
            code,
            own_modules(sources, scenario.plugin_folder),
            steps,
            bool(plugins_of(scenario)),
            scenario.plugin_folder,
            any(each.kind == "clearance" and not each.agents for each in scenario.expectations),
            scenario.tasks is not None,
        )


def scenarios_of(given: Source, grid: grids.Grid) -> Iterator[tuple[grids.Point, Scenario]]:
    if isinstance(given, Scenario):
        if grid:
            raise SweepError(
                "a grid needs the scenario's file or its data, since a Scenario has already "
                "handed its defaults to its agents"
            )
        yield {}, given
        return
    if isinstance(given, Mapping):
        document, base, source = given, None, "scenario"
    elif isinstance(given, str | os.PathLike):
        file = find_scenario(given)
        document, base, source = read_document(file), file.parent, str(file)
    else:
        raise SweepError(f"scenario must be a file, a mapping or a Scenario, got {shown(given)}")
    for point in grids.points_of(grid):
        data = grids.document_at(document, point) if isinstance(document, Mapping) else document
        yield point, Scenario.from_dict(data, base, source=source + suffix_of(point))


def _effect(data: Mapping[str, Any]) -> dict[str, Any]:
    """A scenario's data without the values that no agent takes."""
    fleet = {
        part: [grids.document_at(keys, dict.fromkeys(keys["randomize"])) for keys in data[part]]
        for part in ("agents", "crowds")
    }
    return {**data, **fleet, "defaults": None}


def suffix_of(point: grids.Point) -> str:
    return f" (with {grids.describe(point)})" if point else ""


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:32]
