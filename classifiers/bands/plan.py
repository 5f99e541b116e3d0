"""The settings of a band study, and the samples that it works on."""

import math
from dataclasses import dataclass, replace
from typing import Self

from acquisition.errors import UsageError
from classifiers.bands.arrays import Values
from classifiers.bands.estimators import CLASSIFIERS
from classifiers.bands.rankings import AnovaSelector, CarsSelector, MutualInformationSelector, VipSelector
from classifiers.bands.searches import (
    FloatingSelector,
    ForwardSelector,
    PairSelector,
    ProjectionSelector,
    RatioSelector,
)
from classifiers.bands.selector import BandSelector
from classifiers.splits import Indices

METHODS: dict[str, type[BandSelector]] = {
    "forward": ForwardSelector,
    "pairs": PairSelector,
    "ratios": RatioSelector,
    "floating": FloatingSelector,
    "anova": AnovaSelector,
    "mi": MutualInformationSelector,
    "spa": ProjectionSelector,
    "cars": CarsSelector,
    "vip": VipSelector,
}
DEFAULT_METHODS = ("forward", "pairs", "ratios")
MAX_COUNT = 40


@dataclass(frozen=True, kw_only=True)
class BandSamples:
    """Spectra that are ready for selection. Each array but `wavelengths_nm` has a row for each specimen."""

    wavelengths_nm: Values
    values: Values
    labels: Indices
    shots: Indices
    published: Values | None = None
    """The bands that the species file names, which need not be among `values`."""
    lengths: Values | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Indices) -> Self:
        """Return the samples in these rows."""
        return replace(
            self,
            values=self.values[rows],
            labels=self.labels[rows],
            shots=self.shots[rows],
            published=None if self.published is None else self.published[rows],
            lengths=None if self.lengths is None else self.lengths[rows],
        )


@dataclass(frozen=True, kw_only=True)
class BandPlan:
    """The methods, classifier and validation of a band study. Without a `count`, the study chooses one."""

    methods: tuple[str, ...] = DEFAULT_METHODS
    classifier: str = "lda"
    count: int | None = None
    max_count: int = 8
    min_spacing_nm: float = 0.0
    folds: int = 5
    repeats: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.methods or not set(self.methods) <= set(METHODS):
            raise UsageError(
                f"--methods is {','.join(self.methods)}. Give all, or some of {','.join(METHODS)}."
            )
        if self.classifier not in CLASSIFIERS:
            raise UsageError(f"--classifier is {self.classifier}. Give one of {', '.join(CLASSIFIERS)}.")
        for option, value, least, most in (
            ("count", self.count, 1, MAX_COUNT),
            ("max-count", self.max_count, 1, MAX_COUNT),
            ("folds", self.folds, 2, 100),
            ("repeats", self.repeats, 1, 100),
            ("seed", self.seed, 0, 2**31),
        ):
            if value is not None and not least <= value <= most:
                raise UsageError(f"--{option} is {value}. Give {least} to {most}.")
        if not 0 <= self.min_spacing_nm < math.inf:
            raise UsageError(f"--min-spacing is {self.min_spacing_nm:g}. Give a distance in nm, such as 20.")
        allows_two = self.max_count >= 2 if self.count is None else self.count == 2
        if set(self.methods) == {"ratios"} and not allows_two:
            raise UsageError("A ratio has two bands. Give --count 2, or add another method.")

    @property
    def largest_count(self) -> int:
        return max(self.count or 0, self.max_count)
