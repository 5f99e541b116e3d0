"""From a stored cube to the planes that the product works on: calibrated, then sharpened."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError, UsageError
from acquisition.formats import open_cube
from acquisition.formats.options import ReadOptions
from acquisition.formats.photo import read_picture
from calibration.exposure import saturated_share
from calibration.pansharpening import RegisteredPan, register
from calibration.references import References

AnyPath: TypeAlias = str | PathLike[str]

_REGISTRATION_BANDS = 12


def read_cube(
    path: AnyPath,
    *,
    white: AnyPath | None = None,
    dark: AnyPath | None = None,
    wavelengths: str | Sequence[float] | None = None,
    dataset: str | None = None,
    band_axis: int | None = None,
) -> Cube:
    """Open a cube or a photo. Bands are read, calibrated and sharpened only when asked for.

    Parameters
    ----------
    white, dark
        References that turn counts into reflectance. A cube that is reflectance already ignores them.
    wavelengths, dataset, band_axis
        Answers for a file that leaves these open; its error says which one is needed.
    """
    options = ReadOptions(wavelengths=wavelengths, dataset=dataset, band_axis=band_axis)
    return Developer(open_cube(Path(path), options), open_references(white, dark, options)).cube


def open_references(white: AnyPath | None, dark: AnyPath | None, options: ReadOptions) -> References | None:
    if white is None:
        if dark is not None:
            raise UsageError("--dark needs --white too. Give both, or neither.")
        return None
    return References(open_cube(Path(white), options), open_cube(Path(dark), options) if dark else None)


class Developer:
    """Develops the stored planes of one cube with its references and its pan image, where it has them."""

    def __init__(self, stored: Cube, references: References | None = None, pan: Floats | None = None) -> None:
        self.stored = stored
        self.references = references if references and references.are_needed_by(stored) else None
        self.pan = pan
        if stored.pan_path is not None:
            self.pan = read_picture(stored.pan_path, grey=True).astype(np.float32)
            self._check_pan(self.pan)

    @property
    def cube(self) -> Cube:
        """The developed cube."""
        cube = self.stored
        if self.references is None and self.pan is None:
            return cube
        if self.references is not None:
            cube = replace(cube, is_reflectance=True)
        if self.pan is not None:
            rows, columns = self.pan.shape
            mm_per_px = cube.mm_per_px and cube.mm_per_px * cube.shape[1] / columns
            cube = replace(cube, shape=(rows, columns, cube.shape[2]), mm_per_px=mm_per_px, needs_pan=False)
        return replace(cube, read=self._read)

    def develop(self, indices: Sequence[int], stored_planes: Floats) -> Floats:
        """The developed planes, given the stored planes at `indices`."""
        planes = stored_planes
        if self.references is not None:
            planes = self.references.apply(self.stored, indices, planes)
        return planes if self.pan is None else self.registered_pan.sharpen(planes)

    def saturated_share(self, stored_planes: Floats) -> float:
        """The share of the frame that is saturated, in these planes or in the pan image."""
        in_pan = 0.0 if self.pan is None else saturated_share(self.pan[None], 1)
        return max(in_pan, saturated_share(stored_planes, self.stored.value_per_count))

    @cached_property
    def registered_pan(self) -> RegisteredPan:
        assert self.pan is not None
        # Always by the same bands, so that a band's values do not depend on which others are wanted.
        good = self.stored.good_bands or [0]
        spread = good[:: max(len(good) // _REGISTRATION_BANDS, 1)]
        return register(self.pan, self.stored.read(spread, ALL_ROWS).mean(axis=0))

    def _read(self, indices: Sequence[int], rows: slice) -> Floats:
        return self.develop(indices, self.stored.read(indices, ALL_ROWS))[:, rows]

    def _check_pan(self, pan: Floats) -> None:
        rows, columns, _ = self.stored.shape
        if pan.shape[0] < 4 * rows or pan.shape[0] * columns != pan.shape[1] * rows:
            raise HsiLabError(
                f"{self.stored.pan_path} is {pan.shape[0]}×{pan.shape[1]} pixels, so it is not the pan image "
                f"of the {rows}×{columns} cube {self.stored.path.name}. Export the shot again with its pan."
            )
