"""Find columns whose cells belong under another heading, such as palms' numbers under "larvae"."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter

from hsi_lab.field_census.records import Doubt
from hsi_lab.field_census.register.columns import USUAL_FRONDS, Column, RegisterTable
from hsi_lab.field_census.register.headings import LIVE_FIELDS, TAUGHT
from hsi_lab.field_census.register.rows import heading_of
from hsi_lab.field_census.register.values import UNREADABLE, count_in
from hsi_lab.field_census.rounds import MIN_PALMS

_UNLIKELY_TO_RISE = 8  # counts do so by chance in one of 40,000 blocks
_MOST_NUMBERS_PER_PALM = 1.5  # some palms of a series may be missing


def doubt_swapped_columns(table: RegisterTable, visits: Sequence[list[int]]) -> None:
    """Add to the table's `doubts` the visits in which a column holds what another should."""
    suspects = [
        each
        for each in (*table.counts, *table.fields.values())
        if each.meaning and each.meaning.field in (*LIVE_FIELDS, "palm") and each.meaning.rank != TAUGHT
    ]
    if column := next((each for each in suspects if _holds_blocks(table, each)), None):
        table.doubts |= dict.fromkeys(table.row_numbers, Doubt("swapped", heading_of(column), ()))
        return
    for rows in (each for each in visits if len(each) >= MIN_PALMS):
        if column := next((each for each in suspects if _holds_labels(table, each, rows)), None):
            doubt = Doubt("swapped", heading_of(column), ())
            table.doubts |= {table.row_numbers[index]: doubt for index in rows}


def _holds_labels(table: RegisterTable, column: Column, rows: list[int]) -> bool:
    """Tell whether counts are really the numbers of palms, rows or fronds; or palms those of fronds."""
    pick = itemgetter(*rows)
    cells, palm_column = pick(column.cells), table.fields.get("palm")
    if "0" in cells:
        return False
    if column is palm_column:
        return set(cells) == {"17"} and _is_a_series(_numbers(pick(table.cells("frond"))))
    if "17" in cells and USUAL_FRONDS.issuperset(cells):
        return not USUAL_FRONDS.issuperset(pick(table.cells("frond")))
    if palm_column and len(set(cells)) == 1:  # as many fronds on each palm, and the counts under "fronds"
        return "fronds" in table.fields and len(set(pick(table.cells("fronds")))) > 2
    counts = _numbers(cells)
    if _is_a_series(counts):
        return _is_a_misplaced_series(table, counts, rows)
    if palm_column is None or not len(set(counts)) == len(counts) >= MIN_PALMS:
        return False
    is_rising, is_long = counts == sorted(counts), len(counts) >= _UNLIKELY_TO_RISE
    if is_rising:
        are_like_palms = is_long or _are_nearly_a_series(counts)
    else:
        are_like_palms = is_long and _is_a_series(sorted(counts))
    palms = _numbers(pick(palm_column.cells)) if are_like_palms else []
    return _could_be_counts(palms) and not _are_nearly_a_series(palms)


def _is_a_misplaced_series(table: RegisterTable, counts: list[int], rows: list[int]) -> bool:
    """Counts may rise evenly by chance, so the palms must be the same, or another column look like counts."""
    pick = itemgetter(*rows)
    if "palm" not in table.fields:
        return counts[0] == 1
    palms = _numbers(pick(table.cells("palm")))
    if palms == counts:
        return True
    is_sorted_by_count = palms != sorted(palms) == list(range(1, len(rows) + 1))
    labels = [table.fields[name] for name in ("palm", "row", "frond") if name in table.fields]
    others = (_numbers(pick(each.cells)) for each in (*labels, *table.notes, *table.unread))
    return not is_sorted_by_count and any(map(_could_be_counts, others))


def _holds_blocks(table: RegisterTable, column: Column) -> bool:
    """Tell whether the "block" changes from row to row, while a column stays the same for a run of palms."""
    if not {"block", "palm"} <= table.fields.keys():
        return False
    is_palm = column is table.fields["palm"]
    palms, blocks = table.cells("block" if is_palm else "palm"), table.cells("block")
    if is_palm and all(cell.isdecimal() and cell[0] != "0" for cell in column.cells):
        return False  # it may as well be sorted by palm
    runs = groupby(zip(column.cells, table.cells("date"), palms, strict=True), itemgetter(0, 1))
    if not all(_is_a_series(_numbers([palm for _, _, palm in run])) for _, run in runs):
        return False
    return 2 * sum(above != block for above, block in pairwise(blocks)) > len(blocks)


def _numbers(cells: Sequence[str]) -> list[int]:
    """Return the whole numbers of cells that hold nothing else but blanks and dashes."""
    numbers = list(map(count_in, cells))
    return [] if UNREADABLE in numbers else [each for each in numbers if each is not None and each >= 0]


def _is_a_series(numbers: list[int]) -> bool:
    """Tell whether numbers rise in even steps, as 1 2 3 4 5, 1 1 2 2 3 3 and 1 11 21 1 11 21 do."""
    run = list(dict.fromkeys(numbers))
    if len(numbers) < MIN_PALMS or len(run) < 3 or run[0] >= run[1]:
        return False
    whole = list(range(run[0], run[-1] + 1, run[1] - run[0])) if run[2] - run[1] == run[1] - run[0] else []
    repeated = run * (len(numbers) // len(run))
    return run == whole and numbers in (repeated, sorted(repeated))


def _could_be_counts(numbers: list[int]) -> bool:
    """Labels rise, fall or come round again. Counts do none of these, or are mostly 0."""
    if not numbers:
        return False
    run = list(dict.fromkeys(numbers))
    is_a_cycle = run == sorted(run) and numbers == (run * len(numbers))[: len(numbers)]
    is_orderly = is_a_cycle or sorted(numbers) in (numbers, numbers[::-1])
    return not is_orderly or 2 * numbers.count(0) > len(numbers)


def _are_nearly_a_series(numbers: list[int]) -> bool:
    """Tell whether numbers, in any order, all differ and leave few gaps, as those of palms do."""
    if len(set(numbers)) < len(numbers):
        return False
    step = math.gcd(*(each - numbers[0] for each in numbers))
    return (max(numbers) - min(numbers)) / step < _MOST_NUMBERS_PER_PALM * len(numbers)
