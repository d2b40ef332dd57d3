"""The TF tree of REP 105: map, odom, the base, and the frames of the URDF and the sensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tf2_msgs.msg import TFMessage

from unisim_ros.ros.publishers.frames import frame_name
from unisim_ros.ros.publishers.robot_model import MOVABLE, RobotModels, odometry_due
from unisim_ros.ros.publishers.sensor_faults import SensorFaults
from unisim_ros.ros.runtime.component import Component, PublishContext, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import AGENT_DEPTH, AgentPublishers, Publisher
from unisim_ros.ros.runtime.qos import latched, reliable
from unisim_ros.scenario import AgentSpec
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import MAP_FRAME, Floats
from unisim_ros.wire.poses import joint_poses, pose_of, pose_table, poses, same_pose

# Parent frame, child frame, and seven float64: the translation and the quaternion.
Transform = tuple[str, str, bytes]

_IDENTITY = pose_of((0.0,) * 6)
# TF knows a frame only as one end of a transform, and RViz needs `map` with or without agents.
_ORIGIN: Transform = (MAP_FRAME, "unisim_origin", _IDENTITY.tobytes())


def tf_message(stamp: bytes, transforms: Sequence[Transform]) -> bytes:
    writer = cdr.Writer().values("I", len(transforms))
    for parent, child, numbers in transforms:
        writer.header(stamp, parent).string(child).align(8).append(numbers)
    return writer.finish()


def fixed_frames(spec: AgentSpec) -> dict[str, tuple[str, Floats]]:
    """The parent and pose of each frame that is fixed to another, by its name."""
    urdf, base, chassis = spec.urdf, spec.frames.base_footprint, spec.frames.base_link
    fixed = {chassis: (base, _IDENTITY)}
    if urdf:
        # Nav2's stock parameters name base_footprint too. The URDF's own joints come first.
        fixed |= dict.fromkeys((urdf.root, "base_footprint"), (base, _IDENTITY))
        for joint in urdf.joints:
            fixed[joint.child] = (joint.parent, pose_of((*joint.xyz, *joint.rpy)))
            if joint.kind in MOVABLE:
                del fixed[joint.child]
    fixed.pop(base, None)
    for sensor in spec.all_sensors():
        frame, pose = sensor.frame, pose_of(sensor.mount)
        placed = urdf and frame in urdf.links and same_pose(pose, pose_of(urdf.pose_of(frame)))
        if not placed and frame not in (base, chassis):
            fixed[frame] = (base if urdf else chassis, pose)
    return fixed


class _Fixed(NamedTuple):
    """One agent's static transforms, which hold while its spec and its foreign frames do."""

    spec: AgentSpec
    foreign: frozenset[str]
    not_moving: frozenset[str]  # the frames that no joint of ours moves
    transforms: list[Transform]


class TransformTopics(Component):
    """Leaves out the frames that the user's own `robot_state_publisher` has."""

    def __init__(self, ctx: NodeContext, models: RobotModels, faults: SensorFaults) -> None:
        self._ctx, self._models, self._faults = ctx, models, faults
        self._static = Publisher(ctx, TFMessage, "/tf_static", latched())
        self._shared = None
        if ctx.settings.tf_layout == "shared":
            self._shared = Publisher(ctx, TFMessage, "/tf", reliable(100))
        self._own = AgentPublishers(ctx, TFMessage, "tf", reliable(AGENT_DEPTH))
        self._own_static = AgentPublishers(ctx, TFMessage, "tf_static", latched())
        self._latest: dict[Publisher, list[Transform]] = {}
        self._foreign = models.foreign_frames
        self._fixed: dict[int, _Fixed] = {}  # by id

    def agents_changed(self) -> None:
        agents, self._foreign = self._ctx.ros_agents, self._models.foreign_frames
        frames: dict[int, dict[str, tuple[str, Floats]]] = {}  # by spec, which a crowd shares
        known, self._fixed = self._fixed, {}
        for agent in agents:
            spec, fixed = agent.spec, known.get(agent.id)
            foreign = self._foreign.get(agent.namespace, frozenset())
            if not (fixed and fixed.spec is spec and fixed.foreign == foreign):
                if id(spec) not in frames:
                    frames[id(spec)] = fixed_frames(spec)
                transforms = [
                    (self._named(agent, parent), self._named(agent, child), pose.tobytes())
                    for child, (parent, pose) in frames[id(spec)].items()
                    if child not in foreign
                ]
                fixed = _Fixed(spec, foreign, foreign.union(frames[id(spec)]), transforms)
            self._fixed[agent.id] = fixed
        static = {self._static: [_ORIGIN]}
        if self._shared:
            static[self._static] += [t for each in self._fixed.values() for t in each.transforms]
        else:
            self._own.follow(agents)
            self._own_static.follow(agents)
            for agent, publisher in self._own_static.by_namespace.values():
                static[publisher] = self._fixed[agent.id].transforms
        for publisher, transforms in static.items():
            if self._latest.get(publisher) != transforms:
                publisher.publish(tf_message(cdr.stamp(0), transforms))
        self._latest = static

    def was_reset(self) -> None:
        self._latest = {}
        self.agents_changed()

    def on_timer(self, now: float) -> None:
        if self._foreign != self._models.foreign_frames:
            self.agents_changed()

    def publish(self, pub_ctx: PublishContext) -> None:
        if self._shared:
            if self._shared.due(pub_ctx):
                agents = self._ctx.ros_agents
                chains = self._moving(pub_ctx, agents)
                for agent, chain in zip(agents, chains, strict=True):
                    self._divert_odometry(pub_ctx, agent, self._shared, chain)
                if transforms := [link for chain in chains for link in chain]:
                    self._shared.publish(tf_message(pub_ctx.stamp, transforms))
        elif due := self._own.due(pub_ctx):
            chains = self._moving(pub_ctx, [agent for agent, _ in due])
            for (agent, publisher), chain in zip(due, chains, strict=True):
                self._divert_odometry(pub_ctx, agent, publisher, chain)
                if chain:
                    publisher.publish(tf_message(pub_ctx.stamp, chain))

    def _divert_odometry(
        self, pub_ctx: PublishContext, agent: RosAgent, publisher: Publisher, chain: list[Transform]
    ) -> None:
        """Takes `odom` to the base out of `chain`, if it must share a fault of the odometry."""
        if self._faults.affects(agent, topic := agent.spec.odometry.name, publisher):
            odom = self._named(agent, agent.spec.frames.odom)
            for link in [link for link in chain if link[0] == odom]:
                chain.remove(link)
                self._faults.send(
                    pub_ctx, agent, topic, publisher, tf_message(pub_ctx.stamp, [link])
                )

    def _named(self, agent: RosAgent, frame: str) -> str:
        return frame_name(self._ctx.settings, agent, frame)

    def _moving(self, pub_ctx: PublishContext, agents: list[RosAgent]) -> list[list[Transform]]:
        """With the odometry, and with each scan, so that no scan waits for its transform."""
        due = [agent for agent in agents if odometry_due(pub_ctx, agent)]
        if len(due) < len(agents):
            ids = {agent.id for agent in due}
            for name in {each.name for agent in agents for each in agent.spec.sensors("lidar")}:
                ids.update(pub_ctx.sim.lidars_due(name).tolist())
            due = [agent for agent in agents if agent.id in ids]
        chains = dict(zip((agent.id for agent in due), self._chains(pub_ctx, due))) if due else {}
        return [chains.get(agent.id, []) for agent in agents]

    def _chains(self, pub_ctx: PublishContext, agents: list[RosAgent]) -> list[list[Transform]]:
        settings, state = self._ctx.settings, pub_ctx.sim.state
        rows = [agent.row for agent in agents]
        x, y, theta = pub_ctx.odometry[rows].T
        bases = poses(state, rows, pub_ctx.odometry)
        # Where odom must lie for the drifted pose in it to be the true pose in map.
        turn = state.theta[rows] - theta
        sin, cos = np.sin(turn), np.cos(turn)
        origins = pose_table(
            state.x[rows] - (cos * x - sin * y), state.y[rows] - (sin * x + cos * y), 0.0, turn
        )
        chains = []
        for agent, origin, base in zip(agents, origins, bases, strict=True):
            frames = agent.spec.frames
            odom = self._named(agent, frames.odom)
            chain = [(MAP_FRAME, odom, origin.tobytes())] if settings.publish_map_to_odom else []
            if settings.publish_odom_to_base:
                chain.append((odom, self._named(agent, frames.base_footprint), base.tobytes()))
            if agent.id in self._models.joints:
                chain += self._joints(pub_ctx, agent)
            chains.append(chain)
        return chains

    def _joints(self, pub_ctx: PublishContext, agent: RosAgent) -> list[Transform]:
        model, left_out = self._models.joints[agent.id], self._fixed[agent.id].not_moving
        if all(joint.child in left_out for joint in model.joints):
            return []
        table = joint_poses(model.joints, model.positions(pub_ctx.wheel_travel[agent.row]))
        return [
            (self._named(agent, joint.parent), self._named(agent, joint.child), pose.tobytes())
            for joint, pose in zip(model.joints, table, strict=True)
            if joint.child not in left_out
        ]
