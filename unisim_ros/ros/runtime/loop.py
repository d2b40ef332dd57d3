"""The node's main loop: serve ROS until a step is due, then take inputs, step and publish."""

from __future__ import annotations

import time

from rclpy.context import Context
from rclpy.executors import Executor, SingleThreadedExecutor

from unisim_ros.ros.runtime.context import TIMER_PERIOD, NodeContext

MAX_CATCH_UP = 0.25  # s of real time that late steps may win back; the rest is lost for good
MAX_DRAIN = 0.02  # s of real time for waiting messages, so that a flood cannot stop the steps
EVENT_GAP = 1.0  # s of real time between a SingleThreadedExecutor's checks of QoS events


def fastest_executor(context: Context | None = None) -> Executor:
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


def run(ctx: NodeContext, executor: Executor) -> None:
    """Runs until a component or a signal asks to exit."""
    schedule = StepSchedule(ctx)
    next_events = time.monotonic()
    while ctx.exit_status is None:
        blocked = ctx.is_blocked()
        wait = schedule.time_to_wait(stopped=ctx.paused or blocked)
        if isinstance(executor, SingleThreadedExecutor):  # which visits every handler each time
            now = time.monotonic()
            ctx.node.shows_events = now >= next_events
            if ctx.node.shows_events:
                wait, next_events = 0.0, now + EVENT_GAP
        _spin(ctx, executor, wait, blocked)
        ctx.run_pending()
        if _may_step(ctx) and schedule.claim_step():
            ctx.take_messages()
            ctx.step_and_publish()


def _may_step(ctx: NodeContext) -> bool:
    return not (ctx.paused or ctx.is_blocked() or ctx.services.busy) and ctx.exit_status is None


def _spin(ctx: NodeContext, executor: Executor, timeout: float, blocked: bool) -> None:
    """Waits up to `timeout` seconds for one callback, then runs those that are already due."""
    # SingleThreadedExecutor returns once without a callback between two waits on its wait set.
    max_misses = 2 if isinstance(executor, SingleThreadedExecutor) else 1
    handled = ctx.handled + ctx.services.arrivals
    executor.spin_once(timeout_sec=timeout)
    if blocked and not ctx.is_blocked():  # a spin that finds nothing costs as much as the step
        return
    misses, give_up = 0, time.monotonic() + MAX_DRAIN
    while True:
        before, handled = handled, ctx.handled + ctx.services.arrivals
        misses = misses + 1 if handled == before else 0
        if misses == max_misses or time.monotonic() > give_up:
            return
        executor.spin_once(timeout_sec=0.0)


class StepSchedule:
    """When the next step is due in real time, by the parameter `real_time_factor`."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._last = time.monotonic()  # when the latest step was due
        self._period = self._wanted_period()
        self._restart = False  # after a pause or a new factor, lost time is not made up for

    def time_to_wait(self, stopped: bool) -> float:
        """Seconds for which the loop may sleep. `stopped` says that time is paused or blocked."""
        self._restart |= stopped or self._ctx.preparing
        if self._ctx.services.busy:
            return 0.0
        if stopped:
            return self._ctx.time_to_timer()
        return min(max(self._last + self._wanted_period() - time.monotonic(), 0.0), TIMER_PERIOD)

    def claim_step(self) -> bool:
        """Whether a step is due. If so, the caller must take it, and its lateness is counted."""
        ctx, now, period = self._ctx, time.monotonic(), self._wanted_period()
        restart = self._restart or period != self._period
        self._restart, self._period = False, period
        late = now - (self._last + period)
        if late < 0:
            return False
        if restart or not period:
            self._last = now
        else:
            ctx.longest_delay = max(ctx.longest_delay, late)
            ctx.time_lost += max(0.0, late - MAX_CATCH_UP)
            self._last = now - min(late, MAX_CATCH_UP)
        return True

    def _wanted_period(self) -> float:
        factor = self._ctx.settings.real_time_factor
        return self._ctx.sim.dt / factor if factor else 0.0
