"""Estimate how long trials will take, from the timings of their networks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from classifiers.experiments.trials import NetworkCost, Trial, TrialInputs


@dataclass(frozen=True)
class TimeEstimate:
    """A number of trainings, and the range of time that they may take.

    The shortest is with the earliest stop and the quickest winners, and the longest with neither.

    Examples
    --------
    >>> print(TimeEstimate(trainings=4, shortest_s=90, longest_s=600))
    90 s to 10 minutes
    """

    trainings: int = 0
    shortest_s: float = 0.0
    longest_s: float = 0.0

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        """Add up estimates."""
        rows = [(part.trainings, part.shortest_s, part.longest_s) for part in parts]
        return cls(*map(sum, zip(*rows, strict=True)))

    def __str__(self) -> str:
        least, its_unit = _duration(self.shortest_s)
        most, unit = _duration(self.longest_s)
        if its_unit != unit:
            return f"{least} {its_unit} to {most} {unit}"
        return f"about {most} {unit}" if least == most else f"{least} to {most} {unit}"


def estimate(trial: Trial, cost: NetworkCost, inputs: TrialInputs) -> TimeEstimate:
    """Estimate one trial's time from the cost of its network."""
    recipe = trial.recipe
    fold = inputs.folds[trial.fold]
    taught = trial.relabelled(inputs.data).labels >= 0
    training, validation = (int((side & taught).sum()) for side in (fold.training, fold.validation))
    copies = inputs.split.leak_copies if trial.leaky else 1
    epochs = recipe.epochs_for(training * copies)
    crops_per_epoch = training * (copies if trial.leaky else recipe.copies_per_epoch)

    def seconds(stop: int) -> float:
        trained = sum(recipe.trained_layers(cost.layers, epoch, epochs) for epoch in range(1, stop + 1))
        backward_s = max(cost.training_s - cost.frozen_s, 0) * trained / cost.layers
        steps_s = crops_per_epoch * (stop * cost.frozen_s + backward_s)
        scoring_s = stop * validation * cost.frozen_s + (~fold.training).sum() * cost.predicting_s
        return float(cost.setup_s + steps_s + copies * scoring_s)

    earliest = epochs if recipe.patience is None else min(recipe.patience + 1, epochs)
    return TimeEstimate(1, seconds(earliest), seconds(epochs))


def _duration(seconds: float) -> tuple[int, str]:
    """Return a time as a whole number and its unit."""
    for unit, size_s in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size_s:
            return round(seconds / size_s), unit
    return max(round(seconds), 1), "s"
