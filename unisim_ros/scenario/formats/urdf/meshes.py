"""Reads the vertices of STL, OBJ and COLLADA meshes, which is all that a convex hull needs."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from unisim_ros.scenario.formats.urdf.elements import MAX_DEPTH, Element, parse_xml
from unisim_ros.scenario.formats.urdf.locations import read_bytes
from unisim_ros.scenario.formats.urdf.transforms import Matrix, moved, rotation, translation
from unisim_ros.scenario.parsing.document import decoded
from unisim_ros.scenario.parsing.errors import Fault

MAX_MESH_BYTES = 128 * 2**20
MAX_VERTICES = 10_000_000
MAX_NODES = 50_000

_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_STL_HEADER = 84


def read_vertices(path: Path) -> Matrix:
    """Of shape (n, 3), in metres. The cause of a `Fault` continues a sentence about the mesh."""
    read = {".stl": _stl, ".obj": _obj, ".dae": _collada}.get(path.suffix.lower())
    if read is None:
        raise Fault("is not an STL, DAE or OBJ file")
    data = read_bytes(path, MAX_MESH_BYTES)
    if data.startswith(b"version https://git-lfs"):
        raise Fault("is a Git LFS pointer, which `git lfs pull` replaces with the mesh")
    try:
        with np.errstate(all="ignore"):
            vertices = read(data)
    except Fault as fault:
        raise Fault(fault.cause + (f" (its line {fault.line})" if fault.line else "")) from None
    except ValueError:
        raise Fault("is damaged: it has a malformed list of numbers") from None
    if not len(vertices):
        raise Fault("has no vertices")
    if not np.isfinite(vertices).all():
        raise Fault("has a vertex that is not finite")
    return vertices


def _stl(data: bytes) -> Matrix:
    # A binary file's header may start with "solid" too, so only its length tells it from text.
    count = int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")
    if len(data) >= _STL_HEADER + count * _TRIANGLE.itemsize:
        corners = np.frombuffer(data, _TRIANGLE, count, _STL_HEADER)["corners"]
        return corners.reshape(-1, 3).astype(np.float64)
    text = decoded(data).lower()
    if not re.search("end ?solid", text):
        raise Fault("is cut short, or is no STL file")
    return _rows(text, "vertex")


def _obj(data: bytes) -> Matrix:
    _check_count(data.count(b"\nv "))  # parsing as far as the limit would take seconds
    return _rows(decoded(data).replace("\\\n", " "), "v")


def _check_count(vertices: int) -> None:
    if vertices > MAX_VERTICES:
        raise Fault(f"has more than the limit of {MAX_VERTICES:,} vertices")


def _rows(text: str, word: str) -> Matrix:
    """One number at a time, since lists of a large file's words would take gigabytes."""
    text = text.replace(",", ".")  # some exporters write numbers by the locale
    lines = re.finditer(rf"^[ \t]*{word}[ \t]" + r"[ \t]*([^\s#]*)" * 3, text, re.MULTILINE)
    words = itertools.chain.from_iterable(line.groups() for line in lines)
    return np.fromiter(map(float, words), np.float64).reshape(-1, 3)


def _collada(data: bytes) -> Matrix:
    """As in RViz and Gazebo, the file's unit applies, and its `up_axis` does not."""
    root = parse_xml(decoded(data))
    by_id = {f"#{e.attributes['id']}": e for e in root.descendants() if "id" in e.attributes}
    chosen = root.first("scene", "instance_visual_scene")
    scene = chosen and by_id.get(chosen.attributes.get("url", ""))
    scene = scene or root.first("library_visual_scenes", "visual_scene")
    if scene is None:
        raise Fault("has no <visual_scene>")
    positions: dict[Element, Matrix] = {}
    parts, count = [np.empty((0, 3))], 0
    for geometry, transform in _instances(scene, np.eye(4), by_id, iter(range(MAX_NODES)), 0):
        if geometry not in positions:
            positions[geometry] = _positions(geometry, by_id)
        _check_count(count := count + len(positions[geometry]))
        parts.append(moved(transform, positions[geometry]))
    unit = root.first("asset", "unit")
    metres = float(unit.attributes.get("meter", "1").replace(",", ".")) if unit else 1.0
    return np.concatenate(parts) * metres


def _target(element: Element, attribute: str, by_id: dict[str, Element]) -> Element:
    if (found := by_id.get(element.required(attribute))) is None:
        raise Fault(f"has an <{element.tag}> that refers to nothing in the file", line=element.line)
    return found


def _instances(
    node: Element, transform: Matrix, by_id: dict[str, Element], budget: Iterator[int], depth: int
) -> Iterator[tuple[Element, Matrix]]:
    """Each `<geometry>` that a node shows, with its transform in the scene."""
    for child in node.children:
        if depth > MAX_DEPTH or next(budget, None) is None:
            raise Fault(f"has more than the limit of {MAX_NODES:,} nodes or {MAX_DEPTH} levels")
        if child.tag in ("matrix", "translate", "rotate", "scale"):
            transform = transform @ _step(child)
    for child in node.children:
        if child.tag == "instance_geometry":
            yield _target(child, "url", by_id), transform
        elif child.tag == "instance_controller":
            raise Fault("has a skinned or morphed mesh", line=child.line)
        elif child.tag in ("node", "instance_node"):
            inner = child if child.tag == "node" else _target(child, "url", by_id)
            yield from _instances(inner, transform, by_id, budget, depth + 1)


def _floats(element: Element) -> Matrix:
    return np.array(element.text.replace(",", ".").split(), np.float64)


def _step(element: Element) -> Matrix:
    values = _floats(element)
    if element.tag == "matrix":
        return values.reshape(4, 4)
    if element.tag == "translate":
        return translation(values.reshape(3))
    if element.tag == "scale":
        return np.diag([*values.reshape(3), 1.0])
    axis = values.reshape(4)[:3]
    return rotation(axis / (np.linalg.norm(axis) or 1.0), math.radians(values[3]))


def _positions(geometry: Element, by_id: dict[str, Element]) -> Matrix:
    vertices = geometry.first("mesh", "vertices")
    for given in vertices.all("input") if vertices else ():
        source = given.attributes.get("semantic") == "POSITION" and _target(given, "source", by_id)
        if source and (array := source.first("float_array")):
            accessor = source.first("technique_common", "accessor")
            stride = int(accessor.attributes.get("stride", "3")) if accessor else 3
            rows = _floats(array).reshape(-1, max(stride, 3))
            return rows[:, :3]
    return np.empty((0, 3))
