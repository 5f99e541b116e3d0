"""Read the cells of a text table or a workbook, before anything is known of their layout."""

import csv
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from acquisition.errors import HsiLabError, reading
from acquisition.text import read_text

if TYPE_CHECKING:
    from pandas import DataFrame

CellValue: TypeAlias = str | float | date | time | timedelta | CellError
"""Text files hold only text. An empty cell is ``""``."""
IsHeader: TypeAlias = Callable[[list[str]], bool]
Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of a merged range's first and last cell."""

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_FILE_BYTES = 200_000_000
MAX_CELLS = 20_000_000
HEADER_WITHIN_ROWS = 50
UNCALCULATED = "#UNCALCULATED"
"""Stands for a formula whose value the workbook does not hold."""

_SEPARATORS = ",;\t|"
_MAX_DENSE_CELLS = 5_000_000
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z0-9]+:([A-Z]{1,3})([0-9]{1,7})"')
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>/]*>(?P<value>[^<]*))?"
)
_CELL_PLACE = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,7})"')
_CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class Grid:
    """All the cells of one sheet or text file. Rows may differ in length."""

    rows: list[list[CellValue]]
    name: str = ""
    """The sheet's; empty for a text file."""
    merges: Sequence[Merge] = ()
    is_hidden: bool = False
    separator: str = ""


def read_grids(path: Path, is_header: IsHeader) -> list[Grid]:
    """Read every sheet of a workbook, or the one table of a text file.

    Parameters
    ----------
    path
        A workbook, or text in UTF-8, UTF-16 or Windows-1252.
    is_header
        Gets a row's cells as text. A text file is split at the separator that gives it a header row.
    """
    with reading(path, csv.Error, CalamineError, zipfile.BadZipFile):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HsiLabError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB. Split it into smaller tables.")
        if path.suffix.lower() not in WORKBOOK_SUFFIXES:
            return [_text_grid(path, is_header)]
        grids = _sparse_grids(path) if _is_sprawling(path) else list(_dense_grids(path))
        _mark_uncalculated(path, grids)
        return grids


def uncalculated_error(place: str) -> HsiLabError:
    """Return the error for an `UNCALCULATED` cell that is needed. `place` names the file and the cell."""
    return HsiLabError(
        f"{place} is a formula that was never calculated. Open the workbook in a spreadsheet, recalculate it "
        "(Ctrl+Alt+F9 in Excel, Ctrl+Shift+F9 in LibreOffice) and save it."
    )


def grid_of_frame(frame: "DataFrame") -> Grid:
    """Return a DataFrame's cells, under a header row for each level of its columns."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    check_size("The DataFrame", frame.size)
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    rows = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    header: list[list[CellValue]] = [[str(name) for name in level] for level in levels]
    return Grid(header + rows, "DataFrame")


def cell_text(cell: CellValue) -> str:
    """Return a cell as it is shown: a workbook's 17.0 is ``17``."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def check_size(path: Path | str, cells: int) -> None:
    """Raise `HsiLabError` if a table has more cells than the limit."""
    if cells > MAX_CELLS:
        raise HsiLabError(
            f"{path} has over {MAX_CELLS // 10**6} million cells. Split it into smaller tables."
        )


def _text_grid(path: Path, is_header: IsHeader) -> Grid:
    text = read_text(path)
    check_size(path, max(map(text.count, _SEPARATORS)) + text.count("\n"))
    lines = text.split("\n")

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)

    def has_header(separator: str) -> bool:
        first_rows = (list(map(str.strip, row)) for row in islice(rows(separator), HEADER_WITHIN_ROWS))
        return any(sum(map(bool, row)) > 1 and is_header(row) for row in first_rows)

    top = "".join([line for line in lines[:HEADER_WITHIN_ROWS] if line.strip()][-3:])
    # Commas come last, since they may be decimal signs.
    likeliest = sorted(_SEPARATORS, key=lambda mark: (mark not in top, mark == ",", -top.count(mark)))
    separator = next(filter(has_header, likeliest), likeliest[0])
    return Grid(list(rows(separator)), separator=separator)  # type: ignore[arg-type]


def _dense_grids(path: Path) -> Iterator[Grid]:
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    has_merges = path.suffix.lower() != ".ods"  # calamine reads none from that format
    cells = 0
    for facts in workbook.sheets_metadata:
        if facts.typ == SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_name(facts.name, load_merged_cells=has_merges)
            cells += sheet.total_height * sheet.total_width
            check_size(path, cells)
            yield Grid(
                sheet.to_python(skip_empty_area=False, preserve_errors=True),  # type: ignore[arg-type]
                facts.name,
                sheet.merged_cell_ranges if has_merges else (),
                is_hidden=facts.visible != SheetVisibleEnum.Visible,
            )


def _is_sprawling(path: Path) -> bool:
    """Tell whether a sheet reaches so far, as by one stray cell, that calamine would need gigabytes."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    last = _LAST_CELL.search(sheet.read(4096))
                # A sheet that fills its range has several bytes for each cell.
                area = _column_number(last[1]) * int(last[2]) if last else 0
                if area > max(_MAX_DENSE_CELLS, member.file_size // 4):
                    return True
    return False


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _sparse_grids(path: Path) -> list[Grid]:
    """Read row by row, which is slower and sees no merges, but takes no memory for empty space."""
    import openpyxl

    grids, cells = [], 0
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and extensions, which are not read
        reading(path, KeyError, ValueError, SyntaxError),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook,
    ):
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()
            rows = []
            for row in sheet.iter_rows(values_only=True):
                cells += len(row)
                check_size(path, cells)
                rows.append(["" if cell is None else cell for cell in row])
            grids.append(Grid(rows, sheet.title, is_hidden=sheet.sheet_state != "visible"))
    return grids


def _mark_uncalculated(path: Path, grids: Sequence[Grid]) -> None:
    """Put `UNCALCULATED` where a program wrote a formula but no value, which would read as empty or 0."""
    if not zipfile.is_zipfile(path):
        return
    with reading(path, KeyError, ElementTree.ParseError), zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        members = _sheet_members(archive, workbook)
        awaits_calculation = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr")
        )
        added_cells = 0
        for grid in grids:
            with archive.open(members[grid.name]) as sheet:
                places = _uncalculated_places(sheet, awaits_calculation=awaits_calculation)
            for row, column in places:
                grid.rows.extend([] for _ in range(row - len(grid.rows)))
                cells = grid.rows[row - 1]
                added_cells += max(column - len(cells), 0)
                check_size(path, added_cells)
                cells += [""] * (column - len(cells))
                cells[column - 1] = UNCALCULATED


def _sheet_members(archive: zipfile.ZipFile, workbook: ElementTree.Element) -> dict[str, str]:
    """Return each sheet's file in the archive, by the sheet's name."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: "xl/" + targets[link].lstrip("/").removeprefix("xl/")
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for name, link in sheet.items()
        if name.endswith("}id") and link in targets
    }


def _uncalculated_places(sheet: IO[bytes], *, awaits_calculation: bool) -> list[tuple[int, int]]:
    """Return the row and column, from 1, of each formula that has no value.

    Some programs store 0 for every formula, and ask for the workbook to be calculated when it is opened.
    Such a 0 is a value only in a column where other formulas have one.
    """
    missing, zeros, columns_with_values = [], [], set()
    for cell in _formula_cells(sheet):
        if found := _CELL_PLACE.search(cell["attributes"]):
            place = int(found[2]), _column_number(found[1])
            if not cell["value"] and b't="str"' not in cell["attributes"]:
                missing.append(place)
            elif cell["value"] not in (None, b"", b"0"):
                columns_with_values.add(place[1])
            elif awaits_calculation:
                zeros.append(place)
    return missing + [(row, column) for row, column in zeros if column not in columns_with_values]


def _formula_cells(sheet: IO[bytes]) -> Iterator[re.Match[bytes]]:
    """Search the text itself, since parsing it as XML would take longer than reading the workbook."""
    rest = b""
    while chunk := sheet.read(_CHUNK_BYTES):
        rows, _, rest = (rest[-_CHUNK_BYTES:] + chunk).rpartition(b"row>")
        if b"f>" in rows:
            yield from _FORMULA_CELL.finditer(rows)
