"""Zones and doors as line segments, for whatever draws them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.maps.walls import Box, border_of
from unisim_ros.scenario import Scenario, Wall, Zone
from unisim_ros.scenario.validation.clearance import Obstacles, corners_of

# Red, green and blue, from 0 to 255.
ZONE_COLOURS = {"keep_out": (225, 70, 130), "one_way": (60, 150, 235), "slow": (140, 110, 220)}
DOOR_COLOURS = {"open_doors": (70, 190, 110), "closed_doors": (190, 110, 50)}

_MOST_ARROWS = 12  # along each side of a zone


def zone_lines(scenario: Scenario) -> dict[str, Floats]:
    """By kind: (n, 2, 2) segments that outline the zones, and arrows in the one-way ones."""
    found: dict[str, list[Floats]] = {}
    for zone in scenario.zones:
        parts = found.setdefault(zone.kind, [])
        parts.append(border_of(zone, scenario.source).reshape(-1, 2, 2))
        if zone.kind == "one_way":
            parts.append(_arrows(zone))
    return {kind: ends for kind, parts in found.items() if len(ends := np.concatenate(parts))}


def door_lines(scenario: Scenario, states: Mapping[str, str]) -> dict[str, Floats]:
    """The segments of the open and of the closed doors. `states` are from `Simulation.doors`."""
    ends = np.reshape([door.points for door in scenario.doors], (-1, 2, 2))
    closed = np.array([states[door.name] == "closed" for door in scenario.doors], bool)
    return {"open_doors": ends[~closed], "closed_doors": ends[closed]}


def _arrows(zone: Zone) -> Floats:
    heading = np.exp(1j * (zone.direction or 0.0))
    seen = corners_of(zone) @ (1, 1j) / heading
    box = Box.around(np.column_stack((seen.real, seen.imag)))
    spans = box.high - box.low
    size = min(spans.min(), max(1.0, spans.min() / 8))
    counts = np.clip(spans / size / (3, 2), 1, _MOST_ARROWS).astype(int)
    u, v = (low + (np.arange(n) + 0.5) * span / n for low, span, n in zip(box.low, spans, counts))
    tips = ((u[:, None] + 1j * v) * heading).reshape(-1)
    area = Obstacles(None, [Wall(zone.points or (), closed=True)])
    tips = tips[area.touch_discs(tips.real, tips.imag, 0.0)]
    strokes = np.array([(-0.4, 0.4), (0.1 + 0.2j, 0.4), (0.1 - 0.2j, 0.4)]) * size * heading
    points = (tips[:, None, None] + strokes).reshape(-1, 2)
    return np.stack((points.real, points.imag), axis=-1)
