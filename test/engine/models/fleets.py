"""Agents of each model, and what the tests read of them."""

import numpy as np

from unisim_ros import Scenario, Simulation

G = 9.81
KINDS = {
    "unicycle": {"control": "acceleration"},
    "substepped": {"substeps": 3},
    "holonomic": {"model": "holonomic"},
    "pushed": {"model": "holonomic", "control": "acceleration"},
    "bicycle": {"model": "bicycle"},
    "drone": {"model": "drone", "z": 0.1},
}
FIELDS = ["x", "y", "z", "theta", "v", "omega", "lateral"]
FIELDS += ["vz", "roll", "pitch", "roll_rate", "pitch_rate", "steer"]


def fleet(backend, *agents, worlds=None, **keys):
    return Simulation(Scenario.from_dict({"agents": list(agents), **keys}), backend, worlds=worlds)


def drone(**keys):
    return {"model": "drone", "z": 100, **keys}


def values(sim):
    """(..., agents, FIELDS)."""
    return np.stack([getattr(sim.state, name) for name in FIELDS], axis=-1)


def velocity(sim):
    """In the world's frame, as x + iy."""
    return (sim.state.v + 1j * sim.state.lateral) * np.exp(1j * sim.state.theta)
