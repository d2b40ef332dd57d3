"""The binary format inside the message `Recording`.

A message holds entries, usually one for each step. An entry holds items, such as an input or the
state. An item holds JSON data and named arrays.
"""

from __future__ import annotations

import json
import math
import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from unisim_ros.recording.errors import require_version
from unisim_ros.recording.storage.limits import json_object, require_size
from unisim_ros.wire.cdr import LITTLE_ENDIAN, Writer, padded_string
from unisim_ros.wire.cdr_reader import Reader

FORMAT_VERSION = 1
MESSAGE_TYPE = "unisim_ros/msg/Recording"
SCENARIO_TOPIC = "unisim/recording/scenario"
SNAPSHOT_TOPIC = "unisim/recording/snapshot"
STEPS_TOPIC = "unisim/recording/steps"

_START = len(LITTLE_ENDIAN)
# The array's field that takes each kind of NumPy number, and the type of that field.
_FIELDS = {"f": (0, "<f8"), "i": (1, "<i8"), "u": (1, "<i8"), "b": (1, "<i8")}
_to_json = json.JSONEncoder(separators=(",", ":")).encode
_DTYPE = re.compile("str|bool|u?int(8|16|32|64)|float(16|32|64|128)")
_MAX_LAYOUTS = 100

# For each kind of item, the name, type and shape of the arrays that it had last.
Layouts = dict[str, list[tuple[str, np.dtype, tuple[int, ...]]]]


@dataclass(frozen=True, eq=False)
class Item:
    kind: str
    data: Mapping[str, Any] = field(default_factory=dict)  # JSON data
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Entry:
    """The fields are those of `RecordingEntry.msg`, with the contents by kind."""

    sequence: int
    tick: int
    step: int
    stepped: bool = False
    checksum: str = ""
    inputs: Sequence[Item] = ()
    contents: Mapping[str, Item] = field(default_factory=dict)

    def size(self) -> int:
        """About how many bytes it takes when packed."""
        items = (*self.inputs, *self.contents.values())
        return sum(200 + sum([array.nbytes for array in item.arrays.values()]) for item in items)


class Label(NamedTuple):
    """What can be told of a message without decoding it. It describes the first entry."""

    run: int
    entries: int
    sequence: int
    tick: int
    step: int


def pack_entry(entry: Entry) -> bytes:
    """A `RecordingEntry` in CDR, which is valid at any multiple of eight bytes."""
    head = struct.pack("<QQQ?3x", entry.sequence, entry.tick, entry.step, entry.stepped)
    parts: list[Any] = [head + padded_string(entry.checksum)]
    size = len(parts[0])
    for items in (entry.inputs, entry.contents.values()):
        parts.append(bytes(-size % 4) + len(items).to_bytes(4, "little"))
        size += len(parts[-1])
        for item in items:
            text = padded_string(_to_json(item.data) if item.data else "")
            count = len(item.arrays).to_bytes(4, "little")
            parts.append(bytes(-size % 4) + padded_string(item.kind) + text + count)
            size += len(parts[-1])
            for name, array in item.arrays.items():
                before, stored, after = _around_values(size % 8, name, array.dtype, array.shape)
                if stored is None:
                    after = Writer().strings(array.ravel().tolist()).finish()[_START:]
                    parts += (before, after)
                else:
                    parts += (before, np.ascontiguousarray(array, stored), after)
                    size += 8 * array.size
                size += len(before) + len(after)
    return b"".join(parts)


@lru_cache(maxsize=1024)
def _around_values(
    offset: int, name: str, dtype: np.dtype, shape: tuple[int, ...]
) -> tuple[bytes, np.dtype | None, bytes]:
    """The bytes of a `RecordingArray` before its values, their type unless text, and those after.

    They repeat at every step.
    """
    writer = Writer().append(bytes(offset)).string(name)
    writer.string("str" if dtype.kind == "U" else dtype.name).sequence(shape, "<u8")
    if dtype.kind == "U":
        return writer.values("II", 0, 0).finish()[_START + offset :], None, b""
    (position, stored), size = _FIELDS[dtype.kind], math.prod(shape)
    writer.values("I" * (position + 1), *[0] * position, size).align(8 if size else 4)
    return writer.finish()[_START + offset :], np.dtype(stored), bytes(4 * (2 - position))


def pack_message(run: int, entries: Sequence[bytes]) -> bytes:
    parts = [LITTLE_ENDIAN, struct.pack("<I4xQI", FORMAT_VERSION, run, len(entries))]
    for entry in entries:
        parts += (bytes(-len(parts[-1]) % 8), entry)
    return b"".join(parts)


def read_label(message: bytes) -> Label:
    order = "<" if message[1] & 1 else ">"
    require_version(struct.unpack_from(order + "I", message, _START)[0], FORMAT_VERSION)
    return Label(*struct.unpack_from(order + "8xQI4xQQQ", message, _START))


def unpack_message(message: bytes, layouts: Layouts | None = None) -> list[Entry]:
    """It is quicker if the calls for one topic share a dictionary as `layouts`."""
    reader, layouts = Reader(message), {} if layouts is None else layouts
    reader.values("I4xQ")  # the version and the run, which `read_label` gives
    entries = [_entry(reader, layouts) for _ in range(reader.length())]
    reader.finish()
    return entries


def _entry(reader: Reader, layouts: Layouts) -> Entry:
    sequence, tick, step, stepped = reader.values("QQQ?")
    checksum = reader.string()
    inputs = [_item(reader, layouts) for _ in range(reader.length())]
    contents = [_item(reader, layouts) for _ in range(reader.length())]
    return Entry(sequence, tick, step, stepped, checksum, inputs, {i.kind: i for i in contents})


def _item(reader: Reader, layouts: Layouts) -> Item:
    kind, text = reader.string(), reader.string()
    data = json_object(text, f"the JSON of {kind[:40]!r}") if text else {}
    arrays, count = {}, reader.length()
    for name, dtype, shape in layouts.get(kind, ())[:count]:
        before, stored, after = _around_values(reader.offset, name, dtype, shape)
        values = None if stored is None else reader.framed(before, stored, math.prod(shape), after)
        if values is None:
            break
        arrays[name] = values.astype(dtype).reshape(shape)
    if len(arrays) < count:
        arrays |= {reader.string(): _array(reader) for _ in range(count - len(arrays))}
        if len(layouts) < _MAX_LAYOUTS or kind in layouts:
            layouts[kind] = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    return Item(kind, data, arrays)


def _array(reader: Reader) -> np.ndarray:
    """What follows its name."""
    name, shape = reader.string(), reader.sequence("Q").tolist()
    numbers = reader.sequence("d"), reader.sequence("q")
    texts = [reader.string() for _ in range(reader.length())]
    if not _DTYPE.fullmatch(name):
        raise ValueError(f"an array has the unknown type {name[:40]!r}")
    dtype = np.dtype(name)
    if dtype.kind == "U":
        # NumPy gives each text the size of the longest.
        require_size("an array of texts", 4 * max(map(len, texts), default=0) * len(texts))
        values = np.array(texts, str)
    else:
        # A copy, since values inside a message are not aligned in memory.
        values = numbers[_FIELDS[dtype.kind][0]].astype(dtype)
    return values.reshape(shape)
