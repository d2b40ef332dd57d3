"""The data that a simulation returns: the events of steps, the agents' state, and snapshots."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Union

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import cpu, layout
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.enums import Cause, EventKind
from unisim_ros.scenario import Scenario

NO_EVENTS = np.empty(0, layout.BUFFERS["events"])  # as the kernels write events

_WHO_AND_WHEN = [("a", "i8"), ("b", "i8"), ("time", "f8"), ("step", "i8"), ("x", "f8"), ("y", "f8")]
COLLISION = np.dtype([*_WHO_AND_WHEN, ("nx", "f8"), ("ny", "f8"), ("speed", "f8")])
EVENT = np.dtype([("kind", "U24"), *_WHO_AND_WHEN, ("value", "f8"), ("cause", "U24")])

# Alone and in a batch, where each also has its world's index. A recarray takes these as they are.
_AS_RECORDS = {
    dtype: [np.dtype((np.record, dtype.descr + more)) for more in ([], [("world", "i8")])]
    for dtype in (COLLISION, EVENT)
}

# Most steps have neither, and making an empty record array costs more than a small step.
_NO_COLLISIONS, _NO_OTHER_EVENTS = (
    [np.recarray(0, d) for d in pair] for pair in _AS_RECORDS.values()
)
_KINDS = np.array([kind.name.lower() for kind in EventKind])
_CAUSES = np.array([cause.name.lower() if cause else "" for cause in Cause])


def joined(batches: list[NDArray[Any]], empty: NDArray[Any]) -> NDArray[Any]:
    if len(batches) < 2:
        return batches[0] if batches else empty
    return np.concatenate([batch.view(np.uint8) for batch in batches]).view(empty.dtype)


class Fetched(Protocol):
    def fetch(self) -> NDArray[Any]: ...


EventPart = Union[NDArray[Any], Fetched]  # noqa: UP007, since NumPy 1.21's alias has no `|`
"""Some unsorted events, on the host or still on a GPU."""


def fetched(parts: Sequence[EventPart]) -> NDArray[Any]:
    return joined([p if isinstance(p, np.ndarray) else p.fetch() for p in parts], NO_EVENTS)


class StepResult:
    """Events by step, then time, world and ids. Times are simulated seconds since the start.

    They are fetched from a GPU, and sorted, only when they are first read.
    """

    _collisions: np.recarray | None = None
    _events: np.recarray | None = None

    def __init__(
        self, raw: NDArray[Any] | Sequence[EventPart], dt: float, batch: bool = False
    ) -> None:
        self._parts: Sequence[EventPart] = [raw] if isinstance(raw, np.ndarray) else raw
        self._dt, self._batch = dt, batch

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_parts": [self._raw]}

    @property
    def _raw(self) -> NDArray[Any]:
        parts = self._parts
        if len(parts) == 1 and type(parts[0]) is np.ndarray:
            return parts[0]
        self._parts = [raw := fetched(parts)]
        return raw

    @property
    def collisions(self) -> np.recarray:
        """Contacts that began: a, b, time, step, the point x, y, the normal nx, ny, and speed."""
        if self._collisions is None:
            self._collisions = _NO_COLLISIONS[self._batch]
            if self._parts and len(raw := self._raw):
                dtype = _AS_RECORDS[COLLISION][self._batch]
                records = bytearray(len(raw) * dtype.itemsize)
                count = cpu.library().unisim_collisions(
                    raw.tobytes(), len(raw), self._dt, _pointer_to(records), dtype.itemsize
                )
                if count:
                    self._collisions = np.ndarray.__new__(np.recarray, count, dtype, records)
        return self._collisions

    @property
    def events(self) -> np.recarray:
        """All else: kind, a, b, time, step, the point x, y, value and cause."""
        if self._events is None:
            self._events = self._other_events() if self._parts else _NO_OTHER_EVENTS[self._batch]
        return self._events

    def _other_events(self) -> np.recarray:
        places = bytearray(8 * len(raw := self._raw) + 8)
        count = cpu.library().unisim_other_events(
            raw.tobytes(), len(raw), self._dt, _pointer_to(places)
        )
        if not count:
            return _NO_OTHER_EVENTS[self._batch]
        raw = raw.take(np.frombuffer(places, np.int64, count))
        records = np.empty(count, _AS_RECORDS[EVENT][self._batch])
        for name in ("a", "b", "x", "y", "value", *["world"] * self._batch):
            records[name] = raw[name]
        records["kind"], records["cause"] = _KINDS[raw["kind"]], _CAUSES[raw["cause"]]
        records["time"], records["step"] = (raw["age"] + raw["fraction"]) * self._dt, raw["age"] + 1
        return records.view(np.recarray)


def parts_of(result: StepResult) -> Sequence[EventPart]:
    return result._parts


def _pointer_to(memory: bytearray) -> Any:
    return ctypes.byref(ctypes.c_char.from_buffer(memory))


class StepRefused(ValueError):
    """A step would pass `max_contacts`. `result` is that of the whole steps before it."""

    def __init__(self, message: str, result: StepResult) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


_FLAT: Any = None  # stands for zeros


@dataclass(frozen=True, eq=False)
class State:
    """Every agent at one instant, as read-only arrays in id order that later steps leave alone.

    Poses are in the frame `map`, with `theta` in [-pi, pi]. Velocities are those achieved in the
    last step, in the body frame. An agent with no goal has NaN there. In a batch, all but
    `id` are (worlds, agents). A drone's attitude is `theta` about z, then `pitch`, then `roll`.
    """

    id: Ints
    x: Floats
    y: Floats
    z: Floats
    theta: Floats
    v: Floats
    omega: Floats
    lateral: Floats
    goal_x: Floats
    goal_y: Floats
    vz: Floats = _FLAT
    roll: Floats = _FLAT
    pitch: Floats = _FLAT
    roll_rate: Floats = _FLAT
    pitch_rate: Floats = _FLAT
    steer: Floats = _FLAT

    def __post_init__(self) -> None:
        zeros = np.ndarray(self.x.shape, buffer=bytes(8), strides=(0,) * self.x.ndim)
        columns = vars(self)
        for name, column in columns.items():
            if column is _FLAT:
                columns[name] = zeros  # which are read-only, as their bytes are
            else:
                column.setflags(write=False)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A simulation's whole state as plain data, which depends on no backend and no order of rows.

    `meta` is JSON data. `arrays` are in id order, and (worlds, agents) in a batch. Among them,
    `encounters` has rows of a, b and marks, and those named `worlds.*` have an entry per world.
    """

    scenario: Scenario
    meta: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    scene: Any = field(default=None, repr=False)  # the engine's `Scene`, which is slow to rebuild

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.scenario, self.meta, self.arrays)


class Bounds(NamedTuple):
    low: Floats
    high: Floats


class OdometryReadings(NamedTuple):
    """What the wheels measure. Each array's first axis is the agent, or in a batch the second."""

    pose: Floats  # (3,): x, y and theta in the frame `odom`
    twist: Floats  # (3,): forward and leftward speed, and turn rate, in the last step
    pose_covariance: Floats  # (3, 3): the expected products of the errors
    twist_covariance: Floats  # (3, 3)


class ActiveFault(NamedTuple):
    id: int
    kind: str  # drop_sensor, delay_sensor, slip_wheels or delay_commands
    sensor: str | None  # its topic
    value: float  # the delay in seconds, rounded up to whole steps, or the slip; 1 for a dropout
    seconds: float  # that are left; infinite if it lasts until it is cleared
    world: int | None


class AgentOrders(NamedTuple):
    commanded: bool  # it has a live twist or raw action
    pit: float = 0.0  # s that are left of a pit stop
    pause: float = 0.0  # s that are left of its wait at a waypoint
    reached: int = 0  # waypoints
    speed: float | None = None  # as `SetSpeed` or `Brake` has set it
