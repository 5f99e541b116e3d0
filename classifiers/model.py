"""What every model does: crops and lengths in, a stage and its probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from acquisition.cube import Floats
from classifiers.card import ModelCard

UNKNOWN = "unknown"
UNFAMILIAR, FOREIGN = "unfamiliar", "foreign"
_RATIO_WITHIN_A_STAGE = 1.35  # of a length to its stage's mean: about three standard deviations


class Answers(NamedTuple):
    probabilities: Floats
    """`(larvae, classes)`."""
    distances: Floats
    """Of each from the training specimens; 0 where the model cannot tell."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """A class, or `UNKNOWN` with a flag that says why."""

    stage: str
    confidence: float | None
    probabilities: dict[str, float]
    flag: str = ""
    distance: float = 0.0


class Model(ABC):
    """Stages larvae. Safe to call from several threads at once."""

    def __init__(self, card: ModelCard) -> None:
        self.card = card

    def __repr__(self) -> str:
        return f"<{self.card.architecture} model '{self.card.name}': {', '.join(self.card.classes)}>"

    @abstractmethod
    def answers(self, crops: Floats, lengths_mm: Sequence[float]) -> Answers:
        """For `(larvae, bands, height, width)` crops cut to the card's window."""

    def predict(self, crops: Floats, lengths_mm: Sequence[float]) -> list[Prediction]:
        """One prediction per larva."""
        return decide_all(self.card, self.answers(crops, lengths_mm), lengths_mm) if len(lengths_mm) else []


def decide_all(card: ModelCard, answers: Answers, lengths_mm: Sequence[float]) -> list[Prediction]:
    rows = zip(answers.probabilities.tolist(), lengths_mm, answers.distances.tolist(), strict=True)
    return [decide(card, *row) for row in rows]


def decide(
    card: ModelCard, probabilities: Sequence[float], length_mm: float, distance: float = 0.0
) -> Prediction:
    """The likeliest class, unless it is in doubt, or the model knows nothing of this size or look."""
    shortest_mm, longest_mm = card.length_range_mm
    if not card.whole and not shortest_mm <= length_mm <= longest_mm:
        return Prediction(UNKNOWN, None, {}, "too_short" if length_mm < shortest_mm else "too_long")
    by_class = dict(zip(card.classes, probabilities, strict=True))
    likeliest = max(by_class, key=by_class.__getitem__)
    flag = "" if by_class[likeliest] >= card.min_confidence else "unsure"
    if card.rejection and distance > card.rejection.unfamiliar:
        flag = FOREIGN if distance > card.rejection.foreign else UNFAMILIAR
    if _fits_only_an_untrained_stage(card, length_mm):
        flag = UNFAMILIAR
    return Prediction(UNKNOWN if flag else likeliest, by_class[likeliest], by_class, flag, distance)


def _fits_only_an_untrained_stage(card: ModelCard, length_mm: float) -> bool:
    """Whether the length is that of a stage that the model lacks, and of none that it has.

    An outbreak may offer only S2 and S3 to train on, and their model would call an S5 an S3.
    """
    means_mm = card.species.lengths_mm
    if card.whole or not means_mm or not set(card.classes) <= set(card.species.stage_names):
        return False
    nearest = min(means_mm, key=lambda stage: abs(means_mm[stage] - length_mm))
    return nearest not in card.classes and not any(
        mean_mm / _RATIO_WITHIN_A_STAGE < length_mm < mean_mm * _RATIO_WITHIN_A_STAGE
        for mean_mm in card.mean_lengths_mm
    )
