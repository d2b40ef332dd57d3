"""The fleet as RViz markers: a few lists, whatever the number of agents."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from visualization_msgs.msg import Marker, MarkerArray

from unisim_ros.engine import StepResult
from unisim_ros.ros.endpoints import Outlet, reliable
from unisim_ros.ros.world import REPEAT, Moment, Part, World
from unisim_ros.wire import cdr
from unisim_ros.wire.messages import MAP_FRAME, Floats

MAX_BYTES_PER_SECOND = 4e6
MAX_DETAILED = 2000  # agents with a heading, goal and suggestion
MAX_NAMED = 100
MAX_COLLISIONS = 1000
COLLISION_LIFE = 3.0  # s of simulated time

Colour = tuple[float, float, float, float]
DRIVER_COLOURS: dict[str, Colour] = {
    "command": (1.0, 0.6, 0.1, 1.0),
    "filter": (0.7, 0.45, 0.9, 1.0),
}
BLUE: Colour = (0.25, 0.55, 0.9, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
GREY: Colour = (0.6, 0.6, 0.6, 1.0)
GREEN: Colour = (0.2, 0.8, 0.3, 1.0)
YELLOW: Colour = (0.95, 0.9, 0.2, 1.0)
RED: Colour = (1.0, 0.1, 0.1, 1.0)


@dataclass
class Shape:
    """One marker, in the frame map."""

    namespace: str
    kind: int
    size: float  # m: a sphere's diameter, a line's width or the height of text
    colour: Colour
    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    id: int = 0
    text: str = ""
    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    action: int = Marker.ADD

    def write(self, writer: cdr.Writer) -> None:
        # RViz reports a list without points as an error.
        empty = self.action == Marker.ADD and not self.text and not len(self.points)
        never = cdr.stamp(0)  # whatever RViz's clock says, it draws these
        writer.header(never, MAP_FRAME).string(self.namespace)
        writer.values("3i", self.id, self.kind, Marker.DELETE if empty else self.action)
        scale = {Marker.LINE_LIST: (1, 0, 0), Marker.TEXT_VIEW_FACING: (0, 0, 1)}.get(
            self.kind, (1, 1, 1)
        )
        writer.values("10d", *self.position, 0, 0, 0, 1, *(self.size * k for k in scale))
        writer.values("4fiI?", *self.colour, 0, 0, False).sequence(self.points).sequence(())
        writer.string("").header(never, "").string("").sequence(()).sequence(())  # no texture
        writer.string(self.text).string("").string("").sequence(()).values("?", False)  # no mesh


def marker_array(shapes: list[Shape]) -> bytes:
    writer = cdr.Writer().values("I", len(shapes))
    for shape in shapes:
        shape.write(writer)
    return writer.finish()


def _lines(starts: Floats, ends: Floats) -> Floats:
    """(..., 3) ends of lines, as the (n, 3) points of a LINE_LIST."""
    return np.stack((starts, ends), axis=-2).reshape(-1, 3)


def _rays(starts: Floats, angles: Floats, lengths: Floats) -> Floats:
    directions = np.column_stack((np.cos(angles), np.sin(angles), np.zeros(len(angles))))
    return _lines(starts, starts + lengths[:, None] * directions)


class Markers(Part):
    """Draws on a tick rather than on a step, so that its cost does not grow with the pace."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._outlet = Outlet(world, MarkerArray, "unisim/markers", reliable(5))
        self._collisions: deque[tuple[float, float, float]] = deque(maxlen=MAX_COLLISIONS)
        # The rows of the agents that look alike, by radius, footprint and colour.
        self._groups: dict[tuple[float, object, Colour], NDArray[np.int64]] | None = None
        self._readers = 0
        self._stale = self._afresh = True
        self._next = self._next_walls = 0.0

    def agents_changed(self) -> None:
        self._groups = None
        self._stale = self._afresh = True

    def was_reset(self) -> None:
        self._collisions.clear()
        self._afresh = True

    def publish(self, moment: Moment) -> None:
        self._stale = self._stale or not moment.newcomers_only

    def stepped(self, result: StepResult) -> None:
        if len(result.collisions):
            latest = result.collisions[-MAX_COLLISIONS:]
            columns = (latest[name].tolist() for name in ("time", "x", "y"))
            self._collisions.extend(zip(*columns, strict=True))

    def tick(self, now: float) -> None:
        known, self._readers = self._readers, self._outlet.readers()
        if self._readers > known:
            self._stale = self._afresh = True
        if not (self._readers and self._stale and now >= self._next):
            return
        shapes = list(self._fleet())
        # RViz forgets its markers when the clock jumps back, so the walls too must come again.
        if self._afresh or now >= self._next_walls:
            shapes.append(walls := self._walls())
            self._next_walls = now + max(REPEAT, 10 * walls.points.nbytes / MAX_BYTES_PER_SECOND)
        if self._afresh:
            shapes.insert(0, Shape("", Marker.ARROW, 1.0, WHITE, action=Marker.DELETEALL))
        packed = marker_array(shapes)
        self._outlet.publish(packed)
        self._stale = self._afresh = False
        self._next = now + len(packed) / MAX_BYTES_PER_SECOND

    def _walls(self) -> Shape:
        lines = [np.empty((0, 3))]
        for wall in self._world.sim.scenario.walls:
            points = np.array([(x, y, 0.0) for x, y in wall.points])
            if wall.closed:
                points = np.vstack((points, points[:1]))
            lines.append(_lines(points[:-1], points[1:]))
        return Shape("walls", Marker.LINE_LIST, 0.05, GREY, np.vstack(lines))

    def _fleet(self) -> Iterator[Shape]:
        sim = self._world.sim
        state, radius = sim.state, sim.agents.radius
        centres = np.column_stack((state.x, state.y, state.z))
        yield from self._bodies(centres)

        own = np.array([member.row for member in self._world.members], np.int64)
        others = np.setdiff1d(np.arange(min(len(radius), MAX_DETAILED)), own)
        rows = np.concatenate((own, others))[:MAX_DETAILED]
        tops, theta = centres[rows], state.theta[rows]
        tops[:, 2] += radius[rows]
        yield Shape("headings", Marker.LINE_LIST, 0.04, WHITE, _rays(tops, theta, radius[rows]))

        goals = np.column_stack((state.goal_x[rows], state.goal_y[rows], state.z[rows]))
        yield Shape("goals", Marker.SPHERE_LIST, 0.15, GREEN, goals[np.isfinite(goals[:, 0])])

        # The chord of the arc that the suggestion would drive in one second.
        v, omega = sim.suggest()[rows].T
        chords = _rays(tops, theta + omega / 2, v * np.sinc(omega / (2 * np.pi)))
        yield Shape("suggestions", Marker.LINE_LIST, 0.02, YELLOW, chords)

        named = rows if len(radius) <= MAX_NAMED else own[:MAX_NAMED]
        for k, row in enumerate(named.tolist()):
            x, y, z = tops[k].tolist()
            name = sim.agents.name_of(int(state.id[row]))
            place = (x, y + radius[row] + 0.15, z + 0.1)
            yield Shape(
                "names", Marker.TEXT_VIEW_FACING, 0.25, WHITE, id=k, text=name, position=place
            )

        recent = [(x, y, 0.3) for at, x, y in self._collisions if at > sim.time - COLLISION_LIFE]
        yield Shape("collisions", Marker.SPHERE_LIST, 0.3, RED, np.reshape(recent, (-1, 3)))

    def _bodies(self, centres: Floats) -> Iterator[Shape]:
        sim = self._world.sim
        if self._groups is None:
            groups: dict[tuple[float, object, Colour], list[int]] = {}
            for row, spec in enumerate(sim.agents.specs.specs):
                look = (spec.radius, spec.footprint, DRIVER_COLOURS.get(spec.driver, BLUE))
                groups.setdefault(look, []).append(row)
            self._groups = {
                look: np.flatnonzero(np.isin(sim.agents.spec_rows, rows))
                for look, rows in groups.items()
            }
        for k, ((radius, footprint, colour), rows) in enumerate(self._groups.items()):
            if footprint is None:
                yield Shape("bodies", Marker.SPHERE_LIST, 2 * radius, colour, centres[rows], k)
                continue
            x, y = np.array(footprint).T
            theta = sim.state.theta[rows, None]
            sin, cos = np.sin(theta), np.cos(theta)
            corners = np.repeat(centres[rows, None], len(x), axis=1)
            corners[..., 0] += cos * x - sin * y
            corners[..., 1] += sin * x + cos * y
            outline = _lines(corners, np.roll(corners, -1, axis=1))
            yield Shape("bodies", Marker.LINE_LIST, 0.04, colour, outline, k)
