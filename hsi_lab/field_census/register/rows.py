"""Turn a table's rows into records, each with any doubt about how it was read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from acquisition.errors import HsiLabError
from hsi_lab.documents.grids import UNCALCULATED
from hsi_lab.field_census.records import (
    NO_DATE,
    Doubt,
    Problem,
    Record,
    cell_name,
    palm_name,
    with_doubt,
)
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.columns import Column, RegisterTable, count_groups, review_in
from hsi_lab.field_census.register.counts import CountReader, Counts
from hsi_lab.field_census.register.effort import efforts
from hsi_lab.field_census.register.headings import Vocabulary, words_in
from hsi_lab.field_census.register.values import (
    count_in,
    given,
    place_in,
    verbatim,
    yes_or_no_in,
)
from hsi_lab.workspace.fronds import Treatment

_PLANNED = re.compile(
    r"plan|rencana|rancang|cadang|schedul|jadual|jadwal|propos|due|pending|belum|not yet|tb[acd]",
    re.IGNORECASE,
)
_EFFORT_WORDS = words.FROND | {"n", "samples", "examined"}
_RECOUNT_WORDS = {"recount", "recounted", "corrected", "revised", "koreksi", "ulang", "semula"}
_COUNT_WORDS = words.LARVA | words.LIVE | words.DEAD | _EFFORT_WORDS | _RECOUNT_WORDS | {"instar"}
_UNUSABLE = ("count", "stages", "share", "fronds")


class Origin(NamedTuple):
    """Where a record was read."""

    table: RegisterTable
    index: int  # type: ignore[assignment]


@dataclass
class Entries:
    """What the rows of a register hold."""

    records: list[Record] = field(default_factory=list)
    """Their trays are not yet looked up. Those with no usable count are among them."""
    origins: list[Origin] = field(default_factory=list)
    """One for each record."""
    treatments: set[Treatment] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def by_table(self) -> dict[RegisterTable, list[int]]:
        """Return the indices of each table's records."""
        indices = defaultdict(list)
        for at, origin in enumerate(self.origins):
            indices[origin.table].append(at)
        return indices


class RowReader:
    """Reads one table, whose dates have been looked up already."""

    def __init__(
        self, table: RegisterTable, days: dict[str, date], vocabulary: Vocabulary, entries: Entries
    ) -> None:
        self._table, self._days, self._vocabulary, self._entries = table, days, vocabulary, entries
        estates, divisions = (map(given, table.cells(name)) for name in ("estate", "division"))
        self._estates = [
            f"{estate} / {division}" if estate and division else estate or division
            for estate, division in zip(estates, divisions, strict=True)
        ]
        self._groups = count_groups(table.counts) or ({(): []} if "shot" in table.fields else {})
        self._further_counts = possible_counts(table)
        self._columns_with_zeros = {column for column in table.counts if "0" in column.cells}

    def read(self) -> None:
        self._read_treatments()
        for of, columns in self._groups.items():
            self._read_group(dict(of), columns)

    def _where(self, index: int, column: Column | None = None) -> str:
        return cell_name(self._table.source, self._table.row_numbers[index], column.index if column else None)

    def _read_treatments(self) -> None:
        table = self._table
        spellings = set(filter(given, set(table.cells("treated_on"))))
        if not spellings:
            return
        for index, (block, text) in enumerate(
            zip(table.cells("block"), table.cells("treated_on"), strict=True)
        ):
            if text not in spellings or _PLANNED.search(text) or yes_or_no_in(text) is False:
                continue
            if any(_is_a_plan(column.cells[index]) for column in (*table.unread, *table.notes)):
                continue
            if text not in self._days:
                # Going on without it could pass dead cases off as an outbreak.
                raise HsiLabError(
                    f"{table.file}, row {table.row_numbers[index]}: "
                    f"treated_on is '{text[:40]}'. Give the date."
                )
            if block:
                self._entries.treatments.add(
                    Treatment(self._estates[index], block_name(block), self._days[text])
                )

    def _read_group(self, of: dict[str, str], columns: list[Column]) -> None:
        table, size, is_wide = self._table, len(self._table.row_numbers), len(self._groups) > 1
        if not is_wide:  # a lone heading's date may be that of printing
            of = {name: text for name, text in of.items() if name not in table.fields or name == "species"}

        def cells(name: str) -> list[str]:
            return [of[name]] * size if name in of else table.cells(name)

        @cache
        def reader_for(name: str) -> CountReader:
            known = (each for each in self._vocabulary.species if each.name == name)
            return CountReader(columns, next(known, None) if name else self._vocabulary.species[0])

        @cache
        def counts_in(texts: tuple[str, ...], species: str, fronds: int) -> Counts:
            return reader_for(species).read(texts, fronds)

        has_species = "species" in of or "species" in table.fields or "species" in table.details
        cell_column = columns[0].index if is_wide else None
        count_cells = zip(*(column.cells for column in columns), strict=True) if columns else [()] * size
        own_species = self._vocabulary.species[0].name
        rows = zip(
            count_cells,
            (cell_name(table.source, number, cell_column) for number in table.row_numbers),
            self._estates,
            map(block_name, cells("block")),
            cells("date"),
            map(palm_name, map(given, cells("row")), map(given, cells("palm"))),
            map(given, cells("frond")),
            [""] * size if is_wide else map(given, cells("shot")),
            map(cache(self._name_of_species), cells("species")) if has_species else [own_species] * size,
            map(given, cells("round")),
            efforts(table, cells("frond"), cells("fronds"), has_palms="palm" in of or "palm" in table.fields),
            self._circumstances(),
            strict=True,
        )
        for index, row in enumerate(rows):
            texts, where, estate, block, day, palm, frond, shot, species, round_, effort, circumstances = row
            fronds, share, doubt = effort
            counts = counts_in(texts, species, fronds)
            if doubt and doubt.kind in _UNUSABLE and (counts.larvae is not None or shot):
                counts, doubt = Counts(doubt=doubt), None
            elif counts.larvae is None and not counts.doubt and not shot:
                if not (blank := self._blank(index, of, columns, is_a_frond=bool(palm or frond))):
                    continue
                is_absent = (
                    blank.kind == "gaps"
                    and of.keys() == {"species"}
                    and self._lists_only_finds(index, columns)
                )
                counts = counts._replace(larvae=0) if is_absent else counts._replace(doubt=blank)
            larvae, stages, dead, pupae, count_doubt = counts
            if count_doubt and count_doubt.kind == "dashes" and not (block or palm):
                continue  # a rule under the header
            if count_doubt and count_doubt.kind in _UNUSABLE:
                self._entries.problems.append(Problem(where, count_doubt.kind, count_doubt.detail))
                shot = ""
            life_checked, control, place, simulated = circumstances
            # By position, since keywords take three times as long.
            record = Record(
                where, estate, block, self._days.get(day, NO_DATE), palm, frond, None, larvae, stages, dead,
                pupae, round_, life_checked, control, place, simulated, shot, species, fronds, share,
                count_doubt,
            )  # fmt: skip
            if doubt and larvae is not None:
                record = with_doubt(record, doubt._replace(otherwise=(larvae * fronds,)))
            self._add(record, index, day)

    def _add(self, record: Record, index: int, day_text: str) -> None:
        entries, table = self._entries, self._table
        if record.larvae is not None and (self._further_counts or "review" in table.fields):
            for doubt in self._doubts_from_other_columns(record.larvae, index):
                record = with_doubt(record, doubt)
        if table.odd_rows and record.larvae is not None and table.row_numbers[index] in table.odd_rows:
            record = with_doubt(record, Doubt("label", "", (None,)))
        if not record.block:
            entries.problems.append(Problem(record.where, "no_block"))
        elif record.day == NO_DATE:
            entries.problems.append(Problem(record.where, "date", day_text[:40]))
        if below := table.unsure_rows.get(index):
            if all(below.values()) and record.larvae is not None:
                block, day = (
                    below.get("block", record.block),
                    self._days.get(below.get("date", ""), record.day),
                )
                doubt = Doubt("unplaced", "", (record.larvae,))
                entries.records.append(
                    record._replace(block=block, day=day, larvae=None, shot="", doubt=doubt)
                )
                entries.origins.append(Origin(table, index))
            record = with_doubt(record, Doubt("unplaced", "", (None,)))
        entries.records.append(record)
        entries.origins.append(Origin(table, index))

    def _doubts_from_other_columns(self, larvae: int, index: int) -> Iterator[Doubt]:
        for column in self._further_counts:
            if (count := count_in(column.cells[index])) and count > 0:
                readings = _readings(larvae, count, column.heading)
                yield Doubt("column", heading_of(column), () if len(self._groups) > 1 else readings)
        review = self._table.fields["review"].cells[index] if "review" in self._table.fields else ""
        if given(review) and review_in(review) != "accepted":
            yield Doubt("review", review[:40], (None,))

    def _blank(
        self, index: int, of: dict[str, str], columns: list[Column], *, is_a_frond: bool
    ) -> Doubt | None:
        """Return the doubt about an empty count, which may be a 0; None where no frond is meant."""
        table = self._table
        if len(self._groups) == 1:
            is_a_heading = table.has_implied_places or given(table.cells("treated_on")[index])
            has_others = any(count_in(column.cells[index]) is not None for column in columns)
            if not (is_a_frond or has_others) and (is_a_heading or "palm" in table.fields):
                return None
            if has_others and table.labels:  # a long table that lists only its dead
                return Doubt("gaps", "", (0,))
            self._entries.problems.append(Problem(self._where(index), "nothing"))
            return Doubt("blanks", "", (0,))
        if unread := next((each for each in self._further_counts if each.cells[index]), None):
            return Doubt("column", heading_of(unread), ())
        if of.keys() == {"species"} and not any(any(column.cells) for column in columns):
            return None
        later = [each for each in table.counts if each.index > columns[-1].index]
        is_past_the_last_palm = "palm" in of and not any(each.cells[index] for each in later)
        if (is_past_the_last_palm or "date" in of) and not self._leaves_zeros_blank:
            return None
        return Doubt("gaps", "", (0,))

    @cached_property
    def _leaves_zeros_blank(self) -> bool:
        """Whether the table has no 0, but has a palm with an empty cell before one with a count."""
        counts, blocks = self._table.counts, self._table.cells("block")
        if self._columns_with_zeros:
            return False
        if "palm" in self._table.fields:
            rows = [index for index in range(1, len(blocks)) if blocks[index] == blocks[index - 1]]
            return any(each.cells[row] and not each.cells[row - 1] for each in counts for row in rows)
        pairs = (zip(left.cells, right.cells, strict=True) for left, right in pairwise(counts))
        return any(right and not left for left, right in chain(*pairs))

    def _lists_only_finds(self, index: int, columns: list[Column]) -> bool:
        """Tell whether a species' empty cell means none: its columns have no 0, and the row has a count."""
        is_examined = any(column.cells[index] for column in self._table.counts)
        return is_examined and self._columns_with_zeros.isdisjoint(columns)

    def _circumstances(self) -> Iterator[tuple[bool, str, tuple[float, float] | None, bool | None]]:
        """Yield each row's `life_checked`, `control`, `place` and `simulated`."""
        table = self._table
        if not any(map(table.has, ("life_checked", "control", "latitude", "longitude", "simulated"))):
            return repeat((False, "", None, None), len(table.row_numbers))
        for index, texts in enumerate(zip(table.cells("latitude"), table.cells("longitude"), strict=True)):
            if texts != ("", "") and not place_in(*texts) and any(map(given, texts)):
                self._entries.notes.append(Problem(self._where(index), "place"))
        return zip(
            map(bool, map(yes_or_no_in, table.cells("life_checked"))),
            map(given, table.cells("control")),
            map(place_in, table.cells("latitude"), table.cells("longitude")),
            map(yes_or_no_in, table.cells("simulated")),
            strict=True,
        )

    def _name_of_species(self, text: str) -> str:
        """Return a species' one name. A plain "bagworm" is the census's own, and "none" is nothing."""
        found = set(words_in(text))
        if not given(text) or found <= words.ZERO | {"no", "tidak", "ada"}:
            return ""
        if found <= words.LARVA:
            return self._vocabulary.species[0].name
        return self._vocabulary.species_in(text) or " ".join(text.replace("_", " ").split()).capitalize()


@cache
def block_name(text: str) -> str:
    """Return the block's name in a cell, or an empty string if it holds only a mark for no value."""
    return verbatim(text) if text.casefold() not in ("-", "nan", "n/a", "null") else ""


def heading_of(column: Column) -> str:
    """Return a column's heading, or its letter where it has none."""
    return column.heading[:60] or f"({cell_name('', 0, column.index).removesuffix('0')})"


def _is_a_plan(status: str) -> bool:
    return len(status.split()) == 1 and bool(_PLANNED.search(status))


def _readings(larvae: int, count: int, heading: str) -> tuple[int, ...]:
    """Return what a frond's live larvae may be, given the number in a column that was not understood."""
    found = set(words_in(heading))
    if found & words.DEAD:
        return (round(larvae * max(1 - count / 100, 0)),) if "%" in heading else (max(larvae - count, 0),)
    if found & _RECOUNT_WORDS:
        return (count,)
    return (larvae + count, count, larvae // count) if found & _EFFORT_WORDS else (larvae + count,)


def possible_counts(table: RegisterTable) -> Sequence[Column]:
    """Return the unread columns that may hold further larvae, or the fronds behind a count."""
    has_whole_count = any(
        each.meaning
        and not each.meaning.stage
        and not each.meaning.of
        and each.meaning.field not in ("dead", "pupae")
        for each in table.counts
    )
    near = {column.index + step for column in table.counts for step in (-1, 0, 1)}
    possible = []
    for column in sorted(table.unread, key=lambda each: each.index):
        texts, found = set(column.cells), set(words_in(column.heading))
        counts = [count for count in map(count_in, texts) if count is not None]
        has_numbers = counts and 2 * sum(count >= 0 for count in counts) >= len(counts)
        if not (has_numbers or (UNCALCULATED in texts and found & _COUNT_WORDS)):
            continue
        if found & words.DEAD and any(each.meaning and each.meaning.field == "live" for each in table.counts):
            continue
        is_named_so = found & _COUNT_WORDS
        is_unheaded = not column.heading or column.heading.isdecimal()
        is_beside = column.index in near and (is_unheaded or not has_whole_count)
        numbers_the_rows = not column.heading and column.index <= min(near, default=0) + 1
        if (is_named_so or is_beside) and not numbers_the_rows:
            possible.append(column)
            near.add(column.index + 1)
    return possible
