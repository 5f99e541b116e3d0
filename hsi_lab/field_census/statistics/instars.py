"""Estimate the mix of instars, corrected for a model's mistakes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from classifiers.species import Species, default_species, identify
from hsi_lab.field_census.inputs import ModelFacts
from hsi_lab.field_census.rounds import Round
from hsi_lab.field_census.rules import stage_place, stages_of, treatable_stages
from hsi_lab.field_census.statistics.density import Numbers

MIN_STAGED = 5
_EM_STEPS = 30


@dataclass(frozen=True, slots=True)
class Mix:
    """Shares of the species' stages (`stages_of`) among the larvae that have a stage."""

    raw: list[float]
    corrected: list[float] | None
    """None where no model with a held-out confusion staged any of them."""
    treatable_count: int = 0
    """How many of the stages, from the youngest, a treatment works on."""

    @property
    def best(self) -> list[float]:
        return self.corrected or self.raw

    @property
    def critical(self) -> float | None:
        """The share in the treatable stages; None where it is not known which they are."""
        return sum(self.best[: self.treatable_count]) if self.treatable_count else None


def confusion_of(model: ModelFacts, species: Species, *, simulated: bool) -> Numbers | None:
    """Return a species' held-out larvae by true stage (rows), and by predicted stage or none (columns).

    None where the model was not tested on its stages. Simulated larvae never serve real ones.
    """
    if not model.validation or (model.simulated and not simulated):
        return None
    is_own = species.is_named(model.species or default_species().name)
    candidates = [species] if is_own else [Species(name=model.species), species]
    identities = [identify(name, candidates) for name in model.classes]
    size = len(stages_of(species))
    places = [
        stage_place(species, each[1]) if each and each[0] is species and each[1] else None
        for each in identities
    ]
    counts = np.zeros((size + 1, size + 1))
    rows = np.array([size if place is None else place for place in places])
    np.add.at(counts, np.ix_(rows, np.append(rows, size)), model.validation["confusion"])
    return counts[:size] if counts[:size].any() else None


def corrected(predicted: Numbers, confusion: Numbers) -> Numbers:
    """Undo a model's confusion, by expectation-maximisation, which unlike inversion keeps counts positive.

    Parameters
    ----------
    predicted
        Larvae by predicted stage, with a row for each round.
    confusion
        As `confusion_of` gives it.

    Returns
    -------
    ndarray
        Larvae by true stage, with the same shape and row totals as `predicted`.
    """
    confusion = confusion + 0.5 * np.eye(*confusion.shape)  # a stage that was never tested is taken as given
    chances = (confusion / confusion.sum(axis=1, keepdims=True))[:, :-1]
    true = predicted @ chances.T
    for _ in range(_EM_STEPS):
        expected = true @ chances
        ratios = np.divide(predicted, expected, np.zeros_like(expected), where=expected > 0)
        true *= ratios @ chances.T / chances.sum(axis=1)
    return np.asarray(true * predicted.sum(axis=1, keepdims=True) / true.sum(axis=1, keepdims=True))


def mixes(
    rounds: Sequence[Round], confusions: Mapping[str, Numbers | None], species: Species
) -> list[Mix | None]:
    """Return each round's mix. Only a model's stages are corrected, never a person's."""
    treatable_count = len(treatable_stages(species))
    raw = np.array([each.known for each in rounds])
    adjusted, is_adjusted = raw.copy(), np.zeros(len(rounds), bool)
    for model, confusion in confusions.items():
        if chosen := [index for index, each in enumerate(rounds) if any(each.predicted.get(model, ()))]:
            predicted = np.array([rounds[index].predicted[model] for index in chosen])
            raw[chosen] += predicted
            adjusted[chosen] += predicted if confusion is None else corrected(predicted, confusion)
            is_adjusted[chosen] |= confusion is not None
    return [
        Mix((counts / total).tolist(), (others / total).tolist() if is_corrected else None, treatable_count)
        if total
        else None
        for counts, others, total, is_corrected in zip(
            raw, adjusted, raw.sum(axis=1), is_adjusted, strict=True
        )
    ]
