"""CDR, the wire format of ROS 2 messages, written straight from NumPy arrays.

A publisher takes these bytes in place of a message object, which costs a hundred times more
to build for a fleet.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LITTLE_ENDIAN = b"\x00\x01\x00\x00"
_START = len(LITTLE_ENDIAN)
_BYTE_ORDERS = {b"\x00\x00": ">", b"\x00\x01": "<"}
_TWIST = struct.Struct("<4x6d")
_LARGE = 2**14  # bytes
NANOSECONDS = 1_000_000_000
MAX_SECONDS = 2**31 - 1


def stamp(time_ns: int) -> bytes:
    """A builtin_interfaces/Time."""
    return struct.pack("<iI", *divmod(time_ns, NANOSECONDS))


def padded_string(text: str) -> bytes:
    """A string that another follows."""
    encoded = text.encode()
    return (len(encoded) + 1).to_bytes(4, "little") + encoded + bytes(4 - len(encoded) % 4)


@cache
def _packer(codes: str) -> tuple[int, Callable[..., bytes]]:
    return struct.calcsize("<" + codes.lstrip("0123456789")[0]), struct.Struct("<" + codes).pack


class Writer:
    """Appends fields in the order of the message definition. Each method returns the writer.

    A large array is copied only by `finish`, and must not change until then.
    """

    def __init__(self) -> None:
        self._parts: list[Any] = []  # their total size is a multiple of 8
        self._data = bytearray(LITTLE_ENDIAN)  # what follows them

    def align(self, size: int) -> Writer:
        """Pad to a multiple of `size`, counted from the end of the four-byte preamble."""
        self._data += bytes((_START - len(self._data)) % size)
        return self

    def append(self, packed: bytes) -> Writer:
        self._data += packed
        return self

    def values(self, codes: str, *values: float) -> Writer:
        """Numbers by their `struct` codes, which must not grow in size from left to right."""
        alignment, pack = _packer(codes)
        self._data += bytes((_START - len(self._data)) % alignment) + pack(*values)
        return self

    def string(self, text: str) -> Writer:
        encoded = text.encode()
        self.values("I", len(encoded) + 1)
        self._data += encoded + b"\0"
        return self

    def strings(self, texts: list[str]) -> Writer:
        self.values("I", len(texts))
        if not texts:
            return self
        padded = {text: padded_string(text) for text in set(texts)}
        return self.append(b"".join(map(padded.__getitem__, texts[:-1]))).string(texts[-1])

    def header(self, time: bytes, frame: str) -> Writer:
        """A std_msgs/Header; `time` comes from `stamp`."""
        return self.align(4).append(time).string(frame)

    def sequence(self, items: ArrayLike, dtype: str = "<f8") -> Writer:
        """A sequence of numbers (n,), or of messages that are k such numbers each (n, k)."""
        array = np.ascontiguousarray(items, dtype=dtype)
        data = self._data
        data += bytes(-len(data) % 4) + len(array).to_bytes(4, "little")
        if len(array):
            data += bytes((_START - len(data)) % array.itemsize)
            if array.nbytes < _LARGE or array.nbytes % 8:
                data += array.data
            else:  # the last bytes stay, so that the length of `_data` still tells the alignment
                kept, flat = len(data) % 8, array.reshape(-1).view(np.uint8)
                self._parts += (data, flat[: len(flat) - kept].data)
                self._data = bytearray(flat[len(flat) - kept :].data)
        return self

    def finish(self) -> bytes:
        return b"".join((*self._parts, self._data))


def after_stamp(*frames: str, alignment: int = 8) -> bytes:
    """What follows the stamp of a message that starts with a header: frame names and padding."""
    writer = Writer().values("q", 0)
    for frame in frames:
        writer.string(frame)
    return writer.align(alignment).finish()[_START + 8 :]


def read_twist(data: bytes, stamped: bool) -> tuple[int | None, tuple[float, ...]]:
    """The stamp in ns (None for a plain Twist), then linear x, y, z and angular x, y, z.

    Raises ValueError for other bytes, which a subscription that takes raw messages can be sent.
    """
    if not stamped and len(data) >= _TWIST.size and data.startswith(LITTLE_ENDIAN):
        return None, _TWIST.unpack_from(data)
    order = _BYTE_ORDERS.get(data[:2])
    if order is None:
        raise ValueError("it is not plain CDR")
    time_ns, start = None, _START
    try:
        if stamped:
            seconds, nanoseconds, frame_length = struct.unpack_from(order + "iII", data, start)
            time_ns = seconds * NANOSECONDS + nanoseconds
            start += (12 + frame_length + 7) // 8 * 8
        return time_ns, struct.unpack_from(order + "6d", data, start)
    except struct.error:
        raise ValueError(f"it is cut short, at {len(data)} bytes") from None
