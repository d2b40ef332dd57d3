"""Clearance and time to collision."""

import numpy as np
import pytest

from test.engine import oracles
from test.engine.scenes import BOX, agent, points, scattered, simulate


def times_to_touch(p, velocity, radius):
    apart, closing = p[:, None] - p, velocity[:, None] - velocity
    a, b = abs(closing) ** 2, (apart * closing.conj()).real
    c = abs(apart) ** 2 - (radius[:, None] + radius) ** 2
    with np.errstate(invalid="ignore", divide="ignore"):
        root = (-b - np.sqrt(b * b - a * c)) / a
    return np.where(c <= 0, 0, np.where(root >= 0, root, np.inf))


@pytest.mark.parametrize("reach", [None, 0.5, 1e9])
def test_discs_against_brute_force(backend, reach):
    sim = simulate(backend, scattered(np.random.default_rng(1), 200, 50, (0.05, 1.0), speed=2))
    radius = sim.agents.radius
    for _ in range(3):
        sim.step(4)
        found = sim.proximity() if reach is None else sim.proximity(reach)
        gaps = oracles.disc_gaps(points(sim), radius)
        times = times_to_touch(points(sim), sim.state.v * np.exp(1j * sim.state.theta), radius)
        for expected, value, who in (
            (gaps, found.clearance, found.nearest),
            (times, found.time_to_collision, found.threat),
        ):
            expected = np.where(gaps <= (reach or 10), expected, np.inf)
            assert value == pytest.approx(expected.min(1), rel=1e-9)
            assert who.tolist() == np.where(value < np.inf, expected.argmin(1), -2).tolist()
            assert np.isfinite(value).sum() > 30


def test_the_reach_is_ten_metres_between_bodies(backend):
    sim = simulate(backend, [agent(), agent(10.5), agent(0, 100), agent(10.51, 100)])
    assert sim.proximity().clearance.tolist() == [10, 10, np.inf, np.inf]


@pytest.mark.parametrize("shape", [{"radius": 0.5}, {"footprint": BOX}])
def test_the_time_is_that_of_the_collision_which_follows(backend, shape):
    agents = [agent(v=2, **shape), agent(4, -3, 2, 1.5, **shape), agent(0, 20, 0.2, 1, **shape)]
    sim = simulate(backend, agents, walls=[[[3, 15], [3, 25]]])
    sim.step()
    found = sim.proximity()
    assert (found.nearest.tolist(), found.threat.tolist()) == ([1, 0, -1], [1, 0, -1])
    hits = sim.step(40).collisions
    assert found.time_to_collision[hits.b] + 0.1 == pytest.approx(hits.time, abs=1e-5)
    assert len(hits) == 2


def test_a_sliding_agent_goes_on_as_it_slides(backend):
    agents = [agent(0, 0, np.pi / 4, 2**0.5), agent(0.74, 5)]
    sim = simulate(backend, agents, response="slide", walls=[[[1, -9], [1, 9]]])
    sim.step(10)
    assert sim.proximity().time_to_collision[1] == pytest.approx(3.5, abs=1e-3)


def test_ids_survive_a_deletion_and_an_empty_world(backend):
    sim = simulate(backend, [agent(), agent(1), agent(3)])
    sim.delete(1)
    assert sim.proximity().tolist() == [(0, 2.5, 2, np.inf, -2), (2, 2.5, 0, np.inf, -2)]
    sim.delete(0)
    sim.delete(2)
    assert len(sim.proximity()) == 0


@pytest.mark.parametrize("reach", [-1, np.nan, np.inf, "far"])
def test_a_bad_reach_is_refused(reach):
    with pytest.raises(ValueError, match="reach must be"):
        simulate("cpu", []).proximity(reach)


@pytest.mark.parametrize("reach", [0, 0.3, 4, 1e9])
def test_the_clearances_alone_are_those_of_proximity(backend, reach):
    random = np.random.default_rng(5)
    agents = scattered(random, 60, 40, (0.05, 1.0), speed=2)
    for each in agents[::2]:
        each["footprint"] = BOX
        del each["radius"]
    walls = random.uniform(-25, 25, (12, 2, 2)).tolist()
    sim = simulate(backend, agents, walls=walls, wall_response="pass")
    for _ in range(4):
        sim.step(5)
        assert sim.clearance(reach).tolist() == sim.proximity(reach).clearance.tolist()
