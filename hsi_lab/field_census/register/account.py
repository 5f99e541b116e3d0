"""State how a register was read: its sheets, the rows used and set aside, and each column's use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hsi_lab.field_census.records import Problem
from hsi_lab.field_census.register.columns import Column, RegisterTable
from hsi_lab.field_census.register.rows import heading_of

_MAX_RUNS_LISTED = 8
_MAX_NAMES_LISTED = 12
_SHOWN_AS = {"live": "larvae", "total": "larvae (total)", "per_frond": "larvae per frond"}


class Account:
    """Collects the lines of the statement. Their kinds are keys of the phrases' ``reading``."""

    def __init__(self) -> None:
        self._used: dict[str, set[int]] = defaultdict(set)
        self._set_aside: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._names: dict[str, dict[str, None]] = defaultdict(dict)

    def use(self, sheet: str, row_numbers: Iterable[int]) -> None:
        """Note rows that gave counts or treatments."""
        self._used[sheet].update(row_numbers)

    def set_aside(self, reason: str, source: str, row_numbers: Iterable[int]) -> None:
        """Note rows that were not used, and why."""
        if numbers := list(row_numbers):
            self._set_aside[reason][source] += numbers

    def mention(self, kind: str, names: Iterable[str]) -> None:
        """Note sheets, cells or columns under one line of the statement."""
        for name in names:
            self._names[kind][name] = None

    def describe(self, table: RegisterTable) -> None:
        """Note what each of a table's columns and details was taken for."""
        uses = [(column, name) for name, column in table.fields.items()]
        uses += [(column, column.meaning.field) for column in table.labels if column.meaning]
        alike = defaultdict(list)
        for column in table.counts:
            alike[_use_of(column)].append(column)
        for use, columns in alike.items():
            span = " … ".join(dict.fromkeys(heading_of(each) for each in (columns[0], columns[-1])))
            uses.append((Column(span, None, [], columns[0].index), use))
        uses.sort(key=lambda pair: pair[0].index)
        self.mention("columns", (_paired(heading_of(column), use) for column, use in uses))
        self.mention(
            "details",
            (f"{name} {text[:40]}" for name, text in table.details.items() if name not in table.fields),
        )
        self.mention("sums", map(heading_of, table.sums))
        self.mention("ignored", map(heading_of, table.notes))
        self.mention("unread", map(heading_of, table.unread))

    def lines(self) -> list[Problem]:
        """Return the statement, with the rows used first."""
        used = [f"{sheet} ({len(numbers):,})" for sheet, numbers in self._used.items()]
        lines = [Problem("", "used", _some(used))]
        for reason, sources in self._set_aside.items():
            places = [
                "!".join(filter(None, [source, row_runs(numbers)])) for source, numbers in sources.items()
            ]
            lines.append(Problem("", reason, _some(places, "; ")))
        for kind, names in self._names.items():
            limit = 4 * _MAX_NAMES_LISTED if kind == "columns" else _MAX_NAMES_LISTED
            lines.append(Problem("", kind, _some(list(names), limit=limit)))
        return lines


def row_runs(numbers: Iterable[int]) -> str:
    """List row numbers briefly.

    >>> row_runs([2, 3, 4, 9])
    '2–4, 9'
    """
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return _some(["–".join(map(str, run)) for run in runs], limit=_MAX_RUNS_LISTED)


def _some(names: Sequence[str], separator: str = ", ", limit: int = _MAX_NAMES_LISTED) -> str:
    listed = separator.join(names[:limit])
    return listed if len(names) <= limit else f"{listed} … (+{len(names) - limit:,})"


def _use_of(column: Column) -> str:
    assert column.meaning is not None
    name, stage, of, _ = column.meaning
    use = _SHOWN_AS.get(name, name)
    if re.fullmatch(r"L\d+", stage) and stage[1:] in column.heading:
        use = f"{use} by instar"
    elif stage:
        use = f"{use} {stage}"
    places = [text if field == "species" else field for field, text in of]
    return f"{use} ({', '.join(places)})" if places else use


def _paired(heading: str, use: str) -> str:
    return heading if heading.casefold() == use else f"{heading} → {use}"
