import os
import platform
import subprocess
import sys
import threading

import pytest

from tools.environment import CHOICE, Environment
from tools.steps import ROOT, SetupError, locked, refresh, run


def dev(*arguments, cwd=ROOT, **variables):
    command = [ROOT / "dev", *arguments]
    env = {**os.environ, **variables}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def test_exec_passes_on_the_directory_the_arguments_and_the_exit_status(tmp_path):
    script = "import os, sys, unisim_ros; print(os.getcwd(), sys.argv[1:]); sys.exit(7)"
    done = dev("exec", "python", "-c", script, "a b", "$HOME", "--help", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (7, f"{tmp_path} ['a b', '$HOME', '--help']\n")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "usage: ./dev"),
        (["tset"], 2, 'unknown command "tset"'),
        (["exec"], 2, "exec needs a command"),
        (["exec", "no-such-program"], 127, "cannot run no-such-program"),
        (["test-on", "foxy"], 2, "test-on needs one of: jazzy, oldest, sanitizers"),
        (["gpu"], 1, "no usable GPU"),
    ],
)
def test_a_command_that_cannot_run_says_why(arguments, status, cause):
    done = dev(*arguments, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_step_runs_again_only_after_a_change_or_a_failure(tmp_path):
    stamp, source, runs = tmp_path / "stamp", tmp_path / "source", []

    def build(text, action=None):
        source.write_text(text)
        refresh(stamp, [source], action or (lambda: runs.append(text)))

    build("a")
    build("a")
    build("b")
    with pytest.raises(SetupError, match="half built"):
        build("c", lambda: run(sys.executable, "-c", "exit('half built')", env=os.environ))
    build("b")
    assert runs == ["a", "b", "b"]


def test_one_set_up_waits_for_another(tmp_path, capsys):
    order = []

    def second():
        with locked(tmp_path):
            order.append("second")

    waiter = threading.Thread(target=second)
    with locked(tmp_path):
        waiter.start()
        while waiter.is_alive() and "waiting" not in capsys.readouterr().err:
            waiter.join(0.01)
        order.append("first")
    waiter.join()
    assert order == ["first", "second"]


def test_a_sourced_ros_is_used_but_another_checkouts_wheels_are_not(tmp_path, monkeypatch):
    marker = tmp_path / "share/ament_index/resource_index/packages/rclpy"
    marker.parent.mkdir(parents=True)
    marker.touch()
    monkeypatch.delenv(CHOICE, raising=False)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    assert Environment.detect() == Environment(ROOT / ".venv-jazzy", sourced=True)
    with monkeypatch.context() as choosing, pytest.raises(SetupError, match="no ROS sourced"):
        choosing.setenv(CHOICE, "jazzy")
        Environment.detect()
    (tmp_path / "pyvenv.cfg").touch()
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    assert Environment.detect() == Environment(ROOT / ".venv", wheels="kilted")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert not Environment.detect().has_ros


@pytest.mark.parametrize(
    ("machine", "status", "outcome"), [("x86_64", 2, "1 error"), ("aarch64", 0, "2 skipped")]
)
def test_without_ros_its_tests_fail_on_x86_64_and_skip_on_arm(tmp_path, machine, status, outcome):
    (tmp_path / "ros").mkdir()
    (tmp_path / "conftest.py").write_text((ROOT / "test" / "conftest.py").read_text())
    (tmp_path / "ros" / "test_node.py").write_text("import rclpy\ndef test_node(): pass\n")
    (tmp_path / "test_mixed.py").write_text(
        "import pytest\n@pytest.mark.ros\ndef test_marked(): pass\ndef test_engine(): pass\n"
    )
    script = (
        f"import platform, sys, pytest; platform.machine = lambda: {machine!r};"
        "sys.modules['rclpy'] = None; sys.exit(pytest.main(['-q']))"
    )
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout
    assert outcome in done.stdout
