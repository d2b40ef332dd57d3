"""Simulates a recording again, and compares each step with what was stored."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from unisim_ros.engine import ARITHMETIC_VERSION, InputError, StepResult, Work, select_backend
from unisim_ros.engine.common.arithmetic import motion_version
from unisim_ros.engine.inputs import Restore
from unisim_ros.engine.scripts.inputs import Fire
from unisim_ros.recording.agent_names import present
from unisim_ros.recording.comparison import Difference, compare
from unisim_ros.recording.errors import RecordingError, decoding
from unisim_ros.recording.live_agents import Apply, LiveAgents
from unisim_ros.recording.reader import Recording
from unisim_ros.recording.refused_actions import missing_action
from unisim_ros.recording.replayed_simulation import ReplayedSimulation, StoredResult
from unisim_ros.recording.storage.codec import read_input, read_snapshot
from unisim_ros.scenario.parsing.errors import suggestion
from unisim_ros.scenario.schema.drivers import AVOIDING, DRIVERS


class Replay:
    """Iterating takes the recorded steps on `sim`, and yields the result of each.

    It begins `start` simulated seconds into the run, counting on through resets, and goes on
    after a gap from the next snapshot. Under other arithmetic, and after a difference, `sim`
    shows the stored states. The agents named in `live` follow only the commands that you give
    `sim`; then nothing is compared, and the replay ends at a gap. `LiveAgents` explains `react`.
    """

    _simulation_type = ReplayedSimulation
    _skipped_inputs: frozenset[str] = frozenset()  # by kind

    def __init__(
        self,
        recording: Recording | str | os.PathLike[str],
        *,
        start: float = 0.0,
        backend: Any = "auto",
        threads: int | None = None,
        live: Sequence[str] = (),
        react: bool = False,
    ) -> None:
        self.recording = recording if isinstance(recording, Recording) else Recording(recording)
        self.same_arithmetic = True
        self.difference: Difference | None = None
        self.live_agents: LiveAgents | None = None
        self.ended = False  # `prepare` has found no more steps
        self.steps = 0  # taken since `start`
        tick = self._tick_at(start)
        self._entries = self.recording.entries(tick)
        self._entry = next(self._entries)
        with decoding(self.recording.path):
            snapshot = read_snapshot(self._entry.contents["snapshot"], self.recording.scenario)
        chosen = select_backend(backend, threads, Work.of_snapshot(snapshot, steps=self.steps_left))
        with decoding(self.recording.path):
            self.sim = self._simulation_type.from_snapshot(snapshot, chosen)
        self.sim.scripted = False  # what triggers and plugins did is among the inputs
        self.sim.review = self._review
        self._check_arithmetic()
        self._check(None)
        while self.tick < tick and self.prepare(self.sim.apply):
            self.sim.step()
        self.steps = 0
        if live:
            names = [live] if isinstance(live, str) else live
            if self.sim.worlds is not None:
                raise RecordingError(
                    f"{self.recording.path}: is a batch of worlds, whose agents cannot be live"
                )
            self.check_names(names)
            self.sim.totals_shown = None
            self.live_agents = LiveAgents(self.sim, names, react)

    @property
    def identical(self) -> bool | None:
        """Whether every step so far was as recorded. None where steps cannot be compared."""
        if self.difference is None and (self.live_agents or not self.same_arithmetic):
            return None
        return self.difference is None

    @property
    def tick(self) -> int:
        """Steps since the run began, counting on through resets."""
        return self._entry.tick

    @property
    def time(self) -> float:
        """`tick` in simulated seconds."""
        return self.tick * self.sim.dt

    @property
    def checksum(self) -> str:
        """Of `sim`; under other arithmetic, the recorded one."""
        return (
            self.sim.checksum()
            if self.same_arithmetic or self.live_agents
            else self._entry.checksum
        )

    @property
    def steps_left(self) -> int:
        done = self.tick
        return sum(max(0, s.last.tick - max(done, s.first.tick)) for s in self.recording.segments)

    @property
    def remarks(self) -> list[str]:
        """What a user must be told before trusting this replay."""
        recording = self.recording
        remarks = recording.flaws
        if recording.runs > 1:
            remarks.append(f"the bag holds {recording.runs} runs, and this is run {recording.run}")
        if not self.same_arithmetic:
            remarks.append(
                f"release {recording.release} recorded this with arithmetic version "
                f"{recording.arithmetic_version}, and this one has version {ARITHMETIC_VERSION}; "
                "playing the stored states, without comparing"
            )
        return remarks

    def __iter__(self) -> Iterator[StepResult]:
        while self.prepare(self.sim.apply):
            yield self.sim.step()

    def prepare(self, apply: Apply) -> bool:
        """Gives `apply` the inputs that come before the next step. False if there is no step."""
        for entry in self._entries:
            if "snapshot" in entry.contents and self.live_agents:
                self._entries = iter(())
                break
            self._entry = entry
            with decoding(self.recording.path):
                self._apply_inputs(apply)
            self._check_arithmetic()
            if entry.stepped:
                return True
            self._check(None)
        self.ended = True
        return False

    def _apply_inputs(self, apply: Apply) -> None:
        entry, scenario, live_agents = self._entry, self.sim.scenario, self.live_agents
        if "snapshot" in entry.contents:
            apply(Restore(read_snapshot(entry.contents["snapshot"], scenario)))
        if live_agents:
            live_agents.correct_drift(apply)
        inferring = entry.stepped and not self.recording.holds_refusals
        for taken, item in enumerate(entry.inputs, 1):
            if item.kind in self._skipped_inputs:
                continue
            recorded = read_input(item, scenario)
            try:
                if change := live_agents.filtered(recorded) if live_agents else recorded:
                    apply(change)
                if inferring and isinstance(recorded, Fire):
                    refusal = missing_action(self.sim, recorded, entry.inputs[taken:])
                    if refusal:
                        apply(refusal)
            except InputError as error:
                if self.identical:
                    cause = f"a recorded {item.kind} is refused: {error}"
                    self.difference = Difference(entry.step, entry.tick, None, None, cause)
        if live_agents:
            live_agents.steer(entry, apply)

    def _check_arithmetic(self) -> None:
        """Only motion is compared. An input may bring in the first agent whose motion differs."""
        recorded = self.recording.arithmetic_version
        if self.same_arithmetic and recorded != ARITHMETIC_VERSION:
            drivers = set(self.sim.agents.column("driver").tolist())
            avoids = any(DRIVERS[driver] in AVOIDING for driver in drivers)
            own = motion_version(ARITHMETIC_VERSION, avoids)
            self.same_arithmetic = motion_version(recorded, avoids) == own

    def _review(self, result: StepResult) -> StepResult:
        self.steps += 1
        self._check(result)
        if self.identical or self.live_agents:
            return result
        with decoding(self.recording.path):
            return StoredResult(self._entry, result)

    def _check(self, result: StepResult | None) -> None:
        with decoding(self.recording.path):
            if self.identical:
                self.difference = compare(self.sim, self._entry, result)
            if not self.identical and not self.live_agents and "state" in self._entry.contents:
                self.sim.show_state(self._entry)

    def _tick_at(self, start: float) -> int:
        recording, dt = self.recording, self.recording.scenario.dt
        if not 0 <= start < math.inf or round(start / dt) > recording.last.tick:
            raise RecordingError(
                f"{recording.path}: cannot start at {start:g} s; the recording runs from "
                f"{recording.first.tick * dt:g} to {recording.last.tick * dt:g} s"
            )
        return round(start / dt)

    def check_names(self, live: Sequence[str]) -> None:
        """Raises `RecordingError` unless each of these agents is there now, or is to come."""
        unknown = set(live) - present(self.sim, live).keys()
        if unknown:  # they may be spawned later
            inputs = chain.from_iterable(e.inputs for e in self.recording.entries(self.tick))
            with decoding(self.recording.path):
                unknown -= {item.data["agent"]["name"] for item in inputs if item.kind == "spawn"}
        if unknown:
            name = min(unknown)
            raise RecordingError(
                f"{self.recording.path}: has no agent named {name} from {self.time:g} s on"
                + suggestion(name, islice(self.sim.agents.names, 1000))
            )
