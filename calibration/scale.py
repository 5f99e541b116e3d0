"""Pixels to millimetres."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.errors import UsageError

MM_PER_PX_RANGE = (0.001, 2.0)
_SHORTEST_BASELINE_PX = 100  # a pixel's error at either end is then within 1%


@dataclass(frozen=True)
class Scale:
    """The size of a pixel, and where that figure came from."""

    mm_per_px: float
    source: str
    """``option``, ``target``, ``file`` or ``calibration N``."""
    homography: tuple[float, ...] | None = None
    """From pixels to millimetres on the tray, row by row, for a picture taken at a slant."""

    def flatten(self, points_px: np.ndarray) -> np.ndarray:
        """Move `(points, 2)` to where they would lie in a picture from straight above at `mm_per_px`."""
        if self.homography is None:
            return points_px
        points_mm = cv2.perspectiveTransform(
            points_px[None].astype(np.float64), np.reshape(self.homography, (3, 3))
        )
        return np.asarray(points_mm[0] / self.mm_per_px)


def check_mm_per_px(mm_per_px: float) -> float:
    """Return a scale, or raise `UsageError` if no camera over a tray could have it."""
    finest, coarsest = MM_PER_PX_RANGE
    if not finest <= mm_per_px <= coarsest:
        raise UsageError(
            f"A scale of {mm_per_px:g} mm per pixel cannot be right. It must be {finest:g} to {coarsest:g}; "
            "a 140 mm view across 1000 pixels is 0.14."
        )
    return mm_per_px


def mm_per_px_between(start_px: tuple[float, float], end_px: tuple[float, float], length_mm: float) -> float:
    """Compute the scale from two (x, y) points a known length apart, such as two marks on a ruler.

    >>> mm_per_px_between((100, 100), (400, 500), 70)
    0.14
    """
    baseline_px = math.dist(start_px, end_px)
    if not baseline_px >= _SHORTEST_BASELINE_PX:
        raise UsageError(
            f"The two points are {baseline_px:.0f} pixels apart, too close for a scale within 1%. "
            f"Choose two at least {_SHORTEST_BASELINE_PX} pixels apart."
        )
    return check_mm_per_px(length_mm / baseline_px)
