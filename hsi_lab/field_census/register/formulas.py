"""Refuse a table whose counts or places rest on formulas that were never calculated."""

from hsi_lab.documents.grids import UNCALCULATED, uncalculated_error
from hsi_lab.field_census.records import cell_name
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.headings import LIVE_FIELDS, words_in
from hsi_lab.field_census.register.rows import possible_counts


def check_formulas(table: RegisterTable) -> None:
    """Raise `HsiLabError` if a formula with no value is needed. A total of the stages is not."""
    _set_totals_aside(table)
    for name, text in table.details.items():
        if text == UNCALCULATED and name not in table.fields:
            raise uncalculated_error(f"{table.file}: the {name} above the table")
    for column in (*table.fields.values(), *table.counts, *possible_counts(table)):
        if UNCALCULATED in column.cells:
            row = table.row_numbers[column.cells.index(UNCALCULATED)]
            raise uncalculated_error(f"{table.file}: {cell_name(table.sheet, row, column.index)}")


def _set_totals_aside(table: RegisterTable) -> None:
    stages = [
        each
        for each in table.counts
        if each.meaning and each.meaning.stage and each.meaning.field in LIVE_FIELDS
    ]
    for column in list(table.counts) if len(stages) > 1 else ():
        is_a_total = column not in stages and not words.TOTAL.isdisjoint(words_in(column.heading))
        if is_a_total and UNCALCULATED in column.cells:
            table.counts.remove(column)
            table.sums.append(column)
