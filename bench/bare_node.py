"""As a program, the middleware alone: it sends and takes the node's messages, and does no more.

It has the node's profile, flow control and QoS. Its messages are packed once, and only their stamps
change. Commands are taken and counted, but not read.
"""

from __future__ import annotations

import gc
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseArray, Twist
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from std_srvs.srv import SetBool

from unisim_ros import Scenario, Simulation
from unisim_ros.msg import FleetCommand, FleetState
from unisim_ros.ros.harness import READY
from unisim_ros.ros.runtime import allocator, transport
from unisim_ros.ros.runtime.endpoints import AGENT_DEPTH
from unisim_ros.ros.runtime.flow_control import FlowControl
from unisim_ros.ros.runtime.loop import fastest_executor
from unisim_ros.ros.runtime.polling import PollingNode
from unisim_ros.srv import Step
from unisim_ros.wire import cdr, messages

_AFTER_STAMP = 12  # bytes


class BareNode(PollingNode):
    def __init__(self) -> None:
        super().__init__("unisim")
        self._paused, self._steps, self._received, self._delay = True, 0, 0, 0.0
        self._outputs: list[tuple[Any, bytes]] = []
        self._inputs: list[tuple[Any, type]] = []
        self._flow = FlowControl(self.context.get_domain_id())
        self._reports = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_service(SetBool, "unisim/pause", self._pause)
        self.create_service(Step, "unisim/step", self._tell_steps)

    def offer(self, scenario: Scenario) -> None:
        self._dt, (crowd,) = scenario.dt, scenario.crowds
        if crowd.agent.topics:
            for name in (f"agent_{agent}" for agent in range(crowd.count)):
                odometry = Odometry(child_frame_id="base_footprint")
                odometry.header.frame_id = "odom"
                self._output(Odometry, f"{name}/odom", AGENT_DEPTH, serialize_message(odometry))
                self._input(Twist, f"{name}/cmd_vel", 100)
        else:
            sim, depth = Simulation(scenario, "cpu"), max(2, 500_000 // crowd.count)
            self._output(PoseArray, "unisim/poses", depth, messages.pose_array(sim))
            self._output(FleetState, "unisim/state", depth, messages.fleet_state(sim, 0))
            self._input(FleetCommand, "unisim/commands", 10)

    def _output(self, kind: type, topic: str, depth: int, message: bytes) -> None:
        publisher = self.create_publisher(kind, topic, depth)
        self._outputs.append((publisher.handle, message[_AFTER_STAMP:]))

    def _input(self, kind: type, topic: str, depth: int) -> None:
        subscription = self.create_subscription(kind, topic, lambda _: None, depth, raw=True)
        self.polled.add(subscription)
        self._inputs.append((subscription.handle.take_message, kind))

    def _pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._paused, self._due = request.data, time.monotonic()
        return response

    def _tell_steps(self, _: Step.Request, response: Step.Response) -> Step.Response:
        response.success, response.state.step = True, self._steps
        return response

    def _exchange(self) -> None:
        for take, kind in self._inputs:
            while take(kind, True):
                self._received += 1
        prefix = cdr.LITTLE_ENDIAN + cdr.stamp(round(self._steps * self._dt * 1e9))
        self._flow.begin_round()
        for publisher, rest in self._outputs:
            self._flow.before_sending(len(rest))
            publisher.publish_raw(prefix + rest)

    def run(self) -> None:
        executor, reported = fastest_executor(), 0.0
        executor.add_node(self)
        while True:
            executor.spin_once(0.05 if self._paused else max(0, self._due - time.monotonic()))
            now = time.monotonic()
            if not self._paused and now >= self._due:
                self._delay = max(self._delay, now - self._due)
                self._steps, self._due = self._steps + 1, max(self._due, now - 0.25) + self._dt
                self._exchange()
            if now > reported + 1:
                if self._paused:
                    self._exchange()
                found = {"commands_received": self._received, "longest_delay_ms": 1e3 * self._delay}
                values = [KeyValue(key=key, value=f"{value:.0f}") for key, value in found.items()]
                self._reports.publish(DiagnosticArray(status=[DiagnosticStatus(values=values)]))
                reported = now


def main() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGINT, signal.SIGTERM))
    node = transport.start(sys.argv, BareNode)
    scenario = Scenario.load(node.declare_parameter("scenario", "").value)
    transport.fit(node, scenario)
    node.offer(scenario)
    gc.freeze()
    allocator.keep_freed_memory(scenario.agent_count)
    print(READY, flush=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        node.run()
    node.context.try_shutdown()


if __name__ == "__main__":
    main()
