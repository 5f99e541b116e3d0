"""What every model does: crops and lengths in, a stage and its probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acquisition.cube import Floats
from classifiers.card import ModelCard

UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Prediction:
    """A class, or `UNKNOWN` with a flag that says why."""

    stage: str
    confidence: float | None
    probabilities: dict[str, float]
    flag: str = ""


class Model(ABC):
    """Stages larvae. Safe to call from several threads at once."""

    def __init__(self, card: ModelCard) -> None:
        self.card = card

    def __repr__(self) -> str:
        return f"<{self.card.architecture} model '{self.card.name}': {', '.join(self.card.classes)}>"

    @abstractmethod
    def probabilities(self, crops: Floats, lengths_mm: Sequence[float]) -> Floats:
        """`(larvae, classes)` from `(larvae, bands, height, width)` crops cut to the card's window."""

    def predict(self, crops: Floats, lengths_mm: Sequence[float]) -> list[Prediction]:
        """One prediction per larva."""
        if not len(lengths_mm):
            return []
        rows = self.probabilities(crops, lengths_mm).tolist()
        return [decide(self.card, row, length) for row, length in zip(rows, lengths_mm, strict=True)]


def decide(card: ModelCard, probabilities: Sequence[float], length_mm: float) -> Prediction:
    """The likeliest class, unless it is in doubt or the case is of a size that the model does not know."""
    shortest_mm, longest_mm = card.length_range_mm
    if not card.whole and not shortest_mm <= length_mm <= longest_mm:
        return Prediction(UNKNOWN, None, {}, "too_short" if length_mm < shortest_mm else "too_long")
    by_class = dict(zip(card.classes, probabilities, strict=True))
    likeliest = card.classes[int(np.argmax(probabilities))]
    if not by_class[likeliest] >= card.min_confidence:
        return Prediction(UNKNOWN, by_class[likeliest], by_class, "unsure")
    return Prediction(likeliest, by_class[likeliest], by_class)
