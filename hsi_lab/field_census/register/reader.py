"""Read a register: any number of files and sheets, with every cell accounted for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from acquisition.errors import HsiLabError
from hsi_lab.base.paths import as_unicode
from hsi_lab.documents.grids import Grid, read_grids
from hsi_lab.field_census.records import NO_DATE, Problem, cell_name, row_of
from hsi_lab.field_census.register import reshaping, words
from hsi_lab.field_census.register.account import Account
from hsi_lab.field_census.register.across_rows import (
    add_table_doubts,
    add_unlisted_palms,
    fill_in_estates,
    settle_controls,
)
from hsi_lab.field_census.register.columns import RegisterTable, columns_of, set_sums_aside
from hsi_lab.field_census.register.dates import DateOrder, date_in, readings, suspected_swaps
from hsi_lab.field_census.register.day_order import days_of
from hsi_lab.field_census.register.details import title_details
from hsi_lab.field_census.register.effort import read_sample_fronds
from hsi_lab.field_census.register.formulas import check_formulas
from hsi_lab.field_census.register.header_rows import NUMBER
from hsi_lab.field_census.register.headings import LIVE_FIELDS, Vocabulary, words_in
from hsi_lab.field_census.register.larva_rows import doubt_rows_of_larvae
from hsi_lab.field_census.register.layout import has_headings, layout_of
from hsi_lab.field_census.register.other_species import doubt_other_species
from hsi_lab.field_census.register.remarks import doubt_by_remarks, name_divisions
from hsi_lab.field_census.register.repeats import settle_repeats
from hsi_lab.field_census.register.rows import Entries, RowReader
from hsi_lab.field_census.register.swaps import doubt_swapped_columns
from hsi_lab.field_census.register.totals import unlabelled_totals
from hsi_lab.field_census.register.units import doubt_units
from hsi_lab.workspace.names import name_key

_BLOCK_LIKE = re.compile(
    r"(?!(?:sheet|table|page|data|week|w|r)\W*\d)(?:[a-z]{1,2}|[a-z]{0,3}\W?\d{1,3}\W?\w{0,2})", re.I
)
_TREATMENT_WORDS = {"treatment", "treatments", "rawatan", "pengendalian", "spraying", "sprays", "semburan"}
_SUMMARY_WORDS = {"summary", "rekap", "rekapitulasi", "ringkasan", "rumusan", "pivot", "totals"}
_FEWEST_ROWS_OF_A_TABLE = 3
_FEWEST_COLUMNS_OF_PALMS = 5


class UnreadPart(NamedTuple):
    """Rows with numbers that could not be read as fronds, and that may be counts."""

    name: str
    texts: frozenset[str]
    """Its cells, as `name_key` gives them. A block among them may have counts there."""
    last_day: date | None
    has_palms: bool
    is_summary: bool = False


@dataclass
class Register(Entries):
    """A register's rows, with the account of how they were read."""

    reading: list[Problem] = field(default_factory=list)
    """The statement of how it was read."""
    unread: list[UnreadPart] = field(default_factory=list)
    swapped_days: set[date] = field(default_factory=set)
    """Dates whose day and month a spreadsheet seems to have exchanged."""
    folders: dict[str, Path] = field(default_factory=dict)
    """Where each file lies, by its `RegisterTable.file`. Its shots are named from there."""

    @property
    def names_species(self) -> bool:
        return any(table.has("species") for table in {origin.table for origin in self.origins})

    def shots_by_folder(self) -> dict[Path, list[int]]:
        """Return the indices of the records that name a shot, by the folder that it is named from."""
        indices = defaultdict(list)
        for index, (record, origin) in enumerate(zip(self.records, self.origins, strict=True)):
            if record.shot and record.block:
                indices[self.folders[origin.table.file]].append(index)
        return indices


def read_register(
    sources: Path | Grid | Sequence[Path | Grid],
    order: DateOrder | None = None,
    vocabulary: Vocabulary | None = None,
) -> Register:
    """Read files, or tables in memory, as one register.

    A row that cannot be used is named in `problems`, and one that could be read in two ways carries a doubt.

    Parameters
    ----------
    sources
        Workbooks and text tables.
    order
        Of day and month, where the dates do not show it.
    vocabulary
        The species, and the headings that a user has explained.
    """
    sources = [sources] if isinstance(sources, Path | Grid) else sources
    return _RegisterReader(vocabulary or Vocabulary(), order).read(sources)


class _RegisterReader:
    """Takes each table through layout, columns, reshaping and rows, and then settles what spans them."""

    def __init__(self, vocabulary: Vocabulary, order: DateOrder | None) -> None:
        self._vocabulary, self._order = vocabulary, order
        self._register, self._account = Register(), Account()
        self._sheet_names: dict[RegisterTable, str] = {}
        self._lacks: list[str] = []

    def read(self, sources: Sequence[Path | Grid]) -> Register:
        register, tables = self._register, []
        for source in sources:
            tables += self._tables_of(source, _file_label(source, sources))
        tables = reshaping.join_parents(tables)
        for table in tables:
            self._reshape(table)
        name_divisions(tables)
        by_file = defaultdict(list)
        has_palms = any(table.has("palm") for table in tables if table.counts)
        for table in tables:
            if self._is_usable(table, among_palms=has_palms):
                check_formulas(table)
                by_file[table.file].append(table)
        if not any(table.counts or "shot" in table.fields for table in chain(*by_file.values())):
            raise self._no_table(sources)
        for own in by_file.values():
            days = days_of(own, self._order, tables)
            register.swapped_days |= suspected_swaps(days)
            for table in own:
                RowReader(table, days, self._vocabulary, register).read()
                self._account.describe(table)
        self._set_aside_block_totals()
        fill_in_estates(register)
        settle_controls(register)
        add_unlisted_palms(register)
        settle_repeats(register)
        doubt_by_remarks(register)
        doubt_units(register, self._vocabulary.species[0].sampling_unit)
        doubt_other_species(register, self._vocabulary)
        add_table_doubts(register)
        self._account_for_rows()
        register.notes = list(dict.fromkeys(register.notes))
        register.reading = self._account.lines()
        return register

    def _tables_of(self, source: Path | Grid, label: str) -> list[RegisterTable]:
        vocabulary = self._vocabulary
        if isinstance(source, Grid):
            file, stem, grids = source.name, "", [replace(source, name="")]
        else:
            file, stem = str(source), source.stem
            grids = read_grids(source, lambda row: has_headings(row, vocabulary))
        self._register.folders[file] = source.parent if isinstance(source, Path) else Path()
        grids = [grid for grid in grids if any(cell != "" for row in grid.rows for cell in row)]
        tables = []
        guides: list[str] = []
        for grid in grids:
            name = as_unicode(" ".join(filter(None, [label, grid.name if len(grids) > 1 else ""])))
            sheet_name = name or as_unicode(Path(file).name)
            layout = layout_of(grid, vocabulary)
            named = title_details(stem, vocabulary) | title_details(grid.name, vocabulary)
            for table in layout.tables:
                columns = columns_of(table, file, name, vocabulary)
                columns.details = {
                    key: text for key, text in named.items() if not columns.has(key)
                } | columns.details
                columns.sheet = grid.name
                columns.remarks = [stem, grid.name, *layout.remarks]
                columns.captions, columns.guides = [stem, grid.name, *layout.captions], guides
                _take_sheet_name(columns, grid.name)
                self._sheet_names[columns] = sheet_name
                tables.append(columns)
            guides += [] if layout.tables else layout.captions
            for reason, numbers in layout.set_aside.items():
                self._account.set_aside(reason, name, numbers)
            self._account.mention("hidden", [grid.name] if grid.is_hidden else [])
            self._account.mention("strays", (cell_name(name, *cell) for cell in layout.stray_cells))
            if layout.unheaded:
                self._account.set_aside("unheaded", name, layout.unheaded)
                texts = [grid.name, *chain(*layout.unheaded.values()), *layout.remarks]
                if len(layout.unheaded) >= _FEWEST_ROWS_OF_A_TABLE or any(
                    map(date_in, chain(*layout.unheaded.values()))
                ):
                    self._note_unread(
                        sheet_name,
                        texts,
                        has_palms=bool(words.PALM & set(words_in(" ".join(layout.remarks)))),
                    )
        return tables

    def _reshape(self, table: RegisterTable) -> None:
        reshaping.join_date_parts(table)
        totals = unlabelled_totals(table)
        self._account.set_aside("totals", table.source, reshaping.drop_rows(table, totals))
        reshaping.fill_down(table)
        rejected = reshaping.rejected_rows(table)
        self._account.set_aside("rejected", table.source, reshaping.drop_rows(table, rejected))
        visits = table.visits()
        doubt_rows_of_larvae(table, visits)
        doubt_swapped_columns(table, visits)
        read_sample_fronds(table, visits)
        reshaping.widen(table, self._vocabulary)
        set_sums_aside(table)

    def _is_usable(self, table: RegisterTable, *, among_palms: bool) -> bool:
        """Tell whether a table holds fronds or treatments. If not, account for it."""
        has_counts = "shot" in table.fields or any(
            each.meaning and each.meaning.field in LIVE_FIELDS for each in table.counts
        )
        is_summary = (
            among_palms
            and not table.has("palm")
            and (bool(table.sums) or not _SUMMARY_WORDS.isdisjoint(words_in(table.source)))
        )
        if has_counts and table.has("block") and table.has("date") and not is_summary:
            return True
        if not has_counts and table.has("block") and "treated_on" in table.fields and not table.has("palm"):
            table.counts = []
            self._account.use(self._sheet_names[table], table.row_numbers)
            return True
        if not table.row_numbers:
            return False
        self._account.set_aside("summary" if is_summary else "unheaded", table.source, table.row_numbers)
        found = {"block": table.has("block"), "date": table.has("date"), "count": has_counts}
        lacking = [name for name, is_found in found.items() if not is_found]
        unread = ", ".join(f"'{column.heading}'" for column in table.unread[:12] if column.heading)
        self._lacks.append(
            f"No {' or '.join(lacking)} was found." + (f" Not understood: {unread}." if unread else "")
        )
        columns = [*table.fields.values(), *table.counts, *table.sums, *table.unread]
        has_numbers = any(
            NUMBER.fullmatch(cell)
            for each in (*table.counts, *table.sums, *table.unread)
            for cell in each.cells
        )
        if (has_numbers and not _is_a_list_of_blocks(table)) or "shot" in table.fields:
            texts = chain(table.details.values(), *([each.heading, *each.cells] for each in columns))
            has_palms = table.has("palm") or (has_counts and not is_summary)
            self._note_unread(self._sheet_names[table], texts, has_palms=has_palms, is_summary=is_summary)
        return False

    def _note_unread(
        self, name: str, texts: Iterable[str], *, has_palms: bool, is_summary: bool = False
    ) -> None:
        distinct = set(texts)
        days = [day for text in distinct for day in readings(date_in(text)).values()]
        part = UnreadPart(
            name, frozenset(map(name_key, distinct)), max(days, default=None), has_palms, is_summary
        )
        self._register.unread.append(part)

    def _set_aside_block_totals(self) -> None:
        """A table with no palms sums up the blocks and days that another table gives palm by palm."""
        register = self._register
        if all(table.has("palm") for table in self._sheet_names if table.counts):
            return
        with_palms = {(name_key(each.block), each.day) for each in register.records if each.palm}
        rows = Counter(
            (origin.table, record.block, record.day, record.species)
            for record, origin in zip(register.records, register.origins, strict=True)
        )
        kept = []
        for record, origin in zip(register.records, register.origins, strict=True):
            is_alone = rows[origin.table, record.block, record.day, record.species] == 1
            if (
                is_alone
                and (name_key(record.block), record.day) in with_palms
                and not origin.table.has("palm")
            ):
                self._account.set_aside("summary", origin.table.source, [row_of(record.where)[1]])
            else:
                kept.append((record, origin))
        register.records, register.origins = [pair[0] for pair in kept], [pair[1] for pair in kept]

    def _account_for_rows(self) -> None:
        rows: dict[tuple[RegisterTable, str], set[int]] = defaultdict(set)
        for record, (table, index) in zip(self._register.records, self._register.origins, strict=True):
            is_used = record.larvae is not None or record.shot
            reason = "used" if is_used and record.block and record.day != NO_DATE else "unusable"
            if record.doubt and record.doubt.kind == "pasted" and not is_used:
                reason = "pasted"
            rows[table, reason].add(table.row_numbers[index])
        for (table, reason), numbers in list(rows.items()):
            if reason == "used":
                self._account.use(self._sheet_names[table], numbers)
            else:
                self._account.set_aside(reason, table.source, numbers - rows[table, "used"])
        for table in dict.fromkeys(table for table, _ in list(rows)):
            silent = set(table.row_numbers).difference(
                *(rows[table, each] for each in ("used", "unusable", "pasted"))
            )
            self._account.set_aside("no_frond", table.source, silent)

    def _no_table(self, sources: Sequence[Path | Grid]) -> HsiLabError:
        names = ", ".join(str(each) if isinstance(each, Path) else each.name for each in sources)
        return HsiLabError(
            f"{names} is not the table that was expected. It needs a header row with block, date, and shot, "
            f"larvae or S1 to S7. {' '.join([*self._lacks[:1], ''])}Say what a heading means, as in "
            "--heading 'Kawasan=block', or start from 'hsi-lab census --template FILE'."
        )


def _file_label(source: Path | Grid, sources: Sequence[Path | Grid]) -> str:
    """Return the shortest name that tells a file from the register's others."""
    if len(sources) == 1:
        return ""
    namesakes = [each for each in sources if each.name == source.name]
    if len(namesakes) == 1:
        return source.name
    return f"{source.name} ({next(at for at, each in enumerate(namesakes, start=1) if each is source)})"


def _is_a_list_of_blocks(table: RegisterTable) -> bool:
    """Tell a table of areas and the like, with one row for each block, from one that may hold counts."""
    blocks = list(zip(table.cells("estate"), table.cells("division"), table.cells("block"), strict=True))
    is_undated = not table.has("date") and not any(
        date_in(text) for each in table.unread for text in (each.heading, *each.cells[:1])
    )
    return (
        "block" in table.fields
        and len(set(blocks)) == len(blocks)
        and is_undated
        and not (table.counts or table.sums or table.has("palm"))
        and len(table.unread) < _FEWEST_COLUMNS_OF_PALMS
    )


def _take_sheet_name(table: RegisterTable, name: str) -> None:
    """A sheet may be named for its block, or say that its dates are those of treatments."""
    if not table.has("block") and not table.unread and _BLOCK_LIKE.fullmatch(name.strip()):
        table.details["block"] = name.strip()
    is_of_treatments = not _TREATMENT_WORDS.isdisjoint(words_in(name or Path(table.file).stem))
    if is_of_treatments and not table.counts and "date" in table.fields and not table.has("palm"):
        table.fields.setdefault("treated_on", table.fields.pop("date"))
