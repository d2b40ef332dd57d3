"""Checks of callers' arguments. Each returns the value in its proper type or raises InputError."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.errors import InputError

LARGEST = 1e9  # beyond it, a coordinate has too few digits left for a contact


def number(
    value: Any, name: str, least: float = -LARGEST, above: bool = False, most: float = LARGEST
) -> float:
    if type(value) is not float and (
        not isinstance(value, numbers.Real) or isinstance(value, bool)
    ):
        raise InputError(f"{name} must be a number, got {value!r}")
    given: Any = value  # which may be an integer too large for a float
    if not abs(given) <= LARGEST:
        raise InputError(f"{name} must be finite and at most 1e9 in size, got {value}")
    if given < least or (above and given == least):
        raise InputError(
            f"{name} must be {'above' if above else 'at least'} {least:g}, got {value}"
        )
    if given > most:
        raise InputError(f"{name} must be at most {most:g}, got {value}")
    return float(value)


def positive(value: Any, name: str) -> float:
    return number(value, name, 0, above=True)


def whole(value: Any, name: str, least: float = 0, most: float = math.inf) -> int:
    if type(value) is not int and (
        not isinstance(value, numbers.Integral) or isinstance(value, bool)
    ):
        raise InputError(f"{name} must be a whole number, got {value!r}")
    if not least <= int(value) <= most:
        bound = f"at least {least:,}" if int(value) < least else f"at most {most:,}"
        raise InputError(f"{name} must be {bound}, got {value}")
    return int(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not np.iterable(values):
        raise InputError(f"{name} must be a list, got {type(values).__name__}")
    return list(values)


def floats(values: Any, name: str) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be numbers, in rows of equal length") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must be numbers, in rows of equal length")
    return array.astype(np.float64, copy=False)


def id_array(values: Any, name: str = "ids") -> Ints:
    try:
        array = np.asarray(values)
    except ValueError:  # rows of unequal length
        array = np.asarray(None)
    if array.size and (kind := array.dtype.kind) != "i" and (kind != "u" or array.max() >= 2**63):
        raise InputError(f"{name} must be whole numbers that fit 64 bits")
    return array.astype(np.int64, copy=False)
