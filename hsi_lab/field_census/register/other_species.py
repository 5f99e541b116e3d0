"""Doubt the counts beside which a note names a species that has no counts of its own."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from hsi_lab.field_census.records import MAX_COUNT, Doubt, Record, block_key, with_doubt
from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.headings import BAGWORM_NAMED, BLOCK_NAMED, Vocabulary
from hsi_lab.field_census.register.rows import Entries
from hsi_lab.workspace.names import name_key

_MAX_TEXT_LENGTH = 300
_CLAUSE_END = re.compile(r"[,;]|\b(?:but|tetapi|tapi)\b", re.IGNORECASE)
_ABSENT = re.compile(
    r"^\W*(?:no(?!\.)|not|tiada|bukan|tanpa|tidak|tak)\b|\b(?:absent|nil|none|nihil|not (?:seen|found))\W*$",
    re.IGNORECASE,
)
_PLENTY = re.compile(
    r"\b(?:many|lots?|heavy|severe|outbreak|numerous|abundant|high|mostly|mainly|banyak|berat|teruk|parah)\b",
    re.IGNORECASE,
)
_ON_THRESHOLDS = re.compile(r"threshold|ambang|kritis|\betl\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.])\d{1,4}\b")


def doubt_other_species(entries: Entries, vocabulary: Vocabulary) -> None:
    """Mark the records whose larvae may be of another species, or beside which it may need treatment."""

    @cache
    def pests_in(text: str) -> frozenset[str]:
        clauses = _CLAUSE_END.split(text[:_MAX_TEXT_LENGTH]) if vocabulary.pests_in(text) else ()
        return frozenset().union(*(vocabulary.pests_in(each) for each in clauses if not _ABSENT.search(each)))

    records, own = entries.records, vocabulary.species[0].name
    counted = {record.species or own for record in records}
    notes: dict[int, dict[str, str]] = defaultdict(dict)
    for table, places in entries.by_table().items():
        is_of_bagworms = all(BAGWORM_NAMED.search(column.heading) for column in table.counts)
        for caption in () if _lists_species(table) else table.captions:
            others = pests_in(caption) - counted
            if is_of_bagworms:  # a form's title may list every pest that it is used for
                others &= {each.name for each in vocabulary.species}
            if others and not _ON_THRESHOLDS.search(caption):
                _doubt_by_caption(records, places, caption)
        for column in (*table.notes, *table.unread):
            naming = {text for text in set(column.cells) if pests_in(text)}
            for at in places if naming else ():
                if (text := column.cells[entries.origins[at].index]) in naming:
                    notes[at] |= dict.fromkeys(pests_in(text), text)
    for visit in _visits(records) if notes else ():
        named = {pest for at in visit for pest in notes.get(at, ())}
        for pest in sorted(named - {records[at].species or own for at in visit}):
            noted = {at: notes[at][pest] for at in visit if pest in notes.get(at, ())}
            _doubt_by_notes(records, visit, noted, _threshold_of(pest, vocabulary))


def _lists_species(table: RegisterTable) -> bool:
    """Tell whether the rows or the headings name their species, whatever a title says."""
    in_headings = any("species" in dict(each.meaning.of) for each in table.counts if each.meaning)
    return in_headings or ("species" in table.fields and any(table.cells("species")))


def _doubt_by_caption(records: list[Record], places: list[int], caption: str) -> None:
    """A title or a footnote is about the blocks that it names, or else about them all."""
    blocks = {name_key(records[at].block) for at in places}
    named = blocks.intersection(map(name_key, BLOCK_NAMED.findall(caption))) or blocks
    for at in places:
        if _has_a_count(records[at]) and name_key(records[at].block) in named:
            records[at] = with_doubt(records[at], Doubt("other_species", caption[:80], ()))


def _visits(records: list[Record]) -> Iterator[list[int]]:
    visits = defaultdict(list)
    for at, record in enumerate(records):
        if _has_a_count(record):
            visits[block_key(record.estate, record.block), record.day].append(at)
    return iter(visits.values())


def _doubt_by_notes(
    records: list[Record], visit: Collection[int], notes: dict[int, str], threshold: float
) -> None:
    """A noted count may hold none of its own species. Nor is a block safe if the other may be plentiful."""
    most = sum(max([records[at].larvae or 0, *map(int, _NUMBER.findall(note))]) for at, note in notes.items())
    fronds = sum(records[at].fronds * records[at].share for at in visit)
    is_widespread = 2 * len(notes) >= len(visit) or any(map(_PLENTY.search, notes.values()))
    # From half its threshold, a species' own interval would often reach it.
    otherwise = (0, MAX_COUNT) if is_widespread or 2 * most >= threshold * fronds else (0,)
    for at, note in notes.items():
        records[at] = with_doubt(records[at], Doubt("other_species", note[:80], otherwise))


def _has_a_count(record: Record) -> bool:
    return record.larvae is not None or bool(record.shot)


def _threshold_of(pest: str, vocabulary: Vocabulary) -> float:
    """A pest with no threshold gets the lowest that is known."""
    thresholds = {each.name: each.threshold for each in vocabulary.species if each.threshold}
    return thresholds.get(pest) or min(thresholds.values(), default=0)
