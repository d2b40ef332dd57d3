"""Small roads for the tests."""

import numpy as np

from unisim_ros import Scenario, Simulation

CAR = [[2.25, 0.9], [-2.25, 0.9], [-2.25, -0.9], [2.25, -0.9]]


def straight(lanes=1, length=3000):
    """Along +x, with lane 0 on y = 0."""
    middle = 1.75 * (lanes - 1)
    return {"center": [[0, middle], [length, middle]], "lanes": lanes}


def circle(radius, count=60):
    angle = np.arange(count) * 2 * np.pi / count
    return (radius * np.column_stack((np.cos(angle), np.sin(angle)))).tolist()


def figure_of_eight(size, count=200):
    angle = (np.arange(count) + 0.5) * 2 * np.pi / count + 1
    return (size * np.column_stack((np.sin(angle), np.sin(2 * angle) / 2))).tolist()


def car(at, speed, index=0, **keys):
    lane = {"at": at, "index": index, "speed": speed, "start_speed": speed, "overtakes": False}
    return {"driver": "lane", "lane": {**lane, **keys}}


def simulation(road, *agents, backend="cpu", worlds=None, **keys):
    scenario = Scenario.from_dict({"roads": [road] if road else [], "agents": list(agents), **keys})
    return Simulation(scenario, backend=backend, worlds=worlds)


def run(sim, seconds):
    """The kinds and values of the events of that time, in which nothing may touch."""
    result = sim.step(sim.scenario.steps_in(seconds))
    assert not len(result.collisions)
    return list(zip(result.events.kind.tolist(), result.events.value.tolist()))


def history(sim, seconds, *names):
    """For each of these columns of the state, (steps, agents)."""
    states = []
    for _ in range(sim.scenario.steps_in(seconds)):
        assert not len(sim.step().collisions)
        states.append([np.array(getattr(sim.state, name)) for name in names])
    return np.swapaxes(states, 0, 1)
