"""Staging by the nearest mean case length: the baseline beside every network."""

from collections.abc import Mapping, Sequence

import numpy as np

from acquisition.cube import Floats
from classifiers.card import STAGED_LENGTHS_MM, ModelCard
from classifiers.model import Answers, Model

LENGTH_RULE = "length"
PUBLISHED_LENGTHS_MM = {"S2": 4.6, "S3": 5.9, "S4": 9.5, "S5": 11.3}
"""Mean case lengths of *Metisa plana*, as given by Mohd Johari et al. 2023."""

# No spread is published. This one shapes the confidence, never the stage.
_ASSUMED_SD_MM = 0.75
_RATIO_WITHIN_A_STAGE = 1.35  # of a length to its stage's mean: about three standard deviations


def is_of_an_untaught_stage(card: ModelCard, length_mm: float) -> bool:
    """Whether a case has the length of a stage that the model lacks, and of none that it has."""
    if card.whole or not set(card.classes) < PUBLISHED_LENGTHS_MM.keys():
        return False
    nearest = min(PUBLISHED_LENGTHS_MM, key=lambda stage: abs(PUBLISHED_LENGTHS_MM[stage] - length_mm))
    return nearest not in card.classes and not any(
        mean_mm / _RATIO_WITHIN_A_STAGE < length_mm < mean_mm * _RATIO_WITHIN_A_STAGE
        for mean_mm in card.mean_lengths_mm
    )


class LengthRule(Model):
    """Gives each larva the class whose mean length is nearest its own."""

    def __init__(
        self,
        mean_lengths_mm: Mapping[str, float] = PUBLISHED_LENGTHS_MM,
        length_range_mm: tuple[float, float] = STAGED_LENGTHS_MM,
    ) -> None:
        super().__init__(
            ModelCard(
                name=LENGTH_RULE,
                architecture="nearest length",
                classes=tuple(mean_lengths_mm),
                mean_lengths_mm=tuple(mean_lengths_mm.values()),
                length_range_mm=length_range_mm,
                min_confidence=0.0,
                digest=LENGTH_RULE,
            )
        )

    def answers(self, crops: Floats, lengths_mm: Sequence[float]) -> Answers:
        distances = (np.subtract.outer(lengths_mm, self.card.mean_lengths_mm) / _ASSUMED_SD_MM) ** 2
        likelihoods = np.exp((distances.min(axis=1, keepdims=True) - distances) / 2)
        probabilities = np.asarray(likelihoods / likelihoods.sum(axis=1, keepdims=True), np.float32)
        return Answers(probabilities, np.zeros(len(probabilities), np.float32))
