"""Options that several subcommands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from unisim_ros.cli.output import note, warn
from unisim_ros.engine.runner import DEFAULT_STEPS
from unisim_ros.scenario.parsing.errors import Fault
from unisim_ros.scenario.parsing.values import NOT_NEGATIVE, Choice, Integer, Kind

if TYPE_CHECKING:
    from unisim_ros.engine import Simulation

_BACKEND = Choice("auto", "cpu", "cuda")


def checked(kind: Kind) -> Callable[[str], Any]:
    """An argument's `type` that takes, and refuses, what a scenario's key of this kind does."""

    def read(text: str) -> Any:
        try:
            return kind.read(text)
        except Fault as fault:
            raise argparse.ArgumentTypeError(fault.cause) from None

    return read


def add_workers(parser: argparse.ArgumentParser) -> Any:
    """Returns the group of these options, which exclude each other."""
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--workers",
        type=checked(Integer(1, 1024)),
        metavar="N",
        help="how many local processes to use; the default is one for each core",
    )
    place.add_argument("--serial", action="store_true", help="run in this process, without Dask")
    return place


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def add_length(parser: argparse.ArgumentParser) -> None:
    """Adds `steps` and `duration`, as `run_length` takes them."""
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--steps",
        type=checked(Integer(0, 10**15)),
        metavar="N",
        help=f"steps to take; the default is {DEFAULT_STEPS}, a whole race, or 600 s of tasks",
    )
    length.add_argument(
        "--duration",
        type=checked(NOT_NEGATIVE),
        metavar="SECONDS",
        help="simulated time in place of --steps, rounded up to whole steps",
    )


def grid_of(axes: Sequence[str]) -> dict[str, list[Any]]:
    """The values of each `--set`."""
    from unisim_ros.learning.sweep.grid import parse_axis

    grid = {}
    for axis in axes:
        try:
            key, values = parse_axis(axis)
        except ValueError as error:
            raise ValueError(f"--set {error}") from None
        if key in grid:
            raise ValueError(f"--set gives {key} twice; list its values once, as in {key}=A,B")
        grid[key] = values
    return grid


def add_backend(parser: argparse.ArgumentParser) -> None:
    """Adds `backend` and `threads`, as `Simulation` takes them."""
    parser.add_argument(
        "--backend",
        type=checked(_BACKEND),
        choices=_BACKEND.words,
        default="auto",
        help="where the kernels run; auto, the default, takes a GPU for work that repays it",
    )
    count = checked(Integer(0, 1024))
    parser.add_argument(
        "--threads",
        type=lambda text: count(text) or None,
        metavar="N",
        help="CPU threads for the kernels; 0, the default, chooses by itself",
    )


def report_backend(simulation: Simulation, *, quiet: bool) -> None:
    """Says why this backend was chosen. A warning is shown even when `quiet`."""
    backend = simulation.backend
    if backend.note and backend.note_is_warning:
        warn(backend.note)
    elif backend.note and not quiet:
        note(backend.note)
