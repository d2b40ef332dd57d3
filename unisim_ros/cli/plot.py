"""Draw a recording's paths or its fleet's lost time, animate it, or draw a scenario's floor."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any

from unisim_ros.cli.output import SUCCESS, show
from unisim_ros.cli.runs import add_selection, is_bag, selected
from unisim_ros.scenario import Scenario, ScenarioError, sample_scenarios
from unisim_ros.scenario.samples import find_scenario
from unisim_ros.scenario.scenario import read_document, read_unchecked

_WRITTEN = (".yaml", ".yml", ".json", ".map")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser, also="; or a scenario or a map, to draw its floor on a grid")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a .png, .svg or .pdf, or an animated .gif or .mp4; the default is NAME.png here",
    )
    parser.add_argument(
        "--view",
        choices=("paths", "lost-time", "fleet"),
        help="what to draw; a fleet gets lost-time, or fleet if animated, and other runs paths",
    )


def execute(arguments: argparse.Namespace) -> int:
    from unisim_ros.recording.plot import check_output

    source = Path(arguments.bag).expanduser()
    written = source.suffix.lower() in _WRITTEN or arguments.bag in sample_scenarios()
    written = written and not is_bag(arguments.bag)
    name = source.stem if written else source.resolve().name
    path = Path(arguments.output or f"{name}{'_plan' * written}.png").expanduser()
    check_output(path)
    facts = _draw_plan(arguments, path) if written else _draw_run(arguments, path)
    show({"file": str(path), **facts}, as_json=arguments.json)
    return SUCCESS


def _draw_plan(arguments: argparse.Namespace, path: Path) -> dict[str, Any]:
    from unisim_ros.recording.plot.plan import plot_plan

    if arguments.view or arguments.agents or arguments.start or arguments.end < math.inf:
        raise ValueError(
            f"{arguments.bag}: --view, --agents, --start and --end need a recording; "
            "make one with unisim run --record DIR"
        )
    file = find_scenario(arguments.bag)
    keys = None if file.suffix.lower() == ".map" else read_document(file)
    if keys is None or (isinstance(keys, dict) and "image" in keys):
        keys = {"map": file.name, "agents": []}
    try:
        scenario = Scenario.from_dict(keys, file.parent, source=str(file))
    except ScenarioError as error:  # the picture is what helps to move something out of a wall
        plot_plan(read_unchecked(keys, file.parent, str(file)), file.name, path)
        raise ValueError(f"{error}\nThe floor is drawn in {path} all the same.") from None
    plot_plan(scenario, file.name, path)
    return {}


def _draw_run(arguments: argparse.Namespace, path: Path) -> dict[str, Any]:
    from unisim_ros.recording import Recording
    from unisim_ros.recording.analysis.lost_time import is_fleet
    from unisim_ros.recording.plot import files, fleet, lost_time, paths

    recording, view = Recording(arguments.bag, arguments.run), arguments.view or "paths"
    if not (arguments.view or arguments.agents) and is_fleet(recording.scenario):
        view = "fleet" if files.is_animation(path) else "lost-time"
    if view == "fleet" and files.is_animation(path) and arguments.end == math.inf:
        arguments.end = arguments.start + fleet.CLIP
    draw: dict[str, Any] = {
        "paths": paths.plot,
        "lost-time": lost_time.plot_lost_time,
        "fleet": fleet.plot_fleet,
    }
    # What a robot is doing about its task is not among the stored states.
    simulate = view != "paths" and bool(recording.scenario.tasks)
    with selected(arguments, recording, simulate=simulate) as selection:
        shown = draw[view](selection, path)
    facts = {"agents": shown.most_agents, "collisions": shown.collision_count}
    if view == "lost-time":
        spots = [spot._asdict() for spot in shown.hot_spots]
        facts["hot_spots"] = spots if arguments.json else [*map(str, shown.hot_spots)] or None
    return facts
