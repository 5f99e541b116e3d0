"""Filtering and sorting the window's tables. It is done off the window's thread, since they can be long."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from acquisition.scan import natural_order
from hsi_lab.station.language import decimal, tr

Cell: TypeAlias = str | int | float | None
Subject = TypeVar("Subject")


class TableRow(NamedTuple, Generic[Subject]):
    cells: tuple[Cell, ...]
    subject: Subject


@dataclass(frozen=True)
class TableQuery:
    """The words that a row must hold, and the column to sort by; None is the table's own order."""

    words: str = ""
    column: int | None = None
    descending: bool = False


@dataclass
class ShownTable(Generic[Subject]):
    """The rows that a panel shows. The panel sets `query` and `is_wanted`; `shown` is replaced in answer."""

    headings: tuple[str, ...]
    query: TableQuery = TableQuery()
    is_wanted: bool = False
    shown: Sequence[TableRow[Subject]] = field(default=(), repr=False)


def arranged(
    rows: Sequence[TableRow[Subject]], headings: Sequence[str], query: TableQuery
) -> list[TableRow[Subject]]:
    """Filter and sort rows. A word after a column's name, as in ``palm 4``, must be that whole cell.

    >>> rows = [TableRow((palm,), None) for palm in ("14", "4", "9")]
    >>> [row.cells for row in arranged(rows, ["Palm"], TableQuery("4", column=0))]
    [('4',), ('14',)]
    >>> len(arranged(rows, ["Palm"], TableQuery("palm 4")))
    1
    """
    columns = {tr(heading).casefold(): column for column, heading in enumerate(headings)}
    words = query.words.casefold().split()
    kept = list(rows)
    while words:
        word = words.pop(0)
        if word not in columns:
            kept = [row for row in kept if word in "\t".join(map(cell_text, row.cells)).casefold()]
        elif words:
            wanted = natural_order(words.pop(0))
            kept = [row for row in kept if natural_order(cell_text(row.cells[columns[word]])) == wanted]
    if query.column is None:
        return kept
    return sorted_by(kept, [query.column], descending=query.descending)


def sorted_by(
    rows: Sequence[TableRow[Subject]], columns: Sequence[int], *, descending: bool
) -> list[TableRow[Subject]]:
    """Sort rows by some columns, the first before the second, with palm 9 before palm 10."""
    # By ranks, since one long call of `sorted` would keep the window's thread waiting.
    ranks = np.array([_ranks([row.cells[column] for row in rows]) for column in reversed(columns)])
    return [rows[index] for index in np.lexsort(-ranks if descending else ranks).tolist()]


def cell_text(cell: Cell) -> str:
    """Write a table's cell, with fractions to two decimals in the window's language."""
    if isinstance(cell, float):
        return decimal(cell, ".2f")
    return "" if cell is None else str(cell)


def _ranks(cells: Sequence[Cell]) -> list[int]:
    distinct = {cell for cell in cells if cell is not None}
    order = sorted(distinct, key=lambda cell: natural_order(cell) if isinstance(cell, str) else ["", cell])
    rank_of: dict[Cell, int] = {cell: rank for rank, cell in enumerate(order)}
    return [rank_of.get(cell, -1) for cell in cells]
