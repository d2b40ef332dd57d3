"""Adds up where a fleet loses time, for `unisim plot` and for the dashboard."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from unisim_ros.engine import Simulation
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.recording.analysis.worlds import ChosenWorld
from unisim_ros.scenario import AgentSpec, Scenario
from unisim_ros.scenario.schema.drivers import ON_LINES, TO_GOALS

PERIOD = 0.5  # s between samples
ACTIVITIES = ("driving", "waiting", "queueing", "loading", "idle")
LARGE_FLEET = 100  # agents among walls, whose paths no longer tell anything
_SLOW = 0.1  # of its speed limit, below which a robot without tasks waits
_MOST_ACROSS = 250  # cells
_MOST_PENDING = 200_000
_HALF = 2**30  # so that a cell's column and row fit into one number


def is_fleet(scenario: Scenario) -> bool:
    """Whether lost time is what a user wants to see of it."""
    groups = [*((a, 1) for a in scenario.agents), *((c.agent, c.count) for c in scenario.crowds)]
    if scenario.tasks or any(spec.driver == "fleet" and count for spec, count in groups):
        return True
    driving = sum(count for spec, count in groups if spec.driver in TO_GOALS and _is_robot(spec))
    return bool(scenario.map or scenario.walls) and driving >= LARGE_FLEET


def _is_robot(spec: AgentSpec) -> bool:
    return not spec.wander and spec.driver not in ON_LINES


class Cells(NamedTuple):
    """The squares in which time was lost."""

    centres: Floats  # (n, 2)
    seconds: Floats  # of all robots together


class HotSpot(NamedTuple):
    x: float
    y: float
    seconds: float
    station: str | None  # if one is near
    queue: bool  # whether most of it was lost in the queue for that station, wherever that is

    def __str__(self) -> str:
        near = (
            f", {'queueing for' if self.queue else 'near'} {self.station}" if self.station else ""
        )
        return f"{self.seconds:,.0f} s lost at ({self.x:g}, {self.y:g}){near}"


class LostTime:
    """A robot on its way loses what it falls short of its top speed, and one in a queue all of it.

    The grid's squares have the `side` in m, and one has its corner at `origin`.
    """

    def __init__(self, sim: Simulation, world: int | None = None) -> None:
        self._sim, self._world = sim, ChosenWorld(sim, world)
        self.period = max(1, round(PERIOD / sim.dt))  # steps
        scenario, agents = sim.scenario, sim.agents
        self.origin = np.array(scenario.map.origin[:2] if scenario.map else (0.0, 0.0))
        starts = np.column_stack((agents.scene.fleet.x, agents.scene.fleet.y))
        extent = np.ptp(starts, axis=0).max() if len(starts) else 0.0
        radius = float(np.median(agents.radius)) if len(agents) else AgentSpec.radius
        self.side = _round_number(max(1.5 * radius, extent / _MOST_ACROSS))
        self.samples = 0
        self._keys, self._seconds = [np.empty(0, np.int64)], [np.empty(0)]
        self._pending = 0
        self._queued: Counter[tuple[int, int]] = Counter()  # samples, by square and station

    def sample(self, rows: np.ndarray | slice = slice(None)) -> list[int]:
        """Call it every `period` steps. Returns how many of the rows do each of `ACTIVITIES`."""
        sim, of = self._sim, self._world.of
        state, top = sim.state, of(sim.parameter("max_speed"))[rows]
        x, y = of(state.x)[rows], of(state.y)[rows]
        share = np.hypot(of(state.v), of(state.lateral))[rows] / np.maximum(top, 1e-9)
        if sim.scenario.tasks:
            activity = (doing := of(sim.activities())[rows])["activity"]
        else:
            left = np.hypot(of(state.goal_x)[rows] - x, of(state.goal_y)[rows] - y)
            under_way = left > of(sim.parameter("goal_tolerance"))[rows]
            activity = np.select([~under_way, share > _SLOW], ["idle", "driving"], "waiting")
            activity[~np.isin(state.id[rows], sim.agents.ids_where(_is_robot))] = ""
        driving, waiting, queueing, *_ = masks = [activity == name for name in ACTIVITIES]
        lost = np.where(queueing, 1.0, (driving | waiting) * (1 - share))
        some = lost > 0.01
        column, row = (
            np.floor((values[some] - start) / self.side).clip(-_HALF, _HALF - 1).astype(np.int64)
            for values, start in zip((x, y), self.origin)
        )
        self._keys.append((column + _HALF) << 31 | row + _HALF)
        self._seconds.append(lost[some] * (self.period * sim.dt))
        if queueing.any():
            squares = self._keys[-1][queueing[some]].tolist()
            self._queued.update(zip(squares, doing["station"][queueing].tolist()))
        self.samples += 1
        self._pending += len(column) + 50
        if self._pending > _MOST_PENDING:
            self.cells()
        return [int(np.count_nonzero(mask)) for mask in masks]

    def cells(self) -> Cells:
        keys, which = np.unique(np.concatenate(self._keys), return_inverse=True)
        seconds = np.bincount(which, np.concatenate(self._seconds), len(keys)).astype(np.float64)
        self._keys, self._seconds, self._pending = [keys], [seconds], 0
        return Cells(self._centres(keys), seconds)

    def _centres(self, keys: np.ndarray) -> Floats:
        indices = np.column_stack((keys >> 31, keys & 2**31 - 1)) - _HALF
        return np.asarray(self.origin + (indices + 0.5) * self.side)

    def _station_of(self, middle: Floats, reach: float, total: float) -> tuple[str | None, bool]:
        """As in `HotSpot`, for a block of squares that has lost `total` seconds."""
        tasks = self._sim.scenario.tasks
        if not (tasks and tasks.stations):
            return None, False
        keys, stations = np.array(list(self._queued), np.int64).reshape(-1, 2).T
        within = np.abs(self._centres(keys) - middle).max(axis=1) < reach
        queued = np.bincount(stations, within * np.array(list(self._queued.values())), minlength=1)
        if queued.max() * self.period * self._sim.dt > total / 2:
            return tasks.stations[queued.argmax()].name, True
        gap, name = min((math.dist((s.x, s.y), middle), s.name) for s in tasks.stations)
        return name if gap < 3 * reach else None, False

    def hot_spots(self, count: int = 3) -> list[HotSpot]:
        """The blocks of five by five squares that have lost most, each at its worst square."""
        (centres, seconds), found, reach = self.cells(), [], 2.5 * self.side
        for _ in range(count):
            if not len(seconds):
                break
            tops = centres[np.argsort(-seconds, kind="stable")[:50]]
            within = np.abs(centres - tops[:, None]).max(axis=2) < reach
            best = int((within @ seconds).argmax())
            x, y = centres[np.where(within[best], seconds, -1).argmax()].tolist()
            total = float(seconds[within[best]].sum())
            found.append(HotSpot(x, y, total, *self._station_of(tops[best], reach, total)))
            apart = np.abs(centres - tops[best]).max(axis=1) > 2 * reach
            centres, seconds = centres[apart], seconds[apart]
        return found


def full_scale(seconds: Floats) -> float:
    """The loss that gets the strongest colour. One stuck robot must not hide the rest."""
    if not len(seconds):
        return 1.0
    worst = np.sort(seconds)[::-1]
    return max(float(worst[min(len(worst) // 200, 10)]), 1.0)


def _round_number(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))
