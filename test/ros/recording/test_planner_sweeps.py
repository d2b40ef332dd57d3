"""Sweeps and shrinks with a real planner, as a user would."""

import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from bench.planted_faults import SCENE, planner
from unisim_ros import Scenario
from unisim_ros.cli.main import main
from unisim_ros.recording import Replay
from unisim_ros.recording.storage.definitions import PLANNER_TYPES

UNISIM = [sys.executable, "-m", "unisim_ros.cli"]
BLIND = planner("blind_sector")


def runs_in(folder):
    return list(csv.DictReader((folder / "runs.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """On Dask's workers. The blind planner passes with seed 1, and collides with seed 2."""
    folder = tmp_path_factory.mktemp("sweep") / "out"
    options = ["--first-seed=1", "--seeds=2", "--duration=12", "--workers=2", "-o", folder]
    command = [*UNISIM, "sweep", SCENE, "--planner", BLIND, *options, f"--junit={folder}/j.xml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert "50.0% (9.5% to 90.5%)" in done.stdout
    assert "seed2: expected no collision" in done.stdout
    assert f"unisim shrink {folder}/failures/seed2 --planner {shlex.quote(BLIND)}\n" in done.stdout
    return folder


@pytest.fixture
def failure(swept):
    return swept / "failures" / "seed2"


def test_a_failure_ends_its_run_and_leaves_a_whole_recording(swept, failure, capsys):
    passed, failed = runs_in(swept)
    assert (passed["steps"], passed["failure"], int(failed["steps"]) < 100) == ("240", "", True)
    assert 'tests="2" failures="1"' in (swept / "j.xml").read_text()
    assert "Driving to" in (failure / "planner_1.log").read_text()
    assert (failure / "picture.png").read_bytes().startswith(b"\x89PNG")
    assert main(["check", str(failure), "--json"]) == 1
    checked = json.loads(capsys.readouterr().out)
    assert len(checked["expectations"]) == 2
    assert checked["expectations"][0]["message"] in failed["failure"]
    assert main(["replay", str(failure), "--strict"]) == 0


def test_the_script_repeats_the_run_also_without_storing_topics(swept, failure, tmp_path):
    (tmp_path / "unisim").write_text(f'#!/bin/sh\nexec {shlex.join(UNISIM)} "$@"\n')
    (tmp_path / "unisim").chmod(0o755)
    variables = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = [failure / "repeat.sh", "--json", "--param", "record_topics:=false"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["checksum"] == runs_in(swept)[1]["checksum"]


def test_the_bag_holds_what_the_planner_saw_and_sent(failure):
    found = {}
    with AnyReader([failure]) as reader:
        for connection, _, data in reader.messages():
            if connection.msgtype in PLANNER_TYPES:
                message = reader.deserialize(data, connection.msgtype)
                found.setdefault(connection.topic, []).append(message)
    replay = Replay(failure, backend="cpu")
    sent = []
    replay.sim.input_listeners.append(lambda change: sent.extend(getattr(change, "omega", ())))
    for _ in replay:
        pass
    assert [twist.angular.z for twist in found["/robot/cmd_vel"]] == sent
    x = pytest.approx(replay.sim.state.x[0])
    assert found["/robot/odom"][-1].pose.pose.position.x == x
    assert found["/robot/tf"][-1].transforms[-1].transform.translation.x == x
    assert found["/robot/tf_static"][0].transforms[-1].child_frame_id == "base_scan"
    assert np.min(found["/robot/scan"][-1].ranges) < 0.4 < np.min(found["/robot/scan"][0].ranges)


def test_a_planted_fault_shrinks_to_a_test_that_only_the_healthy_planner_passes(failure, tmp_path):
    small = tmp_path / "small.yaml"
    assert main(["shrink", str(failure), "--planner", BLIND, "-o", str(small)]) == 0
    scenario = Scenario.load(small)
    assert scenario.agent_count + len(scenario.walls) <= 3
    _, *words = shlex.split(small.read_text().splitlines()[1].removeprefix("# "))
    assert main(words) == 1
    assert main([planner() if word == BLIND else word for word in words]) == 0


def test_a_planner_that_crashes_or_hangs_fails_its_runs(tmp_path):
    (tmp_path / "scene.yaml").write_text("agents: [{}]\nexpectations: [no_collision]")
    for name, code in (("crash", "raise KeyError(3)"), ("hang", "while True: pass")):
        command = [
            "sweep",
            str(tmp_path / "scene.yaml"),
            "--seeds=1",
            "--serial",
            f"-o{tmp_path}/{name}",
        ]
        timeout = ["--idle-timeout=3"] * (name == "hang")
        assert (
            main([*command, "--planner", shlex.join([sys.executable, "-c", code]), *timeout]) == 1
        )
    assert runs_in(tmp_path / "crash")[0]["failure"].endswith("KeyError: 3")
    assert "KeyError" in (tmp_path / "crash" / "failures" / "seed0" / "planner_1.log").read_text()
    assert "idle" in runs_in(tmp_path / "hang")[0]["failure"]


def marked(mark):
    """The command lines of the processes that have `mark` in their environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark.encode() in (folder / "environ").read_bytes():
                found.append((folder / "cmdline").read_bytes())
        except OSError:
            continue
    return found


def wait_until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.1)


def test_ctrl_c_leaves_no_process_and_no_file(tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    (tmp_path / "scene.yaml").write_text("agents: [{name: robot}]")
    options = ["--planner", planner(), "--duration=1e6", "--workers=1", "-o", tmp_path / "out"]
    variables = {**os.environ, "TMPDIR": str(scratch), "SWEEP_MARK": str(tmp_path)}
    command, mark = [*UNISIM, "sweep", tmp_path / "scene.yaml", *options], f"SWEEP_MARK={tmp_path}"
    with subprocess.Popen(command, env=variables, start_new_session=True) as process:
        try:
            wait_until(lambda: any(b"unisim_ros.ros.main" in each for each in marked(mark)))
        finally:
            os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 130
    wait_until(lambda: not marked(mark))
    assert list(scratch.glob("unisim*")) == []
