"""Splits a CSV file into lines and cells, as spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator

from unisim_ros.scenario.parsing.errors import Fault


def lines_of(text: str, longest: int, most_rows: int) -> Iterator[tuple[int, str]]:
    """Each line that holds more than delimiters, with its number.

    There may be a comment or an empty line for each of `most_rows`, and a long header.
    """
    for number, line in enumerate(io.StringIO(text.replace("\N{NO-BREAK SPACE}", " ")), 1):
        if len(line := line.removesuffix("\n")) > longest:
            raise Fault(f"is longer than the limit of {longest:,} characters", line=number)
        if number > 2 * most_rows + 1000:
            raise Fault(f"has more rows than the limit of {most_rows:,}")
        if line.strip(',;\t| "\x1a') and not re.fullmatch(r'"?sep=."?\s*', line):
            yield number, line.strip(" \x1a")


def cells_of(line: str, delimiter: str) -> list[str]:
    # A spreadsheet that took each row as one cell saves it in quotes.
    line = line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line
    split = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    cells = [cell.strip() for cell in split]
    while cells and not cells[-1]:
        cells.pop()
    return cells
