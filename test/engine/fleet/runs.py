"""What the tests of the driver `fleet` share."""

import numpy as np

from unisim_ros import Scenario, Simulation

RECTANGLE = [[0.5, 0.3], [-0.5, 0.3], [-0.5, -0.3], [0.5, -0.3]]


def start(scene, backend="cpu", **more):
    return Simulation(Scenario.from_dict(scene), backend, threads=1, **more)


def arrive(sim, seconds, count=None):
    """Steps until that many goals are reached, or all. No contact may happen."""
    count = int(np.isfinite(sim.state.goal_x).sum()) if count is None else count
    end = sim.time + seconds
    while sim.goals_reached < count and sim.time < end:
        sim.step(20)
    assert (sim.goals_reached, sim.collision_count) == (count, 0)


def off_goal(sim):
    state = sim.state
    return np.hypot(state.x - state.goal_x, state.y - state.goal_y)


def track(sim, seconds, agent=0):
    """(steps, 3): x, y and v after each step."""
    rows = []
    for _ in range(sim.scenario.steps_in(seconds)):
        sim.step()
        rows.append([sim.state.x[agent], sim.state.y[agent], sim.state.v[agent]])
    return np.array(rows)
