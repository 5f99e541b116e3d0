"""Draw an experiment's charts, as SVG data URLs. Nothing here knows about plans."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from classifiers.bands.arrays import Values
from hsi_lab.documents.figures import WIDTH_IN, as_svg, new_panels
from hsi_lab.documents.palette import QUIET

_SINGLE_PANEL_WIDTH_IN = 7
_MAX_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class PanelValues:
    """A panel's `(rows, columns)` values."""

    title: str
    columns: Sequence[str]
    rows: Sequence[str]
    means: Values
    errors: Values


@as_svg
def bars(grids: Sequence[PanelValues], x_label: str, legend: str, y_label: str) -> Figure:
    """Draw a bar chart for each panel, with a colour for each row and standard errors where known."""
    figure, panels = _panels(len(grids), 3 if len(grids) % 3 == 0 else 2, 3.0, share_y=bool(y_label))
    for axes, grid in zip(panels, grids, strict=True):
        width = 0.8 / len(grid.rows)
        drawn = []
        for row, (means, errors) in enumerate(zip(grid.means, grid.errors, strict=True)):
            places = np.arange(len(grid.columns)) - 0.4 + (row + 0.5) * width
            drawn.append(axes.bar(places, means, width, yerr=None if np.isnan(errors).all() else errors))
        _name_columns(axes, grid.columns)
        axes.set(title=grid.title, xlabel=x_label, ylabel=y_label, axisbelow=True)
        axes.grid(axis="y")
    if len(grids[0].rows) > 1:
        figure.legend(drawn, grids[0].rows, title=legend, loc="outside right upper")
    return figure


@as_svg
def heat_maps(grids: Sequence[PanelValues], x_label: str, y_label: str, unit: str) -> Figure:
    """Draw a heat map for each panel, all on one scale of colour."""
    figure, panels = _panels(len(grids), 2 if len(grids) in (2, 4) else 3, 1.3 + 0.35 * len(grids[0].rows))
    known = np.concatenate([grid.means[~np.isnan(grid.means)] for grid in grids])
    scale = Normalize(*((known.min(), known.max()) if len(known) else (0, 1)))
    for axes, grid in zip(panels, grids, strict=True):
        image = _cells(axes, grid.means, grid.columns, grid.rows, scale, "{:.3g}")
        axes.set(title=grid.title, xlabel=x_label, ylabel=y_label)
    figure.colorbar(image, ax=panels, label=unit, aspect=30)
    return figure


@as_svg
def confusion(counts: Any, classes: Sequence[str]) -> Figure:
    """Draw a `(true, predicted)` confusion matrix."""
    side_in = min(2.8 + 0.3 * len(classes), WIDTH_IN)
    figure, [axes] = new_panels(width_in=side_in + 0.4, height_in=side_in - 0.4)
    _cells(axes, counts, classes, classes, Normalize(0, counts.max()), "{}")
    axes.set(xlabel="Predicted", ylabel="True")
    axes.tick_params(labelsize=min(9, 500 / len(classes)))
    return figure


@as_svg
def roc_curves(false_rates: Values, curves: Mapping[str, Values]) -> Figure:
    """Draw named ROC curves, given as true positive rates at `false_rates`."""
    figure, [axes] = new_panels(width_in=4.8, height_in=4.4)
    for name, true_rates in curves.items():
        axes.plot([0, *false_rates], [0, *true_rates], label=name)
    axes.plot([0, 1], [0, 1], ":", color=QUIET, label="Chance")
    axes.set(
        xlabel="Known specimens called unknown", ylabel="Unknown specimens called unknown", aspect="equal"
    )
    axes.legend(loc="lower right")
    return figure


@as_svg
def box_plots(groups: Mapping[str, Mapping[str, Values]]) -> Figure:
    """Draw a panel for each group, with a box of probabilities from 0 to 1 for each class."""
    figure, panels = _panels(len(groups), 3, 3.2, share_y=True)
    for axes, (title, boxes) in zip(panels, groups.items(), strict=True):
        axes.boxplot([100 * values for values in boxes.values()], positions=range(len(boxes)))
        _name_columns(axes, list(boxes))
        axes.set(title=title, ylabel="Probability of the true class (%)", ylim=(-2, 102))
    return figure


def _panels(count: int, per_row: int, height_in: float, share_y: bool = False) -> tuple[Figure, list[Any]]:
    width_in = WIDTH_IN if count > 1 else _SINGLE_PANEL_WIDTH_IN
    return new_panels(count, per_row=per_row, height_in=height_in, width_in=width_in, sharey=share_y)


def _name_columns(axes: Any, names: Sequence[str]) -> None:
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = sum(map(len, names)) > 24
    axes.set_xticks(range(len(names)), names, **(slanted if is_crowded else {}))


def _cells(
    axes: Any,
    values: Any,
    columns: Sequence[str],
    rows: Sequence[str],
    scale: Normalize,
    form: str,
) -> Any:
    """Draw a matrix as coloured cells, with their values unless there are too many."""
    image = axes.imshow(values, "Blues", scale, aspect="auto", interpolation="none")
    _name_columns(axes, columns)
    axes.set_yticks(range(len(rows)), rows)
    if len(columns) > _MAX_NUMBERED_CLASSES:
        return image
    for (row, column), value in np.ndenumerate(values):
        if not math.isnan(value):
            colour = "white" if image.norm(value) > 0.6 else "black"
            axes.text(column, row, form.format(value), ha="center", va="center", color=colour)
    return image
