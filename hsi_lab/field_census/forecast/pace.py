"""Fit how fast an estate's larvae develop, from how their stages advance between rounds."""

import math
from collections.abc import Sequence
from itertools import accumulate

from scipy.special import stdtrit

from classifiers.species import Range

MIN_PAIRS = 3

_PLAUSIBLE = (0.3, 3.0)
_MAX_SPREAD = 2.0  # the fastest over the slowest; a vaguer fit is no better than the species' figures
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


class PaceFit:
    """The ratio of the development seen to the time that passed, over the pairs of rounds added so far.

    >>> fit = PaceFit()
    >>> for advance in (20, 21, 22, 21):
    ...     fit.add(advance, elapsed=14)
    >>> fit.pace, [round(each, 2) for each in fit.interval]
    (1.5, [1.35, 1.65])
    """

    def __init__(self) -> None:
        self.pairs = 0
        self._advance = self._elapsed = 0.0
        self._advance_squared = self._product = self._elapsed_squared = 0.0

    def add(self, advance: float, elapsed: float) -> None:
        """Add a pair of rounds, with both figures in the same unit."""
        self.pairs += 1
        self._advance += advance
        self._elapsed += elapsed
        self._advance_squared += advance**2
        self._product += advance * elapsed
        self._elapsed_squared += elapsed**2

    @property
    def pace(self) -> float:
        """1 where larvae develop at the species' typical rate, and 2 at twice that."""
        return self._advance / self._elapsed

    @property
    def interval(self) -> Range | None:
        """The pace's 95% interval; None while it is too vague to use, or where generations overlap."""
        if self.pairs < MIN_PAIRS or not self._elapsed:
            return None
        pace = self.pace
        residuals = self._advance_squared - 2 * pace * self._product + pace**2 * self._elapsed_squared
        error = math.sqrt(max(residuals, 0) * self.pairs / (self.pairs - 1)) / self._elapsed
        margin = max(float(stdtrit(self.pairs - 1, 0.975)) * error, _LEAST_MARGIN * pace)
        slowest, fastest = pace - margin, pace + margin
        is_usable = _PLAUSIBLE[0] < slowest and fastest < min(_PLAUSIBLE[1], _MAX_SPREAD * slowest)
        return (slowest, fastest) if is_usable else None
