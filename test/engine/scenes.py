"""Small worlds for the engine's tests."""

import numpy as np

from unisim_ros import Scenario, Simulation

BOX = [[0.5, 0.2], [-0.5, 0.2], [-0.5, -0.2], [0.5, -0.2]]
FAST = {"max_speed": 1e9, "max_ang_vel": 1e9}


def simulate(backend, agents, *, dt=0.1, command_timeout=0.0, **keys):
    """Agents have no speed limits unless they say so. Contact keys need no mapping round them."""
    names = ("continuous", "response", "wall_response", "near_miss", "max_contacts")
    contacts = {name: keys.pop(name) for name in names if name in keys}
    written = {"dt": dt, "defaults": FAST, "agents": agents, "contacts": contacts, **keys}
    return Simulation(Scenario.from_dict(written), backend, command_timeout=command_timeout)


def agent(x=0.0, y=0.0, theta=0.0, v=0.0, omega=0.0, **keys):
    return {"x": x, "y": y, "theta": theta, "command": [v, omega], **keys}


def scattered(random, count, side, radii=(0.1, 0.5), speed=1.0, turn=1.0):
    """Discs anywhere in a square, overlapping or not, with standing commands."""
    low, high = [0, 0, -np.pi, -speed, -turn, radii[0]], [side, side, np.pi, speed, turn, radii[1]]
    rows = random.uniform(low, high, (count, 6)).tolist()
    return [agent(*row[:5], radius=row[5]) for row in rows]


def spaced(random, columns, spacing, **ranges):
    """The same on a square lattice about the origin."""
    agents = scattered(random, columns**2, 1.0, **ranges)
    for place, own in enumerate(agents):
        own["x"], own["y"] = ((k - (columns - 1) / 2) * spacing for k in divmod(place, columns))
    return agents


def polygon(random, reach):
    """A convex footprint whose corners lie on an ellipse."""
    count = random.integers(3, 8)
    angles = (np.arange(count) + random.uniform(0, 0.6, count)) * 2 * np.pi / count
    width = random.uniform(0.3, 1.0)
    return (reach * np.column_stack((np.cos(angles), width * np.sin(angles)))).tolist()


def room(half):
    return [[-half, -half], [half, -half], [half, half], [-half, half], [-half, -half]]


def points(sim):
    return sim.state.x + 1j * sim.state.y


def pairs(records):
    return list(zip(records.a.tolist(), records.b.tolist()))


def of_kind(result, kind):
    return result.events[result.events.kind == kind]


def everything(sim):
    """All that a simulation remembers, in a form that compares."""
    snapshot = sim.snapshot()
    return snapshot.meta, {name: array.tobytes() for name, array in snapshot.arrays.items()}


def reported(*results):
    """The collisions and other events of some runs of steps, in a form that compares."""
    collisions = [row for result in results for row in result.collisions.tolist()]
    return collisions, [row for result in results for row in result.events.tolist()]
