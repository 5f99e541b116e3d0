"""How well predictions match labels: plain accuracy, and the paper's five measures per class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from classifiers.dataset import CropSet
from classifiers.model import UNKNOWN

MEASURES = ("accuracy", "precision", "sensitivity", "specificity", "f1")


@dataclass(frozen=True)
class Metrics:
    """A model's accuracy and confusion matrix on labelled larvae.

    Shares run from 0 to 1, and are None where nothing was there to count. `unknown` counts as wrong.
    """

    larvae: int
    shots: int
    accuracy: float
    """The plain share of larvae given their own label."""
    accuracy_interval: tuple[float, float]
    """Its 95% interval."""
    confusion: list[list[int]]
    """A row per true class and a column per predicted class, then one for `unknown`."""
    per_class: dict[str, dict[str, float | None]]
    """Each class against the rest: accuracy, precision, sensitivity, specificity and F1."""
    class_means: dict[str, float | None]
    """Over the classes present. Its `accuracy` is the paper's headline kind, which reads higher."""


def measure(data: CropSet, stages: Sequence[str]) -> Metrics:
    """Compare the stages given to a set's larvae with its labels."""
    columns = {name: column for column, name in enumerate((*data.classes, UNKNOWN))}
    predicted = np.array([columns.get(stage, columns[UNKNOWN]) for stage in stages])
    return measure_labels(data.classes, data.labels, predicted, data.shots)


def measure_labels(
    classes: Sequence[str], labels: NDArray[np.int64], predicted: NDArray[np.int64], shots: NDArray[np.str_]
) -> Metrics:
    """Compare predicted class numbers with labels. The number after the last class is `unknown`."""
    confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
    np.add.at(confusion, (labels, predicted), 1)
    per_class = {name: _one_versus_rest(confusion, label) for label, name in enumerate(classes)}
    present = [per_class[name] for name, row in zip(classes, confusion, strict=True) if row.any()]
    correct = predicted == labels
    return Metrics(
        larvae=len(labels),
        shots=len(set(shots.tolist())),
        accuracy=float(correct.mean()),
        accuracy_interval=accuracy_interval(correct, shots),
        confusion=confusion.tolist(),
        per_class=per_class,
        class_means={key: _mean([values[key] for values in present]) for key in MEASURES},
    )


def accuracy_interval(correct: NDArray[np.bool_], shots: NDArray[np.str_]) -> tuple[float, float]:
    """Give a 95% Clopper–Pearson interval, widened where errors cluster in shots (Korn–Graubard).

    Parameters
    ----------
    correct, shots
        For each specimen, whether it was right, and its shot.

    Returns
    -------
    tuple of float
        The lower and upper limit, from 0 to 1.
    """
    accuracy = float(correct.mean())
    _, shot_of = np.unique(shots, return_inverse=True)
    residuals = np.bincount(shot_of, correct - accuracy)
    effective = float(len(correct))
    if len(residuals) > 1 and 0 < accuracy < 1:
        between_shots = float((residuals**2).sum()) * len(residuals) / (len(residuals) - 1)
        effective /= max(between_shots / (len(correct) * accuracy * (1 - accuracy)), 1)
    right, wrong = effective * accuracy, effective * (1 - accuracy)
    return (
        float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0,
    )


def _one_versus_rest(confusion: NDArray[np.int64], label: int) -> dict[str, float | None]:
    total = int(confusion.sum())
    true_positives = int(confusion[label, label])
    missed = int(confusion[label].sum()) - true_positives
    false_positives = int(confusion[:, label].sum()) - true_positives
    true_negatives = total - true_positives - missed - false_positives
    return {
        "accuracy": _share(true_positives + true_negatives, total),
        "precision": _share(true_positives, true_positives + false_positives),
        "sensitivity": _share(true_positives, true_positives + missed),
        "specificity": _share(true_negatives, true_negatives + false_positives),
        "f1": _share(2 * true_positives, 2 * true_positives + false_positives + missed),
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(values: Sequence[float | None]) -> float | None:
    # A class that is never predicted has no precision, and must not lift the mean by dropping out.
    return (
        None if all(value is None for value in values) else sum(value or 0 for value in values) / len(values)
    )
