"""A stand-in for CuPy, on which the CUDA backend's own Python and entry points run with no GPU.

Threads run in a new order at each launch. Device arrays refuse to pass for host arrays, and a
launch refuses a pointer to anything but a live device array.

To compile every variant that the tests need would take too long. So unless the device is
`specialised`, all are the kernel without constants, and a launch checks that the variant fits.
"""

import contextlib
import ctypes
import hashlib
import os
import random
import re
import subprocess
import threading
import weakref
from collections import deque
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from test.backends.modules import every_kernel
from unisim_ros.backends import CudaBackend, layout, variants

SHIM = Path(__file__).with_name("emulated_device.hpp")
LAUNCHER = Path(__file__).with_name("emulated_launcher.hpp")
BUILDS = Path(__file__).parents[2] / "build" / "emulated"
# CI may add -fsanitize=... here, to run the kernels under a sanitizer.
FLAGS = ["-std=c++17", "-O1", "-ffp-contract=off", *os.environ.get("EMULATED_FLAGS", "").split()]

_POINTERS = np.array([layout.offset(name) // 8 for name in layout.BUFFERS])
_compiling = threading.Lock()


@cache
def compiled(code, includes):
    if os.environ.get("UNISIM_QUICK_TESTS"):
        pytest.skip("--quick does not compile the emulated GPU")
    # A copy of the 4 KB for each thread would take longer than most kernels.
    assert code.count("BY_VALUE SimWithSensors s") == 1
    code = code.replace("BY_VALUE SimWithSensors s", "const SimWithSensors& s")
    code += LAUNCHER.read_text()
    digest = hashlib.sha256((code + SHIM.read_text() + str(FLAGS)).encode()).hexdigest()
    path = BUILDS / f"{digest[:16]}.so"
    if not path.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        compiler = [os.environ.get("CXX", "c++"), *FLAGS, *includes, "-include", SHIM]
        command = [*compiler, "-shared", "-fPIC", "-xc++", "-", "-o", partial]
        subprocess.run(command, input=code, text=True, check=True)
        partial.rename(path)
    library, pointer, count = ctypes.CDLL(str(path)), ctypes.c_void_p, ctypes.c_uint
    library.launch.argtypes = [pointer, pointer, ctypes.c_int64, count, count, ctypes.c_uint64]
    return library


class DeviceArray:
    def __init__(self, device, cells, base=None):
        self._device, self._cells, self._base = device, cells, base
        self.data = SimpleNamespace(ptr=cells.ctypes.data)
        self.dtype, self.shape, self.strides = cells.dtype, cells.shape, cells.strides

    def __dlpack_device__(self):
        return 2, 0

    def __array__(self, *args, **kwargs):
        raise TypeError("a device array was used as a host array")

    def __getitem__(self, part):
        assert isinstance(part, slice) and part.stop <= len(self._cells), "read past the end"
        return DeviceArray(self._device, self._cells[part], self)

    def view(self, dtype):
        return DeviceArray(self._device, self._cells.view(dtype), self)

    def reshape(self, shape):
        return DeviceArray(self._device, self._cells.reshape(shape), self)

    def set(self, host):
        assert isinstance(host, np.ndarray) and host.flags.c_contiguous
        assert (host.dtype, host.shape) == (self._cells.dtype, self._cells.shape)
        self._device.uploads += 1
        self._cells[:] = host

    def get(self):
        self._device.downloads += 1
        return self._cells.copy()


class EmulatedCupy:
    """Counts its `launches` (by name), `uploads` and `downloads`, and lists its `variants`."""

    def __init__(self, seed=0, specialised=False):
        self.variants, self._specialised = [], specialised
        self.launches, self.uploads, self.downloads = [], 0, 0
        self._random, self._allocations = random.Random(seed), 0
        self._live = weakref.WeakValueDictionary()
        properties = {"name": b"emulated device", "multiProcessorCount": 4}
        runtime = SimpleNamespace(getDevice=lambda: 0, getDeviceProperties=lambda _: properties)
        self.cuda = SimpleNamespace(runtime=runtime, Device=contextlib.nullcontext)

    def zeros(self, count, dtype):
        array = DeviceArray(self, np.zeros(count, dtype))
        self._live[array.data.ptr] = array
        self._allocations += 1
        return array

    def from_dlpack(self, array):
        assert array._device is self
        own = DeviceArray(self, array._cells, array)
        own.registered = self._live.setdefault(own.data.ptr, own)
        self._allocations += 1
        return own

    def holding(self, values):
        """An array of another library on this device, with the strides of `values`."""
        return DeviceArray(self, values)

    def RawModule(self, *, code, options):
        assert "--fmad=false" in options
        includes = tuple(option for option in options if option.startswith("-I"))
        with _compiling:
            library = compiled(code if self._specialised else every_kernel(), includes)
        size = library.size_of_sim()
        constants = [(name, int(n)) for name, n in re.findall(r" CONSTANT\((\w+), (\d+)\)", code)]

        def get_function(name):
            self.variants.append(variants.Variant(name.removeprefix("unisim_"), tuple(constants)))
            function, checked = self._function(library, name), deque(maxlen=2)

            def launch(grid, block, arguments):
                sim, argument = arguments
                assert sim.shape == (1,) and sim.nbytes == size and type(argument) is np.int64
                # The two counts stay the same as long as no array is freed.
                if (now := (self._allocations, len(self._live.data), sim.tobytes())) not in checked:
                    self._check(sim, constants)
                    checked.append(now)
                function(grid, block, (now[-1], int(argument)))

            return launch

        return SimpleNamespace(get_function=get_function)

    def _check(self, sim, constants):
        assert sim.dtype.names is None, "CuPy would describe every field at each launch"
        fields = sim.view(layout.SIM)[0]
        assert all(fields[option] == value for option, value in constants), "a wrong variant"
        pointers = set(sim.view(np.uint64)[_POINTERS].tolist()) - {0}
        assert pointers <= self._live.data.keys(), "a pointer is not to device memory"

    def _function(self, library, name):
        entry = ctypes.cast(getattr(library, name), ctypes.c_void_p)
        kernel = name.removeprefix("unisim_")

        def launch(grid, block, arguments):
            (blocks,), (threads,) = grid, block
            assert blocks > 0 and 0 < threads <= 1024
            self.launches.append(kernel)
            library.launch(entry, *arguments, blocks, threads, self._random.getrandbits(64))

        return launch


def emulated_backend(seed=0):
    return CudaBackend(EmulatedCupy(seed))
