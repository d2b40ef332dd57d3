"""A sweep's folder. The process may die between any two writes, and lose only unfinished runs."""

from __future__ import annotations

import dataclasses
import fcntl
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.runs import Files, Run
from unisim_ros.recording.errors import decoding, require_version, writing

FORMAT_VERSION = 1
MANIFEST, JOURNAL, FAILURES, PARTIAL = "sweep.json", "journal.txt", "failures", ".partial"

# Each part of a manifest, and how to say that it differs.
_DIFFERENCES = {
    "grid": "another grid",
    "code": "other code",
    "scenarios": "another scenario",
    "steps": "runs of another length",
}


class Folder:
    """`runs` are the finished ones, by point and seed."""

    def __init__(self, path: Path, journal: BinaryIO) -> None:
        self.path, self._journal = path, journal
        self.runs: dict[tuple[int, int], Run] = {}
        journal.seek(0)
        line = b"\n"
        for line in journal:
            check, _, text = line.rstrip().partition(b" ")
            if check == _checksum(text):  # or it is torn or damaged, and its run is done again
                with decoding(path / JOURNAL):
                    run = Run(**json.loads(text))
                    self.runs[run.point, run.seed] = run
        if not line.endswith(b"\n"):
            self._append(b"\n")

    def recording(self, name: str) -> str:
        """Its path within the folder, or nothing if there is none."""
        return f"{FAILURES}/{name}" if (self.path / FAILURES / name).is_dir() else ""

    def add(self, run: Run, name: str, recording: Files) -> None:
        """The recording first, so that the journal names no run whose recording is not whole."""
        target, partial = self.path / FAILURES / name, self.path / PARTIAL / name
        with writing(target):
            if target.exists():  # from an attempt that never reached the journal
                shutil.rmtree(target)
            if recording:
                partial.mkdir()
                for file, data in recording.items():
                    _write_through(partial / Path(file).name, data)
                target.parent.mkdir(exist_ok=True)
                partial.rename(target)
        text = json.dumps(dataclasses.asdict(run)).encode()
        self._append(_checksum(text) + b" " + text + b"\n")
        self.runs[run.point, run.seed] = run

    def write(self, name: str, data: bytes) -> None:
        """Replaces the file at once."""
        with writing(self.path / name):
            _write_through(self.path / PARTIAL / name, data)
            os.replace(self.path / PARTIAL / name, self.path / name)

    def _append(self, data: bytes) -> None:
        with writing(self.path / JOURNAL):
            self._journal.write(data)
            self._journal.flush()


@contextmanager
def opened(path: Path, manifest: Mapping[str, Any]) -> Iterator[Folder]:
    """Makes the folder, or takes up one that has this manifest. Any other is left untouched."""
    with writing(path):
        if path.exists() and not path.is_dir():
            raise SweepError(f"{path}: is a file, not a folder")
        path.mkdir(parents=True, exist_ok=True)
        _require_own(path, manifest)
        journal = (path / JOURNAL).open("a+b")
    with journal:
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SweepError(f"{path}: another sweep is writing to it now") from None
        except OSError:
            pass  # Some clusters' file systems have no locks.
        _require_own(path, manifest)  # again, for a sweep that has come and gone meanwhile
        with writing(path):
            shutil.rmtree(path / PARTIAL, ignore_errors=True)
            (path / PARTIAL).mkdir()
        try:
            folder = Folder(path, journal)
            text = json.dumps({"format": FORMAT_VERSION, **manifest}, indent=1)
            folder.write(MANIFEST, f"{text}\n".encode())
            yield folder
        finally:
            shutil.rmtree(path / PARTIAL, ignore_errors=True)


def _require_own(path: Path, manifest: Mapping[str, Any]) -> None:
    if not (path / MANIFEST).exists():
        for entry in path.iterdir():
            if entry.name != PARTIAL and (entry.name != JOURNAL or entry.stat().st_size):
                raise SweepError(f"{path}: holds other files, and no sweep; choose a new folder")
        return
    with decoding(path / MANIFEST):
        stored = json.loads((path / MANIFEST).read_bytes())
        require_version(stored["format"], FORMAT_VERSION)
        part = next(
            (p for p in _DIFFERENCES if json.dumps(stored[p]) != json.dumps(manifest[p])), ""
        )
        names = [n for n, version in manifest["code"].items() if stored["code"].get(n) != version]
    if part and (path / JOURNAL).exists() and (path / JOURNAL).stat().st_size:
        which = f" ({', '.join(names)})" if part == "code" and names else ""
        raise SweepError(
            f"{path}: holds a sweep with {_DIFFERENCES[part]}{which}; choose a new folder, or "
            "delete this one to start again"
        )


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _write_through(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
