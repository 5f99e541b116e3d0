"""Settle what one row cannot tell alone: its estate, its control, and the palms that have no row."""

from collections import defaultdict

from hsi_lab.field_census.records import Doubt, block_key, uncounted, with_doubt
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.details import PALMS_EXAMINED
from hsi_lab.field_census.register.headings import words_in
from hsi_lab.field_census.register.rows import Entries
from hsi_lab.field_census.register.values import count_in, yes_or_no_in
from hsi_lab.workspace.names import name_key

_MOST_UNLISTED_PALMS = 1000


def fill_in_estates(entries: Entries) -> None:
    """Where a block has just one estate, the rows that give none, or only its division, get it."""
    spellings = defaultdict[str, dict[str, str]](dict)
    pairs = dict.fromkeys((record.block, record.estate) for record in entries.records)
    for block, estate in pairs:
        spellings[name_key(block)].setdefault(name_key(estate), estate)
    fullest = {}
    for block, estate in pairs:
        own = set(name_key(estate).split(" / ")) - {""}
        fuller = [
            name for key, name in spellings[name_key(block)].items() if own < set(key.split(" / ")) - {""}
        ]
        if len(fuller) == 1:
            fullest[block, estate] = fuller[0]
    if fullest:
        entries.records = [
            record._replace(estate=fullest.get((record.block, record.estate), record.estate))
            for record in entries.records
        ]


def settle_controls(entries: Entries) -> None:
    """Tell a yes or a no under `control` from the name of a block, which may be 1 or X."""
    given = {record.control for record in entries.records}
    if given <= {"", "yes"}:
        return
    blocks = {
        block_key(estate, block) for estate, block in {(each.estate, each.block) for each in entries.records}
    }
    treated = {name_key(treatment.block) for treatment in entries.treatments}
    is_flagged = "0" in given
    for index, record in enumerate(entries.records):
        if (answer := yes_or_no_in(record.control)) is not None:
            is_a_name = (
                block_key(record.estate, record.control) in blocks
                and name_key(record.block) in treated - {name_key(record.control)}
                and not is_flagged
            )
            if not is_a_name:
                entries.records[index] = record._replace(control="yes" if answer else "")


def add_unlisted_palms(entries: Entries) -> None:
    """Where more palms were examined than have a row, the others may have had no larvae."""
    tables = {
        table: cells
        for table in {origin.table for origin in entries.origins}
        if "palm" in table.fields and any(cells := _palms_examined(table))
    }
    visits = defaultdict(list)
    for record, origin in zip(entries.records, entries.origins, strict=True) if tables else ():
        if origin.table in tables:
            visits[record.estate, record.block, record.day, record.species].append((record, origin))
    for rows in visits.values():
        record, origin = rows[0]
        examined = min(count_in(tables[origin.table][origin.index]) or 0, _MOST_UNLISTED_PALMS)
        for number in range(len({each.palm for each, _ in rows}), examined):
            doubt = Doubt("unlisted", str(examined), (0,))
            entries.records.append(
                uncounted(record._replace(palm=f"unlisted {number}", frond="?", shot=""), doubt)
            )
            entries.origins.append(origin)


def add_table_doubts(entries: Entries) -> None:
    """Give each counted record the doubt that its table has about its row."""
    for at, (table, index) in enumerate(entries.origins):
        if table.doubts and (doubt := table.doubts.get(table.row_numbers[index])):
            record = entries.records[at]
            if record.larvae is not None or record.shot:
                entries.records[at] = with_doubt(record, doubt)


def _palms_examined(table: RegisterTable) -> list[str]:
    """Return for each row the palms examined in its block, from a column or from above the table."""
    if "palms" in table.fields and words.EXAMINED & set(words_in(table.fields["palms"].heading)):
        return table.cells("palms")
    # Above several blocks, the number may be that of them all.
    return table.cells(PALMS_EXAMINED) if len(set(table.cells("block"))) == 1 else []
