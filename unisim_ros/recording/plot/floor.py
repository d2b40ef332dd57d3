"""What all plots draw on their floor: walls, roads, zones, doors, stations and bodies."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from unisim_ros.engine import DOOR_COLOURS, ZONE_COLOURS, door_lines, zone_lines
from unisim_ros.engine.roads import drawing
from unisim_ros.recording.analysis.trace import Frame, Trace
from unisim_ros.scenario import Scenario

INK, ALARM = "#30343b", "#d62728"
_FILL = 0.15  # a zone's opacity
_MOST_NAMED = 48  # stations
_DISC = np.exp(1j * np.linspace(0, math.tau, 25))
_ROAD_STYLES: dict[str, dict[str, Any]] = {
    "edge": {"colors": "#6b717b", "linewidths": 0.8},
    "divider": {"colors": "#9aa0a8", "linewidths": 0.6, "linestyles": "dashed"},
    "start": {"colors": INK, "linewidths": 2.0},
    "route": {"colors": "#9aa0a8", "linewidths": 0.8, "linestyles": "dotted"},
}


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not take for a formula."""
    return text.replace("$", r"\$")


def halo() -> list[Any]:
    """The path effects with which a label can be read over a wall."""
    from matplotlib.patheffects import withStroke

    return [withStroke(linewidth=2, foreground="white")]


def draw_floor(floor: Any, scenario: Scenario, faint: bool = False) -> None:
    """All that never moves. `faint` makes it a backdrop for many small bodies, without names."""
    from matplotlib.transforms import ScaledTranslation

    _draw_walls(floor, scenario, faint)
    _draw_roads(floor, scenario)
    _draw_zones(floor, scenario, faint)
    stations = scenario.tasks.stations if scenario.tasks else ()
    if stations:
        places = np.array([(station.x, station.y) for station in stations])
        style = {"ms": 9, "mec": "#8fc9a4"} if faint else {"ms": 4, "mec": INK}
        floor.plot(*places.T, "s", mfc="white", mew=0.8, label="station", **style)
    for station in stations if not faint and len(stations) <= _MOST_NAMED else ():
        name, point = literal(station.name), (station.x, station.y)
        at_the_edge = station.x > floor.dataLim.x1 - 0.1 * floor.dataLim.width
        offset, side = ((-5, 4), "right") if at_the_edge else ((5, 4), "left")
        # Matplotlib 3.5 cannot do "offset points" in a subfigure.
        shift = ScaledTranslation(*np.divide(offset, 72), floor.figure.dpi_scale_trans)
        style = {"textcoords": floor.transData + shift, "size": 7, "path_effects": halo()}
        floor.annotate(name, point, point, ha=side, **style)


def fit_view(floor: Any, least: float) -> float:
    """Shows all that has been drawn, and at least `least` m. Returns the height over the width."""
    box = floor.dataLim if np.isfinite(floor.dataLim.extents).all() else floor.viewLim
    size = np.maximum(box.size, max(0.3 * box.size.max(), least))
    middle, size = (box.min + box.max) / 2, size + 0.02 * size.max()
    (left, bottom), (right, top) = middle - size / 2, middle + size / 2
    floor.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    return float(size[1] / size[0])


def outlines(trace: Trace, frame: Frame, spokes: bool = True) -> list[np.ndarray]:
    """(corners, 2) for each body. A disc's spoke shows its heading."""
    shapes = []
    for agent, (x, y, theta) in zip(frame.ids.tolist(), frame.poses.tolist()):
        spec = trace.agents[agent][1]
        if spec.footprint:
            shape = np.array(spec.footprint) @ [1, 1j]
        else:
            shape = np.append(spec.radius * _DISC, [0] * spokes)
        points = complex(x, y) + shape * complex(math.cos(theta), math.sin(theta))
        shapes.append(np.column_stack([points.real, points.imag]))
    return shapes


def _draw_walls(floor: Any, scenario: Scenario, faint: bool) -> None:
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.transforms import Affine2D

    lines = [wall.points for wall in scenario.walls if not wall.closed]
    solids = [wall.points for wall in scenario.walls if wall.closed]
    fill, edge = ("#d5d9df", "#a9afb8") if faint else ("#9aa0a8", INK)
    floor.add_collection(LineCollection(lines, colors=edge, linewidths=1.5))
    floor.add_collection(PolyCollection(solids, facecolors=fill, edgecolors=edge))
    if (occupancy := scenario.map) is None:
        return
    rows, columns = occupancy.grid.shape
    x, y, yaw = occupancy.origin
    placed = Affine2D().scale(occupancy.resolution).rotate(yaw).translate(x, y)
    shade = np.where(occupancy.grid < 0, np.int8(20), occupancy.grid)
    floor.imshow(
        shade,
        cmap="Greys",
        vmin=0,
        vmax=120,
        origin="lower",
        extent=(0, columns, 0, rows),
        transform=placed + floor.transData,
    )
    # The image has claimed its size in cells.
    floor.ignore_existing_data_limits = True
    floor.update_datalim(occupancy.known_corners())
    for wall in scenario.walls:
        floor.update_datalim(wall.points)


def _draw_roads(floor: Any, scenario: Scenario) -> None:
    from matplotlib.collections import LineCollection

    lines: dict[str, list[np.ndarray]] = {}
    for kind, points, closed in drawing.outlines(scenario):
        lines.setdefault(kind, []).append(np.concatenate([points, points[: int(closed)]]))
    for kind, drawn in lines.items():
        # A road may be far longer than the run, so only a track claims room.
        collection = LineCollection(drawn, gid=kind, zorder=1, **_ROAD_STYLES[kind])
        floor.add_collection(collection, autolim=scenario.track is not None)


def _draw_zones(floor: Any, scenario: Scenario, faint: bool) -> None:
    """Each kind has a label for the legend."""
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.colors import ListedColormap
    from matplotlib.image import AxesImage
    from matplotlib.transforms import Affine2D

    strength = 0.3 if faint else 1.0
    for kind, ends in zone_lines(scenario).items():
        colour = np.divide(ZONE_COLOURS[kind], 255)
        zones = [zone for zone in scenario.zones if zone.kind == kind]
        polygons = [zone.points for zone in zones if zone.points]
        floor.add_collection(
            PolyCollection(polygons, facecolors=[colour], alpha=_FILL * strength, zorder=0.5)
        )
        style = {"colors": [colour], "linewidths": 0.9, "alpha": strength, "zorder": 0.6}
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

        self._scenario, self.lines = scenario, {}
        for kind, colour in DOOR_COLOURS.items() if scenario.doors else ():
            label, style = f"{kind[:-6]} door", "solid" if kind == "closed_doors" else "dotted"
            self.lines[kind] = LineCollection(
                [], colors=[np.divide(colour, 255)], linewidths=2.5, linestyles=style, label=label
            )
            floor.add_collection(self.lines[kind], autolim=False)

    def show(self, states: Mapping[str, str]) -> None:
        for kind, lines in self.lines.items():
            lines.set_segments(door_lines(self._scenario, states)[kind])
