"""The track as racers drive it: a smooth guide line, its grip, and bridges where it crosses itself.

A centre line may have kinks that no vehicle can follow. The guide has a station for each of the
track's, so one distance along names a place on both.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unisim_ros.backends import layout
from unisim_ros.engine.common.arithmetic import Floats
from unisim_ros.engine.racing.terrain import grip_at
from unisim_ros.engine.world.scene import Scene
from unisim_ros.scenario.schema.lines import Line, Spot

# These are in widths of the track.
SMOOTHING = 0.55
BRIDGE_HEIGHT = 0.5
BRIDGE_DECK = 4.0  # on each side of the crossing
BRIDGE_RAMP = 6.0

_STRAIGHT = 1e9  # a radius, m
_CROSSING_POINTS = 1000


class Course:
    """Get it by `scene.shared(Course)`. Its arrays end with the first station again."""

    def __init__(self, scene: Scene) -> None:
        assert scene.scenario.track is not None
        self.line = line = scene.scenario.track.line
        self.packed_stations = np.array(line.stations).tobytes()
        self.width = float(np.median(line.stations.left + line.stations.right))
        guide, metres = _guide(line, SMOOTHING * self.width)
        self.guide: NDArray[Any] = np.zeros(line.segments + 1, layout.BUFFERS["race.guide"])
        for name, column in guide._asdict().items():
            self.guide[name] = np.append(column, column[0])
        bend = np.maximum(np.abs(guide.curvature), 1 / _STRAIGHT)
        across = np.linspace(-0.8, 0.8, 5)[:, None]
        points = guide.beside(across * np.where(across > 0, guide.left, guide.right))
        columns = {
            "metres": metres,
            "radius": np.where(guide.curvature < 0, -1, 1) / bend,
            "grip": grip_at(scene.scenario.terrain, *points).min(axis=0),
            "height": _bridges(line, self.width),
        }
        self.stretches: NDArray[Any] = np.zeros(len(self.guide), layout.BUFFERS["race.stretches"])
        for name, column in columns.items():
            self.stretches[name] = np.append(column, column[0])

    def height_at(self, along: Floats) -> Floats:
        place = along / self.line.spacing
        k, heights = (
            np.clip(place.astype(np.int64), 0, self.line.segments - 1),
            self.stretches["height"],
        )
        return np.asarray(heights[k] + (heights[k + 1] - heights[k]) * (place - k))

    def holds(self, along: Floats, offset: Floats) -> NDArray[np.bool_]:
        """Whether these places are on the track."""
        k, stations = (along / self.line.spacing).astype(np.int64), self.line.stations
        left, right = (side[:-1].take(k, mode="clip") for side in (stations.left, stations.right))
        return (offset <= left) & (offset >= -right)


def _blurred(values: Floats, passes: int) -> Floats:
    for _ in range(passes):
        values = 0.5 * values + 0.25 * (np.roll(values, 1, -1) + np.roll(values, -1, -1))
    return values


def _guide(line: Line, reach: float) -> tuple[Spot, Floats]:
    """Its stations, and the distance from each to the next."""
    centre = np.array(line.stations[:2])[:, :-1]
    stations = min(reach / line.spacing, line.segments / 16)
    passes = int(2 * stations * stations)
    points = _blurred(centre, passes)
    points += _blurred(centre - points, passes)  # or every bend would shrink
    onward = np.roll(points, -1, -1) - points
    metres = np.maximum(np.sqrt(np.square(onward).sum(axis=0)), 1e-9)
    onward /= metres
    before = np.roll(onward, 1, -1)
    tangent = onward + before
    tangent /= np.maximum(np.sqrt(np.square(tangent).sum(axis=0)), 1e-9)
    curvature = (before[0] * onward[1] - before[1] * onward[0]) * 2 / (metres + np.roll(metres, 1))
    along, offset = line.project(points[0], points[1], np.arange(line.segments) * line.spacing)
    beside = line.at(along)
    widths = beside.right + offset, beside.left - offset
    return Spot(points[0], points[1], tangent[0], tangent[1], curvature, *widths), metres


@lru_cache(maxsize=4)  # a sweep's runs share their track
def _bridges(line: Line, width: float) -> Floats:
    """Each station's height. Of two parts that cross, the later is on top."""
    count = min(line.segments, _CROSSING_POINTS)
    marks = np.arange(count + 1) * (line.length / count)
    x, y = line.at(marks)[:2]
    # Whether each point is to the left of each side.
    left = np.diff(x)[:, None] * (y - y[:-1, None]) > np.diff(y)[:, None] * (x - x[:-1, None])
    straddles = left[:, :-1] != left[:, 1:]
    upper, lower = np.nonzero(np.tril(straddles & straddles.T, -2))
    along, heights = np.arange(line.segments) * line.spacing, np.zeros(line.segments)
    for top, bottom in zip(marks[upper], marks[lower]):
        apart = min(top - bottom, line.length - (top - bottom))
        if apart < 2 * width:  # neighbours, or a knot in the line
            continue
        unit = min(width, 0.6 * apart / (BRIDGE_DECK + BRIDGE_RAMP))
        distance = np.minimum(np.abs(along - top), line.length - np.abs(along - top)) / unit
        rise = np.clip((BRIDGE_DECK + BRIDGE_RAMP - distance) / BRIDGE_RAMP, 0, 1)
        heights = np.maximum(heights, rise * BRIDGE_HEIGHT * width)
    return heights
