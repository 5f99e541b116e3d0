"""Test whether one accuracy beats another on the same specimens."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from classifiers.bands.arrays import Values
from classifiers.splits import Indices

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class PairedDifference:
    """The difference between two accuracies, with its 95% interval and two-sided p."""

    mean: float
    interval: tuple[float, float]
    p: float

    @property
    def is_gain(self) -> bool:
        return self.mean > 0 and self.p < SIGNIFICANCE

    @property
    def is_loss(self) -> bool:
        return self.mean < 0 and self.p < SIGNIFICANCE


def paired_difference(correct: Values, rival: Values, shots: Indices) -> PairedDifference:
    """Run a paired t test whose units are shots, since the larvae of one tray tend to err together.

    Parameters
    ----------
    correct, rival
        For each specimen, how often each method classed it correctly, from 0 to 1.
    shots
        Each specimen's shot, numbered from 0. There must be two or more.

    Returns
    -------
    PairedDifference
        Positive where `correct` is the better.
    """
    gains = correct - rival
    mean = float(gains.mean())
    by_shot = np.bincount(shots, gains - mean)
    freedom = len(by_shot) - 1
    squares = max(float(by_shot @ by_shot) * len(by_shot) / freedom, float(((gains - mean) ** 2).sum()))
    # No smaller than if one specimen had gone the other way, or a few unanimous shots would seem certain.
    error = math.sqrt(max(squares, 1)) / len(gains)
    margin = float(stdtrit(freedom, 1 - SIGNIFICANCE / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return PairedDifference(mean, (max(mean - margin, -1), min(mean + margin, 1)), p)
