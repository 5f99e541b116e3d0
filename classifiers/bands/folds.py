"""Folds, resamples and shuffles that keep each shot whole. Labels and shots are numbers from 0."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Split: TypeAlias = tuple[Indices, Indices]
"""The rows to train on, and those to test."""


def numbered(names: np.ndarray) -> Indices:
    return np.unique(names, return_inverse=True)[1]


def classes_in_shots(labels: Indices, shots: Indices) -> NDArray[np.bool_]:
    """`(shots, classes)`, for those that are present: whether the shot holds the class."""
    labels, shots = numbered(labels), numbered(shots)
    holds = np.zeros((shots.max() + 1, labels.max() + 1), bool)
    holds[shots, labels] = True
    return holds


def grouped_folds(labels: Indices, shots: Indices, count: int, rng: np.random.Generator) -> list[Split]:
    """Deal the shots out to at most `count` folds, class by class. There must be two shots or more."""
    holds = classes_in_shots(labels, shots)
    shots_per_class = holds.sum(axis=0)
    # More folds than a class has shots would skew each fold's priors against the classes it tests.
    count = max(min(count, int(shots_per_class.max())), 2)
    rarest = np.where(holds, shots_per_class, len(holds) + 1).argmin(axis=1)
    place = np.lexsort((rng.random(len(holds)), rarest)).argsort()
    fold_of = place[numbered(shots)] % count
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]


def tuning_folds(labels: Indices, shots: Indices, count: int, rng: np.random.Generator) -> list[Split]:
    """Folds for choosing rather than for reporting, so they may part a shot where there are too few.

    A class in one shot would otherwise never be both learnt and tested, and the choice would ignore it.
    """
    rows = np.arange(len(labels))
    if len(rows) == 1:
        return [(rows, rows)]
    has_enough = classes_in_shots(labels, shots).sum(axis=0).min() > 1
    return grouped_folds(labels, shots if has_enough else rows, count, rng)


def half_of_the_shots(labels: Indices, shots: Indices, rng: np.random.Generator) -> Indices:
    """The rows of a random half of each class's shots."""
    return grouped_folds(labels, shots, 2, rng)[rng.integers(2)][0]


def shuffled_labels(labels: Indices, shots: Indices, rng: np.random.Generator) -> Indices:
    """Labels that mean nothing. Where each shot holds one class, it still does."""
    holds = classes_in_shots(labels, shots)
    if (holds.sum(axis=1) > 1).any():
        return rng.permutation(labels)
    return np.asarray(rng.permutation(holds.argmax(axis=1))[numbered(shots)])
