"""Finds the recording of a run in a bag, and reads it without holding it in memory."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from unisim_ros.recording.errors import RecordingError, decoding
from unisim_ros.recording.snapshots import stored_scenario
from unisim_ros.recording.storage.bags import Bag
from unisim_ros.recording.storage.codec import require_outcome
from unisim_ros.recording.storage.entries import (
    MESSAGE_TYPE,
    SCENARIO_TOPIC,
    SNAPSHOT_TOPIC,
    STEPS_TOPIC,
    Entry,
    Label,
    Layouts,
    read_label,
    unpack_message,
)

_TOPICS = (SCENARIO_TOPIC, SNAPSHOT_TOPIC, STEPS_TOPIC)
_MAX_COUNT = 10**18
_SPATIAL_NAME = b"pitch_rate\0"  # as the name of an array is packed, and no JSON is


class Position(NamedTuple):
    """A place in a recording, by the fields of its entry."""

    sequence: int
    tick: int
    step: int


@dataclass(frozen=True)
class Segment:
    """A snapshot, and the last of the entries that follow it without a loss."""

    first: Position
    last: Position


@dataclass(frozen=True)
class Gap:
    """What cannot be replayed. `resumes` is the next snapshot, if there is one."""

    after: Position
    resumes: Position | None

    def __str__(self) -> str:
        end = f"until step {self.resumes.step}" if self.resumes else "and no snapshot follows"
        return f"the bag has a gap: messages are missing after step {self.after.step}, {end}"


@dataclass
class _RunIndex:
    """What one pass over a bag finds of a run.

    Entries can come twice and out of order, since the node repeats some for each new reader.
    """

    scenario: bytes | None = None
    spatial: bool = False
    snapshots: set[Position] = field(default_factory=set)
    # For each unbroken series of entries: its last number, its first, and its last message.
    series: dict[int, tuple[int, bytes]] = field(default_factory=dict)

    def add_steps(self, label: Label, message: bytes) -> None:
        self.spatial = self.spatial or _SPATIAL_NAME in message
        first, last = label.sequence, label.sequence + label.entries - 1
        for joined in range(first - 1, last + 1):
            if joined in self.series:
                first = min(first, self.series.pop(joined)[0])
        self.series[last] = (first, message)

    def unbroken(self) -> list[tuple[int, int, bytes]]:
        """Each series as (first, last, last message), in order, with those that overlap joined."""
        found: list[tuple[int, int, bytes]] = []
        for first, last, message in sorted((a, b, m) for b, (a, m) in self.series.items()):
            if not found or first > found[-1][1] + 1:
                found.append((first, last, message))
            elif last > found[-1][1]:
                found[-1] = (found[-1][0], last, message)
        return found


class Recording:
    """One run in the bag at `path`, counted from 1. Raises `RecordingError`."""

    def __init__(self, path: str | os.PathLike[str], run: int = 1) -> None:
        self.bag = Bag(path)
        self.path = self.bag.path
        with decoding(self.path):
            run_indexes = self._index_runs()
            self.run, self.runs = run, len(run_indexes)
            if not 1 <= run <= self.runs:
                raise RecordingError(f"{self.path}: has no run {run}; it holds {self.runs}")
            self._run_id, run_index = list(run_indexes.items())[run - 1]
            found = (run_index.scenario, run_index.snapshots, run_index.series)
            if run_index.scenario is None or not all(found):
                missing = " or ".join(topic for topic, some in zip(_TOPICS, found) if not some)
                cause = "it was cut short" if self.bag.cut_short else "record all three topics"
                raise RecordingError(f"{self.path}: has no message on {missing}; {cause}")
            contents = unpack_message(run_index.scenario)[0].contents
            about = contents["run"].data
            self.release = str(about["release"])
            self.arithmetic_version = int(about["arithmetic_version"])
            self.scenario = stored_scenario(contents["scenario"].data, self.release)
            self.spatial = run_index.spatial  # some state has more columns than unicycles need
            self._snapshots = sorted(run_index.snapshots)
            self.segments, self.gaps = self._find_segments(run_index, about["lossless"])
            last = unpack_message(run_index.series[max(run_index.series)][1])[-1]
            promised = about["lossless"] or last.tick < about.get("until", 0)
            unfinished = promised or self.bag.cut_short or "cut" in last.contents
            self.cut_short = bool(unfinished) and "end" not in last.contents
            ending = last.contents.get("end") or last.contents.get("cut")
            end = ending.data if ending else {}
            self.failure = (str(end["claim"]), str(end["failure"])) if "failure" in end else None
            self.holds_refusals = bool(about.get("refusals"))  # of triggers' actions, as inputs
        self.first, self.last = self.segments[0].first, self.segments[-1].last

    @property
    def flaws(self) -> list[str]:
        """The ways in which it falls short of a whole run, other than by starting late."""
        cut = [f"the recording was cut short after step {self.last.step}"] * self.cut_short
        return [*map(str, self.gaps), *cut]

    def entries(self, tick: int = 0) -> Iterator[Entry]:
        """From the last snapshot up to `tick`, or the first. A snapshot begins each segment."""
        snapshots, steps = _Cursor(self, SNAPSHOT_TOPIC), _Cursor(self, STEPS_TOPIC)
        for segment in self.segments:
            if segment.last.tick < tick:
                continue
            inside = (m for m in self._snapshots if segment.first < m <= segment.last)
            first = segment.first
            if first.tick < tick:
                first = max(
                    (position for position in inside if position.tick <= tick), default=first
                )
            start = snapshots.find(first.sequence)
            yield start
            reached = first.tick
            for sequence in range(first.sequence + 1, segment.last.sequence + 1):
                entry = steps.find(sequence)
                reached += entry.stepped
                with decoding(self.path):
                    if entry.tick != reached:
                        raise ValueError(f"entry {sequence} has tick {entry.tick}, not {reached}")
                    require_outcome(entry, start.contents["snapshot"].data.get("worlds"))
                yield entry

    def _messages(self, topic: str) -> Iterator[tuple[Label, bytes]]:
        for message in self.bag.messages():
            if message.type == MESSAGE_TYPE and message.topic.endswith(topic):
                label = read_label(message.data)
                if label.run == self._run_id:
                    yield label, message.data

    def _index_runs(self) -> dict[int, _RunIndex]:
        run_indexes: dict[int, _RunIndex] = {}
        for topic, kind, _, data in self.bag.messages():
            if kind != MESSAGE_TYPE:
                continue
            label = read_label(data)
            if not 0 < label.entries < len(data):
                raise ValueError(f"a message on {topic} claims {label.entries} entries")
            if max(label.sequence, label.tick, label.step) > _MAX_COUNT:
                raise ValueError(f"a message on {topic} counts beyond {_MAX_COUNT:,}")
            run_index = run_indexes.setdefault(label.run, _RunIndex())
            if topic.endswith(STEPS_TOPIC):
                run_index.add_steps(label, data)
            elif topic.endswith(SNAPSHOT_TOPIC):
                run_index.snapshots.add(Position(label.sequence, label.tick, label.step))
            elif topic.endswith(SCENARIO_TOPIC):
                run_index.scenario = data
        if not run_indexes:
            raise RecordingError(
                f"{self.path}: holds no recording of a simulation (no topic {STEPS_TOPIC}); "
                "to follow its velocity topics, use unisim drive"
            )
        return run_indexes

    def _find_segments(
        self, run_index: _RunIndex, lossless: bool
    ) -> tuple[list[Segment], list[Gap]]:
        segments: list[Segment] = []
        snapshots, covered = self._snapshots, -1
        for start, end, message in run_index.unbroken():
            index = bisect_left(snapshots, (start - 1,))
            if index < len(snapshots) and snapshots[index].sequence < end:
                entry = unpack_message(message)[-1]
                segments.append(Segment(snapshots[index], Position(end, entry.tick, entry.step)))
                covered = end
        if not segments:
            raise RecordingError(
                f"{self.path}: has a gap after every snapshot, so nothing can be replayed"
            )
        # A recorder finds the topics one by one, and may get a snapshot before it gets any steps.
        # That is a late start, and no gap.
        ends = [
            snapshots[0] if lossless else segments[0].first,
            *(segment.last for segment in segments),
        ]
        gaps = [
            Gap(end, segment.first)
            for end, segment in zip(ends, segments)
            if end.sequence < segment.first.sequence
        ]
        if covered < max(run_index.series):
            gaps.append(Gap(ends[-1], None))
        return segments, gaps


class _Cursor:
    """Reads forward along one topic, and decodes only the messages that are asked for."""

    def __init__(self, recording: Recording, topic: str) -> None:
        self._recording, self._topic = recording, topic
        self._messages = recording._messages(topic)
        self._held: dict[int, Entry] = {}
        self._layouts: Layouts = {}

    def find(self, sequence: int) -> Entry:
        with decoding(self._recording.path):
            if sequence not in self._held and not self._seek(sequence):
                self._messages = self._recording._messages(self._topic)
                self._seek(sequence)
            if sequence not in self._held:
                raise ValueError(f"entry {sequence} of {self._topic} is not where it should be")
        return self._held[sequence]

    def _seek(self, sequence: int) -> bool:
        for label, message in self._messages:
            if label.sequence <= sequence < label.sequence + label.entries:
                entries = unpack_message(message, self._layouts)
                self._held = {entry.sequence: entry for entry in entries}
                return True
        return False
