"""Writes the files that later releases must open: python -m test.recording.kept [FOLDER]

The folder holds a scenario.yaml. Once a release is out its folder is never written again, and a
new format version gets a new one.
"""

import json
import shutil
import sys
from pathlib import Path

from test.recording.runs import every_input
from unisim_ros import Scenario, Simulation
from unisim_ros.engine import ARITHMETIC_VERSION
from unisim_ros.recording import Judge, Recorder, save_snapshot

KEPT = Path(__file__).parent / "format_1"


def place(sim):
    return [sim.steps, sim.state.id.tolist(), sim.state.x.tolist()]


def write_recording(scenario, folder):
    """Returns what the simulation did, as seen while it ran and not by any reader."""
    sim, steps, kinds, collisions = Simulation(scenario, "cpu"), [], set(), []
    judge = Judge(sim)
    sim.input_listeners.append(lambda change: kinds.add(type(change).__name__))
    sim.step_listeners.append(lambda _: steps.append(place(sim)))
    sim.step_listeners.append(lambda result: collisions.extend(result.collisions.time.tolist()))
    with Recorder(sim, folder):
        sim.step(6)
        every_input(sim, lambda: sim.step(3))
    passed = [outcome.passed for outcome in judge.verdict().outcomes]
    found = {"inputs": sorted(kinds), "collisions": collisions, "passed": passed, "steps": steps}
    return {"checksum": sim.checksum(), **found}


def write_snapshot(scenario, path):
    """With a contact open, an agent deleted and one spawned."""
    sim = Simulation(scenario, "cpu")
    sim.step(5)
    sim.delete(4)
    sim.spawn({"name": "late", "x": 5, "y": 5})
    sim.step(5)
    save_snapshot(sim.snapshot(), path)
    before = place(sim)
    sim.step(10)
    return {"before": before, "after": place(sim), "checksum": sim.checksum()}


def write_kept(folder=KEPT):
    scenario = Scenario.load(folder / "scenario.yaml")
    shutil.rmtree(folder / "recording", ignore_errors=True)
    expected = {
        "arithmetic_version": ARITHMETIC_VERSION,
        "snapshot": write_snapshot(scenario, folder / "snapshot.npz"),
        **write_recording(scenario, folder / "recording"),
    }
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items()]
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_kept(*map(Path, sys.argv[1:]))
