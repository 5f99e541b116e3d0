"""A training run's learning curve."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """Training figures are on augmented crops; validation figures are None where no shot was watched."""

    number: int
    loss: float
    accuracy: float
    validation_loss: float | None
    validation_accuracy: float | None

    def beats(self, other: "Epoch") -> bool:
        return (self.validation_accuracy or 0) > (other.validation_accuracy or 0)
