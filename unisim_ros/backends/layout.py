"""The structs, enums and constants of the kernels, read from their headers."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

KERNEL_FOLDER = Path(__file__).parent.parent / "kernels"

_SCALARS = {"real": "f8", "i64": "i8", "u64": "u8", "i32": "i4"}


@cache
def _headers() -> dict[Path, bytes]:
    """Those that the kernels include. An install may also hold what an earlier one left behind."""
    found: dict[Path, bytes] = {}
    waiting = [KERNEL_FOLDER / "kernels.hpp"]
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path] = path.read_bytes()
            for name in re.findall(r'^#include "(.+?)"', found[path].decode(), re.MULTILINE):
                beside = path.parent / name
                waiting.append(beside if beside.exists() else KERNEL_FOLDER / name)
    return found


def source(*patterns: str) -> str:
    """The code of the headers that these patterns find, without its comments."""
    paths = [path for pattern in patterns for path in sorted(KERNEL_FOLDER.glob(pattern))]
    return re.sub(r"//.*", "", b"".join(_headers().get(path, b"") for path in paths).decode())


def digests() -> set[str]:
    """One for each header. kernels/CMakeLists.txt builds the same into the library."""
    return {hashlib.sha256(text).hexdigest()[:16] for text in _headers().values()}


def fingerprint() -> str:
    return hashlib.sha256("".join(sorted(digests())).encode()).hexdigest()


_SOURCE = source("data.hpp", "*/columns.hpp")
_STRUCTS = dict(re.findall(r"struct (\w+) \{(.*?)\};", _SOURCE, re.DOTALL))
_ENUMS = dict(re.findall(r"enum (\w+) \{(.*?)\};", source("**/*.hpp"), re.DOTALL))

CONSTANTS = {
    name: int(value) for name, value in re.findall(r"constexpr i64 (\w+) = (-?\d+);", _SOURCE)
}
REALS = {name: float(x) for name, x in re.findall(r"constexpr real (\w+) = ([\d.]+);", _SOURCE)}
KERNELS: list[str] = re.findall(r"\sKERNEL\((\w+)\)", source("kernels.hpp", "*/list.hpp"))


@dataclass(frozen=True)
class Field:
    """A field by its dotted path from the outermost struct."""

    name: str
    dtype: np.dtype[Any]  # for a pointer, of what it points to
    is_pointer: bool


def enum(name: str) -> Any:
    return IntEnum(name, re.findall(r"\w+", _ENUMS[name]), start=0)


def names(enumeration: str) -> tuple[str, ...]:
    """Its members as users write them."""
    return tuple(member.name.lower() for member in enum(enumeration))


def fields(struct: str, prefix: str = "") -> list[Field]:
    found: list[Field] = []
    for declaration in _STRUCTS[struct].split(";")[:-1]:
        match = re.fullmatch(r"\s*(\w+)(\*?) (\w+)(?:\[(\w+)\])?", declaration)
        if match is None:
            raise SyntaxError(f"cannot read {declaration.strip()!r} in struct {struct}")
        kind, pointer, name, length = match.groups()
        if kind in _STRUCTS and not pointer:
            found += fields(kind, f"{prefix}{name}.")
            continue
        element = dtype(kind) if kind in _STRUCTS else np.dtype(_SCALARS[kind])
        whole = np.dtype((element, CONSTANTS[length])) if length else element
        found.append(Field(prefix + name, whole, bool(pointer)))
    return found


def dtype(struct: str) -> np.dtype[Any]:
    """The struct as it lies in memory, with addresses for its pointers."""
    return np.dtype([(f.name, "u8" if f.is_pointer else f.dtype) for f in fields(struct)], True)


SIM = dtype("Sim")
BUFFERS = {field.name: field.dtype for field in fields("Sim") if field.is_pointer}
