"""Text files and YAML, read into plain containers that remember their lines.

Scalars stay text, and the key that they belong to decides their type. That avoids YAML's own
guesses: `5e-2` is a number, `010` is ten, and a robot can be named `no`.
"""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unisim_ros.scenario.parsing.errors import Fault, quoted, reading, shown

MAX_FILE_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
MAX_NESTING = 32
MAX_VALUES = 4_000_000
# An alias of a long text counts as many values, since whoever reads it may parse it again.
_CHARACTERS_PER_VALUE = 4

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_NO_BREAK = "\N{NO-BREAK SPACE}"
_INDENT = re.compile(f"\n[ {_NO_BREAK}]+")
# JSON escapes an emoji as a pair of surrogates, which libyaml refuses.
_ESCAPED_PAIR = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")

Preview = Callable[[str, int], None]
"""Is given a top-level key and where it ends in the text, before its value is parsed."""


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


def decoded(data: bytes, errors: str = "replace") -> str:
    """UTF-8, or UTF-16 with a BOM, with every line ending as `\\n`."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def read_text(path: Path, errors: str = "strict") -> str:
    with reading(str(path)):
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Fault(f"cannot be read: {error.strerror}") from None
        if len(data) > MAX_FILE_BYTES:
            raise Fault(f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        advice = "is not UTF-8 text, nor UTF-16 with a BOM; save it as UTF-8"
        try:
            text = decoded(data, errors)
        except UnicodeDecodeError as error:
            raise Fault(advice, line=error.object.count(b"\n", 0, error.start) + 1) from None
        if "\0" in text:
            raise Fault(advice)
        if text.count("\n") > MAX_LINES:
            raise Fault(f"has more than the limit of {MAX_LINES:,} lines")
    return text


def parse_yaml(text: str, source: str, preview: Preview | None = None) -> Any:
    """One YAML document as `LinedDict`, `LinedList`, `str` and `None`."""
    import yaml

    written = text.removeprefix("\N{BYTE ORDER MARK}")
    # Examples pasted from a web page are often indented with no-break spaces. Both replacements
    # keep the length, so that each scalar can be found again as it was written.
    text = _ESCAPED_PAIR.sub(lambda m: "_" * 12 if m[1] else m[0], written.replace(_NO_BREAK, " "))
    with reading(source):
        if text.count(",") > MAX_VALUES:  # Parsing as far as the limit would take seconds.
            raise _too_many_values(None)
        try:
            events = _events(text)
            return _build(events if text == written else _restored(events, text, written), preview)
        except yaml.MarkedYAMLError as error:
            raise _syntax_fault(error, text) from None
        except (yaml.YAMLError, UnicodeError):
            stray = yaml.reader.Reader.NON_PRINTABLE.search(text)
            line = text.count("\n", 0, stray.start()) + 1 if stray else None
            raise Fault("is not valid YAML: it holds a control character", line=line) from None


def _events(text: str) -> Iterator[Any]:
    import yaml

    return iter(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))


def _restored(events: Iterable[Any], parsed: str, written: str) -> Iterator[Any]:
    """The events of `parsed`, whose scalars get back what was replaced in `written`."""
    import yaml

    for event in events:
        span = slice(event.start_mark.index, event.end_mark.index)
        if type(event) is yaml.ScalarEvent and (scalar := written[span]) != parsed[span]:
            if event.style in ("'", '"'):
                scalar = _INDENT.sub("\n ", scalar[scalar.index(event.style) :])
            else:
                scalar = scalar.replace(_NO_BREAK, " ")
            if event.style == '"':
                scalar = _ESCAPED_PAIR.sub(
                    lambda m: json.loads(f'"{m[1]}"') if m[1] else m[0], scalar
                )
            if scalar != parsed[span]:
                event.value = next(e.value for e in _events(scalar) if type(e) is yaml.ScalarEvent)
        yield event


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


def _build(events: Iterable[Any], preview: Preview | None) -> Any:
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
            if preview and len(stack) == 1 and stack[0].key:
                preview(stack[0].key, event.end_mark.index)
        elif root is None:
            root = value
        elif value is not None:
            raise Fault("holds a second YAML document; a file can hold only one", line=line)
    return root
