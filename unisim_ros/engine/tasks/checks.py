"""Refuses, before the first step, stations and places that robots or people cannot get to."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.common.arithmetic import Ints
from unisim_ros.engine.tasks.floor import Floor
from unisim_ros.engine.tasks.site import Point, Site, passing_radius
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import ScenarioError

LEAST_ROOM = 0.05  # of the largest room that has a robot with tasks


def check_site(world: World) -> None:
    if not world.agents.has("task"):
        return
    site, agents, source = world.scene.shared(Site), world.agents, world.scene.scenario.source
    if site.stations:
        docks = [
            (f"{station.where} at ({station.x:g}, {station.y:g})", (x, y))
            for station, (x, y) in zip(site.stations, site.docks.tolist())
        ]
        places = _named(f"{source}: tasks.parking", site.tasks.parking or ())
        ways = _Ways(world, site.floor)
        ways.require_from(site.takers_among(agents), docks + places)
        # With one-way zones, a robot may get there and not away.
        for k, (subject, point) in enumerate(docks + places):
            other = (k + 1) % len(docks)
            name = f"the station {site.stations[other].name}"
            ways.require(point, docks[other][1], f"{subject} has no way on to {name}")
    elif world.scene.scenario.tasks is not None and site.tasks.jobs != "none":
        _require_room(world, site)
    for row, spec in enumerate(agents.specs.specs):
        if spec.wander and spec.wander.places and len(ids := agents.ids[agents.spec_rows == row]):
            places = _named(f"{source}: wander.places", spec.wander.places)
            _Ways(world, site.floor_for(passing_radius(spec))).require_from(ids, places)


def _require_room(world: World, site: Site) -> None:
    """A robot shut in a corner would reach its random goals at once, and flatter the figures."""
    ids, floor = site.takers_among(world.agents), site.floor
    x, y = (world.read(name)[0, world.agents.index_of(ids)] for name in "xy")
    rooms = floor.regions_at(x, y)
    areas = np.bincount(floor.labels, minlength=rooms.max(initial=0) + 1)[rooms] * floor.side**2
    if len(cramped := np.flatnonzero(areas < LEAST_ROOM * areas.max(initial=0))):
        k = cramped[0]
        source, name = world.scene.scenario.source, world.agents.name_of(ids[k])
        raise ScenarioError(
            f"{source}: {name} at ({x[k]:g}, {y[k]:g}) is shut in {areas[k]:.3g} m^2, where other "
            f"robots have {areas.max():.3g}, so its random tasks would not compare; move it, or "
            "give it takes_tasks: false"
        )


def _named(key: str, points: tuple[Point, ...]) -> list[tuple[str, Point]]:
    return [(f"{key}[{k}] at ({x:g}, {y:g})", (x, y)) for k, (x, y) in enumerate(points)]


class _Ways:
    """The floor's regions are quick to ask, but close tight passages and ignore one-way zones."""

    def __init__(self, world: World, floor: Floor) -> None:
        self._world, self._floor = world, floor

    def require_from(self, ids: Ints, ends: list[tuple[str, Point]]) -> None:
        """One of these agents stands for all in its room."""
        world, indices = self._world, self._world.agents.index_of(ids)
        x, y = (world.read(name)[0, indices] for name in "xy")
        for first in np.unique(self._floor.regions_at(x, y), return_index=True)[1].tolist():
            name, start = world.agents.name_of(ids[first]), (x.item(first), y.item(first))
            off_map = self._floor.obstacles.off_map(*np.transpose([start, *(e for _, e in ends)]))
            for (subject, end), beyond in zip(ends, off_map[1:] > off_map[0]):
                if beyond:
                    raise ScenarioError(f"{subject} is off the map, and {name} is on it")
                self.require(start, end, f"{subject} is cut off from {name}")

    def require(self, start: Point, end: Point, complaint: str) -> None:
        floor, navigation = self._floor, self._world.stepper.navigation
        first, second = floor.labels[floor.squares_at(*np.transpose([start, end]))].tolist()
        if navigation is None or (first == second != 0 and not floor.one_ways):
            return
        if not navigation.connects(floor.radius, start, np.array([end])):
            zones = self._world.scene.zones.names
            more = f" and {len(zones) - 5:,} more" * (len(zones) > 5)
            cause = f"walls or the zones {', '.join(zones[:5])}{more}" if zones else "walls"
            raise ScenarioError(
                f"{complaint}: {cause} leave no way for a radius of {floor.radius:g} m"
            )
