"""Every model follows a twist, and so works with every driver."""

import numpy as np
import pytest

from test.engine.models.fleets import KINDS, drone, fleet, values, velocity
from test.engine.scenes import of_kind, points, room
from unisim_ros import Scenario, Simulation
from unisim_ros.engine.inputs import SetTimeout, Teleport
from unisim_ros.scenario import sample_scenarios


@pytest.mark.parametrize("v", [0.8, -0.8])
def test_each_model_follows_a_twist_and_stops_when_it_lapses(backend, v):
    sim = fleet(backend, *({**keys, "y": 9 * k} for k, keys in enumerate(KINDS.values())))
    sim.apply(SetTimeout(4))
    sim.drive([[v, 0.5]] * len(KINDS))
    sim.step(60)
    theta = sim.state.theta
    sim.step(20)
    assert abs(velocity(sim)) == pytest.approx(0.8, abs=0.002)
    assert (np.sign(sim.state.v) == np.sign(v)).all()
    assert sim.state.theta - theta == pytest.approx(0.5, abs=0.002)
    sim.step(100)
    assert abs(velocity(sim)).max() < 1e-6 and not velocity(sim)[:-1].any()
    assert sim.state.z[-1] == pytest.approx(0.1, abs=0.001)


def test_only_the_models_that_can_go_sideways_or_up_do(backend):
    sim = fleet(backend, *({**keys, "y": 9 * k} for k, keys in enumerate(KINDS.values())))
    sim.drive([[3, 0, 4, 0.5]] * len(KINDS))
    sim.step(100)
    slanted = 0.6 + 0.8j
    assert velocity(sim) == pytest.approx([1, 1, slanted, slanted, 1, slanted], abs=0.005)
    assert sim.state.vz == pytest.approx([0, 0, 0, 0, 0, 0.5], abs=0.002)


@pytest.mark.parametrize(
    ("keys", "dt"),
    [
        ({}, 0.05),
        ({}, 0.5),
        ({}, 0.002),
        ({"mass": 0.03, "arm_length": 0.046}, 0.05),
        ({"mass": 25, "arm_length": 0.8}, 0.05),
    ],
)
def test_a_drone_holds_a_fast_circle_at_its_height(keys, dt):
    sim = fleet("cpu", drone(max_speed=15, command=[12, 1], **keys), dt=dt)
    sim.step(round(10 / dt))
    centres = []
    for _ in range(7):
        sim.step(round(1 / dt))
        centres.append(points(sim)[0] + 12j * np.exp(1j * sim.state.theta[0]))
    assert abs(np.array(centres) - np.mean(centres)).max() < 0.1
    assert sim.state.z[0] == pytest.approx(100, abs=0.05)


@pytest.mark.parametrize("keys", [{}, {"substeps": 1}, {"thrust_max": 3.5}, {"inertia_x": 0.1}])
def test_a_tumbling_drone_rights_itself(keys):
    sim = fleet("cpu", drone(**keys))
    sim.apply(Teleport(0, 0, 0, 0, v=5, omega=2, roll=3.1, pitch_rate=4))
    sim.step(600)
    assert abs(values(sim)[0, 4:]).max() < 1e-3 and sim.state.z[0] > 50


@pytest.mark.parametrize("kind", KINDS)
def test_each_model_reaches_goals_all_round_it(kind):
    ways = (np.array([[0.4], [0.7], [3]]) * np.exp(1j * np.arange(12) * np.pi / 6)).ravel()
    agents = [{"x": 20 * k, "goal": [20 * k + way.real, way.imag]} for k, way in enumerate(ways)]
    sim = fleet("cpu", *agents, defaults={**KINDS[kind], "driver": "suggestion"})
    sim.step(300)
    assert abs(points(sim) - 20 * np.arange(36) - ways).max() <= 0.25
    assert abs(velocity(sim)).max() < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_each_model_crosses_a_ring_and_finds_its_way_round_a_wall(kind):
    ring = {"count": 10, "layout": "circle", "circle_radius": 4}
    beyond = {"x": 20, "goal": [22, 0], "driver": "suggestion"}
    sim = fleet("cpu", beyond, crowds=[ring], defaults=KINDS[kind], walls=[[[21, -2], [21, 2]]])
    sim.step(800)
    assert (sim.goals_reached, sim.collision_count) == (11, 0)


def test_the_sample_fleet_arrives_without_contact(backend):
    sim = Simulation(Scenario.load(sample_scenarios()["mixed_fleet"]), backend)
    sim.step(400)
    assert (sim.goals_reached, sim.collision_count) == (5, 0)


@pytest.mark.parametrize("kind", ["unicycle", "holonomic", "pushed", "bicycle", "drone"])
def test_the_filter_passes_a_safe_raw_action_and_stops_one_that_leads_into_a_wall(backend, kind):
    action = {"holonomic": [0, 1], "pushed": [0, 1], "drone": [2.5, 2.52, 2.5, 2.5]}.get(
        kind, [1, 0]
    )
    free, filtered = (
        fleet(backend, {**KINDS[kind], "driver": driver}, walls=[room(3)])
        for driver in ("command", "filter")
    )
    for sim in (free, filtered):
        sim.command([action])
        sim.step(8)
    assert free.checksum() == filtered.checksum()
    free.step(200)
    assert len(of_kind(filtered.step(200), "intervention"))
    assert filtered.collision_count == 0 < free.collision_count


@pytest.mark.parametrize("max_accel", [None, 0.7])
def test_filtered_holonomic_bodies_never_touch_whatever_their_twists(max_accel):
    crowd = {"count": 30, "area": [7, 7], "model": "holonomic", "driver": "filter"}
    sim = fleet("cpu", crowds=[{**crowd, "max_accel": max_accel, "max_speed": 2}], walls=[room(4)])
    before = points(sim)
    for twists in np.random.default_rng(2).uniform(-2, 2, (20, 30, 3)):
        sim.drive(twists)
        sim.step(20)
    assert sim.collision_count == 0 and abs(points(sim) - before).mean() > 1
