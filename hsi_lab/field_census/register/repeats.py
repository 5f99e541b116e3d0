"""Judge the rows that name one frond twice: trays to add, rows pasted again, or fronds that differ."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from hsi_lab.field_census.records import Doubt, Record, block_key, with_doubt
from hsi_lab.field_census.register.rows import Entries, heading_of
from hsi_lab.workspace.names import name_key

_SHORTEST_PASTED_RUN = 5
_ONE_PALM_DEGREES = 0.0005  # 55 m, which is beyond a phone's error


def settle_repeats(entries: Entries) -> None:
    """Set aside the rows that were pasted twice, and mark the repeats that could be read in two ways."""
    days = defaultdict(list)
    for index, record in enumerate(entries.records):
        if record.larvae is not None and not record.shot:
            days[record.estate, record.block, record.species, record.day, record.round].append(index)
    merged: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for (estate, block, *rest), indices in days.items():
        merged[block_key(estate, block), *rest] += indices
    for indices in merged.values():
        if len({name_key(entries.records[index].palm) for index in indices}) == len(indices):
            continue
        fronds = defaultdict(list)
        for index in indices:
            record = entries.records[index]
            fronds[name_key(record.palm), name_key(record.frond), record.control].append(index)
        if len(fronds) < len(indices):
            _settle_day(entries, [rows for (palm, *_), rows in fronds.items() if palm])
            _settle_unnamed(entries, [index for index in indices if not entries.records[index].palm])


def _settle_day(entries: Entries, fronds: Sequence[list[int]]) -> None:
    """Settle the fronds of one block, day and species, each given by the indices of its records."""
    records, origins = entries.records, entries.origins
    repeated = [rows for rows in fronds if len(rows) > 1]
    # Where some fronds have rows that differ, two equal rows may well be chance.
    is_usual = any(len({_content(records[index]) for index in rows}) > 1 for rows in repeated)
    for rows in repeated:
        table = origins[rows[0]].table
        is_one_table = all(origins[index].table is table for index in rows)
        trays = [
            origins[index].table.fields["tray"].cells[origins[index].index]
            for index in rows
            if "tray" in origins[index].table.fields
        ]
        if len(set(trays)) == len(rows):
            continue
        if heading := _telling_column(entries, rows):
            _mark(records, rows, Doubt("column", heading, ()))
            continue
        if records[rows[0]].frond and _lie_apart([records[index] for index in rows]):
            _mark(records, rows, Doubt("repeated", "", ()))
            continue
        is_adjacent = is_one_table and all(
            origins[later].index - origins[earlier].index <= 1 for earlier, later in pairwise(rows)
        )
        copies = _copies(records, rows)
        if copies and (not is_usual or _is_pasted_whole(records, rows, is_adjacent)):
            for index in copies:
                original = records[index]
                doubt = Doubt("pasted", "", (original.larvae,))
                records[index] = original._replace(
                    larvae=None, stages=None, dead=None, pupae=None, doubt=doubt
                )
        elif not is_adjacent:
            is_added = bool(records[rows[0]].frond)
            is_a_run = 2 * len(repeated) >= len(fronds) or len(repeated) >= _SHORTEST_PASTED_RUN
            if not is_one_table or (is_a_run and (is_added or table.has_implied_places)):
                _mark(records, rows, Doubt("repeated", "", ()))
            else:
                _mark(records, rows if is_added else copies, Doubt("repeated", "", (None,)))


def _settle_unnamed(entries: Entries, rows: list[int]) -> None:
    """Rows with no palm can only be known as pasted by a run of counts that comes again at once."""
    records = entries.records
    counts = [_content(records[index]) for index in rows[-1000:]]
    for length in range(len(counts) // 2, _SHORTEST_PASTED_RUN - 1, -1):
        if counts[-length:] == counts[-2 * length : -length] and len(set(counts[-length:])) > 2:
            _mark(records, rows[-length:], Doubt("pasted", "", (None,)))
            return


def _telling_column(entries: Entries, rows: list[int]) -> str:
    """Return the heading of an unused column in which these rows differ."""
    values = defaultdict(set)
    for index in rows:
        table, row = entries.origins[index]
        for column in table.distinguishing:
            values[heading_of(column)].add(name_key(column.cells[row]))
    return next((heading for heading, found in values.items() if len(found) > 1), "")


def _lie_apart(records: Sequence[Record]) -> bool:
    """Tell whether positions are too far apart to be those of one palm."""
    places = [record.place for record in records if record.place]
    return any(max(degrees) - min(degrees) > _ONE_PALM_DEGREES for degrees in zip(*places, strict=True))


def _copies(records: Sequence[Record], rows: list[int]) -> list[int]:
    firsts: dict[object, int] = {}
    return [index for index in rows if firsts.setdefault(_content(records[index]), index) != index]


def _is_pasted_whole(records: Sequence[Record], rows: list[int], is_adjacent: bool) -> bool:
    """Tell whether a frond's several rows come again further down."""
    contents, half = [_content(records[index]) for index in rows], len(rows) // 2
    return not is_adjacent and len(set(contents)) == half > 1 and contents[:half] == contents[half:]


def _content(record: Record) -> tuple[object, ...]:
    return record.larvae, tuple(record.stages or ()), record.dead or 0, record.pupae or 0, record.fronds


def _mark(records: list[Record], rows: Sequence[int], doubt: Doubt) -> None:
    for index in rows:
        records[index] = with_doubt(records[index], doubt)
