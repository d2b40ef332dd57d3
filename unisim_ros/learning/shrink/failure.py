"""Finds a recording's first failure, and says whether another is the same one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from unisim_ros.engine import Simulation
from unisim_ros.engine.inputs import Input, SetParameter
from unisim_ros.recording import Judge, Outcome, Recording, Replay
from unisim_ros.recording.analysis.metrics import DrivenAgents
from unisim_ros.scenario import Expectation
from unisim_ros.scenario.schema.expectations import WALL

SAME_PLACE = 1.0  # m
LEAD_IN, POSE_PERIOD = 3.0, 0.5  # s

Poses = dict[str, tuple[float, float, float]]  # x, y and theta, by name
Walks = dict[str, list[tuple[float, float]]]  # the places to which each has set out, by name


class ShrinkError(ValueError):
    """A failure cannot be shrunk. The message says why."""


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    cause: str  # that of a `Miss`, or a crash's signature
    expectation: Expectation | None = None  # None for a planner that crashed or never went idle
    bodies: frozenset[str] = frozenset()  # that took part in it, or that have not arrived
    steps: int = 0  # after which it had failed
    # By name, of the agents whose place matters, in m.
    places: dict[str, tuple[float, float]] = field(default_factory=dict)
    driven: frozenset[str] = frozenset()  # the agents that the planners had commanded
    sets_tolerance: bool = False  # a planner's goal tolerance has replaced one that was not stated
    lead_in: Poses = field(default_factory=dict)  # at least `LEAD_IN` before it, if not the start
    walks: Walks = field(default_factory=dict)  # of the agents that wander
    lead_in_walks: Walks = field(default_factory=dict)  # the same, from `lead_in` on

    def __str__(self) -> str:
        return f"{self.outcome.name}: {self.outcome.message}"

    def is_like(self, other: Failure) -> bool:
        """The same bodies meet, or the same agents fail to arrive, and at the same place.

        The place counts where the names say too little: all walls have one name, and a robot that
        has lost its map does not arrive either.
        """
        if (self.cause, self.bodies) != (other.cause, other.bodies):
            return False
        return _are_at(self.places, other.places)


def first_failure(
    recording: Recording, expectations: Sequence[Expectation], crash: Failure | None = None
) -> Failure | None:
    """Of these expectations, or else the `crash` that has ended the run.

    An expectation that a run could still have met counts only in a whole run.
    """
    replay = Replay(recording, backend="cpu", threads=1)
    sim, tolerances = replay.sim, []
    if sim.worlds is not None:
        raise ShrinkError(f"{recording.path}: is a batch of worlds, which cannot be shrunk")

    def note_input(change: Input) -> None:
        if isinstance(change, SetParameter) and change.key == "goal_tolerance":
            tolerances.append(change)

    sim.input_listeners.append(note_input)
    judge, driven = Judge(sim, expectations), DrivenAgents(sim)
    history, period = [(0.0, _poses(sim))], sim.scenario.steps_in(POSE_PERIOD)
    walkers = _Walkers(sim)
    for _ in replay:
        walkers.look(replay.time)
        if replay.tick % period == 0:
            history.append((replay.time, _poses(sim)))
        if judge.settled:
            break
    misses = [miss for miss in judge.misses() if miss.final]
    if not (misses or recording.cut_short or judge.error):
        misses = judge.misses()
    if misses:
        miss = misses[0]
        found = Failure(miss.outcome, miss.cause, miss.expectation, frozenset(miss.bodies))
    elif crash:
        found = crash
    else:
        return None
    names = frozenset(driven.names.values())
    placed: frozenset[str] = frozenset()
    if found.cause == "absence":
        placed = names & found.bodies or names
    elif WALL in found.bodies:
        placed = found.bodies - {WALL}
    places = {name: pose[:2] for name, pose in _poses(sim).items() if name in placed}
    began = replay.time
    if found.cause == "absence":  # when the agents came to where they have ended
        began = next((time for time, poses in history if _are_at(places, poses)), began)
    earlier = [entry for entry in history if 0 < entry[0] <= began - LEAD_IN]
    later_start, lead_in = earlier[-1] if earlier else (0.0, {})
    return replace(
        found,
        steps=replay.tick,
        places=places,
        driven=names,
        sets_tolerance=bool(tolerances),
        lead_in=lead_in,
        walks=walkers.since(0.0),
        lead_in_walks=walkers.since(later_start),
    )


class _Walkers:
    """Notes where each agent that wanders from the start has set out to, and when."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._names = {n for row, n in enumerate(sim.agents.names) if sim.agents.spec(row).wander}
        self._goals = self._read()  # which no walk has given
        self._legs: dict[str, list[tuple[float, tuple[float, float]]]] = {}

    def _read(self) -> dict[str, tuple[float, float]]:
        state = self._sim.state
        goals = zip(self._sim.agents.names, zip(state.goal_x.tolist(), state.goal_y.tolist()))
        return {name: goal for name, goal in goals if name in self._names}

    def look(self, time: float) -> None:
        before, self._goals = self._goals, self._read() if self._names else {}
        for name, goal in self._goals.items():
            if goal != before.get(name) and math.isfinite(goal[0]):
                self._legs.setdefault(name, []).append((time, goal))

    def since(self, time: float) -> Walks:
        """Each begins with the place that the agent was bound for, or staying at, by then."""
        walks = {}
        for name, legs in self._legs.items():
            done = max(0, sum(began <= time for began, _ in legs) - 1)
            walks[name] = [place for _, place in legs[done:]]
        return walks


def _poses(sim: Simulation) -> Poses:
    state = sim.state
    return dict(
        zip(sim.agents.names, zip(state.x.tolist(), state.y.tolist(), state.theta.tolist()))
    )


def _are_at(places: Mapping[str, Sequence[float]], poses: Mapping[str, Sequence[float]]) -> bool:
    return all(
        name in poses and math.dist(place, poses[name][:2]) <= SAME_PLACE
        for name, place in places.items()
    )
