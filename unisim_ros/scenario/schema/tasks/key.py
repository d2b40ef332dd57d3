"""The scenario's `tasks`: stations, and the jobs that robots carry out between them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unisim_ros.scenario.formats.job_lists import MAX_JOBS, read_job_list
from unisim_ros.scenario.parsing.document import existing_file
from unisim_ros.scenario.parsing.errors import (
    Fault,
    inside,
    line_of,
    position,
    quoted,
    reading,
    shown,
    suggestion,
)
from unisim_ros.scenario.parsing.keys import Deferred, Key, key, keys_of, read_keys, write_keys
from unisim_ros.scenario.parsing.names import MAX_NAME_LENGTH
from unisim_ros.scenario.parsing.values import (
    ANY_NUMBER,
    NOT_NEGATIVE,
    POINT,
    Choice,
    FileName,
    Integer,
    Kind,
    Number,
    Rows,
    as_list,
    truth,
)
from unisim_ros.scenario.schema.footprint import Points

MAX_STATIONS = 10_000
MAX_PARKING = 100_000
ENDLESS, NONE = "endless", "none"

_CAPACITY = Integer(1, 1000)
_LOAD_TIME = Number(0, 86_400)


class _StationName(Kind):
    def read(self, value: Any) -> str:
        text = str(value) if type(value) is int else value
        if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_NAME_LENGTH:
            raise Fault(f"must be text of 1 to {MAX_NAME_LENGTH} characters, got {shown(value)}")
        name = " ".join(unicodedata.normalize("NFC", text).split())
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise Fault(f"must be printable text, got {shown(value)}")
        return name

    def describe(self) -> str:
        return "text"


_NAME = _StationName()


@dataclass(frozen=True)
class Station:
    name: str = key(_NAME, "", "Unique name.", "required")
    x: float = key(ANY_NUMBER, 0.0, "Where a robot stands to load, m.", "required")
    y: float = key(ANY_NUMBER, 0.0, "Where a robot stands to load, m.", "required")
    role: str = key(
        Choice("pick", "drop", "both"), "both", "Whether jobs begin here, end here, or both."
    )
    load_time: float = key(_LOAD_TIME, 0.0, "Time to load or unload, s.", "that of `tasks`")
    capacity: int = key(_CAPACITY, 1, "Robots that it serves at once.", "that of `tasks`")
    where: str = field(default="station", compare=False)
    """File, line and key, to begin a message with."""

    def to_dict(self) -> dict[str, Any]:
        return write_keys(self)


@dataclass(frozen=True)
class Job:
    time: float = key(NOT_NEGATIVE, 0.0, "When it comes in, s.")
    pick: str = key(_NAME, "", "The station at which it is loaded.", "required")
    drop: str = key(_NAME, "", "The station at which it is unloaded.", "required")

    def to_dict(self) -> dict[str, Any]:
        return write_keys(self)


class _Jobs(Deferred):
    def write(self, value: Any) -> Any:
        return value if isinstance(value, str) else super().write(value)


@dataclass(frozen=True)
class Tasks:
    """Without stations, a task is to reach a random goal."""

    stations: tuple[Station, ...] = key(Deferred("list"), (), "Where robots load and unload.")
    load_time: float = key(_LOAD_TIME, 0.0, "Default time to load or unload, s.")
    capacity: int = key(_CAPACITY, 1, "Default number of robots that a station serves at once.")
    jobs: str | tuple[Job, ...] = key(
        _Jobs("`endless`, `none`, list"), ENDLESS, "Where jobs come from; see [Jobs](#jobs)."
    )
    rate: float | None = key(
        Number(0, 1e6, above=True), None, "Random jobs come in at this rate, per hour."
    )
    parking: Points | None = key(
        Rows(POINT, 1, MAX_PARKING),
        None,
        "Where idle robots stand, m.",
        "places out of the way",
    )

    def to_dict(self) -> dict[str, Any]:
        return write_keys(self)

    @property
    def drops(self) -> list[int]:
        """The indices of the stations at which a random job can end."""
        return [k for k, station in enumerate(self.stations) if station.role != "pick"]

    @property
    def picks(self) -> list[int]:
        """Those at which one can begin, which leaves it another to end at."""
        drops = self.drops
        return [k for k, s in enumerate(self.stations) if s.role != "drop" and drops != [k]]


TASK_KEYS = {
    **keys_of(Tasks),
    "file": Key(FileName(), None, "A CSV file of jobs, in place of the list."),
}


def read_tasks(value: Any, folder: Path, source: str) -> Tasks | None:
    if (wanted := False if value is None else truth(value)) is not None:
        return Tasks() if wanted else None
    if not isinstance(value, Mapping):
        raise Fault(f"must be true, for endless random goals, or a mapping, got {shown(value)}")
    given = {name: item for name, item in read_keys(TASK_KEYS, value).items() if item is not None}
    with inside(value, "stations"):
        stations = _read_stations(given.pop("stations", ()), given, source)
    for name in ("load_time", "capacity", "rate", "file", "parking"):
        if not stations and given.get(name) not in (None, TASK_KEYS[name].default):
            raise Fault('needs "stations"').under(value, name)
    if "file" in given and "jobs" in given:
        raise Fault("cannot be given together with jobs").under(value, "file")
    names = _Names(stations)
    if "file" in given:
        with inside(value, "file"):
            given["jobs"] = _read_file(existing_file(given.pop("file"), folder), names)
    elif "jobs" in given:
        with inside(value, "jobs"):
            given["jobs"] = _read_jobs(given["jobs"], names)
    tasks = Tasks(stations=stations, **given)
    if tasks.rate is not None and tasks.jobs != ENDLESS:
        raise Fault("is for random jobs, so leave out jobs and file").under(value, "rate")
    if stations and tasks.jobs == ENDLESS and not (tasks.picks and tasks.drops):
        cause = "need one at which jobs can begin, and another at which they can end"
        raise Fault(cause).under(value, "stations")
    return tasks


def _read_stations(value: Any, shared: Mapping[str, Any], source: str) -> tuple[Station, ...]:
    items = as_list(value, "a list of mappings such as {name: dock, x: 1, y: 2}")
    if len(items) > MAX_STATIONS:
        raise Fault(f"has {len(items):,} entries, above the limit of {MAX_STATIONS:,}")
    defaults = {name: shared[name] for name in ("load_time", "capacity") if name in shared}
    stations: dict[str, Station] = {}
    for index, item in enumerate(items):
        with inside(items, index):
            given = read_keys(keys_of(Station), item)
            _require(given, "name", "x", "y")
            if (name := given["name"]) in stations:
                raise Fault(f"{quoted(name)} is already that of a station").under(item, "name")
        where = f"{position(source, line_of(items, index))}: tasks.stations[{index}] ({name})"
        stations[name] = Station(**{**defaults, **given}, where=where)
    return tuple(stations.values())


def _require(given: Mapping[str, Any], *names: str) -> None:
    if missing := [quoted(name) for name in names if name not in given]:
        raise Fault(f"needs {' and '.join(missing)}")


class _Names:
    """Finds the stations of jobs. A spreadsheet may have changed the case of a name."""

    def __init__(self, stations: Iterable[Station]) -> None:
        self._exact = {station.name: station for station in stations}
        self._folded: dict[str, Station | None] = {}
        for name, station in self._exact.items():
            self._folded[name.casefold()] = None if name.casefold() in self._folded else station

    def has(self, name: str) -> bool:
        return name.casefold() in self._folded

    def job(self, written: Any) -> Job:
        given = read_keys(keys_of(Job), written)
        _require(given, "pick", "drop")
        for role in ("pick", "drop"):
            with inside(written, role):
                given[role] = self._station(given[role], role)
        job = Job(**given)
        if job.pick == job.drop:
            raise Fault(f"must differ from pick, got {quoted(job.drop)}").under(written, "drop")
        return job

    def _station(self, name: str, role: str) -> str:
        station = self._exact.get(name) or self._folded.get(name.casefold())
        if station is None:
            advice = suggestion(name, list(self._exact)[:1000])
            if "\N{REPLACEMENT CHARACTER}" in name:
                advice = "; save the file as UTF-8"
            raise Fault(f"names {quoted(name)}, but there is no such station{advice}")
        if station.role not in (role, "both"):
            raise Fault(f"names {quoted(name)}, whose role is {station.role}")
        return station.name


def _read_jobs(value: Any, names: _Names) -> str | tuple[Job, ...]:
    if isinstance(value, str):
        if value.lower().endswith(".csv"):
            raise Fault(f'takes no file; write "file: {value[:100]}" in its place')
        return Choice(ENDLESS, NONE).read(value)
    items, jobs = as_list(value, "endless, none or a list of jobs"), []
    if not 0 < len(items) <= MAX_JOBS:
        raise Fault(f"must have 1 to {MAX_JOBS:,} entries, got {len(items):,}")
    for index, item in enumerate(items):
        with inside(items, index):
            jobs.append(names.job(item))
    return tuple(jobs)


def _read_file(path: Path, names: _Names) -> tuple[Job, ...]:
    jobs = []
    with reading(str(path)):
        for line, cells in read_job_list(path, names.has):
            try:
                jobs.append(names.job(cells))
            except Fault as fault:
                fault.line = line
                raise
    return tuple(jobs)
