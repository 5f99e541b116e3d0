"""Test the whole selection procedure on shots that it never saw: the outer loop of the validation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from classifiers.bands.arrays import Values
from classifiers.bands.choice import BandChoice, Strategy, choose_bands, correct_on_held_out, propose_sets
from classifiers.bands.estimators import CLASSIFIERS, LDA, BandClassifier
from classifiers.bands.plan import BandPlan, BandSamples
from classifiers.bands.selector import Bands, allowed_pairs, first_spaced
from classifiers.splits import RowSplit, grouped_folds, half_of_the_shots, shuffled_labels

RESAMPLES = 40
_RANDOM_SETS = 10

Mapper: TypeAlias = Callable[[Callable[[Any], BandChoice], Iterable[Any]], Iterable[BandChoice]]
Contender: TypeAlias = str | Strategy
"""What was tested: a strategy, or one of `selected`, `published`, `random`, `all`, `all_shrunk`,
`shuffled`, `length` and `selected_and_length`."""


@dataclass(frozen=True)
class NestedValidation:
    """The outcome of `validate`."""

    final: BandChoice
    """Made on all the samples."""
    correct: dict[Contender, Values]
    """For each specimen, the share of the repeats in which it was classed correctly."""
    correct_without_size: dict[Contender, Values]
    """With whatever length predicts taken out of each feature."""
    folds: int
    choices: list[BandChoice]
    """Of each outer fold."""
    resampled: list[Bands]
    """What the final strategy chooses on random halves of the shots."""


class _OuterFold(NamedTuple):
    samples: BandSamples
    split: RowSplit
    is_shuffled: bool
    rng: np.random.Generator


def validate(
    samples: BandSamples, plan: BandPlan, progress: Callable[[str, int, int], None], mapper: Mapper = map
) -> NestedValidation:
    """Choose bands in each training fold, and test them and their rivals on its held-out shots.

    The same is done with shuffled labels, which gives the level of chance.

    Parameters
    ----------
    progress
        Told the task's name, the steps done and the steps in all.
    mapper
        Like `map`. It may work in parallel; the result is the same.
    """
    rng = np.random.default_rng(plan.seed)
    folds = list(_outer_folds(samples, plan, rng))
    progress("Choosing bands", 0, len(folds))
    final = choose_bands(samples, plan, rng)
    choices = []
    tally = _AccuracyTally(len(samples))
    tally_without_size = _AccuracyTally(len(samples))
    chosen = mapper(lambda fold: choose_bands(fold.samples.take(fold.split[0]), plan, fold.rng), folds)
    for done, (fold, choice) in enumerate(zip(folds, chosen, strict=True), start=1):
        if fold.is_shuffled:
            features = choice.features(choice.strategy, samples.values)
            tally.test("shuffled", CLASSIFIERS[plan.classifier](), features, fold)
        else:
            choices.append(choice)
            for contender, classifier, features in _contenders(samples, plan, choice, rng):
                tally.test(contender, classifier, features, fold)
                if samples.lengths is not None and contender not in ("length", "selected_and_length"):
                    residuals = without_size(features, samples.lengths, fold.split)
                    tally_without_size.test(contender, classifier, residuals, fold)
        progress("Choosing bands", done, len(folds))

    resampled = []
    for done in range(1, RESAMPLES + 1):
        half = samples.take(half_of_the_shots(samples.labels, samples.shots, rng))
        sets = propose_sets(half, plan, (final.strategy.method,), final.strategy.bands, rng)
        resampled.append(sets.get(final.strategy, []))
        progress("Resampling", done, RESAMPLES)
    return NestedValidation(
        final, tally.shares(), tally_without_size.shares(), len(choices) // plan.repeats, choices, resampled
    )


def _outer_folds(samples: BandSamples, plan: BandPlan, rng: np.random.Generator) -> Iterator[_OuterFold]:
    """Yield the folds of each repeat: first with the true labels, then with shuffled ones."""
    for _ in range(plan.repeats):
        shuffled = replace(samples, labels=shuffled_labels(samples.labels, samples.shots, rng))
        for labelled in (samples, shuffled):
            for split in grouped_folds(labelled.labels, labelled.shots, plan.folds, rng):
                yield _OuterFold(labelled, split, labelled is shuffled, rng.spawn(1)[0])


def without_size(features: Values, lengths: Values, split: RowSplit) -> Values:
    """Take out of each feature what a cubic in log length predicts, fitted on the training rows.

    Parameters
    ----------
    features
        `(specimens, features)`.
    lengths
        Each specimen's, in any one unit.

    Returns
    -------
    numpy.ndarray
        The residuals, shaped like `features`.
    """
    train, _ = split
    size = np.log(lengths)
    size = size.clip(size[train].min(), size[train].max()) - size[train].mean()
    terms = np.vander(size, 4)
    return np.asarray(features - terms @ np.linalg.lstsq(terms[train], features[train])[0])


def _contenders(
    samples: BandSamples, plan: BandPlan, choice: BandChoice, rng: np.random.Generator
) -> Iterator[tuple[Contender, BandClassifier, Values]]:
    """Yield the name, classifier and features of everything that is tested on one fold."""
    values = samples.values
    classifier = CLASSIFIERS[plan.classifier]()
    selected = choice.features(choice.strategy, values)
    yield "selected", classifier, selected
    if samples.published is not None:
        yield "published", classifier, samples.published
    apart = allowed_pairs(samples.wavelengths_nm, plan.min_spacing_nm)
    for _ in range(_RANDOM_SETS):
        bands = first_spaced(rng.permutation(len(apart)), apart, choice.strategy.bands)
        yield "random", classifier, values[:, bands]
    yield "all", classifier, values
    if isinstance(classifier, LDA):  # which overfits so many bands, and would be too easy to beat
        yield "all_shrunk", LDA("auto"), values
    if samples.lengths is not None:
        yield "length", classifier, samples.lengths[:, None]
        yield "selected_and_length", classifier, np.column_stack([selected, samples.lengths])
    for strategy in choice.sets:
        yield strategy, classifier, choice.features(strategy, values)


class _AccuracyTally:
    def __init__(self, rows: int) -> None:
        self._sums: dict[Contender, Values] = defaultdict(lambda: np.zeros((2, rows)))

    def test(
        self, contender: Contender, classifier: BandClassifier, features: Values, fold: _OuterFold
    ) -> None:
        correct = correct_on_held_out(classifier, features, fold.samples.labels, fold.split)
        self._sums[contender][:, fold.split[1]] += np.stack([correct, np.ones(len(correct))])

    def shares(self) -> dict[Contender, Values]:
        """Return each contender's accuracy by specimen, unless spacing ruled it out in some fold."""
        return {
            contender: correct / tries for contender, (correct, tries) in self._sums.items() if tries.all()
        }
