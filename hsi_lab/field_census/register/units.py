"""Find the titles, headings and notes which say that a count is not of a whole frond."""

import re
from collections.abc import Iterator

from hsi_lab.field_census.records import MAX_COUNT, Doubt, Record, with_doubt
from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.rows import Entries

_MAX_TEXT_LENGTH = 300
_LEAFLET = r"(?:leaflets?|pinnae?|anak daun|lidi)"
_FROND = r"(?:(?:a|the|each) )?(?:fronds?|rachis|pelepah)"
_EXAMINED = r"(?:count(?:s|ed)?|sampled?|examined?|checked|sampel|diperiksa|diamati|dikira|dihitung)"
_ONE_SIDE = r"(?:one|1|single|left|right) sided?"
_HALF = re.compile(
    rf"\b(?:{_ONE_SIDE} (?:only|counts?|counted|of {_FROND})"
    rf"|(?:only|{_EXAMINED}) (?:on |of )?(?:the )?{_ONE_SIDE}"
    rf"|per side|(?:half|1/2) (?:of )?{_FROND}|(?:separuh|setengah|sebelah|sisi) pelepah"
    rf"|(?:sebelah|(?:satu|1) sisi) (?:sahaja|saja)|hanya (?:sebelah|satu sisi)"
    rf"|sides? {_EXAMINED} (?:1|one))\b"
    rf"|(?:^|, |\()(?:{_ONE_SIDE}|satu sisi)(?:$|\))"
)
_LESS = re.compile(
    rf"(?:\bper |/ ?)(?:\d+ )?{_LEAFLET}\b"
    rf"|(?:^|, |\(|\b(?:from|dari|only|{_EXAMINED}(?: on| of)?) )\d\d? {_LEAFLET}"
    rf"(?:$|\)| (?:only|per|of|from|{_EXAMINED})\b)"
    rf"|\bevery (?:other|second|third|fifth|tenth|\d+\w\w) {_LEAFLET}\b"
)
_LABELLED = re.compile(
    rf"\b(?:units?|satuan|uom|basis)\b[^:]{{0,12}}(?::.{{0,30}}?)?"
    rf"(?:\b{_LEAFLET}|\bhalf$|\b{_ONE_SIDE}|(?:\bper |/ ?)(?:palm|tree|pokok|pohon|ha|m2))\b"
    rf"|(?:(?:^|\b(?:no\.? of|number of|bil\.?|bilangan|sample) ){_LEAFLET}|\b{_LEAFLET} {_EXAMINED})"
    r":? \d\d?\b"
    rf"|^sides?(?: {_EXAMINED})?: (?:1|one)$"
    rf"|\b(?:per|{_EXAMINED}(?: on| of)?) (?:the )?(?:whole|entire) (?:palm|tree|crown)\b"
)


def doubt_units(entries: Entries, sampling_unit: str) -> None:
    """Mark the records that may be of leaflets, one side or a whole palm, and whose share is not given."""
    for table, places in entries.by_table().items():
        texts = [*table.captions, *table.guides, *(column.heading for column in table.counts)]
        caption = next((text for text in texts if _names_a_unit(text, sampling_unit)), "")
        notes = dict(_noted_rows(table, sampling_unit))
        shares, leaflets = table.cells("share"), table.cells("leaflets")
        for at in places if caption or notes else ():
            record, index = entries.records[at], entries.origins[at].index
            if (record.larvae is None and not record.shot) or shares[index] or leaflets[index]:
                continue
            if caption or index in notes:
                doubt = Doubt("unit", caption[:80], ()) if caption else _doubt_of(record, *notes[index])
                entries.records[at] = with_doubt(record, doubt)


def _noted_rows(table: RegisterTable, sampling_unit: str) -> Iterator[tuple[int, tuple[str, str]]]:
    """Yield the index of each row that has a cell with a unit, with that cell's heading and text."""
    for column in (*table.notes, *table.unread):
        found = {
            text
            for text in set(column.cells) - {""}
            if _names_a_unit(text, sampling_unit, heading=column.heading)
        }
        for index, text in enumerate(column.cells) if found else ():
            if text in found:
                yield index, (column.heading, text)


def _names_a_unit(text: str, sampling_unit: str, heading: str = "") -> bool:
    plain, labelled = _plain(text), _plain(f"{heading}: {text}" if heading else text)
    is_own = sampling_unit != "frond" and sampling_unit.casefold() in labelled
    return not is_own and bool(_HALF.search(plain) or _LESS.search(plain) or _LABELLED.search(labelled))


def _doubt_of(record: Record, heading: str, text: str) -> Doubt:
    """A note on part of a frond can only raise its count. A column of units allows no verdict."""
    detail = f"{heading}: {text}"
    if record.larvae is None or _LABELLED.search(_plain(detail)):
        return Doubt("unit", detail[:80], ())
    return Doubt("unit", detail[:80], (2 * record.larvae if _HALF.search(_plain(text)) else MAX_COUNT,))


def _plain(text: str) -> str:
    return " ".join(re.split(r"[\s_-]+", text[:_MAX_TEXT_LENGTH].casefold())).strip(" .")
