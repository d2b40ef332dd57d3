"""CSV files of jobs: when each comes in, and the stations at which it is picked and dropped."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from unisim_ros.scenario.formats.csv_rows import cells_of, lines_of
from unisim_ros.scenario.parsing.document import read_text
from unisim_ros.scenario.parsing.errors import Fault, quoted

MAX_JOBS = 100_000
MAX_LINE_LENGTH = 10_000

_DELIMITERS = ",;\t|"
# In the order in which they are preferred.
_TITLES = {
    "time": ("time", "release", "t", "seconds", "timestamp"),
    "pick": ("pick", "from", "pickup", "source", "origin"),
    "drop": ("drop", "to", "dropoff", "destination", "delivery"),
}
_OTHER_UNIT = re.compile(r"[mun]s|msec|(milli|micro|nano)\w*|(m|min|minute|h|hr|hour|day)s?")
_HEADER_WITHIN = 10  # lines, since a title may come first
_FORM = "a row is time, pick, drop"

Columns = dict[str, int]
Lines = list[tuple[int, str]]
IsStation = Callable[[str], bool]


def read_job_list(path: Path, is_station: IsStation) -> Iterator[tuple[int, dict[str, str]]]:
    """Each job's line, and its cells by the names `time`, `pick` and `drop`. Raises `Fault`."""
    # Excel saves in a code page. That matters only in a station's name, which is then unknown.
    lines = list(lines_of(read_text(path, errors="replace"), MAX_LINE_LENGTH, MAX_JOBS))
    start, delimiter, columns = _header(lines, is_station) or _no_header(lines)
    width = len(cells_of(lines[start - 1][1], delimiter)) if start else len(columns)
    body = _without_comments(lines[start:], delimiter, columns, is_station)
    if not body:
        raise Fault(f"has no jobs; {_FORM}")
    if len(body) > MAX_JOBS:
        raise Fault(f"has more rows than the limit of {MAX_JOBS:,}")
    commas = delimiter != "," and any(re.search(r"\d,\d", line) for _, line in body)
    for number, line in body:
        cells = cells_of(line, delimiter)
        if not max(columns.values()) < len(cells) <= width:
            raise Fault(f"has {len(cells)} values, where {width} are expected", line=number)
        job = {name: cells[place] for name, place in columns.items()}
        if commas and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", job.get("time", "")):
            raise Fault(f"time {job['time']} is unclear beside decimal commas", line=number)
        # With three digits after it, a comma could as well separate thousands.
        if re.fullmatch(r"\d+,(\d{1,2}|\d{4,})|0,\d+", job.get("time", "")):
            job["time"] = job["time"].replace(",", ".")
        if clock := re.fullmatch(r"(\d{1,5}):([0-5]\d):([0-5]\d(?:[.,]\d+)?)", job.get("time", "")):
            seconds = float(clock[3].replace(",", "."))
            job["time"] = str(3600 * int(clock[1]) + 60 * int(clock[2]) + seconds)
        yield number, job


def _without_comments(
    lines: Lines, delimiter: str, columns: Columns, is_station: IsStation
) -> Lines:
    """A cell can begin with # too: a station, an order's number, or an error such as #N/A."""
    first = next((name for name, place in columns.items() if place == 0), None)
    rows, numbered = [], []
    for number, line in lines:
        if line.startswith("#") and not re.match(rf"#[A-Z/0#]+[!?]?{re.escape(delimiter)}", line):
            cells = cells_of(line, delimiter)
            if first is None and re.match(r"#\w", line) and len(cells) > max(columns.values()):
                numbered.append(number)
            elif first not in ("pick", "drop") or not is_station(cells[0]):
                continue
        rows.append((number, line))
    if 0 < len(numbered) < len(rows):
        cause = "could be a job or a comment; remove the # from a job, or put a space after it"
        raise Fault(cause, line=numbered[0])
    return rows


def _header(lines: Lines, is_station: IsStation) -> tuple[int, str, Columns] | None:
    """Where the jobs begin, the delimiter and the columns."""
    for index, (number, line) in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in _DELIMITERS:
            cells = cells_of(line, delimiter)
            places = _titled(cells)
            if "pick" not in places or "drop" not in places:
                continue
            ends = [cells[places[name][0]] for name in ("pick", "drop")]
            if any(re.search(r"\d", end) for end in ends):
                continue
            if "time" in places or not _is_job(cells, ends, is_station):
                return index + 1, delimiter, _columns(cells, places, number)
    return None


def _is_job(cells: list[str], ends: list[str], is_station: IsStation) -> bool:
    """Stations can be named like titles, as `pick A` and `drop B` are."""
    named = [end.lower() for end in ends] != ["pick", "drop"] and all(map(is_station, ends))
    return named or bool(re.search(r"\d", cells[0]))


def _columns(cells: list[str], places: dict[str, list[int]], number: int) -> Columns:
    for name, fitting in places.items():
        if len(fitting) > 1:
            both = " and ".join(quoted(cells[place]) for place in fitting[:2])
            cause = f'has both {both}; give the title "{name}" to the right column alone'
            raise Fault(cause, line=number)
    if "time" in places:
        title = cells[places["time"][0]]
        if ":" not in title and any(map(_OTHER_UNIT.fullmatch, _words(title))):
            raise Fault(f"must have times in seconds, but has {quoted(title)}", line=number)
    elif len(cells) > len(places):
        raise Fault('has more columns than pick and drop, but no "time"', line=number)
    return {name: place for name, (place,) in places.items()}


def _words(title: str) -> set[str]:
    """Those of `pick_station`, `Pick station` and `PickStation` are the same."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)}


def _titled(cells: list[str]) -> dict[str, list[int]]:
    """The columns that fit each name best: one with the title `pick` before `pick time`."""
    plain = [cell.strip("# ").lower() for cell in cells]
    places: dict[str, list[int]] = {}
    for name, titles in _TITLES.items():
        if title := next((title for title in titles if title in plain), None):
            places[name] = [place for place, cell in enumerate(plain) if cell == title]
    for name, titles in _TITLES.items():
        taken = {place for fitting in places.values() for place in fitting}
        free = (place for place in range(len(cells)) if place not in taken)
        if fitting := [place for place in free if _words(cells[place]).intersection(titles)]:
            places.setdefault(name, fitting)
    return places


def _no_header(lines: Lines) -> tuple[int, str, Columns]:
    number, line = next((each for each in lines if not each[1].startswith("#")), (0, ""))
    if not line:
        raise Fault(f"has no jobs; {_FORM}")
    for names in (("time", "pick", "drop"), ("pick", "drop")):
        for delimiter in _DELIMITERS[::-1]:
            if len(cells_of(line, delimiter)) == len(names):
                return 0, delimiter, {name: place for place, name in enumerate(names)}
    raise Fault(f"is neither a header that names pick and drop, nor a job; {_FORM}", line=number)
