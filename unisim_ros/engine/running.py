"""A run that nobody commands, from its start to its end."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from unisim_ros.engine.results import StepRefused, StepResult
from unisim_ros.engine.simulation import Simulation
from unisim_ros.scenario import Scenario

DEFAULT_STEPS = 1000
# Real seconds in one call of the engine, during which neither a bar nor Ctrl-C is served.
_BATCH_SECONDS = 0.1


def run_length(scenario: Scenario, steps: int | None, duration: float | None) -> int:
    """The most steps that a run takes, given at most one of the two."""
    if duration is not None:
        return scenario.steps_in(duration)
    return DEFAULT_STEPS if steps is None else steps


def run_through(
    sim: Simulation,
    steps: int,
    events: Counter[str],
    count: Callable[[int], object] = lambda _: None,
) -> None:
    """Takes the steps, telling `count` of them. `events` counts by kind, also up to a refusal."""
    batch = 1
    while steps:
        batch, started = min(batch, steps), time.monotonic()
        try:
            _tally(sim.step(batch), events)
        except StepRefused as refusal:
            _tally(refusal.result, events)
            raise
        steps -= batch
        count(batch)
        quick = time.monotonic() - started < _BATCH_SECONDS
        batch = 2 * batch if quick else max(batch // 2, 1)


def _tally(result: StepResult, events: Counter[str]) -> None:
    if len(result.events):
        kinds, counts = np.unique(result.events["kind"], return_counts=True)
        events.update(dict(zip(kinds.tolist(), counts.tolist())))
