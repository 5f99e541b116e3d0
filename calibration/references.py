"""Reflectance from white and dark references."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property, reduce
from typing import Self

import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError
from calibration.panel import PERFECT_WHITE, Panel

STALE_AFTER = timedelta(hours=4)
"""A lamp drifts as it warms and ages."""

_SAME_BAND_NM = 0.5
_MAX_PLAUSIBLE_REFLECTANCE = 2.0
_POSSIBLE_REFLECTANCE = (-0.1, 1.15)  # noise goes a little below 0, and brightened paper a little above 1
_MAX_IMPOSSIBLE_SHARE = 0.1  # glints may cover less
_NO_DARK = np.zeros((1, 1, 1), np.float32)


def to_reflectance(counts: Floats, white: Floats, dark: Floats, white_dark: Floats | None = None) -> Floats:
    """Compute ``(counts − dark) / (white − dark)``.

    Parameters
    ----------
    counts, white, dark
        The shot and its references, in counts, in shapes that broadcast to the shot's.
    white_dark
        The dark frame at the white's exposure, where that differs from the shot's.

    Returns
    -------
    Floats
        Reflectance: 0 below dark, and NaN where white is no brighter than dark.

    Examples
    --------
    >>> to_reflectance(np.float32([60, 5, 60]), np.float32([110, 110, 10]), np.float32([10, 10, 10]))
    array([0.5, 0. , nan], dtype=float32)
    """
    with np.errstate(invalid="ignore", over="ignore"):
        span = white - (dark if white_dark is None else white_dark)
        span[span <= 0] = np.nan
        reflectance: Floats = counts - dark
        np.maximum(reflectance, 0, out=reflectance)
        reflectance /= span
    return reflectance


def impossible_reflectance(planes: Floats) -> str:
    """Say what is wrong if much of a frame has a reflectance that no surface has; else return "".

    Parameters
    ----------
    planes
        `(bands, rows, columns)` reflectance, or an even sample of it.

    Examples
    --------
    >>> impossible_reflectance(np.full((1, 2, 2), 1.6, np.float32))[:51]
    'The reflectance is 1.6 in 100% of the frame, which '
    """
    least, most = _POSSIBLE_REFLECTANCE
    for plane in planes:
        impossible = plane[np.isfinite(plane) & ((plane < least) | (plane > most))]
        if impossible.size > _MAX_IMPOSSIBLE_SHARE * plane.size:
            share = impossible.size / plane.size
            return (
                f"The reflectance is {np.median(impossible):.3g} in {share:.0%} of the frame, which is "
                "impossible. Check that the white reference had the same light, exposure and gain, that "
                "--panel gives its reflectance, and the file's scale factor."
            )
    return ""


@dataclass(frozen=True, eq=False)
class References:
    """White and dark frames of one camera. Several of a kind are averaged; either kind may be absent."""

    whites: Sequence[Cube]
    darks: Sequence[Cube] = ()
    panel: Panel = PERFECT_WHITE
    lines: bool = False
    """Whether they are known to be a line scanner's, whose lines are repeats of one row of detectors."""
    _means: dict[object, tuple[object, Floats]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for frame in self.frames[1:]:
            self._check_match(self.frames[0], frame)
        if len({white.capture.exposure_ms for white in self.whites}) > 1:
            names = " and ".join(str(white.path) for white in self.whites)
            raise HsiLabError(f"The white references {names} differ in exposure. Give those of one exposure.")

    @property
    def frames(self) -> list[Cube]:
        """The whites, then the darks."""
        return [*self.whites, *self.darks]

    def are_needed_by(self, cube: Cube) -> bool:
        """Tell whether a cube is in counts. One that says it is reflectance, or lies in 0–1, is not."""
        return not cube.is_reflectance and not (
            cube.stored_type.kind == "f"
            and _typical(cube) < _MAX_PLAUSIBLE_REFLECTANCE < self._white_level / 10
        )

    def check(self, cube: Cube) -> None:
        """Refuse references of another shape or band grid than the cube's."""
        for frame in self.frames:
            self._check_match(cube, frame)

    def apply(self, cube: Cube, indices: Sequence[int], rows: slice, counts: Floats) -> Floats:
        """Calibrate planes that were read from a cube.

        Parameters
        ----------
        indices, rows
            The bands and the rows of `cube` that `counts` are.
        counts
            `(bands, rows, columns)`.

        Returns
        -------
        Floats
            Reflectance of the same shape. Without a white, the counts less the dark level.
        """

        def mean(frames: Sequence[Cube]) -> Floats:
            return self._mean(frames, indices, rows, cube.shape[0])

        def dark_for(frame: Cube) -> Floats:
            if self.darks:
                return mean(self._darks_for(frame))
            return _NO_DARK + np.float32(frame.black_level)

        if not self.whites:
            return np.asarray(np.maximum(counts - dark_for(cube), 0))
        white = self.whites[0]
        reflectance = to_reflectance(counts, mean(self.whites), dark_for(cube), dark_for(white))
        factors = self.panel.reflectance_in(cube, indices) * _exposure_ratios(white, cube, indices)
        reflectance *= factors[:, None, None]
        return reflectance

    def in_memory(self, wavelengths_nm: Sequence[float]) -> Self:
        """Make a copy that needs no file for these wavelengths, and so can be sent to another machine."""

        def excerpt(frame: Cube) -> Cube:
            kept = set(range(frame.shape[2]))
            if frame.wavelengths_nm.size:
                # With neighbours, since a shot may mark the nearest band as bad.
                distances = np.abs(np.subtract.outer(wavelengths_nm, frame.wavelengths_nm))
                kept = {*distances.argsort()[:, :3].ravel().tolist(), frame.shape[2] // 2}
            planes = dict(zip(kept, frame.read(list(kept), ALL_ROWS), strict=True))
            return replace(
                frame, read=lambda bands, rows: np.stack([planes[b][rows] for b in bands]), storage=None
            )

        return replace(self, whites=list(map(excerpt, self.whites)), darks=list(map(excerpt, self.darks)))

    @cached_property
    def _white_level(self) -> float:
        return _typical(self.whites[0]) if self.whites else math.inf

    def _darks_for(self, cube: Cube) -> list[Cube]:
        """Choose the dark frames nearest the cube's exposure, since dark current grows with it."""
        gaps_ms = [
            abs((dark.capture.exposure_ms or 0) - (cube.capture.exposure_ms or 0)) for dark in self.darks
        ]
        return [dark for dark, gap_ms in zip(self.darks, gaps_ms, strict=True) if gap_ms == min(gaps_ms)]

    def _mean(self, frames: Sequence[Cube], indices: Sequence[int], rows: slice, cube_rows: int) -> Floats:
        """Average some frames. The last answer is kept, since every shot of a run asks for it again."""
        by_line = self.lines or any(frame.shape[0] != cube_rows for frame in frames)
        question = (tuple(indices), None if by_line else rows.indices(cube_rows))
        asked, mean = self._means.get(tuple(frames), (None, _NO_DARK))
        if asked != question:
            planes = (
                _mean_line(frame, indices) if by_line else frame.read(indices, rows) for frame in frames
            )
            mean = reduce(operator.iadd, planes)
            if len(frames) > 1:
                mean /= np.float32(len(frames))
            self._means[tuple(frames)] = question, mean
        return mean

    def _check_match(self, cube: Cube, frame: Cube) -> None:
        remedy = "Record a new reference with the same camera settings."
        any_rows = self.lines or cube.scans_lines or 1 in (frame.shape[0], cube.shape[0])
        if cube.shape[1:] != frame.shape[1:] or not (any_rows or cube.shape[0] == frame.shape[0]):
            sizes = ["{}×{} pixels and {} bands".format(*each.shape) for each in (cube, frame)]
            raise HsiLabError(
                f"{cube.path} has {sizes[0]}, but the reference {frame.path} has {sizes[1]}. {remedy}"
            )
        if cube.wavelengths_nm.size and frame.wavelengths_nm.size:
            gap_nm = np.abs(cube.wavelengths_nm - frame.wavelengths_nm).max()
            if gap_nm > _SAME_BAND_NM:
                raise HsiLabError(
                    f"The bands of {cube.path} lie up to {gap_nm:.1f} nm from those of the reference "
                    f"{frame.path}. {remedy}"
                )


def _exposure_ratios(white: Cube, cube: Cube, indices: Sequence[int]) -> Floats:
    """Divide the white's exposure by the cube's, for each band. It is 1 unless both files give theirs."""
    if white.band_exposures_ms and cube.band_exposures_ms:
        return np.divide(white.band_exposures_ms, cube.band_exposures_ms, dtype=np.float32)[list(indices)]
    if white.capture.exposure_ms and cube.capture.exposure_ms:
        return np.full(len(indices), white.capture.exposure_ms / cube.capture.exposure_ms, np.float32)
    return np.ones(len(indices), np.float32)


def _mean_line(frame: Cube, indices: Sequence[int]) -> Floats:
    rows, columns, _ = frame.shape
    step = max(4_000_000 // (columns * len(indices)), 1)
    sums = [frame.read(indices, slice(top, top + step)).sum(1, np.float64) for top in range(0, rows, step)]
    return np.asarray(np.sum(sums, axis=0)[:, None] / rows, np.float32)


def _typical(cube: Cube) -> float:
    row = cube.shape[0] // 2
    return float(np.median(np.nan_to_num(cube.read([cube.shape[2] // 2], slice(row, row + 1)))))
