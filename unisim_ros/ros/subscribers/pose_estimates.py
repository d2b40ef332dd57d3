"""With `follow_initialpose`, a pose on `<agent>/initialpose` places the agent there."""

from __future__ import annotations

from geometry_msgs.msg import PoseWithCovarianceStamped

from unisim_ros.engine.inputs import Teleport
from unisim_ros.ros.runtime.component import Component, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import AgentSubscriptions
from unisim_ros.wire.messages import MAP_FRAME
from unisim_ros.wire.poses import planar


class PoseEstimates(Component):
    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._subscriptions = AgentSubscriptions(
            ctx, PoseWithCovarianceStamped, "initialpose", "an initialpose", self._place
        )

    def agents_changed(self) -> None:
        self._subscriptions.follow(self._ctx.ros_agents)

    def _place(self, agent: RosAgent, estimate: PoseWithCovarianceStamped) -> None:
        # As AMCL does. BasicNavigator sends the origin with no frame unless it is given a pose.
        if (frame := estimate.header.frame_id).lstrip("/") != MAP_FRAME:
            raise ValueError(f"its frame is {frame!r} and must be {MAP_FRAME!r}")
        self._ctx.apply(Teleport(agent.id, *planar(estimate.pose.pose)))
