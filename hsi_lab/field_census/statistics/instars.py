"""The mix of instars, corrected for a model's mistakes, and when its larvae outgrow treatment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from hsi_lab.field_census.inputs import ModelFacts
from hsi_lab.field_census.records import STAGES
from hsi_lab.field_census.rounds import Round
from hsi_lab.field_census.rules import Rules
from hsi_lab.field_census.statistics.density import Numbers
from hsi_lab.field_census.trays import stage_index

MIN_STAGED = 5
_CRITICAL_STAGES = 3
_EM_STEPS = 30


@dataclass(frozen=True, slots=True)
class Mix:
    """Shares of `STAGES` among the larvae that have a stage."""

    raw: list[float]
    corrected: list[float] | None
    """None where no model with a held-out confusion staged any of them."""

    @property
    def best(self) -> list[float]:
        return self.corrected or self.raw

    @property
    def critical(self) -> float:
        """The share in S1–S3."""
        return sum(self.best[:_CRITICAL_STAGES])


@dataclass(frozen=True, slots=True)
class Window:
    """Most larvae leave the treatable stages between these days; neither is given if they have already."""

    earliest: date | None = None
    latest: date | None = None


def confusion_of(model: ModelFacts, *, simulated: bool) -> Numbers | None:
    """Held-out larvae by true stage, and by predicted stage or none. Simulated ones never serve real ones."""
    places = [stage_index(name) for name in model.classes]
    if not model.validation or None in places or (model.simulated and not simulated):
        return None
    counts = np.zeros((len(STAGES), len(STAGES) + 1))
    rows = np.array(places)
    np.add.at(counts, np.ix_(rows, np.append(rows, len(STAGES))), model.validation["confusion"])
    return counts


def corrected(predicted: Numbers, confusion: Numbers) -> Numbers:
    """The true counts that would be predicted so, for each row, with the same total.

    Expectation-maximisation keeps them positive, where inverting the matrix would not.
    """
    confusion = confusion + 0.5 * np.eye(*confusion.shape)  # a stage that was never tested is taken as given
    chances = (confusion / confusion.sum(axis=1, keepdims=True))[:, :-1]
    true = predicted @ chances.T
    for _ in range(_EM_STEPS):
        expected = true @ chances
        ratios = np.divide(predicted, expected, np.zeros_like(expected), where=expected > 0)
        true *= ratios @ chances.T / chances.sum(axis=1)
    return np.asarray(true * predicted.sum(axis=1, keepdims=True) / true.sum(axis=1, keepdims=True))


def mixes(rounds: Sequence[Round], confusions: Mapping[str, Numbers | None]) -> list[Mix | None]:
    """Only what a model predicted is corrected: never a person's labels, nor stages counted in the field."""
    raw = np.array([each.known for each in rounds])
    adjusted, is_adjusted = raw.copy(), np.zeros(len(rounds), bool)
    for model, confusion in confusions.items():
        if chosen := [index for index, each in enumerate(rounds) if any(each.predicted.get(model, ()))]:
            predicted = np.array([rounds[index].predicted[model] for index in chosen])
            raw[chosen] += predicted
            adjusted[chosen] += predicted if confusion is None else corrected(predicted, confusion)
            is_adjusted[chosen] |= confusion is not None
    return [
        Mix((counts / total).tolist(), (others / total).tolist() if is_corrected else None) if total else None
        for counts, others, total, is_corrected in zip(
            raw, adjusted, raw.sum(axis=1), is_adjusted, strict=True
        )
    ]


def window_of(mix: Mix, counted_on: date, rules: Rules) -> Window:
    """Over half have left once the middle larva has. It may be at the start of its instar, or at the end."""
    middle = int(np.searchsorted(np.cumsum(mix.best), 0.5 - 1e-9))
    ahead = rules.instar_days[middle : STAGES.index(rules.last_treatable) + 1]
    if not ahead:
        return Window()
    return Window(
        counted_on + timedelta(sum(shortest for shortest, _ in ahead[1:])),
        counted_on + timedelta(sum(longest for _, longest in ahead)),
    )
