"""Velocity commands and odometry, from a bag that any robot or simulator recorded."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unisim_ros.recording.bags import Bag
from unisim_ros.recording.definitions import typestore
from unisim_ros.recording.errors import RecordingError, decoding
from unisim_ros.scenario.errors import suggestion
from unisim_ros.scenario.values import MAX_MAGNITUDE

TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
ODOMETRY = "nav_msgs/msg/Odometry"


@dataclass(frozen=True, eq=False)
class Series:
    """The messages of one topic in order of time, less those that hold NaN or a huge number."""

    topic: str
    times: np.ndarray  # (n,) int64 ns, when the recorder received each
    values: np.ndarray  # (n, 4) v, omega, lateral and vertical, or (n, 3) x, y and yaw
    dropped: int


class Motion:
    """Every velocity and odometry topic of `bag` that has messages."""

    def __init__(self, bag: Bag) -> None:
        self.path = bag.path
        self.types: dict[str, str] = {}
        found: dict[tuple[str, bool], tuple[array[int], array[float]]] = {}
        for topic, stored_type, time, data in bag.messages():
            # The oldest bags leave "msg" out of a type's name.
            kind = stored_type if "/msg/" in stored_type else stored_type.replace("/", "/msg/")
            self.types.setdefault(topic, kind)
            if kind in (TWIST, TWIST_STAMPED, ODOMETRY):
                times, rows = found.setdefault((topic, kind == ODOMETRY), (array("q"), array("d")))
                with decoding(f"{bag.path}: {topic}"):
                    rows.extend(_row(typestore().deserialize_cdr(data, kind), kind))
                    times.append(time)
        self.commands: dict[str, Series] = {}
        self.odometry: dict[str, Series] = {}
        for (topic, is_odometry), (times, rows) in sorted(found.items()):
            series = self._series(topic, np.array(times), np.reshape(rows, (len(times), -1)))
            (self.odometry if is_odometry else self.commands)[topic] = series
        if not self.commands:
            raise RecordingError(
                f"{bag.path}: has no Twist or TwistStamped message; its topics are "
                + listed(f"{topic} ({kind})" for topic, kind in sorted(self.types.items()))
            )

    def choose(self, among: dict[str, Series], topic: str) -> Series:
        """`among` is `commands` or `odometry`. The topic's leading slash may be left out."""
        for name in (topic, f"/{topic}"):
            if name in among:
                return among[name]
            if name in self.types:
                wanted = "Twist or TwistStamped" if among is self.commands else "Odometry"
                raise RecordingError(f"{self.path}: {name} is {self.types[name]}, not {wanted}")
        advice = suggestion(topic, among) or (f"; it has {listed(among)}" if among else "")
        raise RecordingError(f"{self.path}: has no message on {topic}{advice}")

    def _series(self, topic: str, times: np.ndarray, rows: np.ndarray) -> Series:
        order = np.argsort(times, kind="stable")
        kept = order[(abs(rows[order]) <= MAX_MAGNITUDE).all(axis=1)]
        return Series(topic, times[kept], rows[kept], len(times) - len(kept))


def _row(message: Any, kind: str) -> tuple[float, ...]:
    if kind == ODOMETRY:
        p, q = message.pose.pose.position, message.pose.pose.orientation
        cosine = q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z
        return p.x, p.y, math.atan2(2 * (q.w * q.z + q.x * q.y), cosine)
    twist = message.twist if kind == TWIST_STAMPED else message
    return twist.linear.x, twist.angular.z, twist.linear.y, twist.linear.z


def listed(names: Iterable[str], most: int = 12) -> str:
    items = list(names)
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")
