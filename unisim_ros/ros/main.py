"""The executable `simulator`."""

from __future__ import annotations

import gc
import signal
import sys
from collections.abc import Sequence

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run the node. Returns 0 after Ctrl-C, 1 when the run has failed, and 2 on bad input."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        return _run(list(sys.argv if argv is None else argv))
    except KeyboardInterrupt:  # while starting; from then on, signals end the loop
        return 0


def _run(argv: list[str]) -> int:
    # Imported here because it takes long enough for a Ctrl-C to land in it.
    import rclpy
    from rclpy.exceptions import NameValidationException
    from rclpy.signals import SignalHandlerOptions

    from unisim_ros.ros import fast_dds, pacing
    from unisim_ros.ros.node import SimulatorNode

    # A query's Python code must hand the interpreter back to the stepping thread promptly.
    sys.setswitchinterval(2e-4)
    try:
        # rclpy's own handlers would end the context under a step or a query.
        rclpy.init(args=argv, signal_handler_options=SignalHandlerOptions.NO)
        fast_dds.time_agent_topics()
        node = SimulatorNode()
    except (RuntimeError, ValueError, NameValidationException) as error:
        print(f"simulator: {error}", file=sys.stderr)
        return BAD_INPUT
    executor = pacing.fastest_executor()
    try:
        try:
            world = node.load()
        except (ValueError, NameValidationException) as error:
            node.get_logger().error(str(error))
            return BAD_INPUT
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: world.exit(0))
        executor.add_node(node)
        gc.freeze()  # or each full collection would go through every topic's objects
        pacing.run(world, executor)
    finally:
        # A terminal and a launch file each pass on the same Ctrl-C.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        node.close()
        executor.shutdown()
        node.destroy_node()
        rclpy.try_shutdown()
    return world.exit_status or 0


if __name__ == "__main__":
    sys.exit(main())
