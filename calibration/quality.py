"""Saturated and missing pixels."""

import cv2
import numpy as np

from acquisition.cube import Floats

_SAMPLES_PER_SIDE = 100
# The largest counts of 8 to 16-bit sensors, also where 10 to 14 bits are shifted to the top of 16.
_CEILINGS = frozenset({255, 1023, 4095, 16383, 32767, 65535, 65472, 65520, 65532})
_NEIGHBOURHOOD_PX = (5, 5)


def sample(planes: Floats) -> Floats:
    """An even grid of about 10,000 pixels from each plane, which is enough for any share or level."""
    rows, columns = planes.shape[-2:]
    return planes[..., :: max(rows // _SAMPLES_PER_SIDE, 1), :: max(columns // _SAMPLES_PER_SIDE, 1)]


def saturated_share(planes: Floats, value_per_count: float) -> float:
    """The share of pixels at the sensor's ceiling, in the worst of `(bands, rows, columns)` planes."""
    values = sample(planes)
    top = float(np.fmax.reduce(values, axis=None))
    if not np.isfinite(top) or round(top / value_per_count) not in _CEILINGS:
        return 0.0
    return float((values == top).mean(axis=(1, 2)).max())


def fill_gaps(planes: Floats) -> float:
    """Fill NaN and infinite pixels in place from their neighbours.

    Returns the share of the frame that was too far from any neighbour, and was given the median.
    """
    unseen_share = 0.0
    for plane in planes:
        if np.isfinite(cv2.sumElems(plane)[0]):
            continue
        known = np.isfinite(plane)
        plane[~known] = 0
        neighbours = cv2.boxFilter(known.astype(np.float32), -1, _NEIGHBOURHOOD_PX, normalize=False)
        total = cv2.boxFilter(plane, -1, _NEIGHBOURHOOD_PX, normalize=False)
        np.divide(total, neighbours, out=plane, where=~known & (neighbours > 0.5))
        unseen = neighbours < 0.5
        if unseen.any() and known.any():
            plane[unseen] = np.median(plane[known])
        unseen_share = max(unseen_share, float(unseen.mean()))
    return unseen_share
