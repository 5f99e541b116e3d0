"""The mean spectrum and colour inside each outline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import ALL_ROWS, Cube, Floats
from calibration.quality import sample
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.reading import Developer

# Roughly a colour camera's red, green and blue channels.
_CHANNEL_PEAKS_NM = np.array([610, 540, 465])
_CHANNEL_SPREAD_NM = 30
_PAPER_SHOWN_AS = 0.8


@dataclass(frozen=True)
class Spectra:
    """The mean spectrum and colour of each of a shot's larvae, in the order of `shot.larvae`."""

    wavelengths_nm: NDArray[np.float64]
    values: Floats
    """`(larvae, bands)`, in the cube's own units."""
    colours: list[str]
    """``#rrggbb``; empty where the cube does not span blue to red."""


def read_spectra(
    source: Cube | Developer, outlines: Sequence[Outline], *, with_colours: bool = True
) -> Spectra:
    """Average every band inside each outline, without its blurred rim.

    Given the developer of a cube with a pan image, it is spared sharpening them all.
    """
    cube = source.cube if isinstance(source, Developer) else source
    owners = np.full(cube.shape[:2], -1, np.int32)
    if with_colours:  # an even sample of the ground sets their white
        sample(owners)[:] = 0
    for index, outline in enumerate(outlines, start=1):
        box, mask = filled(outline, owners.shape)
        core = cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=0)
        owners[box][(core if core.any() else mask) > 0] = index
    if isinstance(source, Developer) and source.pan is not None:
        coarse = unsharpened(source).read(range(cube.shape[2]), ALL_ROWS)
        means = source.registered_pan.sharpened_means(coarse, owners, len(outlines) + 1)
        means[:, list(cube.bad_bands)] = np.nan
    else:
        means = mean_spectra(cube, owners, len(outlines) + 1)[0]
    colours = _colours(cube, means[1:], means[0]) if with_colours else []
    return Spectra(cube.wavelengths_nm, means[1:].astype(np.float32), colours)


def unsharpened(developer: Developer) -> Cube:
    """The calibrated cube, at its spectral pixels' own resolution."""
    return Developer(replace(developer.stored, pan_path=None), developer.references).cube


def filled(
    outline: Outline, shape: Sequence[int], margin_px: int = 0
) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns around an outline, and its mask of 0 and 1 within them."""
    left, top = (outline.min(axis=0) - margin_px).clip(0).tolist()
    right, bottom = np.minimum(outline.max(axis=0) + margin_px + 1, (shape[1], shape[0])).tolist()
    blank = np.zeros((bottom - top, right - left), np.uint8)
    return (slice(top, bottom), slice(left, right)), cv2.fillPoly(blank, [outline], 1, offset=(-left, -top))


def mean_spectra(cube: Cube, owners: np.ndarray, count: int) -> tuple[np.ndarray, NDArray[np.bool_]]:
    """`(count, bands)` means of the pixels that `owners` numbers from 0, in one pass over the cube.

    They are NaN where there are no data. Also gives whether each band varies at all among those pixels.
    """
    taken = owners >= 0
    first_row, last_row = np.flatnonzero(taken.any(axis=1))[[0, -1]].tolist()
    sums, counts = np.zeros((2, cube.shape[2], count))
    least, most = np.full((2, cube.shape[2]), np.nan)
    for bands, rows in cube.tiles(range(first_row, last_row + 1)):
        where = np.flatnonzero(taken[rows])
        if not where.size:
            continue
        where = where[owners[rows].ravel()[where].argsort(kind="stable")]
        present, starts = np.unique(owners[rows].ravel()[where], return_index=True)
        values = cube.read(bands, rows).reshape(len(bands), -1).take(where, axis=1)
        known, part = np.isfinite(values), slice(bands.start, bands.stop)
        sums[part, present] += np.add.reduceat(np.where(known, values, 0), starts, axis=1, dtype=np.float64)
        counts[part, present] += np.add.reduceat(known, starts, axis=1, dtype=np.int64)
        least[part] = np.fmin(least[part], np.fmin.reduce(values, axis=1))
        most[part] = np.fmax(most[part], np.fmax.reduce(values, axis=1))
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).T
    means[:, list(cube.bad_bands)] = np.nan
    return means, most > least


def _colours(cube: Cube, spectra: np.ndarray, ground: np.ndarray) -> list[str]:
    if cube.is_photo:
        shown = np.broadcast_to(spectra[:, ::-1], (len(spectra), 3))
    else:
        distances = np.subtract.outer(cube.wavelengths_nm, _CHANNEL_PEAKS_NM) / _CHANNEL_SPREAD_NM
        usable = np.isfinite(spectra).all(axis=0) & (ground > 0)
        if not (np.abs(distances[usable]) < 1).any(axis=0).all():
            return [""] * len(spectra)
        weights = np.exp(-(distances[usable] ** 2) / 2)
        reflectance = spectra[:, usable] / (1 if cube.is_reflectance else ground[usable] / _PAPER_SHOWN_AS)
        shown = (reflectance @ (weights / weights.sum(axis=0))).clip(0, 1) ** (1 / 2.2)
    return ["#" + bytes(row).hex() for row in np.rint(255 * np.nan_to_num(shown).clip(0, 1)).astype(np.uint8)]
