#!/usr/bin/env python3
"""Drives one agent to a goal, and lets the simulator keep it clear of the others.

python examples/planner.py robot1 4 2
"""

import argparse
import math

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.node import Node

TOLERANCE = 0.15  # m


class Planner(Node):
    def __init__(self, agent: str, goal_x: float, goal_y: float) -> None:
        super().__init__("planner", namespace=agent)
        self.goal_x, self.goal_y = goal_x, goal_y
        self.arrived = False
        self.desired = self.create_publisher(Twist, "desired_vel", 10)
        self.command = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(PoseStamped, "pose", self.on_pose, 1)
        self.create_subscription(Twist, "suggested_vel", self.on_suggestion, 1)

    def on_pose(self, message: PoseStamped) -> None:
        """Say where we want to go. Your own planning belongs here."""
        position, orientation = message.pose.position, message.pose.orientation
        dx, dy = self.goal_x - position.x, self.goal_y - position.y
        heading = 2 * math.atan2(orientation.z, orientation.w)
        error = math.remainder(math.atan2(dy, dx) - heading, math.tau)
        self.arrived = math.hypot(dx, dy) < TOLERANCE
        wish = Twist()
        wish.linear.x = min(0.8, math.hypot(dx, dy)) * max(0.0, math.cos(error))
        wish.angular.z = max(-2.0, min(2.0, 2 * error))
        self.desired.publish(wish)

    def on_suggestion(self, safe: Twist) -> None:
        """Drive at the nearest velocity to our wish that is safe."""
        self.command.publish(safe)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", help="its name, behind the simulator's namespace if it has one")
    parser.add_argument("x", type=float)
    parser.add_argument("y", type=float)
    arguments = parser.parse_args()
    rclpy.init()
    planner = Planner(arguments.agent, arguments.x, arguments.y)
    try:
        while rclpy.ok() and not planner.arrived:
            rclpy.spin_once(planner)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        return
    if planner.arrived:
        planner.command.publish(Twist())
        print(f"{arguments.agent} has arrived")


if __name__ == "__main__":
    main()
