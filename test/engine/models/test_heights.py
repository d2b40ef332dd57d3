"""Bodies touch when their footprints touch and their height ranges overlap."""

import itertools

import numpy as np
import pytest

from test.engine.models.fleets import KINDS, drone, fleet, values, velocity
from test.engine.scenes import BOX, of_kind, pairs, points, room
from unisim_ros.engine.inputs import Teleport

SHAPES = pytest.mark.parametrize("shape", [{}, {"footprint": BOX}], ids=["disc", "box"])


def coasting(backend, *agents, **keys):
    """The first is a weightless drone with its rotors off."""
    sim = fleet(backend, *agents, defaults={"gravity": 0}, **keys)
    sim.command({0: [0, 0, 0, 0]})
    return sim


@SHAPES
@pytest.mark.parametrize(
    ("lower", "upper", "touch"),
    [
        ({"height": 1}, {"z": 1, "height": 1}, True),
        ({"height": 1}, {"z": 1.001, "height": 1}, False),
        ({"height": 1}, {"z": 1.001}, False),
        ({}, {"z": 0.49, "height": 1}, True),
        ({}, {"z": 1.1, "height": 1}, False),
        ({}, {"z": 50}, True),
    ],
)
def test_crossing_bodies_touch_only_if_their_heights_overlap(backend, shape, lower, upper, touch):
    passing = {**upper, "x": -3, "command": [1, 0]}
    sim = fleet(backend, {**lower, **shape}, passing, drone(y=50))
    assert pairs(sim.step(120).collisions) == [(0, 1)] * touch


@SHAPES
@pytest.mark.parametrize("continuous", [True, False])
def test_a_drone_that_drops_through_another_within_a_step_is_seen(backend, shape, continuous):
    below = {"z": 95, "height": 1, **shape}
    sim = coasting(backend, drone(), below, dt=0.1, contacts={"continuous": continuous})
    sim.apply(Teleport(0, 0.1, 0, 0, vz=-100))
    hits = sim.step().collisions[["time", "speed", "nx", "ny"]].tolist()
    assert hits == [pytest.approx((0.04, 100, 0, 0))] * continuous


def test_overlaps_in_plan_and_in_height_at_different_times_are_a_near_miss(backend):
    sim = coasting(backend, drone(), {"z": 99, "height": 1}, dt=1)
    sim.apply(Teleport(0, -1.54, 0, 0, z=99, v=2, vz=2))  # it clears the edge by 4 cm
    result = sim.step()
    assert not len(result.collisions)
    assert of_kind(result, "near_miss").value == pytest.approx([0.04 / 2**0.5])


def test_contacts_and_least_gaps_of_a_swarm_are_those_of_brute_force(backend):
    random = np.random.default_rng(3)
    starts = random.uniform([0, 0, 50], [6, 6, 52], (40, 3))
    speeds, tall = random.uniform(-3, 3, (40, 3)), random.uniform(0.05, 0.5, 40)
    agents = [drone(x=x, y=y, z=z, height=h, gravity=0) for (x, y, z), h in zip(starts, tall)]
    sim = fleet(backend, *agents, dt=0.2)
    for k, (v, lateral, vz) in enumerate(speeds):
        sim.apply(Teleport(k, *starts[k, :2], 0, v=v, lateral=lateral, vz=vz))
    sim.command(np.zeros((40, 4)))
    hits = sim.step(10).collisions
    times = np.linspace(0, 2, 4001)
    places = starts[:, None] + speeds[:, None] * times[:, None]
    first, clearance, separation = {}, np.inf, np.inf
    for a, b in itertools.combinations(range(40), 2):
        dx, dy, dz = (places[b] - places[a]).T
        level, upright = np.hypot(dx, dy) - 0.5, np.maximum(dz - tall[a], -dz - tall[b])
        gap = np.where(
            (level > 0) & (upright > 0), np.hypot(level, upright), np.maximum(level, upright)
        )
        clearance = min(clearance, gap[::400].min())
        separation = min(separation, np.sqrt(dx**2 + dy**2 + dz**2)[::400].min())
        if (gap <= 0).any():
            first[a, b] = times[np.argmax(gap <= 0)]
    assert len(first) > 10
    assert dict(zip(pairs(hits), hits.time)) == pytest.approx(first, abs=5e-4)
    assert (sim.min_clearance, sim.min_separation) == pytest.approx((clearance, separation))


@pytest.mark.parametrize("response", ["stop", "slide"])
def test_a_falling_drone_rests_on_the_body_below_and_can_leave_it(backend, response):
    sim = fleet(backend, drone(z=2), {"height": 0.5}, contacts={"response": response})
    sim.command({0: [0, 0, 0, 0]})
    assert pairs(sim.step(40).collisions) == [(0, 1)]
    assert (sim.state.z[0], sim.state.vz[0]) == pytest.approx((0.501, 0), abs=1e-5)
    sim.drive({0: [0, 0, 0, 1]})
    assert pairs(of_kind(sim.step(20), "contact_end")) == [(0, 1)]


@pytest.mark.parametrize("response", ["stop", "slide"])
@pytest.mark.parametrize("kind", ["pushed", "drone"])
def test_a_blocked_body_loses_its_momentum(backend, kind, response):
    body = {**KINDS[kind], "z": 30, "max_speed": 9}  # a wall has no top
    sim = coasting(
        backend,
        body,
        drone(x=-9),
        walls=[[[1, -50], [1, 50]]],
        contacts={"wall_response": response},
    )
    sim.apply(Teleport(0, 0, 0, np.pi / 2, v=1, lateral=-2, vz=0.5))
    assert pairs(sim.step(20).collisions) == [(-1, 0)]
    slides = response == "slide"
    assert velocity(sim)[0] == pytest.approx(1j * slides, abs=1e-9)
    assert points(sim)[0] == pytest.approx(0.75 + (1j if slides else 0.375j), abs=1e-5)
    assert sim.state.vz[0] == (0.5 if slides and kind == "drone" else 0)


def test_a_blocked_bicycle_does_not_turn_on_the_spot_and_backs_out(backend):
    sim = fleet(backend, KINDS["bicycle"], walls=[[[0.4, -5], [0.4, 5]]])
    sim.command([[2, 0.5]])
    sim.step(40)
    theta = sim.state.theta[0]
    sim.step(40)
    assert sim.state.theta[0] == pytest.approx(theta, abs=1e-6)
    sim.command([[-2, 0]])
    sim.step(20)
    assert sim.state.x[0] < -0.4


@pytest.mark.parametrize("response", ["stop", "slide"])
def test_blocked_bodies_of_every_model_never_overlap(response):
    random = np.random.default_rng(4)
    kinds = itertools.cycle([*KINDS.values(), drone(z=0.7), drone(z=1.2, footprint=BOX), {}])
    places = itertools.product(np.arange(-2.4, 3, 1.2), repeat=2)
    agents = [{**kind, "x": x, "y": y, "max_speed": 3} for (x, y), kind in zip(places, kinds)]
    sim = fleet("cpu", *agents, walls=[room(3.1)], contacts={"response": response})
    for twists in random.uniform(-3, 3, (30, 25, 4)):
        twists[:, 3] -= 2 * sim.state.z
        sim.drive(twists)
        sim.step(15)
    assert sim.collision_count > 100 and sim.min_clearance > 0
    assert abs(values(sim)[:, :2]).max() < 3.1 and sim.state.z.min() >= 0


def test_proximity_measures_in_space(backend):
    sim = coasting(backend, drone(z=5), {"height": 1})
    sim.apply(Teleport(0, 3.5, 0, 0, v=-1.75, vz=-2))
    own = sim.proximity()[0]
    assert (own.clearance, own.time_to_collision) == pytest.approx((5, 2))


def test_a_lidar_sees_the_bodies_at_its_agents_height(backend):
    looking = {"height": 0.5, "lidar": {"beams": 1, "fov": 0.1}}
    sim = fleet(backend, looking, drone(x=2, z=0.6), drone(x=4, z=0.4))
    assert sim.scan()[0].tolist() == [3.75]


@pytest.mark.parametrize(("z", "evades"), [(0.3, True), (0.6, False)])
def test_avoidance_ignores_what_is_overhead(backend, z, evades):
    driving = {"height": 0.5, "driver": "suggestion", "goal": [6, 0]}
    sim = fleet(backend, driving, drone(x=3, z=z))
    sim.step(60)
    assert (sim.state.y[0] != 0) == evades
    sim.step(120)
    assert (sim.goals_reached, sim.collision_count) == (1, 0)
