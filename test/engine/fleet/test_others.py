"""The fleet among people, parked robots, users' planners, zones and doors."""

import numpy as np
import pytest

from test.datasets.maps import map_file
from test.engine.fleet.runs import RECTANGLE, arrive, start, track
from testbed import fleets
from unisim_ros import GoalWarning, Scenario, ScenarioError, Simulation
from unisim_ros.scenario import sample_scenarios

SAMPLES = sample_scenarios()["warehouse"].parent
LONE = {"driver": "fleet", "goal": [10, 0]}
BLOCK = [[4, -1], [6, -1], [6, 1], [4, 1]]


def test_robots_back_out_of_an_aisle_for_people():
    scene = fleets.aisle(0.8, 3)
    scene["agents"] += [
        {"x": 16, "y": 4, "goal": [1, 4.2], "driver": "suggestion", "max_speed": 1.2},
        {"x": 4.5, "y": 4.5, "goal": [19, 4], "driver": "suggestion"},
    ]
    arrive(start(scene), 200)


def test_robots_go_round_parked_ones():
    scene = fleets.aisle(1.5, 3)
    scene["agents"] += [{"x": x, "y": y, "driver": "command"} for x, y in ((8, 4.3), (11, 3.6))]
    arrive(start(scene), 100)


def test_a_robot_leaves_the_way_of_one_that_avoids_nobody():
    sim = start({"agents": [{"x": 6, "driver": "fleet"}, {"command": [0.7, 0]}]})
    sim.step(sim.scenario.steps_in(15))
    assert sim.collision_count == 0


def test_a_robot_names_what_blocks_it_and_goes_on_once_that_is_gone():
    scene = fleets.aisle(0.6, 1)
    scene["agents"][1] = {"name": "cart", "x": 10, "y": 4, "driver": "command"}
    sim = start(scene)
    events = sim.step(sim.scenario.steps_in(45)).events
    assert events[events.kind == "stuck"][["a", "b"]].tolist() == [(0, 1)]
    plan = sim.fleet_plan(0)
    assert (plan.waits_for, plan.unreachable, sim.fleet_plan("cart")) == (1, False, None)
    assert np.allclose(plan.path[[0, -1]], [[sim.state.x[0], 4], [17.5, 1]], atol=0.05)
    sim.delete("cart")
    arrive(sim, 20)


@pytest.mark.parametrize("late", [0, 3])
def test_a_commanded_robot_takes_part_by_following_its_suggestion(late):
    scene = fleets.aisle(0.7, 2)
    scene["agents"][0] |= {"driver": "command", "coordinated": True, "command_latency": late * 0.05}
    sim, sent = start(scene), [(0.0, 0.0)] * late
    while sim.goals_reached < 4 and sim.time < 150:
        sent.append(tuple(sim.suggest()[0]))
        sim.command({0: sent.pop(0)})
        sim.step()
    assert (sim.goals_reached, sim.collision_count) == (4, 0)


def test_the_others_keep_out_of_the_room_that_a_commanded_robot_needs_to_brake():
    mine = {"count": 10, "driver": "command", "coordinated": True}
    scene = {"seed": 1, "map": "maps/warehouse.yaml", "defaults": {"max_accel": 1}, "tasks": {}}
    scene["crowds"] = [mine, {"count": 20, "driver": "fleet"}]
    stated = {**scene, "crowds": [{**mine, "yields": True}, scene["crowds"][1]]}
    sims = [Simulation(Scenario.from_dict(each, SAMPLES), "cpu", 1) for each in (scene, stated)]
    for sim in sims:
        for _ in range(1750):
            sim.command(sim.suggest())
            sim.step()
    assert sims[0].collision_count == 0
    assert sims[0].state.x.tolist() == sims[1].state.x.tolist()


def test_a_footprint_backs_past_a_corner_beside_it_that_bars_its_turn():
    """The post is 1 mm from its right side, and the rack's face as near to its front corner."""
    robot = {"driver": "fleet", "footprint": RECTANGLE, "max_accel": 1, "goal": [3, 6]}
    post = {"closed": True, "points": [[0.07, -0.3012], [0.17, -0.6], [-0.03, -0.6]]}
    face = [[0.2, -0.4012], [1.4, 0.0]]
    arrive(start({"dt": 0.1, "agents": [robot], "walls": [post, face]}), 25)


def test_two_footprints_that_meet_corner_to_corner_back_off():
    shape = [[0.5, 0.35], [0.5, -0.35], [-0.5, -0.35], [-0.5, 0.35]]
    agents = [
        {"x": 1.6483243136362355, "y": 1.4187627970037842, "theta": 0.16699275683278425},
        {"x": 2.5143369590492677, "y": 2.2771483408514794, "theta": -2.962133950197622},
    ]
    agents[0]["goal"], agents[1]["goal"] = [2.76, -0.17], [1.42, 3.85]
    defaults = {"driver": "fleet", "footprint": shape, "max_accel": 1, "max_speed": 1.5}
    arrive(start({"dt": 0.1, "defaults": defaults, "agents": agents}), 30)


@pytest.mark.parametrize(
    "pose",
    [
        {"x": -4.519, "y": 11.282, "theta": 0.099, "goal": [-8, 14]},  # askew in a gap
        {"x": -2.672, "y": -1.653, "theta": 0.173, "goal": [-4, -8]},  # facing a rack's end
    ],
)
def test_a_footprint_gets_out_of_a_place_that_it_has_overshot_into(pose):
    shape = [[0.7, 0.3], [0.7, -0.3], [-0.3, -0.3], [-0.3, 0.3]]
    robot = {"driver": "fleet", "footprint": shape, "max_accel": 1, "max_speed": 1.5, **pose}
    arrive(start({"dt": 0.1, "map": map_file("warehouse"), "agents": [robot]}), 30)


def test_latency_hardly_slows_a_robot_on_a_straight_way():
    arrive(start({"agents": [{**LONE, "command_latency": 0.15}]}), 11.5)


def test_the_others_go_round_a_commanded_robot_that_ignores_its_suggestion():
    idle = {"x": 3, "goal": [-5, 0], "coordinated": True}
    sim = start({"agents": [LONE, idle]})
    arrive(sim, 30, count=1)
    assert (sim.state.x[1], sim.state.y[1]) == (3, 0)
    assert sim.suggest()[1].any()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"walls": [[[8, -2], [12, -2], [12, 2], [8, 2], [8, -2]]]}, "shut_off"),
        (
            {
                "walls": [[[9.9, -2], [9.9, 2], [10.1, 2], [10.1, -2]]],
                "defaults": {"goal_tolerance": 0.1},
            },
            "in_wall",
        ),
        (
            {"zones": [{"kind": "keep_out", "points": [[8, -2], [12, -2], [12, 2], [8, 2]]}]},
            "kept_out",
        ),
    ],
)
def test_an_unreachable_goal_is_reported_once_and_approached(keys, cause):
    sim = start({"agents": [LONE], **keys})
    with pytest.warns(GoalWarning):
        events = sim.step(sim.scenario.steps_in(15)).events
    assert events[events.kind == "goal_unreachable"].cause.tolist() == [cause]
    assert sim.fleet_plan(0).unreachable
    assert np.hypot(sim.state.x[0] - 10, sim.state.y[0]) < 3
    sim.set_goal(0, (0, 0))
    arrive(sim, 20)
    assert sim.troubles() == []


def test_a_robot_keeps_out_and_one_inside_gets_out():
    agents = [LONE, {**LONE, "x": 5, "goal": [5, 6]}]
    sim = start({"agents": agents, "zones": [{"kind": "keep_out", "points": BLOCK}]})
    x, y, _ = track(sim, 16).T
    assert np.maximum(np.abs(x - 5), np.abs(y)).min() > 1
    assert sim.goals_reached == 2


def test_a_robot_goes_round_a_one_way_area():
    sim = start(
        {"agents": [LONE], "zones": [{"kind": "one_way", "points": BLOCK, "direction": 3.1416}]}
    )
    x, y, _ = track(sim, 16).T
    assert np.maximum(np.abs(x - 5), np.abs(y)).min() > 0.85
    assert sim.goals_reached == 1


def test_a_robot_brakes_in_time_for_a_slow_area():
    scene = fleets.aisle(0.8, 1, max_accel=1)
    slow = {"kind": "slow", "points": [[9, 0], [11, 0], [11, 8], [9, 8]], "max_speed": 0.2}
    sim = start({**scene, "agents": scene["agents"][:1], "zones": [slow]})
    x, _, v = track(sim, 35).T
    assert v[np.abs(x - 10) < 1] == pytest.approx(0.2, abs=1e-6)
    assert sim.goals_reached == 1


def test_robots_wait_at_a_closed_door_until_it_opens():
    doors = [{"name": "gate", "points": [[7, 4.33], [7, 5.13]]}]
    sim = start({**fleets.door(0.8, 2), "doors": doors})
    sim.step(sim.scenario.steps_in(15))
    assert sim.goals_reached == 0
    assert -1 in [sim.fleet_plan(id).waits_for for id in range(4)]
    sim.open_door("gate")
    arrive(sim, 60)


def test_a_car_is_refused():
    with pytest.raises(ScenarioError, match=r"agents\[0\].model must be unicycle or holonomic"):
        start({"agents": [{**LONE, "model": "bicycle"}]})


def test_only_a_commanded_robot_can_be_coordinated():
    with pytest.raises(ScenarioError, match=r"agents\[0\].coordinated needs .* got suggestion"):
        start({"agents": [{**LONE, "driver": "suggestion", "coordinated": True}]})
