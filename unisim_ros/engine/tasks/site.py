"""What follows from a scenario's stations and walls: floors, berths and distances."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from unisim_ros.backends.models import capabilities
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.placement.fleet import obstacles_of
from unisim_ros.engine.tasks import parking
from unisim_ros.engine.tasks.floor import NO_SQUARE, DistanceField, Floor, distance
from unisim_ros.engine.world.agents import Agents
from unisim_ros.engine.world.scene import Scene
from unisim_ros.scenario import AgentSpec, ScenarioError, Station, Tasks
from unisim_ros.scenario.schema.crowds import Box
from unisim_ros.scenario.schema.footprint import half_width
from unisim_ros.scenario.schema.top_level import own_specs, task_takers
from unisim_ros.scenario.validation.clearance import Obstacles

PERIOD = 0.25  # s between the dispatcher's looks at the fleet
_LEAST_SIDE = 10.0  # m, of an open floor

Point = tuple[float, float]


def largest_radius(spec: AgentSpec) -> float:
    return max([spec.radius, *(high for key, _, high in spec.randomize if key == "radius")])


def passing_radius(spec: AgentSpec) -> float:
    """Of the disc that fits wherever the agent can drive, which a footprint does straight."""
    radius = largest_radius(spec)
    straight = spec.footprint and not capabilities(spec.model).steers
    return min(half_width(spec.footprint or ()), radius) if straight else radius


def goal_clearance(spec: AgentSpec) -> float:
    """How far from the walls its random goals are. It must be able to get within its tolerance."""
    return max(passing_radius(spec), largest_radius(spec) - spec.goal_tolerance / 2)


class Site:
    """Laid out for the largest robot that takes tasks. A `lane` is the width that one needs."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self.scenario = scene, scene.scenario
        self.tasks = self.scenario.tasks or Tasks()
        self.one_ways = [zone for zone in self.scenario.zones if zone.kind == "one_way"]
        self.takes_tasks = task_takers(self.scenario)
        specs = [*filter(self.takes_tasks, own_specs(self.scenario))] or [self.scenario.defaults]
        self.specs = specs
        self.radius = max(map(largest_radius, specs))
        self.passing_radius = max(map(passing_radius, specs))
        self.lane = 2.4 * self.radius + min(self.scenario.avoidance.margin, self.radius)
        self.period = max(1, int(PERIOD / self.scenario.dt + 1e-9))  # steps
        self._speed = max(min(spec.max_speed for spec in specs), 1e-9)
        self.stations = stations = self.tasks.stations
        self.load_steps = [self.scenario.steps_in(station.load_time) for station in stations]
        self.capacities = np.array([station.capacity for station in stations], np.int64)
        self._first_berths = np.cumsum(self.capacities) - self.capacities
        self._floors: dict[float, Floor] = {}

    def takers_among(self, agents: Agents) -> Ints:
        return agents.ids_where(self.takes_tasks)

    def floor_for(self, radius: float) -> Floor:
        if radius not in self._floors:
            obstacles = obstacles_of(self.scenario, doors=False, zones=True)
            self._floors[radius] = Floor(obstacles, radius, self._box, self._margin, self.one_ways)
        return self._floors[radius]

    @property
    def floor(self) -> Floor:
        return self.floor_for(self.passing_radius)

    @cached_property
    def _box(self) -> Box:
        fleet = self._scene.fleet
        points = [*((s.x, s.y) for s in self.stations), *(self.tasks.parking or ())]
        points += [p for s in own_specs(self.scenario) if s.wander for p in s.wander.places or ()]
        known = np.vstack((np.column_stack((fleet.x, fleet.y)), np.reshape(points, (-1, 2))))
        low, high = (known.min(axis=0), known.max(axis=0)) if len(known) else np.zeros((2, 2))
        more = np.maximum(_LEAST_SIDE - (high - low), 0) / 2
        (left, bottom), (right, top) = (low - more).tolist(), (high + more).tolist()
        return left, bottom, right, top

    @cached_property
    def crossing_steps(self) -> int:
        """For the slowest robot to drive the length and the width of the site."""
        (left, bottom, right, top), walls = self._box, self._scene.walls.box
        size = max(right - left + top - bottom, float((walls.high - walls.low).sum()))
        return self.scenario.steps_in(size / self._speed)

    @property
    def _margin(self) -> float:
        """Room for every robot to park, and for every berth."""
        count = self.scenario.agent_count + max((s.capacity for s in self.stations), default=0)
        return self.lane * (2 + math.sqrt(count)) if self.stations else 0.0

    @cached_property
    def berths(self) -> list[Floats]:
        """For each station, (capacity, 2): where robots stand to load. Raises `ScenarioError`."""
        firsts = [self._first_berth(station) for station in self.stations]
        if not firsts:
            return []
        floor, found = self.floor, []
        taken = floor.squares_at(*np.transpose(firsts))
        for station, first in zip(self.stations, firsts):
            more = np.empty(0, np.int64)
            if wanted := station.capacity - 1:
                near = self._squares_for_berths(first, 2.5 * self.lane * station.capacity, firsts)
                near = near[~self.doors.touch_discs(*floor.centres(near), self.lane)]
                near = near[~floor.obstacles.touch_discs(*floor.centres(near), self.radius)]
                more = parking.spread(floor, near, 2 * self.lane, taken, wanted)
                taken = np.append(taken, more)
            if len(more) < wanted:
                raise ScenarioError(
                    f"{station.where} has room for {len(more) + 1:,} of its {station.capacity:,} "
                    f"robots of radius {self.radius:g} m; lower its capacity"
                )
            found.append(np.vstack((first, np.column_stack(floor.centres(more)))))
        return found

    def _squares_for_berths(self, first: Point, limit: float, firsts: list[Point]) -> Ints:
        """The best first: beside the first berth, as robots from the other stations see it."""
        field = self.floor.field(*first)
        squares = field.squares_within(limit)
        x, y = self.floor.centres(squares)
        to_x, to_y = (math.fsum(values) / len(firsts) for values in zip(*firsts))
        depth = distance(x, y, to_x, to_y) - distance(*first, to_x, to_y)
        return squares[
            np.argsort(field.to(x, y, limit, squares) + np.abs(depth) / 2, kind="stable")
        ]

    def _first_berth(self, station: Station) -> Point:
        """The station itself, or beside it if it is drawn on the face of a rack."""
        x, y = np.array([station.x]), np.array([station.y])
        # It takes a place with room to turn if there is one nearby.
        for floor in (self.floor_for(self.radius), self.floor):
            if not floor.obstacles.touch_discs(x, y, floor.radius)[0]:
                return station.x, station.y
            if (square := floor.squares_at(x, y))[0] != NO_SQUARE and floor.sees(x, y, square):
                x, y = floor.centres(square)
                return float(x[0]), float(y[0])
        raise ScenarioError(
            f"{station.where} at ({station.x:g}, {station.y:g}) is too near a wall or a "
            f"keep-out zone for robots of radius {self.passing_radius:g} m"
        )

    @cached_property
    def docks(self) -> Floats:
        """(stations, 2): the first berth of each."""
        return np.reshape([berths[0] for berths in self.berths], (-1, 2))

    @cached_property
    def _all_berths(self) -> Floats:
        return np.vstack(self.berths)

    def berths_at(self, stations: Ints, numbers: Ints) -> Floats:
        """(n, 2): the berths with these numbers at these stations."""
        return self._all_berths[self._first_berths[stations] + numbers]

    def field(self, station: int) -> DistanceField:
        return self.floor.field(*self.docks[station].tolist())

    def station_at(self, x: float, y: float, tolerance: float) -> int | None:
        points = np.vstack((self.docks, np.reshape([(s.x, s.y) for s in self.stations], (-1, 2))))
        gaps = distance(points[:, 0], points[:, 1], x, y)
        return int(gaps.argmin()) % len(self.stations) if (gaps <= tolerance).any() else None

    def near_a_berth(self, x: Floats, y: Floats, lanes: float) -> np.ndarray:
        near = np.zeros(len(x), bool)
        for some in np.array_split(self._all_berths, len(x) * len(self._all_berths) // 10**6 + 1):
            near |= (distance(x, y, some[:, :1], some[:, 1:]) < lanes * self.lane).any(axis=0)
        return near

    @cached_property
    def doors(self) -> Obstacles:
        return Obstacles(None, [door.wall for door in self.scenario.doors])

    def rooms_at(self, x: Floats, y: Floats) -> Ints:
        """The room of each point, with all doors closed."""
        return self._closed_floor.regions_at(x, y)

    @cached_property
    def _closed_floor(self) -> Floor:
        if not self.scenario.doors:
            return self.floor
        return Floor(
            obstacles_of(self.scenario, zones=True), self.passing_radius, self._box, self._margin
        )
