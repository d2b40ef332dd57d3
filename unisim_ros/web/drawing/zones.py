"""Zones, which are painted on the floor, and doors."""

from __future__ import annotations

import numpy as np

from unisim_ros.engine import DOOR_COLOURS, ZONE_COLOURS, Simulation, door_lines, zone_lines
from unisim_ros.scenario import Scenario, Zone
from unisim_ros.web.drawing.boxes import MAX_BOXES, map_boxes, slabs
from unisim_ros.web.drawing.shapes import Lines, Shapes, Solid, lifted, patches, prisms, trapezoids


def zone_shapes(scenario: Scenario, unit: float) -> Shapes:
    """`unit` is a typical agent's radius."""
    shapes: Shapes = {}
    for layer, (kind, ends) in enumerate(zone_lines(scenario).items()):
        z, colour = (0.01 * layer - 0.05) * unit, ZONE_COLOURS[kind]
        areas = np.concatenate([_area(zone) for zone in scenario.zones if zone.kind == kind])
        shapes[kind] = Solid(patches(lifted(areas, z)), colour, 0.25)
        shapes[f"{kind} outline"] = Lines(lifted(ends[:MAX_BOXES], -0.01 * unit), colour, 1.5)
    return shapes


def door_shapes(sim: Simulation, unit: float) -> Shapes:
    """A closed door stands like a wall, and an open one is a sill."""
    heights = {"open_doors": 0.05, "closed_doors": 2.5}
    return {
        kind: Solid(
            prisms(slabs(ends, unit), -0.1 * unit, heights[kind] * unit), DOOR_COLOURS[kind]
        )
        for kind, ends in door_lines(sim.scenario, sim.doors()).items()
        if len(ends)
    }


def _area(zone: Zone) -> np.ndarray:
    if zone.mask is None:
        return trapezoids(np.array(zone.points))
    return map_boxes(zone.mask, zone.marked())
