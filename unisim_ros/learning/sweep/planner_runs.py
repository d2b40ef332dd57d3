"""One run of a sweep with planners in the loop. Its results come from a replay of its recording."""

from __future__ import annotations

import dataclasses
import pickle
import tempfile
from pathlib import Path

from unisim_ros.engine import Simulation, StepRefused
from unisim_ros.engine.runner import Tally, is_race
from unisim_ros.learning.planners import Planners, error_of, one_line
from unisim_ros.learning.sweep import failure_files
from unisim_ros.learning.sweep.code import require_same_code
from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.ranking import placings
from unisim_ros.learning.sweep.runs import Job, Result, Run, counted, unpack, unwarned
from unisim_ros.recording import Judge, RecordingError, Replay, Verdict
from unisim_ros.recording.analysis.metrics import DrivenAgents, Metrics
from unisim_ros.scenario import Scenario, ScenarioError


def perform_with_planners(job: Job) -> Result:
    scenario = dataclasses.replace(unpack(job.scenario), seed=job.seed)
    require_same_code(job.code, scenario)
    planners: Planners = pickle.loads(job.planners)
    warnings: list[str] = []
    with unwarned(), tempfile.TemporaryDirectory(prefix="unisim_sweep_") as scratch:
        logs, record = Path(scratch), Path(scratch, job.name)
        try:
            Simulation(scenario, "cpu", threads=1)
            verdict = planners.run(scenario, job.steps, logs, record, warnings.append).verdict
        except (ScenarioError, OSError, RuntimeError) as error:  # such as a crowd without room
            run = Run(job.point, job.seed, failure=f"could not start: {error}", error=True)
            return Result(run, {}, {})
        except ValueError as error:  # which every other run would meet too
            raise SweepError(str(error)) from None
        run = _run(job, scenario, verdict, record)
        files = {}
        if job.record and run.failure:
            if run.checksum:
                failure_files.draw(record, _driven(record), warnings.append)
            kept = (*record.glob("*"), *logs.glob("*.log"))
            files = {path.name: path.read_bytes() for path in kept}
            files |= failure_files.repeat_files(scenario, job.steps, job.options)
        return Result(dataclasses.replace(run, warnings=warnings), files, {})


def _run(job: Job, scenario: Scenario, verdict: Verdict, record: Path) -> Run:
    failed = [outcome for outcome in verdict.outcomes if not outcome.passed]
    error = one_line(cause.message) if (cause := error_of(verdict, scenario)) else ""
    try:
        driven = _driven(record)
        replay = Replay(record, backend="cpu", threads=1)
        sim, tally = replay.sim, Tally(by_agent=is_race(scenario))
        judge, metrics = Judge(sim), Metrics(sim, driven)
        for result in replay:
            tally.add(result)
        separation = sim.min_separation
    except (RecordingError, StepRefused) as flaw:
        return Run(job.point, job.seed, failure=error or str(flaw), error=True)
    if sim.steps < job.steps and any(miss.final for miss in judge.misses()):
        # The run has ended at that failure, so the others have not had their time.
        failed = [miss.outcome for miss in judge.misses() if miss.final]
    run = counted(job, sim, tally, separation, failed, error)
    return dataclasses.replace(
        run, metrics=run.metrics | metrics.values(), placings=placings(sim, tally.collisions)
    )


def _driven(record: Path) -> list[int]:
    replay = Replay(record, backend="cpu", threads=1)
    driven = DrivenAgents(replay.sim)
    for _ in replay:
        pass
    return sorted(driven.names)
