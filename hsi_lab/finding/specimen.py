"""An object on the tray: its outline and what is measured from it."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from hsi_lab.finding.curl import arc_length_px

Outline: TypeAlias = NDArray[np.int32]
"""`(points, 2)` as (x, y): the centres of an object's outermost pixels."""

Kind: TypeAlias = Literal["larva", "clump", "other"]

DOUBTFUL = "doubtful"
"""The flag of a close call: it may be no larva, or not one but two."""

# An outline runs through pixel centres, so it falls short of the true edge by this much over two sides.
_EDGE_PX = 1.0
_SPAN_EDGE_PX = 0.7  # less, since the greatest span picks the two pixels that stand out most
_CURLED_FILL = 0.68
_CURLED_SHIFT_SHARE_OF_LENGTH = 0.022


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Specimen:
    """Positions and sizes are in pixels of the frame; x is the column."""

    outline: Outline
    x_px: float
    y_px: float
    angle_rad: float
    """Of the long axis, from the x axis towards the y axis."""
    length_px: float
    width_px: float
    area_px: float
    kind: Kind = "larva"
    count: int = 1
    chance: float = 1.0
    """How likely the finder thinks it that this is a specimen."""
    flags: tuple[str, ...] = ()
    """Any of "edge" (cut by the frame), "touching" (parted from a neighbour), "clump" and `DOUBTFUL`."""

    @property
    def can_be_staged(self) -> bool:
        """Whether it is one larva, seen whole."""
        return self.kind == "larva" and "edge" not in self.flags


def as_complex(points: np.ndarray) -> NDArray[np.complex128]:
    """Convert points, whose last axis is (x, y), to a list of x + iy."""
    return points.astype(np.float64, order="C").view(np.complex128).ravel()


def principal_axis(points: np.ndarray) -> tuple[float, complex, float]:
    """Give a polygon's area, its centre as x + iy, and the angle of its long axis."""
    moments = cv2.moments(points)
    area = moments["m00"]
    angle_rad = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    return area, complex(moments["m10"], moments["m01"]) / (area or 1), angle_rad


def measure(outline: Outline) -> Specimen | None:
    """Measure along the case, even a curled one; None if the outline encloses nothing."""
    straight = measure_span(outline)
    if straight is None or not _may_be_curled(straight):
        return straight
    if (arc_px := arc_length_px(outline, straight.angle_rad)) is None:
        return straight
    return replace(straight, length_px=max(arc_px + _EDGE_PX, straight.length_px))


def _may_be_curled(straight: Specimen) -> bool:
    """Tell cheaply whether it may be curled: a hollow side draws the hull's centre that way."""
    if straight.area_px > _CURLED_FILL * straight.length_px * straight.width_px:
        return False
    shift_px = principal_axis(cv2.convexHull(straight.outline))[1] - complex(straight.x_px, straight.y_px)
    return (
        abs((shift_px * cmath.rect(1, -straight.angle_rad)).imag)
        > _CURLED_SHIFT_SHARE_OF_LENGTH * straight.length_px
    )


def measure_span(outline: Outline) -> Specimen | None:
    """Measure the outline's greatest span, and its width across its principal axis; None if it is empty."""
    inner_area_px, centre, angle_rad = principal_axis(outline)
    if inner_area_px == 0:
        return None
    hull = as_complex(cv2.convexHull(outline))
    length_px = float(np.abs(hull - hull[:, None]).max())
    across_px = (hull * cmath.rect(1, -angle_rad)).imag
    width_px = float(across_px.max() - across_px.min())
    return Specimen(
        outline=outline,
        x_px=centre.real,
        y_px=centre.imag,
        angle_rad=angle_rad,
        length_px=length_px + _SPAN_EDGE_PX,
        width_px=width_px + _EDGE_PX,
        area_px=inner_area_px + cv2.arcLength(outline, closed=True) * _EDGE_PX / 2,
    )
