"""Standard errors, one-way ANOVA, Tukey's letters and ROC curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import auc, roc_curve

from classifiers.bands.arrays import Values

ALPHA = 0.05
FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Anova:
    """A one-way analysis of variance."""

    f: float
    p: float
    between_df: int
    within_df: int
    within_variance: float

    def __str__(self) -> str:
        return f"F({self.between_df}, {self.within_df}) = {self.f:.2f}, p = {self.p:.2g}"


def standard_error(values: Values) -> float:
    """Return the standard error of the mean; NaN for a single value."""
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan


def anova(groups: Sequence[Values]) -> Anova | None:
    """Run a one-way ANOVA. Return None if there are not two groups, or no spread within them."""
    together = np.concatenate([[], *groups])
    between_df = len(groups) - 1
    within_df = len(together) - len(groups)
    if between_df < 1 or not any(np.ptp(group) for group in groups):
        return None
    test = stats.f_oneway(*groups)
    within_variance = sum(len(group) * float(group.var()) for group in groups) / within_df
    return Anova(float(test.statistic), float(test.pvalue), between_df, within_df, within_variance)


def tukey_letters(groups: Sequence[Values]) -> list[str]:
    """Give groups of one size letters, which two share unless Tukey's HSD tells them apart.

    Returns
    -------
    list of str
        Each group's letters, with ``a`` for the highest mean. All are empty where `anova` gives None.

    Examples
    --------
    >>> tukey_letters([np.array([1.0, 2]), np.array([11.0, 12]), np.array([1.5, 2.5])])
    ['b', 'a', 'b']
    """
    letters = [""] * len(groups)
    if (table := anova(groups)) is None:
        return letters
    honest_gap = _critical_range(len(groups), table.within_df) * math.sqrt(
        table.within_variance / len(groups[0])
    )
    means = np.array([group.mean() for group in groups])
    earlier: set[int] = set()
    used = 0
    for top in np.sort(means)[::-1]:
        alike = set(np.flatnonzero((means <= top) & (means >= top - honest_gap)).tolist())
        if not alike <= earlier:
            for index in alike:
                letters[index] += _letter(used)
            earlier = alike
            used += 1
    return letters


def roc(is_positive: NDArray[np.bool_], scores: Values) -> tuple[float, Values]:
    """Measure the ROC curve of scores that should be higher for the positives.

    Returns
    -------
    area
        Under the curve, from 0 to 1.
    true_positive_rates
        At each of `FALSE_POSITIVE_RATES`.
    """
    false_rates, true_rates, _ = roc_curve(is_positive, scores)
    return float(auc(false_rates, true_rates)), np.interp(FALSE_POSITIVE_RATES, false_rates, true_rates)


def corner_threshold(is_positive: NDArray[np.bool_], scores: Values) -> float:
    """Return the lowest score called positive at the ROC curve's point nearest the top left corner."""
    false_rates, true_rates, thresholds = roc_curve(is_positive, scores, drop_intermediate=False)
    return float(thresholds[1:][np.hypot(false_rates, 1 - true_rates)[1:].argmin()])


def _letter(number: int) -> str:
    """Count a, b, … z, a1, b1 and so on."""
    laps, place = divmod(number, len(ascii_lowercase))
    return f"{ascii_lowercase[place]}{laps}" if laps else ascii_lowercase[place]


@cache
def _critical_range(groups: int, degrees_of_freedom: int) -> float:
    """Return the critical studentised range. SciPy's `tukey_hsd` would integrate it for each pair."""
    return float(stats.studentized_range.ppf(1 - ALPHA, groups, degrees_of_freedom))
