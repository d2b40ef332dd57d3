"""What a run with planners leaves beside its recording if it fails."""

from __future__ import annotations

import shlex
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.playback import Playback
from unisim_ros.recording.scenario_files import scenario_files
from unisim_ros.scenario import Scenario

PICTURE, SCENARIO, SCRIPT = "picture.png", "scenario.yaml", "repeat.sh"

_DRAWING = threading.Lock()  # Matplotlib is not safe in a worker's several threads


def repeat_files(scenario: Scenario, steps: int, options: Sequence[str]) -> dict[str, bytes]:
    """The run's own scenario, and the script that runs it with these options of `unisim run`."""
    script = (
        "#!/bin/sh\n"
        "# Repeats this run. Call it from the folder in which the sweep was started.\n"
        f'exec unisim run "$(dirname "$0")/{SCENARIO}" --steps {steps} {shlex.join(options)} "$@"\n'
    )
    files = scenario_files(scenario, SCENARIO, [f"{SCRIPT} runs this scenario as the sweep did."])
    return {**files, SCRIPT: script.encode(errors="surrogateescape")}


def draw(recording: Path, driven: Sequence[int], warn: Callable[[str], object]) -> None:
    """Puts the picture into the recording's folder. Its chart is of the agents in `driven`."""
    from unisim_ros.recording.plot import plot

    try:
        with _DRAWING:
            replay = Playback(recording, backend="cpu", threads=1)
            plot(Selection(replay), recording / PICTURE, driven)
    except ImportError as error:
        warn(f"failures get no picture, since {error}")
