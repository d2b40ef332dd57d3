"""The kernels' `Sim` struct, and the buffers on the device that it points to."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from unisim_ros.backends import Backend, Launch, layout
from unisim_ros.backends.base import Buffer

_KEPT_PACKETS = 4  # for each list of launches
_LARGEST_KEPT = 1 << 24  # bytes

_STATE = [field.name for field in layout.fields("State")]
_PAIRS = [("encounters", "next_encounters"), *((f"now.{n}", f"next.{n}") for n in _STATE)]
_TWIN = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}}
_WORDS = layout.SIM.itemsize // 8
_WORD_OF = {name: offset // 8 for name, (_, offset, *_) in (layout.SIM.fields or {}).items()}


class Memory:
    """Names fields by dotted path in `Sim`, such as `now.x`. `flip` swaps `now` and `next`."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._sims = np.zeros(2, layout.SIM)
        self._buffers: tuple[dict[str, Buffer], dict[str, Buffer]] = ({}, {})
        self._side = 0
        self._programs: dict[tuple[Launch, ...], Any] = {}
        self._packets: dict[tuple[Launch, ...], deque[tuple[bytes, Buffer]]] = {}
        # The same memory, in which an address or a count is far quicker to set.
        self._words = self._sims.view(np.uint8).data.cast("q")
        self.allocate("status", 1)

    def set(self, prefix: str = "", /, **scalars: float) -> None:
        for name, value in scalars.items():
            self._sims[prefix + name] = value

    def get(self, name: str) -> Any:
        return self._sims[name].item(0)

    def buffer(self, name: str) -> Buffer:
        return self._buffers[self._side][name]

    def attach(self, name: str, buffer: Buffer | None) -> None:
        address = 0 if buffer is None else self.backend.address(buffer)
        for side, known_as in ((self._side, name), (1 - self._side, _TWIN.get(name, name))):
            self._buffers[side][known_as] = buffer
            self._words[side * _WORDS + _WORD_OF[known_as]] = address

    def allocate(self, name: str, count: int) -> None:
        self.attach(name, self.backend.allocate(count, layout.BUFFERS[name]))

    def load(self, name: str, values: ArrayLike) -> None:
        """Allocates a buffer and fills it with these values, flattened."""
        flat = np.asarray(values, layout.BUFFERS[name]).reshape(-1)
        self.allocate(name, len(flat))
        self.write(name, flat)

    def borrow(self, name: str, values: ArrayLike) -> None:
        """Like `load`, for values that neither the kernels nor their owner change meanwhile."""
        self.attach(name, self.backend.lend(np.asarray(values, layout.BUFFERS[name]).reshape(-1)))

    def write(self, name: str, values: NDArray[Any]) -> None:
        self.backend.upload(self.buffer(name), values)

    def read(self, name: str, count: int) -> NDArray[Any]:
        return self.backend.download(self.buffer(name), count, layout.BUFFERS[name])

    def address(self) -> int:
        """Where its `Sim` lies in the host's memory."""
        return int(self._sims.ctypes.data + self._side * self._sims.itemsize)

    def flip(self, times: int) -> None:
        self._side ^= times & 1

    def run(self, launches: tuple[Launch, ...], width: int, repeats: int = 1) -> None:
        """Runs launches and caches their program. `width` is about how many elements they have."""
        if (program := self._programs.get(launches)) is None:
            program = self._programs[launches] = self.backend.prepare(list(launches))
        self.backend.run(program, self._sims, self._side, repeats, width)

    def call(
        self, launches: tuple[Launch, ...], count: int, packet: bytes = b"", **buffers: Buffer
    ) -> None:
        """Runs launches that take their arguments from `Transfer`, whose pointers `buffers` name.

        The packet is uploaded only if these launches have not had it lately.
        """
        if packet:
            recent = self._packets.setdefault(launches, deque(maxlen=_KEPT_PACKETS))
            for sent in recent:
                if sent[0] == packet:
                    break
            else:
                sent = packet, self.backend.lend(np.frombuffer(packet, np.uint64))
                if len(packet) <= _LARGEST_KEPT:
                    recent.appendleft(sent)
            buffers["packed"] = sent[1]
        attached = self._buffers[0]
        for name, buffer in buffers.items():
            if attached.get(path := f"transfer.{name}") is not buffer:
                self.attach(path, buffer)
        at = _WORD_OF["transfer.count"]
        self._words[at] = self._words[at + _WORDS] = count
        self.run(launches, count)

    def run_once(self, launches: list[Launch], width: int) -> None:
        """Like `run`, without caching the program."""
        self.backend.run(self.backend.prepare(launches), self._sims, self._side, 1, width)


class MemoryGroup:
    """The fields of one struct in `Sim`, such as `lidars`. It gives no access to the columns."""

    def __init__(self, memory: Memory, struct: str) -> None:
        self._memory, self._prefix = memory, f"{struct}."

    def set(self, **scalars: float) -> None:
        self._memory.set(self._prefix, **scalars)

    def get(self, name: str) -> Any:
        return self._memory.get(self._prefix + name)

    def allocate(self, name: str, count: int) -> None:
        self._memory.allocate(self._prefix + name, count)

    def attach(self, name: str, buffer: Buffer) -> None:
        self._memory.attach(self._prefix + name, buffer)

    def load(self, name: str, values: ArrayLike) -> None:
        self._memory.load(self._prefix + name, values)

    def write(self, name: str, values: NDArray[Any]) -> None:
        self._memory.write(self._prefix + name, values)

    def read(self, name: str, count: int) -> NDArray[Any]:
        return self._memory.read(self._prefix + name, count)

    def read_as(self, name: str, count: int, dtype: DTypeLike) -> NDArray[Any]:
        """Like `read`, in another type. A buffer on the host is converted with no second copy."""
        memory, path = self._memory, self._prefix + name
        values = memory.buffer(path)[:count] if memory.backend.on_host else memory.read(path, count)
        return np.array(values, dtype)


class RemoteGroup:
    """Like `MemoryGroup`, for a struct that `Sim` points to. Each change is an upload."""

    def __init__(self, memory: Memory, name: str) -> None:
        self._memory, self._name = memory, name
        self._struct: Any = np.zeros(1, layout.BUFFERS[name])
        self._dtypes = {field.name: field.dtype for field in layout.fields(name.capitalize())}
        self._buffers: dict[str, Buffer] = {}

    def set(self, **scalars: float) -> None:
        for name, value in scalars.items():
            self._struct[name] = value
        self._memory.load(self._name, self._struct)

    def allocate(self, name: str, count: int) -> None:
        backend = self._memory.backend
        self._buffers[name] = backend.allocate(count, self._dtypes[name])
        self.set(**{name: backend.address(self._buffers[name])})

    def load(self, name: str, values: ArrayLike) -> None:
        flat = np.asarray(values, self._dtypes[name]).reshape(-1)
        self.allocate(name, len(flat))
        self.write(name, flat)

    def write(self, name: str, values: NDArray[Any]) -> None:
        self._memory.backend.upload(self._buffers[name], values)

    def read(self, name: str, count: int) -> NDArray[Any]:
        return self._memory.backend.download(self._buffers[name], count, self._dtypes[name])
