"""The node over real DDS, on one kernel thread, with this process as its client."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseArray, Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from std_srvs.srv import SetBool

from bench.report import table
from unisim_ros.msg import FleetCommand, FleetState
from unisim_ros.ros.client import Client
from unisim_ros.ros.harness import Simulator
from unisim_ros.ros.pacing import fastest_executor

WAREHOUSE = Path(__file__).resolve().parents[2] / "shared/data/maps/warehouse/warehouse.yaml"
DURATION = 5.0  # s of real time for each load
ROUND_TRIPS = 2000


@contextmanager
def session(
    dt: float, crowd: dict[str, Any], world: Any = None, **options: Any
) -> Iterator[Client]:
    scenario = {"dt": dt, "crowds": [crowd], **(world or {})}
    with (
        Simulator(scenario, backend="cpu", threads=1, start_paused=True, **options) as simulator,
        Client(simulator, executor=fastest_executor) as client,
    ):
        yield client


def processor_time(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Load:
    """Readers of topics that each carry one message per step."""

    def __init__(self, client: Client, dt: float) -> None:
        self.client, self.dt = client, dt
        self.counts: dict[str, int] = {}

    def read(
        self, kind: type, topic: str, qos: Any = 100, answer: Callable[[], None] | None = None
    ) -> None:
        """Messages are counted and not unpacked, so that the client is not what is measured."""

        def receive(_: bytes) -> None:
            self.counts[topic] += 1
            if answer:
                answer()

        self.counts[topic] = 0
        self.client.node.create_subscription(kind, topic, receive, qos, raw=True)

    def spin(self, duration: float) -> None:
        end = time.monotonic() + duration
        self.client.wait_until(lambda: time.monotonic() > end)

    def measure(self) -> list[str]:
        client, pid = self.client, self.client.simulator.process.pid
        client.wait_until(lambda: all(self.counts.values()), "every topic")
        client.call(SetBool, "unisim/pause", data=False)
        self.spin(1.0)

        def meters() -> np.ndarray:
            step = client.step(0).state.step
            return np.array(
                [time.monotonic(), step, sum(self.counts.values()), processor_time(pid)]
            )

        before = meters()
        self.spin(DURATION)
        elapsed, steps, received, busy = meters() - before
        return [
            f"{steps * self.dt / elapsed:.2f}",
            f"{received / elapsed:,.0f}",
            f"{received / (steps * len(self.counts)):.0%}",
            f"{busy / elapsed:.2f}",
        ]


def lidars(factor: float) -> list[str]:
    crowd = {"count": 100, "topics": True, "lidar": {"beams": 360, "range": 10, "rate": 10}}
    with session(0.1, crowd, {"map": WAREHOUSE}, real_time_factor=factor) as client:
        load = Load(client, 0.1)
        for agent in range(100):
            load.read(LaserScan, f"agent_{agent}/scan", qos_profile_sensor_data)
        return load.measure()


def fleet_topics(factor: float) -> list[str]:
    with session(0.02, {"count": 10_000, "driver": "command"}, real_time_factor=factor) as client:
        publisher = client.publisher(FleetCommand, "unisim/commands")
        command = FleetCommand(id=range(10_000), v=[0.5] * 10_000, omega=[2.0] * 10_000)
        load = Load(client, 0.02)
        load.read(PoseArray, "unisim/poses")
        load.read(FleetState, "unisim/state", answer=partial(publisher.publish, command))
        return load.measure()


def agent_topics(factor: float) -> list[str]:
    crowd = {"count": 500, "driver": "command", "topics": True}
    command = serialize_message(Twist(linear=Vector3(x=0.5), angular=Vector3(z=2.0)))
    with session(0.05, crowd, real_time_factor=factor) as client:
        load = Load(client, 0.05)
        for agent in range(500):
            publisher = client.node.create_publisher(Twist, f"agent_{agent}/cmd_vel", 1)
            load.read(Odometry, f"agent_{agent}/odom", answer=partial(publisher.publish, command))
        return load.measure()


def round_trips(lockstep: bool) -> list[str]:
    names = ",".join(f"agent_{agent}" for agent in range(10)) if lockstep else ""
    crowd = {"count": 10, "driver": "command"}
    command = FleetCommand(id=range(10), v=[0.5] * 10, omega=[2.0] * 10)
    arrivals: dict[int, float] = {}
    with session(0.05, crowd, real_time_factor=0, lockstep=names) as client:
        if lockstep:
            publisher = client.publisher(FleetCommand, "unisim/commands")

            def answer(state: FleetState) -> None:
                arrivals.setdefault(state.step, time.perf_counter())
                command.step = state.step
                publisher.publish(command)

            client.node.create_subscription(FleetState, "unisim/state", answer, 10)
            client.call(SetBool, "unisim/pause", data=False)
            client.wait_until(lambda: len(arrivals) > ROUND_TRIPS)
        while len(arrivals) <= ROUND_TRIPS:
            step = client.step(commands=command).state.step
            arrivals[step] = time.perf_counter()
    median, worst = np.percentile(1e3 * np.diff(list(arrivals.values())), [50, 99])
    return [f"{median:.2f}", f"{worst:.2f}"]


def run() -> None:
    loads: list[tuple[str, Callable[[float], list[str]], tuple[float, ...]]] = [
        ("10,000 agents at 50 Hz: poses and state out, commands in", fleet_topics, (1,)),
        ("500 agents at 20 Hz: odom out, cmd_vel in", agent_topics, (1,)),
    ]
    if WAREHOUSE.exists():
        loads.insert(0, ("100 lidars at 10 Hz on the warehouse map: scan out", lidars, (1, 0)))
    else:
        print(f"Lidars over ROS are left out, since there is no {WAREHOUSE}.\n")
    table(
        "The node, with a client in another process",
        [
            "load",
            "real-time factor asked",
            "reached",
            "messages/s",
            "received",
            "cores of the node",
        ],
        [
            [label, str(factor or "no limit"), *measure(factor)]
            for label, measure, factors in loads
            for factor in factors
        ],
    )
    table(
        "One step there and back, with 10 agents",
        ["through", "median, ms", "99th percentile, ms"],
        [["lockstep over topics", *round_trips(True)], ["unisim/step", *round_trips(False)]],
    )
