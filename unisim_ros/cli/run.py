"""Simulate a scenario as fast as possible, and report on the run."""

from __future__ import annotations

import argparse
import dataclasses
from collections import Counter
from typing import Any

from unisim_ros.cli.options import add_backend, add_json, add_length, checked, report_backend
from unisim_ros.cli.output import progress, warn
from unisim_ros.cli.runs import add_observers, conclude, observed, open_report
from unisim_ros.engine import Simulation, StepRefused
from unisim_ros.engine.running import run_length, run_through
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.keys import keys_of
from unisim_ros.scenario.names import DEFAULT_PREFIX

_MOST_NAMED = 5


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
        events = _advance(simulation, run_length(scenario, arguments.steps, arguments.duration))
    return conclude(_summary(simulation, events), outcomes, arguments)


def _warn_of_idle_goals(scenario: Scenario) -> None:
    def waits(agent: AgentSpec) -> bool:
        return agent.driver != "suggestion" and agent.command is None

    idle = [
        agent.name or f"{DEFAULT_PREFIX}_{id}"
        for id, agent in enumerate(scenario.agents)
        if agent.goal is not None and waits(agent)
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


def _advance(simulation: Simulation, steps: int) -> Counter[str]:
    events: Counter[str] = Counter()
    try:
        with progress(steps) as count:
            run_through(simulation, steps, events, count)
    except StepRefused as refusal:
        where = f"{simulation.scenario.source}: stopped after {simulation.steps:,} steps"
        raise ValueError(f"{where}: {refusal}") from None
    return events


def _summary(simulation: Simulation, events: Counter[str]) -> dict[str, Any]:
    return {
        "steps": simulation.steps,
        "time": simulation.time,
        "agents": len(simulation.agents),
        "collisions": simulation.collision_count,
        "goals_reached": simulation.goals_reached,
        "min_separation": simulation.min_separation,
        "events": dict(sorted(events.items())),
        "backend": simulation.backend.name,
        "checksum": simulation.checksum(),
    }
