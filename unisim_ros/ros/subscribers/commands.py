"""Subscribes to `cmd_vel`, `action`, `desired_vel` and `goal_pose`, and to their fleet topics.

A Twist is decoded here, and waits as its agent's latest command. Before the next step, all waiting
commands become one `CommandBatch`, which the engine gets as the input `Command`.
"""

from __future__ import annotations

import math
from functools import partial

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from std_msgs.msg import Float64MultiArray

from unisim_ros.engine.inputs import Act, Command, Desire, Goal
from unisim_ros.msg import FleetAction, FleetCommand
from unisim_ros.ros.runtime.component import Component, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import AgentSubscriptions, PerAgent, Subscription, fleet_depth
from unisim_ros.ros.runtime.qos import reliable
from unisim_ros.ros.subscribers.command_batch import (
    AgentCommand,
    Kind,
    batch_by_kind,
    unpack,
    unpack_actions,
)
from unisim_ros.ros.subscribers.lockstep import Lockstep
from unisim_ros.scenario.schema.drivers import COMMANDED, TO_GOALS
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import MAP_FRAME

DEPTH = 100  # messages of an agent's topic that can wait for a step
TOPICS: dict[Kind, tuple[str, str]] = {  # of each agent, and of the fleet
    Command: ("cmd_vel", "unisim/commands"),
    Act: ("action", "unisim/actions"),
    Desire: ("desired_vel", "unisim/desired_velocities"),
}


def topic_of(kind: Kind, agent: RosAgent) -> str:
    return agent.command_topic if kind is Command else agent.topic(TOPICS[kind][0])


class _CommandTopics:
    """The agents' and the fleet's topics for these kinds of input. The latest command wins."""

    def __init__(
        self, ctx: NodeContext, kinds: list[Kind], lockstep: Lockstep | None = None
    ) -> None:
        self._ctx, self._lockstep = ctx, lockstep
        self._stamped = ctx.settings.stamped_cmd_vel
        self._pending: dict[int, AgentCommand] = {}
        self.subscriptions = {
            kind: PerAgent(partial(self._subscribe, kind), partial(topic_of, kind))
            for kind in kinds
        }
        self._on_lost = None if kinds == [Desire] else self._report_lost
        qos = reliable(max(10, fleet_depth(ctx)))
        for kind in kinds:  # unpacking these takes time, which is better spent between steps
            message, topic = FleetAction if kind is Act else FleetCommand, TOPICS[kind][1]
            on_fleet = partial(self._on_fleet, kind)
            Subscription(ctx, message, topic, on_fleet, qos, wakes=True, on_lost=self._on_lost)

    def _subscribe(self, kind: Kind, agent: RosAgent) -> Subscription:
        awaited = bool(self._lockstep and agent.name in self._lockstep.names)
        topic, qos = topic_of(kind, agent), reliable(DEPTH)
        if kind is Act:
            message, callback = Float64MultiArray, partial(self._on_action, agent.namespace)
        else:
            message = TwistStamped if self._stamped else Twist
            callback = partial(self._on_twist, kind, agent.namespace)
        raw, wakes = kind is not Act, awaited and kind is Command
        return Subscription(self._ctx, message, topic, callback, qos, raw, wakes, self._on_lost)

    def _report_lost(self, topic: str, count: int) -> None:
        ctx = self._ctx
        ctx.commands_lost += count
        text = f"The middleware has lost {count:,} on {topic}, and {ctx.commands_lost:,} commands"
        ctx.warn("lost", None, f"{text} in all; see Delivery in the manual's ROS page.")

    def _on_twist(self, kind: Kind, namespace: str, data: bytes) -> None:
        self._ctx.commands_received += kind is Command
        agent = self.subscriptions[kind].by_namespace[namespace][0]
        try:
            stamp, twist = cdr.read_twist(data, self._stamped)
            if not all(map(math.isfinite, twist)):
                raise ValueError("it holds NaN or infinity")
        except ValueError as error:
            text = f"Dropped a {TOPICS[kind][0]} for {agent.name}: {error}."
            self._ctx.warn("twist", (agent.name, TOPICS[kind][0]), text)
            return
        v, lateral, vertical, _, _, omega = twist
        self._take(agent, (kind, (v, omega, lateral, vertical)), stamp)

    def _on_action(self, namespace: str, message: Float64MultiArray) -> None:
        self._ctx.commands_received += 1
        agent = self.subscriptions[Act].by_namespace[namespace][0]
        commands, faults = unpack_actions(self._ctx.sim, [agent.id], message.data)
        if faults:
            self._ctx.warn(
                "action", agent.name, f"Dropped from {agent.topic('action')}: {faults[0]}."
            )
        else:
            self._take(agent, (Act, commands.rows[0].tolist()), None)

    def _take(self, agent: RosAgent, command: AgentCommand, stamp: int | None) -> None:
        if command[0] is not Desire and agent.spec.driver not in COMMANDED:
            self._report_self_driving(agent, TOPICS[command[0]][0])
        if self._lockstep and agent.id in self._lockstep.awaited:
            self._lockstep.answer_by_stamp(agent.id, stamp, command)
        else:
            self._pending[agent.id] = command

    def _report_self_driving(self, agent: RosAgent, topic: str) -> None:
        if agent.spec.driver not in TO_GOALS:
            cause, remedy = f'has "driver: {agent.spec.driver}"', "Give it"
        elif math.isfinite(self._ctx.sim.state.goal_x[agent.row]):
            cause, remedy = "drives itself to its goal", "Publish on desired_vel, or give it"
        else:
            return
        text = f'{agent.name} {cause}, so its {topic} has no effect. {remedy} "driver: command".'
        self._ctx.warn("self-driving", agent.name, text)

    def _on_fleet(self, kind: Kind, message: FleetCommand | FleetAction) -> None:
        self._ctx.commands_received += kind is not Desire
        commands, faults = unpack(self._ctx.sim, message, kind)
        for fault in faults:
            self._ctx.warn("fleet", fault, f"Dropped from {TOPICS[kind][1]}: {fault}.")
        if self._lockstep:
            commands = self._lockstep.answer_by_step(message.step, commands)
        self.flush()
        commands.apply(self._ctx)

    def flush(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, {}
            for commands in batch_by_kind(pending):
                commands.apply(self._ctx)


class Commands(Component):
    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self.lockstep = Lockstep(ctx) if ctx.settings.lockstep.strip() else None
        self._commands = _CommandTopics(ctx, [Command, Act], self.lockstep)
        self._desires = _CommandTopics(ctx, [Desire])
        self._goals = AgentSubscriptions(ctx, PoseStamped, "goal_pose", "a goal", self._on_goal)

    def agents_changed(self) -> None:
        for subscriptions in (
            *self._commands.subscriptions.values(),
            self._desires.subscriptions[Desire],
            self._goals,
        ):
            subscriptions.follow(self._ctx.ros_agents)

    def flush(self) -> None:
        self._commands.flush()
        self._desires.flush()

    def before_step(self) -> None:
        if self.lockstep:
            for commands in self.lockstep.take_answers():
                commands.apply(self._ctx)

    def _on_goal(self, agent: RosAgent, goal: PoseStamped) -> None:
        if goal.header.frame_id.lstrip("/") not in ("", MAP_FRAME):
            raise ValueError(f"its frame is {goal.header.frame_id!r} and must be {MAP_FRAME!r}")
        position = goal.pose.position
        self._ctx.apply(Goal(agent.id, position.x, position.y))
        self._ctx.topic_goals[agent.id] = position.x, position.y
        if agent.spec.driver not in TO_GOALS and not self._ctx.settings.nav2_bridge:
            self._ctx.log.info(
                f"The goal for {agent.name} steers its suggested_vel. Only an agent with "
                '"driver: suggestion" or "driver: fleet" drives to a goal by itself.',
                once=True,
            )
