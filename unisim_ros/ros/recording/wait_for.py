"""Sees that the planners are there: before simulated time starts, and when the run ends."""

from __future__ import annotations

import time

import numpy as np

from unisim_ros.engine.inputs import Act, Command, Input
from unisim_ros.recording.agent_names import present
from unisim_ros.ros.parameters import split_names
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.patience import Patience
from unisim_ros.ros.subscribers.commands import TOPICS, topic_of
from unisim_ros.scenario.schema.drivers import COMMANDED

# A discovered node may not be matched yet: Fast DDS repeats a lost announcement only after 3 s.
SETTLING = 3.5  # s of real time
NO_PLANNERS = ("launch_ros", "rviz", "rosbag2", "_ros2cli_daemon")  # nodes, by how they begin


class RequireCommand(Component):
    """A robot whose planner has the wrong topic stands still, and so meets most expectations."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx

    def close(self) -> None:
        ctx = self._ctx
        if ctx.commands_received or ctx.services.arrivals or not ctx.steps_taken:
            return
        for agent in ctx.ros_agents:
            if agent.spec.driver in COMMANDED and agent.spec.command is None:
                kind = "TwistStamped" if ctx.settings.stamped_cmd_vel else "Twist"
                topic = ctx.node.resolve_topic_name(agent.command_topic)
                ctx.log.error(
                    f"No planner has sent a command. {agent.name} takes {kind} on {topic}. "
                    "If it is meant to stand still, set require_command:=false."
                )
                ctx.exit(1)
                return


class WaitForGraph(Component):
    """Waits for any other node, and then until nodes, topics and services stop appearing."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._began = self._changed = time.monotonic()
        self._graph: object = None
        self._blocking = True

    def blocks_stepping(self) -> bool:
        return self._blocking

    def on_timer(self, now: float) -> None:
        if not self._blocking:
            return
        ctx, node = self._ctx, self._ctx.node
        own = node.get_name(), node.get_namespace()
        others = set(node.get_node_names_and_namespaces()) - {own}
        graph = others, node.get_topic_names_and_types(), node.get_service_names_and_types()
        if graph != self._graph:
            self._graph, self._changed = graph, now
        expired = 0 < ctx.settings.wait_timeout <= now - self._began
        if any(not name.startswith(NO_PLANNERS) for name, _ in others):
            self._blocking = not expired and now - self._changed < ctx.settings.wait_for_graph
        elif expired:
            ctx.log.error(f"No other node has appeared in {now - self._began:.0f} s.")
            ctx.exit(1)


class WaitFor(Component):
    """An agent's name stands for a publisher of its commands, and any other name for a node.

    When all are there, time starts after SETTLING, or as soon as each has sent a command.
    """

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._missing = split_names(ctx.settings.wait_for)
        self._patience = Patience(ctx, "wait_for")
        self._blocking = True
        self._silent = set(self._missing) - set(split_names(ctx.settings.lockstep))
        ctx.sim.input_listeners.append(self._applied)

    def _applied(self, change: Input) -> None:
        if self._blocking and isinstance(change, Command | Act):
            agents = present(self._ctx.sim, self._silent)
            self._silent -= {name for name, agent in agents.items() if np.isin(agent, change.ids)}

    def blocks_stepping(self) -> bool:
        return self._blocking

    def on_timer(self, now: float) -> None:
        if not self._missing:
            self._blocking &= bool(self._silent) and now - self._patience.since < SETTLING
            return
        ctx = self._ctx
        self._missing = [name for name in self._missing if not self._is_there(name)]
        if not self._missing or ctx.paused:
            self._patience.since = now
            return
        self._patience.check(now, ctx.settings.wait_timeout, self._describe_wait)

    def _describe_wait(self, waited: float) -> str:
        return f"Waited {waited:.1f} s for {', '.join(map(self._describe, self._missing))}"

    def _topics(self, name: str) -> list[str]:
        """Where this agent's commands may come from. Empty if no agent has that name."""
        ctx = self._ctx
        agents = [agent for agent in ctx.ros_agents if agent.name == name]
        topics = []
        for kind in (Command, Act) if present(ctx.sim, [name]) else ():
            topics += [*(topic_of(kind, agent) for agent in agents), TOPICS[kind][1]]
        return [ctx.node.resolve_topic_name(topic) for topic in topics]

    def _is_there(self, name: str) -> bool:
        node = self._ctx.node
        if topics := self._topics(name):
            return any(map(node.count_publishers, topics))
        nodes = node.get_node_names_and_namespaces()
        whole = [f"{namespace.rstrip('/')}/{short}" for short, namespace in nodes]
        return name in whole or any(found.endswith(f"/{name}") for found in whole)

    def _describe(self, name: str) -> str:
        topics = self._topics(name)
        return f"a publisher of {' or '.join(topics)}" if topics else f"a node named {name}"
