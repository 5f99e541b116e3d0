"""Scores of how unlike its training specimens an object is. Higher is stranger."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

_PAPERS_THRESHOLD = 0.8


def paper_unknown(probabilities: Floats) -> Floats:
    """The bark-beetle paper's P(unknown): 1 less the Gini coefficient of the sharpened probabilities."""
    exponents = 1 - np.abs(probabilities - _PAPERS_THRESHOLD)
    sharpened = probabilities ** np.where(probabilities < _PAPERS_THRESHOLD, exponents, 1 / exponents)
    classes = probabilities.shape[1]
    # Sorted, the sum of all pairs' differences is a weighted sum.
    differences = 2 * np.sort(sharpened, axis=1) @ (2 * np.arange(classes) - classes + 1)
    return np.asarray(1 - differences / (2 * (classes - 1) * sharpened.sum(axis=1)), np.float32)


@dataclass(frozen=True)
class FeatureDistance:
    """The distance from a network's pooled features to the nearest class's."""

    centres: Floats

    @classmethod
    def fit(cls, features: Floats, labels: NDArray[np.int64]) -> Self:
        unit = _unit(features)
        return cls(_unit(np.array([unit[labels == label].mean(axis=0) for label in np.unique(labels)])))

    def scores(self, features: Floats) -> Floats:
        return np.asarray(1 - (_unit(features) @ self.centres.T).max(axis=1), np.float32)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12), np.float32)
