import numpy as np
import pytest

from test.learning.gradients.differences import assert_close, central
from unisim_ros import Scenario, Simulation
from unisim_ros.learning.gradients import Rollout

BOX = [[0.4, 0.2], [-0.4, 0.2], [-0.4, -0.2], [0.4, -0.2]]
WALLS = [[[-3, -0.9], [1.2, -0.8], [2.2, 0.5]]]
HUDDLE = [
    {"x": 0, "y": 0, "theta": 0.3},
    {"x": 0.9, "y": -0.2, "theta": 2.0, "footprint": BOX, "model": "bicycle", "height": 0.7},
    {"x": 1.0, "y": 0.7, "theta": -0.4, "footprint": BOX, "model": "holonomic"},
    {"x": 0.3, "y": 0.2, "z": 0.9, "model": "drone", "arm_length": 0.4, "height": 0.2},
    {"x": 0.1, "y": 0.5, "z": 1.35, "model": "drone", "arm_length": 0.4, "height": 0.2},
]


def standing(keys, **options):
    sim = Simulation(Scenario.from_dict(keys), **options)
    return sim, np.zeros((0, *sim.state.x.shape, sim.action_width))


def brute_force(x, y, radius, margin):
    gaps = np.hypot(x - x[:, None], y - y[:, None]) - radius - radius[:, None]
    np.fill_diagonal(gaps, np.inf)
    return np.square(np.maximum(1 - gaps / margin, 0)).sum(axis=1) / 2


def test_the_cost_of_moving_crowds_is_that_of_every_pair(backend):
    crowds = [{"count": 150, "density": 0.6}, {"count": 3, "radius": 2}]
    keys = {"dt": 1, "defaults": {"driver": "command", "max_speed": 3}, "crowds": crowds}
    sim, _ = standing(keys, worlds=2, backend=backend)
    run = Rollout(sim, np.random.default_rng(0).uniform(-3, 3, (3, 2, 153, 2)))
    cost = run.clearance(0.7, weight=2).cost
    for at in np.ndindex(4, 2):
        expected = brute_force(run.states["x"][at], run.states["y"][at], sim.agents.radius, 0.7)
        assert expected.any() and cost[at] == pytest.approx(2 * expected, abs=1e-12)


def test_the_bits_do_not_depend_on_the_order_of_neighbours(backend):
    keys = {"crowds": [{"count": 200, "density": 0.6, "driver": "command"}]}
    found = Rollout(*standing(keys, backend=backend)).clearance(3)
    expected = Rollout(*standing(keys, backend="cpu", threads=1)).clearance(3)
    assert (found.cost == expected.cost).all()
    assert (found.partials["x"] == expected.partials["x"]).all()


@pytest.mark.parametrize(
    ("keys", "cost"),
    [
        ({"agents": [{}, {"x": 0.5}]}, 1),
        ({"agents": [{}, {"x": 0.7}]}, 0.25),
        ({"agents": [{}, {"x": 0.9}]}, 0),
        ({"agents": [{"footprint": BOX}, {"y": 0.65}]}, 0.25),
        ({"agents": [{}], "walls": [[[0.45, -9], [0.45, 9]]]}, 0.25),
        ({"agents": [{"height": 1}, {"x": 0.7, "z": 0.9, "height": 1}]}, 0.25),
        ({"agents": [{"height": 1}, {"x": 0.7, "z": 1.2, "height": 1}]}, 0.125),
        ({"agents": [{"height": 1}, {"z": 1.5, "height": 1}]}, 0),
    ],
)
def test_the_cost_falls_from_one_at_a_touch_to_zero_at_the_margin(keys, cost):
    assert Rollout(*standing(keys)).clearance(0.4).cost.sum() == pytest.approx(cost)


def test_gradients_of_the_cost_match_central_differences():
    sim, _ = standing({"dt": 0.05, "integrator": "rk4", "walls": WALLS, "agents": HUDDLE})
    low, high = sim.action_bounds
    actions = low + (high - low) * np.random.default_rng(2).uniform(0.2, 0.6, (2, *low.shape))

    def loss(actions=actions, **changed):
        return Rollout(sim, actions, **changed).clearance(0.8).cost.sum()

    run = Rollout(sim, actions)
    found = run.backward(run.clearance(0.8).partials, parameters=["radius", "height"])
    assert_close(found.actions, central(loss, actions))
    for name in ("x", "y", "z", "theta"):
        slopes = central(lambda values, n=name: loss(start={n: values}), getattr(sim.state, name))
        assert_close(found.start[name], slopes, name)
        assert abs(slopes).max() > 0.1
    for key, agents in (("radius", [0, 3, 4]), ("height", [1, 3, 4])):
        own, each = sim.parameter(key), np.eye(len(HUDDLE))[agents]
        slopes = central(
            lambda d, k=key, p=own, e=each: loss(parameters={k: p + d @ e}), np.zeros(len(agents))
        )
        assert_close(found.parameters[key][agents], slopes, key)
        assert abs(slopes).max() > 0.1


def test_agents_at_one_spot_are_pushed_apart():
    sim, no_actions = standing({"agents": [{}, {"x": 1}]})
    by_x = Rollout(sim, no_actions, {"x": 0}).clearance(0.5).partials["x"]
    assert by_x.tolist() == [[8, -8]]
