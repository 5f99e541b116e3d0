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
from hsi_lab.frame import Frame, read_frame
from hsi_lab.reading import Reader
from hsi_lab.results import Larva, ScoredShot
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
    used = [each for each in calibrations if shot.references == f"calibration {each.number}"]
    frame = read_frame(Reader(Settings.of(**shot.settings), used).open(shot.path, shot.setup.time), bands_nm)
    if frame.fingerprint != shot.fingerprint:
        raise HsiLabError(
            f"{shot.path} has changed since it was scored. Score it again, or restore the file."
        )
    return frame


def read_spectra(cube: Cube, larvae: Sequence[Larva]) -> Spectra:
    """Average every band inside each outline, in one pass over the cube and without its blurred rim."""
    owners = np.zeros(cube.shape[:2], np.int32)
    for index, larva in enumerate(larvae, start=1):
        x, y, width, height = cv2.boundingRect(larva.outline.clip(0))
        box = owners[y : y + height, x : x + width]
        mask = cv2.fillPoly(np.zeros(box.shape, np.uint8), [larva.outline], 1, offset=(-x, -y))
        core = cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=0)
        box[(core if core.any() else mask) > 0] = index
    # Owner 0 is an even sample of the ground, which sets the white for the colours.
    taken = owners > 0
    sample(taken)[:] = True
    sums, counts = np.zeros((2, cube.shape[2], len(larvae) + 1))
    for bands, rows in cube.tiles():
        where = np.flatnonzero(taken[rows])
        owner = owners[rows].ravel()[where]
        for band, plane in zip(bands, cube.read(bands, rows), strict=True):
            values = plane.ravel()[where]
            known = np.isfinite(values)
            sums[band] += np.bincount(owner[known], values[known], len(larvae) + 1)
            counts[band] += np.bincount(owner[known], minlength=len(larvae) + 1)
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).T
    means[:, list(cube.bad_bands)] = np.nan
    return Spectra(cube.wavelengths_nm, means[1:].astype(np.float32), _colours(cube, means[1:], means[0]))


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
