"""Simulate a scenario as fast as possible, and report on the run."""

from __future__ import annotations

import argparse
import dataclasses
import time
from typing import TYPE_CHECKING, Any

from unisim_ros.cli.options import add_backend, add_json, checked, report_backend
from unisim_ros.cli.output import progress, warn
from unisim_ros.cli.runs import add_observers, conclude, observed, open_report
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.keys import keys_of
from unisim_ros.scenario.names import DEFAULT_PREFIX
from unisim_ros.scenario.values import NOT_NEGATIVE, Integer

if TYPE_CHECKING:
    from unisim_ros.engine import Simulation

DEFAULT_STEPS = 1000
_MOST_NAMED = 5
# Real seconds in one call of the engine, during which neither the bar nor Ctrl-C is served.
_BATCH_SECONDS = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", help="a scenario file, or the name of a sample")
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--steps",
        type=checked(Integer(0, 10**15)),
        metavar="N",
        help=f"how many steps to take; the default is {DEFAULT_STEPS}",
    )
    length.add_argument(
        "--duration",
        type=checked(NOT_NEGATIVE),
        metavar="SECONDS",
        help="simulated time in place of --steps, rounded up to whole steps",
    )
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
    from unisim_ros.engine import Simulation

    open_report(arguments)
    scenario = Scenario.load(arguments.scenario)
    if arguments.seed is not None:
        scenario = dataclasses.replace(scenario, seed=arguments.seed)
    simulation = Simulation(scenario, backend=arguments.backend, threads=arguments.threads)
    report_backend(simulation, quiet=arguments.json)
    _warn_of_idle_goals(scenario)
    with observed(simulation, arguments) as outcomes:
        _advance(simulation, _step_count(arguments, scenario))
    return conclude(_summary(simulation), outcomes, arguments)


def _step_count(arguments: argparse.Namespace, scenario: Scenario) -> int:
    if arguments.duration is not None:
        return scenario.steps_in(arguments.duration)
    return DEFAULT_STEPS if arguments.steps is None else arguments.steps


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


def _advance(simulation: Simulation, steps: int) -> None:
    from unisim_ros.engine import StepRefused

    batch = 1
    with progress(steps) as count:
        while steps:
            batch, started = min(batch, steps), time.monotonic()
            try:
                simulation.step(batch)
            except StepRefused as refusal:
                where = f"{simulation.scenario.source}: stopped after {simulation.steps:,} steps"
                raise ValueError(f"{where}: {refusal}") from None
            steps -= batch
            count(batch)
            quick = time.monotonic() - started < _BATCH_SECONDS
            batch = 2 * batch if quick else max(batch // 2, 1)


def _summary(simulation: Simulation) -> dict[str, Any]:
    return {
        "steps": simulation.steps,
        "time": simulation.time,
        "agents": len(simulation.agents),
        "collisions": simulation.collision_count,
        "goals_reached": simulation.goals_reached,
        "min_separation": simulation.min_separation,
        "backend": simulation.backend.name,
        "checksum": simulation.checksum(),
    }
