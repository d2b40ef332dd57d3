"""CSV files of centre lines: x, y, and the widths to the right and to the left, in metres."""

from __future__ import annotations

import re
from pathlib import Path

from unisim_ros.scenario.formats.csv_rows import cells_of, lines_of
from unisim_ros.scenario.parsing.document import read_text
from unisim_ros.scenario.parsing.errors import Fault, quoted, reading
from unisim_ros.scenario.parsing.values import ANY_NUMBER, NOT_NEGATIVE

MAX_POINTS = 100_000
MAX_LINE_LENGTH = 1000

COLUMNS = ("x", "y", "right", "left")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_DELIMITERS = ";\t|, "
# Not a spreadsheet's error, such as #VALUE!, #N/A or ####.
_COMMENT = re.compile(r'[" ]*#(?!N/A|NV|[A-Z/0]+[!?]|#+"?[,;\t])')
_COMMAS = "with decimal commas separate them by semicolons"
_UNITS = re.compile(r"(?<![a-z])(mm|cm|km|ft|px|deg)(?![a-z])")

Row = tuple[float, ...]


def read_centre_line(path: Path) -> list[Row]:
    """Rows of `COLUMNS`, or of x and y alone if the file has no widths."""
    text = read_text(path).replace("\N{MINUS SIGN}", "-")
    with reading(str(path)):
        lines = list(lines_of(text, MAX_LINE_LENGTH, MAX_POINTS))
        start = next((k for k, (_, line) in enumerate(lines) if _delimiter(line)), None)
        if start is None:
            raise Fault("has no rows of numbers; a row is x, y, width to the right, to the left")
        delimiter = _delimiter(lines[start][1])
        width = len(cells_of(lines[start][1], delimiter))
        named = _named_columns(lines[:start], delimiter, width)
        columns = named or _plain_columns(width, lines[start][0])
        body = [entry for entry in lines[start:] if not _COMMENT.match(entry[1])]
        if len(body) > MAX_POINTS:
            raise Fault(f"has {len(body):,} rows, above the limit of {MAX_POINTS:,}")
        return [_row(cells_of(line, delimiter), columns, width, number) for number, line in body]


def _delimiter(line: str) -> str:
    """The one that makes it a row of numbers, or nothing if it is a title or a header."""
    if _COMMENT.match(line):
        return ""
    best, most = "", 0
    for delimiter in _DELIMITERS:
        cells = [cell for cell in cells_of(line, delimiter) if cell]
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if numbers == len(cells) >= 2:
            return delimiter
        # A first row with a wrong cell is to be refused, not skipped as a title.
        if numbers > most and 2 * numbers >= len(cells) >= 2 and (delimiter != " " or numbers > 2):
            best, most = delimiter, numbers
    return best


def _named_columns(above: list[tuple[int, str]], delimiter: str, count: int) -> list[int] | None:
    """The places of `COLUMNS` by the last header. With one width, it is there twice."""
    for number, line in reversed(above):
        cells = cells_of(line.lower().replace("#", ""), delimiter)
        if len(cells) < 2:
            cells = re.split(r"\s*[,;]\s*", line.lower().strip('#" '))
        names = [set(re.findall(r"[a-z]+", cell)) for cell in cells]
        x, y, right, left, width = (
            next((k for k, words in enumerate(names) if words & wanted), None)
            for wanted in ({"x"}, {"y"}, {"right"}, {"left"}, {"width", "w"})
        )
        if x is None or y is None or x == y or len(cells) < count:
            continue
        if right is not None and left is not None:
            places = [x, y, right, left]
        elif right is not None or left is not None:
            raise Fault("names the width to only one side; it needs right and left", line=number)
        elif width is not None and len(cells) != len(COLUMNS):
            places = [x, y, width, width]
        elif len(cells) == len(COLUMNS) and (x, y) == (0, 1) and width is not None:
            places = [0, 1, 2, 3]
        else:
            places = [x, y]
        for place in places:
            if _UNITS.search(cells[place]):
                raise Fault(f"must be in metres, but has {quoted(cells[place])}", line=number)
        return places
    return None


def _plain_columns(width: int, number: int) -> list[int]:
    if width not in (2, len(COLUMNS)):
        raise Fault(
            f"has {width} columns, where it needs x, y, width to the right, width to the left; "
            f"name them in a header, and {_COMMAS}",
            line=number,
        )
    return list(range(width))


def _row(cells: list[str], columns: list[int], width: int, number: int) -> Row:
    if not max(columns) < len(cells) <= width:
        cause = f"has {len(cells)} values, where {max(width, max(columns) + 1)} are expected"
        cause += f"; {_COMMAS}" if len(cells) > width else ""
        raise Fault(cause, line=number)
    row = []
    for name, place in zip(COLUMNS, columns):
        cell = cells[place]
        try:
            if not _NUMBER.fullmatch(cell):
                raise Fault(f"must be a number, got {quoted(cell)}")
            kind = ANY_NUMBER if name in ("x", "y") else NOT_NEGATIVE
            row.append(kind.read(float(cell.replace(",", "."))))
        except Fault as fault:
            subject = name if name in ("x", "y") else f"the width to the {name}"
            raise Fault(f"{subject} {fault.cause}", line=number) from None
    if len(columns) == len(COLUMNS) and columns[2] == columns[3]:
        row[2] = row[3] = row[2] / 2
    return tuple(row)
