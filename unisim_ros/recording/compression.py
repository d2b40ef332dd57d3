"""Unpacks what rosbag2 compresses, and refuses a bomb without holding it in memory."""

from __future__ import annotations

import io
import shutil
import sys
from pathlib import Path
from typing import IO, Any

from unisim_ros.recording.errors import writing
from unisim_ros.recording.limits import MAX_BYTES, MAX_RATIO, TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["unpack", "unpack_file", "zstd"]

_PIECE = 4 * 2**20


def unpack(data: bytes, method: str, what: str, limit: int) -> bytes:
    """`what` names the data in the error for more than `limit` bytes."""
    with _opened(io.BytesIO(data), method) as stream:
        start = stream.read(_PIECE)
        size = _measure(stream, what, limit, len(start))
    if size == len(start):
        return start
    with _opened(io.BytesIO(data), method) as stream:
        return stream.read(size)


def unpack_file(packed: Path, target: Path) -> None:
    with zstd.open(packed) as stream:
        _measure(stream, "its content", max(MAX_BYTES, MAX_RATIO * packed.stat().st_size))
    copy = f"{packed}: its unpacked copy in {target.parent} (TMPDIR chooses another place)"
    with zstd.open(packed) as stream, writing(copy), target.open("wb") as file:
        shutil.copyfileobj(stream, file)


def _opened(file: IO[bytes], method: str) -> Any:
    if method == "zstd":
        return zstd.open(file)
    if method == "lz4":
        import lz4.frame  # type: ignore[import-untyped]

        return lz4.frame.open(file)
    raise ValueError(f"it has the unknown compression {method[:20]!r}")


def _measure(stream: Any, what: str, limit: int, size: int = 0) -> int:
    while size <= limit:
        if not stream.peek(1):
            return size
        size += len(stream.read(_PIECE))
    raise TooLarge(what, limit)
