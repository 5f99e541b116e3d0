"""The model interface, and the one decision that turns a model's output into stages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acquisition.cube import Floats
from classifiers.card import ModelCard, Rejection
from classifiers.confidence import combined, length_likelihoods

UNKNOWN = "unknown"
UNFAMILIAR = "unfamiliar"
"""The flag of an object that gets no class, since it is unlike the training specimens. It still counts."""
BY_LENGTH = "by_length"
"""The flag of a larva staged mainly by its length, since its whole tray looks new to the network."""
FOREIGN = "foreign"
"""The flag of an object that hsi-lab 0.1 took out of a count. Stored results may still have it."""

_RATIO_WITHIN_A_STAGE = 1.35  # of a length to its stage's mean: about three standard deviations
_TYPICAL_QUANTILE = 0.25  # low, so that it is a larva's even on a tray that is mostly litter
_STRANGER_TO_TYPICAL = 6.0
_MOST_SHARE_BEYOND = 0.25
_FEWEST_TO_JUDGE_A_TRAY = 3
_SURELY_A_DECOY = 0.9
_TRUST_IN_UNFAMILIAR = 0.25  # the chance that the network's answer still means something


class ModelOutput(NamedTuple):
    """What a model computes for some specimens, before any is given a class."""

    probabilities: Floats
    """`(specimens, classes)`."""
    distances: Floats
    """How unlike the training specimens each is, in the model's own unit; 0 where it cannot tell."""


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
    def answers(self, crops: Floats, lengths_mm: Sequence[float]) -> ModelOutput:
        """Run the model on `(larvae, bands, height, width)` crops cut to the card's window."""

    def predict(
        self, crops: Floats, lengths_mm: Sequence[float], shots: ArrayLike | None = None
    ) -> list[Prediction]:
        """Stage larvae from their crops and lengths.

        Parameters
        ----------
        crops
            `(larvae, bands, height, width)`, cut to the card's window.
        lengths_mm
            One for each crop.
        shots
            A name or number for each larva's shot. By default all are from one.

        Returns
        -------
        list of Prediction
            One for each larva.
        """
        if not len(lengths_mm):
            return []
        return decide_all(self.card, self.answers(crops, lengths_mm), lengths_mm, shots)


def decide_all(
    card: ModelCard, output: ModelOutput, lengths_mm: Sequence[float], shots: ArrayLike | None = None
) -> list[Prediction]:
    """Turn a model's output into predictions. `score`, `evaluate` and `train` all decide here.

    The arguments are those of `Model.predict`.
    """
    probabilities, distances = output
    flags = np.full(len(distances), "", object)
    if card.rejection:
        flags[distances > card.rejection.unfamiliar] = UNFAMILIAR
    if card.length_spread:
        if card.rejection and card.has_only_stages:
            shots = np.zeros(len(flags)) if shots is None else np.asarray(shots)
            _flag_new_trays(flags, distances, shots, card.rejection)
        trust = np.where(flags == BY_LENGTH, _TRUST_IN_UNFAMILIAR, 1.0)[:, None]
        probabilities = combined(
            trust * probabilities + (1 - trust) / len(card.classes),
            length_likelihoods(lengths_mm, card.mean_lengths_mm, card.length_spread),
        )
    rows = zip(probabilities.tolist(), lengths_mm, flags, distances.tolist(), strict=True)
    return [decide(card, *row) for row in rows]


def decide(
    card: ModelCard, probabilities: Sequence[float], length_mm: float, flag: str = "", distance: float = 0.0
) -> Prediction:
    """Give one specimen its likeliest class, unless that is in doubt or its size is new to the model."""
    shortest_mm, longest_mm = card.length_range_mm
    if not card.whole and not shortest_mm <= length_mm <= longest_mm:
        return Prediction(UNKNOWN, None, {}, "too_short" if length_mm < shortest_mm else "too_long")
    by_class = dict(zip(card.classes, probabilities, strict=True))
    likeliest = max(by_class, key=by_class.__getitem__)
    if _fits_only_an_untrained_stage(card, length_mm):
        flag = UNFAMILIAR
    if flag != UNFAMILIAR and by_class[likeliest] < card.min_confidence:
        flag = "unsure"
    stage = likeliest if flag in ("", BY_LENGTH) else UNKNOWN
    return Prediction(stage, by_class[likeliest], by_class, flag, distance)


def _flag_new_trays(
    flags: NDArray[np.object_], distances: Floats, shots: NDArray[Any], rejection: Rejection
) -> None:
    """Change `UNFAMILIAR` to `BY_LENGTH` where the tray, and not the one object, is what is new.

    A new rig, day or batch moves all of a shot's larvae away from the training ones, and a scrap only itself.
    Where that puts many beyond the limit, the network is not to be trusted with the rest either.
    """
    for shot in np.unique(shots):
        in_shot = shots == shot
        ranked = sorted(distances[in_shot].tolist())
        typical, middle = (ranked[int(share * (len(ranked) - 1))] for share in (_TYPICAL_QUANTILE, 0.5))
        if rejection.new_tray and len(ranked) >= _FEWEST_TO_JUDGE_A_TRAY and middle > rejection.new_tray:
            # A few larvae among many scraps make no new tray of the scraps.
            is_scrap = (distances > _SURELY_A_DECOY) & (typical <= rejection.new_tray)
            flags[in_shot & ~is_scrap] = BY_LENGTH
            continue
        is_beyond = flags == UNFAMILIAR
        is_larva = in_shot & ~(is_beyond & (distances > _STRANGER_TO_TYPICAL * typical))
        is_new_tray = is_beyond[is_larva].mean() > _MOST_SHARE_BEYOND
        flags[is_larva if is_new_tray else is_larva & is_beyond] = BY_LENGTH


def _fits_only_an_untrained_stage(card: ModelCard, length_mm: float) -> bool:
    """Tell whether the length is that of a stage that the model lacks, and of none that it has.

    An outbreak may offer only S2 and S3 to train on, and their model would call an S5 an S3.
    """
    means_mm = card.species.lengths_mm
    if card.whole or not means_mm or not card.has_only_stages:
        return False
    nearest = min(means_mm, key=lambda stage: abs(means_mm[stage] - length_mm))
    return nearest not in card.classes and not any(
        mean_mm / _RATIO_WITHIN_A_STAGE < length_mm < mean_mm * _RATIO_WITHIN_A_STAGE
        for mean_mm in card.mean_lengths_mm
    )
