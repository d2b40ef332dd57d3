"""One scene has one checksum, however it is run."""

import hashlib
import re
import subprocess

import numpy as np
import pytest

from test.backends.devices import cuda_backend
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CpuBackend
from unisim_ros.backends.cpu import library_path
from unisim_ros.engine import ARITHMETIC_VERSION

BOX = [[0.4, 0.2], [-0.4, 0.2], [-0.4, -0.2], [0.4, -0.2]]
# Large enough that the CPU backend really shares out its launches.
SCENE = {
    "seed": 7,
    "dt": 0.1,
    "integrator": "rk4",
    "contacts": {"response": "slide"},
    "walls": [[[-40, 46], [40, 47]], [[46, -40], [47, 40]]],
    "agents": [{"x": 45, "y": 45, "footprint": BOX, "command": [1, 0.4]}],
    "crowds": [
        {"count": 500, "area": [88, 88], "max_accel": 2},
        {"count": 300, "area": [88, 88], "driver": "filter", "command": [1, -0.2]},
        {"count": 2000, "area": [88, 88], "driver": "command", "command": [0.8, 0.3]},
    ],
}
# Stored recordings replay only while these hold. If they change, so must ARITHMETIC_VERSION.
EXPECTED = {4: ("c14287fed074a5525d7d5ae205bf94c1", "69a77c6faf3c11d2")}

BACKENDS = {
    "1 thread": lambda: CpuBackend(1),
    "2 threads": lambda: CpuBackend(2),
    "7 threads": lambda: CpuBackend(7),
    "128-bit vectors": lambda: CpuBackend(2, vector_bits=128),
    "256-bit vectors": lambda: CpuBackend(2, vector_bits=256),
    "cuda": cuda_backend,
}


def outcome(scene, backend, strides):
    sim = Simulation(Scenario.from_dict(scene), backend)
    results = [sim.step(steps) for steps in strides]
    digest = hashlib.sha256()
    for name in ("collisions", "events"):
        records = np.concatenate([getattr(result, name) for result in results])
        assert len(records) > 100
        digest.update(records.tobytes())
    return sim.checksum(), digest.hexdigest()[:16]


@pytest.mark.parametrize("name", BACKENDS)
def test_the_scene_has_its_expected_checksum(name):
    assert outcome(SCENE, BACKENDS[name](), [30]) == EXPECTED[ARITHMETIC_VERSION]


def test_the_cpu_library_has_no_fused_multiply_add():
    """Also in the code for processors that this machine is not."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", library_path()])
    mnemonics = set(re.findall(rb":\t(\w+)", listing))
    fused = re.compile(rb"vfn?m(add|sub)|fn?m(add|sub)|fc?ml[as]")
    assert mnemonics & {b"mulsd", b"fmul"}
    assert [name for name in mnemonics if fused.match(name)] == []


def test_it_does_not_matter_how_the_steps_are_asked_for():
    assert outcome(SCENE, "cpu", [1, 1, 13, 0, 2, 13]) == EXPECTED[ARITHMETIC_VERSION]


def test_another_seed_has_another_checksum():
    assert outcome({**SCENE, "seed": 8}, "cpu", [30])[0] != EXPECTED[ARITHMETIC_VERSION][0]


@pytest.mark.parametrize("continuous", [False, True])
def test_a_fleet_whose_rows_are_sorted_agrees_on_every_backend(continuous):
    crowd = {"count": 40_000, "driver": "command", "command": [1, 0.3]}
    scene = {"dt": 0.2, "contacts": {"continuous": continuous}, "crowds": [crowd]}
    assert len({outcome(scene, make(), [8]) for make in BACKENDS.values()}) == 1
