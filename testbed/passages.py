"""Drawn floors of rooms, doors and aisles, with robots of many shapes, in which a way exists.

The rooms lie on a grid, and the passages of a spanning tree stay open. Each is 0.1 to 0.7 m wider
than the widest robot. Parked robots close some of the other passages, narrow some of the open ones,
and stand in the rooms with space all round them. The whole floor is turned by some angle.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from unisim_ros import Scenario, Simulation

Keys = dict[str, Any]

SIDE_GAP = 0.05  # m on each side of a robot, in the narrowest passage
TIME_LIMIT = 400.0  # simulated s


def box(front: float, back: float, half_width: float) -> list[list[float]]:
    return [[front, half_width], [-back, half_width], [-back, -half_width], [front, -half_width]]


def _robot(random: np.random.Generator) -> Keys:
    half_width, shape = random.uniform(0.15, 0.35), random.choice(4, p=[0.25, 0.45, 0.15, 0.15])
    half_length = half_width * random.uniform(1, 1.9)
    rectangle = box(half_length, half_length, half_width)
    body: Keys = (
        {"radius": half_width},
        {"footprint": rectangle},
        {"footprint": box(1.3 * half_length, 0.7 * half_length, half_width)},  # axle to the rear
        {"footprint": [[1.3 * half_length, 0], *rectangle]},  # pointed
    )[shape]
    limits = {"max_accel": random.uniform(0.5, 2), "max_ang_accel": random.uniform(1, 4)}
    body |= {name: value for name, value in limits.items() if random.random() < 0.5}
    speeds = {"max_speed": random.uniform(0.5, 1.5), "max_ang_vel": random.uniform(1, 3)}
    return {**body, **speeds, "driver": "suggestion"}


def _sizes(robot: Keys) -> tuple[float, float]:
    """Half its width, and the radius that covers it."""
    if "radius" in robot:
        return robot["radius"], robot["radius"]
    corners = np.array(robot["footprint"])
    return corners[:, 1].max(), np.hypot(*corners.T).max()


@dataclass
class _Floor:
    random: np.random.Generator
    width: float  # of the widest robot
    cover: float  # and the radius of the largest
    side: float  # of a room
    depth: float  # of the walls between rooms: 0 gives doors, and more gives aisles
    walls: list[list[complex]] = field(default_factory=list)
    parked: list[tuple[complex, float, Keys]] = field(default_factory=list)

    def centre(self, room: complex) -> complex:
        return room * (self.side + self.depth)

    def wall(self, room: complex, outward: complex, passage: str | None) -> None:
        """One side of a room, and what lies beyond it. The passage is `open`, `spare` or None."""
        random, half = self.random, self.side / 2

        def at(ahead: float, aside: float) -> complex:
            return self.centre(room) + complex(half + ahead, aside) * outward

        low = high = 0.0
        if passage:
            free = self.width + 2 * SIDE_GAP + random.choice([0, random.uniform(0, 0.6)])
            narrowed = passage == "open" and random.random() < 0.15
            opening = free + 0.52 * narrowed
            low = random.uniform(-half + self.cover, half - self.cover - opening)
            high = low + opening
            heading, middle = float(np.angle(outward)), self.depth / 2
            if narrowed:
                self.parked.append(
                    (at(middle, low + 0.27), heading, {"footprint": box(0.4, 0.4, 0.25)})
                )
            elif passage == "spare" and random.random() < 0.6:
                self.parked.append((at(middle, low + free / 2), heading, {"radius": 0.45 * free}))
        for end, post in ((-half, low), (half, high)):
            outline = [at(0, end), at(0, post), at(self.depth, post), at(self.depth, end)]
            self.walls.append(outline if self.depth else outline[:2])

    def place(
        self, rooms: list[complex], inset: float, others: list[complex], gap: float
    ) -> complex | None:
        for _ in range(30):
            within = complex(*self.random.uniform(-1, 1, 2)) * (self.side / 2 - inset)
            point = self.centre(rooms[self.random.integers(len(rooms))]) + within
            if all(abs(point - other) > gap for other in others):
                return point
        return None


def drawn_floor(seed: int) -> Keys:
    """A scenario with one to four self-driving robots, which come first."""
    random = np.random.default_rng(seed)
    robots = [_robot(random) for _ in range(random.integers(1, 5))]
    half_width, cover = np.max([_sizes(robot) for robot in robots], axis=0)
    depth = random.choice([0, 0.2, random.uniform(1, 7)])
    floor = _Floor(random, 2 * half_width, cover, random.uniform(5.5, 8), depth)
    rooms = [
        complex(*at) for at in product(range(random.integers(2, 4)), range(random.integers(1, 3)))
    ]
    joined = {room: room for room in rooms}
    sides = list(product(rooms, (1, 1j, -1, -1j)))
    for k in random.permutation(len(sides)):
        room, outward = sides[k]
        if room + outward not in joined:
            floor.wall(room, outward, None)
        elif outward in (1, 1j):
            own, other = joined[room], joined[room + outward]
            floor.wall(room, outward, "open" if own != other else "spare")
            joined = {key: own if part == other else part for key, part in joined.items()}

    lane = 2 * cover + 0.2  # in which any robot can turn
    for _ in range(random.integers(0, 2 * len(rooms))):
        others = [point for point, _, _ in floor.parked]
        if (point := floor.place(rooms, lane + 0.5, others, lane + 1)) is not None:
            body = {"footprint": box(0.4, 0.4, 0.3)} if random.random() < 0.5 else {"radius": 0.3}
            floor.parked.append((point, random.uniform(-3, 3), body))

    turn = np.exp(1j * random.choice([0, random.uniform(0, 2 * np.pi)]))

    def xy(point: complex) -> list[float]:
        return [float((point * turn).real), float((point * turn).imag)]

    def posed(point: complex, heading: float, keys: Keys) -> Keys:
        return {**dict(zip("xy", xy(point))), "theta": heading + float(np.angle(turn)), **keys}

    standing = [point for point, _, _ in floor.parked]
    starts: list[complex] = []
    goals: list[complex] = []
    agents = []
    for robot in robots:
        start, goal = (
            floor.place(rooms, cover + 0.05, standing + ends, lane + 0.4)
            for ends in (starts, goals)
        )
        if start is not None and goal is not None:
            starts.append(start)
            goals.append(goal)
            agents.append(posed(start, random.uniform(-3, 3), {**robot, "goal": xy(goal)}))
    return {
        "dt": float(random.choice([0.05, 0.1])),
        "walls": [[xy(point) for point in wall] for wall in floor.walls],
        "agents": agents + [posed(*each) for each in floor.parked],
    }


@dataclass(frozen=True)
class Outcome:
    robots: int
    arrived: int
    silent: int  # neither arrived nor reported as stuck
    contacts: int
    seconds: float


def drive_through(seed: int) -> Outcome:
    keys = drawn_floor(seed)
    sim = Simulation(Scenario.from_dict(keys), "cpu", threads=1)
    robots = {id for id, agent in enumerate(keys["agents"]) if "goal" in agent}
    arrived: set[int] = set()
    stuck: set[int] = set()
    while arrived != robots and sim.time < TIME_LIMIT:
        events = sim.step(50).events
        arrived |= set(events.a[events.kind == "goal_reached"].tolist())
        stuck |= set(events.a[events.kind == "stuck"].tolist())
    return Outcome(
        len(robots), len(arrived), len(robots - arrived - stuck), sim.collision_count, sim.time
    )
