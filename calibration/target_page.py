"""The scale target as a page to print."""

from typing import IO

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from calibration.target import Mat, marker_dictionary

PAGE_MM = (210, 297)
PNG_PX_PER_MM = 10
_MM_PER_INCH = 25.4
_CHECK_BAR_MM = 100


def write_page(mat: Mat, file: IO[bytes], image_format: str) -> None:
    """Draw an A4 page as ``pdf`` or ``png``."""
    width_mm, height_mm = PAGE_MM
    figure = Figure(figsize=(width_mm / _MM_PER_INCH, height_mm / _MM_PER_INCH))
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(-width_mm / 2, width_mm / 2), ylim=(height_mm / 2, -height_mm / 2)
    )
    axes.set_axis_off()
    cells = marker_dictionary().markerSize + 2
    unit_square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    for marker in range(len(mat.centres_mm)):
        black = cv2.aruco.generateImageMarker(marker_dictionary(), mat.first_id + marker, cells) == 0
        squares = (np.argwhere(black)[:, None, ::-1] + unit_square) * mat.marker_mm / cells
        # One path, since separate squares would print with hairlines between them.
        outline = Path.make_compound_path_from_polys(squares + mat.marker_corners_mm(marker)[0])
        axes.add_patch(PathPatch(outline, facecolor="black", linewidth=0, snap=False))
    top_mm, half_mm = mat.caption_mm[1], _CHECK_BAR_MM / 2
    axes.plot(
        [-half_mm, -half_mm, half_mm, half_mm], np.add(top_mm, [3, 5, 5, 3]), color="0.3", linewidth=0.6
    )
    caption = (
        f"hsi-lab scale target. Print at 100% (actual size): this line must measure {_CHECK_BAR_MM} mm.\n"
        "Keep the page flat, lay the larvae between the squares, and keep the squares in view."
    )
    axes.text(0, top_mm + 8, caption, ha="center", va="top", size=7, color="0.3", linespacing=1.6)
    figure.savefig(file, format=image_format, dpi=PNG_PX_PER_MM * _MM_PER_INCH)
