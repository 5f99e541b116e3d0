"""The temperature that drives development: one mean, or a weather table."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError, UsageError
from acquisition.numbers import parse_number
from hsi_lab.base.paths import AnyPath
from hsi_lab.documents.sheets import Sheet, heading_key, read_sheet
from hsi_lab.field_census.register.dates import DateOrder
from hsi_lab.field_census.register.sheet_dates import days_in_column

USUAL_C = 27.0
"""Assumed where no temperature is given. A species' durations in days are taken to hold at it."""
RECENT_DAYS = 30
"""Past the end of a weather table, the mean of this many last days is assumed."""

_PLAUSIBLE_C = (-30, 50)
_DATE_HEADINGS = ("date", "tarikh", "tanggal", "tgl", "datetime", "timestamp", "time", "day")
_QUANTITIES = ("temperature2m", "temperature", "temp", "suhu", "t2m", "t", "air", "udara")
_KINDS = {
    "mean": ("", "mean", "avg", "average", "ave", "purata", "rata", "ratarata"),
    "least": ("min", "minimum", "n", "low"),
    "greatest": ("max", "maximum", "maks", "maksimum", "x", "high"),
}
_MISSING = (-999, -99.9, 8888, 9999)  # as NASA POWER, GSOD and BMKG write it


@dataclass(frozen=True)
class Weather:
    """Mean temperatures in °C: one for all days, or one for each ISO date. With neither, `USUAL_C`."""

    mean_c: float | None = None
    daily_c: Mapping[str, float] = field(default_factory=dict)

    @property
    def later_c(self) -> float:
        """The temperature of the days to come."""
        if self.daily_c:
            return fmean(self.daily_c[day] for day in sorted(self.daily_c)[-RECENT_DAYS:])
        return USUAL_C if self.mean_c is None else self.mean_c

    def temperatures_c(self, first: date, days: int) -> NDArray[np.float64]:
        """Return the mean of each day from `first`. Gaps in a table are interpolated."""
        if not self.daily_c:
            return np.full(days, self.later_c)
        known = sorted(self.daily_c)
        offsets = [(date.fromisoformat(day) - first).days for day in known]
        means_c = [self.daily_c[day] for day in known]
        return np.asarray(
            np.interp(np.arange(days), offsets, means_c, fmean(means_c[:RECENT_DAYS]), self.later_c)
        )


def weather_of(temperature: float | AnyPath, order: DateOrder | None = None) -> Weather:
    """Take a mean in °C, or read a table of dates with their mean, or their minimum and maximum."""
    try:
        mean_c = parse_number(str(temperature).rstrip("°Cc "))
    except ValueError:
        return _read(Path(str(temperature)), order)
    if not 0 < mean_c < _PLAUSIBLE_C[1]:
        raise UsageError(
            f"--temperature is {temperature}. Give the mean in °C, such as 27.5, or a weather table."
        )
    return Weather(mean_c)


def _read(path: Path, order: DateOrder | None) -> Weather:
    sheet = read_sheet(
        path,
        lambda row: any(map(_kind_of, row)) and any(heading_key(cell) in _DATE_HEADINGS for cell in row),
        "date, and temperature or tmin and tmax, in °C",
    )
    values_c = sheet.numbers(_temperature_columns(sheet), blanks=("-", "na", "n/a", "nan"))
    values_c[np.isin(values_c, _MISSING)] = np.nan
    date_column = next(column for name in _DATE_HEADINGS if (column := sheet.column(name)) is not None)
    readings_c = defaultdict(list)
    for index, day in enumerate(days_in_column(sheet, date_column, order)):
        if math.isnan(mean_c := float(values_c[index].mean())):
            continue
        if day is None:
            raise HsiLabError(f"{sheet.where(index)} has a temperature but no date. Give one.")
        if not _PLAUSIBLE_C[0] < mean_c < _PLAUSIBLE_C[1]:
            raise HsiLabError(
                f"{sheet.where(index)}: {mean_c:g} is no air temperature in °C. Convert the table to °C."
            )
        readings_c[day.isoformat()].append(mean_c)
    if not readings_c:
        raise HsiLabError(
            f"{path} has no temperatures. Fill it in, or give a mean such as --temperature 27.5."
        )
    return Weather(daily_c={day: round(fmean(each), 2) for day, each in readings_c.items()})


def _temperature_columns(sheet: Sheet) -> list[int]:
    """Return the column of means, or else those of minima and maxima."""
    columns = {_kind_of(heading): index for index, heading in reversed(list(enumerate(sheet.headings)))}
    if "mean" in columns:
        return [columns["mean"]]
    if "least" in columns and "greatest" in columns:
        return [columns["least"], columns["greatest"]]
    raise HsiLabError(
        f"{sheet.path} has only one of the day's extremes. Give the mean, or both tmin and tmax."
    )


def _kind_of(heading: str) -> str:
    """Tell which temperature a heading such as ``Tavg``, ``Min temp (°C)`` or ``suhu_maks`` gives, if any."""
    key = (
        heading_key(heading).removesuffix("celsius").removesuffix("c").removesuffix("deg").replace("air", "")
    )
    for kind, words in _KINDS.items():
        spellings = (
            both for quantity in _QUANTITIES for word in words for both in (quantity + word, word + quantity)
        )
        if key in spellings or (len(key) > 2 and key in words):
            return kind
    return ""
