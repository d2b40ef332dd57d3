"""The CPU backend, which runs the library of kernels that was compiled at install time."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import layout
from unisim_ros.backends.base import Backend, BackendError, Buffer, Launch

LIBRARY = "libunisim_kernels.so"
MAX_THREADS = 1024
DEFAULT_THREADS = 8  # at most, which leaves cores to the planners
VECTORS = {128: "", 256: ", AVX2", 512: ", AVX-512"}
CACHE_LINE, PAGE = 64, 4096

_FEW_RECORDS = 100
_BYTE = np.dtype(np.uint8)


def library_path(name: str = LIBRARY) -> Path:
    # A ROS build puts the library in another folder of the package than the sources.
    paths = [Path(folder, name) for folder in sys.modules["unisim_ros"].__path__]
    path = next((path for path in paths if path.exists()), None)
    if path is None:
        raise BackendError(
            f"{name} is not built; use ./dev exec, colcon build or pip install on the package"
        )
    return path


def _digests(library: ctypes.CDLL) -> list[str]:
    library.unisim_digests.restype = ctypes.c_char_p
    return str(library.unisim_digests().decode()).split("-")


@cache
def library() -> ctypes.CDLL:
    """The loaded library. One that was built from other headers is refused."""
    path = library_path()
    library = ctypes.CDLL(str(path))
    if not layout.digests().issubset(_digests(library)):
        raise BackendError(f"{path} was built from other sources; build the package again")
    pointer, integer = ctypes.c_void_p, ctypes.c_int64
    library.unisim_table.restype = pointer
    library.unisim_sim_size.argtypes, library.unisim_sim_size.restype = [pointer], integer
    library.unisim_kernel_name.argtypes = [pointer, ctypes.c_int]
    library.unisim_kernel_name.restype = ctypes.c_char_p
    library.unisim_run.argtypes = [pointer] * 4 + [integer] * 3
    library.unisim_run.restype = None
    events: list[Any] = [ctypes.c_char_p, integer, ctypes.c_double, pointer]
    library.unisim_collisions.argtypes = [*events, integer]
    library.unisim_other_events.argtypes = events
    library.unisim_collisions.restype = library.unisim_other_events.restype = integer

    table = library.unisim_table(128)
    built = [library.unisim_kernel_name(table, k) for k in range(len(layout.KERNELS) + 1)]
    expected = [*map(str.encode, layout.KERNELS), None]
    if built != expected or library.unisim_sim_size(table) != layout.SIM.itemsize:
        raise BackendError(f"{path} does not have the layout that Python reads in its headers")
    return library


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """Those that the process may run on, or fewer where its container has a quota of CPU time."""
    cores = len(os.sched_getaffinity(0))
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no quota is "max" in the first, and -1 in the second
            quota, period = map(int, " ".join((cgroups / f).read_text() for f in files).split())
            if quota > 0:
                return min(cores, max(quota // period, 1))
    return cores


def check_threads(threads: int | None) -> int:
    if threads is None:
        return min(usable_cores(), DEFAULT_THREADS)
    if not isinstance(threads, int | np.integer) or not 1 <= threads <= MAX_THREADS:
        raise BackendError(f"threads must be from 1 to {MAX_THREADS}, got {threads!r}")
    return int(threads)


class CpuBackend(Backend):
    """It uses the widest vectors that the processor has, up to `vector_bits`."""

    name = "cpu"
    on_host = True

    def __init__(self, threads: int | None = None, vector_bits: int = 512) -> None:
        loaded = library()
        self.threads = check_threads(threads)
        self._run = loaded.unisim_run
        bits = max(bits for bits in VECTORS if bits <= vector_bits and loaded.unisim_table(bits))
        self._table = loaded.unisim_table(bits)
        self._allocated = 0
        self._last_sims: tuple[object, int] = None, 0
        self.description = f"{self.threads} thread{'s' if self.threads > 1 else ''}{VECTORS[bits]}"

    def allocate(self, count: int, dtype: np.dtype[Any]) -> Buffer:
        size = count * dtype.itemsize
        if size < PAGE:
            return np.zeros(count, dtype)
        # Columns that begin at the same place in a page would all compete for one set of the cache.
        self._allocated += 1
        padded = np.zeros(size + PAGE, np.uint8)
        start = (5 * CACHE_LINE * self._allocated - padded.ctypes.data) % PAGE
        return padded[start : start + size].view(dtype)

    def address(self, buffer: Buffer) -> int:
        return int(buffer.ctypes.data)

    # Records are copied as bytes, which NumPy does many times faster than field by field.

    def upload(self, buffer: Buffer, values: NDArray[Any]) -> None:
        if values.dtype.names:
            buffer, values = buffer.view(np.uint8), values.view(np.uint8)
        buffer[: len(values)] = values

    def lend(self, values: NDArray[Any]) -> Buffer:
        flags = values.flags
        return values if flags.c_contiguous and flags.aligned else np.array(values, order="C")

    def download(self, buffer: Buffer, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        if buffer.dtype is dtype and not dtype.names:
            return buffer[:count].copy()
        if count < _FEW_RECORDS:  # two copies then cost less than a view
            return np.frombuffer(bytearray(buffer[:count].tobytes()), dtype)
        return np.frombuffer(bytearray(buffer[:count].view(_BYTE)), dtype)

    def view(
        self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any], offset: int = 0
    ) -> Any:
        return np.ndarray(shape, dtype, buffer, offset)

    def prepare(self, launches: list[Launch]) -> Any:
        words = [word for k, argument in launches for word in (layout.KERNELS.index(k), argument)]
        return (ctypes.c_int64 * len(words))(*words)

    def run(self, program: Any, sims: NDArray[Any], first: int, repeats: int, width: int) -> None:
        known, start = self._last_sims  # asking NumPy for an address takes microseconds
        if known is not sims:
            _, start = self._last_sims = sims, sims.ctypes.data
        size = sims.itemsize
        even, odd = start + first * size, start + (1 - first) * size
        self._run(self._table, even, odd, program, len(program) // 2, repeats, self.threads)
