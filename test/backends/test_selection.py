"""`auto` takes a GPU only once it has agreed with the CPU, and otherwise says why not."""

import sys

import pytest

from test.backends.emulated import EmulatedCupy
from unisim_ros import Scenario, Simulation
from unisim_ros.engine import selection

SAMPLED_KERNELS = ["drift_odometry", "move_models", "drive_lanes", "drive_patrols", "drive_racers"]


@pytest.fixture
def machine(monkeypatch):
    """Makes this a machine with an NVIDIA device, on which `import cupy` gives the argument."""

    def with_cupy(cupy):
        monkeypatch.setattr(selection, "has_nvidia_device", lambda: True)
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        selection._trusted_gpu.cache_clear()

    yield with_cupy
    selection._trusted_gpu.cache_clear()


def backend_for(name, **options):
    return Simulation(Scenario.from_dict({"agents": []}), name, **options).backend


def skipping(kernel):
    class Skipping(EmulatedCupy):
        def _function(self, library, name):
            return super()._function(library, name.replace(kernel, "reach_goals"))

    return Skipping


class Driverless(EmulatedCupy):
    def __init__(self):
        super().__init__()
        self.cuda.runtime.getDevice = self.fail

    def fail(self):
        raise RuntimeError("cudaErrorInsufficientDriver")


def test_a_gpu_that_agrees_is_taken(machine):
    machine(EmulatedCupy())
    assert backend_for("auto").name == backend_for("cuda").name == "cuda"
    assert backend_for("cpu").name == "cpu"


@pytest.mark.parametrize(
    ("cupy", "cause"),
    [
        (lambda: None, "install cupy-cuda12x or cupy-cuda13x"),
        (Driverless, "cudaErrorInsufficientDriver"),
        *((skipping(kernel), "differ from the CPU's") for kernel in SAMPLED_KERNELS),
    ],
)
def test_an_unusable_gpu_is_a_warning_for_auto_and_an_error_for_cuda(machine, cupy, cause):
    machine(cupy())
    chosen = backend_for("auto")
    assert chosen.name == "cpu" and chosen.note_is_warning and cause in chosen.note
    with pytest.raises(ValueError, match=cause):
        backend_for("cuda")


def test_a_machine_without_a_gpu_gets_no_warning(monkeypatch):
    monkeypatch.setattr(selection, "has_nvidia_device", lambda: False)
    chosen = backend_for("auto")
    assert chosen.name == "cpu" and not chosen.note_is_warning and "no NVIDIA GPU" in chosen.note


def test_a_small_job_stays_on_the_cpu(machine):
    machine(EmulatedCupy())
    assert selection.select_backend("auto", None, work=1000).name == "cpu"
    assert selection.select_backend("auto", None, work=10**9).name == "cuda"


@pytest.mark.parametrize(("name", "threads"), [("gpu", None), ("cpu", 0), ("cpu", 1.5)])
def test_a_bad_choice_is_refused(name, threads):
    with pytest.raises(ValueError, match="backend" if threads is None else "threads"):
        backend_for(name, threads=threads)
