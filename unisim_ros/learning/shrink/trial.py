"""One run of the planners in a candidate scenario. It may take place in another process."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from unisim_ros.engine import Simulation
from unisim_ros.learning.planners import Planners, error_of, one_line
from unisim_ros.learning.shrink.crash import signature
from unisim_ros.learning.shrink.failure import Failure, first_failure
from unisim_ros.recording import Outcome, Recording, RecordingError
from unisim_ros.recording.failures import NO_CRASH, NO_HANG
from unisim_ros.scenario import Scenario, ScenarioError
from unisim_ros.scenario.plain import Data


@dataclass
class Trial:
    summary: str = "it passes"
    failure: Failure | None = None  # if it has failed by an expectation or by its planners
    warnings: list[str] = field(default_factory=list)
    ran: bool = True


def try_data(planners: Planners, data: Data, steps: int) -> Trial:
    try:
        scenario = Scenario.from_dict(data, stored=True)
        Simulation(scenario, "cpu", threads=1)
    except ScenarioError as error:  # such as a trigger whose agent has been removed
        return Trial(str(error), ran=False)
    return try_scenario(planners, scenario, steps)


def try_scenario(planners: Planners, scenario: Scenario, steps: int) -> Trial:
    trial = Trial()
    with tempfile.TemporaryDirectory(prefix="unisim_shrink_") as scratch:
        logs, record = Path(scratch), Path(scratch, "run")
        verdict = planners.run(scenario, steps, logs, record, trial.warnings.append).verdict
        if verdict.passed:
            return trial
        error, crash = error_of(verdict, scenario), None
        failed = error or verdict.outcomes[0]
        trial.summary = f'it is "{failed.name}: {one_line(failed.message)}"'
        if error and error.name not in (NO_CRASH, NO_HANG):
            return trial
        if error:
            outcome = Outcome(error.name, False, one_line(error.message))
            crash = Failure(outcome, signature(error, logs))
        try:
            expectations = () if crash else scenario.expectations
            trial.failure = first_failure(Recording(record), expectations, crash)
        except RecordingError:  # as after a crash before the first step
            trial.failure = crash
    return trial
