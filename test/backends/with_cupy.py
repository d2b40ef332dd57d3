"""What test_cupy.py runs in a toolkit's own Python: `with_cupy.py FUNCTION [ARGS...]`."""

import contextlib
import functools
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from test.backends.modules import every_kernel
from tools.cuda.driver import Driver
from tools.cuda.toolkits import Toolkit
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CudaBackend, Launch, cuda_compiler, layout
from unisim_ros.backends.variants import Variant


def versions():
    import cupy

    return [cupy.__version__, "{}.{}".format(*cupy.cuda.nvrtc.getVersion())]


def compile_for(target, path):
    """As `RawModule` does, with CuPy's own options. Only what needs a GPU is replaced."""
    from cupy._core import core
    from cupy.cuda import compiler

    kind, architecture = target.split("_")
    module = SimpleNamespace(load=Path(path).write_bytes, _set_mapping=lambda _: None)
    compiler.function = SimpleNamespace(Module=lambda: module)
    compiler._get_arch, compiler._use_ptx = lambda: architecture, kind == "compute"
    compiler._get_arch_for_options_for_nvrtc = compiler._get_arch_for_options_for_nvrtc.__wrapped__
    # The stand-in for a module is not of the type that this function must return.
    compile_module = compiler._compile_module_with_cache
    compiler._compile_module_with_cache = lambda *a, **k: compile_module(*a, **k) and None
    core.compile_with_cache(every_kernel(), cuda_compiler.OPTIONS, prepend_cupy_headers=False)


def resources(target, variant):
    """What the assembler reports of a variant, which is given as JSON."""
    from cupy.cuda import nvrtc

    program = nvrtc.createProgram(Variant(*json.loads(variant)).source(), "kernel.cu", [], [])
    options = (f"-arch={target}", "-default-device", "--ptxas-options=-v")
    nvrtc.compileProgram(program, [*cuda_compiler.OPTIONS, *options])
    return nvrtc.getProgramLog(program)


def launch_without_driver():
    """The error at which a launch ends, with our arguments and with ones that CuPy refuses."""
    from cupy.cuda.function import Function

    launch = functools.partial(Function.__new__(Function), stream=SimpleNamespace(ptr=0))
    properties = {"name": b"none", "multiProcessorCount": 1}
    runtime = SimpleNamespace(getDevice=lambda: 0, getDeviceProperties=lambda _: properties)
    cupy = SimpleNamespace(
        cuda=SimpleNamespace(runtime=runtime, Device=contextlib.nullcontext),
        RawModule=lambda **_: SimpleNamespace(get_function=lambda _: launch),
    )
    backend, sims = CudaBackend(cupy), np.zeros(2, layout.SIM)
    return [
        error_of(backend.run, backend.prepare([Launch("integrate")]), sims, 0, 1, 1),
        error_of(launch, (1,), (1,), (sims,)),
    ]


def error_of(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""


def start_error():
    return error_of(Simulation, Scenario.load("head_on"), "cuda")


def start_error_with(*options):
    cuda_compiler.OPTIONS += options
    return start_error()


def unisim(*arguments):
    import cupy

    from unisim_ros.cli.main import main

    # For the 0.1 s of its first compile, NVRTC has a handler of its own that ends the process.
    cupy.RawModule(code="").compile()
    cuda_compiler.QUIET_WAIT = 0
    sys.exit(main(arguments))


def simulate(name):
    """From the start-up trial on. Meanwhile the program turns to another device."""
    import cupy

    scenario = Scenario.load(name)
    gpu, cpu = Simulation(scenario, "cuda"), Simulation(scenario, "cpu")
    cupy.cuda.Device(1).use()
    for sim in (gpu, cpu):
        sim.step(20)
        sim.spawn({"x": 3, "y": 3, "command": [1, 0]})
        sim.step(20)
    actions = np.linspace(-1, 1, gpu.action_width * len(gpu.agents), dtype=np.float32)
    actions, mask = actions.reshape(-1, len(gpu.agents)), np.ones(1, bool)
    with cupy.cuda.Device(0):
        theirs = [cupy.empty(each.shape, each.dtype) for each in (actions, mask)]
        theirs[0].set(actions)  # `asarray` would need pinned memory
        theirs[1].set(mask)
    for sim, (rows, worlds) in ((gpu, theirs), (cpu, (actions, mask))):
        sim.reset(worlds=worlds)
        sim.command(rows.T)
        sim.step(5)
    x = gpu.device_state()["x"]
    return {
        "checksums": [gpu.checksum(), cpu.checksum()],
        "x": [x.get().tolist(), cpu.state.x.tolist()],
        "is_cupy": isinstance(x, cupy.ndarray),
        "uses": driver.uses,
        "current": cupy.cuda.runtime.getDevice(),
    }


if __name__ == "__main__":
    if Toolkit(Path(sys.prefix)).has_driver and os.environ["LD_LIBRARY_PATH"]:
        driver = Driver()
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
