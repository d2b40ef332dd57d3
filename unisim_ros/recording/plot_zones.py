"""Zones and doors on a plot's floor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from unisim_ros.engine import DOOR_COLOURS, ZONE_COLOURS, door_lines, zone_lines
from unisim_ros.scenario import Scenario

_FILL = 0.15  # its opacity


def draw_zones(floor: Any, scenario: Scenario) -> None:
    """Each kind has a label for the legend."""
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.colors import ListedColormap
    from matplotlib.image import AxesImage
    from matplotlib.transforms import Affine2D

    for kind, ends in zone_lines(scenario).items():
        colour = np.divide(ZONE_COLOURS[kind], 255)
        zones = [zone for zone in scenario.zones if zone.kind == kind]
        polygons = [zone.points for zone in zones if zone.points]
        floor.add_collection(PolyCollection(polygons, facecolors=[colour], alpha=_FILL, zorder=0.5))
        style = {"colors": [colour], "linewidths": 0.9, "zorder": 0.6}
        floor.add_collection(LineCollection(ends, gid=kind, label=kind.replace("_", "-"), **style))
        for zone in zones:
            if (mask := zone.mask) is None:
                continue
            (rows, columns), (x, y, yaw) = mask.grid.shape, mask.origin
            shades = ListedColormap([(*colour, 0), (*colour, _FILL)])
            # Unlike `imshow`, this claims no room.
            image = AxesImage(floor, cmap=shades, origin="lower", extent=(0, columns, 0, rows))
            image.set(data=zone.marked().view(np.uint8), clim=(0, 1), zorder=0.5)
            placed = Affine2D().scale(mask.resolution).rotate(yaw).translate(x, y)
            image.set_transform(placed + floor.transData)
            floor.add_image(image)


class Doors:
    """The doors on a floor, which `show` opens and closes."""

    def __init__(self, floor: Any, scenario: Scenario) -> None:
        from matplotlib.collections import LineCollection

        self._scenario, self._lines = scenario, {}
        for kind, colour in DOOR_COLOURS.items() if scenario.doors else ():
            label, style = f"{kind[:-6]} door", "solid" if kind == "closed_doors" else "dotted"
            self._lines[kind] = LineCollection(
                [], colors=[np.divide(colour, 255)], linewidths=2.5, linestyles=style, label=label
            )
            floor.add_collection(self._lines[kind], autolim=False)

    def show(self, states: Mapping[str, str]) -> None:
        for kind, lines in self._lines.items():
            lines.set_segments(door_lines(self._scenario, states)[kind])
