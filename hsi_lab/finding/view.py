"""The part of a frame that is searched, at a bounded size and with its noise tamed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from acquisition.cube import Floats
from hsi_lab.finding.shapes import contours_of, fill, quantile
from hsi_lab.finding.specimen import Outline

_LARGEST_SIDE_PX = 2000
_COARSEST_MM_PER_PX = 0.12
_REGION_MARGIN_SHARE = 0.2
_NOISE_TO_SMOOTH = 0.025
_BLACK_SHARE_OF_BRIGHTEST = 0.25


@dataclass(frozen=True, kw_only=True)
class View:
    """Positions and sizes are in the view's own pixels, each of which is `zoom` pixels of the frame."""

    planes: Floats
    corner: tuple[int, int]
    """Where the view starts in the frame, as (x, y)."""
    zoom: int
    mm_per_px: float | None
    noise: float
    """The spread between neighbouring pixels before any smoothing, as a share of their level."""
    region: Outline | None
    ignored: list[Outline]

    @property
    def side_px(self) -> float:
        """The side of a square of the view's area."""
        return math.sqrt(self.planes.size / len(self.planes))

    def is_at_edge(self, outline: Outline) -> bool:
        x, y, width, height = cv2.boundingRect(outline)
        rows, columns = self.planes.shape[1:]
        return x <= 0 or y <= 0 or x + width >= columns or y + height >= rows

    def wants(self, x_px: float, y_px: float) -> bool:
        """Whether a point lies in the region of interest, and in nothing that is ignored."""
        inside = [cv2.pointPolygonTest(area, (x_px, y_px), False) >= 0 for area in self.ignored]
        return not any(inside) and (
            self.region is None or cv2.pointPolygonTest(self.region, (x_px, y_px), False) >= 0
        )

    def in_frame(self, outline: Outline) -> Outline:
        """An outline in the frame's pixels, by its corners alone."""
        if self.zoom > 1:
            # Traced again, since an outline runs through the centres of the frame's pixels.
            mask, corner = fill([outline])
            enlarged = cv2.resize(mask * np.uint8(255), None, fx=self.zoom, fy=self.zoom) > 127
            outline = max(contours_of(enlarged.view(np.uint8)), key=len) + np.multiply(corner, self.zoom)
        return np.add(cv2.approxPolyDP(outline, 0.1, closed=True)[:, 0], self.corner, dtype=np.int32)

    def negative(self, brightest: float) -> "View":
        """Pale things on a dark ground, as dark things on a pale one.

        A reciprocal keeps uneven light a factor. Its offset stops the noise in black from dominating.
        """
        black = np.float32(_BLACK_SHARE_OF_BRIGHTEST * brightest)
        planes = np.maximum(self.planes, 0)
        planes += black
        np.divide(black, planes, out=planes)
        planes, noise = _tamed(planes)
        return replace(self, planes=planes, noise=noise)


def open_view(
    planes: Floats, mm_per_px: float | None, region: Outline | None, ignore: Sequence[Outline]
) -> View | None:
    """None if the region lies outside the frame."""
    left = top = 0
    if region is not None:
        x, y, width, height = cv2.boundingRect(np.asarray(region, np.int32))
        # The margin keeps whole a larva that lies across the region's border.
        margin = round(_REGION_MARGIN_SHARE * max(width, height))
        left, top = max(x - margin, 0), max(y - margin, 0)
        planes = planes[:, top : max(y + height + margin, 0), left : max(x + width + margin, 0)]
    rows, columns = planes.shape[1:]
    zoom = math.ceil(math.sqrt(rows * columns) / _LARGEST_SIDE_PX)
    if mm_per_px is not None:
        zoom = min(zoom, max(int(_COARSEST_MM_PER_PX / mm_per_px), 1))
    if min(rows, columns) <= 2 * zoom:
        return None
    if zoom > 1:
        whole = planes[:, : rows - rows % zoom, : columns - columns % zoom]
        size = (columns // zoom, rows // zoom)
        planes = np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in whole])

    def in_view(outline: Outline) -> Outline:
        return ((np.asarray(outline, np.int32) - (left, top)) // zoom).astype(np.int32)

    planes, noise = _tamed(planes)
    return View(
        planes=planes,
        corner=(left, top),
        zoom=zoom,
        mm_per_px=mm_per_px and mm_per_px * zoom,
        noise=noise,
        region=None if region is None else in_view(region),
        ignored=[in_view(outline) for outline in ignore],
    )


def _tamed(planes: Floats) -> tuple[Floats, float]:
    """The planes, smoothed if they are noisy; and their noise."""
    stride = max(round(math.sqrt(planes[0].size) / 32), 1)
    here, beside = planes[:, ::stride, :-2:stride], planes[:, ::stride, 2::stride]
    level = quantile(here, 0.75)
    # The median difference of two normal samples is about their spread.
    noise = quantile(np.abs(here - beside), 0.5) / level if level > 0 else math.inf
    if noise > _NOISE_TO_SMOOTH:
        sigma_px = 0.5 + 6 * min(noise, 0.15)
        planes = np.stack([cv2.GaussianBlur(plane, (5, 5), sigma_px) for plane in planes])
    return planes, noise
