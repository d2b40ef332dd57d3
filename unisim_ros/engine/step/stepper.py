"""Runs steps on a backend. When a buffer fills, it grows the buffer and retries the step."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Launch, layout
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
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.buffers import StepBuffers
from unisim_ros.engine.device.columns import CONSTANT, Columns
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.maps.navigation import Navigation
from unisim_ros.engine.step import stages
from unisim_ros.engine.step.fleet_planner import FleetPlanner
from unisim_ros.engine.step.velocity_samples import velocity_samples
from unisim_ros.scenario import Scenario

AGENT_STEPS_PER_CALL = 2_000_000  # Ctrl-C and cancellation are noticed between calls
SORTED_FROM = layout.CONSTANTS["SORTED_FROM"]
SMALL_WORLD = layout.CONSTANTS["SMALL_WORLD"]
SMALL_EVENT_CAPACITY = 16_384  # growing it costs less than the steps that are retried
SORT_EVERY = 200  # steps
OVERCROWDING_THRESHOLD = 5000  # agents, below which testing all pairs is still quick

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
        self.events: list[NDArray[Any]] = []  # of whole steps, unsorted; the caller takes them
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
    ) -> None:
        """Replaces all agents with those of a table in id order. `groups` names their features."""
        batch = batch or Batch()
        batch.send(self._memory)
        self.fleet = self.fleet if "fleet" in groups else None
        worlds = batch.count
        self._columns = Columns(self._memory, table, groups)
        count = self._columns.count
        self._agents_per_world = count // worlds
        self._shape = worlds, self._agents_per_world
        self._memory.set(agents=count)
        self._small_worlds = worlds > 1 and 0 < self._agents_per_world <= SMALL_WORLD
        self._memory.set(small_world=self._agents_per_world * self._small_worlds)
        self._features = features or stages.FeatureLaunches()
        self._buffers = StepBuffers(
            self._memory, count, self._contacts.max_contacts, history.encounters
        )
        self._status = np.zeros(1, layout.BUFFERS["status"])
        self._status_on_device = b""  # its bytes, while they are known
        self.age = self._status["age"] = history.age
        self._min_distances = history.min_separation, history.min_clearance
        self._steps_to_sort = 0
        self._routed = self._has_proximity = False
        self._may_be_overcrowded = count > OVERCROWDING_THRESHOLD
        self._choose_stages()
        self._memory.allocate("paths", count if self.needs.paths else 0)

    def attach_fleet(self, batch: Batch, load_floor: Callable[[Memory], None]) -> FleetPlanner:
        """Gives the agents that have just been loaded their planner, which may be the old one."""
        self.fleet = self.fleet or FleetPlanner(self._memory, load_floor)
        self.fleet.attach(self._columns, batch, self.age)
        return self.fleet

    def history(self) -> History:
        return History(self.age, self._buffers.encounters(), *self._min_distances)

    def read(self, name: str) -> NDArray[Any]:
        """A copy of a column, flat and in id order."""
        return self._columns.read(name)

    def read_shared(self, name: str) -> NDArray[Any]:
        """Like `read`, but the array may be shared and must not be written to."""
        return self._columns.read_shared(name)

    def read_previous(self, name: str) -> NDArray[Any]:
        """A column of `State` as it was before the last step."""
        return self._columns.read_buffer(f"next.{name}")

    def view(self, name: str, shape: tuple[int, ...]) -> Any:
        """A column on the device, with no copy. Rows then stay in id order, which is slower."""
        self._sorting = False
        if self._columns.sort_by_id():
            self._invalidate_broad_phase()
        return self._columns.view(name, shape)

    def rows_of(self, indices: Ints) -> Ints:
        """The rows in which the kernels find the agents with these indices."""
        return self._columns.rows_of(indices)

    def write(self, indices: Ints | None, **values: ArrayLike) -> None:
        """Writes columns, and updates the stages, broad phase and routes that depend on them."""
        self._columns.write(indices, **values)
        if _DECIDE_ANYTHING.isdisjoint(values):
            return
        if self.navigation and not _DECIDE_ROUTES.isdisjoint(values):
            self._columns.write(indices, route=-1)
            self._routed = False
        if not _DECIDE_STAGES.isdisjoint(values) or ("goal_x" in values and not self.needs.goals):
            self._choose_stages()
        elif not _DECIDE_BROAD_PHASE.isdisjoint(values):
            self._invalidate_broad_phase()

    def encounters(self) -> Ints:
        """The open contacts and near misses, as sorted rows of two kernel ids and their flags."""
        return self._buffers.encounters()

    def set_encounters(self, rows: Ints) -> None:
        self._buffers.load_encounters(rows)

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

    def _choose_stages(self) -> None:
        """Builds the step's program from what the agents need now."""
        memory, count = self._memory, self._columns.count

        def column(path: str) -> NDArray[Any]:
            return memory.read(path, count)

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
            any_limited=bool((limits < math.inf).any()),
            any_footprint=needs.footprints,
            any_path=needs.paths,
            min_radius=column("model.radius").min() if count else 0.0,
        )
        self._program = stages.step_program(needs)
        self._invalidate_broad_phase()

    def _invalidate_broad_phase(self) -> None:
        self._broad_phase_valid = False
        self._status["stale"] = 1

    def run(self, launches: stages.Launches, width: int | None = None) -> None:
        """Runs launches that read the world between steps, with the broad phase up to date."""
        if not self._broad_phase_valid:
            self._status["stale"] = 1
            self._send_status()
            self._memory.run(_BUILD_BROAD_PHASE, self._columns.count)
            self._fetch_status()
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
            self._memory.allocate("proximity", self._columns.count)
            self._has_proximity = True
        self._memory.set(proximity_reach=reach)
        self.run((Launch("measure_proximity", int(clearance_only)),))
        return self._columns.read_buffer("proximity")

    def advance(self, steps: int) -> bool:
        """Takes up to that many steps, perhaps none. True if it halted on a collision."""
        count = self._columns.count
        if self._min_distances[0] == math.inf and self._agents_per_world > 1:
            self._min_distances = self.min_distances()
        # Avoidance reads many more columns, so they outgrow the cache sooner.
        large = self._agents_per_world * (10 if self.needs.suggestions else 1) >= SORTED_FROM
        if self._sorting and large and self._steps_to_sort <= 0:
            self.sort_by_cell()
        if self.fleet:
            self.fleet.plan(self.age)
            steps = min(steps, self.fleet.steps_left(self.age))
        if self.needs.drivers:
            self._find_routes()
            self.run(())
        self._send_status()
        age = self.age
        try:
            repeats = min(steps, AGENT_STEPS_PER_CALL // (count + 200) + 1)
            self._memory.run(self._program, count, repeats)
        finally:  # also after Ctrl-C, which is raised as the native call returns
            status = self._finish_run()
        if not (halt := int(status["halt"])):
            return False
        if halt != Halt.COLLIDED:
            self._grow_buffers(status, self.age - age)
        return bool(halt == Halt.COLLIDED)

    def _send_status(self, least: tuple[float, float] | None = None) -> None:
        status = self._status
        status["min_separation"], status["min_clearance"] = least or self._min_distances
        status["next_min_separation"], status["next_min_clearance"] = (
            (math.inf, math.inf) if least else self._min_distances
        )
        if status.tobytes() != self._status_on_device:
            self._memory.write("status", status)
        self._status_on_device = b""

    def _fetch_status(self) -> None:
        self._status = self._memory.read("status", 1)
        self._status_on_device = self._status.tobytes()

    def _finish_run(self) -> Any:
        """Takes over the age and events of a run, and returns the status that it left."""
        self._fetch_status()
        status, as_left = (
            self._status[0],
            np.frombuffer(self._status_on_device, self._status.dtype)[0],
        )
        age, halt = int(status["age"]), int(status["halt"])
        taken, self.age = age - self.age, age
        self._memory.flip(taken)
        self._steps_to_sort -= taken
        self._min_distances = float(status["min_separation"]), float(status["min_clearance"])
        self._broad_phase_valid = self.needs.broad_phase
        if status["events"]:
            self.events.append(self._memory.read("events", int(status["whole_events"])))
            status["events"] = status["whole_events"] = 0
        if halt:
            for name in ("halt", "collided", "encounters", "claimed_round", "revised_round"):
                status[name] = 0
            self._invalidate_broad_phase()
            self._send_status()
        return as_left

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
        too_small = steps_taken < 4 or self._memory.get("event_capacity") < SMALL_EVENT_CAPACITY
        if halt == Halt.EVENTS_FULL and too_small:  # otherwise emptying it was enough
            self._buffers.grow_events(int(status["events"] - status["whole_events"]))

    def min_distances(self) -> tuple[float, float]:
        """The least separation of two centres and clearance of two bodies, at any step's end."""
        if self._min_distances[0] < math.inf or self._agents_per_world < 2:
            return self._min_distances
        # Steps keep these up from the listed pairs, but the first needs a search that widens.
        program = (*_BUILD_BROAD_PHASE, Launch("list_pairs"), Launch("measure_pairs"))
        margin, min_radius = 0.0, self._memory.get("min_radius")
        while margin < 1e30:
            self._invalidate_broad_phase()
            self._send_status((0.0, margin))
            self._memory.run(program, self._columns.count)
            status = self._memory.read("status", 1)[0]
            if status["halt"]:
                self._grow_buffers(status, 0)
                continue
            found = float(status["next_min_separation"]), float(status["next_min_clearance"])
            needed = max(found[0] - 2 * min_radius, found[1])
            if needed <= status["margin"]:
                return found
            margin = needed if needed < math.inf else 4 * max(margin, 2 * min_radius)
        return self._min_distances
