"""A model's input: each larva at a known scale and alone on clean paper, or a whole picture."""

import cmath
import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.planes import Planes
from calibration.quality import sample
from classifiers.card import Window
from hsi_lab.finding.specimen import Specimen, as_complex

_RIM_MM = 0.2  # keeps the case's blurred edge
_NEIGHBOUR_SHARE_OF_DARKNESS = 0.65
_GROUND_QUANTILE = 0.7
_GROUND_STEP = 3  # pixels between samples of the ground
_PAPER_QUANTILE = 0.97
_LEAF_TINT = 1.5  # one band against another, beside paper; the blue of an open shade is less


def cut_crops(planes: Planes, specimens: Sequence[Specimen], window: Window, mm_per_px: float) -> Floats:
    """Cut `(specimens, bands, height, width)` crops, relative to the paper around each.

    All that lies outside a specimen's outline becomes 1, so neither a neighbour nor the tray is learnt.
    A specimen on a leaf is given as it would look on the paper that shows elsewhere in the frame.
    """
    crops = np.empty((len(specimens), len(planes), window.height_px, window.width_px), np.float32)
    if not specimens:
        return crops
    paper = _quantile(sample(planes)[:, ::3, ::3].reshape(len(planes), -1), _PAPER_QUANTILE)
    for crop, specimen in zip(crops, specimens, strict=True):
        darkness, corner = _isolate(planes, specimen, paper, math.ceil(_RIM_MM / mm_per_px))
        zoom = window.mm_per_px_for(specimen.length_px * mm_per_px, specimen.width_px * mm_per_px) / mm_per_px
        transform = _crop_to_patch(specimen, corner, window, zoom)
        for plane, patch in zip(crop, darkness, strict=True):
            # Sampling a finer frame without this would turn its texture into noise.
            smooth = cv2.GaussianBlur(patch, (0, 0), 0.4 * math.sqrt(zoom**2 - 1)) if zoom > 1.3 else patch
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            np.subtract(1, cv2.warpAffine(smooth, transform, plane.shape[::-1], flags=flags), out=plane)
    return crops


def resize_whole(planes: Floats, window: Window, *, in_counts: bool) -> Floats:
    """Resize to `(1, bands, height, width)`. Counts depend on the exposure, so the brightest becomes 1."""
    size_px = (window.width_px, window.height_px)
    shrinks = planes[0].size > math.prod(size_px)
    interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    resized = np.array([[cv2.resize(plane, size_px, interpolation=interpolation) for plane in planes]])
    return resized / np.float32(np.percentile(resized, 99) or 1) if in_counts else resized


def crop_as_rgb(crop: Floats, *, photo: bool) -> np.ndarray:
    """Give a crop to look at, in 8 bits: in colour if it is a photo's, else grey."""
    planes = crop.clip(0, 1) if photo else [np.sqrt(crop.mean(axis=0).clip(0, 1))] * 3
    return cv2.convertScaleAbs(np.dstack(list(planes)), alpha=255)


def _isolate(
    planes: Planes, specimen: Specimen, paper: Floats, rim_px: int
) -> tuple[Floats, tuple[int, int]]:
    """Give how much darker than paper the specimen's box is, 0 outside its outline; and the box's corner."""
    x, y, width, height = cv2.boundingRect(specimen.outline)
    pad = 2 * rim_px + 1
    left, top = max(x - pad, 0), max(y - pad, 0)
    patch = np.ascontiguousarray(planes[:, top : y + height + pad, left : x + width + pad])
    body = np.zeros(patch.shape[1:], np.uint8)
    cv2.drawContours(body, [specimen.outline], 0, 1, cv2.FILLED, offset=(-left, -top))
    mask = cv2.dilate(body, _disc(2 * rim_px + 1))
    # Shadows and neighbours darken a part of the ground, so its level is a high one.
    pixels, outside = patch.reshape(len(patch), -1), np.flatnonzero(mask == 0)[::_GROUND_STEP]
    ground = _quantile(pixels.take(outside, axis=1) if outside.size else pixels, _GROUND_QUANTILE)
    tints = (ground / paper).tolist()
    if max(tints) > _LEAF_TINT * min(tints):
        return (1 - patch / paper[:, None, None]).clip(-0.5, 1) * body, (left, top)
    darkness = (1 - patch / ground[:, None, None]).clip(-0.5, 1)
    # Whatever is nearly as dark as the body beyond its rim is a neighbour, listed or not, and so is the
    # stretch of rim that leads to it.
    darkest = darkness.max(axis=0)
    foreign = (darkest > _NEIGHBOUR_SHARE_OF_DARKNESS * cv2.mean(darkest, body)[0]) > mask
    if foreign.any():
        mask[cv2.dilate(foreign.view(np.uint8), _disc(pad + 1)) > body] = 0
    return darkness * mask, (left, top)


@cache
def _disc(diameter_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter_px, diameter_px))


def _quantile(values: Floats, share: float) -> Floats:
    """Give a positive level for each row of `(bands, pixels)`. NumPy's own is slow on so few."""
    rank = int(share * values.shape[1])
    return np.maximum(np.partition(values, rank)[:, rank], 1e-30)


def _crop_to_patch(specimen: Specimen, corner: tuple[int, int], window: Window, zoom: float) -> np.ndarray:
    angle_rad = specimen.angle_rad if window.aligned else 0.0
    heading = cmath.rect(1, angle_rad)
    turned = as_complex(specimen.outline) / heading
    # Centred between its ends: a cone's centre of area lies near the mouth, which would cut off the tail.
    along, across = ((axis.min() + axis.max()) / 2 for axis in (turned.real, turned.imag))
    if "touching" in specimen.flags:  # a stub of its neighbour may stand out from its flank
        across = (complex(specimen.x_px, specimen.y_px) / heading).imag
    step = zoom * heading
    to_middle = step * complex(window.width_px - 1, window.height_px - 1) / 2
    origin = complex(along, across) * heading - complex(*corner) - to_middle
    return np.array([(step.real, -step.imag, origin.real), (step.imag, step.real, origin.imag)])
