"""`Shrinker`: runs the planners in ever smaller scenarios, and keeps those that still fail."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from unisim_ros.engine import Simulation
from unisim_ros.learning.planners import Planners, error_of, one_line
from unisim_ros.learning.shrink import edits
from unisim_ros.learning.shrink.crash import signature
from unisim_ros.learning.shrink.failure import Failure, ShrinkError, first_failure
from unisim_ros.learning.shrink.search import removable
from unisim_ros.recording import Outcome, Recording, RecordingError
from unisim_ros.recording.failures import NO_CRASH, NO_HANG
from unisim_ros.scenario import Expectation, Scenario, ScenarioError
from unisim_ros.scenario.plain import Data

# Simulated seconds. A removal may delay a collision, and so may a planner's later version.
PATIENCE, MARGIN = 3.0, 1.0


@dataclass(frozen=True)
class Shrunk:
    scenario: Scenario  # with the one expectation that fails; for a crash, with none
    steps: int
    failure: Failure


class Shrinker:
    """For the first failure in `recording`. `progress` is told of each smaller scenario.

    `rejected` is told of each trial that did not fail in the same way, and of what it did instead.
    `keeps_map` is for planners with a map of their own, which the world has to match.
    """

    def __init__(
        self,
        recording: Recording,
        planners: Planners,
        warn: Callable[[str], object] = lambda _: None,
        progress: Callable[[Scenario], object] = lambda _: None,
        *,
        keeps_map: bool = False,
        rejected: Callable[[Scenario, str], object] = lambda *_: None,
    ) -> None:
        self._recording, self._planners = recording, planners
        self._warn, self._progress, self._keeps_map = warn, progress, keeps_map
        self._rejected = rejected
        self.runs = 0
        self._instead = ""  # what the last run gave, if it did not fail in the same way
        scenario = recording.scenario
        self.failure = self._latest = found = self._recorded_failure()
        expected = found.expectation
        self._kept = {*found.driven, *found.bodies, *((expected and expected.agents) or ())}
        if not expected or found.cause != "absence":
            self._steps = max(recording.last.tick, found.steps + scenario.steps_in(PATIENCE))
        elif expected.by is None:  # the run's end is its deadline
            self._steps = found.steps
        else:
            self._steps = max(1, scenario.steps_in(expected.by))
        expectations = [expected.to_dict()] if expected else []
        self._data: Data = {**scenario.to_dict(), "expectations": expectations}

    def _recorded_failure(self) -> Failure:
        recording, scenario = self._recording, self._recording.scenario
        # As in a sweep, a collision fails a run of which nothing is expected.
        found = first_failure(recording, scenario.expectations or (Expectation("no_collision"),))
        why = "no expectation failed"
        if recording.cut_short:  # It cannot say by what, so the planners run again.
            data = edits.with_unstated_tolerances(scenario.to_dict())
            steps = recording.last.tick + scenario.steps_in(PATIENCE)
            again = self._run(Scenario.from_dict(data, stored=True), steps)
            found = again if again and not again.expectation else found
            why = "it was cut short before an expectation failed, and no planner crashes there now"
        if found is None:
            raise ShrinkError(f"{recording.path}: has nothing to shrink: {why}")
        return found

    def shrink(self) -> Shrunk:
        """Raises `ShrinkError` if the planners do not fail as they did in the recording."""
        self._reproduce()
        self._remove_parts(self._data)
        if (split := edits.with_single_edges(self._data)) != self._data:
            self._remove_parts(split)
        # Some bodies only steer an agent towards the place where it fails.
        if (later := edits.with_starts(self._data, self._latest.lead_in)) != self._data:
            self._remove_parts(edits.with_walks(later, self._latest.lead_in_walks))
        self._attempt(edits.with_round_poses(self._data))
        scenario, steps = Scenario.from_dict(self._data, stored=True), self._steps
        if self.failure.cause != "absence":
            seconds = math.ceil(self._latest.steps * scenario.dt + MARGIN)
            steps = min(steps, scenario.steps_in(seconds))
        return Shrunk(scenario, steps, self._latest)

    def confirm(self, scenario: Scenario, steps: int) -> None:
        """Raises `ShrinkError` unless this scenario, as read from its file, fails in that way."""
        if not self._failure_in(scenario, steps):
            raise ShrinkError(
                f"the shrunk scenario did not fail again ({self._instead}); check with "
                "unisim run --repeat that the planners' runs repeat"
            )

    def _reproduce(self) -> None:
        """In the first form of the recorded scenario that still fails."""
        recorded = self._data
        listed, forms = edits.with_listed_agents(recorded), []
        for data in (edits.with_walks(listed, self.failure.walks), listed, recorded):
            forms += [edits.with_unstated_tolerances(data), data]
        for index, data in enumerate(forms):
            if data not in forms[:index] and self._attempt(data, again=True):
                return
        raise ShrinkError(
            f'{self._recording.path}: the failure does not reproduce. It was "{self.failure}", '
            f"and now {self._instead}. Give the planners and options of the recorded run, and "
            "check with unisim run --repeat that their runs repeat"
        )

    def _remove_parts(self, data: Data) -> None:
        """`data` is taken up only if something can be removed from it."""
        parts = edits.parts_of(data, self._kept, keeps_map=self._keeps_map)
        removable(parts, partial(self._attempt_without, data))

    def _attempt_without(self, data: Data, parts: list[edits.Part]) -> bool:
        return self._attempt(edits.without(data, parts))

    def _attempt(self, data: Data, again: bool = False) -> bool:
        """Takes `data` as the smallest so far, if it fails in the same way."""
        if data == self._data and not again:
            return True
        try:
            scenario = Scenario.from_dict(data, stored=True)
            Simulation(scenario, "cpu", threads=1)
        except ScenarioError as error:  # such as a trigger whose agent has been removed
            self._instead = str(error)
            return False
        if found := self._failure_in(scenario, self._steps):
            self._data, self._latest = data, found
            self._progress(scenario)
        else:
            self._rejected(scenario, self._instead)
        return bool(found)

    def _failure_in(self, scenario: Scenario, steps: int) -> Failure | None:
        found = self._run(scenario, steps)
        if not (found and self.failure.is_like(found)):
            return None
        return None if found.sets_tolerance and not self.failure.sets_tolerance else found

    def _run(self, scenario: Scenario, steps: int) -> Failure | None:
        """How the run fails, if it does so by an expectation or by its planners."""
        self.runs += 1
        with tempfile.TemporaryDirectory(prefix="unisim_shrink_") as scratch:
            logs, record = Path(scratch), Path(scratch, "run")
            verdict = self._planners.run(scenario, steps, logs, record, self._warn).verdict
            if verdict.passed:
                self._instead = "it passes"
                return None
            error, crash = error_of(verdict, scenario), None
            failed = error or verdict.outcomes[0]
            self._instead = f'it is "{failed.name}: {one_line(failed.message)}"'
            if error and error.name not in (NO_CRASH, NO_HANG):
                return None
            if error:
                outcome = Outcome(error.name, False, one_line(error.message))
                crash = Failure(outcome, signature(error, logs))
            try:
                return first_failure(
                    Recording(record), () if crash else scenario.expectations, crash
                )
            except RecordingError:  # as after a crash before the first step
                return crash
