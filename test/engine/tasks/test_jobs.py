"""Jobs come in, go to the nearest free robot, and take the time that the distances say."""

import numpy as np
import pytest

from test.engine.scenes import room
from test.engine.tasks.scenes import ENDS, distances, job, robot, run, station, warehouse
from unisim_ros import GoalWarning, Scenario, ScenarioError, Simulation
from unisim_ros.scenario import sample_scenarios


def test_a_job_takes_its_drives_and_its_two_loads():
    sim = warehouse(
        {"stations": ENDS, "load_time": 3, "jobs": [job("a", "b", 2)]}, robot(0), dt=0.05
    )
    sim.set_parameter("max_speed", 0)  # so that it has not parked when the job comes
    sim.step(40)
    sim.set_parameter("max_speed", 1)
    loaded, done = run(sim, 40, "task_loaded", "task_done")
    assert (loaded.kind, loaded.x, loaded.value, done.x) == ("task_loaded", 6, 0, -6)
    assert loaded.time == pytest.approx(2 + 6 + 3, abs=1)
    assert done.time == pytest.approx(2 + 6 + 3 + 12 + 3, abs=2)
    report = sim.task_report()
    assert report.mean_time == report.p95_time == done.value == pytest.approx(done.time - 2)
    assert (report.done, report.open, report.finished) == (1, 0, True)
    assert report.per_hour == pytest.approx(3600 / done.time)
    assert report.loading == pytest.approx(6 / 42, abs=0.002)
    assert report.idle == pytest.approx(1 - done.value / 42, abs=0.01)
    assert report.waiting < 0.02


def test_the_nearest_robot_is_the_one_with_the_shortest_drive():
    """The first is 2 m away through the wall, and the second 5 m."""
    tasks = {"stations": [station("a", 1), station("b", 6, 6)], "jobs": [job("a", "b")]}
    walls = [room(8), [[0, -6], [0, 6]]]
    sim = warehouse(tasks, robot(-1), robot(6), robot(7, 3), walls=walls)
    assert run(sim, 30, "task_done").a.tolist() == [1]


@pytest.mark.parametrize("seed", range(5))
def test_in_the_open_jobs_go_as_a_search_of_all_robots_says(seed):
    points = np.random.default_rng(seed).permutation(np.indices((7, 7)).reshape(2, -1).T) * 2.03 - 6
    stations = [station(f"s{k}", x + 0.01 * k, y + 0.3) for k, (x, y) in enumerate(points[:4])]
    jobs = [job(f"s{k}", "s3") for k in range(3)]
    sim = warehouse({"stations": stations, "jobs": jobs}, *(robot(*p) for p in points[4:12]))
    expected = np.full(8, -1)
    for number, each in enumerate(stations[:3]):
        away = np.where(expected < 0, distances(sim, each["x"], each["y"]), np.inf)
        expected[away.argmin()] = number
    sim.step()
    assert sim.activities().job.tolist() == expected.tolist()


def test_jobs_at_a_rate_come_at_that_rate_and_wait_their_turn():
    sim = warehouse({"stations": ENDS, "rate": 360}, robot(0))  # a job takes 25 s
    done = run(sim, 100, "task_done")
    assert (done.time - done.value).tolist() == [0, 10, 20, 30]
    assert sim.task_report().open == 11 - 4


def test_endless_goals_lie_all_over_the_room_and_each_is_a_task():
    walls = [room(8), [[0, -8], [0, 8]]]
    sim = warehouse(True, *(robot(x, y) for x in (-4, 4) for y in (-4, 0, 4)), walls=walls)
    events = run(sim, 150, "task_done", "goal_reached")
    done = events[events.kind == "task_done"]
    assert sim.task_report().done == len(done) >= len(events) - len(done) - 6 > 60
    assert (np.sign(done.x) == np.where(done.a < 3, -1, 1)).all()
    assert np.histogram2d(done.x, done.y, 4, [[-8, 8]] * 2)[0].all()
    assert sim.task_report().mean_time == pytest.approx(done.value.mean(), rel=0.02)


def test_a_random_goal_under_a_parked_body_is_replaced():
    sim = warehouse(True, robot(0), {"x": 4, "y": 4, "radius": 0.6}, walls=[room(5)])
    sim.step()
    sim.teleport(1, *np.clip([sim.state.goal_x[0], sim.state.goal_y[0]], -4.39, 4.39), 0)
    assert len(run(sim, 90, "task_done")) > 3


def test_the_job_of_a_deleted_robot_goes_to_a_spawned_one():
    sim = warehouse({"stations": ENDS, "jobs": [job("a", "b")]}, robot(0))
    assert len(run(sim, 10, "task_loaded")) == 1
    sim.delete(0)
    sim.step(4)
    assert sim.task_report().open == 1
    sim.spawn(robot(0))
    (done,) = run(sim, 30, "task_done")
    assert (done.a, done.value) == (1, done.time)


def test_beside_a_fleet_only_the_fleet_and_volunteers_take_tasks():
    others = robot(0, 2), robot(0, 4, takes_tasks=True), robot(2, driver="fleet", takes_tasks=False)
    sim = warehouse(True, robot(0, driver="fleet"), *others)
    sim.step()
    assert np.isfinite(sim.state.goal_x).tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("wall", "cause"),
    [
        ({"closed": True, "points": [[5, -1], [7, -1], [7, 1], [5, 1]]}, "is inside a wall"),
        ([[4, -8], [4, 8]], "is cut off from agent_0: walls leave"),
        ([[5.9, -3], [5.9, 3], [6.1, 3], [6.1, -3]], "too near a wall"),
    ],
)
def test_a_station_that_no_robot_can_use_is_refused_by_name(wall, cause):
    with pytest.raises(ScenarioError, match=rf"tasks.stations\[0\] \(a\) at \(6, 0\) .*({cause})"):
        warehouse({"stations": ENDS}, robot(0), walls=[room(8), wall])


def test_a_station_off_the_map_is_refused_and_such_a_goal_is_called_so():
    grid = {"grid": [[0] * 12] * 7 + [[100] * 12], "resolution": 1, "origin": [-7, -4, 0]}
    with pytest.raises(ScenarioError, match=r"\(a\) at \(6, 0\) is off the map"):
        warehouse({"stations": ENDS}, robot(0), walls=[], map=grid)
    with pytest.warns(GoalWarning, match=r"goal at \(9.00, 0.00\): off the map"):
        warehouse(None, robot(0, goal=[9, 0], driver="fleet"), walls=[], map=grid).step(4)


STRIP = {"name": "strip", "points": [[2, -9], [4, -9], [4, 9], [2, 9]]}


@pytest.mark.parametrize(
    ("zone", "cause"),
    [
        ({"points": room(7), "kind": "keep_out"}, "is inside the keep-out zone .*strip"),
        ({"kind": "keep_out"}, "is cut off from agent_0: walls or the zones .*strip"),
        ({"kind": "one_way", "direction": 3.14}, "is cut off from agent_0: .*strip"),
        ({"kind": "one_way", "direction": 0}, "has no way on to the station b: .*strip"),
    ],
)
def test_a_station_that_a_zone_bars_is_refused_with_both_names(zone, cause):
    with pytest.raises(ScenarioError, match=rf"\(a\) at \(6, 0\) {cause}"):
        warehouse({"stations": ENDS}, robot(0, 7.5), zones=[STRIP | zone])


def test_a_station_behind_a_closed_door_is_served_once_that_opens():
    walls = [room(8), [[3, -8], [3, -1]], [[3, 1], [3, 8]]]
    opening = {"when": {"time": 15}, "do": {"action": "open_door", "door": "gate"}}
    doors = [{"name": "gate", "points": [[3, -1], [3, 1]]}]
    sim = warehouse({"stations": ENDS}, robot(0), walls=walls, doors=doors, triggers=[opening])
    assert 15 < run(sim, 25, "task_loaded").time[0] < 21


def test_no_random_goal_is_in_a_keep_out_zone():
    zones = [{"kind": "keep_out", "points": room(5)}]
    done = run(warehouse(True, robot(7), robot(-7), zones=zones), 120, "task_done")
    assert len(done) > 8
    assert np.maximum(abs(done.x), abs(done.y)).min() > 5


def test_a_station_on_the_face_of_a_rack_is_served_from_its_own_side():
    stations = [station("a", 4.05), station("b", -6)]
    walls = [room(8), [[4, -3], [4, 3]]]
    sim = warehouse({"stations": stations, "jobs": [job("a", "b")]}, robot(0), walls=walls)
    first, _ = run(sim, 40, "goal_reached")
    assert 4.25 < first.x < 4.5


def test_the_sample_works_with_all_its_robots():
    sim = Simulation(Scenario.load(sample_scenarios()["fulfillment"]), "cpu", 1)
    assert len(run(sim, 12, "task_loaded")) > 12
    assert (sim.task_report().robots, sim.collision_count) == (200, 0)
