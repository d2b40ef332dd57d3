#!/usr/bin/env python3
"""Starts the simulator on its sample, drives robot1 over ROS, and tells what comes back."""

import sys

from geometry_msgs.msg import PoseStamped, Twist, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import SetBool

from unisim_ros.msg import CollisionArray, FleetInfo, FleetState, Plan
from unisim_ros.ros.client import Client
from unisim_ros.ros.harness import READY, Simulator, SimulatorError
from unisim_ros.srv import FirstCollision

ROBOT = "robot1"
SPEED = 0.8  # m/s
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def seconds(message: PoseStamped) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


class Demo:
    def __init__(self, client: Client) -> None:
        self.client = client
        fleet = client.listen(FleetInfo, "unisim/agents", LATCHED).first()
        self.names = {-1: "a wall", **dict(zip(fleet.id, fleet.name, strict=True))}
        self.id = fleet.id[fleet.name.index(ROBOT)]
        self.collisions = client.listen(CollisionArray, "unisim/collisions", LATCHED)
        self.suggestions = client.listen(Twist, f"{ROBOT}/suggested_vel")
        self.poses = client.listen(PoseStamped, f"{ROBOT}/pose")
        self.cmd_vel = client.publisher(Twist, f"{ROBOT}/cmd_vel")
        self.goal = client.publisher(PoseStamped, f"{ROBOT}/goal_pose")
        self.suggestions.first()
        self.poses.first()
        self.next_report = 0.0

    def predict(self) -> None:
        print(f"\n1. unisim/first_collision: what if {ROBOT} drives straight on at {SPEED} m/s?")
        answer = self.client.call(
            FirstCollision,
            "unisim/first_collision",
            plans=[Plan(name=ROBOT, v=[SPEED], omega=[0.0])],
            horizon=10.0,
            only=[self.id],
        )
        for pair in answer.pairs:
            print(f"   {self.names[pair.a]} meets {self.names[pair.b]} after {answer.time:.2f} s")
        if not answer.collides:
            raise SimulatorError(answer.message or "the sample has nothing in the robot's way")

    def crash(self) -> None:
        print(f"\n2. Do just that, with a Twist on {ROBOT}/cmd_vel.")
        ahead = Twist(linear=Vector3(x=SPEED))
        # The prediction was for a command that holds from the first step. A suggestion starts
        # from the command, so it shows when that has arrived.
        row = self.client.step(0).state.id.index(self.id)
        while not self.client.step(0, with_suggestions=True).suggestions.v[row]:
            self.cmd_vel.publish(ahead)
        self.client.call(SetBool, "unisim/pause", data=False)
        while not self.contacts():
            self.drive(ahead)
        hit = self.contacts()[0]
        print(
            f"   unisim/collisions: {hit.name_a} met {hit.name_b} at {hit.time:.2f} s, at "
            f"({hit.point.x:.2f}, {hit.point.y:.2f}), closing at {hit.closing_speed:.2f} m/s"
        )

    def go_round(self) -> None:
        start, hit = self.poses[0].pose.position, self.contacts()[0].point
        goal = PoseStamped()
        target = goal.pose.position
        target.x, target.y = hit.x + 0.6 * (hit.x - start.x), hit.y + 0.6 * (hit.y - start.y)
        print(
            f"\n3. Back off, put ({target.x:.2f}, {target.y:.2f}) on {ROBOT}/goal_pose, "
            f"and feed {ROBOT}/suggested_vel back as the command."
        )
        self.goal.publish(goal)
        until = seconds(self.poses[-1]) + 1.5
        while seconds(self.poses[-1]) < until:
            self.drive(Twist(linear=Vector3(x=-SPEED)))
        before = len(self.contacts())
        while abs(self.position() - complex(target.x, target.y)) > 0.3:
            self.drive(self.suggestions[-1])
        state = self.client.listen(FleetState, "unisim/state").first()
        print(
            f"   Arrived at step {state.step}, with {len(self.contacts()) - before} more contacts."
        )

    def contacts(self) -> list:
        return [c for batch in self.collisions for c in batch.collisions if self.id in (c.a, c.b)]

    def position(self) -> complex:
        return complex(self.poses[-1].pose.position.x, self.poses[-1].pose.position.y)

    def drive(self, command: Twist) -> None:
        """Send a command, and wait for the next pose."""
        self.cmd_vel.publish(command)
        count = len(self.poses)
        self.client.wait_until(lambda: len(self.poses) > count, "the next pose")
        now, place, suggested = seconds(self.poses[-1]), self.position(), self.suggestions[-1]
        if now > 60:
            raise SimulatorError(f"{ROBOT} has not finished after a simulated minute")
        if now >= self.next_report:
            self.next_report = now // 1 + 1
            print(
                f"   {now:5.2f} s  pose ({place.real:5.2f}, {place.imag:5.2f})  "
                f"suggested v {suggested.linear.x:5.2f}, omega {suggested.angular.z:5.2f}"
            )


def main() -> int:
    try:
        with (
            Simulator("sample", start_paused=True, real_time_factor=2.0) as simulator,
            Client(simulator, "demo") as client,
        ):
            print(READY + simulator.wait_for_log(READY).partition(READY)[2])
            print(f"This client is another process, on ROS domain {simulator.domain.id}.")
            demo = Demo(client)
            demo.predict()
            demo.crash()
            demo.go_round()
    except SimulatorError as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print("\nNext: examples/planner.py is a planner to copy, and docs/ros.md lists every topic.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
