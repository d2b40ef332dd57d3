"""RViz markers, packed straight from arrays."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from visualization_msgs.msg import Marker

from unisim_ros.wire import cdr
from unisim_ros.wire.messages import MAP_FRAME, Floats

Colour = tuple[float, float, float, float]
BLUE: Colour = (0.25, 0.55, 0.9, 1.0)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
GREY: Colour = (0.6, 0.6, 0.6, 1.0)
GREEN: Colour = (0.2, 0.8, 0.3, 1.0)
YELLOW: Colour = (0.95, 0.9, 0.2, 1.0)
ORANGE: Colour = (1.0, 0.55, 0.1, 1.0)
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


CLEAR = Shape("", Marker.ARROW, 1.0, WHITE, action=Marker.DELETEALL)


def on_the_floor(kind: str, ends: Floats, width: float, rgb: tuple[int, int, int]) -> Shape:
    """(n, 2, 2) segments, in a colour whose parts go up to 255."""
    red, green, blue = (part / 255 for part in rgb)
    points = np.pad(ends.reshape(-1, 2), ((0, 0), (0, 1)), constant_values=0.01)
    return Shape(kind, Marker.LINE_LIST, width, (red, green, blue, 1.0), points)


def marker_array(shapes: list[Shape]) -> bytes:
    writer = cdr.Writer().values("I", len(shapes))
    for shape in shapes:
        shape.write(writer)
    return writer.finish()


def lines(starts: Floats, ends: Floats) -> Floats:
    """(..., 3) ends of lines, as the (n, 3) points of a LINE_LIST."""
    return np.stack((starts, ends), axis=-2).reshape(-1, 3)


def polyline(corners: ArrayLike, closed: bool) -> Floats:
    """(k, 2) corners on the ground, as the points of a LINE_LIST."""
    points = np.pad(np.asarray(corners, np.float64), ((0, 0), (0, 1)))
    if closed:
        points = np.vstack((points, points[:1]))
    return lines(points[:-1], points[1:])
