"""Rules for the whole suite.

- ROS stays on this machine, and on x86-64 its tests cannot skip.
- A test that cannot import an extra skips, except under `./dev test`, which installs them all.
- `--quick` runs a sample that takes under a minute on two cores: the first test of every file, and
  all that are marked `quick`. It passes over the tests that are marked `slow`, start a node, or run
  on the emulated GPU, and takes the file's next one.
"""

import importlib.util
import os
import platform
import signal
from pathlib import Path

import pytest

ROS_TESTS = Path(__file__).parent / "ros"
ROS_MODULES = ("rclpy", "unisim_ros.msg", "tf2_msgs", "simulation_interfaces")
EXTRAS = {
    *("cupy", "dask", "distributed", "gymnasium", "matplotlib", "pettingzoo", "viser"),
    *("grimp", "lz4", "mcap", "msgspec", "playwright", "rosbags", "scipy", "websockets"),
    *("xacro", "zstandard"),
}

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


def reason_to_skip(error):
    """Gives one if `error` came of an extra that is absent and not required, and otherwise None."""
    while error and not os.environ.get("UNISIM_REQUIRE_EXTRAS"):
        if isinstance(error, ModuleNotFoundError) and str(error.name).split(".")[0] in EXTRAS:
            return f"needs {error.name}, which is not installed"
        error = error.__cause__ or error.__context__
    return None


class Module(pytest.Module):
    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            if reason := reason_to_skip(error):
                pytest.skip(reason, allow_module_level=True)
            raise


class RosModule(Module):
    def collect(self):
        require_ros()  # before the module's own imports
        return super().collect()


def module_class(path):
    return RosModule if ROS_TESTS in Path(path).parents else Module


if hasattr(pytest, "version_tuple"):

    def pytest_pycollect_makemodule(module_path, parent):
        if module_path.name == "__init__.py":
            return None
        return module_class(module_path).from_parent(parent, path=module_path)

else:  # pytest 6, with which `colcon test` runs on Humble

    def pytest_pycollect_makemodule(path, parent):
        if path.basename == "__init__.py":
            return None
        return module_class(path).from_parent(parent, fspath=path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.excinfo and (reason := reason_to_skip(call.excinfo.value)):
        file, line, _ = item.location
        report.outcome, report.longrepr = "skipped", (file, line + 1, f"Skipped: {reason}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros"):
        require_ros()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a sample of every test file")


def pytest_configure(config):
    if config.getoption("quick", False):
        os.environ["UNISIM_QUICK_TESTS"] = "1"  # for test/backends/emulated.py


def needs_ros(item):
    return item.get_closest_marker("ros") or isinstance(item.getparent(pytest.Module), RosModule)


def is_slow(item):
    on_gpu = getattr(item, "callspec", None) and item.callspec.params.get("backend") == "emulated"
    return item.get_closest_marker("slow") or needs_ros(item) or on_gpu


def put_long_files_first(items):
    """So that parallel workers end together, on short ones."""
    long = {item.module for item in items if item.get_closest_marker("slow") or needs_ros(item)}
    items.sort(key=lambda item: item.module not in long)


@pytest.hookimpl(trylast=True)  # after -k and -m have chosen
def pytest_collection_modifyitems(config, items):
    if not config.getoption("quick", False):
        if hasattr(config, "workerinput"):
            put_long_files_first(items)
        return
    first = {item.module: item for item in reversed(items) if not is_slow(item)}
    sample = {*first.values(), *(item for item in items if item.get_closest_marker("quick"))}
    config.hook.pytest_deselected(items=[item for item in items if item not in sample])
    items[:] = [item for item in items if item in sample]
