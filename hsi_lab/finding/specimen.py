"""An object on the tray: its outline and what is measured from it."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Outline: TypeAlias = NDArray[np.int32]
"""`(points, 2)` as (x, y): the centres of an object's outermost pixels."""

Kind: TypeAlias = Literal["larva", "clump", "other"]

# An outline runs through pixel centres, so it falls short of the true edge by this much over two sides.
_EDGE_PX = 1.0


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
    flags: tuple[str, ...] = ()

    @property
    def can_be_staged(self) -> bool:
        """Whether it is one larva, seen whole."""
        return self.kind == "larva" and "edge" not in self.flags


def measure(outline: Outline) -> Specimen | None:
    """Measure along the outline's principal axis; None if it encloses nothing."""
    moments = cv2.moments(outline)
    if moments["m00"] == 0:
        return None
    angle_rad = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
    length_px, width_px = np.ptp(outline @ np.array([[cosine, -sine], [sine, cosine]]), axis=0).tolist()
    return Specimen(
        outline=outline,
        x_px=moments["m10"] / moments["m00"],
        y_px=moments["m01"] / moments["m00"],
        angle_rad=angle_rad,
        length_px=length_px + _EDGE_PX,
        width_px=width_px + _EDGE_PX,
        area_px=moments["m00"] + cv2.arcLength(outline, closed=True) * _EDGE_PX / 2,
    )
