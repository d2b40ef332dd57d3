"""The errors of reading and writing bags and snapshot files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unisim_ros.engine import NewerSnapshot


class RecordingError(ValueError):
    """A bag or a snapshot file cannot be read or written. The message says which, and why."""


class NewerFormat(ValueError):
    """Something stored, named by the message, comes from a later release."""


class TooLarge(ValueError):
    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"{what} is larger than the limit of {limit:,} bytes")


_NOT_OF_THE_FILE = (RecordingError, ImportError, MemoryError)


def user_path(path: str | os.PathLike[str]) -> Path:
    """No shell has expanded `~` in `record:=~/run` or in a service request."""
    return Path(os.path.expanduser(path))


def require_version(version: object, known: int) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version is {version!r}")
    if version > known:
        raise NewerFormat(f"format version {version} (this release reads up to {known})")


class decoding:
    """Blames any failure of a `with` block on the file `source`.

    Damaged bytes fail in too many ways to list: in struct, zlib, zstd, SQLite, JSON and NumPy.
    Each step of a replay enters several such blocks, for which a generator would be too slow.
    """

    def __init__(self, source: object) -> None:
        self._source = source

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Exception) or isinstance(error, _NOT_OF_THE_FILE):
            return
        source = self._source
        if isinstance(error, NewerFormat | NewerSnapshot):
            needed = error.args[0]
            raise RecordingError(f"{source}: needs a newer unisim_ros for {needed}") from None
        if isinstance(error, TooLarge):
            raise RecordingError(f"{source}: {error}") from None
        if isinstance(error, OSError) and error.strerror:
            raise RecordingError(f"{source}: cannot be read: {error.strerror}") from None
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = cause.removeprefix("the snapshot is damaged: ")
        raise RecordingError(f"{source}: is damaged: {cause or type(error).__name__}") from error


@contextmanager
def writing(target: object) -> Iterator[None]:
    try:
        yield
    except (OSError, TooLarge) as error:
        cause = getattr(error, "strerror", None) or error
        raise RecordingError(f"{target}: cannot be written: {cause}") from None
