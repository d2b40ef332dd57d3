"""Finds and reads the files that are named by a path, a `file://` URI or a `package://` URI."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from unisim_ros.scenario.parsing.document import named_file
from unisim_ros.scenario.parsing.errors import Fault, quoted

_IN_PACKAGE = re.compile(
    r"(?:package://|model://|(?:file://)?\$\(find )([^/)]+)\)?/(.*)", re.DOTALL
)
_PACKAGE_NAME = re.compile(rb"<name>\s*([^<\s]+)\s*</name>")


def locate(name: str, folder: Path) -> Path:
    """The file that a document in `folder` means by `name`. Raises `Fault` if there is none."""
    if match := _IN_PACKAGE.fullmatch(name):
        paths = [each / match[2].lstrip("/") for each in _package_folders(match[1], folder)]
        if not paths:
            package = quoted(match[1])
            raise Fault(f"is in the package {package}, which is not found in any sourced workspace")
    elif name.startswith("file://"):
        paths = [folder / name.removeprefix("file://").removeprefix("localhost")]
    elif "://" in name:
        raise Fault("is not a path, nor a package:// or file:// URI")
    else:
        paths = [named_file(name, folder)]
    for path in (*paths, *(Path(unquote(str(path))) for path in paths)):
        if os.path.isfile(path):
            return path
    raise Fault(f"is not found: there is no file {paths[0]}")


def sample_robot(name: str) -> Path | None:
    """The URDF of that bare name that comes with this package, if there is one."""
    installed = map(Path, sys.modules[__name__.partition(".")[0]].__path__)
    checkout = Path(__file__).resolve().parents[4] / "config"
    files = (folder / "robots" / f"{name}.urdf" for folder in (*installed, checkout))
    return next(filter(os.path.isfile, files), None) if name.isidentifier() else None


def _package_folders(package: str, folder: Path) -> Iterator[Path]:
    """As installed, then as a source folder that holds `folder` or lies beside one that does."""
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        if prefix and os.path.isdir(share := Path(prefix, "share", package)):
            yield share
    start = Path(os.path.abspath(folder))
    for parent in (start, *start.parents):
        with suppress(Fault):
            named = _PACKAGE_NAME.search(read_bytes(parent / "package.xml", 2**20))
            if named and named[1].decode(errors="replace") == package:
                yield parent
        if os.path.isdir(parent / package):
            yield parent / package


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with open(path, "rb") as file:
            large = os.fstat(file.fileno()).st_size > most
            data = b"" if large else file.read(most)
    except OSError as error:
        raise Fault(f"cannot be read: {error.strerror}") from None
    if large:
        raise Fault(f"is larger than the limit of {most >> 20} MiB")
    return data
