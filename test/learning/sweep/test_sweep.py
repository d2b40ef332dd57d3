import csv
import json
import random
import shutil

import pytest

from test.learning.sweep.scenes import DRONE, OPEN_FLOOR, tables_in
from test.recording.test_fuzz import changed_bytes, changed_json
from unisim_ros import Scenario, Simulation
from unisim_ros.cli.main import main
from unisim_ros.learning.sweep import Sweep, SweepError, code
from unisim_ros.recording import Replay

GRID = {"defaults.max_speed": [0.5, 1.5], "dt": [0.1, 0.2]}


def small(seeds=6, scenario=OPEN_FLOOR, duration=3):
    return Sweep(scenario, seeds, duration=duration)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_table_counts_what_simulations_made_by_hand_do(tmp_path):
    report = Sweep(OPEN_FLOOR, range(5, 11), GRID, duration=3).run(tmp_path, serial=True)
    runs, table = iter(rows_of(tmp_path / "runs.csv")), rows_of(tmp_path / "table.csv")
    points = [(0.5, 0.1), (0.5, 0.2), (1.5, 0.1), (1.5, 0.2)]
    for (speed, dt), row, written in zip(points, report.table, table, strict=True):
        counts = []
        for seed in range(5, 11):
            keys = {**OPEN_FLOOR, "dt": dt, "seed": seed, "defaults": {"max_speed": speed}}
            sim, run = Simulation(Scenario.from_dict(keys)), next(runs)
            counts.append(len(sim.step(round(3 / dt)).collisions))
            assert (run["seed"], run["checksum"]) == (str(seed), sim.checksum())
            assert bool(run["recording"]) == bool(run["failure"]) == (counts[-1] > 0)
        assert (row["defaults.max_speed"], row["dt"], row["runs"]) == (speed, dt, 6)
        assert row["collision_rate"] == sum(map(bool, counts)) / 6 == row["failure_rate"]
        assert row["collisions"] == pytest.approx(sum(counts) / 6)
        assert written == {name: str(value) for name, value in row.items()}
    failed = sum(row["failed"] for row in report.table)
    assert 0 < failed == len(list((tmp_path / "failures").iterdir())) < 24
    assert report.passed


def test_expectations_decide_what_fails_and_the_recording_fails_them_too(tmp_path, capsys):
    scenario = {**OPEN_FLOOR, "expectations": [{"kind": "goals", "by": 4}]}
    report = small(scenario=scenario, duration=4).run(tmp_path, serial=True)
    assert {run.passed for run in report.runs} == {True, False}
    assert not report.passed
    for run in report.runs:
        bag = tmp_path / "failures" / f"seed{run.seed}"
        assert bag.exists() == (run.goals_reached < 3) == (not run.passed)
        if bag.exists():
            assert main(["check", str(bag)]) == 1
            assert run.checksum in capsys.readouterr().out


def test_a_run_that_cannot_go_on_is_a_failure_and_spoils_no_other(tmp_path):
    lines = [{"x": x, "y": y, "theta": 0, "command": [-x, 0]} for x in (-1, 1) for y in (0, 2)]
    grid = {"contacts.max_contacts": [1, 100]}
    report = Sweep({"agents": lines}, 1, grid, steps=30).run(tmp_path, serial=True)
    assert [(row["errors"], row["collision_rate"]) for row in report.table] == [(1, None), (0, 1)]
    assert "raise contacts.max_contacts" in report.runs[0].failure
    assert not report.passed
    replay = Replay(tmp_path / "failures" / "point0_seed0")
    assert (len(list(replay)), replay.identical) == (report.runs[0].steps, True)
    assert replay.recording.cut_short


def test_a_crowd_that_finds_no_room_is_a_run_that_could_not_start(tmp_path):
    full = {"crowds": [{"count": 12, "area": [2.2, 2.2]}] * 3}
    report = small(2, full).run(tmp_path, serial=True)
    assert [run.failure.partition(":")[0] for run in report.runs] == ["could not start"] * 2


@pytest.mark.filterwarnings("error")
def test_a_model_that_diverges_is_an_error_with_its_remedy(tmp_path):
    (run,) = small(1, DRONE, duration=30).run(tmp_path, serial=True).runs
    assert run.error
    assert "raise its substeps" in run.failure


def test_seeds_that_change_nothing_get_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="every seed gave the same run"):
        small(2, "head_on").run(tmp_path, serial=True, record=False)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    assert 0 < small().run(folder, serial=True).table[0]["failed"] < 6
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "sweep")


def test_an_interrupted_sweep_does_only_what_is_left(finished, tmp_path):
    def interrupt(done, failed):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small().run(tmp_path, serial=True, progress=interrupt)
    told = []
    report = small().run(tmp_path, serial=True, progress=lambda *counts: told.append(counts))
    assert (report.resumed, [done for done, _ in told]) == (4, [4, 5, 6])
    assert told[-1][1] == report.table[0]["failed"]
    assert tables_in(tmp_path) == tables_in(finished)


def test_more_seeds_and_recordings_can_be_added(finished, tmp_path):
    small(3).run(tmp_path, serial=True, record=False)
    assert small(6).run(tmp_path, serial=True, record=False).resumed == 3
    assert not (tmp_path / "failures").exists()
    report = small(6).run(tmp_path, serial=True)
    assert report.resumed == 6 - report.table[0]["failed"]
    assert tables_in(tmp_path) == tables_in(finished)


def test_a_torn_or_damaged_journal_costs_only_its_lines(finished, folder):
    whole, draw = (finished / "journal.txt").read_bytes(), random.Random(0)
    for _ in range(8):
        data = bytearray(whole[: -draw.randrange(2, 100)])
        data[draw.randrange(len(data) // 2)] ^= draw.randrange(1, 256)
        (folder / "journal.txt").write_bytes(data)
        assert small().run(folder, serial=True).resumed in (3, 4)
        assert tables_in(folder) == tables_in(finished)
        assert small().run(folder, serial=True).resumed == 6


def test_a_damaged_manifest_is_taken_up_or_refused_by_name(finished, folder):
    whole, refused = (finished / "sweep.json").read_bytes(), 0
    for seed in range(100):
        dice = random.Random(seed)
        changed = json.dumps(changed_json(dice, json.loads(whole))).encode()
        (folder / "sweep.json").write_bytes(changed if seed % 2 else changed_bytes(dice, whole))
        try:
            assert small().run(folder, serial=True).resumed == 6
        except ValueError as error:
            assert str(error).startswith(str(folder))
            refused += 1
        assert tables_in(folder) == tables_in(finished)
    assert refused > 50


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: small(duration=4), "runs of another length"),
        (lambda: small(scenario={**OPEN_FLOOR, "integrator": "rk4"}), "another scenario"),
        (lambda: Sweep(OPEN_FLOOR, 6, {"dt": [0.1]}, duration=3), "another grid"),
    ],
)
def test_the_folder_of_another_sweep_is_refused_and_untouched(folder, other, message):
    before = everything_in(folder)
    with pytest.raises(SweepError, match=message):
        other().run(folder, serial=True)
    assert everything_in(folder) == before


def test_runs_of_earlier_arithmetic_are_set_aside_and_those_of_later_are_refused(
    folder, monkeypatch
):
    before = {path.relative_to(folder): data for path, data in everything_in(folder).items()}
    with monkeypatch.context() as later, pytest.warns(UserWarning, match="earlier results are now"):
        later.setattr(code, "ARITHMETIC_VERSION", 10**6)
        assert small().run(folder, serial=True).resumed == 0
    (aside,) = folder.glob("arithmetic_*")
    assert {path.relative_to(aside): data for path, data in everything_in(aside).items()} == before
    assert small().run(aside, serial=True).resumed > 0
    with pytest.raises(SweepError, match=r"other code \(unisim_ros\)"):
        small().run(folder, serial=True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("table.csv", "mine", "holds other files"),
        ("journal.txt", "mine", "holds other files"),
        ("sweep.json", "[]", "sweep.json: is damaged"),
        ("sweep.json", '{"format": 2}', "needs a newer unisim_ros"),
    ],
)
def test_a_folder_with_other_files_is_refused_and_untouched(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        small().run(tmp_path, serial=True)
    assert everything_in(tmp_path) == {tmp_path / name: text.encode()}


def test_two_sweeps_cannot_write_to_one_folder(tmp_path):
    with pytest.raises(SweepError, match="another sweep is writing"):
        small().run(tmp_path, serial=True, progress=lambda *_: small().run(tmp_path, serial=True))
