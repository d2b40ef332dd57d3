"""The agents of a simulation: their ids, names, specs and constant columns."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import WALL
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device.columns import CONSTANT, DTYPES, Table, group_of
from unisim_ros.engine.world.feature import Feature, features_for, parameter_columns
from unisim_ros.engine.world.scene import Scene
from unisim_ros.engine.world.specs import SpecTable
from unisim_ros.scenario import AgentSpec
from unisim_ros.scenario.parsing.errors import reading
from unisim_ros.scenario.parsing.keys import value_at
from unisim_ros.scenario.parsing.names import DEFAULT_PREFIX, namespace_key
from unisim_ros.scenario.schema.agents import read_agent
from unisim_ros.scenario.validation.roads import check_lane

NAMES_REMEMBERED = 1024  # of deleted agents, for the events that follow a deletion

_FEW = 8  # ids
# What `Agents` caches that depends on the list of specs alone.
_OF_SPECS = (
    *("specs", "features", "groups", "has_imu", "constants", "own_rows", "_own_specs"),
    *("_spawned_ids", "spawned_namespaces"),
)


@dataclass(frozen=True, eq=False)
class Agents:
    """An immutable list of agents, which a spawn or delete replaces.

    Its arrays are read-only and in id order. An agent's index is its position in them.
    """

    scene: Scene = field(repr=False)
    available_features: tuple[Feature, ...] = field(repr=False)
    ids: Ints
    next_id: int
    spawned: Mapping[int, AgentSpec] = field(default_factory=dict)  # each has its name
    drivers: Mapping[int, str] = field(default_factory=dict)  # where `SetDriver` has changed one
    departed: Mapping[int, str] = field(default_factory=dict)
    # In a single world, the columns of the parameters that have been drawn or set.
    varied: Table = field(default_factory=dict, repr=False)
    enabled: frozenset[str] = frozenset()  # the features that inputs have needed since the reset

    def __post_init__(self) -> None:
        self.ids.flags.writeable = False

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def names(self) -> list[str]:
        return [self.name_of(id) for id in self.ids.tolist()]

    @cached_property
    def radius(self) -> Floats:
        return self.column("radius")

    @cached_property
    def max_speed(self) -> Floats:
        return self.column("max_speed")

    @cached_property
    def max_ang_vel(self) -> Floats:
        return self.column("max_ang_vel")

    @cached_property
    def z(self) -> Floats:
        return self.column("z")

    @cached_property
    def latency_unstated(self) -> NDArray[np.bool_]:
        """Which agents are commanded from outside, and have no `command_latency` of their own."""
        specs = self.specs.specs
        unstated = [spec.driver == "command" and spec.command_latency is None for spec in specs]
        return np.array(unstated, bool)[self.spec_rows]

    def name_of(self, id: int) -> str:
        """The name of an agent, also of a recently deleted one. The id `WALL` is "wall"."""
        if id == WALL:
            return "wall"
        if 0 <= id < len(self.scene.ids):
            return self.scene.fleet.names[int(id)]
        name = self.spawned[id].name if id in self.spawned else self.departed.get(id)
        return name or f"{DEFAULT_PREFIX}_{id}"

    def find(self, name: str) -> int | None:
        id = self._spawned_ids.get(name, self.scene.id_of(name))
        return id if id is not None and self.contains(id) else None

    def find_in(self, namespace: str) -> int | None:
        """The agent whose topics are in that namespace."""
        id = self.spawned_namespaces.get(namespace_key(namespace), self.scene.id_in(namespace))
        return id if id is not None and self.contains(id) else None

    def id_of(self, name: str) -> int:
        if (id := self.find(name)) is None:
            raise InputError(f"there is no agent named {name!r}")
        return id

    def ids_of(self, agents: Iterable[str | int], name: str = "ids") -> Ints:
        """The ids of agents given by name or id. `index_of` refuses an id that is unknown."""
        ids = [self.id_of(a) if isinstance(a, str) else a for a in checks.listed(agents, name)]
        return checks.id_array(ids, name)

    def contains(self, ids: ArrayLike) -> NDArray[np.bool_]:
        given = np.asarray(ids, np.int64)
        if self._dense:
            return (given >= 0) & (given < len(self.ids))
        return np.asarray(self.ids.take(np.searchsorted(self.ids, given), mode="clip") == given)

    def index_of(self, ids: ArrayLike) -> Ints:
        """The indices of these ids. Raises `InputError` for an unknown one."""
        given = np.asarray(ids, np.int64)
        if not (known := self.contains(given)).all():
            raise InputError(f"there is no agent with id {given[~known].flat[0]}")
        return given if self._dense else np.searchsorted(self.ids, given)

    def index(self, id: int) -> int:
        """`index_of` for one id, at a fraction of its cost."""
        ids = self.ids
        index = id if self._dense else int(ids.searchsorted(id))
        if not (0 <= index < len(ids) and ids[index] == id):
            raise InputError(f"there is no agent with id {id}")
        return index

    def spec(self, id: int) -> AgentSpec:
        """The agent's spec. The agents of a crowd share one, whose name and pose are not theirs."""
        return self.specs.specs[self._spec_row(int(id))]

    def ids_where(self, test: Callable[[AgentSpec], bool]) -> Ints:
        passed = np.array([test(spec) for spec in self.specs.specs], bool)
        return self.ids[passed[self.spec_rows]]

    def column(self, name: str) -> NDArray[Any]:
        """A constant column of the kernels, or `z`. In a batch, it is as the scenario gives it."""
        values = self.varied[name] if name in self.varied else self.constants[name][self.spec_rows]
        values.flags.writeable = False
        return values

    def has_kinds_of(self, other: Agents) -> bool:
        """Whether both have the same specs, and the same of those in use."""
        return self.specs is other.specs and np.array_equal(
            self._spec_counts > 0, other._spec_counts > 0
        )

    def in_use(self, name: str) -> NDArray[Any]:
        """A constant column as the specs give it, with an entry for each spec that is in use."""
        return self.constants[name][self._spec_counts > 0]

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return features_for(
            self.available_features, self.scene.scenario, self.specs.specs, self.enabled
        )

    @cached_property
    def groups(self) -> frozenset[str]:
        return frozenset(feature.group for feature in self.features)

    @cached_property
    def has_imu(self) -> bool:
        return any(spec.imu for spec in self.specs.specs)

    def has(self, group: str) -> bool:
        return group in self.groups

    @property
    def parameter_columns(self) -> Mapping[str, str]:
        """The column of each key that can differ between worlds, also of unused features."""
        return parameter_columns(self.available_features)

    @cached_property
    def action_widths(self) -> Ints:
        """(agents,): how many numbers the action of each agent's own model has."""
        widths = self.column("action_width") if self.has("motion") else np.full(len(self), 2)
        widths.flags.writeable = False
        return widths

    @cached_property
    def action_width(self) -> int:
        return int(self.action_widths.max(initial=2)) if self.has("motion") else 2

    @cached_property
    def constants(self) -> Table:
        """The constant columns, with an entry for each spec."""
        specs, counts = self.specs.specs, self.specs.columns["corner_count"]
        columns = {**self.specs.columns, "first_corner": np.cumsum(counts) - counts}
        for feature in self.features:
            for key, name in feature.parameters.items():
                columns[name] = np.array([value_at(spec, key) for spec in specs], DTYPES[name])
            columns |= feature.constants(self.scene, specs)
        if unfilled := sorted(n for n in CONSTANT if self.has(group_of(n)) and n not in columns):
            raise LookupError(
                f"nothing fills the kernels' column {unfilled[0]}; add it to the `parameters` or "
                "the `constants` of its feature"
            )
        return columns

    @cached_property
    def specs(self) -> SpecTable:
        return self.scene.specs.extended(list(self._own_specs.values()))

    @cached_property
    def spec_rows(self) -> Ints:
        """Each agent's row in `specs`."""
        rows = np.zeros(len(self), np.int64)
        original = self.ids < len(self.scene.ids)
        rows[original] = self.scene.fleet.spec[self.ids[original]]
        own = self.index_of(list(self._own_specs))
        rows[own] = len(self.scene.fleet.specs) + np.arange(len(own))
        return rows

    def spec_rows_of(self, ids: Ints) -> Ints:
        """`spec_rows` for these ids. For a few of them, it takes no longer in a large fleet."""
        if len(ids) > _FEW:
            return self.spec_rows[self.index_of(ids)]
        return np.array([self._spec_row(id) for id in ids.tolist()], np.int64)

    def _spec_row(self, id: int) -> int:
        self.index(id)  # which refuses an unknown one
        return self.own_rows[id] if id in self.own_rows else int(self.scene.fleet.spec[id])

    @cached_property
    def own_rows(self) -> dict[int, int]:
        """By id, the row in `specs` of each agent whose spec is not the scenario's."""
        return dict(zip(self._own_specs, itertools.count(len(self.scene.fleet.specs))))

    @cached_property
    def _spec_counts(self) -> Ints:
        """How many agents have each spec."""
        return np.bincount(self.spec_rows, minlength=len(self.specs.specs))

    @cached_property
    def _own_specs(self) -> dict[int, AgentSpec]:
        own, fleet = dict(self.spawned), self.scene.fleet
        for spec in own.values():  # which may come from a file
            with reading(str(spec.name)):
                check_lane(self.scene.scenario, spec, None)
        for id, driver in self.drivers.items():
            spec = own.get(id) or fleet.specs[fleet.spec[id]]
            with reading(self.name_of(id)):
                own[id] = read_agent({**spec.to_dict(), "driver": driver}, {})
                check_lane(self.scene.scenario, own[id], None)
        return own

    @cached_property
    def _spawned_ids(self) -> dict[str | None, int]:
        return {spec.name: id for id, spec in self.spawned.items()}

    @cached_property
    def spawned_namespaces(self) -> dict[str, int]:
        """The spawned agents that have topics, by `namespace_key`."""
        return {
            namespace_key(str(spec.name) if spec.namespace is None else spec.namespace): id
            for id, spec in self.spawned.items()
            if spec.topics
        }

    @cached_property
    def _dense(self) -> bool:
        return len(self.ids) == 0 or self.ids[-1] == len(self.ids) - 1

    def with_agent(self, spec: AgentSpec) -> Agents:
        id = self.next_id
        named = dataclasses.replace(spec, name=spec.name or f"{DEFAULT_PREFIX}_{id}")
        spawned = {**self.spawned, id: named}
        agents = dataclasses.replace(
            self, ids=np.append(self.ids, id), next_id=id + 1, spawned=spawned
        )
        # The specs that are not the scenario's have one agent each, whatever their order.
        vars(agents).update(_spec_counts=np.append(self._spec_counts, 1))
        if not self.drivers:  # otherwise the new spec would not be the last
            with reading(str(named.name)):
                check_lane(self.scene.scenario, named, None)
            vars(agents).update(_own_specs=spawned, specs=self.specs.extended([named]))
        return agents

    def without(self, index: int) -> Agents:
        """`with_ids` for all but one agent. It keeps what has been worked out for the others."""
        id, ids = int(self.ids[index]), np.concatenate((self.ids[:index], self.ids[index + 1 :]))
        if (row := self.own_rows.get(id)) is None:
            agents, counts = dataclasses.replace(self, ids=ids), self._spec_counts.copy()
            counts[self.scene.fleet.spec[id]] -= 1
            known = {name: vars(self)[name] for name in _OF_SPECS if name in vars(self)}
        else:
            agents, counts = self.with_ids(ids), np.delete(self._spec_counts, row)
            own = {other: spec for other, spec in self._own_specs.items() if other != id}
            known = {"_own_specs": own, "specs": self.specs.without(row)}
        vars(agents).update(known, _spec_counts=counts)
        return agents

    def with_ids(self, ids: Ints) -> Agents:
        """A copy with only these sorted ids, each of a present agent or one of the scenario."""
        agents = dataclasses.replace(self, ids=ids)

        def kept(by_id: Mapping[int, Any]) -> dict[int, Any]:
            return {
                id: by_id[id] for id, stays in zip(by_id, agents.contains(list(by_id))) if stays
            }

        spawned = kept(self.spawned)
        left = [(id, self.name_of(id)) for id in self.spawned if id not in spawned]
        departed = dict([*self.departed.items(), *left][-NAMES_REMEMBERED:])
        return dataclasses.replace(
            agents, spawned=spawned, drivers=kept(self.drivers), departed=departed
        )
