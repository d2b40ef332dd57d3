"""The feature `slip`: wheels that move the body less than they roll."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, Launches
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario

_STATE = [field.name for field in layout.fields("SlipState", "slip.")]
_LARGEST = layout.CONSTANTS["LARGEST_STATE"]


class Slip(Feature):
    group = "slip"
    requires = ("wheels",)
    hashed = False
    on_device = True

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return any(each.action == "slip_wheels" for t in scenario.triggers for each in t.do)

    def check(self, agents: Agents, table: Table) -> None:
        if not ((table["slip.share"] >= 0) & (table["slip.share"] <= 1)).all():
            raise ValueError("slip.share is not between 0 and 1")
        for name in _STATE:
            if not (np.abs(table[name]) <= _LARGEST).all():
                raise ValueError(f"{name} is NaN or beyond {_LARGEST:g}")

    def move(self, agents: Agents) -> Launches:
        return (Launch("slip_wheels"),)

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        world.write(indices, **dict.fromkeys(_STATE, 0.0))
