"""Floors for the driver `fleet`, and a dispatcher that gives each robot its next goal."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from testbed.data import PUBLIC_DATA
from unisim_ros import Scenario, Simulation

Scene = dict[str, Any]
Cells = NDArray[np.bool_]  # which are free, with the top row first
NextGoal = Callable[[int, int], ArrayLike]  # from a robot's id and the goals that it has reached

LEAGUE = PUBLIC_DATA / "league/random-32-32-20"
WAREHOUSE = PUBLIC_DATA / "movingai/warehouse-10-20-10-2-1.map"


class Shift(NamedTuple):
    goals: NDArray[np.int64]  # that each robot has reached
    longest_idle: float  # s that any robot went without reaching one


def work(sim: Simulation, seconds: float, next_goal: NextGoal) -> Shift:
    """Runs the robots, and looks ten times a second for those that need a new goal."""
    goals, last, idle = np.zeros(len(sim.agents), np.int64), np.zeros(len(sim.agents)), 0.0
    for _ in range(round(10 * seconds)):
        events = sim.step(sim.scenario.steps_in(0.1)).events
        for id in events.a[events.kind == "goal_reached"].tolist() if len(events) else ():
            goals[id] += 1
            idle, last[id] = max(idle, sim.time - last[id]), sim.time
            sim.set_goal(id, next_goal(id, int(goals[id])))
    return Shift(goals, max(idle, sim.time - last.min()))


def read_cells(path: Any) -> Cells:
    return np.array([[cell == "." for cell in row] for row in path.read_text().split()[7:]])


def racks(columns: int, rows: int, margin: int) -> Cells:
    """Racks of 10 by 2 cells with aisles of one. `racks(10, 20, 25)` is MovingAI's warehouse."""
    rack = np.ones((3, 11), bool)
    rack[1:, 1:] = False
    floor = np.pad(
        np.tile(rack, (rows, columns)), ((0, 1), (margin - 1, margin)), constant_values=True
    )
    return np.pad(floor, 1)


def centres(cells: Cells, numbers: ArrayLike) -> NDArray[np.float64]:
    """(n, 2): those of the cells with these numbers, which count along the rows from the top."""
    rows, columns = np.divmod(numbers, cells.shape[1])
    return np.column_stack((columns + 0.5, len(cells) - rows - 0.5))


def on_cells(cells: Cells, starts: Any, goals: Any, **keys: Any) -> Scenario:
    """Robots of radius 0.35 m on cells of 1 m, with a wall round them."""
    height, width = cells.shape
    return Scenario.from_dict(
        {
            "map": {"grid": np.where(cells[::-1], 0, 100).tolist(), "resolution": 1},
            "walls": [_box(width, height)],
            "defaults": {"driver": "fleet", "radius": 0.35, "topics": False, **keys},
            "agents": [
                {"x": x, "y": y, "goal": goal}
                for (x, y), goal in zip(starts.tolist(), goals.tolist())
            ],
        }
    )


def random_goals(cells: Cells, count: int, seed: int = 0) -> tuple[Scenario, NextGoal]:
    """Each robot starts on a cell of its own, and its first goal is one too."""
    free, rng = centres(cells, np.flatnonzero(cells)), np.random.default_rng(seed)
    scenario = on_cells(cells, rng.permutation(free)[:count], rng.permutation(free)[:count])
    return scenario, lambda *_: free[rng.integers(len(free))]


def league(count: int) -> tuple[Scenario, NextGoal]:
    """The League of Robot Runners' instance with 100 or 200 robots."""
    cells = read_cells(LEAGUE.with_suffix(".map"))
    starts, errands = (
        centres(cells, np.loadtxt(f"{LEAGUE}_{count}.{kind}", np.int64)[1:])
        for kind in ("agents", "tasks")
    )
    scenario = on_cells(cells, starts, errands[:count], max_ang_vel=1.5708)
    return scenario, lambda id, done: errands[(done * count + id) % len(errands)]


def _box(width: float, height: float) -> list[list[float]]:
    return [[0, 0], [width, 0], [width, height], [0, height], [0, 0]]


def _drawn(walls: Any, trips: Any, keys: dict[str, Any]) -> Scene:
    agents = [{"x": x, "y": y, "goal": list(goal)} for (x, y), goal in trips]
    return {"walls": walls, "defaults": {"driver": "fleet", **keys}, "agents": agents}


def _both_ways(middle: float, count: int) -> list[Any]:
    places = [(side * (middle - 2.5), 1 + 1.8 * k) for side in (-1, 1) for k in range(count)]
    return [((middle + x, y), (middle - x, y)) for x, y in places]


def door(width: float, count: int = 4, **keys: Any) -> Scene:
    """Two rooms whose robots change sides through a door at x = 7, y = 4.73."""
    jambs = [[7, 0], [7, 4.73 - width / 2]], [[7, 4.73 + width / 2], [7, 8]]
    return _drawn([_box(14, 8), *jambs], _both_ways(7, count), keys)


def aisle(width: float, count: int = 4, **keys: Any) -> Scene:
    """The same through an aisle from x = 6 to x = 14, at y = 4."""
    blocks = [
        [[6, end], [6, 4 + side * width / 2], [14, 4 + side * width / 2], [14, end]]
        for end, side in ((0, -1), (8, 1))
    ]
    return _drawn([_box(20, 8), *blocks], _both_ways(10, count), keys)


def dead_end(width: float, count: int = 5, spacing: float = 0.8, **keys: Any) -> Scene:
    """Robots that stand in a dead end, and must get into the opposite order."""
    low, high, end = 3 - width / 2, 3 + width / 2, 7.5 + count * spacing
    wall = [[0, 0], [6, 0], [6, low], [end, low], [end, high], [6, high], [6, 6], [0, 6], [0, 0]]
    places = [(7 + k * spacing, 3) for k in range(count)]
    return _drawn([wall], zip(places, places[::-1]), keys)


def turned(scene: Scene, angle: float) -> Scene:
    """A drawn scene, turned and moved off all round numbers."""

    def moved(x: float, y: float) -> list[float]:
        cos, sin = math.cos(angle), math.sin(angle)
        return [x * cos - y * sin + 0.137, x * sin + y * cos - 0.291]

    agents = [
        {**a, **dict(zip("xy", moved(a["x"], a["y"]))), "theta": angle, "goal": moved(*a["goal"])}
        for a in scene["agents"]
    ]
    walls = [[moved(*point) for point in wall] for wall in scene["walls"]]
    return {**scene, "walls": walls, "agents": agents}
