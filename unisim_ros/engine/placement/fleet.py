"""A scenario's listed agents and crowds, as columns in id order."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats, Ints, Purpose, atan2, sincos, uniform
from unisim_ros.engine.placement import layouts
from unisim_ros.engine.placement.discs import Discs
from unisim_ros.engine.placement.floor import Floor, Points, Stream
from unisim_ros.engine.placement.layouts import Point, Starts
from unisim_ros.engine.placement.lines import LAYOUTS, OnLines
from unisim_ros.engine.placement.regions import Regions, commonest
from unisim_ros.scenario import AgentSpec, Crowd, Scenario
from unisim_ros.scenario.parsing.names import DEFAULT_PREFIX
from unisim_ros.scenario.validation.clearance import Obstacles

# Layouts that cannot move out of the way are placed first.
_ORDER = (*LAYOUTS, "movingai", "circle", "grid", "random")
_SAMPLES_ACROSS = 256
# Finding regions is slow, so a crowd uses those of bodies up to this much larger.
_LIKE_RADIUS = 1.1


class Names(Sequence[str]):
    """The agents' names by id, each made when it is asked for."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        counts = (crowd.count for crowd in scenario.crowds)
        self.first_ids = list(itertools.accumulate(counts, initial=len(scenario.agents)))
        """The first id of each crowd, and then the number of agents."""

    def __len__(self) -> int:
        return self.first_ids[-1]

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        id = range(len(self))[index]
        if isinstance(id, range):
            return [self[each] for each in id]
        crowd = bisect.bisect_right(self.first_ids, id) - 1
        if crowd < 0:
            return self._scenario.agents[id].name or f"{DEFAULT_PREFIX}_{id}"
        prefix = self._scenario.crowds[crowd].agent.name
        return f"{prefix}_{id - self.first_ids[crowd]}" if prefix else f"{DEFAULT_PREFIX}_{id}"


@dataclass(frozen=True, eq=False)
class Fleet:
    """`specs` has one entry per listed agent, then one per crowd, and `spec` indexes it.

    Poses are in the frame `map`. An agent with no goal has NaN there.
    """

    specs: list[AgentSpec]
    spec: Ints
    x: Floats
    y: Floats
    theta: Floats
    goal_x: Floats
    goal_y: Floats
    names: Names


def place(scenario: Scenario, world: int = 0) -> Fleet:
    """The same bits for one scenario and world. Raises `ScenarioError` if a crowd cannot fit."""
    names, listed = Names(scenario), scenario.agents
    specs = [*listed, *(crowd.agent for crowd in scenario.crowds)]
    counts = [1] * len(listed) + [crowd.count for crowd in scenario.crowds]
    spec = np.repeat(np.arange(len(specs)), counts)
    rows = [(a.x, a.y, a.theta, *(a.goal or (math.nan, math.nan))) for a in specs]
    x, y, theta, goal_x, goal_y = (column[spec] for column in np.reshape(rows, (-1, 5)).T)
    fleet = Fleet(specs, spec, x, y, theta, goal_x, goal_y, names)
    if scenario.track or scenario.roads:
        OnLines(scenario, world, fleet, obstacles_of(scenario)).place()
    if any(crowd.count and crowd.layout not in LAYOUTS for crowd in scenario.crowds):
        _Crowds(scenario, world, fleet).place()
    return fleet


def obstacles_of(scenario: Scenario, doors: bool = True, zones: bool = False) -> Obstacles:
    """The map and the walls, with all doors as if closed, and with the keep-outs."""
    sin, cos = sincos(scenario.map.origin[2]) if scenario.map else (0.0, 1.0)
    walls = [*scenario.walls, *(door.wall for door in scenario.doors if doors)]
    return Obstacles(scenario.map, walls, (float(sin), float(cos)), scenario.zones * zones, sincos)


class _Crowds:
    """Fills in the crowds' rows of a fleet."""

    def __init__(self, scenario: Scenario, world: int, fleet: Fleet) -> None:
        self._scenario, self._world, self._fleet = scenario, world, fleet
        self._obstacles = obstacles_of(scenario)
        self._allowed = obstacles_of(scenario, zones=True)
        self._dividing = obstacles_of(scenario, doors=False, zones=True)
        self._regions: dict[float, Regions] = {}
        self._region_radii: list[float] = []  # ascending
        for radius in sorted((crowd.agent.radius for crowd in scenario.crowds), reverse=True):
            if not self._region_radii or radius * _LIKE_RADIUS < self._region_radii[0]:
                self._region_radii.insert(0, radius)
        listed = slice(len(scenario.agents))
        radii = np.array([agent.radius for agent in scenario.agents])
        self._starts, self._goals = Discs(), Discs()
        self._starts.add(fleet.x[listed], fleet.y[listed], radii)
        self._goals.add(*self._resting_places(listed), radii)

    def place(self) -> None:
        fleet = self._fleet
        spans = map(slice, fleet.names.first_ids, fleet.names.first_ids[1:])
        crowds = [(crowd, ids) for crowd, ids in zip(self._scenario.crowds, spans) if crowd.count]
        crowds.sort(key=lambda entry: _ORDER.index(entry[0].layout))
        placed = []
        for crowd, ids in crowds:
            if crowd.layout in LAYOUTS:
                self._starts.add(fleet.x[ids], fleet.y[ids], crowd.agent.radius)
                continue
            starts, floor = self._choose_starts(crowd, ids)
            fleet.x[ids], fleet.y[ids] = starts.x, starts.y
            self._starts.add(starts.x, starts.y, crowd.agent.radius)
            placed.append((crowd, ids, starts, floor))
        for crowd, ids, starts, floor in sorted(placed, key=lambda p: p[0].goals == "random"):
            if goals := self._choose_goals(crowd, ids, starts, floor):
                fleet.goal_x[ids], fleet.goal_y[ids] = goals
            if crowd.agent.goal is None:
                self._goals.add(*self._resting_places(ids), crowd.agent.radius)
            self._turn(crowd, ids)

    def _choose_starts(self, crowd: Crowd, ids: slice) -> tuple[Starts, Floor]:
        if crowd.layout in ("circle", "movingai"):
            lay_out = layouts.on_circle if crowd.layout == "circle" else layouts.on_routes
            starts = lay_out(crowd, crowd.center or self._middle(), self._obstacles, self._starts)
            return starts, self._floor(crowd, starts.x, starts.y)
        floor = self._floor(crowd, *self._landmarks(crowd))
        center = crowd.center or self._middle(floor)
        if crowd.layout == "grid":
            return layouts.on_grid(crowd, center, floor, self._starts), floor
        stream = self._stream(Purpose.PLACEMENT, ids)
        return layouts.at_random(crowd, center, floor, self._starts, stream), floor

    def _choose_goals(
        self, crowd: Crowd, ids: slice, starts: Starts, floor: Floor
    ) -> Points | None:
        if crowd.goal_offset is not None:
            return starts.x + crowd.goal_offset[0], starts.y + crowd.goal_offset[1]
        if crowd.agent.goal is not None or crowd.goals == "none":
            return None
        if crowd.goals is None:
            return layouts.route_ends(crowd, self._obstacles, 1)
        x, y = 2 * starts.center[0] - starts.x, 2 * starts.center[1] - starts.y
        drawn = np.full(crowd.count, crowd.goals == "random")
        drawn |= floor.holds(starts.x, starts.y) & ~floor.holds(x, y)
        if crowd.layout != "circle":
            drawn |= self._goals.crowd(x, y, crowd.agent.radius)
        if count := int(drawn.sum()):
            taken = self._goals.copy()
            taken.add(x[~drawn], y[~drawn], crowd.agent.radius)
            stream = self._stream(Purpose.GOAL, ids)
            found = floor.scatter(count, starts.box, taken, stream, may_grow=crowd.area is None)
            if len(found[0]) < count:
                room = crowd.count - count + len(found[0])
                raise layouts.no_room(crowd, room, "goals", 'lower its count, or set "goals: none"')
            x[drawn], y[drawn] = found
        return x, y

    def _turn(self, crowd: Crowd, ids: slice) -> None:
        fleet = self._fleet
        if crowd.facing == "random":
            agents = np.arange(ids.start, ids.stop)
            turn = uniform(self._scenario.seed, Purpose.HEADING, agents, world=self._world)
            fleet.theta[ids] = (turn - 0.5) * math.tau
        elif crowd.facing == "goal" and not np.isnan(fleet.goal_x[ids.start]):
            dx, dy = fleet.goal_x[ids] - fleet.x[ids], fleet.goal_y[ids] - fleet.y[ids]
            fleet.theta[ids] = atan2(dy, dx)

    def _resting_places(self, ids: slice) -> Points:
        """The agents' goals, or where they stand if they have none."""
        fleet = self._fleet
        idle = np.isnan(fleet.goal_x[ids])
        x = np.where(idle, fleet.x[ids], fleet.goal_x[ids])
        return x, np.where(idle, fleet.y[ids], fleet.goal_y[ids])

    def _landmarks(self, crowd: Crowd) -> Points:
        """Points that say which room a crowd is meant for: its area, its centre, or the others."""
        if crowd.area is not None:
            left, bottom, right, top = crowd.area
            up, along = (np.indices((_SAMPLES_ACROSS,) * 2).reshape(2, -1) + 0.5) / _SAMPLES_ACROSS
            return left + along * (right - left), bottom + up * (top - bottom)
        if crowd.center is not None:
            return np.array(crowd.center[:1]), np.array(crowd.center[1:])
        listed = slice(len(self._scenario.agents))
        return self._fleet.x[listed], self._fleet.y[listed]

    def _floor(self, crowd: Crowd, x: Floats, y: Floats) -> Floor:
        """The region with most of these points, or else the largest room."""
        radius = crowd.agent.radius
        like = next(r for r in self._region_radii if r >= radius)
        if like not in self._regions:
            self._regions[like] = Regions(self._dividing, like)
        regions = self._regions[like]
        region = commonest(regions.at(x, y)) or regions.largest_enclosed()
        return Floor(self._allowed, regions, region, radius)

    def _middle(self, floor: Floor | None = None) -> Point:
        if floor is not None and floor.bounds is not None:
            left, bottom, right, top = floor.bounds
            return (left + right) / 2, (bottom + top) / 2
        if self._scenario.map is None:
            return 0.0, 0.0
        rows, columns = np.array(self._scenario.map.grid.shape) * self._scenario.map.resolution
        x, y = self._obstacles.to_world(columns / 2, rows / 2)
        return float(x), float(y)

    def _stream(self, purpose: Purpose, ids: slice) -> Stream:
        seed, world = self._scenario.seed, self._world
        return lambda draws, part: uniform(seed, purpose, ids.start, draws, world, step=part)
