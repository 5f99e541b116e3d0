"""Draw the figures of a model's report, each with the table behind it."""

from collections.abc import Sequence
from dataclasses import astuple, fields
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from classifiers.history import Epoch
from classifiers.model import UNKNOWN
from hsi_lab.documents.figures import as_svg, learning_curves, new_panels
from hsi_lab.documents.palette import QUIET
from hsi_lab.learning.accuracy import Assessment, ConfidenceBin, confidence_bins

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CLASSES_NUMBERED = 25
_MOST_CHARACTERS_UPRIGHT = 7


class FigureWithTable(NamedTuple):
    """A figure, and the header and rows that it was drawn from."""

    svg_url: str
    rows: Sequence[Sequence[object]]


def figures_of(assessment: Assessment) -> dict[str, FigureWithTable]:
    """Return an assessment's figures, by the stem of their files' names."""
    classes, confusion = assessment.model.classes, assessment.metrics.confusion
    confusion_rows = [[name, *row] for name, row in zip(classes, confusion, strict=True)]
    bins = confidence_bins(assessment.specimens)
    figures = {
        "confusion": FigureWithTable(
            _confusion(classes, np.array(confusion)), [["label", *classes, UNKNOWN], *confusion_rows]
        ),
        "calibration": FigureWithTable(_calibration(bins), [ConfidenceBin._fields, *bins]),
    }
    if history := assessment.history:
        header = ["epoch", *(each.name for each in fields(Epoch)[1:])]
        figures["learning-curves"] = FigureWithTable(
            learning_curves(history), [header, *map(astuple, history)]
        )
    return figures


@as_svg
def _confusion(classes: Sequence[str], counts: np.ndarray) -> "Figure":
    side_in = min(2.2 + 0.4 * len(classes), 12)
    figure, [axes] = new_panels(height_in=side_in, width_in=side_in + 0.6)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.pcolormesh(
        *(np.arange(side + 1) - 0.5 for side in counts.shape[::-1]), shares, cmap="Blues", vmin=0, vmax=1
    )
    if len(classes) <= _MOST_CLASSES_NUMBERED:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
    rotation_deg = 90 if max(map(len, classes)) > _MOST_CHARACTERS_UPRIGHT else 0
    axes.set_xticks(range(len(classes) + 1), [*classes, UNKNOWN], rotation=rotation_deg)
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Predicted", ylabel="Labelled", aspect="equal")
    axes.invert_yaxis()
    return figure


@as_svg
def _calibration(bins: Sequence[ConfidenceBin]) -> "Figure":
    from matplotlib.ticker import PercentFormatter

    figure, [axes] = new_panels(height_in=3.4, width_in=3.8)
    axes.plot((0, 1), (0, 1), ":", color=QUIET)
    axes.plot([each.confidence for each in bins], [each.accuracy for each in bins], "o")
    for each in bins:
        place = (each.confidence, each.accuracy)
        axes.annotate(str(each.specimens), place, (0, 5), textcoords="offset points", ha="center")
    axes.set(xlabel="Confidence", ylabel="Right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure
