"""The responses `stop` and `slide`."""

import numpy as np
import pytest

from test.engine import oracles
from test.engine.scenes import (
    BOX,
    agent,
    of_kind,
    pairs,
    points,
    polygon,
    room,
    simulate,
    spaced,
)

SKIN = pytest.approx(1e-3, abs=5e-6)
LEAST = 0.995e-3
WALL = [[2, -50], [2, 50]]

both_responses = pytest.mark.parametrize("response", ["stop", "slide"])


def assert_velocity_is_the_one_achieved(before, sim):
    moved = points(sim) - (before.x + 1j * before.y)
    velocity = (sim.state.v + 1j * sim.state.lateral) * np.exp(1j * before.theta)
    assert abs(moved - velocity * sim.dt).max() < 1e-8
    turned = np.exp(1j * (before.theta + sim.state.omega * sim.dt - sim.state.theta))
    assert abs(turned - 1).max() < 1e-12


@both_responses
@pytest.mark.parametrize("speed", [1, 30, 1e5])
def test_head_on_agents_come_to_rest_a_skin_apart(backend, response, speed):
    sim = simulate(backend, [agent(-1, v=speed), agent(1, v=-speed)], response=response)
    result = sim.step(12)
    assert sim.state.x[1] - sim.state.x[0] - 0.5 == SKIN
    assert sim.state.v == pytest.approx([0, 0], abs=1e-9)
    (hit,) = result.collisions
    assert hit.time * 2 * speed == pytest.approx(1.499, abs=5e-6)
    assert (hit.x, hit.y, hit.nx, hit.speed) == pytest.approx((0, 0, 1, 2 * speed), abs=1e-9)
    assert len(result.events) == 0


def test_stop_keeps_the_part_of_the_move_before_the_contact(backend):
    sim = simulate(backend, [agent(v=10, omega=2), agent(0.9, 0.3006)], response="stop")
    sim.step()
    assert sim.state.x == pytest.approx([0.9 - 0.4008, 0.9], abs=1e-5)
    assert (sim.state.y[0], sim.state.lateral[0], sim.state.theta[0]) == (0, 0, 0.2)
    assert sim.state.v == pytest.approx([4.992, 0], abs=1e-4)


def test_slide_spends_the_rest_of_the_move_along_the_tangent(backend):
    sim = simulate(backend, [agent(v=10), agent(0.9, 0.3006)], response="slide")
    sim.step()
    rest = 0.5008 * (1 - 0.8 * (0.8 + 0.6j))
    assert points(sim) == pytest.approx([0.4992 + rest, 0.9 + 0.3006j], abs=1e-5)


@pytest.mark.parametrize("footprint", [None, BOX])
def test_sliding_along_a_wall_of_many_pieces_is_one_smooth_contact(backend, footprint):
    along = np.exp(0.3j)
    wall = [[p.real, p.imag] for p in (np.linspace(-2, 9, 40) - 0.6j) * along]
    agents = [agent(theta=0.3 - 0.5, v=1, footprint=footprint)]
    sim = simulate(backend, agents, response="slide", walls=[wall])
    result = sim.step(60)
    assert (points(sim)[0] / along).real == pytest.approx(6 * np.cos(0.5))
    assert pairs(result.collisions) == [(-1, 0)] and len(result.events) == 0


@both_responses
@pytest.mark.parametrize("origin", [0, 5e6])
def test_a_dense_crowd_never_overlaps(backend, response, origin):
    random = np.random.default_rng(1)
    agents = spaced(random, 9, 0.62, radii=(0.15, 0.3))
    for own in agents:
        own.update(x=own["x"] + origin, y=own["y"] - origin)
    walls = [(np.array(room(2.9)) + np.array([origin, -origin])).tolist()]
    sim = simulate(backend, agents, response=response, walls=walls)
    radius, open_pairs = sim.agents.radius, set()
    for step in range(24):
        before, p = sim.state, points(sim) - origin * (1 - 1j)
        aim = np.angle(-p * np.exp(-1j * before.theta))  # all press to the middle, then scatter
        speed = random.uniform(0, 2, 81) if step < 18 else random.normal(0, 20, 81)
        sim.command(np.column_stack((speed, aim * 10)))
        result = sim.step()
        p = points(sim) - origin * (1 - 1j)
        gaps = oracles.disc_gaps(p, radius)
        assert gaps.min() > LEAST
        assert (np.maximum(abs(p.real), abs(p.imag)) + radius).max() < 2.9
        assert np.all(np.hypot(sim.state.v, sim.state.lateral) <= abs(speed) + 1e-7)
        assert_velocity_is_the_one_achieved(before, sim)
        began, ended = set(pairs(result.collisions)), set(pairs(of_kind(result, "contact_end")))
        assert not began & open_pairs and ended <= open_pairs | began
        open_pairs = (open_pairs | began) - ended
        assert oracles.pairs_where(gaps < 0.9985e-3) <= open_pairs
    assert sim.collision_count > 100 and sim.min_clearance == SKIN


@both_responses
def test_footprints_and_discs_in_a_room_never_overlap(backend, response):
    random = np.random.default_rng(2)
    agents = spaced(random, 3, 1.05)
    for own in agents[:7]:
        own["footprint"] = polygon(random, 0.5)
    sim = simulate(backend, agents, response=response, walls=[room(1.6)])
    specs, poses = sim.scenario.agents, []
    for step in range(60):
        if step % 6 == 0:
            sim.command(random.normal(0, (2, 4), (9, 2)))
        before = sim.state
        sim.step()
        assert_velocity_is_the_one_achieved(before, sim)
        poses.append((points(sim), sim.state.theta))
    p, theta = map(np.array, zip(*poses))
    least = min(gaps.min() for gaps in oracles.gaps_of_bodies(specs, p, theta).values())
    assert 0.9e-3 < least < 1e-3
    for k, spec in enumerate(specs):
        corners, radius = oracles.body(spec, p[:, k], theta[:, k])
        assert np.maximum(abs(corners.real), abs(corners.imag)).max() + radius < 1.6
    assert sim.collision_count > 30


@both_responses
def test_a_long_queue_closes_up_and_reports_every_contact(backend, response):
    agents = [agent(1.7 - 0.53 * k, v=1) for k in range(30)]
    sim = simulate(backend, agents, response=response, walls=[WALL])
    result = sim.step(12)
    assert sorted(pairs(result.collisions)) == [(k - 1, k) for k in range(30)]
    assert -np.diff(sim.state.x) - 0.5 == pytest.approx(1e-3, abs=5e-6)
    assert sim.state.x[0] == pytest.approx(1.75, abs=2e-6)
    assert abs(sim.state.v).max() < 1e-9

    sim.command([(-1, 0)] * 30)
    sim.step()
    assert sim.state.v.tolist() == [-1] * 30


@both_responses
def test_a_block_runs_down_a_queue_of_hundreds_within_one_step(backend, response):
    places = np.random.default_rng(0).permutation(200)
    agents = [agent(1.74 - 0.5012 * k, y, v=2) for y in (0, 0.6) for k in places]
    sim = simulate(backend, agents, response=response, walls=[WALL])
    assert len(sim.step().collisions) == 400
    assert sim.state.x == pytest.approx(np.tile(1.75 - 0.500998 * places, 2), abs=1e-5)


@both_responses
@pytest.mark.parametrize("wall", [True, False])
def test_a_move_that_is_cut_short_holds_up_nobody_beyond(backend, response, wall):
    agents = [agent(v=40), agent(3, -1.5, np.pi / 2, 20), *([] if wall else [agent(2)])]
    sim = simulate(backend, agents, response=response, walls=[WALL] if wall else [])
    assert pairs(sim.step().collisions) == [(-1, 0) if wall else (0, 2)]
    assert sim.state.v[1] == 20


@both_responses
def test_only_the_agent_that_closes_is_blocked(backend, response):
    sim = simulate(backend, [agent(v=2), agent(0.55, v=0.3)], response=response)
    result = sim.step(30)
    assert sim.state.x[1] == pytest.approx(1.45) and 0.9 < sim.state.x[0] < 0.95
    assert pairs(result.collisions) == [(0, 1)] and len(result.events) == 0


@both_responses
def test_a_blocked_agent_can_always_back_out(backend, response):
    random, agents = np.random.default_rng(3), []
    for k in range(40):
        shapes = [{"footprint": polygon(random, 0.5)} if k >> bit & 1 else {} for bit in (0, 1)]
        theta, offset = random.uniform(-3, 3), random.uniform(-0.2, 0.2)
        start = 10 * k - (1.2 + 1j * offset) * np.exp(1j * theta)
        agents += [agent(start.real, start.imag, theta, **shapes[0]), agent(10 * k, **shapes[1])]
    sim = simulate(backend, agents, response=response)
    hits = np.zeros(40, bool)
    for _ in range(14):  # each drives until its contact, and no farther
        sim.command({2 * k: (not hit, 0) for k, hit in enumerate(hits)})
        hits[sim.step().collisions.a // 2] = True
    assert hits.all()
    sim.command([(-0.5, 0), (0, 0)] * 40)
    result = sim.step()
    assert sim.state.v[::2].tolist() == [-0.5] * 40
    assert len(result.collisions) == 0 and sim.proximity().clearance.min() > 0.005


@both_responses
@pytest.mark.parametrize("shape", [{}, {"footprint": BOX}])
def test_agents_that_start_overlapping_may_part_but_go_no_deeper(backend, response, shape):
    agents = [agent(0, 0, v=1, **shape), agent(0.4 + 0.5 * len(shape), **shape)]
    agents += [agent(0, 5, v=-1, **shape), agent(0.4 + 0.5 * len(shape), 5, **shape)]
    agents += [agent(0, 9, v=1, **shape), agent(0, 9, **shape)]
    sim = simulate(backend, agents, response=response)
    assert pairs(sim.step(4).collisions) == [(0, 1), (2, 3), (4, 5)]
    assert sim.state.x[::2] == pytest.approx([0, -0.4, 0.4], abs=1e-9)


@both_responses
def test_creeping_gets_no_farther_than_driving(backend, response):
    sim = simulate(backend, [agent(v=3e-6), agent(0.50101)], response=response)
    assert pairs(sim.step(80).collisions) == [(0, 1)]
    assert sim.min_clearance == SKIN


def test_a_footprint_turns_until_it_meets_a_wall_and_can_turn_back(backend):
    sim = simulate(backend, [agent(1.6, 0, np.pi / 2, 0, 3, footprint=BOX)], walls=[WALL])
    assert pairs(sim.step(5).collisions) == [(-1, 0)]
    turned = np.arcsin(0.4 / np.hypot(0.5, 0.2)) - np.arctan2(0.2, 0.5)
    assert sim.state.theta[0] == pytest.approx(np.pi / 2 + turned, abs=1e-5)
    assert sim.state.omega[0] == pytest.approx(0, abs=1e-6)
    sim.command([(0, -1)])
    sim.step()
    assert sim.state.omega[0] == -1


@both_responses
@pytest.mark.parametrize("omega", [0.02, 1])
def test_a_footprint_that_cannot_turn_still_drives_past_what_is_beside_it(backend, response, omega):
    agents = []
    for k, theta in enumerate(np.linspace(-3, 3, 16)):
        beside = 10 * k + (0.4 + 0.450998j) * np.exp(1j * theta)
        agents += [
            agent(10 * k, 0, theta, 1, omega, footprint=BOX),
            agent(beside.real, beside.imag),
        ]
    sim = simulate(backend, agents, response=response)
    sim.step()
    assert sim.state.v[::2] == pytest.approx(1) and sim.state.omega[::2].max() < omega / 100


def test_walls_and_agents_have_their_own_responses(backend):
    agents = [agent(0, 0, np.pi / 4, 2), agent(1, 1)]
    sim = simulate(backend, agents, response="pass", wall_response="slide", walls=[WALL])
    assert pairs(sim.step(20).collisions) == [(0, 1), (-1, 0)]
    assert points(sim)[0] == pytest.approx(1.75 + 8**0.5 * 1j, abs=1e-5)

    agents = [agent(v=2), agent(3.5)]
    sim = simulate(backend, agents, response="stop", wall_response="pass", walls=[WALL])
    assert pairs(sim.step(20).collisions) == [(-1, 0), (0, 1)]
    assert 3 - sim.state.x[0] == SKIN


@both_responses
def test_the_gap_that_avoidance_keeps_is_no_contact(backend, response):
    careful = {"driver": "filter", "brake_only": True, "max_speed": 1, "max_ang_vel": 3}
    agents = [agent(-1, v=1, **careful), agent(1, 0, np.pi, 1, **careful)]
    agents.append(agent(1, 5, v=1, **careful))
    sim = simulate(backend, agents, response=response, walls=[WALL])
    assert len(sim.step(40).collisions) == 0
    assert sim.min_clearance < 2e-3
