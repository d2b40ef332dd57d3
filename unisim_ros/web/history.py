"""The recent past of a run, in bounded memory: logs of events, trails and samples for plots."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unisim_ros.engine import COLLISION, EVENT, Simulation, StepResult, joined
from unisim_ros.engine.inputs import Input, Reset, Restore, Teleport
from unisim_ros.recording.analysis.lost_time import LostTime, is_fleet

MAX_COLLISIONS, MAX_EVENTS = 100, 30  # the latest are listed
TRAIL_SAMPLES, TRAIL_SPACING = 32, 0.2  # s of simulated time
TRAIL_GAP = 2.5  # spacings between two samples, beyond which the way between them is unknown
MAX_TRAIL_POINTS = 1_000_000
PLOT_SAMPLES, PLOT_SPACING = 200, 0.1
PLOTTED = ("speed", "slip_angle", "energy", "time_to_collision")
SMALL_FLEET = (
    200  # agents, up to which trails miss no sample and plots reach back before a selection
)
_MAX_UNREAD = 1_000_000  # agent steps


def _spacing(sim: Simulation) -> float:
    return sim.scenario.steps_in(TRAIL_SPACING) * sim.dt


class Past(NamedTuple):
    """What came before a jump in a recording."""

    results: Sequence[StepResult]  # those with a collision or an event
    names: Mapping[int, str]  # of the agents that were spawned, by id


class Log:
    """The latest `capacity` records of one field of the steps' results.

    Making a result's records costs as much as a small step and most are never listed, so results
    wait until the log is read.
    """

    def __init__(self, field: str, dtype: np.dtype, capacity: int) -> None:
        self._field, self._capacity = field, capacity
        self._records = np.empty(0, dtype)
        self.unread: list[StepResult] = []
        self.names: Mapping[int, str] = {}  # of agents that the simulation may have forgotten

    def read(self) -> np.ndarray:
        """Oldest first."""
        found, capacity = [], self._capacity
        while self.unread and capacity:
            if len(records := getattr(self.unread.pop(), self._field)):
                found.append(np.array(np.asarray(records)[-capacity:]))
                capacity -= len(found[-1])
        self.unread.clear()
        if found:
            self._records = joined([self._records, *reversed(found)], found[0])[-self._capacity :]
        return self._records

    def clear(self) -> None:
        self._records, self.unread, self.names = self._records[:0], [], {}


class History:
    def __init__(self) -> None:
        self.collisions = Log("collisions", COLLISION, MAX_COLLISIONS)
        self.events = Log("events", EVENT, MAX_EVENTS)
        self.collided_at = -math.inf  # `time.monotonic()` of the latest collision
        self.watched = False  # a viewer is there
        self._trail: deque[tuple[float, np.ndarray, np.ndarray]] = deque(maxlen=TRAIL_SAMPLES)
        self._plots: deque[tuple[float, np.ndarray, np.ndarray]] = deque(maxlen=PLOT_SAMPLES)
        self.lost: LostTime | None = None  # of a fleet
        self._sim: Simulation | None = None
        self._count = 0  # of collisions

    def follow(self, sim: Simulation, past: Past | None = None) -> None:
        self.close()
        self._sim = sim
        self._clear()
        for log in (self.collisions, self.events):
            if past:
                log.unread, log.names = list(past.results), past.names
        sim.step_listeners.append(self._stepped)
        sim.input_listeners.append(self._applied)

    def close(self) -> None:
        if self._sim is not None:
            self._sim.step_listeners.remove(self._stepped)
            self._sim.input_listeners.remove(self._applied)
        self._sim = None

    def sample_trails(self, sim: Simulation) -> None:
        """Only if enough simulated time has passed; and so for the plots."""
        now, ids = sim.time, sim.agents.ids
        if not self._trail or now - self._trail[-1][0] >= TRAIL_SPACING - 1e-9:
            state = sim.state
            self._trail.append((now, ids, np.column_stack((state.x, state.y, state.z))))
            oldest = now - TRAIL_SAMPLES * _spacing(sim)
            while self._trail and (
                len(self._trail) * len(ids) > MAX_TRAIL_POINTS or self._trail[0][0] < oldest
            ):
                self._trail.popleft()

    def sample_plots(self, sim: Simulation, selected: Iterable[int]) -> None:
        now, ids = sim.time, sim.agents.ids
        if len(ids) > SMALL_FLEET:
            ids = np.array(sorted(set(selected)), np.int64)
            ids = ids[sim.agents.contains(ids)]
        if len(ids) and (not self._plots or now - self._plots[-1][0] >= PLOT_SPACING - 1e-9):
            rows = np.asarray(sim.telemetry())[sim.agents.index_of(ids)]
            self._plots.append((now, ids, np.column_stack([rows[name] for name in PLOTTED])))

    def trails(self, ids: np.ndarray) -> np.ndarray:
        """(agents, samples, 3), oldest first, with NaN before an agent came or was teleported."""
        points = np.full((len(ids), len(self._trail), 3), np.nan)
        seen = None
        for k, (_, known, positions) in enumerate(self._trail):
            if not len(known):
                continue
            if known is not seen:
                seen, rows = known, np.searchsorted(known, ids).clip(0, len(known) - 1)
                absent = np.flatnonzero(known[rows] != ids)
            points[:, k] = positions.take(rows, axis=0)
            if len(absent):
                points[absent, k] = np.nan
        return points

    def trail_gaps(self, sim: Simulation) -> np.ndarray:
        """(samples,): whether some were missed after each, as happens to a fleet in a hurry."""
        return np.diff([*(at for at, _, _ in self._trail), sim.time]) > TRAIL_GAP * _spacing(sim)

    def plot(self, id: int) -> np.ndarray:
        """(samples, 5): the time, and then PLOTTED."""
        table, seen, row = [], None, None
        for at, ids, values in self._plots:
            if ids is not seen:
                seen, row = ids, next(iter(np.flatnonzero(ids == id)), None)
            if row is not None:
                table.append([at, *values[row].tolist()])
        return np.reshape(table, (-1, 1 + len(PLOTTED)))

    def _stepped(self, result: StepResult) -> None:
        sim = self._sim
        assert sim is not None
        if self.watched and len(sim.agents) <= SMALL_FLEET:
            self.sample_trails(sim)
        if self.lost and sim.steps % self.lost.period == 0:
            self.lost.sample()
        self.events.unread.append(result)
        if sim.collision_count != self._count:
            self._count, self.collided_at = sim.collision_count, time.monotonic()
            self.collisions.unread.append(result)
        for log in (self.collisions, self.events):
            if len(log.unread) * (len(sim.agents) + 1000) > _MAX_UNREAD:
                log.read()

    def _applied(self, change: Input) -> None:
        if isinstance(change, Reset | Restore):
            self._clear()
        elif isinstance(change, Teleport):
            for _, ids, positions in self._trail:
                positions[ids == change.id] = np.nan

    def _clear(self) -> None:
        for kept in (self.collisions, self.events, self._trail, self._plots):
            kept.clear()
        self._count = self._sim.collision_count if self._sim else 0
        self.collided_at = -math.inf
        self.lost = LostTime(self._sim) if self._sim and is_fleet(self._sim.scenario) else None
