"""Text files and YAML, read into plain containers that remember their lines.

Scalars stay text, and the key that they belong to decides their type. That avoids YAML's own
guesses: `5e-2` is a number, `010` is ten, and a robot can be named `no`.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import Fault, quoted, reading, shown

MAX_FILE_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_NESTING = 32
MAX_VALUES = 4_000_000
# An alias of a long text counts as many values, since whoever reads it may parse it again.
_CHARACTERS_PER_VALUE = 4

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Unquoted(str):
    """A scalar written without quotes, for the values whose type no key decides."""

    __slots__ = ()


class LinedDict(dict[str, Any]):
    """A mapping with the line of each key."""

    __slots__ = ("lines",)
    lines: dict[Any, int]


class LinedList(list[Any]):
    """A list with the line of each index."""

    __slots__ = ("lines",)
    lines: dict[Any, int]


def named_file(name: str, folder: Path) -> Path:
    """The file that a document in `folder` means by `name`, whether or not it exists."""
    path = folder / os.path.expanduser(name)
    if "\\" in name and not os.path.exists(path):
        return folder / name.replace("\\", "/")
    return path


def existing_file(name: str, folder: Path) -> Path:
    path = named_file(name, folder)
    if not os.path.isfile(path):
        raise Fault(f"names {quoted(name)}, but there is no file {path}")
    return path


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, or a UTF-16 one with a BOM, with every line ending as `\\n`."""
    with reading(str(path)):
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Fault(f"cannot be read: {error.strerror}") from None
        if len(data) > MAX_FILE_BYTES:
            raise Fault(f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
        advice = "is not UTF-8 text, nor UTF-16 with a BOM; save it as UTF-8"
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            raise Fault(advice, line=data.count(b"\n", 0, error.start) + 1) from None
        if "\0" in text:
            raise Fault(advice)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text.count("\n") > MAX_LINES:
            raise Fault(f"has more than the limit of {MAX_LINES:,} lines")
    return text


def parse_yaml(text: str, source: str) -> Any:
    """One YAML document as `LinedDict`, `LinedList`, `str` and `None`."""
    import yaml

    # Examples pasted from a web page are often indented with no-break spaces.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    with reading(source):
        if text.count(",") > MAX_VALUES:  # Parsing as far as the limit would take seconds.
            raise _too_many_values(None)
        try:
            return _build(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
        except yaml.MarkedYAMLError as error:
            raise _syntax_fault(error, text) from None
        except (yaml.YAMLError, UnicodeError):
            stray = yaml.reader.Reader.NON_PRINTABLE.search(text)
            line = text.count("\n", 0, stray.start()) + 1 if stray else None
            raise Fault("is not valid YAML: it holds a control character", line=line) from None


def _too_many_values(line: int | None) -> Fault:
    return Fault(
        f"has more than the limit of {MAX_VALUES:,} values, counting what aliases repeat", line=line
    )


def _syntax_fault(error: Any, text: str) -> Fault:
    lines = text.rstrip("\n").split("\n")
    line = min(error.problem_mark.line + 1, len(lines))
    cause = f"is not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 < line:
        cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    if lines[line - 1].lstrip(" ").startswith("\t"):
        cause += "; indent with spaces, not tabs"
    elif lines[line - 1].startswith("```"):
        cause += "; remove the lines of Markdown that start with ```"
    elif any(earlier.lstrip().startswith("//") for earlier in lines[:line]):
        cause += "; a comment starts with #, not //"
    return Fault(cause, line=line)


@dataclass
class _Open:
    """A container whose end has not been read yet."""

    items: LinedDict | LinedList
    line: int
    anchor: str | None
    size_before: int
    key: str | None = None

    def add(self, value: Any, line: int) -> None:
        items = self.items
        if isinstance(items, LinedList):
            items.lines[len(items)] = line
            items.append(value)
        elif self.key is not None:
            items[self.key] = value
            self.key = None
        elif not isinstance(value, str):
            raise Fault(f"a key must be a word, got {shown(value)}", line=line)
        elif value in items:
            first = items.lines[value]
            raise Fault(f"key {quoted(value)} is given twice, first on line {first}", line=line)
        else:
            self.key = str(value)
            items.lines[self.key] = line

    def close(self) -> LinedDict | LinedList:
        items = self.items
        if isinstance(items, LinedDict) and "<<" in items:
            merged = items.pop("<<")
            for other in merged if isinstance(merged, list) else [merged]:
                if not isinstance(other, LinedDict):
                    raise Fault(f"<< needs a mapping, got {shown(other)}", line=items.lines["<<"])
                for key, value in other.items():
                    items.setdefault(key, value)
                    items.lines.setdefault(key, other.lines[key])
        return items


def _build(events: Iterable[Any]) -> Any:
    """Works on parser events, because PyYAML's composer recurses without limit, in C."""
    import yaml

    stack: list[_Open] = []
    anchors: dict[str, tuple[Any, int]] = {}
    root = None
    values = size = 0  # `size` is the same count, with each text weighed by its length
    for event in events:
        kind, line = type(event), event.start_mark.line + 1
        if kind is yaml.ScalarEvent:
            value = event.value
            if not event.style:
                value = None if value in _NULLS else Unquoted(value)
            weight = len(event.value) // _CHARACTERS_PER_VALUE or 1
            values, size = values + 1, size + weight
            if event.anchor:
                anchors[event.anchor] = value, weight
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) == MAX_NESTING:
                raise Fault(f"is nested deeper than the limit of {MAX_NESTING} levels", line=line)
            items = LinedDict() if kind is yaml.MappingStartEvent else LinedList()
            items.lines = {}
            stack.append(_Open(items, line, event.anchor, size))
            values, size = values + 1, size + 1
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            done = stack.pop()
            value, line = done.close(), done.line
            if done.anchor:
                anchors[done.anchor] = value, size - done.size_before
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise Fault(f"*{event.anchor} has no complete &{event.anchor} before it", line=line)
            value, weight = anchors[event.anchor]
            values, size = values + weight, size + weight
        else:
            continue
        if values > MAX_VALUES:
            raise _too_many_values(line)
        if stack:
            stack[-1].add(value, line)
        elif root is None:
            root = value
        elif value is not None:
            raise Fault("holds a second YAML document; a file can hold only one", line=line)
    return root
