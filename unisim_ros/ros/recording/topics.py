"""Publishes the recording as topics, so that any bag from `ros2 bag record` can be replayed."""

from __future__ import annotations

import math
from collections import deque

from rclpy.duration import Duration

from unisim_ros.msg import Recording
from unisim_ros.recording.entry_writer import EntryWriter
from unisim_ros.recording.storage.entries import (
    SCENARIO_TOPIC,
    SNAPSHOT_TOPIC,
    STEPS_TOPIC,
    Entry,
    pack_entry,
)
from unisim_ros.ros.recording.run_monitor import RunMonitor
from unisim_ros.ros.runtime.component import Component
from unisim_ros.ros.runtime.context import NodeContext
from unisim_ros.ros.runtime.endpoints import Publisher
from unisim_ros.ros.runtime.qos import latched

DEPTH = 100
PIECE = 48_000  # bytes in a message, unless one entry or a steady stream needs more
SMOOTHING = 20  # timer periods over which that stream is measured
EARLY_SNAPSHOT = 100  # entries within which a new reader gets a snapshot of its own
ACK_TIMEOUT = Duration(seconds=2)  # that an exit may wait for readers to acknowledge the end
UNREAD_AGENTS = 200  # a larger fleet is followed only while there is a reader


class RecordingTopics(Component):
    """Sends steps in batches, some twenty a second however fast they are taken.

    rosbag2 subscribes with a queue of ten, which a message for each step would overrun, as would a
    long latched history. So for each new reader, all since the latest snapshot is sent again.
    A reader that is slow to start can lose that too, so the next snapshot comes early.

    Each place in Fast DDS's history stays as large as the largest message it held. If sizes
    followed backlogs and bursts, memory would grow for as long as ever rarer ones came. So both
    go in pieces of one size.
    """

    def __init__(self, ctx: NodeContext, monitor: RunMonitor) -> None:
        self._ctx, self._monitor = ctx, monitor
        self._publishers = {
            topic: Publisher(ctx, Recording, topic, latched(depth))
            for topic, depth in ((SCENARIO_TOPIC, 1), (SNAPSHOT_TOPIC, 1), (STEPS_TOPIC, DEPTH))
        }
        self._since_snapshot: list[bytes] = []
        self._unsent: deque[bytes] = deque()
        self._readers = self._new_bytes = 0
        self._stream = 0.0  # new bytes per timer period
        self._described = False
        self._entry_writer = EntryWriter(ctx.sim, self._take, lossless=False, until=monitor.until)
        self.on_timer(0.0)

    def on_timer(self, now: float) -> None:
        entry_writer = self._entry_writer
        wanted = len(self._ctx.sim.agents) <= UNREAD_AGENTS or any(
            publisher.subscriber_count() for publisher in self._publishers.values()
        )
        if not wanted:
            entry_writer.stop()
            self._since_snapshot, self._unsent, self._readers = [], deque(), 0
            return
        if not self._described:
            entry_writer.describe()
            self._described = True
        if not entry_writer.active:
            entry_writer.start()
        if self._ctx.paused:
            entry_writer.flush()
        self._stream += (self._new_bytes - self._stream) / SMOOTHING
        self._new_bytes = 0
        self._send(max(PIECE, 2 * self._stream))

    def close(self) -> None:
        self._entry_writer.finish(self._monitor.failure())
        self._send(math.inf)
        if self._readers:
            self._publishers[STEPS_TOPIC].wait_for_all_acked(ACK_TIMEOUT)

    def _take(self, topic: str, unpacked: Entry) -> None:
        entry = pack_entry(unpacked)
        if topic == STEPS_TOPIC:
            self._since_snapshot.append(entry)
            self._unsent.append(entry)
            self._new_bytes += len(entry)
            return
        self._send(max(PIECE, 2 * self._stream))
        self._since_snapshot = []
        self._publishers[topic].publish(self._entry_writer.message([entry]))

    def _send(self, allowance: float) -> None:
        publisher, unsent = self._publishers[STEPS_TOPIC], self._unsent
        known, self._readers = self._readers, publisher.subscriber_count()
        if not self._readers:
            unsent.clear()
        elif self._readers > known:
            sent = max(0, len(self._since_snapshot) - len(unsent))
            unsent.extendleft(reversed(self._since_snapshot[:sent]))
            self._entry_writer.snapshot_within(EARLY_SNAPSHOT)
        entries: list[bytes] = []
        while unsent and (len(unsent[0]) <= allowance or not entries):
            entries.append(unsent.popleft())
            allowance -= len(entries[-1])
        if entries:
            publisher.publish(self._entry_writer.message(entries))
