"""Standard errors, one-way ANOVA, Tukey's letters and ROC curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import auc, roc_curve

Values: TypeAlias = NDArray[np.float64]
ALPHA = 0.05
FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Anova:
    f: float
    p: float
    between_df: int
    within_df: int
    within_variance: float

    def __str__(self) -> str:
        return f"F({self.between_df}, {self.within_df}) = {self.f:.2f}, p = {self.p:.2g}"


def standard_error(values: Values) -> float:
    """NaN for a single value."""
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan


def anova(groups: Sequence[Values]) -> Anova | None:
    """None where there is nothing to compare, or no spread within the groups to compare by."""
    together = np.concatenate([[], *groups])
    between_df, within_df = len(groups) - 1, len(together) - len(groups)
    if between_df < 1 or not any(np.ptp(group) for group in groups):
        return None
    test = stats.f_oneway(*groups)
    within_variance = sum(len(group) * float(group.var()) for group in groups) / within_df
    return Anova(float(test.statistic), float(test.pvalue), between_df, within_df, within_variance)


def tukey_letters(groups: Sequence[Values]) -> list[str]:
    """For groups of one size. Two share a letter unless Tukey's HSD tells them apart; `a` is the highest."""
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
                letters[index] += f"{ascii_lowercase[used % 26]}{used // 26 or ''}"
            earlier, used = alike, used + 1
    return letters


def roc(is_positive: NDArray[np.bool_], scores: Values) -> tuple[float, Values]:
    """The area under the curve, and the true positive rates at `FALSE_POSITIVE_RATES`."""
    false_rates, true_rates, _ = roc_curve(is_positive, scores)
    return float(auc(false_rates, true_rates)), np.interp(FALSE_POSITIVE_RATES, false_rates, true_rates)


def corner_threshold(is_positive: NDArray[np.bool_], scores: Values) -> float:
    """The lowest score called positive at the curve's point nearest the top left corner."""
    false_rates, true_rates, thresholds = roc_curve(is_positive, scores, drop_intermediate=False)
    return float(thresholds[1:][np.hypot(false_rates, 1 - true_rates)[1:].argmin()])


@cache
def _critical_range(groups: int, degrees_of_freedom: int) -> float:
    """Once for a table: SciPy's `tukey_hsd` integrates anew for each pair."""
    return float(stats.studentized_range.ppf(1 - ALPHA, groups, degrees_of_freedom))
