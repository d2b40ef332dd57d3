"""Printing for all subcommands. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from unisim_ros.streams import discard

SUCCESS, FAILURE, BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 0, 1, 2, 130, 141


def note(message: str) -> None:
    try:
        print(f"unisim: {message}", file=sys.stderr, flush=True)
    except OSError:  # a remark that nobody can read is no reason to end a run
        discard(sys.stderr)


def warn(message: str) -> None:
    note(f"warning: {message}")


def error(message: str) -> None:
    note(f"error: {message}")


def show(result: Mapping[str, Any], *, as_json: bool) -> None:
    """Prints a result as one line of JSON, or as a table with a list's items on their own lines."""
    plain = _finite(result)
    if as_json:
        print(json.dumps(plain))
        return
    width = max(map(len, plain))
    for name, value in plain.items():
        lines = map(_readable, value if isinstance(value, list) and value else [value])
        print(f"{name.replace('_', ' '):{width}}  " + f"\n{'':{width}}  ".join(lines))


def show_rows(rows: Sequence[Mapping[str, Any]], decimals: int | None = None) -> None:
    """Prints rows that have the same keys, under those keys. Numbers are aligned to the right."""
    columns = []
    for name in rows[0]:
        cells = [name, *(_readable(_finite(row[name]), decimals) for row in rows)]
        pad = str.ljust if any(isinstance(row[name], str) for row in rows) else str.rjust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    for line in zip(*columns):
        print("  ".join(line).rstrip())


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become null."""
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _readable(value: Any, decimals: int | None = None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}" if decimals is None else f"{value:.{decimals}f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_readable(item)}" for name, item in value.items()) or "-"
    return "-" if value is None else str(value)


@contextmanager
def progress(total: int | None, unit: str = "step") -> Iterator[Callable[[int], object]]:
    """Gives a function that counts work done, for a bar that only a terminal gets."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, leave=False, dynamic_ncols=True) as bar:
        yield bar.update
