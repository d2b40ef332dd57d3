"""Simulate a scenario as fast as possible, and report on the run."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from unisim_ros.cli import planners, task_summary
from unisim_ros.cli.options import (
    add_backend,
    add_json,
    add_length,
    checked,
    grid_of,
    report_backend,
)
from unisim_ros.cli.output import progress, show_rows, warn
from unisim_ros.cli.runs import add_observers, conclude, observed, open_report
from unisim_ros.engine import Simulation, Work, describe_troubles, select_backend
from unisim_ros.engine.runner import Tally, idle_goals, is_race, run_length, run_through
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.keys import keys_of

if TYPE_CHECKING:
    from unisim_ros.recording import Outcome

_MOST_PLACES = 40
_COLUMNS = {
    **{name: name for name in ("position", "name", "laps")},
    "progress": "progress (m)",
    "gap": "gap (s)",
    "best_lap": "best lap (s)",
    "finish_time": "finish (s)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", help="a scenario file, or the name of a sample")
    add_length(parser)
    parser.add_argument(
        "--seed",
        type=checked(keys_of(Scenario)["seed"].kind),
        metavar="N",
        help="in place of the scenario's seed",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="in place of a key's value, as in crowds[0].count=50; it may be repeated",
    )
    add_observers(parser)
    planners.add_arguments(parser)
    planners.add_run_arguments(parser)
    add_backend(parser)
    add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    open_report(arguments)
    scenario = _load(arguments.scenario, arguments.set)
    if arguments.seed is not None:
        scenario = dataclasses.replace(scenario, seed=arguments.seed)
    tally = Tally()
    if chosen := planners.chosen(arguments):
        simulation, outcomes = planners.run(chosen, scenario, arguments, tally)
    else:
        simulation, outcomes = _simulate(scenario, arguments, tally)
    summary, board = _summary(simulation, tally), _leaderboard(simulation)
    troubles = simulation.troubles()
    if scenario.tasks:
        summary |= task_summary.summary(simulation, tally, arguments.json)
    if arguments.json:
        listed = [trouble._asdict() for trouble in troubles]
        return conclude({**summary, "leaderboard": board, "troubles": listed}, outcomes, arguments)
    if troubles:
        summary["troubles"] = describe_troubles(troubles)
    if board:
        _show_leaderboard(board)
    return conclude(summary, outcomes, arguments)


def _load(source: str, settings: Sequence[str]) -> Scenario:
    if not settings:
        return Scenario.load(source)
    from unisim_ros.learning.sweep.grid import checked_grid
    from unisim_ros.learning.sweep.variants import scenarios_of

    grid = grid_of(settings)
    for key, values in grid.items():
        if len(values) > 1:
            raise ValueError(f"--set gives {key} {len(values)} values; unisim sweep tries several")
    return next(scenarios_of(source, checked_grid(grid)))[1]


def _simulate(
    scenario: Scenario, arguments: argparse.Namespace, tally: Tally
) -> tuple[Simulation, list[Outcome]]:
    steps = run_length(scenario, arguments.steps, arguments.duration)
    work = Work.of_scenario(scenario, steps=steps)
    simulation = Simulation(scenario, select_backend(arguments.backend, arguments.threads, work))
    report_backend(simulation, quiet=arguments.json)
    if idle := idle_goals(scenario):
        warn(idle)
    open_ended = is_race(scenario) and arguments.steps is None and arguments.duration is None
    with (
        observed(simulation, arguments, tally) as outcomes,
        progress(None if open_ended else steps) as count,
    ):
        run_through(simulation, steps, tally, count)
    return simulation, outcomes


def _summary(simulation: Simulation, tally: Tally) -> dict[str, Any]:
    return {
        "steps": simulation.steps,
        "time": simulation.time,
        "agents": len(simulation.agents),
        "collisions": simulation.collision_count,
        "goals_reached": simulation.goals_reached,
        "min_separation": simulation.min_separation,
        "events": tally.counts,
        "backend": simulation.backend.name,
        "checksum": simulation.checksum(),
    }


def _leaderboard(simulation: Simulation) -> list[dict[str, Any]]:
    board = simulation.leaderboard()
    rows = (dict(zip(board.dtype.names or (), row)) for row in board.tolist())
    return [{**row, "name": simulation.agents.name_of(row["id"])} for row in rows]


def _show_leaderboard(board: Sequence[Mapping[str, Any]]) -> None:
    show_rows(
        [{title: row[name] for name, title in _COLUMNS.items()} for row in board[:_MOST_PLACES]],
        decimals=2,
    )
    if len(board) > _MOST_PLACES:
        print(f"and {len(board) - _MOST_PLACES:,} more, which --json lists")
    print()
