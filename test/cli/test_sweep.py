import json
import sys

import pytest

from test.learning.sweep.scenes import FLEET, write_fleet, write_race
from unisim_ros.cli import sweep as command
from unisim_ros.cli.main import main

GRID = ["--set", "crowds.cart.count=1,5"]


@pytest.fixture
def sweep(capsys, tmp_path, monkeypatch):
    """`sweep(*options)` gives the status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    write_fleet(tmp_path)

    def sweep(*options):
        status = main(["sweep", "fleet.yaml", "--seeds=3", "--duration=4", *options])
        return status, *capsys.readouterr()

    return sweep


def test_each_run_is_what_unisim_run_gives_for_its_seed(sweep, capsys, tmp_path):
    status, out, errors = sweep("--serial", "--first-seed=7", "--json")
    assert (status, errors, json.loads(out)["folder"]) == (0, "", "fleet_sweep")
    lines = (tmp_path / "fleet_sweep" / "runs.csv").read_text().splitlines()[1:]
    for seed, line in zip("789", lines, strict=True):
        main(["run", "fleet.yaml", "--duration=4", "--seed", seed, "--json"])
        assert json.loads(capsys.readouterr().out)["checksum"] in line


def test_the_table_shows_each_point_with_its_interval(sweep):
    status, out, _ = sweep("--serial", *GRID)
    header, alone, *_ = (" ".join(line.split()) for line in out.splitlines())
    assert status == 0
    assert header.startswith("crowds.cart.count runs failed collided collision rate")
    assert alone.startswith("1 3 0 0 0.0% (0.0% to 56.1%)")
    status, out, errors = sweep("--serial", "--json", *GRID)
    assert [row["crowds.cart.count"] for row in json.loads(out)["table"]] == [1, 5]
    assert "already holds 6 of the 6 runs" in errors


def test_a_race_gets_a_ranking(tmp_path, capsys):
    command = ["sweep", str(write_race(tmp_path)), "--seeds=2", "--serial", f"-o{tmp_path}/out"]
    assert main(command) == 0
    ranking = capsys.readouterr().out.split("\n\n")[1].splitlines()
    assert main([*command, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["ranking"]
    assert len(rows) == 3
    assert [line.split()[1] for line in ranking[1:]] == [row["entrant"] for row in rows]


def test_a_failed_expectation_gives_status_1(sweep, tmp_path):
    (tmp_path / "fleet.yaml").write_text(FLEET + "expectations: [{kind: goals, by: 0.1}]")
    assert sweep("--serial", "--no-recordings")[0] == 1


def test_a_log_gets_lines_of_progress_and_a_terminal_a_bar(sweep, monkeypatch):
    monkeypatch.setattr(command, "LINE_PERIOD", 0)
    assert "unisim: 2 of 3 runs done" in sweep("--serial")[2]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "3/4" in sweep("--serial", "--seeds=4")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "dt"], "--set must be KEY=VALUE"),
        (["--set", "dt="], "--set needs values separated by commas"),
        (["--set", "dt=[1"], "--set dt:1: is not valid YAML"),
        (["--set", "dt=1", "--set", "dt=2"], "--set gives dt twice"),
        (["--set", "dt=0.1,0"], "fleet.yaml (with dt=0): dt must be at least 1e-6"),
        (["-o", "fleet.yaml"], "fleet.yaml: is a file"),
    ],
)
def test_bad_input_gets_one_line(sweep, options, message):
    status, out, errors = sweep("--serial", *options)
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_only_a_serial_sweep_does_without_dask(sweep, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, errors = sweep()
    assert status == 2
    assert "dask[distributed]" in errors
    assert sweep("--serial")[0] == 0
