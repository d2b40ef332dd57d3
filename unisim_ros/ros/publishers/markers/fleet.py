"""The topic `unisim/markers`: bodies, goals, collisions, troubles and walls, as marker lists."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from unisim_ros.engine import DOOR_COLOURS, StepResult, door_lines
from unisim_ros.ros.publishers.markers.bodies import MAX_DETAILED, Bodies
from unisim_ros.ros.publishers.markers.shapes import (
    CLEAR,
    GREEN,
    GREY,
    ORANGE,
    RED,
    WHITE,
    YELLOW,
    Shape,
    lines,
    marker_array,
    on_the_floor,
    polyline,
)
from unisim_ros.ros.runtime.component import Component, PublishContext
from unisim_ros.ros.runtime.context import REPUBLISH_PERIOD, NodeContext
from unisim_ros.ros.runtime.endpoints import Publisher
from unisim_ros.ros.runtime.qos import reliable
from unisim_ros.wire.messages import Floats

MAX_BYTES_PER_SECOND = 4e6
MAX_NAMED = 100
MAX_COLLISIONS = 1000
MAX_EXPLAINED = 20  # troubles
COLLISION_LIFE = 3.0  # s of simulated time


def _rays(starts: Floats, angles: Floats, lengths: Floats) -> Floats:
    directions = np.column_stack((np.cos(angles), np.sin(angles), np.zeros(len(angles))))
    return lines(starts, starts + lengths[:, None] * directions)


class Markers(Component):
    """Draws on the timer, not at each step, so that fast stepping does not raise its cost."""

    def __init__(self, ctx: NodeContext) -> None:
        self._ctx = ctx
        self._publisher = Publisher(ctx, MarkerArray, "unisim/markers", reliable(5))
        self._collisions: deque[tuple[float, float, float]] = deque(maxlen=MAX_COLLISIONS)
        self._bodies: Bodies | None = None
        self._readers = self._explained = 0
        self._stale = self._redraw_all = True
        self._next = self._next_walls = 0.0

    def agents_changed(self) -> None:
        self._bodies = None
        self._stale = self._redraw_all = True

    def was_reset(self) -> None:
        self._collisions.clear()
        self._redraw_all = True

    def publish(self, pub_ctx: PublishContext) -> None:
        self._stale = self._stale or not pub_ctx.new_subscribers_only

    def stepped(self, result: StepResult) -> None:
        if len(result.collisions):
            latest = result.collisions[-MAX_COLLISIONS:]
            columns = (latest[name].tolist() for name in ("time", "x", "y"))
            self._collisions.extend(zip(*columns, strict=True))

    def on_timer(self, now: float) -> None:
        known, self._readers = self._readers, self._publisher.subscriber_count()
        if self._readers > known:
            self._stale = self._redraw_all = True
        if not (self._readers and self._stale and now >= self._next):
            return
        self._stale = False  # also if the engine refuses to suggest
        shapes = [*self._fleet(), *self._troubles(), *self._doors()]
        # RViz forgets its markers when the clock jumps back, so the walls too must come again.
        if self._redraw_all or now >= self._next_walls:
            shapes.append(walls := self._walls())
            self._next_walls = now + max(
                REPUBLISH_PERIOD, 10 * walls.points.nbytes / MAX_BYTES_PER_SECOND
            )
        if self._redraw_all:
            shapes.insert(0, CLEAR)
        packed = marker_array(shapes)
        self._publisher.publish(packed)
        self._redraw_all = False
        self._next = now + len(packed) / MAX_BYTES_PER_SECOND

    def _walls(self) -> Shape:
        walls = [polyline(wall.points, wall.closed) for wall in self._ctx.sim.scenario.walls]
        return Shape("walls", Marker.LINE_LIST, 0.05, GREY, np.vstack([np.empty((0, 3)), *walls]))

    def _doors(self) -> Iterator[Shape]:
        sim = self._ctx.sim
        for kind, ends in door_lines(sim.scenario, sim.doors()).items():
            if sim.scenario.doors:
                width = 0.12 if kind == "closed_doors" else 0.03
                yield on_the_floor(kind, ends, width, DOOR_COLOURS[kind])

    def _troubles(self) -> Iterator[Shape]:
        """A ball above each agent that is stuck or cannot reach its goal, and the reason."""
        sim = self._ctx.sim
        troubles, state = sim.troubles(), sim.state
        rows = sim.agents.index_of([trouble.id for trouble in troubles])
        radius = sim.agents.radius[rows]
        tops = np.column_stack((state.x[rows], state.y[rows], state.z[rows] + 2 * radius + 0.2))
        yield Shape("troubles", Marker.SPHERE_LIST, 0.25, ORANGE, tops)
        before, self._explained = self._explained, min(len(troubles), MAX_EXPLAINED)
        for k in range(max(before, self._explained)):
            label = Shape("reasons", Marker.TEXT_VIEW_FACING, 0.2, ORANGE, id=k)
            if k < self._explained:
                label.text = troubles[k].summary
                label.position = tuple(tops[k] - (0, radius[k] + 0.15, 0))
            yield label

    def _fleet(self) -> Iterator[Shape]:
        sim = self._ctx.sim
        state, radius = sim.state, sim.agents.radius
        centres = np.column_stack((state.x, state.y, state.z))
        self._bodies = self._bodies or Bodies(sim.agents)
        yield from self._bodies.shapes(state)

        own = np.array([agent.row for agent in self._ctx.ros_agents], np.int64)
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
