"""Events that stay on a GPU until someone reads them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import Backend, Launch
from unisim_ros.backends.base import Buffer
from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.common.enums import EventKind
from unisim_ros.engine.device import transfers
from unisim_ros.engine.device.memory import Memory
from unisim_ros.engine.results import NO_EVENTS, EventPart

_EVENT = NO_EVENTS.dtype
_MARK = (Launch("mark_agents"),)


@dataclass
class DeviceEvents:
    """A buffer of events that no kernel writes to any more."""

    backend: Backend
    buffer: Buffer
    count: int
    padded: bool = False  # the count is a bound, and the entries beyond the last event are zeros
    delay: int = 0  # is added to their ages

    def fetch(self) -> NDArray[Any]:
        events = self.backend.download(self.buffer, self.count, _EVENT)
        if self.padded:
            events = events[(events["kind"] != EventKind.COLLISION) | (events["a"] != events["b"])]
        events["age"] += self.delay
        return events


def kept(memory: Memory, name: str, count: int) -> EventPart:
    """A copy of the first events of a buffer, on the device that has them."""
    backend = memory.backend
    if backend.on_host:
        return memory.read(name, count)
    copy = backend.allocate(count, _EVENT)
    transfers.gather(memory, memory.buffer(name), None, count * _EVENT.itemsize // 8, copy)
    return DeviceEvents(backend, copy, count)


def delay(part: EventPart, steps: int) -> None:
    if isinstance(part, DeviceEvents):
        part.delay += steps
    elif isinstance(part, np.ndarray):
        part["age"] += steps


def marked(memory: Memory, parts: Sequence[EventPart], kinds: Sequence[int], ids: Ints) -> Buffer:
    """(kinds, worlds, agents) bytes on the device: 1 for each agent that such an event names."""
    backend, size = memory.backend, len(kinds) * memory.get("worlds.count") * len(ids)
    marks = backend.allocate(size, np.dtype(bool))
    packet = np.array([len(ids), len(kinds), *kinds], np.int64).tobytes() + ids.tobytes()
    for part in parts:
        if isinstance(part, DeviceEvents) and part.backend is backend:
            memory.call(_MARK, part.count, packet, source=part.buffer, result=marks)
        elif len(events := part if isinstance(part, np.ndarray) else part.fetch()):
            memory.call(_MARK, len(events), packet, source=backend.lend(events), result=marks)
    return marks
