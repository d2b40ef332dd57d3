"""Every robot of a fleet arrives, and none touches anything, whatever the floor is like."""

import numpy as np
import pytest

from test.engine.fleet.runs import RECTANGLE, arrive, off_goal, start, track
from testbed import fleets
from testbed.data import PUBLIC_DATA
from unisim_ros import Simulation

SLUGGISH = {"footprint": RECTANGLE, "max_accel": 1, "max_ang_accel": 3}
FORKLIFT = {
    "footprint": [[0.9, 0.35], [-0.5, 0.35], [-0.5, -0.35], [0.9, -0.35]],
    "max_accel": 0.8,
    "max_ang_accel": 2,
}
FLOORS = {
    "a door with 2 cm to spare": fleets.turned(fleets.door(0.52), 0.43),
    "an aisle of one lane": fleets.turned(fleets.aisle(0.56), 1.1),
    "a dead end": fleets.turned(fleets.dead_end(0.55, 6), 2.2),
    "long steps": {**fleets.door(0.7), "dt": 0.25},
    "holonomic robots": fleets.door(0.7, model="holonomic", max_accel=2),
    "rectangles that cannot turn in the door": fleets.turned(fleets.door(0.7, **SLUGGISH), 0.2),
    "rectangles that back out of an aisle": fleets.aisle(0.8, **SLUGGISH),
    "rectangles in a dead end": fleets.dead_end(0.8, 3, 1.4, **SLUGGISH),
    "a ring without walls": {"crowds": [{"count": 40, "layout": "circle", "driver": "fleet"}]},
    "a floor that is half full": {"crowds": [{"count": 120, "density": 0.5, "driver": "fleet"}]},
}


def needs(path):
    return pytest.mark.skipif(not path.exists(), reason=f"needs {path}")


@pytest.mark.parametrize("floor", FLOORS)
def test_all_arrive(floor):
    arrive(start(FLOORS[floor]), 200)


@pytest.mark.parametrize("seed", range(6))
def test_all_arrive_among_random_blocks(seed):
    rng = np.random.default_rng(seed)
    cells = np.ones((12, 12), bool)
    cells[1::2, 1::2] = rng.random((6, 6)) < 0.2  # whatever is drawn, the floor stays connected
    arrive(Simulation(fleets.random_goals(cells, 45, seed)[0], "cpu", threads=1), 400)


@needs(PUBLIC_DATA / "maps")
@pytest.mark.parametrize("name", ["depot/depot", "aws_warehouse/map"])
def test_mixed_sizes_arrive_on_a_ros_map(name):
    kinds = ((3, 0.5, 0.7), (10, 0.3, 1.5), (15, 0.15, 1.0))
    crowds = [{"count": n, "radius": radius, "max_speed": speed} for n, radius, speed in kinds]
    scene = {"map": str(PUBLIC_DATA / f"maps/{name}.yaml"), "crowds": crowds}
    arrive(start({**scene, "defaults": {"driver": "fleet", "max_accel": 1.5}}), 200)


def test_a_small_robot_takes_a_door_that_a_large_one_does_not_fit():
    scene = fleets.door(0.5, 1, radius=0.2)
    scene["agents"][1] |= {"radius": 0.6, "goal": [12, 6]}
    arrive(start(scene), 40)


def test_robots_that_were_moved_aside_end_on_their_goals():
    sim = start(fleets.dead_end(0.6, 4))
    arrive(sim, 100)
    sim.step(sim.scenario.steps_in(200))
    assert (off_goal(sim) <= 0.25).all()
    assert not sim.state.v.any()


def test_robots_with_one_goal_take_turns_and_come_to_rest():
    agents = [{"x": k, "y": k % 2, "goal": [3, 4]} for k in range(5)]
    sim = start({"defaults": {"driver": "fleet"}, "agents": agents})
    arrive(sim, 40)
    sim.step(sim.scenario.steps_in(30))
    assert (off_goal(sim) <= 0.25).sum() == 1
    assert not track(sim, 10)[:, 2].any()


def test_a_robot_without_a_goal_leaves_the_aisle():
    scene = fleets.aisle(0.6, 1)
    scene["agents"][1] = {"x": 10, "y": 4}
    sim = start(scene)
    arrive(sim, 40)
    assert not 6 < sim.state.x[1] < 14


def test_a_small_tolerance_is_met_off_the_lattice():
    agent = {"driver": "fleet", "goal": [2.013, -1.377], "goal_tolerance": 0.005, "max_accel": 1}
    arrive(start({"agents": [agent]}), 30)


def test_a_lone_robot_drives_round_corners_without_stopping():
    cells = np.zeros((7, 7), bool)
    cells[6, :4] = cells[:, 3] = cells[0, 3:] = True
    trip = np.array([[0.5, 0.5]]), np.array([[6.5, 6.5]])
    sim = Simulation(fleets.on_cells(cells, *trip, max_ang_vel=1.6), "cpu", threads=1)
    assert track(sim, 11)[:, 2].min() > 0.7
    arrive(sim, 1)  # so in less than the 12 m of the corridor's middle take


def test_endless_goals_in_narrow_aisles_keep_everyone_going():
    cells = fleets.racks(3, 6, 4)
    scenario, next_goal = fleets.random_goals(cells, 50)
    sim = Simulation(scenario, "cpu", threads=1)
    shift = fleets.work(sim, 200, next_goal)
    # No way between two cells is shorter than the Manhattan distance, bar corners and diagonals.
    free = fleets.centres(cells, np.flatnonzero(cells))
    alone = 50 * 200 / np.abs(free[:, None] - free).sum(axis=-1).mean()
    assert shift.goals.sum() > 0.55 * alone
    assert (shift.goals.min() >= 2, sim.collision_count) == (True, 0)


@needs(fleets.WAREHOUSE)
def test_the_benchmarks_warehouse_is_that_of_movingai():
    assert np.array_equal(fleets.racks(10, 20, 25), fleets.read_cells(fleets.WAREHOUSE))


@pytest.mark.parametrize("width", [0.75, 1.0, 1.4, 1.8])
def test_a_forklift_takes_a_door_that_it_fits(width):
    scene = fleets.turned(fleets.door(width, 1, **FORKLIFT), width)
    arrive(start({**scene, "agents": scene["agents"][:1]}), 60)


def test_a_rectangle_takes_an_aisle_along_the_outer_wall():
    walls = [[[0, 0], [16, 0], [16, 6], [0, 6], [0, 0]], [[5, 6], [5, 0.8], [11, 0.8], [11, 6]]]
    agents = [{"x": 1, "y": 3, "goal": [15, 3]}, {"x": 15, "y": 4.5, "goal": [1, 4.5]}]
    arrive(
        start({"walls": walls, "agents": agents, "defaults": {"driver": "fleet", **SLUGGISH}}), 200
    )


@pytest.mark.parametrize("seed", range(6))
def test_large_robots_keep_working_in_small_rooms(seed):
    width = 10 if seed % 2 else 5
    jambs = [[[5, 0], [5, 2.3]], [[5, 3.7], [5, 6]]] * (seed % 2)
    walls = [[[0, 0], [width, 0], [width, 6], [0, 6], [0, 0]], *jambs]
    crowd = {"count": 2, "driver": "fleet", **FORKLIFT}
    sim = start({"seed": seed, "dt": 0.1, "walls": walls, "crowds": [crowd], "tasks": True})
    sim.step(1500)
    events = sim.step(1500).events
    assert np.bincount(events.a[events.kind == "goal_reached"], minlength=2).min() >= 2
    assert sim.collision_count == 0
