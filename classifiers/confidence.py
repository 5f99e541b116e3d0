"""Making a confidence of 90% mean right nine times in ten."""

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

_TEMPERATURES = np.geomspace(0.25, 8, 101)
_BINS = 10


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """The softmax of the same logits, divided by `temperature`."""
    powers = probabilities.astype(np.float64).clip(1e-30) ** (1 / temperature)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True), np.float32)


def fit_temperature(probabilities: Floats, labels: NDArray[np.int64]) -> float:
    """The likeliest temperature, if one more specimen had been wrong: a few right ones prove no certainty."""
    count, classes = probabilities.shape
    doubt = 1 / (count + 2)
    targets = np.where(np.arange(classes) == labels[:, None], 1 - doubt, doubt / (classes - 1))
    losses = [-(targets * np.log(tempered(probabilities, each).clip(1e-30))).sum() for each in _TEMPERATURES]
    return round(float(_TEMPERATURES[np.argmin(losses)]), 3)


def calibration_error(confidences: NDArray[np.float64], correct: NDArray[np.bool_]) -> float:
    """The expected gap between confidence and accuracy, over ten equal ranges of confidence."""
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - correct)).sum() / len(correct))
