"""Simulate a scenario as fast as possible, and report on the run."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from unisim_ros.cli.options import add_backend, add_json, add_length, checked, report_backend
from unisim_ros.cli.output import progress, show_rows, warn
from unisim_ros.cli.runs import add_observers, conclude, observed, open_report
from unisim_ros.engine import Simulation, StepRefused
from unisim_ros.engine.running import Tally, is_race, run_length, run_through
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.drivers import COMMANDED
from unisim_ros.scenario.keys import keys_of
from unisim_ros.scenario.names import DEFAULT_PREFIX

_MOST_NAMED = 5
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
    add_observers(parser)
    add_backend(parser)
    add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    open_report(arguments)
    scenario = Scenario.load(arguments.scenario)
    if arguments.seed is not None:
        scenario = dataclasses.replace(scenario, seed=arguments.seed)
    simulation = Simulation(scenario, backend=arguments.backend, threads=arguments.threads)
    report_backend(simulation, quiet=arguments.json)
    _warn_of_idle_goals(scenario)
    with observed(simulation, arguments) as outcomes:
        tally = _advance(simulation, arguments)
    summary, board = _summary(simulation, tally), _leaderboard(simulation)
    if arguments.json:
        return conclude({**summary, "leaderboard": board}, outcomes, arguments)
    if board:
        _show_leaderboard(board)
    return conclude(summary, outcomes, arguments)


def _warn_of_idle_goals(scenario: Scenario) -> None:
    actions = (action for trigger in scenario.triggers for action in trigger.do)
    commanded = {action.agent for action in actions if action.action == "command"}
    if None in commanded:  # whoever meets a condition, which may be anyone
        return

    def waits(agent: AgentSpec) -> bool:
        return agent.driver in COMMANDED and agent.command is None

    idle = [
        name
        for id, agent in enumerate(scenario.agents)
        if agent.goal is not None and waits(agent)
        if (name := agent.name or f"{DEFAULT_PREFIX}_{id}") not in commanded
    ]
    idle += [
        f"crowds[{index}]"
        for index, crowd in enumerate(scenario.crowds)
        if crowd.count and crowd.goals != "none" and waits(crowd.agent)
    ]
    if idle:
        more = f" and {len(idle) - _MOST_NAMED:,} more" if len(idle) > _MOST_NAMED else ""
        warn(
            f"{', '.join(idle[:_MOST_NAMED])}{more} {'has' if len(idle) == 1 else 'each have'} a "
            'goal but will never be commanded, and so will not move; set "driver: suggestion" '
            "for an agent that drives itself"
        )


def _advance(simulation: Simulation, arguments: argparse.Namespace) -> Tally:
    scenario, tally = simulation.scenario, Tally()
    steps = run_length(scenario, arguments.steps, arguments.duration)
    open_ended = is_race(scenario) and arguments.steps is None and arguments.duration is None
    try:
        with progress(None if open_ended else steps) as count:
            run_through(simulation, steps, tally, count)
    except StepRefused as refusal:
        where = f"{scenario.source}: stopped after {simulation.steps:,} steps"
        raise ValueError(f"{where}: {refusal}") from None
    return tally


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
