"""What a census is made from. These are tuples, since a large estate has some hundred thousand of each."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date
from typing import NamedTuple

from hsi_lab.workspace.fronds import Treatment, name_key

STAGES = ("S1", "S2", "S3", "S4", "S5", "S6+")
APART = ("dead", "pupae", "empty_cases", "other")
"""What is tallied apart from the live larvae."""
WHOLE = "whole picture"


class Tray(NamedTuple):
    """What a shot holds, with its corrections applied."""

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


class Record(NamedTuple):
    """A tray or a frond that was examined."""

    where: str
    """The register's row number, or else the shot's name."""
    estate: str
    block: str
    day: date
    palm: str
    frond: str
    tray: Tray | None = None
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

    @property
    def frond_key(self) -> tuple[object, ...]:
        """Shared by the trays of one frond. A row with no palm, or a bare count with no frond, is its own."""
        if not (self.palm and (self.frond or self.shot)):
            return (self.where,)
        return (*block_key(self.estate, self.block), self.day, name_key(self.palm), name_key(self.frond))


class Problem(NamedTuple):
    """Something that was left out or assumed. `kind` is a key of the phrases' ``problem`` or ``note``."""

    where: str
    kind: str
    detail: str = ""


def block_key(estate: str, block: str) -> tuple[str, str]:
    return name_key(estate), name_key(block)


def treatment_days(treatments: Iterable[Treatment]) -> Callable[[tuple[str, str]], list[date]]:
    """A look-up by `block_key`."""
    days = defaultdict(list)
    for estate, block, day in treatments:
        days[block_key(estate, block)].append(day)
    return lambda key: sorted({*days[key], *days["", key[1]]})
