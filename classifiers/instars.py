"""Statistics of instars from sizes: their means, a mixture where there are no labels, and Dyar's rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from classifiers.length_rule import length_probabilities

Sizes = NDArray[np.float64]
Labels = NDArray[np.intp]

MAX_INSTARS = 12
LEAST_PER_INSTAR = 3
_LEAST_SEPARATION_SD = 2.5  # two normal curves of one height make two peaks only beyond 2
_LEAST_GROWTH_RATIO = 1.08
_LEAST_SHARE = 0.01
_MAX_SIZES_FITTED = 5000
_CROSBYS_LIMIT = 0.1
_FOLDS = 5


@dataclass(frozen=True)
class DyarTest:
    """Dyar's rule says that size grows by one ratio at every moult."""

    ratio: float
    """From the regression of the logarithms of the means on the instar's number."""
    ratios: list[float]
    """At each moult."""
    p_value: float | None
    """Of an F test that the ratios are equal; None with only two instars."""

    @property
    def holds(self) -> bool | None:
        """Whether each ratio is within 10% of the last (Crosby's rule); None with only two instars.

        With hundreds of larvae the F test rejects differences too small to matter, so it does not decide.
        """
        changes = np.abs(np.diff(self.ratios) / self.ratios[:-1])
        return bool(changes.max() <= _CROSBYS_LIMIT) if len(changes) else None


def means_and_spreads(sizes: Sizes, labels: Labels) -> tuple[list[float], list[float]]:
    """Return each label's mean size, and its standard deviation of at least 1%. Labels count from 0."""
    members = [sizes[labels == label] for label in range(labels.max() + 1)]
    return [float(each.mean()) for each in members], [
        float(max(each.std(ddof=min(1, len(each) - 1)), 0.01 * each.mean())) for each in members
    ]


def find_instars(sizes: Sizes, count: int | None = None) -> Labels:
    """Label each size with its instar, from 0 for the smallest, by a mixture of log-normal curves.

    Parameters
    ----------
    sizes
        Above 0, in any unit.
    count
        How many instars there are. By default the number with the best BIC, among those that give curves
        with peaks of their own: a skewed instar would otherwise be fitted as two.

    Examples
    --------
    >>> sizes = np.random.default_rng(0).lognormal(np.repeat([0.0, 0.4, 0.8], 50), 0.04)
    >>> np.bincount(find_instars(sizes)).tolist()
    [50, 50, 50]
    """
    logs = np.log(sizes)[:, None]
    sample = np.sort(logs, axis=0)[:: -(-len(logs) // _MAX_SIZES_FITTED)]
    distinct = np.unique(sample)
    # Sizes read from an eyepiece scale are rounded, and no curve may be narrower than its divisions.
    least_variance = max(float(np.median(np.diff(distinct))) ** 2 / 3, 1e-6) if len(distinct) > 1 else 1.0
    most = max(min(MAX_INSTARS, len(distinct), len(sample) // LEAST_PER_INSTAR), 1)
    with threadpool_limits(1):  # on sums this small, threads mostly wait for each other
        mixtures = [
            GaussianMixture(
                each, covariance_type="tied", reg_covar=least_variance, n_init=3, max_iter=500, random_state=0
            ).fit(sample)
            for each in ([min(count, most)] if count else range(1, most + 1))
        ]
    best = min(mixtures if count else filter(_has_own_peaks, mixtures), key=lambda each: each.bic(sample))
    return np.unique(best.means_[best.predict(logs), 0], return_inverse=True)[1]


def _has_own_peaks(mixture: GaussianMixture) -> bool:
    least_gap = max(_LEAST_SEPARATION_SD * mixture.covariances_.item() ** 0.5, np.log(_LEAST_GROWTH_RATIO))
    gaps = np.diff(np.sort(mixture.means_.ravel()))
    return bool((gaps >= least_gap).all() and mixture.weights_.min() >= _LEAST_SHARE)


def dyar_test(sizes: Sizes, labels: Labels, larvae: NDArray[np.str_]) -> DyarTest:
    """Test consecutive instars for a constant growth ratio. A larva counts once in each instar."""
    _, first, member = np.unique(
        np.column_stack([larvae, labels]), axis=0, return_index=True, return_inverse=True
    )
    logs, instars = np.bincount(member, np.log(sizes)) / np.bincount(member), labels[first]
    counts = np.bincount(instars)
    means = np.bincount(instars, logs) / counts
    numbers = np.arange(len(means))
    line = np.polyfit(numbers, means, 1)
    weighted_line = np.polyfit(instars, logs, 1)
    p_value = None
    if len(means) > 2 and (within := ((logs - means[instars]) ** 2).sum()):
        freedom = len(means) - 2, len(logs) - len(means)
        lack_of_fit = counts @ (means - np.polyval(weighted_line, numbers)) ** 2
        p_value = float(stats.f.sf(lack_of_fit / freedom[0] / (within / freedom[1]), *freedom))
    return DyarTest(float(np.exp(line[0])), np.exp(np.diff(means)).tolist(), p_value)


def cross_validated_accuracy(sizes: Sizes, labels: Labels, groups: NDArray[np.str_]) -> float | None:
    """Measure the length rule on groups that it was not fitted to; None if an instar is in too few."""
    if min(len(set(groups[labels == label])) for label in np.unique(labels)) < 2:
        return None
    correct = 0
    for known, unseen in GroupKFold(min(_FOLDS, len(set(groups)))).split(sizes, groups=groups):
        present, renumbered = np.unique(labels[known], return_inverse=True)
        probabilities = length_probabilities(sizes[unseen], *means_and_spreads(sizes[known], renumbered))
        correct += (present[probabilities.argmax(axis=1)] == labels[unseen]).sum()
    return float(correct / len(sizes))
