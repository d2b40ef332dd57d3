"""Runs steps on a backend. When a buffer fills, it grows the buffer and retries the step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import DeviceArray, Launch, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import (
    Driver,
    Halt,
    Integrator,
    Method,
    Response,
    Trait,
    Use,
)
from unisim_ros.engine.device import resets
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.buffers import StepBuffers
from unisim_ros.engine.device.columns import CONSTANT, Columns, HostColumns, Table
from unisim_ros.engine.device.events import DeviceEvents
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.device.status import (
    EMPTY_EVENTS,
    MAKE_STALE,
    RESUME,
    Status,
    as_record,
)
from unisim_ros.engine.maps.navigation import Navigation
from unisim_ros.engine.step import stages
from unisim_ros.engine.step.fleet_planner import FleetPlanner
from unisim_ros.engine.step.velocity_samples import velocity_samples
from unisim_ros.scenario import Scenario

AGENT_STEPS_PER_CALL = 2_000_000  # Ctrl-C and cancellation are noticed between calls
GPU_STEPS_PER_CALL = 32  # at least, since each call ends with a wait
SORTED_FROM = layout.CONSTANTS["SORTED_FROM"]
SMALL_WORLD = layout.CONSTANTS["SMALL_WORLD"]
SMALL_EVENT_CAPACITY = 16_384  # growing it costs less than the steps that are retried
SORT_EVERY = 200  # steps
OVERCROWDING_THRESHOLD = 5000  # agents, below which testing all pairs is still quick
MOST_UNSEEN_EVENTS = 2_000_000  # that a run can have at worst, if the host does not wait for it
ROUNDS_AMONG_WALLS = layout.CONSTANTS["MAX_REVISIONS"] + 2  # which no step can use up

_PLANNED = "waypoints"  # the group that only drivers and suggestions write, and that is large
_AVOIDING = Driver.FILTER, Driver.SUGGESTION, Driver.FLEET
_BUILD_BROAD_PHASE = stages.build_broad_phase(moving=False)

# What the stepper has derived from the columns, and must derive again once they are written.
_DECIDE_STAGES = CONSTANT | {"sample_count"}
_DECIDE_BROAD_PHASE = frozenset(field.name for field in layout.fields("State"))
_DECIDE_ROUTES = frozenset(("goal_x", "goal_y", "radius"))
_DECIDE_ANYTHING = _DECIDE_STAGES | _DECIDE_BROAD_PHASE | _DECIDE_ROUTES


class TooManyContacts(Exception):
    """The next step would pass `max_contacts`. The state is that of the last whole step."""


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
        self._memory = memory
        self._contacts = contacts = scenario.contacts
        avoidance = scenario.avoidance
        samples = velocity_samples(angles=25, speeds=5, top_speed=1.0)
        memory.load("samples", samples)
        memory.set(
            dt=scenario.dt,
            seed=scenario.seed,
            integrator=Integrator[scenario.integrator.upper()],
            continuous=contacts.continuous,
            response=Response[contacts.response.upper()],
            wall_response=Response[contacts.wall_response.upper()],
            near_miss=contacts.near_miss,
            method=Method[avoidance.method.upper()],
            range=avoidance.range,
            horizon=avoidance.horizon,
            margin=avoidance.margin,
            max_neighbors=avoidance.max_neighbors,
            sample_count=len(samples),
            plan_width=2,
        )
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
        batch.send(self._memory)
        self.fleet = self.fleet if "fleet" in groups else None
        worlds = batch.count
        count = len(np.asarray(table["id"]))
        spare = (count // 8 + 64) * (worlds == 1)
        self._columns = Columns(self._memory, table, groups, spare, asleep=[_PLANNED])
        self._worlds, self._episodes = worlds, resets.Episodes(self._memory, worlds)
        self._small_worlds = worlds > 1 and 0 < count // worlds <= SMALL_WORLD
        self._memory.set(small_world=count // worlds * self._small_worlds)
        self._features, self._least = features or stages.FeatureLaunches(), least or {}
        self._buffers = StepBuffers(
            self._memory, count, self._contacts.max_contacts, history.encounters
        )
        self.age, self._steps_to_sort = history.age, 0
        self.status.begin(history.age, (history.min_separation, history.min_clearance))
        self._has_proximity = self._has_paths = False
        self._note_count()
        self._choose_stages()

    def _note_count(self) -> None:
        count = self._columns.count
        self._agents_per_world = count // self._worlds
        self._shape = self._worlds, self._agents_per_world
        self._memory.set(agents=count)
        self._routed, self._may_be_overcrowded = False, count > OVERCROWDING_THRESHOLD
        self._steps_per_call = AGENT_STEPS_PER_CALL // (count + 200) + 1
        if not self._memory.backend.on_host:
            self._steps_per_call = max(self._steps_per_call, GPU_STEPS_PER_CALL)

    @property
    def has_room(self) -> bool:
        return self._columns.count < self._columns.capacity

    def append(self, row: Table) -> None:
        """Adds an agent to a single world that `has_room`. `describe` must follow."""
        self._columns.append(row)
        self._has_goals |= not np.isnan(row["goal_x"]).all()

    def remove(self, index: int, index_of: Callable[[Ints], Ints]) -> None:
        """Removes an agent from a single world, after its `depart`. `describe` must follow."""
        self._columns.remove(index, index_of)

    def describe(
        self, kinds: Table, least: Mapping[str, float], lowest: Mapping[str, float]
    ) -> None:
        """Chooses the stages from `kinds`, the constants of each kind of agent that there is now.

        `least` is as for `load`. `lowest` has the minimum of each column that differs from them.
        """
        self._least = least
        self._note_count()
        known = {**kinds, "sample_count": np.array([self.needs.plans])}
        known["goal_x"] = np.array([0.0 if self._has_goals else math.nan])
        for name, value in lowest.items():
            known[name] = np.minimum(known[name], value)
        self._choose_stages(known)

    def renumber(self, indices: Ints, name: str, values: Ints) -> None:
        """Writes a constant column on which no stage depends, such as an offset."""
        self._columns.write(indices, **{name: values})

    def attach_fleet(self, batch: Batch, load_floor: Callable[[Memory], None]) -> FleetPlanner:
        """Gives the agents that have just been loaded their planner, which may be the old one."""
        self.fleet = self.fleet or FleetPlanner(self._memory, load_floor)
        self.fleet.attach(self._columns, batch, self.age)
        return self.fleet

    def history(self) -> History:
        self.status.catch_up()
        return History(self.age, self._buffers.encounters(), *self.status.minima)

    def read(self, name: str) -> NDArray[Any]:
        """A copy of a column, flat and in id order."""
        return self._columns.read(name)

    def read_at(self, name: str, indices: Ints) -> NDArray[Any]:
        return self._columns.read_at(name, indices)

    def read_shared(self, name: str) -> NDArray[Any]:
        """Like `read`, but the array may be shared and must not be written to."""
        return self._columns.read_shared(name)

    def read_table(self, names: Iterable[str], shape: tuple[int, ...]) -> Table:
        return self._columns.read_table(names, shape)

    def read_previous(self, name: str) -> NDArray[Any]:
        """A column of `State` as it was before the last step."""
        return self._columns.read_buffer(f"next.{name}")

    def view(self, name: str, shape: tuple[int, ...]) -> Any:
        """A column on the device, with no copy. Rows then stay in id order, which is slower."""
        self._sorting = False
        if self._columns.sort_by_id():
            self._invalidate_broad_phase()
        return self._columns.view(name, shape)

    def order(self) -> Any:
        """Each agent's row, on the device, for `Transfer`."""
        return self._columns.order()

    def rows_of(self, indices: Ints) -> Ints:
        """The rows in which the kernels find the agents with these indices."""
        return self._columns.rows_of(indices)

    def write(self, indices: Ints | None, **values: Any) -> None:
        """Writes columns, and updates the stages, broad phase and routes that depend on them."""
        if _DECIDE_ANYTHING.isdisjoint(values):
            self._columns.write(indices, **values)
            return
        self._columns.write(indices, **{**values, **self._derived(values)})
        deciding = _DECIDE_STAGES.intersection(values)
        within = all(
            name in self._least and np.min(values[name], initial=math.inf) >= self._least[name]
            for name in deciding
        )
        goals = "goal_x" in values and not (self.needs.goals or np.isnan(values["goal_x"]).all())
        if goals or not within:
            self._choose_stages()
        elif deciding or not _DECIDE_BROAD_PHASE.isdisjoint(values):
            self._invalidate_broad_phase()

    def _derived(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The other columns to write along with these."""
        if not self.navigation or _DECIDE_ROUTES.isdisjoint(values):
            return {}
        self._routed = False
        return {"route": -1}

    def routes_for(self, table: Table) -> Table:
        """The columns of the routes that agents with these columns would get."""
        if self.navigation is None:
            return {}
        routes = {"route": np.full(table["x"].shape, -1), "roadmap": np.zeros_like(table["id"])}
        self.navigation.route(HostColumns({**table, **routes}))
        return routes

    def keep_starts(self, table: Table, ranges: Mapping[str, resets.Range]) -> resets.Starts:
        """Uploads (placements, agents) columns with which episodes start."""
        unrouted = {"route": np.full(table["x"].shape, -1)} if self.navigation else {}
        return resets.Starts(self._memory, {**unrouted, **table}, ranges)

    def begin_episodes(self, worlds: Ints | DeviceArray, starts: resets.Starts | None) -> None:
        """Counts an episode in these worlds, forgets their encounters, and places their agents."""
        self._episodes.begin(worlds, self._columns, starts)
        self._routed &= starts is not None and (starts.routed or not starts.has_goals)
        self._invalidate_broad_phase()
        if starts is not None and starts.has_goals and not self.needs.goals:
            self._choose_stages({"goal_x": np.zeros(1)})

    def depart(self, id: int, indices: Ints, to: resets.Pose | None) -> None:
        """Ends the encounters of an agent that is about to move, and keeps its odometry.

        `indices` are its own in some worlds. Without a pose, it is about to be deleted.
        """
        rows = np.full(self._worlds, -1)
        rows[indices // self._agents_per_world] = self.rows_of(indices)
        self._buffers.prepare_parted()
        resets.depart(self._memory, id, rows, to, self.status.note_departure())

    def encounters(self) -> Ints:
        """The open contacts and near misses, as sorted rows of two kernel ids and their flags."""
        return self._buffers.encounters()

    def load_plans(self, samples: Floats, delay: int = 0, width: int = 2) -> None:
        """Lends the kernels the samples that the columns `first_sample` and `sample_count` select.

        Each sample has `width` numbers. The plans begin after `delay` steps.
        """
        self._memory.borrow("plans", samples)
        self._memory.set(plan_start=self.age + delay, plan_width=width)

    def set_dt(self, dt: float) -> None:
        self._memory.set(dt=dt)
        self._invalidate_broad_phase()

    def set_halt_on_collision(self, halt: bool) -> None:
        self._memory.set(halt_on_collision=halt)

    def sort_by_cell(self) -> None:
        """Reorders the rows so that neighbours lie together in memory."""
        self.run(())
        self._columns.sort_by_cell()
        self._steps_to_sort = SORT_EVERY
        self._invalidate_broad_phase()

    def _choose_stages(self, known: Table | None = None) -> None:
        """Builds the step's program from what the agents need now.

        `known` stands in for columns: it has their values, but need not repeat them.
        """
        memory, count = self._memory, self._columns.count

        def column(path: str) -> NDArray[Any]:
            name = path.partition(".")[2]
            values = known[name] if known and name in known else memory.read(path, count)
            return np.minimum(values, self._least[name]) if name in self._least else values

        walls, drivers = memory.get("walls.count") > 0, column("model.driver")
        self.needs = needs = stages.Needs(
            plans=bool(column("commands.sample_count").any()),
            drivers=bool((drivers != Driver.COMMAND).any() or self._features.drive),
            suggestions=bool(np.isin(drivers, _AVOIDING).any()),
            walls=walls,
            map=memory.get("map_area.width") > 0,
            footprints=bool(column("model.corner_count").any()),
            agents_block=self._contacts.response != "pass",
            walls_block=walls and self._contacts.wall_response != "pass",
            goals=not np.isnan(column("commands.goal_x")).all(),
            waypoints=bool(memory.get("any_waypoints")),
            rounds=self._rounds,
            pair_list=not self._small_worlds,
            features=self._features,
        )
        limits = np.minimum(column("model.max_accel"), column("model.max_ang_accel"))
        memory.set(
            any_steered=needs.drivers,
            any_filter=bool((drivers == Driver.FILTER).any()),
            any_limited=bool((limits < math.inf).any()),
            any_footprint=needs.footprints,
            any_path=needs.paths,
            min_radius=column("model.radius").min() if count else 0.0,
        )
        if needs.drivers:
            self._columns.wake(_PLANNED)
        if needs.paths and not self._has_paths:
            memory.allocate("paths", self._columns.capacity)
            self._has_paths = True
        self._program, self._has_goals = stages.step_program(needs), needs.goals
        self._invalidate_broad_phase()

    def _invalidate_broad_phase(self) -> None:
        self._broad_phase_valid = False
        self.status.amendments |= MAKE_STALE

    def run(self, launches: stages.Launches, width: int | None = None) -> None:
        """Runs launches that read the world between steps, with the broad phase up to date."""
        if not self._broad_phase_valid:
            self.status.amendments |= MAKE_STALE
            self.status.amend()
            self._memory.run(_BUILD_BROAD_PHASE, self._columns.count)
            self._broad_phase_valid = True
        if launches:
            self._memory.run(launches, width or self._columns.count)

    def run_once(self, launches: list[Launch], width: int) -> None:
        """Runs launches that are not worth caching, and leaves the broad phase as it is."""
        self._memory.run_once(launches, width)

    def _find_routes(self) -> None:
        if self.navigation and self.needs.goals and not self._routed:
            self.navigation.route(self._columns)
            self._routed = True

    def set_closed_doors(self, closed: NDArray[np.bool_]) -> None:
        """(worlds, doors). The agents of the worlds in which that differs get new routes."""
        assert self.navigation is not None
        before, self.navigation.closed_doors = self.navigation.closed_doors, closed
        changed = (before != closed).any(axis=1) if before.shape == closed.shape else None
        if changed is None:
            self._memory.allocate("zones.closed", closed.size)
        elif not changed.any():
            return
        self._memory.write("zones.closed", closed.astype(np.int32).reshape(-1))
        indices = (
            None if changed is None else np.flatnonzero(changed.repeat(self._agents_per_world))
        )
        self._columns.write(indices, route=-1)
        self._routed = False

    def along_routes(self, launch: Launch, result: str) -> NDArray[Any]:
        """Runs a kernel that reads the routes, and returns the buffer that it fills."""
        self._find_routes()
        self._memory.run((launch,), self._columns.count)
        return self._columns.read_buffer(result)

    def check_overcrowding(self) -> None:
        """Raises `TooManyContacts` if a neighbour search would take quadratic time.

        Suggestions and sensors keep no pair list, so no full buffer would stop them.
        """
        if self._may_be_overcrowded:
            self.min_distances()
            self._may_be_overcrowded = False

    def suggest(self) -> Floats:
        self.check_overcrowding()
        self._find_routes()
        self._columns.wake(_PLANNED)
        self.run(stages.choose(self.needs, Use.TO_SUGGEST))
        if self.fleet:
            self.fleet.publish(self.age)
            self.run(stages.follow_fleet_paths(Use.TO_SUGGEST))
        read = self._columns.read_buffer
        return np.column_stack((read("scratch.chosen_v"), read("scratch.chosen_omega")))

    def suggest_late(
        self, unstated: NDArray[np.bool_], latency: Floats, following: NDArray[np.bool_]
    ) -> Floats:
        """`suggest`, with measured latencies for the `unstated` agents. Arguments are (agents,)."""
        latencies, traits = self.read("command_latency"), self.read("traits")
        stated = latencies.reshape(self._shape)
        measured = unstated & (stated == 0)  # `SetParameter` can state a latency too
        flags = 1 << Trait.MEASURED_LATENCY | following.astype(np.int64) << Trait.YIELDS
        # Nothing is derived from these two columns, and they are put back before the next step.
        self._columns.write(
            None,
            command_latency=np.where(measured, latency, stated).reshape(-1),
            traits=traits | (flags * measured).reshape(-1),
        )
        try:
            return self.suggest()
        finally:
            self._columns.write(None, command_latency=latencies, traits=traits)

    def proximity(self, reach: float, clearance_only: bool = False) -> NDArray[Any]:
        self.check_overcrowding()
        if not self._has_proximity:
            self._memory.allocate("proximity", self._columns.capacity)
            self._has_proximity = True
        self._memory.set(proximity_reach=reach)
        self.run((Launch("measure_proximity", int(clearance_only)),))
        return self._columns.read_buffer("proximity")

    def advance(self, steps: int, wait: bool = True) -> bool:
        """Takes up to that many steps, perhaps none. True if it halted on a collision.

        Without `wait` it reads nothing from a GPU, if it can make sure that no step is given up.
        """
        memory, status, age = self._memory, self.status, self.age
        if self.status.minima[0] == math.inf and self._agents_per_world > 1:
            status.set_minima(self.min_distances())
        if self._steps_to_sort <= 0:
            self._sort()
        if self.fleet:
            self.fleet.plan(self.age)
            steps = min(steps, self.fleet.steps_left(self.age))
        repeats = min(steps, self._steps_per_call)
        most_events = 0 if wait else self._make_sure_of(repeats)
        if self.needs.drivers:
            self._find_routes()
            self.run(())
        if most_events:
            self._run_ahead(repeats, most_events)
            return False
        try:
            if repeats == 1 and memory.backend.on_host:  # which saves a call
                memory.run(status.amending() + self._program, self._columns.count)
            else:
                status.amend()
                memory.run(self._program, self._columns.count, repeats)
        except BaseException:  # such as Ctrl-C, which is raised as the native call returns
            self._finish_run(interrupted=True)
            raise
        if (halted := self._finish_run()) is None:
            return False
        if halted["halt"] != Halt.COLLIDED:
            self._grow_buffers(halted, self.age - age)
        return bool(halted["halt"] == Halt.COLLIDED)

    def _sort(self) -> None:
        # Avoidance reads many more columns, so they outgrow the cache sooner.
        large = self._agents_per_world * (10 if self.needs.suggestions else 1) >= SORTED_FROM
        if self._sorting and large:
            self.sort_by_cell()
        elif self._columns.sort_by_id():  # after deletions
            self._invalidate_broad_phase()
        self._steps_to_sort = SORT_EVERY

    def _make_sure_of(self, steps: int) -> int:
        """Prepares for the worst that these steps can bring, and returns their most events.

        It returns 0 where that would cost more than the wait, or cannot be done.
        """
        needs, agents, count = self.needs, self._agents_per_world, self._columns.count
        if self._memory.backend.on_host or self.status.has_departures:
            return 0
        if needs.pair_list or needs.agents_block:
            return 0
        encounters = count * (agents - 1) // 2 + count * needs.walls
        # An encounter has two events at most, and each other launch has one for an agent.
        most = steps * (2 * encounters + count * len({each.kernel for each in self._program}))
        if most > MOST_UNSEEN_EVENTS or not self._buffers.grow_encounters(encounters):
            return 0
        if needs.walls_block and self._rounds < ROUNDS_AMONG_WALLS:
            self._rounds = ROUNDS_AMONG_WALLS
            self._choose_stages()
        return most

    def _run_ahead(self, steps: int, most_events: int) -> None:
        """Steps with a buffer of events of their own, which then goes to the caller."""
        memory = self._memory
        usual = memory.buffer("events"), memory.get("event_capacity")
        self.status.amend()
        try:
            memory.allocate("events", most_events)
            memory.set(event_capacity=most_events)
            memory.run(self._program, self._columns.count, steps)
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
        self._memory.flip(taken)
        self._steps_to_sort -= taken
        self._broad_phase_valid = self.needs.broad_phase

    def _finish_run(self, interrupted: bool = False) -> Any:
        """Takes over the age and events of a run. If that has halted, returns its status."""
        age, halt, raw = self.status.take_over()
        self._note_steps(age - self.age)
        if not (halt or interrupted):
            return None
        halted = as_record(raw)
        self._invalidate_broad_phase()
        self.status.amendments |= RESUME | EMPTY_EVENTS
        self.status.amend()
        return halted

    def _grow_buffers(self, status: Any, steps_taken: int) -> None:
        halt = status["halt"]
        if halt == Halt.ROUNDS_SPENT:
            self._rounds *= 2
            self._choose_stages()
            return
        # A full buffer of events can hide that the encounters would not have fitted either.
        if not (
            self._buffers.grow_pairs()
            if halt == Halt.PAIRS_FULL
            else self._buffers.grow_encounters(int(status["encounters"]))
        ):
            raise TooManyContacts(
                f"more than {self._contacts.max_contacts:,} pairs would be in or near contact; "
                "spread the agents out, or raise contacts.max_contacts"
            )
        enough = 4 if self._memory.backend.on_host else GPU_STEPS_PER_CALL // 2  # steps
        too_small = (
            steps_taken < enough or self._memory.get("event_capacity") < SMALL_EVENT_CAPACITY
        )
        if halt == Halt.EVENTS_FULL and too_small:  # otherwise emptying it was enough
            self._buffers.grow_events(int(status["events"] - status["whole_events"]))

    def min_distances(self) -> tuple[float, float]:
        """The least separation of two centres and clearance of two bodies, at any step's end."""
        self.status.catch_up()
        if self.status.minima[0] < math.inf or self._agents_per_world < 2:
            return self.status.minima
        self._invalidate_broad_phase()
        self.status.amend()  # or the clean-up after Ctrl-C could wait for a GPU's compiler
        try:
            return self._search_min_distances()
        finally:
            self.status.set_minima(self.status.minima)

    def _search_min_distances(self) -> tuple[float, float]:
        # Steps keep these up from the listed pairs, but the first needs a search that widens.
        program = (*_BUILD_BROAD_PHASE, Launch("list_pairs"), Launch("measure_pairs"))
        margin, min_radius = 0.0, self._memory.get("min_radius")
        while margin < 1e30:
            self._invalidate_broad_phase()
            self.status.prepare_search(margin)
            self._memory.run(program, self._columns.count)
            status = self._memory.read("status", 1)[0]
            if status["halt"]:
                self.status.amendments |= RESUME
                self._grow_buffers(status, 0)
                continue
            found = float(status["next_min_separation"]), float(status["next_min_clearance"])
            needed = max(found[0] - 2 * min_radius, found[1])
            if needed <= status["margin"]:
                return found
            margin = needed if needed < math.inf else 4 * max(margin, 2 * min_radius)
        return self.status.minima
