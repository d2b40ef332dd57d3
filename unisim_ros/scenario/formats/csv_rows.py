"""Splits a line of a CSV file into cells, as spreadsheets save them."""

from __future__ import annotations

import csv


def cells_of(line: str, delimiter: str) -> list[str]:
    # A spreadsheet that took each row as one cell saves it in quotes.
    line = line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line
    split = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    cells = [cell.strip() for cell in split]
    while cells and not cells[-1]:
        cells.pop()
    return cells
