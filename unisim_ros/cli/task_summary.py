"""A run's report on its tasks, as JSON data and as lines for a person."""

from __future__ import annotations

import math
from typing import Any

from unisim_ros.engine import TaskReport

_SHARES = ("driving", "waiting", "loading", "idle")


def as_data(report: TaskReport) -> dict[str, Any]:
    return {**report._asdict(), "stations": [station._asdict() for station in report.stations]}


def as_lines(report: TaskReport) -> dict[str, str]:
    lines = {
        "tasks_done": f"{report.done:,} by {report.robots:,} robots, and {report.open:,} open",
        "tasks_an_hour": f"{report.per_hour:,.1f}",
        "task_time": "-",
    }
    if report.done:
        times = f"mean {report.mean_time:,.1f} s, 95th percentile {report.p95_time:,.1f} s"
        overdue = f"at least: {times}, with {report.overdue:,} overdue and not done"
        lines["task_time"] = overdue if report.overdue else times
    if not math.isnan(report.driving):
        lines["time_spent"] = ", ".join(f"{name} {getattr(report, name):.1%}" for name in _SHARES)
    if visited := [station for station in report.stations if station.visits]:
        busiest = max(visited, key=lambda station: station.utilization)
        lines["busiest_station"] = (
            f"{busiest.name}: in use {busiest.utilization:.0%} of the time, "
            f"with {busiest.mean_queue_time:,.1f} s of queueing for a visit"
        )
    if report.jammed:
        lines["jammed"] = f"yes: {report.jam}"
    return lines
