"""Drops or delays the messages of the sensors that have a fault."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from unisim_ros.ros.runtime.component import Component, PublishContext, RosAgent
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import Publisher

Sensor = tuple[int, str]  # its agent's id, and its topic


@dataclass
class _DelayLine:
    """One sensor's late messages for one publisher. They keep their order, also as a lag ends."""

    waiting: deque[tuple[int, bytes]] = field(default_factory=deque)  # with the tick it is due at
    latest: bytes | None = None  # that has come out


class SensorFaults(Component):
    """It comes before the components that send through it."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._dropped: set[Sensor] = set()
        self._delays: dict[Sensor, int] = {}  # in steps
        self._lines: dict[tuple[Sensor, Publisher], _DelayLine] = {}
        self.in_force = False  # in this round of publishing, for any sensor

    def agents_changed(self) -> None:
        ids = {agent.id for agent in self._ctx.ros_agents}
        self._lines = {key: line for key, line in self._lines.items() if key[0][0] in ids}

    def was_reset(self) -> None:
        self._lines = {}

    def publish(self, pub_ctx: PublishContext) -> None:
        sim = pub_ctx.sim
        self._dropped, self._delays = set(), {}
        for fault in sim.faults():
            if fault.sensor and fault.kind == "drop_sensor":
                self._dropped.add((fault.id, fault.sensor))
            elif fault.sensor:
                self._delays[fault.id, fault.sensor] = round(fault.value / sim.dt)
        for (sensor, publisher), line in list(self._lines.items()):
            while line.waiting and line.waiting[0][0] <= sim.ticks:
                _, message = line.waiting.popleft()
                if sensor not in self._dropped:
                    publisher.publish(message)
                    line.latest = message
            if not line.waiting and sensor not in self._delays:
                del self._lines[sensor, publisher]
        self.in_force = bool(self._dropped or self._delays or self._lines)

    def affects(self, agent: RosAgent, topic: str, publisher: Publisher) -> bool:
        if not self.in_force:
            return False
        sensor = agent.id, topic
        return (
            sensor in self._dropped or sensor in self._delays or (sensor, publisher) in self._lines
        )

    def send(
        self,
        pub_ctx: PublishContext,
        agent: RosAgent,
        topic: str,
        publisher: Publisher,
        data: bytes,
    ) -> None:
        """Publishes a message from the agent's sensor on `topic`: now, later or never."""
        sensor = agent.id, topic
        if not self.affects(agent, topic, publisher):
            publisher.publish(data)
        elif sensor not in self._dropped:
            line = self._lines.setdefault((sensor, publisher), _DelayLine())
            if pub_ctx.result is not None:
                line.waiting.append((pub_ctx.sim.ticks + self._delays.get(sensor, 0), data))
            elif line.latest:  # while time stands still, nothing newer may get through
                publisher.publish(line.latest)
