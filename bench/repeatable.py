"""Planners in the loop, on the virtual clock: do their runs repeat, and how fast are they?

`--nav2` runs Nav2's stock bring-up in place of the plain planners, and needs nav2_bringup.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench.report import table
from testbed.plain_planner import BUILDS, commands
from unisim_ros.recording import Recording
from unisim_ros.ros.closed_loop.planners import OWN_LOCALIZATION, Planners
from unisim_ros.scenario import Scenario

BUSY_LOOPS = 3


def nav2() -> tuple[Scenario, Planners]:
    from ament_index_python import get_package_share_path

    map_file = get_package_share_path("nav2_bringup") / "maps" / "tb3_sandbox.yaml"
    odometry = {"origin": "start", "linear_drift": 0.02, "angular_drift": 0.02}
    robot = {"namespace": "", "urdf": "rover", "x": -2, "y": -0.5, "goal": [1.77, -0.66]}
    written = {"agents": [{**robot, "odometry": odometry}], "map": str(map_file)}
    stock = ("ros2", "launch", "nav2_bringup", "bringup_launch.py", f"map:={map_file}")
    planners = Planners(((*stock, "use_sim_time:=true"),), OWN_LOCALIZATION)
    return Scenario.from_dict({**written, "expectations": ["no_collision", "goals"]}), planners


def once(scenario: Scenario, planners: Planners, seconds: float) -> tuple[str, float]:
    """The last checksum, and the real seconds."""
    with tempfile.TemporaryDirectory(prefix="unisim_") as scratch:
        began, bag = time.monotonic(), Path(scratch, "run")
        result = planners.run(scenario, scenario.steps_in(seconds), Path(scratch), bag, sys.exit)
        took = time.monotonic() - began
        if not result.verdict.passed:
            sys.exit(str(result.verdict))
        *_, last = Recording(bag).entries(0)
        return last.checksum, took


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.repeatable", description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="at each load; 50 unless given")
    parser.add_argument("--seconds", type=float, default=20, help="of a run; 20 unless given")
    parser.add_argument("--nav2", action="store_true")
    options = parser.parse_args()
    warehouse = Scenario.load("warehouse")
    cases = {name: (warehouse, Planners(tuple(map(tuple, commands(name))))) for name in BUILDS}
    rows = []
    for name, case in ({"stock Nav2, with AMCL": nav2()} if options.nav2 else cases).items():
        checksums, medians = set(), []
        for loops in (0, BUSY_LOOPS):
            with ExitStack() as stack:
                for _ in range(loops):
                    loop = subprocess.Popen(["sh", "-c", "while :; do :; done"])
                    stack.callback(stack.enter_context(loop).kill)
                runs = [once(*case, options.seconds) for _ in range(options.runs)]
            checksums |= {checksum for checksum, _ in runs}
            medians.append(statistics.median(real for _, real in runs))
        rows.append([name, 2 * options.runs, len(checksums), *medians])
        print(*rows[-1], file=sys.stderr, flush=True)
    titles = ["planner", "runs", "checksums", "s a run", f"beside {BUSY_LOOPS} busy loops"]
    table(f"Runs of {options.seconds:g} simulated seconds, start-up included", titles, rows)
    return 0 if all(row[2] == 1 for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
