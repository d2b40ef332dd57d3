"""A sweep's results: its tables, its picture, and the warnings that they call for."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unisim_ros.learning.sweep import grid as grids
from unisim_ros.learning.sweep import junit, tables, throughput
from unisim_ros.learning.sweep.folder import FAILURES, RANKING, RUNS, TABLE, Folder
from unisim_ros.learning.sweep.ranking import ranking_rows
from unisim_ros.learning.sweep.runs import Run
from unisim_ros.learning.sweep.tables import Row
from unisim_ros.learning.sweep.variants import Variant
from unisim_ros.recording.analysis.metrics import UNITS


@dataclass(frozen=True)
class Report:
    """`table` has a row for each point of the grid, and `runs` an entry for each seed of each.

    For a race, `ranking` has a row for each entrant at each point, the best first.
    """

    folder: Path
    table: list[Row]
    ranking: list[Row]
    runs: list[Run]
    resumed: int  # runs that the folder already held
    names: list[str] = field(default_factory=list)  # of `runs`, and of their folders in failures/
    picture: Path | None = None  # of the throughput, for a grid of scenarios with tasks

    @property
    def passed(self) -> bool:
        """No run had an error or missed an expectation. A collision alone is no bar."""
        return not any(run.error or run.passed is False for run in self.runs)

    def recordings(self) -> dict[str, str]:
        """The folders of the failed runs that have one, by the run's name."""
        failed = (name for name, run in zip(self.names, self.runs, strict=True) if run.failure)
        places = {name: self.folder / FAILURES / name for name in failed}
        return {name: str(place) for name, place in places.items() if place.is_dir()}

    def write_junit(self, path: str | os.PathLike[str], output: str = "") -> None:
        """A test case for each run. The table's cells are properties, and `output` is any text."""
        runs = dict(zip(self.names, self.runs, strict=True))
        junit.write_junit(path, runs, self.table, self.recordings(), output)


def run_name(grid: grids.Grid, point: int, seed: int) -> str:
    return f"point{point}_seed{seed}" if grid else f"seed{seed}"


def write_report(
    store: Folder,
    runs: list[Run],
    grid: grids.Grid,
    variants: Sequence[Variant],
    *,
    with_planners: bool,
    resumed: int,
) -> Report:
    """`runs` are in order of their points, and each point has the same seeds."""
    seeds = len(runs) // len(variants)
    names = [run_name(grid, run.point, run.seed) for run in runs]
    kinds = sorted({kind for run in runs for kind in run.events})
    has_tasks = any(variant.has_tasks for variant in variants)
    metrics = [*(UNITS if with_planners else ()), *(throughput.COLUMNS if has_tasks else ())]
    table, ranking, listed, unvaried = [], [], [], 0
    for point, variant in enumerate(variants):
        own = runs[point * seeds : (point + 1) * seeds]
        lead = {"point": point, **variant.values} if grid else {}
        measures = tables.planner_columns(own) if with_planners else {}
        if has_tasks:
            measures |= throughput.summary_columns([r.metrics for r in own if not r.error])
        table.append({**lead, **tables.summary_row(own), **measures})
        ranking += [{**lead, **row} for row in ranking_rows([run.placings for run in own])]
        for run in own:
            recording = store.recording(run_name(grid, point, run.seed)) if run.failure else ""
            listed.append({**lead, **tables.run_row(run, kinds, recording, metrics)})
        unvaried += len(own) > 1 and {run.checksum for run in own} == {own[0].checksum or None}
    for name, rows in ((TABLE, table), (RUNS, listed), (RANKING, ranking)):
        labelled = [{**row, **{k: grids.label(row[k]) for k in grid}} for row in rows]
        if labelled:
            store.write_table(name, tables.as_csv(labelled))
    if ranking and not any(row["finish_rate"] for row in ranking):
        warnings.warn(
            "nobody finished a race, so the ranking is by progress at the end of each run",
            stacklevel=3,
        )
    if unvaried:
        where = f" at {unvaried:,} of the grid's points" if grid else ""
        warnings.warn(
            f"every seed gave the same run{where}, so the intervals mean nothing; give the "
            'scenario something random, such as a random crowd or an agent\'s "randomize"',
            stacklevel=3,
        )
    for text, count in Counter(text for run in runs for text in run.warnings).items():
        warnings.warn(f"in {count:,} of {len(runs):,} runs, {text}", stacklevel=3)
    picture = None
    if has_tasks and grid:
        try:
            throughput.draw(table, grid, store.path / throughput.PICTURE)
            picture = store.path / throughput.PICTURE
        except ImportError:
            warnings.warn("the plot needs Matplotlib: pip install matplotlib", stacklevel=3)
    return Report(store.path, table, ranking, runs, resumed, names, picture)
