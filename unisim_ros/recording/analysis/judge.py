"""Checks a simulation against its scenario's expectations, for the node, the CLI and sweeps."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from unisim_ros.engine import Simulation, StepResult
from unisim_ros.engine.inputs import Input
from unisim_ros.engine.runner import Tally
from unisim_ros.recording.analysis.expectation_checks import CHECKS
from unisim_ros.recording.analysis.run_errors import RunErrors
from unisim_ros.recording.analysis.verdict import Outcome, Verdict
from unisim_ros.recording.analysis.worlds import ChosenWorld
from unisim_ros.recording.failures import NO_ERROR
from unisim_ros.scenario.parsing.errors import suggestion
from unisim_ros.scenario.schema.expectations import Expectation
from unisim_ros.scenario.schema.top_level import plugins_of


class Miss(NamedTuple):
    """How an expectation has failed."""

    expectation: Expectation
    outcome: Outcome
    final: bool  # no later step can mend it
    cause: str  # "contact", "gap" or "event"; or "absence", of what should have happened
    bodies: tuple[str, ...]  # that took part in it, or that have not arrived


class Judge:
    """Watches `sim` from now on. The expectations are its scenario's, unless others are given.

    In a batch it watches the one `world`. An error fails the run, whatever is expected. A caller
    that counts the run's events in `tally` spares a run without expectations a look at each step.
    """

    def __init__(
        self,
        sim: Simulation,
        expectations: Sequence[Expectation] | None = None,
        world: int | None = None,
        *,
        tally: Tally | None = None,
    ) -> None:
        self._sim, self._tally = sim, tally
        self._known_agents = sim.agents
        self._steps = 0
        chosen = sim.scenario.expectations if expectations is None else expectations
        self._checks = [CHECKS[each.kind](sim, each, ChosenWorld(sim, world)) for each in chosen]
        self._errors = RunErrors(sim, None if world is None else ChosenWorld(sim, world))
        sim.input_listeners.append(self._applied)
        sim.refusal_listeners.append(self._errors.refused)
        if self._checks or tally is None:
            sim.step_listeners.append(self._stepped)

    @property
    def error(self) -> str:
        """What went wrong with the run itself, if anything did."""
        if self._tally and not self._checks and "diverged" in self._tally.first:
            self._errors.diverged(self._tally.first["diverged"])
        return self._errors.message

    @property
    def stopped(self) -> bool:
        """Whether the last step was refused."""
        return self._errors.stopped

    @property
    def settled(self) -> bool:
        """Whether the run has failed for good, or no expectation can fail any more.

        A pass is not settled while a trigger or a plugin could still cause an error.
        """
        final = [check for check in self._checks if check.is_final()]
        if self.error or not all(check.conclude()[0] for check in final):
            return True
        if not final or len(final) < len(self._checks) or any(c.never_seen for c in final):
            return False
        return not (self._sim.scenario.triggers or plugins_of(self._sim.scenario))

    def misses(self) -> list[Miss]:
        """The expectations that would fail if the run ended now, other than for a wrong name."""
        return [
            Miss(check.expectation, outcome, bool(check.is_final()), *check.miss())
            for check, outcome in zip(self._checks, self.verdict().outcomes)
            if self._steps and not (outcome.passed or check.never_seen)
        ]

    def verdict(self) -> Verdict:
        """As if the run ended now."""
        outcomes = []
        for check in self._checks:
            passed, message = check.conclude()
            # Neither a mistyped name nor a run that never began may pass for a safe one.
            if check.never_seen:
                name = min(check.never_seen)
                advice = suggestion(name, islice(self._sim.agents.names, 1000))
                passed, message = False, f"there was never an agent named {name}{advice}"
            elif not self._steps:
                passed, message = False, "the run took no step"
            outcomes.append(Outcome(check.expectation.title, passed, message))
        verdict = Verdict(tuple(outcomes))
        return verdict.with_failure(NO_ERROR, self.error) if self.error else verdict

    def _update_agents(self) -> None:
        if self._sim.agents is not self._known_agents:
            self._known_agents = self._sim.agents
            for check in self._checks:
                check.agents_changed()

    def _applied(self, change: Input) -> None:
        self._update_agents()
        self._errors.applied(change)
        for check in self._checks:
            check.applied(change)

    def _stepped(self, result: StepResult) -> None:
        self._steps += 1
        self._errors.stepped(result)
        self._update_agents()
        for check in self._checks:
            check.stepped(result)
