"""Variants of a kernel for the GPU, in which some options of `Sim` are compile-time constants.

The options are the settings that a scenario fixes, and every flag of `Sim` whose name begins with
`any_`. A flag becomes a constant only while it is off, so a variant also fits any world that needs
less than the one it was compiled for.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from unisim_ros.backends import layout
from unisim_ros.backends.headers import definitions

SETTINGS = ("integrator", "continuous", "response", "method", "max_neighbors")
FLAGS = tuple(field.name for field in layout.fields("Sim") if field.name.startswith("any_"))
OPTIONS = (*SETTINGS, *FLAGS)

_UNROLLED = ("models/", "gradients/")  # their loops are over small arrays, which can be registers
_SENSOR_WORDS = (layout.SIM.itemsize - layout.dtype("Sim").itemsize) // 8


class Variant(NamedTuple):
    kernel: str
    constants: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of(cls, kernel: str, options: Mapping[str, int]) -> Variant:
        """The narrowest one for a world with these options."""
        fixed = (name for name in options_read_by(kernel) if name in SETTINGS or not options[name])
        return cls(kernel, tuple((name, options[name]) for name in fixed))

    def fits(self, options: Mapping[str, int]) -> bool:
        return all(options[name] == value for name, value in self.constants)

    def source(self) -> str:
        """The code of a module with this one entry point. kernels/cuda.cu explains the macros."""
        constants = "".join(f" CONSTANT({name}, {value})" for name, value in self.constants)
        header = header_of(self.kernel)
        macros = [f'HEADER "{header}"', f"KERNELS(KERNEL) KERNEL({self.kernel})"]
        macros.append(f"CONSTANTS(CONSTANT){constants}")
        if header.startswith(_UNROLLED):
            macros.append("UNROLL_LOOPS")
        if not any(each.startswith("sensors/") for each in _code_headers(header)):
            macros.append(f"SENSOR_WORDS {_SENSOR_WORDS}")
        return "".join(f"#define {macro}\n" for macro in macros) + launcher()


@cache
def launcher() -> str:
    """CuPy's cache does not look into included files, so the code carries their hash."""
    code = (layout.KERNEL_FOLDER / "cuda.cu").read_text("utf-8")
    return f"{code}\n// The headers: {layout.fingerprint()}\n"


@cache
def _definitions(header: str) -> list[tuple[str, set[str]]]:
    return list(definitions(layout.headers()[layout.KERNEL_FOLDER / header].decode()))


def _code_headers(first: str) -> list[str]:
    """It and those that it includes, but for the data's, which name every option and read none."""
    paths = (path.relative_to(layout.KERNEL_FOLDER) for path in layout.headers(first))
    return [path.as_posix() for path in paths if path.parent.name != "data"]


@cache
def header_of(kernel: str) -> str:
    return next(h for h in _code_headers("kernels.hpp") if kernel in dict(_definitions(h)))


@cache
def options_read_by(kernel: str) -> tuple[str, ...]:
    """Those that the kernel names, or anything that it names in turn.

    It spares a kernel that ignores an option from being compiled again. A mistake here would cost
    only time, since an option that is not a constant is read at run time.
    """
    known: dict[str, set[str]] = {}
    for header in _code_headers(header_of(kernel)):
        for name, words in _definitions(header):  # overloads count as one
            known.setdefault(name, set()).update(words)
    seen, waiting = {kernel}, [kernel]
    while waiting:
        words = known.get(waiting.pop(), set()) - seen
        waiting += words
        seen |= words
    return tuple(name for name in OPTIONS if name in seen)
