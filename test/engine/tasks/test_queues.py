"""A station serves no more than its capacity, and those who wait or idle block nobody."""

import numpy as np
import pytest
from scipy import ndimage

from test.engine.scenes import room
from test.engine.tasks.scenes import ENDS, distances, job, robot, run, station, warehouse
from unisim_ros import ScenarioError
from unisim_ros.engine.tasks.waiting import WaitingAreas

RACKS = [
    {"closed": True, "points": [[-5, y], [5, y], [5, y + 1.5], [-5, y + 1.5]]}
    for y in (-4.5, -2, 0.5, 3)
]


@pytest.mark.parametrize("driver", ["suggestion", "fleet"])
@pytest.mark.parametrize("capacity", [1, 2])
def test_a_long_queue_leaves_the_station_busy_and_serves_everyone(driver, capacity):
    stations = [station("a", 6, role="pick", load_time=10, capacity=capacity), ENDS[1]]
    sim = warehouse({"stations": stations}, crowds=[{"count": 10, "driver": driver}], dt=0.1)
    served, most = [], 0
    for _ in range(180 // capacity):
        before, loading = sim.state, sim.activities().activity == "loading"
        served += run(sim, 1, "task_loaded").a.tolist()
        loading &= (sim.activities().activity == "loading") & (abs(before.v) < 0.01)
        assert np.hypot(sim.state.x - before.x, sim.state.y - before.y)[loading].sum() < 0.01
        most = max(most, int(loading.sum()))
    assert (most, sim.collision_count, len(set(served))) == (capacity, 0, 10)
    assert 18 * 0.6 <= len(served) <= 18
    assert sim.task_report().stations[0].utilization > 0.8
    assert sim.task_report().waiting > 0.3


def test_nobody_queues_in_a_narrow_aisle():
    stations = [station("a", 3, role="pick", load_time=60), station("b", -7, 7, role="drop")]
    robots = [robot(x, 6) for x in range(-3, 3)]
    sim = warehouse({"stations": stations}, *robots, walls=[room(8), *RACKS], dt=0.1)
    sim.step(550)
    queueing = sim.activities().activity == "queueing"
    assert queueing.sum() == 5
    assert (np.maximum(abs(sim.state.x) - 5.25, abs(sim.state.y) - 4.5)[queueing] > 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_floor_stays_connected_with_every_place_taken(seed):
    """Rooms with doors, and racks. The oracle labels the pixels at which a robot's centre fits."""
    random = np.random.default_rng(seed)
    x, low, high = random.uniform(5.9, 6.5), *np.sort(random.uniform([-6, 1], [-1, 6]))
    doors = [[[x, -8], [x, low - 0.4]], [[x, low + 0.4], [x, high]], [[x, high + 1], [x, 8]]]
    walls = [room(8), *doors, *(rack for rack in RACKS if random.random() < 0.7)]
    sim = warehouse({"stations": [station("a", 7.3), ENDS[1]]}, robot(0, 7), walls=walls)
    places = sim.agents.scene.shared(WaitingAreas).places
    px, py = (np.indices((400, 400)).reshape(2, -1) + 0.5) * 0.04 - 8
    free = ~sim.scenario._obstacles.touch_discs(px, py, 0.25)
    rooms = ndimage.label(free.reshape(400, 400))[1]
    for place in zip(places.x, places.y):
        free &= np.hypot(px - place[0], py - place[1]) > 0.5
    sizes = np.bincount(ndimage.label(free.reshape(400, 400))[0].ravel())[1:]
    assert len(places.x) > 30
    assert (sizes > 50).sum() == rooms == 1


def test_idle_robots_leave_the_stations_and_the_way_between_them():
    robots = [robot(x, 0.01 * x) for x in range(-6, 7, 2)]
    sim = warehouse({"stations": ENDS, "jobs": [job("a", "b", 1000)]}, *robots)
    assert not len(run(sim, 25, "goal_reached"))
    assert abs(sim.state.y).min() > 2
    assert np.maximum(abs(sim.state.x), abs(sim.state.y)).min() > 7
    assert sim.task_report().idle == 1


def test_given_parking_places_are_taken_first():
    tasks = {"stations": ENDS, "jobs": "none", "parking": [[0, 3], [1, 3]]}
    sim = warehouse(tasks, robot(0), robot(1), robot(2))
    sim.step(80)
    assert distances(sim, 0, 3)[0] < 0.25
    assert distances(sim, 1, 3)[1] < 0.25
    assert max(abs(sim.state.x[2]), abs(sim.state.y[2])) > 7


def test_a_berth_is_not_kept_for_a_robot_that_never_comes():
    lame = {"x": 4.5, "y": 2, "takes_tasks": True}
    sim = warehouse({"stations": ENDS}, lame, robot(0))
    assert len(run(sim, 70, "task_done")) >= 1


def test_a_capacity_that_the_floor_cannot_hold_is_refused():
    with pytest.raises(ScenarioError, match=r"\(a\) has room for \d+ of its 500 robots"):
        warehouse({"stations": ENDS, "capacity": 500}, robot(0))
