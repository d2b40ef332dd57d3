"""Keeps pace with another program's /clock, such as that of `ros2 bag play --clock`."""

from __future__ import annotations

import time

from rosgraph_msgs.msg import Clock

from unisim_ros.engine import Simulation
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import Subscription
from unisim_ros.ros.runtime.patience import WARN_AFTER
from unisim_ros.ros.runtime.qos import best_effort

MAX_JUMP = 60 * 10**9  # ns; a clock that leaps further has been set, and is not caught up with


class ClockedSimulation(Simulation):
    """Stamps are in the other clock's time, or its users would discard them as too old."""

    offset_ns = 0

    @property
    def time_ns(self) -> int:
        return super().time_ns + self.offset_ns


class FollowClock(Component):
    """Takes a step whenever the clock has passed that step's end."""

    def __init__(self, ctx: NodeContext, sim: ClockedSimulation) -> None:
        self._ctx, self._sim = ctx, sim
        self._step_ns = round(sim.dt * 1e9)
        self._now: int | None = None
        self._started = self._next_check = time.monotonic()
        self._subscription = Subscription(
            ctx, Clock, "/clock", self._on_clock, best_effort(10), wakes=True
        )

    def _on_clock(self, message: Clock) -> None:
        before, now = self._now, message.clock.sec * 10**9 + message.clock.nanosec
        if now < 0:
            return
        self._now = now
        if before is None or not 0 <= now - before <= MAX_JUMP or self._ctx.paused:
            self.was_reset()

    def was_reset(self) -> None:
        if self._now is not None:
            self._sim.offset_ns += self._now - self._sim.time_ns

    def blocks_stepping(self) -> bool:
        return self._now is None or self._now < self._sim.time_ns + self._step_ns

    def on_timer(self, now: float) -> None:
        if now - self._started < WARN_AFTER or now < self._next_check:
            return
        self._next_check = now + 1.0
        if self._now is None:
            self._ctx.warn("clock", None, "Waiting for /clock; play the bag with --clock.")
        elif self._ctx.node.count_publishers(self._subscription.topic) > 1:
            text = "/clock has several publishers; keep the bag's own /clock out with --topics."
            self._ctx.warn("clock", None, text)
