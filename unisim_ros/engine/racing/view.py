"""The track as each agent sees it, for plugins and learning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unisim_ros.backends import observations
from unisim_ros.engine.common import checks
from unisim_ros.engine.common.arithmetic import Floats, Ints
from unisim_ros.engine.common.errors import InputError
from unisim_ros.engine.racing import forces
from unisim_ros.engine.racing.course import Course
from unisim_ros.engine.racing.feature import rules
from unisim_ros.engine.racing.terrain import grip_at
from unisim_ros.engine.world.world import World

AHEAD = (0.0, 0.5, 1.0, 2.0, 4.0, 7.0, 11.0, 16.0)  # widths of the track
MAX_AHEAD = 1000


@dataclass(frozen=True, eq=False)
class TrackView:
    """Arrays are (agents,) in id order, and from `x` on (agents, len(ahead)).

    In a batch they have the world as their first axis. Only entrants have laps and progress.
    """

    length: float  # of a lap, m
    ahead: Floats  # the distances along the centre line at which it looks, m
    along: Floats  # from the start line, within the lap, m
    progress: Floats  # over all laps, m; below 0 on the grid, and standing still off the track
    offset: Floats  # to the left of the centre line, m
    heading_error: Floats  # its heading less the track's, rad
    on_track: NDArray[np.bool_]
    laps: Ints
    finished: NDArray[np.bool_]
    grip: Floats  # the acceleration that its tyres can give here and now, m/s^2
    energy: Floats  # J
    x: Floats
    y: Floats
    heading: Floats
    curvature: Floats  # above 0 in a left bend, 1/m
    left: Floats  # from the centre line to the edge, m
    right: Floats


def track_view(world: World, ahead: ArrayLike | None = None, rows: Ints | None = None) -> TrackView:
    """With `rows`, which are flat indices of (worlds, agents), it has one axis for just those."""
    agents, scenario = world.agents, world.scene.scenario
    if not (agents.has("race") and scenario.track and scenario.track.closed):
        raise InputError("there is no race: that needs a closed track and a racer")
    course = world.scene.shared(Course)
    distances = np.array(AHEAD) * course.width if ahead is None else checks.floats(ahead, "ahead")
    if (
        distances.ndim != 1
        or len(distances) > MAX_AHEAD
        or not (abs(distances) <= checks.LARGEST).all()
    ):
        raise InputError(f"ahead must be a list of at most {MAX_AHEAD:,} finite distances")

    def own(values: NDArray[Any]) -> NDArray[Any]:
        return values if rows is None else values.take(rows)

    def read(name: str) -> NDArray[Any]:
        return own(world.read(name))

    line, grip = course.line, own(forces.traction(world))
    along, offset, laps = read("road.along"), read("road.offset"), read("race.laps")
    if scenario.terrain:
        grip = grip * grip_at(scenario.terrain, read("x"), read("y"))
    seen, heading_error = observations.track_ahead(
        course.packed_stations, line.segments, line.length, along, read("theta"), distances
    )
    columns = {
        "along": along,
        "progress": read("race.progress") * read("race.entrant"),
        "offset": offset,
        "heading_error": heading_error,
        "on_track": course.holds(along, offset),
        "laps": laps,
        "finished": laps >= rules(scenario).laps,
        "grip": grip,
        "energy": read("race.energy"),
        **dict(zip(("x", "y", "heading", "curvature", "left", "right"), seen)),
    }
    if rows is None:
        columns = {name: world.batch.squeeze(column) for name, column in columns.items()}
    return TrackView(course.line.length, distances, **columns)
