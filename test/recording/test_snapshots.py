import json
import zipfile

import numpy as np
import pytest

from test.recording.runs import HEAD_ON, MIXED, every_input, simulate
from unisim_ros import Simulation
from unisim_ros.engine.inputs import Restore
from unisim_ros.recording import RecordingError, load_snapshot, save_snapshot


@pytest.fixture
def saved(tmp_path):
    save_snapshot(simulate(HEAD_ON).snapshot(), tmp_path / "saved")
    return tmp_path / "saved"


def test_a_saved_simulation_continues_exactly_after_any_input(tmp_path):
    sim, other = simulate(MIXED), simulate(MIXED)

    def step():
        save_snapshot(sim.snapshot(), tmp_path / "saved")
        fresh = Simulation.from_snapshot(load_snapshot(tmp_path / "saved"), "cpu", threads=2)
        other.apply(Restore(load_snapshot(tmp_path / "saved")))
        events = [each.step(12).events.tolist() for each in (sim, fresh, other)]
        assert events[0] == events[1] == events[2]
        assert sim.checksum() == fresh.checksum() == other.checksum()

    every_input(sim, step)
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_numpy_alone_opens_a_snapshot(saved):
    with np.load(saved) as archive:
        assert archive["x"].tolist() == [-2.5, 2.5]
        assert json.loads(archive["unisim_snapshot.json"])["format_version"] == 1


@pytest.mark.parametrize("name", ["notes.txt", "results.npz", ".", "missing/saved"])
def test_saving_destroys_no_other_file(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    np.savez(tmp_path / "results.npz", x=[1])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(RecordingError, match="is not a snapshot|cannot be written"):
        save_snapshot(simulate(HEAD_ON).snapshot(), tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_newer_snapshot_is_refused_as_newer(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("unisim_snapshot.json", '{"format_version": 2}')
    with pytest.raises(RecordingError, match="needs a newer unisim_ros for format version 2"):
        load_snapshot(tmp_path / "newer")


def test_a_pickle_is_never_loaded(saved):
    with zipfile.ZipFile(saved) as archive:
        others = {name: archive.read(name) for name in archive.namelist() if name != "id.npy"}
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in others.items():
            archive.writestr(name, content)
        with archive.open("id.npy", "w") as member:
            np.save(member, np.array([{}], object))
    with pytest.raises(RecordingError, match="saved: is damaged: id.npy does not hold the numbers"):
        load_snapshot(saved)


def test_a_missing_cut_or_changed_file_is_refused_or_harmless(saved):
    with pytest.raises(RecordingError, match="absent: cannot be read: No such file"):
        load_snapshot(saved.with_name("absent"))
    data, checksum, refused = saved.read_bytes(), simulate(HEAD_ON).checksum(), 0
    for offset in np.random.default_rng(0).integers(0, len(data), 150):
        saved.write_bytes(data[:offset])
        with pytest.raises(RecordingError, match="saved: "):
            load_snapshot(saved)
        saved.write_bytes(data[:offset] + bytes([data[offset] ^ 0x14]) + data[offset + 1 :])
        try:
            snapshot = load_snapshot(saved)
        except RecordingError:
            refused += 1
        else:
            assert Simulation.from_snapshot(snapshot, "cpu").checksum() == checksum
    assert refused > 50
