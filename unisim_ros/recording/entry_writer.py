"""Turns a simulation's inputs and steps into the entries of a recording.

The `Recorder` writes these to a bag, and the node publishes them as topics.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence

from unisim_ros.engine import Simulation, StepRefused, StepResult
from unisim_ros.engine.inputs import Input
from unisim_ros.recording.failures import NO_ERROR, stop_message
from unisim_ros.recording.snapshots import made_by
from unisim_ros.recording.storage.codec import input_item, outcome_items, snapshot_item
from unisim_ros.recording.storage.entries import (
    SCENARIO_TOPIC,
    SNAPSHOT_TOPIC,
    STEPS_TOPIC,
    Entry,
    Item,
    pack_message,
)

SNAPSHOT_ENTRIES = 500  # a snapshot follows this many entries,
SNAPSHOT_BYTES = 4_000_000  # or this many bytes of them, if that is ten times its own size
MAX_WAITING_INPUTS = 1000  # while time stands still


class EntryWriter:
    """Follows `sim` between `start` and `stop`, and passes each entry to `emit(topic, it)`.

    No later step or input changes an entry, so it can be packed at any time.
    `lossless` promises readers an entry that marks the end, so that its absence means a crash.
    `until` is the tick that the run was asked to reach.
    """

    def __init__(
        self, sim: Simulation, emit: Callable[[str, Entry], None], *, lossless: bool, until: int = 0
    ) -> None:
        self.run = secrets.randbits(63)
        self.active = False
        self._sim, self._emit, self._lossless = sim, emit, lossless
        self._until = until
        self._refusal: tuple[str, str] | None = None  # the first of a step, as a failure
        self._refused_at: int | None = None  # the tick of the last
        self._sequence = 0
        self._inputs: list[Item] = []
        self._seen = (sim.ticks, sim.inputs_applied)
        self._entries_left = self._bytes_left = 0

    @property
    def stopped(self) -> bool:
        """Whether the last step was refused."""
        return self._refused_at == self._sim.ticks

    def message(self, entries: Sequence[bytes]) -> bytes:
        return pack_message(self.run, entries)

    def describe(self) -> None:
        """Emits the scenario and the versions."""
        sim = self._sim
        promises = {"lossless": self._lossless, "until": self._until, "refusals": True}
        about = Item("run", {**made_by(), **promises})
        contents = {"run": about, "scenario": Item("scenario", sim.scenario.to_dict())}
        self._emit(SCENARIO_TOPIC, Entry(0, sim.ticks, sim.steps, contents=contents))

    def start(self) -> None:
        sim = self._sim
        if self._seen != (sim.ticks, sim.inputs_applied):
            self._sequence += 1  # what was missed must show as a gap
            self._seen = (sim.ticks, sim.inputs_applied)
        self._snapshot(sim.checksum())
        self.write()
        sim.input_listeners.append(self._applied)
        sim.step_listeners.append(self.write)
        sim.refusal_listeners.append(self._refused)
        self.active = True

    def stop(self) -> None:
        if self.active:
            self._sim.input_listeners.remove(self._applied)
            self._sim.step_listeners.remove(self.write)
            self._sim.refusal_listeners.remove(self._refused)
            self.active = False
            self._sequence += bool(self._inputs)
            self._inputs = []

    def flush(self) -> None:
        """Writes the inputs that no step has followed yet."""
        if self._inputs:
            self.write()

    def snapshot_within(self, entries: int) -> None:
        self._entries_left = min(self._entries_left, entries)

    def finish(self, failure: tuple[str, str] | None = None) -> None:
        """With a `failure`, or after a refused step, the run is marked as cut short."""
        kind = "cut" if failure or self.stopped else "end"
        last = Item(kind, dict(zip(("claim", "failure"), failure or self._refusal or ())))
        # An interrupt can come between a step and its entry, and then the end is not known.
        try:
            if self.active and self._seen == (self._sim.ticks, self._sim.inputs_applied):
                self.write(extra=[last])
        finally:
            self.stop()

    def write(self, result: StepResult | None = None, extra: Sequence[Item] = ()) -> None:
        sim = self._sim
        checksum = sim.checksum()
        if sim.ticks != self._seen[0] + (result is not None):  # an interrupt has hidden a step
            self._sequence += 1
            self._inputs, result = [], None
            self._snapshot(checksum)
        contents = {item.kind: item for item in (*outcome_items(sim, result), *extra)}
        inputs, self._inputs = self._inputs, []
        self._sequence += 1
        stepped = result is not None
        entry = Entry(self._sequence, sim.ticks, sim.steps, stepped, checksum, inputs, contents)
        self._emit(STEPS_TOPIC, entry)
        self._seen = (sim.ticks, sim.inputs_applied)
        self._entries_left -= 1
        self._bytes_left -= entry.size()
        if min(self._entries_left, self._bytes_left) <= 0:
            self._snapshot(checksum)

    def _applied(self, change: Input) -> None:
        self._inputs.append(input_item(change))
        self._seen = (self._seen[0], self._sim.inputs_applied)
        if len(self._inputs) >= MAX_WAITING_INPUTS:
            self.write()

    def _refused(self, refusal: StepRefused) -> None:
        self._refusal = self._refusal or (NO_ERROR, stop_message(self._sim, refusal))
        self._refused_at = self._sim.ticks

    def _snapshot(self, checksum: str) -> None:
        sim = self._sim
        contents = {"snapshot": snapshot_item(sim.snapshot())}
        entry = Entry(self._sequence, sim.ticks, sim.steps, checksum=checksum, contents=contents)
        self._entries_left = SNAPSHOT_ENTRIES
        self._bytes_left = max(SNAPSHOT_BYTES, 10 * entry.size())
        self._emit(SNAPSHOT_TOPIC, entry)
