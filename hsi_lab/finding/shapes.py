"""Going between masks and outlines."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from hsi_lab.finding.specimen import Outline

Mask: TypeAlias = NDArray[np.uint8]
Corner: TypeAlias = tuple[int, int]
"""Where a patch starts, as (x, y)."""
Shape: TypeAlias = Sequence[Outline]
"""An outline, followed by those of its holes."""

_PIXEL_DIAGONAL = 1.4


def fill(shape: Shape, margin_px: int = 1) -> tuple[Mask, Corner]:
    """A patch that is 1 in the shape."""
    x, y, width, height = cv2.boundingRect(shape[0])
    left, top = x - margin_px, y - margin_px
    mask = np.zeros((height + 2 * margin_px, width + 2 * margin_px), np.uint8)
    cv2.fillPoly(mask, shape, 1, offset=(-left, -top))
    return mask, (left, top)


def part_of(patch: np.ndarray, origin: Corner, shape: tuple[int, ...], corner: Corner) -> np.ndarray:
    """The part at `corner` of a patch that starts at `origin`. Beyond the patch, its edge is repeated."""
    rows, columns = shape
    centre = corner[0] - origin[0] + (columns - 1) / 2, corner[1] - origin[1] + (rows - 1) / 2
    return cv2.getRectSubPix(patch, (columns, rows), centre)


def contours_of(mask: Mask, corner: Corner = (0, 0)) -> list[Outline]:
    """The outermost outlines in a mask, with every pixel along them."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=corner)
    return [np.asarray(contour[:, 0], np.int32) for contour in contours]


def shapes_of(mask: Mask, corner: Corner, shortest_px: float) -> list[Shape]:
    """Every shape that spans `shortest_px` or more, those in the holes of others too."""
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=corner)
    shapes: dict[int, list[Outline]] = {}
    parents = hierarchy[0, :, 3].tolist() if contours else []
    for index, (contour, parent) in enumerate(zip(contours, parents, strict=True)):
        if parent < 0:
            if 2 * cv2.minEnclosingCircle(contour)[1] + _PIXEL_DIAGONAL >= shortest_px:
                shapes[index] = [np.asarray(contour[:, 0], np.int32)]
        elif parent in shapes:
            shapes[parent].append(np.asarray(contour[:, 0], np.int32))
    return list(shapes.values())


def rectangle_around(points: np.ndarray) -> tuple[float, float]:
    """The width and length of the smallest rectangle that holds the points."""
    width_px, length_px = sorted(cv2.minAreaRect(points)[1])
    return width_px, length_px


@cache
def disc(radius_px: int) -> Mask:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2), np.uint8)


def grown(mask: Mask, kernel: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask, kernel), np.uint8)


def quantile(values: np.ndarray, share: float) -> float:
    """Several times faster than NumPy's, as it does not interpolate."""
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])
