"""The node's loop: serve ROS, and step when the time has come."""

from __future__ import annotations

import time

from rclpy.context import Context
from rclpy.executors import Executor, SingleThreadedExecutor

from unisim_ros.ros.world import TICK, World

MAX_CATCH_UP = 0.25  # s of real time that late steps may win back; the rest is lost for good
MAX_DRAIN = 0.02  # s of real time for waiting messages, so that a flood cannot stop the steps
MESSAGES_EACH = 2  # for each agent with topics, that are taken however long they take


def fastest_executor(context: Context | None = None) -> Executor:
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


def spin_once(executor: Executor, timeout: float) -> None:
    """Like the executor's own, but a client that left before its answer is no error."""
    try:
        executor.spin_once(timeout_sec=timeout)
    except RuntimeError as error:
        if "failed to send response" not in str(error).lower():
            raise


def _serve(world: World, executor: Executor, timeout: float, held: bool) -> None:
    """Wait up to `timeout` for one callback, then take the messages that are already there."""
    # The plain executor returns empty-handed once between two looks at the subscriptions.
    patience = 2 if isinstance(executor, SingleThreadedExecutor) else 1
    handled = world.handled
    spin_once(executor, timeout)
    if held and not world.held():  # a look that finds nothing would cost as much as the step
        return
    misses = int(world.handled == handled)
    give_up = time.monotonic() + MAX_DRAIN
    # On a slow machine, one command for each agent may take longer than that, and is no flood.
    expected = handled + MESSAGES_EACH * len(world.members)
    while misses < patience and (world.handled < expected or time.monotonic() < give_up):
        handled = world.handled
        spin_once(executor, 0.0)
        misses = misses + 1 if world.handled == handled else 0


def run(world: World, executor: Executor) -> None:
    """Run until a part or a signal asks to exit."""
    last = time.monotonic()  # when the latest step was due
    waiting, period = False, _period(world)
    while world.exit_status is None:
        held = world.held()
        stopped = world.paused or held
        waiting = waiting or stopped
        wait = TICK if stopped else last + _period(world) - time.monotonic()
        _serve(world, executor, min(max(wait, 0.0), TICK), held)
        world.attend()
        if world.paused or world.held() or world.exit_status is not None:
            continue
        now, before, period = time.monotonic(), period, _period(world)
        waiting = waiting or period != before  # a new pace owes nothing to the old one
        late = now - (last + period)
        if late < 0:
            waiting = False
            continue
        if waiting or not period:  # time that stood still on purpose is not made up for
            last = now
        else:
            world.longest_delay = max(world.longest_delay, late)
            world.time_lost += max(0.0, late - MAX_CATCH_UP)
            last = now - min(late, MAX_CATCH_UP)
        waiting = False
        world.advance()


def _period(world: World) -> float:
    factor = world.settings.real_time_factor
    return world.sim.dt / factor if factor else 0.0
