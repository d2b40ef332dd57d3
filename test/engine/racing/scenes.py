"""Small circuits and single vehicles."""

import numpy as np

from unisim_ros import Scenario, Simulation

G = 9.81
RADIUS, WIDTH = 60.0, 12.0
FREE = {"rolling_friction": 0, "drag_area": 0, "mass": 1000, "power": 1e9, "grip": 1.0}


def ring(radius=RADIUS):
    """Counter-clockwise about the origin, from (radius, 0)."""
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    return {"points": (radius * np.c_[np.cos(angles), np.sin(angles)]).tolist(), "width": WIDTH}


def race(count=6, laps=2, backend="cpu", worlds=None, first_world=0, keys=None, **written):
    crowds = [{"count": count, "driver": "racer", **(keys or {})}] if count else []
    given = {"track": ring(), "race": {"laps": laps}, "crowds": crowds, **written}
    return Simulation(Scenario.from_dict(given), backend, None, worlds, first_world=first_world)


def vehicle(dynamics, backend="cpu", terrain=(), dt=0.01, **keys):
    limits = {"max_speed": 1000, "max_accel": 1000, "max_ang_vel": 100}
    agent = {"model": "bicycle", "l_f": 1.2, "l_r": 1.5, **limits, **keys}
    agents = [{**agent, "dynamics": {**FREE, **dynamics}}]
    return Simulation(Scenario.from_dict({"dt": dt, "agents": agents, "terrain": terrain}), backend)


def events_until_over(sim):
    found = []
    while not np.all(sim.race_over()):
        found.append(sim.step(20).events)
    return np.concatenate(found).view(np.recarray)
