"""A folder's runs are reused only where they are what a fresh folder would get."""

import fcntl
import importlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from test.learning.sweep.scenes import tables_in
from test.learning.sweep.test_sweep import everything_in, small
from unisim_ros.cli.main import main
from unisim_ros.engine.scripts import loading
from unisim_ros.learning.sweep import Sweep, SweepError, code

pytestmark = pytest.mark.filterwarnings("error", "ignore:every seed gave the same run")

KEPT = Path(__file__).parent / "format_1"
PLUGIN = """\
import os
from pathlib import Path
import numpy as np
{top}

class Driver:
    def act(self, view):
        {inside}
        return np.tile([speed, 0.0], (len(view), 1))
"""
SCENE = {
    "dt": 0.5,
    "walls": [[[1, -1], [1, 1]]],
    "agents": [{"name": "r", "plugin": "driver.py:Driver"}],
    "expectations": ["no_collision"],
}
WAYS = {
    "import": ("import sweep_helper", "speed = sweep_helper.SPEED"),
    "import of an import": ("from sweep_middle import SPEED as speed", "pass"),
    "late import": ("", "from sweep_helper import SPEED as speed"),
    "computed import": ("", "speed = __import__('sweep_' + 'helper').SPEED"),
    "file at import": ("speed = float(np.loadtxt(Path(__file__).with_name('speed')))", "pass"),
    "file in a run": ("", "speed = float(Path('speed').read_text())"),
    "unseen": ("import subprocess", "speed = float(subprocess.check_output(['cat', 'speed']))"),
}


def restart():
    """As far as a plugin can tell, this is a new Python."""
    for name in ("sweep_helper", "sweep_middle"):
        sys.modules.pop(name, None)
    loading._FILES.clear()
    code._READS.clear()
    importlib.invalidate_caches()


@pytest.fixture
def set_speed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "scene.json").write_text(json.dumps(SCENE))
    (tmp_path / "sweep_middle.py").write_text("from sweep_helper import SPEED")

    def write(speed):
        (tmp_path / "sweep_helper.py").write_text(f"SPEED = {speed}")
        (tmp_path / "speed").write_text(str(speed))
        monkeypatch.setenv("SWEEP_SPEED", str(speed))

    yield write
    restart()


def sweep(way, folder="out"):
    Path("driver.py").write_text(PLUGIN.format(top=WAYS[way][0], inside=WAYS[way][1]))
    return Sweep("scene.json", 3, steps=4).run(folder, serial=True, record=False)


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_what_a_plugin_depends_on_gives_the_table_of_a_fresh_folder(set_speed, way):
    set_speed(0)
    assert sweep(way).passed
    restart()
    assert sweep(way).resumed == 3
    set_speed(1)
    restart()
    cause = "the same run again" if way == "unseen" else "(sweep_helper.py|speed), which has"
    with pytest.warns(UserWarning, match=cause):
        report = sweep(way)
    assert (report.resumed, report.passed, report.table[0]["collision_rate"]) == (0, False, 1)
    assert sweep(way).resumed == 3
    sweep(way, "fresh")
    assert tables_in("out") == tables_in("fresh")


@pytest.mark.parametrize("file", ["driver.py", "sweep_helper.py"])
def test_a_plugin_that_reads_the_environment_is_not_resumed(set_speed, monkeypatch, file):
    """The first run comes out the same with either value, so to repeat it shows nothing."""
    line = "import os; SPEED = float(os.getenv('SWEEP_SPEED'))"
    top = line if file == "driver.py" else "from sweep_helper import SPEED"
    Path("sweep_helper.py").write_text(line)
    Path("driver.py").write_text(PLUGIN.format(top=top, inside="speed = SPEED * (view.x[0] > 0)"))
    scene = {**SCENE, "agents": [{**SCENE["agents"][0], "x": -0.1}]}
    Path("scene.json").write_text(json.dumps(scene))

    def run(speed):
        restart()
        monkeypatch.setenv("SWEEP_SPEED", speed)
        grid = {"agents.0.x": [-0.1, 0.1]}
        return Sweep("scene.json", 1, grid, steps=4).run("out", serial=True, record=False)

    assert run("0").passed
    with pytest.warns(UserWarning, match="reads environment variables"):
        assert [each.passed for each in run("1").runs] == [True, False]


def test_a_table_that_was_edited_is_not_replaced(tmp_path):
    small(3).run(tmp_path, serial=True)
    table = tmp_path / "runs.csv"
    table.write_text(table.read_text().replace("\n", ",my note\n"))
    before = everything_in(tmp_path)
    with pytest.raises(ValueError, match="runs.csv: exists and is not a table"):
        small(4).run(tmp_path, serial=True)
    assert everything_in(tmp_path) == before


def test_another_module_of_the_same_name_is_an_edit(set_speed, tmp_path, monkeypatch):
    for speed, place in enumerate(("old", "new")):
        set_speed(speed)
        (tmp_path / place).mkdir()
        shutil.move("sweep_helper.py", place)
    monkeypatch.syspath_prepend(tmp_path / "old")
    assert sweep("import").passed
    monkeypatch.syspath_prepend(tmp_path / "new")
    restart()
    with pytest.warns(UserWarning, match="sweep_helper.py, which has changed"):
        assert not sweep("import").passed


def test_a_module_that_python_still_holds_as_it_was_is_refused(set_speed):
    set_speed(0)
    sweep("import")
    set_speed(1)
    with pytest.raises(SweepError, match="sweep_helper.py has changed since it was loaded"):
        sweep("import", "fresh")
    importlib.reload(sys.modules["sweep_helper"])
    assert not sweep("import", "fresh").passed


def test_a_file_that_a_plugin_may_still_hold_as_it_was_is_refused(set_speed):
    set_speed(0)
    sweep("file at import")
    set_speed(1)
    with pytest.raises(SweepError, match="speed has changed since it was loaded"):
        sweep("file at import", "fresh")


def test_a_plugins_runs_are_done_again_where_their_sources_are_not_known(set_speed):
    set_speed(0)
    sweep("import")
    before, manifest = tables_in("out"), json.loads(Path("out/sweep.json").read_text())
    del manifest["sources"]
    Path("out/sweep.json").write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="does not say what its plugins depend on"):
        assert sweep("import").resumed == 0
    assert (sweep("import").resumed, tables_in("out")) == (3, before)


def kept_sweep():
    grid = {"agents.robot1.command": [[0, 0], [1, 0], [-1, 0]]}
    return Sweep(KEPT / "scenario.yaml", 2, grid, steps=4)


def test_a_folder_of_format_1_with_avoidance_is_kept_whole_beside_new_runs(tmp_path):
    folder = shutil.copytree(KEPT / "sweep", tmp_path / "sweep")
    before = sorted(filter(None, everything_in(folder).values()), key=repr)
    with pytest.warns(UserWarning, match="the earlier results are now in .*arithmetic_1"):
        report = kept_sweep().run(folder, serial=True)
    assert (report.resumed, [row["failed"] for row in report.table]) == (0, [0, 2, 2])
    assert sorted(filter(None, everything_in(folder / "arithmetic_1").values()), key=repr) == before
    assert main(["replay", str(folder / "arithmetic_1" / "failures" / "point2_seed0")]) == 0


def test_a_folder_that_the_earlier_release_is_writing_to_is_not_moved(tmp_path):
    folder = shutil.copytree(KEPT / "sweep", tmp_path / "sweep")
    before = everything_in(folder)
    with (folder / "journal.txt").open("rb") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        with pytest.raises(ValueError, match="another sweep is writing"):
            kept_sweep().run(folder, serial=True)
    assert everything_in(folder) == before


@pytest.mark.parametrize("writes", range(3))
def test_a_move_of_earlier_runs_that_was_cut_short_is_resumed(tmp_path, monkeypatch, writes):
    folder, left = shutil.copytree(KEPT / "sweep", tmp_path / "sweep"), [os.replace] * writes
    with monkeypatch.context() as dying, pytest.raises(IndexError):
        dying.setattr(os, "replace", lambda *paths: left.pop()(*paths))
        kept_sweep().run(folder, serial=True)
    with pytest.warns(UserWarning, match="the earlier results are now in"):
        assert kept_sweep().run(folder, serial=True).resumed == 0
    kept, moved = (everything_in(each) for each in (KEPT / "sweep", folder / "arithmetic_1"))
    assert sorted(moved.values(), key=repr) == sorted(kept.values(), key=repr)


def test_a_folder_of_format_1_is_resumed_but_for_its_passes_at_a_wall(tmp_path, monkeypatch):
    monkeypatch.setattr(code, "motion_version", lambda *_: 1)  # as for one without avoidance
    folder, kept = shutil.copytree(KEPT / "sweep", tmp_path / "sweep"), kept_sweep()
    report = kept.run(folder, serial=True)
    assert (report.resumed, [row["failed"] for row in report.table]) == (4, [0, 2, 2])
    kept.run(tmp_path / "fresh", serial=True)
    assert tables_in(folder) == tables_in(tmp_path / "fresh")


@pytest.mark.parametrize("name", ["table.csv", "ranking.csv", "failures/seed3/notes.txt"])
def test_a_file_of_the_users_in_the_folder_is_refused_before_any_run(tmp_path, name):
    small(2).run(tmp_path, serial=True)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = everything_in(tmp_path)
    with pytest.raises(ValueError, match=name):
        small(4).run(tmp_path, serial=True)
    assert everything_in(tmp_path) == before


def test_a_goal_that_nothing_drives_to_gets_the_warning_of_run():
    grid = {"agents.r.driver": ["suggestion", "command"]}
    with pytest.warns(UserWarning, match="r has a goal but will never be commanded.*=command"):
        Sweep({"agents": [{"name": "r", "goal": [1, 0]}]}, 2, grid)
