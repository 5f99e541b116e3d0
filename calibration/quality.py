"""Measures of a shot's quality: saturation, noise, blur and missing pixels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.planes import Planes
from acquisition.storage import SENSOR_CEILINGS

_SAMPLES_PER_SIDE = 100
_CEILING_REACH = 0.06  # a sensor may stop short of its bit depth, or have its dark level taken off
_NEIGHBOURHOOD_PX = (5, 5)


def sample(planes: Planes) -> Floats:
    """Take an even grid of about 10,000 pixels from each plane, which is enough for any share or level."""
    row_step, column_step = (max(length // _SAMPLES_PER_SIDE, 1) for length in planes.shape[-2:])
    return np.asarray(planes[..., ::row_step, ::column_step])


def saturated_share(planes: Floats, value_per_count: float) -> float:
    """Measure the saturated share of the worst of some `(bands, rows, columns)` planes."""
    mask = saturated(sample(planes), value_per_count)
    return 0.0 if mask is None else float(mask.mean(axis=(1, 2)).max())


def saturated(planes: Floats, value_per_count: float) -> np.ndarray | None:
    """Mark the values that are at the sensor's ceiling.

    Parameters
    ----------
    planes
        Stored values, with the file's scale factor applied.
    value_per_count
        What one of the sensor's counts is worth in them.

    Returns
    -------
    np.ndarray or None
        A mask of their shape; None if nothing is saturated.
    """
    top = float(np.fmax.reduce(planes, axis=None))
    counts = top / value_per_count
    reach = _CEILING_REACH if value_per_count == 1 else 0
    at_ceiling = abs(counts - 255) < 0.5 or any(
        (1 - reach) * most - 0.5 < counts < most + 0.5 for most in SENSOR_CEILINGS
    )
    return np.equal(planes, top) if at_ceiling else None


def sharpness(plane: Planes) -> float:
    """Measure focus, as the steepest steps between neighbours over the brightest level."""
    lines = plane[:: max(len(plane) // 250, 1)]
    steps = np.abs(lines[:, 1:] - lines[:, :-1]).ravel()
    few = max(steps.size // 2000, 1)
    return float(np.partition(steps, -few)[-few:].mean() / max(sample(plane).max(), 1e-30))


def noise_level(plane: Planes) -> float:
    """Estimate the standard deviation of the noise on plain ground, in the plane's units."""
    # Two pixels apart, since interpolation and demosaicing tie direct neighbours together.
    rows, columns = plane.shape
    lines = plane[:: max(rows // _SAMPLES_PER_SIDE, 1)]
    step = max((columns - 2) // _SAMPLES_PER_SIDE, 1)
    steps = np.abs(lines[:, 2::step] - lines[:, :-2:step]).ravel()
    # The largest tenth is edges. The rest of a difference of two normal values averages 0.93 spreads.
    kept = int(0.9 * steps.size)
    return float(np.partition(steps, kept)[:kept].mean()) / 0.93


def edge_contrast_and_blur(plane: Planes, outlines: Sequence[np.ndarray]) -> tuple[float, float]:
    """Measure the edges of some objects.

    Parameters
    ----------
    plane
        `(rows, columns)`.
    outlines
        Each `(points, 2)`, as x and y.

    Returns
    -------
    contrast
        The typical height of the edges, in the plane's units.
    blur_px
        The sigma of the Gaussian blur that would give their slope.
    """
    contrasts, blurs_px = [], []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        pad = max(min(width, height) // 2, 4)
        left, top = max(x - pad, 0), max(y - pad, 0)
        patch = plane[top : y + height + pad, left : x + width + pad]
        along = outline[:, 1] - top, outline[:, 0] - left
        slope = np.hypot(*(cv2.Sobel(patch, -1, dx, 1 - dx, scale=1 / 8)[along] for dx in (0, 1)))
        body = patch[tuple((axis + 2 * int(axis.mean())) // 3 for axis in along)]
        contrast = abs(_median(patch[::2, ::2]) - _median(body))  # most of the patch is ground
        contrasts.append(contrast)
        # Its sharper edges show the optics; the others are softened by shadows and rounded flanks.
        steep = float(np.sort(slope)[len(slope) * 4 // 5])
        blurs_px.append(contrast / (math.sqrt(2 * math.pi) * max(steep, 1e-30)))
    return _median(np.array(contrasts)), _median(np.array(blurs_px))


def ends_blank(planes: Floats) -> bool:
    """Tell whether the data starts with values and a plane ends in zeros, as in a file still being copied."""
    last_rows = planes[:, -max(planes.shape[1] * 3 // 100, 1) :]
    return bool(planes[:, 0].any()) and any(not rows[-1].any() and not rows.any() for rows in last_rows)


def _median(values: np.ndarray) -> float:
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def fill_gaps(planes: Floats) -> tuple[int, float]:
    """Fill NaN and infinite pixels in place from their neighbours.

    Returns
    -------
    masked_px
        How many there were, in the worst of the `(bands, rows, columns)` planes.
    unseen_share
        The share of that plane which was too far from any neighbour, and was given the median.
    """
    masked_px, unseen_share = 0, 0.0
    for plane in planes:
        if np.isfinite(cv2.sumElems(plane)[0]):
            continue
        known = np.isfinite(plane)
        masked_px = max(masked_px, known.size - int(np.count_nonzero(known)))
        plane[~known] = 0
        neighbours = cv2.boxFilter(known.astype(np.float32), -1, _NEIGHBOURHOOD_PX, normalize=False)
        total = cv2.boxFilter(plane, -1, _NEIGHBOURHOOD_PX, normalize=False)
        np.divide(total, neighbours, out=plane, where=~known & (neighbours > 0.5))
        unseen = neighbours < 0.5
        if unseen.any() and known.any():
            plane[unseen] = np.median(plane[known])
        unseen_share = max(unseen_share, float(unseen.mean()))
    return masked_px, unseen_share
