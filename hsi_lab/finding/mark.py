"""A dark object before it is known to be a larva, and what is measured to decide that."""

from dataclasses import dataclass

import cv2

from acquisition.cube import Floats
from hsi_lab.finding.shapes import Corner, Mask, Shape, fill, part_of, rectangle_around
from hsi_lab.finding.specimen import Outline, Specimen, measure_span


@dataclass(frozen=True, slots=True)
class Patch:
    """A part of the view, as the share of the paper's light that is missing."""

    darkness: Floats
    corner: Corner

    def under(self, mask: Mask, corner: Corner) -> Floats:
        """The darkness under a mask that starts at `corner`."""
        return part_of(self.darkness, self.corner, mask.shape, corner)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Mark:
    """A larva, several, a part of one, or none. Its outlines hold every pixel along them."""

    shape: Shape
    specimen: Specimen
    area_px: float
    """Without its holes."""
    thickness_px: float
    """The diameter of the largest circle inside it."""
    contrast: float
    """Its mean darkness."""
    solidity: float
    """The share of its convex hull that it fills."""
    patch: Patch
    touching: bool = False
    """Whether it was cut from a larger mark."""

    @property
    def outline(self) -> Outline:
        return self.shape[0]

    @property
    def length_px(self) -> float:
        return self.specimen.length_px

    @property
    def aspect(self) -> float:
        """Length over greatest width."""
        return self.specimen.length_px / self.specimen.width_px

    @property
    def slenderness(self) -> float:
        """Length over mean width: 1.3 for a disc, 3 to 6 for a case."""
        return self.specimen.length_px**2 / self.area_px

    @property
    def rectangle_fill(self) -> float:
        """The share of its enclosing rectangle that it covers: 0.79 for any ellipse."""
        width_px, length_px = rectangle_around(self.outline)
        return cv2.contourArea(self.outline) / max(width_px * length_px, 1)

    @property
    def stroke_length(self) -> float:
        """How many thicknesses long a line of its area is: 1 for a seed, 3 for a case, 8 for a letter S."""
        return self.area_px / self.thickness_px**2


def make_mark(shape: Shape, patch: Patch, *, touching: bool = False) -> Mark | None:
    """None if the shape encloses nothing."""
    if (specimen := measure_span(shape[0])) is None:
        return None
    mask, corner = fill(shape)
    area_px, hull = cv2.countNonZero(mask), cv2.convexHull(shape[0])
    return Mark(
        shape=shape,
        specimen=specimen,
        area_px=area_px,
        solidity=area_px / (cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2),
        thickness_px=2 * cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))[1],
        contrast=cv2.mean(patch.under(mask, corner), mask)[0],
        patch=patch,
        touching=touching,
    )
