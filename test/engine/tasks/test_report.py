"""The figures agree with the events, and a jam cannot hide in them."""

import numpy as np
import pytest

from test.engine.scenes import room
from test.engine.tasks.scenes import ENDS, robot, run, warehouse
from testbed.passages import box
from unisim_ros.engine import InputError
from unisim_ros.recording import Judge

ROBOTS = [robot(x, 3) for x in (-4, -2, 0, 2, 4)]


def test_the_figures_are_those_of_the_events():
    sim = warehouse({"stations": ENDS, "load_time": 1}, *ROBOTS)
    times = np.sort(run(sim, 200, "task_done").value)
    report = sim.task_report()
    assert (report.done, report.overdue, report.jammed) == (len(times), 0, False)
    assert report.per_hour == pytest.approx(18 * len(times))
    assert report.mean_time == pytest.approx(times.mean())
    assert report.p95_time == times[int(np.ceil(0.95 * len(times))) - 1]
    assert report.driving + report.waiting + report.loading + report.idle == pytest.approx(1)
    assert report.stations[1].visits == len(times)


def jam(sim, which):
    sim.set_parameter("max_speed", np.where(which, 0.0, 1.0))


@pytest.mark.parametrize("stopped", [[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]])
def test_a_jam_raises_the_task_time_and_fails_a_throughput_that_was_met(stopped):
    sim = warehouse(True, *ROBOTS, expectations=[{"kind": "throughput", "at_least": 300}])
    judge = Judge(sim)
    sim.step(240)
    before = sim.task_report()
    assert judge.verdict().passed
    jam(sim, stopped)
    sim.step(400)
    after = sim.task_report()
    assert after.per_hour > 300
    assert (after.stuck, after.overdue, after.jammed) == (sum(stopped), sum(stopped), True)
    assert after.mean_time > 1.3 * before.mean_time
    assert after.waiting == pytest.approx(np.mean(stopped) * 100 / 160, abs=0.05)
    assert not judge.verdict().passed
    assert f"jammed: {sum(stopped)} of 5 robots" in str(judge.verdict())


def test_robots_that_move_and_get_nothing_done_have_jammed():
    sim = warehouse({"stations": ENDS}, {"x": 4, "takes_tasks": True})
    while not sim.task_report().done:
        sim.command(sim.suggest())
        sim.step()
    sim.teleport(0, 0, 2, 0)
    sim.command([[1, 0.5]])
    sim.step(400)
    assert not sim.task_report().jammed  # a long way round may take this long
    sim.step(300)
    assert (sim.task_report().stuck, sim.task_report().jammed) == (1, True)


def test_a_fleet_without_work_has_not_jammed_and_misses_only_a_higher_demand():
    demands = [{"kind": "throughput", "at_least": rate} for rate in (18, 19)]
    sim = warehouse({"stations": ENDS, "rate": 1}, robot(0), expectations=demands)
    judge = Judge(sim)
    sim.step(800)
    assert [outcome.passed for outcome in judge.verdict().outcomes] == [True, False]


def test_there_is_no_report_without_tasks():
    with pytest.raises(InputError, match='no "tasks"'):
        warehouse(None, robot(0)).task_report()


def test_a_slow_station_that_is_not_in_use_hides_no_jam():
    stations = [*ENDS, {"name": "charger", "x": 0, "y": 7, "load_time": 600}]
    jobs = [{"time": 10 * k, "pick": "a", "drop": "b"} for k in range(20)]
    sim = warehouse({"stations": stations, "jobs": jobs}, *ROBOTS)
    sim.step(400)
    assert not sim.task_report().jammed
    jam(sim, [1] * 5)
    sim.step(320)
    assert sim.task_report().jammed


def test_a_robot_shut_in_a_closet_is_refused():
    walls = [room(8), [[-8, -6.5], [-6.5, -6.5], [-6.5, -8]]]
    with pytest.raises(ValueError, match=r"agent_1 at \(-7.2, -7.2\) is shut in"):
        warehouse(True, robot(0), robot(-7.2, -7.2), walls=walls)


@pytest.mark.parametrize("driver", ["suggestion", "fleet"])
@pytest.mark.parametrize("far", [0, 6])
def test_a_footprint_serves_stations_in_and_beyond_an_aisle_too_narrow_for_its_disc(driver, far):
    racks = [
        {
            "points": [[-3, side * 0.35], [3, side * 0.35], [3, side * 8], [-3, side * 8]],
            "closed": True,
        }
        for side in (1, -1)
    ]
    stations = [ENDS[1], {**ENDS[0], "x": far}]
    cart = robot(-5, 2, driver=driver, footprint=box(0.4, 0.4, 0.25))
    sim = warehouse({"stations": stations}, cart, walls=[room(8), *racks], dt=0.1)
    assert len(run(sim, 120, "task_done")) >= 3 and sim.collision_count == 0
