"""Each agent's wheel odometry, as `nav_msgs/Odometry`."""

from __future__ import annotations

from functools import partial
from itertools import compress

import numpy as np
from nav_msgs.msg import Odometry

from unisim_ros.engine import VARIANCE_FLOOR
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.sensors.sensor import is_due
from unisim_ros.ros.publishers.frames import frame_name
from unisim_ros.ros.publishers.sensor_faults import SensorFaults
from unisim_ros.ros.runtime.component import Component, PublishContext
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import AGENT_DEPTH, AgentPublishers
from unisim_ros.ros.runtime.qos import reliable
from unisim_ros.wire import cdr
from unisim_ros.wire.poses import PLANAR, Floats, body_twists, pose_table, tilts

_WIDTH = 7 + 36 + 6 + 36


class OdometryTopics(Component):
    creates_topics_first = True

    def __init__(self, ctx: NodeContext, faults: SensorFaults) -> None:
        self._ctx, self._faults = ctx, faults
        self._publishers = AgentPublishers(
            ctx, Odometry, lambda agent: agent.spec.odometry.name, reliable(AGENT_DEPTH)
        )
        self._frames: dict[int, bytes] = {}
        self._due: object = None  # the publishers that `_rows`, `_rates` and `_senders` are of

    def agents_changed(self) -> None:
        ctx = self._ctx
        self._publishers.follow(ctx.ros_agents)
        frame = partial(frame_name, ctx.settings)
        self._frames = {
            agent.id: cdr.after_stamp(
                frame(agent, agent.spec.frames.odom), frame(agent, agent.spec.frames.base_footprint)
            )
            for agent in ctx.ros_agents
        }

    def publish(self, pub_ctx: PublishContext) -> None:
        sim, due = pub_ctx.sim, self._publishers.due(pub_ctx)
        if not due:
            return
        if due is not self._due:
            self._due, agents = due, [agent for agent, _ in due]
            self._rows = np.array([agent.row for agent in agents])
            self._rates = np.array([agent.spec.odometry.rate for agent in agents])
            self._senders = [(self._frames[agent.id], agent, each) for agent, each in due]
        rows, senders = self._rows, self._senders
        if pub_ctx.result is not None:
            on_time = is_due(self._rates, sim.dt, sim.steps)
            rows, senders = rows[on_time], list(compress(senders, on_time.tolist()))
        if not senders:
            return
        prefix, faults = pub_ctx.stamp_prefix, self._faults
        # Viewed so, each row of the table becomes one `bytes`.
        table = _numbers(pub_ctx, rows).view(f"V{8 * _WIDTH}").ravel().tolist()
        for (frames, agent, publisher), numbers in zip(senders, table, strict=True):
            data = prefix + frames + numbers
            if faults.in_force:
                faults.send(pub_ctx, agent, agent.spec.odometry.name, publisher, data)
            else:
                publisher.publish(data)


def _numbers(pub_ctx: PublishContext, rows: Ints) -> Floats:
    """(agents, _WIDTH): a message's pose, its covariance, the twist, and its covariance."""
    state = pub_ctx.sim.state
    measured = pub_ctx.sim.odometry_readings(state.id[rows])
    x, y, theta = measured.pose.T
    spread = _widened(measured.twist_covariance)
    if (turns := tilts(state, rows)) is not None:
        spread[:, :3, :3] = turns.transpose(0, 2, 1) @ spread[:, :3, :3] @ turns
    parts = (
        pose_table(x, y, state.z[rows], theta, state.roll[rows], state.pitch[rows]),
        _widened(measured.pose_covariance).reshape(-1, 36),
        body_twists(state, rows, measured.twist),
        spread.reshape(-1, 36),
    )
    return np.ascontiguousarray(np.concatenate(parts, axis=1), "<f8")


def _widened(planar: Floats) -> Floats:
    """(n, 6, 6) covariances from (n, 3, 3). Height, roll and pitch have no error."""
    matrices = np.tile(VARIANCE_FLOOR * np.eye(6), (len(planar), 1, 1))
    matrices[:, PLANAR[:, None], PLANAR] = planar
    return matrices
