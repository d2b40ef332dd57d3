"""The trials notice a fault in any one kernel."""

import faulthandler
import multiprocessing
import sys
from functools import cache

import pytest

from test.backends.devices import ON_GPU, cuda_backend
from test.backends.emulated import EmulatedCupy
from unisim_ros.backends import BackendError, CudaBackend, layout
from unisim_ros.engine import backend_trial


class Skipping(EmulatedCupy):
    """A device on which one kernel does nothing."""

    def __init__(self, kernel):
        super().__init__()
        self._skipped = f"unisim_{kernel}"

    def _function(self, library, name):
        return (lambda *_: None) if name == self._skipped else super()._function(library, name)


def passes(device, trials):
    backend = CudaBackend(device)
    try:
        for trial in trials:
            backend_trial.check(backend, trial)
    except BackendError:
        return False
    return True


@cache
def launches():
    """Of each trial on a sound device, the shortest first. All children share the compiled code."""
    devices = {trial: EmulatedCupy() for trial in backend_trial.TRIALS}
    assert all(passes(device, [trial]) for trial, device in devices.items())
    return sorted(((t, d.launches) for t, d in devices.items()), key=lambda pair: len(pair[1]))


def test_a_sound_device_passes_after_launching_every_kernel():
    assert {kernel for _, kernels in launches() for kernel in kernels} == set(layout.KERNELS)


@pytest.mark.skipif(not ON_GPU, reason="needs ./dev gpu")
@pytest.mark.parametrize("trial", backend_trial.TRIALS)
def test_a_real_gpu_passes_every_trial(trial):
    backend_trial.check(cuda_backend(), trial)


def passes_without(kernel):
    """In a child, since the other kernels may read wild addresses, which a GPU would report."""

    def judge():
        faulthandler.disable()
        sys.exit(not passes(Skipping(kernel), trials))

    trials = [trial for trial, kernels in launches() if kernel is None or kernel in kernels]
    child = multiprocessing.get_context("fork").Process(target=judge)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode is not None, "the trial hangs"
    return child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kernel", [*layout.KERNELS, None])
def test_a_kernel_that_does_nothing_is_noticed(kernel):
    assert passes_without(kernel) == (kernel is None)
