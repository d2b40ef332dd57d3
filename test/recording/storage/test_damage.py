"""Crashes, full disks and broken files."""

import shlex
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml

from test.datasets.bags import bag_folder
from test.recording.runs import HEAD_ON, STEPS, record, rewrite, simulate
from unisim_ros.recording import Recorder, Recording, RecordingError, Replay
from unisim_ros.recording.storage.bags import Bag

IDLE_AFTER_RECORDING = """
import sys
from unisim_ros import Scenario, Simulation
from unisim_ros.recording import Recorder
sim = Simulation(Scenario.load("head_on"), backend="cpu")
Recorder(sim, sys.argv[1])
sim.step(25)
print(sim.checksum(), flush=True)
sys.stdin.read()
"""
# Ctrl-C at each place in turn where the caller of `write` runs Python code of `threading`.
INTERRUPTED_IN_THREADING = """
import itertools, sys, threading
from pathlib import Path
from unisim_ros.recording.storage.writer import BagWriter
for place in itertools.count():
    events = itertools.count()
    def interrupt(frame, event, _):
        if frame.f_code.co_filename == threading.__file__ and event in ("call", "return"):
            if next(events) == place:
                raise KeyboardInterrupt
    bag = BagWriter(Path(sys.argv[1], str(place)), {"/map": ("nav_msgs/msg/OccupancyGrid", True)})
    try:
        sys.setprofile(interrupt)
        bag.write("/map", 1, lambda: bytes(2**20), 2**20)
        break
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
        bag.close()
"""
ON_A_SMALL_DISK = """
import resource, sys
from unisim_ros.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Several chunks long."""
    folder = tmp_path_factory.mktemp("whole") / "run"
    record(folder, {"crowds": [{"count": 300, "driver": "command", "command": [1, 1]}]}, 70)
    return folder


def test_after_kill_9_all_but_the_last_second_is_there(unisim, tmp_path):
    command = [sys.executable, "-c", IDLE_AFTER_RECORDING, tmp_path / "run"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        checksum = process.stdout.readline().decode().strip()
        time.sleep(1.0)  # the promise itself
        process.kill()
    assert process.returncode == -signal.SIGKILL
    status, result, err = unisim("replay", "run")
    assert (status, result["identical"], result["cut_short"]) == (0, True, True)
    assert (result["steps"], result["checksum"]) == (25, checksum)
    assert "cut short after step 25" in err
    assert unisim("replay", "run", "--strict")[0] == 1


def test_ctrl_c_inside_a_lock_does_not_hang_the_writer(tmp_path):
    command = [sys.executable, "-c", INTERRUPTED_IN_THREADING, tmp_path]
    subprocess.run(command, check=True, timeout=60)
    assert len(list(tmp_path.glob("*/metadata.yaml"))) == len(list(tmp_path.iterdir())) > 2


def test_a_full_disk_ends_the_run_and_leaves_what_was_written(unisim, tmp_path, scenario_file):
    scenario = scenario_file({"crowds": [{"count": 100, "driver": "command", "command": [1, 1]}]})
    words = ["run", scenario, "--steps", "1000000", "--record", "run", "--backend", "cpu"]
    done = subprocess.run([sys.executable, "-c", ON_A_SMALL_DISK, *words], capture_output=True)
    assert done.returncode == 2
    assert b"run: cannot be written: File too large; the recording was cut short" in done.stderr
    assert b"Traceback" not in done.stderr
    status, result, _ = unisim("replay", "run")
    assert (status, result["identical"], result["cut_short"]) == (0, True, True)
    assert result["steps"] > 50


def test_an_exception_leaves_a_readable_recording_and_a_free_simulation(tmp_path):
    sim = simulate(HEAD_ON)
    with pytest.raises(KeyboardInterrupt), Recorder(sim, tmp_path / "run"):
        sim.step(3)
        raise KeyboardInterrupt
    assert (sim.step_listeners, sim.input_listeners) == ([], [])
    recording = Recording(tmp_path / "run")
    assert (recording.last.step, recording.cut_short) == (3, True)


@pytest.mark.parametrize("target", ["taken", "taken/notes.txt", "taken/notes.txt/run", ""])
def test_recording_over_anything_is_refused(unisim, tmp_path, target):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "notes.txt").write_text("mine")
    status, _, err = unisim("run", "head_on", "--record", target)
    assert status == 2
    assert "already exists" in err or "Not a directory" in err
    assert [path.read_text() for path in (tmp_path / "taken").iterdir()] == ["mine"]


def test_a_file_cut_anywhere_gives_its_beginning_or_says_that_nothing_is_left(whole, tmp_path):
    data, reached = (whole / "run_0.mcap").read_bytes(), []
    for size in [0, 5, 30, *np.linspace(100, len(data) - 1, 14).astype(int)]:
        (tmp_path / "cut.mcap").write_bytes(data[:size])
        try:
            recording = Recording(tmp_path)
        except RecordingError as error:
            assert "cut short" in str(error)
            assert not reached
            continue
        reached.append(recording.last.step)
        assert recording.cut_short or reached[-1] == 70
    assert reached == sorted(reached)
    assert len(set(reached)) > 2
    assert reached[-1] == 70


def test_a_bag_that_was_reindexed_after_a_crash_is_cut_short(whole, tmp_path):
    """`ros2 bag reindex` leaves the storage files as they are, and counts their messages."""
    data = (whole / "run_0.mcap").read_bytes()
    (tmp_path / "run_0.mcap").write_bytes(data[: len(data) // 2])
    before = Recording(tmp_path)
    about = {"version": 9, "relative_file_paths": ["run_0.mcap"], "files": []}
    about["message_count"] = len(list(Bag(tmp_path).messages()))
    (tmp_path / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": about}))
    after = Recording(tmp_path)
    assert (after.cut_short, after.last) == (True, before.last)
    assert 0 < after.last.step < 70


def test_a_file_that_appears_in_the_folder_is_kept(tmp_path):
    recorder = Recorder(simulate(HEAD_ON), tmp_path / "run")
    (tmp_path / "run" / "metadata.yaml").write_text("mine")
    with pytest.raises(RecordingError, match="metadata.yaml: exists and is not"):
        recorder.close()
    assert (tmp_path / "run" / "metadata.yaml").read_text() == "mine"
    assert Recording(tmp_path / "run" / "run_0.mcap").flaws == []


def test_recording_onto_a_dangling_link_is_refused(tmp_path):
    (tmp_path / "run").symlink_to(tmp_path / "nowhere")
    with pytest.raises(RecordingError, match="already exists"):
        Recorder(simulate(HEAD_ON), tmp_path / "run")


def test_a_changed_byte_is_refused_or_harmless(tmp_path):
    checksum = record(tmp_path / "run", HEAD_ON, 4).checksum()
    file = tmp_path / "run" / "run_0.mcap"
    data, refused = file.read_bytes(), 0
    for offset in [*range(0, 110, 2), *np.random.default_rng(0).integers(0, len(data), 60)]:
        file.write_bytes(data[:offset] + bytes([data[offset] ^ 0x14]) + data[offset + 1 :])
        try:
            replay = Replay(tmp_path / "run", backend="cpu")
            outcome = (len(list(replay)), replay.identical, replay.checksum, replay.remarks)
        except RecordingError as error:
            assert "run_0.mcap: " in str(error)
            refused += 1
        else:
            assert outcome == (4, True, checksum, [])
    assert refused > 20


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def edit_metadata(old, new):
    def edit(folder):
        path = folder / "metadata.yaml"
        path.write_text(path.read_text().replace(old, new))

    return edit


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (shutil.rmtree, "no such file or folder"),
        (lambda folder: (shutil.rmtree(folder), folder.mkdir()), "is not a bag"),
        (lambda folder: (folder / "run_0.mcap").unlink(), "lists run_0.mcap, which is missing"),
        (lambda folder: truncate(folder / "run_0.mcap"), "is damaged: it has lost its end"),
        (lambda folder: (folder / "run_0.mcap").write_text("text"), "neither MCAP nor SQLite"),
        (lambda folder: (folder / "run_0.mcap").write_text("#ROSBAG V2.0"), "is a ROS 1 bag"),
        (lambda folder: (folder / "metadata.yaml").write_text(""), "metadata.yaml: is damaged"),
        (edit_metadata("  version: 8", "  version: 99"), "has version 99, newer than"),
        (edit_metadata("  version: 8", "  version: [8"), "is not valid YAML"),
    ],
)
def test_a_broken_bag_gets_a_clear_error(unisim, whole, tmp_path, harm, cause):
    harm(shutil.copytree(whole, tmp_path / "bag"))
    status, _, err = unisim("replay", "bag")
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


@pytest.mark.parametrize("scenario", ["head_on", "my fleet.yaml"])
def test_a_scenario_in_place_of_a_bag_gets_the_command_that_records_it(unisim, tmp_path, scenario):
    (tmp_path / "my fleet.yaml").write_text("agents: [{name: robot1}]")
    status, _, err = unisim("replay", scenario)
    assert status == 2
    assert unisim(*shlex.split(err.rpartition(": unisim ")[2]))[0] == 0
    assert unisim("replay", "DIR")[1]["identical"]


@pytest.mark.parametrize("topic", ["scenario", "snapshot", "steps"])
def test_a_missing_topic_is_named(unisim, tmp_path, topic):
    record(tmp_path / "run", HEAD_ON, 2)
    rewrite(tmp_path / "run", tmp_path / "bag", lambda name, _: not name.endswith(topic))
    assert f"has no message on unisim/recording/{topic};" in unisim("replay", "bag")[2]


def test_nonsense_inside_a_sound_file_is_called_damage(unisim, tmp_path):
    record(tmp_path / "run", HEAD_ON, 2)
    for number, (kind, text) in enumerate(
        [("run", "{}"), ("scenario", "[]"), ("snapshot", "{}"), ("state", "[")]
    ):

        def spoil(_, message, kind=kind, text=text):
            for item in message.entries[0].contents:
                item.json = text if item.kind == kind else item.json

        rewrite(tmp_path / "run", tmp_path / f"bag{number}", spoil)
        status, _, err = unisim("replay", f"bag{number}")
        assert status == 2
        assert f"bag{number}: is damaged: " in err


@pytest.mark.parametrize("name", ["own_mcap_v4", "talker_mcap_v4"])
def test_a_bag_without_a_simulation_is_not_replayed_as_empty(unisim, name):
    status, _, err = unisim("replay", bag_folder(name))
    assert status == 2
    assert f"holds no recording of a simulation (no topic {STEPS[1:]})" in err
