"""The buffers that grow on demand, since only a step shows their size: pairs, contacts, events."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import ID_BITS, Halt
from unisim_ros.engine.device.memory import Memory

GROWTH = 4
SMALL_EVENT_CAPACITY = 16_384  # growing it costs less than the steps that are retried
_RUN = layout.CONSTANTS["RUN"]


class TooManyContacts(Exception):
    """The next step would pass `max_contacts`. The state is that of the last whole step."""


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


class StepBuffers:
    """Allocates and grows them. A `grow` method returns False if `max_contacts` forbids it.

    `wanted` is how many entries the step had asked for when it was abandoned. It may need more.
    """

    def __init__(self, memory: Memory, agents: int, max_contacts: int, encounters: Ints) -> None:
        self._memory = memory
        self._max_contacts = max_contacts
        self._parted_capacity = 0
        runs = _power_of_two(3 * agents // (2 * _RUN) + 1)
        memory.set(runs=runs)
        memory.allocate("buckets", runs * (_RUN + 1))
        self._make_pairs(2 * agents + 64)
        self._make_events(agents // 2 + 256)
        self.load_encounters(encounters)

    def _make_pairs(self, capacity: int) -> None:
        self._memory.allocate("pairs", 2 * capacity)
        self._memory.set(pair_capacity=capacity)

    def _make_events(self, capacity: int) -> None:
        self._memory.allocate("events", capacity)
        self._memory.set(event_capacity=capacity)

    def grow_after(self, status: Any, steps_taken: int) -> None:
        """Makes room for the step that was given up, after that many whole ones of its run."""
        halt = status["halt"]
        # A full buffer of events can hide that the encounters would not have fitted either.
        if not (
            self._grow_pairs()
            if halt == Halt.PAIRS_FULL
            else self.grow_encounters(int(status["encounters"]))
        ):
            raise TooManyContacts(
                f"more than {self._max_contacts:,} pairs would be in or near contact; "
                "spread the agents out, or raise contacts.max_contacts"
            )
        capacity = self._memory.get("event_capacity")
        enough = 4 if self._memory.backend.on_host else 16  # steps; on a GPU each run costs a wait
        # Otherwise emptying it was enough.
        if halt == Halt.EVENTS_FULL and (steps_taken < enough or capacity < SMALL_EVENT_CAPACITY):
            wanted = int(status["events"] - status["whole_events"])
            self._make_events(max(GROWTH * capacity, wanted))

    def _grow_pairs(self) -> bool:
        capacity = self._memory.get("pair_capacity")
        # The list also holds pairs that are merely close, so it gets more.
        most = 64 * self._memory.get("agents") + 4 * self._max_contacts
        if capacity >= most:
            return False
        self._make_pairs(min(GROWTH * capacity, most))
        return True

    def grow_encounters(self, wanted: int) -> bool:
        if wanted > self._max_contacts:
            return False
        if wanted > self._memory.get("max_encounters"):
            self._fill_table(self._entries(), 3 * wanted)
        return True

    def prepare_parted(self) -> None:
        """Makes room for every open encounter to be ended before the next step."""
        if (capacity := self._memory.get("encounter_capacity") // 3) > self._parted_capacity:
            self._memory.allocate("parted", capacity)
            self._parted_capacity = capacity

    def encounters(self) -> Ints:
        """The open contacts and near misses, as sorted rows of a, b and flags."""
        entries = np.sort(self._entries())
        a = (entries >> np.uint64(ID_BITS + 4)).astype(np.int64) - 1
        rest = (entries & np.uint64(2 ** (ID_BITS + 4) - 1)).astype(np.int64)
        return np.column_stack((a, rest >> 4, rest & 15))

    def load_encounters(self, rows: Ints) -> None:
        a, b, marks = rows.T
        entries = (a + 1).astype(np.uint64) << np.uint64(ID_BITS + 4)
        self._fill_table(entries | (b << 4 | marks).astype(np.uint64), 4 * len(rows))

    def _entries(self) -> NDArray[np.uint64]:
        table = self._memory.read("encounters", self._memory.get("encounter_capacity"))
        return np.asarray(table[table & np.uint64(15) != 0])

    def _fill_table(self, entries: NDArray[np.uint64], min_capacity: int) -> None:
        memory, capacity = self._memory, _power_of_two(max(min_capacity, 64))
        memory.allocate("encounters", capacity)
        memory.allocate("next_encounters", capacity)
        memory.set(
            encounter_capacity=capacity, max_encounters=min(capacity // 3, self._max_contacts)
        )
        if len(entries):
            packed = memory.backend.lend(entries)
            memory.call((Launch("load_encounters"),), len(entries), packed=packed)
