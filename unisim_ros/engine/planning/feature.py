"""The feature `waypoints`: the paths that kernels/planning/ keeps. Any goal brings it in."""

from __future__ import annotations

from unisim_ros.backends import layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, require_finite
from unisim_ros.engine.world.world import World

WORKERS = 16  # searches that can run at once; no result depends on it

_COLUMNS = [field.name for field in layout.fields("WaypointState", "waypoints.")]


class Waypoints(Feature):
    group = "waypoints"
    hashed = False
    on_device = True
    comes_with_goals = True

    def load(self, agents: Agents, memory: Memory) -> None:
        if memory.get("planning.workers") == 0:
            memory.allocate("planning.queued", 1)
            memory.allocate("planning.work", WORKERS * layout.CONSTANTS["SEARCH_WORDS"])
            memory.set("planning.", workers=WORKERS)

    def check(self, agents: Agents, table: Table) -> None:
        require_finite(table, _COLUMNS)
        for name, most in (("legs", layout.CONSTANTS["MAX_LEGS"]), ("failures", 2**40)):
            column = table[f"waypoints.{name}"]
            if ((column < 0) | (column > most)).any():
                raise ValueError(f"waypoints.{name} is out of range")

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        _forget(world, indices)

    def on_doors(self, world: World, indices: Ints) -> None:
        _forget(world, indices)

    def on_driver_change(self, world: World, indices: Ints) -> None:
        _forget(world, indices)


def _forget(world: World, indices: Ints) -> None:
    world.write(indices, **{f"waypoints.{name}": 0 for name in ("since", "legs", "rank")})
