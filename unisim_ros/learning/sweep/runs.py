"""One run of a sweep. Its job and result are plain data, so they can be sent between machines."""

from __future__ import annotations

import dataclasses
import json
import math
import tempfile
import threading
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from unisim_ros.backends import Backend
from unisim_ros.engine import (
    DivergenceWarning,
    ScriptWarning,
    Simulation,
    StepRefused,
    Work,
    select_backend,
)
from unisim_ros.engine.inputs import Input
from unisim_ros.engine.runner import Tally, is_race, run_through
from unisim_ros.learning.sweep.code import noting_sources, require_same_code, require_same_modules
from unisim_ros.learning.sweep.ranking import Placings, placings
from unisim_ros.learning.sweep.sources import Sources
from unisim_ros.learning.sweep.throughput import figures_of
from unisim_ros.recording import Judge, Outcome, Recorder
from unisim_ros.recording.failures import NO_ERROR, stop_message
from unisim_ros.scenario import Scenario, ScenarioError
from unisim_ros.scenario.plain import stated_data

Files = dict[str, bytes]  # a recording's, by name
Inputs = list[tuple[int, Input]]  # each with the steps taken before it

_QUIET, _QUIET_LOCK, _quiet_runs = ExitStack(), threading.Lock(), 0


@dataclass(frozen=True)
class Job:
    point: int
    seed: int
    name: str  # of its recording
    scenario: bytes  # as `pack` gives it
    code: Mapping[str, str]  # what the sweep's own process would run it with
    modules: Sources  # that its plugins import there
    steps: int
    backend: str
    threads: int | None
    record: bool  # if it fails
    planners: bytes = b""  # pickled here, so that a scheduler need not import them
    options: Sequence[str] = ()  # that give `unisim run` these planners


@dataclass(frozen=True)
class Run:
    """What became of one seed at one point of the grid. `point` is its row in the table."""

    point: int
    seed: int
    steps: int = 0
    collisions: int = 0
    goals_reached: int = 0
    min_separation: float | None = None
    events: dict[str, int] = field(default_factory=dict)
    placings: Placings = field(default_factory=dict)  # in a race
    passed: bool | None = None  # None if nothing was expected
    failure: str = ""  # why it counts as failed, if it does
    error: bool = False  # it did not start or reach its end, a script failed, or a model diverged
    checksum: str = ""  # empty if it did not start
    metrics: dict[str, float | None] = field(default_factory=dict)  # of planners and of tasks
    warnings: list[str] = field(default_factory=list)  # about the planners


def pack(scenario: Scenario) -> bytes:
    """With its map and all else that it read from other files."""
    return zlib.compress(json.dumps(stated_data(scenario)).encode(), 1)


@lru_cache(maxsize=4)
def unpack(packed: bytes) -> Scenario:
    return Scenario.from_dict(json.loads(zlib.decompress(packed)), stored=True)


class Result(NamedTuple):
    run: Run
    recording: Files  # empty unless it has failed
    sources: Sources  # of its plugins


def perform(job: Job) -> Result:
    scenario = dataclasses.replace(unpack(job.scenario), seed=job.seed)
    backend = select_backend(job.backend, job.threads, Work.of_scenario(scenario, steps=job.steps))
    inputs: Inputs = []
    with unwarned():
        with noting_sources(scenario, running=True) as sources:
            require_same_code(job.code, scenario)
            run, stopped = _attempt(job, scenario, backend, inputs)
        require_same_modules(job.modules, sources)
        if not (job.record and run.failure and run.checksum):
            return Result(run, {}, sources)
        again = Simulation(scenario, backend)
        return Result(run, _recording(job.name, again, inputs, run, stopped), sources)


def _attempt(job: Job, scenario: Scenario, backend: Backend, inputs: Inputs) -> tuple[Run, bool]:
    try:
        sim = Simulation(scenario, backend)
    except ScenarioError as error:  # such as a crowd that finds no room with this seed
        return Run(job.point, job.seed, failure=f"could not start: {error}", error=True), False
    if job.record:
        sim.input_listeners.append(lambda change: inputs.append((sim.ticks, change)))
    return _judged(job, sim)


def _judged(job: Job, sim: Simulation) -> tuple[Run, bool]:
    """The run, and whether a refused step has cut it short."""
    tally = Tally(by_agent=is_race(sim.scenario))
    judge, stopped, separation = Judge(sim, tally=tally), "", math.inf
    try:
        run_through(sim, job.steps, tally)
        separation = sim.min_separation
    except StepRefused as refusal:
        stopped = stop_message(sim, refusal)
    failed = [outcome for outcome in judge.verdict().outcomes if not outcome.passed]
    run = counted(job, sim, tally, separation, failed, stopped or judge.error)
    placed = {} if stopped else placings(sim, tally.collisions)
    return dataclasses.replace(run, placings=placed), bool(stopped)


def counted(
    job: Job, sim: Simulation, tally: Tally, separation: float, failed: list[Outcome], error: str
) -> Run:
    """The run that has left `sim` as it is."""
    expected = bool(sim.scenario.expectations)
    unmet = [f"expected {outcome.name}: {outcome.message}" for outcome in failed]
    count = sim.collision_count
    collided = f"{count:,} collision{'s' * (count > 1)}" if count and not expected else ""
    return Run(
        job.point,
        job.seed,
        steps=sim.steps,
        collisions=count,
        goals_reached=sim.goals_reached,
        min_separation=separation if separation < math.inf else None,
        events=tally.counts,
        passed=not (unmet or error) if expected else None,
        failure=error or "; ".join(unmet) or collided,
        error=bool(error),
        checksum=sim.checksum(),
        metrics=figures_of(sim),
    )


def _recording(name: str, sim: Simulation, inputs: Inputs, run: Run, stopped: bool) -> Files:
    """Recording is slow, so only a run that has failed is taken again for it.

    It gets the first run's inputs, since a plugin need not answer the same twice.
    """
    sim.scripted = False
    with tempfile.TemporaryDirectory(prefix="unisim_sweep_") as scratch:
        recorder = Recorder(sim, Path(scratch, name))
        try:
            for tick, change in inputs:
                sim.step(tick - sim.ticks)
                sim.apply(change)
            sim.step(run.steps - sim.steps)
        finally:
            recorder.close((NO_ERROR, run.failure) if stopped else None)
        return {path.name: path.read_bytes() for path in recorder.folder.iterdir()}


@contextmanager
def unwarned() -> Iterator[None]:
    """Hides the warnings that a `Run` reports itself.

    A worker's threads share the filters, so the first to come sets them and the last resets them.
    """
    global _quiet_runs
    with _QUIET_LOCK:
        if not _quiet_runs:
            _QUIET.enter_context(warnings.catch_warnings())
            for category in (ScriptWarning, DivergenceWarning):
                warnings.simplefilter("ignore", category)
        _quiet_runs += 1
    try:
        yield
    finally:
        with _QUIET_LOCK:
            _quiet_runs -= 1
            if not _quiet_runs:
                _QUIET.close()
