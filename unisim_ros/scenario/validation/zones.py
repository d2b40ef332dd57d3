"""Checks that doors have different names, and that no agent starts in a closed one."""

from __future__ import annotations

from typing import Any

import numpy as np

from unisim_ros.scenario.parsing.errors import Fault, inside, quoted
from unisim_ros.scenario.schema.agents import starts_in_lane
from unisim_ros.scenario.schema.top_level import ScenarioSpec, starts_on_grid
from unisim_ros.scenario.validation.clearance import Obstacles


def check_doors(scenario: ScenarioSpec, written: Any) -> None:
    if not scenario.doors:
        return
    names: dict[str, int] = {}
    x, y, radius = np.reshape([(a.x, a.y, a.radius) for a in scenario.agents], (-1, 3)).T
    for index, door in enumerate(scenario.doors):
        with inside(written, "doors"), inside(written["doors"], index):
            if names.setdefault(door.name, index) != index:
                cause = f"{quoted(door.name)} is already the name of doors[{names[door.name]}]"
                raise Fault(cause).under(written["doors"][index], "name")
            leaf = Obstacles(None, [] if door.open else [door.wall])
            for id in np.flatnonzero(leaf.touch_discs(x, y, radius)).tolist():
                agent = scenario.agents[id]
                posed = not (starts_in_lane(agent) or starts_on_grid(scenario, agent))
                if posed and leaf.touch_body(agent, agent.x, agent.y, agent.theta):
                    raise Fault(
                        f"({door.name}) is closed on {agent.name or f'agents[{id}]'}; "
                        'move that, or write "open: true"'
                    )
