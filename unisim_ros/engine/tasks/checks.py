"""Refuses, before the first step, stations and places that robots or people cannot get to."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine.tasks.site import Site
from unisim_ros.engine.world.world import World
from unisim_ros.scenario import ScenarioError


def check_site(world: World) -> None:
    site, agents = world.scene.shared(Site), world.agents
    if not site.stations or not site.berths or world.stepper.navigation is None:
        return
    indices = agents.index_of(site.takers_among(agents))
    x, y = world.read("x")[0, indices], world.read("y")[0, indices]
    # One robot stands for all in its room.
    _, firsts = np.unique(site.floor.regions_at(x, y), return_index=True)
    for first in firsts.tolist():
        start = float(x[first]), float(y[first])
        for station, dock in zip(site.stations, site.docks):
            if not world.stepper.navigation.connects(site.radius, start, dock[None]):
                name = agents.name_of(agents.ids[indices[first]])
                raise ScenarioError(
                    f"{station.where} at ({station.x:g}, {station.y:g}) is cut off by walls from "
                    f"{name}, for robots of radius {site.radius:g} m"
                )
