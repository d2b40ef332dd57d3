"""Rules for the whole suite: ROS stays on this machine, and on x86-64 its tests cannot skip."""

import importlib.util
import os
import platform
import signal
from pathlib import Path

import pytest

ROS_TESTS = Path(__file__).parent / "ros"
ROS_MODULES = ("rclpy", "unisim_ros.msg", "tf2_msgs", "simulation_interfaces")

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
for way_out in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
    os.environ.pop(way_out, None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
# A shell's background job ignores Ctrl-C, and so would the children that the tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def require_ros():
    missing = ", ".join(name for name in ROS_MODULES if importlib.util.find_spec(name) is None)
    if missing and platform.machine() == "x86_64":
        pytest.fail(f"cannot import {missing}; run the tests with ./dev test", pytrace=False)
    if missing:
        reason = f"needs a sourced ROS 2, since there are no wheels for {platform.machine()}"
        pytest.skip(reason, allow_module_level=True)


class RosModule(pytest.Module):
    def collect(self):
        require_ros()  # before the module's own imports
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    if ROS_TESTS in module_path.parents:
        return RosModule.from_parent(parent, path=module_path)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros"):
        require_ros()
