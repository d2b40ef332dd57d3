"""Crowds on an open floor. None has noise, and their seeds are fixed."""

from __future__ import annotations

from typing import Any

import numpy as np

from unisim_ros import Scenario, Simulation

Scene = dict[str, Any]


def ring(count: int) -> Scene:
    """Neighbours 1 m apart, each bound for the opposite side."""
    return {"crowds": [{"count": count, "layout": "circle", "spacing": 1.0}]}


def _block(columns: int, count: int, x: float, y: float) -> Scene:
    return {
        "count": count,
        "layout": "grid",
        "columns": columns,
        "spacing": 1.0,
        "center": [x, y],
        "goal_offset": [-2 * x, -2 * y],
    }


def blocks() -> Scene:
    """Two blocks of 50 that change places."""
    return {"crowds": [_block(5, 50, x, 0) for x in (-8, 8)]}


def crossing() -> Scene:
    """Four blocks of 25 that pass through one junction."""
    return {"crowds": [_block(5, 25, x, y) for x, y in ((-9, 0), (9, 0), (0, -9), (0, 9))]}


def random_crowd(count: int, seed: int = 0) -> Scene:
    return {"seed": seed, "crowds": [{"count": count, "layout": "random", "density": 0.25}]}


def mixed_radii(seed: int = 0) -> Scene:
    """100 agents of radius 0.15 to 0.6 m, at 0.25 per m^2."""
    crowds = [
        {"count": 25, "layout": "random", "area": [20, 20], "radius": radius}
        for radius in (0.6, 0.45, 0.3, 0.15)
    ]
    return {"seed": seed, "crowds": crowds}


def queue(count: int, response: str = "stop") -> Scene:
    """A line of agents that touch. All drive forward but the first, which stands."""
    agents = [{"x": -0.501 * k, "command": [1 if k else 0, 0]} for k in range(count)]
    return {"dt": 0.1, "contacts": {"response": response}, "agents": agents}


def run_home(sim: Simulation, limit: float) -> tuple[int, float]:
    """Steps until all are within their radius of their goals at once: how many are, and when."""
    radius = sim.agents.column("radius")
    while True:
        sim.step(round(0.5 / sim.dt))
        state = sim.state
        arrived = int((np.hypot(state.x - state.goal_x, state.y - state.goal_y) <= radius).sum())
        if arrived == len(radius) or sim.time >= limit:
            return arrived, sim.time


def wandering(
    count: int,
    backend: str = "cpu",
    threads: int | None = 1,
    goals: str = "random",
    **contacts: Any,
) -> Simulation:
    """Commanded agents at 0.25 per m^2, each with a speed up to 1 m/s and a turn of its own."""
    crowd = {
        "count": count,
        "layout": "random",
        "density": 0.25,
        "driver": "command",
        "goals": goals,
    }
    scenario = Scenario.from_dict({"dt": 0.1, "contacts": contacts, "crowds": [crowd]})
    sim = Simulation(scenario, backend, threads)
    sim.command(wandering_commands(count))
    return sim


def wandering_commands(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform((0, -1), (1, 1), (count, 2))


def avoiding(count: int, backend: str = "cpu", threads: int | None = 1) -> Simulation:
    """A random crowd under `orca`, with a range of 3 m, 10 neighbours and a horizon of 2 s."""
    avoidance = {"method": "orca", "range": 3, "max_neighbors": 10, "horizon": 2}
    scenario = Scenario.from_dict({"dt": 0.1, "avoidance": avoidance, **random_crowd(count)})
    return Simulation(scenario, backend, threads)
