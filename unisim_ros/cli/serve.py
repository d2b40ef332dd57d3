"""Show a scenario or a recording in the browser, until Ctrl-C."""

from __future__ import annotations

import argparse
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from unisim_ros.cli.options import add_backend, checked, report_backend
from unisim_ros.cli.output import SUCCESS, note, warn
from unisim_ros.cli.runs import add_run, is_bag, open_replay
from unisim_ros.scenario import Scenario
from unisim_ros.scenario.parsing.values import NOT_NEGATIVE, Integer

if TYPE_CHECKING:
    from unisim_ros.web import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="SCENARIO|BAG", help="a scenario file, a sample's name, or a recording"
    )
    parser.add_argument(
        "--port",
        type=checked(Integer(0, 65535)),
        default=8080,
        metavar="P",
        help="the default is 8080, and 0 takes any free one",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="where to listen; any address but the default, 127.0.0.1, is view-only",
    )
    parser.add_argument(
        "--control",
        action="store_true",
        help="let everyone who can reach that address control the run",
    )
    parser.add_argument(
        "--speed",
        type=checked(NOT_NEGATIVE),
        default=1.0,
        metavar="FACTOR",
        help="simulated seconds per real second; the default is 1, and 0 is as fast as possible",
    )
    parser.add_argument("--paused", action="store_true", help="wait for a viewer to press Play")
    parser.add_argument("--record", metavar="DIR", help="record the run into this new folder")
    add_run(parser)
    add_backend(parser)


def execute(arguments: argparse.Namespace) -> int:
    from unisim_ros.recording import Recorder
    from unisim_ros.web import attach, serve

    source = _open(arguments)
    with ExitStack() as stack:
        control = arguments.control or None
        dashboard = stack.enter_context(attach(source, arguments.host, arguments.port, control))
        if arguments.paused and not dashboard.control:
            raise ValueError("--paused needs --control here, or nobody could press Play")
        ended = stack.enter_context(_signals())
        if arguments.record is not None:
            stack.enter_context(Recorder(source.sim, arguments.record))
        print(dashboard.url, flush=True)
        if not dashboard.control:
            note("this address is view-only; --control lets its viewers control the run")
        elif arguments.host not in ("127.0.0.1", "localhost"):
            warn(f"everyone who can reach {arguments.host} can control the run, with no password")
        note("open that link in a browser; Ctrl-C ends the dashboard")
        serve(dashboard, ended.is_set)
    return SUCCESS


def _open(arguments: argparse.Namespace) -> Source:
    from unisim_ros.engine import Simulation
    from unisim_ros.web import Live, Playback

    pace = {"speed": arguments.speed, "paused": arguments.paused}
    if arguments.source and is_bag(arguments.source):
        if arguments.record is not None:
            raise ValueError(f"--record needs a scenario, and {arguments.source} is a recording")
        return Playback(
            open_replay(argparse.Namespace(bag=arguments.source, **vars(arguments))), **pace
        )
    simulation = Simulation(Scenario.load(arguments.source), arguments.backend, arguments.threads)
    report_backend(simulation, quiet=False)
    return Live(simulation, **pace)


@contextmanager
def _signals() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set the event, so that they never land inside a step or its recording."""
    ended = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda *_: ended.set()) for number in numbers]
    try:
        yield ended
    finally:
        for number, handler in zip(numbers, handlers):
            signal.signal(number, handler)
