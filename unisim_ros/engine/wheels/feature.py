"""The feature `wheels`: odometry that drifts, its covariance, and the wheels' travel."""

from __future__ import annotations

from collections.abc import Sequence

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.device.columns import SameAs, Table
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, Launches, require_finite
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario

TWIST = ("v", "lateral", "omega")
_OF_THE_TWIST = ("v_v", "v_lateral", "lateral_lateral", "omega_omega")
_COLUMNS = [field.name for field in layout.fields("WheelState", "wheels.")]


class Wheels(Feature):
    group = "wheels"
    hashed = False
    on_device = True

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return any(
            spec.odometry.linear_drift + spec.odometry.angular_drift > 0
            or any(each.key.startswith("odometry.") for each in spec.randomize)
            or spec.urdf is not None
            for spec in specs
        )

    def start(self, scene: Scene, table: Table) -> Table:
        return {f"wheels.{name}": table[name] for name in TWIST}

    def check(self, agents: Agents, table: Table) -> None:
        require_finite(table, _COLUMNS)

    def settle(self, agents: Agents) -> Launches:
        return (Launch("measure_wheels"),)

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        twist = {f"wheels.{name}": SameAs(name) for name in TWIST}
        world.write(indices, **twist, **{f"wheels.{name}": 0.0 for name in _OF_THE_TWIST})
