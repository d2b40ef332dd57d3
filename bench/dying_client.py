"""Bad clients for the soak. As a program, one that reads, commands, asks and then ends badly."""

from __future__ import annotations

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import rclpy
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState, LaserScan
from std_msgs.msg import Bool, String
from visualization_msgs.msg import MarkerArray

from unisim_ros.msg import CollisionArray, EventArray, FleetState, Recording
from unisim_ros.ros.client import Client
from unisim_ros.ros.harness import Simulator
from unisim_ros.srv import FirstCollision, Step

STATES_TO_READ = 20
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Hoarder:
    """A reliable reader that wants every state, tick and odometry, and takes none.

    DDS goes on acknowledging for a reader that keeps only the last few. This one fills up, and
    from then on asks for each message again without accepting it. Those repeats crowd out all else
    that is sent to its context, so it has one of its own.
    """

    def __init__(self, simulator: Simulator) -> None:
        self._client = Client(simulator, "hoarder")
        qos = QoSProfile(history=HistoryPolicy.KEEP_ALL)
        subscribe = self._client.node.create_subscription
        self._states = subscribe(FleetState, "unisim/state", print, qos)
        subscribe(Clock, "/clock", print, qos)
        subscribe(Odometry, "robot0/odom", print, qos)

    def count(self) -> int:
        """How many states it has accepted. This empties it."""
        return sum(
            1 for _ in iter(lambda: self._states.handle.take_message(FleetState, True), None)
        )

    def close(self) -> None:
        self._client.close()


def shared_memory() -> list[str]:
    """The files of this process's own Fast DDS segment, which stay behind when it is killed."""
    held = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
    locks = [path for path in held if re.fullmatch(r"/dev/shm/fast[a-z]+_[0-9a-f]+_el", path)]
    return [*locks, *(lock.removesuffix("_el") for lock in locks)]


def main(ending: str) -> None:
    """`killed` dies with requests open, and `frozen` stops as a process.

    `deaf` only stops reading, and leaves in good order when it is interrupted.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rclpy.init(args=[])
    node = rclpy.create_node("dying_client")
    states: list[bytes] = []
    node.create_subscription(FleetState, "unisim/state", lambda m: states.append(m), 1, raw=True)
    for kind, topic, qos in (
        (Clock, "/clock", 1),
        (CollisionArray, "unisim/collisions", LATCHED),
        (MarkerArray, "unisim/markers", 1),
        (Recording, "unisim/recording/steps", LATCHED),
        (Odometry, "robot0/odom", 1),
        (LaserScan, "robot0/scan", qos_profile_sensor_data),
        (LaserScan, "robot0/scan_rear", 1),
        (Imu, "robot0/imu", 1),
        (JointState, "robot0/joint_states", 1),
        (String, "guest0/robot_description", LATCHED),
        (Bool, "robot0/bumper", 1),
        (EventArray, "unisim/events", 1),
    ):
        node.create_subscription(kind, topic, lambda _: None, qos, raw=True)
    commands = node.create_publisher(Twist, "robot0/cmd_vel", 1)
    requests = [
        (node.create_client(Step, "unisim/step"), Step.Request(steps=0)),
        (node.create_client(FirstCollision, "unisim/first_collision"), FirstCollision.Request()),
    ]
    while len(states) < STATES_TO_READ:
        rclpy.spin_once(node)
    commands.publish(Twist(linear=Vector3(x=0.5)))
    for client, request in requests * 3:
        client.call_async(request)
    print(*shared_memory(), sep="\n", flush=True)
    if ending == "deaf":
        with suppress(KeyboardInterrupt):
            time.sleep(3600)
        node.destroy_node()
        rclpy.try_shutdown()
        return
    os.kill(os.getpid(), signal.SIGKILL if ending == "killed" else signal.SIGSTOP)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # the soak may end before this has connected
        main(sys.argv[1])
