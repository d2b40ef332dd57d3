"""The structs, enums and constants of the kernels, read from their headers."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from unisim_ros.backends.headers import Headers, includes

KERNEL_FOLDER = Path(__file__).parent.parent / "kernels"

_SCALARS = {"real": "f8", "i64": "i8", "u64": "u8", "i32": "i4", "byte": "u1"}


@cache
def headers(first: str = "kernels.hpp") -> dict[Path, bytes]:
    """That header and those that it includes, but none that an earlier install left behind."""
    found: dict[Path, bytes] = {}
    waiting = [KERNEL_FOLDER / first]
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path] = path.read_bytes()
            for name in includes(found[path].decode()):
                beside = path.parent / name
                waiting.append(beside if beside.exists() else KERNEL_FOLDER / name)
    return found


def declarations() -> str:
    """The text of the headers that declare what Python shares with the kernels."""
    patterns = ("data/*.hpp", "models/models.hpp", "sensors/*.hpp", "kernels.hpp")
    paths = [path for pattern in patterns for path in sorted(KERNEL_FOLDER.glob(pattern))]
    return b"\n".join(headers().get(path, b"") for path in paths).decode()


def digests() -> set[str]:
    """A digest of each header. kernels/CMakeLists.txt builds the same into the library."""
    return {hashlib.sha256(text).hexdigest()[:16] for text in headers().values()}


def fingerprint() -> str:
    """One digest of all the headers."""
    return hashlib.sha256("".join(sorted(digests())).encode()).hexdigest()


_DECLARED = Headers(declarations())

CONSTANTS = {name: int(value) for name, value in _DECLARED.constants("i64").items()}
REALS = {name: float(value) for name, value in _DECLARED.constants("real").items()}
KERNELS = _DECLARED.listed("EACH_KERNEL")
SENSOR_STRUCTS = _DECLARED.listed("EACH_SENSOR")
PARAMETERS = tuple(_DECLARED.listed("EACH_PARAMETER"))  # the fields of the models' Parameters


@dataclass(frozen=True)
class Field:
    """A field by its dotted path from the outermost struct."""

    name: str
    dtype: np.dtype[Any]  # for a pointer, of what it points to
    is_pointer: bool


def enum(name: str) -> Any:
    """The kernels' enum of that name, as an `IntEnum`."""
    return IntEnum(name, _DECLARED.members(name), start=0)


def names(enumeration: str) -> tuple[str, ...]:
    """The members of one of the kernels' enums, as users write them."""
    return tuple(member.name.lower() for member in enum(enumeration))


def fields(struct: str, prefix: str = "") -> list[Field]:
    """The struct's fields in order, with those of nested structs in their place."""
    found: list[Field] = []
    for kind, name, is_pointer, length in _DECLARED.fields(struct):
        if kind not in _SCALARS and not is_pointer:
            found += fields(kind, f"{prefix}{name}.")
            continue
        element = np.dtype(_SCALARS[kind]) if kind in _SCALARS else dtype(kind)
        whole = np.dtype((element, CONSTANTS[length])) if length else element
        found.append(Field(prefix + name, whole, is_pointer))
    return found


def dtype(struct: str) -> np.dtype[Any]:
    """The struct as it lies in memory, with addresses for its pointers."""
    return _laid_out(fields(struct))


def _laid_out(fields: list[Field]) -> np.dtype[Any]:
    return np.dtype([(f.name, "u8" if f.is_pointer else f.dtype) for f in fields], align=True)


# What a launch is given: `SimWithSensors` of kernels/sensors/list.hpp.
_SIM_FIELDS = [
    *fields("Sim"),
    *(field for struct in SENSOR_STRUCTS for field in fields(struct, f"{struct.lower()}.")),
]
SIM = _laid_out(_SIM_FIELDS)
BUFFERS = {field.name: field.dtype for field in _SIM_FIELDS if field.is_pointer}


def offset(name: str) -> int:
    """Where a field begins in `SIM`, in bytes."""
    assert SIM.fields
    return int(SIM.fields[name][1])
