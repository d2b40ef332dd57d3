"""The scenario's occupancy map, latched."""

from __future__ import annotations

from nav_msgs.msg import OccupancyGrid

from unisim_ros.ros.endpoints import Outlet, latched
from unisim_ros.ros.world import Part, World
from unisim_ros.scenario import OccupancyMap
from unisim_ros.wire.messages import occupancy_grid


class MapTopic(Part):
    def __init__(self, world: World, occupancy: OccupancyMap) -> None:
        self._occupancy = occupancy
        self._outlet = Outlet(world, OccupancyGrid, "map", latched())
        self._outlet.publish(occupancy_grid(occupancy))

    def was_reset(self) -> None:
        # A reader may drop what it holds when the clock jumps back. Later ones get the latched map.
        if self._outlet.readers():
            self._outlet.publish(occupancy_grid(self._occupancy))
