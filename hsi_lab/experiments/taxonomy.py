"""Read the user's table of each class's family, order and group of look-alikes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from acquisition.errors import HsiLabError
from classifiers.experiments.design import FINEST_LEVEL
from hsi_lab.documents.sheets import heading_key, read_sheet

_CLASS_HEADINGS = ("folder", "label", FINEST_LEVEL)  # not "class", which is a rank
_GROUP_HEADINGS = ("group", "lookalikes", "mimicry ring")


@dataclass(frozen=True)
class Taxonomy:
    """Each class's name at each level, and its group. Every tuple has an entry for each class."""

    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    """Empty text for a class with no look-alike; no entries if the table names no groups."""


def read_taxonomy(path: Path, classes: Sequence[str], levels: Sequence[str]) -> Taxonomy:
    """Read the rows of these classes, and the columns of these levels, from a CSV file or a workbook.

    Names match whatever their letter case, spaces and punctuation. Rows of other classes are ignored.
    """
    sheet = read_sheet(
        path,
        lambda headings: any(heading_key(heading) in _CLASS_HEADINGS for heading in headings),
        "species (or folder), and order, family or group",
    )
    named = next(column for column in map(sheet.column, _CLASS_HEADINGS) if column is not None)
    rows_of: dict[str, list[int]] = {}
    for row, name in enumerate(sheet.texts(named)):
        rows_of.setdefault(heading_key(name), []).append(row)
    if missing := [name for name in classes if heading_key(name) not in rows_of]:
        raise HsiLabError(
            f"{path} has no row for {', '.join(missing[:5])} under '{sheet.headings[named]}'. Add each class."
        )

    def names_in(column: int, *, required: bool) -> tuple[str, ...]:
        texts = sheet.texts(column)
        spellings: dict[str, str] = {}
        names = []
        for name in classes:
            first, *others = rows_of[heading_key(name)]
            where = f"{sheet.headings[column]} of {name}"
            if required and not heading_key(texts[first]):
                raise HsiLabError(f"{sheet.where(first)} gives no {where}. Fill it in.")
            if others := [row for row in others if heading_key(texts[row]) != heading_key(texts[first])]:
                raise HsiLabError(f"{sheet.where(others[0])} gives a second {where}. Keep one.")
            key = heading_key(texts[first])
            names.append(spellings.setdefault(key, texts[first]) if key else "")
        return tuple(names)

    found = {}
    for level in levels:
        column = sheet.column(level)
        if column is None and level != FINEST_LEVEL:
            raise HsiLabError(f"{path} has no column '{level}', which the plan compares. Add one.")
        if column not in (None, named):
            found[level] = names_in(column, required=True)
    group = sheet.column(*_GROUP_HEADINGS)
    return Taxonomy(found, () if group is None else names_in(group, required=False))
