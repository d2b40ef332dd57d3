"""The CUDA backend, which allocates, copies and launches through CuPy."""

from __future__ import annotations

import importlib
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import layout, variants
from unisim_ros.backends.base import Backend, BackendError, Buffer, Launch
from unisim_ros.backends.cuda_compiler import TOOLKIT, Compiler
from unisim_ros.backends.device_array import DeviceArray

THREADS_PER_BLOCK = 128
BLOCKS_PER_PROCESSOR = 16  # fill the GPU once; more would only slow a launch with nothing to do

_ON_CUDA = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged

# A launch asks NumPy to describe its argument, which for a struct means every field.
_SIM_AS_BYTES = np.dtype((np.void, layout.SIM.itemsize))
_OPTION_WORDS = np.array([layout.offset(name) // 8 for name in variants.OPTIONS])


def install_advice(numpy_version: str) -> str:
    """ROS's messages need the NumPy that they were built for, so pip must not replace it."""
    command = f"pip install numpy=={numpy_version} cupy-cuda12x"
    if np.lib.NumpyVersion(numpy_version) < "1.22.0":
        return f"run `{command}`, and install CUDA Toolkit 12, the only one for this NumPy"
    return f"run `{command}` for CUDA Toolkit 12, or the same with cupy-cuda13x for 13"


def _import_cupy() -> Any:
    try:
        return importlib.import_module("cupy")
    except Exception as error:  # one that was built for another NumPy raises all sorts
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            raise BackendError(f"CuPy is not installed; {install_advice(np.__version__)}") from None
        # CuPy wraps the cause in a page of text.
        raise BackendError(
            f"CuPy cannot be imported ({error.__cause__ or error}); it needs a NumPy that it "
            f"supports, the NVIDIA driver, and {TOOLKIT}"
        ) from None


class _Program(NamedTuple):
    launches: list[Launch]
    by_options: dict[bytes, list[tuple[Any, np.int64]]]  # CuPy's functions and their arguments


class CudaBackend(Backend):
    """Buffers are arrays of bytes, so that no kernel of CuPy's own is ever compiled or run.

    It stays on the device that was current when it was made, whichever is chosen later.
    """

    name = "cuda"

    def __init__(self, cupy: Any = None) -> None:
        self._cupy = cupy = cupy or _import_cupy()
        try:
            self._device = cupy.cuda.runtime.getDevice()
            properties = cupy.cuda.runtime.getDeviceProperties(self._device)
        except Exception as error:  # CuPy's errors have no common base
            raise BackendError(
                f"CuPy finds no usable GPU ({error}); nvidia-smi must list one, with a CUDA "
                "version no lower than that in the name of CuPy's package"
            ) from None
        self.description = properties["name"].decode()
        self._max_blocks = BLOCKS_PER_PROCESSOR * properties["multiProcessorCount"]
        self._compiler = Compiler(cupy, self._device)

    def allocate(self, count: int, dtype: np.dtype[Any]) -> Buffer:
        with self._cupy.cuda.Device(self._device):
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

    def view(
        self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any], offset: int = 0
    ) -> Any:
        end = offset + math.prod(shape) * dtype.itemsize
        return buffer[offset:end].view(dtype).reshape(shape)

    def adopt(self, array: Any) -> DeviceArray:
        kind, device = array.__dlpack_device__()
        if kind not in _ON_CUDA or device != self._device:
            raise ValueError(f"it is on another device than the simulation's GPU {self._device}")
        with self._cupy.cuda.Device(self._device):  # its producer orders its work before ours
            own = self._cupy.from_dlpack(array)
        return DeviceArray(own, own.dtype, own.shape, own.strides, own.get)

    def prepare(self, launches: list[Launch]) -> Any:
        return _Program(launches, {})

    def _compiled(self, program: _Program, sims: NDArray[Any]) -> list[tuple[Any, np.int64]]:
        values = sims.view(np.int64).take(_OPTION_WORDS)
        if (calls := program.by_options.get(key := values.tobytes())) is None:
            kernels = dict.fromkeys(launch.kernel for launch in program.launches)
            options = dict(zip(variants.OPTIONS, values.tolist(), strict=True))
            functions = self._compiler.functions(kernels, options)
            calls = [(functions[kernel], np.int64(number)) for kernel, number in program.launches]
            program.by_options[key] = calls
        return calls

    def run(self, program: Any, sims: NDArray[Any], first: int, repeats: int, width: int) -> None:
        calls = self._compiled(program, sims)
        grid = (min(width // THREADS_PER_BLOCK + 1, self._max_blocks),)
        as_bytes = sims.view(_SIM_AS_BYTES)
        by_value = [as_bytes[k : k + 1] for k in (first, 1 - first)]  # as CuPy passes a struct
        with self._cupy.cuda.Device(self._device):
            for repeat in range(repeats):
                for kernel, argument in calls:
                    kernel(grid, (THREADS_PER_BLOCK,), (by_value[repeat & 1], argument))
