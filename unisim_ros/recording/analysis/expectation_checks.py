"""One check for each kind of expectation. `Judge` feeds them a run's steps and inputs."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from itertools import islice
from typing import Any

import numpy as np

from unisim_ros.engine import NEVER, NOBODY, Simulation, StepResult, describe_troubles
from unisim_ros.engine import WALL as WALL_ID
from unisim_ros.engine.inputs import Goal, Input, Restore, Spawn
from unisim_ros.engine.scripts.inputs import ActionRefusal
from unisim_ros.recording.agent_names import involving, present
from unisim_ros.recording.analysis.worlds import ChosenWorld
from unisim_ros.recording.errors import RecordingError
from unisim_ros.scenario.schema.expectations import WALL, Expectation
from unisim_ros.scenario.schema.triggers import EVENTS

ROUNDING = 1e-9  # s: a deadline that is a whole number of steps includes the last of them


class Check(ABC):
    """One expectation. What it has seen stays seen, through any reset."""

    def __init__(self, sim: Simulation, expectation: Expectation, world: ChosenWorld) -> None:
        self.sim, self.expectation, self.world = sim, expectation, world
        self.names = expectation.agents or ()
        self.deadline = math.inf if expectation.by is None else expectation.by + ROUNDING
        self.never_seen = set(self.names)
        self.ids = np.empty(0, np.int64)  # of those of `names` that are there now
        self.cause = "absence"
        self.bodies: tuple[str, ...] = ()
        self.agents_changed()
        self.begin()

    def agents_changed(self) -> None:
        found = present(self.sim, self.names) | ({WALL: WALL_ID} if WALL in self.names else {})
        self.never_seen -= found.keys()
        self.ids = np.array(list(found.values()), np.int64)

    def involving(self, records: np.ndarray) -> np.ndarray:
        records = self.world.among(records)
        return involving(records, self.ids) if self.names else records

    def describe(self, collision: Any) -> str:
        a, b = (self.sim.agents.name_of(int(collision[side])) for side in "ab")
        return f"{a} and {b} collided at {collision['time']:.3f} s (step {collision['step']})"

    def blame(self, cause: str, *ids: Any) -> None:
        names = (self.sim.agents.name_of(int(id)) for id in ids if id != NOBODY)
        self.cause, self.bodies = cause, tuple(sorted(names))

    def is_final(self) -> bool:
        """Whether no later step can change whether it is met."""
        return self.cause != "absence" or self.sim.time > self.deadline

    def miss(self) -> tuple[str, tuple[str, ...]]:
        """The `cause` and `bodies` of its `Miss`."""
        return self.cause, self.bodies

    @abstractmethod
    def begin(self) -> None:
        """Looks at the world as it is when judging begins."""

    def applied(self, change: Input) -> None:  # noqa: B027
        """After each input. Most checks need nothing here."""

    @abstractmethod
    def stepped(self, result: StepResult) -> None:
        """After each step."""

    @abstractmethod
    def conclude(self) -> tuple[bool, str]:
        """Whether it was met, and what was seen."""


class _NoCollision(Check):
    def begin(self) -> None:
        self._count, self._first = 0, ""

    def stepped(self, result: StepResult) -> None:
        if len(result.collisions) and len(found := self.involving(result.collisions)):
            self._count += len(found)
            if not self._first:
                self._first = self.describe(found[0])
                self.blame("contact", found[0]["a"], found[0]["b"])

    def conclude(self) -> tuple[bool, str]:
        more = f", the first of {self._count:,} collisions" if self._count > 1 else ""
        return not self._count, (self._first or "there was none") + more


class _Collision(Check):
    def begin(self) -> None:
        since = f" after {self.sim.time:.3f} s, when judging began" if self.sim.ticks else ""
        self._time, self._what = math.inf, f"they did not collide{since}"

    def stepped(self, result: StepResult) -> None:
        all_pairs = self.world.among(result.collisions)
        if len(all_pairs):
            found = all_pairs[np.isin(all_pairs["a"], self.ids) & np.isin(all_pairs["b"], self.ids)]
            if len(found) and found[0]["time"] < self._time:
                self._time, self._what = found[0]["time"], self.describe(found[0])

    def is_final(self) -> bool:
        return self._time < math.inf or super().is_final()

    def conclude(self) -> tuple[bool, str]:
        return bool(self._time < math.inf and self._time <= self.deadline), self._what


class _Clearance(Check):
    """Gaps are measured at the end of each step. Any contact fails, a wall's too."""

    def begin(self) -> None:
        if self.sim.worlds is not None and not self.names:
            raise RecordingError(f'in a batch, "{self.expectation.title}" needs "agents"')
        self._least, self._where, self._contact = math.inf, "", ""
        self._reach = min((self.expectation.at_least or 0.0) + 2.0, 1e9)

    def stepped(self, result: StepResult) -> None:
        sim = self.sim
        if len(result.collisions) and not self._contact:
            found = self.involving(result.collisions)
            self._contact = self.describe(found[0]) if len(found) else ""
            if len(found) and not self.is_final():
                self.blame("contact", found[0]["a"], found[0]["b"])
        pair, ids = "", []
        if not self.names:
            gap = sim.min_clearance
        else:
            near = self.world.of(sim.proximity(self._reach))[sim.agents.index_of(self.ids)]
            gap = near["clearance"].min(initial=math.inf)
            if gap < self._least:
                worst = near[near["clearance"].argmin()]
                ids = [int(worst[side]) for side in ("id", "nearest")]
                pair = f" between {' and '.join(map(sim.agents.name_of, ids))}"
        if gap < (self.expectation.at_least or 0.0) and not self.is_final():
            self.blame("gap", *ids)
        if gap < self._least:
            # The engine's least gap covers all earlier steps, so the first one seen may be older.
            when = "at" if self.names or self._least < math.inf else "by"
            self._least, self._where = gap, f"{pair} {when} {sim.time:.3f} s (step {sim.steps})"

    def conclude(self) -> tuple[bool, str]:
        if self._contact:
            return False, self._contact
        if self._least == math.inf:
            return True, "no other body came near"
        enough = bool(self._least >= (self.expectation.at_least or 0.0))
        return enough, f"the least gap was {self._least:.4g} m{self._where}"


class _Goals(Check):
    """An agent must reach the last goal that it was given before the deadline."""

    def begin(self) -> None:
        state, agents = self.sim.state, self.sim.agents
        rows = np.flatnonzero(np.isfinite(self.world.of(state.goal_x))).tolist()
        self._waiting = dict.fromkeys(self.names or (agents.names[row] for row in rows))
        self._latest = -math.inf
        self._have_arrived: set[str] = set()
        self._known = agents.ids
        self._at_deadline: str | None = None
        self._nearest = np.full(len(agents), math.inf)  # to each one's goal, m
        if self.sim.ticks:
            self._catch_up()

    def _catch_up(self) -> None:
        """With the goals that were given and reached in steps that this check has not seen."""
        sim, now = self.sim, self.sim.snapshot()
        goals, arrivals = (self.world.of(now.arrays[name]) for name in ("goal_x", "arrived_at"))
        for row in np.flatnonzero(np.isfinite(goals)).tolist():
            name, age = sim.agents.names[row], int(arrivals[row])
            if name not in self._have_arrived and not self.names and sim.time < self.deadline:
                self._waiting[name] = None
            if age != NEVER:
                self._arrived(name, max(0, sim.steps - (now.meta["age"] - age)) * sim.dt)

    def _arrived(self, name: str, time: float) -> None:
        if time <= self.deadline and name in self._waiting:
            del self._waiting[name]
            self._have_arrived.add(name)
            self._latest = max(self._latest, time)

    def applied(self, change: Input) -> None:
        agents = self.sim.agents
        if isinstance(change, Restore):
            self._catch_up()
        if isinstance(change, Goal) and self.world.is_in(change.world):
            name = agents.name_of(change.id)
            if self.sim.time < self.deadline:
                self._nearest[self._known == change.id] = math.inf
        elif isinstance(change, Spawn) and change.agent.goal is not None:
            name = agents.name_of(agents.ids[-1])
        else:
            return
        if self.sim.time < self.deadline and (not self.names or name in self.names):
            self._waiting[name] = None

    def _measure(self) -> None:
        state = self.sim.state
        if state.id is not self._known:
            kept = dict(zip(self._known.tolist(), self._nearest.tolist()))
            self._known = state.id
            self._nearest = np.array([kept.get(id, math.inf) for id in state.id.tolist()])
        x, y, goal_x, goal_y = map(self.world.of, (state.x, state.y, state.goal_x, state.goal_y))
        np.fmin(self._nearest, np.hypot(goal_x - x, goal_y - y), out=self._nearest)

    def _how_near(self) -> str:
        """Of the first that is still there and has a goal."""
        nearest = dict(zip(self._known.tolist(), self._nearest.tolist()))
        for name, id in present(self.sim, list(islice(self._waiting, 5))).items():
            if (distance := nearest.get(id, math.inf)) < math.inf:
                tolerances = self.world.of(self.sim.parameter("goal_tolerance"))
                tolerance = tolerances[self.sim.agents.index_of([id])[0]]
                return (
                    f"; {name} came within {distance:.3f} m of its goal, "
                    f"and its goal_tolerance is {tolerance:.3f} m"
                )
        return ""

    def _why(self) -> str:
        """What holds up those that have not arrived."""
        troubles = [
            trouble._replace(world=None)
            for trouble in self.sim.troubles()
            if trouble.name in self._waiting and self.world.is_in(trouble.world)
        ]
        return "".join(f"; {sentence}" for sentence in describe_troubles(troubles))

    def stepped(self, result: StepResult) -> None:
        if self._waiting and self.sim.time <= self.deadline:
            self._measure()
            last = self.sim.time + self.sim.dt > self.deadline
            self._at_deadline = self._why() if last else None
        if not len(result.events) or not self._waiting:
            return
        arrivals = self.world.among(result.events[result.events["kind"] == "goal_reached"])
        for agent, time in zip(arrivals["a"].tolist(), arrivals["time"].tolist()):
            self._arrived(self.sim.agents.name_of(agent), time)

    def miss(self) -> tuple[str, tuple[str, ...]]:
        return self.cause, tuple(self._waiting)

    def conclude(self) -> tuple[bool, str]:
        if not self._waiting:
            if self._latest == -math.inf:
                return False, "no agent had a goal"
            return True, f"the last was reached at {self._latest:.3f} s"
        late = ", ".join(islice(self._waiting, 5))
        late += f" and {len(self._waiting) - 5:,} more" if len(self._waiting) > 5 else ""
        early = self.sim.time < self.deadline - 2 * ROUNDING
        when = f"when the run ended, at {self.sim.time:.3f} s" if early else "by then"
        why = self._why() if self._at_deadline is None else self._at_deadline
        return False, f"{late} had not arrived {when}{self._how_near()}{why}"


class _Occurrence(Check):
    """Of a kind of event, or of a trigger's firing. One that was refused has not come about."""

    def begin(self) -> None:
        self._time, self._what = math.inf, "it did not happen"
        self._refused: set[int] = set()  # triggers, since the last step
        self._kind, self._trigger = str(self.expectation.event), None
        names = [trigger.name for trigger in self.sim.scenario.triggers]
        if self._kind in names:
            self._kind, self._trigger = "trigger", names.index(self._kind)
        elif self._kind not in EVENTS:
            raise RecordingError(f"the run has no trigger or kind of event {self._kind!r}")

    def applied(self, change: Input) -> None:
        wanted = self._kind == "trigger" and self.expectation.kind == "happens"
        if wanted and isinstance(change, ActionRefusal) and self.world.is_in(change.worlds):
            self._refused.add(change.trigger)
            if self._time == math.inf and self._trigger in (None, change.trigger):
                self._what = f"it did not happen: {change.message}"

    def stepped(self, result: StepResult) -> None:
        found: np.ndarray = result.collisions if self._kind == "collision" else result.events
        if len(found) and self._kind != "collision":
            found = found[found["kind"] == self._kind]
            found = found if self._trigger is None else found[found["value"] == self._trigger]
        if self._refused:
            found, self._refused = found[~np.isin(found["value"], list(self._refused))], set()
        if len(found) and len(found := self.involving(found)) and found[0]["time"] < self._time:
            first = found[0]
            who = " and ".join(
                self.sim.agents.name_of(first[n]) for n in "ab" if first[n] != NOBODY
            )
            self._time = first["time"]
            if self.expectation.kind == "never":
                self.blame("event", first["a"], first["b"])
            self._what = (
                f"it happened{who and ' for '}{who} at {self._time:.3f} s (step {first['step']})"
            )

    def is_final(self) -> bool:
        return self._time < math.inf or super().is_final()

    def conclude(self) -> tuple[bool, str]:
        happened = bool(self._time < math.inf and self._time <= self.deadline)
        return happened == (self.expectation.kind == "happens"), self._what


class _Throughput(Check):
    """Over the time that it has seen. A fleet that has jammed fails, whatever it did before."""

    def begin(self) -> None:
        if self.sim.scenario.tasks is None:
            raise RecordingError(f'"{self.expectation.title}" needs a scenario with "tasks"')
        self._steps = self._done = self._last_done = 0

    def stepped(self, result: StepResult) -> None:
        self._steps += 1
        if len(events := result.events) and len(done := events[events["kind"] == "task_done"]):
            self._done += len(self.involving(done))
            self._last_done = self._steps - 1 if len(self.world.among(done)) else self._last_done

    def conclude(self) -> tuple[bool, str]:
        report = self.sim.task_report(self.world.place)
        seconds = max(self._last_done if report.finished else self._steps, 1) * self.sim.dt
        rate = 3600 * self._done / seconds
        said = f"it was {rate:,.1f}, from {self._done:,} tasks in {seconds:g} s"
        if report.jammed:
            return False, f"the fleet has jammed: {report.jam}; over the run {said}"
        return rate >= (self.expectation.at_least or 0.0) * (1 - ROUNDING), said


CHECKS: dict[str, type[Check]] = {
    "no_collision": _NoCollision,
    "collision": _Collision,
    "clearance": _Clearance,
    "goals": _Goals,
    "happens": _Occurrence,
    "never": _Occurrence,
    "throughput": _Throughput,
}
