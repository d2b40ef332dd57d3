"""Under `orca` everyone arrives, and nobody touches."""

import math

import numpy as np
import pytest

from test.engine.scenes import polygon
from testbed import scenes
from unisim_ros import Scenario, Simulation


def simulation(scene, backend="cpu", **options):
    return Simulation(Scenario.from_dict({**scene, **options}), backend, threads=1)


def least_gap(sim):
    """By brute force, so that it does not rest on the engine's own contacts."""
    state, radius = sim.state, sim.agents.column("radius")
    gaps = np.hypot(state.x - state.x[:, None], state.y - state.y[:, None])
    gaps -= radius + radius[:, None]
    np.fill_diagonal(gaps, np.inf)
    return gaps.min()


def assert_all_arrive(scene, dt, within):
    sim = simulation(scene, dt=dt)
    arrived, seconds = scenes.run_home(sim, within)
    assert arrived == len(sim.state.id)
    assert sim.collision_count == 0
    assert sim.min_clearance > 0 and least_gap(sim) > 0
    return seconds


@pytest.mark.parametrize("dt", [0.05, 0.1])
class TestEveryoneArrives:
    @pytest.mark.parametrize(
        ("count", "within"), [(2, 10), (3, 10), (4, 10), (8, 20), (32, 45), (100, 89), (250, 240)]
    )
    def test_on_a_symmetric_ring(self, count, within, dt):
        seconds = assert_all_arrive(scenes.ring(count), dt, within)
        assert seconds >= count / math.pi - 0.25  # the ring's diameter at 1 m/s

    @pytest.mark.parametrize("scene", [scenes.blocks, scenes.crossing])
    def test_through_opposing_blocks(self, scene, dt):
        assert_all_arrive(scene(), dt, 150)

    def test_in_random_crowds(self, dt):
        for seed in range(20):
            assert_all_arrive(scenes.random_crowd(200, seed), dt, 120)

    def test_with_mixed_radii(self, dt):
        for seed in range(5):
            assert_all_arrive(scenes.mixed_radii(seed), dt, 150)

    def test_with_mixed_limits(self, dt):
        limits = [(0.5, 0.3, 1.0), (1.0, 1.0, 4.0), (1.5, 0.5, 2.0), (2.0, math.inf, math.inf)]
        crowd = {"count": 15, "layout": "random", "area": [16, 16]}
        keys = ("max_speed", "max_accel", "max_ang_accel")
        assert_all_arrive({"crowds": [{**crowd, **dict(zip(keys, v))} for v in limits]}, dt, 150)

    def test_at_a_goal_fenced_in_by_agents_that_have_arrived(self, dt):
        fence = [
            (0.6 * math.cos(k * math.pi / 3), 0.6 * math.sin(k * math.pi / 3)) for k in range(6)
        ]
        agents = [{"x": x, "y": y, "goal": [x, y]} for x, y in fence] + [{"x": -4, "goal": [0, 0]}]
        assert_all_arrive({"defaults": {"driver": "suggestion"}, "agents": agents}, dt, 60)


WALKER = {"driver": "suggestion", "goal": [8, 0]}


@pytest.mark.parametrize(
    "obstacle",
    [
        {"x": 4},
        {"x": 4, "radius": 2},
        {"x": 8, "theta": math.pi, "command": [1, 0]},
        {"x": 4, "y": -4, "theta": math.pi / 2, "command": [1, 0]},
        {"x": 1, "command": [0.3, 0]},
    ],
    ids=["standing", "large", "head-on", "crossing", "slow"],
)
def test_a_body_that_does_not_yield_is_passed(obstacle, backend):
    sim = simulation({"agents": [WALKER, obstacle]}, backend)
    sim.step(300)
    assert sim.collision_count == 0
    assert math.hypot(sim.state.x[0] - 8, sim.state.y[0]) <= 0.25


def test_a_suggestion_keeps_the_margin_for_the_horizon(backend):
    """The velocity behind each suggestion, flown straight past a mover that does not yield."""
    random, steered = np.random.default_rng(1), 0
    for _ in range(60):
        bearing, distance = random.uniform(-0.6, 0.6), random.uniform(1.5, 2.9)
        other = {
            "x": distance * math.cos(bearing),
            "y": distance * math.sin(bearing),
            "theta": math.pi + random.uniform(-0.5, 0.5),
            "command": [random.uniform(0, 0.5), 0],
        }
        own = {"max_ang_vel": 100, "command": [1, 0]}
        sim = simulation({"agents": [own, other]}, backend)
        sim.step()
        (v, omega), state = sim.suggest()[0], sim.state
        velocity = v * np.array([1, math.tan(omega * 0.2)])  # a heading error is made good in 0.2 s
        its = state.v[1] * np.array([math.cos(state.theta[1]), math.sin(state.theta[1])])
        apart = np.array([state.x[1] - state.x[0], state.y[1] - state.y[0]])
        flown = apart + np.linspace(0, 2, 2001)[:, None] * (its - velocity)
        assert np.linalg.norm(flown, axis=1).min() >= 0.58 - 1e-6
        assert np.linalg.norm(velocity) <= 1 + 1e-9
        steered += (v, omega) != (1, 0)
    assert steered > 15


def test_a_suggestion_starts_from_desire_then_goal_then_command_then_rest(backend):
    sim = simulation({"agents": [{}]}, backend)
    assert sim.suggest().tolist() == [[0, 0]]
    sim.command([[0.3, 0.1]])
    assert sim.suggest().tolist() == [[0.3, 0.1]]
    sim.set_goal(0, (10, 0))
    assert sim.suggest().tolist() == [[1, 0]]
    sim.desire([[-0.5, 0.2]])
    assert sim.suggest().tolist() == [[-0.5, 0.2]]


def test_asking_for_suggestions_changes_nothing(backend):
    asked, left_alone = (simulation(scenes.ring(8), backend) for _ in range(2))
    for _ in range(40):
        asked.suggest()
        asked.step()
    left_alone.step(40)
    assert asked.checksum() == left_alone.checksum()


def test_suggestions_fed_back_as_commands_equal_the_built_in_driver():
    crowd = scenes.ring(32)["crowds"][0]
    fed = simulation({"crowds": [{**crowd, "driver": "command", "yields": True}]})
    built_in = simulation({"crowds": [crowd]})
    for _ in range(300):
        fed.command(fed.suggest())
        fed.step()
    built_in.step(300)
    assert fed.checksum() == built_in.checksum()


def apart(a, b):
    """A lower bound on the distance between the hulls of two sets of complex points."""
    axes = np.exp(2j * np.pi * np.arange(360) / 360)
    return (np.outer(b, axes).real.min(0) - np.outer(a, axes).real.max(0)).max()


def guaranteed_scene(random, footprints=0.0):
    """Anything within the guarantee's conditions, however badly `orca` is tuned for it."""
    count, side = int(random.integers(5, 40)), random.uniform(3, 8)
    walls = [random.uniform(-side, side, (2, 2)) for _ in range(random.integers(0, 3))]
    agents, placed = [], [(wall @ [1, 1j], 0) for wall in walls]

    for _ in range(count):
        point, radius = random.uniform(-side, side, 2), random.uniform(0.05, 0.8)
        agent = {"x": point[0], "y": point[1], "theta": random.uniform(-3, 3)}
        core = [complex(*point)]
        if random.random() < footprints:
            agent["footprint"] = (
                polygon(random, 2 * radius) + random.uniform(-1, 1, 2) * radius / 2
            ).tolist()
            core, radius = (
                [core[0] + complex(*at) * np.exp(1j * agent["theta"]) for at in agent["footprint"]],
                0,
            )
        else:
            agent["radius"] = radius
        if any(apart(core, other) < radius + r + 0.002 for other, r in placed):
            continue
        placed.append((core, radius))
        agent |= {"max_speed": random.uniform(0.2, 6), "max_ang_vel": random.uniform(0.2, 8)}
        for limit in ("max_accel", "max_ang_accel"):
            if random.random() < 0.5:
                agent[limit] = random.uniform(0.2, 8)
        agent["driver"] = random.choice(["suggestion", "filter", "command"], p=[0.5, 0.4, 0.1])
        agent["brake_only"] = bool(random.random() < 0.3)
        agent["goal"] = random.uniform(-side / 3, side / 3, 2).tolist()
        agents.append(agent)
    return {
        "dt": float(random.choice([0.02, 0.05, 0.1, 0.3])),
        "integrator": random.choice(["euler", "semi_implicit", "rk2", "rk4", "exact"]),
        "avoidance": {
            "range": random.uniform(0.1, 4),
            "horizon": random.uniform(0.1, 3),
            "max_neighbors": int(random.integers(1, 12)),
            "margin": random.choice([0, 0.08]),
        },
        "contacts": {"wall_response": "pass", "response": random.choice(["pass", "stop", "slide"])},
        "walls": [wall.tolist() for wall in walls],
        "agents": agents,
    }


@pytest.mark.parametrize(("seeds", "footprints"), [(range(150), 0), (range(100, 140), 0.7)])
def test_no_scene_within_the_guarantee_has_a_contact(seeds, footprints):
    for seed in seeds:
        random = np.random.default_rng(seed)
        scene = guaranteed_scene(random, footprints)
        sim = simulation(scene)
        moves = np.array([[agent["driver"] != "command"] for agent in scene["agents"]])
        start = sim.state
        for _ in range(15):
            sim.command(random.uniform((-4, -4), (8, 4), (len(moves), 2)) * moves)
            sim.step(20)
            assert sim.collision_count == 0 and (footprints or least_gap(sim) > 0), f"seed {seed}"
        assert sim.min_clearance > 4e-4, f"seed {seed}"
        assert np.hypot(sim.state.x - start.x, sim.state.y - start.y).max() > 0.5


@pytest.mark.parametrize("response", ["pass", "stop", "slide"])
def test_a_swerving_crush_keeps_the_skin_that_counts_as_a_contact_when_blocking(response):
    limits = {"max_speed": 2, "max_accel": 2, "max_ang_accel": 1}
    crowd = {"count": 60, "density": 0.8, "driver": "filter", **limits}
    for seed in range(4):
        sim = simulation({"crowds": [crowd]}, seed=seed, contacts={"response": response})
        random = np.random.default_rng(seed)
        for _ in range(150):
            state = sim.state
            to_centre = np.angle(-(state.x + 1j * state.y) * np.exp(-1j * state.theta))
            sim.command(np.column_stack((np.full(60, 2), to_centre + random.uniform(-2, 2, 60))))
            sim.step(5)
        assert sim.collision_count == 0 and 0.000999 < sim.min_clearance < 0.01, f"seed {seed}"


@pytest.mark.parametrize("method", ["orca", "vo"])
class TestDegenerateInput:
    def test_agents_at_one_spot_get_finite_suggestions_and_part(self, method, backend):
        agents = [{"theta": k, "goal": [5 * math.cos(k), 5 * math.sin(k)]} for k in range(5)]
        scene = {"agents": agents, "defaults": {"driver": "suggestion"}}
        sim = simulation(scene, backend, avoidance={"method": method})
        assert np.isfinite(sim.suggest()).all()
        sim.step(200)
        assert least_gap(sim) > 0

    @pytest.mark.parametrize("limits", [{}, {"max_accel": 0.5, "max_ang_accel": 1}])
    def test_overlapping_agents_go_no_deeper(self, limits, method, backend):
        random = np.random.default_rng(2)
        for trial in range(20):
            goals = random.uniform(-5, 5, (2, 2)).tolist() if trial else [[5, 0], [-5, 0]]
            theta, x = random.uniform(-3, 3, 2), random.uniform(0.01, 0.49)
            agents = [
                {"theta": theta[0], "goal": goals[0], **limits},
                {"x": x, "theta": theta[1], "goal": goals[1], **limits},
            ]
            scene = {"agents": agents, "defaults": {"driver": "suggestion"}}
            sim = simulation(scene, backend, avoidance={"method": method})
            for _ in range(10):
                before = least_gap(sim)
                sim.step()
                assert least_gap(sim) >= min(before, 0) - 1e-12

    def test_a_goal_inside_an_obstacle_is_not_entered(self, method, backend):
        agents = [{"driver": "suggestion", "goal": [3, 0]}, {"x": 3, "radius": 1}]
        sim = simulation({"agents": agents}, backend, avoidance={"method": method})
        sim.step(300)
        assert sim.collision_count == 0 and least_gap(sim) < 1

    def test_zero_limits_give_zero(self, method, backend):
        limits = [{"max_speed": 0}, {"max_ang_vel": 0}, {"max_speed": 0, "max_ang_vel": 0}]
        agents = [{"x": 0.6 * k, "goal": [1, 3], **limit} for k, limit in enumerate(limits)]
        sim = simulation({"agents": agents}, backend, avoidance={"method": method})
        suggested = sim.suggest()
        assert np.isfinite(suggested).all()
        assert suggested[0, 0] == suggested[1, 1] == 0 and not suggested[2].any()


@pytest.mark.parametrize("dt", [0.05, 0.1])
def test_two_blocks_of_50_swap_sides_in_30_s(dt):
    sim = simulation(scenes.blocks(), dt=dt)
    assert (scenes.run_home(sim, 30)[0], sim.collision_count) == (100, 0)
