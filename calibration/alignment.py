"""Bringing bands into register that were taken through separate lenses, or one after another."""

from contextlib import suppress
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

Warp: TypeAlias = NDArray[np.float32]
"""A 2×3 affine map from the reference band's pixels to another band's."""

_SEARCH_SIDE_PX = 256
_REFINING_SIDE_PX = 640
_SEARCHED_SHARE = 0.2  # of each side, each way
_MIN_CORRELATION = 0.3
_MIN_GAIN = 0.01  # in correlation, over leaving the band as it is
_MAX_DISTORTION = 0.05  # lenses of one rig differ by far less in scale and angle
_REFINING_ENDS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-3)


def find_warp(reference: Floats, plane: Floats) -> Warp | None:
    """Find where a band lies against the reference band.

    Edges are compared, since a leaf that is dark in one band is bright in another.

    Parameters
    ----------
    reference, plane
        `(rows, columns)`, in any units.

    Returns
    -------
    Warp or None
        None if the band is in register already, or if the two share no edges, as on an empty tray.
    """
    step = max(round(max(reference.shape) / _REFINING_SIDE_PX), 1)
    wanted, seen = _edges(reference, step), _edges(plane, step)
    if min(wanted.shape) < 32:
        return None
    warp = np.eye(2, 3, dtype=np.float32)
    warp[:, 2] = _shift(wanted, seen)
    candidates = [warp]
    for motion in (cv2.MOTION_TRANSLATION, cv2.MOTION_AFFINE):
        with suppress(cv2.error):  # it does not always converge
            _, refined = cv2.findTransformECC(wanted, seen, candidates[-1].copy(), motion, _REFINING_ENDS)
            if np.abs(refined[:, :2] - np.eye(2)).max() < _MAX_DISTORTION:
                candidates.append(np.asarray(refined, np.float32))
    best, needed = None, max(_correlation(wanted, seen) + _MIN_GAIN, _MIN_CORRELATION)
    for candidate in candidates:  # a freer warp must earn its freedom
        correlation = _correlation(wanted, warped(seen, candidate))
        if correlation >= needed:
            best, needed = candidate, correlation + _MIN_GAIN / 5
    if best is not None:
        centre = (step - 1) / 2  # of the first reduced pixel
        best[:, 2] = step * best[:, 2] + centre * (1 - best[:, :2].sum(axis=1))
    return best


def warped(plane: Floats, warp: Warp) -> Floats:
    """Move a band onto the reference band. What it did not see becomes NaN."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(plane, warp, plane.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    nearest = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    is_seen = cv2.warpAffine(np.ones(plane.shape, np.uint8), warp, plane.shape[::-1], flags=nearest)
    moved[is_seen == 0] = np.nan
    return np.asarray(moved, np.float32)


def _edges(plane: Floats, step: int) -> Floats:
    rows, columns = (length // step for length in plane.shape)
    known = np.nan_to_num(plane[: rows * step, : columns * step], posinf=0, neginf=0)
    small = cv2.resize(known, (max(columns, 1), max(rows, 1)), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(small, (0, 0), 1.2)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    return np.asarray(slope / max(float(slope.max()), 1e-30), np.float32)


def _shift(wanted: Floats, seen: Floats) -> tuple[float, float]:
    """Find the (x, y) shift roughly. The whole frame is matched, since a tray's middle may be bare."""
    scale = min(_SEARCH_SIDE_PX / max(wanted.shape), 1)
    pattern, picture = (
        cv2.resize(each - each.mean(), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for each in (wanted, seen)
    )
    down, across = (round(_SEARCHED_SHARE * length) for length in pattern.shape)
    scores = cv2.matchTemplate(np.pad(picture, ((down, down), (across, across))), pattern, cv2.TM_CCORR)
    x, y = cv2.minMaxLoc(scores)[3]
    return (x - across) / scale, (y - down) / scale


def _correlation(wanted: Floats, seen: Floats) -> float:
    known = np.isfinite(seen)
    if not known.any():
        return 0.0
    first, second = (each[known] - each[known].mean() for each in (wanted, seen))
    return float(first @ second / max(float(np.linalg.norm(first) * np.linalg.norm(second)), 1e-30))
