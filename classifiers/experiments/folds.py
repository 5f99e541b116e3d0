"""Training, validation and test sides, with each shot on exactly one."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from classifiers.dataset import CropSet
from classifiers.experiments.plan import Split


@dataclass(frozen=True)
class Fold:
    """Masks over a set's specimens. Every fold has the same test side."""

    training: NDArray[np.bool_]
    validation: NDArray[np.bool_]
    test: NDArray[np.bool_]


def folds_of(data: CropSet, split: Split, seed: int) -> list[Fold]:
    rng = np.random.default_rng(seed)
    labelled = replace(data, crops=data.crops[:, :0])  # splitting needs no copy of the pixels
    rest, held = labelled.split(split.test_share, rng, leave=2)
    if split.folds == 1:
        watched = [rest.split(split.validation_share / (1 - split.test_share), rng)[1].shots.tolist()]
    else:
        watched = _dealt(rest, split.folds, rng)
    test = np.isin(data.shots, held.shots)
    sides = [np.isin(data.shots, shots) for shots in watched]
    folds = [Fold(~test & ~validation, validation, test) for validation in sides]
    for label, name in enumerate(data.classes):
        if not all(label in data.labels[side] for side in (test, *(fold.training for fold in folds))):
            raise HsiLabError(
                f"Class {name} has too few shots of its own ({len(data.shots_of(label))}) to have some for "
                "testing and some for training in every fold. Each class needs at least 3; add shots."
            )
    if not all(side.any() for side in sides):
        raise HsiLabError(
            f"{len(set(rest.shots))} shots are left beside the test shots, too few for {split.folds} folds. "
            "Add shots, or lower split.folds."
        )
    return folds


def _dealt(data: CropSet, count: int, rng: np.random.Generator) -> list[list[str]]:
    """Like cards, class by class. A shot of several classes goes with the rarest."""
    pairs = sorted(set(zip(data.shots.tolist(), data.labels.tolist(), strict=True)))
    shots_per_class = Counter(label for _, label in pairs)
    class_of = dict(sorted(pairs, key=lambda pair: -shots_per_class[pair[1]]))
    order = sorted(rng.permutation(sorted(class_of)).tolist(), key=class_of.__getitem__)
    return [order[start::count] for start in range(count)]
