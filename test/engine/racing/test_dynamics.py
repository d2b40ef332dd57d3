"""Vehicle dynamics against their closed forms."""

import numpy as np
import pytest
from pytest import approx

from test.engine.racing.scenes import FREE, G, vehicle
from unisim_ros import Scenario, Simulation
from unisim_ros.engine.racing.inputs import Rain

GROUND = ["bicycle", "unicycle", "holonomic"]


@pytest.mark.parametrize("model", GROUND)
@pytest.mark.parametrize("raw", [True, False])
def test_power_meets_drag_and_friction_at_the_terminal_speed(model, raw):
    forces = {"power": 90e3, "drag_area": 2.0, "linear_drag": 15, "rolling_friction": 0.02}
    sim = vehicle(forces, model=model, control="acceleration", dt=0.05)
    (sim.command if raw else sim.drive)([[500, 0]])
    sim.step(4000)
    roots = np.roots([1.225 * 2.0 / 2, 15, 0.02 * 1000 * G, -90e3])
    assert sim.state.v[0] == approx(roots[np.isreal(roots)].real[0], rel=1e-6)


def test_a_steady_push_has_the_terminal_speed_of_its_drag(backend):
    sim = vehicle({"drag_area": 20.0}, backend, dt=0.1)
    sim.command([[2, 0]])
    sim.step(600)
    assert sim.state.v[0] == approx(np.sqrt(2 * 1000 * 2 / (1.225 * 20)), rel=1e-6)


@pytest.mark.parametrize("model", GROUND)
@pytest.mark.parametrize(("rain", "zone"), [(0, 1), (1, 1), (0.5, 0.3)])
def test_the_braking_distance_follows_grip_rain_and_terrain(model, rain, zone):
    field = {"points": [[-1, -9], [900, -9], [900, 9], [-1, 9]], "grip": zone, "resistance": 0.01}
    sim = vehicle({"grip": 0.9, "rolling_friction": 0.02}, terrain=[field], model=model)
    sim.apply(Rain(rain))
    sim.teleport(0, 0, 0, 0, v=30)
    sim.step(2000)
    friction = 0.9 * (1 - 0.3 * rain) * zone + 0.03
    assert (sim.state.x[0], sim.state.v[0]) == (approx(30**2 / (2 * friction * G), rel=1e-4), 0)


@pytest.mark.parametrize("model", GROUND)
def test_with_no_limit_of_its_own_it_brakes_as_hard_as_its_tyres_can(model):
    agent = {"model": model, "control": "acceleration", "max_speed": 30, "dynamics": FREE}
    sim = Simulation(Scenario.from_dict({"dt": 0.01, "agents": [agent]}), "cpu")
    sim.teleport(0, 0, 0, 0, v=30)
    sim.step(400)
    assert sim.state.x[0] == approx(30**2 / (2 * G), rel=1e-4)


def test_rolling_friction_stops_a_body_and_never_reverses_it():
    sim = vehicle({"rolling_friction": 0.1})
    sim.teleport(0, 0, 0, 0, v=3)
    sim.command([[0, 0]])
    sim.step(400)
    assert sim.state.x[0] == approx(9 / (2 * 0.1 * G), rel=1e-4)
    stopped = sim.state.x[0]
    sim.command([[0.09 * G, 0]])
    sim.step(50)
    assert (sim.state.x[0], sim.state.v[0]) == (stopped, 0)


def test_only_the_last_zone_under_a_vehicle_counts():
    notched = [[0, 0], [30, 0], [30, 10], [20, 10], [15, 2], [10, 10], [0, 10]]
    zones = [{"points": notched, "grip": 0.5}, {"center": [25, 5], "radius": 2, "grip": 0.2}]
    sim = vehicle({}, terrain=zones)
    sim.command([[100, 0]])
    for x, y, grip in [
        (5, 5, 0.5),
        (15, 1, 0.5),
        (15, 5, 1),
        (25, 6, 0.2),
        (29, 5, 0.5),
        (31, 5, 1),
    ]:
        sim.teleport(0, x, y, 0)
        sim.step()
        assert sim.telemetry().acceleration[0] == approx(grip * G)


@pytest.mark.parametrize("model", ["bicycle", "unicycle"])
@pytest.mark.parametrize("share", [0.99, 1.01, 1.5])
def test_a_corner_slips_above_the_root_of_mu_g_r(model, share):
    radius, l_r = 40.0, 1.5 * (model == "bicycle")
    speed = share * np.sqrt(0.8 * G * radius)
    sim = vehicle({"grip": 0.8}, model=model)
    sim.teleport(0, l_r, 0, 0, v=speed)
    sim.command([[0, np.arctan(2.7 / radius)] if l_r else [speed, speed / radius]])
    path = []
    for _ in range(200):
        sim.step()
        s = sim.state
        path.append(complex(s.x[0], s.y[0]) - l_r * np.exp(1j * s.theta[0]))
    pull = np.abs(np.diff(path, 2)) / 0.01**2
    wide = abs(path[-1] - radius * 1j) - radius
    sliding = abs(s.lateral[0] - l_r * s.omega[0])
    if share < 1:
        assert pull == approx(speed**2 / radius, rel=1e-3)
        assert abs(wide) < 1e-3 and sliding < 1e-9
    else:
        assert pull == approx(0.8 * G, rel=1e-3)
        assert wide > 0.1 and sliding > 0.1
        assert sim.telemetry().slip_angle[0] == approx(np.arctan2(s.lateral[0], s.v[0]))


@pytest.mark.parametrize("pull", [0.2, 0.5, 0.8])
def test_pacejkas_tyres_hold_a_circle_at_the_slip_angle_of_the_formula(pull):
    sim = vehicle({"tyres": "pacejka", "pacejka_b": 10, "pacejka_c": 1.6, "pacejka_e": 0.5})
    sim.teleport(0, 0, 0, 0, v=25)
    sim.drive([[25, pull * G / 25]])
    sim.step(1500)
    s = sim.state
    slip = 10 * -np.arctan2(s.lateral[0] - 1.5 * s.omega[0], s.v[0])
    force = np.sin(1.6 * np.arctan(slip - 0.5 * (slip - np.arctan(slip))))
    assert s.v[0] * s.omega[0] / G == approx(force, rel=0.01) == approx(pull, rel=0.02)


@pytest.mark.parametrize("model", GROUND)
def test_energy_is_the_work_of_the_drive_less_what_braking_recovers(model):
    sim = vehicle({"recovery": 0.25, "rolling_friction": 0.02}, model=model, max_accel=3)
    sim.drive([[20, 0]])
    sim.step(1500)
    kinetic, far = 1000 * 20**2 / 2, sim.state.x[0]
    spent = kinetic + 0.02 * 1000 * G * far
    assert sim.telemetry().energy[0] == approx(spent, rel=1e-4)
    sim.drive([[0, 0]])
    sim.step(1000)
    braked = 3 * 1000 * (sim.state.x[0] - far)
    assert sim.telemetry().energy[0] == approx(spent - 0.25 * braked, rel=1e-4)


@pytest.mark.parametrize("model", GROUND)
@pytest.mark.parametrize("dt", [0.01, 1.0])
def test_wild_actions_keep_a_vehicle_within_its_limits(model, dt):
    tyres = "pacejka" if model == "bicycle" else "coulomb"
    sim, rng = vehicle({"tyres": tyres}, model=model, max_speed=30, dt=dt), np.random.default_rng(0)
    for k in range(200):
        (sim.command if k % 2 else sim.drive)(rng.normal(size=(1, 2)) * 10.0 ** rng.integers(-3, 9))
        sim.step(10)
        assert sim.telemetry().speed[0] < 45
