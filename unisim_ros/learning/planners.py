"""What sweeps and shrinking need of users' planners. `ros/closed_loop/` provides it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from unisim_ros.recording import Verdict
from unisim_ros.recording.analysis.verdict import UNFINISHED, Outcome
from unisim_ros.recording.failures import ENDS_WELL, LASTS
from unisim_ros.scenario import Scenario

_CONSEQUENCES = (LASTS, ENDS_WELL, UNFINISHED.outcomes[0].name)  # of a crash, for example


class PlannerResult(Protocol):
    @property
    def verdict(self) -> Verdict: ...


class Planners(Protocol):
    """It must be picklable, to reach a worker."""

    def run(
        self,
        scenario: Scenario,
        steps: int,
        logs: Path,
        record: Path,
        warn: Callable[[str], object] = ...,
    ) -> PlannerResult:
        """Writes files *.log into the scratch folder `logs`, and records into the new `record`.

        Raises `ValueError` for bad input, such as a program that does not exist.
        """


def error_of(verdict: Verdict, scenario: Scenario) -> Outcome | None:
    """What went wrong with the run itself, whatever the scenario expects."""
    expected = {expectation.title for expectation in scenario.expectations}
    errors = [each for each in verdict.outcomes if not each.passed and each.name not in expected]
    return min(errors, key=lambda error: error.name in _CONSEQUENCES, default=None)


def one_line(message: str) -> str:
    """A crash's message ends with the program's output, of which the last line says most."""
    first, *output = message.strip().splitlines() or [""]
    return f"{first.replace('Its last output', 'Its last line')} {output[-1]}" if output else first
