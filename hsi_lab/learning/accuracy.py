"""A model's accuracy on labelled larvae, with the length rule on the same larvae beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.cube import Floats
from classifiers.card import ModelCard
from classifiers.confidence import calibration_error
from classifiers.dataset import CropSet
from classifiers.history import Epoch
from classifiers.length_rule import PUBLISHED_LENGTHS_MM, LengthRule
from classifiers.metrics import Metrics, measure
from classifiers.model import FOREIGN, UNFAMILIAR, UNKNOWN, Prediction
from hsi_lab.learning.dataset import Labelled
from hsi_lab.pipeline.results import Failure

_SUSPECT_BELOW = 0.2


@dataclass(frozen=True)
class Case:
    """A labelled specimen, and what the model made of it."""

    file: Path
    label: str
    prediction: Prediction
    length_mm: float
    crop: Floats = field(repr=False, compare=False)

    @property
    def likeliest(self) -> str:
        by_class = self.prediction.probabilities
        return max(by_class, key=by_class.__getitem__, default="")

    @property
    def belief_in_label(self) -> float:
        return self.prediction.probabilities.get(self.label, 1.0)

    @property
    def is_turned_away(self) -> bool:
        return self.prediction.flag in (UNFAMILIAR, FOREIGN)


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What `train` and `evaluate` return, and what their report shows."""

    model: ModelCard = field(repr=False)
    metrics: Metrics
    length_rule: Metrics | None
    """By the published lengths; None for classes that have none."""
    fitted_length_rule: Metrics | None
    """By the mean lengths of the model's training larvae; None for whole pictures."""
    calibration_error: float | None
    """The expected gap between confidence and accuracy."""
    turned_away: int
    """How many looked too unlike the training specimens to be given a class."""
    mistakes: list[Case] = field(repr=False)
    """The worst first."""
    suspects: list[Case] = field(repr=False)
    """Likely wrong labels."""
    rival: tuple[ModelCard, Metrics] | None = None
    """Another model, on the same larvae."""
    simulated: bool
    left_out: int
    """As in `Seen`."""
    training_shots: int = 0
    """Shots in the data that the model was trained on."""
    includes_training_shots: bool = False
    failures: list[Failure]
    history: list[Epoch] = field(default_factory=list, repr=False)

    @property
    def accuracy(self) -> float:
        """Plain accuracy from 0 to 1; `unknown` counts as wrong."""
        return self.metrics.accuracy

    def to_dict(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return {
            "format_version": 1,
            "model": self.model.name,
            "simulated": self.simulated,
            "classes": self.model.classes,
            **asdict(self.metrics),
            "length_rule_accuracy": self.length_rule and self.length_rule.accuracy,
            "fitted_length_rule_accuracy": self.fitted_length_rule and self.fitted_length_rule.accuracy,
            "rival_accuracy": self.rival and self.rival[1].accuracy,
            "calibration_error": self.calibration_error,
            "turned_away": self.turned_away,
            "likely_wrong_labels": [
                {"file": str(case.file), "label": case.label, "predicted": case.likeliest}
                for case in self.suspects
            ],
            "larvae_left_out": self.left_out,
            "training_shots": self.training_shots,
            "includes_training_shots": self.includes_training_shots,
            "failures": [failure.message for failure in self.failures],
            "history": list(map(asdict, self.history)),
        }


def assess(
    card: ModelCard,
    labelled: Labelled,
    larvae: CropSet,
    predictions: Sequence[Prediction],
    fitted_lengths_mm: Mapping[str, float],
) -> Assessment:
    """Judge the predictions for `larvae`, which are some of the `labelled`."""

    def measured(given: Sequence[Prediction]) -> Metrics:
        return measure(larvae, [prediction.stage for prediction in given])

    def by_length(mean_lengths_mm: Mapping[str, float]) -> Metrics | None:
        if card.whole or not set(card.classes) <= set(mean_lengths_mm):
            return None
        rule = LengthRule({name: mean_lengths_mm[name] for name in card.classes}, card.length_range_mm)
        return measured(rule.predict(larvae.crops, larvae.lengths_mm.tolist()))

    cases = _cases(larvae, predictions)
    staged = [case for case in cases if case.prediction.confidence is not None]
    confidences = np.array([case.prediction.confidence for case in staged])
    correct = np.array([case.likeliest == case.label for case in staged])
    wrong = [case for case in cases if case.prediction.stage != case.label]
    return Assessment(
        model=card,
        metrics=measured(predictions),
        length_rule=by_length(PUBLISHED_LENGTHS_MM),
        fitted_length_rule=by_length(fitted_lengths_mm),
        calibration_error=calibration_error(confidences, correct) if staged else None,
        turned_away=sum(case.is_turned_away for case in cases),
        mistakes=sorted(wrong, key=lambda case: (case.likeliest == case.label, case.belief_in_label)),
        suspects=likely_wrong_labels(larvae, predictions),
        simulated=labelled.simulated_shots > 0,
        left_out=labelled.left_out,
        failures=labelled.failures,
    )


def likely_wrong_labels(larvae: CropSet, predictions: Sequence[Prediction]) -> list[Case]:
    """Those that look familiar, but clearly like another class; the clearest first."""
    cases = [
        case for case in _cases(larvae, predictions) if case.prediction.stage not in (case.label, UNKNOWN)
    ]
    suspects = [case for case in cases if case.belief_in_label < _SUSPECT_BELOW]
    return sorted(suspects, key=lambda case: case.belief_in_label)


def _cases(larvae: CropSet, predictions: Sequence[Prediction]) -> list[Case]:
    files = larvae.shots if larvae.files is None else larvae.files
    rows = zip(
        files.tolist(), larvae.labels, predictions, larvae.lengths_mm.tolist(), larvae.crops, strict=True
    )
    return [
        Case(Path(file), larvae.classes[label], given, length_mm, crop)
        for file, label, given, length_mm, crop in rows
    ]
