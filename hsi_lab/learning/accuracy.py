"""Measure a model's accuracy on labelled larvae, and the length rule's on the same larvae."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from acquisition.cube import Floats
from classifiers.card import ModelCard
from classifiers.confidence import calibration_error, confidence_bin
from classifiers.dataset import CropSet
from classifiers.history import Epoch
from classifiers.length_rule import LengthRule
from classifiers.metrics import Metrics, measure
from classifiers.model import BY_LENGTH, UNFAMILIAR, Prediction
from hsi_lab.base.wording import counted
from hsi_lab.documents.pages import notebook_html
from hsi_lab.learning.dataset import LabelledCrops
from hsi_lab.pipeline.results import Failure

if TYPE_CHECKING:
    from pandas import DataFrame

_SUSPECT_BELOW = 0.2


@dataclass(frozen=True)
class JudgedSpecimen:
    """A labelled specimen, and what the model made of it."""

    file: Path
    tray: str
    """The group of shots that a split keeps together."""
    centre_px: tuple[float, float]
    """The column and the row."""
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


class ConfidenceBin(NamedTuple):
    """The specimens whose confidences lie in one tenth of the range."""

    specimens: int
    confidence: float
    """Their mean."""
    accuracy: float
    """The share of them whose likeliest class is their label."""


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A model's accuracy on labelled specimens, as `train` and `evaluate` return and report it."""

    model: ModelCard = field(repr=False)
    metrics: Metrics
    length_rule: Metrics | None
    """By the species' lengths; None for classes that have none."""
    fitted_length_rule: Metrics | None
    """By the mean lengths of the model's training larvae; None for whole pictures."""
    calibration_error: float | None
    """The expected gap between confidence and accuracy."""
    turned_away: int
    """How many looked too unlike the training specimens to be given a class."""
    staged_by_length: int
    """How many were staged mainly by length, since their whole tray looked new to the network."""
    specimens: list[JudgedSpecimen] = field(repr=False)
    """All that were judged."""
    suspects: list[JudgedSpecimen] = field(repr=False)
    """Likely wrong labels."""
    rival: tuple[ModelCard, Metrics] | None = None
    """Another model, on the same larvae."""
    simulated: bool
    left_out: int
    """How many larvae are cut by the frame's edge, lie in a clump, or are of a stage with too few trays."""
    repeated_shots: int
    """How many shots show the specimens of another, and were counted with it as one tray."""
    repeats_cross_split: bool
    """Whether there were so few distinct specimens that training and held-out shots share some."""
    is_held_out: bool = False
    """Whether the specimens are those that a training held out."""
    training_shots: int = 0
    """Shots in the data that the model was trained on."""
    includes_training_shots: bool = False
    failures: list[Failure]
    history: list[Epoch] = field(default_factory=list, repr=False)

    @property
    def accuracy(self) -> float:
        """Plain accuracy from 0 to 1; `unknown` counts as wrong."""
        return self.metrics.accuracy

    @property
    def mistakes(self) -> list[JudgedSpecimen]:
        """The specimens that did not get their label, the worst first."""
        wrong = [each for each in self.specimens if each.prediction.stage != each.label]
        return sorted(wrong, key=lambda each: (each.likeliest == each.label, each.belief_in_label))

    @property
    def results(self) -> list[tuple[str, Metrics]]:
        """The model's name and metrics, then those of what it is compared with."""
        results = [(self.model.name, self.metrics)]
        if self.rival:
            results.append((self.rival[0].name, self.rival[1]))
        if self.model.window and (by_length := self.length_rule or self.fitted_length_rule):
            results.append(("length rule", by_length))
        return results

    @property
    def notes(self) -> list[str]:
        """A sentence for each thing that bears on how far the accuracy can be trusted."""
        notes = []
        if self.repeats_cross_split:
            notes.append("Most of a class's shots show the same specimens, which flatters the model.")
        elif self.repeated_shots:
            notes.append(
                f"Shots that repeat another's specimens ({self.repeated_shots}) count with it as one."
            )
        if self.staged_by_length:
            notes.append(f"Staged mainly by length, on trays new to the network: {self.staged_by_length}.")
        if self.training_shots:
            fate = "included, and flatter it" if self.includes_training_shots else "left out"
            notes.append(f"Shots that the model was trained on ({self.training_shots}) are {fate}.")
        if self.rival and set(self.rival[0].training_shots) & set(self.model.training_shots):
            notes.append(
                f"Model {self.rival[0].name} was trained on some of these shots, which may flatter it."
            )
        if self.simulated:
            notes.append("The larvae are simulated, so this says nothing about accuracy on real ones.")
        return notes

    def summary_rows(self) -> list[dict[str, str]]:
        """Return each of `results` as a row of a table to read."""
        return [
            {
                "Method": name,
                "Accuracy": f"{metrics.accuracy:.1%}",
                "95% interval": "{:.1%} to {:.1%}".format(*metrics.accuracy_interval),
            }
            for name, metrics in self.results
        ]

    def prediction_rows(self) -> Iterator[list[Any]]:
        """Yield the header and the rows of `predictions.csv`."""
        classes = self.model.classes
        columns = ["shot", "tray", "x_px", "y_px", "length_mm", "label", "stage", "confidence", "flags"]
        yield [*columns, *(f"p_{name}" for name in classes)]
        tray_numbers: dict[str, int] = {}
        for specimen in self.specimens:
            prediction = specimen.prediction
            yield [
                str(specimen.file),
                tray_numbers.setdefault(specimen.tray, len(tray_numbers) + 1),
                *specimen.centre_px,
                specimen.length_mm,
                specimen.label,
                prediction.stage,
                prediction.confidence,
                prediction.flag,
                *map(prediction.probabilities.get, classes),
            ]

    def to_dataframe(self) -> "DataFrame":
        """Return a row for each specimen that was judged, with the columns of `predictions.csv`."""
        from pandas import DataFrame

        columns, *rows = self.prediction_rows()
        return DataFrame(rows, columns=columns)

    def _repr_html_(self) -> str:
        title = f"On {counted(self.metrics.larvae, 'specimen')} in {counted(self.metrics.shots, 'shot')}"
        return notebook_html(
            title, self.summary_rows(), [*self.notes, *(each.message for each in self.failures)]
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the content of `metrics.json`."""
        return {
            "format_version": 1,
            "model": self.model.name,
            "species": self.model.species.name,
            "simulated": self.simulated,
            "classes": self.model.classes,
            **asdict(self.metrics),
            "length_rule_accuracy": self.length_rule and self.length_rule.accuracy,
            "fitted_length_rule_accuracy": self.fitted_length_rule and self.fitted_length_rule.accuracy,
            "rival_accuracy": self.rival and self.rival[1].accuracy,
            "calibration_error": self.calibration_error,
            "turned_away": self.turned_away,
            "staged_by_length": self.staged_by_length,
            "repeated_shots": self.repeated_shots,
            "repeats_cross_split": self.repeats_cross_split,
            "likely_wrong_labels": [
                {"file": str(each.file), "label": each.label, "predicted": each.likeliest}
                for each in self.suspects
            ],
            "larvae_left_out": self.left_out,
            "training_shots": self.training_shots,
            "includes_training_shots": self.includes_training_shots,
            "failures": [failure.message for failure in self.failures],
            "history": list(map(asdict, self.history)),
        }


def assess(
    card: ModelCard,
    labelled: LabelledCrops,
    larvae: CropSet,
    predictions: Sequence[Prediction],
    fitted_lengths_mm: Mapping[str, float],
) -> Assessment:
    """Judge the predictions for `larvae`, which are some of the `labelled`.

    Parameters
    ----------
    fitted_lengths_mm
        Each class's mean length among the model's training larvae.
    """

    def measured(given: Sequence[Prediction]) -> Metrics:
        return measure(larvae, [prediction.stage for prediction in given])

    def by_length(rule: LengthRule) -> Metrics:
        return measured(rule.predict(larvae.crops, larvae.lengths_mm.tolist()))

    def rule_among(mean_lengths_mm: Mapping[str, float]) -> Metrics | None:
        if card.whole or not set(card.classes) <= set(mean_lengths_mm):
            return None
        return by_length(
            LengthRule({name: mean_lengths_mm[name] for name in card.classes}, card.length_range_mm)
        )

    lengths_mm = card.species.lengths_mm
    is_the_species_rule = not card.whole and card.classes == tuple(lengths_mm)
    specimens = _judged(larvae, predictions)
    confidences, correct = _confidences(specimens)
    return Assessment(
        model=card,
        metrics=measured(predictions),
        length_rule=by_length(LengthRule(species=card.species))
        if is_the_species_rule
        else rule_among(lengths_mm),
        fitted_length_rule=rule_among(fitted_lengths_mm),
        calibration_error=calibration_error(confidences, correct) if len(correct) else None,
        turned_away=sum(each.flag == UNFAMILIAR for each in predictions),
        staged_by_length=sum(each.flag == BY_LENGTH for each in predictions),
        specimens=specimens,
        suspects=likely_wrong_labels(larvae, predictions),
        simulated=labelled.simulated_shots > 0,
        left_out=labelled.left_out,
        repeated_shots=labelled.repeated_shots,
        repeats_cross_split=labelled.repeats_cross_split,
        failures=labelled.failures,
    )


def likely_wrong_labels(larvae: CropSet, predictions: Sequence[Prediction]) -> list[JudgedSpecimen]:
    """List the specimens that look familiar, but clearly like another class; the clearest first."""
    suspects = [
        each
        for each in _judged(larvae, predictions)
        if not each.prediction.flag and each.likeliest != each.label and each.belief_in_label < _SUSPECT_BELOW
    ]
    return sorted(suspects, key=lambda each: each.belief_in_label)


def confidence_bins(specimens: Sequence[JudgedSpecimen]) -> list[ConfidenceBin]:
    """Group specimens by confidence, leaving out the empty bins."""
    confidences, correct = _confidences(specimens)
    numbers = confidence_bin(confidences)
    members = (numbers == number for number in np.unique(numbers))
    return [
        ConfidenceBin(int(rows.sum()), float(confidences[rows].mean()), float(correct[rows].mean()))
        for rows in members
    ]


def _confidences(specimens: Sequence[JudgedSpecimen]) -> tuple[np.ndarray, np.ndarray]:
    """Return the confidence of each specimen that has one, and whether its likeliest class is right."""
    staged = [each for each in specimens if each.prediction.confidence is not None]
    return (
        np.array([each.prediction.confidence for each in staged]),
        np.array([each.likeliest == each.label for each in staged]),
    )


def _judged(larvae: CropSet, predictions: Sequence[Prediction]) -> list[JudgedSpecimen]:
    assert larvae.centres_px is not None
    return [
        JudgedSpecimen(
            file=Path(larvae.source_files[row]),
            tray=str(larvae.shots[row]),
            centre_px=tuple(larvae.centres_px[row].tolist()),
            label=larvae.classes[larvae.labels[row]],
            prediction=prediction,
            length_mm=float(larvae.lengths_mm[row]),
            crop=larvae.crops[row],
        )
        for row, prediction in enumerate(predictions)
    ]
