"""Scores of how unlike its training specimens an object is. Higher is stranger."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from classifiers.card import Rejection

_PAPERS_THRESHOLD = 0.8
_MAX_KNOWN = 400
_LEAST_PER_CLASS = 20
_TURNED_AWAY_SHARE = 0.0005  # the promise is 1%, but the true tail is heavier, and later shots differ more
_MOST_TIMES_THE_FARTHEST = 10
_LIKELY_DECOY, _FAMILIAR_SHARE = 0.3, 0.95
_NEW_TRAY, _NEW_TO_USUAL = 0.03, 5
_LONELY_SHARE = 0.03
_NEIGHBOURS = 5
_LEAST_DISTANCE, _GREATEST_DISTANCE = 1e-5, 2.0


def paper_unknown(probabilities: Floats) -> Floats:
    """Compute the bark-beetle paper's P(unknown) from `(specimens, classes)` probabilities.

    It is 1 less the Gini coefficient of the sharpened probabilities.
    """
    exponents = 1 - np.abs(probabilities - _PAPERS_THRESHOLD)
    sharpened = probabilities ** np.where(probabilities < _PAPERS_THRESHOLD, exponents, 1 / exponents)
    classes = probabilities.shape[1]
    # Sorted, the sum of all pairs' differences is a weighted sum.
    differences = 2 * np.sort(sharpened, axis=1) @ (2 * np.arange(classes) - classes + 1)
    return np.asarray(1 - differences / (2 * (classes - 1) * sharpened.sum(axis=1)), np.float32)


@dataclass(frozen=True)
class FeatureDistance:
    """The cosine distance from a network's pooled features to those of the nearest training specimen."""

    known: Floats
    """`(specimens, channels)`, each of length 1."""
    chosen: NDArray[np.intp]
    """Which training specimens those are."""

    @classmethod
    def fit(cls, features: Floats, labels: NDArray[np.int64]) -> Self:
        """Keep the `(specimens, channels)` features of up to 400 specimens, evenly from each class.

        The loneliest go: one scrap in a class's folder would make every other scrap look familiar.
        """
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        each = max(_MAX_KNOWN // len(members), _LEAST_PER_CLASS)
        chosen = np.concatenate([rows[:: math.ceil(len(rows) / each)] for rows in members])
        known = _unit(features[chosen])
        company = np.sort(known @ known.T, axis=1)[:, -min(_NEIGHBOURS + 1, len(known))]
        kept = np.sort(company.argsort()[int(_LONELY_SHARE * len(known)) :])
        return cls(known[kept], chosen[kept])

    def scores(self, features: Floats) -> Floats:
        """Return the distance of each row of `(specimens, channels)` features, from 0 to 2."""
        return np.asarray(1 - (_unit(features) @ self.known.T).max(axis=1), np.float32)

    def spacing(self, shots: NDArray[np.str_]) -> float:
        """Return the usual distance between training specimens of different shots."""
        own = shots[self.chosen]
        likeness = np.where(own[:, None] == own, -1, self.known @ self.known.T)
        return max(float(np.median(1 - likeness.max(axis=1))), _LEAST_DISTANCE)


def limit_for(distances: Floats) -> float:
    """Estimate a distance that next to no good specimen exceeds.

    A few dozen cannot show a rare tail, so this is a log-normal prediction limit, which widens for fewer.

    Parameters
    ----------
    distances
        Those of held-out specimens.

    Returns
    -------
    float
        A cosine distance, from 0 to 2.
    """
    from scipy.special import stdtrit

    logs = np.log(distances.clip(_LEAST_DISTANCE), dtype=np.float64)
    if len(logs) < 3:
        return _GREATEST_DISTANCE
    reach = stdtrit(len(logs) - 1, 1 - _TURNED_AWAY_SHARE) * logs.std(ddof=1) * math.sqrt(1 + 1 / len(logs))
    # A few that are all but identical to training specimens widen the spread, yet say nothing of the tail.
    ceiling = min(logs.max() + math.log(_MOST_TIMES_THE_FARTHEST), math.log(_GREATEST_DISTANCE))
    return math.exp(min(logs.mean() + reach, ceiling))


def decoy_limits_for(chances: Floats) -> Rejection:
    """Choose the limits for the chance of a decoy, given the chances of held-out specimens.

    They are the same for all but a network that tells its specimens from decoys poorly.
    """
    usual, high = np.quantile(chances, (0.5, _FAMILIAR_SHARE)).tolist()
    return Rejection(round(max(_LIKELY_DECOY, high), 6), round(max(_NEW_TRAY, _NEW_TO_USUAL * usual), 6))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12), np.float32)
