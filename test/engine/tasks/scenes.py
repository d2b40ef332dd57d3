"""Small warehouses."""

import numpy as np

from test.engine.scenes import room
from unisim_ros import Scenario, Simulation


def station(name, x, y=0.0, **keys):
    return {"name": name, "x": x, "y": y, **keys}


def robot(x, y=0.0, **keys):
    return {"x": x, "y": y, "driver": "suggestion", **keys}


def job(pick, drop, time=0):
    return {"time": time, "pick": pick, "drop": drop}


ENDS = [station("a", 6, role="pick"), station("b", -6, role="drop")]


def warehouse(tasks, *agents, worlds=None, backend="cpu", first_world=0, **keys):
    """In a room of 16 m a side, unless there are other `walls`."""
    written = {"dt": 0.25, "walls": [room(8)], "agents": list(agents), "tasks": tasks, **keys}
    return Simulation(Scenario.from_dict(written), backend, 1, worlds, first_world=first_world)


def run(sim, seconds, *kinds):
    """The events of these kinds."""
    events = sim.step(round(seconds / sim.dt)).events
    return events[np.isin(events.kind, kinds)]


def distances(sim, x, y):
    return np.hypot(sim.state.x - x, sim.state.y - y)
