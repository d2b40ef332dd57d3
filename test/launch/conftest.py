"""Launch files run under the real `ros2 launch`, wherever that is installed."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

from unisim_ros.ros.harness import Simulator


@pytest.fixture
def launch():
    """`launch(file, **arguments)` gives a `Simulator` whose process is `ros2 launch`."""
    if not (find_spec("launch_ros") and shutil.which("ros2")):
        pytest.skip("needs launch_ros and the ros2 command, which the ROS wheels lack")
    with ExitStack() as stack:

        def start(file, *, wait=True, domain=None, **arguments):
            words = ["ros2", "launch", "unisim_ros", file]
            words += [f"{name}:={value}" for name, value in arguments.items()]
            # The shell drops the ROS arguments that are added for a bare node.
            command = ["sh", "-c", f"PYTHONUNBUFFERED=1 exec {shlex.join(words)}"]
            namespace = arguments.get("namespace", "")
            launched = Simulator(command=command, namespace=namespace, wait=wait, domain=domain)
            return stack.enter_context(launched)

        yield start


@pytest.fixture
def ros2():
    """`ros2(launched, *words)` runs that command in the launch's domain, and gives its output."""

    def call(launched, *words):
        environment = launched.domain.environment()
        return subprocess.check_output(["ros2", *words], env=environment, text=True, timeout=120)

    return call


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """`probe(package, executable)` puts probe.py in that program's place.

    It gives a function of a launch and the program's full node name, which gives its report.
    """
    prefix = tmp_path / "probes"
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix), prepend=os.pathsep)

    def report(launched, node):
        mark = f"probe {node} "
        return json.loads(launched.wait_for_log(mark).partition(mark)[2])

    def install(package, executable):
        marker = prefix / "share/ament_index/resource_index/packages" / package
        program = prefix / "lib" / package / executable
        for path in (marker, program):
            path.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        shutil.copy(Path(__file__).with_name("probe.py"), program)
        program.chmod(0o755)
        return report

    return install
