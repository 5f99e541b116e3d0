"""Staging by length alone: the default for real larvae, and the baseline beside every network."""

from collections.abc import Mapping, Sequence

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from acquisition.cube import Floats
from classifiers.card import ANY_LENGTH_MM, ModelCard
from classifiers.model import Model, ModelOutput
from classifiers.species import Range, Species, default_species

LENGTH_RULE = "length"
PUBLISHED_LENGTHS_MM = default_species().lengths_mm

_ASSUMED_SD_SHARE_OF_MEAN = 0.1


class LengthRule(Model):
    """Gives each larva the stage under whose normal distribution its length is likeliest.

    Where the stages' spreads are equal or unknown, that is the stage with the nearest mean.

    Parameters
    ----------
    mean_lengths_mm
        Each class's mean. By default those of the species, with its spreads.
    length_range_mm
        Larvae outside it get no stage. By default that of the species.
    species
        By default *Metisa plana*. One without lengths gives a rule without classes, which stages nothing.
    """

    def __init__(
        self,
        mean_lengths_mm: Mapping[str, float] | None = None,
        length_range_mm: Range | None = None,
        *,
        species: Species | None = None,
    ) -> None:
        species = species or default_species()
        means_mm = species.lengths_mm if mean_lengths_mm is None else mean_lengths_mm
        spreads_mm = [stage.length_sd_mm or 0 for stage in species.stages if stage.length_mm]
        if mean_lengths_mm is not None or not all(spreads_mm):
            spreads_mm = [
                _ASSUMED_SD_SHARE_OF_MEAN * sum(means_mm.values()) / len(means_mm) for _ in means_mm
            ]
        self._spreads_mm = np.array(spreads_mm)
        super().__init__(
            ModelCard(
                name=LENGTH_RULE,
                architecture="nearest length",
                species=species,
                classes=tuple(means_mm),
                mean_lengths_mm=tuple(means_mm.values()),
                length_range_mm=length_range_mm or species.length_range_mm or ANY_LENGTH_MM,
                min_confidence=0.0,
                digest=_digest(species),
            )
        )

    def answers(self, crops: Floats, lengths_mm: Sequence[float]) -> ModelOutput:
        probabilities = length_probabilities(lengths_mm, self.card.mean_lengths_mm, self._spreads_mm)
        return ModelOutput(probabilities, np.zeros(len(probabilities), np.float32))


def length_probabilities(lengths_mm: ArrayLike, means_mm: ArrayLike, spreads_mm: ArrayLike) -> Floats:
    """Give each class's probability from length, for classes that are equally common and normal.

    Parameters
    ----------
    lengths_mm
        One for each larva.
    means_mm, spreads_mm
        Each class's mean and standard deviation.

    Returns
    -------
    numpy.ndarray
        `(larvae, classes)`.
    """
    lengths, means, spreads = np.reshape(lengths_mm, (-1, 1)), np.asarray(means_mm), np.asarray(spreads_mm)
    # Past an outer mean, all take that class's spread: a wider neighbour's tail would overtake it.
    own_spreads = np.where(lengths < means.min(), spreads[means.argmin()], spreads)
    own_spreads = np.where(lengths > means.max(), spreads[means.argmax()], own_spreads)
    logs = -(((lengths - means) / own_spreads) ** 2) / 2 - np.log(own_spreads)
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(likelihoods / likelihoods.sum(axis=1, keepdims=True), np.float32)


def _digest(species: Species) -> str:
    """Digest the figures that decide a stage, so that shots are scored again when they change."""

    def figures(of: Species) -> bytes:
        return repr(
            (of.name, [(each.name, each.length_mm, each.length_sd_mm) for each in of.stages])
        ).encode()

    if figures(species) == figures(default_species()):
        return LENGTH_RULE
    return LENGTH_RULE + xxhash.xxh32_hexdigest(figures(species))
