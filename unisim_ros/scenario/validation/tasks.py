"""Checks that stations, parking places and the places of people are in no wall or keep-out zone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from unisim_ros.scenario.parsing.errors import Fault, ScenarioError, inside
from unisim_ros.scenario.schema.top_level import ScenarioSpec
from unisim_ros.scenario.validation.clearance import Obstacles

Points = Sequence[tuple[float, float]]


def check_tasks(scenario: ScenarioSpec, obstacles: Obstacles, written: Any) -> None:
    barred = [("a wall", obstacles)] + [
        (f"the keep-out zone {zone.title(number)}", Obstacles(None, (), zones=[zone]))
        for number, zone in enumerate(scenario.zones)
        if zone.kind == "keep_out"
    ]

    def first_misplaced(points: Points) -> tuple[int, str] | None:
        """Its index, and the cause."""
        x, y = np.reshape(points, (-1, 2)).T
        for name, each in barred if points else ():
            for k in np.flatnonzero(each.touch_discs(x, y, 0.0)).tolist():
                return k, f"at ({x[k]:g}, {y[k]:g}) is inside {name}; move it to free space"
        return None

    def check(points: Points | None, holder: Any, name: str) -> None:
        if found := first_misplaced(points or ()):
            raise Fault(found[1]).under(holder.get(name), found[0]).under(holder, name)

    if tasks := scenario.tasks:
        if found := first_misplaced([(station.x, station.y) for station in tasks.stations]):
            raise ScenarioError(f"{tasks.stations[found[0]].where} {found[1]}")
        with inside(written, "tasks"):
            check(tasks.parking, written["tasks"], "parking")
    crowds = [crowd.agent for crowd in scenario.crowds]
    for name, specs in (("agents", scenario.agents), ("crowds", crowds)):
        for index, spec in enumerate(specs):
            if spec.wander:
                with inside(written, name), inside(written[name], index):
                    check(spec.wander.places, written[name][index], "wander")
    for index, expectation in enumerate(scenario.expectations):
        if expectation.kind == "throughput" and not tasks:
            with inside(written, "expectations"), inside(written["expectations"], index):
                raise Fault('needs "tasks" in the scenario')
