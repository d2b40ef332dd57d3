"""Chooses the CPU or a GPU by the estimated work. A GPU must first pass a self-test."""

from __future__ import annotations

import ctypes
import os
from collections import deque
from dataclasses import dataclass, field
from functools import cache

from unisim_ros.backends import Backend, BackendError, CpuBackend, CudaBackend
from unisim_ros.engine import backend_trial
from unisim_ros.engine.work_estimate import Work
from unisim_ros.scenario import Scenario

BACKENDS = ("auto", "cpu", "cuda")
# Both are estimates, in seconds of the CPU with all its threads. `./dev gpu` measures them.
CROSSOVER = 1e-3  # a shorter step is over before a GPU has launched its kernels and answered
START_UP = 10.0  # a shorter job does not repay importing CuPy, loading the kernels and the trial


@dataclass
class _Gpu:
    backend: Backend
    passed: deque[Scenario | str] = field(default_factory=lambda: deque(maxlen=8))  # last trials


# The GPU or why it cannot be had, by process id: a forked child cannot use its parent's.
_gpus: dict[int, _Gpu | str] = {}


def select_backend(backend: str | Backend, threads: int | None, work: Work) -> Backend:
    if isinstance(backend, Backend):
        return backend
    if backend not in BACKENDS:
        raise BackendError(f"backend must be one of {', '.join(BACKENDS)}, got {backend!r}")
    cpu = CpuBackend(threads)
    if backend == "cpu":
        return cpu
    if backend == "auto" and not repays_a_gpu(work, cpu.threads):
        cpu.note = "Using the CPU, since this work is too small to gain from a GPU."
    elif backend == "auto" and not has_nvidia_device():
        cpu.note = "Using the CPU, since this machine has no NVIDIA GPU."
    elif isinstance(gpu := _trusted_gpu(work), Backend):
        return gpu
    elif backend == "cuda":
        raise BackendError(f"backend cuda cannot be used: {gpu}")
    else:
        cpu.note = f"Using the CPU, although this machine has an NVIDIA GPU: {gpu}"
        cpu.note_is_warning = True
    return cpu


def repays_a_gpu(work: Work, threads: int) -> bool:
    step = work.step / threads
    return step >= CROSSOVER and (os.getpid() in _gpus or step * work.steps >= START_UP)


@cache
def has_nvidia_device() -> bool:
    """Checks for the driver without importing CuPy, which takes a second."""
    if any(map(os.path.exists, ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu"))):
        return True
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def _trusted_gpu(work: Work) -> Backend | str:
    """The backend, or why it cannot be had. After one failure it is not tried again."""
    process = os.getpid()
    try:
        gpu = _gpus.get(process) or _Gpu(CudaBackend())
        if isinstance(gpu, str):
            return gpu
        for trial in (backend_trial.PLAIN, work.trial):
            if trial is not None and not any(trial is passed for passed in gpu.passed):
                backend_trial.check(gpu.backend, trial)
                gpu.passed.append(trial)
    except BackendError as error:
        _gpus[process] = cause = str(error)
        return cause
    _gpus[process] = gpu
    return gpu.backend
