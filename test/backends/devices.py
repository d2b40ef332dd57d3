"""The backends on which the engine's tests run."""

import os
from functools import cache

import pytest

from test.backends.emulated import emulated_backend
from unisim_ros.backends import CpuBackend, CudaBackend

ON_GPU = bool(os.environ.get("UNISIM_REQUIRE_GPU"))  # as `./dev gpu` sets


@cache
def _real_gpu():
    return CudaBackend()


def cuda_backend():
    """The real one where it is required, else the emulated one."""
    return _real_gpu() if ON_GPU else emulated_backend()


@pytest.fixture(params=["cpu", "cuda" if ON_GPU else "emulated"])
def backend(request):
    return CpuBackend(2) if request.param == "cpu" else cuda_backend()
