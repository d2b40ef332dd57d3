"""Tells the planner of a commanded robot where its task and the fleet's plan send it."""

from __future__ import annotations

import math

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path

from unisim_ros.engine import FleetPlan
from unisim_ros.ros.runtime.component import Component, PublishContext, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import AgentPublishers, Publisher
from unisim_ros.ros.runtime.qos import latched
from unisim_ros.scenario.schema.drivers import COMMANDED
from unisim_ros.scenario.schema.top_level import task_takers
from unisim_ros.wire.messages import MAP_FRAME, Floats


class Routes(Component):
    """`current_goal` and `fleet_plan`. Each is sent when it changes, or gains a subscriber."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx, self._takes_tasks = ctx, task_takers(ctx.sim.scenario)
        self._goals = AgentPublishers(ctx, PoseStamped, "current_goal", latched())
        self._plans = AgentPublishers(ctx, Path, "fleet_plan", latched())
        self._sent: dict[Publisher, bytes] = {}

    def agents_changed(self) -> None:
        agents = [agent for agent in self._ctx.ros_agents if agent.spec.driver in COMMANDED]
        self._goals.follow([a for a in agents if a.spec.coordinated or self._takes_tasks(a.spec)])
        self._plans.follow([agent for agent in agents if agent.spec.coordinated])
        kept = {p for topics in (self._goals, self._plans) for _, p in topics.by_namespace.values()}
        self._sent = {each: sent for each, sent in self._sent.items() if each in kept}

    def was_reset(self) -> None:
        self._sent.clear()

    def publish(self, pub_ctx: PublishContext) -> None:
        sim = pub_ctx.sim
        for agent, publisher in self._goals.by_namespace.values():
            goal = np.array([sim.state.goal_x[agent.row], sim.state.goal_y[agent.row]])
            # That it has no goal is news only to a planner which has been sent one.
            known = publisher in self._sent or not math.isnan(goal[0])
            if known and self._is_news(publisher, goal):
                publisher.publish(self._poses(agent, goal[None][: not math.isnan(goal[0])])[-1])
        for agent, publisher in self._plans.by_namespace.values():
            if self._is_news(publisher, points := granted_points(sim.fleet_plan(agent.id))):
                poses = self._poses(agent, points)
                publisher.publish(Path(header=poses[0].header, poses=poses))

    def _is_news(self, publisher: Publisher, content: Floats) -> bool:
        known, publisher.known = publisher.known, publisher.subscriber_count()
        before, self._sent[publisher] = self._sent.get(publisher), content.tobytes()
        return before != content.tobytes() or publisher.known > known

    def _poses(self, agent: RosAgent, points: Floats) -> list[PoseStamped]:
        """The robot's own, and one at each point, which faces away from the one before."""
        sim, poses = self._ctx.sim, []
        x, y, heading = (float(getattr(sim.state, name)[agent.row]) for name in ("x", "y", "theta"))
        for to_x, to_y in [(x, y), *points.tolist()]:
            heading = heading if (to_x, to_y) == (x, y) else math.atan2(to_y - y, to_x - x)
            x, y, each = to_x, to_y, PoseStamped()
            each.header.frame_id, stamp, pose = MAP_FRAME, each.header.stamp, each.pose
            stamp.sec, stamp.nanosec = divmod(sim.time_ns, 10**9)
            pose.position.x, pose.position.y = x, y
            pose.orientation.z, pose.orientation.w = math.sin(heading / 2), math.cos(heading / 2)
            poses.append(each)
        return poses


def granted_points(plan: FleetPlan | None) -> Floats:
    """(n, 2): the corners and the end of the stretch that a robot may drive now."""
    if plan is None:
        return np.empty((0, 2))
    along = np.append(0, np.hypot(*np.diff(plan.path, axis=0).T).cumsum())
    marks = np.append(along[(along > 0) & (along < plan.granted - 1e-6)], plan.granted)
    return np.column_stack([np.interp(marks, along, axis) for axis in plan.path.T])
