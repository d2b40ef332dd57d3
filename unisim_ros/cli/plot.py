"""Draw a recording's paths, collisions and clearance, as a picture or an animation."""

from __future__ import annotations

import argparse
from pathlib import Path

from unisim_ros.cli.output import SUCCESS, show
from unisim_ros.cli.runs import add_selection, selected


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a .png, .svg or .pdf, or an animated .gif or .mp4; the default is NAME.png here",
    )


def execute(arguments: argparse.Namespace) -> int:
    from unisim_ros.recording.plot import check_output, plot

    path = Path(arguments.output or f"{Path(arguments.bag).resolve().name}.png").expanduser()
    check_output(path)
    with selected(arguments, simulate=False) as selection:
        trace = plot(selection, path)
    drawn = {"file": str(path), "agents": trace.most_agents, "collisions": trace.collision_count}
    show(drawn, as_json=arguments.json)
    return SUCCESS
