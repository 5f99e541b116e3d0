"""Read the treatments that were done, and the user's own products and prices."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from acquisition.errors import HsiLabError
from hsi_lab.documents.sheets import Sheet, heading_key, read_sheet, read_sheets
from hsi_lab.field_census.phrases.catalogue import LANGUAGES, Phrases
from hsi_lab.field_census.records import block_key
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.register.sheet_dates import days_in_column
from hsi_lab.workspace.fronds import Treatment
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.workspace import Workspace

_SETTING = "applications"
_MAX_ORDER_BYTES = 1_000_000
_PER_HECTARE = ("perha", "ha", "perhectare", "perhektar", "sehektar", "perhektare")
_PRICE_WORDS = ("price", "cost", "harga", "kos", "biaya", "rm", "rp")


class Application(NamedTuple):
    """A treatment that was done, with what its record says of it."""

    estate: str
    block: str
    day: date
    product: str = ""
    hectares: float | None = None
    order: str = ""
    """The date of the work order that it answers."""

    @property
    def treatment(self) -> Treatment:
        return Treatment(self.estate, self.block, self.day)

    def to_stored(self) -> list[object]:
        return [str(value) if isinstance(value, date) else value for value in self]

    @classmethod
    def from_stored(cls, row: Sequence[object]) -> Self:
        stored = cls._make(row)
        return stored._replace(day=date.fromisoformat(str(stored.day)))


def read_applications(path: Path, order: DateOrder | None = None) -> list[Application]:
    """Read every sheet of a filled-in work order, or any table with `block` and `treated_on`.

    A row with no date was not treated, and is passed over.
    """
    sheets = list(read_sheets(path, lambda row: _has(row, "block", "treated_on")))
    if not sheets:
        raise HsiLabError(f"{path} is no work order. It needs a header row with block and treated_on.")
    return [each for sheet in sheets for each in _applications(sheet, order)]


def is_work_order(path: Path) -> bool:
    """Tell a work order from a register, which has no deadline."""
    if not path.is_file() or path.stat().st_size > _MAX_ORDER_BYTES:
        return False
    try:
        return any(read_sheets(path, lambda row: _has(row, "block", "treat_by", "treated_on")))
    except HsiLabError:
        return False  # the register's reader names the fault


def kept_applications(workspace: Workspace) -> list[Application]:
    """Return those of a workspace whose treatment has not been withdrawn."""
    with workspace.database.decoding():
        stored = list(map(Application.from_stored, workspace.database.setting(_SETTING) or []))
    treatments = set(workspace.fronds.treatments())
    return [each for each in stored if each.treatment in treatments]


def keep_applications(workspace: Workspace, newer: Sequence[Application]) -> None:
    """Record treatments in a workspace, where the census and the station find them."""
    with workspace.database.transaction():
        earlier = kept_applications(workspace)
        kept = merged(earlier, newer)
        before, after = ({each.treatment for each in applications} for applications in (earlier, kept))
        for treatment in sorted(before ^ after):
            workspace.fronds.record_treatment(treatment, withdraw=treatment in before)
        workspace.database.set(_SETTING, [each.to_stored() for each in kept])


def merged(earlier: Iterable[Application], newer: Sequence[Application]) -> list[Application]:
    """Return both. A work order that comes back again corrects its own earlier rows."""
    answered = {(block_key(each.estate, each.block), each.order or each.day) for each in newer}
    kept = [
        each
        for each in earlier
        if (block_key(each.estate, each.block), each.order or each.day) not in answered
    ]
    return list(dict.fromkeys([*kept, *newer]))


def read_prices(path: Path) -> dict[str, float]:
    """Read a table of products, and return the cost of treating a hectare with each."""
    sheet = read_sheet(path, lambda row: _has(row, "product"), "product and price per ha")
    column = sheet.column(*(f"{word} {unit}" for word in _PRICE_WORDS for unit in _PER_HECTARE))
    if column is None:
        raise HsiLabError(f"{path} has no column 'price per ha'. Give what it costs to treat one hectare.")
    prices: dict[str, tuple[str, float]] = {}
    for index, (name, price) in enumerate(
        zip(_texts(sheet, "product"), sheet.numbers([column])[:, 0].tolist(), strict=True)
    ):
        if not name or not 0 <= price < math.inf:
            raise HsiLabError(f"{sheet.where(index)} needs a product and its price per ha. Fill both in.")
        if prices.setdefault(name_key(name), (name, price))[1] != price:
            raise HsiLabError(f"{sheet.where(index)} gives {name} a second price. Keep one.")
    return dict(prices.values())


def _applications(sheet: Sheet, order: DateOrder | None) -> Iterator[Application]:
    estates, blocks, products, orders = (
        _texts(sheet, name) for name in ("estate", "block", "product", "order")
    )
    areas = zip(*(_hectares(sheet, name) for name in ("hectares_treated", "hectares")), strict=True)
    days = days_in_column(sheet, sheet.column(*_headings("treated_on")) or 0, order)
    for index, (day, (treated, ordered)) in enumerate(zip(days, areas, strict=True)):
        if day is None and (products[index] or treated):
            raise HsiLabError(f"{sheet.where(index)} has no date of treatment. Give it, or clear the row.")
        if day is None:
            continue
        if not blocks[index]:
            raise HsiLabError(f"{sheet.where(index)} has a treatment but no block. Give it.")
        if day > date.today():
            raise HsiLabError(
                f"{sheet.where(index)}: {day} is in the future. Record a treatment once it is done."
            )
        yield Application(
            estates[index], blocks[index], day, products[index], treated or ordered, orders[index]
        )


def _hectares(sheet: Sheet, name: str) -> list[float | None]:
    if (column := sheet.column(*_headings(name))) is None:
        return [None] * len(sheet.rows)
    values = sheet.numbers([column], blanks=("-", "n/a"))[:, 0].tolist()
    for index, value in enumerate(values):
        if value <= 0 or value == math.inf:
            raise HsiLabError(
                f"{sheet.where(index)} has {value:g} hectares. Give the area, or leave it empty."
            )
    return [None if math.isnan(value) else value for value in values]


def _texts(sheet: Sheet, name: str) -> list[str]:
    return sheet.texts(sheet.column(*_headings(name)))


def _has(row: Sequence[str], *names: str) -> bool:
    keys = set(map(heading_key, row))
    return all(keys.intersection(map(heading_key, _headings(name))) for name in names)


@cache
def _headings(name: str) -> tuple[str, ...]:
    return (name, *(Phrases(language)(f"order.{name}") for language in LANGUAGES))
