"""The storage files of rosbag2, MCAP and SQLite, read in the order in which they were written.

`rosbags` needs the index at the end of a file, which a crash leaves out, so these go without.
"""

from __future__ import annotations

import io
import shutil
import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

MCAP_MAGIC = b"\x89MCAP0\r\n"
SQLITE_MAGIC = b"SQLite format 3\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _STATISTICS = 2, 3, 4, 5, 6, 11
_RECORD = struct.Struct("<BQ")


class Message(NamedTuple):
    topic: str
    type: str
    time: int  # ns, when it was received
    data: bytes


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = path.stat().st_size  # a recording in progress is read as it is now
        with path.open("rb") as file:
            file.seek(max(len(MCAP_MAGIC), self._size - len(MCAP_MAGIC)))
            self.closed = file.read(len(MCAP_MAGIC)) == MCAP_MAGIC

    def messages(self) -> Iterator[Message]:
        schemas: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        found, promised, operation = 0, None, 0
        for operation, body in self._records():
            if operation == _MESSAGE:
                channel, time = struct.unpack_from("<H4xQ", body)
                if channel not in channels:
                    raise ValueError(f"a message is on the unknown channel {channel}")
                found += 1
                yield Message(*channels[channel], time, body[22:])
            elif operation == _SCHEMA:
                schemas[struct.unpack_from("<H", body)[0]] = _text(body, 2)
            elif operation == _CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                # The summary repeats each channel, with no checksum to guard the copy.
                channels.setdefault(channel, (_text(body, 4), schemas.get(schema, "")))
            elif operation == _STATISTICS:
                (promised,) = struct.unpack_from("<Q", body)
        if self.closed and operation != _FOOTER:
            raise ValueError(f"its records break off after {found:,} messages")
        if promised not in (None, found):
            raise ValueError(f"it holds {found:,} messages, and its index says {promised:,}")

    def _records(self) -> Iterator[tuple[int, bytes]]:
        with self._path.open("rb") as file:
            file.seek(len(MCAP_MAGIC))
            for operation, body in _split(file, self._size):
                if operation == _CHUNK:
                    records = _inflate(body)
                    yield from _split(io.BytesIO(records), len(records))
                else:
                    yield operation, body


def _split(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    """The whole records before `end`. A power cut can leave zeros in place of the last ones."""
    while file.tell() + _RECORD.size <= end:
        operation, length = _RECORD.unpack(file.read(_RECORD.size))
        if operation == 0 or file.tell() + length > end:
            return
        yield operation, file.read(length)


def _text(body: bytes, offset: int) -> str:
    (length,) = struct.unpack_from("<I", body, offset)
    return body[offset + 4 : offset + 4 + length].decode()


def _inflate(chunk: bytes) -> bytes:
    from rosbags.rosbag2.storage_mcap import DECOMPRESSORS

    size, crc = struct.unpack_from("<16xQI", chunk)
    method = _text(chunk, 28)
    start = 32 + len(method) + 8
    (length,) = struct.unpack_from("<Q", chunk, start - 8)
    if method not in DECOMPRESSORS:
        raise ValueError(f"a chunk has the unknown compression {method[:20]!r}")
    records = DECOMPRESSORS[method](chunk[start : start + length], size)
    if len(records) != size or (crc and crc != zlib.crc32(records)):
        raise ValueError("a chunk does not match its checksum")
    return records


class SqliteFile:
    def __init__(self, path: Path, scratch: Callable[[], Path]) -> None:
        """`scratch()` names a file that may be written."""
        log = path.with_name(path.name + "-wal")
        self.closed = not (log.is_file() and log.stat().st_size)
        if self.closed:  # "immutable" keeps SQLite from leaving files beside it
            self._uri = path.resolve().as_uri() + "?immutable=1"
        else:  # the last messages are in the log, and reading that changes the files
            copy = scratch()
            shutil.copyfile(path, copy)
            shutil.copyfile(log, f"{copy}-wal")
            self._uri = copy.as_uri()

    def messages(self) -> Iterator[Message]:
        with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database:
            rows = database.execute("SELECT id, name, type FROM topics")
            topics = {number: (name, kind) for number, name, kind in rows}
            for topic, time, data in database.execute(
                "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
            ):
                yield Message(*topics[topic], time, data)
