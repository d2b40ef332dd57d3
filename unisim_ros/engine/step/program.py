"""Works out from the agents' columns which stages a step needs, and sets the kernels' options."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.engine.common.enums import Driver, Integrator, Method, Response
from unisim_ros.engine.device.columns import CONSTANT, Columns, Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.step import stages
from unisim_ros.engine.step.velocity_samples import velocity_samples
from unisim_ros.scenario import Scenario

PLANNED = "waypoints"  # the group that only drivers and suggestions write, and that is large
DECIDING = CONSTANT | {"sample_count"}  # the columns that it follows from, besides the goals
READ = ("driver", "corner_count", "max_accel", "max_ang_accel", "radius")  # of the constants

_AVOIDING = int(Driver.FILTER), int(Driver.SUGGESTION), int(Driver.FLEET)


def send_options(memory: Memory, scenario: Scenario) -> None:
    contacts, avoidance = scenario.contacts, scenario.avoidance
    samples = velocity_samples(angles=25, speeds=5, top_speed=1.0)
    memory.load("samples", samples)
    memory.set(
        dt=scenario.dt,
        seed=scenario.seed,
        integrator=Integrator[scenario.integrator.upper()],
        continuous=contacts.continuous,
        response=Response[contacts.response.upper()],
        wall_response=Response[contacts.wall_response.upper()],
        near_miss=contacts.near_miss,
        method=Method[avoidance.method.upper()],
        range=avoidance.range,
        horizon=avoidance.horizon,
        margin=avoidance.margin,
        max_neighbors=avoidance.max_neighbors,
        sample_count=len(samples),
        plan_width=2,
    )


class Program:
    """The launches of a step for one set of columns, and the `needs` that they follow from."""

    needs: stages.Needs
    launches: stages.Launches

    def __init__(
        self,
        memory: Memory,
        columns: Columns,
        features: stages.FeatureLaunches,
        least: Mapping[str, float],
        rounds: int,
    ) -> None:
        self._memory, self._columns, self._features = memory, columns, features
        self.least = least  # lower bounds for the constant columns that episodes draw anew
        self.rounds = rounds  # of the contact response
        self.choose()

    def holds_after(self, values: Mapping[str, Any]) -> bool:
        """Whether it is still right once these values have been written to some agents."""
        if "goal_x" in values and not (self.needs.goals or np.isnan(values["goal_x"]).all()):
            return False
        return all(
            name in self.least and np.min(values[name], initial=math.inf) >= self.least[name]
            for name in DECIDING.intersection(values)
        )

    def choose(self, known: Table | None = None) -> None:
        """`known` stands in for columns: it has their values, but need not repeat them."""
        memory, count = self._memory, self._columns.count

        def column(path: str) -> NDArray[Any]:
            name = path.partition(".")[2]
            values = known[name] if known and name in known else memory.read(path, count)
            return np.minimum(values, self.least[name]) if name in self.least else values

        walls, drivers = memory.get("walls.count") > 0, column("model.driver")
        self.needs = needs = stages.Needs(
            plans=bool(column("commands.sample_count").any()),
            drivers=bool((drivers != Driver.COMMAND).any() or self._features.drive),
            suggestions=any((drivers == each).any() for each in _AVOIDING),
            walls=walls,
            map=memory.get("map_area.width") > 0,
            footprints=bool(column("model.corner_count").any()),
            agents_block=memory.get("response") != Response.PASS,
            walls_block=walls and memory.get("wall_response") != Response.PASS,
            goals=not np.isnan(column("commands.goal_x")).all(),
            waypoints=bool(memory.get("any_waypoints")),
            rounds=self.rounds,
            pair_list=not memory.get("small_world"),
            features=self._features,
        )
        limits = np.minimum(column("model.max_accel"), column("model.max_ang_accel"))
        memory.set(
            any_steered=needs.drivers,
            any_filter=bool((drivers == Driver.FILTER).any()),
            any_limited=bool((limits < math.inf).any()),
            any_footprint=needs.footprints,
            any_path=needs.paths,
            min_radius=column("model.radius").min() if count else 0.0,
        )
        if needs.drivers:
            self._columns.wake(PLANNED)
        if needs.paths:
            self._columns.provide("paths")
        self.launches = stages.step_program(needs)
