"""Dates as a register spells them, in English, Malay or Indonesian."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import lru_cache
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
_MONTH_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,7}}\.?"
_DATE_IN_TEXT = re.compile(
    r"(?<![\d/])(?:\d{4}[-/._]\d\d?[-/._]\d\d?(?:[ T]\d\d:[\d:]+)?|\d\d?([-/.])\d\d?\1(?:\d{4}|\d\d)"
    rf"|\d\d?(?:st|nd|rd|th)?[ -]?{_MONTH_NAME}[ ,-]*(?:\d{{4}}|\d\d)"
    rf"|{_MONTH_NAME} \d\d?(?:st|nd|rd|th)?,? \d{{4}})(?!\d)",
    re.IGNORECASE,
)
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_YEARS = range(1990, 2100)


@lru_cache(maxsize=4096)
def readings(text: str) -> dict[DateOrder, date]:
    """Return what `text` means in each order in which it is a date. Most spellings mean the same in both."""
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


def date_in(text: str) -> str:
    """Return the one date within a title or a heading, as it is written there; else nothing."""
    found = [match[0] for match in _DATE_IN_TEXT.finditer(text)]
    return found[0] if len(found) == 1 and readings(found[0]) else ""


def without_time(text: str) -> str:
    """Return a date's cell in lower case, without its time of day."""
    return _TIME.sub("", text.casefold())


def swapped(day: date) -> date | None:
    """Return the date with its day and month exchanged, if that is another date."""
    return _date(day.year, day.day, day.month) if day.day != day.month else None


def suspected_swaps(days: Mapping[str, date]) -> set[date]:
    """Return the dates whose day and month a spreadsheet seems to have exchanged, given each one's spelling.

    A spreadsheet set to the other order turns 05/01/2027 into 1 May, and leaves 13/01/2027 as text.
    """
    converted = {day for text, day in days.items() if re.match(r"\d{4}-|\d{5}$", text)}
    typed = [day for text, day in days.items() if re.match(r"\d\d?[-/.]\d\d?[-/.]", text)]
    if not typed or any(day.day <= 12 for day in typed) or any(day.day > 12 for day in converted):
        return set()

    def gap(day: date) -> timedelta:
        return min(abs(day - other) for other in typed)

    return {day for day in converted if (other := swapped(day)) and gap(other) < gap(day)}


def orders_shown(texts: Iterable[str]) -> dict[DateOrder, str]:
    """Return each order that some date can only be in, with that date."""
    return {next(iter(found)): text for text in texts if len(found := readings(text)) == 1}


def _date(year: int, month: int, day: int) -> date | None:
    if year < 100:
        year += 2000
    try:
        return date(year, month, day) if year in _YEARS else None
    except ValueError:
        return None
