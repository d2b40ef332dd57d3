"""The fleet's plan repeats, and survives whatever is done to a world."""

import dataclasses

import numpy as np
import pytest

from test.engine.fleet.runs import RECTANGLE, arrive, start
from testbed import fleets
from unisim_ros import Simulation
from unisim_ros.backends import CpuBackend
from unisim_ros.engine import InputError
from unisim_ros.engine.inputs import SetDriver
from unisim_ros.recording import Recorder, Replay, load_snapshot, save_snapshot

BUSY = {
    "walls": fleets.door(1.0)["walls"],
    "agents": [{"x": 1, "y": 1, "driver": "suggestion", "goal": [13, 7]}],
    "crowds": [
        {"count": 16, "driver": "fleet", "max_accel": 2},
        {"count": 3, "driver": "fleet", "footprint": RECTANGLE},
    ],
}
CHANGES = [
    lambda sim: sim.set_goal(3, (12, 1)),
    lambda sim: sim.delete(5),
    lambda sim: sim.spawn({"x": -2, "y": 4, "radius": 0.4, "driver": "fleet", "goal": [-3, 30]}),
    lambda sim: sim.teleport(7, 17, 4, 1),
    lambda sim: sim.apply(SetDriver(2, "command")),
    lambda sim: sim.apply(SetDriver(0, "fleet")),
    lambda sim: sim.set_goal(4, None),
    lambda sim: sim.set_parameter("max_speed", 0.8),
]

pytestmark = pytest.mark.filterwarnings("ignore::unisim_ros.engine.GoalWarning")


def play(sim, changes):
    seen = []
    for change in changes:
        events = sim.step(37).events.tolist()
        change(sim)
        seen.append((sim.checksum(), events, sim.suggest().tobytes()))
    return seen


def test_a_run_is_the_same_on_each_backend(backend):
    assert play(start(BUSY, backend), CHANGES) == play(start(BUSY, CpuBackend(1, 128)), CHANGES)


def test_a_snapshot_after_any_change_goes_on_alike(tmp_path):
    sim, seen, snapshots = start(BUSY), [], []
    for change in CHANGES:
        seen += play(sim, [change])
        snapshots.append(sim.snapshot())
    for k, snapshot in enumerate(snapshots[:-1]):
        save_snapshot(snapshot, tmp_path / f"{k}.npz")
        copy = Simulation.from_snapshot(load_snapshot(tmp_path / f"{k}.npz"), "cpu")
        assert play(copy, CHANGES[k + 1 :]) == seen[k + 1 :]
    sim.restore(snapshots[0])
    assert play(sim, CHANGES[1:]) == seen[1:]


def test_a_recording_replays(tmp_path):
    sim = start(BUSY)
    with Recorder(sim, tmp_path / "run"):
        play(sim, CHANGES)
    replay = Replay(tmp_path / "run", backend="cpu")
    assert (len(list(replay)), replay.identical) == (sim.steps, True)


def test_a_reset_begins_the_same_run_however_it_is_stepped():
    sim = start(BUSY)
    sim.step(150)
    first = sim.checksum()
    sim.reset()
    for _ in range(150):
        sim.step()
        sim.suggest()
    assert sim.checksum() == first


def test_each_world_of_a_batch_plans_as_it_would_alone():
    batch, alone = start(BUSY, worlds=3), [start(BUSY, worlds=1, first_world=k) for k in range(3)]
    for sim in (batch, *alone):
        sim.step(45)
    batch.reset([1])
    alone[1].reset([0])
    copy = Simulation.from_snapshot(batch.snapshot(2), "cpu")
    for sim in (batch, copy, *alone):
        sim.step(100)
    assert [batch.checksum(k) for k in range(3)] == [sim.checksum(0) for sim in alone]
    assert copy.checksum() == batch.checksum(2)


def test_robots_arrive_after_teleports_into_each_others_way():
    sim = start(fleets.aisle(0.7, 2))
    sim.step(100)
    sim.teleport(0, 11, 4, 3)
    sim.teleport(2, 9.5, 4, 0)
    arrive(sim, 100)


def test_a_damaged_plan_is_refused_or_harmless():
    sim = start(fleets.door(0.7, 2))
    sim.step(50)
    snapshot, refused = sim.snapshot(), 0
    for name in (name for name in snapshot.arrays if name.startswith("fleet_")):
        for value in (-1, 10**9, 2**62):
            damaged = snapshot.arrays[name].copy()
            damaged[0] = value
            try:
                sim.restore(
                    dataclasses.replace(snapshot, arrays={**snapshot.arrays, name: damaged})
                )
            except InputError:
                refused += 1
                continue
            sim.step(8)
            assert np.isfinite(sim.state.x).all(), name
    assert refused > 40
