"""`goal_unreachable`, `stuck` and `left_map`, against what the geometry says."""

import math
import warnings

import numpy as np
import pytest

from test.engine.scenes import room
from unisim_ros import GoalWarning, Scenario, Simulation, Snapshot
from unisim_ros.engine import NOBODY, WALL

pytestmark = pytest.mark.filterwarnings("ignore::unisim_ros.GoalWarning")

SHELF = {"points": [[2, -1], [4, -1], [4, 1], [2, 1]], "closed": True}
CAGE = [[2, 3], [5, 3], [5, 6], [2, 6], [2, 3]]
CORRIDOR = [[-1, -0.4], [9, -0.4], [9, 0.4], [-1, 0.4], [-1, -0.4]]
SELF = {"name": "robot", "driver": "suggestion"}


def simulation(agents, backend="cpu", worlds=None, **keys):
    scenario = Scenario.from_dict({"dt": 0.1, "agents": agents, **keys})
    return Simulation(scenario, backend, worlds=worlds)


def run(sim, seconds, kind):
    events = sim.step(round(seconds / sim.dt)).events
    return events[events.kind == kind]


@pytest.mark.parametrize("driver", ["suggestion", "command"])
@pytest.mark.parametrize(
    ("goal", "cause"),
    [((3, 0), "in_wall"), ((3.5, 4.5), "shut_off"), ((1.9, 0.6), None), ((6, 0), None)],
)
def test_an_unreachable_goal_is_reported_once_each_time_it_is_set(backend, driver, goal, cause):
    sim = simulation([{**SELF, "driver": driver, "goal": goal}], backend, walls=[SHELF, CAGE])
    for _ in range(2):
        assert [trouble.cause for trouble in sim.troubles()] == [cause] * bool(cause)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            events = run(sim, 1, "goal_unreachable")
        assert [(e.a, e.x, e.y, e.cause) for e in events] == [(0, *goal, cause)] * bool(cause)
        assert [w.category for w in said if "robot cannot" in str(w.message)] == [
            GoalWarning
        ] * bool(cause)
        assert not len(run(sim, 1, "goal_unreachable"))
        sim.set_goal(0, goal)
    sim.set_goal(0, None)
    assert not sim.troubles()


def test_a_teleport_can_shut_an_agent_off_from_its_goal_or_free_it():
    sim = simulation([{"goal": [0, 9]}], walls=[CAGE])
    counts = []
    for place in ((0, 0), (3, 4), (4, 5), (0, 1)):
        sim.teleport(0, *place, 0)
        counts.append((len(run(sim, 0.1, "goal_unreachable")), len(sim.troubles())))
    assert counts == [(0, 0), (1, 1), (0, 1), (0, 0)]


def test_a_goal_is_unreachable_if_a_flood_fill_does_not_reach_it():
    random = np.random.default_rng(3)
    blocked = np.pad(random.random((12, 12)) < 0.38, 1, constant_values=True)
    blocked[6, 6] = False
    reached = np.zeros_like(blocked)
    reached[6, 6] = True
    for _ in range(blocked.size):
        spread = [np.roll(reached, step, axis) for step in (1, -1) for axis in (0, 1)]
        reached |= np.any(spread, axis=0) & ~blocked
    sim = simulation([{"x": 6.5, "y": 6.5}], map={"grid": blocked}, worlds=blocked.size)
    for world, (row, column) in enumerate(np.ndindex(blocked.shape)):
        sim.set_goal(0, (column + 0.5, row + 0.5), world)
    causes = np.full(blocked.size, "", "U8")
    events = run(sim, 0.1, "goal_unreachable")
    causes[events.world] = events.cause
    expected = np.where(blocked, "in_wall", np.where(reached, "", "shut_off"))
    assert (causes == expected.ravel()).all() and len(set(causes)) == 3


@pytest.mark.parametrize("driver", ["suggestion", "filter"])
@pytest.mark.parametrize("worlds", [None, 2])
def test_a_stuck_agent_names_the_one_in_its_way_until_that_is_gone(driver, worlds):
    robot = {**SELF, "driver": driver, "goal": [8, 0], "command": [0.5, 0]}
    agents = [{"name": "behind", "x": -0.6}, robot, {"name": "cart", "x": 2}]
    sim = simulation(agents, worlds=worlds, walls=[CORRIDOR])
    events = run(sim, 60, "stuck")
    assert [(e.a, e.b, e.cause) for e in events] == [(1, 2, "standing")] * (worlds or 1)
    assert 20 < events.time[0] < 28 and 20 <= events.value[0] < 21
    assert str(sim.troubles()[0]).endswith(": cart is in its way")
    sim.delete("cart")
    sim.step(30)
    assert not sim.troubles()


@pytest.mark.parametrize(("command", "blocker"), [([0.5, 0], WALL), ([0, 0], NOBODY)])
def test_a_commanded_agent_is_stuck_at_a_wall_or_for_no_reason(command, blocker):
    sim = simulation([{"goal": [6, 0], "command": command}], walls=[SHELF])
    assert run(sim, 30, "stuck").b.tolist() == [blocker]


@pytest.mark.parametrize("radius", [0.1, 0.4, 2.0, 10.0])
def test_an_agent_that_circles_is_stuck_once(radius):
    keys = {"goal": [40, 5], "command": [1, 1 / radius], "max_ang_vel": 10}
    sim = simulation([keys], integrator="exact")
    events = run(sim, 900, "stuck")
    assert len(events) == 1 and events.time[0] < max(30, 10 * 2 * math.pi * radius)
    assert [trouble.kind for trouble in sim.troubles()] == ["stuck"]


@pytest.mark.parametrize("swing", [0.2, 0.7, 3.0])
def test_an_agent_that_goes_to_and_fro_is_stuck(swing):
    sim, events = simulation([{"goal": [40, 0]}]), []
    while sim.time < 60:
        for v in (0.5, -0.5):
            sim.command([[v, 0]])
            events += list(run(sim, 2 * swing, "stuck"))
    assert len(events) == 1


@pytest.mark.parametrize("seed", range(5))
def test_an_agent_that_wanders_at_random_in_a_pen_is_stuck(seed):
    random = np.random.default_rng(seed)
    sim, times = simulation([{"goal": [40, 0], "model": "holonomic"}]), []
    while not times:
        x, y = random.uniform(-1.5, 1.5, 2) - (sim.state.x[0], sim.state.y[0])
        sim.drive([[x / 4, 0, y / 4]])
        times = run(sim, 4, "stuck").time.tolist()
        assert sim.time < 240


def test_a_long_winding_detour_is_headway():
    baffles = [[[-10 + 2 * (k % 2), k], [8 + 2 * (k % 2), k]] for k in range(-8, 10)]
    lid = [[-10, -9], [10, -9]]
    start = {**SELF, "y": -8.5, "goal": [0, -9.5]}
    walls = [*baffles, lid, [[-10, -9], [-10, 9]], [[10, -9], [10, 9]], room(12)]
    sim = simulation([start], walls=walls)
    events = sim.step(5000).events
    assert events.kind.tolist() == ["goal_reached"] and events.time[0] > 300


def test_arriving_creeping_pausing_and_having_no_goal_are_not_being_stuck():
    agents = [
        {**SELF, "goal": [1, 0]},
        {"y": 3, "goal": [50, 3], "command": [0.02, 0]},
        {"y": 6, "goal": [50, 6], "command": [-0.002, 0], "max_speed": 0.002},
        {"y": 9},
        {"y": 12, "goal": [50, 12]},
    ]
    sim = simulation(agents)
    for _ in range(5):
        for v, seconds in ((0, 18), (1, 1)):
            sim.command({4: (v, 0)})
            assert not len(run(sim, seconds, "stuck"))


def test_a_repeated_goal_does_not_hide_that_an_agent_stands():
    sim, count = simulation([{}]), 0
    assert not sim.agents.features
    for _ in range(50):
        sim.set_goal(0, (5, 0))
        count += len(run(sim, 1, "stuck"))
    assert count == 1


def test_more_stuck_agents_than_the_buffer_of_events_holds_are_each_reported_once():
    crowd = {"count": 20_000, "layout": "grid", "driver": "command", "goal_offset": [500, 0]}
    sim = simulation([], dt=5, crowds=[crowd])
    assert sorted(run(sim, 40, "stuck").a) == list(range(20_000))


def test_a_snapshot_goes_on_with_the_same_events_and_an_older_one_begins_to_watch():
    agents = [{"goal": [3, 0]}, {"y": -5, "goal": [40, 5], "command": [1, 1]}]
    sim = simulation(agents, walls=[SHELF])
    sim.step(150)
    snapshot = sim.snapshot()
    events = sim.step(600).events
    assert events.kind.tolist() == ["stuck", "stuck"]
    assert Simulation.from_snapshot(snapshot).step(600).events.tolist() == events.tolist()

    arrays = {n: a for n, a in snapshot.arrays.items() if not n.startswith("progress.")}
    older = Snapshot(sim.scenario, {**snapshot.meta, "enabled": []}, arrays)
    kinds = Simulation.from_snapshot(older).step(600).events.kind.tolist()
    assert kinds == ["goal_unreachable", "stuck", "stuck"]


def test_a_world_that_is_reset_is_watched_as_a_new_one():
    sim = simulation([{"goal": [3, 0]}], worlds=2, walls=[SHELF])
    first = sim.step(333).events
    sim.reset([1])
    again = sim.step(333).events
    assert again.world.tolist() == [1, 1]
    assert (again.step - 333).tolist() == first.step[first.world == 1].tolist()


@pytest.mark.parametrize("yaw", [0.0, 0.7])
def test_each_exit_from_the_map_is_reported(backend, yaw):
    def placed(u, v, speed):
        at = 1 + 2j + (u + 1j * v) * np.exp(1j * yaw)
        return {"x": at.real, "y": at.imag, "theta": yaw, "command": [speed, 0]}

    agents = [placed(0.55, 0.5, 1), placed(0.55, 1.5, -1), placed(-1.05, 2.5, 1), placed(0, 9, 1)]
    sim = simulation(agents, backend, map={"grid": np.zeros((3, 4)), "origin": [1, 2, yaw]})
    events = run(sim, 10, "left_map")
    assert events[["a", "step"]].tolist() == [(1, 6), (0, 35), (2, 51)]
