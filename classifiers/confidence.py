"""Combine a network's probabilities with a specimen's length, and calibrate them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acquisition.cube import Floats

_TEMPERATURES = np.geomspace(0.25, 8, 101)
_PRIOR_SPREAD = 0.4  # of the logarithm
_BINS = 10
_DEGREES_OF_FREEDOM = 8  # tails heavier than a normal's: an outline can be wrong, and a case broken


def length_likelihoods(lengths_mm: ArrayLike, means_mm: ArrayLike, spread: float) -> Floats:
    """Give the likelihood of each length in each class, by Student's t on its logarithm.

    Parameters
    ----------
    lengths_mm, means_mm
        One for each specimen, and one for each class.
    spread
        The standard deviation of log length within a class: 0.1 is about 10%.

    Returns
    -------
    numpy.ndarray
        `(specimens, classes)`, which is 1 at a class's mean.
    """
    deviations = np.log(np.reshape(lengths_mm, (-1, 1)).clip(1e-3) / np.asarray(means_mm)) / spread
    exponent = -(_DEGREES_OF_FREEDOM + 1) / 2
    return np.asarray((1 + deviations**2 / _DEGREES_OF_FREEDOM) ** exponent, np.float32)


def combined(probabilities: ArrayLike, likelihoods: ArrayLike) -> Floats:
    """Update `(specimens, classes)` probabilities with further evidence, by Bayes' rule."""
    products = np.multiply(probabilities, likelihoods, dtype=np.float64).clip(1e-300)
    return np.asarray(products / products.sum(axis=1, keepdims=True), np.float32)


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """Return the softmax of the same logits, divided by `temperature`."""
    return combined(probabilities.astype(np.float64).clip(1e-30) ** (1 / temperature), 1)


def fit_temperature(probabilities: Floats, labels: NDArray[np.int64], likelihoods: ArrayLike = 1) -> float:
    """Find the temperature with which a confidence of 90% is right nine times in ten.

    It has a prior near 1, since a few right answers prove no certainty.

    Parameters
    ----------
    probabilities, labels
        `(specimens, classes)` for held-out specimens, and their true classes.
    likelihoods
        What the tempered probabilities will be `combined` with.
    """
    rows = np.arange(len(labels))
    of_truth = np.array(
        [combined(tempered(probabilities, each), likelihoods)[rows, labels] for each in _TEMPERATURES]
    )
    losses = -np.log(of_truth.clip(1e-30)).sum(axis=1) + (np.log(_TEMPERATURES) / _PRIOR_SPREAD) ** 2 / 2
    return round(float(_TEMPERATURES[losses.argmin()]), 3)


def confidence_bin(confidences: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the tenth of the range that each confidence lies in, from 0 to 9."""
    return np.minimum(confidences * _BINS, _BINS - 1).astype(np.intp)


def calibration_error(confidences: NDArray[np.float64], correct: NDArray[np.bool_]) -> float:
    """Return the expected gap between confidence and accuracy, over ten equal ranges of confidence."""
    return float(np.abs(np.bincount(confidence_bin(confidences), confidences - correct)).sum() / len(correct))
