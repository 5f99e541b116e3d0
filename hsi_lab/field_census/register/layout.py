"""Find the tables on a sheet, and sort every row into headers, details, data, totals and text."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, pairwise, zip_longest

from hsi_lab.documents.grids import CellValue, Grid, cell_text, check_size
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.dates import date_in
from hsi_lab.field_census.register.details import labelled_details, section_details, title_details
from hsi_lab.field_census.register.header_rows import (
    IDENTIFIER,
    NUMBER,
    HeaderRows,
    could_number_columns,
    is_count,
    panel_starts,
)
from hsi_lab.field_census.register.headings import COUNT_FIELDS, Meaning, Vocabulary, words_in

MAX_COLUMNS = 1000

_MAX_LABEL_LENGTH = 80
_UNHEADED_COLUMNS_READ = 30
_LASTING_DETAILS = ("estate", "division", "block", "date", "round", "species", "frond", "fronds", "simulated")
_SUMMARY_WORDS = (words.TOTAL - {"all", "grand"}) | words.MEAN | {"sd", "stdev", "max", "min", "median"}
_WEAK_LABELS = ("notes", "control", "day", "month", "year", "key", "parent")


@dataclass
class FoundTable:
    """The rows under one header, with the details that stand above them."""

    headings: list[tuple[str, ...]]
    """For each column, its heading's parts from the top header row down."""
    meanings: list[Meaning | None]
    details: dict[str, str]
    rows: list[list[str]] = field(default_factory=list)
    row_numbers: list[int] = field(default_factory=list)
    first_column: int = 0

    def cell(self, row: list[str], name: str) -> str:
        """Return the row's cell in the first column of a field."""
        cells = (cell for cell, each in zip(row, self.meanings, strict=False) if each and each.field == name)
        return next(cells, "")


@dataclass
class Layout:
    """What each row of a sheet was taken for."""

    tables: list[FoundTable] = field(default_factory=list)
    set_aside: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Row numbers, by the reason."""
    unheaded: dict[int, list[str]] = field(default_factory=dict)
    """The rows with numbers that stand under no header that is understood, by their row numbers."""
    remarks: list[str] = field(default_factory=list)
    """The cells of the rows that were set aside as text."""
    captions: list[str] = field(default_factory=list)
    """Each row that is no header, data or total, as one text."""
    stray_cells: list[tuple[int, int]] = field(default_factory=list)
    """The row number and column index of cells far to the right of any table."""


def layout_of(grid: Grid, vocabulary: Vocabulary) -> Layout:
    """Work out a sheet's layout. One with no counts under a header is also tried turned on its side."""
    rows = [_texts(row[:MAX_COLUMNS], is_text=bool(grid.separator)) for row in grid.rows]
    layout = _SheetReader(rows, grid, vocabulary).read()
    has_counts = any(table.rows and any(map(is_count, table.meanings)) for table in layout.tables)
    if not has_counts and len(rows) <= MAX_COLUMNS and _starts_rows_with_headings(rows, vocabulary):
        turned = [list(column) for column in zip_longest(*filter(_has_several, rows), fillvalue="")]
        titles = [row for row in rows if not _has_several(row)]
        sideways = _SheetReader(titles + turned, Grid([]), vocabulary).read()
        counted = (table for table in sideways.tables if table.rows and any(map(is_count, table.meanings)))
        if any(table.cell(table.rows[0], "palm") for table in counted):
            sideways.set_aside.clear()
            layout = sideways
    for number, row in enumerate(grid.rows, start=1):
        if len(row) > MAX_COLUMNS:
            far = enumerate(row[MAX_COLUMNS:], start=MAX_COLUMNS)
            layout.stray_cells += [(number, column) for column, cell in far if cell != ""]
    return layout


def has_headings(row: list[str], vocabulary: Vocabulary) -> bool:
    """Tell whether a row has two or more cells that could be headings."""
    return sum(1 for cell in row if (meaning := vocabulary.meaning(cell)) and not meaning.of) > 1


class _SheetReader:
    """Walks down a sheet, or down one of several tables that stand side by side."""

    def __init__(self, rows: list[list[str]], grid: Grid, vocabulary: Vocabulary, left: int = 0) -> None:
        self._rows = rows
        self._vocabulary = vocabulary
        self._left = left
        self._headers = HeaderRows(rows, grid.merges, vocabulary, left)
        self._layout = Layout()
        self._table: FoundTable | None = None
        self._details: dict[str, str] = {}
        self._titles: dict[str, str] = {}
        self._has_new_details = False
        self._is_panel = False
        self._merged_below = defaultdict(list)
        for (top, column), (bottom, _) in grid.merges:
            if top < len(rows) and 0 <= column - left < len(rows[top]):
                for index in range(top + 1, min(bottom + 1, len(rows))):
                    self._merged_below[index].append((column - left, rows[top][column - left]))

    def read(self) -> Layout:
        # Most rows of a long register are plain data, and are known by having none of these cells.
        markers = set(filter(self._may_mark_a_row, set(chain.from_iterable(self._rows))))
        index = 0
        while index < len(self._rows):
            row = self._rows[index]
            filled = len(row) - row.count("")
            if self._table and filled > 2 and markers.isdisjoint(row):
                self._add_data(index)
            elif filled and self._is_header(row):
                first_index, last_index = self._headers.span(index)
                for above in range(index, first_index, -1):
                    self._take_back(above)
                headings = self._headers.headings(first_index, last_index)
                meanings = list(map(self._vocabulary.stacked_meaning, headings))
                if not self._is_panel and len(starts := panel_starts(meanings)) > 1:
                    return self._read_panels(starts)
                self._start_table(headings, meanings, index)
                index = last_index
            elif filled:
                self._sort_row(index)
            index += 1
        self._finish()
        return self._layout

    def _may_mark_a_row(self, cell: str) -> bool:
        if not cell or cell[0].isdigit() or IDENTIFIER.search(cell):
            return False
        meaning = self._vocabulary.meaning(cell[:_MAX_LABEL_LENGTH])
        if meaning and meaning.field not in _WEAK_LABELS and not meaning.of:
            return True
        return ":" in cell or _is_summary_label(cell) or bool(meaning and "block" in dict(meaning.of))

    def _is_header(self, row: list[str]) -> bool:
        cells = [cell for cell in row if cell and not cell.endswith(":")]
        numbers = list(filter(NUMBER.fullmatch, cells))
        if numbers and not could_number_columns(numbers) and 3 * len(numbers) > len(cells):
            return False
        unused = labelled_details(row, self._vocabulary).unused
        meanings = [meaning for cell in unused if (meaning := self._vocabulary.meaning(cell))]
        labels = [each for each in meanings if each.field not in (*COUNT_FIELDS, *_WEAK_LABELS, "mean")]
        known = sum(1 for cell in cells if self._vocabulary.meaning(cell))
        if could_number_columns(numbers):
            return bool(labels) and (len(labels) > 1 or self._table is None or row[0] == self._first_heading)
        if numbers:
            return len(labels) > 2
        if labels:
            return known > 1 or (len(labels) == 1 and labels[0].field == "palm" and len(cells) > 1)
        counts = [each for each in meanings if each.field in (*COUNT_FIELDS, "mean")]
        has_a_date = any("date" in dict(each.of) for each in counts)
        if self._table and has_a_date:
            return False
        named = [each for each in counts if not each.of or "palm" in dict(each.of)]
        if len(cells) == 1:  # a table of one column, or else a title
            return (
                self._table is None
                and "block" in self._details
                and len(words_in(cells[0])) < 3
                and bool(named)
            )
        return len(named) > 1 or (bool(named) and (known > 1 or self._table is None))

    @property
    def _first_heading(self) -> str:
        return self._table.headings[0][-1] if self._table and self._table.headings[0] else ""

    def _take_back(self, number: int) -> None:
        """Undo the reading of a row that turns out to be the top of a header."""
        if self._table and self._table.row_numbers[-1:] == [number]:
            del self._table.rows[-1], self._table.row_numbers[-1]
        for numbers in self._layout.set_aside.values():
            if numbers[-1:] == [number]:
                del numbers[-1]
        self._layout.unheaded.pop(number, None)

    def _start_table(
        self, headings: list[tuple[str, ...]], meanings: list[Meaning | None], index: int
    ) -> None:
        above = self._table
        if above and above.headings == headings and not (self._has_new_details or self._titles):
            self._layout.set_aside["headers"].append(index + 1)
            return
        if above and len(above.rows) == 1 and not any(map(is_count, above.meanings)):
            self._take_as_details(above)
        self._table = FoundTable(headings, meanings, self._details | self._titles, first_column=self._left)
        self._layout.tables.append(self._table)
        self._details, self._titles, self._has_new_details = self._table.details, {}, False

    def _take_as_details(self, table: FoundTable) -> None:
        """A form may have its labels in one row and their values in the next."""
        fields = {meaning.field for meaning in table.meanings if meaning}
        if (
            "shot" not in fields
            and "value" not in fields
            and ("date" in fields or "treated_on" not in fields)
        ):
            self._note_details({name: table.cell(table.rows[0], name) for name in fields - {"notes"}})
            self._layout.tables.pop()

    def _note_details(self, details: dict[str, str]) -> None:
        kept = self._details
        if not self._has_new_details and details.keys() & {"block", "date"}:
            kept = {name: kept[name] for name in _LASTING_DETAILS if name in kept}
        self._details, self._has_new_details = kept | details, True
        self._titles = {name: text for name, text in self._titles.items() if name not in details}

    def _sort_row(self, index: int) -> None:
        row, table = self._rows[index], self._table
        cells = [cell for cell in row if cell]
        has_numbers = any(map(NUMBER.fullmatch, cells))
        is_long_data = table and len(cells) > 2 and table.cell(row, "trait") and table.cell(row, "value")
        labelled = labelled_details(row, self._vocabulary)
        starts_with_a_label = labelled.details and cells[0] not in labelled.unused[:1]
        if is_long_data and not _is_summary_label(cells[0]):
            self._add_data(index)
        elif starts_with_a_label or (labelled.details and not table):
            self._note_details(self._titles_in(labelled.unused[:1], labelled.details) | labelled.details)
            self._layout.captions.append(" ".join(cells))
        elif table and self._is_summary(table, row):
            self._layout.set_aside["totals"].append(index + 1)
        elif len(cells) < 3 and (details := self._section_details(row, cells)):
            self._note_details(details)
        elif table and (has_numbers or not _is_prose(cells)) and not cells[0].endswith(":"):
            self._add_data(index)
        elif has_numbers and len(cells) > 1 and not cells[0].endswith(":"):
            self._layout.unheaded[index + 1] = cells
            self._layout.captions.append(" ".join(cells))
        else:
            self._titles |= self._titles_in(cells, self._details if self._has_new_details else {})
            self._layout.set_aside["text"].append(index + 1)
            self._layout.remarks += cells
            self._layout.captions.append(" ".join(cells))

    def _titles_in(self, cells: list[str], given: dict[str, str]) -> dict[str, str]:
        found = title_details(
            " ".join(cell for cell in cells if not re.match(r"[^:]{1,20}:", cell)), self._vocabulary
        )
        return {name: text for name, text in found.items() if name not in given}

    def _section_details(self, row: list[str], cells: list[str]) -> dict[str, str]:
        details = section_details(cells, self._vocabulary)
        if self._table and (
            details.keys() & {"palm"} or all(self._table.cell(row, name) for name in details)
        ):
            return {}  # it stands in its own column, and is filled down from there
        return details

    def _is_summary(self, table: FoundTable, row: list[str]) -> bool:
        """Tell a total or a mean from a frond whose note or estate happens to start with such a word."""
        palm = table.cell(row, "palm")
        has_palms = any(meaning and meaning.field == "palm" for meaning in table.meanings)
        for cell, meaning in zip_longest(row, table.meanings):
            if cell and _is_summary_label(cell):
                name = meaning.field if meaning else "notes"
                is_bare = set(words_in(cell)) <= _SUMMARY_WORDS | words.COUNT_FILLERS | words.TOTAL | {"sub"}
                if name in ("notes", "estate") and not has_palms:
                    return is_bare or not any(map(date_in, row))
                if name == "block" and palm and len(cell) < 4:  # a code such as SD
                    continue
                is_first = cell == next(filter(None, row))
                if not palm or palm == cell or (is_bare and (is_first or name != "notes")):
                    return True
        return False

    def _add_data(self, index: int) -> None:
        assert self._table is not None
        if self._has_new_details:
            self._titles = {}
            self._start_table(self._table.headings, self._table.meanings, index)
        table, row = self._table, self._rows[index]
        self._titles = {}  # a remark among the rows is no title
        for column, text in self._merged_below.get(index, ()):
            # A merged cell names all its rows, but its count or its shot belongs to the first alone.
            meaning = table.meanings[column] if column < len(table.meanings) else None
            if meaning and meaning.field not in (*COUNT_FIELDS, "shot", "value") and column < len(row):
                row[column] = text
        table.rows.append(row)
        table.row_numbers.append(index + 1)

    def _read_panels(self, starts: list[int]) -> Layout:
        """Read tables that stand side by side one after the other. The first one's details serve them all."""
        layout = Layout()
        shared: dict[int, dict[str, str]] = {}
        for left, right in pairwise([0, *starts[1:], MAX_COLUMNS]):
            rows = [row[: starts[0] if left else 0] + row[left:right] for row in self._rows]
            panel = _SheetReader(rows, Grid([]), self._vocabulary, left - starts[0] if left else 0)
            panel._is_panel = True
            found = panel.read()
            for place, table in enumerate(found.tables):
                table.details = shared.setdefault(place, table.details) | table.details
            layout.tables += found.tables
            layout.unheaded |= found.unheaded
            layout.captions += found.captions
            for reason, numbers in found.set_aside.items():
                layout.set_aside[reason] = sorted({*layout.set_aside[reason], *numbers})
        return layout

    def _finish(self) -> None:
        if self._table and self._has_new_details:  # details under the last table, as by a signature
            self._table.details = self._details | self._table.details
        for table in self._layout.tables:
            width = len(table.headings) + _UNHEADED_COLUMNS_READ
            if max(map(len, table.rows), default=0) > width:
                for number, row in zip(table.row_numbers, table.rows, strict=True):
                    far = enumerate(row[width:], start=width + self._left)
                    self._layout.stray_cells += [(number, column) for column, cell in far if cell]
                    del row[width:]
            check_size("The register", len(table.rows) * len(table.headings))


def _texts(row: list[CellValue], *, is_text: bool) -> list[str]:
    if is_text:
        return list(map(str.strip, row))  # type: ignore[arg-type]
    return [cell.strip() if isinstance(cell, str) else cell_text(cell) for cell in row]


def _starts_rows_with_headings(rows: list[list[str]], vocabulary: Vocabulary) -> bool:
    firsts = [next(filter(None, row)) for row in filter(_has_several, rows)]
    headings = [cell for cell in firsts if vocabulary.meaning(cell) and not _is_summary_label(cell)]
    return 2 * len(headings) > len(firsts)


def _has_several(row: list[str]) -> bool:
    return len(row) - row.count("") > 1


@lru_cache(maxsize=4096)
def _is_summary_label(cell: str) -> bool:
    found = words_in(cell[:_MAX_LABEL_LENGTH])
    if found[:1] in (["sub"], ["grand"], ["overall"]):
        del found[0]
    return bool(found) and (found[0] in _SUMMARY_WORDS or found[-1] in _SUMMARY_WORDS)


def _is_prose(cells: list[str]) -> bool:
    """Tell a remark or a signature from a row of names."""
    is_wordy = ":" in cells[0] or len(cells[0].split()) > 2
    return is_wordy and not IDENTIFIER.search(cells[-1]) and not any(cell == date_in(cell) for cell in cells)
