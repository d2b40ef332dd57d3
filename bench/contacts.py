"""Integration and contacts, and the first-collision query, beside NumPy with SciPy's k-d tree."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from bench.report import side_by_side, table
from testbed import scenes
from unisim_ros import Simulation, find_first_collision

DT = 0.1
DIAMETER = 0.5
COMPARED_STEPS = 20  # enough to span a rebuilding of the index


class NumpyWorld:
    """What a user would write: vectorised Euler steps, and a new tree for each."""

    def __init__(self, x: np.ndarray, y: np.ndarray, theta: np.ndarray) -> None:
        self.points, self.theta = np.column_stack((x, y)), theta.copy()

    def step(self, v: np.ndarray, omega: np.ndarray) -> np.ndarray:
        self.points[:, 0] += v * np.cos(self.theta) * DT
        self.points[:, 1] += v * np.sin(self.theta) * DT
        self.theta += omega * DT
        return self.touching()

    def touching(self) -> np.ndarray:
        tree = cKDTree(self.points, balanced_tree=False, compact_nodes=False)
        return tree.query_pairs(DIAMETER, output_type="ndarray")


def require_same_work(peer: NumpyWorld, sim: Simulation, v: np.ndarray, omega: np.ndarray) -> None:
    """After the timed steps: both are in one place, and go on to find the same new contacts."""
    if not np.allclose(peer.points, np.column_stack((sim.state.x, sim.state.y)), rtol=0, atol=1e-6):
        raise SystemExit("NumPy and the simulator did not take the same steps")
    before, compared = set(map(tuple, peer.touching().tolist())), 0
    for _ in range(COMPARED_STEPS):
        touching, ours = set(map(tuple, peer.step(v, omega).tolist())), sim.step().collisions
        if sorted(touching - before) != sorted(zip(ours.a.tolist(), ours.b.tolist())):
            raise SystemExit(f"NumPy and the simulator found other pairs in step {sim.steps}")
        before, compared = touching, compared + len(ours)
    if not compared:
        raise SystemExit("no contact began, so no pairs were compared with NumPy's")


def stepping(count: int, goals: str = "random") -> list[object]:
    steps = 200 if count < 100_000 else 40
    at_once, singly = (scenes.wandering(count, goals=goals, continuous=False) for _ in range(2))
    continuous = scenes.wandering(count, goals=goals, continuous=True)
    peer = NumpyWorld(at_once.state.x, at_once.state.y, at_once.state.theta)
    v, omega = np.array(scenes.wandering_commands(count).T, order="C")

    def one_by_one(sim: Simulation) -> int:
        return sum(len(sim.step().collisions) for _ in range(steps))

    seconds = side_by_side(
        lambda: [len(peer.step(v, omega)) for _ in range(steps)],
        lambda: at_once.step(steps).collisions,
        lambda: one_by_one(singly),
        lambda: continuous.step(steps).collisions,
    )
    require_same_work(peer, at_once, v, omega)
    theirs, ours, single, swept = (1e3 * taken / steps for taken in seconds)
    return [count, theirs, ours, theirs / ours, single, theirs / single, swept / ours]


def first_collision(count: int = 10_000, steps: int = 100) -> list[object]:
    """A lattice that drifts as one, with jitter too small for a contact, so every step is taken."""
    random, side = np.random.default_rng(0), int(count**0.5)
    x, y = 2.0 * np.array(np.divmod(random.permutation(count), side))
    controls = random.uniform((0.9, -0.02), (1, 0.02), (count, steps, 2))
    agents = [
        {"id": id, "x": x, "y": y, "theta": 0.0, "radius": DIAMETER / 2}
        for id, (x, y) in enumerate(zip(x.tolist(), y.tolist()))
    ]

    def with_numpy() -> int | None:
        world = NumpyWorld(*(np.array([a[key] for a in agents]) for key in ("x", "y", "theta")))
        if len(world.touching()):
            return 0
        return next((k + 1 for k in range(steps) if len(world.step(*controls[:, k].T))), None)

    def with_unisim() -> object:
        return find_first_collision(agents, controls, DT, steps, backend="cpu", threads=1)

    if with_numpy() is not None or with_unisim() is not None:
        raise SystemExit("the query's scene has a collision, so not every step is timed")
    theirs, ours = (1e3 * taken for taken in side_by_side(with_numpy, with_unisim, rounds=9))
    return [count, steps, theirs, ours, theirs / ours]


def run() -> None:
    table(
        "Integration and discrete contacts on one thread, ms a step",
        [
            "goals",
            "agents",
            "NumPy",
            "step(n)",
            "ratio",
            "step(1)",
            "ratio",
            "continuous / discrete",
        ],
        [
            [goals, *stepping(n, goals)]
            for goals in ("random", "none")
            for n in (1_000, 10_000, 100_000)
        ],
    )
    table(
        "find_first_collision on one thread, ms",
        ["agents", "steps", "NumPy", "unisim_ros", "ratio"],
        [first_collision()],
    )
