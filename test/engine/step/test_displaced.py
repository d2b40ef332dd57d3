"""Teleports, spawns and deletes that leave the broad phase as it is, against rebuilding it."""

import numpy as np
import pytest

from test.engine import oracles
from test.engine.scenes import pairs, points
from unisim_ros import Scenario, Simulation
from unisim_ros.engine.step import broad_phase, stepper

SIDE = 14
CROWD = {"count": 90, "area": [-SIDE / 2, -SIDE / 2, SIDE / 2, SIDE / 2]}
SLOW = {**CROWD, "driver": "command", "command": [0.3, 0.1], "goals": "none"}
LIDAR = {"x": SIDE, "theta": 3, "lidar": {"beams": 90, "range": 20}}
SCENES = {
    "passing": {"crowds": [SLOW], "contacts": {"near_miss": 0.3}},
    "sliding": {"crowds": [SLOW], "contacts": {"response": "slide"}},
    "avoiding": {"crowds": [{**CROWD, "goals": "random", "max_speed": 0.3, "max_accel": 0.2}]},
    "a batch": {"crowds": [SLOW]},
}


def change_something(sim, random):
    """Often a short hop, or a change of one of the last agents, whose rows and slots fill gaps."""
    ids, draw = sim.agents.ids, random.random()
    index = int(random.integers(1, len(ids)) if random.random() < 0.6 else -random.integers(1, 3))
    x, y = random.uniform(-SIDE / 2, SIDE / 2, 2).tolist()
    if sim.worlds:
        sim.teleport(int(ids[index]), x, y, 0.0, world=[None, 0, 1][random.integers(3)])
    elif draw < 0.3:
        radius = float(random.choice([0.25, 0.25, 0.05, 1.5]))
        sim.spawn({"x": x, "y": y, "radius": radius, "command": [0.4, 0]})
    elif draw < 0.6:
        sim.delete(int(ids[index]))
    elif draw < 0.8:
        sim.teleport(int(ids[index]), sim.state.x[index] + x / 20, sim.state.y[index], y, v=1.0)
    else:
        sim.teleport(int(ids[index]), x, y, 0.0)


def changing(name, backend, seed):
    """Yields the simulation, and what a step or a reading gives, after each few changes."""
    keys, random = {**SCENES[name], "agents": [LIDAR]}, np.random.default_rng(seed)
    sim = Simulation(Scenario.from_dict(keys), backend, worlds=2 if name == "a batch" else None)
    for _ in range(50):
        for _ in range(random.choice([0, 1, 1, 2, 5])):
            change_something(sim, random)
        if random.random() < 0.25:
            yield sim, (sim.scan()[0], sim.proximity(3.0), sim.suggest())
        else:
            result = sim.step()
            yield sim, (result.collisions, result.events, sim.state.x, np.array(sim.min_clearance))


@pytest.mark.parametrize("name", SCENES)
def test_results_are_those_of_a_rebuild_after_each_change(backend, name, monkeypatch):
    def run(backend):
        return [
            ([array.tobytes() for array in arrays], sim._world.stepper.status.displaced)
            for sim, arrays in changing(name, backend, seed=len(name))
        ]

    monkeypatch.setattr(stepper, "SORT_EVERY", 15)
    monkeypatch.setattr(stepper, "SORTED_FROM", 1)
    found, displaced = zip(*run(backend))
    assert np.count_nonzero(displaced) > 25
    monkeypatch.setattr(broad_phase, "MAX_DISPLACED", 0)
    assert list(zip(*run("cpu"))) == [found, (0,) * len(found)]


def test_contacts_are_those_of_brute_force():
    sim, random = Simulation(Scenario.from_dict(SCENES["passing"]), "cpu"), np.random.default_rng(0)
    for _ in range(120):
        change_something(sim, random)
        began = pairs(sim.step().collisions)
        touching = oracles.touching(points(sim), sim.agents.radius)
        expected = sorted(tuple(sim.agents.ids[list(pair)].tolist()) for pair in touching)
        assert sorted(map(tuple, sim.touching().tolist())) == expected
        assert len(began) == len(set(began))
    assert sim.collision_count > 50


def test_more_changes_and_pairs_than_there_is_room_for():
    crowd = {"count": 200, "layout": "grid", "spacing": 5, "driver": "command", "goals": "none"}
    sim = Simulation(Scenario.from_dict({"crowds": [crowd]}), "cpu")
    sim.step()
    for id in range(100):  # onto one heap, in which each touches all before it
        sim.teleport(id, 1000 + id / 1000, 0, 0)
        assert sorted(pairs(sim.step().collisions)) == [(other, id) for other in range(id)]
