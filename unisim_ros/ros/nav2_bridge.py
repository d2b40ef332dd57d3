"""The parameter `nav2_bridge`: gives each robot's Nav2 its goals, and takes it through resets."""

from __future__ import annotations

import math
import posixpath
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import NavigateToPose
from nav2_msgs.srv import ClearEntireCostmap
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionClient

from unisim_ros.engine.inputs import Goal, Input, SetParameter, Spawn
from unisim_ros.ros.publishers.initial_pose import InitialPoses
from unisim_ros.ros.runtime.component import Component, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import PerAgent
from unisim_ros.scenario.schema.drivers import COMMANDED
from unisim_ros.wire.messages import MAP_FRAME

Steps = Generator[None, None, Any]  # work that yields whenever it has to wait

NAVIGATOR, NAVIGATE = "bt_navigator", "navigate_to_pose"
ACTIONS = ("follow_waypoints", "navigate_through_poses", NAVIGATE)  # callers before the called
COSTMAPS = ("local_costmap", "global_costmap")
# In seconds of real time.
LOOK_PERIOD = 1.0
PATIENCE = 5.0  # with one request
DRAIN = 0.5  # for Nav2 to finish with the last messages before the clock jumps
# In simulated seconds.
POSTDATED = 1.0  # AMCL's transform holds this far ahead, by Nav2's default
NEW_SCAN = 0.3
# Nav2 stops as soon as its own estimate is within its tolerance, which may be just outside it.
ESTIMATE_ERROR = 0.1  # m


def _wait(seconds: float, until: Callable[[], object] = bool) -> Steps:
    end = time.monotonic() + seconds
    while not until() and time.monotonic() < end:
        yield


class _Stack:
    """The Nav2 in one agent's namespace. `advance` runs `_serve` up to its next wait."""

    def __init__(self, bridge: Nav2Bridge, ctx: NodeContext, agent: RosAgent) -> None:
        self._bridge, self._ctx, self._namespace = bridge, ctx, agent.namespace
        node, own = ctx.node, agent.topic
        self._navigate = ActionClient(node, NavigateToPose, own(NAVIGATE))
        self._state = node.create_client(GetState, own(f"{NAVIGATOR}/get_state"))
        self._settings = node.create_client(GetParameters, own("controller_server/get_parameters"))
        self._cancels = [
            node.create_client(CancelGoal, own(f"{name}/_action/cancel_goal")) for name in ACTIONS
        ]
        self._clears = [
            node.create_client(ClearEntireCostmap, own(f"{name}/clear_entirely_{name}"))
            for name in COSTMAPS
        ]
        self._active = self._cancelled = self.stale = False
        self.sent: tuple[float, float] | None = None  # the goal that Nav2 has been given
        self._result: Any = None  # the future of that goal, until it has been reported
        self._tolerance = 0.0  # Nav2's, if it stands in for the agent's
        self._work = self._serve()

    @property
    def _agent(self) -> RosAgent:
        return self._bridge.stacks.by_namespace[self._namespace][0]

    def advance(self) -> None:
        next(self._work, None)

    def stop(self) -> Steps:
        """Cancels every goal, whoever has sent it."""
        self._work.close()
        self._cancelled = True
        if self._active:
            yield from self._cancel()

    def was_reset(self) -> None:
        self.stale, self.sent, self._result = self._active, None, None
        self._work, self._cancelled = self._serve(self._cancelled), False

    def _cancel(self) -> Steps:
        for client in self._cancels:
            if client.service_is_ready():
                yield from self._call(client)

    def _serve(self, cancelled: bool = False) -> Steps:
        if self.stale:
            if not cancelled:
                yield from self._cancel()
            yield from self._forget()
            self.stale = False
        while True:
            state = yield from self._call(self._state)
            self._active = bool(state and state.current_state.id == State.PRIMARY_STATE_ACTIVE)
            if self._active:
                yield from self._adopt_tolerance()
                yield from self._send_goals()
            yield from _wait(LOOK_PERIOD)

    def _forget(self) -> Steps:
        """Clears the costmaps, once scans are being placed by the new pose."""
        ctx, poses = self._ctx, self._bridge.initial_poses
        while poses and poses.is_delivering(self._namespace):
            yield
        end = ctx.sim.time + NEW_SCAN + (0 if ctx.settings.publish_map_to_odom else POSTDATED)
        while ctx.sim.time < end:
            yield
        for client in self._clears:
            if (yield from self._call(client)) is None:
                ctx.log.warning(f"{client.srv_name} did not answer after the reset.")

    def _adopt_tolerance(self) -> Steps:
        if self._bridge.states_tolerance(self._agent):
            return
        checkers = yield from self._setting("goal_checker_plugins")
        if not (checkers and checkers.string_array_value):
            return
        found = yield from self._setting(f"{checkers.string_array_value[0]}.xy_goal_tolerance")
        if found and 0 < found.double_value < math.inf:
            self._tolerance = found.double_value
            self._judge_by(self._tolerance)

    def _judge_by(self, tolerance: float) -> None:
        tolerances = self._ctx.sim.parameter("goal_tolerance").copy()
        if tolerances[self._agent.row] != tolerance:
            tolerances[self._agent.row] = tolerance
            self._ctx.apply(SetParameter("goal_tolerance", tolerances))

    def _setting(self, name: str) -> Steps:
        answer = yield from self._call(self._settings, names=[name])
        return answer.values[0] if answer and answer.values else None

    def _send_goals(self) -> Steps:
        """Until Nav2 fails to take one."""
        handle = self._result = None
        while True:
            state, row = self._ctx.sim.state, self._agent.row
            goal = float(state.goal_x[row]), float(state.goal_y[row])
            if math.isnan(goal[0]):
                if handle and self._result:
                    handle.cancel_goal_async()
                self.sent = self._result = None
            elif goal != self.sent:
                if self._tolerance:
                    self._judge_by(self._tolerance)
                if goal == self._ctx.topic_goals.get(self._agent.id):  # Nav2 has read it too
                    self._result = None
                elif handle := (yield from self._send(goal)):
                    self._result = handle.get_result_async()
                else:
                    return
                self.sent = goal
            if self._result and self._result.done():
                self._report(self._result.result().status)
                self._result = None
            yield

    def _send(self, goal: tuple[float, float]) -> Steps:
        """A scenario's goal has no heading, so this is the bearing from the robot."""
        state, agent, request = self._ctx.sim.state, self._agent, NavigateToPose.Goal()
        bearing = math.atan2(goal[1] - state.y[agent.row], goal[0] - state.x[agent.row])
        request.pose.header.frame_id, pose = MAP_FRAME, request.pose.pose
        pose.position.x, pose.position.y = goal
        pose.orientation.z, pose.orientation.w = math.sin(bearing / 2), math.cos(bearing / 2)
        if not self._navigate.server_is_ready():
            return None
        future = self._navigate.send_goal_async(request)
        yield from _wait(PATIENCE, future.done)
        if not (future.done() and future.result().accepted):
            return None
        self._ctx.log.info(f"Nav2 takes {agent.name} to ({goal[0]:g}, {goal[1]:g}).")
        self._bridge.served.add(agent.id)
        if self._ctx.sim.scenario.touches_wall(agent.spec, *goal, bearing):
            self._ctx.log.warning(f"{agent.name} would touch a wall at its goal.")
        return future.result()

    def _left(self) -> float:
        state, row = self._ctx.sim.state, self._agent.row
        return math.hypot(state.goal_x[row] - state.x[row], state.goal_y[row] - state.y[row])

    def report_unfinished(self) -> None:
        if self._result and not self._result.done():
            name, left = self._agent.name, self._left()
            self._ctx.log.info(f"Nav2 was still driving {name}, with {left:.2f} m to go.")

    def _report(self, status: int) -> None:
        agent, left = self._agent, self._left()
        if status == GoalStatus.STATUS_SUCCEEDED:
            self._ctx.log.info(f"Nav2 has finished, with {agent.name} {left:.2f} m from its goal.")
            estimated = self._tolerance and not self._ctx.settings.publish_map_to_odom
            if estimated and self._tolerance < left < self._tolerance + ESTIMATE_ERROR:
                self._judge_by(self._tolerance + ESTIMATE_ERROR)
        else:
            self._ctx.log.warning(f"Nav2 has given up, with {agent.name} {left:.2f} m to go.")

    def _call(self, client: Any, **fields: Any) -> Steps:
        """The response, or None if there is none in time."""
        yield from _wait(PATIENCE, client.service_is_ready)
        if not client.service_is_ready():
            return None
        future = client.call_async(client.srv_type.Request(**fields))
        yield from _wait(PATIENCE, future.done)
        if future.done():
            return future.result()
        client.remove_pending_request(future)
        return None

    def close(self) -> None:
        self._navigate.destroy()
        for client in (self._state, self._settings, *self._cancels, *self._clears):
            self._ctx.node.destroy_client(client)


class Nav2Bridge(Component):
    def __init__(self, ctx: NodeContext, initial_poses: InitialPoses | None) -> None:
        self._ctx, self.initial_poses = ctx, initial_poses
        self.stacks = PerAgent(lambda agent: _Stack(self, ctx, agent), key=lambda agent: agent.id)
        self._nodes: set[str] = set()
        self._next_look = 0.0
        self.served: set[int] = set()  # the agents whose Nav2 has been given a goal
        self._stated: set[int] = set()  # the spawned agents that have a goal_tolerance of their own
        ctx.sim.input_listeners.append(self._applied)

    def states_tolerance(self, agent: RosAgent) -> bool:
        if agent.id in self._ctx.sim.agents.spawned:
            return agent.id in self._stated
        return agent.spec.states_goal_tolerance

    def _applied(self, change: Input) -> None:
        if isinstance(change, Spawn) and change.agent.states_goal_tolerance:
            self._stated.add(int(self._ctx.sim.agents.ids[-1]))
        if isinstance(change, Goal):
            for agent, stack in self.stacks.by_namespace.values():
                if agent.id == change.id:
                    stack.sent = None

    def agents_changed(self) -> None:
        agents = (agent for agent in self._ctx.ros_agents if agent.spec.driver in COMMANDED)
        self.stacks.follow(list(filter(self._has_nav2, agents)))

    def _has_nav2(self, agent: RosAgent) -> bool:
        home = self._ctx.node.get_namespace()
        return posixpath.join(home, agent.topic(NAVIGATOR)) in self._nodes

    def on_timer(self, now: float) -> None:
        if now >= self._next_look:
            self._next_look = now + LOOK_PERIOD
            nodes = self._ctx.node.get_node_names_and_namespaces()
            self._nodes = {posixpath.join(space, name) for name, space in nodes}
            self.agents_changed()
        for _, stack in list(self.stacks.by_namespace.values()):
            stack.advance()

    def prepare_reset(self) -> Iterator[None]:
        stacks = [stack for _, stack in self.stacks.by_namespace.values()]
        for stack in stacks:
            yield from stack.stop()
        yield from _wait(DRAIN if stacks else 0.0)

    def was_reset(self) -> None:
        for _, stack in self.stacks.by_namespace.values():
            stack.was_reset()

    def is_recovering(self) -> bool:
        return any(stack.stale for _, stack in self.stacks.by_namespace.values())

    def close(self) -> None:
        ctx = self._ctx
        for agent, stack in self.stacks.by_namespace.values():
            stack.report_unfinished()
            served = agent.id in self.served or agent.id in ctx.topic_goals
            if not served and math.isfinite(ctx.sim.state.goal_x[agent.row]):
                ctx.log.warning(
                    f"Nav2 never became active for {agent.name}, so it was not sent its goal. "
                    "Its log says what it has waited for, such as a scan."
                )
