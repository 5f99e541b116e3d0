"""Draw the figures and pictures of reports, as data URLs.

Matplotlib is imported only when a figure is drawn, since a census shows pictures and needs none.
"""

import base64
import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import cv2
import numpy as np

from acquisition.cube import Floats
from classifiers.history import Epoch
from hsi_lab.crops import crop_as_rgb
from hsi_lab.documents.palette import QUIET, SERIES_COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")

WIDTH_IN = 9.5
_STYLE: Any = {
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={list(SERIES_COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, in whatever script a class is named
    "svg.hashsalt": "hsi-lab",
    "text.parse_math": False,
}


def as_svg(draw: Callable[Arguments, "Figure"]) -> Callable[Arguments, str]:
    """Make a function that returns a figure draw in the reports' style, and return an SVG data URL."""

    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        import matplotlib

        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a glyph that only the browser has; very long names
            return svg_url(draw(*arguments, **options))

    return drawn


def new_panels(
    count: int = 1, *, per_row: int = 1, height_in: float = 3.0, width_in: float = WIDTH_IN, **sharing: bool
) -> tuple["Figure", list["Axes"]]:
    """Return a new figure and its `count` panels, row by row.

    Parameters
    ----------
    height_in, width_in
        The height of each row and the width of the figure, in inches.
    sharing
        Matplotlib's `sharex` and `sharey`.
    """
    from matplotlib.figure import Figure

    rows = math.ceil(count / per_row)
    figure = Figure(figsize=(width_in, rows * height_in), layout="constrained")
    grid = figure.subplots(rows, min(count, per_row), squeeze=False, **sharing)  # type: ignore[call-overload]
    panels = grid.ravel().tolist()
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def learning_curves(history: Sequence[Epoch]) -> str:
    """Plot one training's loss and accuracy by epoch, as an SVG data URL."""
    return learning_curve_grid({"": {"": history}})


@as_svg
def learning_curve_grid(rows: Mapping[str, Mapping[str, Sequence[Epoch]]]) -> "Figure":
    """Plot loss and accuracy by epoch for several trainings.

    Parameters
    ----------
    rows
        By the title of a row of panels, the trainings drawn in it by name. A name has one colour throughout.
    """
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure, panels = new_panels(2 * len(rows), per_row=2, height_in=2.7)
    names = dict.fromkeys(name for histories in rows.values() for name in histories)
    colours = {name: f"C{index}" for index, name in enumerate(names)}
    for row, (title, histories) in enumerate(rows.items()):
        loss_axes, accuracy_axes = panels[2 * row : 2 * row + 2]
        for axes, measure in ((loss_axes, "loss"), (accuracy_axes, "accuracy")):
            for name, history in histories.items():
                numbers = [epoch.number for epoch in history]
                for attribute, style in ((measure, ".:"), (f"validation_{measure}", ".-")):
                    values = np.array([getattr(epoch, attribute) for epoch in history], np.float64)
                    axes.plot(numbers, values, style, color=colours[name], markersize=4)
            axes.set(title=title, xlabel="Epoch", ylabel=measure.capitalize())
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.grid()
        loss_axes.set_ylim(bottom=0)
        accuracy_axes.yaxis.set_major_formatter(PercentFormatter(1))
    key = {
        "Training (augmented)": Line2D([], [], color=QUIET, linestyle=":"),
        "Validation": Line2D([], [], color=QUIET),
    }
    if len(colours) > 1:
        key |= {name: Line2D([], [], color=colour) for name, colour in colours.items()}
    figure.legend(list(key.values()), list(key), loc="outside right upper")
    return figure


def svg_url(figure: "Figure") -> str:
    """Return a figure as an SVG data URL."""
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return _data_url("image/svg+xml", drawn.getvalue())


def crop_picture(crop: Floats, *, photo: bool = False) -> str:
    """Return a `(bands, rows, columns)` crop as a PNG data URL."""
    return picture_url(crop_as_rgb(crop, photo=photo))


def picture_url(rgb: np.ndarray) -> str:
    """Return an 8-bit `(rows, columns, 3)` RGB picture as a PNG data URL."""
    return _data_url("image/png", cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
