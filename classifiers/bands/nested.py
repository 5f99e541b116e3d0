"""The outer loop: how well the whole act of choosing does on shots that it never saw, beside its rivals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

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
"""What was tested: a way of choosing, or one of `selected`, `published`, `random`, `all`, `all_shrunk`,
`shuffled`, `length` and `selected_and_length`."""


@dataclass(frozen=True)
class NestedValidation:
    """`correct` holds, for each specimen, the share of the repeats in which it was classed correctly."""

    final: BandChoice
    """Made on all the samples."""
    correct: dict[Contender, Values]
    correct_without_size: dict[Contender, Values]
    """With whatever length predicts taken out of each feature."""
    folds: int
    choices: list[BandChoice]
    """Of each outer fold."""
    resampled: list[Bands]
    """What the final way chooses on random halves of the shots."""


def validate(
    samples: BandSamples, plan: BandPlan, progress: Callable[[str, int, int], None], mapper: Mapper = map
) -> NestedValidation:
    """`mapper` may work in parallel; the result is the same."""
    rng = np.random.default_rng(plan.seed)
    tasks = [
        (each, split, rng.spawn(1)[0])
        for _ in range(plan.repeats)
        for each in (samples, replace(samples, labels=shuffled_labels(samples.labels, samples.shots, rng)))
        for split in grouped_folds(each.labels, each.shots, plan.folds, rng)
    ]
    progress("Choosing bands", 0, len(tasks))
    final, choices = choose_bands(samples, plan, rng), []
    tally, tally_without_size = _AccuracyTally(len(samples)), _AccuracyTally(len(samples))
    chosen = mapper(lambda task: choose_bands(task[0].take(task[1][0]), plan, task[2]), tasks)
    for done, ((each, split, _), choice) in enumerate(zip(tasks, chosen, strict=True), start=1):
        if each is samples:
            choices.append(choice)
            for contender, classifier, features in _contenders(samples, plan, choice, rng):
                tally.add(contender, split, correct_on_held_out(classifier, features, samples.labels, split))
                if samples.lengths is not None and contender not in ("length", "selected_and_length"):
                    rest = without_size(features, samples.lengths, split)
                    tally_without_size.add(
                        contender, split, correct_on_held_out(classifier, rest, samples.labels, split)
                    )
        else:
            features = choice.features(choice.strategy, each.values)
            tally.add(
                "shuffled",
                split,
                correct_on_held_out(CLASSIFIERS[plan.classifier](), features, each.labels, split),
            )
        progress("Choosing bands", done, len(tasks))
    resampled = []
    for done in range(1, RESAMPLES + 1):
        half = samples.take(half_of_the_shots(samples.labels, samples.shots, rng))
        resampled.append(
            propose_sets(half, plan, (final.strategy.method,), final.strategy.bands, rng).get(
                final.strategy, []
            )
        )
        progress("Resampling", done, RESAMPLES)
    folds = len(choices) // plan.repeats
    return NestedValidation(final, tally.shares(), tally_without_size.shares(), folds, choices, resampled)


def without_size(features: Values, lengths: Values, split: RowSplit) -> Values:
    """What is left of each feature after a cubic in log length, fitted on the training rows."""
    train, size = split[0], np.log(lengths)
    size = size.clip(size[train].min(), size[train].max()) - size[train].mean()
    terms = np.vander(size, 4)
    return np.asarray(features - terms @ np.linalg.lstsq(terms[train], features[train])[0])


def _contenders(
    samples: BandSamples, plan: BandPlan, choice: BandChoice, rng: np.random.Generator
) -> Iterator[tuple[Contender, BandClassifier, Values]]:
    values, classifier = samples.values, CLASSIFIERS[plan.classifier]()
    selected = choice.features(choice.strategy, values)
    yield "selected", classifier, selected
    if samples.published is not None:
        yield "published", classifier, samples.published
    apart = allowed_pairs(samples.wavelengths_nm, plan.min_spacing_nm)
    for _ in range(_RANDOM_SETS):
        yield (
            "random",
            classifier,
            values[:, first_spaced(rng.permutation(len(apart)), apart, choice.strategy.bands)],
        )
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

    def add(self, contender: Contender, split: RowSplit, correct: np.ndarray) -> None:
        self._sums[contender][:, split[1]] += [correct, np.ones(len(correct))]

    def shares(self) -> dict[Contender, Values]:
        """Spacing can stop a method short of a count in some folds. That way is then left out."""
        return {
            contender: correct / tries for contender, (correct, tries) in self._sums.items() if tries.all()
        }
