"""Linear discriminant analysis of thousands of band sets at once.

The class means and pooled covariance of any set of bands are entries of those of all bands. So each fold
is summed once, and fitting a set only solves a system as small as the set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from classifiers.bands.arrays import Values
from classifiers.splits import Indices, RowSplit

Scoring: TypeAlias = Literal["accuracy", "brier"]

_RIDGE = 1e-10  # of each variance: keeps a copied band from making a set singular
_SCORES_AT_ONCE = 60_000  # stays in the processor's cache
_WEIGHTS_AT_ONCE = 200_000
_LOG_OF_NEVER = -1e30


@dataclass(frozen=True)
class ClassMoments:
    """The priors, means and covariance that LDA needs of its training data."""

    log_priors: Values
    means: Values
    """`(classes, bands)`."""
    covariance: Values
    """Within the classes, pooled."""

    @classmethod
    def of(cls, values: Values, labels: Indices, classes: int, shrinkage: float = 0.0) -> Self:
        """Measure the moments of `(specimens, bands)` values.

        Parameters
        ----------
        labels, classes
            Each row's class number, and how many classes there are. A class may have no rows.
        shrinkage
            From 0 to 1: how far the covariance is moved towards its diagonal.
        """
        members = np.eye(classes)[labels]
        counts = members.sum(axis=0)
        means = members.T @ values / counts.clip(1)[:, None]
        residuals = values - means[labels]
        covariance = residuals.T @ residuals / len(labels)
        total_variance = covariance.diagonal() + counts @ means**2 / len(labels)
        variances = covariance.diagonal() + _RIDGE * np.where(total_variance, total_variance, 1)
        covariance *= 1 - shrinkage
        np.fill_diagonal(covariance, variances)
        log_priors = np.where(counts, np.log(counts.clip(1) / len(labels)), _LOG_OF_NEVER)
        return cls(log_priors, means, covariance)


class SetScorer:
    """Cross-validate LDA on many sets of bands. A higher score is better, and 1 is perfect.

    Parameters
    ----------
    values, labels
        `(specimens, bands)`, and each row's class number.
    scoring
        ``"accuracy"``, or ``"brier"`` for one less half the Brier score.
    max_scored
        The most rows to test. Each fold is still fitted on all its training rows.
    shrinkage
        As in `ClassMoments.of`.
    """

    def __init__(
        self,
        values: Values,
        labels: Indices,
        splits: Sequence[RowSplit],
        scoring: Scoring,
        max_scored: int | None = None,
        shrinkage: float = 0.0,
    ) -> None:
        self.scoring = scoring
        self.bands = values.shape[1]
        self._classes = int(labels.max()) + 1
        values = values - values.mean(axis=0)
        self._folds = []
        for train, test in splits:
            if max_scored and len(test) > (share := max_scored // len(splits)):
                test = test[np.linspace(0, len(test) - 1, share).astype(np.intp)]
            # The row of ones carries each class's intercept through the same product as its weights.
            tested = np.vstack([values[test].T, np.ones(len(test))])
            moments = ClassMoments.of(values[train], labels[train], self._classes, shrinkage)
            self._folds.append((moments, tested, labels[test]))

    def __call__(self, sets: Indices, *, as_difference: bool = False) -> Values:
        """Score sets of bands.

        Parameters
        ----------
        sets
            `(sets, bands in a set)` column numbers.
        as_difference
            The sets are pairs, and LDA sees only the first band less the second.

        Returns
        -------
        numpy.ndarray
            Each set's mean score over the folds.
        """
        step = max(_WEIGHTS_AT_ONCE // (sets.shape[1] * (sets.shape[1] + self._classes)), 1)
        return np.concatenate(
            [self._scores(sets[first : first + step], as_difference) for first in range(0, len(sets), step)]
        )

    def _scores(self, sets: Indices, as_difference: bool) -> Values:
        rows = np.column_stack([sets, np.full(len(sets), self.bands)])
        scores = np.empty((len(self._folds), len(sets)))
        for fold_scores, (moments, tested, labels) in zip(scores, self._folds, strict=True):
            weights = _weights(moments, sets.T, as_difference)
            step = max(_SCORES_AT_ONCE // (len(labels) * self._classes), 1)
            for first in range(0, len(sets), step):
                part = slice(first, first + step)
                evidence = np.empty((self._classes, len(rows[part]), len(labels)))
                np.matmul(weights[part], tested[rows[part]], out=evidence.transpose(1, 0, 2))
                fold_scores[part] = self._score(evidence, labels)
        return np.asarray(scores.mean(axis=0))

    def _score(self, evidence: Values, labels: Indices) -> Values:
        if self.scoring == "accuracy":
            return np.asarray((evidence.argmax(axis=0) == labels).mean(axis=1))
        evidence -= evidence.max(axis=0)
        odds = np.exp(evidence, out=evidence)
        total = odds.sum(axis=0)
        own = odds[labels, :, np.arange(len(labels))].T
        # One less half the Brier score, which is the squared distance from the true class's corner.
        squares = np.einsum("ksn,ksn->sn", odds, odds)
        return np.asarray(0.5 + ((own - 0.5 * squares / total) / total).mean(axis=1))


def _weights(moments: ClassMoments, bands: Indices, as_difference: bool) -> Values:
    """Fit LDA to each column of `(bands in a set, sets)` band numbers.

    Returns
    -------
    numpy.ndarray
        `(sets, classes, bands in a set + 1)`: the slopes, and then the intercept.
    """
    means = moments.means[:, bands].transpose(1, 0, 2)
    covariance = moments.covariance[bands[:, None], bands]
    if as_difference:
        slope = (means[0] - means[1]) / (covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])
        slopes = np.stack([slope, -slope])
    else:
        slopes = _solve(covariance, means)
    intercepts = moments.log_priors[:, None] - (slopes * means).sum(axis=0) / 2
    return np.ascontiguousarray(np.concatenate([slopes, intercepts[None]]).T)


def _solve(matrices: Values, right_sides: Values) -> Values:
    """Solve many small systems, stacked along the last axis, by Gauss–Jordan elimination.

    LAPACK's call for each system would cost more than a pair's whole solution.
    """
    system = np.concatenate([matrices, right_sides], axis=1)
    for pivot in range(len(system)):
        scaled = system[pivot, pivot + 1 :] / system[pivot, pivot]
        system[:, pivot + 1 :] -= system[:, pivot, None] * scaled
        system[pivot, pivot + 1 :] = scaled
    return system[:, len(system) :]
