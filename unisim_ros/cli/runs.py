"""What the subcommands that simulate share: reading a recording, writing one, and the verdict."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unisim_ros.cli.options import add_backend, add_json, checked, report_backend
from unisim_ros.cli.output import FAILURE, SUCCESS, progress, show, warn
from unisim_ros.engine import StepRefused
from unisim_ros.scenario import sample_scenarios
from unisim_ros.scenario.parsing.values import NOT_NEGATIVE, Integer

if TYPE_CHECKING:
    from unisim_ros.engine import Simulation
    from unisim_ros.engine.runner import Tally
    from unisim_ros.recording import Outcome, Recording, Replay
    from unisim_ros.recording.analysis.selection import Selection


def is_bag(name: str) -> bool:
    path = Path(name).expanduser()
    if path.is_dir():  # a folder that only happens to have a sample's name does not hide it
        inside = (is_bag(str(file)) for file in path.iterdir() if file.is_file())
        return name not in sample_scenarios() or any(inside)
    return path.name == "metadata.yaml" or path.suffix in (".mcap", ".db3", ".zstd", ".bag")


def add_run(parser: argparse.ArgumentParser, *, all_runs: bool = False) -> None:
    parser.add_argument(
        "--run",
        type=checked(Integer(1, 10**9)),
        default=None if all_runs else 1,
        metavar="N",
        help=f"which run, if the bag holds several; the default is {'all' if all_runs else '1'}",
    )


def add_recording(
    parser: argparse.ArgumentParser, *, start: bool = True, all_runs: bool = False, also: str = ""
) -> None:
    parser.add_argument("bag", help=f"a recording's folder, or its .mcap or .db3 file{also}")
    add_run(parser, all_runs=all_runs)
    if start:
        parser.add_argument(
            "--start",
            type=checked(NOT_NEGATIVE),
            default=0.0,
            metavar="SECONDS",
            help="begin this far into the run, counting on through resets",
        )
    add_backend(parser)
    add_json(parser)


def open_replay(
    arguments: argparse.Namespace, recording: Recording | None = None, *, simulate: bool = True
) -> Replay:
    from unisim_ros.recording import Recording, Replay
    from unisim_ros.recording.playback import Playback

    replay = (Replay if simulate else Playback)(
        recording or Recording(arguments.bag, arguments.run),
        start=getattr(arguments, "start", 0.0),
        backend=arguments.backend,
        threads=arguments.threads,
    )
    report_backend(replay.sim, quiet=True)
    for remark in replay.remarks:
        warn(remark)
    return replay


def add_world(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--world",
        type=checked(Integer(0, 10**9)),
        metavar="K",
        help="which world, counted from 0, if a batch was recorded",
    )


def add_selection(parser: argparse.ArgumentParser, also: str = "") -> None:
    add_recording(parser, also=also)
    add_world(parser)
    parser.add_argument(
        "--end",
        type=checked(NOT_NEGATIVE),
        default=math.inf,
        metavar="SECONDS",
        help="stop this far into the run",
    )
    parser.add_argument(
        "--agents", default="", metavar="NAMES", help="only these agents, separated by commas"
    )


@contextmanager
def selected(
    arguments: argparse.Namespace, recording: Recording | None = None, *, simulate: bool = True
) -> Iterator[Selection]:
    from unisim_ros.recording.analysis.selection import Selection

    replay = open_replay(arguments, recording, simulate=simulate)
    names = list(dict.fromkeys(arguments.agents.replace(",", " ").split()))
    selection = Selection(replay, names, arguments.end, world=arguments.world)
    with progress(selection.steps) as selection.count:
        yield selection
    if replay.difference:
        warn(f"{replay.difference}; from there on, this shows the stored states")


def add_junit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--junit", metavar="FILE", help="write the verdict as JUnit XML")


def open_report(arguments: argparse.Namespace) -> None:
    """First of all, so that the report shows a failure if anything goes wrong."""
    if arguments.junit:
        from unisim_ros.recording.analysis.verdict import prepare_report

        prepare_report(arguments.junit, getattr(arguments, "record", None))


def add_observers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", metavar="DIR", help="record the run into this new folder")
    add_junit(parser)


@contextmanager
def observed(
    simulation: Simulation, arguments: argparse.Namespace, tally: Tally | None = None
) -> Iterator[list[Outcome]]:
    """Records the block's steps if asked. Once it ends, the list holds their verdict."""
    from unisim_ros.recording import Judge, Recorder

    outcomes: list[Outcome] = []
    judge = Judge(simulation, tally=tally)
    try:
        with nullcontext() if arguments.record is None else Recorder(simulation, arguments.record):
            yield outcomes
    except StepRefused:
        if not judge.stopped:
            raise
        if arguments.junit:
            judge.verdict().write_junit(arguments.junit)
        raise ValueError(f"{simulation.scenario.source}: {judge.error}") from None
    outcomes += judge.verdict().outcomes


def conclude(
    summary: Mapping[str, Any], outcomes: Sequence[Outcome], arguments: argparse.Namespace
) -> int:
    """Shows the summary and the verdict, if anything was expected. Returns the exit status."""
    if not outcomes and not arguments.junit:
        show(summary, as_json=arguments.json)
        return SUCCESS
    from unisim_ros.recording import Verdict

    verdict = Verdict(tuple(outcomes))
    if not outcomes:
        warn(f"nothing is expected of this run, so {arguments.junit} holds no test")
    if arguments.junit:
        verdict.write_junit(arguments.junit)
    if arguments.json:
        show({**summary, **verdict.to_dict()}, as_json=True)
    else:
        show(summary, as_json=False)
        print(f"\n{verdict}")
    return SUCCESS if verdict.passed else FAILURE
