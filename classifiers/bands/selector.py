"""The base of all band selectors: scikit-learn's interface, the folds that it scores on, and spacing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from acquisition.errors import UsageError
from classifiers.bands.arrays import Values
from classifiers.bands.lda import Scoring, SetScorer
from classifiers.bands.preprocessing import wavelength_grid
from classifiers.splits import Indices, numbered, tuning_folds

Bands: TypeAlias = list[int]


class SelectionError(UsageError, ValueError):
    """A selector's settings cannot be met. It is a `ValueError` too, as scikit-learn expects."""


@dataclass(frozen=True)
class SearchTask:
    """One selector's task on one training set."""

    values: Values
    labels: Indices
    count: int
    apart: NDArray[np.bool_]
    """`(bands, bands)`: whether the two may be in one set."""
    scorer_of: Callable[[Values], SetScorer]
    rng: np.random.Generator

    @cached_property
    def score(self) -> SetScorer:
        return self.scorer_of(self.values)

    def open_to(self, chosen: Sequence[int]) -> Indices:
        """Return the bands that lie far enough from all of `chosen` to join them."""
        return np.flatnonzero(self.apart[list(chosen)].all(axis=0))


class BandSelector(SelectorMixin, BaseEstimator):
    """A scikit-learn transformer that keeps the few most useful bands.

    Parameters
    ----------
    count
        How many bands to keep.
    wavelengths_nm, min_spacing_nm
        No two chosen bands lie closer than this. Without wavelengths, bands are taken to be 1 nm apart.
    cv
        For methods that cross-validate LDA: a number of folds, which keep the `groups` given to `fit`
        whole, or a scikit-learn splitter, or splits.
    scoring
        ``"accuracy"``, or ``"brier"``, which also tells apart sets that make the same mistakes.
    shrinkage
        Of that LDA's covariance. A little keeps it from chasing the noise between near-identical bands.
    max_scored
        Test each set on at most this many rows, though it is fitted on all.

    Attributes
    ----------
    bands_
        The chosen columns.
    subsets_
        The best set found for each smaller count too, by count.
    """

    def __init__(
        self,
        count: int = 2,
        *,
        wavelengths_nm: ArrayLike | None = None,
        min_spacing_nm: float = 0.0,
        cv: Any = 5,
        scoring: Scoring = "accuracy",
        shrinkage: float = 0.0,
        max_scored: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.count = count
        self.wavelengths_nm = wavelengths_nm
        self.min_spacing_nm = min_spacing_nm
        self.cv = cv
        self.scoring = scoring
        self.shrinkage = shrinkage
        self.max_scored = max_scored
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose bands from `(specimens, bands)` values `X`, their classes `y` and their shots `groups`."""
        values, names = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(names)
        if self.count < 1 or self.scoring not in get_args(Scoring):
            raise SelectionError("A selector's count must be at least 1, and its scoring accuracy or brier.")
        shots = np.arange(len(names)) if groups is None else numbered(np.asarray(groups))
        self.subsets_ = self.find(values, numbered(names), shots)
        if self.count not in self.subsets_:
            raise SelectionError(
                f"{type(self).__name__} finds no {self.count} of these {values.shape[1]} feature(s) that lie "
                f"{self.min_spacing_nm:g} nm apart. Ask for another count, or less spacing."
            )
        self.bands_ = self.subsets_[self.count]
        return self

    def find(self, values: Values, labels: Indices, shots: Indices) -> dict[int, Bands]:
        """Search arrays that are known to be valid.

        Parameters
        ----------
        values
            `(specimens, bands)`.
        labels, shots
            Each row's class and shot, numbered from 0.

        Returns
        -------
        dict
            The chosen columns for each count that can be reached, up to `count`.
        """
        rng = np.random.default_rng(self.random_state)
        apart = allowed_pairs(wavelength_grid(self.wavelengths_nm, values.shape[1]), self.min_spacing_nm)
        if isinstance(self.cv, int):
            splits = tuning_folds(labels, shots, self.cv, rng)
        else:
            groups = shots if shots.max() + 1 < len(shots) else None  # an ungrouped splitter warns of any
            splits = list(check_cv(self.cv).split(values, labels, groups))
        scorer_of = partial(
            SetScorer,
            labels=labels,
            splits=splits,
            scoring=self.scoring,
            max_scored=self.max_scored,
            shrinkage=self.shrinkage,
        )
        search = SearchTask(values, labels, self.count, apart, scorer_of, rng)
        return {len(bands): bands for bands in self._search(search) if 0 < len(bands) <= self.count}

    @staticmethod
    def features(values: Values, bands: Bands) -> Values:
        """Return what a classifier sees of a set: by default, its columns."""
        return values[:, bands]

    def _search(self, search: SearchTask) -> Iterable[Bands]:
        """Yield sets of any sizes. A later one replaces an earlier one of its size."""
        raise NotImplementedError

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.bands_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def allowed_pairs(grid_nm: Values, min_spacing_nm: float) -> NDArray[np.bool_]:
    """Return a `(bands, bands)` table of whether two bands lie far enough apart to be in one set."""
    gaps_nm = np.abs(np.subtract.outer(grid_nm, grid_nm))
    return (gaps_nm > 0) & (gaps_nm >= min_spacing_nm - 1e-6)


def first_spaced(ranking: Iterable[int], apart: NDArray[np.bool_], count: int) -> Bands:
    """Return the first `count` bands of a ranking that are not too near an earlier one.

    Examples
    --------
    >>> apart = allowed_pairs(np.array([500.0, 504, 540]), min_spacing_nm=20)
    >>> first_spaced([1, 0, 2], apart, 2)
    [1, 2]
    """
    chosen: Bands = []
    for band in ranking:
        if len(chosen) < count and apart[band, chosen].all():
            chosen.append(int(band))
    return chosen
