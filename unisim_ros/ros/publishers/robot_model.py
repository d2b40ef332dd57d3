"""`<agent>/robot_description` and `<agent>/joint_states`, for the agents that have a URDF."""

from __future__ import annotations

import math
import time
from collections import deque

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from unisim_ros.engine.sensors.sensor import is_due
from unisim_ros.ros.runtime.component import Component, PublishContext, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import (
    AGENT_DEPTH,
    AgentPublishers,
    PerAgent,
    Subscription,
)
from unisim_ros.ros.runtime.qos import latched, reliable
from unisim_ros.scenario import ScenarioError, Urdf
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import Floats

DESCRIPTION = "robot_description"
MOVABLE = ("revolute", "continuous", "prismatic")  # the joints that have one position
LOOK_PERIOD = 1.0  # s of real time between looks for another publisher of a description
LOOK_TIME = 0.001  # s of real time that they may take at once
LOOK_SHARE = 0.005  # of all the time; each look goes through the whole ROS graph


class Joints:
    """The movable joints of one URDF. Its wheels turn, and the others stay at rest."""

    def __init__(self, urdf: Urdf) -> None:
        self.joints = [joint for joint in urdf.joints if joint.kind in MOVABLE]
        self.names = [joint.name for joint in self.joints]
        wheels = {w.joint: (w.per_forward, w.per_lateral, w.per_turn) for w in urdf.wheels}
        self._gearing = np.reshape([wheels.get(name, (0, 0, 0)) for name in self.names], (-1, 3))
        self._rest = np.array([joint.rest for joint in self.joints])

    def positions(self, travel: Floats) -> Floats:
        """From the agent's row of `Simulation.wheel_travel`."""
        return np.asarray(self._rest + self._gearing @ travel[:3])

    def velocities(self, travel: Floats) -> Floats:
        return np.asarray(self._gearing @ travel[3:])


def odometry_due(pub_ctx: PublishContext, agent: RosAgent) -> bool:
    """Joints and transforms come with the odometry, as from a base's driver."""
    rate, sim = agent.spec.odometry.rate, pub_ctx.sim
    return pub_ctx.result is None or rate == math.inf or bool(is_due(rate, sim.dt, sim.steps))


class RobotModels(Component):
    """Also finds the frames that a `robot_state_publisher` of the user's has in hand."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._descriptions = AgentPublishers(ctx, String, DESCRIPTION, latched())
        self._states = AgentPublishers(ctx, JointState, "joint_states", reliable(AGENT_DEPTH))
        self._others = PerAgent(self._subscribe)
        self._described: dict[str, Urdf] = {}  # what has been published, by namespace
        self._unchecked: deque[RosAgent] = deque()
        self._next_look = 0.0
        self.joints: dict[int, Joints] = {}  # by id
        self.foreign_frames: dict[str, frozenset[str]] = {}  # by namespace

    def agents_changed(self) -> None:
        agents = self._ctx.ros_agents
        urdfs = {agent.namespace: agent.spec.urdf for agent in agents if agent.spec.urdf}
        modelled = [agent for agent in agents if agent.namespace in urdfs]
        shared = {urdf: Joints(urdf) for urdf in set(urdfs.values())}
        self.joints = {agent.id: shared[urdfs[agent.namespace]] for agent in modelled}
        self._descriptions.follow(modelled)
        self._states.follow(modelled)
        known = set(self._described.values())
        for namespace, (agent, publisher) in self._descriptions.by_namespace.items():
            if self._described.get(namespace) != (urdf := urdfs[namespace]):
                publisher.publish(String(data=urdf.text))
            if urdf not in known:
                known.add(urdf)
                self._ctx.log.info(self._summary(agent))
        self._described = urdfs
        self._listen_to({agent.namespace for agent in agents} & set(self._others.by_namespace))
        self._unchecked.clear()

    def _summary(self, agent: RosAgent) -> str:
        """What has been made of a URDF."""
        spec, ctx = agent.spec, self._ctx
        size = f"{2 * spec.radius:.2f} m across"
        if spec.footprint:
            size = "{:.2f} m long and {:.2f} m wide".format(*np.ptp(spec.footprint, axis=0))
        sensors = spec.all_sensors()
        names = [spec.command_topic, spec.odometry.name, *(each.name for each in sensors)]
        command, *outputs = (ctx.node.resolve_topic_name(agent.topic(name)) for name in names)
        kind = "TwistStamped" if ctx.settings.stamped_cmd_vel else "Twist"
        text = (
            f"{agent.name} is {size}, and moves as a {spec.model} body. It takes {kind} on "
            f"{command}, and publishes {', '.join(outputs)}."
        )
        links = spec.urdf.links if spec.urdf else ()
        if added := [s.name for s in sensors if s.frame not in links and not any(s.mount)]:
            text += f" Its URDF has no link for {' or '.join(added)}, so that is at the origin."
        return text if spec.lidar else f"{text} For a scan, give it lidar: true."

    def publish(self, pub_ctx: PublishContext) -> None:
        for agent, publisher in self._states.due(pub_ctx):
            if odometry_due(pub_ctx, agent):
                joints, travel = self.joints[agent.id], pub_ctx.wheel_travel[agent.row]
                writer = cdr.Writer().header(pub_ctx.stamp, "").strings(joints.names)
                writer.sequence(joints.positions(travel)).sequence(joints.velocities(travel))
                publisher.publish(writer.sequence([]).finish())

    def on_timer(self, now: float) -> None:
        if not self._unchecked and now >= self._next_look:
            self._unchecked.extend(self._ctx.ros_agents)
            self._next_look = now + LOOK_PERIOD
        end, began = time.monotonic() + LOOK_TIME, time.thread_time()
        while self._unchecked and time.monotonic() < end:
            agent = self._unchecked.popleft()
            if self._has_other_publisher(agent) != (agent.namespace in self._others.by_namespace):
                self._listen_to(set(self._others.by_namespace) ^ {agent.namespace})
        self._next_look += (time.thread_time() - began) / LOOK_SHARE

    def _has_other_publisher(self, agent: RosAgent) -> bool:
        count = self._ctx.node.count_publishers(agent.topic(DESCRIPTION))
        return bool(count > (agent.namespace in self._described))

    def _listen_to(self, namespaces: set[str]) -> None:
        self._others.follow([a for a in self._ctx.ros_agents if a.namespace in namespaces])
        self.foreign_frames = {n: f for n, f in self.foreign_frames.items() if n in namespaces}

    def _subscribe(self, agent: RosAgent) -> Subscription:
        def receive(message: String) -> None:
            try:
                urdf = Urdf.parse(message.data, agent.topic(DESCRIPTION))
            except ScenarioError as error:
                self._ctx.warn("description", agent.name, f"Ignored a description: {error}")
                return
            known = self.foreign_frames.get(agent.namespace, frozenset())
            frames = known | {joint.child for joint in urdf.joints}
            self.foreign_frames = {**self.foreign_frames, agent.namespace: frames}
            if (base := agent.spec.frames.base_footprint) in frames:
                self._ctx.warn(
                    "base",
                    agent.name,
                    f"The robot_state_publisher of {agent.name} gives {base} a parent, and so does "
                    f"its odometry. Give the agent that URDF, or frames: "
                    f"{{base_footprint: {urdf.root}}}.",
                )

        return Subscription(self._ctx, String, agent.topic(DESCRIPTION), receive, latched(2))
