"""Simulate a recording again, and say whether it comes out the same."""

from __future__ import annotations

import argparse
import dataclasses

from unisim_ros.cli.output import FAILURE, SUCCESS, progress, show
from unisim_ros.cli.runs import add_recording, open_replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument(
        "--strict",
        action="store_true",
        help="also fail for a gap, a recording that was cut short, or other arithmetic",
    )


def execute(arguments: argparse.Namespace) -> int:
    replay = open_replay(arguments)
    recording, first_step = replay.recording, replay.sim.steps
    with progress(replay.steps_left) as count:
        for _ in replay if replay.difference is None else ():
            count(1)
            if replay.difference:
                break
    difference = replay.difference
    summary = {
        "identical": replay.identical,
        "steps": replay.steps,
        "first_step": first_step,
        "last_step": replay.sim.steps,
        "checksum": replay.checksum,
    }
    if arguments.json:
        gaps = [
            {"after_step": gap.after.step, "until_step": gap.resumes and gap.resumes.step}
            for gap in recording.gaps
        ]
        details = {
            "difference": difference and dataclasses.asdict(difference),
            "gaps": gaps,
            "cut_short": recording.cut_short,
            "same_arithmetic": replay.same_arithmetic,
        }
        show({**summary, **details}, as_json=True)
    else:
        if summary.pop("identical"):
            print("identical" + (", as far as it was recorded" if recording.flaws else ""))
        else:
            print(difference or "not compared: other arithmetic")
        show(summary, as_json=False)
    lacking = recording.flaws or not replay.same_arithmetic
    return FAILURE if difference or (arguments.strict and lacking) else SUCCESS
