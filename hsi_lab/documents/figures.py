"""The pictures inside a report, as data URLs."""

import base64
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from acquisition.cube import Floats
from classifiers.history import Epoch
from hsi_lab.crops import crop_as_rgb

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def learning_curves(history: Sequence[Epoch]) -> str:
    """Loss and accuracy by epoch."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(9, 3), layout="constrained")
    loss_axes, accuracy_axes = figure.subplots(1, 2)
    numbers = [epoch.number for epoch in history]
    for axes, measure in ((loss_axes, "loss"), (accuracy_axes, "accuracy")):
        for prefix, label, colour in (
            ("", "Training (augmented)", "#0072b2"),
            ("validation_", "Validation", "#d55e00"),
        ):
            axes.plot(
                numbers,
                [getattr(epoch, prefix + measure) for epoch in history],
                ".-",
                color=colour,
                label=label,
            )
        axes.set(xlabel="Epoch", ylabel=measure.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    loss_axes.set_ylim(bottom=0)
    accuracy_axes.yaxis.set_major_formatter(PercentFormatter(1))
    accuracy_axes.legend(frameon=False)
    return svg_url(figure)


def svg_url(figure: "Figure") -> str:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return _data_url("image/svg+xml", drawn.getvalue())


def crop_picture(crop: Floats, *, photo: bool = False) -> str:
    return picture_url(crop_as_rgb(crop, photo=photo))


def picture_url(rgb: np.ndarray) -> str:
    return _data_url("image/png", cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
