"""`auto` takes a GPU for work that repays it, once it agrees with the CPU, or says why not."""

import os
import pickle
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from test.backends.emulated import EmulatedCupy
from test.backends.test_trial import Skipping
from unisim_ros import Scenario, Simulation, VelocityObstacleSim, find_first_collision
from unisim_ros.backends import BackendError, CudaBackend, cuda, cuda_compiler
from unisim_ros.engine import Work, backend_choice
from unisim_ros.engine.queries import predict_among_candidates, predict_candidates
from unisim_ros.learning.gradients import Rollout

PAIR = Scenario.from_dict({"agents": [{"goal": [0, 3]}, {"x": 2}]})
DISCS = [{"id": k, "x": 2 * k, "y": 0, "theta": 0, "radius": 0.25} for k in range(2)]
LARGE = Work(step=1.0)


@pytest.fixture
def machine(monkeypatch):
    """Makes this a machine with an NVIDIA device, on which `import cupy` gives the argument."""

    def with_cupy(cupy):
        monkeypatch.setattr(backend_choice, "has_nvidia_device", lambda: True)
        monkeypatch.setattr(backend_choice, "_gpus", {})
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        return cupy

    return with_cupy


def crowd(count, **keys):
    return Scenario.from_dict({"crowds": [{"count": count, **keys}]})


def chosen_for(work, threads=1):
    return backend_choice.select_backend("auto", threads, work).name


def test_a_gpu_that_agrees_is_taken(machine):
    machine(EmulatedCupy())
    assert chosen_for(LARGE) == Simulation(PAIR, "cuda").backend.name == "cuda"
    assert backend_choice.select_backend("cpu", None, LARGE).name == "cpu"


@pytest.mark.parametrize(
    ("scenario", "options", "threads", "expected"),
    [
        (PAIR, {}, 1, "cpu"),
        (PAIR, {"steps": 10**9}, 1, "cpu"),  # however long, each step is quicker there
        (PAIR, {"worlds": 100_000}, 1, "cuda"),
        (crowd(500), {}, 1, "cpu"),
        (crowd(500, lidar={"rate": 10}), {}, 1, "cuda"),
        (crowd(5_000), {}, 1, "cuda"),
        (crowd(5_000), {}, 8, "cpu"),
        (crowd(5_000, driver="command"), {}, 1, "cpu"),
        (crowd(100_000), {"steps": 10}, 2, "cpu"),  # over before a GPU has started
        (crowd(100_000), {"steps": 1000}, 2, "cuda"),
    ],
)
def test_auto_goes_by_the_work(machine, scenario, options, threads, expected):
    machine(EmulatedCupy())
    assert chosen_for(Work.of_scenario(scenario, **options), threads) == expected


def test_a_gpu_that_has_started_takes_short_jobs_too(machine):
    machine(EmulatedCupy())
    short = Work(step=0.1, steps=1)
    assert [chosen_for(work) for work in (short, LARGE, short)] == ["cpu", "cuda", "cuda"]
    assert chosen_for(Work.of_scenario(PAIR)) == "cpu"


def test_a_forked_child_does_not_get_its_parents_gpu(machine, monkeypatch):
    machine(EmulatedCupy())
    assert chosen_for(LARGE) == "cuda"
    monkeypatch.setitem(sys.modules, "cupy", Driverless())
    monkeypatch.setattr(os, "getpid", os.getppid)
    assert chosen_for(LARGE) == "cpu"


def swarm(_, backend="auto"):
    sim = VelocityObstacleSim(backend=backend, threads=1)
    sim.add_agent((0, 0), (1, 0))
    sim.run(2)


def environment(worlds):
    pytest.importorskip("gymnasium")
    from unisim_ros.learning.environments import AgentVectorEnv

    return AgentVectorEnv(PAIR, num_envs=worlds, threads=1)


JOBS = {
    "simulation": lambda _: Simulation(PAIR, threads=1).step(),
    "restored": lambda sim: Simulation.from_snapshot(sim.snapshot(), threads=1).step(),
    "discs": lambda _: find_first_collision(DISCS, np.zeros((2, 3, 2)), 0.1, 3, threads=1),
    "candidates": lambda _: predict_among_candidates(DISCS, [{}], dt=0.1, steps=3, threads=1),
    "live query": lambda sim: predict_candidates(sim.snapshot(), [{}], steps=3, threads=1),
    "gradients": lambda sim: Rollout(sim, np.zeros((3, 2, 2))),
    "velocity obstacles": swarm,
    "environment": lambda _: environment(2).reset(seed=0),
}


@pytest.mark.parametrize("job", JOBS)
def test_each_kind_of_job_starts_the_gpu_only_past_the_crossover(machine, monkeypatch, job):
    device = machine(EmulatedCupy())
    sim = Simulation(PAIR, threads=1)
    JOBS[job](sim)
    assert not backend_choice._gpus

    assert chosen_for(LARGE) == "cuda"
    device.launches, device.uploads = [], 0
    JOBS[job](sim)
    assert not device.uploads
    monkeypatch.setattr(backend_choice, "CROSSOVER", 1e-9)
    JOBS[job](sim)
    assert device.uploads


def test_all_worlds_count(machine, monkeypatch):
    machine(EmulatedCupy())
    monkeypatch.setattr(backend_choice, "CROSSOVER", 10 * Work.of_scenario(PAIR).step)
    for worlds, expected in ((5, "cpu"), (20, "cuda")):
        sim = Simulation(PAIR, threads=1, worlds=worlds)
        restored = Simulation.from_snapshot(sim.snapshot(), threads=1)
        assert sim.backend.name == restored.backend.name == expected
        assert environment(worlds).arena.sim.backend.name == expected


def test_an_environment_from_a_gpu_unpickles_on_a_machine_without_one(machine, monkeypatch):
    machine(EmulatedCupy())
    monkeypatch.setattr(backend_choice, "CROSSOVER", 0)
    env = environment(2)
    assert env.arena.sim.backend.name == "cuda"
    machine(None)
    assert pickle.loads(pickle.dumps(env)).arena.sim.backend.name == "cpu"


class Driverless(EmulatedCupy):
    def __init__(self):
        super().__init__()
        self.cuda.runtime.getDevice = self.fail

    def fail(self):
        raise RuntimeError("cudaErrorInsufficientDriver")


class CompileException(Exception):
    pass


def failing_to_compile(error, nvrtc=(12, 4)):
    def refuse(**_):
        raise error

    cupy = EmulatedCupy()
    cupy.RawModule, cupy.__version__ = refuse, "13.6.0"
    cupy.cuda.compiler = SimpleNamespace(CompileException=CompileException)
    cupy.cuda.nvrtc = SimpleNamespace(getVersion=lambda: nvrtc)
    return cupy


@pytest.mark.parametrize(
    ("cupy", "cause"),
    [
        (None, f"not installed; run `pip install numpy=={np.__version__} cupy-cuda12x`"),
        (Driverless(), "cudaErrorInsufficientDriver.*nvidia-smi"),
        (Skipping("detect_contacts"), "differ from the CPU's in the trial of a plain fleet"),
        (
            failing_to_compile(CompileException("lidar.hpp(3): error")),
            r"lidar.hpp\(3\): error\); please report this, with CuPy 13.6.0 and NVRTC 12.4$",
        ),
        (failing_to_compile(CompileException("lidar.hpp(3): error"), (11, 8)), "12 or later"),
        (failing_to_compile(CompileException("invalid value for --gpu-architecture")), "new eno"),
        (failing_to_compile(RuntimeError("Failed to find CUDA headers")), "with its headers"),
        (failing_to_compile(PermissionError(13, "denied", "/.cupy")), "CUPY_CACHE_DIR"),
    ],
)
def test_an_unusable_gpu_is_a_warning_for_auto_and_an_error_for_cuda(machine, cupy, cause):
    machine(cupy)
    chosen = backend_choice.select_backend("auto", None, LARGE)
    with pytest.raises(BackendError, match=cause) as refusal:
        Simulation(PAIR, "cuda")
    assert chosen.name == "cpu" and chosen.note_is_warning
    assert chosen.note.endswith(str(refusal.value).partition(": ")[2])
    assert not Simulation(PAIR).backend.note_is_warning


@pytest.mark.parametrize(
    ("kernel", "job", "trial"),
    [
        ("choose_velocities", lambda: Simulation(crowd(100), "cuda"), "this scenario"),
        ("cast_beams_at_bodies", lambda: Simulation(crowd(100, lidar={}), "cuda"), "this scenario"),
        ("move_swarm", lambda: swarm(None, backend="cuda"), "velocity obstacles"),
        ("chain_backward", lambda: JOBS["gradients"](Simulation(PAIR, "cuda")), "gradients"),
    ],
)
def test_each_job_first_tries_the_kernels_that_it_needs(machine, kernel, job, trial):
    machine(Skipping(kernel))
    assert chosen_for(LARGE) == "cuda"
    with pytest.raises(BackendError, match=f"differ from the CPU's in the trial of {trial}"):
        job()
    assert chosen_for(LARGE) == "cpu"


def test_humble_is_not_sent_to_a_cupy_that_its_numpy_rules_out():
    assert "pip install numpy==1.21.5 cupy-cuda12x" in cuda.install_advice("1.21.5")
    assert "13x" not in cuda.install_advice("1.21.5")
    assert "cupy-cuda13x" in cuda.install_advice("1.26.4")


def test_a_machine_without_a_gpu_gets_no_warning(monkeypatch):
    monkeypatch.setattr(backend_choice, "has_nvidia_device", lambda: False)
    chosen = backend_choice.select_backend("auto", None, LARGE)
    assert chosen.name == "cpu" and not chosen.note_is_warning and "no NVIDIA GPU" in chosen.note


def test_it_says_that_it_is_compiling_while_it_does(monkeypatch, caplog):
    said = threading.Event()

    class Slow(EmulatedCupy):
        def RawModule(self, **arguments):
            while not cuda_compiler.is_compiling(caplog.text):
                said.wait(0.01)
            said.set()
            return super().RawModule(**arguments)

    monkeypatch.setattr(cuda_compiler, "QUIET_WAIT", 600)
    Simulation(PAIR, CudaBackend(EmulatedCupy())).step()
    assert not caplog.text
    monkeypatch.setattr(cuda_compiler, "QUIET_WAIT", 0)
    Simulation(PAIR, CudaBackend(Slow())).step()
    assert said.is_set() and not cuda_compiler.is_compiling(caplog.text)


@pytest.mark.parametrize(("name", "threads"), [("gpu", None), ("cpu", 0), ("cuda", 1.5)])
def test_a_bad_choice_is_refused(name, threads):
    with pytest.raises(ValueError, match="backend" if threads is None else "threads"):
        Simulation(PAIR, name, threads)
