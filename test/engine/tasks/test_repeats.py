"""Tasks give one outcome however a run is cut up, stored, replayed or batched."""

import contextlib

import numpy as np
import pytest

from test.backends.devices import cuda_backend
from test.engine.tasks.scenes import ENDS, station, warehouse
from unisim_ros import Simulation
from unisim_ros.engine import InputError, inputs
from unisim_ros.recording import Recorder, Replay, load_snapshot, save_snapshot

STATIONS = [*ENDS, station("c", 3, 3, load_time=0.7, capacity=2)]
TASKS = [True, {"stations": STATIONS, "load_time": 2}, {"stations": STATIONS, "rate": 1500}]


def fleet(seed, **keys):
    driver = ("suggestion", "fleet")[seed // 3 % 2]
    crowds = [{"count": 7, "driver": driver}, {"count": 2, "wander": True}]
    return warehouse(TASKS[seed % 3], crowds=crowds, seed=seed, dt=0.1, **keys)


def play(sim, seed, turns, piece=37):
    seen = []
    for turn in turns:
        random = np.random.default_rng([seed, turn])
        id, (x, y) = int(random.choice(sim.agents.ids)), random.uniform(-6, 6, 2).tolist()
        changes = [
            inputs.Goal(id, x, y),
            inputs.Goal(id, 3.0, 3.0),
            inputs.ClearGoal(id),
            inputs.Delete(id),
            inputs.Teleport(id, x, y, 0.0),
            inputs.SetDriver(id, "command"),
            inputs.ResetWorlds([0]),
            inputs.Spawn(sim.scenario.parse_agent({"x": x, "y": y, "driver": "fleet"})),
        ]
        with contextlib.suppress(InputError):
            sim.apply(changes[random.integers(len(changes))])
        events = [event for _ in range(37 // piece) for event in sim.step(piece).events.tolist()]
        seen.append((sim.checksum(), events, str(sim.task_report()), sim.activities().tolist()))
    return seen


@pytest.mark.parametrize("seed", range(6))
def test_single_steps_a_snapshot_and_a_replay_agree(seed, tmp_path):
    worlds = (None, 2)[seed % 2]
    whole = play(fleet(seed, worlds=worlds), seed, range(6))
    sim = fleet(seed, worlds=worlds)
    with Recorder(sim, tmp_path / "run"):
        first = play(sim, seed, range(3), piece=1)
        save_snapshot(sim.snapshot(), tmp_path / "half.npz")
        assert first + play(sim, seed, range(3, 6), piece=1) == whole
    halfway = load_snapshot(tmp_path / "half.npz")
    assert play(Simulation.from_snapshot(halfway, "cpu"), seed, range(3, 6)) == whole[3:]
    replay = Replay(tmp_path / "run", backend="cpu")
    assert (len(list(replay)), replay.identical) == (6 * 37, True)
    sim.reset()
    assert play(sim, seed, range(2))[-1][2] == whole[1][2] or sim.agents.next_id > 9
    assert any(event[0].startswith("task") for _, events, *_ in whole for event in events)


def test_the_gpu_does_the_same():
    assert play(fleet(1, backend=cuda_backend()), 1, range(3)) == play(fleet(1), 1, range(3))


def test_a_world_of_a_batch_is_that_world_alone():
    batch, alone = fleet(1, worlds=3), fleet(1, first_world=2)
    batch.step(33)
    batch.reset([0])
    batch.step(167)
    alone.step(200)
    assert batch.checksum(2) == alone.checksum() != batch.checksum(1)
    assert str(batch.task_report(2)) == str(alone.task_report())
    taken = Simulation.from_snapshot(batch.snapshot(2), "cpu")
    for sim in (taken, alone):
        sim.step(50)
    assert taken.checksum() == alone.checksum()


def test_a_snapshot_with_an_unknown_station_is_refused():
    sim = fleet(1)
    sim.step()
    snapshot = sim.snapshot()
    snapshot.arrays["workers.station"][0] = 3
    with pytest.raises(InputError, match="damaged: workers.station"):
        Simulation.from_snapshot(snapshot, "cpu").step()
