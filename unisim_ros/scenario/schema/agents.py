"""The keys of an agent, and how they combine with the scenario's defaults."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from unisim_ros.backends.models import MODELS
from unisim_ros.scenario.formats.urdf.model import Urdf
from unisim_ros.scenario.parsing.keys import (
    OptionalSection,
    Section,
    key,
    keys_of,
    read_keys,
    write_keys,
)
from unisim_ros.scenario.parsing.names import AgentName, Namespace, TopicName
from unisim_ros.scenario.parsing.values import (
    ANY_NUMBER,
    NOT_NEGATIVE,
    POINT,
    POSITIVE,
    Choice,
    Flag,
    Integer,
    Limit,
    Number,
    Vector,
)
from unisim_ros.scenario.schema import lanes, models, plugins, racing
from unisim_ros.scenario.schema.drivers import DRIVERS
from unisim_ros.scenario.schema.footprint import Footprint, Points, cover
from unisim_ros.scenario.schema.ranges import Range, Ranges, fit_ranges
from unisim_ros.scenario.schema.sensors import (
    Frames,
    Imu,
    Lidar,
    Odometry,
    Sensors,
    check_names,
    layered,
)
from unisim_ros.scenario.schema.tasks.wander import WANDER, Wander
from unisim_ros.scenario.schema.tasks.wander import complete_agent as complete_wanderer
from unisim_ros.scenario.schema.urdf.defaults import with_urdf
from unisim_ros.scenario.schema.urdf.equipment import DESCRIBED_SENSORS
from unisim_ros.scenario.schema.urdf.key import UrdfKey


@dataclass(frozen=True)
class AgentSpec:
    """One agent, or what the agents of a crowd share. Poses are in the frame `map`."""

    name: str | None = key(AgentName(), None, "Unique name.", "`agent_<id>`")
    namespace: str | None = key(Namespace(), None, "Namespace of its ROS topics.", "its name")
    x: float = key(ANY_NUMBER, 0.0, "Start position, m.")
    y: float = key(ANY_NUMBER, 0.0, "Start position, m.")
    z: float = key(ANY_NUMBER, 0.0, "Height of its underside, m.")
    theta: float = key(ANY_NUMBER, 0.0, "Start heading, rad, counter-clockwise from +x.")
    model: str = key(Choice(*MODELS), "unicycle", "Motion model.")
    control: str = key(
        Choice(*models.CONTROLS),
        "velocity",
        "What its raw action sets. Bicycles and drones ignore this key.",
    )
    substeps: int | None = key(
        Integer(1, 1000),
        None,
        "Integration substeps in each step.",
        "1; for a drone, 100 per second",
    )
    urdf: Urdf | None = key(
        UrdfKey(),
        None,
        "Its [URDF](robots.md), which gives defaults for its body, frames and sensors.",
    )
    radius: float = key(POSITIVE, 0.25, "Radius of its disc, m.")
    footprint: Points | None = key(
        Footprint(), None, "Convex outline in the body frame, m, in place of the disc."
    )
    height: float = key(
        NOT_NEGATIVE,
        0.0,
        "Height of its body above `z`, m; 0 means no height.",
        "0; for a drone, 0.2",
    )
    max_speed: float = key(NOT_NEGATIVE, 1.0, "Speed limit, m/s.")
    max_ang_vel: float = key(NOT_NEGATIVE, 3.0, "Turn rate limit, rad/s.")
    max_accel: float = key(
        Limit(0, above=True),
        math.inf,
        "Acceleration limit, m/s^2.",
        "unlimited; 2 for bicycles and with `control: acceleration`",
    )
    max_ang_accel: float = key(
        Limit(0, above=True),
        math.inf,
        "Angular acceleration limit, rad/s^2.",
        "unlimited; 6 for unicycles with `control: acceleration`",
    )
    max_steer: float = key(Number(0, 1.5), 0.6, "A bicycle's steering limit, rad.")
    l_f: float = key(
        NOT_NEGATIVE, 0.15, "From a bicycle's centre to its front axle, m.", "0.6 `radius`"
    )
    l_r: float = key(
        NOT_NEGATIVE, 0.15, "From a bicycle's centre to its rear axle, m.", "0.6 `radius`"
    )
    mass: float = key(POSITIVE, 1.0, "A drone's mass, kg.")
    gravity: float = key(
        NOT_NEGATIVE, models.GRAVITY, "Gravitational acceleration of a drone, m/s^2."
    )
    arm_length: float = key(POSITIVE, models.ARM_LENGTH, "From a drone's centre to a rotor, m.")
    thrust_max: float = key(
        POSITIVE, 7.3575, "Maximum thrust of one rotor, N.", "3/4 of the weight"
    )
    torque_coeff: float = key(
        POSITIVE, 0.05, "Yaw torque of a rotor per unit of thrust, m.", "`arm_length` / 3"
    )
    inertia_x: float = key(
        POSITIVE, 0.01, "A drone's inertia in roll, kg m^2.", "0.01, [scaled](models.md#drone)"
    )
    inertia_y: float = key(POSITIVE, 0.01, "A drone's inertia in pitch, kg m^2.", "0.01, scaled")
    inertia_z: float = key(POSITIVE, 0.02, "A drone's inertia in yaw, kg m^2.", "0.02, scaled")
    driver: str = key(
        Choice(*DRIVERS),
        "command",
        "What controls the agent; see [Drivers](#drivers).",
        "`command`; in a crowd `suggestion`",
    )
    goal: tuple[float, float] | None = key(POINT, None, "Goal position, m.")
    goal_tolerance: float = key(
        NOT_NEGATIVE, 0.25, "Distance within which the goal counts as reached, m.", "its radius"
    )
    takes_tasks: bool | None = key(
        Flag(),
        None,
        "Whether it is given the scenario's [tasks](tasks.md).",
        "[by driver](tasks.md#who-takes-tasks)",
    )
    wander: Wander | None = key(WANDER, None, "It [keeps walking](tasks.md#people) between places.")
    command: tuple[float, float] | None = key(
        Vector("v", "omega"),
        None,
        "Initial command, which holds until it is replaced, m/s and rad/s.",
    )
    yields: bool = key(
        Flag(), False, "Whether others can count on its planner to follow the suggestions."
    )
    coordinated: bool = key(
        Flag(),
        False,
        "Whether a commanded agent is part of [the fleet's plan](fleets.md).",
    )
    brake_only: bool = key(Flag(), False, "The `filter` driver may slow it, but not steer it.")
    command_latency: float | None = key(
        NOT_NEGATIVE,
        None,
        "Command delay that avoidance allows for, s.",
        "0; measured [over topics](avoidance.md#late-commands)",
    )
    topics: bool = key(
        Flag(), True, "Whether it has ROS topics of its own.", "`true`; in a crowd `false`"
    )
    command_topic: str = key(TopicName(), "cmd_vel", "The topic of its velocity commands.")
    frames: Frames = key(Section(Frames), Frames(), "The names of its TF frames.", "REP 105's")
    lidar: Lidar | tuple[Lidar, ...] | None = key(Sensors(Lidar), None, "Its laser scanners.")
    imu: Imu | tuple[Imu, ...] | None = key(Sensors(Imu), None, "Its inertial measurement units.")
    odometry: Odometry = key(Section(Odometry), Odometry(), "Its wheel odometry.", "no drift")
    lane: lanes.Lane | None = key(
        OptionalSection(lanes.Lane), None, "Its start position and driving style on a road."
    )
    route: lanes.Route | None = key(lanes.ROUTE, None, "Waypoints for the `route` driver.")
    racer: racing.Racer | None = key(
        OptionalSection(racing.Racer), None, "Its driving style in a race."
    )
    dynamics: racing.Dynamics | None = key(
        OptionalSection(racing.Dynamics), None, "Forces and tyres, in place of pure kinematics."
    )
    scale: float | None = key(
        POSITIVE,
        None,
        "Size of the default racing vehicle; 1 is a full-size car.",
        "from the track's width",
    )
    plugin: plugins.Plugin | None = key(plugins.PLUGIN, None, "The Python class that drives it.")
    randomize: tuple[Range, ...] = key(
        Ranges(), (), "Ranges from which its parameters are drawn, for each world and episode."
    )
    # Whether `goal_tolerance` was written. If not, a planner's own may take its place.
    states_goal_tolerance: bool = field(default=False, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Every key as JSON data."""
        return write_keys(self)

    def all_sensors(self) -> list[Any]:
        return [each for kind in SENSOR_KEYS for each in self.sensors(kind)]

    def sensors(self, kind: str) -> tuple[Any, ...]:
        """Its sensors of one kind, such as "lidar"."""
        found = getattr(self, kind)
        return found if isinstance(found, tuple) else (found,) if found else ()


# The keys of the sensors. Each has a module of that name in engine/sensors/. Odometry is not one,
# since every step integrates it.
SENSOR_KEYS = tuple(name for name, k in keys_of(AgentSpec).items() if isinstance(k.kind, Sensors))


def starts_in_lane(agent: AgentSpec) -> bool:
    return agent.lane is not None and agent.lane.at is not None


def read_agent(value: Any, defaults: Mapping[str, Any]) -> AgentSpec:
    """One agent, from its mapping and the checked keys of `defaults`."""
    return combine(defaults, read_keys(keys_of(AgentSpec), value), value)


def combine(defaults: Mapping[str, Any], own: Mapping[str, Any], written: Any) -> AgentSpec:
    """An agent's own checked keys on top of the defaults. `written` locates a fault."""
    given = {**defaults, **own}
    if described := given.get("urdf"):
        given = with_urdf(AgentSpec, defaults, own, written)
    if "radius" in own and "footprint" not in own:
        given["footprint"] = None
    if given.get("footprint"):
        given["radius"] = cover(given["footprint"])
    given.setdefault("goal_tolerance", given.get("radius", AgentSpec.radius))
    for name, value in given.items():
        kind = keys_of(AgentSpec)[name].kind
        if isinstance(kind, Sensors):
            inherits = name in own and not (described and name in DESCRIBED_SENSORS)
            given[name] = kind.build(layered(defaults.get(name), value) if inherits else value)
        elif isinstance(kind, Section) and value is not None:
            given[name] = kind.section(**{**(defaults.get(name) or {}), **value})
    for part in (plugins, racing, lanes):
        part.complete_agent(given, written)
    complete_wanderer(given, written)
    fit_ranges(AgentSpec, given, defaults, own, written)
    models.complete_agent(given, written)
    spec = AgentSpec(**given, states_goal_tolerance="goal_tolerance" in {**defaults, **own})
    if given.keys() & {*SENSOR_KEYS, "frames", "command_topic", "odometry"}:
        topics = {"command_topic": spec.command_topic, "odometry": spec.odometry.name}
        sensors = {kind: spec.sensors(kind) for kind in SENSOR_KEYS}
        check_names(sensors, spec.frames, topics, written, spec.urdf)
    return spec
