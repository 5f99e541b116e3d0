"""Giving a coarse cube the detail of its pan image.

A sharpened band is ``pan × upsample(band / coarse pan)``. All bands share the pan's detail, so the ratio
of two bands keeps the resolution of the coarse cube.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from acquisition.cube import ALL_ROWS, Floats
from acquisition.planes import shrunk

_STEPS_PER_COARSE_PX = 5
_SEARCH_STEPS = 8
_STRIP_ROWS = 64
_MIN_CORRELATION = 0.4
_COARSE_BLURS_PX = (0.5, 0.75, 1.0, 1.4)


@dataclass(frozen=True)
class RegisteredPan:
    """A pan image, with the place of a coarse cube's pixels in it."""

    pan: Floats
    coarse_pan: Floats
    """The pan image as the coarse pixels would see it."""
    offset_px: tuple[int, int]
    """Where the coarse cube's corner lies in the pan image, as (x, y)."""
    correlation: float
    """Between the fine structure of the two images; near 0 on a featureless scene."""
    blur_px: float = 0.0
    """How far the coarse pixels' optics spread light, in coarse pixels."""

    def coarse(self, plane: Floats) -> Floats:
        """Reduce a plane of the pan's size, as the coarse pixels would see it."""
        aligned = _shifted(plane, (-self.offset_px[0], -self.offset_px[1]))
        return _blurred(
            cv2.resize(aligned, self.coarse_pan.shape[::-1], interpolation=cv2.INTER_AREA), self.blur_px
        )

    def sharpen(self, coarse: Floats, rows: slice = ALL_ROWS) -> Floats:
        """Give coarse planes the pan's detail.

        Parameters
        ----------
        coarse
            `(bands, coarse rows, coarse columns)`, in any units.
        rows
            The rows of the pan image that are wanted.

        Returns
        -------
        Floats
            `(bands, rows, pan columns)`, in the same units.
        """
        pan = self.pan[rows]
        across, down = self._spreads
        row_weights, wide_gains = down.T[rows], np.array(self._gains(coarse)) @ across
        sharp = np.empty((len(coarse), *pan.shape), np.float32)
        # A strip lies between only a few coarse rows, and stays in the cache while the pan is applied.
        for top in range(0, len(pan), _STRIP_ROWS):
            strip = slice(top, top + _STRIP_ROWS)
            near = np.flatnonzero(row_weights[strip].any(axis=0))
            np.matmul(row_weights[strip, near], wide_gains[:, near], out=sharp[:, strip])
            sharp[:, strip] *= pan[strip]
        return sharp

    @cached_property
    def _spreads(self) -> tuple[Floats, Floats]:
        """How much of each coarse column is in each fine one; then the same for rows."""
        across, down = (
            _shifted(cv2.resize(np.eye(few, dtype=np.float32), (many, few)), (offset_px, 0))
            for few, many, offset_px in zip(
                self.coarse_pan.shape[::-1], self.pan.shape[::-1], self.offset_px, strict=True
            )
        )
        return across, down

    def sharpened_means(self, coarse: Floats, owners: np.ndarray, count: int) -> np.ndarray:
        """Average the sharpened pixels that `owners` numbers from 0, as `(count, bands)`; NaN for none.

        Sharpening is linear, so each is a weighted sum of coarse pixels, and no plane need be made.
        """
        across, down = self._spreads
        gains = np.array(self._gains(coarse), np.float64).reshape(len(coarse), -1)
        gains[~np.isfinite(gains)] = np.nan
        taken = np.flatnonzero(owners >= 0)
        owner_of, means = owners.flat[taken], np.full((count, len(coarse)), np.nan)
        for owner in np.unique(owner_of):
            rows, columns = np.divmod(taken[owner_of == owner], owners.shape[1])
            weights = (down[:, rows] * self.pan[rows, columns]) @ across[:, columns].T
            means[owner] = gains @ weights.ravel() / len(rows)
        return means

    def _gains(self, coarse: Floats) -> list[Floats]:
        floor = 0.01 * float(self.coarse_pan.max()) or 1.0
        return list(map(_without_gaps, coarse / np.maximum(self.coarse_pan, floor)))


def register(pan: Floats, broadband: Floats) -> RegisteredPan:
    """Find the shift, of up to 1.6 coarse pixels, at which a pan image best matches a coarse plane.

    Parameters
    ----------
    pan
        `(rows, columns)`, several times as fine as `broadband`.
    broadband
        The mean of some of the coarse cube's bands. It may have gaps.

    Returns
    -------
    RegisteredPan
        With no shift and no blur, if the scene has too little structure to show them.
    """
    rows, columns = broadband.shape
    steps = _STEPS_PER_COARSE_PX
    reduced = np.asarray(shrunk(pan[None], (columns * steps, rows * steps)))[0]
    # Uneven light matches at any shift, so only the fine structure is compared.
    seen = _detail(cv2.blur(reduced, (steps, steps)), 5 * steps)
    wanted = _detail(_without_gaps(broadband), 5)
    padded = np.pad(seen, _SEARCH_STEPS)[steps // 2 :, steps // 2 :]
    span = 2 * _SEARCH_STEPS + 1
    views = sliding_window_view(padded, (span, span))[::steps, ::steps][:rows, :columns]
    energy = np.square(padded)
    for count in (rows, columns):  # each view's sum of squares, one axis at a time
        energy = sliding_window_view(energy, span, axis=0)[::steps][:count].sum(axis=0)
    energy *= float((wanted**2).sum())
    correlations = np.einsum("yxij,yx->ij", views, wanted) / np.sqrt(energy + 1e-30)

    correlation = float(correlations.max())
    offset_px = (0, 0)
    if correlation >= _MIN_CORRELATION:
        row, column = divmod(int(correlations.argmax()), span)
        offset_px = (
            round((_peak(correlations[row], column) - _SEARCH_STEPS) * pan.shape[1] / (columns * steps)),
            round((_peak(correlations[:, column], row) - _SEARCH_STEPS) * pan.shape[0] / (rows * steps)),
        )
    aligned = _shifted(pan, (-offset_px[0], -offset_px[1]))
    coarse_pan = cv2.resize(aligned, (columns, rows), interpolation=cv2.INTER_AREA)
    blur_px = 0.0
    if correlation >= _MIN_CORRELATION:
        # A pan sharper than the spectral pixels' own optics would leave a halo around each object.
        blur_px = max(
            (0.0, *_COARSE_BLURS_PX),
            key=lambda sigma: _likeness(_detail(_blurred(coarse_pan, sigma), 5), wanted),
        )
    return RegisteredPan(pan, _blurred(coarse_pan, blur_px), offset_px, correlation, blur_px)


def _blurred(plane: np.ndarray, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma_px) if sigma_px else plane, np.float32)


def _likeness(plane: np.ndarray, other: np.ndarray) -> float:
    return float((plane * other).sum() / (np.linalg.norm(plane) + 1e-30))


def _detail(plane: np.ndarray, width_px: int) -> np.ndarray:
    return np.asarray(plane - cv2.blur(plane, (width_px, width_px)))


def _without_gaps(plane: Floats) -> Floats:
    """Fill dead spectral pixels, each of which would blank a square of 40 pan pixels."""
    known = np.isfinite(plane)
    return plane if known.all() or not known.any() else np.where(known, plane, np.median(plane[known]))


def _peak(values: np.ndarray, index: int) -> float:
    """Find the top of the parabola through a maximum and its neighbours."""
    if index in (0, len(values) - 1):
        return index
    before, top, after = map(float, values[index - 1 : index + 2])
    return index + 0.5 * (after - before) / max(2 * top - before - after, 1e-12)


def _shifted(plane: np.ndarray, offset_px: tuple[int, int]) -> np.ndarray:
    """Move `plane` right and down, with its edge repeated into the gap."""
    x, y = offset_px
    rows, columns = plane.shape
    kept = plane[max(-y, 0) : rows - max(y, 0), max(-x, 0) : columns - max(x, 0)]
    return cv2.copyMakeBorder(kept, max(y, 0), max(-y, 0), max(x, 0), max(-x, 0), cv2.BORDER_REPLICATE)
