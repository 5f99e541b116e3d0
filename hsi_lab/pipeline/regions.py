"""Masks of outlines, and the mean spectra of numbered regions of a cube."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube
from hsi_lab.finding.specimen import Outline


def outline_mask(
    outline: Outline, shape: Sequence[int], margin_px: int = 0
) -> tuple[tuple[slice, slice], np.ndarray]:
    """Fill an outline, within its bounding box and a margin, in an image of `shape`.

    Returns
    -------
    box : tuple of slice
        The rows and columns of the image that the mask covers.
    mask : numpy.ndarray
        1 inside the outline and 0 outside, as uint8.
    """
    left, top = (outline.min(axis=0) - margin_px).clip(0).tolist()
    right, bottom = np.minimum(outline.max(axis=0) + margin_px + 1, (shape[1], shape[0])).tolist()
    blank = np.zeros((bottom - top, right - left), np.uint8)
    return (slice(top, bottom), slice(left, right)), cv2.fillPoly(blank, [outline], 1, offset=(-left, -top))


def without_rim(mask: np.ndarray) -> np.ndarray:
    """Take off a mask's outermost pixels, which are blurred with the ground, unless nothing would be left."""
    core = cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=0)
    return core if core.any() else mask


def mean_spectra(cube: Cube, regions: np.ndarray, count: int) -> tuple[np.ndarray, NDArray[np.bool_]]:
    """Average each region's pixels, in one pass over the cube.

    Parameters
    ----------
    regions
        `(rows, columns)`: each pixel's region, from 0 to `count` - 1, or -1 for none.

    Returns
    -------
    means : numpy.ndarray
        `(count, bands)`, in the cube's units; NaN where there are no data.
    varies : numpy.ndarray
        Whether each band varies at all among those pixels. A dead band does not.
    """
    taken = regions >= 0
    first_row, last_row = np.flatnonzero(taken.any(axis=1))[[0, -1]].tolist()
    sums, counts = np.zeros((2, cube.shape[2], count))
    least, most = np.full((2, cube.shape[2]), np.nan)
    for bands, rows in cube.tiles(range(first_row, last_row + 1)):
        where = np.flatnonzero(taken[rows])
        if not where.size:
            continue
        where = where[regions[rows].ravel()[where].argsort(kind="stable")]
        present, starts = np.unique(regions[rows].ravel()[where], return_index=True)
        values = cube.read(bands, rows).reshape(len(bands), -1).take(where, axis=1)
        known = np.isfinite(values)
        part = slice(bands.start, bands.stop)
        sums[part, present] += np.add.reduceat(np.where(known, values, 0), starts, axis=1, dtype=np.float64)
        counts[part, present] += np.add.reduceat(known, starts, axis=1, dtype=np.int64)
        least[part] = np.fmin(least[part], np.fmin.reduce(values, axis=1))
        most[part] = np.fmax(most[part], np.fmax.reduce(values, axis=1))
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).T
    means[:, list(cube.bad_bands)] = np.nan
    return means, most > least
