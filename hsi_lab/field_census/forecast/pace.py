"""Fit how fast an estate's larvae develop, from how their stages advance between rounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from scipy.special import stdtrit

from classifiers.species import Range

MIN_PAIRS = 3

_PLAUSIBLE = (0.3, 4.0)
# The fastest over the slowest. A vaguer fit is used only if it rules the typical rate out.
_MAX_SPREAD = 2.0
_LEAST_MARGIN = 0.1  # blocks and generations differ, however many rounds there are
_MOST_IN_LAST_STAGE = 0.5


def mean_age(shares: Sequence[float], stage_days: Sequence[float]) -> float:
    """Return the larvae's mean age in the unit of `stage_days`, with each at the middle of its stage."""
    ends = accumulate(stage_days)
    return sum(share * (end - days / 2) for share, end, days in zip(shares, ends, stage_days, strict=True))


def advance_between(
    before: Sequence[float], after: Sequence[float], stage_days: Sequence[float]
) -> float | None:
    """Return how much older one brood became between two mixes of stages.

    It is None if a new generation has taken over, or if most are in the last stage and can show no more.
    """
    advance = mean_age(after, stage_days) - mean_age(before, stage_days)
    is_new_generation = advance < -min(stage_days) / 2
    return None if is_new_generation or after[-1] > _MOST_IN_LAST_STAGE else advance


@dataclass
class BroodTrack:
    """One brood through consecutive rounds, with its time and age counted from the first."""

    rounds: int = 1
    time: float = 0.0
    age: float = 0.0
    mean_time: float = 0.0
    mean_age: float = 0.0


class PaceFit:
    """A least-squares line of age on time, with one slope for all broods and an intercept for each.

    >>> fit, brood = PaceFit(), BroodTrack()
    >>> for advance in (21, 20, 22):
    ...     fit.add(brood, advance, elapsed=14)
    >>> [round(each, 1) for each in (fit.pace, *fit.interval)]
    [1.5, 1.3, 1.6]
    """

    def __init__(self) -> None:
        self.pairs = 0
        self._time_squares = self._products = self._age_squares = 0.0

    def add(self, brood: BroodTrack, advance: float, elapsed: float) -> None:
        """Add a brood's next round. Both figures are in one unit. The sums are updated as by Welford."""
        self.pairs += 1
        brood.rounds += 1
        brood.time += elapsed
        brood.age += advance
        time_step = brood.time - brood.mean_time
        age_step = brood.age - brood.mean_age
        brood.mean_time += time_step / brood.rounds
        brood.mean_age += age_step / brood.rounds
        weight = 1 - 1 / brood.rounds
        self._time_squares += weight * time_step**2
        self._products += weight * time_step * age_step
        self._age_squares += weight * age_step**2

    @property
    def pace(self) -> float:
        """1 where larvae develop at the species' typical rate, and 2 at twice that."""
        return self._products / self._time_squares

    @property
    def interval(self) -> Range | None:
        """The pace's 95% interval; None while it is too vague to use, or where generations overlap."""
        if self.pairs < MIN_PAIRS or not self._time_squares:
            return None
        pace = self.pace
        residual_variance = max(self._age_squares - pace * self._products, 0) / (self.pairs - 1)
        error = math.sqrt(residual_variance / self._time_squares)
        margin = max(float(stdtrit(self.pairs - 1, 0.975)) * error, _LEAST_MARGIN * pace)
        slowest, fastest = pace - margin, pace + margin
        is_plausible = _PLAUSIBLE[0] < slowest and fastest < _PLAUSIBLE[1]
        is_informative = fastest < _MAX_SPREAD * slowest or not slowest < 1 < fastest
        return (slowest, fastest) if is_plausible and is_informative else None
