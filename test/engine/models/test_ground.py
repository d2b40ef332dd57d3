"""Unicycles, holonomic bodies and bicycles against closed forms."""

import math

import numpy as np
import pytest
from scipy.integrate import quad

from test.engine.models.fleets import fleet, values, velocity
from test.engine.scenes import points
from unisim_ros.engine.inputs import Teleport

ORDERS = {"euler": 1, "semi_implicit": 1, "rk2": 2, "rk4": 4}


@pytest.mark.parametrize(("l_f", "l_r"), [(1.2, 1.6), (2.0, 0.0), (0.0, 0.7)])
def test_a_bicycle_keeps_to_its_turning_circle(backend, l_f, l_r):
    car = {"model": "bicycle", "l_f": l_f, "l_r": l_r, "max_speed": 5}
    sim = fleet(backend, car, integrator="exact")
    sim.command([[1.0, 0.4]])
    sim.step(160)
    beta = math.atan(l_r * math.tan(0.4) / (l_f + l_r))
    radius = (l_f + l_r) / (math.cos(beta) * math.tan(0.4))
    centre, turned = 1j * radius * np.exp(1j * beta), (12.5 + 5 * 3) / radius
    assert points(sim)[0] == pytest.approx(centre * (1 - np.exp(1j * turned)), abs=1e-10)
    assert velocity(sim)[0] == pytest.approx(5 * np.exp(1j * (turned + beta)), abs=1e-10)
    assert (sim.state.omega[0], sim.state.steer[0]) == pytest.approx((5 / radius, 0.4))


@pytest.mark.parametrize(("integrator", "order"), ORDERS.items())
@pytest.mark.parametrize("model", ["unicycle", "bicycle"])
def test_substeps_converge_at_the_integrators_order(backend, model, integrator, order):
    keys = {"model": model, "control": "acceleration", "max_speed": 9, "l_f": 1, "l_r": 0}
    agents = [{**keys, "substeps": count} for count in (8, 16)]
    sim = fleet(backend, *agents, dt=0.5, integrator=integrator)
    sim.command([[1.5, 0.5]] * 2)
    sim.step(4)
    alpha = 0.5 if model == "unicycle" else 1.5 * math.tan(0.5)
    true = complex(
        *(
            quad(lambda t, f=f: 1.5 * t * f(alpha * t * t / 2), 0, 2)[0]
            for f in (math.cos, math.sin)
        )
    )
    coarse, fine = abs(points(sim) - true)
    assert math.log2(coarse / fine) == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize(
    ("integrator", "share"),
    [("euler", 0.9), ("semi_implicit", 1.1), ("rk2", 1), ("rk4", 1), ("exact", 1)],
)
def test_a_holonomic_body_accelerates_in_the_worlds_frame(backend, integrator, share):
    body = {"model": "holonomic", "control": "acceleration", "theta": 2, "max_speed": 9}
    sim = fleet(backend, body, dt=0.1, integrator=integrator)
    sim.command([[0.6, -0.8]])
    sim.step(10)
    assert points(sim)[0] == pytest.approx((0.3 - 0.4j) * share)
    assert (velocity(sim)[0], sim.state.theta[0]) == pytest.approx((0.6 - 0.8j, 2))


@pytest.mark.parametrize("size", [50, 1e300])
def test_actions_are_clamped_to_the_limits(backend, size):
    sim = fleet(
        backend,
        {"model": "holonomic", "max_speed": 2},
        {"model": "holonomic", "control": "acceleration", "max_accel": 3},
        {"model": "holonomic", "max_accel": 3},
        {"control": "acceleration", "max_accel": 3, "max_ang_accel": 4},
        {"model": "bicycle", "max_accel": 3, "max_steer": 0.2},
        dt=0.1,
    )
    sim.command([[size, -size]] * 5)
    sim.step()
    assert abs(velocity(sim)) == pytest.approx([2, 0.3, 0.3, 0.3, 0.3])
    assert np.angle(velocity(sim)[:3]) == pytest.approx(-math.pi / 4)
    assert (sim.state.omega[3], sim.state.steer[4]) == pytest.approx((-0.4, -0.2))
    sim.step(20)
    assert abs(velocity(sim)) == pytest.approx([2, 1, 1, 1, 1])
    assert sim.state.omega[3] == -3


@pytest.mark.parametrize("model", ["unicycle", "holonomic", "bicycle"])
def test_a_body_above_its_top_speed_slows_within_its_limit(model):
    sim = fleet("cpu", {"model": model, "control": "acceleration"}, dt=0.1)
    sim.apply(Teleport(0, 0, 0, 0, v=3))
    sim.command([[2, 0]])
    sim.step(5)
    assert sim.state.v[0] == pytest.approx(2)


@pytest.mark.parametrize("control", ["velocity", "acceleration"])
def test_a_block_of_holonomic_bodies_gets_the_bits_that_each_gets_in_a_mixed_one(control):
    random = np.random.default_rng(1)
    keys = {"model": "holonomic", "control": control, "max_accel": 5}
    agents = [{**keys, "x": 0.6 * k, "theta": random.uniform(-3, 3)} for k in range(21)]
    alike, mixed = fleet("cpu", *agents), fleet("cpu", *agents, {"y": 50})
    for actions in random.uniform(-3, 7, (40, 22, 2)):
        alike.command(actions[:-1])
        mixed.command(actions)
        assert alike.step().collisions.tolist() == mixed.step().collisions.tolist()
    assert values(alike).tobytes() == values(mixed)[:-1].tobytes()
