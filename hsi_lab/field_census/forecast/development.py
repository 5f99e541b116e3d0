"""How long each phase of a pest's life lasts, and on which dates that much development has passed.

Development is counted in *usual days*: days at `USUAL_C`. One is worth ``USUAL_C - base`` degree-days.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from classifiers.species import Range, Species
from hsi_lab.field_census.forecast.weather import USUAL_C, Weather

HORIZON_DAYS = 730
_ROUNDING = 1e-6


class DateRange(NamedTuple):
    """Something happens on or between these days."""

    earliest: date
    latest: date


@dataclass(frozen=True)
class LifeCycle:
    """The shortest and longest stay in each phase, in usual days. What is not known is None or empty."""

    stages: tuple[Range, ...]
    pupa: Range | None
    egg: Range | None

    @classmethod
    def of(cls, species: Species, tallied: int) -> Self:
        """Take the figures of a species, of whose stages a census tallies the last ones together.

        Where it gives eggs or pupae both days and degree-days, the range covers both.
        """
        stages = _stage_days(species)
        if stages:
            stages[tallied - 1 :] = [_total(stages[tallied - 1 :])]
        return cls(
            tuple(stages),
            _cover(species.pupa_days, _usual_days(species.pupa_degree_days, species)),
            _cover(species.egg_days, _usual_days(species.egg_degree_days, species)),
        )

    @cached_property
    def typical_days(self) -> list[float]:
        """The middle of each stage's range."""
        return [(shortest + longest) / 2 for shortest, longest in self.stages]

    def at_pace(self, pace: Range) -> Self:
        """Return the cycle of larvae that develop between these multiples of the typical rate."""
        slowest, fastest = pace
        stages = (
            (typical / fastest if shortest else 0, typical / slowest if shortest else longest / slowest)
            for typical, (shortest, longest) in zip(self.typical_days, self.stages, strict=True)
        )
        return replace(self, stages=tuple(stages))

    def until_past(self, stage: int, last_stage: int) -> Range:
        """Return the time until a larva has left `last_stage`. It may be at either end of its own."""
        shortest, longest = _total(self.stages[stage : last_stage + 1])
        return shortest - self.stages[stage][0], longest

    def until_hatch(self, stage: int | None) -> Range | None:
        """Return the time until the eggs hatch that a larva in a stage, or with None a pupa, leads to."""
        if self.pupa is None or self.egg is None:
            return None
        if stage is None:
            return _total([(0, self.pupa[1]), self.egg])
        return (
            _total([self.until_past(stage, len(self.stages) - 1), self.pupa, self.egg])
            if self.stages
            else None
        )


class ThermalClock:
    """Converts between dates and usual days, by the degree-days over a species' base temperature.

    A species without one develops by the calendar. Dates must lie from `first` to `last`.
    """

    def __init__(self, species: Species, weather: Weather, first: date, last: date) -> None:
        temperatures_c = weather.temperatures_c(first, (last - first).days + HORIZON_DAYS)
        rates = [(temperatures_c - base_c).clip(0) / (USUAL_C - base_c) for base_c in set(_bases_c(species))]
        self._first = first
        self._totals = [[0.0, *np.cumsum(each).tolist()] for each in rates or [np.ones(len(temperatures_c))]]

    def between(self, earlier: date, later: date) -> float:
        """Return the usual days that pass between two dates."""
        start, end = (earlier - self._first).days, (later - self._first).days
        return sum(totals[end] - totals[start] for totals in self._totals) / len(self._totals)

    def after(self, day: date, usual_days: Range) -> DateRange | None:
        """Return the dates by which that much has passed, whatever the base; None if it is too cold."""
        start = (day - self._first).days
        least, most = usual_days
        earliest = min(
            bisect_left(totals, totals[start] + least + _ROUNDING, start) - 1 for totals in self._totals
        )
        latest = max(bisect_left(totals, totals[start] + most - _ROUNDING, start) for totals in self._totals)
        if latest - start >= HORIZON_DAYS:
            return None
        earliest = earliest if least else start
        return DateRange(self._first + timedelta(earliest), self._first + timedelta(latest))


def _bases_c(species: Species) -> tuple[float, ...]:
    bases_c = species.base_temperature_c
    return bases_c if bases_c and bases_c[1] < USUAL_C else ()


def _usual_days(degree_days: Range | None, species: Species) -> Range | None:
    """In a fit of rate on temperature, the lowest base goes with the greatest total of degree-days."""
    if degree_days is None or not (bases_c := _bases_c(species)):
        return None
    days = degree_days[0] / (USUAL_C - bases_c[1]), degree_days[1] / (USUAL_C - bases_c[0])
    return min(days), max(days)


def _stage_days(species: Species) -> list[Range]:
    """A stage without figures is taken as like the others. At the end, a larva may skip it and pupate."""
    given = [_usual_days(stage.degree_days, species) or stage.days for stage in species.stages]
    if like_others := _cover(*given):
        last_timed = max(index for index, days in enumerate(given) if days)
        return [
            days or (like_others[0] if index < last_timed else 0, like_others[1])
            for index, days in enumerate(given)
        ]
    whole = _usual_days(species.larva_degree_days, species)
    return [(whole[0] / len(given), whole[1] / len(given)) for _ in given] if whole else []


def _total(ranges: Sequence[Range]) -> Range:
    return math.fsum(each[0] for each in ranges), math.fsum(each[1] for each in ranges)


def _cover(*ranges: Range | None) -> Range | None:
    known = [each for each in ranges if each]
    return (min(each[0] for each in known), max(each[1] for each in known)) if known else None
