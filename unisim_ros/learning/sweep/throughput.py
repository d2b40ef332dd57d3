"""A sweep of a scenario with tasks: each run's figures, their means, and the plot of them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unisim_ros.engine import SHARES, Simulation
from unisim_ros.learning.sweep.grid import describe, label
from unisim_ros.learning.sweep.intervals import mean
from unisim_ros.recording.plot import literal, save_picture

PICTURE = "throughput.png"
# The columns, each with its field of `TaskReport`.
COLUMNS = {
    "tasks_per_hour": "per_hour",
    "task_time": "mean_time",
    "task_time_p95": "p95_time",
    **{f"{share}_share": share for share in SHARES},
    "jammed": "jammed",
}

Figures = Mapping[str, float | None]


def figures_of(sim: Simulation) -> dict[str, float | None]:
    """Empty without tasks."""
    if sim.scenario.tasks is None:
        return {}
    report = sim.task_report()
    values = {name: getattr(report, field) + 0 for name, field in COLUMNS.items()}
    return {name: None if math.isnan(value) else value for name, value in values.items()}


def summary_columns(runs: Sequence[Figures]) -> dict[str, Any]:
    """A run that has done no task has no task time, and then the others' mean would flatter."""
    row: dict[str, Any] = {"jammed": sum(bool(run.get("jammed")) for run in runs)}
    for name in list(COLUMNS)[:-1]:
        known = [value for run in runs if (value := run.get(name)) is not None]
        most = 1.0 if name.endswith("_share") else math.inf
        row |= mean(known if len(known) == len(runs) else [], most=most).columns(name)
    return row


def draw(table: Sequence[Mapping[str, Any]], grid: Mapping[str, Sequence[Any]], path: Path) -> None:
    save_picture(figure_of(table, grid), path)


def figure_of(table: Sequence[Mapping[str, Any]], grid: Mapping[str, Sequence[Any]]) -> Any:
    """Against the key that is a count, or else the first; with a line for each value of others."""
    from matplotlib.figure import Figure

    key = max(grid, key=lambda name: (len(grid[name]) > 1, name.endswith("count")))
    numeric = all(type(row[key]) in (int, float) for row in table)
    lines: dict[str, list[Mapping[str, Any]]] = {}
    for row in sorted(table, key=lambda row: row[key] if numeric else 0):
        lines.setdefault(describe({k: row[k] for k in grid if k != key}), []).append(row)
    figure = Figure(figsize=(8, 7), layout="constrained")
    above, below = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": [3, 2]})
    for number, (title, rows) in enumerate(lines.items()):
        x = [row[key] if numeric else literal(label(row[key])) for row in rows]
        style = {"color": f"C{number % 10}", "marker": "o", "ms": 4, "capsize": 3}
        first = number == 0
        above.errorbar(x, *_bars(rows, "tasks_per_hour"), label=literal(title), **style)
        below.errorbar(x, *_bars(rows, "task_time"), label="mean" * first, **style)
        dashed = {"ls": "--", "mfc": "white", "label": "95th percentile" * first}
        below.errorbar(x, *_bars(rows, "task_time_p95"), **style, **dashed)
        for at, row in zip(x, rows):
            if row["jammed"]:
                text, point = (
                    f"{row['jammed']} of {row['runs']} jammed",
                    (at, row["tasks_per_hour"]),
                )
                above.annotate(
                    text, point, (0, 9), textcoords="offset points", ha="center", color="C3"
                )
    above.set_title(f"Means of {table[0]['runs']:,} seeds, with 95% intervals", loc="left", size=10)
    above.set(ylabel="tasks an hour")
    below.set(xlabel=literal(key), ylabel="time of a task (s)")
    for chart in (above, below) if len(lines) > 1 else (below,):
        chart.legend(frameon=False, fontsize=8)
    for chart in (above, below):
        chart.set_ylim(0, 1.08 * chart.get_ylim()[1])
        chart.grid(alpha=0.25)
    return figure


def _bars(rows: Sequence[Mapping[str, Any]], name: str) -> tuple[list[float], list[list[float]]]:
    """The values, and how far each one's interval reaches down and up."""
    values, lows, highs = (
        [math.nan if row[name + end] is None else row[name + end] for row in rows]
        for end in ("", "_low", "_high")
    )
    return values, [[abs(end - v) for v, end in zip(values, ends)] for ends in (lows, highs)]
