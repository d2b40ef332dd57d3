"""The executable `simulator`: starts the node, runs its loop, and sets the exit status."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

from unisim_ros.ros.installation import check_node_can_run
from unisim_ros.streams import discard, open_standard_streams

BAD_INPUT = 2
SHUTDOWN_TIMEOUT = 2.0  # s of real time for taking the topics out of the ROS graph


def main(argv: Sequence[str] | None = None) -> int:
    """Run the node. Returns 0 after Ctrl-C, 1 when the run has failed, and 2 on bad input."""
    open_standard_streams()
    early: list[int] = []  # signals that come before the parameters say what they mean
    _on_signals(lambda number, _: early.append(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGINT, signal.SIGTERM))  # after `fit`
    try:
        check_node_can_run()
    except ValueError as error:
        print(f"simulator: {error}", file=sys.stderr)
        return BAD_INPUT
    return _run(list(sys.argv if argv is None else argv), early)


def _on_signals(handler: Callable[[int, Any], object] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _run(argv: list[str], early: list[int]) -> int:
    # Imported here because it takes long enough for a Ctrl-C to land in it.
    import rclpy
    from rclpy.exceptions import NameValidationException

    from unisim_ros.ros.node import SimulatorNode
    from unisim_ros.ros.runtime import allocator, loop, transport

    # A query's Python code must hand the interpreter back to the stepping thread promptly.
    sys.setswitchinterval(2e-4)
    try:
        node = transport.start(argv, SimulatorNode)
    except (RuntimeError, ValueError, NameValidationException) as error:
        print(f"simulator: {error}", file=sys.stderr)
        return BAD_INPUT
    executor, ctx, status = loop.fastest_executor(), None, BAD_INPUT
    try:
        try:
            settings = node.declare_settings()
            _on_signals(signal.default_int_handler)
            if early:
                raise KeyboardInterrupt
            ctx = node.load(settings, lambda scenario: transport.fit(node, scenario))
            _on_signals(lambda *_: ctx.exit(0))
        except (ValueError, NameValidationException) as error:
            node.get_logger().error(str(error))
        except KeyboardInterrupt:  # while starting; from then on, signals end the loop
            status = int(bool(settings.duration or settings.junit or settings.replay_live))
        else:
            executor.add_node(node)
            gc.freeze()  # or each full collection would go through every topic's objects
            allocator.keep_freed_memory(len(ctx.sim.agents))
            loop.run(ctx, executor)
            status = 0
    finally:
        _on_signals(signal.SIG_IGN)  # a terminal and a launch file each pass on the same Ctrl-C
        if status and node.ctx:  # or the verdict would be a pass of what had been run so far
            node.ctx.exit(1)
        node.close()
        executor.shutdown()
    if ctx:
        status = ctx.exit_status or 0
    # To remove one topic, the middleware goes through all others. Other nodes will forget those
    # that are left when the time is up.
    try:
        sys.stdout.flush()  # what plugins have printed
    except OSError:
        discard(sys.stdout)
    watchdog = threading.Timer(SHUTDOWN_TIMEOUT, os._exit, [status])
    watchdog.start()
    node.destroy_node()
    rclpy.try_shutdown()
    watchdog.cancel()
    return status


if __name__ == "__main__":
    sys.exit(main())
