"""A run's report on its tasks, as JSON data and as lines for a person."""

from __future__ import annotations

import math
from typing import Any

from unisim_ros.engine import Simulation, TaskReport
from unisim_ros.engine.runner import Tally
from unisim_ros.scenario.schema.drivers import COMMANDED
from unisim_ros.scenario.schema.top_level import task_takers

_MOST_NAMED = 5


def summary(sim: Simulation, tally: Tally, as_json: bool) -> dict[str, Any]:
    report, takes_tasks = sim.task_report(), task_takers(sim.scenario)
    own = sim.agents.ids_where(lambda spec: spec.driver in COMMANDED and takes_tasks(spec))
    commanded = {sim.agents.name_of(id): tally.tasks_done[id] for id in own.tolist()}
    if not as_json:
        return _as_lines(report, commanded)
    stations = [station._asdict() for station in report.stations]
    return {"tasks": {**report._asdict(), "stations": stations, "commanded": commanded}}


def _as_lines(report: TaskReport, commanded: dict[str, int]) -> dict[str, str]:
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
        lines["time_spent"] = ", ".join(f"{name} {s:.1%}" for name, s in report.shares.items())
    if visited := [station for station in report.stations if station.visits]:
        busiest = max(visited, key=lambda station: station.utilization)
        lines["busiest_station"] = (
            f"{busiest.name}: booked {busiest.utilization:.0%} of the time, "
            f"with {busiest.mean_queue_time:,.1f} s of queueing for a visit"
        )
    if commanded and (others := report.robots - len(commanded)):
        fewest = sorted(commanded.items(), key=lambda each: each[1])[:_MOST_NAMED]
        counts = ", ".join(f"{name} did {done:,}" for name, done in fewest)
        mean = (report.done - sum(commanded.values())) / others
        lines["your_robots"] = f"{counts}, and the fleet's robots {mean:,.1f} each"
    if report.jammed:
        lines["jammed"] = f"yes: {report.jam}"
    return lines
