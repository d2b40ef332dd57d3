"""The soak's reader of sensors, events and markers. It holds what it heard against the replay."""

from __future__ import annotations

import math
import time
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Imu, JointState, LaserScan
from std_msgs.msg import Bool, String
from visualization_msgs.msg import Marker, MarkerArray

from unisim_ros import Simulation
from unisim_ros.engine import StepResult
from unisim_ros.msg import EventArray
from unisim_ros.ros.client import Client
from unisim_ros.ros.publishers.robot_model import Joints

Check = tuple[str, bool, str]  # the claim, whether it holds, and what was seen

SENSORS = {"scan": "lidar", "scan_rear": "lidar", "imu": "imu"}  # by topic
STAMPED = (*SENSORS, "joint_states")
KINDS_OF_EVENT = ("task_loaded", "task_done", "door_opened", "door_closed")
SCENERY = {"stations", "keep_out", "one_way", "slow"}
SETTLED = 1.0  # s after its spawn, from which a guest's topics must have found their reader
LAST_WORDS = 1.5  # s before its deletion, in which a message that was lost is not sent again
MAX_MARKER_GAP = 1.0  # s
_LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def _digest(numbers: Any) -> float:
    """One number that changes with any of these."""
    values = np.nan_to_num(np.asarray(numbers, float), posinf=-1.0, neginf=-2.0)
    return math.fsum(values * np.arange(1, len(values) + 1))


def _numbers(message: Any) -> Sequence[float]:
    if isinstance(message, LaserScan):
        return list(message.ranges)
    if isinstance(message, JointState):
        return [*message.position, *message.velocity]
    q, rates, forces = message.orientation, message.angular_velocity, message.linear_acceleration
    return [q.x, q.y, q.z, q.w, rates.x, rates.y, rates.z, forces.x, forces.y, forces.z]


class Readings:
    """The stamp and a digest of each message, by agent and topic."""

    def __init__(self) -> None:
        self._stamps: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("q"))
        self._digests: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))

    def add(self, agent: str, topic: str, time_ns: int, numbers: Any) -> None:
        self._stamps[agent, topic].append(time_ns)
        self._digests[agent, topic].append(_digest(numbers))

    def of(self, agent: str, topic: str) -> list[tuple[int, float]]:
        return list(zip(self._stamps[agent, topic], self._digests[agent, topic], strict=True))


class TopicWitness:
    """`robots` live throughout. `guests` come and go, with a robot's sensors or without."""

    def __init__(self, client: Client, robots: list[str], guests: list[str]) -> None:
        self._robots, self._guests = robots, guests
        self._heard, self._replayed = Readings(), Readings()
        self._pressed: Counter[str] = Counter()  # messages of each robot's bumper
        self._touching: Counter[str] = Counter()  # steps in the replay
        self._descriptions: dict[str, list[str]] = defaultdict(list)
        self._lives: dict[tuple[str, int], list[int]] = {}  # first and last stamp, by name and id
        self._urdf = ""
        self._events: list[tuple[Any, ...]] = []
        self._happened: list[tuple[Any, ...]] = []
        self._markers: deque[bytes] = deque(maxlen=100)  # which reach back to a DELETEALL
        self._marked, self._marker_gap, self._longest_gap = math.inf, 0.0, 0.0
        subscribe = client.node.create_subscription
        subscribe(EventArray, "unisim/events", self._on_events, 1000)
        subscribe(MarkerArray, "unisim/markers", self._on_markers, 100, raw=True)
        self._scenery = client.listen(MarkerArray, "unisim/scenery", _LATCHED)
        bumpers: set[str] = set()
        for name in (*guests, *robots):
            for topic, kind in zip(STAMPED, (LaserScan, LaserScan, Imu, JointState), strict=True):
                subscribe(kind, f"{name}/{topic}", partial(self._on_reading, name, topic), 100)
            subscribe(String, f"{name}/robot_description", partial(self._on_urdf, name), _LATCHED)
            subscribe(Bool, f"{name}/bumper", partial(self._on_bumper, name, bumpers), 100)
        client.wait_until(lambda: len(bumpers) == len(robots) and self._markers, "every topic")
        self._pressed.clear()

    def _on_reading(self, agent: str, topic: str, message: Any) -> None:
        stamp = message.header.stamp
        self._heard.add(agent, topic, stamp.sec * 10**9 + stamp.nanosec, _numbers(message))

    def _on_urdf(self, agent: str, message: String) -> None:
        self._descriptions[agent].append(message.data)

    def _on_bumper(self, agent: str, heard: set[str], message: Bool) -> None:
        heard.add(agent)
        self._pressed[agent] += message.data

    def _on_events(self, batch: EventArray) -> None:
        self._events += [(each.kind, each.a, each.b, each.time) for each in batch.events]

    def _on_markers(self, data: bytes) -> None:
        now = time.monotonic()
        self._marker_gap, self._marked = max(self._marker_gap, now - self._marked), now
        self._markers.append(data)

    def playing(self) -> None:
        self._marked, self._marker_gap = time.monotonic(), 0.0

    def paused(self) -> None:
        """From here on markers may be far apart."""
        self._longest_gap = max(self._marker_gap, time.monotonic() - self._marked)

    def replayed(self, sim: Simulation, result: StepResult) -> None:
        """Notes what one step of the replay should have published."""
        self._happened += result.events[["kind", "a", "b", "time"]].tolist()
        ids = ((sim.agents.find(name), name) for name in (*self._robots, *self._guests))
        names = {id: name for id, name in ids if id is not None and sim.agents.spec(id).urdf}
        for topic, key in SENSORS.items():
            if due := sim.sensors_due(key, topic).tolist():
                for id, numbers in zip(due, sim.sense(key, due, topic), strict=True):
                    self._replayed.add(names[id], topic, sim.time_ns, numbers)
        urdf, travels = sim.agents.spec(0).urdf, sim.wheel_travel()
        assert urdf is not None
        joints, self._urdf = Joints(urdf), urdf.text
        touching = {*sim.touching().ravel(), *result.collisions["a"], *result.collisions["b"]}
        for (id, name), travel in zip(names.items(), travels[sim.agents.index_of([*names])]):
            numbers = np.concatenate((joints.positions(travel), joints.velocities(travel)))
            self._replayed.add(name, "joint_states", sim.time_ns, numbers)
            self._touching[name] += id in touching
            self._lives.setdefault((name, id), [sim.time_ns] * 2)[1] = sim.time_ns

    def checks(self, sim: Simulation, repeats: int) -> Iterator[Check]:
        """`sim` is the replay at its end. The node has repeated a state at most `repeats` times."""
        yield self._readings_check("robots", self._robots, margins=(0, 0))
        yield self._readings_check("guests", self._guests, margins=(SETTLED, LAST_WORDS))
        pressed, touching = (
            [counts[name] for name in self._robots] for counts in (self._pressed, self._touching)
        )
        yield (
            "a bumper is pressed while its robot touches",
            any(touching) and all(0 <= a - b <= repeats for a, b in zip(pressed, touching)),
            f"{sum(pressed):,} messages, and {sum(touching):,} steps in the replay",
        )
        yield self._descriptions_check()
        kinds = Counter(kind for kind, *_ in self._happened)
        yield (
            "a reader gets every event",
            self._events == self._happened and all(kinds[kind] for kind in KINDS_OF_EVENT),
            f"{len(self._events):,} heard, and {len(self._happened):,} in the replay: "
            + ", ".join(f"{kinds[kind]:,} {kind}" for kind in KINDS_OF_EVENT),
        )
        yield self._markers_check(sim)

    def _readings_check(self, who: str, names: list[str], margins: tuple[float, float]) -> Check:
        due = missing = 0
        for name in names:
            spans = [span for (each, _), span in self._lives.items() if each == name]
            firsts, lasts = np.reshape(spans, (-1, 2)).T + 1e9 * np.c_[[margins[0], -margins[1]]]
            for topic in STAMPED:
                heard = set(self._heard.of(name, topic))
                stamps = {stamp for stamp, _ in heard}
                for reading in self._replayed.of(name, topic):
                    # At the ends of a guest's life a message may be missing, but not wrong.
                    if (
                        reading[0] in stamps
                        or ((firsts <= reading[0]) & (reading[0] <= lasts)).any()
                    ):
                        due += 1
                        missing += reading not in heard
        return (
            f"the {who}' scans, IMUs and joints are the replay's",
            due > 0 == missing,
            f"{missing:,} of {due:,} messages were missing or wrong",
        )

    def _descriptions_check(self) -> Check:
        lives = Counter(name for name, _ in self._lives)
        long = Counter(n for (n, _), (a, b) in self._lives.items() if b - a > 1e9 * SETTLED)
        texts = self._descriptions
        return (
            "each robot and guest with a URDF is described",
            all(len(texts[name]) >= count for name, count in long.items())
            and {text for each in texts.values() for text in each} == {self._urdf},
            f"{sum(map(len, texts.values())):,} descriptions for {lives.total():,} lives, "
            f"of which {long.total():,} lasted {SETTLED:g} s",
        )

    def _markers_check(self, sim: Simulation) -> Check:
        shown: dict[tuple[str, int], Any] = {}  # as RViz would keep them
        for data in self._markers:
            for marker in deserialize_message(data, MarkerArray).markers:
                if marker.action == Marker.DELETEALL:
                    shown.clear()
                elif marker.action == Marker.DELETE:
                    shown.pop((marker.ns, marker.id), None)
                else:
                    shown[marker.ns, marker.id] = marker
        names = sorted(marker.text for (space, _), marker in shown.items() if space == "names")
        closed = sum(len(m.points) for (space, _), m in shown.items() if space == "closed_doors")
        scenery = {marker.ns for message in self._scenery for marker in message.markers}
        return (
            "the markers keep coming, and show the last state",
            names == sorted(sim.agents.names)
            and bool(closed) == ("closed" in sim.doors().values())
            and scenery >= SCENERY
            and self._longest_gap <= MAX_MARKER_GAP,
            f"{len(names)} names for {len(sim.agents)} agents, {len(scenery & SCENERY)} of "
            f"{len(SCENERY)} kinds of scenery, longest gap {1e3 * self._longest_gap:.0f} ms",
        )
