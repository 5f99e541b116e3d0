"""Bring a table to one form: every row names its block, date and palm, and every count has a column."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from hsi_lab.field_census.register.columns import Column, RegisterTable, review_in
from hsi_lab.field_census.register.dittos import ditto_marks
from hsi_lab.field_census.register.headings import COUNT_FIELDS, LIVE_FIELDS, Meaning, Vocabulary
from hsi_lab.field_census.register.values import count_in, given

_PLACE_FIELDS = ("estate", "division", "block", "date", "round", "row")
_PART_FIELDS = ("frond", "stage", "state", "trait", "species", "tray")
"""What tells apart the rows of one palm."""


def join_parents(tables: Sequence[RegisterTable]) -> list[RegisterTable]:
    """Give the rows of a form's repeated group their submission's block, date and review.

    ODK and KoboToolbox export each group as a table of its own. Returns the tables that are left to read.
    """
    parents: list[RegisterTable] = []
    for child in (table for table in tables if "parent" in table.fields):
        links = child.cells("parent")
        candidates = [each for each in tables if each is not child and set(links) <= set(each.cells("key"))]
        # KoboToolbox numbers the rows of every sheet from 1, and puts a parent before its groups.
        earlier = [each for each in candidates if tables.index(each) < tables.index(child)]
        named = [each for each in earlier if any(each.source in column.cells[:1] for column in child.notes)]
        if not (choice := named or earlier or candidates):
            continue
        parent = choice[0]
        parents.append(parent)
        places = {key: index for index, key in enumerate(parent.cells("key"))}
        for name, column in parent.fields.items():
            if name not in child.fields and name not in ("key", "parent", "palms"):
                child.fields[name] = replace(column, cells=[column.cells[places[link]] for link in links])
    return [table for table in tables if table.counts or table not in parents]


def join_date_parts(table: RegisterTable) -> None:
    """Make one date column of three, for the day, the month and the year."""
    fields = table.fields
    day = fields.get("day") if "date" not in fields else fields["date"]
    if day and {"month", "year"} <= fields.keys() and all(len(cell) < 3 for cell in day.cells):
        parts = [_filled(fields[name].cells) for name in ("year", "month")] + [_filled(day.cells)]
        dates = [
            f"20{year[-2:]}-{month}-{day}" if month.isdecimal() else f"{day} {month} {year}"
            for year, month, day in zip(*parts, strict=True)
        ]
        fields["date"] = replace(day, heading=f"{day.heading}…{fields['year'].heading}", cells=dates)
    table.notes += [fields.pop(name) for name in ("day", "month", "year", "key", "parent") if name in fields]


def fill_down(table: RegisterTable) -> None:
    """Fill in the places that are written on a block's first row only, or with a ditto mark."""
    table.has_implied_places = not {"block", "date"} <= table.fields.keys()
    dittos = {name: ditto_marks(table, name) for name in (*_PLACE_FIELDS, "palm", "frond", "species")}
    for name, column in table.fields.items():
        if dittos.get(name):
            column.cells = _filled(column.cells, marks=dittos[name])
    for name in _PLACE_FIELDS:
        if name in table.fields and "" in table.cells(name):
            _fill_place(table, name)
    if "palm" in table.fields and "" in table.cells("palm"):
        _fill_palms(table)
    if "species" in table.fields and _is_sparse(cells := table.cells("species")):
        is_empty = [
            not any((count_in(each.cells[row]) or 0) > 0 for each in table.counts)
            for row in range(len(cells))
        ]
        # Where no row without a species has larvae, it was written wherever there were some.
        if any(not cell and not empty for cell, empty in zip(cells, is_empty, strict=True)):
            table.fields["species"].cells = _filled(cells)


def drop_rows(table: RegisterTable, indices: set[int]) -> list[int]:
    """Remove rows, and return their numbers."""
    if not indices:
        return []
    dropped = [table.row_numbers[index] for index in sorted(indices)]
    _keep_rows(table, [index for index in range(len(table.row_numbers)) if index not in indices])
    return dropped


def rejected_rows(table: RegisterTable) -> set[int]:
    """Return the indices of the rows that a supervisor rejected."""
    if "review" not in table.fields:
        return set()
    rejections = {text for text in set(table.cells("review")) if review_in(text) == "rejected"}
    return {index for index, text in enumerate(table.cells("review")) if text in rejections}


def widen(table: RegisterTable, vocabulary: Vocabulary) -> None:
    """Turn a long table, with a row for each trait, stage or state, into one with a column for each."""
    labels = [table.fields[name] for name in ("trait", "state", "stage") if name in table.fields]
    values = [table.fields.pop("value")] if "value" in table.fields else list(table.counts)
    if not labels or not values:
        table.unread += [each for each in values if each not in table.counts]
        return
    for name in ("trait", "state", "stage"):
        table.fields.pop(name, None)
    table.counts = [each for each in table.counts if each not in values]
    traits = list(zip(*(column.cells for column in labels), strict=True))
    names = [name for name in table.fields if name not in ("latitude", "longitude", "shot")]
    places = zip(
        *(table.cells(name) for name in ("block", *names)),
        *(each.cells for each in table.unread),
        strict=True,
    )
    first_rows, rows_of_traits = _merge_rows(list(places), traits)
    meanings: dict[Meaning | str, Column] = {}
    for value in values:
        for trait, rows in rows_of_traits.items():
            meaning = _trait_meaning(trait, labels, value, vocabulary)
            heading = " ".join(filter(None, trait)) or value.heading
            column = meanings.setdefault(
                meaning or heading, Column(heading, meaning, [""] * len(first_rows), value.index)
            )
            for merged, index in rows.items():
                column.cells[merged] = _added(column.cells[merged], value.cells[index])
    for column in table.notes:
        _join_notes(column, first_rows, rows_of_traits.values())
    _keep_rows(table, first_rows)
    table.add(meanings.values())
    table.labels = [*labels, *values]


def _merge_rows(
    places: Sequence[tuple[str, ...]], traits: Sequence[tuple[str, ...]]
) -> tuple[list[int], dict[tuple[str, ...], dict[int, int]]]:
    """Return the first row of each frond, and for each trait the row that gives it for each frond."""
    first_rows: list[int] = []
    rows_of_traits: dict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
    open_fronds: dict[tuple[str, ...], int] = {}
    for index, (place, trait) in enumerate(zip(places, traits, strict=True)):
        if place not in open_fronds or open_fronds[place] in rows_of_traits[trait]:
            open_fronds[place] = len(first_rows)
            first_rows.append(index)
        rows_of_traits[trait][open_fronds[place]] = index
    return first_rows, rows_of_traits


def _join_notes(column: Column, first_rows: list[int], rows_of_traits: Iterable[dict[int, int]]) -> None:
    """Put the notes of all of a frond's rows on its first, which is the one that is kept."""
    cells = column.cells
    for rows in rows_of_traits:
        for merged, index in rows.items():
            first = first_rows[merged]
            if cells[index] and cells[index] not in cells[first].split("; "):
                cells[first] = f"{cells[first]}; {cells[index]}".removeprefix("; ")


def _trait_meaning(
    trait: Sequence[str], labels: Sequence[Column], value: Column, vocabulary: Vocabulary
) -> Meaning | None:
    assert value.meaning is not None
    parts = [] if value.meaning.field == "value" else [value.meaning.field.replace("_", " ")]
    for text, label in zip(trait, labels, strict=True):
        if label.meaning and label.meaning.field == "stage":
            stage = text if vocabulary.meaning(text) else f"instar {text}"
            parts.append(stage if vocabulary.meaning(stage) else "unstaged")
        elif given(text):
            parts.append(text)
    if value.meaning.field in LIVE_FIELDS:
        del parts[0]
    meaning = vocabulary.meaning(" ".join(parts) or "larvae")
    if meaning and meaning.field in COUNT_FIELDS:
        return meaning._replace(of=(*value.meaning.of, *meaning.of), rank=0)
    return meaning


def _added(first: str, second: str) -> str:
    """Two spellings of one stage may both have a count on a frond."""
    counts = count_in(first), count_in(second)
    if counts[0] is None or counts[1] is None:
        return first if counts[1] is None else second
    return str(counts[0] + counts[1]) if counts[0] >= 0 and counts[1] >= 0 else f"{first} + {second}"


def _keep_rows(table: RegisterTable, kept: list[int]) -> None:
    for column in (*table.fields.values(), *table.counts, *table.sums, *table.notes, *table.unread):
        column.cells = [column.cells[index] for index in kept]
    table.row_numbers = [table.row_numbers[index] for index in kept]
    table.unsure_rows = {
        new: table.unsure_rows[old] for new, old in enumerate(kept) if old in table.unsure_rows
    }


def _fill_place(table: RegisterTable, name: str) -> None:
    cells = table.cells(name)
    filled = _filled(cells, first=table.details.get(name, ""))
    if not _is_sparse(cells):
        if name not in ("block", "date"):
            return
        below = _filled(cells[::-1])[::-1]
        for index, cell in enumerate(cells):
            if not cell and below[index] != filled[index]:
                table.unsure_rows.setdefault(index, {})[name] = below[index]
    elif name in ("round", "row"):  # it lasts only as long as its block
        blocks = _filled(table.cells("block"))
        for index in range(1, len(cells)):
            if not cells[index]:
                is_same_place = name == "round" or blocks[index] == blocks[index - 1]
                filled[index] = filled[index - 1] if is_same_place else ""
        if name == "round":
            filled = _within_dates(cells, filled, table.cells("date"))
    table.fields[name].cells = filled
    table.has_implied_places |= name in ("block", "date")


def _within_dates(cells: list[str], filled: list[str], dates: list[str]) -> list[str]:
    """Keep a filled-in round only on the dates for which that round is written somewhere."""
    written = {(cell, day) for cell, day in zip(cells, dates, strict=True) if cell}
    return [cell if (cell, day) in written else "" for cell, day in zip(filled, dates, strict=True)]


def _fill_palms(table: RegisterTable) -> None:
    """A row with no palm continues the palm above only if it names another frond, stage or species."""
    parts = [table.cells(name) for name in _PART_FIELDS if name in table.fields]
    palms, blocks, seen = table.cells("palm"), table.cells("block"), set[tuple[str, ...]]()
    for index, part in enumerate(zip(*parts, strict=True)):
        is_continued = index and palms[index - 1] and blocks[index] == blocks[index - 1]
        if palms[index] or not is_continued:
            seen.clear()
        elif any(part) and part not in seen:
            palms[index] = palms[index - 1]
        seen.add(part)


def _is_sparse(cells: Sequence[str]) -> bool:
    """Tell whether a column is written only where it changes, rather than on nearly every row."""
    repeats = sum(1 for above, cell in pairwise(cells) if cell and cell == above)
    return repeats < cells.count("")


def _filled(cells: Sequence[str], *, first: str = "", marks: Collection[str] = ("",)) -> list[str]:
    filled, above = [], first
    for cell in cells:
        if cell not in marks:
            above = cell
        filled.append(above)
    return filled
