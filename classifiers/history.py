"""A training run's learning curve, and what it decides."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """Training figures are on augmented crops; validation figures are None where no shot was watched."""

    number: int
    loss: float
    accuracy: float
    validation_loss: float | None
    validation_accuracy: float | None

    def merit(self, by: str) -> float:
        """Higher is better. With no shots watched, the training figures stand in."""
        if by == "loss":
            return -(self.loss if self.validation_loss is None else self.validation_loss)
        return self.accuracy if self.validation_accuracy is None else self.validation_accuracy


def best_epoch(history: Sequence[Epoch], by: str) -> Epoch:
    """Return the first of the epochs with the best loss or accuracy."""
    return max(history, key=lambda epoch: epoch.merit(by))


def plateaus(history: Sequence[Epoch], length: int) -> int:
    """Count how often accuracy has gone `length` epochs without a new best."""
    count, waited, best = 0, 0, -1.0
    for epoch in history:
        waited = 0 if epoch.merit("accuracy") > best else waited + 1
        best = max(best, epoch.merit("accuracy"))
        if waited == length:
            count, waited = count + 1, 0
    return count
