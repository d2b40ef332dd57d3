"""The kernels' `Status`. Reading it is the one wait for the device that a run of steps has."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.device import events
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.results import EventPart

Amendment = layout.enum("Amendment")
MAKE_STALE, EMPTY_EVENTS, EMPTY_PARTED, RESUME = (1 << each.value for each in Amendment)

_DTYPE = layout.BUFFERS["status"]
_NO_COUNTS = (0,) * layout.CONSTANTS["EVENT_KINDS"]
_MINIMA = ("min_separation", "min_clearance", "next_min_separation", "next_min_clearance")
_AMEND = [(Launch("amend_status", bits),) * (bits > 0) for bits in range(1 << len(Amendment))]


def _reader(*names: str) -> Any:
    """Unpacks these fields, which must be in the struct's order, much faster than NumPy."""
    form, end = "=", 0
    for name in names:
        dtype, offset = _DTYPE[name], _DTYPE.fields[name][1]  # type: ignore[index]
        form += f"{offset - end}x{dtype.itemsize // 8}{'d' if dtype.kind == 'f' else 'q'}"
        end = offset + dtype.itemsize
    return struct.Struct(form).unpack_from


_read_summary = _reader(
    *("age", "halt", "displaced", "whole_events", "min_separation", "min_clearance"),
    *("parted", "not_finite"),
)
_read_counts = _reader("whole_counts")


def as_record(raw: Any) -> Any:
    return np.frombuffer(bytearray(raw), _DTYPE)[0]


class Status:
    """It keeps what the last reading has reported, until its owner takes that.

    The host notes `amendments` as it goes, and one launch makes them before they matter.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.amendments = 0
        buffer = memory.buffer("status")
        self._shared = buffer.view(np.uint8).data if memory.backend.on_host else None
        self.minima = math.inf, math.inf  # separation and clearance
        self.events: list[EventPart] = []  # of whole steps
        self.parted: list[EventPart] = []  # the contacts that inputs have ended
        self.counts = self.counts_taken = _NO_COUNTS  # of each kind of event, since `begin`
        self.not_finite = self._not_finite_seen = 0  # numbers in commands from the device
        self.displaced = 0  # at most so many agents are outside the spatial hash's cells
        self._age = self._departures = 0
        self._ahead = self._departed = False  # steps and departures since the last reading

    def begin(self, age: int, minima: tuple[float, float]) -> None:
        self._write(bytes(_DTYPE.itemsize), age=age, **dict(zip(_MINIMA, minima * 2)))
        self.counts = self.counts_taken = _NO_COUNTS
        self.minima, self._age, self._not_finite_seen = minima, age, 0

    def set_minima(self, minima: tuple[float, float]) -> None:
        self._write(self._read(), **dict(zip(_MINIMA, minima * 2)))
        self.minima = minima

    def prepare_search(self, margin: float) -> None:
        """For `measure_pairs`, among the pairs within that gap. `set_minima` must follow."""
        self._write(self._read(), **dict(zip(_MINIMA, (0.0, margin, math.inf, math.inf))))

    def amending(self) -> tuple[Launch, ...]:
        """The launch that makes the amendments, if there are any. The caller must run it."""
        launches, self.amendments = _AMEND[self.amendments], 0
        return launches

    def amend(self) -> None:
        if self.amendments:
            self._memory.run(_AMEND[self.amendments], 1)
            self.amendments = 0

    def note_departure(self) -> int:
        """Call it before `end_encounters` is launched. Returns a number that rises each time."""
        if self.amendments & EMPTY_PARTED:
            self.amend()
        self._departures, self._departed = self._departures + 1, True
        return self._departures

    @property
    def has_departures(self) -> bool:
        return self._departed or bool(self.parted)

    def note_unseen(self, age: int, their_events: EventPart) -> None:
        """For steps up to that age that have been launched, and that nobody waits for."""
        self.events.append(their_events)
        self.amendments |= EMPTY_EVENTS
        self._age, self._ahead = age, True

    def take_over(self) -> tuple[int, int, Any]:
        """Reads it. Returns its age, its cause of halting, and its bytes until the next launch."""
        raw = self._read()
        age, halt, displaced, whole_events, apart, gap, parted, not_finite = _read_summary(raw)
        self.minima, self._age, self.displaced = (apart, gap), age, displaced
        if whole_events or self._ahead:
            self.counts = _read_counts(raw)
        if whole_events:
            self.events.append(events.kept(self._memory, "events", whole_events))
            self.amendments |= EMPTY_EVENTS
        if parted:
            self.parted.append(events.kept(self._memory, "parted", parted))
            self.amendments |= EMPTY_PARTED
        self.not_finite += not_finite - self._not_finite_seen
        self._not_finite_seen, self._departed, self._ahead = not_finite, False, False
        return age, halt, raw

    def take_parted(self) -> list[EventPart]:
        if self._departed:
            self.catch_up()
        parts, self.parted = self.parted, []
        return parts

    def catch_up(self) -> None:
        """Reads it, if launches since the last reading may have changed what it reports."""
        expected = self._age, 0
        if (self._ahead or self._departed) and self.take_over()[:2] != expected:
            raise RuntimeError("the GPU has given up a step unnoticed; please report this")

    def _read(self) -> Any:
        self.amend()
        return self._shared or self._memory.read("status", 1).tobytes()

    def _write(self, raw: Any, **fields: float) -> None:
        status = np.frombuffer(bytearray(raw), _DTYPE)
        for name, value in fields.items():
            status[name] = value
        self._memory.write("status", status)
        self.amendments = 0
