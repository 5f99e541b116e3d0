"""The length of a curled case, along the arc that its midline follows."""

import cv2
import numpy as np
from numpy.typing import NDArray

_DRAWN_SPAN_PX = 96
_SLICES = 8
_REFITS = 3
_LEAST_TURN_RAD = 1.2
"""Lopsided leaf pieces bend the midline of a straight case by less."""
_LEAST_RADIUS_IN_WIDTHS = 1.0
_LEAST_LENGTH_IN_WIDTHS = 3.5
_MOST_WANDER_IN_WIDTHS = 0.1
_MIDLINE_IN_WIDTHS = 0.12


def arc_length_px(outline: NDArray[np.int32], angle_rad: float) -> float | None:
    """None unless the shape is a slim band that follows a circle well. `angle_rad` is its long axis."""
    zoom = _DRAWN_SPAN_PX / np.ptp(outline, axis=0).max()
    drawn = (outline - outline.min(axis=0)) * zoom
    mask = cv2.fillPoly(np.zeros((_DRAWN_SPAN_PX + 1,) * 2, np.uint8), [np.rint(drawn).astype(np.int32)], 1)
    rows, columns = mask.nonzero()
    body = columns + 1j * rows
    along = (body * np.exp(-1j * angle_rad)).real
    for _ in range(_REFITS):
        midline = _slice_centres(body, along)
        centre, radius = _circle_through(midline)
        outwards = (midline[len(midline) // 2] - centre).conjugate()
        along = np.angle((body - centre) * outwards)
    if np.ptp(along) < _LEAST_TURN_RAD:
        return None
    width = len(body) / (radius * np.ptp(along))
    # The corners of a blunt end reach further round than the midline does.
    on_midline = np.abs(np.abs(body - centre) - radius) < _MIDLINE_IN_WIDTHS * width
    length = radius * np.ptp(along[on_midline]) if on_midline.any() else 0
    follows = np.abs(midline - centre).std() < _MOST_WANDER_IN_WIDTHS * width
    slim = radius > _LEAST_RADIUS_IN_WIDTHS * width and length > _LEAST_LENGTH_IN_WIDTHS * width
    return float(length / zoom) if follows and slim else None


def _slice_centres(body: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Of slices of equal area, in order."""
    return np.array([part.mean() for part in np.array_split(body[along.argsort()], _SLICES)])


def _circle_through(points: np.ndarray) -> tuple[complex, float]:
    """The centre and radius, by least squares."""
    terms = np.column_stack([2 * points.real, 2 * points.imag, np.ones(len(points))])
    centre = complex(*np.linalg.lstsq(terms, np.abs(points) ** 2, rcond=None)[0][:2])
    return centre, float(np.abs(points - centre).mean())
