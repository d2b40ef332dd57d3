"""The shipped scenes tell a careful planner from a careless one."""

import numpy as np
import pytest

from unisim_ros import Scenario, Simulation
from unisim_ros.recording import Judge, Recorder, Replay

SECONDS = {"cut_in": 25, "hard_braking": 35}


def careful(state):
    """It can always stop 3 m short of whatever is in its lane or entering it."""
    gap, aside = state.x[1] - state.x[0] - 4.5, abs(state.y[1] - state.y[0])
    if gap < 0 or aside > 3.3:
        return 20
    return min(20, max(np.sqrt(max(2 * 5 * (gap - 3) + 0.6 * state.v[1] ** 2, 0)) - 2, 0))


def late(state):
    """It brakes as hard as it can, but only for what is 4 m ahead."""
    return 0 if 0 < state.x[1] - state.x[0] < 8.5 and abs(state.y[1] - state.y[0]) < 2 else 20


def failures(name, planner, seconds):
    sim = Simulation(Scenario.load(name), "cpu", 1)
    judge = Judge(sim)
    for _ in range(10 * seconds):
        sim.drive({"ego": (planner(sim.state), 0)})
        sim.step(2)
    outcomes = zip(sim.scenario.expectations, judge.verdict().outcomes)
    return [expectation.kind for expectation, outcome in outcomes if not outcome.passed]


@pytest.mark.parametrize("name", SECONDS)
def test_only_a_careful_planner_passes(name):
    assert failures(name, careful, SECONDS[name]) == []
    assert failures(name, late, 10)[:2] == ["no_collision", "clearance"]


def test_a_cut_in_replays(tmp_path):
    sim = Simulation(Scenario.load("cut_in"), "cpu", 1)
    with Recorder(sim, tmp_path / "run"):
        sim.drive({"ego": (20, 0)})
        events = sim.step(130).events
    assert events.kind.tolist()[:3] == ["lane_change", "trigger", "lane_change_done"]
    replay = Replay(tmp_path / "run", backend="cpu")
    assert (len(list(replay)), replay.identical) == (130, True)


def test_the_car_ahead_brakes_as_hard_as_it_is_told_in_each_world():
    sim = Simulation(Scenario.load("hard_braking"), "cpu", 1, worlds=2)
    sim.step(20)
    sim.reset(worlds=[1])
    sim.step(180)
    assert sim.state.x[:, 1] == pytest.approx([160 + 20**2 / (2 * 8)] * 2, abs=1.5)
    sim.step(60)
    assert sim.state.v[:, 1] == pytest.approx([2, 0], abs=0.15)
