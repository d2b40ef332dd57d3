"""Collects the events of inputs and of steps, and keeps the totals, without reading any event."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unisim_ros.engine.common.enums import NOBODY, EventKind
from unisim_ros.engine.device import events
from unisim_ros.engine.device.status import Status
from unisim_ros.engine.results import NO_EVENTS, EventPart, fetched

_COLLISION, _GOAL_REACHED = int(EventKind.COLLISION), int(EventKind.GOAL_REACHED)


@dataclass
class Counts:
    steps_before_age: int = 0  # the clock is the stepper's age plus this
    ticks_before_age: int = 0
    inputs_applied: int = 0
    collision_count: int = 0
    goals_reached: int = 0
    command_timeout: float = 0.0


class PendingEvent(NamedTuple):
    """An event that an input has caused. The next step reports it."""

    a: int = NOBODY
    b: int = NOBODY
    x: float = 0.0
    y: float = 0.0
    kind: int = int(EventKind.CONTACT_END)
    value: float = 0.0
    world: int = 0
    cause: int = 0


class EventLog:
    def __init__(self, status: Status) -> None:
        self._status = status
        self._pending: list[PendingEvent] = []

    def pending(self) -> list[PendingEvent]:
        """The events that inputs have caused since the last step."""
        if parts := self._status.take_parted():
            ended = fetched(parts)
            # In the order of their inputs, which `end_encounters` has left in `nx`.
            in_world = np.where(ended["a"] < 0, -1, ended["world"])
            order = np.lexsort((ended["b"], ended["world"], ended["a"], in_world, ended["nx"]))
            rows = ended[order][list(PendingEvent._fields)].tolist()
            self._pending += map(PendingEvent._make, rows)
        return self._pending

    def set_pending(self, pending: list[PendingEvent]) -> None:
        self._status.take_parted()
        self._pending = pending

    def count(self, counts: Counts) -> None:
        """Adds what the status has reported since the last call."""
        status = self._status
        now, before = status.counts, status.counts_taken
        counts.collision_count += now[_COLLISION] - before[_COLLISION]
        counts.goals_reached += now[_GOAL_REACHED] - before[_GOAL_REACHED]
        status.counts_taken = now
        if count := status.not_finite:
            status.not_finite = 0
            text = f"commands from the GPU held NaN or infinity {count:,} times, which counted as 0"
            warnings.warn(text, RuntimeWarning, stacklevel=2)

    def take(self, counts: Counts, stepped_from: int | None) -> list[EventPart]:
        """The steps' events, and if a step has been taken from that age, those of the inputs."""
        status = self._status
        parts, caused = status.events, self._pending or status.parted
        if not (parts or caused or status.not_finite):
            return []
        status.events = []
        if caused and stepped_from is not None:
            pending: Any = np.zeros(len(self._pending), NO_EVENTS.dtype)
            pending["age"] = stepped_from
            for name, values in zip(PendingEvent._fields, zip(*self._pending)):
                pending[name] = values
            parts, self._pending = [pending, *status.take_parted(), *parts], []
        for part in parts if counts.steps_before_age else ():
            events.delay(part, counts.steps_before_age)
        self.count(counts)
        return parts
