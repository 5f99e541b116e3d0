"""Judge the rows that name one frond twice: trays to add, rows pasted again, or fronds that differ."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from hsi_lab.field_census.records import (
    SAME_PALM,
    SECOND_PASS,
    Doubt,
    Record,
    block_key,
    with_doubt,
    with_palm_doubted,
)
from hsi_lab.field_census.register.remarks import fronds_per_palm
from hsi_lab.field_census.register.rows import Entries, heading_of
from hsi_lab.field_census.rounds import MIN_PALMS, palm_count
from hsi_lab.workspace.names import name_key

_SHORTEST_PASTED_RUN = 5
_ONE_PALM_DEGREES = 0.0005  # 55 m, which is beyond a phone's error


def settle_repeats(entries: Entries) -> None:
    """Set aside the rows that were pasted twice, and mark the repeats that could be read in two ways."""
    days = defaultdict(list)
    for index, record in enumerate(entries.records):
        if record.larvae is not None or record.shot:
            visit = record.estate, record.block, record.species, record.day, record.round
            days[*visit, bool(record.shot)].append(index)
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
        named = [rows for (palm, *_), rows in fronds.items() if palm]
        if entries.records[indices[0]].shot:
            _settle_shots(entries, named)
        elif len(fronds) < len(indices):
            _settle_day(entries, named)
            _settle_unnamed(entries, [index for index in indices if not entries.records[index].palm])


def _settle_day(entries: Entries, fronds: Sequence[list[int]]) -> None:
    """Settle the fronds of one block, day and species, each given by the indices of its records."""
    records, origins = entries.records, entries.origins
    repeated = [rows for rows in fronds if len(rows) > 1]
    # Where some fronds have rows that differ, two equal rows may well be chance.
    is_usual = any(len({_content(records[index]) for index in rows}) > 1 for rows in repeated)
    # Too few palms for a census are more likely numbered within rows than pasted.
    has_enough_palms = palm_count(records[rows[0]] for rows in fronds) >= MIN_PALMS
    is_a_run = _is_a_run(repeated, fronds)
    stated_fronds = fronds_per_palm(origins[repeated[0][0]].table) if repeated else 0
    for rows in repeated:
        table = origins[rows[0]].table
        is_one_table = all(origins[index].table is table for index in rows)
        if _all_differ(entries, rows, "tray"):
            continue
        if heading := _telling_column(entries, rows):
            _mark(records, rows, Doubt("column", heading, ()))
            continue
        if records[rows[0]].frond and _lie_apart([records[index] for index in rows]):
            _mark(records, rows, Doubt("repeated", "", ()))
            continue
        is_adjacent, is_added = is_one_table and _are_adjacent(entries, rows), bool(records[rows[0]].frond)
        copies = _copies(records, rows)
        if copies and has_enough_palms and (not is_usual or _is_pasted_whole(records, rows, is_adjacent)):
            for index in copies:
                original = records[index]
                doubt = Doubt("pasted", "", (original.larvae,))
                records[index] = original._replace(
                    larvae=None, stages=None, dead=None, pupae=None, doubt=doubt
                )
        elif not is_one_table or (not is_adjacent and is_a_run and (is_added or table.has_implied_places)):
            _mark(records, rows, Doubt("repeated", "", ()))
        elif is_added or stated_fronds != len(rows):
            is_a_pass = is_a_run and (is_added or not is_adjacent or _all_differ(entries, rows, "date"))
            for index in rows:
                records[index] = with_palm_doubted(records[index], SECOND_PASS if is_a_pass else SAME_PALM)
            if not is_adjacent:
                _mark(records, rows if is_added else copies, Doubt("repeated", "", (None,)))


def _settle_shots(entries: Entries, fronds: Sequence[list[int]]) -> None:
    """A frond's trays are listed together. Where the palms start again instead, they may be others."""
    scattered = [
        rows
        for rows in fronds
        if len({entries.records[index].shot for index in rows}) > 1
        and not (_are_adjacent(entries, rows) or _all_differ(entries, rows, "tray"))
    ]
    if len(scattered) > 1 and _is_a_run(scattered, fronds):
        _mark(entries.records, list(chain(*scattered)), Doubt("repeated", "", ()))


def _is_a_run(repeated: Sequence[list[int]], fronds: Sequence[list[int]]) -> bool:
    return 2 * len(repeated) >= len(fronds) or len(repeated) >= _SHORTEST_PASTED_RUN


def _are_adjacent(entries: Entries, rows: list[int]) -> bool:
    origins = entries.origins
    return all(0 <= origins[later].index - origins[earlier].index <= 1 for earlier, later in pairwise(rows))


def _all_differ(entries: Entries, rows: list[int], name: str) -> bool:
    """Tell whether each row has a cell of its own in a field, as a tray's number or a time of day."""
    origins = (entries.origins[index] for index in rows)
    return len({table.fields[name].cells[row] for table, row in origins if name in table.fields}) == len(rows)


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
