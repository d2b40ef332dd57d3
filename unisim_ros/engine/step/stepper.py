"""Runs steps on a backend. When a buffer fills, it grows the buffer and retries the step."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import DeviceArray, Launch, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import (
    Halt,
)
from unisim_ros.engine.device import resets
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.buffers import StepBuffers
from unisim_ros.engine.device.columns import Columns, Table
from unisim_ros.engine.device.events import DeviceEvents
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.device.status import (
    EMPTY_EVENTS,
    RESUME,
    Status,
    as_record,
)
from unisim_ros.engine.maps.navigation import Navigation
from unisim_ros.engine.step import stages
from unisim_ros.engine.step.broad_phase import BroadPhase
from unisim_ros.engine.step.fleet_planner import FleetPlanner
from unisim_ros.engine.step.program import DECIDING, PLANNED, Program, send_options
from unisim_ros.scenario import Scenario

AGENT_STEPS_PER_CALL = 2_000_000  # Ctrl-C and cancellation are noticed between calls
GPU_STEPS_PER_CALL = 32  # at least, since each call ends with a wait
SORTED_FROM = layout.CONSTANTS["SORTED_FROM"]
SMALL_WORLD = layout.CONSTANTS["SMALL_WORLD"]
SORT_EVERY = 200  # steps
MOST_UNSEEN_EVENTS = 2_000_000  # that a run can have at worst, if the host does not wait for it
ROUNDS_AMONG_WALLS = layout.CONSTANTS["MAX_REVISIONS"] + 2  # which no step can use up

# What the stepper has derived from the columns, and must derive again once they are written.
_DECIDE_BROAD_PHASE = DECIDING | {"x", "y", "v", "lateral"}
_DECIDE_ROUTES = frozenset(("goal_x", "goal_y", "radius"))
_DECIDE_ANYTHING = _DECIDE_BROAD_PHASE | _DECIDE_ROUTES


@dataclass(frozen=True)
class History:
    """The state of a world that is not in its agents' columns."""

    age: int = 0  # steps since the state was last reset
    encounters: Ints = field(default_factory=lambda: np.empty((0, 3), np.int64))
    min_separation: float = math.inf  # infinite: not yet measured
    min_clearance: float = math.inf


class Stepper:
    """Owns the agents' columns. It reads only the scenario's options; `load` gives it agents."""

    def __init__(self, memory: Memory, scenario: Scenario) -> None:
        self.memory = memory
        self._max_contacts = scenario.contacts.max_contacts
        send_options(memory, scenario)
        self.status = Status(memory)
        self._rounds = 4
        self._sorting = True
        self.navigation: Navigation | None = None  # among walls
        self.fleet: FleetPlanner | None = None

    def load(
        self,
        table: Mapping[str, ArrayLike],
        history: History,
        batch: Batch | None = None,
        groups: frozenset[str] = frozenset(),
        features: stages.FeatureLaunches | None = None,
        least: Mapping[str, float] | None = None,
    ) -> None:
        """Replaces all agents with those of a table in id order. `groups` names their features.

        `least` has lower bounds for the constant columns that episodes draw anew.
        """
        batch = batch or Batch()
        batch.send(self.memory)
        self.fleet = self.fleet if "fleet" in groups else None
        worlds = batch.count
        count = len(np.asarray(table["id"]))
        spare = (count // 8 + 64) * (worlds == 1)
        self.columns = Columns(self.memory, table, groups, spare, asleep=[PLANNED])
        self._worlds, self._episodes = worlds, resets.Episodes(self.memory, worlds)
        small = worlds > 1 and 0 < count // worlds <= SMALL_WORLD
        self.memory.set(small_world=count // worlds * small)
        self._buffers = StepBuffers(self.memory, count, self._max_contacts, history.encounters)
        self.age, self._steps_to_sort = history.age, 0
        self.status.begin(history.age, (history.min_separation, history.min_clearance))
        self.broad_phase = BroadPhase(self.memory, self.status, self.columns, self._buffers)
        self.note_count()
        features = features or stages.FeatureLaunches()
        self.program = Program(self.memory, self.columns, features, least or {}, self._rounds)
        self.broad_phase.invalidate()

    def note_count(self) -> None:
        """Follows a spawn or delete in `columns`."""
        count = self.columns.count
        self.shape = self._worlds, count // self._worlds
        self.memory.set(agents=count)
        self._routes_changed()
        self.broad_phase.may_be_overcrowded = True
        self._steps_per_call = AGENT_STEPS_PER_CALL // (count + 200) + 1
        if not self.memory.backend.on_host:
            self._steps_per_call = max(self._steps_per_call, GPU_STEPS_PER_CALL)

    def describe(
        self, kinds: Table, least: Mapping[str, float], lowest: Mapping[str, float], goals: bool
    ) -> None:
        """Chooses the stages anew from `kinds`, the constants of each kind of agent there is now.

        `least` is as for `load`. `lowest` has the minimum of each column that differs from them.
        `goals` says whether a new agent has a goal.
        """
        self.program.least, needs = least, self.program.needs
        known = {**kinds, "sample_count": np.array([needs.plans])}
        known["goal_x"] = np.array([0.0 if goals or needs.goals else math.nan])
        for name, value in lowest.items():
            known[name] = np.minimum(known[name], value)
        limited = self.memory.get("any_limited")
        self.program.choose(known)
        if self.memory.get("any_limited") != limited:  # which decides whether top speeds are kept
            self.broad_phase.invalidate()

    def attach_fleet(self, batch: Batch, load_floor: Callable[[Memory], None]) -> FleetPlanner:
        """Gives the agents that have just been loaded their planner, which may be the old one."""
        self.fleet = self.fleet or FleetPlanner(self.memory, load_floor)
        self.fleet.attach(self.columns, batch, self.age)
        return self.fleet

    def history(self) -> History:
        self.status.catch_up()
        return History(self.age, self._buffers.encounters(), *self.status.minima)

    def view(self, name: str, shape: tuple[int, ...]) -> Any:
        """A column on the device, with no copy. Rows then stay in id order, which is slower."""
        self._sorting = False
        if self.columns.sort_by_id():
            self.broad_phase.invalidate()
        return self.columns.view(name, shape)

    def write(self, indices: Ints | None, **values: Any) -> None:
        """Writes columns, and updates the stages, broad phase and routes that depend on them."""
        if _DECIDE_ANYTHING.isdisjoint(values):
            self.columns.write(indices, **values)
            return
        if self.navigation and not _DECIDE_ROUTES.isdisjoint(values):
            values["route"], self.navigation.stale = -1, True
        self.columns.write(indices, **values)
        if not self.program.holds_after(values):
            self._choose_stages()
        elif not _DECIDE_BROAD_PHASE.isdisjoint(values):
            self.broad_phase.note_moved(indices)

    def keep_starts(self, table: Table, ranges: Mapping[str, resets.Range]) -> resets.Starts:
        """Uploads (placements, agents) columns with which episodes start."""
        unrouted = {"route": np.full(table["x"].shape, -1)} if self.navigation else {}
        return resets.Starts(self.memory, {**unrouted, **table}, ranges)

    def begin_episodes(self, worlds: Ints | DeviceArray, starts: resets.Starts | None) -> None:
        """Counts an episode in these worlds, forgets their encounters, and places their agents."""
        self._episodes.begin(worlds, self.columns, starts)
        self.broad_phase.invalidate()
        if starts is None:
            self._routes_changed()
        elif starts.has_goals:
            self.note_goals(starts.routed)

    def note_goals(self, routed: bool) -> None:
        """Call it once a kernel has written goals, with their routes or without."""
        if not routed:
            self._routes_changed()
        if not self.program.needs.goals:
            self._choose_stages({"goal_x": np.zeros(1)})

    def depart(self, id: int, indices: Ints, to: resets.Pose | None) -> None:
        """Ends the encounters of an agent that is about to move, and keeps its odometry.

        `indices` are its own in some worlds. Without a pose, it is about to be deleted.
        """
        rows = own = self.columns.rows_of(indices)
        if len(own) < self._worlds:
            rows = np.full(self._worlds, -1)
            rows[indices // self.shape[1]] = own
        self._buffers.prepare_parted()
        resets.depart(self.memory, id, rows, to, self.status.note_departure())

    def encounters(self) -> Ints:
        """The open contacts and near misses, as sorted rows of two kernel ids and their flags."""
        return self._buffers.encounters()

    def load_plans(self, samples: Floats, delay: int = 0, width: int = 2) -> None:
        """Lends the kernels the samples that the columns `first_sample` and `sample_count` select.

        Each sample has `width` numbers. The plans begin after `delay` steps.
        """
        self.memory.borrow("plans", samples)
        self.memory.set(plan_start=self.age + delay, plan_width=width)

    def set_dt(self, dt: float) -> None:
        self.memory.set(dt=dt)
        self.broad_phase.invalidate()

    def set_halt_on_collision(self, halt: bool) -> None:
        self.memory.set(halt_on_collision=halt)

    def sort_by_cell(self) -> None:
        """Reorders the rows so that neighbours lie together in memory."""
        self.broad_phase.update()
        self.columns.sort_by_cell()
        self._steps_to_sort = SORT_EVERY
        self.broad_phase.invalidate()

    def _choose_stages(self, known: Table | None = None) -> None:
        self.program.choose(known)
        self.broad_phase.invalidate()

    def run(self, launches: stages.Launches, width: int | None = None) -> None:
        """Runs launches that read the world between steps, with the broad phase up to date."""
        self.broad_phase.update()
        self.memory.run(launches, width or self.columns.count)

    def find_routes(self) -> None:
        if self.navigation and self.navigation.stale and self.program.needs.goals:
            self.navigation.route(self.columns)
            self.navigation.stale = False

    def _routes_changed(self) -> None:
        if self.navigation:
            self.navigation.stale = True

    def along_routes(self, launch: Launch, result: str) -> NDArray[Any]:
        """Runs a kernel that reads the routes, and returns the buffer that it fills."""
        self.find_routes()
        self.memory.run((launch,), self.columns.count)
        return self.columns.read_buffer(result)

    def advance(self, steps: int, wait: bool = True) -> bool:
        """Takes up to that many steps, perhaps none. True if it halted on a collision.

        Without `wait` it reads nothing from a GPU, if it can make sure that no step is given up.
        """
        memory, status, age = self.memory, self.status, self.age
        if self.status.minima[0] == math.inf and self.shape[1] > 1:
            status.set_minima(self.broad_phase.min_distances())
        if self._steps_to_sort <= 0:
            self._sort()
        if self.fleet:
            self.fleet.plan(self.age)
            steps = min(steps, self.fleet.steps_left(self.age))
        repeats = min(steps, self._steps_per_call)
        most_events = 0 if wait else self._make_sure_of(repeats)
        if self.program.needs.drivers:
            self.find_routes()
            self.broad_phase.update()
        elif self.broad_phase.changes:
            self.broad_phase.send_changes()
        if most_events:
            self._run_ahead(repeats, most_events)
            return False
        try:
            if repeats == 1 and memory.backend.on_host:  # which saves a call
                memory.run(status.amending() + self.program.launches, self.columns.count)
            else:
                status.amend()
                memory.run(self.program.launches, self.columns.count, repeats)
        except BaseException:  # such as Ctrl-C, which is raised as the native call returns
            self._finish_run(interrupted=True)
            raise
        if (halted := self._finish_run()) is None:
            return False
        if halted["halt"] == Halt.ROUNDS_SPENT:
            self._set_rounds(2 * self._rounds)
        elif halted["halt"] != Halt.COLLIDED:
            self._buffers.grow_after(halted, self.age - age)
        return bool(halted["halt"] == Halt.COLLIDED)

    def _sort(self) -> None:
        # Avoidance reads many more columns, so they outgrow the cache sooner.
        large = self.shape[1] * (10 if self.program.needs.suggestions else 1) >= SORTED_FROM
        if self._sorting and large:
            self.sort_by_cell()
        elif self.columns.sort_by_id():  # after deletions
            self.broad_phase.invalidate()
        self._steps_to_sort = SORT_EVERY

    def _make_sure_of(self, steps: int) -> int:
        """Prepares for the worst that these steps can bring, and returns their most events.

        It returns 0 where that would cost more than the wait, or cannot be done.
        """
        needs, agents, count = self.program.needs, self.shape[1], self.columns.count
        if self.memory.backend.on_host or self.status.has_departures:
            return 0
        if needs.pair_list or needs.agents_block:
            return 0
        encounters = count * (agents - 1) // 2 + count * needs.walls
        # An encounter has two events at most, and each other launch has one for an agent.
        most = steps * (
            2 * encounters + count * len({each.kernel for each in self.program.launches})
        )
        if most > MOST_UNSEEN_EVENTS or not self._buffers.grow_encounters(encounters):
            return 0
        if needs.walls_block and self._rounds < ROUNDS_AMONG_WALLS:
            self._set_rounds(ROUNDS_AMONG_WALLS)
        return most

    def _set_rounds(self, rounds: int) -> None:
        self._rounds = self.program.rounds = rounds
        self._choose_stages()

    def _run_ahead(self, steps: int, most_events: int) -> None:
        """Steps with a buffer of events of their own, which then goes to the caller."""
        memory = self.memory
        usual = memory.buffer("events"), memory.get("event_capacity")
        self.status.amend()
        try:
            memory.allocate("events", most_events)
            memory.set(event_capacity=most_events)
            memory.run(self.program.launches, self.columns.count, steps)
        except BaseException:
            self._finish_run(interrupted=True)
            raise
        finally:
            own = memory.buffer("events")
            memory.attach("events", usual[0])
            memory.set(event_capacity=usual[1])
        self._note_steps(steps)
        self.status.note_unseen(self.age, DeviceEvents(memory.backend, own, most_events, True))

    def _note_steps(self, taken: int) -> None:
        self.age += taken
        self.memory.flip(taken)
        self._steps_to_sort -= taken
        if taken:
            self.broad_phase.valid = self.program.needs.broad_phase

    def _finish_run(self, interrupted: bool = False) -> Any:
        """Takes over the age and events of a run. If that has halted, returns its status."""
        age, halt, raw = self.status.take_over()
        self._note_steps(age - self.age)
        if not (halt or interrupted):
            return None
        halted = as_record(raw)
        self.broad_phase.invalidate()
        self.status.amendments |= RESUME | EMPTY_EVENTS
        self.status.amend()
        return halted
