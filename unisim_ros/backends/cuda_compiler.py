"""Compiles each variant of a kernel through CuPy when it is first needed, and keeps it."""

from __future__ import annotations

import atexit
import ctypes
import logging
import re
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, wait
from typing import Any

from unisim_ros.backends import layout
from unisim_ros.backends.base import BackendError
from unisim_ros.backends.variants import Variant

# No fused multiply-add, and correctly rounded division and roots, as on the CPU. The kernels also
# need --device-as-default-execution-space, but CuPy adds that, and NVRTC up to 12.8 refuses two.
OPTIONS = (
    *("--std=c++17", "--fmad=false", "--prec-div=true", "--prec-sqrt=true"),
    f"-I{layout.KERNEL_FOLDER}",
)

COMPILING = "Compiling kernels for the GPU. This takes some seconds, and the result is kept."
COMPILED = "Compiling the kernels has ended."
QUIET_WAIT = 2.0  # s, within which kernels come from CuPy's cache

TOOLKIT = "the CUDA Toolkit, with the major version that is in the name of CuPy's package"


def is_compiling(log: str) -> bool:
    """Whether the process that has printed this is waiting for the compiler."""
    return log.count(COMPILING) > log.count(COMPILED)


class Compiler:
    """Any thread may use it, and waits only for the kernels that it has asked for."""

    def __init__(self, cupy: Any, device: int) -> None:
        self._cupy, self._device = cupy, device
        self._variants: dict[Variant, Future[Any]] = {}
        self._lock = threading.Lock()
        self._turns = threading.Lock()  # compiles side by side lose Ctrl-C, or crash on it
        atexit.register(_exit_safely, self._variants)

    def functions(self, kernels: Iterable[str], options: Mapping[str, int]) -> dict[str, Any]:
        """CuPy's function for each kernel, in a variant that fits a world with these options."""
        with self._lock:
            futures = {kernel: self._future(kernel, options) for kernel in kernels}
        _wait_aloud(list(futures.values()))
        try:
            return {kernel: future.result() for kernel, future in futures.items()}
        except Exception as error:
            cause, advice = str(error).strip(), _advice(self._cupy, error)
            raise BackendError(f"the kernels did not compile ({cause}); {advice}") from None

    def _future(self, kernel: str, options: Mapping[str, int]) -> Future[Any]:
        """Of the narrowest variant that is ready. If none is, of the narrowest that there is."""
        ready = [
            variant
            for variant, future in self._variants.items()
            if variant.kernel == kernel and variant.fits(options) and _succeeded(future)
        ]
        if ready:
            return self._variants[max(ready, key=lambda variant: len(variant.constants))]
        variant = Variant.of(kernel, options)
        if variant not in self._variants or self._variants[variant].done():  # as a failure
            future = self._variants[variant] = Future()
            # NVRTC would hold back Ctrl-C on the main thread, and a pool would delay the exit.
            threading.Thread(
                target=self._compile, args=(variant, future), name="unisim_compile", daemon=True
            ).start()
        return self._variants[variant]

    def _compile(self, variant: Variant, future: Future[Any]) -> None:
        try:
            with self._turns, self._cupy.cuda.Device(self._device):
                module = self._cupy.RawModule(code=variant.source(), options=OPTIONS)
                future.set_result(module.get_function(f"unisim_{variant.kernel}"))
        except BaseException as error:
            future.set_exception(error)


def _succeeded(future: Future[Any]) -> bool:
    return future.done() and future.exception() is None


def _wait_aloud(futures: list[Future[Any]]) -> None:
    aloud_from, aloud = time.monotonic() + QUIET_WAIT, False
    while wait(futures, 0.1).not_done:  # once NVRTC runs, Ctrl-C does not end a longer wait
        if not aloud and (aloud := time.monotonic() >= aloud_from):
            # At this level Python prints it even where logging has not been set up.
            logging.getLogger("unisim_ros").warning(COMPILING)
    if aloud:
        logging.getLogger("unisim_ros").warning(COMPILED)


def _exit_safely(variants: Mapping[Variant, Future[Any]]) -> None:
    """NVRTC crashes if its destructors run during a compile, so the process must skip them."""
    if not all(future.done() for future in list(variants.values())):
        libc = ctypes.CDLL(None)
        libc.on_exit(libc._exit, None)


def _advice(cupy: Any, error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return "CUPY_CACHE_DIR and TMPDIR must name folders that can be written to"
    from_nvrtc = isinstance(error, cupy.cuda.compiler.CompileException)
    if from_nvrtc and not re.search("nvrtc-builtins|gpu-architecture", str(error)):
        major, minor = cupy.cuda.nvrtc.getVersion()
        if major >= 12:
            return f"please report this, with CuPy {cupy.__version__} and NVRTC {major}.{minor}"
    return f"CuPy needs {TOOLKIT}: 12 or later, with its headers, and new enough for this GPU"
