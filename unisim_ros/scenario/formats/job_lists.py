"""CSV files of jobs: when each comes in, and the stations at which it is picked and dropped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from unisim_ros.scenario.formats.csv_rows import cells_of, lines_of
from unisim_ros.scenario.parsing.document import read_text
from unisim_ros.scenario.parsing.errors import Fault, quoted

MAX_JOBS = 100_000
MAX_LINE_LENGTH = 10_000

_DELIMITERS = ",;\t|"
_TITLES = {
    "time": {"time", "release", "t", "seconds"},
    "pick": {"pick", "pickup", "from", "source", "origin"},
    "drop": {"drop", "dropoff", "to", "destination", "delivery"},
}
_OTHER_UNITS = {"ms", "min", "mins", "minutes", "h", "hours"}
_HEADER_WITHIN = 10  # lines, since a title may come first
_FORM = "a row is time, pick, drop"

Columns = dict[str, int]


def read_job_list(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each job's line, and its cells by the names `time`, `pick` and `drop`. Raises `Fault`."""
    # Excel saves in a code page. That matters only in a station's name, which is then unknown.
    lines = list(lines_of(read_text(path, errors="replace"), MAX_LINE_LENGTH, MAX_JOBS))
    start, delimiter, columns = _header(lines) or _no_header(lines)
    width = len(cells_of(lines[start - 1][1], delimiter)) if start else len(columns)
    body = [(number, line) for number, line in lines[start:] if not _is_comment(line, delimiter)]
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
        if clock := re.fullmatch(r"(\d{1,5}):([0-5]\d):([0-5]\d)", job.get("time", "")):
            job["time"] = str(3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3]))
        yield number, job


def _is_comment(line: str, delimiter: str) -> bool:
    """A spreadsheet's error, such as #N/A, is a wrong cell and no comment."""
    return line.startswith("#") and not re.match(rf"#[A-Z/0#]+[!?]?{re.escape(delimiter)}", line)


def _header(lines: list[tuple[int, str]]) -> tuple[int, str, Columns] | None:
    """Where the jobs begin, the delimiter and the columns."""
    for index, (number, line) in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in _DELIMITERS:
            cells = cells_of(line.lower(), delimiter)
            if any(re.search(r"\d", cell) for cell in cells):
                continue
            columns = _titled(cells)
            if "pick" in columns and "drop" in columns:
                if "time" in columns and _words(title := cells[columns["time"]]) & _OTHER_UNITS:
                    raise Fault(f"must have times in seconds, but has {quoted(title)}", line=number)
                if "time" not in columns and len(cells) > len(columns):
                    raise Fault('has more columns than pick and drop, but no "time"', line=number)
                return index + 1, delimiter, columns
    return None


def _words(cell: str) -> set[str]:
    return set(re.findall(r"[a-z]+", cell))


def _titled(cells: list[str]) -> Columns:
    """A title that is only the word comes before one that has it, as `pick` before `pick time`."""
    columns: Columns = {}
    for exact in (True, False):
        for name, titles in _TITLES.items():
            for place, cell in enumerate(cells):
                fits = cell.strip("# ") in titles if exact else _words(cell) & titles
                if fits and place not in columns.values():
                    columns.setdefault(name, place)
    return columns


def _no_header(lines: list[tuple[int, str]]) -> tuple[int, str, Columns]:
    number, line = next((each for each in lines if not each[1].startswith("#")), (0, ""))
    if not line:
        raise Fault(f"has no jobs; {_FORM}")
    for names in (("time", "pick", "drop"), ("pick", "drop")):
        for delimiter in _DELIMITERS[::-1]:
            if len(cells_of(line, delimiter)) == len(names):
                return 0, delimiter, {name: place for place, name in enumerate(names)}
    raise Fault(f"is neither a header that names pick and drop, nor a job; {_FORM}", line=number)
