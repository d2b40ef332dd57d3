"""The scenario's occupancy map, latched."""

from __future__ import annotations

from nav_msgs.msg import OccupancyGrid

from unisim_ros.ros.endpoints import Outlet, latched
from unisim_ros.ros.world import Part, World
from unisim_ros.scenario import OccupancyMap
from unisim_ros.wire.messages import occupancy_grid


class MapTopic(Part):
    def __init__(self, world: World) -> None:
        self._world = world
        self._outlet: Outlet | None = None
        self._shown: OccupancyMap | None = None
        self.was_reset()

    def was_reset(self) -> None:
        # Costmaps rebuild themselves on each map, so the same one is not sent again.
        occupancy = self._world.sim.scenario.map
        if occupancy is not None and occupancy is not self._shown:
            self._outlet = self._outlet or Outlet(self._world, OccupancyGrid, "map", latched())
            self._outlet.publish(occupancy_grid(occupancy))
            self._shown = occupancy
