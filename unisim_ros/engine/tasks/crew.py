"""The robots and people of one world, as the dispatcher sees them and gives them goals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints, Purpose, uniform
from unisim_ros.engine.common.enums import NEVER, NOBODY
from unisim_ros.engine.tasks.floor import distance
from unisim_ros.engine.tasks.records import NONE, UNDER_WAY, WALKING, Fields, GoalUse
from unisim_ros.engine.tasks.site import Site, goal_clearance
from unisim_ros.engine.tasks.waiting import WaitingAreas
from unisim_ros.engine.world.event_log import PendingEvent
from unisim_ros.engine.world.world import World

SLOW = 0.1  # of its limits, below which a robot neither drives nor turns
PATIENCE = 5.0  # s on one spot, after which it waits even if it shuffles and turns


def is_slow(read: Callable[[str], Any]) -> Any:
    """A mask of the agents that neither drive nor turn. `read` gives their columns."""
    v, lateral, slow = read("v"), read("lateral"), SLOW * read("max_speed")
    turns = np.abs(read("omega")) > SLOW * read("max_ang_vel")
    return (v * v + lateral * lateral <= slow * slow) & ~turns


class Orders:
    """The goals and flags of one look at the fleet, which are written together."""

    def __init__(self) -> None:
        self.goals: dict[int, tuple[float, float, int]] = {}  # by flat index
        self.held: dict[int, int] = {}
        self.obeyed: list[int] = []  # whose goals from inputs have been dealt with

    def send(self, world: World) -> None:
        if self.goals:
            x, y, use = np.array(list(self.goals.values())).T
            marks = {"task.goal_use": use}
            world.write(np.array(list(self.goals)), goal_x=x, goal_y=y, arrived_at=NEVER, **marks)
        if self.obeyed:
            world.write(np.array(self.obeyed), **{"task.overridden": 0})
        if self.held:
            world.write(np.array(list(self.held)), **{"task.held": list(self.held.values())})


class Columns(dict[str, Any]):
    """The flat columns of a world, each read when it is first needed."""

    def __init__(self, world: World) -> None:
        super().__init__()
        self._world = world

    def __missing__(self, name: str) -> Any:
        self[name] = self._world.read_shared(name).reshape(-1)
        return self[name]


class Crew:
    """`rows` are the world's part of the list `workers`, and a member is an index into them."""

    def __init__(self, world: World, index: int) -> None:
        self.world, self.index, self.site = world, index, world.scene.shared(Site)
        self.areas = world.scene.shared(WaitingAreas)

        def own(name: str) -> Any:
            rows = world.lists[name]
            each = len(rows) // world.batch.count
            return rows[index * each : (index + 1) * each]

        self.records, self.totals = own("workers"), own("task_totals")[0]
        self.rows, self.stations = Fields(self.records), Fields(own("station_totals"))
        indices = world.agents.index_of(self.rows.agent)
        self.flat = index * len(world.agents) + indices
        self.spec_rows = world.agents.spec_rows[indices]
        self.world_id = int(world.batch.ids[index])
        self.episode = int(world.batch.columns["episode"][index])
        self.start = int(world.batch.columns["start"][index])

    def look(self, columns: Columns, orders: Orders) -> None:
        self._columns, self.orders, self.now = columns, orders, self.world.age - self.start
        self._read: dict[str, Any] = {}
        self.x, self.y = self.read("x"), self.read("y")
        self.arrived = self.read("arrived_at") <= self.world.age

    def read(self, name: str) -> Any:
        if name not in self._read:
            self._read[name] = self._columns[name][self.flat]
        return self._read[name]

    def steps_in(self, seconds: float) -> int:
        return self.site.scenario.steps_in(seconds)

    def members(self, *phases: int) -> Ints:
        chosen = self.rows.phase == phases[0]
        for phase in phases[1:]:
            chosen |= self.rows.phase == phase
        return np.flatnonzero(chosen)

    def track(self) -> None:
        """Notes when each last got away from its spot, or had no reason to."""
        rows, dx, dy = self.rows, self.x - self.rows.spot_x, self.y - self.rows.spot_y
        reach = np.minimum(2 * self.read("radius"), 0.5 * PATIENCE * self.read("max_speed"))
        moved = (dx * dx + dy * dy > reach * reach) | ~(
            UNDER_WAY[rows.phase] | (rows.phase == WALKING)
        )
        np.copyto(rows.spot_x, self.x, where=moved)
        np.copyto(rows.spot_y, self.y, where=moved)
        np.copyto(rows.moved_at, self.now, where=moved)
        np.copyto(rows.set_off, self.now, where=~UNDER_WAY[rows.phase])

    def stalled(self, seconds: float) -> Any:
        """A mask of those that have been on their way for that long, and got nowhere."""
        return self.rows.moved_at <= self.now - self.steps_in(seconds)

    def standing(self) -> Any:
        """A mask of those that do not drive."""
        return is_slow(self.read) | self.stalled(PATIENCE)

    def to_goal(self, members: Ints) -> Floats:
        goals = (self.read(name)[members] for name in ("goal_x", "goal_y"))
        return distance(self.x[members], self.y[members], *goals)

    def goals_covered(self, members: Ints) -> Any:
        """A mask of those whose goal is under a standing body that the dispatcher does not move."""
        count = len(self.world.agents)
        others = np.setdiff1d(self.index * count + np.arange(count), self.flat)
        others = others[is_slow(lambda name: self._columns[name][others])]
        x, y, radius = (self._columns[name][others] for name in ("x", "y", "radius"))
        goals = (self.read(name)[members].tolist() for name in ("goal_x", "goal_y", "radius"))
        return np.array(
            [(distance(x, y, u, v) < radius + r).any() for u, v, r in zip(*goals)], bool
        )

    def send(self, member: int, x: float, y: float, use: int = GoalUse.PLAIN_GOAL) -> None:
        self.orders.goals[int(self.flat[member])] = x, y, use
        self.arrived[member] = False

    def hold(self, member: int, held: bool) -> None:
        self.orders.held[int(self.flat[member])] = held

    def report(self, kind: int, member: int, x: float, y: float, value: float) -> None:
        agent = int(self.rows.agent[member])
        event = PendingEvent(agent, NOBODY, float(x), float(y), int(kind), float(value), self.index)
        self.world.pending_events.append(event)

    def draws(self, members: Ints, draw: int = 0) -> Floats:
        seed, ids = self.site.scenario.seed, self.rows.agent[members]
        return uniform(seed, Purpose.TASK, ids, draw, self.world_id, self.episode, self.now)

    def send_anywhere(self, members: Ints, use: int = GoalUse.PLAIN_GOAL) -> None:
        """To a random point of the room that each is in."""
        specs, draws = self.world.agents.specs.specs, self.draws(members)
        radii = np.array([goal_clearance(specs[row]) for row in self.spec_rows[members].tolist()])
        for radius in set(radii.tolist()):
            some = members[radii == radius]
            floor = self.site.floor_for(radius)
            x, y = floor.random_points(self.x[some], self.y[some], draws[radii == radius])
            for member, *point in zip(some.tolist(), x.tolist(), y.tolist()):
                self.send(member, point[0], point[1], use)

    def stand_aside(self, member: int) -> None:
        """For a robot that finds no place: it stops where it is, unless that is by a station."""
        one, self.rows.place[member] = np.array([member]), NONE
        if self.site.stations and self.site.near_a_berth(self.x[one], self.y[one], 3.0)[0]:
            self.send_anywhere(one, GoalUse.WAITING_PLACE)
        else:
            self.send(member, math.nan, math.nan, GoalUse.WAITING_PLACE)
