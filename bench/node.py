"""The node over real DDS, on one kernel thread, with this process as its client."""

from __future__ import annotations

import os
import sys
import time
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from std_srvs.srv import SetBool

from bench.report import table
from unisim_ros.msg import FleetCommand, FleetState, Plan
from unisim_ros.ros.client import Client
from unisim_ros.ros.harness import Simulator
from unisim_ros.ros.runtime.loop import fastest_executor
from unisim_ros.srv import FirstCollision

WAREHOUSE = Path(__file__).resolve().parents[2] / "shared/data/maps/warehouse/warehouse.yaml"
DURATION = 4.0  # s of real time for each load
ROUND_TRIPS = 3000
CONNECTION_ROUNDS = 5
FLEET = 10_000
BARE = {"command": (sys.executable, "-m", "bench.bare_node")}

Row = list[object]


@contextmanager
def session(
    dt: float, crowd: dict[str, Any], world: Any = None, **options: Any
) -> Iterator[Client]:
    scenario = {"dt": dt, "crowds": [crowd], **(world or {})}
    with (
        Simulator(
            scenario, backend="cpu", threads=1, start_paused=True, timeout=120, **options
        ) as simulator,
        Client(simulator, executor=fastest_executor) as client,
    ):
        yield client


def processor_time(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Load:
    """Readers of topics that each carry one message per step, and answers to those messages."""

    def __init__(self, client: Client, dt: float) -> None:
        self.client, self.dt = client, dt
        self._stamps: list[set[bytes]] = []  # of each topic
        self._sent = self._heard_before = 0
        self._reports = client.listen(DiagnosticArray, "/diagnostics")

    def _receiver(self, answer: Callable[[], None] | None) -> Callable[[bytes], None]:
        """Only stamps are unpacked, so that the client is not what is measured."""
        stamps: set[bytes] = set()
        self._stamps.append(stamps)

        def receive(data: bytes) -> None:
            if (stamp := data[4:12]) not in stamps:  # a paused world repeats itself
                stamps.add(stamp)
                if answer and len(stamps) > 1:
                    answer()
                    self._sent += 1

        return receive

    def read(
        self, kind: type, topic: str, qos: Any = 100, answer: Callable[[], None] | None = None
    ) -> None:
        self.client.node.create_subscription(kind, topic, self._receiver(answer), qos, raw=True)

    def read_together(self, kind: type, answers: Mapping[str, Callable[[], None]]) -> None:
        """The last topic's message has all others polled, which spares the executor's work."""
        client, (*others, last) = self.client, answers
        node = rclpy.create_node("polled", context=client.context, enable_rosout=False)
        polled = [
            (node.create_subscription(kind, topic, print, 100), self._receiver(answers[topic]))
            for topic in others
        ]

        def poll() -> None:
            for subscription, receive in polled:
                while found := subscription.handle.take_message(kind, True):
                    receive(found[0])

        receive_last = self._receiver(answers[last])

        def on_last(data: bytes) -> None:
            poll()
            receive_last(data)

        client.node.create_subscription(kind, last, on_last, 100, raw=True)
        client.node.create_timer(1.0, poll)

    def _reported(self, key: str) -> list[float]:
        pairs = (pair for report in self._reports for pair in report.status[0].values)
        return [float(pair.value) for pair in pairs if pair.key == key]

    def _spin(self, duration: float, work: Callable[[], None] = lambda: None) -> None:
        end = time.monotonic() + duration

        def over() -> bool:
            work()
            return time.monotonic() > end

        self.client.wait_until(over)

    def _heard(self) -> int:
        """The node's count of commands, in its next report."""
        self._spin(0.3)
        reports = len(self._reports)
        self.client.wait_until(lambda: len(self._reports) > reports, "the node's count of commands")
        return int(self._reported("commands_received")[-1])

    def _settled(self) -> int:
        """The same, once all have arrived or nothing has moved for longer than a repeat takes."""
        counts, since = (-1, -1), 0.0
        while True:
            heard = self._heard()
            if (heard, self._sent) != counts:
                counts, since = (heard, self._sent), time.monotonic()
            elif heard - self._heard_before == self._sent or time.monotonic() - since > 4:
                return heard

    def connect(self, answers: list[Callable[[], None]]) -> None:
        """Sends them all until all arrive, since DDS drops what is sent before it has connected."""
        self.client.wait_until(lambda: all(self._stamps), "every topic")
        topics = -1  # discovery of the unused ones goes on, and would take the client's core
        while topics != (topics := len(self.client.node.get_topic_names_and_types())):
            self._spin(2.0)
        for _ in range(CONNECTION_ROUNDS):
            self._heard_before = self._heard() + len(answers)
            for answer in answers:
                answer()
            if self._heard() == self._heard_before:
                return
        raise RuntimeError("the node does not hear every publisher")

    def measure(self, work: Callable[[], None] = lambda: None) -> Row:
        """Plays for DURATION, calling `work` all the while, and then counts what was lost."""
        client, pid = self.client, self.client.simulator.process.pid
        client.wait_until(lambda: all(self._stamps) and self._reports, "every topic")
        client.call(SetBool, "unisim/pause", data=False)
        began, busy = time.monotonic(), processor_time(pid)
        self._spin(DURATION, work)
        client.call(SetBool, "unisim/pause", data=True)
        elapsed, busy = time.monotonic() - began, processor_time(pid) - busy
        # Steps come at the start of their periods, so the last has half a period to run on average.
        steps = client.step(0).state.step
        heard = self._settled() - self._heard_before
        due, got = steps * len(self._stamps), sum(len(stamps) - 1 for stamps in self._stamps)
        return [
            f"{(steps - 0.5) * self.dt / elapsed:.2f}",
            max(self._reported("longest_delay_ms")) or "-",
            f"{due - got:,} of {due:,}",
            f"{self._sent - heard:,} of {self._sent:,}" if self._sent else "-",
            f"{busy / elapsed:.2f}",
            busy / steps * 1e3,
        ]


def lidars(factor: float) -> Row:
    crowd = {"count": 100, "topics": True, "lidar": {"beams": 360, "range": 10, "rate": 10}}
    with session(0.1, crowd, {"map": WAREHOUSE}, real_time_factor=factor) as client:
        load = Load(client, 0.1)
        for agent in range(100):
            load.read(LaserScan, f"agent_{agent}/scan", qos_profile_sensor_data)
        return load.measure()


def fleet_topics(count: int, **options: Any) -> Row:
    with session(0.02, {"count": count, "driver": "command"}, **options) as client:
        publisher = client.publisher(FleetCommand, "unisim/commands", 100)
        command = FleetCommand(id=range(count), v=[0.5] * count, omega=[2.0] * count)
        load = Load(client, 0.02)
        load.read(PoseArray, "unisim/poses")
        load.read(
            FleetState,
            "unisim/state",
            answer=partial(publisher.publish, serialize_message(command)),
        )
        return load.measure()


def agent_topics(count: int, **options: Any) -> Row:
    command = serialize_message(Twist(linear=Vector3(x=0.5), angular=Vector3(z=2.0)))
    with session(0.05, {"count": count, "driver": "command", "topics": True}, **options) as client:
        load, answers = Load(client, 0.05), {}
        for agent in range(count):
            publisher = client.node.create_publisher(Twist, f"agent_{agent}/cmd_vel", 10)
            answers[f"agent_{agent}/odom"] = partial(publisher.publish, command)
        load.read_together(Odometry, answers)
        load.connect(list(answers.values()))
        return load.measure()


def live_queries(dt: float, crowd: dict[str, Any], planned: int) -> Row:
    """One query after another. Nobody collides, so each takes all of its 100 steps."""
    v, omega = array("d", [0.0] * 100), array("d", [2.0] * 100)
    plans = [Plan(id=agent, v=v, omega=omega) for agent in range(planned)]
    times: list[float] = []
    with session(dt, {"count": FLEET, **crowd}) as client:

        def ask() -> None:
            began = time.monotonic()
            answer = client.call(FirstCollision, "unisim/first_collision", plans=plans, steps=100)
            if not answer.success or answer.collides:
                raise RuntimeError(f"the query ended early: {answer}")
            times.append(time.monotonic() - began)

        load = Load(client, dt)
        load.read(FleetState, "unisim/state")
        reached, delay, lost, _, cores, _ = load.measure(ask)
    return [reached, delay, lost, cores, float(np.median(times))]


def round_trips(lockstep: bool) -> Row:
    names = ",".join(f"agent_{agent}" for agent in range(10)) if lockstep else ""
    crowd = {"count": 10, "driver": "command"}
    command = FleetCommand(id=range(10), v=[0.5] * 10, omega=[2.0] * 10)
    arrivals: dict[int, float] = {}
    with session(0.05, crowd, real_time_factor=0, lockstep=names) as client:
        if lockstep:
            publisher = client.publisher(FleetCommand, "unisim/commands")

            def answer(state: FleetState) -> None:
                if state.step:
                    arrivals.setdefault(state.step, time.perf_counter())
                command.step = state.step
                publisher.publish(command)

            client.node.create_subscription(FleetState, "unisim/state", answer, 10)
            client.call(SetBool, "unisim/pause", data=False)
            client.wait_until(lambda: len(arrivals) > ROUND_TRIPS)
        while len(arrivals) <= ROUND_TRIPS:
            step = client.step(commands=command).state.step
            arrivals[step] = time.perf_counter()
    gaps = np.diff(list(arrivals.values()))
    return [float(1 / gaps.mean()), *np.percentile(1e3 * gaps, [50, 99]).tolist()]


def start_up(robots: int) -> Row:
    agents = [{"name": f"r{k}", "x": k % 40, "y": k // 40} for k in range(robots)]
    began = time.monotonic()
    with Simulator({"agents": agents}, backend="cpu", threads=1) as simulator:
        ready, busy = time.monotonic(), processor_time(simulator.process.pid)
    return [f"{robots:,}", ready - began, busy, time.monotonic() - ready]


def beside_middleware(load: Callable[..., Row], count: int) -> Row:
    """With what a step costs `bare_node.py` under the same client, and ours as a multiple."""
    ours, bare = load(count), load(count, **BARE)
    return [*ours, bare[-1], f"{cast(float, ours[-1]) / cast(float, bare[-1]):.2f}"]


def run() -> None:
    fleet, own = "at 50 Hz: poses and state out, commands in", "at 20 Hz: odom out, cmd_vel in"
    pace = ["real-time factor", "longest delay of a step, ms"]
    columns = [*pace, "messages lost", "commands lost", "cores of the node", "its ms a step"]
    table(
        "The node, with a client in another process",
        ["load", *columns, "the middleware's alone", "ours / that"],
        [
            [f"{count:,} agents {what}", *beside_middleware(load, count)]
            for load, what, counts in (
                (fleet_topics, fleet, (10_000, 100_000)),
                (agent_topics, own, (500, 1000)),
            )
            for count in counts
        ],
    )
    if WAREHOUSE.exists():
        table(
            "100 lidars at 10 Hz on the warehouse map",
            ["asked for", *columns],
            [["3x", *lidars(3)], ["as fast as possible", *lidars(0)]],
        )
    else:
        print(f"Lidars over ROS are left out, since there is no {WAREHOUSE}.\n")
    table(
        "The node during live queries over 10,000 agents and 100 steps",
        ["world", *pace, "states lost", "cores of the node", "s per query"],
        [
            ["10 Hz, all avoiding each other, one plan", *live_queries(0.1, {}, 1)],
            ["50 Hz, a plan for each agent", *live_queries(0.02, {"driver": "command"}, FLEET)],
        ],
    )
    table(
        "One step there and back, with 10 agents",
        ["through", "steps a second", "median, ms", "99th percentile, ms"],
        [["lockstep over topics", *round_trips(True)], ["unisim/step", *round_trips(False)]],
    )
    table(
        "Starting and ending, with topics for each robot",
        ["robots", "ready after, s", "of CPU, s", "exit, s"],
        [start_up(robots) for robots in (50, 500, 1000)],
    )
