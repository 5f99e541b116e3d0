"""Selectors that score each band and keep the highest."""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata
from sklearn.feature_selection import f_classif

from classifiers.bands.arrays import Values
from classifiers.bands.selector import Bands, BandSelector, SearchTask, first_spaced
from classifiers.splits import Indices

_PLS_COMPONENTS = 6
_CARS_REPEATS = 5
_CARS_RUNS = 25
_CARS_SHARE_OF_ROWS = 0.8
_CARS_MAX_ROWS = 1000


class _RankingSelector(BandSelector):
    def _search(self, search: SearchTask) -> Iterator[Bands]:
        chosen = first_spaced(np.argsort(-self._scores(search), kind="stable"), search.apart, search.count)
        return (chosen[:count] for count in range(1, len(chosen) + 1))

    def _scores(self, search: SearchTask) -> Values:
        raise NotImplementedError


class AnovaSelector(_RankingSelector):
    """Keep the bands of highest ANOVA F, or Fisher ratio. It tends to pick neighbours."""

    def _scores(self, search: SearchTask) -> Values:
        return anova_f(search.values, search.labels)


class MutualInformationSelector(_RankingSelector):
    """Keep the bands of most mutual information with the class."""

    def _scores(self, search: SearchTask) -> Values:
        return mutual_information_bits(search.values, search.labels)


class VipSelector(_RankingSelector):
    """Keep the bands of most importance (VIP) in a partial least squares model of the classes."""

    def _scores(self, search: SearchTask) -> Values:
        return importance_in_projection(search.values, search.labels)


class CarsSelector(_RankingSelector):
    """Competitive adaptive reweighted sampling: repeated PLS fits drop the bands of least weight.

    Bands rank by how many fits they survive, over several seeded repeats.
    """

    def _scores(self, search: SearchTask) -> Values:
        rows, bands = search.values.shape
        values, members = _standard(search.values, search.labels)
        quotas = np.geomspace(bands, min(2, bands), _CARS_RUNS).round().astype(int)
        drawn = min(round(_CARS_SHARE_OF_ROWS * rows), _CARS_MAX_ROWS)
        survived = np.zeros(bands)
        for _ in range(_CARS_REPEATS):
            kept = np.arange(bands)
            for quota in quotas:
                sample = search.rng.choice(rows, drawn, replace=False)
                part = values[np.ix_(sample, kept)]
                coefficients = _pls(part - part.mean(axis=0), members[sample])[2]
                weights = np.linalg.norm(coefficients, axis=1) + 1e-12
                survived[kept] += 1 + weights / weights.sum()  # the weight settles ties
                strongest = np.argsort(-weights)[:quota]
                chances = weights[strongest] / weights[strongest].sum()
                kept = kept[np.unique(search.rng.choice(strongest, bands, p=chances))]
        return survived


def anova_f(values: Values, labels: Indices) -> Values:
    """Return the one-way ANOVA F of each band of `(specimens, bands)` values; 0 for a constant one.

    Examples
    --------
    >>> anova_f(np.array([[1.0, 5], [3, 5], [5, 5], [7, 5]]), np.array([0, 0, 1, 1])).tolist()
    [8.0, 0.0]
    """
    scores = np.zeros(values.shape[1])
    varies = np.ptp(values, axis=0) > 0
    if varies.any() and np.ptp(labels):
        # Centred, since scikit-learn's sums of squares lose their digits on raw counts.
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[varies] = f_classif(values[:, varies] - values[:, varies].mean(axis=0), labels)[0]
    # With no spread inside the classes, rounding decides the sign of an infinite F.
    return np.abs(np.nan_to_num(scores))


def mutual_information_bits(values: Values, labels: Indices) -> Values:
    """Return the mutual information between the class and each band of `(specimens, bands)` values.

    Values are put in bins of equal counts, as many as leave about ten rows for each class in each.
    """
    rows, bands = values.shape
    classes = int(labels.max()) + 1
    bins = int(np.clip(rows // (10 * classes), 3, 32))
    binned = (rankdata(values, "min", axis=0).astype(np.intp) - 1) * bins // rows
    cells = (np.arange(bands) * bins + binned) * classes + labels[:, None]
    joint = np.bincount(cells.ravel(), minlength=bands * bins * classes).reshape(bands, bins, classes) / rows
    independent = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
    return np.asarray((xlogy(joint, joint) - xlogy(joint, independent)).sum(axis=(1, 2)) / np.log(2))


def importance_in_projection(values: Values, labels: Indices) -> Values:
    """Return the variable importance in projection (VIP) of each band of `(specimens, bands)` values.

    The mean of its squares is 1, so a band above 1 matters more than most.
    """
    directions, explained, _ = _pls(*_standard(values, labels))
    return np.asarray(np.sqrt(values.shape[1] * directions**2 @ explained / (explained.sum() or 1)))


def _standard(values: Values, labels: Indices) -> tuple[Values, Values]:
    """Return the standardised values, and the labels as `(specimens, classes)` indicators."""
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return (values - values.mean(axis=0)) / spread, np.eye(labels.max() + 1)[labels]


def _pls(centred: Values, targets: Values) -> tuple[Values, Values, Values]:
    """Fit partial least squares. Only the cross-product is deflated (Dayal and MacGregor), for speed.

    Returns
    -------
    directions
        `(bands, components)`.
    explained
        The sum of squares that each component explains.
    coefficients
        `(bands, classes)`.
    """
    cross = centred.T @ targets
    directions, rotations, loadings = np.zeros((3, centred.shape[1], _PLS_COMPONENTS))
    explained = np.zeros(_PLS_COMPONENTS)
    coefficients = np.zeros_like(cross)
    for component in range(min(_PLS_COMPONENTS, centred.shape[1])):
        direction = np.linalg.svd(cross, full_matrices=False)[0][:, 0]
        rotation = direction - rotations @ (loadings.T @ direction)
        scores = centred @ rotation
        if (energy := scores @ scores) < 1e-9:
            break
        loading = centred.T @ scores / energy
        response = rotation @ cross / energy
        cross -= energy * np.outer(loading, response)
        coefficients += np.outer(rotation, response)
        directions[:, component] = direction
        rotations[:, component] = rotation
        loadings[:, component] = loading
        explained[component] = energy * response @ response
    return directions, explained, coefficients
