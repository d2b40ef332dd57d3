"""Reduce a planner's recorded failure to a small scenario that fails in the same way."""

from __future__ import annotations

import argparse
import dataclasses
import shlex
import tempfile
import time
import warnings
from concurrent.futures import Executor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from unisim_ros.cli import planners
from unisim_ros.cli.options import add_json, add_workers
from unisim_ros.cli.output import SUCCESS, note, show, warn
from unisim_ros.cli.runs import add_run
from unisim_ros.scenario import Scenario

if TYPE_CHECKING:
    from unisim_ros.ros.closed_loop.planners import Planners

MOST_WORKERS = 8  # by default; a trial further ahead is seldom needed
LINE_PERIOD = 10.0  # s between lines about trials that lead nowhere


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", help="a recording of a failure, such as one in a sweep's failures/")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the scenario to write; the default is NAME_small.yaml here",
    )
    add_run(parser)
    add_workers(parser)
    planners.add_arguments(parser)
    add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    from unisim_ros.learning.sweep import cluster

    if not (chosen := planners.chosen(arguments)):
        raise ValueError("shrink needs --planner, with the command of the recorded run")
    if arguments.serial:
        return _shrink(arguments, chosen)
    cluster.require_dask()
    workers = arguments.workers or min(cluster.cores(), MOST_WORKERS)
    with cluster.connected(None, workers, for_planners=True) as client:
        return _shrink(arguments, chosen, client.get_executor(pure=False), workers)


def _shrink(
    arguments: argparse.Namespace,
    chosen: Planners,
    executor: Executor | None = None,
    workers: int = 1,
) -> int:
    from unisim_ros.learning.shrink import Shrinker
    from unisim_ros.recording import Recording
    from unisim_ros.recording.errors import user_path
    from unisim_ros.recording.scenario_files import SCENARIO_FILE, write_scenario

    path = user_path(arguments.output or f"{Path(arguments.bag).resolve().name}_small.yaml")
    recording = Recording(arguments.bag, arguments.run)
    SCENARIO_FILE.check(path)
    hasty = dataclasses.replace(chosen, parameters={"end_when_settled": True, **chosen.parameters})
    tell = cache(note)  # each line once
    has_map = chosen.parameters.get("publish_map") is False
    due = time.monotonic() + LINE_PERIOD

    def rejected(scenario: Scenario, instead: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LINE_PERIOD
            note(f"trial {shrinker.runs} ({_contents(scenario)}) ends otherwise: {instead}")

    shrinker = Shrinker(
        recording,
        hasty,
        cache(warn),
        lambda scenario: tell(f"it fails in the same way with: {_contents(scenario)}"),
        keeps_map=has_map,
        rejected=rejected,
        executor=executor,
        workers=workers,
    )
    note(f'shrinking the failure "{shrinker.failure}"')
    shrunk = shrinker.shrink()
    scenario, steps = shrunk.scenario, shrunk.steps
    seconds = float(f"{steps * scenario.dt:.9g}")
    exact = scenario.steps_in(seconds) == steps
    length = ["--duration", f"{seconds:.9g}"] if exact else ["--steps", str(steps)]
    command = shlex.join(["unisim", "run", str(path), *length, *planners.options_of(chosen)])
    with tempfile.TemporaryDirectory(prefix="unisim_") as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about a file that the user never sees
        draft = write_scenario(scenario, Path(scratch, "small.yaml"))[-1]
        shrinker.confirm(Scenario.load(draft), steps)
    write_scenario(scenario, path, [f"Failed: {shrunk.failure}", command])
    result = {
        "file": str(path),
        "failure": str(shrunk.failure),
        **_size(scenario),
        "steps": steps,
        "before": _size(recording.scenario),
        "runs": shrinker.runs,
        "command": command,
    }
    show(result, as_json=arguments.json)
    return SUCCESS


def _size(scenario: Scenario) -> dict[str, int]:
    return {
        "agents": scenario.agent_count,
        "walls": len(scenario.walls),
        "maps": int(scenario.map is not None),
        "triggers": len(scenario.triggers),
    }


def _contents(scenario: Scenario) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in _size(scenario).items() if count)
