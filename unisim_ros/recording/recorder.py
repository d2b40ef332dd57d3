"""Records a simulation into a rosbag2 folder, with no need of ROS."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial

from unisim_ros.engine import Simulation, StepResult
from unisim_ros.engine.inputs import Input, Reset, ResetWorlds, Restore
from unisim_ros.recording.entry_writer import EntryWriter
from unisim_ros.recording.errors import RecordingError, user_path, writing
from unisim_ros.recording.failures import WHOLE
from unisim_ros.recording.storage.entries import (
    MESSAGE_TYPE,
    SCENARIO_TOPIC,
    SNAPSHOT_TOPIC,
    STEPS_TOPIC,
    Entry,
    pack_entry,
)
from unisim_ros.recording.storage.limits import MAX_JSON_BYTES, require_size
from unisim_ros.wire import messages

POSE_PERIOD = 0.1  # s of simulated time

# The type of each topic, and whether it is latched. Replay needs the first three. The others are
# as the node publishes them, for viewers and for other people's scripts.
TOPICS = {
    f"/{SCENARIO_TOPIC}": (MESSAGE_TYPE, True),
    f"/{SNAPSHOT_TOPIC}": (MESSAGE_TYPE, True),
    f"/{STEPS_TOPIC}": (MESSAGE_TYPE, True),
    "/unisim/agents": ("unisim_ros/msg/FleetInfo", True),
    "/unisim/state": ("unisim_ros/msg/FleetState", False),
    "/unisim/poses": ("geometry_msgs/msg/PoseArray", False),
    "/unisim/collisions": ("unisim_ros/msg/CollisionArray", True),
    "/unisim/events": ("unisim_ros/msg/EventArray", False),
    "/map": ("nav_msgs/msg/OccupancyGrid", True),
}


class Recorder:
    """Records every input and step of `sim` from now until `close`, or the end of a `with`.

    `folder` must not exist. If the disk fails, recording stops and the step that finds out raises
    `RecordingError`, unless `on_failure` is given to take it. The simulation is unharmed.
    A recording that an exception or a refused step ends is marked as cut short.
    """

    def __init__(
        self,
        sim: Simulation,
        folder: str | os.PathLike[str],
        on_failure: Callable[[RecordingError], None] | None = None,
    ) -> None:
        from unisim_ros.recording.storage.writer import BagWriter

        self.folder = user_path(folder)
        self._sim, self._on_failure = sim, on_failure
        with writing(self.folder):
            require_size("the scenario", len(json.dumps(sim.scenario.to_dict())), MAX_JSON_BYTES)
        self._bag = BagWriter(self.folder, TOPICS)
        self._handling = sys.exc_info()[1]  # which is not what ends this recording
        self._time = 0
        self._resets = 0
        self._sequences: Counter[str] = Counter()
        self._types = {topic: kind for topic, (kind, _) in TOPICS.items()}
        self._known_agents: object = None
        self._pose_steps = max(1, round(POSE_PERIOD / sim.dt))
        self._entry_writer = EntryWriter(sim, self._write_entry, lossless=True)
        try:
            self._entry_writer.describe()
            if sim.scenario.map is not None:
                self._write("/map", messages.occupancy_grid(sim.scenario.map))
            self._entry_writer.start()
            self._write_topics()
        except BaseException:
            self.close()
            raise
        sim.input_listeners.append(self._applied)
        sim.step_listeners.append(self._write_topics)

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._close(None, error)

    def flush(self) -> None:
        """Records the inputs that no step has followed yet."""
        self._entry_writer.flush()

    def add_message(self, topic: str, kind: str, latched: bool, message: bytes) -> None:
        """Stores the CDR bytes of one more topic, which a replay does not need.

        `kind` is one of the types in storage/definitions.py. A topic keeps its first type.
        """
        if topic not in self._types:
            self._types[topic] = kind
            self._bag.add_topic(topic, kind, latched)
        if self._types[topic] == kind:
            self._write(topic, message)

    def close(self, failure: tuple[str, str] | None = None) -> None:
        """A `failure` marks it as cut short. It is the name and message of a failed test case."""
        error = sys.exc_info()[1]  # as in a `finally`
        self._close(failure, None if error is self._handling else error)

    def _close(self, failure: tuple[str, str] | None, error: BaseException | None) -> None:
        if error is not None and not self._entry_writer.stopped:
            ended = f"the recording was cut short after step {self._sim.steps}"
            failure = failure or (WHOLE, f"{ended} by {type(error).__name__}")
        if self._write_topics in self._sim.step_listeners:
            self._sim.input_listeners.remove(self._applied)
            self._sim.step_listeners.remove(self._write_topics)
        try:
            if isinstance(error, KeyboardInterrupt):  # which may have left an input half applied
                self._entry_writer.stop()
            self._entry_writer.finish(failure)
        finally:
            self._try_writing(self._bag.close)

    def _applied(self, change: Input) -> None:
        self._resets += isinstance(change, Reset | ResetWorlds | Restore)

    def _write_topics(self, result: StepResult | None = None) -> None:
        sim = self._sim
        if sim.worlds is not None:  # these messages describe one world
            return
        if sim.agents is not self._known_agents:
            self._known_agents = sim.agents
            self._write("/unisim/agents", messages.fleet_info(sim))
        moment, count = messages.Moment.of(sim), len(sim.agents)
        self._write_later("/unisim/state", 64 * count, messages.fleet_state, moment, self._resets)
        if result is None or sim.ticks % self._pose_steps == 0:
            self._write_later("/unisim/poses", 56 * count, messages.pose_array, moment)
        if result is None:
            return
        for topic, records, pack in (
            ("/unisim/collisions", result.collisions, messages.collision_array),
            ("/unisim/events", result.events, messages.event_array),
        ):
            if len(records):
                self._sequences[topic] += 1
                numbers = self._sequences[topic], self._resets
                self._write_later(topic, records.nbytes, pack, moment, records.copy(), *numbers)

    def _write_entry(self, topic: str, entry: Entry) -> None:
        message = self._entry_writer.message
        self._write_later(f"/{topic}", entry.size(), lambda: message([pack_entry(entry)]))

    def _write(self, topic: str, message: bytes) -> None:
        self._write_later(topic, len(message), lambda: message)

    def _write_later(
        self, topic: str, size: int, pack: Callable[..., bytes], *arguments: object
    ) -> None:
        # The bag's time counts on through resets. No two messages share one, so that tools which
        # sort by time keep their order.
        self._time = max(self._time + 1, round(self._sim.ticks * self._sim.dt * 1e9))
        packing = partial(pack, *arguments)
        self._try_writing(partial(self._bag.write, topic, self._time, packing, size))

    def _try_writing(self, action: Callable[[], None]) -> None:
        try:
            action()
        except RecordingError as error:
            if self._on_failure is None:
                raise
            self._on_failure(error)
