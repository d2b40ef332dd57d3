"""The goal task of a vector environment in kernels, for a policy whose arrays stay on the device.

It gives the bits of `ReachGoal` (learning/environments/goals.py). Arrays are those of the backend's
own library, with an entry per world, and each step makes new ones.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import DeviceArray, Launch, layout
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.enums import EventKind
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.device import events, transfers
from unisim_ros.engine.results import StepResult, parts_of
from unisim_ros.engine.sensors.lidar import Lidars
from unisim_ros.engine.world.world import WorldOwner, world_of

_Number, _Flag = layout.enum("TaskNumber"), layout.enum("TaskFlag")
_REAL, _BOOL, _FLOAT32 = np.dtype(np.float64), np.dtype(bool), np.dtype(np.float32)
_DRAWN: dict[str, bytes | None] = dict.fromkeys(("goal_x", "goal_y", "route", "roadmap"))
_FAILURES = int(EventKind.COLLISION), int(EventKind.DIVERGED)
_OWN_NUMBERS, _OF_A_NEIGHBOUR = 12, 6  # of an observation


class GoalRules(NamedTuple):
    """The fields of the kernels' `GoalTask` that the task and the environment choose."""

    step_limit: int
    resets_at_once: bool
    neighbours: int
    sight: float
    progress: float
    arrival: float
    collision: float
    per_action: float


class Scores(NamedTuple):
    reward: Any
    terminated: Any
    truncated: Any
    starts_anew: Any  # the worlds to reset now; a `DeviceArray` on a GPU


class GoalTask:
    """A step is `read_actions`, the world's step, `score`, resets, `draw_goals`, `observe`."""

    def __init__(self, sim: WorldOwner, learner: int, waiting: NDArray[np.bool_]) -> None:
        """`learner` is an id. `waiting` marks the worlds whose episodes ended in the last step."""
        self._world = world = world_of(sim)
        self._memory, self._backend = world.memory, world.backend
        self._id, self._worlds = learner, world.batch.count
        self._waiting = self._backend.lend(waiting.copy())
        self.everyone = self.on_device(np.ones(self._worlds, bool))
        self._results: Any = None
        self._routes: tuple[object, int, Any] = None, -1, None
        self._known: tuple[Any, ...] = ()
        self._begin_results()

    def waiting(self) -> NDArray[np.bool_]:
        return self._backend.download(self._waiting, self._worlds, _BOOL)

    def on_device(self, flags: NDArray[np.bool_]) -> Any:
        return self._backend.view(self._backend.lend(flags.copy()), flags.shape, _BOOL)

    @property
    def has_goals(self) -> bool:
        """Whether the scenario gives the learner a goal in each episode."""
        return not np.isnan(self._world.scene.fleet.goal_x[self._id])

    @property
    def can_draw_goals(self) -> bool:
        """False if a feature on the host must hear of each goal."""
        agents = self._world.agents
        return agents.has("progress") and all(feature.on_device for feature in agents.features)

    def follow(self, rules: GoalRules) -> None:
        """Call it before a step or an observation. It notes any change of the rules or agents."""
        agents = self._world.agents
        if self._known == (agents, rules):
            return
        self._known, self._index = (agents, rules), agents.index_of([self._id])
        lidars: Sequence[Any] = agents.spec(self._id).sensors("lidar")
        self._lidars = [Lidars(agents, each.name) for each in lidars]
        self._width = first = _OWN_NUMBERS + _OF_A_NEIGHBOUR * rules.neighbours
        self._width += sum(each.beams for each in lidars)
        self._scans = []
        for each in lidars:
            fields = {"first": first, "beams": each.beams, "range": each.range}
            self._scans.append(
                _packed("ObservedScan", **fields, observed=self._width, clockwise=each.upside_down)
            )
            first += each.beams
        own = {"agents": len(agents), "learner": self._index[0], "observed": self._width}
        self._packet = _packed("GoalTask", **rules._asdict(), **own) + agents.z.tobytes()

    def read_actions(self, given: Any, width: int, padded: int) -> Any:
        """(worlds, 1, padded) for an input, from the policy's (worlds, width)."""
        actions = transfers.received(self._backend, given, "actions")
        if not isinstance(actions, DeviceArray):
            host = np.ascontiguousarray(checks.floats(actions, "actions"))
            buffer = self._backend.lend(host.reshape(-1))
            actions = DeviceArray(buffer, _REAL, host.shape, host.strides, host.copy)
        if actions.shape != (shape := (self._worlds, width)):
            raise InputError(f"actions must have the shape {shape}, got {actions.shape}")
        table = np.array([0, *transfers.float_table(actions, "actions")], np.int64)
        self._begin_results()
        self._launch(Launch("read_actions"), table.tobytes(), source=actions.buffer)
        columns = self._input(8 * _Number.ACTION_0 * self._worlds, _REAL, (padded, self._worlds))
        if not isinstance(columns, DeviceArray):
            return columns.T[:, None]
        strides, turned = columns.strides[::-1], columns.shape[::-1]
        rows = dataclasses.replace(
            columns, shape=turned, strides=strides, download=lambda: columns.download().T
        )
        return rows.with_axis(1)

    def score(self, result: StepResult) -> Scores:
        marks = events.marked(self._memory, parts_of(result), _FAILURES, self._world.agents.ids)
        self._launch(Launch("score_goals"), source=marks)
        anew = self._input(self._offset(_Flag.STARTS_ANEW), _BOOL, (self._worlds,))
        ended = self._flag(_Flag.TERMINATED), self._flag(_Flag.TRUNCATED)
        return Scores(self._number(_Number.REWARD), *ended, anew)

    def draw_goals(self, walk: float) -> None:
        """As `ReachGoal.begin` does, in the worlds of `starts_anew`, which have just been reset.

        It is no input, so no listener may be waiting for one.
        """
        stepper = self._world.stepper
        roadmap, routes = self._routes_to_nodes()
        stepper.columns.prepare_for(_DRAWN)
        rule = _packed("GoalWalk", length=walk, roadmap=roadmap)
        self._launch(Launch("draw_goals"), rule, column=routes)
        stepper.columns.note_written(_DRAWN)
        stepper.note_goals(routed=roadmap >= 0)

    def _routes_to_nodes(self) -> tuple[int, Any]:
        """The learner's roadmap and a buffer of routes; or -1, and the host finds each route."""
        world, navigation = self._world, self._world.stepper.navigation
        if self._routes[0] != (key := (world.agents, world.varied_names)):
            self._routes = key, -1, None
            if navigation and not self._backend.on_host and "radius" not in world.varied_names:
                half_width, radius = (
                    world.agents.column(name)[self._index[0]] for name in ("half_width", "radius")
                )
                if found := navigation.routes_to_nodes(half_width or radius):
                    self._routes = key, found[0], self._backend.lend(found[1])
        return self._routes[1:]

    def observe(self, after_resets: bool) -> tuple[Any, dict[str, Any]]:
        """The observations and `info`. Before the resets, `info` gets arrays of its own."""
        memory, backend, results = self._memory, self._backend, self._results
        if not after_resets:
            self._begin_results()
            words = self._size // 8
            rows = backend.lend(np.arange(words)) if backend.on_host else None
            transfers.gather(memory, results, rows, words, self._results)
        seen = backend.allocate(self._worlds * self._width, _FLOAT32)
        self._launch(Launch("observe_goals", after_resets), column=seen)
        for number, (lidar, packet) in enumerate(zip(self._lidars, self._scans)):
            beams = int(lidar.cast(self._world, self._index)[-1])
            memory.call((Launch("observe_scans", number),), beams, packet, column=seen)
        flags = _Flag.HAS_ARRIVED, _Flag.HAS_COLLIDED, _Flag.HAS_DIVERGED
        info = {"distance": self._number(_Number.DISTANCE)}
        info |= {each.name.removeprefix("HAS_").lower(): self._flag(each) for each in flags}
        self._results = results
        return backend.view(seen, (self._worlds, self._width), _FLOAT32), info

    def starting_anew(self) -> Any:
        """`Scores.starts_anew` for the policy."""
        return self._flag(_Flag.STARTS_ANEW)

    def _begin_results(self) -> None:
        self._size = -(-self._offset(len(_Flag)) // 8) * 8
        self._results = self._backend.allocate(self._size // 8, transfers.WORD)

    def _launch(self, launch: Launch, more: bytes = b"", **buffers: Any) -> None:
        shared = {"order": self._world.stepper.columns.order(), "result": self._results}
        packet = self._packet + more
        self._memory.call((launch,), self._worlds, packet, flags=self._waiting, **shared, **buffers)

    def _offset(self, flag: int) -> int:
        return (8 * len(_Number) + flag) * self._worlds

    def _number(self, number: int) -> Any:
        return self._backend.view(self._results, (self._worlds,), _REAL, 8 * number * self._worlds)

    def _flag(self, flag: int) -> Any:
        return self._backend.view(self._results, (self._worlds,), _BOOL, self._offset(flag))

    def _input(self, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        """A part of the results, in the form that the simulation's inputs take."""
        view = self._backend.view(self._results, shape, dtype, offset)
        if self._backend.on_host:
            return view
        return DeviceArray(self._results, dtype, shape, view.strides, view.get, offset)


def _packed(struct: str, **fields: Any) -> bytes:
    dtype = layout.dtype(struct)
    return np.array([tuple(fields[name] for name in dtype.names or ())], dtype).tobytes()
