"""Lanes, tracks and routes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unisim_ros.backends import Launch
from unisim_ros.engine.arithmetic import Ints, sincos
from unisim_ros.engine.columns import Table
from unisim_ros.engine.feature import Feature, Launches
from unisim_ros.engine.roads.network import NO_LINE, TRACK_LINE, Network
from unisim_ros.scenario import AgentSpec, Scenario

if TYPE_CHECKING:
    from unisim_ros.engine.inputs import Teleport
    from unisim_ros.engine.memory import Memory
    from unisim_ros.engine.roster import Roster
    from unisim_ros.engine.scene import Scene
    from unisim_ros.engine.world import World


class Road(Feature):
    group = "road"

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return bool(scenario.roads)

    def start(self, scene: Scene, table: Table) -> Table:
        if not (track := scene.scenario.track):
            return {"road.line": np.full(len(table["x"]), NO_LINE)}
        along, offset = track.line.locate(table["x"], table["y"], sincos(table["theta"])[::-1])
        line = np.full(len(along), TRACK_LINE)
        return {"road.line": line, "road.along": along, "road.offset": offset}

    def load(self, roster: Roster, memory: Memory) -> None:
        network = roster.scene.shared(Network)
        memory.set("road.", count=len(network.lines))
        memory.load("road.lines", network.packed)
        memory.load("road.stations", network.stations)

    def check(self, roster: Roster, table: Table) -> None:
        lines = table["road.line"]
        if ((lines < NO_LINE) | (lines >= len(roster.scene.shared(Network).lines))).any():
            raise ValueError("an agent is on a lane that the scenario does not have")

    def settle(self, roster: Roster) -> Launches:
        return (Launch("follow_lines"),)

    def teleported(self, world: World, places: Ints, change: Teleport) -> None:
        columns = world.stepper.columns
        table = {name: columns.read(name)[places] for name in ("x", "y", "theta")}
        columns.write(places, **self.start(world.scene, table))
