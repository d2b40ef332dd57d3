"""The feature `road`: lanes, routes, and each agent's position along a track or lane."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Ints, sincos
from unisim_ros.engine.common.enums import NEVER, Driver, MotionModel
from unisim_ros.engine.device.columns import DTYPES, Table
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.inputs import Teleport
from unisim_ros.engine.roads.network import NO_LINE, TRACK_LINE, Network, choice_of
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.feature import Feature, Launches
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.schema.lanes import Lane, Route

RouteMode = layout.enum("RouteMode")

_DRIVER_KEYS = (
    "reaction_time",
    "friction",
    "min_gap",
    "accel",
    "decel",
    "lateral_accel",
    "change_time",
)
_CHANGING = [
    field.name
    for struct in ("RoadCommands", "RoadState")
    for field in layout.fields(struct, "road.")
]
_NOT_NEGATIVE = ("road.speed", "road.braking", "road.reached")


class Road(Feature):
    group = "road"
    parameters = {  # noqa: RUF012
        **{f"lane.{name}": f"road.{name}" for name in ("start_speed", *_DRIVER_KEYS)},
        "lane.speed": "road.lane_speed",
        "route.speed": "road.route_speed",
        "route.wait": "road.wait",
    }

    def needed(self, scenario: Scenario, specs: Sequence[AgentSpec]) -> bool:
        return bool(scenario.roads) or any(spec.route or spec.lane for spec in specs)

    def constants(self, scene: Scene, specs: Sequence[AgentSpec]) -> Table:
        lanes, routes = [s.lane or Lane() for s in specs], [s.route or Route() for s in specs]
        outlines = [s.footprint or ((s.radius, s.radius), (-s.radius, 0.0)) for s in specs]
        counts = np.array([len(route.waypoints) for route in routes], np.int64)
        values = {
            "front": [max(0.0, *(x for x, _ in outline)) for outline in outlines],
            "rear": [max(0.0, *(-x for x, _ in outline)) for outline in outlines],
            "half_width": [max(abs(y) for _, y in outline) for outline in outlines],
            "overtakes": [lane.overtakes for lane in lanes],
            "choice": [choice_of(scene.scenario, lane) for lane in lanes],
            "tolerance": [route.tolerance or 0.0 for route in routes],
            "mode": [RouteMode[route.mode.upper()] for route in routes],
            "first_waypoint": (np.cumsum(counts) - counts).tolist(),
            "waypoint_count": counts.tolist(),
        }
        return {f"road.{n}": np.array(given, DTYPES[f"road.{n}"]) for n, given in values.items()}

    def start(self, scene: Scene, table: Table) -> Table:
        given = np.minimum(table["road.start_speed"], table["max_speed"])
        v = np.where(given > 0, given, table["v"])
        return {**_located(scene, table), "v": v, "road.pace": v}

    def load(self, agents: Agents, memory: Memory) -> None:
        network = agents.scene.shared(Network)
        memory.set("road.", count=len(network.lines))
        memory.load("road.lines", network.packed)
        memory.load("road.stations", network.stations)
        memory.load("road.beside", network.beside)
        routes = (spec.route.waypoints for spec in agents.specs.specs if spec.route)
        memory.load("road.waypoints", [point for route in routes for point in route])

    def check(self, agents: Agents, table: Table) -> None:
        lines = table["road.line"]
        if ((lines < NO_LINE) | (lines >= len(agents.scene.shared(Network).lines))).any():
            raise ValueError("an agent is on a lane that the scenario does not have")
        for name in _CHANGING:
            most = NEVER // 2 if table[name].dtype.kind == "i" else checks.LARGEST**2
            least = 0 if name in _NOT_NEGATIVE else -most
            if not ((table[name] >= least) & (table[name] <= most)).all():
                raise ValueError(f"{name} is out of range")

    def drive(self, agents: Agents) -> Launches:
        drivers = agents.in_use("driver")
        lanes, on_routes = int((drivers == Driver.LANE).any()), drivers == Driver.ROUTE
        avoids = (on_routes & (agents.in_use("model") != MotionModel.BICYCLE)).any()
        return (
            *[Launch("drive_lanes")] * lanes,
            *[Launch("gather_neighbor_data"), Launch("gather_patrol_data")] * int(avoids),
            *[Launch("drive_patrols", lanes)] * int(on_routes.any()),
        )

    def settle(self, agents: Agents) -> Launches:
        driven = int((agents.in_use("driver") == Driver.LANE).any())
        return (Launch("follow_lines", driven),) if driven or agents.scene.scenario.track else ()

    def on_teleport(self, world: World, indices: Ints, change: Teleport) -> None:
        self._relocate(world, indices)

    def on_driver_change(self, world: World, indices: Ints) -> None:
        self._relocate(world, indices)

    def _relocate(self, world: World, indices: Ints) -> None:
        """Assigns the agents to their nearest lane, whichever they started in."""
        table = {name: world.read_at(name, indices) for name in ("x", "y", "theta", "v", "driver")}
        found = _located(world.scene, {**table, "road.choice": np.zeros(len(indices), np.int64)})
        same = found["road.line"] == world.read_at("road.line", indices)
        found["road.changing"] = world.read_at("road.changing", indices) * same
        world.write(indices, **found, **{"road.pace": table["v"]})


def _located(scene: Scene, table: Table) -> Table:
    """The line of each agent, and its place there."""
    network, count = scene.shared(Network), len(table["x"])
    line, along, offset = np.full(count, NO_LINE), np.zeros(count), np.zeros(count)
    sin, cos = sincos(table["theta"])
    in_lanes = table["driver"] == Driver.LANE
    if scene.scenario.track and (some := ~in_lanes).any():
        line[some], heading = TRACK_LINE, (cos[some], sin[some])
        place = network.lines[TRACK_LINE].locate(table["x"][some], table["y"][some], heading)
        along[some], offset[some] = place
    for choice in np.unique(table["road.choice"][in_lanes]).tolist():
        some = in_lanes & (table["road.choice"] == choice)
        found = network.nearest_lane(
            choice, table["x"][some], table["y"][some], cos[some], sin[some]
        )
        line[some], along[some], offset[some] = found
    return {"road.line": line, "road.along": along, "road.offset": offset}
