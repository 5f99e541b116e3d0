"""Fit a logistic regression to a pretrained network's features, which stay as they are."""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from acquisition.cube import Floats
from classifiers.training.network import CropNetwork

_INVERSE_PENALTY = 0.3  # scikit-learn's C, on standardised features. From 0.03 to 1 it hardly matters
_LEAST_SHARE_OF_USUAL_SPREAD = 0.05  # standardising a channel that is nearly constant would magnify rounding


class LinearHead:
    """A logistic regression in which every class counts alike.

    Parameters
    ----------
    features
        `(specimens, channels)`.
    labels
        Class numbers from 0, each of which occurs.
    """

    def __init__(self, features: Floats, labels: NDArray[np.int64]) -> None:
        mean, spread = features.mean(axis=0), features.std(axis=0)
        spread = np.maximum(spread, _LEAST_SHARE_OF_USUAL_SPREAD * spread.mean() + 1e-6)
        regression = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=300)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.fit((features - mean) / spread, labels)
        weights, biases = regression.coef_ / spread, regression.intercept_
        if len(weights) == 1:  # for two classes it gives only the second's log odds
            weights, biases = np.concatenate([-weights, weights]) / 2, np.concatenate([-biases, biases]) / 2
        self.weights = weights.astype(np.float32)
        self.biases = (biases - weights @ mean).astype(np.float32)

    def probabilities(self, features: Floats) -> Floats:
        """Return `(specimens, classes)` probabilities."""
        return np.asarray(softmax(features @ self.weights.T + self.biases, axis=1))

    @torch.no_grad()
    def install(self, network: CropNetwork) -> None:
        """Make it the head of the network whose features it was fitted to. Each member takes its part."""
        parts = torch.split(
            torch.from_numpy(self.weights), [member.channels for member in network.members], dim=1
        )
        for member, weights in zip(network.members, parts, strict=True):
            member.classifier[-1].weight.copy_(weights)
            member.classifier[-1].bias.copy_(torch.from_numpy(self.biases) / len(parts))
