"""A sweep's results as rows. They hold nothing that depends on where or when a run took place."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from typing import Any

from unisim_ros.learning.sweep.intervals import mean, rate
from unisim_ros.learning.sweep.runs import Run
from unisim_ros.recording.analysis.metrics import UNITS

Row = dict[str, Any]


def summary_row(runs: Sequence[Run]) -> Row:
    """Of the runs at one point. One with an error is a failure, and counts for nothing else."""
    whole = [run for run in runs if not run.error]
    collided = sum(run.collisions > 0 for run in whole)
    failed = sum(bool(run.failure) for run in runs)
    separations = [run.min_separation for run in whole if run.min_separation is not None]
    return {
        "runs": len(runs),
        "errors": len(runs) - len(whole),
        "collided": collided,
        **rate(collided, len(whole)).columns("collision_rate"),
        "failed": failed,
        **rate(failed, len(runs)).columns("failure_rate"),
        **mean([run.collisions for run in whole]).columns("collisions"),
        **mean([run.goals_reached for run in whole]).columns("goals_reached"),
        "min_separation": min(separations, default=None),
    }


def planner_columns(runs: Sequence[Run]) -> Row:
    """A failed run is ended early or never arrives, so of its metrics only the clearance counts."""
    successes = [run for run in runs if not run.failure]
    row: Row = {**rate(len(successes), len(runs)).columns("success_rate")}
    for name in UNITS:
        counted = [run for run in runs if not run.error] if name == "least_clearance" else successes
        values = [value for run in counted if (value := run.metrics.get(name)) is not None]
        row |= mean(values).columns(name)
    return row


def run_row(run: Run, kinds: Sequence[str], recording: str, metrics: Sequence[str] = ()) -> Row:
    """`kinds` are those of the events in any run. `metrics` are the names of those to list."""
    shown = ("seed", "steps", "collisions", "goals_reached", "min_separation")
    return {
        **{name: getattr(run, name) for name in shown},
        **{name: run.metrics.get(name) for name in metrics},
        **{f"events.{kind}": run.events.get(kind, 0) for kind in kinds},
        "checksum": run.checksum,
        "failure": run.failure,
        "recording": recording,
    }


def as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")
