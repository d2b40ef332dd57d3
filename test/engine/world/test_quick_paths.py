"""Resets by a mask, and spawns and deletions of one row, against building the world anew."""

import numpy as np
import pytest

from unisim_ros import Scenario, Simulation
from unisim_ros.engine.world import episodes, odom_frame, scene
from unisim_ros.engine.world.world import World

BOX = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]
CROWD = {"count": 12, "driver": "command", "command": [1, 0.4], "area": [-2, -2, 2, 2]}
RANGES = {"radius": [0.15, 0.25], "max_accel": [1, 3]}
SCENES = {
    "plain": {"crowds": [CROWD], "contacts": {"near_miss": 0.2}},
    "drawn": {"crowds": [{**CROWD, "randomize": RANGES}], "agents": [{"x": 4, "radius": 0.1}]},
    "models": {
        "crowds": [{**CROWD, "model": "holonomic", "odometry": {"origin": "start"}}],
        "agents": [{"x": 4, "model": "drone", "z": 1, "imu": True, "command": [1, 1]}],
    },
    "avoiding": {
        "crowds": [{"count": 10, "area": [-2, -2, 2, 2], "goals": "random"}],
        "walls": [[[-3, 3], [3, 3]]],
        "contacts": {"response": "slide"},
    },
}
NEWCOMERS = [
    {},
    {"command": [1, 0], "max_accel": 1, "radius": 0.05},
    {"footprint": BOX, "command": [0.5, 1]},
    {"footprint": BOX[:3], "command": [0.5, -1]},
    {"driver": "suggestion", "goal": [0, 0]},
    {"route": [[0, 0], [1, 1]]},
    {"route": [[1, 0], [-1, 1], [0, -1]]},
    {"randomize": {"radius": [0.1, 0.2]}},
]


def everything(sim, result=None):
    snapshot = sim.snapshot()
    arrays = {name: (a.shape, a.tobytes()) for name, a in snapshot.arrays.items()}
    return snapshot.meta, arrays, result and (result.collisions.tobytes(), result.events.tobytes())


def run_episodes(keys, backend):
    sim, random = Simulation(Scenario.from_dict(keys), backend, worlds=6), np.random.default_rng(0)
    seen = []
    for turn in range(12):
        seen.append(everything(sim, sim.step(4)))
        if turn % 3 == 0:
            sim.teleport(1, 0.5, 0.5, turn, world=turn % 6)
        if turn == 5:
            sim.set_parameter("max_speed", random.uniform(0.5, 1, (6, 1)))
            sim.delete(2)
            sim.spawn({"x": -4, "goal": [0, 0]})
        sim.reset(worlds=random.random(6) < 0.4)
        seen.append(everything(sim))
    return seen, sim._world.starts


@pytest.mark.parametrize("name", SCENES)
def test_the_device_begins_an_episode_as_the_host_would(backend, name, monkeypatch):
    monkeypatch.setattr(scene, "PLACEMENTS", 8)
    found, starts = run_episodes(SCENES[name], backend)
    assert starts is not None
    monkeypatch.setattr(episodes, "_starts", lambda *_, **__: None)
    assert found == run_episodes(SCENES[name], "cpu")[0]


def come_and_go(keys, backend, seed):
    sim, random = Simulation(Scenario.from_dict(keys), backend), np.random.default_rng(seed)
    seen = []
    for _ in range(30):
        pose = dict(zip(("x", "y", "theta"), random.uniform(-2, 2, 3).tolist()))
        someone = int(
            random.choice(sim.agents.ids[-8:] if random.random() < 0.7 else sim.agents.ids)
        )
        if (draw := random.random()) < 0.45:
            sim.spawn({**NEWCOMERS[random.integers(len(NEWCOMERS))], **pose})
        elif draw < 0.8:
            sim.delete(someone)
        else:
            sim.teleport(someone, **pose)
        seen.append(everything(sim, sim.step(3) if random.random() < 0.6 else None))
    return seen


@pytest.mark.parametrize("name", SCENES)
def test_one_row_more_or_less_is_as_a_world_built_anew(backend, name, monkeypatch):
    seed = list(SCENES).index(name)
    monkeypatch.setattr("unisim_ros.engine.step.stepper.SORT_EVERY", 5)
    monkeypatch.setattr("unisim_ros.engine.step.stepper.SORTED_FROM", [1, 1000][seed % 2])
    found = come_and_go(SCENES[name], backend, seed)
    monkeypatch.setattr("unisim_ros.engine.world.membership._can_edit", lambda *_: False)
    assert found == come_and_go(SCENES[name], "cpu", seed)


def test_a_large_fleet_is_not_built_anew_or_read(monkeypatch):
    crowd = {"count": 5000, "layout": "grid", "goals": "none"}
    sim = Simulation(Scenario.from_dict({"crowds": [crowd]}), "cpu")
    sim.step()
    monkeypatch.delattr(World, "install")
    monkeypatch.delattr("unisim_ros.engine.device.columns.Columns.read_buffer")
    sim.teleport(7, 500, 0, 0)
    visitor = sim.spawn({"x": 600, "footprint": BOX})
    sim.delete(3)
    sim.delete(visitor)
    monkeypatch.undo()
    assert (len(sim.agents), sim.state.x[6]) == (4999, 500)


def test_spawns_beyond_the_spare_rows_all_arrive():
    sim = Simulation(Scenario.from_dict({"agents": [{"x": -2}, {"x": -1}]}), "cpu")
    for k in range(80):
        sim.spawn({"x": k, "theta": np.pi / 2, "command": [1, 0]})
    sim.step(10)
    assert sim.state.x.round(9).tolist() == list(range(-2, 80))
    assert sim.state.y[2:] == pytest.approx(10 * sim.dt)


def test_a_teleport_gives_odom_the_columns_that_the_host_works_out(backend):
    agent = {"x": 1, "theta": 2, "command": [1, 0.7], "odometry": {"origin": "start"}}
    sim = Simulation(Scenario.from_dict({"agents": [agent]}), backend)
    for x, y, theta in np.random.default_rng(1).uniform(-3, 3, (5, 3)).tolist():
        sim.step(3)
        old = {name: sim._world.read(name) for name in odom_frame.INPUTS}
        new = {**old, "x": x, "y": y, "theta": theta}
        sim.teleport(0, x, y, theta)
        for name, column in odom_frame.columns_for(odom_frame.poses_of(old), new).items():
            assert sim._world.read(name).tobytes() == column.tobytes()
