"""The part of a frame that is searched, and its picture at any zoom."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.planes import Planes, cropped, halved, resized
from calibration.quality import sample
from hsi_lab.finding.specimen import Outline

DARK_LEVEL = 0.03
"""As a share of white. Added to levels before they are divided, it keeps noise in the dark from counting."""
_MARGIN_SHARE = 0.06  # of the frame's side, so that a larva on a region's border is seen whole
_LEAST_SIDE_PX = 8


class View:
    """A frame cut to the box around a region.

    Attributes
    ----------
    planes
        `(bands, rows, columns)`. Three bands are taken for blue, green and red; any other number, for grey.
    corner_px
        Where its top left pixel lies in the frame, as (x, y).
    white
        The level of its brightest parts, in the planes' unit.
    """

    def __init__(
        self,
        planes: Planes,
        region: Outline | None = None,
        ignore: Sequence[Outline] = (),
        *,
        margin_share: float = _MARGIN_SHARE,
    ) -> None:
        self.frame_shape = planes.shape[1:]
        self._region, self._ignore = region, ignore
        left = top = 0
        if region is not None:
            margin_px = round(margin_share * min(self.frame_shape))
            left, top = (region.min(axis=0) - margin_px).clip(0).tolist()
            right, bottom = (region.max(axis=0) + margin_px).clip(0).tolist()
            planes = cropped(planes, slice(top, bottom + 1), slice(left, right + 1))
        self.planes, self.corner_px = planes, np.array([left, top])
        self.shape = planes.shape[1:]
        self.white = self.ground_level = 0.0
        if min(self.shape) >= _LEAST_SIDE_PX:
            levels = np.sort(sample(planes).max(axis=0), axis=None)
            self.ground_level, self.white = (
                float(levels[len(levels) // 2]),
                float(levels[-1 - len(levels) // 2000]),
            )
        self._halvings = [planes]

    def picture(self, zoom: float) -> Floats:
        """Resize the view for the finder: `(1 or 3, rows, columns)`, red first, with white near 1."""
        size_px = (max(round(self.shape[1] * zoom), 1), max(round(self.shape[0] * zoom), 1))
        return self._shown(self._reduced_for(zoom)[0], size_px, zoom)

    def close_up(self, x_px: float, y_px: float, zoom: float, side_px: int) -> Floats:
        """Give the square of `picture(zoom)` around a point of the frame, with the view's edge repeated."""
        planes, step_px = self._reduced_for(zoom)
        reach = round(side_px / (2 * zoom * step_px))
        rows, columns = (
            (round((place_px - corner_px + 0.5) / step_px) + np.arange(-reach, reach)).clip(0, side - 1)
            for place_px, corner_px, side in zip(
                (y_px, x_px), self.corner_px[::-1], planes.shape[1:], strict=True
            )
        )
        return self._shown(np.ascontiguousarray(planes[:, rows[:, None], columns]), (side_px, side_px), zoom)

    def wanted(self, shape: Sequence[int]) -> NDArray[np.uint8]:
        """Draw a mask of this shape that is 1 inside the region and outside all that is ignored."""
        zoom = np.divide(shape, self.shape)[::-1]
        mask = np.full(shape, self._region is None, np.uint8)
        polygons = [] if self._region is None else [(self._region, 1)]
        for polygon, value in (*polygons, *((each, 0) for each in self._ignore)):
            cv2.fillPoly(mask, [np.rint((polygon - self.corner_px) * zoom).astype(np.int32)], value)
        return mask

    def wants(self, x_px: float, y_px: float) -> bool:
        """Tell whether a point of the frame lies inside the region and outside all that is ignored."""
        is_inside = self._region is None or holds(self._region, x_px, y_px)
        return is_inside and not any(holds(polygon, x_px, y_px) for polygon in self._ignore)

    def _reduced_for(self, zoom: float) -> tuple[Planes, int]:
        """Halve the planes to under twice the size that a zoom asks. Give their pixel's size too."""
        # OpenCV averages areas quickly only when it halves. The last step, by under 2, needs no averaging.
        halvings = max(int(math.log2(1.15 / zoom)), 0)
        while len(self._halvings) <= halvings:
            self._halvings.append(halved(self._halvings[-1]))
        return self._halvings[halvings], 2**halvings

    def _shown(self, planes: Planes, size_px: tuple[int, int], zoom: float) -> Floats:
        if len(planes) == 3:
            planes, white = planes[::-1], self.white
        else:
            planes, white = np.asarray(planes).sum(axis=0, keepdims=True), self.white * len(planes)
        picture = np.asarray(resized(planes, size_px, cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_LINEAR))
        picture *= 1 / white
        return picture.clip(0, 1.5, out=picture)


def as_rgb(picture: Floats) -> NDArray[np.uint8]:
    """Convert a view's picture to 8-bit `(rows, columns, 3)`, red first."""
    channels = np.broadcast_to(picture, (3, *picture.shape[1:]))
    return np.asarray(cv2.convertScaleAbs(np.dstack(list(channels)), alpha=255), np.uint8)


def holds(polygon: Outline, x_px: float, y_px: float) -> bool:
    """Tell whether a point lies in a polygon, or on its edge."""
    return cv2.pointPolygonTest(polygon, (x_px, y_px), measureDist=False) >= 0
