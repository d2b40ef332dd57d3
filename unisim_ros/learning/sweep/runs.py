"""One run of a sweep. Its job and its result are plain data that need no file, so both travel."""

from __future__ import annotations

import dataclasses
import json
import math
import tempfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from unisim_ros.backends import Backend
from unisim_ros.engine import Simulation, StepRefused
from unisim_ros.engine.running import run_through
from unisim_ros.engine.selection import select_backend
from unisim_ros.learning.sweep.code import code_of, require_same_code
from unisim_ros.recording import Judge, Recorder
from unisim_ros.scenario import Scenario, ScenarioError

Files = dict[str, bytes]  # a recording's, by name


@dataclass(frozen=True)
class Job:
    point: int
    seed: int
    name: str  # of its recording
    scenario: bytes  # as `pack` gives it
    code: Mapping[str, str]  # what the sweep's own process would run it with
    steps: int
    backend: str
    threads: int | None
    record: bool  # if it fails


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
    passed: bool | None = None  # None if nothing was expected
    failure: str = ""  # why it counts as failed, if it does
    error: bool = False  # it could not start, or could not go on to its end
    checksum: str = ""  # empty if it did not start


def pack(scenario: Scenario) -> bytes:
    """With its map and all else that it read from other files."""
    return zlib.compress(json.dumps(scenario.to_dict()).encode(), 1)


@lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Scenario:
    return Scenario.from_dict(json.loads(zlib.decompress(packed)))


def perform(job: Job) -> tuple[Run, Files]:
    scenario = dataclasses.replace(_unpack(job.scenario), seed=job.seed)
    require_same_code(job.code, code_of(scenario))
    backend = select_backend(job.backend, job.threads, work=scenario.agent_count * job.steps)
    # Recording slows a run several times over, so only one that has failed is run again for it.
    run = _simulate(job, scenario, backend, None)
    if not (job.record and run.failure and run.checksum):
        return run, {}
    with tempfile.TemporaryDirectory(prefix="unisim_sweep_") as scratch:
        folder = Path(scratch, job.name)
        run = _simulate(job, scenario, backend, folder)
        return run, {path.name: path.read_bytes() for path in folder.iterdir()}


def _simulate(job: Job, scenario: Scenario, backend: Backend, folder: Path | None) -> Run:
    try:
        sim = Simulation(scenario, backend)
    except ScenarioError as error:  # such as a crowd that finds no room with this seed
        return Run(job.point, job.seed, failure=f"could not start: {error}", error=True)
    judge = Judge(sim)
    recorder = None if folder is None else Recorder(sim, folder)
    events: Counter[str] = Counter()
    stopped, separation = "", math.inf
    try:
        run_through(sim, job.steps, events)
        separation = sim.min_separation
    except StepRefused as refusal:
        stopped = f"stopped after {sim.steps:,} steps: {refusal}"
    finally:
        if recorder:
            recorder.close(("the run reaches its end", stopped) if stopped else None)
    outcomes = judge.verdict().outcomes
    unmet = [f"expected {o.name}: {o.message}" for o in outcomes if not o.passed]
    count = sim.collision_count
    collided = f"{count:,} collision{'s' * (count > 1)}" if count and not outcomes else ""
    return Run(
        job.point,
        job.seed,
        steps=sim.steps,
        collisions=count,
        goals_reached=sim.goals_reached,
        min_separation=separation if separation < math.inf else None,
        events=dict(sorted(events.items())),
        passed=not (unmet or stopped) if outcomes else None,
        failure=stopped or "; ".join(unmet) or collided,
        error=bool(stopped),
        checksum=sim.checksum(),
    )
