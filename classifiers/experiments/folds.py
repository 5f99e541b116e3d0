"""Training, validation and test sides, with each shot on exactly one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from classifiers.dataset import CropSet
from classifiers.experiments.plan import SplitSettings
from classifiers.splits import assign_folds, hold_out_shots


@dataclass(frozen=True)
class Fold:
    """Masks over a set's specimens. Every fold has the same test side."""

    training: NDArray[np.bool_]
    validation: NDArray[np.bool_]
    test: NDArray[np.bool_]


def folds_of(data: CropSet, split: SplitSettings, seed: int) -> list[Fold]:
    """Set the test shots aside, and split the rest into training and validation for each fold.

    Raises
    ------
    HsiLabError
        If a class or a fold would be left without shots.
    """
    rng = np.random.default_rng(seed)
    test = hold_out_shots(data.labels, data.shots, split.test_share, rng, leave=2)
    labels, shots = data.labels[~test], data.shots[~test]
    fold_of = np.full(len(data), -1)
    if split.folds == 1:
        share = split.validation_share / (1 - split.test_share)
        fold_of[~test] = np.where(hold_out_shots(labels, shots, share, rng), 0, -1)
    else:
        fold_of[~test] = assign_folds(labels, shots, split.folds, rng)
    sides = [fold_of == fold for fold in range(split.folds)]
    folds = [Fold(~test & ~validation, validation, test) for validation in sides]
    for label, name in enumerate(data.classes):
        if not all(label in data.labels[side] for side in (test, *(fold.training for fold in folds))):
            raise HsiLabError(
                f"Class {name} has too few shots of its own ({len(data.shots_of(label))}) to have some for "
                "testing and some for training in every fold. Each class needs at least 3; add shots."
            )
    if not all(side.any() for side in sides):
        raise HsiLabError(
            f"{len(set(shots))} shots are left beside the test shots, too few for {split.folds} folds. "
            "Add shots, or lower split.folds."
        )
    return folds
