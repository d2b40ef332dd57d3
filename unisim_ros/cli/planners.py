"""The options that put users' programs in the loop, and `unisim run` with them."""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from unisim_ros.cli.options import checked
from unisim_ros.cli.output import note, warn
from unisim_ros.engine import Simulation
from unisim_ros.engine.runner import DEFAULT_STEPS, Tally, run_length
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.values import POSITIVE, Integer

if TYPE_CHECKING:
    from unisim_ros.recording import Outcome
    from unisim_ros.ros.closed_loop.planners import Planners
    from unisim_ros.ros.closed_loop.supervisor import Result

_NEED_A_PLANNER = ("param", "own_localization", "real_time", "idle_timeout", "repeat", "watch")


def _command(text: str) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {str(error).lower()}") from None
    if not words:
        raise argparse.ArgumentTypeError("must be a command")
    return words


def _parameter(text: str) -> tuple[str, Any]:
    name, separator, value = text.partition(":=")
    if not separator:
        raise argparse.ArgumentTypeError(f"must be NAME:=VALUE, got {text!r}")
    try:
        return name, yaml.safe_load(value) if value else ""
    except yaml.YAMLError:  # as ROS does, it takes anything else as text
        return name, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with a planner in the loop")
    group.add_argument(
        "--planner",
        action="append",
        type=_command,
        metavar="COMMAND",
        help="a program to run beside the node, on a virtual clock; may be given several times",
    )
    group.add_argument(
        "--param",
        action="append",
        type=_parameter,
        metavar="NAME:=VALUE",
        help="a parameter of the node; may be given several times",
    )
    group.add_argument(
        "--own-localization",
        action="store_true",
        help="the planners publish map, and map to odom; they get the start pose on initialpose",
    )
    group.add_argument(
        "--real-time",
        action="store_true",
        help="run on the real clock, where computing takes time and runs do not repeat",
    )
    group.add_argument(
        "--idle-timeout",
        type=checked(POSITIVE),
        metavar="SECONDS",
        help="real time for which the planners may compute at one instant; the default is 60",
    )


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--watch",
        type=checked(Integer(0, 232)),
        metavar="DOMAIN",
        help="with --planner, run in this ROS domain and no faster than real time, for RViz",
    )
    parser.add_argument(
        "--repeat",
        type=checked(Integer(2, 10**6)),
        metavar="N",
        help="with --planner, run N times, and fail at the first step and topic that differ",
    )


def chosen(arguments: argparse.Namespace) -> Planners | None:
    if not arguments.planner:
        values = {name: getattr(arguments, name, None) for name in _NEED_A_PLANNER}
        if given := [name for name, v in values.items() if v is not None and v is not False]:
            raise ValueError(f"--{given[0].replace('_', '-')} needs --planner")
        return None
    from unisim_ros.ros.closed_loop.planners import OWN_LOCALIZATION, Planners

    parameters = {**(OWN_LOCALIZATION if arguments.own_localization else {})}
    parameters |= dict(arguments.param or ())
    return Planners(
        tuple(arguments.planner),
        parameters,
        real_time=arguments.real_time,
        watch=getattr(arguments, "watch", None),
        timeout=arguments.idle_timeout or Planners.timeout,
    )


def options_of(planners: Planners) -> list[str]:
    """The inverse of `chosen`, for a command that a user can run."""
    from unisim_ros.ros.closed_loop.planners import OWN_LOCALIZATION

    words = [word for command in planners.commands for word in ("--planner", shlex.join(command))]
    parameters = planners.parameters
    if OWN_LOCALIZATION.items() <= parameters.items():
        words.append("--own-localization")
        parameters = {n: value for n, value in parameters.items() if n not in OWN_LOCALIZATION}
    for name, value in parameters.items():
        words += ["--param", f"{name}:={json.dumps(value)}"]
    if planners.timeout != type(planners).timeout:
        words += ["--idle-timeout", f"{planners.timeout:g}"]
    return words + ["--real-time"] * planners.real_time


def steps_of(scenario: Scenario, arguments: argparse.Namespace) -> int:
    """Not a whole race, since the node does not end with one."""
    if arguments.steps is None and arguments.duration is None:
        return DEFAULT_STEPS
    return run_length(scenario, arguments.steps, arguments.duration)


def run(
    planners: Planners, scenario: Scenario, arguments: argparse.Namespace, tally: Tally
) -> tuple[Simulation, list[Outcome]]:
    """The simulation as the run has left it, and the run's verdict."""
    from unisim_ros.recording.errors import user_path

    steps = steps_of(scenario, arguments)
    with tempfile.TemporaryDirectory(prefix="unisim_") as scratch:
        logs = Path(scratch)
        record = user_path(arguments.record).absolute() if arguments.record else logs / "first"
        keeps_logs = arguments.record and not record.exists()
        try:
            result = planners.run(scenario, steps, logs, record, warn)
        finally:
            for log in logs.glob("*.log") if keeps_logs and record.is_dir() else ():
                shutil.copy(log, record)
        for line in result.node_said("WARN"):
            if line.rpartition(".json: ")[2] == line and "no expectations" not in line:
                warn(line)  # the others are of the scenario, and have been given
        outcomes = list(result.verdict.outcomes)
        if not record.exists():  # a program has crashed before the node began
            return Simulation(scenario, "cpu"), outcomes
        if not (arguments.record or result.verdict.passed):
            note("--record DIR keeps the run, and each program's output")
        if arguments.repeat:
            outcomes.append(_repeat(planners, scenario, steps, record, result, arguments.repeat))
        return _replayed(record, tally), outcomes


def _repeat(
    planners: Planners, scenario: Scenario, steps: int, first: Path, result: Result, runs: int
) -> Outcome:
    from unisim_ros.recording import Outcome
    from unisim_ros.recording.analysis.divergence import divergence

    name, passes = "the run repeats", [outcome.passed for outcome in result.verdict.outcomes]
    for number in range(2, runs + 1):
        with tempfile.TemporaryDirectory(prefix="unisim_") as scratch:
            again = planners.run(scenario, steps, Path(scratch), record := Path(scratch, "again"))
            found = divergence(first, record) if record.exists() else ""
        if found or [outcome.passed for outcome in again.verdict.outcomes] != passes:
            cause = found or f"its verdict is another.\n{again.verdict}"
            return Outcome(name, False, f"run {number} differs from the first: {cause}")
    return Outcome(name, True, f"all {runs} runs were the same in every step")


def _replayed(record: Path, tally: Tally) -> Simulation:
    from unisim_ros.recording import Replay

    replay = Replay(record, backend="cpu")
    for result in replay:
        tally.add(result)
    return replay.sim
