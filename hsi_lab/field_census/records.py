"""What a census is made from. These are tuples, since a large estate has some hundred thousand of each."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import NamedTuple

from hsi_lab.workspace.fronds import Treatment
from hsi_lab.workspace.names import name_key

APART = ("dead", "pupae", "empty_cases", "other")
"""What is tallied apart from the live larvae."""
WHOLE = "whole picture"
MAX_COUNT = 100_000
ANY_COUNT = (0, MAX_COUNT)
"""The `Doubt.otherwise` of a frond that was examined, but whose count is not known."""
NO_DATE = date.min
"""The day of a record whose date could not be read."""

SAME_PALM, SECOND_PASS = "same_palm", "second_pass"
"""Kinds of `Doubt` about rows of one palm. They may be of several; with the second, of two rounds."""

_CELL_NAME = re.compile(r"(?:(.*)!)?[A-Z]{0,3}([0-9]+)", re.DOTALL)


class Doubt(NamedTuple):
    """Why a record could be read in another way. `kind` is a key of the phrases' ``doubt``."""

    kind: str
    detail: str
    otherwise: Sequence[int | None]
    """The other counts that it could have; None if it may be no frond of this round at all.

    Empty where they cannot be worked out: the round then gets no verdict.
    """


class TrayCounts(NamedTuple):
    """What a shot holds of one species, with its corrections applied."""

    path: str
    fingerprint: str
    simulated: bool
    model: str
    """A key of `Inputs.models`."""
    live: int
    fewest: int
    """Live larvae if no doubtful object is one."""
    most: int
    """Live larvae if every doubtful object is one."""
    seen_alive: int
    """Those of `fewest` that moved or that a person marked as alive."""
    known: list[int]
    """By stage, where a person or the case's length gave it."""
    predicted: list[int]
    """By stage, where the model gave it."""
    apart: list[int]
    other_class: str
    """A stage on it that is no instar, as a model of species gives; or `WHOLE`, if nothing was counted."""
    finder: str = ""
    """The identity of the finder that counted it; empty where a person has checked the whole shot."""


class Record(NamedTuple):
    """A tray or a frond that was examined."""

    where: str
    """The register's row or cell, as `cell_name` gives it; or else the shot's name."""
    estate: str
    block: str
    day: date
    palm: str
    frond: str
    tray: TrayCounts | None = None
    larvae: int | None = None
    """Live ones, counted in the field."""
    stages: list[int] | None = None
    dead: int | None = None
    pupae: int | None = None
    round: str = ""
    life_checked: bool = False
    control: str = ""
    """``yes`` in an untreated control, or the name of the block that is this one's control."""
    place: tuple[float, float] | None = None
    """Latitude and longitude."""
    simulated: bool | None = None
    """None where nothing says."""
    shot: str = ""
    """As the register names it."""
    species: str = ""
    """Its name; empty where the register lists species and this row gives none."""
    fronds: int = 1
    """How many fronds the count is of."""
    share: float = 1.0
    """How much of each was examined."""
    doubt: Doubt | None = None

    @property
    def is_counted(self) -> bool:
        """False for a record that is kept only for its doubt."""
        return self.larvae is not None or self.tray is not None

    @property
    def live(self) -> int | None:
        """The live larvae by the field count, or else by the tray."""
        return self.tray.live if self.larvae is None and self.tray else self.larvae

    @property
    def frond_key(self) -> tuple[object, ...]:
        """Shared by the trays of a frond. A row with no palm, or a bare count with no frond, has its own."""
        if not (self.palm and (self.frond or self.shot)):
            return self.where, self.tray and self.tray.fingerprint
        return self.day, name_key(self.palm), name_key(self.frond)


class Problem(NamedTuple):
    """Something that was left out or assumed. `kind` is a key of one group of the phrases."""

    where: str
    kind: str
    detail: str = ""


def with_doubt(record: Record, doubt: Doubt) -> Record:
    """Return the record with a further doubt. The graver one is named, and the readings of both are kept."""
    earlier = record.doubt
    if earlier and doubt.otherwise:
        readings = (*earlier.otherwise, *doubt.otherwise) if earlier.otherwise else ()
        doubt = earlier._replace(otherwise=readings)
    return record._replace(doubt=doubt)


def with_palm_doubted(record: Record, kind: str) -> Record:
    """Return a counted record with the doubt `SAME_PALM` or `SECOND_PASS`, and any other's readings."""
    if record.doubt and not record.doubt.otherwise:
        return record
    return record._replace(
        doubt=Doubt(kind, "", record.doubt.otherwise if record.doubt else (record.larvae,))
    )


def uncounted(record: Record, doubt: Doubt) -> Record:
    """Return a record that counts for nothing, unless its doubt is settled the other way."""
    return record._replace(larvae=None, stages=None, dead=None, pupae=None, tray=None, doubt=doubt)


def cell_name(sheet: str, row: int, column: int | None = None) -> str:
    """Name a row, or a cell by its column from 0, as a spreadsheet does.

    >>> cell_name("", 7), cell_name("March", 7, 27)
    ('7', 'March!AB7')
    """
    letters = ""
    while column is not None and column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{sheet}!{letters}{row}" if sheet else f"{letters}{row}"


def row_of(where: str) -> tuple[str, int]:
    """Return the sheet and row number in a `cell_name`; for any other name, itself and 0."""
    match = _CELL_NAME.fullmatch(where)
    return (match[1] or "", int(match[2])) if match else (where, 0)


def palm_name(row: str, palm: str) -> str:
    """Name a palm by its planting row too, since palms are often numbered within rows."""
    return f"{row}/{palm}" if row and palm else palm


def block_key(estate: str, block: str) -> tuple[str, str]:
    """Return what all spellings of a block share."""
    return name_key(estate), name_key(block)


def treatment_days(treatments: Iterable[Treatment]) -> Callable[[tuple[str, str]], list[date]]:
    """Return a function that gives the days on which a block was treated, by its `block_key`."""
    days = defaultdict(list)
    for estate, block, day in treatments:
        days[block_key(estate, block)].append(day)
    return lambda key: sorted({*days[key], *days["", key[1]]})
