"""Drawing, as the data URLs of SVG files. Nothing here knows about plans."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeAlias

import matplotlib
import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from classifiers.experiments.statistics import Values
from classifiers.history import Epoch
from hsi_lab.documents.figures import svg_url

Histories: TypeAlias = dict[str, Sequence[Epoch]]
Arguments = ParamSpec("Arguments")

_WIDTH_IN = 10
_MAX_NUMBERED_CLASSES = 20
_STYLE: Any = {
    "axes.prop_cycle": cycler(
        color=["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#f0e442"]
    ),
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, in whatever script a class is named
    "svg.hashsalt": "hsi-lab",
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Grid:
    """A panel's `(rows, columns)` values."""

    title: str
    columns: Sequence[str]
    rows: Sequence[str]
    means: Values
    errors: Values


def _as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a glyph that only the browser has; very long names
            return svg_url(draw(*arguments, **options))

    return drawn


@_as_svg
def bars(grids: Sequence[Grid], x_label: str, legend: str, y_label: str) -> Figure:
    figure, panels = _panels(len(grids), 3 if len(grids) % 3 == 0 else 2, 3.0, share_y=bool(y_label))
    for axes, grid in zip(panels, grids, strict=True):
        width, drawn = 0.8 / len(grid.rows), []
        for row, (means, errors) in enumerate(zip(grid.means, grid.errors, strict=True)):
            places = np.arange(len(grid.columns)) - 0.4 + (row + 0.5) * width
            drawn.append(axes.bar(places, means, width, yerr=None if np.isnan(errors).all() else errors))
        _name_columns(axes, grid.columns)
        axes.set(title=grid.title, xlabel=x_label, ylabel=y_label, axisbelow=True)
        axes.grid(axis="y", alpha=0.25)
    if len(grids[0].rows) > 1:
        figure.legend(drawn, grids[0].rows, title=legend, loc="outside right upper")
    return figure


@_as_svg
def heat_maps(grids: Sequence[Grid], x_label: str, y_label: str, unit: str) -> Figure:
    """All on one scale of colour."""
    figure, panels = _panels(len(grids), 2 if len(grids) in (2, 4) else 3, 1.3 + 0.35 * len(grids[0].rows))
    known = np.concatenate([grid.means[~np.isnan(grid.means)] for grid in grids])
    scale = Normalize(*((known.min(), known.max()) if len(known) else (0, 1)))
    for axes, grid in zip(panels, grids, strict=True):
        image = _cells(axes, grid.means, grid.columns, grid.rows, scale, "{:.3g}")
        axes.set(title=grid.title, xlabel=x_label, ylabel=y_label)
    figure.colorbar(image, ax=panels, label=unit, aspect=30)
    return figure


@_as_svg
def confusion(counts: Any, classes: Sequence[str]) -> Figure:
    side_in = min(2.8 + 0.3 * len(classes), _WIDTH_IN)
    figure = Figure(figsize=(side_in + 0.4, side_in - 0.4), layout="constrained")
    axes = figure.subplots()
    _cells(axes, counts, classes, classes, Normalize(0, counts.max()), "{}")
    axes.set(xlabel="Predicted", ylabel="True")
    axes.tick_params(labelsize=min(9, 500 / len(classes)))
    return figure


@_as_svg
def learning_curves(rows: Mapping[str, Histories]) -> Figure:
    figure, panels = _panels(2 * len(rows), 2, 2.5)
    names = list(dict.fromkeys(name for histories in rows.values() for name in histories))
    lines = {}
    for at, (title, histories) in enumerate(rows.items()):
        for axes, measure, scale in ((panels[2 * at], "loss", 1), (panels[2 * at + 1], "accuracy", 100)):
            for name, history in histories.items():
                for prefix, style in (("", ":"), ("validation_", ".-")):
                    values = np.array([getattr(epoch, prefix + measure) for epoch in history], np.float64)
                    numbers = [epoch.number for epoch in history]
                    [lines[name]] = axes.plot(numbers, scale * values, style, color=f"C{names.index(name)}")
            axes.set(title=title, xlabel="Epoch", ylabel="Loss" if measure == "loss" else "Accuracy (%)")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.grid(alpha=0.25)
    if len(lines) > 1:
        figure.legend(lines.values(), lines.keys(), loc="outside right upper")
    return figure


@_as_svg
def roc_curves(false_rates: Values, curves: Mapping[str, Values]) -> Figure:
    figure = Figure(figsize=(4.8, 4.4), layout="constrained")
    axes = figure.subplots()
    for name, true_rates in curves.items():
        axes.plot([0, *false_rates], [0, *true_rates], label=name)
    axes.plot([0, 1], [0, 1], ":", color="grey", label="Chance")
    axes.set(
        xlabel="Known specimens called unknown", ylabel="Unknown specimens called unknown", aspect="equal"
    )
    axes.legend(loc="lower right")
    return figure


@_as_svg
def box_plots(groups: Mapping[str, Mapping[str, Values]]) -> Figure:
    figure, panels = _panels(len(groups), 3, 3.2, share_y=True)
    for axes, (title, boxes) in zip(panels, groups.items(), strict=True):
        axes.boxplot([100 * values for values in boxes.values()], positions=range(len(boxes)))
        _name_columns(axes, list(boxes))
        axes.set(title=title, ylabel="Probability of the true class (%)", ylim=(-2, 102))
    return figure


def _panels(count: int, per_row: int, height_in: float, share_y: bool = False) -> tuple[Figure, list[Any]]:
    columns, rows = min(count, per_row), math.ceil(count / per_row)
    figure = Figure(figsize=(_WIDTH_IN if columns > 1 else 7, rows * height_in), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=share_y, squeeze=False).ravel().tolist()
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _name_columns(axes: Any, names: Sequence[str]) -> None:
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **slanted if sum(map(len, names)) > 24 else {})


def _cells(
    axes: Any,
    values: Any,
    columns: Sequence[str],
    rows: Sequence[str],
    scale: Normalize,
    form: str,
) -> Any:
    image = axes.imshow(values, "Blues", scale, aspect="auto", interpolation="none")
    _name_columns(axes, columns)
    axes.set_yticks(range(len(rows)), rows)
    for (row, column), value in np.ndenumerate(values) if len(columns) <= _MAX_NUMBERED_CLASSES else ():
        if not math.isnan(value):
            colour = "white" if image.norm(value) > 0.6 else "black"
            axes.text(column, row, form.format(value), ha="center", va="center", color=colour)
    return image
