"""The outer loop: how well the whole act of choosing does on shots that it never saw, beside its rivals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from classifiers.bands.arrays import Values
from classifiers.bands.choice import Choice, Way, choose, held_out, propose
from classifiers.bands.estimators import CLASSIFIERS, LDA, BandClassifier
from classifiers.bands.plan import Plan, Samples
from classifiers.bands.selector import Bands, far_enough, spaced
from classifiers.splits import RowSplit, grouped_folds, half_of_the_shots, shuffled_labels

RESAMPLES = 40
_RANDOM_SETS = 10

Mapper: TypeAlias = Callable[[Callable[[Any], Choice], Iterable[Any]], Iterable[Choice]]
Entry: TypeAlias = str | Way
"""What was tested: a way of choosing, or one of `selected`, `published`, `random`, `all`, `all_shrunk`,
`shuffled`, `length` and `selected_and_length`."""


@dataclass(frozen=True)
class Validation:
    """`right` holds, for each specimen, the share of the repeats in which it was classed correctly."""

    final: Choice
    """Made on all the samples."""
    right: dict[Entry, Values]
    right_without_size: dict[Entry, Values]
    """With whatever length predicts taken out of each feature."""
    folds: int
    choices: list[Choice]
    """Of each outer fold."""
    resampled: list[Bands]
    """What the final way chooses on random halves of the shots."""


def validate(
    samples: Samples, plan: Plan, progress: Callable[[str, int, int], None], mapper: Mapper = map
) -> Validation:
    """`mapper` may work in parallel; the result is the same."""
    rng = np.random.default_rng(plan.seed)
    tasks = [
        (each, split, rng.spawn(1)[0])
        for _ in range(plan.repeats)
        for each in (samples, replace(samples, labels=shuffled_labels(samples.labels, samples.shots, rng)))
        for split in grouped_folds(each.labels, each.shots, plan.folds, rng)
    ]
    progress("Choosing bands", 0, len(tasks))
    final, choices = choose(samples, plan, rng), []
    tally, tally_without_size = _Tally(len(samples)), _Tally(len(samples))
    chosen = mapper(lambda task: choose(task[0].take(task[1][0]), plan, task[2]), tasks)
    for done, ((each, split, _), choice) in enumerate(zip(tasks, chosen, strict=True), start=1):
        if each is samples:
            choices.append(choice)
            for entry, classifier, features in _entries(samples, plan, choice, rng):
                tally.add(entry, split, held_out(classifier, features, samples.labels, split))
                if samples.lengths is not None and entry not in ("length", "selected_and_length"):
                    rest = without_size(features, samples.lengths, split)
                    tally_without_size.add(entry, split, held_out(classifier, rest, samples.labels, split))
        else:
            features = choice.features(choice.way, each.values)
            tally.add(
                "shuffled", split, held_out(CLASSIFIERS[plan.classifier](), features, each.labels, split)
            )
        progress("Choosing bands", done, len(tasks))
    resampled = []
    for done in range(1, RESAMPLES + 1):
        half = samples.take(half_of_the_shots(samples.labels, samples.shots, rng))
        resampled.append(propose(half, plan, (final.way.method,), final.way.bands, rng).get(final.way, []))
        progress("Resampling", done, RESAMPLES)
    folds = len(choices) // plan.repeats
    return Validation(final, tally.shares(), tally_without_size.shares(), folds, choices, resampled)


def without_size(features: Values, lengths: Values, split: RowSplit) -> Values:
    """What is left of each feature after a cubic in log length, fitted on the training rows."""
    train, size = split[0], np.log(lengths)
    size = size.clip(size[train].min(), size[train].max()) - size[train].mean()
    terms = np.vander(size, 4)
    return np.asarray(features - terms @ np.linalg.lstsq(terms[train], features[train])[0])


def _entries(
    samples: Samples, plan: Plan, choice: Choice, rng: np.random.Generator
) -> Iterator[tuple[Entry, BandClassifier, Values]]:
    values, classifier = samples.values, CLASSIFIERS[plan.classifier]()
    selected = choice.features(choice.way, values)
    yield "selected", classifier, selected
    if samples.published is not None:
        yield "published", classifier, samples.published
    apart = far_enough(samples.wavelengths_nm, plan.min_spacing_nm)
    for _ in range(_RANDOM_SETS):
        yield "random", classifier, values[:, spaced(rng.permutation(len(apart)), apart, choice.way.bands)]
    yield "all", classifier, values
    if isinstance(classifier, LDA):  # which overfits so many bands, and would be too easy to beat
        yield "all_shrunk", LDA("auto"), values
    if samples.lengths is not None:
        yield "length", classifier, samples.lengths[:, None]
        yield "selected_and_length", classifier, np.column_stack([selected, samples.lengths])
    for way in choice.sets:
        yield way, classifier, choice.features(way, values)


class _Tally:
    def __init__(self, rows: int) -> None:
        self._sums: dict[Entry, Values] = defaultdict(lambda: np.zeros((2, rows)))

    def add(self, entry: Entry, split: RowSplit, right: np.ndarray) -> None:
        self._sums[entry][:, split[1]] += [right, np.ones(len(right))]

    def shares(self) -> dict[Entry, Values]:
        """Spacing can stop a method short of a count in some folds. That way is then left out."""
        return {entry: right / tries for entry, (right, tries) in self._sums.items() if tries.all()}
