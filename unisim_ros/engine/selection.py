"""Chooses a backend, and trusts a GPU only once it has agreed with the CPU."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from unisim_ros.backends import Backend, BackendError, CpuBackend, CudaBackend
from unisim_ros.backends.cpu import check_threads
from unisim_ros.engine.batch import Batch
from unisim_ros.engine.scene import Scene
from unisim_ros.engine.world import World
from unisim_ros.scenario import Scenario

BACKENDS = ("auto", "cpu", "cuda")
SMALL_WORK = 5_000_000  # agent steps, for which starting a GPU takes longer than the CPU needs

_BOX = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]
_CROWD = {
    "dt": 0.1,
    "integrator": "exact",
    "contacts": {"response": "slide"},
    "walls": [[[-1, -2], [1, -2.2]]],
    "agents": [{"footprint": _BOX, "command": [1, -0.9], "odometry": {"linear_drift": 0.1}}],
    "crowds": [
        {"count": 24, "layout": "circle", "max_accel": 2},
        {"count": 40, "driver": "command", "command": [1, 0.3], "density": 0.6},
    ],
}
_CIRCUIT = [[0, 0], [90, 0], [120, 50], [40, 80], [-30, 50]]
_VEHICLES = {
    "dt": 0.05,
    "track": {"points": _CIRCUIT, "width": 12},
    "roads": [{"center": [[0, -40], [80, -50], [160, -40]], "lanes": 2}],
    "agents": [
        {"model": "drone", "y": -20, "command": [1, 0.5]},
        {"model": "holonomic", "y": -24, "route": [[3, -24], [3, -22]]},
    ],
    "crowds": [{"count": 4, "driver": "lane"}, {"count": 4, "driver": "racer"}],
}


def select_backend(backend: str | Backend, threads: int | None, work: int | None = None) -> Backend:
    """`work` is the size of a one-off job in agent steps."""
    if isinstance(backend, Backend):
        return backend
    if backend not in BACKENDS:
        raise BackendError(f"backend must be one of {', '.join(BACKENDS)}, got {backend!r}")
    check_threads(threads)
    if backend == "cpu" or (backend == "auto" and work is not None and work < SMALL_WORK):
        return CpuBackend(threads)
    if backend == "auto" and not has_nvidia_device():
        cpu = CpuBackend(threads)
        cpu.note = "Using the CPU, since this machine has no NVIDIA GPU."
        return cpu
    gpu = _trusted_gpu()
    if isinstance(gpu, Backend):
        return gpu
    if backend == "cuda":
        raise BackendError(f"backend cuda cannot be used: {gpu}")
    cpu = CpuBackend(threads)
    cpu.note = f"Using the CPU, although this machine has an NVIDIA GPU: {gpu}"
    cpu.note_is_warning = True
    return cpu


@cache
def has_nvidia_device() -> bool:
    """Asked first, because importing CuPy takes a second."""
    if any(map(os.path.exists, ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu"))):
        return True
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


@cache
def _trusted_gpu() -> Backend | str:
    """The CUDA backend, or why it cannot be had."""
    try:
        gpu = CudaBackend()
        agrees = trial(gpu) == trial(CpuBackend(1))
    except BackendError as error:
        return str(error)
    except Exception as error:  # whatever a driver or CuPy may raise
        return f"a trial run on it failed ({type(error).__name__}: {error})"
    return gpu if agrees else "its results differ from the CPU's; please report this"


def trial(backend: Backend) -> list[bytes]:
    """The states after short runs through every stage of a step, with each model and driver."""
    return [column for keys in (_CROWD, _VEHICLES) for column in _end_of(keys, backend)]


def _end_of(keys: Mapping[str, Any], backend: Backend) -> list[bytes]:
    world = World(Scene(Scenario.from_dict(keys)), backend)
    world.begin(Batch())
    while world.steps < 30:
        world.stepper.advance(30 - world.steps)
    columns = [*world.table().values(), world.stepper.history().encounters]
    return [column.tobytes() for column in columns]
