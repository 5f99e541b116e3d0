"""Tables as people save them: text with any usual separator, or a workbook, under any title rows."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from acquisition.errors import HsiLabError, reading

Cell: TypeAlias = str | float | date | time | timedelta | CellError
"""Text files hold only text. An empty cell is ``""``."""

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
MAX_FILE_BYTES = 200_000_000
MAX_CELLS = 20_000_000

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_DECIMAL_COMMA = re.compile(r",(?!\d{3}(?!\d))\d|(?<![\d.,])(?:0|\d{4,}),\d|\.\d{3},\d")
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}(?!\d))\d|(?<![\d.,])(?:0|\d{4,})\.\d|,\d{3}\.\d")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d{mark}]\d*)?") for mark in ",."}


class _Merged(str):
    """The lower part of a merged cell. As text it repeats the top; a number must not count twice."""

    def __new__(cls, top: Cell) -> Self:
        merged = super().__new__(cls)
        merged.top = top
        return merged

    top: Cell


@dataclass(frozen=True)
class Sheet:
    """The rows under a header, without the empty ones. Each is as long as `headings`."""

    path: Path
    headings: list[str]
    rows: list[list[Cell]]
    row_numbers: list[int]
    """As a spreadsheet shows them."""
    separator: str = ""

    def where(self, index: int) -> str:
        """The start of a message about ``rows[index]``."""
        return f"{self.path}, row {self.row_numbers[index]}"

    def column(self, *names: str) -> int | None:
        """The column with one of these headings, whatever its letter case, spaces and punctuation."""
        keys = set(map(heading_key, names))
        found = [index for index, heading in enumerate(self.headings) if heading_key(heading) in keys]
        if len(found) > 1:
            first, second = (self.headings[index] for index in found[:2])
            raise HsiLabError(
                f"{self.path} has two columns for {names[0]}: '{first}' and '{second}'. Rename one."
            )
        return found[0] if found else None

    def texts(self, column: int | None) -> list[str]:
        """A column as text. One that the sheet lacks is empty."""
        cells = ("" if column is None else row[column] for row in self.rows)
        return [cell_text(cell.top if isinstance(cell, _Merged) else cell) for cell in cells]

    def numbers(self, columns: Sequence[int], *, blanks: Sequence[str] = ()) -> NDArray[np.float64]:
        """Rows × `columns`, with NaN where a cell is empty or is one of the lower-case words in `blanks`."""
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
                    is_unclear = _GROUPED[","].fullmatch(cell_text(cell))
                    cause = "may have a decimal comma or thousands" if is_unclear else "is not a number"
                    raise HsiLabError(
                        f"{self.where(index)}: '{cell_text(cell)[:40]}' under "
                        f"'{self.headings[columns[place]]}' {cause}. Write it as a plain number."
                    ) from None
        return values

    def _decimal_sign(self, cells: list[list[Cell]]) -> str:
        """Empty where nothing tells whether 1,234 is about one or about a thousand."""
        text = " ".join(cell for row in cells for cell in row if isinstance(cell, str))
        if "," not in text:
            return "."
        if _DECIMAL_COMMA.search(text):
            return ","
        return "." if _DECIMAL_POINT.search(text) else "," if self.separator == ";" else ""


def heading_key(heading: str) -> str:
    """What is left of a heading without letter case, spaces and punctuation: ``treatedon``."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def cell_text(cell: Cell) -> str:
    """A workbook's 17.0 is ``17``, as it is shown."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Sheet:
    """The table under the first row that `is_header` accepts; in a workbook, on the first sheet with one.

    `is_header` gets a row's cells as text; compare them by `heading_key`. `expected` ends the sentence
    "It needs a header row with ...".
    """
    with reading(path, csv.Error, CalamineError):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HsiLabError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB. Split it into smaller tables.")
        is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
        for separator, rows in _workbook_readings(path) if is_workbook else _text_readings(path):
            numbered = enumerate(rows, start=1)
            for _, row in islice(numbered, _HEADER_WITHIN_ROWS):
                headings = [cell_text(cell) for cell in row]
                if sum(map(bool, headings)) > 1 and is_header(headings):
                    return _sheet(path, headings, numbered, separator)
    raise HsiLabError(f"{path} is not the table that was expected. It needs a header row with {expected}.")


def _text_readings(path: Path) -> Iterator[tuple[str, Iterator[Sequence[Cell]]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise HsiLabError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from error
    _check_size(path, max(map(text.count, _SEPARATORS)) + text.count("\n"))
    lines = text.split("\n")
    del text
    top = "".join([line for line in lines[:_HEADER_WITHIN_ROWS] if line.strip()][-3:])
    # Commas come last, since they may be decimal signs.
    for separator in sorted(_SEPARATORS, key=lambda mark: (mark not in top, mark == ",", -top.count(mark))):
        yield (
            separator,
            csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True),
        )


def _workbook_readings(path: Path) -> Iterator[tuple[str, Iterator[Sequence[Cell]]]]:
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    for name in (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
        has_merges = path.suffix.lower() != ".ods"  # calamine reads none from that format
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merges)
        _check_size(path, sheet.total_height * sheet.total_width)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and any(map(cell_text, row)):
                    row[left] = _Merged(rows[top][left])
        yield "", iter(rows)


def _sheet(
    path: Path, headings: list[str], numbered: Iterator[tuple[int, Sequence[Cell]]], separator: str
) -> Sheet:
    sheet, width = Sheet(path, headings, [], [], separator), len(headings)
    for number, row in numbered:
        if not any(map(cell_text, row)) or (
            cell_text(row[0]) == headings[0] and list(map(cell_text, row)) == headings
        ):
            continue  # the header again, as on each page of a printed form
        if any(map(cell_text, row[width:])):
            raise HsiLabError(
                f"{path}, row {number} has more cells than the header has. "
                f"Put quotes around any value with '{separator}' in it, or save the table as .xlsx."
            )
        sheet.rows.append([*row[:width], *[""] * (width - len(row))])
        sheet.row_numbers.append(number)
        _check_size(path, len(sheet.rows) * width)
    return sheet


def _check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise HsiLabError(
            f"{path} has over {MAX_CELLS // 10**6} million cells. Split it into smaller tables."
        )


def _number(cell: Cell, decimal: str, blanks: Sequence[str]) -> float:
    if not isinstance(cell, str):
        return float(cell)  # type: ignore[arg-type]  # the caller reports a date's TypeError
    if decimal == "," and "." not in cell:
        with suppress(ValueError):
            return float(cell.replace(",", "."))
    text = re.sub(r"(?<=\d)\s(?=\d{3}\b)", "", cell.strip()).replace("−", "-")
    if not text or text.casefold() in blanks:
        return math.nan
    thousands = {",": ".", ".": ","}.get(decimal)
    if thousands and _GROUPED[thousands].fullmatch(text):
        text = text.replace(thousands, "")
    return float(text.replace(",", ".") if decimal == "," else text)
