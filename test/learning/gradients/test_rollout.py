import math

import numpy as np
import pytest

from test.learning.gradients.differences import assert_close, central
from unisim_ros import Scenario, Simulation
from unisim_ros.engine import DivergenceWarning
from unisim_ros.engine.tape import PARAMETERS
from unisim_ros.learning.gradients import STATE, Rollout

INTEGRATORS = ["euler", "semi_implicit", "rk2", "rk4", "exact"]
MIXED = [
    {},
    {"max_accel": 3, "max_ang_accel": 9},
    {"substeps": 3},
    {"control": "acceleration", "substeps": 2, "max_speed": 0.2, "max_ang_vel": 0.5},
    {"model": "holonomic"},
    {"model": "holonomic", "max_accel": 4, "substeps": 2},
    {"model": "holonomic", "control": "acceleration", "max_speed": 0.25},
    {"model": "bicycle", "l_f": 0.3, "l_r": 0.2},
    {"model": "bicycle", "substeps": 2, "max_speed": 0.2},
    {"model": "drone", "z": 5, "inertia_x": 0.1, "inertia_y": 0.15, "inertia_z": 0.2},
    {"model": "drone", "z": 5, "mass": 2, "arm_length": 0.5, "substeps": 4},
]


def fleet(agents=MIXED, integrator="euler", **options):
    placed = [{"x": 3 * k, "theta": 0.6 * k, **keys} for k, keys in enumerate(agents)]
    scenario = Scenario.from_dict({"dt": 0.1, "integrator": integrator, "agents": placed})
    return Simulation(scenario, **options)


def some_actions(sim, steps, seed=0):
    """About a quarter of them lie beyond their bounds."""
    low, high = sim.action_bounds
    return low + (high - low) * np.random.default_rng(seed).uniform(
        -0.15, 1.15, (steps, *low.shape)
    )


def stepped(sim, actions):
    frames = [sim.state]
    for action in actions:
        sim.command(action)
        sim.step()
        frames.append(sim.state)
    return {name: np.array([getattr(frame, name) for frame in frames]) for name in STATE}


def assert_same_states(run, expected):
    for name in STATE:
        np.testing.assert_array_equal(run.states[name], expected[name], name)


@pytest.mark.parametrize("agents", [MIXED, MIXED[:2]], ids=["mixed", "plain"])
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_the_states_are_the_simulations_bit_for_bit(agents, integrator, backend):
    drawn = [{**keys, "randomize": {"max_ang_vel": [0.4, 2]}} for keys in agents]
    sim = fleet(drawn, integrator, worlds=2, backend=backend)
    actions = some_actions(sim, 12)
    stepped(sim, actions[:3])
    run = Rollout(sim, actions[3:])
    assert_same_states(run, stepped(sim, actions[3:]))


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_gradients_match_central_differences(integrator):
    sim, random = fleet(MIXED, integrator), np.random.default_rng(1)
    actions, count = some_actions(sim, 4), len(MIXED)
    start = {name: getattr(sim.state, name) + random.uniform(-0.1, 0.1, count) for name in STATE}
    weights = {name: random.normal(size=(5, count)) for name in STATE}

    def losses(actions=actions, start=start, parameters=None):
        """Of each agent. They do not interact, so one nudge serves them all."""
        states = Rollout(sim, actions, start, parameters).states
        return sum(weights[name] * np.sin(states[name]) for name in STATE).sum(axis=0)

    run = Rollout(sim, actions, start)
    partials = {name: weights[name] * np.cos(run.states[name]) for name in STATE}
    found = run.backward(partials, parameters=PARAMETERS)

    by_action = central(lambda nudge: losses(actions + nudge[:, None]), np.zeros((4, 4)))
    assert_close(found.actions, by_action.swapaxes(1, 2))
    for name in STATE:
        slopes = central(lambda d, n=name: losses(start=start | {n: start[n] + d}), 0)
        assert_close(found.start[name], slopes, name)
    for key in PARAMETERS:
        own = sim.parameter(key)
        nudged = (own > 0) & (own < math.inf)
        slopes = central(
            lambda d, k=key, p=own, n=nudged: losses(parameters={k: p + d * n}), 0, step=1e-7
        )
        assert_close(found.parameters[key], slopes, key)
        assert slopes.any(), f"no agent depends on {key}"


def test_gradients_from_rest_match_closed_forms(backend):
    sim = fleet(
        [{}, {"model": "holonomic", "control": "acceleration"}, {"model": "drone", "z": 9}],
        "rk4",
        backend=backend,
    )
    actions, last = np.zeros((10, 3, 4)), np.zeros((11, 3))
    actions[:, 2], last[-1] = 2.0, 1
    found = Rollout(sim, actions).backward({"x": last}, {"z": last}, parameters=["mass", "gravity"])
    left = 1 - 0.1 * (np.arange(10) + 0.5)  # s, from the middle of each step
    assert found.actions[:, 0, 0] == pytest.approx(np.full(10, 0.1))
    assert found.actions[:, 1, 0] == pytest.approx(0.1 * left)
    assert found.actions[:, 2].mean(axis=-1) == pytest.approx(0.1 * left)
    assert found.start["vz"] == pytest.approx([0, 0, 1])
    assert found.parameters["mass"] == pytest.approx([0, 0, -8 / 2])
    assert found.parameters["gravity"] == pytest.approx([0, 0, -1 / 2])


def test_a_world_of_a_batch_has_the_gradients_that_it_has_alone(backend):
    drawn = [{**keys, "randomize": {"max_speed": [0.2, 2]}} for keys in MIXED]
    batch = fleet(drawn, "rk4", worlds=3, backend=backend)
    actions = some_actions(batch, 5)

    def gradients(sim, actions):
        run = Rollout(sim, actions)
        return run.backward(run.states, run.clearance(4).partials, parameters=["max_speed"])

    all_three = gradients(batch, actions)
    alone = gradients(fleet(drawn, "rk4", first_world=2, backend="cpu", threads=1), actions[:, 2])
    assert (all_three.actions[:, 2] == alone.actions).all()
    assert (all_three.start["theta"][2] == alone.start["theta"]).all()
    assert (all_three.parameters["max_speed"][2] == alone.parameters["max_speed"]).all()


def test_a_plain_fleet_has_gradients_by_its_limits():
    run = Rollout(fleet([{}]), np.full((10, 1, 2), (5.0, 0.0)), parameters={"max_speed": 2})
    found = run.backward({"x": np.arange(11)[:, None] == 10}, parameters=["max_speed"])
    assert run.states["x"][-1] == pytest.approx([2])
    assert found.parameters["max_speed"] == pytest.approx([1]) and not found.actions[..., 0].any()


def test_the_simulation_is_left_alone():
    sim = fleet()
    before = sim.checksum(), sim.parameter("mass").tolist()
    run = Rollout(sim, some_actions(sim, 3), {"x": 1}, {"mass": 3})
    run.backward(run.clearance(1).partials)
    assert (sim.checksum(), sim.parameter("mass").tolist()) == before


def test_a_drone_that_diverges_is_frozen_and_spoils_no_other_world():
    drone = {"model": "drone", "z": 50, "substeps": 1}
    sim, actions = fleet([drone], worlds=2), np.full((8, 2, 1, 4), 2.0)
    actions[:, 1, 0] = 7, 0, 0, 0
    with pytest.warns(DivergenceWarning, match="agent_0 in world 1 .* raise its substeps from 1"):
        run = Rollout(sim, actions)
    with pytest.warns(DivergenceWarning):
        assert_same_states(run, stepped(sim, actions))
    found = run.backward({"z": np.ones((9, 2, 1))})
    assert np.isfinite(found.actions).all() and found.actions[-1, 1].tolist() == [[0] * 4]
    assert found.actions[0, 0].all()
    assert_same_states(Rollout(sim, actions), stepped(sim, actions))


@pytest.mark.parametrize(("agents", "steps"), [([], 3), ([{}], 0)])
def test_no_agents_or_no_steps_give_empty_gradients(agents, steps):
    run = Rollout(fleet(agents), np.zeros((steps, len(agents), 2)))
    assert run.backward(run.clearance(1).partials).actions.shape == (steps, len(agents), 2)


ONE = np.zeros((2, 1, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: Rollout(s, ONE[0]), r"actions must be .* \(steps, 1, 2\), got shape \(1, 2\)"),
        (lambda s: Rollout(s, 3), "actions must be"),
        (lambda s: Rollout(s, ONE + np.array([0, math.nan])), r"actions\[0, 0, 1\] is NaN"),
        (lambda s: Rollout(s, np.zeros((100_001, 1, 2))), "at most 100,000 steps"),
        (lambda s: Rollout(s.scenario, ONE), "sim must be a Simulation"),
        (lambda s: Rollout(s, ONE, {"thetta": 1}), 'did you mean "theta"'),
        (lambda s: Rollout(s, ONE, {"x": [1, 2]}), r"start\['x'\] must broadcast to \(1,\)"),
        (lambda s: Rollout(s, ONE, {"x": math.inf}), r"start\['x'\] must be finite"),
        (lambda s: Rollout(s, ONE, None, {"max_speed": -1}), "max_speed must be"),
        (lambda s: Rollout(s, ONE).backward(parameters=["mass"]), "no parameter 'mass'"),
        (lambda s: Rollout(s, ONE).backward(parameters="mass"), "parameters must be a list"),
        (lambda s: Rollout(s, ONE).backward({"x": ONE[..., 0]}), r"\(3, 1\), got \(2, 1\)"),
        (lambda s: Rollout(s, ONE).backward(ONE), "partials must be a dict"),
        (lambda s: Rollout(s, ONE).clearance(0), "margin must be at least 0.001"),
        (lambda _: Rollout(fleet([{"driver": "filter"}]), ONE), "agent_0 has driver: filter"),
        (lambda _: Rollout(fleet([{"dynamics": True}]), ONE), "agent_0 has dynamics"),
    ],
)
def test_what_has_no_gradient_or_makes_no_sense_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call(fleet([{}]))


@pytest.mark.parametrize("fault", ["slip_wheels", "delay_commands"])
def test_a_fault_that_changes_the_motion_is_refused(fault):
    sim, actions = fleet([{}]), np.tile([1.0, 0.0], (20, 1, 1))
    sim.drop_sensor(0, "odom")
    before = Rollout(sim, actions).states["x"]
    getattr(sim, fault)(0, 0.5)
    with pytest.raises(ValueError, match=f"agent_0 has the fault {fault}"):
        Rollout(sim, actions)
    sim.clear_faults(0)
    assert np.array_equal(Rollout(sim, actions).states["x"], before)
