"""Decide what each column of a table is taken for, by its heading and by what it holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, zip_longest

from acquisition.errors import HsiLabError
from hsi_lab.documents.sheets import heading_key
from hsi_lab.field_census.records import Doubt
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.dates import date_in, without_time
from hsi_lab.field_census.register.headings import (
    COUNT_FIELDS,
    FALLBACK,
    LIVE_FIELDS,
    PREFIXED,
    TAUGHT,
    Meaning,
    Vocabulary,
    words_in,
)
from hsi_lab.field_census.register.layout import FoundTable
from hsi_lab.field_census.register.values import count_in, given

USUAL_FRONDS = frozenset({"1", "9", "17", "25", "33"})

_MOST_INSTARS = 7
_MOST_CATEGORIES = 20
_STATE_WORDS = words.LIVE | words.DEAD | words.PUPA


@dataclass(eq=False)
class Column:
    """One column of a register, and what it was taken for."""

    heading: str
    meaning: Meaning | None
    cells: list[str]
    index: int
    """On its sheet, from 0."""


@dataclass(eq=False)
class RegisterTable:
    """A table's columns, sorted by their use."""

    file: str
    source: str
    """How messages name the table's sheet; empty where the register has no other."""
    row_numbers: list[int]
    details: dict[str, str]
    fields: dict[str, Column] = field(default_factory=dict)
    counts: list[Column] = field(default_factory=list)
    sums: list[Column] = field(default_factory=list)
    """Totals and means of other columns."""
    notes: list[Column] = field(default_factory=list)
    """Those known to have no bearing on a count."""
    unread: list[Column] = field(default_factory=list)
    labels: list[Column] = field(default_factory=list)
    """Those of a long table that `widen` has turned into others."""
    sheet: str = ""
    remarks: list[str] = field(default_factory=list)
    """The names of its file and sheet, and the sheet's titles and footnotes."""
    captions: list[str] = field(default_factory=list)
    """Those names, and every row of the sheet that stands outside its tables."""
    guides: list[str] = field(default_factory=list)
    """The rows of the workbook's sheets that hold no table."""
    has_implied_places: bool = False
    """Whether any row's block or date is taken from above it."""
    odd_rows: set[int] = field(default_factory=set)
    """The numbers of the rows that name no palm like the others', and so may be no frond."""
    unsure_rows: dict[int, dict[str, str]] = field(default_factory=dict)
    """By row index: the fields that were filled from above, but could as well be those of the row below."""
    doubts: dict[int, Doubt] = field(default_factory=dict)
    """By row number: what shows that the rows are not what their headings say."""

    def cells(self, name: str) -> list[str]:
        """Return a field's cells, or else its detail from above the table for every row."""
        if name in self.fields:
            return self.fields[name].cells
        return [self.details.get(name, "")] * len(self.row_numbers)

    @cached_property
    def distinguishing(self) -> list[Column]:
        """The unread columns, and the notes that sort rows into a few kinds, as an observer's name does."""
        most_kinds = min(_MOST_CATEGORIES, len(self.row_numbers) / 3)
        notes = (each for each in self.notes if each.meaning and each.meaning.rank != TAUGHT)
        return self.unread + [
            each for each in notes if all(each.cells) and len(set(each.cells)) <= most_kinds
        ]

    def visits(self) -> list[list[int]]:
        """Return the indices of the rows of each block, day and round."""
        days = {text: without_time(text) for text in set(self.cells("date"))}
        places = map(self.cells, ("estate", "division", "block", "round"))
        rows = defaultdict(list)
        for index, visit in enumerate(zip(*places, map(days.get, self.cells("date")), strict=True)):
            rows[visit].append(index)
        return list(rows.values())

    def has(self, name: str) -> bool:
        """Tell whether a column, a detail or the headings of the counts give a field."""
        in_headings = any(name in dict(each.meaning.of) for each in self.counts if each.meaning)
        return name in self.fields or name in self.details or in_headings

    def add(self, columns: Iterable[Column]) -> None:
        """Sort columns by their meanings. Of two with one meaning, the lesser is not read."""
        for column in sorted(columns, key=lambda each: each.meaning.rank if each.meaning else 0):
            meaning = column.meaning
            if meaning is None:
                self.unread.append(column)
            elif meaning.field == "notes":
                self.notes.append(column)
            elif meaning.field == "mean":
                self.sums.append(column)
            elif meaning.field in COUNT_FIELDS:
                self._add_count(column, meaning)
            elif meaning.field not in self.fields:
                self.fields[meaning.field] = column
            else:
                self._add_rival(column, meaning)
        self.counts.sort(key=lambda column: column.index)

    def _add_count(self, column: Column, meaning: Meaning) -> None:
        for other in self.counts:
            assert other.meaning is not None
            is_alike = other.meaning[:3] == meaning[:3]
            both_live = {meaning.field, other.meaning.field} <= LIVE_FIELDS and meaning.of == other.meaning.of
            if is_alike and (meaning.field == "total" or column.cells == other.cells):
                self.sums.append(column)
                return
            if meaning.field == "per_frond" and both_live:
                self.sums.append(column)
                return
            if other.meaning.rank < meaning.rank and (is_alike or (both_live and not meaning.stage)):
                self.unread.append(column)
                return
            if is_alike:
                raise self._two_columns(meaning.stage or meaning.field, other, column)
        self.counts.append(column)

    def _add_rival(self, column: Column, meaning: Meaning) -> None:
        first = self.fields[meaning.field]
        assert first.meaning is not None
        if meaning.rank >= FALLBACK and meaning.field == "block":  # a field holds blocks, and a block plots
            part = "row" if "plot" in words_in(column.heading) else "division"
            if self.fields.setdefault(part, column) is not column:
                self.unread.append(column)
        elif (meaning.field == "date" and meaning.rank >= FALLBACK) or column.cells == first.cells:
            self.notes.append(column)
        elif meaning.rank > first.meaning.rank or meaning.field not in (
            "block",
            "date",
            "palm",
            "treated_on",
        ):
            self.unread.append(column)
        else:
            raise self._two_columns(meaning.field, first, column)

    def _two_columns(self, name: str, first: Column, second: Column) -> HsiLabError:
        return HsiLabError(
            f"{self.file} has two columns for {name}: '{first.heading}' and '{second.heading}'. "
            f"Rename one, or say what it means, as in --heading '{second.heading}=ignore'."
        )


def columns_of(table: FoundTable, file: str, source: str, vocabulary: Vocabulary) -> RegisterTable:
    """Sort a table's columns. Those with neither a heading nor a cell are dropped."""
    blank = ("",) * len(table.rows)
    by_column = list(zip_longest(*table.rows, fillvalue=""))
    found = []
    for index in range(max(len(table.headings), len(by_column))):
        parts = table.headings[index] if index < len(table.headings) else ()
        cells = list(by_column[index] if index < len(by_column) else blank)
        if any(cells) or (parts and table.meanings[index]):
            meaning = _meaning_of(parts, table.meanings[index] if parts else None, cells, vocabulary)
            found.append(Column(" ".join(parts), meaning, cells, index + table.first_column))
    _read_numbers_as_palms(found)
    _read_initials_as_sizes(found)
    _read_names_as_traits(found, vocabulary)
    columns = RegisterTable(file, source, table.row_numbers, dict(table.details))
    columns.add(found)
    return columns


def set_sums_aside(columns: RegisterTable) -> None:
    """Move the count columns that only add up others to `sums`."""
    groups = count_groups(columns.counts)
    live_places = [of for of, group in groups.items() if of and any(map(_is_live, group))]
    for of, group in groups.items():
        meanings = [column.meaning for column in group if column.meaning]
        for column, meaning in zip(group, meanings, strict=True):
            is_rate_of_another = meaning.field == "per_frond" and sum(map(_is_live, group)) > 1
            is_of_all_places = any(set(of) < set(other) for other in live_places) and (
                meaning.field != "larvae" or not _are_species(live_places) or _adds_up(column, columns.counts)
            )
            if is_rate_of_another or is_of_all_places or _covers_other_stages(meaning, meanings):
                columns.counts.remove(column)
                columns.sums.append(column)


def count_groups(counts: Sequence[Column]) -> dict[tuple[tuple[str, str], ...], list[Column]]:
    """Group count columns by the palm, date or species that their headings name."""
    groups = defaultdict(list)
    for column in counts:
        assert column.meaning is not None
        groups[column.meaning.of].append(column)
    return groups


def review_in(text: str) -> str:
    """Return ``rejected``, ``queried`` or ``accepted`` for a supervisor's review; else nothing."""
    key = heading_key(text).removeprefix("validationstatus")
    reviews = {"rejected": words.REJECTED, "queried": words.QUERIED, "accepted": words.ACCEPTED}
    return next((review for review, keys in reviews.items() if key in keys), "")


def _meaning_of(
    parts: Sequence[str], meaning: Meaning | None, cells: list[str], vocabulary: Vocabulary
) -> Meaning | None:
    """Check a heading's meaning against the cells under it, or find one from them."""
    if meaning and meaning.rank == TAUGHT:
        return meaning
    if meaning is None:
        return _meaning_of_cells(parts, cells, vocabulary)
    if meaning.field == "fronds" and "17" in cells and set(filter(None, cells)) <= USUAL_FRONDS:
        return Meaning("frond")
    if meaning.field == "mean" and "per" in words_in(" ".join(parts).replace("/", " per ")):
        return Meaning("per_frond", of=meaning.of, rank=FALLBACK)
    if meaning.field == "day" and any(map(date_in, cells[:20])):
        return Meaning("date", rank=FALLBACK)
    if meaning.field == "palms" and cells[:3] == ["1", "2", "3"]:
        return Meaning("palm")
    if meaning.field == "stage" and not any(map(given, cells)):
        return Meaning("notes")
    if meaning.field == "larvae" and not meaning.stage and any(map(vocabulary.species_in, set(cells[:20]))):
        return Meaning("species")
    return meaning


def _meaning_of_cells(parts: Sequence[str], cells: list[str], vocabulary: Vocabulary) -> Meaning | None:
    values = set(map(given, cells)) - {""}
    if not values:
        return Meaning("notes")
    if len(values) > _MOST_CATEGORIES:
        return None
    if all(set(words_in(value)) & _STATE_WORDS and vocabulary.meaning(value) for value in values):
        return Meaning("state", rank=PREFIXED)
    if all(map(review_in, values)):
        return Meaning("review", rank=PREFIXED)
    if 2 * sum(1 for value in values if len(value) > 2 and vocabulary.species_in(value)) >= len(values):
        return Meaning("species", rank=PREFIXED)
    return Meaning("notes") if values == {"submitted_via_web"} else None


def _read_numbers_as_palms(columns: list[Column]) -> None:
    """Columns headed 1, 2, 3… are palms, unless they could be instars or another column names the palm."""
    numbered = [each for each in columns if each.meaning is None and each.heading.isdecimal()]
    has_palms = any(each.meaning and each.meaning.field == "palm" for each in columns)
    if len(numbered) > _MOST_INSTARS and not has_palms:
        for column in numbered:
            column.meaning = Meaning("larvae", of=(("palm", column.heading),))


def _read_initials_as_sizes(columns: list[Column]) -> None:
    """S, M and L side by side are small, medium and large, and so are K, S and B."""
    for start in range(len(columns) - 2):
        three = columns[start : start + 3]
        splits = [column.heading.rpartition(" ") for column in three]
        is_of_larvae = all(
            set(words_in(above)) <= words.LARVA | words.LIVE | words.COUNT_FILLERS for above, _, _ in splits
        )
        if is_of_larvae and "".join(initial for _, _, initial in splits).casefold() in ("sml", "ksb"):
            for column, size in zip(three, ("small", "medium", "large"), strict=True):
                column.meaning = column.meaning or Meaning("larvae", size)


def _read_names_as_traits(columns: list[Column], vocabulary: Vocabulary) -> None:
    """A long table is known by a column that holds the headings of counts, left of the column of numbers."""
    if any(each.meaning and each.meaning.field in ("trait", "stage") for each in columns):
        return
    for names, numbers in pairwise(columns):
        is_free = names.meaning is None or names.meaning.field == "state" or names.heading.lower() == "name"
        is_value = heading_key(numbers.heading) in words.VALUE
        if not (is_free and is_value and 1 < len(traits := set(names.cells)) <= _MOST_CATEGORIES):
            continue
        meanings = [meaning for meaning in map(vocabulary.meaning, traits) if meaning and not meaning.of]
        if len(meanings) == len(traits) and any(each.field in LIVE_FIELDS for each in meanings):
            names.meaning, numbers.meaning = Meaning("trait"), Meaning("value")


def _is_live(column: Column) -> bool:
    return column.meaning is not None and column.meaning.field in LIVE_FIELDS


def _are_species(places: Iterable[tuple[tuple[str, str], ...]]) -> bool:
    return all(dict(of).keys() == {"species"} for of in places)


def _adds_up(column: Column, counts: Sequence[Column]) -> bool:
    others = [each for each in counts if each is not column and _is_live(each)]
    sums = (
        sum(max(count_in(cell) or 0, 0) for cell in row)
        for row in zip(*(each.cells for each in others), strict=True)
    )
    return all((count_in(cell) or 0) == total for cell, total in zip(column.cells, sums, strict=True))


def _covers_other_stages(meaning: Meaning, group: Sequence[Meaning]) -> bool:
    """Tell whether a group such as L1-L3 stands beside a column for each of its stages."""
    first, dash, last = meaning.stage.replace("L", "").partition("-")
    if not (dash and first.isdecimal() and last.isdecimal()):
        return False
    singles = {other.stage for other in group if other.field == meaning.field}
    return all(f"L{number}" in singles for number in range(int(first), int(last) + 1))
