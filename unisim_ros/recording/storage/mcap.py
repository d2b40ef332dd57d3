"""Writes an MCAP file, with chunks that are compressed and indexed (https://mcap.dev/spec)."""

from __future__ import annotations

import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import BinaryIO, NamedTuple

from unisim_ros.version import __version__

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # what every record starts with: its opcode, and its body's length
CHUNK_BYTES = 2**20

_MESSAGE = struct.Struct("<BQHIQQ")
_MESSAGE_FIELDS = _MESSAGE.size - RECORD.size
_INDEX_ENTRY = struct.Struct("<QQ")


class Opcode(IntEnum):
    HEADER = 1
    FOOTER = 2
    SCHEMA = 3
    CHANNEL = 4
    MESSAGE = 5
    CHUNK = 6
    MESSAGE_INDEX = 7
    CHUNK_INDEX = 8
    STATISTICS = 11
    METADATA = 12
    METADATA_INDEX = 13
    SUMMARY_OFFSET = 14
    DATA_END = 15


class Channel(NamedTuple):
    topic: str
    type: str
    definition: str  # in the encoding ros2msg
    metadata: Mapping[str, str]


def _record(opcode: Opcode, *fields: bytes) -> bytes:
    return b"".join((RECORD.pack(opcode, sum(map(len, fields))), *fields))


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _texts(*texts: str) -> bytes:
    return b"".join(_sized(text.encode()) for text in texts)


def _text_map(pairs: Mapping[str, str]) -> bytes:
    return _sized(b"".join(_texts(*pair) for pair in pairs.items()))


def _channel_map(numbers: Mapping[int, int]) -> bytes:
    return _sized(b"".join(struct.pack("<HQ", *pair) for pair in numbers.items()))


class McapWriter:
    """Messages must come in order of time. `pack` makes a zstd frame with a checksum.

    That checksum guards each chunk, so no record has a CRC.
    """

    def __init__(
        self, file: BinaryIO, channels: Sequence[Channel], pack: Callable[[memoryview], memoryview]
    ) -> None:
        self._file, self._pack = file, pack
        self._ids: dict[str, int] = {}  # by topic
        self._schemas: dict[str, int] = {}  # by type
        self._summary: dict[Opcode, list[bytes]] = defaultdict(list)
        self._chunk = bytearray(2 * CHUNK_BYTES)  # only a very large message makes it grow
        self._chunk_size = self._chunk_start = 0
        for channel in channels:
            self.add_channel(channel)
        self._indexes: dict[int, list[bytes]] = defaultdict(list)  # of the chunk, by channel
        self.counts: Counter[str] = Counter()
        self.start = self.end = 0  # ns, of the first message and the last
        file.write(MAGIC + _record(Opcode.HEADER, _texts("ros2", f"unisim_ros {__version__}")))

    def add_channel(self, channel: Channel) -> None:
        topic, name, text, metadata = channel
        if name not in self._schemas:
            self._schemas[name] = len(self._schemas) + 1
            id = struct.pack("<H", self._schemas[name])
            self._declare(Opcode.SCHEMA, id, _texts(name, "ros2msg", text))
        self._ids[topic] = len(self._ids) + 1
        ids = struct.pack("<HH", self._ids[topic], self._schemas[name])
        self._declare(Opcode.CHANNEL, ids, _texts(topic, "cdr"), _text_map(metadata))

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        if not self._indexes:
            self._chunk_start = time_ns
            self.start = self.start if self.counts else time_ns
        self.end, channel = time_ns, self._ids[topic]
        self.counts[topic] += 1
        self._indexes[channel].append(_INDEX_ENTRY.pack(time_ns, self._chunk_size))
        length = _MESSAGE_FIELDS + len(data)
        self._append(_MESSAGE.pack(Opcode.MESSAGE, length, channel, 0, time_ns, time_ns))
        self._append(data)
        if self._chunk_size >= CHUNK_BYTES:
            self.flush()

    def write_metadata(self, name: str, pairs: Mapping[str, str]) -> None:
        record = _record(Opcode.METADATA, _texts(name), _text_map(pairs))
        place = struct.pack("<QQ", self._file.tell(), len(record))
        self._summarize(Opcode.METADATA_INDEX, place, _texts(name))
        self._file.write(record)

    def flush(self) -> None:
        """Hands every message so far to the operating system."""
        if self._indexes:
            self._write_chunk()
        self._file.flush()

    def finish(self) -> None:
        """Writes the index, and the mark of a whole file."""
        self.flush()
        file, summary = self._file, self._summary
        file.write(_record(Opcode.DATA_END, bytes(4)))
        self._summarize(Opcode.STATISTICS, self._statistics())
        summary_start, offsets = file.tell(), []
        for opcode, records in summary.items():
            if records:
                group = struct.pack("<BQQ", opcode, file.tell(), sum(map(len, records)))
                offsets.append(_record(Opcode.SUMMARY_OFFSET, group))
                file.writelines(records)
        footer = _record(Opcode.FOOTER, struct.pack("<QQI", summary_start, file.tell(), 0))
        file.writelines((*offsets, footer, MAGIC))
        file.flush()

    def _summarize(self, opcode: Opcode, *fields: bytes) -> None:
        self._summary[opcode].append(_record(opcode, *fields))

    def _declare(self, opcode: Opcode, *fields: bytes) -> None:
        """In the chunk too, for a reader that has no summary."""
        self._summarize(opcode, *fields)
        self._append(self._summary[opcode][-1])

    def _append(self, data: bytes) -> None:
        start, self._chunk_size = self._chunk_size, self._chunk_size + len(data)
        fits = self._chunk_size <= len(self._chunk)
        # A bytearray would first make a copy of what it is given.
        (memoryview(self._chunk) if fits else self._chunk)[start : self._chunk_size] = data

    def _write_chunk(self) -> None:
        file, size = self._file, self._chunk_size
        packed = self._pack(memoryview(self._chunk)[:size])
        span, method = struct.pack("<QQ", self._chunk_start, self.end), _texts("zstd")
        about = span + struct.pack("<QI", size, 0) + method + struct.pack("<Q", len(packed))
        start = file.tell()
        file.writelines((RECORD.pack(Opcode.CHUNK, len(about) + len(packed)), about, packed))
        end, places = file.tell(), {}
        for channel, entries in self._indexes.items():
            places[channel] = file.tell()
            index = struct.pack("<H", channel), _sized(b"".join(entries))
            file.write(_record(Opcode.MESSAGE_INDEX, *index))
        self._summarize(
            Opcode.CHUNK_INDEX,
            span + struct.pack("<QQ", start, end - start),
            _channel_map(places) + struct.pack("<Q", file.tell() - end),
            method + struct.pack("<QQ", len(packed), size),
        )
        self._chunk_size = 0
        del self._chunk[2 * CHUNK_BYTES :]
        self._indexes.clear()

    def _statistics(self) -> bytes:
        kinds = Opcode.SCHEMA, Opcode.CHANNEL, Opcode.METADATA_INDEX, Opcode.CHUNK_INDEX
        schemas, channels, metadata, chunks = (len(self._summary[kind]) for kind in kinds)
        counts = self.counts.total(), schemas, channels, 0, metadata, chunks
        by_channel = {id: self.counts[topic] for topic, id in self._ids.items()}
        return struct.pack("<QHIIIIQQ", *counts, self.start, self.end) + _channel_map(by_channel)
