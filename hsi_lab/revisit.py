"""Going back to a stored shot's file: for training, crops, colours and spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError
from calibration.quality import sample
from calibration.stored import Calibration
from hsi_lab.finding.specimen import Outline
from hsi_lab.frame import Frame, read_frame
from hsi_lab.reading import Developer, Reader
from hsi_lab.results import ScoredShot
from hsi_lab.settings import Settings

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


def revisit(shot: ScoredShot, calibrations: Sequence[Calibration], bands_nm: Sequence[float] = ()) -> Frame:
    """The shot's frame, developed as it was for its result."""
    return reopen(shot, calibrations, bands_nm)[1]


def reopen(
    shot: ScoredShot, calibrations: Sequence[Calibration], bands_nm: Sequence[float] = ()
) -> tuple[Developer, Frame]:
    """`revisit`, for a caller that wants other bands too."""
    used = [each for each in calibrations if shot.references == f"calibration {each.number}"]
    developer = Reader(Settings.of(**shot.settings), used).open(shot.path, shot.setup.time)
    frame = read_frame(developer, bands_nm, whole=shot.model.whole)
    if frame.fingerprint != shot.fingerprint:
        raise HsiLabError(
            f"{shot.path} has changed since it was scored. Score it again, or restore the file."
        )
    return developer, frame


def read_spectra(cube: Cube, outlines: Sequence[Outline], *, with_colours: bool = True) -> Spectra:
    """Average every band inside each outline, without its blurred rim, in one pass over the cube."""
    owners = np.zeros(cube.shape[:2], np.int32)
    for index, outline in enumerate(outlines, start=1):
        x, y, width, height = cv2.boundingRect(outline.clip(0))
        box = owners[y : y + height, x : x + width]
        mask = cv2.fillPoly(np.zeros(box.shape, np.uint8), [outline], 1, offset=(-x, -y))
        core = cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=0)
        box[(core if core.any() else mask) > 0] = index
    taken = owners > 0
    if with_colours:  # owner 0 is then an even sample of the ground, which sets their white
        sample(taken)[:] = True
    first_row, last_row = np.flatnonzero(taken.any(axis=1))[[0, -1]].tolist()
    sums, counts = np.zeros((2, cube.shape[2], len(outlines) + 1))
    for bands, rows in cube.tiles(range(first_row, last_row + 1)):
        where = np.flatnonzero(taken[rows])
        owner = owners[rows].ravel()[where]
        for band, values in zip(bands, cube.read(bands, rows).reshape(len(bands), -1)[:, where], strict=True):
            known = np.isfinite(values)
            sums[band] += np.bincount(owner[known], values[known], len(outlines) + 1)
            counts[band] += np.bincount(owner[known], minlength=len(outlines) + 1)
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).T
    means[:, list(cube.bad_bands)] = np.nan
    colours = _colours(cube, means[1:], means[0]) if with_colours else []
    return Spectra(cube.wavelengths_nm, means[1:].astype(np.float32), colours)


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
