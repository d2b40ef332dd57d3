"""A simulation's whole state: its agents on the device, and what the host keeps beside them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import Backend, DeviceArray
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints, wrap
from unisim_ros.engine.common.enums import NEVER
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.batch import Batch
from unisim_ros.engine.device.columns import CONSTANT, Table
from unisim_ros.engine.device.memory import Memory, MemoryGroup
from unisim_ros.engine.device.resets import Starts
from unisim_ros.engine.maps.navigation import Navigation
from unisim_ros.engine.maps.walls import load_map_area
from unisim_ros.engine.maps.zones import DoorState
from unisim_ros.engine.results import EventPart, fetched
from unisim_ros.engine.step.stages import FeatureLaunches
from unisim_ros.engine.step.stepper import History, Stepper
from unisim_ros.engine.world import initial_state, timed_rows
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.event_log import Counts, EventLog, PendingEvent
from unisim_ros.engine.world.feature import Feature
from unisim_ros.engine.world.scene import Scene
from unisim_ros.scenario import MAX_AGENTS

# The columns whose changes an IMU feels.
INERTIAL = ("v", "lateral", "motion.vz", "motion.roll_rate", "motion.pitch_rate", "omega", "theta")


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
        self._memory = Memory(backend)
        self.stepper = Stepper(self._memory, scene.scenario)
        scene.walls.load(self._memory)
        scene.zones.load(self._memory)
        if scene.scenario.map is not None:
            load_map_area(scene.scenario.map, self._memory)
        if len(scene.walls.ends):
            self.stepper.navigation = Navigation(
                self._memory, scene.roadmaps, scene.zones.door_ends
            )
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
        self._changes: dict[int, Floats] = {}  # of one age, where the columns have lost it

    @property
    def memory(self) -> Memory:
        """For kernels that take their arguments from `Transfer`."""
        return self._memory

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
        return self.batch.count, len(self.agents)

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
        self, agents: Agents, table: Table, history: History, changes: Floats | None = None
    ) -> None:
        """Replaces all agents. `table` has their changing columns, and the parameters that vary."""
        batch, memory = self.batch, self._memory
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
        columns, self._launches = initial_state.flat({**model, **table}), _launches(self.agents)
        least = initial_state.least_drawn(agents)
        self.stepper.load(columns, history, batch, agents.groups, self._launches, least)
        self._listening = [
            each for each in agents.features if type(each).on_events is not Feature.on_events
        ]
        self._changes, self.starts = {}, None
        self._send_doors()
        for feature in agents.features:
            feature.on_install(self)
        if changes is not None:  # a spawn may bring the first IMU, and a deletion take the last
            width = 1 + len(INERTIAL) * agents.has_imu
            kept = self._changes[history.age] = np.zeros((*self.shape, width))
            kept[..., : changes.shape[-1]] = changes[..., :width]

    def brings_goals(self, agents: Agents, table: Table) -> bool:
        """Whether it has the first goal, which enables features."""
        return not (
            self._for_goals <= agents.enabled or np.isnan(table.get("goal_x", np.nan)).all()
        )

    def can_edit(self, agents: Agents, added: Table) -> bool:
        """Whether one more or one less row makes the world's agents these, with no `install`."""
        old = self.agents
        return (
            self.batch.count == 1
            and min(len(old), len(agents)) > 1
            and (agents.groups, agents.has_imu) == (old.groups, old.has_imu)
            and not self.brings_goals(agents, added)
            and _launches(agents) == self._launches
        )

    def edited(self, agents: Agents, edit: Callable[[str, NDArray[Any]], NDArray[Any]]) -> None:
        """Follows such a change of rows. `edit` makes it in a column that the host keeps."""
        old, memory = self.agents, self._memory
        varied = {name: edit(name, column) for name, column in self.varied.items()}
        self.agents, self.goals_checked = agents, False
        self.set_varied(varied)
        self._changes = {a: edit("", kept) for a, kept in self._changes.items() if a == self.age}
        for name, rows in self.lists.items():
            if len(rows):
                self.lists[name] = timed_rows.of_present(rows, agents.contains)
        for feature in agents.features:
            feature.load(agents, memory)
        if agents.specs is not old.specs:
            memory.load("corners", agents.specs.corners)
            self._move_offsets(old, agents)
        kinds = {name: agents.in_use(name) for name in agents.constants}
        lowest = {name: float(column.min()) for name, column in varied.items()}
        self.stepper.describe(kinds, initial_state.least_drawn(agents), lowest)
        for feature in agents.features:
            feature.on_install(self)

    def _move_offsets(self, old: Agents, new: Agents) -> None:
        """Columns such as `first_corner` change for the agents after one whose spec has gone."""
        if not (ids := [id for id in new.own_rows if id in old.own_rows]):
            return
        before, after = (np.array([each.own_rows[id] for id in ids]) for each in (old, new))
        for name, column in new.constants.items() if (before != after).any() else ():
            if name in CONSTANT and (column[after] != old.constants[name][before]).any():
                self.stepper.renumber(new.index_of(ids), name, column[after])

    def enable(self, group: str) -> None:
        """Gives the fleet a feature that an input needs, until the simulation is reset."""
        agents = dataclasses.replace(self.agents, enabled=self.agents.enabled | {group})
        if self.agents.has(group):
            self.agents = self.agents if group in self.agents.enabled else agents
        else:
            self.install(agents, self.table(), self.stepper.history(), self.changes())

    @property
    def varied(self) -> Table:
        """(worlds, agents): the parameters whose values differ from the specs'."""
        if self._varied is None:  # the device has drawn them
            self._varied = {name: self.read(name) for name in self._varied_order}
        return self._varied

    def set_varied(self, varied: Table) -> None:
        """Records the parameters whose values differ from the specs'."""
        self._varied, self.varied_names = varied, frozenset(varied)
        self._varied_order = tuple(varied)
        if self.batch.single and (varied or self.agents.varied):
            own = {name: column[0].copy() for name, column in varied.items()}
            self.agents = dataclasses.replace(self.agents, varied=own)

    def read(self, name: str) -> NDArray[Any]:
        """(worlds, agents): a copy of a column."""
        return self.stepper.read(name).reshape(self.shape)

    def read_at(self, name: str, indices: Ints) -> NDArray[Any]:
        """A column's values at these flat indices."""
        return self.stepper.read_at(name, indices)

    def read_shared(self, name: str) -> NDArray[Any]:
        """Like `read`, but the array may be shared and must not be written to."""
        return self.stepper.read_shared(name).reshape(self.shape)

    def read_table(self, names: Iterable[str]) -> Table:
        """`read_shared` for several columns, as users see them."""
        return self.stepper.read_table(names, self.shape[self.batch.single :])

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
        self.batch.send(self._memory)

    def keeps_worlds_on_host(self) -> bool:
        """Whether the host has anything that a new episode clears, and so must know the worlds."""
        return bool(
            self.batch.has_host_columns
            or any(map(len, self.lists.values()))
            or self.stepper.age in self._changes
            or self.pending_events
        )

    def begin_episodes(self, worlds: Ints | DeviceArray, starts: Starts | None) -> None:
        """Counts a new episode in these worlds, and clears all that is theirs.

        With `starts` it also places their agents. A mask on the GPU needs them, and is allowed
        only unless the world `keeps_worlds_on_host`.
        """
        if isinstance(worlds, DeviceArray):
            self.batch.follow(self._memory)
        else:
            self._forget(worlds)
        self.stepper.begin_episodes(worlds, starts)
        if starts is not None:
            self.goals_checked &= starts.checked
            self.checked_goals_placed = self.goals_checked
            self._varied = None if starts.drawn else self._varied

    def _forget(self, worlds: Ints) -> None:
        self.batch.begin_episode(worlds, self.age)
        for name, rows in self.lists.items():
            if len(rows):
                self.lists[name] = rows[~np.isin(rows["world"], worlds)]
        self._send_doors()
        if (kept := self._changes.get(self.stepper.age)) is not None:
            kept[worlds] = 0
        if pending := self.pending_events:
            self.pending_events = [event for event in pending if event.world not in worlds]

    def end_encounters(self, indices: Ints) -> None:
        """For the agents with these indices, which are about to be deleted from all worlds."""
        for index in indices.tolist():
            self.stepper.depart(
                int(self.agents.ids[index]), self.flat_indices(np.array([index])), None
            )

    def door_states(self) -> Ints:
        """(worlds, doors): a copy of each one's `DoorState`."""
        return self.scene.zones.door_states(self.batch)

    def closed_doors(self) -> NDArray[np.bool_]:
        """(worlds, doors)."""
        return np.asarray(self.door_states() == DoorState.CLOSED)

    def set_door_states(self, states: Ints) -> None:
        self.batch.columns["doors"] = states
        self._send_doors()

    def _send_doors(self) -> None:
        if self.scene.scenario.doors:
            self.stepper.set_closed_doors(self.closed_doors())

    def memory_of(self, struct: str) -> MemoryGroup:
        """The fields that a sensor has to itself in the kernels' `Sim`."""
        return MemoryGroup(self._memory, struct)

    def speed(self, previous: bool = False) -> Floats:
        """(worlds, agents), in m/s: now, or before the last step."""
        names = ("v", "lateral", *(["motion.vz"] if self.agents.has("motion") else []))
        read = self.stepper.read_previous if previous else self.stepper.read
        return np.sqrt(np.square([read(name) for name in names]).sum(axis=0)).reshape(self.shape)

    def changes(self) -> Floats:
        """(worlds, agents, n): changes per second over the last step, whatever inputs came since.

        The first is that of the speed. While an agent has an IMU, those of `INERTIAL` follow.
        """
        if self.stepper.age in self._changes:
            return self._changes[self.stepper.age].copy()
        dt = self.scene.scenario.dt
        if self.agents.has("race"):
            columns = [self.read("race.acceleration")]
        else:
            columns = [(self.speed() - self.speed(previous=True)) / dt]
        if self.agents.has_imu:
            columns += [self._difference(name) / dt for name in INERTIAL]
        return np.stack(columns, axis=-1)

    def _difference(self, name: str) -> Floats:
        if name.startswith("motion.") and not self.agents.has("motion"):
            return np.zeros(self.shape)
        change = self.read(name) - self.stepper.read_previous(name).reshape(self.shape)
        return wrap(change) if name == "theta" else change

    def zero_changes(self, indices: Ints) -> None:
        """Call it on writing the velocities at these indices.

        A write goes to both copies of a column, so only the changes that the host keeps need it.
        """
        if (kept := self._changes.get(self.stepper.age)) is not None:
            kept.reshape(-1, kept.shape[-1])[indices] = 0

    def step_refused(self) -> None:
        """Zeroes the changes, since a refused step overwrites the previous velocities."""
        if self.stepper.age not in self._changes:
            kept = self.changes()
            kept[..., int(self.agents.has("race")) :] = 0  # a race has a column for the first
            self._changes = {self.stepper.age: kept}

    def flat_indices(self, indices: Ints, worlds: Any = None) -> Ints:
        """The flat indices of the agents with these indices, world after world."""
        return (self.batch.indices(worlds)[:, None] * len(self.agents) + indices).reshape(-1)

    def indices_of(self, id: Any, worlds: Any = None) -> Ints:
        """The flat indices of one agent, whose id is checked."""
        whole = checks.whole(id, "id", -(2**63), 2**63 - 1)
        return self.flat_indices(self.agents.index_of([whole]), worlds)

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
        parts = self._log.take(self.counts, stepped_from if self.age > stepped_from else None)
        for feature in self._listening if parts else ():
            kinds = feature.listens_for
            if kinds is None or any(now[kind] != before[kind] for kind in kinds):
                parts = [seen := fetched(parts)]
                feature.on_events(self, seen)
        return parts


def _launches(agents: Agents) -> FeatureLaunches:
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
