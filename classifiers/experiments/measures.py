"""The measures of a training that a plan's tables and figures can show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """How a measure is headed and printed. A value is multiplied by `scale`, so shares show as percent."""

    heading: str
    scale: float = 100
    decimals: int = 2
    compared: bool = False
    """Whether a table gives it Tukey letters."""

    def text(self, value: float) -> str:
        return f"{value * self.scale:,.{self.decimals}f}"


MEASURES = {
    "accuracy": Measure("Test accuracy (%)", compared=True),
    "class_accuracy": Measure("One-versus-rest accuracy (%)", compared=True),
    "precision": Measure("Precision (%)"),
    "sensitivity": Measure("Sensitivity (%)"),
    "specificity": Measure("Specificity (%)"),
    "f1": Measure("F1 (%)", compared=True),
    "testing_s": Measure("Testing time (s)", 1, 3, compared=True),
    "validation_accuracy": Measure("Validation accuracy (%)"),
    "validation_loss": Measure("Validation loss", 1, 3),
    "validation_f1": Measure("Validation F1 (%)"),
    "training_accuracy": Measure("Training accuracy (%)"),
    "training_loss": Measure("Training loss", 1, 3),
    "training_s": Measure("Training time (s)", 1, 1),
    "epochs": Measure("Epochs kept", 1, 0),
    "trained_parameters": Measure("Trained parameters", 1, 0),
}
"""Unless a name says otherwise, it is measured on the test shots. Class measures are means over classes."""
