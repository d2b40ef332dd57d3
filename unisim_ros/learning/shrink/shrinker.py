"""`Shrinker`: runs the planners in ever smaller scenarios, and keeps those that still fail."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from unisim_ros.learning.planners import Planners
from unisim_ros.learning.shrink import edits
from unisim_ros.learning.shrink.failure import Failure, ShrinkError, first_failure
from unisim_ros.learning.shrink.search import next_trials
from unisim_ros.learning.shrink.trial import Trial, try_data, try_scenario
from unisim_ros.recording import Recording
from unisim_ros.scenario import Expectation, Scenario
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
    An `executor` runs `workers` trials at once, which changes nothing but the time.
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
        executor: Executor | None = None,
        workers: int = 1,
    ) -> None:
        self._recording, self._planners = recording, planners
        self._warn, self._progress, self._keeps_map = warn, progress, keeps_map
        self._rejected, self._executor, self._workers = rejected, executor, workers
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
            again = self._note(try_data(self._planners, data, steps))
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
        if (rounded := edits.with_round_poses(self._data)) != self._data:
            self._attempt([rounded])
        scenario, steps = Scenario.from_dict(self._data, stored=True), self._steps
        if self.failure.cause != "absence":
            seconds = math.ceil(self._latest.steps * scenario.dt + MARGIN)
            steps = min(steps, scenario.steps_in(seconds))
        return Shrunk(scenario, steps, self._latest)

    def confirm(self, scenario: Scenario, steps: int) -> None:
        """Raises `ShrinkError` unless this scenario, as read from its file, fails in that way."""
        if not self._same_failure(try_scenario(self._planners, scenario, steps)):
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
            if data not in forms[:index] and any(self._attempt([data])):
                return
        raise ShrinkError(
            f'{self._recording.path}: the failure does not reproduce. It was "{self.failure}", '
            f"and now {self._instead}. Give the planners and options of the recorded run, and "
            "check with unisim run --repeat that their runs repeat"
        )

    def _remove_parts(self, data: Data) -> None:
        """`data` is taken up only if something can be removed from it."""
        parts = edits.parts_of(data, self._kept, keeps_map=self._keeps_map)
        answers: list[bool] = []
        while trials := next_trials(parts, answers, self._workers):
            answers += self._attempt([edits.without(data, some) for some in trials])

    def _attempt(self, candidates: Sequence[Data]) -> list[bool]:
        """Whether each fails in the same way, up to the first that does, which is then taken up."""
        jobs = [partial(try_data, self._planners, data, self._steps) for data in candidates]
        trials: Iterable[Trial] = (job() for job in jobs)
        if self._executor:
            trials = [each.result() for each in [*map(self._executor.submit, jobs)]]
        for index, (data, trial) in enumerate(zip(candidates, trials)):
            if found := self._same_failure(trial):
                self._data, self._latest = data, found
                self._progress(Scenario.from_dict(data, stored=True))
                return [False] * index + [True]
            if trial.ran:
                self._rejected(Scenario.from_dict(data, stored=True), trial.summary)
        return [False] * len(candidates)

    def _same_failure(self, trial: Trial) -> Failure | None:
        found = self._note(trial)
        if not (found and self.failure.is_like(found)):
            return None
        return None if found.sets_tolerance and not self.failure.sets_tolerance else found

    def _note(self, trial: Trial) -> Failure | None:
        self.runs += trial.ran
        self._instead = trial.summary
        for warning in trial.warnings:
            self._warn(warning)
        return trial.failure
