"""Write CSV files: UTF-8, with users' text kept as text."""

import csv
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hsi_lab.documents.cells import as_text

if TYPE_CHECKING:
    from _csv import Writer


def write_csv(
    path: Path, rows: Iterable[Iterable[object]], *, digits: int | None = None, append: bool = False
) -> None:
    """Write rows as a CSV file, and escape any text that a spreadsheet would run as a formula.

    Parameters
    ----------
    path
        The file to write.
    rows
        The header and the rows. None and NaN are empty cells. Give numbers as numbers: "-1" is text.
    digits
        Significant digits of a float; by default as many as it takes to read it back exactly.
    append
        Add the rows to the end of the file.
    """

    def cell(value: object) -> object:
        if isinstance(value, str):
            return as_text(value)
        if not isinstance(value, float):
            return value
        if math.isnan(value):
            return None
        return float(value) if digits is None else f"{value:.{digits}g}"

    with open_csv(path, append=append) as table:
        table.writerows(map(cell, row) for row in rows)


@contextmanager
def open_csv(path: Path, *, append: bool = False) -> Iterator["Writer"]:
    """Open a CSV file for cells that are ready as they are: users' text must have passed `as_text`."""
    # A file name need not be valid Unicode.
    with path.open("a" if append else "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield csv.writer(file)
