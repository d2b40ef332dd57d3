"""The map of lost time, against losses that are known."""

import pytest

from unisim_ros import Scenario, Simulation
from unisim_ros.recording.analysis.lost_time import LostTime, is_fleet


def test_time_is_lost_where_a_robot_with_a_goal_is_slower_than_it_could_be():
    agents = [
        {"x": 0.2, "y": 0.2, "goal": [50, 0], "command": [0.25, 0]},
        {"x": -3.2, "y": -5.2, "goal": [50, 0]},
        {"y": 3, "goal": [50, 3], "command": [1, 0]},
        {"y": 6},
        {"y": 9, "wander": True, "driver": "command"},
    ]
    sim = Simulation(Scenario.from_dict({"agents": agents}), "cpu", 1)
    lost = LostTime(sim)
    for _ in range(16):
        sim.step(lost.period)
        assert lost.sample() == [2, 1, 0, 0, 1]
    centres, seconds = lost.cells()
    assert (centres[0].tolist(), seconds[0]) == ([-3.25, -5.25], 8)
    assert (set(centres[1:, 1]), seconds[1:].sum()) == ({0.25}, pytest.approx(0.75 * 8))
    assert [spot[:3] for spot in lost.hot_spots(1)] == [(-3.25, -5.25, 8)]


def test_only_a_fleet_is_drawn_as_lost_time():
    assert is_fleet(Scenario.from_dict({"crowds": [{"count": 2, "driver": "fleet"}]}))
    assert not any(is_fleet(Scenario.load(name)) for name in ("ring", "warehouse", "race"))
