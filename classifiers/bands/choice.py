"""Choose a method, a band count and bands from one training set: the inner loop of the validation."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import UsageError
from classifiers.bands.arrays import Values
from classifiers.bands.estimators import CLASSIFIERS, BandClassifier
from classifiers.bands.plan import METHODS, BandPlan, BandSamples
from classifiers.bands.selector import Bands
from classifiers.splits import Indices, RowSplit, tuning_folds

_INNER_FOLDS = 4
_SHRINKAGE = 0.001
_EXHAUSTIVE = ("pairs", "ratios")  # never shrunk: they are there to find the faintest contrast of two bands
_MAX_SCORED = 1000  # enough to rank sets, so that beyond it a search costs only its covariances


class Strategy(NamedTuple):
    """A selection method, and how many bands it is to choose."""

    method: str
    bands: int


@dataclass(frozen=True)
class BandChoice:
    """The strategies ranked on one training set, and the bands that each chose there."""

    ranking: list[Strategy]
    """The chosen strategy, then the others that the plan allows, best first."""
    sets: dict[Strategy, Bands]

    @property
    def strategy(self) -> Strategy:
        return self.ranking[0]

    @property
    def bands(self) -> Bands:
        return self.sets[self.strategy]

    def features(self, strategy: Strategy, values: Values) -> Values:
        """Return the `(specimens, features)` that a strategy takes from `(specimens, bands)` values."""
        return METHODS[strategy.method].features(values, self.sets[strategy])


def choose_bands(samples: BandSamples, plan: BandPlan, rng: np.random.Generator) -> BandChoice:
    """Choose the simplest strategy whose accuracy is within one standard error of the best.

    Raises
    ------
    UsageError
        If no set of the plan's size keeps its spacing.
    """
    sets = propose_sets(samples, plan, plan.methods, plan.largest_count, rng)
    allowed = [strategy for strategy in sets if plan.count in (None, strategy.bands)]
    if not allowed:
        raise UsageError(
            f"No {plan.count or 2} of the {len(samples.wavelengths_nm)} bands were found that lie "
            f"{plan.min_spacing_nm:g} nm apart. Lower --count or --min-spacing, or widen --range."
        )
    if len(allowed) == 1:
        return BandChoice(allowed, sets)
    methods = tuple(dict.fromkeys(strategy.method for strategy in allowed))
    correct: Counter[Strategy] = Counter()
    for split in tuning_folds(samples.labels, samples.shots, _INNER_FOLDS, rng):
        proposed = propose_sets(samples.take(split[0]), plan, methods, plan.count or plan.max_count, rng)
        for strategy in set(allowed) & set(proposed):
            features = METHODS[strategy.method].features(samples.values, proposed[strategy])
            is_correct = correct_on_held_out(CLASSIFIERS[plan.classifier](), features, samples.labels, split)
            correct[strategy] += int(is_correct.sum())
    ranking = sorted(allowed, key=lambda strategy: (-correct[strategy], strategy.bands))
    best = correct[ranking[0]]
    share = (best + 2) / (len(samples) + 4)  # Agresti–Coull, so that a perfect score has an error too
    error = math.sqrt(len(samples) * share * (1 - share))
    chosen = min((strategy for strategy in ranking if correct[strategy] >= best - error), key=_complexity)
    return BandChoice([chosen, *(strategy for strategy in ranking if strategy != chosen)], sets)


def _complexity(strategy: Strategy) -> tuple[int, bool]:
    """Rank strategies by simplicity. The inner folds are noisy, so the simplest stands unless beaten."""
    return strategy.bands, strategy.method != ("pairs" if strategy.bands <= 2 else "forward")


def propose_sets(
    samples: BandSamples, plan: BandPlan, methods: tuple[str, ...], count: int, rng: np.random.Generator
) -> dict[Strategy, Bands]:
    """Run each selection method once, and keep its set of each size up to `count`.

    Returns
    -------
    dict
        The sorted columns that each strategy chose. A size that the spacing rules out is absent.
    """
    seed = int(rng.integers(2**31))
    sets = {}
    for method in methods:
        selector = METHODS[method](
            count,
            wavelengths_nm=samples.wavelengths_nm,
            min_spacing_nm=plan.min_spacing_nm,
            scoring="brier",
            shrinkage=0 if method in _EXHAUSTIVE else _SHRINKAGE,
            max_scored=_MAX_SCORED,
            random_state=seed,
        )
        for size, bands in selector.find(samples.values, samples.labels, samples.shots).items():
            sets[Strategy(method, size)] = sorted(bands)
    return sets


def correct_on_held_out(
    classifier: BandClassifier, features: Values, labels: Indices, split: RowSplit
) -> NDArray[np.bool_]:
    """Fit a classifier on a split's training rows, and test it on the rest.

    Parameters
    ----------
    features
        `(specimens, features)`, for both sides of the split.
    labels
        Each specimen's class number.

    Returns
    -------
    numpy.ndarray
        Whether each test row is classed correctly.
    """
    train, test = split
    predicted = classifier.fit_checked(features[train], labels[train]).predict_checked(features[test])
    return np.asarray(predicted == labels[test])
