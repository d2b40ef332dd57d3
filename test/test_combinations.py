"""Features combine: any drawn scenario repeats, survives a snapshot, and replays."""

import os
from itertools import product

import numpy as np
import pytest

from test import drawn
from test.backends.devices import cuda_backend
from unisim_ros import Scenario, Simulation
from unisim_ros.backends import CpuBackend
from unisim_ros.engine.inputs import Delete, Reset, ResetWorlds, Spawn
from unisim_ros.recording import Recorder, Replay, load_snapshot, save_snapshot
from unisim_ros.scenario import sample_scenarios

USUAL = 28
SEEDS = range(int(os.environ.get("UNISIM_DRAWN_SCENARIOS", USUAL)))
TURNS, STEPS = drawn.TURNS, 7

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::unisim_ros.GoalWarning", "ignore:.*rate .* gives"
)

RARE = (Spawn, Delete, Reset, ResetWorlds)
OF_AN_AGENT = {
    "urdf": lambda spec: spec.urdf,
    "several lidars": lambda spec: len(spec.sensors("lidar")) > 1,
    "imu": lambda spec: spec.sensors("imu"),
    "footprint in avoidance": lambda spec: spec.footprint and spec.driver == "suggestion",
    "fleet": lambda spec: spec.driver == "fleet",
    "person": lambda spec: spec.wander,
}
OF_A_WORLD = {
    "coordinated": lambda sim: any(spec.coordinated for spec in sim.agents.specs.specs),
    "sensor fault": lambda sim: any(fault.sensor for fault in sim.faults()),
    "random goals": lambda sim: sim.scenario.tasks and not sim.scenario.tasks.stations,
    "stations": lambda sim: sim.scenario.tasks and sim.scenario.tasks.stations,
    "zones and doors": lambda sim: sim.scenario.zones and sim.scenario.doors,
    "tasks among zones": lambda sim: sim.scenario.zones and sim.scenario.tasks,
}
MET = {}  # by seed: the kinds of its events, and each part with what has happened to its world


def note_meetings(sim, seed):
    met, parts = MET.setdefault(seed, set()), []

    def applied(change):
        if isinstance(change, RARE):
            met.update(product(parts, [type(change), *["batch"] * bool(sim.worlds)]))
        specs = [sim.agents.spec(id) for id in sim.agents.ids.tolist()]
        parts[:] = [part for part, has in OF_AN_AGENT.items() if any(map(has, specs))]
        parts.extend(part for part, has in OF_A_WORLD.items() if has(sim))
        if isinstance(change, Spawn):
            met.update((part, "spawned") for part, has in OF_AN_AGENT.items() if has(change.agent))

    sim.input_listeners.append(applied)
    sim.step_listeners.append(lambda result: met.update(result.events["kind"].tolist()))


def drawn_scenario(seed):
    keys, worlds = drawn.scenario(seed)
    return Scenario.from_dict(keys, sample_scenarios()["sample"].parent), worlds


def readings(sim):
    sensed = [*sim.scan(), *sim.scan(name="rear"), *sim.sense("imu")]
    wheels = [*sim.odometry_readings(), sim.wheel_travel()]
    return [each.tobytes() for each in (*sensed, *wheels)]


def reports(sim):
    """As text, in which NaN equals NaN."""
    world = (sim.worlds or 1) - 1
    work = (sim.task_report(world), sim.activities().tolist()) if sim.scenario.tasks else ()
    return repr((sim.faults(), sim.troubles(), sim.doors(world), work))


def play(sim, seed, turns, asks=False):
    """All that can be seen after each turn. Asking for suggestions must change none of it."""
    seen = []
    for turn in turns:
        drawn.meddle(sim, seed, turn)
        if asks:
            sim.suggest()
        result = sim.step(STEPS)
        events = result.collisions.tolist(), result.events.tolist()
        seen.append((sim.checksum(), events, readings(sim), reports(sim)))
    return seen


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drawn_scenario_has_one_outcome(seed, tmp_path):
    scenario, worlds = drawn_scenario(seed)
    first, second = range(TURNS // 2), range(TURNS // 2, TURNS)
    sim = Simulation(scenario, CpuBackend(1), worlds=worlds)
    note_meetings(sim, seed)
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
    assert (readings(replay.sim), reports(replay.sim)) == after[-1][2:]

    sim.restore(halfway)
    assert play(sim, seed, second) == after


@pytest.mark.slow
def test_the_usual_seeds_bring_each_part_together_with_spawns_resets_and_batches():
    """The test above holds every seed through snapshots, a replay and both backends."""
    for seed in set(range(USUAL)) - set(MET):
        scenario, worlds = drawn_scenario(seed)
        note_meetings(sim := Simulation(scenario, CpuBackend(1), worlds=worlds), seed)
        play(sim, seed, range(TURNS))
    wanted = {
        *product([*OF_AN_AGENT, *OF_A_WORLD], [*RARE, "batch"]),
        *product(OF_AN_AGENT, ["spawned"]),
        *("task_loaded", "task_done", "door_opened", "door_closed", "goal_reached"),
    }
    assert wanted.difference(*(MET[seed] for seed in range(USUAL))) == set()
