"""Read a plain table, with one header row under any titles, from text or a workbook."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from acquisition.numbers import decimal_sign, may_be_thousands, parse_number
from hsi_lab.documents.grids import (
    HEADER_WITHIN_ROWS,
    UNCALCULATED,
    WORKBOOK_SUFFIXES,
    CellValue,
    Grid,
    IsHeader,
    cell_text,
    check_size,
    read_grids,
    uncalculated_error,
)

SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


class _Merged(str):
    """The lower part of a merged cell. As text it repeats the top; a number must not count twice."""

    def __new__(cls, top: CellValue) -> Self:
        merged = super().__new__(cls)
        merged.top = top
        return merged

    top: CellValue


@dataclass(frozen=True)
class Sheet:
    """The rows under a header, without the empty ones. Each is as long as `headings`."""

    path: Path
    headings: list[str]
    rows: list[list[CellValue]]
    row_numbers: list[int]
    """As a spreadsheet shows them."""
    separator: str = ""

    def where(self, index: int) -> str:
        """Return the start of a message about ``rows[index]``."""
        return f"{self.path}, row {self.row_numbers[index]}"

    def column(self, *names: str) -> int | None:
        """Find the column with one of these headings, whatever its letter case, spaces and punctuation."""
        keys = set(map(heading_key, names))
        found = [index for index, heading in enumerate(self.headings) if heading_key(heading) in keys]
        if len(found) > 1:
            first, second = (self.headings[index] for index in found[:2])
            raise HsiLabError(
                f"{self.path} has two columns for {names[0]}: '{first}' and '{second}'. Rename one."
            )
        return found[0] if found else None

    def texts(self, column: int | None) -> list[str]:
        """Return a column as text. One that the sheet lacks is empty."""
        cells = ("" if column is None else row[column] for row in self.rows)
        texts = [cell_text(cell.top if isinstance(cell, _Merged) else cell) for cell in cells]
        if column is not None and UNCALCULATED in texts:
            raise self._uncalculated(texts.index(UNCALCULATED), column)
        return texts

    def numbers(self, columns: Sequence[int], *, blanks: Sequence[str] = ()) -> NDArray[np.float64]:
        """Read columns as numbers, with a decimal point or a decimal comma.

        Parameters
        ----------
        columns
            Their indices.
        blanks
            Lower-case words that stand for an empty cell.

        Returns
        -------
        ndarray
            Rows × `columns`, with NaN for an empty cell.
        """
        cells = [[row[column] for column in columns] for row in self.rows]
        with suppress(ValueError, TypeError):
            return np.array(cells, np.float64).reshape(len(cells), len(columns))
        decimal = self._decimal_sign(cells)
        values = np.empty((len(cells), len(columns)))
        for index, row in enumerate(cells):
            for place, cell in enumerate(row):
                try:
                    values[index, place] = _number(cell, decimal, blanks)
                except (ValueError, TypeError):
                    if cell == UNCALCULATED:
                        raise self._uncalculated(index, columns[place]) from None
                    is_unclear = may_be_thousands(cell_text(cell))
                    cause = "may have a decimal comma or thousands" if is_unclear else "is not a number"
                    raise HsiLabError(
                        f"{self.where(index)}: '{cell_text(cell)[:40]}' under "
                        f"'{self.headings[columns[place]]}' {cause}. Write it as a plain number."
                    ) from None
        return values

    def _uncalculated(self, index: int, column: int) -> HsiLabError:
        return uncalculated_error(f"{self.where(index)}: the cell under '{self.headings[column]}'")

    def _decimal_sign(self, cells: list[list[CellValue]]) -> str:
        """Empty where nothing tells whether 1,234 is about one or about a thousand."""
        text = " ".join(cell for row in cells for cell in row if isinstance(cell, str))
        return decimal_sign(text) or ("," if self.separator == ";" else "")


def heading_key(heading: str) -> str:
    """Return a heading without letter case, spaces and punctuation: ``treatedon``."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def read_sheet(path: Path, is_header: IsHeader, expected: str, *, least_columns: int = 2) -> Sheet:
    """Read the table under the first header row; in a workbook, on the first visible sheet that has one.

    Parameters
    ----------
    path
        A workbook or a text file.
    is_header
        Gets a row's cells as text. Compare them by `heading_key`.
    expected
        The end of the sentence "It needs a header row with ...".
    least_columns
        A row with fewer headings is a title.
    """
    if sheet := next(read_sheets(path, is_header, least_columns=least_columns), None):
        return sheet
    raise HsiLabError(f"{path} is not the table that was expected. It needs a header row with {expected}.")


def read_sheets(path: Path, is_header: IsHeader, *, least_columns: int = 2) -> Iterator[Sheet]:
    """Yield the table of each visible sheet that has a header row. The arguments are as for `read_sheet`."""
    for grid in read_grids(path, is_header):
        for index, row in enumerate(grid.rows[:HEADER_WITHIN_ROWS]):
            headings = [cell_text(cell) for cell in row]
            if not grid.is_hidden and sum(map(bool, headings)) >= least_columns and is_header(headings):
                yield _sheet(path, grid, index, headings)
                break


def _sheet(path: Path, grid: Grid, header_index: int, headings: list[str]) -> Sheet:
    for (top, left), (bottom, _) in grid.merges:
        for row in grid.rows[top + 1 : bottom + 1]:
            if left < len(row) and any(map(cell_text, row)):
                row[left] = _Merged(grid.rows[top][left])
    sheet, width = Sheet(path, headings, [], [], grid.separator), len(headings)
    for number, row in enumerate(grid.rows[header_index + 1 :], start=header_index + 2):
        if not any(map(cell_text, row)):
            continue
        if cell_text(row[0]) == headings[0] and list(map(cell_text, row)) == headings:
            continue  # the header again, as on each page of a printed form
        if grid.separator and any(map(cell_text, row[width:])):
            raise HsiLabError(
                f"{path}, row {number} has more cells than the header has. "
                f"Put quotes around any value with '{grid.separator}' in it, or save the table as .xlsx."
            )
        sheet.rows.append([*row[:width], *[""] * (width - len(row))])
        sheet.row_numbers.append(number)
        check_size(path, len(sheet.rows) * width)
    return sheet


def _number(cell: CellValue, decimal: str, blanks: Sequence[str]) -> float:
    if not isinstance(cell, str):
        return float(cell)  # type: ignore[arg-type]  # the caller reports a date's TypeError
    if not cell.strip() or cell.strip().casefold() in blanks:
        return math.nan
    return parse_number(cell, decimal)
