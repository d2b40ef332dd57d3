"""Draw a recording's paths, collisions and clearance, or where a fleet has lost time."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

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
    parser.add_argument(
        "--view",
        choices=("paths", "lost-time"),
        help="what to draw; the default is lost-time for a picture of a fleet, and else paths",
    )


def execute(arguments: argparse.Namespace) -> int:
    from unisim_ros.recording import Recording
    from unisim_ros.recording.analysis.lost_time import is_fleet
    from unisim_ros.recording.fleet_plot import plot_lost_time
    from unisim_ros.recording.plot import PICTURES, check_output, plot

    path = Path(arguments.output or f"{Path(arguments.bag).resolve().name}.png").expanduser()
    check_output(path)
    recording = Recording(arguments.bag, arguments.run)
    whole = (
        is_fleet(recording.scenario) and not arguments.agents and path.suffix.lower() in PICTURES
    )
    more = {}
    if arguments.view == "lost-time" or (whole and not arguments.view):
        # What a robot is doing about its task is not among the stored states.
        with selected(arguments, recording, simulate=bool(recording.scenario.tasks)) as selection:
            shown: Any = plot_lost_time(selection, path)
        spots = [spot._asdict() for spot in shown.hot_spots]
        more["hot_spots"] = spots if arguments.json else [*map(str, shown.hot_spots)] or None
    else:
        with selected(arguments, recording, simulate=False) as selection:
            shown = plot(selection, path)
    drawn = {
        "file": str(path),
        "agents": shown.most_agents,
        "collisions": shown.collision_count,
        **more,
    }
    show(drawn, as_json=arguments.json)
    return SUCCESS
