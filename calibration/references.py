"""Reflectance from white and dark references."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError

_SAME_BAND_NM = 0.5
_MAX_PLAUSIBLE_REFLECTANCE = 2.0


def to_reflectance(counts: Floats, white: Floats, dark: Floats) -> Floats:
    """``(counts − dark) / (white − dark)``: 0 below dark, and NaN where white is no brighter than dark.

    >>> to_reflectance(np.float32([60, 5, 60]), np.float32([110, 110, 10]), np.float32([10, 10, 10]))
    array([0.5, 0. , nan], dtype=float32)
    """
    span = white - dark
    with np.errstate(invalid="ignore", over="ignore"):
        reflectance: Floats = np.maximum(counts - dark, 0) / np.where(span > 0, span, np.float32(np.nan))
    return reflectance


class References:
    """A white reference and, if there is one, a dark one. Their planes are read once for all shots."""

    def __init__(self, white: Cube, dark: Cube | None = None) -> None:
        self.white, self.dark = white, dark
        self._planes = lru_cache(maxsize=2)(self._read)
        if dark is not None:
            _check_match(white, dark, "dark")

    def apply(self, cube: Cube, indices: Sequence[int], counts: Floats) -> Floats:
        """Calibrate the planes that were read from `cube` at `indices`."""
        return to_reflectance(counts, *self._planes(tuple(indices), cube.shape[0]))

    def are_needed_by(self, cube: Cube) -> bool:
        """False for a cube that is reflectance already; an error if the references are not its camera's."""
        if cube.is_reflectance or self._dwarf(cube):
            return False
        _check_match(cube, self.white, "white")
        return True

    def _dwarf(self, cube: Cube) -> bool:
        """Whether a float cube lies in 0–1 while the white is in counts: unlabelled reflectance."""
        return cube.stored_type.kind == "f" and (
            _typical(cube) < _MAX_PLAUSIBLE_REFLECTANCE < _typical(self.white) / 10
        )

    def _read(self, indices: tuple[int, ...], rows: int) -> tuple[Floats, Floats]:
        def planes(reference: Cube) -> Floats:
            # A line scanner's reference has its own number of lines, all of one row of detectors.
            values = reference.read(indices, ALL_ROWS)
            return values if reference.shape[0] == rows else values.mean(axis=1, keepdims=True)

        white = planes(self.white)
        return white, np.zeros((1, 1, 1), np.float32) if self.dark is None else planes(self.dark)


def _typical(cube: Cube) -> float:
    row = cube.shape[0] // 2
    values = cube.read([cube.shape[2] // 2], slice(row, row + 1))
    return float(np.median(np.nan_to_num(values)))


def _check_match(cube: Cube, reference: Cube, kind: str) -> None:
    remedy = "Record a new reference with the same camera settings."
    for axis, counted in ((2, "bands"), (1, "columns")):
        if cube.shape[axis] != reference.shape[axis]:
            raise HsiLabError(
                f"{cube.path} has {cube.shape[axis]} {counted} but the {kind} reference {reference.path} "
                f"has {reference.shape[axis]}. {remedy}"
            )
    if cube.wavelengths_nm.size and reference.wavelengths_nm.size:
        gap_nm = np.abs(cube.wavelengths_nm - reference.wavelengths_nm).max()
        if gap_nm > _SAME_BAND_NM:
            raise HsiLabError(
                f"The bands of {cube.path} lie up to {gap_nm:.1f} nm from those of the {kind} reference "
                f"{reference.path}. {remedy}"
            )
