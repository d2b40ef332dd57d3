"""The kernels on an NVIDIA GPU. All that the project asks of CuPy is in this file."""

from __future__ import annotations

import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import layout
from unisim_ros.backends.base import Backend, BackendError, Buffer, Launch

# No fused multiply-add, and correctly rounded division and roots, as on the CPU.
_ROUNDING = ("--fmad=false", "--prec-div=true", "--prec-sqrt=true")
# NVRTC otherwise takes a generic lambda for host code.
OPTIONS = ("--std=c++17", "-default-device", *_ROUNDING)
THREADS_PER_BLOCK = 128
BLOCKS_PER_PROCESSOR = 16  # fill the GPU once; more would only slow a launch with nothing to do
INSTALL_ADVICE = "install cupy-cuda12x or cupy-cuda13x, to match the CUDA version in nvidia-smi"


def source() -> tuple[str, tuple[str, ...]]:
    """The code and the options to compile it with."""
    # CuPy's cache does not look into included files, so the code carries their hash.
    code = (layout.KERNEL_FOLDER / "cuda.cu").read_text("utf-8")
    stamp = f'\nextern "C" __global__ void headers_{layout.fingerprint()}() {{}}\n'
    return code + stamp, (*OPTIONS, f"-I{layout.KERNEL_FOLDER}")


class CudaBackend(Backend):
    """Buffers are arrays of bytes, so that no kernel of CuPy's own is ever compiled or run."""

    name = "cuda"

    def __init__(self, cupy: Any = None) -> None:
        try:
            self._cupy = cupy or importlib.import_module("cupy")
        except ImportError as error:
            cause = str(error).strip().splitlines()[0] if str(error).strip() else "ImportError"
            raise BackendError(f"CuPy cannot be imported ({cause}); {INSTALL_ADVICE}") from None
        try:
            runtime = self._cupy.cuda.runtime
            device = runtime.getDeviceProperties(runtime.getDevice())
        except Exception as error:  # CuPy's errors have no common base
            raise BackendError(f"CuPy finds no usable GPU ({error})") from None
        self.description = device["name"].decode()
        self._max_blocks = BLOCKS_PER_PROCESSOR * device["multiProcessorCount"]
        code, options = source()
        try:
            module = self._cupy.RawModule(code=code, options=options)
            self._kernels = {name: module.get_function(f"unisim_{name}") for name in layout.KERNELS}
        except Exception as error:
            raise BackendError(f"the kernels did not compile ({error}); {INSTALL_ADVICE}") from None

    def allocate(self, count: int, dtype: np.dtype[Any]) -> Buffer:
        return self._cupy.zeros(max(count, 1) * dtype.itemsize, np.uint8)

    def address(self, buffer: Buffer) -> int:
        return int(buffer.data.ptr)

    def upload(self, buffer: Buffer, values: NDArray[Any]) -> None:
        if values.size:
            buffer[: values.nbytes].set(np.ascontiguousarray(values).view(np.uint8))

    def download(self, buffer: Buffer, count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        if count == 0:
            return np.empty(0, dtype)
        return np.asarray(buffer[: count * dtype.itemsize].get().view(dtype))

    def view(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return buffer[: math.prod(shape) * dtype.itemsize].view(dtype).reshape(shape)

    def gather(self, buffer: Buffer, rows: Buffer, count: int, dtype: np.dtype[Any]) -> Buffer:
        packed = self.allocate(count, dtype)
        self._transfer("gather_rows", count, rows=rows, packed=packed, column=buffer)
        return packed

    def scatter(self, buffer: Buffer, rows: NDArray[np.int64], values: NDArray[Any]) -> None:
        sent = {}
        for name, host in (("rows", rows), ("packed", values)):
            sent[name] = self.allocate(len(host), host.dtype)
            self.upload(sent[name], host)
        self._transfer("scatter_rows", len(rows), column=buffer, **sent)

    def _transfer(self, kernel: str, count: int, **buffers: Buffer) -> None:
        sims = np.zeros(2, layout.SIM)
        sims["transfer.count"] = count
        for name, buffer in buffers.items():
            sims[f"transfer.{name}"] = self.address(buffer)
        self.run(self.prepare([Launch(kernel)]), sims, 0, 1, count)

    def prepare(self, launches: list[Launch]) -> Any:
        return [(self._kernels[kernel], np.int64(argument)) for kernel, argument in launches]

    def run(self, program: Any, sims: NDArray[Any], first: int, repeats: int, width: int) -> None:
        grid = (min(width // THREADS_PER_BLOCK + 1, self._max_blocks),)
        by_value = [sims[k : k + 1] for k in (first, 1 - first)]  # as CuPy passes a struct
        for repeat in range(repeats):
            for kernel, argument in program:
                kernel(grid, (THREADS_PER_BLOCK,), (by_value[repeat & 1], argument))
