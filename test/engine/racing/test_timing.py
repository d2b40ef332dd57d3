"""Laps, the leaderboard, the forecast and telemetry."""

import numpy as np
import pytest
from pytest import approx

from test.engine.racing.scenes import RADIUS, events_until_over, race, ring
from testbed import racing
from unisim_ros import Scenario, Simulation
from unisim_ros.engine.common.arithmetic import atan2, wrap
from unisim_ros.engine.racing.inputs import PitStop

LAP = 2 * np.pi * RADIUS


def circling(*speeds, laps=2, back=0.1):
    """Commanded entrants, side by side from `back` rad before the line."""
    keys = {"racer": True, "model": "unicycle", "max_accel": None, "max_speed": 100}
    agents = [
        {"x": r * np.cos(back), "y": -r * np.sin(back), "theta": np.pi / 2 - back, **keys}
        | {"command": [v * r / RADIUS, v / RADIUS]}
        for v, r in zip(speeds, RADIUS + 2.0 * np.arange(len(speeds)))
    ]
    return race(0, laps, agents=agents, integrator="exact")


def test_lap_times_are_those_of_the_circle():
    sim = circling(20, 25)
    events = events_until_over(sim)
    for id, speed in enumerate((20, 25)):
        first, flying = (LAP + 6) / speed, LAP / speed
        own = events[events.a == id]
        assert own.kind.tolist() == ["lap", "lap", "finish"]
        assert own.value == approx([first, flying, first + flying], abs=1e-3)
        assert own.time == approx([first, first + flying, first + flying], abs=1e-3)
    board = sim.leaderboard()
    assert board[["id", "position", "laps"]].tolist() == [(1, 1, 2), (0, 2, 2)]
    assert board.gap == approx([0, np.diff(board.finish_time)[0]])
    assert board.best_lap == approx([LAP / 25, LAP / 20], abs=1e-3)
    assert not len(sim.step(1000).events) and sim.leaderboard().tolist() == board.tolist()


def test_the_gap_is_the_time_since_the_leader_was_there():
    sim = race(0, agents=[{"driver": "racer", "racer": {"variation": 0.1}}] * 2, laps=9)
    sim.apply(PitStop(1, 5))
    sim.step(600)
    board, began = sim.leaderboard(), sim.time
    while sim.leaderboard().progress[1] < board.progress[0]:
        sim.step()
    assert board.gap[1] == approx(sim.time - began, rel=0.1) and np.isnan(board.finish_time).all()


def test_going_back_and_forth_over_the_line_is_no_lap():
    sim = circling(20)
    for sense in (1, -1, -1, 1) * 3:
        sim.drive([[20 * sense, 20 * sense / RADIUS]])
        assert not len(sim.step(40).events)
    sim.drive([[-20, -20 / RADIUS]])
    assert not len(sim.step(800).events)
    assert sim.leaderboard().progress[0] == approx(-806, rel=1e-3)


@pytest.mark.parametrize(("turn", "lost"), [(0.55, 0), (1.4, LAP)])
def test_running_wide_costs_nothing_and_a_short_cut_costs_the_lap(turn, lost):
    sim = circling(20)
    sim.teleport(0, RADIUS, 0, np.pi / 2 + turn)
    sim.drive([[2 * RADIUS * np.sin(turn) / 5, 0]])  # along a chord, in 5 s
    assert sim.step(100).events.kind.tolist() == ["off_track"]
    assert sim.leaderboard().progress[0] == approx(2 * turn * RADIUS - lost, abs=0.5)


def test_an_entrant_that_stands_still_retires_so_the_race_ends():
    sim = circling(20, 0)
    sim.step(1190)
    assert not sim.race_over()
    sim.step(20)
    forecast = sim.forecast()
    assert sim.race_over() and forecast.win_probability.tolist() == [1, 0]
    assert forecast.expected_finish_time == approx(sim.leaderboard().finish_time, nan_ok=True)


@pytest.mark.parametrize("worlds", [None, 2])
def test_the_track_view_has_the_bits_of_the_centre_line(worlds):
    sim = racing.race(racing.SAMPLE_TRACK, count=6, worlds=worlds)
    sim.step(300)
    line, ahead = sim.scenario.track.line, np.append(np.linspace(-3e3, 3e3, 41), 0)
    view = sim.track_view(ahead)
    spots = line.at(view.along[..., None] + ahead)
    headings = atan2(spots.tangent_y, spots.tangent_x)
    for name in ("x", "y", "curvature", "left", "right"):
        assert getattr(view, name).tolist() == getattr(spots, name).tolist()
    assert view.heading.tolist() == headings.tolist()
    assert view.heading_error.tolist() == wrap(sim.state.theta - headings[..., -1]).tolist()


def test_the_track_view_is_that_of_the_circle():
    sim = circling(20, 20)
    sim.teleport(1, 0, RADIUS + 2, np.pi + 0.25)
    view = sim.track_view([0, LAP / 4])
    assert view.progress == approx([-6, LAP / 4], abs=0.1)
    assert view.offset == approx([0, -2], abs=0.05)
    assert view.heading_error == approx([0, 0.25], abs=0.01)
    assert view.curvature == approx(1 / RADIUS, rel=0.01) and view.left == approx(6, abs=0.05)
    assert (view.x[1], view.y[1]) == (approx([0, -60], abs=0.1), approx([60, 0], abs=0.1))


def test_the_forecast_extends_steady_speeds_and_changes_nothing():
    sim = circling(18, 20, laps=5)
    sim.step(700)
    before, forecast = sim.checksum(), sim.forecast(2000)
    assert forecast.id.tolist() == [1, 0] and forecast.win_probability[0] > 0.99
    assert forecast.expected_finish_time == approx((5 * LAP + 6) / np.array([20, 18]), rel=0.015)
    assert sim.checksum() == before and sim.forecast(2000).tolist() == forecast.tolist()
    with pytest.raises(ValueError, match="samples must be at least 1"):
        sim.forecast(0)


@pytest.mark.parametrize("sent", [600, 1400], ids=["early", "late"])
def test_the_forecast_counts_all_that_a_pit_stop_costs(sent):
    sim, said = race(1, laps=6, keys={"racer": {"variation": 0}}), []
    sim.step(sent)
    sim.apply(PitStop(0, 5))
    for _ in range(15):  # it brakes, stands, gains speed and races on
        said.append(sim.forecast().expected_finish_time[0])
        sim.step(40)
    events_until_over(sim)
    assert said == approx([sim.leaderboard().finish_time[0]] * 15, abs=1.5)


def test_a_pit_stop_beyond_the_finish_costs_only_the_braking():
    sim = race(1)
    while sim.leaderboard().progress[0] < 2 * LAP - 20:
        sim.step(5)
    sim.apply(PitStop(0, 60))
    said = sim.forecast().expected_finish_time
    events_until_over(sim)
    assert said == approx(sim.leaderboard().finish_time, abs=0.2)


def test_a_leader_that_stops_fares_as_the_forecast_says():
    sim = racing.race(racing.SAMPLE_TRACK, 10, 3, 0.1, 6, 40, randomize=racing.SAMPLE_RANGES)
    for races in racing.forecast_stops(sim, 5.0, 300).values():
        expected, wins, said, place = racing.of_leaders(races)
        assert abs(wins - expected) <= 3 * np.sqrt(expected) + 1
        assert place > 3 and said == approx(place, abs=1)


def test_the_half_way_forecast_is_calibrated_and_beats_the_half_way_order():
    races, others = (
        racing.forecast_races(racing.race(racing.SAMPLE_TRACK, 10, 2, 0.1, seed, 60), 300)
        for seed in (3, 4)
    )
    own = racing.scores(races, races.win_probability, races.expected_position)
    assert np.less(own, racing.scores(races, *racing.from_order(races, others))).all()
    for _, _, expected, wins, deviation in racing.calibration(races):
        assert abs(wins - expected) <= 3 * deviation + 1


def test_a_fleet_without_a_race_has_telemetry_and_empty_tables(backend):
    agents = [{"max_accel": 0.5, "command": [1, 0]}, {"x": 5}]
    sim = Simulation(Scenario.from_dict({"agents": agents, "track": ring()}), backend)
    sim.step(20)
    rows = sim.telemetry()
    assert rows.speed == approx([0.5, 0]) and rows.acceleration == approx([0.5, 0])
    assert rows.time_to_collision == approx((4.5 - sim.state.x[0]) / 0.5)
    assert not (len(sim.leaderboard()) or len(sim.forecast()) or sim.race_over())


def test_a_hovering_drone_spends_the_induced_power_of_momentum_theory():
    sim = race(0, agents=[{"racer": True, "model": "drone", "mass": 2, "arm_length": 0.2}])
    sim.step(200)
    area = 4 * np.pi * (0.6 * 0.2) ** 2
    assert sim.telemetry().energy[0] == approx(10 * (2 * 9.81) ** 1.5 / np.sqrt(2 * 1.225 * area))
