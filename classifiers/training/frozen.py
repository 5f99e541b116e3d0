"""Fit a linear head to a pretrained network's features, which stay as they are."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import RidgeCV

from acquisition.cube import Floats
from classifiers.training.network import CropNetwork

_PENALTIES = np.geomspace(0.01, 3, 6)  # for rows of about unit length
_LEAST_SHARE_OF_USUAL_SPREAD = 0.05  # standardising a channel that is nearly constant would magnify rounding
_PRIOR_SAY, _PRIOR_STRENGTH = 6.0, 0.25  # all depths' say together, where a few specimens cannot show it


class LinearHead:
    """A ridge regression on each depth's features, and their weighted sum. Every class counts alike.

    Which depth tells classes apart varies: early ones for look-alike beetles, the last for ants and bees. So
    each gets its penalty, and its say, by how well it predicts specimens that are left out one at a time.

    Parameters
    ----------
    features
        `(specimens, channels)`.
    labels
        Class numbers from 0, each of which occurs.
    depth_channels
        How many of the channels come from each depth, in order.
    """

    def __init__(self, features: Floats, labels: NDArray[np.int64], depth_channels: Sequence[int]) -> None:
        counts = np.bincount(labels)
        targets = np.eye(len(counts))[labels] - 1 / len(counts)
        shares = (len(labels) / (len(counts) * counts))[labels]
        depths = np.split(features, np.cumsum(depth_channels)[:-1], axis=1)
        weights, biases, left_out = zip(*(_ridge(depth, targets, shares) for depth in depths), strict=True)
        says = _says(np.array(left_out), labels, shares)
        self.weights = np.hstack([say * each for say, each in zip(says, weights, strict=True)]).astype(
            np.float32
        )
        self.biases = (says @ np.array(biases)).astype(np.float32)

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


def _ridge(features: Floats, targets: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the weights, the biases, and each specimen's prediction by a fit that leaves it out."""
    mean, spread = features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64)
    spread = np.maximum(spread, _LEAST_SHARE_OF_USUAL_SPREAD * spread.mean() + 1e-6) * len(spread) ** 0.5
    # With a `scoring`, it stores the predictions and not their errors.
    ridge = RidgeCV(_PENALTIES, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit((features - mean) / spread, targets, shares)
    weights, best = ridge.coef_ / spread, np.abs(_PENALTIES - ridge.alpha_).argmin()
    return weights, ridge.intercept_ - weights @ mean, ridge.cv_results_[:, :, best]


def _says(left_out: np.ndarray, labels: NDArray[np.int64], shares: np.ndarray) -> np.ndarray:
    """Weigh `(depths, specimens, classes)` predictions, so that their sum is the likeliest logits."""
    prior = np.full(len(left_out), _PRIOR_SAY / len(left_out))

    def loss(says: np.ndarray) -> float:
        surprise = -log_softmax(np.tensordot(says, left_out, 1), axis=1)[np.arange(len(labels)), labels]
        return float(shares @ surprise + _PRIOR_STRENGTH * np.square(says - prior).sum())

    return np.asarray(minimize(loss, prior, bounds=[(prior[0] / 10, None)] * len(prior)).x)
