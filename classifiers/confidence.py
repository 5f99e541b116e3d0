"""Making a confidence of 90% mean right nine times in ten."""

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

_TEMPERATURES = np.geomspace(0.25, 8, 101)
_PRIOR_SPREAD = 0.4  # of the logarithm
_BINS = 10


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """The softmax of the same logits, divided by `temperature`."""
    powers = probabilities.astype(np.float64).clip(1e-30) ** (1 / temperature)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True), np.float32)


def fit_temperature(probabilities: Floats, labels: NDArray[np.int64]) -> float:
    """The likeliest temperature, under a prior near 1: a few right answers prove no certainty."""
    of_truth = np.array(
        [tempered(probabilities, each)[np.arange(len(labels)), labels] for each in _TEMPERATURES]
    )
    losses = -np.log(of_truth.clip(1e-30)).sum(axis=1) + (np.log(_TEMPERATURES) / _PRIOR_SPREAD) ** 2 / 2
    return round(float(_TEMPERATURES[losses.argmin()]), 3)


def calibration_error(confidences: NDArray[np.float64], correct: NDArray[np.bool_]) -> float:
    """The expected gap between confidence and accuracy, over ten equal ranges of confidence."""
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - correct)).sum() / len(correct))
