#!/usr/bin/env python3
"""Drives one agent to a goal on the map with what a real robot has: scan, odom and TF.

It heads for the free direction that is nearest to the goal's, so a dead end traps it.

python examples/reactive_planner.py robot1 2 0.5
"""

import argparse
import math
from typing import Any, NamedTuple

import numpy as np
import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

TOLERANCE = 0.15  # m
SPEED = 0.5  # m/s
LOOK_AHEAD = 1.0  # m
MARGIN = 0.08  # m
DIRECTIONS = np.linspace(-math.pi, math.pi, 72, endpoint=False)  # in the body frame


class Pose(NamedTuple):
    """A frame within its parent. Points in the plane are complex numbers."""

    origin: complex
    turn: complex

    @classmethod
    def read(cls, position: Any, rotation: Any) -> "Pose":
        return cls(complex(position.x, position.y), complex(rotation.w, rotation.z) ** 2)

    def to_parent(self, points: Any) -> Any:
        return self.origin + self.turn * points

    def from_parent(self, points: Any) -> Any:
        return (points - self.origin) / self.turn


def steer(goal: complex, obstacles: np.ndarray, radius: float) -> tuple[float, float]:
    """v and omega, from a goal and obstacle points in the body frame."""
    seen = obstacles[None, :] * np.exp(-1j * DIRECTIONS)[:, None]

    def free_way(half_width: float) -> np.ndarray:
        in_lane = (seen.real > 0) & (abs(seen.imag) < half_width)
        touch = seen.real - np.sqrt(np.maximum(half_width**2 - seen.imag**2, 0))
        return np.where(in_lane, touch, np.inf).min(axis=1, initial=np.inf)

    needed = min(LOOK_AHEAD, abs(goal))
    blocked = 1 - np.clip(free_way(radius + MARGIN) / needed, 0, 1)
    detour = abs(np.angle(np.exp(1j * DIRECTIONS) / goal))
    # A small price on turning keeps it from dithering between the two sides of an obstacle.
    best = DIRECTIONS[np.argmin(detour + 5 * blocked + 0.3 * abs(DIRECTIONS))]
    ahead = free_way(radius + MARGIN / 2)[len(DIRECTIONS) // 2]
    v = max(0.0, min(SPEED, ahead, abs(goal))) * max(0.0, math.cos(best)) ** 3
    return float(v), float(np.clip(3 * best, -2, 2))


class ReactivePlanner(Node):
    def __init__(self, agent: str, goal: complex, radius: float, stamped: bool) -> None:
        super().__init__("reactive_planner", namespace=agent)
        self.goal, self.radius, self.stamped = goal, radius, stamped
        self.arrived = False
        self.frames: dict[str, tuple[str, Pose]] = {}  # by name: its parent, and its pose there
        self.scan: LaserScan | None = None
        self.track: dict[tuple[int, int], Pose] = {}  # recent odometry, by stamp
        self.obstacles: np.ndarray | None = None  # in the frame odom
        self.command = self.create_publisher(TwistStamped if stamped else Twist, "cmd_vel", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(TFMessage, "tf_static", self.on_tf, latched)
        self.create_subscription(TFMessage, "tf", self.on_tf, 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)
        self.create_subscription(Odometry, "odom", self.on_odometry, 10)

    def on_tf(self, message: TFMessage) -> None:
        for link in message.transforms:
            pose = Pose.read(link.transform.translation, link.transform.rotation)
            self.frames[link.child_frame_id] = (link.header.frame_id, pose)

    def on_scan(self, scan: LaserScan) -> None:
        self.scan = scan

    def on_odometry(self, odometry: Odometry) -> None:
        stamp = odometry.header.stamp
        pose = Pose.read(odometry.pose.pose.position, odometry.pose.pose.orientation)
        self.track = {**dict(list(self.track.items())[-50:]), (stamp.sec, stamp.nanosec): pose}
        self.place_scan(odometry.child_frame_id)
        command = TwistStamped()
        command.header.stamp = stamp  # in lockstep, this says which state it answers
        if self.obstacles is not None and odometry.header.frame_id in self.frames:
            goal = pose.from_parent(self.frames[odometry.header.frame_id][1].from_parent(self.goal))
            self.arrived = abs(goal) < TOLERANCE
            if not self.arrived:
                v, omega = steer(goal, pose.from_parent(self.obstacles), self.radius)
                command.twist.linear.x, command.twist.angular.z = v, omega
        self.command.publish(command if self.stamped else command.twist)

    def place_scan(self, base: str) -> None:
        """Move the latest scan into the frame odom, by the pose at its own stamp."""
        scan = self.scan
        if scan is None or (scan.header.stamp.sec, scan.header.stamp.nanosec) not in self.track:
            return
        ranges = np.array(scan.ranges)
        beams = np.flatnonzero(np.isfinite(ranges))
        points = ranges[beams] * np.exp(1j * (scan.angle_min + scan.angle_increment * beams))
        frame = scan.header.frame_id
        while frame != base:
            if frame not in self.frames:
                return
            frame, mount = self.frames[frame]
            points = mount.to_parent(points)
        then = self.track[scan.header.stamp.sec, scan.header.stamp.nanosec]
        self.obstacles = then.to_parent(points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", help="its name, behind the simulator's namespace if it has one")
    parser.add_argument("x", type=float)
    parser.add_argument("y", type=float)
    parser.add_argument("--radius", type=float, default=0.25, help="of the robot, m")
    parser.add_argument("--stamped", action="store_true", help="for stamped_cmd_vel:=true")
    arguments = parser.parse_args()
    rclpy.init()
    goal = complex(arguments.x, arguments.y)
    planner = ReactivePlanner(arguments.agent, goal, arguments.radius, arguments.stamped)
    try:
        while rclpy.ok() and not planner.arrived:
            rclpy.spin_once(planner)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        return
    if planner.arrived:
        print(f"{arguments.agent} has arrived")


if __name__ == "__main__":
    main()
