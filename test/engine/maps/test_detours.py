"""Routes go round what stands still, and agents make way for each other."""

from pathlib import Path

import numpy as np
import pytest

from test.datasets.maps import map_file, movingai_stem
from test.engine.avoidance.test_footprints import ROBOT, aisle, block
from test.engine.maps.test_navigation import among, drive, two_rooms, walker
from test.engine.scenes import everything, points
from testbed.passages import drawn_floor, drive_through
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CpuBackend

SAMPLES = Path(__file__).parents[3] / "config" / "scenarios"
RACK = [[[0, 0], [10, 0], [10, 5], [0, 5], [0, 0]], block(2, 1, 8, 4)]
BODIES = [{}, ROBOT]


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize(
    "parked",
    [
        {},
        {"driver": "filter"},
        {"driver": "suggestion"},
        {"radius": 0.45, "goal": [5, 0.5], "driver": "suggestion"},
    ],
)
def test_it_takes_the_other_aisle_as_quickly_as_if_a_wall_were_there(backend, parked, body):
    robot = walker(1, 0.6, [9, 0.6], **body)
    walled = among("cpu", [robot], walls=[*RACK, [[5, 0], [5, 1]]])
    drive(walled, 30)
    sim = among(backend, [robot, {"x": 5, "y": 0.5, **parked}], walls=RACK)
    assert drive(sim, walled.time + 3, goals=1 + ("goal" in parked)).imag.max() > 4


@pytest.mark.parametrize("body", BODIES)
def test_it_takes_the_other_door_when_a_robot_closes_the_near_one(body):
    agents = [walker(-3, -2, [3, -2], **body), {"y": -2, "radius": 0.45}]
    assert drive(among("cpu", agents, walls=two_rooms([(-2, 1), (2, 1)])), 20, 1).imag.max() > 1.5


def test_it_turns_back_when_a_robot_stops_in_its_aisle():
    agents = [walker(1, 0.5, [9, 0.5]), {"x": 3, "y": 0.5, "command": [1, 0]}]
    sim = among("cpu", agents, walls=RACK)
    sim.step(40)
    sim.command({1: (0, 0)})
    assert drive(sim, 30, goals=1).imag.max() > 4


def test_it_waits_while_the_only_way_is_closed_and_goes_on_once_it_opens():
    sim = among("cpu", [walker(-5, 2, [5, 0], **ROBOT), {"radius": 0.3}], walls=aisle(0.8))
    events = sim.step(600).events
    assert events[events.kind == "stuck"].b.tolist() == [1]
    sim.delete(1)
    drive(sim, 15, goals=1)


def test_it_leaves_a_cup_of_parked_robots_on_an_open_floor():
    cup = [{"x": 2 * np.cos(angle), "y": 2 * np.sin(angle)} for angle in np.arange(-6, 7) * 0.3]
    drive(among("cpu", [walker(-3, 0, [5, 0]), *cup]), 30, goals=1)


def test_it_prefers_a_free_aisle_to_one_with_oncoming_traffic():
    walls = [[[0, 0], [14, 0], [14, 6], [0, 6], [0, 0]], block(2, 1.6, 12, 4.4)]
    robot = walker(1, 2.4, [13, 2.4])
    traffic = [{"x": x, "y": 0.8, "theta": np.pi, "command": [0.1, 0]} for x in range(5, 11)]
    assert drive(among("cpu", [robot], walls=walls), 20).imag.max() < 3
    assert drive(among("cpu", [robot, *traffic], walls=walls), 20, goals=1).imag.max() > 4.4


@pytest.mark.parametrize("body", BODIES)
def test_one_of_two_backs_out_of_a_single_lane(backend, body):
    agents = [walker(-2, 0, [5, 0], **body), walker(2, 0, [-5, 0], theta=np.pi, **body)]
    drive(among(backend, agents, walls=aisle(0.8)), 60)


@pytest.mark.parametrize("body", BODIES)
def test_one_that_has_arrived_in_a_single_lane_leaves_it_and_returns(body):
    sim = among(
        "cpu", [walker(-5, 0, [5, 0], **body), walker(0, 0, [0, 0], **body)], walls=aisle(0.8)
    )
    drive(sim, 60)
    sim.step(300)
    assert abs(sim.state.x - [5, 0]).max() < 0.55 and sim.collision_count == 0


@pytest.mark.parametrize("body", BODIES)
def test_one_in_a_dead_end_is_let_out(body):
    agents = [walker(-5, 0, [2, 0], **body), walker(0, 0, [-5, 3], theta=np.pi, **body)]
    drive(among("cpu", agents, walls=[*aisle(0.8), [[3, -1], [3, 1]]]), 90)


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_20_bicycles_in_the_sample_warehouse_arrive_with_no_contact(seed):
    occupancy = str(SAMPLES / "maps" / "warehouse.yaml")
    crowd = {"count": 20, "model": "bicycle"}
    drive(among("cpu", [], dt=0.05, seed=seed, map=occupancy, crowds=[crowd]), 200)


def test_300_agents_in_the_aisles_of_a_movingai_warehouse_all_arrive():
    stem = movingai_stem("warehouse-10-20-10-2-1")
    crowd = {"layout": "movingai", "file": f"{stem}-random-1.scen", "count": 300}
    drive(among("cpu", [], dt=0.05, map=f"{stem}.map", crowds=[crowd]), 600)


@pytest.mark.parametrize("first", [0, 20])
def test_drawn_floors_are_crossed_with_no_contact(first):
    for seed in range(first, first + 20):
        outcome = drive_through(seed)
        assert (outcome.arrived, outcome.contacts) == (outcome.robots, 0), f"seed {seed}"


def test_a_snapshot_holds_the_paths_and_no_backend_or_query_changes_them(backend):
    scenario = Scenario.from_dict(drawn_floor(216))
    sim, asked = Simulation(scenario, CpuBackend(1)), Simulation(scenario, backend)
    for _ in range(10):
        sim.step(30)
        snapshot = asked.snapshot()
        asked.restore(type(snapshot)(snapshot.scenario, snapshot.meta, snapshot.arrays))
        for _ in range(3):
            asked.suggest(), asked.step(10)
        assert everything(asked)[1] == everything(sim)[1]
    assert sim.snapshot().arrays["waypoints.stamp"].max() > 100


def test_asking_for_a_commanded_agents_suggestions_moves_nobody_else():
    agents = [walker(-5, 0, [5, 0], **ROBOT), {**ROBOT, "goal": [-5, 0], "yields": True}]
    asked, left_alone = (among("cpu", agents, walls=aisle(0.8)) for _ in range(2))
    for _ in range(200):
        asked.suggest(), asked.step(), left_alone.step()
    assert asked.checksum() == left_alone.checksum()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("body", BODIES)
def test_it_comes_to_rest_near_a_goal_inside_a_wall_of_a_detailed_map(body):
    kiosk = {"points": [[4, 6], [7, 6], [7, 9], [5.5, 10], [4, 9]], "closed": True}
    sim = among("cpu", [walker(2, 3, [5, 8], **body)], map=map_file("depot"), walls=[kiosk])
    sim.step(600)
    rested = points(sim)[0]
    sim.step(600)
    assert abs(rested - (5 + 8j)) < 3 and abs(points(sim)[0] - rested) < 0.3
