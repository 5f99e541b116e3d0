"""The classifiers that judge a set of bands, as scikit-learn estimators."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from classifiers.bands.arrays import Values
from classifiers.bands.lda import ClassMoments
from classifiers.splits import Indices


class BandClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that standardises each band, so that a bright one does not outweigh the rest."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `(specimens, bands)` values `X` and their classes `y`."""
        values, names = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(names)
        return self.fit_checked(values, names)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of each row of `(specimens, bands)` values."""
        return self.predict_checked(self._checked(X))

    def fit_checked(self, values: Values, names: np.ndarray) -> Self:
        """Fit to arrays already known to be valid, skipping scikit-learn's slow input checks."""
        self.classes_, labels = np.unique(names, return_inverse=True)
        self.centre_ = values.mean(axis=0)
        self.spread_ = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
        self._learn(self._standard(values), labels)
        return self

    def predict_checked(self, values: Values) -> np.ndarray:
        """Predict the classes of an array that is known to be valid."""
        return np.asarray(self.classes_[self._decide(self._standard(values))])

    def _checked(self, X: ArrayLike) -> Values:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _standard(self, values: Values) -> Values:
        return np.asarray((values - self.centre_) / self.spread_)

    def _learn(self, standard: Values, labels: Indices) -> None:
        raise NotImplementedError

    def _decide(self, standard: Values) -> Indices:
        raise NotImplementedError


class _WithProbabilities(BandClassifier):
    def predict_proba(self, X: ArrayLike) -> Values:
        """Return `(specimens, classes)` probabilities, in the order of `classes_`."""
        values = self._checked(X)
        return self._probabilities(self._standard(values))

    def _decide(self, standard: Values) -> Indices:
        return np.asarray(self._probabilities(standard).argmax(axis=1))

    def _probabilities(self, standard: Values) -> Values:
        raise NotImplementedError


class LDA(_WithProbabilities):
    """Linear discriminant analysis.

    It decides as scikit-learn's does, and is many times quicker on the small sets of a band study.

    Parameters
    ----------
    shrinkage
        From 0 to 1, or ``"auto"`` (Ledoit–Wolf). It steadies the covariance where there are many bands.

    Examples
    --------
    >>> LDA().fit([[0.1], [0.2], [0.8], [0.9]], ["S2", "S2", "S5", "S5"]).predict([[0.7]]).tolist()
    ['S5']
    """

    def __init__(self, shrinkage: float | Literal["auto"] = 0.0) -> None:
        self.shrinkage = shrinkage

    def _learn(self, standard: Values, labels: Indices) -> None:
        share = self.shrinkage
        if isinstance(share, str):
            plain = ClassMoments.of(standard, labels, len(self.classes_))
            residuals = (standard - plain.means[labels]) / np.sqrt(plain.covariance.diagonal())
            share = float(ledoit_wolf_shrinkage(residuals, assume_centered=True))
        moments = ClassMoments.of(standard, labels, len(self.classes_), share)
        self.slopes_ = np.linalg.solve(moments.covariance, moments.means.T)
        self.intercepts_ = moments.log_priors - (self.slopes_.T * moments.means).sum(axis=1) / 2

    def _probabilities(self, standard: Values) -> Values:
        return np.asarray(softmax(standard @ self.slopes_ + self.intercepts_, axis=1))


class WeightedKNN(_WithProbabilities):
    """Nearest neighbours, each of which votes with the inverse square of its distance.

    Parameters
    ----------
    neighbours
        How many vote.
    """

    def __init__(self, neighbours: int = 10) -> None:
        self.neighbours = neighbours

    def _learn(self, standard: Values, labels: Indices) -> None:
        count = min(self.neighbours, len(labels))
        self.knn_ = KNeighborsClassifier(count, weights=_inverse_square).fit(standard, labels)

    def _probabilities(self, standard: Values) -> Values:
        return np.asarray(self.knn_.predict_proba(standard))


def _inverse_square(distances: Values) -> Values:
    return np.asarray(distances.clip(1e-9) ** -2)


class SVM(BandClassifier):
    """A support vector machine.

    Parameters
    ----------
    C, kernel
        As in scikit-learn's `SVC`.
    max_rows
        It learns from at most this many rows, since its cost grows with their square.
    """

    def __init__(self, C: float = 1.0, kernel: str = "rbf", max_rows: int = 2000) -> None:
        self.C = C
        self.kernel = kernel
        self.max_rows = max_rows

    def _learn(self, standard: Values, labels: Indices) -> None:
        evenly = np.linspace(0, len(labels) - 1, min(len(labels), self.max_rows)).astype(np.intp)
        rows = np.sort(labels.argsort(kind="stable")[evenly])
        self.svc_: Any = None
        if len(self.classes_) > 1:
            self.svc_ = SVC(C=self.C, kernel=self.kernel).fit(standard[rows], labels[rows])

    def _decide(self, standard: Values) -> Indices:
        if self.svc_ is None:
            return np.zeros(len(standard), np.intp)
        return np.asarray(self.svc_.predict(standard))


CLASSIFIERS: dict[str, type[BandClassifier]] = {"lda": LDA, "knn": WeightedKNN, "svm": SVM}
