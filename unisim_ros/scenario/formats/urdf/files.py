"""Reads a URDF's file, through xacro if it needs that, and its collision meshes."""

from __future__ import annotations

import os
import threading
from functools import cache, cached_property, lru_cache
from pathlib import Path

from unisim_ros.scenario.formats.urdf.elements import parse_xml
from unisim_ros.scenario.formats.urdf.locations import locate, read_bytes
from unisim_ros.scenario.formats.urdf.meshes import read_vertices
from unisim_ros.scenario.formats.urdf.model import MAX_URDF_BYTES, Urdf
from unisim_ros.scenario.formats.urdf.outline import Outline, outline_of
from unisim_ros.scenario.formats.urdf.transforms import Matrix
from unisim_ros.scenario.parsing.document import decoded
from unisim_ros.scenario.parsing.errors import Fault, reading

Arguments = tuple[tuple[str, str], ...]

_XACRO = threading.Lock()  # it keeps its state in globals


class UrdfFile:
    """A file as it was read. It knows the other files that went into it."""

    def __init__(self, path: Path, arguments: Arguments | None) -> None:
        self._path = path
        self._stamps = {path: _stamp(path)}
        source = str(path)
        with reading(source):
            text = decoded(read_bytes(path, MAX_URDF_BYTES))
            if arguments is not None or ".xacro" in map(str.lower, path.suffixes):
                parse_xml(text)  # for its limits, and for messages with lines
                text, source = self._expand(arguments or ()), f"{path} after xacro"
        self.urdf = Urdf.parse(text, source)

    @cached_property
    def outline(self) -> Outline | None:
        """Reads the collision meshes. Raises `ScenarioError`."""
        with reading(self.urdf.source):
            return outline_of(self.urdf.tree, cache(self._vertices))

    def is_current(self) -> bool:
        return all(_stamp(path) == stamp for path, stamp in list(self._stamps.items()))

    def _vertices(self, name: str) -> Matrix:
        path = locate(name, self._path.parent)
        self._stamps[path] = _stamp(path)
        return read_vertices(path)

    def _expand(self, arguments: Arguments) -> str:
        try:
            import xacro
        except ImportError:
            raise Fault(
                "needs xacro, which is not installed or sourced; install ros-$ROS_DISTRO-xacro, "
                "or without ROS run `pip install xacro`"
            ) from None
        with _XACRO:
            xacro.all_includes.clear()
            try:
                document = xacro.process_file(str(self._path), mappings=dict(arguments))
            except Exception as error:  # it evaluates Python, so any kind can come
                inner = [name for name in xacro.filestack or () if name][1:]
                where = f" in {inner[-1]}" if inner else ""
                cause = " ".join(str(error).split())[:1000] or type(error).__name__
                if "PackageNotFoundError" in cause or "ament_index" in cause:
                    cause += "; source the workspace that has the package"
                raise Fault(f"xacro failed{where}: {cause}") from None
            self._stamps |= {Path(name): _stamp(Path(name)) for name in xacro.all_includes}
        # Without xacro's banner, which holds the file's path.
        return f'<?xml version="1.0"?>\n{document.documentElement.toprettyxml(indent="  ")}'


def _stamp(path: Path) -> object:
    """What changes with a file. A small one may be rewritten within one tick of the clock."""
    try:
        status = os.stat(path)
        small = status.st_size < 2**20 and hash(path.read_bytes())
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, small


@lru_cache(maxsize=32)
def _last_read(*_: object) -> list[UrdfFile]:
    return []


def read_urdf(path: Path, arguments: Arguments | None) -> UrdfFile:
    """Reads it again only if it, a file that went into it, or the environment has changed."""
    path = Path(os.path.abspath(path))
    last = _last_read(path, arguments, frozenset(os.environ.items()))
    if not (last and last[0].is_current()):
        last[:] = [UrdfFile(path, arguments)]
    return last[0]
