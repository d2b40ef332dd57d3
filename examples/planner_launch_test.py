"""A planner under launch_testing: launch_test examples/planner_launch_test.py

The simulator holds time until the planner is there, runs for its duration, and exits with the
verdict on the scenario's expectations.
"""

import sys
import unittest
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import ExecuteProcess
from launch_ros.actions import Node
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from launch_testing.util import KeepAliveProc

HERE = Path(__file__).resolve().parent


def generate_test_description() -> tuple[LaunchDescription, dict[str, Any]]:
    settings = {
        "scenario": str(HERE / "crossing.yaml"),
        "wait_for": "robot1",
        "duration": 12.0,
        "real_time_factor": 2.0,
    }
    simulator = Node(
        package="unisim_ros", executable="simulator", parameters=[settings], output="screen"
    )
    planner = ExecuteProcess(cmd=[sys.executable, str(HERE / "planner.py"), "robot1", "4", "0"])
    # Both end by themselves, and launch_testing fails a launch that ends before its tests do.
    actions = [simulator, planner, KeepAliveProc(), ReadyToTest()]
    return LaunchDescription(actions), {"simulator": simulator}


class TestRun(unittest.TestCase):
    def test_the_run_ends(self, proc_info: Any, simulator: Node) -> None:
        proc_info.assertWaitForShutdown(process=simulator, timeout=120)


@post_shutdown_test()
class TestVerdict(unittest.TestCase):
    def test_the_expectations_are_met(self, proc_info: Any, simulator: Node) -> None:
        assertExitCodes(proc_info, process=simulator)
