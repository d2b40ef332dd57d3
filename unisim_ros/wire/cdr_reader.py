"""Reads CDR, the wire format of ROS 2 messages, in either byte order."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any

import numpy as np

_START = 4  # the preamble, from whose end alignment is counted
_BYTE_ORDERS = {b"\x00\x00": ">", b"\x00\x01": "<"}


@cache
def _layout(order: str, codes: str) -> tuple[int, struct.Struct]:
    return struct.calcsize(order + codes.lstrip("0123456789")[0]), struct.Struct(order + codes)


class Reader:
    """Takes fields in the order of the message definition. Raises ValueError for other bytes."""

    def __init__(self, data: bytes) -> None:
        if data[:2] not in _BYTE_ORDERS:
            raise ValueError("a message is not plain CDR")
        self._data, self._order, self._at = data, _BYTE_ORDERS[data[:2]], _START
        self._length = _layout(self._order, "I")[1].unpack_from

    def _take(self, alignment: int, size: int) -> int:
        start = self._at + (_START - self._at) % alignment
        self._at = start + size
        if self._at > len(self._data):
            raise ValueError(f"a message is cut short, at {len(self._data):,} bytes")
        return start

    def values(self, codes: str) -> tuple[Any, ...]:
        """Numbers by their `struct` codes, which must not grow in size from left to right."""
        alignment, layout = _layout(self._order, codes)
        return layout.unpack_from(self._data, self._take(alignment, layout.size))

    def length(self) -> int:
        """That of the sequence which follows."""
        return self._length(self._data, self._take(4, 4))[0]

    def string(self) -> str:
        size = self.length()
        start = self._take(1, size)
        return self._data[start : start + size - 1].decode()

    def header(self) -> None:
        """Skips a std_msgs/Header."""
        self.values("iI")
        self._take(1, self.length())

    def sequence(self, code: str) -> np.ndarray:
        """Numbers of one `struct` code, as a view that may be unaligned."""
        count, dtype = self.length(), np.dtype(self._order + code)
        start = self._take(dtype.itemsize if count else 1, count * dtype.itemsize)
        return np.frombuffer(self._data, dtype, count, start)

    @property
    def offset(self) -> int:
        """Where the next field may begin, modulo the largest alignment."""
        return (self._at - _START) % 8

    def framed(self, before: bytes, dtype: np.dtype, count: int, after: bytes) -> np.ndarray | None:
        """Takes little-endian numbers if just these bytes surround them, and otherwise nothing."""
        data, start = self._data, self._at + len(before)
        end = start + count * dtype.itemsize
        if self._order == "<" and data.startswith(before, self._at) and data.startswith(after, end):
            self._at = end + len(after)
            return np.frombuffer(data, dtype, count, start)
        return None

    def finish(self) -> None:
        """Middleware pads a message to a multiple of four bytes, and no further."""
        if (left := len(self._data) - self._at) > 3:
            raise ValueError(f"a message has {left:,} bytes beyond its last field")
