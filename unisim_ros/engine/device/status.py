"""The kernels' `Status`. Reading it is the one wait for the device that a run of steps has."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from unisim_ros.backends import Launch, layout
from unisim_ros.engine.device.memory import Memory

Amendment = layout.enum("Amendment")
MAKE_STALE, EMPTY_EVENTS, EMPTY_PARTED, RESUME = (1 << each.value for each in Amendment)

_DTYPE = layout.BUFFERS["status"]
_AMEND = [(Launch("amend_status", bits),) * (bits > 0) for bits in range(1 << len(Amendment))]


def _reader(*names: str) -> Any:
    """Unpacks these fields, which must be in the struct's order, much faster than NumPy."""
    form, end = "=", 0
    for name in names:
        dtype, offset = _DTYPE[name], _DTYPE.fields[name][1]  # type: ignore[index]
        form += f"{offset - end}x{dtype.itemsize // 8}{'d' if dtype.kind == 'f' else 'q'}"
        end = offset + dtype.itemsize
    return struct.Struct(form).unpack_from


read_summary = _reader(
    "age", "halt", "whole_events", "min_separation", "min_clearance", "parted", "not_finite"
)
read_counts = _reader("whole_counts")


def as_record(raw: Any) -> Any:
    return np.frombuffer(bytearray(raw), _DTYPE)[0]


class Status:
    """The host notes `amendments` as it goes, and one launch makes them before they matter."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.amendments = 0
        buffer = memory.buffer("status")
        self._shared = buffer.view(np.uint8).data if memory.backend.on_host else None

    def amending(self) -> tuple[Launch, ...]:
        """The launch that makes the amendments, if there are any. The caller must run it."""
        launches, self.amendments = _AMEND[self.amendments], 0
        return launches

    def amend(self) -> None:
        if self.amendments:
            self._memory.run(_AMEND[self.amendments], 1)
            self.amendments = 0

    def read(self) -> Any:
        """Its bytes, for the functions above. They hold until the next launch."""
        self.amend()
        return self._shared or self._memory.read("status", 1).tobytes()

    def write(self, fresh: bool = False, **fields: float) -> None:
        """The other fields stay, unless it is `fresh`."""
        status = np.frombuffer(bytearray(_DTYPE.itemsize if fresh else self.read()), _DTYPE)
        for name, value in fields.items():
            status[name] = value
        self._memory.write("status", status)
        self.amendments = 0
