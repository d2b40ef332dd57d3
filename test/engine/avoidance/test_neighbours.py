"""In a crush, an agent sees more bodies than it has room for, and must keep the right ones."""

import numpy as np
import pytest

from unisim_ros import Scenario, Simulation

ROOM = 48  # Neighborhood::BUFFERED
SKIN, LINES = 1e-3, 16  # of the guard
DRONE = {"model": "drone", "height": 0.2}


def crush(seed, heights):
    """Small discs on a shaken grid in no order, and far off four large ones."""
    random = np.random.default_rng(seed)
    cells = random.permutation(np.mgrid[-7:8, -7:8].reshape(2, -1).T)
    points = 0.5 * cells + random.uniform(-0.08, 0.08, cells.shape)
    agents = [
        {"x": x, "y": y, "theta": random.uniform(-3, 3), "radius": random.uniform(0.02, 0.16)}
        for x, y in points
    ]
    for agent in agents[1::2] if heights else []:
        agent |= {**DRONE, "z": random.choice([0, 5])}
    return agents + [
        {"x": 9 * x, "y": 9 * y, "radius": 5} for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1)]
    ]


def seen_by(agents, own):
    """The indices of the bodies at its height, the ways to them, and their radii."""
    rows = [k for k, agent in enumerate(agents) if k != own and not agent.get("z")]
    x, y, radius = (np.array([agents[k][key] for k in rows]) for key in ("x", "y", "radius"))
    return np.array(rows), x - agents[own]["x"] + 1j * (y - agents[own]["y"]), radius


def suggestions(agents, backend, **avoidance):
    """The step is so short that the guard has no say."""
    scene = {"dt": 1e-4, "avoidance": avoidance, "defaults": {"goal": [40, 30]}, "agents": agents}
    return Simulation(Scenario.from_dict(scene), backend, threads=1).suggest()


@pytest.mark.parametrize("heights", [False, True])
@pytest.mark.parametrize(("method", "most"), [("orca", 3), ("orca", 32), ("vo", 10)])
def test_it_steers_as_if_only_the_nearest_were_there(method, most, heights, backend):
    agents, sight = crush(most, heights), 3.0
    in_crush = suggestions(agents, backend, method=method, range=sight, max_neighbors=most)
    overflowed = 0
    for own in range(0, 80, 2):
        rows, ways, radius = seen_by(agents, own)
        in_range = abs(ways) <= np.maximum(sight, agents[own]["radius"] + radius + sight / 2)
        nearest = rows[in_range][np.argsort(abs(ways[in_range]))][:most]
        few = [agents[k] for k in (own, *nearest)]
        alone = suggestions(few, backend, method=method, range=100, max_neighbors=32)
        assert in_crush[own].tolist() == alone[0].tolist(), own
        overflowed += in_range.sum() > ROOM
    assert overflowed > 20
    assert len(np.unique(in_crush, axis=0)) > 40


@pytest.mark.parametrize("heights", [False, True])
@pytest.mark.parametrize(("sight", "most"), [(0.1, 1), (3, 1), (3, 32)])
def test_the_guard_heeds_every_body_in_reach(sight, most, heights, backend):
    """An agent may take half of each gap, and in any direction half of the 17th smallest."""
    agents, speed = crush(most, heights), 1.5
    probes = range(0, 225, 2)
    for own in probes:
        agents[own] |= {"driver": "filter", "brake_only": True, "command": [speed, 0]}
    scene = {"dt": 1, "avoidance": {"range": sight, "max_neighbors": most}, "agents": agents}
    sim = Simulation(Scenario.from_dict({**scene, "defaults": {"max_speed": speed}}), backend)
    sim.step()
    overflowed = 0
    for own in probes:
        _, ways, radius = seen_by(agents, own)
        share = (abs(ways) - radius - agents[own]["radius"] - SKIN) / 2
        closing = np.cos(np.angle(ways) - agents[own]["theta"])
        safe = min(speed, np.sort(share)[LINES], *(share / closing)[closing > 0])
        assert sim.state.v[own] == pytest.approx(safe, abs=1e-12), own
        overflowed += (share < speed).sum() > ROOM
    assert overflowed > 80


def test_a_long_range_finds_the_nearest_however_far_they_are(backend):
    """Fast agents that all head for one point, so that even distant ones steer round each other."""
    random = np.random.default_rng(0)
    places = 3 * np.exp(random.uniform(0, 4, 60) + 1j * random.uniform(0, 7, 60))
    keys = {"max_speed": 90, "radius": 0.1, "max_ang_vel": 99}
    agents = [{"x": 40 + p.real, "y": 30 + p.imag, "theta": np.angle(-p), **keys} for p in places]
    among_all = suggestions(agents, backend, range=1000, max_neighbors=4)
    for own in range(0, 60, 3):
        rows, ways, _ = seen_by(agents, own)
        few = [agents[k] for k in (own, *rows[np.argsort(abs(ways))[:4]])]
        assert among_all[own].tolist() == suggestions(few, backend, range=1000)[0].tolist(), own
    assert (among_all != suggestions(agents, backend, range=3, max_neighbors=4)).any(1).sum() > 30


def test_each_world_sees_by_the_radii_that_it_drew(backend):
    agents = [{key: agent[key] for key in ("x", "y", "theta")} for agent in crush(0, False)[:225]]
    defaults = {"goal": [40, 30], "randomize": {"radius": [0.01, 0.16]}}
    scene = Scenario.from_dict({"dt": 1e-4, "defaults": defaults, "agents": agents})
    batch = Simulation(scene, backend, worlds=3)
    batch.suggest()
    batch.reset(worlds=[1])
    for suggested, radii in zip(batch.suggest(), batch.parameter("radius"), strict=True):
        drawn = [{**agent, "radius": radius} for agent, radius in zip(agents, radii, strict=True)]
        assert suggested.tolist() == suggestions(drawn, backend).tolist()
