"""The types of value that a key can take. Each checks a value, and describes it for the manual."""

from __future__ import annotations

import math
import numbers
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unisim_ros.scenario.parsing.document import parse_yaml
from unisim_ros.scenario.parsing.errors import Fault, ScenarioError, shown, suggestion

MAX_MAGNITUDE = 1e9
# For what must be above 0. Dividing by less would overflow.
LEAST_POSITIVE = 1e-9

_TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


class Kind(ABC):
    @abstractmethod
    def read(self, value: Any) -> Any:
        """The value in its stored form. Raises `Fault`."""

    def write(self, value: Any) -> Any:
        """A stored value as JSON data that `read` takes."""
        return [self.write(item) for item in value] if isinstance(value, tuple) else value

    @abstractmethod
    def describe(self) -> str:
        """What it takes, for the reference table."""


def numeral(number: float) -> str:
    """A bound or a user's number, as short as it can be written without rounding."""
    if isinstance(number, int):
        return f"{number:,}" if abs(number) < 10**30 else shown(number)
    brief = f"{number:g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", brief) if float(brief) == number else repr(number)


def _float(value: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, str):
        text = value.lower().replace("\N{MINUS SIGN}", "-")
        try:
            return float(text.replace(".inf", "inf").replace(".nan", "nan"))
        except ValueError:
            comma = re.fullmatch(r"[-+]?[\d.]+,[\d,.]+", text)
            advice = "; write it without a comma, and with a point for decimals" if comma else ""
            raise Fault(f"must be a number, got {shown(value)}{advice}") from None
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise Fault(f"must be a number, got {shown(value)}")
    try:
        return float(value)
    except OverflowError:
        raise Fault(f"is too large: got {shown(value)}") from None


@dataclass(frozen=True)
class Number(Kind):
    """A finite float from `low` (or from just above it) to `high`."""

    low: float = -MAX_MAGNITUDE
    high: float = MAX_MAGNITUDE
    above: bool = False

    def read(self, value: Any) -> Any:
        number = value if type(value) is float else _float(value)
        if not math.isfinite(number):
            raise Fault(f"must be a finite number, got {number}")
        return self._within_bounds(number)

    def _within_bounds(self, number: float) -> float:
        if number <= self.low if self.above else number < self.low:
            bound = f"{'above' if self.above else 'at least'} {numeral(self.low)}"
        elif self.above and number < LEAST_POSITIVE:
            bound = f"at least {numeral(LEAST_POSITIVE)}"
        elif number > self.high:
            bound = f"at most {numeral(self.high)}"
        else:
            return number
        raise Fault(f"must be {bound}, got {numeral(number)}")

    def describe(self) -> str:
        if self.high == MAX_MAGNITUDE:
            if self.low == -MAX_MAGNITUDE:
                return "number"
            return f"above {numeral(self.low)}" if self.above else f"{numeral(self.low)} or more"
        start = f"above {numeral(self.low)}, up" if self.above else numeral(self.low)
        return f"{start} to {numeral(self.high)}"


class Integer(Number):
    """A whole number, which may be written as `1e4` or `10.0`."""

    def read(self, value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"[-+]?\d{1,30}|0x[0-9a-fA-F]{1,30}", value):
            value = int(value, 16 if "x" in value else 10)
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            value = _float(value)
            if not value.is_integer():
                raise Fault(f"must be a whole number, got {numeral(value)}")
        return self._within_bounds(int(value))

    def describe(self) -> str:
        return f"integer, {super().describe()}"


class Limit(Number):
    """A bound that may be absent: infinity in memory, `null` in JSON."""

    def read(self, value: Any) -> Any:
        return math.inf if value is None or _float(value) == math.inf else super().read(value)

    def write(self, value: Any) -> Any:
        return None if value == math.inf else value

    def describe(self) -> str:
        return f"{super().describe()}, or `null`"


ANY_NUMBER = Number()
POSITIVE = Number(0, above=True)
NOT_NEGATIVE = Number(0)


def truth(value: Any) -> bool | None:
    """The value as a flag, or None if it is not one."""
    if isinstance(value, str):
        return _TRUTH.get(value.lower())
    if isinstance(value, np.bool_ | numbers.Integral) and value in (0, 1):
        return bool(value)
    return None


class Flag(Kind):
    def read(self, value: Any) -> bool:
        flag = truth(value)
        if flag is None:
            raise Fault(f"must be true or false, got {shown(value)}")
        return flag

    def describe(self) -> str:
        return "`true`, `false`"


class Choice(Kind):
    """One of a few words, in any case."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def read(self, value: Any) -> str:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word not in self.words:
            words = " or ".join(filter(None, [", ".join(self.words[:-1]), self.words[-1]]))
            raise Fault(f"must be {words}, got {shown(value)}{suggestion(word, self.words)}")
        return word

    def describe(self) -> str:
        return ", ".join(f"`{word}`" for word in self.words)


class FileName(Kind):
    def read(self, value: Any) -> str:
        name = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(name, str) or not name.strip():
            raise Fault(f"must be a file name, got {shown(value)}")
        return str(name)

    def describe(self) -> str:
        return "path"


def as_list(value: Any, what: str) -> Sequence[Any]:
    """A list, a tuple or an array as a sequence. `what` says what was expected."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise Fault(f"must be {what}, got {shown(value)}")
    return value


def read_each(kind: Kind, items: Sequence[Any]) -> tuple[Any, ...]:
    done: list[Any] = []
    try:
        for item in items:
            done.append(kind.read(item))
    except Fault as fault:
        raise fault.under(items, len(done)) from None
    return tuple(done)


class Vector(Kind):
    """A fixed number of named numbers, as a list or as a mapping of those names."""

    def __init__(self, *names: str, each: Number = ANY_NUMBER) -> None:
        self.names = names
        self.each = each
        self.form = f"[{', '.join(names)}]"

    def read(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, Mapping) and set(value) == set(self.names):
            value = [value[name] for name in self.names]
        items = as_list(value, self.form)
        if len(items) != len(self.names):
            raise Fault(f"must be {self.form}, got {shown(items)}")
        return read_each(self.each, items)

    def describe(self) -> str:
        return f"`{self.form}`"


POINT = Vector("x", "y")


@dataclass(frozen=True)
class Rows(Kind):
    """A list of vectors, or a string that holds one, which is how Nav2 writes a footprint."""

    row: Vector
    least: int
    most: int

    def read(self, value: Any) -> tuple[Any, ...]:
        what = f"a list of {self.row.form}"
        if isinstance(value, str):
            try:
                value = list(as_list(parse_yaml(value, ""), what))
            except ScenarioError:
                raise Fault(f"must be {what}, got {shown(value)}") from None
            # Lines inside the string are not lines of the file.
            value = [list(row) if isinstance(row, list) else row for row in value]
        rows = as_list(value, what)
        if not self.least <= len(rows) <= self.most:
            span = f"{self.least} to " if self.least < self.most else ""
            raise Fault(f"must have {span}{self.most:,} entries, got {len(rows):,}")
        return read_each(self.row, rows)

    def describe(self) -> str:
        return f"list of {self.row.describe()}"
