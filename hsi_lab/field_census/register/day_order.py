"""Settle whether a file's dates have the day or the month first. It is never guessed."""

import re
from collections.abc import Sequence
from datetime import date

from acquisition.errors import HsiLabError
from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.dates import DateOrder, orders_shown, readings

_ORDER_IN_HEADING = re.compile(r"\((?:(dd?|hh)\W(?:mm?|bb)|mm?\Wdd?)\W", re.IGNORECASE)


def days_of(
    tables: Sequence[RegisterTable], order: DateOrder | None, others: Sequence[RegisterTable] = ()
) -> dict[str, date]:
    """Return the date of each spelling in a file.

    The order comes from `order`, the file's dates or a heading, and else from the dates of the register's
    `others`, if they all agree.
    """
    spellings = _spellings(tables)
    shown = orders_shown(spellings)
    if order is None and len(shown) > 1:
        raise HsiLabError(
            f"{tables[0].file} has dates both day first ({shown['day-first']}) and month first "
            f"({shown['month-first']}). Write them all one way, best year first."
        )
    for table in tables:
        if "date" in table.fields and (hint := _ORDER_IN_HEADING.search(table.fields["date"].heading)):
            shown.setdefault("day-first" if hint[1] else "month-first", "")
    if not (order or shown) and any(len(set(readings(text).values())) > 1 for text in spellings):
        elsewhere = orders_shown(_spellings(others))
        shown = elsewhere if len(elsewhere) == 1 else {}
    order = order or next(iter(shown), None)
    days = {}
    for text, table in spellings.items():
        found = readings(text)
        if order is None and len(set(found.values())) > 1:
            raise HsiLabError(
                f"{_place_of(text, table)}: the date {text} could be day-first or month-first. "
                "Give --dates day-first or --dates month-first, or write the year first."
            )
        if day := found.get(order or "day-first"):
            days[text] = day
    return days


def _spellings(tables: Sequence[RegisterTable]) -> dict[str, RegisterTable]:
    """Return every date as it is written, with the first table that has it."""
    spellings: dict[str, RegisterTable] = {}
    for table in reversed(tables):
        in_headings = [dict(column.meaning.of).get("date", "") for column in table.counts if column.meaning]
        spellings |= dict.fromkeys([*table.cells("date"), *table.cells("treated_on"), *in_headings], table)
    return spellings


def _place_of(text: str, table: RegisterTable) -> str:
    for name in ("date", "treated_on"):
        if name in table.fields and text in table.cells(name):
            return f"{table.file}, row {table.row_numbers[table.cells(name).index(text)]}"
    return table.file
