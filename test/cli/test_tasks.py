"""The three commands that report a fleet's throughput."""

import csv
import json
import re

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy import stats

from unisim_ros.cli.main import main
from unisim_ros.learning.sweep import throughput
from unisim_ros.recording import Replay
from unisim_ros.recording.analysis.selection import Selection
from unisim_ros.recording.plot.lost_time import Losses, draw_losses
from unisim_ros.scenario import sample_scenarios

SITE = """
dt: 0.25
walls: [[[-8, -8], [8, -8], [8, 8], [-8, 8], [-8, -8]]]
crowds: [{count: 6}]
tasks:
  stations:
    - {name: "$low \\\\ one$", x: 6, y: 0, role: pick, load_time: 8}
    - {name: b, x: -6, y: 0, role: drop}
"""


@pytest.fixture
def unisim(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def unisim(*words, more=""):
        (tmp_path / "site.yaml").write_text(SITE + more)
        status, out = main([*words, "--backend=cpu", "--threads=1"]), capsys.readouterr().out
        return status, json.loads(out) if "--json" in words else " ".join(out.split())

    return unisim


def test_a_run_and_its_picture_name_the_slow_station(unisim, tmp_path):
    demand = "expectations: [{kind: throughput, at_least: 450}]"
    status, out = unisim("run", "site.yaml", "--duration=80", "--record=run", more=demand)
    assert status == 1
    assert re.search(r"busiest station \$low \\ one\$: booked (9.|100)%", out)
    assert "FAILED: at least 450 tasks an hour: it was 2" in out
    assert unisim("check", "run")[0] == 1
    _, drawn = unisim("plot", "run", "--json")
    assert [drawn["hot_spots"][0][key] for key in ("station", "queue")] == ["$low \\ one$", True]
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_an_animation_of_a_fleet_shows_a_clip_and_who_is_loaded(unisim, monkeypatch):
    monkeypatch.setattr("unisim_ros.recording.plot.fleet.CLIP", 3.0)
    unisim("run", "site.yaml", "--duration=20", "--record=run")
    for start, loaded in ((0, False), (15, True)):
        assert unisim("plot", "run", "-o", "run.gif", f"--start={start}")[0] == 0
        with Image.open("run.gif") as film:
            assert (film.n_frames, film.width, film.info["duration"]) == (13, 800, 50)
            floor = np.asarray(film.convert("RGB"), int)[:-40]
        assert (abs(floor - (0xF5, 0x93, 0x24)).max(axis=2) < 20).any() == loaded


def test_a_map_or_a_scenario_is_drawn_without_a_run(unisim, tmp_path):
    beyond_the_walls = "    - {name: lost, x: 30, y: 0}"
    assert unisim("run", "site.yaml", more=beyond_the_walls)[0] == 2
    assert unisim("plot", "site.yaml", more=beyond_the_walls) == (0, "file site_plan.png")
    assert (
        unisim("plot", str(sample_scenarios()["warehouse"].parent / "maps/warehouse.yaml"))[0] == 0
    )
    assert sorted(p.name for p in tmp_path.glob("*.png")) == ["site_plan.png", "warehouse_plan.png"]
    assert unisim("plot", "site.yaml", "-o", "site.gif")[0] == 2
    assert unisim("plot", "site.yaml", "--start=3")[0] == 2


def test_a_station_in_a_wall_is_refused_and_drawn(unisim, tmp_path):
    assert unisim("plot", "site.yaml", more="    - {name: walled, x: 8, y: 0}") == (2, "")
    assert (tmp_path / "site_plan.png").exists()


def test_the_rank_of_a_hot_spot_covers_no_name(unisim):
    assert unisim("run", "site.yaml", "--duration=60", "--record=run")[0] == 0
    losses = Losses(Selection(Replay("run", backend="cpu")))
    station, spot = losses.scenario.tasks.stations[1], losses.hot_spots[0]
    for dy in (0.6, 0.9, 1.2):
        losses.hot_spots = [spot._replace(x=station.x + 0.3, y=station.y + dy)]
        figure = draw_losses(losses, "run")
        (canvas := FigureCanvasAgg(figure)).draw()
        (rank,) = (line for line in figure.axes[0].lines if line.get_marker() == "$1$")
        names = [name.get_window_extent() for name in figure.axes[0].texts]
        assert len(names) == 2
        assert not rank.get_window_extent(canvas.get_renderer()).count_overlaps(names)


def test_a_run_takes_one_value_for_a_key(unisim):
    assert "by 2 robots" in unisim("run", "site.yaml", "--steps=1", "--set=crowds[0].count=2")[1]
    assert unisim("run", "site.yaml", "--set=crowds[0].count=2,3")[0] == 2
    assert unisim("run", "site.yaml", "--set=crowds[0].cuont=2")[0] == 2


def test_a_sweep_says_why_its_runs_failed(unisim):
    demand = "expectations: [{kind: throughput, at_least: 1000000}]"
    status, out = unisim("sweep", "site.yaml", "--seeds=1", "--steps=9", "--serial", more=demand)
    assert status == 1 and "seed0: expected" in out and "shrink" not in out


def test_the_summary_tells_a_commanded_robot_from_the_fleet(unisim):
    mine = "agents: [{name: mine, y: 7, takes_tasks: true}]"
    _, out = unisim("run", "site.yaml", "--duration=60", more=mine)
    done = int(re.search(r"tasks done (\d+) by 7", out)[1])
    assert done > 0
    assert f"mine did 0, and the fleet's robots {done / 6:.1f} each" in out


def test_a_list_of_jobs_runs_until_it_is_done(unisim):
    jobs = "  jobs: [{time: 70, pick: '$low \\ one$', drop: b}]"
    _, result = unisim("run", "site.yaml", "--json", more=jobs)
    tasks = result["tasks"]
    assert (tasks["done"], tasks["finished"], result["events"]["task_done"]) == (1, True, 1)
    assert result["time"] == pytest.approx(70 + tasks["mean_time"], abs=1.01)


def test_a_sweep_gives_the_throughput_of_each_size_with_its_interval(unisim, tmp_path):
    words = "sweep", "site.yaml", "--set=crowds[0].count=3,1", "--seeds=3", "--duration=50"
    _, result = unisim(*words, "--serial", "--json")
    runs = list(csv.DictReader((tmp_path / "site_sweep/runs.csv").read_text().splitlines()))
    assert [float(r["tasks_per_hour"]) for r in runs] == [
        72 * int(r["events.task_done"]) for r in runs
    ]
    times, row = [float(run["task_time"]) for run in runs[:3]], result["table"][0]
    interval = stats.t.interval(0.95, 2, np.mean(times), stats.sem(times))
    assert (row["task_time_low"], row["task_time_high"]) == pytest.approx(interval)
    assert (tmp_path / result["plot"]).is_file()
    line = throughput.figure_of(result["table"], {"crowds[0].count": [3, 1]}).axes[0].lines[0]
    assert line.get_xydata().tolist() == [
        [each["crowds[0].count"], each["tasks_per_hour"]] for each in result["table"][::-1]
    ]

    (tmp_path / result["plot"]).write_text("mine")
    assert unisim(*words, "--serial")[0] == 2
    assert (tmp_path / result["plot"]).read_text() == "mine"


def test_a_run_without_a_finished_task_leaves_no_mean_task_time():
    runs = [{"tasks_per_hour": 9.0, "task_time": 5.0}, {"tasks_per_hour": 0.0, "task_time": None}]
    row = throughput.summary_columns(runs)
    assert (row["tasks_per_hour"], row["task_time"]) == (4.5, None)
