"""Splits a CSV file into lines and cells, as spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator

from unisim_ros.scenario.parsing.errors import Fault

_QUOTED_CELL = re.compile(r'(?:^|(?<=[,;\t|])) *"(?:[^"]|"")*("?)')


def lines_of(text: str, longest: int, most_rows: int) -> Iterator[tuple[int, str]]:
    """Each row that holds more than delimiters, with the number of its first line.

    A line break inside a quoted cell becomes a space. There may be a comment or an empty line for
    each of `most_rows`, and a long header.
    """
    lines = enumerate(io.StringIO(text.replace("\N{NO-BREAK SPACE}", " ")), 1)
    for count, (number, line) in enumerate(lines):
        if len(line := line.removesuffix("\n")) > longest:
            raise Fault(f"is longer than the limit of {longest:,} characters", line=number)
        if count >= 2 * most_rows + 1000:
            raise Fault(f"has more rows than the limit of {most_rows:,}")
        wrapped = not line.startswith("#") and _ends_in_quotes(line)
        while wrapped:
            _, more = next(lines, (0, ""))
            if not more or len(line) + len(more) > longest:
                raise Fault('has a cell that begins with " and does not end with one', line=number)
            line += " " + more.removesuffix("\n")
            wrapped = _ends_in_quotes(f'"{more}')
        if line.strip(',;\t| "\x1a') and not re.fullmatch(r'"?sep=."?\s*', line):
            yield number, line.strip(" \x1a")


def _ends_in_quotes(line: str) -> bool:
    return '"' in line and "" in _QUOTED_CELL.findall(line)


def cells_of(line: str, delimiter: str) -> list[str]:
    # A spreadsheet that took each row as one cell saves it in quotes.
    line = line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line
    split = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    cells = [cell.strip() for cell in split]
    while cells and not cells[-1]:
        cells.pop()
    return cells
