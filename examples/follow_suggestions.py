#!/usr/bin/env python3
"""Drives every commanded robot by its suggestions, and asks each second who would collide first."""

import contextlib

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future

from unisim_ros.msg import FleetInfo
from unisim_ros.srv import FirstCollision

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Driver(Node):
    def __init__(self) -> None:
        super().__init__("driver")
        self.names = {-1: "a wall"}
        self.query = self.create_client(FirstCollision, "unisim/first_collision")
        self.create_subscription(FleetInfo, "unisim/agents", self.on_agents, LATCHED)
        self.create_timer(1.0, self.ask)

    def on_agents(self, fleet: FleetInfo) -> None:
        for id_, name, driver, topics in zip(fleet.id, fleet.name, fleet.driver, fleet.topics):
            if id_ not in self.names and driver == "command" and topics:
                command = self.create_publisher(Twist, f"{name}/cmd_vel", 10)
                # Each suggestion goes straight back. Your own planning belongs in between.
                self.create_subscription(Twist, f"{name}/suggested_vel", command.publish, 1)
            self.names[id_] = name

    def ask(self) -> None:
        """With no plans in the request, every robot keeps its latest command."""
        if len(self.names) > 1 and self.query.service_is_ready():
            request = FirstCollision.Request(horizon=3.0)
            self.query.call_async(request).add_done_callback(self.on_answer)

    def on_answer(self, future: Future) -> None:
        answer = future.result()
        if answer.collides:
            a, b = (self.names.get(id_, id_) for id_ in (answer.pairs[0].a, answer.pairs[0].b))
            print(f"Without steering, {a} would meet {b} in {answer.time:.2f} s", flush=True)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Driver())
