"""Real CuPy compiles every kernel for real GPUs, and launches as far as it can without one.

`./dev test` provides the oldest CuPy and NVRTC, and `./dev test-on cuda` the newest too.
"""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from test.backends.emulated import EmulatedCupy
from tools.cuda.toolkits import provided
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CudaBackend, cuda_compiler, layout

SCRIPT = Path(__file__).with_name("with_cupy.py")
TOOLKITS = {toolkit.name: toolkit for toolkit in provided()}
# Machine code takes minutes, so only where all toolkits were asked for. sm_87 is Jetson Orin's.
GPUS = {"oldest": ["sm_75", "sm_87"], "jazzy": [], "12": ["sm_90"], "newest": ["sm_120"]}
MACHINE_CODE = [(name, gpu) for name in TOOLKITS for gpu in GPUS[name] if len(TOOLKITS) > 1]

pytestmark = pytest.mark.skipif(not TOOLKITS, reason="needs ./dev test or ./dev test-on cuda")


def call(toolkit, *arguments, **variables):
    command, env = [toolkit.python, SCRIPT, *arguments], {**toolkit.variables(), **variables}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def compiled(toolkit, target, folder):
    """CuPy keeps it for the next run."""
    call(toolkit, "compile_for", target, folder / target)
    return (folder / target).read_bytes()


@pytest.fixture(scope="module", params=TOOLKITS)
def toolkit(request):
    return TOOLKITS[request.param]


@pytest.fixture(scope="module")
def ptx(toolkit, tmp_path_factory):
    return compiled(toolkit, "compute_75", tmp_path_factory.mktemp("ptx")).decode()


@pytest.fixture
def oldest():
    """The one that runs on the stand-in for the driver."""
    return TOOLKITS.get("oldest") or pytest.skip("CuPy 12 has no wheel for this machine")


def test_the_toolkit_has_the_versions_that_it_names(toolkit):
    cupy, nvrtc = call(toolkit, "versions")
    pins = toolkit.requirements.read_text()
    assert re.search(rf"^cupy-\w+=={cupy}$", pins, re.MULTILINE)
    assert re.search(rf"nvrtc\S*=={nvrtc}\.", pins)


@pytest.mark.parametrize(("name", "gpu"), MACHINE_CODE)
def test_every_kernel_becomes_machine_code(name, gpu, tmp_path):
    found = re.findall(rb"\.text\.unisim_(\w+)", compiled(TOOLKITS[name], gpu, tmp_path))
    assert {kernel.decode() for kernel in found} == set(layout.KERNELS)


def resources(toolkit, kernel, **keys):
    """Registers, and bytes of stack and of spills, on an H100, for a crowd of discs."""
    device = EmulatedCupy()
    Simulation(Scenario.from_dict({"crowds": [{"count": 4}], **keys}), CudaBackend(device)).step()
    (variant,) = (variant for variant in device.variants if variant.kernel == kernel)
    report = call(toolkit, "resources", "sm_90", json.dumps(variant))
    figures = ("registers", "bytes stack frame", "bytes spill stores")
    return [sum(map(int, re.findall(rf"(\d+) {figure}", report))) for figure in figures]


def test_contacts_of_discs_keep_to_their_budget(toolkit):
    registers, _, spills = resources(toolkit, "detect_contacts")
    assert 0 < registers <= 128 and spills == 0


def test_avoidance_of_discs_keeps_to_its_budget(toolkit):
    _, stack, spills = resources(toolkit, "choose_velocities")
    assert 0 < stack < 2048 and spills == 0


def test_each_signature_is_what_a_launch_passes(ptx):
    signatures = dict(re.findall(r"\.entry unisim_(\w+)\(([^)]*)\)", ptx))
    assert signatures.keys() == set(layout.KERNELS)
    for parameters in signatures.values():
        sim, argument = parameters.split(",")
        assert re.search(rf"\.align 8 \.b8 \w+\[{layout.SIM.itemsize}\]", sim)
        assert re.search(r"\.[usb]64 ", argument)
    assert layout.SIM.itemsize + 8 <= 4096  # the most that older drivers pass


def test_each_operation_is_rounded_by_itself(ptx):
    operations = set(re.findall(r"\b((?:add|sub|mul|div|sqrt|rcp|rsqrt|fma|mad)\.\S*f\d\d)\b", ptx))
    exact = {f"{name}.rn.f64" for name in ("add", "sub", "mul", "div", "sqrt", "rcp")}
    assert "mul.rn.f64" in operations and operations <= exact


def test_no_kernel_needs_what_the_emulated_device_lacks(ptx):
    assert not re.findall(r"\b(?:bar|barrier|shfl|vote)\.\w+|\.shared\b", ptx)


def test_cupy_takes_the_arguments_of_a_launch(toolkit):
    if toolkit.has_driver:
        pytest.skip("it runs whole simulations instead")
    ours, refused = call(toolkit, "launch_without_driver")
    assert ours.startswith("CUDARuntimeError") and refused.startswith("TypeError")


@pytest.mark.parametrize("scenario", ["sample", "race"])
def test_a_simulation_through_cupy_gives_the_cpus_bits_and_stays_on_its_device(oldest, scenario):
    seen = call(oldest, "simulate", scenario)
    assert seen["checksums"][0] == seen["checksums"][1] and seen["x"][0] == seen["x"][1]
    assert seen["is_cupy"] and seen["current"] == 1
    assert seen["uses"][0] > 1000 and seen["uses"][1] == 0


def test_a_missing_driver_is_named(toolkit):
    error = call(toolkit, "start_error", LD_LIBRARY_PATH="")
    cause = r"imported \(libcu\S+: cannot open.*driver" if toolkit.has_driver else "GPU.*nvidia-smi"
    assert re.search(cause, error)


def test_a_fault_of_ours_is_not_blamed_on_the_installation(oldest):
    error = call(oldest, "start_error_with", "-default-device")
    assert "defined more than once" in error and "install" not in error
    assert error.endswith("please report this, with CuPy 12.3.0 and NVRTC 12.0")


def test_ctrl_c_ends_a_compile(oldest, tmp_path):
    env = {**oldest.variables(), "CUPY_CACHE_DIR": str(tmp_path)}
    command = [oldest.python, SCRIPT, "unisim", "run", "head_on", "--backend", "cuda"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert cuda_compiler.is_compiling(process.stderr.readline())
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read().splitlines()
        progress = cuda_compiler.COMPILING, cuda_compiler.COMPILED
        assert [line for line in rest if line not in progress] == ["unisim: error: interrupted"]
    assert process.returncode == 130
