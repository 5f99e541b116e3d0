"""Split specimens into training and test sets, keeping each shot on one side.

The larvae of one tray share their light, focus and history, so a split that parted them would flatter
any model. Training, experiments and band studies all split here.

Every function takes one entry per specimen in `labels` (class numbers) and in `shots` (names or numbers).
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]
RowSplit: TypeAlias = tuple[Indices, Indices]
"""The rows to train on, and the rows to test."""


def numbered(names: NDArray[Any]) -> Indices:
    """Replace each name by its rank among the distinct names.

    Examples
    --------
    >>> numbered(np.array(["S4", "S2", "S4"])).tolist()
    [1, 0, 1]
    """
    return np.unique(names, return_inverse=True)[1]


def classes_in_shots(labels: NDArray[Any], shots: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a `(shots, classes)` table of whether each shot holds each class, both in sorted order."""
    labels, shots = numbered(labels), numbered(shots)
    holds = np.zeros((shots.max() + 1, labels.max() + 1), bool)
    holds[shots, labels] = True
    return holds


def hold_out_shots(
    labels: NDArray[Any], shots: NDArray[Any], share: float, rng: np.random.Generator, *, leave: int = 1
) -> NDArray[np.bool_]:
    """Set aside a share of each class's shots, and at least one where the class can spare it.

    Parameters
    ----------
    share
        Of each class's shots, from 0 to 1.
    leave
        A shot is set aside only if every class in it keeps this many other shots.

    Returns
    -------
    numpy.ndarray
        Whether each specimen is set aside.
    """
    holds = classes_in_shots(labels, shots)
    totals = holds.sum(axis=0)
    remaining = totals.copy()
    is_held = np.zeros(len(holds), bool)
    for label in np.argsort(totals, kind="stable"):  # the rarest class has the least choice
        wanted = totals[label] - max(round(share * totals[label]), 1)
        for shot in rng.permutation(np.flatnonzero(holds[:, label])):
            if remaining[label] > wanted and not is_held[shot] and (remaining[holds[shot]] > leave).all():
                is_held[shot] = True
                remaining -= holds[shot]
    return is_held[numbered(shots)]


def assign_folds(labels: NDArray[Any], shots: NDArray[Any], count: int, rng: np.random.Generator) -> Indices:
    """Deal the shots to `count` folds, class by class. A shot of several classes goes with the rarest.

    Returns
    -------
    numpy.ndarray
        Each specimen's fold, from 0.
    """
    holds = classes_in_shots(labels, shots)
    rarest = np.where(holds, holds.sum(axis=0), len(holds) + 1).argmin(axis=1)
    place = np.lexsort((rng.random(len(holds)), rarest)).argsort()
    return place[numbered(shots)] % count


def grouped_folds(labels: Indices, shots: Indices, count: int, rng: np.random.Generator) -> list[RowSplit]:
    """Return the training and test rows of at most `count` folds. There must be two shots or more."""
    # More folds than a class has shots would skew each fold's priors against the classes it tests.
    most_shots = int(classes_in_shots(labels, shots).sum(axis=0).max())
    count = max(min(count, most_shots), 2)
    fold_of = assign_folds(labels, shots, count, rng)
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]


def tuning_folds(labels: Indices, shots: Indices, count: int, rng: np.random.Generator) -> list[RowSplit]:
    """Return folds for choosing rather than for reporting, which part shots if a class has only one.

    That class would otherwise never be both learnt and tested, and the choice would ignore it.
    """
    rows = np.arange(len(labels))
    if len(rows) == 1:
        return [(rows, rows)]
    has_enough = classes_in_shots(labels, shots).sum(axis=0).min() > 1
    return grouped_folds(labels, shots if has_enough else rows, count, rng)


def half_of_the_shots(labels: Indices, shots: Indices, rng: np.random.Generator) -> Indices:
    """Return the rows of a random half of each class's shots."""
    return grouped_folds(labels, shots, 2, rng)[rng.integers(2)][0]


def shuffled_labels(labels: Indices, shots: Indices, rng: np.random.Generator) -> Indices:
    """Shuffle the labels, for a test against chance. If each shot holds one class, it still does."""
    holds = classes_in_shots(labels, shots)
    if (holds.sum(axis=1) > 1).any():
        return rng.permutation(labels)
    return np.asarray(rng.permutation(holds.argmax(axis=1))[numbered(shots)])
