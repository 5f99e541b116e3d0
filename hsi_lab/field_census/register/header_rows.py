"""Work out how many rows a header has, and join them into one heading for each column."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from hsi_lab.documents.grids import UNCALCULATED, Merge
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.dates import readings
from hsi_lab.field_census.register.details import labelled_details
from hsi_lab.field_census.register.headings import COUNT_FIELDS, Meaning, Vocabulary

NUMBER = re.compile(rf"[-+]?\d+(?:[.,]\d+)?|{UNCALCULATED}")  # a formula most often stands for one
IDENTIFIER = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|\.[a-z]{2,4}$", re.IGNORECASE)  # a UUID, or a file's name

_COLUMN_NUMBER = re.compile(r"\(\d+\)")
_MAX_HEADER_ROWS = 4


class HeaderRows:
    """The headers of one sheet, or of a table on it that starts `left` columns in."""

    def __init__(
        self, rows: list[list[str]], merges: Sequence[Merge], vocabulary: Vocabulary, left: int
    ) -> None:
        self._rows = rows
        self._merges = merges
        self._vocabulary = vocabulary
        self._left = left

    def span(self, index: int) -> tuple[int, int]:
        """Return the indices of the first and last rows of the header that this row is part of."""
        first = last = index
        while last + 1 < min(len(self._rows), index + _MAX_HEADER_ROWS) and self._continues_header(last):
            last += 1
        while first > max(0, index - 2) and self._is_over_counts(self._rows[first - 1], self._rows[index]):
            first -= 1
        return first, last

    def headings(self, first: int, last: int) -> list[tuple[str, ...]]:
        """Return each column's heading, as its parts from the top row down."""
        levels = self._rows[first : last + 1]
        width = max(place + 1 for level in levels for place, cell in enumerate(level) if cell)
        levels = [[*level[:width], *[""] * (width - len(level))] for level in levels]
        for depth, level in enumerate(levels[:-1]):
            self._spread(level, first + depth, levels[depth + 1 :], levels[:depth])
        levels = [level for level in levels if not all(map(_COLUMN_NUMBER.fullmatch, filter(None, level)))]
        return [tuple(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]

    def _continues_header(self, index: int) -> bool:
        upper, lower = self._rows[index], self._rows[index + 1]
        cells = [cell for cell in lower if cell]
        if not cells or lower == upper or any(cell.casefold() in words.ZERO for cell in cells):
            return False
        numbers = list(filter(NUMBER.fullmatch, cells))
        under_a_blank = any(cell and not above for above, cell in zip_longest(upper, lower))
        if numbers:
            return under_a_blank and not lower[0] and could_number_columns(numbers)
        if labelled_details(lower, self._vocabulary).details or IDENTIFIER.search(cells[-1]):
            return False
        meanings = list(map(self._vocabulary.meaning, cells))
        if all(cell.startswith("(") for cell in cells) or any(each and not each.of for each in meanings):
            return not any(map(readings, cells)) or under_a_blank
        are_dates_of_rounds = all(
            readings(cell) and (meaning := self._vocabulary.meaning(above)) and "round" in dict(meaning.of)
            for above, cell in zip_longest(upper, lower, fillvalue="")
            if cell
        )
        return (under_a_blank or are_dates_of_rounds) and not lower[0]

    def _is_over_counts(self, upper: list[str], header: list[str]) -> bool:
        """Tell whether a row holds the dates, palms or species of the count columns in the header below."""
        pairs = [(cell, below) for cell, below in zip_longest(upper, header, fillvalue="") if cell]
        if not pairs or any(
            (":" in cell and not readings(cell)) or NUMBER.fullmatch(cell) for cell, _ in pairs
        ):
            return False
        if labelled_details(upper, self._vocabulary).details:
            return False
        for _, below in pairs:
            meaning = self._vocabulary.meaning(below)
            if meaning and meaning.field not in (*COUNT_FIELDS, "mean", "notes") and len(pairs) == 1:
                return False
        return any(
            self._vocabulary.meaning(cell) and (below.isdigit() or is_count(self._vocabulary.meaning(below)))
            for cell, below in pairs
        )

    def _spread(self, level: list[str], index: int, below: list[list[str]], above: list[list[str]]) -> None:
        """Repeat each upper heading over the columns that it spans."""
        ends = {
            left - self._left: right - self._left
            for (top, left), (_, right) in self._merges
            if top == index and right > left
        }
        start = 0
        for column, cell in enumerate(level):
            if cell:
                start = column
            elif column <= ends.get(start, len(level)) and any(row[column] for row in below):
                is_in_another_group = any(row[column] != row[start] for row in above)
                spanned = self._vocabulary.meaning(level[start])
                is_a_plain_label = spanned and spanned.field in ("block", "row", "estate", "notes")
                if not is_in_another_group and not (
                    is_a_plain_label and not any(row[start] for row in below)
                ):
                    level[column] = level[start]


def is_count(meaning: Meaning | None) -> bool:
    """Tell whether a heading was understood as a column of counts."""
    return meaning is not None and meaning.field in COUNT_FIELDS


def could_number_columns(numbers: list[str]) -> bool:
    """Tell whether numbers rise as those of palms, fronds or instars do, perhaps once for each group."""
    if len(numbers) < 3 or not all(map(str.isdecimal, numbers)) or max(map(len, numbers)) > 4:
        return False
    run = list(dict.fromkeys(numbers))
    is_rising = all(0 < int(first) < int(second) for first, second in pairwise(run))
    return is_rising and len(run) > 2 and numbers == run * (len(numbers) // len(run))


def panel_starts(meanings: list[Meaning | None]) -> list[int]:
    """Return the first columns of tables that stand side by side, known by a label that comes again."""
    for meaning in meanings:
        if meaning and meaning.field in ("block", "date", "palm") and not meaning.rank:
            starts = [column for column, other in enumerate(meanings) if other == meaning]
            if len(starts) > 1 and any(map(is_count, meanings[starts[0] : starts[1]])):
                return starts
    return []
