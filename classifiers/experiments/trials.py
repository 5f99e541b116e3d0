"""One training of an experiment: its inputs, its outcome and its cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from classifiers.card import Window
from classifiers.dataset import CropSet
from classifiers.experiments.folds import Fold
from classifiers.experiments.plan import SplitSettings
from classifiers.history import Epoch
from classifiers.recipe import Recipe
from classifiers.species import Species

LEFT_OUT = -1
"""The label of a specimen whose class the network was not taught."""


@dataclass(frozen=True)
class Trial:
    """One recipe, trained on one fold."""

    recipe: Recipe
    names: tuple[str, ...]
    """What each of the data's classes is called at this trial's taxonomic level."""
    fold: int
    left_out: str | None = None
    leaky: bool = False
    """Whether copies are augmented first and then split at random, as in some of the papers."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(self.names) if name != self.left_out)

    def relabelled(self, data: CropSet) -> CropSet:
        """Return the data with this trial's classes as its labels, and `LEFT_OUT` for the untaught one."""
        classes = self.classes
        labels = np.array([LEFT_OUT if name == self.left_out else classes.index(name) for name in self.names])
        return replace(data, classes=classes, labels=labels[data.labels])


@dataclass(frozen=True)
class TrialInputs:
    """The crops and folds that all of an experiment's trials share."""

    data: CropSet
    window: Window
    split: SplitSettings
    folds: Sequence[Fold]
    species: Species


@dataclass(frozen=True)
class Predictions:
    """A method's answers on one side of a fold, with an entry per specimen."""

    shots: NDArray[np.str_]
    labels: NDArray[np.int64]
    predicted: NDArray[np.int64]
    true_class_probability: NDArray[np.float64]
    """The probability given to the label."""
    novelty_scores: Mapping[str, NDArray[np.float64]]
    """By each rule for the unknown class; only where a class was left out."""

    @classmethod
    def of(cls, data: CropSet, probabilities: Floats, novelty_scores: Mapping[str, Floats]) -> Self:
        """Keep what the report needs of `(specimens, classes)` probabilities."""
        true_class_probability = probabilities[np.arange(len(data)), data.labels] * (data.labels != LEFT_OUT)
        scores = {rule: values.astype(np.float64) for rule, values in novelty_scores.items()}
        return cls(
            data.shots,
            data.labels,
            probabilities.argmax(1),
            true_class_probability.astype(np.float64),
            scores,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        scores = {rule: np.array(values) for rule, values in stored.pop("novelty_scores").items()}
        return cls(**{name: np.array(values) for name, values in stored.items()}, novelty_scores=scores)


@dataclass(frozen=True, kw_only=True)
class TrialOutcome:
    """A trial's predictions, history and times. One that diverged has no predictions."""

    validation: Predictions | None = None
    test: Predictions | None = None
    history: list[Epoch] = field(default_factory=list)
    epochs: int = 0
    trained_parameters: int = 0
    training_s: float = 0.0
    testing_s: float = 0.0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        for side in ("validation", "test"):
            stored[side] = stored[side] and Predictions.from_json(stored[side])
        stored["history"] = [Epoch(**each) for each in stored["history"]]
        return cls(**stored)


@dataclass(frozen=True)
class TimingProbe:
    """A request to load a network and time it, before any training."""

    recipe: Recipe


@dataclass(frozen=True, kw_only=True)
class NetworkCost:
    """A network's size and speed. Times and operations are for one picture."""

    parameters: int
    layers: int
    multiply_adds: int
    size_mb: float
    latency_ms: dict[str, float]
    """By device, for a picture on its own."""
    device: str
    setup_s: float
    """What a training takes beside its steps."""
    training_s: float
    frozen_s: float
    """A step that trains only the head."""
    predicting_s: float

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


def network_of(recipe: Recipe) -> dict[str, Any]:
    """Return the settings that decide which network a recipe starts from."""
    names = ("architecture", "weights", "enhance", "hidden_units", "dropout")
    return {name: getattr(recipe, name) for name in names}
