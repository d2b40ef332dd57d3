"""What the selected agent's panel gives as the reason for a stop."""

import numpy as np
import pytest

from test.web.served import simulation
from unisim_ros import Scenario
from unisim_ros.engine.inputs import SetTimeout
from unisim_ros.engine.racing.inputs import Obstacle, PitStop
from unisim_ros.engine.roads.inputs import Brake
from unisim_ros.web.drawing import selected_agent
from unisim_ros.web.drawing.frame import Frame

CAR = {"driver": "lane", "lane": {"index": 0, "at": 5, "overtakes": False}}
ROAD = {"lanes": 2, "center": [[0, 0], [100, 0]]}


def said(sim, row=0):
    return dict(selected_agent.facts(Frame(sim), row))["state"]


@pytest.mark.parametrize(
    ("keys", "state"),
    [
        ({"command": [0.1, 0]}, "moving"),
        ({"command": [0, 1]}, "turning on the spot"),
        ({}, "stopped: it has no command, or that has timed out"),
        ({"command": [0, 0]}, "stopped: it is commanded to"),
        ({"command": [1, 0]}, "stopped: blocked by wall"),
        (
            {"command": [1, 0], "driver": "filter", "brake_only": True},
            "stopped: its filter holds it back from wall",
        ),
        ({"driver": "suggestion"}, "stopped: it has no goal"),
        ({"driver": "suggestion", "goal": [-1, 0]}, "stopped at its goal"),
        ({"route": [[-1, 0]]}, "stopped: it is at the end of its route"),
        ({"route": {"waypoints": [[-1, 0]], "speed": 0}}, "stopped: its speed is set to 0"),
        (
            {"route": {"waypoints": [[0, 0], [1, 0]], "wait": 20}},
            "stopped: it waits at a waypoint for another 5.0 s",
        ),
    ],
)
def test_it_says_why_an_agent_stands(keys, state):
    sim = simulation(walls=[[[2, -9], [2, 9]]], agents=[keys])
    sim.step(300)
    assert said(sim) == state


@pytest.mark.parametrize("v", [1, -1])
def test_the_body_in_the_way_is_named_and_not_a_nearer_one(v):
    agents = [{"driver": "filter", "brake_only": True, "command": [v, 0]}]
    agents += [{"name": "behind", "x": -0.5001 * v}, {"name": "ahead", "x": 0.5008 * v}]
    sim = simulation(agents=agents)
    sim.step(20)
    assert sim.proximity().nearest[0] == 1
    assert said(sim) == "stopped: its filter holds it back from ahead"


def test_a_wall_in_the_way_is_named_and_not_an_agent_behind():
    agents = [{"driver": "filter", "brake_only": True, "command": [1, 0]}, {"x": -0.5001}]
    sim = simulation(walls=[[[0.2508, -9], [0.2508, 9]]], agents=agents)
    sim.step(20)
    assert sim.proximity().nearest[0] == 1
    assert said(sim) == "stopped: its filter holds it back from wall"


def test_each_agent_has_its_own_reason_and_none_takes_a_snapshot(monkeypatch):
    patrol = {"y": 9, "route": {"waypoints": [[0, 9], [1, 9]], "wait": 20}}
    sim = simulation(agents=[{}, {"y": 3}, {"y": 6, "command": [0, 0]}, patrol])
    sim.delete(0)
    sim.apply(SetTimeout(1.0))
    sim.command({1: (0, 0)})
    sim.step(300)
    monkeypatch.setattr(sim, "snapshot", None)
    assert [said(sim, row) for row in range(3)] == [
        "stopped: it has no command, or that has timed out",
        "stopped: it is commanded to",
        "stopped: it waits at a waypoint for another 5.0 s",
    ]


SHELF = {"points": [[2, -1], [4, -1], [4, 1], [2, 1]], "closed": True}
CAGE = [[2, 3], [5, 3], [5, 6], [2, 6], [2, 3]]


@pytest.mark.filterwarnings("ignore::unisim_ros.GoalWarning")
@pytest.mark.parametrize(
    ("goal", "state"),
    [
        ((3, 0), "stopped: its goal is unreachable, inside a wall, or too near one"),
        ((3.5, 4.5), "stopped: its goal is unreachable, shut off by walls"),
        ((1.9, 0.6), "stopped at its goal"),
        ((6, 0), "stopped at its goal"),
    ],
)
def test_an_unreachable_goal_is_named_and_not_a_neighbour(goal, state):
    sim = simulation(walls=[SHELF, CAGE], agents=[{"driver": "suggestion"}])
    sim.set_goal(0, goal)
    assert ("unreachable" in dict(selected_agent.facts(Frame(sim), 0))["goal"]) == ("unr" in state)
    sim.step(400)
    x, y = sim.state.x[0], sim.state.y[0]
    places = [(x + 0.55 * dx, y + 0.55 * dy) for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))]
    x, y = next(p for p in places if not sim.scenario.touches_wall(sim.agents.spec(0), *p, 0))
    sim.spawn({"x": float(x), "y": float(y)})
    assert said(sim) == state


@pytest.mark.filterwarnings("ignore::unisim_ros.GoalWarning")
def test_the_goals_called_unreachable_are_those_that_are_not_reached():
    rng, scene = np.random.default_rng(0), Scenario.load("warehouse").to_dict()
    keys = {"map": scene["map"], "agents": [{"x": -9, "y": -1, "driver": "suggestion"}]}
    sim, told = simulation(**keys), []
    for goal in rng.uniform((-11, -7), (11, 7), (40, 2)):
        sim.reset()
        sim.set_goal(0, goal)
        told.append(next((trouble.cause for trouble in sim.troubles()), None))
        sim.step(1200)
        assert not (told[-1] and sim.goals_reached), goal
        assert ("unreachable" in said(sim) or "stuck" in said(sim)) != bool(sim.goals_reached), goal
    assert 5 < told.count(None) < 35


def test_a_raw_action_is_a_command():
    sim = simulation(walls=[[[2, -9], [2, 9]]], agents=[{"model": "holonomic"}])
    sim.command([[1, 0]])
    sim.step(300)
    assert said(sim) == "stopped: blocked by wall"


def test_a_car_in_a_queue_waits_behind_the_one_ahead_and_not_the_one_beside():
    parked = {"name": "parked", "lane": {"index": 0, "at": 40}}
    sim = simulation(roads=[ROAD], agents=[CAR, parked])
    sim.step(600)
    sim.spawn({"x": float(sim.state.x[0]), "y": 1.75})
    assert sim.proximity().nearest[0] == 2
    assert said(sim) == "stopped: it waits behind parked"


def test_a_car_stops_when_told_to_and_at_the_end_of_its_lane():
    sim = simulation(roads=[ROAD], agents=[CAR])
    sim.step(900)
    assert said(sim) == "stopped: its lane ends here"
    sim.reset()
    sim.step(20)
    sim.apply(Brake(0, 5.0))
    sim.step(100)
    assert said(sim) == "stopped: its speed is set to 0"


def test_a_racer_stands_for_its_pit_stop_and_at_a_blocked_track():
    track = {"points": [[0, 0], [200, 0], [200, 200], [-200, 200], [-200, 0]], "width": 8}
    sim = simulation(dt=0.02, track=track, agents=[{"driver": "racer"}])
    sim.step(100)
    sim.apply(PitStop(0, 5.0))
    assert said(sim) == "braking for a pit stop of 5.0 s"
    sim.reset()
    sim.apply(PitStop(0, 5.0))
    sim.step(100)
    assert said(sim) == "stopped: it is at a pit stop for another 3.0 s"
    sim.apply(Obstacle(60, 0, 5))
    sim.step(1500)
    assert said(sim) == "stopped: it waits behind obstacle_1"
