"""Measures how well a planner drove: time to goal, path length, least clearance and jerk."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from unisim_ros.engine import Simulation, StepResult
from unisim_ros.engine.inputs import Act, Command, Desire, Goal, Input, Reset, Restore, Teleport
from unisim_ros.engine.scripts.inputs import Fire

REACH = 10.0  # m, beyond which clearance is not measured
UNITS = {"time_to_goal": "s", "path_length": "m", "least_clearance": "m", "jerk": "m/s^3"}


@dataclass(frozen=True)
class _Totals:
    time: float  # s
    path: float  # m
    squared_jerk: float  # the sum over `samples` steps
    samples: int


class _Drive:
    """One agent's totals so far, and those at its arrival."""

    def __init__(self) -> None:
        self.positions: deque[complex] = deque(maxlen=4)
        self.totals = _Totals(0.0, 0.0, 0.0, 0)
        self.arrival: _Totals | None = None
        self.has_goal = False
        self.clearance = math.inf

    def move(self, position: complex, time: float, dt: float) -> None:
        seen, totals = self.positions, self.totals
        path = totals.path + (abs(position - seen[-1]) if seen else 0.0)
        seen.append(position)
        whole = len(seen) == 4
        jerk = abs(seen[3] - 3 * seen[2] + 3 * seen[1] - seen[0]) / dt**3 if whole else 0.0
        self.totals = _Totals(time, path, totals.squared_jerk + jerk**2, totals.samples + whole)


class DrivenAgents:
    """Notes the agents that are commanded from outside, and not by a trigger or a plugin."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.names: dict[int, str] = {}  # by id
        self._fired_at = -1  # a tick; a trigger's commands come after all from outside
        sim.input_listeners.append(self._applied)

    def _applied(self, change: Input) -> None:
        sim = self._sim
        if isinstance(change, Fire):
            self._fired_at = sim.ticks
        elif isinstance(change, Command | Act | Desire) and self._fired_at != sim.ticks:
            for id in set(np.ravel(change.ids).tolist()) - self.names.keys():
                if sim.agents.spec(id).driver != "plugin":
                    self.names[id] = sim.agents.name_of(id)


class Metrics:
    """Watches the agents of these `ids` from now on, in a single world."""

    def __init__(self, sim: Simulation, ids: list[int]) -> None:
        self._sim, self._drives = sim, {id: _Drive() for id in ids}
        self._look()
        sim.input_listeners.append(self._applied)
        sim.step_listeners.append(self._stepped)

    def values(self) -> dict[str, float | None]:
        """By the names in `UNITS`. None stands for what the run does not show.

        Path and jerk count until an agent reaches its last goal. Of several agents, it gives the
        last arrival, the mean path, the least clearance, and the root mean square of all jerks.
        """
        drives = list(self._drives.values())
        totals = [drive.arrival or drive.totals for drive in drives]
        arrivals = [d.arrival.time if d.arrival else math.inf for d in drives if d.has_goal]
        samples = sum(each.samples for each in totals)
        found = (
            max(arrivals, default=math.inf),
            sum(each.path for each in totals) / len(totals) if totals else math.inf,
            min((max(drive.clearance, 0.0) for drive in drives), default=math.inf),
            math.sqrt(sum(each.squared_jerk for each in totals) / samples) if samples else math.inf,
        )
        return {name: value if value < math.inf else None for name, value in zip(UNITS, found)}

    def _applied(self, change: Input) -> None:
        if isinstance(change, Goal) and change.id in self._drives:
            self._drives[change.id].arrival = None
        elif isinstance(change, Teleport) and change.id in self._drives:
            self._drives[change.id].positions.clear()
            self._drives[change.id].positions.append(complex(change.x, change.y))
        elif isinstance(change, Reset | Restore):
            for drive in self._drives.values():
                drive.positions.clear()

    def _look(self) -> None:
        sim, ids = self._sim, np.array(list(self._drives), np.int64)
        if not len(ids := ids[sim.agents.contains(ids)]):
            return
        state, gaps = sim.state, sim.clearance(REACH)
        for id, row in zip(ids.tolist(), sim.agents.index_of(ids).tolist()):
            drive = self._drives[id]
            drive.move(complex(state.x[row], state.y[row]), sim.ticks * sim.dt, sim.dt)
            drive.has_goal |= math.isfinite(state.goal_x[row])
            drive.clearance = min(drive.clearance, float(gaps[row]))

    def _stepped(self, result: StepResult) -> None:
        self._look()
        for id in self._drives.keys() & {*result.collisions["a"], *result.collisions["b"]}:
            self._drives[id].clearance = 0.0
        arrivals = result.events[result.events["kind"] == "goal_reached"]
        for id in self._drives.keys() & set(arrivals["a"]):
            self._drives[id].arrival = self._drives[id].totals
