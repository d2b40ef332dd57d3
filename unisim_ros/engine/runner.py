"""Runs a scenario to its end without outside commands, and counts its events."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from unisim_ros.engine.results import StepRefused, StepResult
from unisim_ros.engine.simulation import Simulation
from unisim_ros.scenario import AgentSpec, Job, Scenario
from unisim_ros.scenario.parsing.names import DEFAULT_PREFIX
from unisim_ros.scenario.schema.drivers import COMMANDED
from unisim_ros.scenario.schema.top_level import task_takers

DEFAULT_STEPS = 1000
TASK_RUN = 600.0  # s, for a scenario with tasks
AFTER_THE_LAST_JOB = 3600.0  # s, at most, for a list of jobs
LONGEST_RACE = 86_400.0  # s, where no length is given
# Simulated seconds between looks at whether a race or a list is over. They are fixed, so that
# its last step is.
RACE_LOOK_PERIOD = 1.0
# Real seconds in one call of the engine, during which neither a bar nor Ctrl-C is served.
_BATCH_SECONDS = 0.1
_MOST_NAMED = 5


class Tally:
    """A run's events by kind: how many there were, and the first.

    With `by_agent`, `collisions` counts those in which each id had a part.
    """

    def __init__(self, by_agent: bool = False) -> None:
        self._by_agent = by_agent
        self.collisions: Counter[int] = Counter()
        self.tasks_done: Counter[int] = Counter()  # by id
        self._counts: dict[str, int] = {}
        self.first: dict[str, Any] = {}

    @property
    def counts(self) -> dict[str, int]:
        return dict(sorted(self._counts.items()))

    def add(self, result: StepResult) -> None:
        if self._by_agent and len(pairs := result.collisions):
            self.collisions.update([*pairs["a"].tolist(), *pairs["b"].tolist()])
        if len(events := result.events):
            kinds, rows, counts = np.unique(events["kind"], return_index=True, return_counts=True)
            for kind, row, count in zip(kinds.tolist(), rows, counts.tolist()):
                self._counts[kind] = self._counts.get(kind, 0) + count
                self.first.setdefault(kind, events[row].copy())
                if kind == "task_done":
                    self.tasks_done.update(events["a"][events["kind"] == kind].tolist())


def is_race(scenario: Scenario) -> bool:
    specs = (*scenario.agents, *(crowd.agent for crowd in scenario.crowds if crowd.count))
    return any(spec.racer is not None for spec in specs)


def _listed_jobs(scenario: Scenario) -> tuple[Job, ...]:
    return () if not scenario.tasks or isinstance(scenario.tasks.jobs, str) else scenario.tasks.jobs


def idle_goals(scenario: Scenario) -> str:
    """A warning of the agents that have a goal and nothing to drive them; empty if none do."""
    actions = (action for trigger in scenario.triggers for action in trigger.do)
    commanded = {action.agent for action in actions if action.action == "command"}
    if None in commanded:  # whoever meets a condition, which may be anyone
        return ""

    def waits(agent: AgentSpec) -> bool:
        return agent.driver in COMMANDED and agent.command is None

    takes_tasks = task_takers(scenario)
    idle = [
        name
        for id, agent in enumerate(scenario.agents)
        if (agent.goal is not None or takes_tasks(agent)) and waits(agent)
        if (name := agent.name or f"{DEFAULT_PREFIX}_{id}") not in commanded
    ]
    idle += [
        f"crowds[{index}]"
        for index, crowd in enumerate(scenario.crowds)
        if crowd.count
        and (crowd.goals != "none" or takes_tasks(crowd.agent))
        and waits(crowd.agent)
    ]
    if not idle:
        return ""
    more = f" and {len(idle) - _MOST_NAMED:,} more" if len(idle) > _MOST_NAMED else ""
    return (
        f"{', '.join(idle[:_MOST_NAMED])}{more} {'has' if len(idle) == 1 else 'each have'} a "
        'goal but will never be commanded, and so will not move; set "driver: suggestion" '
        "for an agent that drives itself"
    )


def run_length(scenario: Scenario, steps: int | None, duration: float | None) -> int:
    """The most steps that a run takes, given at most one of the two."""
    if steps is not None:
        return steps
    if duration is not None:
        return scenario.steps_in(duration)
    if scenario.tasks and not is_race(scenario):
        jobs = _listed_jobs(scenario)
        return scenario.steps_in(
            max(j.time for j in jobs) + AFTER_THE_LAST_JOB if jobs else TASK_RUN
        )
    return scenario.steps_in(LONGEST_RACE) if is_race(scenario) else DEFAULT_STEPS


def run_through(
    sim: Simulation, steps: int, tally: Tally, count: Callable[[int], object] = lambda _: None
) -> None:
    """Takes the steps, or fewer if a race is over, and tells `count` of them as it goes.

    A run of the default length also ends once its list of jobs is done.
    """
    racing = is_race(sim.scenario)
    listed = _listed_jobs(sim.scenario) and steps == run_length(sim.scenario, None, None)
    period = sim.scenario.steps_in(RACE_LOOK_PERIOD) if racing or listed else steps
    batch, taken = 1, 0
    while taken < steps:
        size, started = min(batch, steps - taken, period - taken % period), time.monotonic()
        try:
            tally.add(sim.step(size))
        except StepRefused as refusal:
            tally.add(refusal.result)
            raise
        taken += size
        count(size)
        quick = time.monotonic() - started < _BATCH_SECONDS
        batch = max(batch, 2 * size) if quick else max(size // 2, 1)
        if taken % period == 0 and (
            sim.race_over() if racing else listed and sim.task_report().finished
        ):
            return
