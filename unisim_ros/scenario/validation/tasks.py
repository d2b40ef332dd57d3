"""Checks that stations, parking places and the places of people are not inside walls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from unisim_ros.scenario.parsing.errors import Fault, ScenarioError, inside
from unisim_ros.scenario.schema.top_level import ScenarioSpec
from unisim_ros.scenario.validation.clearance import Obstacles

_IN_A_WALL = "is inside a wall; move it to free space"


def check_tasks(scenario: ScenarioSpec, obstacles: Obstacles, written: Any) -> None:
    def first_in_a_wall(points: Sequence[tuple[float, float]] | None) -> int | None:
        x, y = np.reshape(points or (), (-1, 2)).T
        return next(iter(np.flatnonzero(obstacles.touch_discs(x, y, 0.0)).tolist()), None)

    def check(points: Sequence[tuple[float, float]] | None, holder: Any, name: str) -> None:
        if points and (index := first_in_a_wall(points)) is not None:
            x, y = points[index]
            fault = Fault(f"at ({x:g}, {y:g}) {_IN_A_WALL}")
            raise fault.under(holder.get(name), index).under(holder, name)

    if tasks := scenario.tasks:
        if (index := first_in_a_wall([(s.x, s.y) for s in tasks.stations])) is not None:
            station = tasks.stations[index]
            raise ScenarioError(f"{station.where} at ({station.x:g}, {station.y:g}) {_IN_A_WALL}")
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
