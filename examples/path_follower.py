#!/usr/bin/env python3
"""Follows the latest nav_msgs/Path on `plan`, and stops at its end. It takes `odom` to be in `map`.

python examples/path_follower.py --ros-args -r __ns:=/mine -r plan:=fleet_plan
"""

import cmath
import contextlib

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry, Path
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

SPEED, BRAKING, TURN_RATE = 1.0, 0.7, 3.0  # m/s, m/s^2, rad/s
NEAR = 0.15  # m, within which a point of the path is behind it


class PathFollower(Node):
    def __init__(self) -> None:
        super().__init__("path_follower")
        self.points: list[complex] = []
        self.command = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Path, "plan", self.on_path, 1)
        self.create_subscription(Odometry, "odom", self.on_odometry, 1)

    def on_path(self, path: Path) -> None:
        self.points = [complex(p.pose.position.x, p.pose.position.y) for p in path.poses]

    def on_odometry(self, odometry: Odometry) -> None:
        pose, twist = odometry.pose.pose, Twist()
        here = complex(pose.position.x, pose.position.y)
        heading = complex(pose.orientation.w, pose.orientation.z) ** 2
        while self.points and abs(self.points[0] - here) < NEAR * (1 if self.points[1:] else 0.2):
            del self.points[0]
        if self.points:
            ahead = [(point - here) / heading for point in self.points]  # in the body frame
            error = cmath.phase(ahead[0])
            straight = max([abs(ahead[0]), *(p.real for p in ahead if abs(p.imag) < NEAR)])
            speed = min(SPEED, (2 * BRAKING * straight) ** 0.5, 3 * straight)
            twist.linear.x = speed * max(0.0, 1 - 2 * abs(error))
            twist.angular.z = max(-TURN_RATE, min(TURN_RATE, 4 * error))
        self.command.publish(twist)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(PathFollower())
