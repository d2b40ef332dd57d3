"""Plots and exports."""

import csv
import re
import sys

import numpy as np
import pytest
from PIL import Image

from test.recording.runs import HEAD_ON, ROOT, record, simulate
from unisim_ros.engine.inputs import Delete, Reset, Spawn
from unisim_ros.recording import Recorder, Replay
from unisim_ros.recording.analysis.export import TABLES
from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.analysis.trace import Trace
from unisim_ros.recording.plot import Picture


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    """The pair collides at 2.25 s. After 3 s comes a reset, and 1 s with `late` for `west`."""
    folder = tmp_path_factory.mktemp("twice") / "run $1$"
    sim = simulate(HEAD_ON)
    with Recorder(sim, folder):
        sim.step(30)
        sim.apply(Reset())
        sim.apply(Delete(1))
        sim.apply(Spawn(sim.scenario.parse_agent({"name": "late", "y": 7})))
        sim.step(10)
    return folder


def test_the_tables_hold_the_run_and_agree_to_the_bit(unisim, twice, tmp_path):
    status, result, _ = unisim("export", twice, "-o", "out")
    assert (status, result["states"], result["agents"], result["collisions"]) == (0, 82, 3, 1)
    tables, texts = {}, {}
    for name, columns in TABLES.items():
        tables[name] = np.load(tmp_path / "out" / f"{name}.npy")
        with open(tmp_path / "out" / f"{name}.csv", newline="") as file:
            texts[name] = list(csv.DictReader(file))
        for column in columns:
            assert [row[column] for row in texts[name]] == list(
                map(str, tables[name][column].tolist())
            )
        assert f"| `{name}` | `{' '.join(columns)}` |" in (ROOT / "docs/recording.md").read_text()
    east = tables["states"][tables["states"]["id"] == 0]
    assert east["tick"].tolist() == list(range(41))
    assert east["step"].tolist() == [*range(31), *range(1, 11)]
    assert east["x"] == pytest.approx(east["time"] - 2.5)
    assert [row["name"] for row in texts["states"][-2:]] == ["east", "late"]
    assert tables["agents"]["name"].tolist() == ["east", "west", "late"]
    (hit,) = texts["collisions"]
    assert (hit["name_a"], hit["name_b"], float(hit["time"])) == (
        "east",
        "west",
        pytest.approx(2.25),
    )
    assert tables["events"]["kind"].tolist() == ["contact_end"]


def test_an_export_can_be_narrowed(unisim, twice, tmp_path):
    options = ["--start", 2, "--end", 3.5, "--every", 5, "--agents", "late,west", "--format", "npy"]
    assert unisim("export", twice, *options)[1]["collisions"] == 1
    folder = tmp_path / "run $1$_tables"
    rows = np.load(folder / "states.npy")[["tick", "id"]].tolist()
    assert rows == [(20, 1), (25, 1), (30, 1), (35, 2)]
    assert not list(folder.glob("*.csv"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["export", "--agents", "eats"], 'did you mean "east"'),
        (["export", "--start", 2, "--end", 1], "before the start"),
        (["plot", "-o", "run.doc"], "must end in one of .png"),
    ],
)
def test_a_bad_choice_writes_nothing(unisim, twice, tmp_path, words, cause):
    status, _, err = unisim(*words, twice)
    assert (status, cause in err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_plot_without_matplotlib_names_it(unisim, twice, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.animation", None)
    assert "needs Matplotlib" in unisim("plot", twice)[2]


def test_the_picture_shows_paths_collisions_and_clearance(twice):
    picture = Picture(Trace(Selection(Replay(twice)), frames=1000), "run")
    east = picture.trails.get_paths()[0].vertices
    lengths = np.linalg.norm(np.diff(east, axis=0), axis=1)
    assert np.nansum(lengths) == pytest.approx(3 + 0.9)  # no line leads back to the start
    np.testing.assert_allclose(picture.hits.get_xydata(), [[0, 0]], atol=1e-9)
    clearance = picture.chart.lines[0].get_xydata()
    assert clearance[20] == pytest.approx([2.0, 0.5])
    picture.show(22)
    assert len(picture.hits.get_xydata()) == 0
    assert picture.floor.get_title("left").endswith("collisions: 0")


def test_thinning_keeps_the_least_clearance_and_the_last_state(twice):
    full, thin = (Trace(Selection(Replay(twice)), frames) for frames in (1000, 6))
    assert (len(thin.frames), thin.frames[-1].time) == (7, pytest.approx(4))
    assert min(f.clearance for f in thin.frames) == min(f.clearance for f in full.frames) <= 0


@pytest.mark.parametrize("heading", [0.8, -2.2])
def test_no_name_covers_a_collision_mark_or_the_other_name(tmp_path, heading):
    ahead = {"name": "person", "x": np.cos(heading), "y": np.sin(heading)}
    agents = [{"name": "robot", "theta": heading, "command": [1, 0]}, ahead, {"x": 12}]
    record(tmp_path / "run", {"dt": 0.1, "agents": agents}, 6)
    picture = Picture(Trace(Selection(Replay(tmp_path / "run")), 10), "run")
    picture.figure.savefig(tmp_path / "names.png", dpi=picture.figure.dpi)
    robot, person, _ = (text.get_window_extent() for text in picture.floor.texts)
    (mark,) = picture.floor.transData.transform(picture.hits.get_xydata())
    assert not any(box.padded(6).contains(*mark) for box in (robot, person))
    assert not robot.overlaps(person)


def test_a_map_is_drawn_where_it_lies(tmp_path):
    turned = {"grid": [[0, 0, 100], [0, 0, 0]], "resolution": 2, "origin": [10, 0, np.pi / 2]}
    record(tmp_path / "run", {**HEAD_ON, "map": turned}, 1)
    picture = Picture(Trace(Selection(Replay(tmp_path / "run")), 10), "run")
    picture.figure.savefig(tmp_path / "map.png", dpi=picture.figure.dpi)
    pixels = np.asarray(Image.open(tmp_path / "map.png").convert("L"))[::-1]
    places = picture.floor.transData.transform([(9, 5), (7, 5), (9, 1)]).astype(int)
    assert [pixels[row, column] < 128 for column, row in places] == [True, False, False]


def test_a_picture_leaves_out_a_maps_unknown_margin(tmp_path):
    grid = np.pad([[0]], 4, constant_values=-1).tolist()
    island = {"grid": grid, "resolution": 20, "origin": [-90, -90, 0]}
    record(tmp_path / "run", {**HEAD_ON, "map": island}, 1)
    picture = Picture(Trace(Selection(Replay(tmp_path / "run")), 10), "run")
    picture.figure.savefig(tmp_path / "map.png")
    assert picture.floor.get_ylim() == pytest.approx((-10, 10), abs=2)


def test_pictures_and_animations_are_written(unisim, twice, tmp_path):
    assert unisim("plot", twice)[1] == {"file": "run $1$.png", "agents": 2, "collisions": 1}
    pixels = np.asarray(Image.open(tmp_path / "run $1$.png").convert("RGB"))
    assert (pixels == [0xD6, 0x27, 0x28]).all(axis=2).any()
    assert unisim("plot", twice, "-o", "new/run.gif", "--start", 2, "--end", 2.5)[0] == 0
    assert Image.open(tmp_path / "new" / "run.gif").n_frames == 6


def test_the_python_example_of_the_manual_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/recording.md").read_text(), re.S)
    exec(code, {})
    assert len(capsys.readouterr().out.splitlines()) == 100
