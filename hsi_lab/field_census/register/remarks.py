"""Heed what a register says outside its counts: in titles, the names of sheets, and notes beside a row."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from hsi_lab.documents.sheets import heading_key
from hsi_lab.field_census.records import Doubt, block_key, with_doubt
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.columns import Column, RegisterTable
from hsi_lab.field_census.register.dates import readings
from hsi_lab.field_census.register.details import DIVISION_NAMED
from hsi_lab.field_census.register.headings import BLOCK_NAMED, words_in
from hsi_lab.field_census.register.rows import Entries
from hsi_lab.field_census.register.values import given, yes_or_no_in
from hsi_lab.workspace.names import name_key

_ESTATE_NAMED = re.compile(r"\b(?:ladang|kebun) ([a-z]+(?: [a-z]+)?)|\b([a-z]+) estate\b")
_FRONDS_OF_A_PALM = re.compile(
    r"\b([2-9]|two|three|four|five) (?:fronds|pelepah) ?(?:/|per|of each|from each|on each|se(?:tiap)?) ?"
    r"(?:palm|tree|pokok|pohon)",
    re.IGNORECASE,
)
_NUMBER_WORDS = {"two": 2, "three": 3, "four": 4, "five": 5}
_DISOWNING = re.compile(
    r"^(?:test|dummy|example|contoh|training|practice|error|wrong|salah)(?: (?:entry|row|only|data))?$"
    r"|\b(?:ignore|disregard|duplicated?|do not use|void|cancell?ed|rejected|invalid|exclude|abaikan"
    r"|(?:di)?batal(?:kan)?|duplikat|not (?:counted|sampled|examined|checked)"
    r"|(?:tidak|tak) (?:dikira|dihitung|dibanci|disensus))\b",
    re.IGNORECASE,
)
_EDITIONS = words.VISIT | {"old", "new", "final", "copy", "round", "week", "pusingan", "rotasi", "minggu"}
_KEEPS_A_ROW = {"valid", "isvalid", "approved", "accepted", "include", "use", "qc", "qa", "sah"}
_DROPS_A_ROW = {"exclude", "excluded", "deleted", "isdeleted", "void", "rejected", "ignore", "duplicate"}


def name_divisions(tables: Sequence[RegisterTable]) -> None:
    """Where sheets or files are named for divisions that share a block's name, keep those blocks apart."""
    named = {}
    for table in tables:
        found = {name.upper() for text in table.remarks for name in DIVISION_NAMED.findall(text)}
        if len(found) == 1 and not table.has("division"):
            named[table] = found.pop()
    divisions = defaultdict(set)
    for table, division in named.items():
        for block in set(table.cells("block")) - {""}:
            divisions[name_key(block)].add(division)
    if any(len(found) > 1 for found in divisions.values()):
        for table, division in named.items():
            table.details["division"] = division


def doubt_by_remarks(entries: Entries) -> None:
    """Mark the records that a title or a note puts in doubt."""
    records, by_table = entries.records, entries.by_table()
    for table, places in by_table.items():
        disowned, fronds = dict(_disowned_rows(table)), _fronds_mentioned(table)
        for at in places if disowned or fronds else ():
            if (larvae := records[at].larvae) is None and not records[at].shot:
                continue
            if remark := disowned.get(entries.origins[at].index):
                records[at] = with_doubt(records[at], Doubt("remark", remark[:40], (None,)))
            if fronds and larvae:
                records[at] = with_doubt(records[at], Doubt("effort", str(fronds), (larvae // fronds,)))
    _doubt_namesakes(entries, by_table)


def fronds_per_palm(table: RegisterTable) -> int:
    """Return the 3 of a title's "3 fronds per palm"; else 0."""
    found = next(filter(None, map(_FRONDS_OF_A_PALM.search, table.remarks)), None)
    return _NUMBER_WORDS.get(found[1].casefold()) or int(found[1]) if found else 0


def _disowned_rows(table: RegisterTable) -> Iterator[tuple[int, str]]:
    """Yield the index of each row whose note says that it should not count, with that note."""
    for column in (*table.notes, *table.unread):
        if disowning := {text for text in set(column.cells) if _disowns(text, heading_key(column.heading))}:
            for index, text in enumerate(column.cells):
                if text in disowning:
                    yield index, f"{column.heading}: {text}"


def _disowns(text: str, heading: str) -> bool:
    if heading in _KEEPS_A_ROW:
        return yes_or_no_in(text) is False or text.casefold() in ("fail", "failed", "gagal")
    if heading in _DROPS_A_ROW:
        return yes_or_no_in(text) is True
    return bool(_DISOWNING.search(text[:200]))


def _fronds_mentioned(table: RegisterTable) -> int:
    """Return `fronds_per_palm`, where the table has but one count for each palm."""
    fronds = fronds_per_palm(table)
    if not fronds or table.has("frond") or table.has("fronds"):
        return 0
    if any(each.meaning and each.meaning.field == "per_frond" for each in table.counts):
        return 0
    places = list(zip(*map(table.cells, ("block", "date", "row", "palm")), strict=True))
    if "palm" in table.fields and 2 * len(set(places)) <= len(places):
        return 0
    return fronds


def _doubt_namesakes(entries: Entries, by_table: dict[RegisterTable, list[int]]) -> None:
    """Blocks of one name in two places, counted on different days, would pass for rounds of one block."""
    days: dict[tuple[str, str], dict[str, set[date]]] = defaultdict(lambda: defaultdict(set))
    for table, places in by_table.items():
        column, estate = _column_of_places(table), _estate_mentioned(table) or _block_of_sheet(table)
        for at in places if column or estate else ():
            record = entries.records[at]
            if place := given(column.cells[entries.origins[at].index]) if column else estate:
                days[block_key(record.estate, record.block)][place.title()].add(record.day)
    namesakes = {
        block: " / ".join(places)
        for block, places in days.items()
        if len(places) > 1 and sum(map(len, places.values())) == len(set().union(*places.values()))
    }
    for at, record in enumerate(entries.records) if namesakes else ():
        if places_named := namesakes.get(block_key(record.estate, record.block)):
            entries.records[at] = with_doubt(record, Doubt("place", places_named[:60], ()))


def _column_of_places(table: RegisterTable) -> Column | None:
    return next((each for each in table.unread if heading_key(each.heading) in words.PLACE), None)


def _block_of_sheet(table: RegisterTable) -> str:
    """A sheet that was copied for another block may still have the first one's name above its table."""
    found = BLOCK_NAMED.search(table.sheet)
    return found[1] if found and "block" not in table.fields else ""


def _without_editions(word: str) -> str:
    """Blank out a word that tells one estate's files apart, such as a month."""
    return "-" if word in _EDITIONS or readings(f"1 {word} 2000") else word


def _estate_mentioned(table: RegisterTable) -> str:
    texts = (" ".join(map(_without_editions, words_in(text))) for text in table.remarks)
    found = next(filter(None, map(_ESTATE_NAMED.search, texts)), None)
    return "" if found is None or table.has("estate") else found[1] or found[2]
