"""A robot's outline on the floor, from its collision shapes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from unisim_ros.scenario.formats.urdf.hull import Point, convex_hull, enclosing, inner_radius
from unisim_ros.scenario.formats.urdf.kinematics import Tree
from unisim_ros.scenario.formats.urdf.meshes import MAX_VERTICES
from unisim_ros.scenario.formats.urdf.shapes import Shape, shapes_of
from unisim_ros.scenario.formats.urdf.transforms import Matrix, moved
from unisim_ros.scenario.parsing.errors import Fault, quoted

MAX_CORNERS = 16
MAX_SHAPES = 10_000
MAX_REACH = 50.0  # m; only a mesh in millimetres is larger
MIN_WIDTH = 1e-4  # m
ROUND = 0.9  # an outline is round if no side is nearer to the origin than this share of its reach
ASK = 'give the agent a "footprint" or a "radius"'

Outline = float | tuple[Point, ...]
"""A radius, or corners in counter-clockwise order."""

_SIDES = 128
_ANGLES = (np.arange(_SIDES) + 0.5) * math.tau / _SIDES
# A polygon around the unit circle, with sides that face along the axes.
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1) / math.cos(math.pi / _SIDES)
_CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def outline_of(tree: Tree, vertices: Callable[[str], Matrix]) -> Outline | None:
    """None if there are no collision shapes. `vertices` reads a mesh, or raises `Fault`."""
    shadows: list[Matrix] = []
    reach, count = 0.0, 0
    for link in tree.links:
        try:
            shapes = shapes_of(tree, link)
        except Fault as fault:
            raise Fault(f"{fault.cause}; mend it, or {ASK}", line=fault.line) from None
        for shape in shapes:
            if len(shadows) == MAX_SHAPES:
                raise shape.element.fault(f"is beyond the limit of {MAX_SHAPES:,} shapes; {ASK}")
            points, margin = _shadow(shape, vertices)
            if (count := count + len(points)) > MAX_VERTICES:
                cause = f"brings the shapes above the limit of {MAX_VERTICES:,} vertices"
                raise shape.element.fault(f"{cause}; {ASK}")
            own = float(np.hypot(*points.T).max()) + margin
            if not own <= MAX_REACH:
                raise shape.element.fault(
                    f"of the link {quoted(link)} reaches {own:.4g} m from the robot's origin; "
                    f'a mesh in millimetres needs scale="0.001 0.001 0.001". Mend it, or {ASK}'
                )
            reach = max(reach, own)
            if margin:
                points = np.concatenate([centre + margin * _CIRCLE for centre in points])
            shadows.append(np.array(convex_hull(points)) if shape.kind == "mesh" else points)
    if not shadows:
        return None
    hull = convex_hull(np.concatenate(shadows).round(10))
    if len(hull) < 3 or _area(hull) < MIN_WIDTH * reach:
        raise Fault(f"has collision shapes that cover no area of the floor; {ASK}")
    if inner_radius(hull) >= ROUND * reach:
        return round(reach, 10)
    corners = enclosing(hull, MAX_CORNERS, 1e-5 * _area(hull))
    return tuple(convex_hull(np.array(corners).round(10) + 0.0))


def _area(corners: list[Point]) -> float:
    x, y = np.array(corners).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _shadow(shape: Shape, vertices: Callable[[str], Matrix]) -> tuple[Matrix, float]:
    """Points of shape (n, 2) and a margin: seen from above, the shape is their hull so widened."""
    margin = 0.0
    if shape.kind == "box":
        points = _CUBE * shape.size
    elif shape.kind == "mesh":
        try:
            points = vertices(shape.file) * shape.size
        except Fault as fault:
            raise Fault(
                f"the collision mesh {quoted(shape.file)} of the link {quoted(shape.link)} "
                f"{fault.cause}; to do without it, {ASK}",
                line=shape.element.line,
            ) from None
    elif shape.kind == "cylinder" and math.hypot(*shape.pose[:2, 2]) > 1e-4:
        ends = (np.full((_SIDES, 1), side * shape.length) for side in (-0.5, 0.5))
        points = np.concatenate([np.hstack([shape.radius * _CIRCLE, z]) for z in ends])
    else:
        points = np.array([[0, 0, -0.5], [0, 0, 0.5]]) * shape.length
        margin = shape.radius
    return moved(shape.pose, points)[:, :2], margin
