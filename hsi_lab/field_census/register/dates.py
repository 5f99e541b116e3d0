"""Dates as a register spells them, in English, Malay or Indonesian."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal, TypeAlias

DateOrder: TypeAlias = Literal["day-first", "month-first"]

_MONTHS = {
    start: number
    for number, starts in enumerate(
        ("jan", "feb peb", "mar mac", "apr", "may mei", "jun", "jul", "aug ogo agu agt ags", "sep",
         "oct okt", "nov nop", "dec dis des"),
        start=1,
    )
    for start in starts.split()
}  # fmt: skip
_TIME = re.compile(r"(?:,?\s+|t)\d{1,2}(?::\d\d.*|\.\d\d(?:\.\d\d)?)$")
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_YEARS = range(1990, 2100)


def readings(text: str) -> dict[DateOrder, date]:
    """What `text` means in each order in which it is a date. Most spellings mean the same in both."""
    plain = text.casefold()
    if re.fullmatch(r"\d{5}([.,]\d+)?", plain):  # a spreadsheet's day number, in a cell that lost its format
        plain = str(_EXCEL_DAY_ZERO + timedelta(int(plain[:5])))
    plain = _TIME.sub("", re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)(?!\d)", r"\1-\2-\3", plain))
    numbers = re.findall(r"\d{1,5}", plain)
    months = [_MONTHS[word[:3]] for word in re.findall("[a-z]+", plain) if word[:3] in _MONTHS]
    if len(numbers) + len(months) != 3 or len(months) > 1:
        return {}
    year = int(numbers.pop(0 if (is_year_first := len(numbers[0]) == 4) else -1))
    first, second = [*months, *map(int, numbers)]
    month_first = _date(year, first, second)
    day_first = month_first if months or is_year_first else _date(year, second, first)
    found: dict[DateOrder, date | None] = {"day-first": day_first, "month-first": month_first}
    return {order: day for order, day in found.items() if day}


def orders_shown(texts: Iterable[str]) -> dict[DateOrder, str]:
    """Each order that some date can only be in, with that date."""
    return {next(iter(found)): text for text in texts if len(found := readings(text)) == 1}


def _date(year: int, month: int, day: int) -> date | None:
    year += 2000 * (year < 100)
    try:
        return date(year, month, day) if year in _YEARS else None
    except ValueError:
        return None
