"""A GPU's kernels are compiled for what a world uses, and only once it launches them."""

import threading

import pytest

from test.backends.emulated import EmulatedCupy
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import BackendError, CudaBackend, layout, variants
from unisim_ros.backends.headers import definitions
from unisim_ros.engine import backend_trial

BOX = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]
COMMANDED = {"count": 50, "driver": "command", "command": [1, 0.5], "density": 0.6}
NEWCOMER = {"x": 50, "footprint": BOX, "max_accel": 2, "lidar": {}, "driver": "suggestion"}


def started(device, **keys):
    sim = Simulation(Scenario.from_dict({"crowds": [COMMANDED], **keys}), CudaBackend(device))
    sim.step(3)
    return sim


def test_only_the_kernels_that_are_launched_are_compiled_and_each_once():
    started(device := EmulatedCupy())
    assert sorted(variant.kernel for variant in device.variants) == sorted(set(device.launches))
    constants = {variant.kernel: dict(variant.constants) for variant in device.variants}
    assert constants["detect_contacts"]["any_footprint"] == 0 and not constants["commit_step"]


def test_a_spawn_compiles_only_what_it_changes_and_a_delete_nothing_again():
    sim = started(device := EmulatedCupy())
    device.variants.clear()
    id = sim.spawn({"x": 50, "footprint": BOX})
    sim.step()
    compiled = {variant.kernel for variant in device.variants}
    assert {"begin_paths", "detect_contacts"} <= compiled
    assert not compiled & {"integrate", "list_pairs", "commit_step"}
    device.variants.clear()
    launched = set(device.launches)
    sim.delete(id)
    sim.step()
    assert not launched & {variant.kernel for variant in device.variants}


def test_every_kernel_has_its_header():
    for kernel in layout.KERNELS:
        assert kernel in (layout.KERNEL_FOLDER / variants.header_of(kernel)).read_text()


def test_definitions_are_found_by_name_with_their_words():
    code = """
        template <class T> FN T twice(T x = {}) { return x + s.any_x; }  // once(
        struct kernel : Base<kernel> { void run() { if (a) { twice(1); } } };
        using alias = kernel;
    """
    found = dict(definitions(code))
    assert list(found) == ["twice", "kernel", "alias"]
    assert "any_x" in found["twice"] and "twice" in found["kernel"] - found["alias"]


@pytest.mark.slow
def test_kernels_with_constants_give_the_cpus_bits():
    keys = {"walls": [[[-9, 0], [9, 0]]], "contacts": {"response": "slide"}}
    crowds = [COMMANDED, {"count": 50, "density": 0.6}]
    gpu = started(EmulatedCupy(specialised=True), crowds=crowds, **keys)
    cpu = Simulation(gpu.scenario, "cpu")
    gpu.step(37), cpu.step(40)
    assert gpu.checksum() == cpu.checksum() and gpu.collision_count == cpu.collision_count > 0


class Held(EmulatedCupy):
    """Its compiler waits while `free` is clear, and then fails if `broken`."""

    def __init__(self):
        super().__init__()
        self.free, self.broken = threading.Event(), False
        self.free.set()

    def _function(self, library, name):
        self.free.wait()
        if self.broken:
            raise PermissionError(13, "denied", "/.cupy")
        return super()._function(library, name)


def test_the_world_steps_while_a_spawns_kernels_compile_and_then_needs_no_more():
    sim = started(device := Held())
    backend_trial.check(sim.backend, backend_trial.PLAIN)  # as when a backend is chosen by name
    sim.prepare().result()
    device.free.clear()
    kernels = sim.prepare(sim.scenario.parse_agent(NEWCOMER))
    sim.step(20)
    assert not kernels.done()
    device.free.set()
    kernels.result()
    device.variants.clear()
    sim.set_goal(sim.spawn(NEWCOMER), (55, 0))
    sim.step(5), sim.scan(), sim.suggest(), sim.proximity()
    assert not device.variants
    assert sim.prepare(sim.scenario.parse_agent({**NEWCOMER, "name": "twin", "y": 9})).done()


def test_kernels_that_do_not_compile_leave_the_world_as_it_is():
    sim = started(device := Held())
    device.broken = True
    with pytest.raises(BackendError, match="CUPY_CACHE_DIR"):
        sim.prepare(sim.scenario.parse_agent(NEWCOMER)).result()
    sim.step()
    assert sim.steps == 4
