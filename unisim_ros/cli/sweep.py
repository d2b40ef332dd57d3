"""Run a scenario over many seeds and a grid of its keys, and tabulate the outcomes."""

from __future__ import annotations

import argparse
import dataclasses
import io
import logging
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unisim_ros.cli import planners
from unisim_ros.cli.options import add_backend, add_json, add_length, add_workers, checked, grid_of
from unisim_ros.cli.output import FAILURE, SUCCESS, note, show, show_rows, warn
from unisim_ros.cli.runs import add_junit
from unisim_ros.engine.runner import DEFAULT_STEPS
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.keys import keys_of
from unisim_ros.scenario.parsing.values import Integer

if TYPE_CHECKING:
    from unisim_ros.learning.sweep import Report

DEFAULT_SEEDS = 20
LINE_PERIOD = 10.0  # s between lines of progress, where there is no terminal for a bar

_SUMMARY = ("runs", "failed", "errors", "collided", "collision_rate", "goals_reached")
_MEASURED = (
    *("runs", "failed", "errors", "success_rate"),
    *("time_to_goal", "path_length", "least_clearance", "jerk"),
)
_OF_TASKS = (
    *("runs", "failed", "errors", "jammed", "tasks_per_hour", "task_time", "task_time_p95"),
    *("driving_share", "waiting_share", "idle_share"),
)
_RANKING = (
    *("rank", "entrant", "driver", "cars", "position"),
    *("wins", "win_rate", "collisions", "finish_rate"),
)
_TITLES = {
    "position": "mean position",
    "win_rate": "wins per car",
    "finish_rate": "finished",
    "time_to_goal": "time to goal (s)",
    "path_length": "path length (m)",
    "least_clearance": "least clearance (m)",
    "jerk": "jerk (m/s^3)",
    "tasks_per_hour": "tasks an hour",
    "task_time": "task time (s)",
    "task_time_p95": "95th percentile (s)",
    **{f"{share}_share": share for share in ("driving", "waiting", "idle")},
}
_FORMS = {
    name: "{:.0%}"
    if name.endswith("_share")
    else "{:.0f}"
    if name == "tasks_per_hour"
    else "{:.1f}"
    for name in _OF_TASKS
}
_LISTED = 5  # failures
_NODE_PARAMETERS = {"end_when_settled": True, "record_topics": True}  # unless the user sets them


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", help="a scenario file, or the name of a sample")
    parser.add_argument(
        "--seeds",
        type=checked(Integer(1, 10**9)),
        default=DEFAULT_SEEDS,
        metavar="N",
        help=f"how many seeds to run at each point of the grid; the default is {DEFAULT_SEEDS}",
    )
    parser.add_argument(
        "--first-seed",
        type=checked(keys_of(Scenario)["seed"].kind),
        metavar="N",
        help="the seed to count from; the default is the scenario's",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=A,B,...",
        help="values to try for a key, as in defaults.max_speed=0.5,1,2; repeat it for a grid",
    )
    add_length(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        help="the folder, in which an earlier sweep is resumed; the default is NAME_sweep here",
    )
    parser.add_argument(
        "--no-recordings", action="store_true", help="keep no recording of the runs that fail"
    )
    add_workers(parser).add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, as in tcp://HOST:8786"
    )
    planners.add_arguments(parser)
    parser.add_argument(
        "--resume",
        action="store_true",
        help="with --planner, keep the folder's runs; you vouch that the planners are unchanged",
    )
    add_junit(parser)
    add_backend(parser)
    add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    from unisim_ros.learning.sweep import Sweep
    from unisim_ros.recording.analysis.verdict import prepare_report

    folder = arguments.output or f"{Path(arguments.scenario).stem}_sweep"
    if arguments.junit:
        prepare_report(arguments.junit, folder)
    steps, options = arguments.steps, []
    chosen = given = planners.chosen(arguments)
    if given:
        chosen = dataclasses.replace(given, parameters={**_NODE_PARAMETERS, **given.parameters})
        options = planners.options_of(chosen)
        if steps is None and arguments.duration is None:
            steps = DEFAULT_STEPS  # not a whole race, since the node does not end with one
    logging.getLogger("distributed.client").addFilter(_is_news)
    first, count = arguments.first_seed, arguments.seeds
    grid = grid_of(arguments.set)
    sweep = Sweep(
        arguments.scenario,
        count if first is None else range(first, first + count),
        grid,
        steps=steps,
        duration=arguments.duration,
        planners=chosen,
        options=options,
    )
    try:
        with _progress(len(sweep), folder) as progress:
            report = sweep.run(
                folder,
                serial=arguments.serial,
                workers=arguments.workers,
                scheduler=arguments.scheduler,
                backend=arguments.backend,
                threads=arguments.threads,
                record=not arguments.no_recordings,
                same_planners=arguments.resume,
                progress=progress,
            )
    except KeyboardInterrupt:
        how = "the same command with --resume" if chosen else "the same command"
        note(f"{folder} keeps the finished runs; {how} resumes the sweep")
        raise
    if errors := [run for run in report.runs if run.error]:
        warn(
            f"{len(errors):,} of {len(report.runs):,} runs had an error, as with seed "
            f"{errors[0].seed}: {errors[0].failure}"
        )
    if arguments.junit:
        with redirect_stdout(io.StringIO()) as text:
            _show(report, list(grid), as_json=False)
        report.write_junit(arguments.junit, text.getvalue())
    _show(report, list(grid), as_json=arguments.json)
    if not arguments.json:
        _show_failures(report, planners.options_of(given) if given else ())
    return SUCCESS if report.passed else FAILURE


def _is_news(record: logging.LogRecord) -> bool:
    """The sweep reports a lost scheduler in one line, and a result that is lost is made again."""
    return not (record.exc_info or "Couldn't gather" in str(record.msg))


@contextmanager
def _progress(total: int, folder: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. A log gets a line now and then, since a sweep may take hours."""
    bar: Any = None
    due: float | None = None

    def tell(done: int, failed: int) -> None:
        nonlocal bar, due
        if due is None:
            due = time.monotonic() + LINE_PERIOD
            if done:
                note(f"{folder} already holds {done:,} of the {total:,} runs")
            if sys.stderr.isatty():
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, unit="run", leave=False, dynamic_ncols=True)
        if bar is not None:
            bar.set_postfix_str(f"{failed:,} failed", refresh=False)
            bar.update(done - bar.n)
        elif time.monotonic() >= due:
            due = time.monotonic() + LINE_PERIOD
            note(f"{done:,} of {total:,} runs done, {failed:,} failed")

    try:
        yield tell
    finally:
        if bar is not None:
            bar.close()


def _show(report: Report, keys: Sequence[str], *, as_json: bool) -> None:
    totals = {
        "runs": len(report.runs),
        "failed": sum(bool(run.failure) for run in report.runs),
        "folder": str(report.folder),
        **({"plot": str(report.picture)} if report.picture else {}),
    }
    if as_json:
        more = {"resumed": report.resumed, "passed": report.passed}
        show({**totals, **more, "table": report.table, "ranking": report.ranking}, as_json=True)
        return
    first, rare = report.table[0], ("errors", "goals_reached", "jammed")
    idle = [name for name in rare if not any(row.get(name) for row in report.table)]
    columns = [*_MEASURED * ("success_rate" in first), *_OF_TASKS * ("jammed" in first)]
    summary = [name for name in dict.fromkeys(columns or _SUMMARY) if name not in idle]
    for rows, names in ((report.table, summary), (report.ranking, _RANKING)):
        if rows:
            show_rows([_readable(row, keys, names) for row in rows])
            print()
    show(totals, as_json=False)


def _show_failures(report: Report, options: Sequence[str]) -> None:
    """The first of them, and the commands for what comes next."""
    failed = [
        f"{name}: {run.failure}" for name, run in zip(report.names, report.runs) if run.failure
    ]
    if not failed:
        return
    more = [f"and {len(failed) - _LISTED:,} more in runs.csv"] * (len(failed) > _LISTED)
    lines: dict[str, Any] = {"failures": failed[:_LISTED] + more}
    if first := next(iter(report.recordings().values()), None):
        lines["watch"] = shlex.join(["unisim", "serve", first])
        if options:
            lines["shrink"] = shlex.join(["unisim", "shrink", first, *options])
    print()
    show(lines, as_json=False)


def _readable(row: Mapping[str, Any], keys: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    """The grid's values and the named columns, each estimate with its interval in one cell."""
    from unisim_ros.learning.sweep.grid import label

    cells = {key: label(row[key]) for key in keys}
    for name in names:
        cell, form = row[name], "{:.1%}" if name.endswith("_rate") else "{:.2f}"
        form = _FORMS.get(name, form)
        if isinstance(cell, float):
            cell = form.format(cell)
            if row.get(f"{name}_low") is not None and not name.endswith("_share"):
                cell += f" ({form} to {form})".format(row[f"{name}_low"], row[f"{name}_high"])
        cells[_TITLES.get(name, name.replace("_", " "))] = cell
    return cells
