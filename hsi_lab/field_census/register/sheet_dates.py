"""Read a column of dates in a plain table, such as a weather table or a work order."""

from datetime import date

from acquisition.errors import HsiLabError
from hsi_lab.documents.sheets import Sheet
from hsi_lab.field_census.register.dates import DateOrder, readings


def days_in_column(sheet: Sheet, column: int, order: DateOrder | None) -> list[date | None]:
    """Return each row's date, or None for an empty cell. The order of day and month is never guessed."""
    texts = sheet.texts(column)
    shown = {next(iter(found)) for text in texts if len(found := readings(text)) == 1}
    if order is None and len(shown) == 1:
        [order] = shown
    days = []
    for index, text in enumerate(texts):
        possible = {day for reading, day in readings(text).items() if order in (None, reading)}
        if len(possible) > 1:
            raise HsiLabError(
                f"{sheet.where(index)}: the date {text} could be day-first or month-first. "
                "Give --dates day-first or --dates month-first, or write the year first."
            )
        if text.strip("-– ") and not possible:
            raise HsiLabError(
                f"{sheet.where(index)}: '{text[:40]}' is not a date. Write it as in 2027-01-31."
            )
        days.append(possible.pop() if possible else None)
    return days
