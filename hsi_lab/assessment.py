"""A model's accuracy on labelled larvae, with the length rule on the same larvae beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from classifiers.card import ModelCard
from classifiers.dataset import CropSet
from classifiers.history import Epoch
from classifiers.length_rule import PUBLISHED_LENGTHS_MM, LengthRule
from classifiers.metrics import Metrics, measure
from classifiers.model import Prediction
from hsi_lab.results import Failure


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What `train` and `evaluate` return, and what their report shows."""

    model: ModelCard = field(repr=False)
    metrics: Metrics
    length_rule: Metrics | None
    """By the published lengths; None for classes that have none."""
    fitted_length_rule: Metrics | None
    """By the mean lengths of the model's training larvae; None for whole pictures."""
    rival: tuple[ModelCard, Metrics] | None = None
    """Another model, on the same larvae."""
    simulated: bool
    left_out: int
    """Larvae that are cut by the frame's edge or lie in a clump."""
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
            "larvae_left_out": self.left_out,
            "training_shots": self.training_shots,
            "includes_training_shots": self.includes_training_shots,
            "failures": [failure.message for failure in self.failures],
            "history": list(map(asdict, self.history)),
        }


def compare(
    card: ModelCard,
    larvae: CropSet,
    predictions: Sequence[Prediction],
    fitted_lengths_mm: Mapping[str, float],
) -> tuple[Metrics, Metrics | None, Metrics | None]:
    """Metrics of the predictions, of the published length rule, and of the fitted one."""

    def measured(given: Sequence[Prediction]) -> Metrics:
        return measure(larvae, [prediction.stage for prediction in given])

    def by_length(mean_lengths_mm: Mapping[str, float]) -> Metrics:
        rule = LengthRule({name: mean_lengths_mm[name] for name in card.classes}, card.length_range_mm)
        return measured(rule.predict(larvae.crops, larvae.lengths_mm.tolist()))

    if card.whole:
        return measured(predictions), None, None
    published = by_length(PUBLISHED_LENGTHS_MM) if set(card.classes) <= set(PUBLISHED_LENGTHS_MM) else None
    return measured(predictions), published, by_length(fitted_lengths_mm)
