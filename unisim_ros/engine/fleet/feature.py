"""The feature `fleet`: the planner's place in a step, and its plans in snapshots."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unisim_ros.engine.common.enums import Use
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.maps.walls import load_map_area
from unisim_ros.engine.progress.feature import report_barriers
from unisim_ros.engine.step import stages
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, Launches, require_finite
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.timed_rows import Rows
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario

_LISTS = ("fleet_robots", "fleet_steps")


class Fleet(Feature):
    group = "fleet"
    requires = ("progress",)
    hashed = False

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return any(spec.driver == "fleet" or spec.coordinated for spec in specs)

    def check(self, agents: Agents, table: Table) -> None:
        require_finite(table, ("fleet.preferred_vx", "fleet.preferred_vy"))

    def drive(self, agents: Agents) -> Launches:
        return stages.follow_fleet_paths(Use.TO_DRIVE)

    def on_install(self, world: World) -> None:
        scene = world.scene
        planner = world.stepper.attach_fleet(world.batch, lambda host: _load_floor(scene, host))
        planner.host.load("corners", world.agents.specs.corners)

    def on_restore(self, world: World) -> None:
        assert world.stepper.fleet
        robots, steps = (world.lists[name] for name in _LISTS)
        world.stepper.fleet.load(robots, steps, world.age)
        world.lists |= {name: world.lists[name][:0] for name in _LISTS}

    def lists(self, world: World) -> dict[str, Rows]:
        assert world.stepper.fleet
        saved = zip(_LISTS, world.stepper.fleet.save())
        return {name: rows[world.agents.contains(rows["id"])] for name, rows in saved}

    def before_steps(self, world: World) -> None:
        planner = world.stepper.fleet
        if not (planner and planner.plan(world.age)):
            return
        known = world.read("progress.barrier").reshape(-1)
        found = np.where(planner.paths["points"] > 0, planner.paths["barrier"], known)
        if (found != known).any():
            report_barriers(world, found)


def _load_floor(scene: Scene, memory: Memory) -> None:
    scene.walls.load(memory)
    scene.zones.load(memory)
    if scene.scenario.map is not None:
        load_map_area(scene.scenario.map, memory)
