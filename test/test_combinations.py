"""Features combine: any drawn scenario repeats, survives a snapshot, and replays."""

import os

import numpy as np
import pytest

from test import drawn
from test.backends.devices import cuda_backend
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CpuBackend
from unisim_ros.recording import Recorder, Replay, load_snapshot, save_snapshot
from unisim_ros.scenario import sample_scenarios

SEEDS = range(int(os.environ.get("UNISIM_DRAWN_SCENARIOS", "24")))
TURNS, STEPS = 8, 7

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::unisim_ros.GoalWarning", "ignore:.*rate .* gives"
)


def play(sim, seed, turns, asks=False):
    """All that can be seen after each turn. Asking for suggestions must change none of it."""
    seen = []
    for turn in turns:
        drawn.meddle(sim, np.random.default_rng([seed, turn]))
        if asks:
            sim.suggest()
        result = sim.step(STEPS)
        scans = [scan.tobytes() for scan in sim.scan()]
        wheels = [each.tolist() for each in (*sim.odometry_readings(), sim.wheel_travel())]
        events = result.collisions.tolist(), result.events.tolist()
        seen.append((sim.checksum(), events, scans, wheels, sim.faults()))
    return seen


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drawn_scenario_has_one_outcome(seed, tmp_path):
    keys, worlds = drawn.scenario(seed)
    scenario = Scenario.from_dict(keys, sample_scenarios()["sample"].parent)
    first, second = range(TURNS // 2), range(TURNS // 2, TURNS)
    sim = Simulation(scenario, CpuBackend(1), worlds=worlds)
    with Recorder(sim, tmp_path / "run"):
        before = play(sim, seed, first)
        halfway = sim.snapshot()
        after = play(sim, seed, second)
    assert len({checksum for checksum, *_ in before + after}) > TURNS // 2
    assert np.isfinite([sim.state.x, sim.state.y, sim.state.z, sim.state.v]).all()

    for backend in (CpuBackend(2, vector_bits=128), cuda_backend()):
        other = Simulation(scenario, backend, worlds=worlds)
        assert play(other, seed, range(TURNS), asks=True) == before + after

    save_snapshot(halfway, tmp_path / "halfway.npz")
    assert (
        play(Simulation.from_snapshot(load_snapshot(tmp_path / "halfway.npz")), seed, second)
        == after
    )

    replay = Replay(tmp_path / "run", backend="cpu")
    assert (len(list(replay)), replay.identical) == (TURNS * STEPS, True)
    assert replay.sim.checksum() == after[-1][0]
    assert (replay.sim.odometry().tolist(), replay.sim.faults()) == (after[-1][3][0], after[-1][4])

    sim.restore(halfway)
    assert play(sim, seed, second) == after
