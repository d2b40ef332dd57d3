"""A simulation's whole state: its agents on the device, and what the host keeps beside them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Backend
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import NEVER
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.columns import Table
from unisim_ros.engine.device.memory import Memory, MemoryGroup
from unisim_ros.engine.device.resets import Starts
from unisim_ros.engine.maps.navigation import Navigation
from unisim_ros.engine.maps.walls import load_map_area
from unisim_ros.engine.maps.zones import DoorState
from unisim_ros.engine.results import EventPart, fetched
from unisim_ros.engine.step.stages import FeatureLaunches
from unisim_ros.engine.step.stepper import History, Stepper
from unisim_ros.engine.world import initial_state, timed_rows
from unisim_ros.engine.world.accelerations import Accelerations
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.event_log import Counts, EventLog, PendingEvent
from unisim_ros.engine.world.feature import Feature
from unisim_ros.engine.world.scene import Scene
from unisim_ros.scenario import MAX_AGENTS


def check_size(batch: Batch, agents: int, next_id: int) -> None:
    if batch.count * agents > MAX_AGENTS or next_id > batch.max_id + 1:
        raise InputError(
            f"a simulation has at most {MAX_AGENTS:,} agents in all its worlds, and this one "
            f"{batch.max_id:,} ids; got {batch.count:,} of {agents:,} agents"
        )


class World:
    """All the worlds of a batch, which have the same agents.

    Columns are read as (worlds, agents), and written at flat indices into that shape.
    """

    def __init__(self, scene: Scene, backend: Backend, features: tuple[Feature, ...]) -> None:
        """`features` are all that the engine has. The agents use those that they need."""
        self.scene, self.available_features = scene, features
        self.backend = backend
        self.memory = Memory(backend)
        self.stepper = Stepper(self.memory, scene.scenario)
        scene.walls.load(self.memory)
        scene.zones.load(self.memory)
        if scene.scenario.map is not None:
            load_map_area(scene.scenario.map, self.memory)
        if len(scene.walls.ends):
            self.stepper.navigation = Navigation(self.memory, scene.roadmaps, scene.zones.door_ends)
        self.counts = Counts()
        self._varied: Table | None = {}
        self.varied_names: frozenset[str] = frozenset()
        self._varied_order: tuple[str, ...] = ()
        self._log = EventLog(self.stepper.status)
        self.starts: tuple[Agents, frozenset[str], Starts] | None = None  # see episodes.py
        self.goals_checked = False  # since the last change that can make one unreachable
        self.checked_goals_placed = False  # since the last step, by a reset on the device
        self._for_goals = frozenset(each.group for each in features if each.comes_with_goals)
        self.lists = timed_rows.empty()

    @property
    def age(self) -> int:
        """The steps since the state was last reset. The kernels count time by it."""
        return self.stepper.age

    @property
    def dt(self) -> float:
        return self.scene.scenario.dt

    @property
    def episode_steps(self) -> Ints:
        """(worlds,): the steps since each world's episode began."""
        return self.stepper.age - self.batch.columns["start"]

    @property
    def shape(self) -> tuple[int, int]:
        """(worlds, agents)."""
        return self.batch.count, len(self.agents.ids)

    @property
    def steps(self) -> int:
        return self.counts.steps_before_age + self.stepper.age

    @property
    def ticks(self) -> int:
        return self.counts.ticks_before_age + self.stepper.age

    def set_clocks(self, steps: int, ticks: int) -> None:
        self.counts.steps_before_age = steps - self.stepper.age
        self.counts.ticks_before_age = ticks - self.stepper.age

    def begin(self, batch: Batch, agents: Agents | None = None) -> None:
        """Puts every agent where it starts."""
        if agents is None:
            agents = Agents(
                self.scene, self.available_features, self.scene.ids, len(self.scene.ids)
            )
        check_size(batch, len(agents), agents.next_id)
        table = initial_state.starting_table(agents, batch, agents.ids, batch.indices())
        self.batch, self.pending_events, self.lists = batch, [], timed_rows.empty()
        self.install(agents, table, History())
        for feature in self.agents.features:
            feature.on_restore(self)

    def install(
        self, agents: Agents, table: Table, history: History, accelerations: Floats | None = None
    ) -> None:
        """Replaces all agents. `table` has their changing columns, and the parameters that vary."""
        batch, memory = self.batch, self.memory
        self.catch_up()
        if self.brings_goals(agents, table):
            agents = dataclasses.replace(agents, enabled=agents.enabled | self._for_goals)
        self.goals_checked = False
        table = initial_state.completed(agents, batch, agents.ids, batch.indices(), table)
        model = initial_state.constants(agents, batch, agents.ids, batch.indices())
        for feature in agents.features:
            feature.load(agents, memory)
        self.agents = agents
        self.lists = {n: timed_rows.of_present(r, agents.contains) for n, r in self.lists.items()}
        self.set_varied(initial_state.varied(table))
        memory.load("corners", agents.specs.corners)
        memory.set(**{f"any_{f.group}": agents.has(f.group) for f in self.available_features})
        columns, self.launches = initial_state.flat({**model, **table}), launches_of(self.agents)
        least = initial_state.least_drawn(agents)
        self.stepper.load(columns, history, batch, agents.groups, self.launches, least)
        self._listening = _overriding(agents, "on_events")
        self.preparing = _overriding(agents, "before_steps")
        self.accelerations = Accelerations(
            self.stepper, self.dt, agents.groups, agents.has_imu, accelerations
        )
        self.starts = None
        self.send_doors()
        for feature in agents.features:
            feature.on_install(self)

    def reinstall(self, agents: Agents) -> None:
        """`install` for the same agents with other features or drivers. All state is kept."""
        self.install(agents, self.table(), self.stepper.history(), self.accelerations.read())

    def brings_goals(self, agents: Agents, table: Table) -> bool:
        """Whether it has the first goal, which enables features."""
        return not (
            self._for_goals <= agents.enabled or np.isnan(table.get("goal_x", np.nan)).all()
        )

    def enable(self, group: str) -> None:
        """Gives the fleet a feature that an input needs, until the simulation is reset."""
        agents = dataclasses.replace(self.agents, enabled=self.agents.enabled | {group})
        if self.agents.has(group):
            self.agents = self.agents if group in self.agents.enabled else agents
        else:
            self.reinstall(agents)

    @property
    def varied(self) -> Table:
        """(worlds, agents): the parameters whose values differ from the specs'."""
        if self._varied is None:
            self._varied = {name: self.read(name) for name in self._varied_order}
        return self._varied

    def forget_varied(self) -> None:
        """Call it once the device has drawn the parameters anew."""
        self._varied = None

    def set_varied(self, varied: Table) -> None:
        """Records the parameters whose values differ from the specs'."""
        self._varied, self.varied_names = varied, frozenset(varied)
        self._varied_order = tuple(varied)
        if self.batch.single and (varied or self.agents.varied):
            own = {name: column[0].copy() for name, column in varied.items()}
            self.agents = dataclasses.replace(self.agents, varied=own)

    def read(self, name: str) -> NDArray[Any]:
        """(worlds, agents): a copy of a column."""
        return self.stepper.columns.read(name).reshape(self.shape)

    def read_at(self, name: str, indices: Ints) -> NDArray[Any]:
        """A column's values at these flat indices."""
        return self.stepper.columns.read_at(name, indices)

    def read_shared(self, name: str) -> NDArray[Any]:
        """Like `read`, but the array may be shared and must not be written to."""
        return self.stepper.columns.read_shared(name).reshape(self.shape)

    def read_table(self, names: Iterable[str]) -> Table:
        """`read_shared` for several columns, as users see them."""
        return self.stepper.columns.read_table(names, self.shape[self.batch.single :])

    def device_view(self, name: str) -> Any:
        """A column on the device, with no copy. A single world has no axis for the worlds."""
        return self.stepper.view(name, self.shape[1:] if self.batch.single else self.shape)

    def write(self, indices: Ints | None, **values: Any) -> None:
        """Writes columns at these flat indices, which must differ; None means all.

        Each value is a scalar, has an entry per index, or is a `SameAs`. Whatever depends on the
        columns, such as the broad phase, the routes and the stages of a step, is updated.
        """
        self.stepper.write(indices, **values)
        if "goal_x" in values:
            self._goals_written(indices, cleared=bool(np.isnan(values["goal_x"]).all()))

    def _goals_written(self, indices: Ints | None, cleared: bool) -> None:
        self.goals_checked = False
        for group in () if cleared else sorted(self._for_goals - self.agents.enabled):
            self.enable(group)
        for feature in self.agents.features:
            feature.on_goal(self, indices, cleared)

    def write_worlds(self, worlds: Ints, **values: ArrayLike) -> None:
        """Writes columns that have an entry per world, such as `rain`."""
        for name, value in values.items():
            self.batch.columns[name][worlds] = value
        self.batch.send(self.memory)

    def door_states(self) -> Ints:
        """(worlds, doors): a copy of each one's `DoorState`."""
        return self.scene.zones.door_states(self.batch)

    def closed_doors(self) -> NDArray[np.bool_]:
        """(worlds, doors)."""
        return np.asarray(self.door_states() == DoorState.CLOSED)

    def set_door_states(self, states: Ints) -> None:
        self.batch.columns["doors"] = states
        self.send_doors()

    def send_doors(self) -> None:
        if self.scene.scenario.doors:
            assert self.stepper.navigation is not None
            self.stepper.navigation.set_closed_doors(self.closed_doors(), self.stepper.columns)

    def memory_of(self, struct: str) -> MemoryGroup:
        """The fields that a sensor has to itself in the kernels' `Sim`."""
        return MemoryGroup(self.memory, struct)

    def flat_indices(self, indices: Ints, worlds: Any = None) -> Ints:
        """The flat indices of the agents with these indices, world after world."""
        return (self.batch.indices(worlds)[:, None] * len(self.agents) + indices).reshape(-1)

    def indices_of(self, id: Any, worlds: Any = None) -> Ints:
        """The flat indices of one agent, whose id is checked."""
        indices = np.array([self.agents.index(checks.whole(id, "id", -(2**63), 2**63 - 1))])
        if worlds is None and self.batch.count == 1:
            return indices
        return self.flat_indices(indices, worlds)

    def table(self) -> Table:
        table = {name: self.read(name) for name in initial_state.changing(self.agents)}
        # A step that was given up may have left these.
        table["arrived_at"][table["arrived_at"] > self.stepper.age] = NEVER
        return {**table, **{name: column.copy() for name, column in self.varied.items()}}

    @property
    def pending_events(self) -> list[PendingEvent]:
        """The events that inputs have caused since the last step."""
        return self._log.pending()

    @pending_events.setter
    def pending_events(self, pending: list[PendingEvent]) -> None:
        self._log.set_pending(pending)

    def catch_up(self) -> Counts:
        """Brings the counts up to date after steps that the host has not waited for."""
        self.stepper.status.catch_up()
        self._log.count(self.counts)
        return self.counts

    def take_events(self, stepped_from: int) -> list[EventPart]:
        """The unsorted events since that age. Their `age` becomes the clock's step."""
        status = self.stepper.status
        now, before = status.counts, status.counts_taken
        stepped = self.stepper.age > stepped_from
        parts = self._log.take(self.counts, stepped_from if stepped else None)
        for feature in self._listening if parts else ():
            kinds = feature.listens_for
            if kinds is None or any(now[kind] != before[kind] for kind in kinds):
                parts = [seen := fetched(parts)]
                feature.on_events(self, seen)
        return parts


def _overriding(agents: Agents, hook: str) -> list[Feature]:
    return [f for f in agents.features if getattr(type(f), hook) is not getattr(Feature, hook)]


def launches_of(agents: Agents) -> FeatureLaunches:
    return FeatureLaunches(
        drive=tuple(launch for feature in agents.features for launch in feature.drive(agents)),
        move=tuple(launch for feature in agents.features for launch in feature.move(agents)),
        settle=tuple(launch for feature in agents.features for launch in feature.settle(agents)),
        report=tuple(launch for feature in agents.features for launch in feature.report(agents)),
    )


class WorldOwner(Protocol):
    """A `Simulation`, as the functions in the layers below it know it."""

    _world: World


def world_of(sim: WorldOwner) -> World:
    return sim._world
