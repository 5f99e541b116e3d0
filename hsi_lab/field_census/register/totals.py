"""Find the rows that total others, though no known word labels them so."""

from itertools import accumulate

from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.values import count_in

_FEWEST_ADDED_UP = 3
_UNLIKELY_BY_CHANCE = 20
_USUAL_SHARE = 0.8
_PART_FIELDS = ("frond", "stage", "state", "trait", "tray")


def unlabelled_totals(table: RegisterTable) -> set[int]:
    """Return the indices of the rows that name no palm, and hold the sums or means of the rows above.

    The other rows that lack a palm, where nearly all have one, are noted in the table's `odd_rows`.
    """
    has_palms = "palm" in table.fields
    candidates = _without_a_palm(table) if has_palms else _last_of_their_blocks(table)
    if not (candidates and table.counts):
        return set()
    counts = [[max(count_in(cell) or 0, 0) for cell in column.cells] for column in table.counts]
    sums_before = [[0, *accumulate(column)] for column in counts]
    starts, blocks = _run_starts(table), table.cells("block")
    in_totals = [0] * len(counts)
    totals: set[int] = set()
    after_total = 0
    for index in candidates:
        own = [column[index] for column in counts]
        spans = [
            (first, [sums[index] - sums[first] for sums in sums_before])
            for first in (after_total, starts[index])
        ]
        spans.append(
            (len(totals), [sums[index] - part for sums, part in zip(sums_before, in_totals, strict=True)])
        )
        is_sum = any(own == sums and index - first >= _FEWEST_ADDED_UP for first, sums in spans)
        is_a_mean = index - 1 in totals and (has_palms or not blocks[index])
        # A row that looks like any other may match a small sum by chance.
        least = _UNLIKELY_BY_CHANCE if blocks[index] and not has_palms else 1
        if is_a_mean or (is_sum and (sum(own) >= least or (has_palms and not blocks[index]))):
            totals.add(index)
            after_total = index + 1
            in_totals = [part + count for part, count in zip(in_totals, own, strict=True)]
    if has_palms and len(candidates) - len(totals) <= (1 - _USUAL_SHARE) * len(blocks):
        table.odd_rows = {table.row_numbers[index] for index in candidates if index not in totals}
    return totals


def _without_a_palm(table: RegisterTable) -> list[int]:
    """Return the rows whose palm is empty, or is unlike the others: "All" or "1-10" among numbers."""
    palms = table.cells("palm")
    names = set(palms) - {""}
    usual = {name for name in names if name.isdecimal()}
    if len(usual) < len(names) / 2:
        usual = {name for name in names if any(map(str.isdecimal, name))}
    if len(usual) < len(names) / 2:
        usual = names
    usual |= {name for name in names if name[:-1] in usual and name[-1].isalpha()}  # 12a stands in for 12
    parts = [table.cells(name) for name in _PART_FIELDS if name in table.fields]
    return [
        index
        for index, palm in enumerate(palms)
        if palm not in usual and not (any(part[index] for part in parts) and len(palm) < 3)
    ]


def _last_of_their_blocks(table: RegisterTable) -> list[int]:
    starts, blocks = _run_starts(table), table.cells("block")
    is_on_every_row = 2 * blocks.count("") < len(blocks)
    return [
        index
        for index, start in enumerate(starts)
        if starts[index + 1 : index + 2] != [start] or (is_on_every_row and not blocks[index])
    ]


def _run_starts(table: RegisterTable) -> list[int]:
    """Return for each row the index at which its block and date began."""
    starts: list[int] = []
    block_above = day_above = ""
    start = 0
    for index, (block, day) in enumerate(zip(table.cells("block"), table.cells("date"), strict=True)):
        if block not in ("", block_above) or day not in ("", day_above):
            start = index
            block_above = block or block_above
            day_above = day or day_above
        starts.append(start)
    return starts
