"""A sweep's output folder. If the process is killed, only its unfinished runs are lost."""

from __future__ import annotations

import dataclasses
import fcntl
import hashlib
import json
import os
import re
import shutil
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from unisim_ros.learning.sweep.errors import SweepError
from unisim_ros.learning.sweep.runs import Result, Run
from unisim_ros.learning.sweep.sources import Sources
from unisim_ros.learning.sweep.throughput import PICTURE
from unisim_ros.recording.errors import decoding, require_version, writing
from unisim_ros.recording.outputs import OutputKind, head

FORMAT_VERSION = 1
MANIFEST, JOURNAL, FAILURES, PARTIAL = "sweep.json", "journal.txt", "failures", ".partial"
EARLIER = "arithmetic_"  # and a version: the subfolder with the runs of an earlier release
DIGESTS = ".digests.json"  # in a failure's folder, of the files beside the recording
TABLE, RUNS, RANKING = "table.csv", "runs.csv", "ranking.csv"

# Each part of a manifest, and how to say that it differs.
_DIFFERENCES = {
    "grid": "another grid",
    "code": "other code",
    "scenarios": "another scenario",
    "steps": "runs of another length",
}


# Each table's first columns, after those of the grid, for a folder that has no digests of them.
_TABLE_START = re.compile(
    rb"(point,.*,)?(runs,errors,collided,|seed,steps,collisions,|rank,entrant,driver,)"
)
_MIXED = "several"  # in place of a digest
_OF_PLANNERS = ("metrics", "warnings")  # fields of a run that other sweeps' journals lack


class Folder:
    """`runs` are the finished ones, by point and seed. `sources`, if known, are their plugins'."""

    def __init__(self, path: Path, journal: BinaryIO, manifest: Mapping[str, Any]) -> None:
        self.path, self._journal, self._manifest = path, journal, manifest
        self.runs: dict[tuple[int, int], Run] = {}
        self.sources: Sources | None = {}
        self._outdated = 0  # bytes at the journal's start, whose runs do not count
        self._tables: list[str] | None = []  # the digest of each table that was ever written
        self._table = OutputKind("a table as this sweep wrote it", self._is_own_table)
        size = journal.seek(0, os.SEEK_END)
        if (path / MANIFEST).exists():
            with decoding(path / MANIFEST):
                stored = json.loads((path / MANIFEST).read_bytes())
                self._outdated = max(0, min(int(stored.get("outdated", 0)), size))
                if size:
                    self.sources = dict(stored["sources"]) if "sources" in stored else None
                self._tables = list(stored["tables"]) if "tables" in stored else None
        tables = [path / name for name in (TABLE, RUNS, RANKING)]
        for table in tables:
            self._table.check(table)
        if self._tables is None:
            self._tables = [_digest(table.read_bytes()) for table in tables if table.is_file()]
        journal.seek(self._outdated)
        line = b"\n"
        for line in journal:
            check, _, text = line.rstrip().partition(b" ")
            if check == _checksum(text):  # or it is torn or damaged, and its run is done again
                with decoding(path / JOURNAL):
                    run = Run(**json.loads(text))
                    self.runs[run.point, run.seed] = run
        if not line.endswith(b"\n"):
            self._append(b"\n")
        self._write_manifest()

    def remove_failures(self, names: Iterable[str]) -> None:
        """Removes none of them, unless all are as the sweep wrote them."""
        for name in (present := [name for name in names if self.recording(name)]):
            self.check_recording(name)
        for name in present:
            with writing(self.path / FAILURES / name):
                shutil.rmtree(self.path / FAILURES / name)

    def forget_runs(self) -> None:
        """The tables go too, so that none outlives the runs that it counted."""
        for name in (TABLE, RUNS, RANKING):
            with writing(self.path / name):
                (self.path / name).unlink(missing_ok=True)
        self.runs, self.sources = {}, {}
        self._outdated = self._journal.seek(0, os.SEEK_END)
        self._write_manifest()

    def recording(self, name: str) -> str:
        """Its path within the folder, or nothing if there is none."""
        return f"{FAILURES}/{name}" if (self.path / FAILURES / name).is_dir() else ""

    def check_recording(self, name: str) -> None:
        """Raises unless the run can replace what an earlier attempt has left of its recording."""
        target = self.path / FAILURES / name
        digests = {}
        if (target / DIGESTS).is_file():
            with decoding(target / DIGESTS):
                digests = dict(json.loads((target / DIGESTS).read_bytes()))
        with writing(target):
            for file in target.iterdir() if target.exists() else ():
                if file.name in (DIGESTS, *_recording_files(name)):
                    continue
                if file.name not in digests or digests[file.name] != _digest(file.read_bytes()):
                    raise SweepError(
                        f"{file}: is no part of the recording that the sweep must replace; "
                        "move it, or choose a new folder"
                    )

    def add(self, result: Result, name: str) -> None:
        """The journal comes last, so that it names no run whose recording or sources are lost."""
        run, target, partial = result.run, self.path / FAILURES / name, self.path / PARTIAL / name
        self._add_sources(result.sources)
        self.check_recording(name)
        with writing(target):
            if target.exists():
                shutil.rmtree(target)
            if result.recording:
                partial.mkdir()
                for file, data in result.recording.items():
                    _write_through(partial / Path(file).name, data)
                others = result.recording.keys() - _recording_files(name)
                if digests := {file: _digest(result.recording[file]) for file in sorted(others)}:
                    _write_through(partial / DIGESTS, json.dumps(digests).encode())
                for script in partial.glob("*.sh"):
                    script.chmod(script.stat().st_mode | 0o111)
                target.parent.mkdir(exist_ok=True)
                partial.rename(target)
        fields = dataclasses.asdict(run).items()
        text = json.dumps({k: v for k, v in fields if v or k not in _OF_PLANNERS}).encode()
        self._append(_checksum(text) + b" " + text + b"\n")
        self.runs[run.point, run.seed] = run

    def write_table(self, name: str, data: bytes) -> None:
        if (digest := _digest(data)) not in (known := self._tables or []):
            self._tables = [*known, digest]
            self._write_manifest()
        with self._table.replacing(self.path / name) as draft:
            draft.write_bytes(data)

    def _is_own_table(self, path: Path) -> bool:
        if self._tables is None:
            return bool(_TABLE_START.match(head(path)))
        return _digest(path.read_bytes()) in self._tables

    def _add_sources(self, found: Sources) -> None:
        known = self.sources or {}
        news = {n: d for n, d in found.items() if known.get(n) not in (d, _MIXED)}
        mixed = [name for name in news if name in known]
        if mixed:
            warnings.warn(f"{mixed[0]} is not the same in all runs of the sweep", stacklevel=4)
        if news:
            self.sources = {**known, **news, **dict.fromkeys(mixed, _MIXED)}
            self._write_manifest()

    def _write_manifest(self) -> None:
        more: dict[str, Any] = {} if self.sources is None else {"sources": self.sources}
        more["tables"] = self._tables
        more |= {"outdated": self._outdated} if self._outdated else {}
        text = json.dumps({"format": FORMAT_VERSION, **self._manifest, **more}, indent=1)
        with writing(self.path / MANIFEST):
            _replace(self.path / MANIFEST, f"{text}\n".encode(), self.path / PARTIAL)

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
        if not _earlier_arithmetic(path, manifest):
            _require_own(path, manifest)
        journal = (path / JOURNAL).open("a+b")
    with journal:
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SweepError(f"{path}: another sweep is writing to it now") from None
        except OSError:
            pass  # Some clusters' file systems have no locks.
        # Again, for a sweep that has come and gone meanwhile.
        if not (earlier := _earlier_arithmetic(path, manifest)):
            _require_own(path, manifest)
        with writing(path):
            shutil.rmtree(path / PARTIAL, ignore_errors=True)
            (path / PARTIAL).mkdir()
        try:
            if earlier:
                with writing(path):
                    _set_aside(path, path / f"{EARLIER}{earlier}", journal, manifest)
            yield Folder(path, journal, manifest)
        finally:
            shutil.rmtree(path / PARTIAL, ignore_errors=True)


def _earlier_arithmetic(path: Path, manifest: Mapping[str, Any]) -> int | None:
    """Its version, if the folder holds this same sweep as an earlier arithmetic ran it."""
    if not (path / MANIFEST).exists():
        return None
    with decoding(path / MANIFEST):
        stored = json.loads((path / MANIFEST).read_bytes())
        require_version(stored["format"], FORMAT_VERSION)
        theirs, ours = (_arithmetic(each["code"]) for each in (stored, manifest))
        stored["code"]["unisim_ros"] = manifest["code"]["unisim_ros"]
        return None if theirs >= ours or _difference(stored, manifest) else theirs


def _set_aside(path: Path, aside: Path, journal: BinaryIO, manifest: Mapping[str, Any]) -> None:
    """Moves the folder's runs into `aside`, since they must not be mixed with new ones.

    The journal holds the lock, so it is copied and emptied. The manifest changes last, so a move
    that was cut short is resumed.
    """
    names = (TABLE, RUNS, RANKING, PICTURE, FAILURES)
    moved = [name for name in names if (path / name).exists()]
    copied = {name: data for name in (JOURNAL, MANIFEST) if (data := (path / name).read_bytes())}
    for name in (*moved, *copied):
        there = aside / name
        if there.exists() and not (there.is_file() and there.read_bytes() == copied.get(name)):
            raise SweepError(f"{there}: is in the way of the earlier runs; move it")
    aside.mkdir(exist_ok=True)
    for name in moved:
        (path / name).rename(aside / name)
    for name, data in copied.items():
        _replace(aside / name, data, path / PARTIAL)
    journal.truncate(0)
    fresh = json.dumps({"format": FORMAT_VERSION, **manifest})
    _replace(path / MANIFEST, fresh.encode(), path / PARTIAL)
    warnings.warn(
        f"{path}: its runs come from a release in which agents moved differently, so all are done "
        f"again; the earlier results are now in {aside}",
        stacklevel=6,
    )


def _arithmetic(code: Mapping[str, str]) -> int:
    return int(code["unisim_ros"].rpartition(" ")[2])


def _difference(stored: Mapping[str, Any], manifest: Mapping[str, Any]) -> str:
    """The first part in which two manifests differ, if any."""
    return next((p for p in _DIFFERENCES if json.dumps(stored[p]) != json.dumps(manifest[p])), "")


def _require_own(path: Path, manifest: Mapping[str, Any]) -> None:
    if not (path / MANIFEST).exists():
        for entry in path.iterdir():
            if not _is_leftover(entry):
                raise SweepError(f"{path}: holds other files, and no sweep; choose a new folder")
        return
    with decoding(path / MANIFEST):
        stored = json.loads((path / MANIFEST).read_bytes())
        require_version(stored["format"], FORMAT_VERSION)
        part = _difference(stored, manifest)
        code = {**dict.fromkeys(stored["code"]), **manifest["code"]}
        names = [name for name, version in code.items() if stored["code"].get(name) != version]
    if part and (path / JOURNAL).exists() and (path / JOURNAL).stat().st_size:
        which = f" ({', '.join(names)})" if part == "code" and names else ""
        raise SweepError(
            f"{path}: holds a sweep with {_DIFFERENCES[part]}{which}; choose a new folder, or "
            "delete this one to start again"
        )


def _is_leftover(entry: Path) -> bool:
    """Of a sweep that died before it had written its manifest."""
    if entry.name == PARTIAL and entry.is_dir():
        return all(file.name == MANIFEST for file in entry.iterdir())
    return entry.name == JOURNAL and not entry.stat().st_size


def _recording_files(name: str) -> set[str]:
    return {"metadata.yaml", f"{name}_0.mcap"}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)


def _write_through(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _replace(path: Path, data: bytes, drafts: Path) -> None:
    """The whole file or nothing."""
    _write_through(drafts / path.name, data)
    os.replace(drafts / path.name, path)
