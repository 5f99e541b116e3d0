"""A larva's own spectrum, without the paper that shares its spectral pixels.

An S185 has 50×50 spectra, each about 3 mm across, so a small larva's is mostly paper and size could pass
for colour. The pan image gives each larva's brightness and how much of each spectral pixel it covers.
Whatever departs there from the paper's colour is the larva's, diluted by that cover. Shadows and uneven
light have the paper's colour, and so drop out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import ALL_ROWS, Cube, Floats
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.regions import mean_spectra, outline_mask

_SPECTRAL_PX = 20
"""The side of an S185's spectral pixel, in a cube that its software has sharpened."""
_MARGIN_PX = 3 * _SPECTRAL_PX
_HALO_PX = (4, 9)
_SHARPENED_HALO_SHARE = 0.2
_UNLIKE_PAPER = 0.35
# A sharpened cube has lost its pan image. This response fits that of a real UHD 285 export.
_PAN_PEAK_NM, _PAN_SPREAD_NM = 640, 300
_PAN_BANDS = 12
_LEAST_COVER = 0.02  # of a spectral pixel, for it to say anything of a larva


@dataclass(frozen=True)
class Unmixed:
    """Larvae's own spectra and the paper beside each: `(larvae, bands)` in the cube's units, or NaN."""

    values: NDArray[np.float64]
    paper: NDArray[np.float64]
    was_mixed: bool

    @classmethod
    def unknown(cls, larvae: int, bands: int) -> Self:
        """Return NaN throughout, for a shot that cannot be unmixed."""
        return cls(np.full((larvae, bands), np.nan), np.full((larvae, bands), np.nan), was_mixed=False)


class _LarvaPixels:
    """An outline's pixels, and the paper around it, on one plane."""

    def __init__(self, outline: Outline, plane: Floats) -> None:
        self.box, self.mask = outline_mask(outline, plane.shape, _MARGIN_PX)
        depth = cv2.distanceTransform(self.mask, cv2.DIST_L2, 3)
        self.core = depth >= depth.max() / 2
        around = plane[self.box][self.mask == 0]
        self.paper_level = float(np.median(around[::5])) if around.size else np.nan
        self.is_unlike_paper = np.abs(plane[self.box] - self.paper_level) > _UNLIKE_PAPER * self.paper_level

    def core_mean(self, plane: Floats) -> float:
        """Return a plane's mean over the inner half of the larva."""
        return float(plane[self.box][self.core].mean())


def unmix(processor: CubeProcessor, outlines: Sequence[Outline]) -> Unmixed:
    """Separate each outlined larva's spectrum from the paper's.

    A cube with its pan image is solved by least squares. Any other is measured in each larva's core, and
    corrected if it shows signs of having been sharpened.
    """
    with np.errstate(divide="ignore", invalid="ignore"):  # a dead band has no paper to divide by
        if processor.pan is not None:
            return _from_spectral_pixels(processor, outlines)
        return _from_full_cube(processor.cube, outlines)


def _from_spectral_pixels(processor: CubeProcessor, outlines: Sequence[Outline]) -> Unmixed:
    """Unmix by least squares over the pixels that larvae touch, in which the purest weigh most."""
    registered, stored = processor.registered_pan, processor.stored
    pan, coarse_pan = registered.pan, registered.coarse_pan.ravel()
    larvae = [_LarvaPixels(outline, pan) for outline in outlines]
    if any(np.isnan(larva.paper_level) for larva in larvae):
        return Unmixed.unknown(len(larvae), stored.shape[2])
    planes = stored.read(range(stored.shape[2]), ALL_ROWS)
    is_dead = ~(np.fmax.reduce(planes, axis=(1, 2)) > np.fmin.reduce(planes, axis=(1, 2)))
    is_dead[list(stored.bad_bands)] = True
    if processor.references is not None:
        planes = processor.references.apply(stored, range(len(planes)), ALL_ROWS, planes)
    spectra = planes.reshape(len(planes), -1).T.astype(np.float64)

    cover = np.stack([registered.coarse(_larva_mask([larva], pan)) for larva in larvae], axis=-1)
    others = registered.coarse(_other_objects(larvae, pan)).ravel()
    is_too_small = cover.max(axis=(0, 1)) <= _LEAST_COVER
    if is_too_small.all():
        return Unmixed.unknown(len(larvae), len(planes))
    touched = (cover.sum(axis=-1) > _LEAST_COVER).astype(np.uint8)
    near, around = (cv2.dilate(touched, np.ones((side, side), np.uint8)).ravel() > 0 for side in (3, 7))
    clutter = cover.sum(axis=-1).ravel() + others
    is_paper = around & (clutter <= np.median(clutter[around]))
    colours = spectra[is_paper] / coarse_pan[is_paper, None]
    is_live = ~is_dead & np.isfinite(colours).any(axis=0)
    paper_colour = np.full(len(planes), np.nan)
    paper_colour[is_live] = np.nanmedian(colours[:, is_live], axis=0)

    departures = spectra / paper_colour - coarse_pan[:, None]
    shares = np.column_stack([cover.reshape(len(spectra), -1), others])
    known = np.isfinite(departures)
    usable = known[near].mean(axis=0) > 0.9
    rows = near & known[:, usable].all(axis=1)
    own = np.full((len(larvae), len(planes)), np.nan)
    own[:, usable] = np.linalg.lstsq(shares[rows], departures[np.ix_(rows, usable)], rcond=0.01)[0][:-1]
    own[is_too_small] = np.nan
    return _in_cube_units(larvae, pan, own, paper_colour)


def _from_full_cube(cube: Cube, outlines: Sequence[Outline]) -> Unmixed:
    """Measure each larva's core. If its colour spills onto the paper, undo the cube's sharpening."""
    pan = _estimated_pan(cube)
    larvae = [_LarvaPixels(outline, pan) for outline in outlines]
    count = len(larvae)
    objects = _larva_mask(larvae, pan) + _other_objects(larvae, pan)
    clearance_px = cv2.distanceTransform((objects == 0).astype(np.uint8), cv2.DIST_L2, 3)
    pixel_regions = np.full(pan.shape, -1, np.int32)
    for index, larva in enumerate(larvae):
        away_px, regions = clearance_px[larva.box], pixel_regions[larva.box]
        regions[away_px >= min(np.quantile(away_px[::3, ::3], 0.8), 2 * _SPECTRAL_PX)] = count
        regions[(away_px >= _HALO_PX[0]) & (away_px <= _HALO_PX[1]) & _within_halo(larva)] = count + 1
        regions[larva.core] = index
    means, varies = mean_spectra(cube, pixel_regions, count + 2)
    if not (pixel_regions == count).any():
        return Unmixed.unknown(count, cube.shape[2])
    paper_colour = np.where(varies, means[count], np.nan) / pan[pixel_regions == count].mean()

    tint, halo_tint = (
        spectrum / np.nansum(spectrum) - 1 / np.isfinite(spectrum).sum()
        for spectrum in (np.nansum(means[:count], axis=0) / paper_colour, means[count + 1] / paper_colour)
    )
    if not np.nansum(tint * halo_tint) > _SHARPENED_HALO_SHARE * np.nansum(tint**2):
        paper = np.outer([larva.paper_level for larva in larvae], paper_colour)
        return Unmixed(means[:count], paper, was_mixed=False)

    # Where the spectral pixels lay is lost, so the dilution is the mean over all their places.
    side = (_SPECTRAL_PX + 1, _SPECTRAL_PX + 1)
    gain = cv2.blur(_larva_mask(larvae, pan), side) / cv2.blur(pan, side).clip(0.01 * pan.max())
    dilution = pan * cv2.blur(cv2.blur(gain, side), side)
    own = means[:count] / paper_colour - np.array([[larva.core_mean(pan)] for larva in larvae])
    own /= np.array([[larva.core_mean(dilution)] for larva in larvae])
    own[[larva.mask.sum() <= _LEAST_COVER * _SPECTRAL_PX**2 for larva in larvae]] = np.nan
    return _in_cube_units(larvae, pan, own, paper_colour)


def _in_cube_units(
    larvae: list[_LarvaPixels], pan: Floats, own: np.ndarray, paper_colour: np.ndarray
) -> Unmixed:
    """Add each larva's brightness to `own`, its departure from the paper's colour in the pan's units."""
    levels = np.array([[larva.core_mean(pan)] for larva in larvae])
    paper = np.outer([larva.paper_level for larva in larvae], paper_colour)
    return Unmixed((own + levels) * paper_colour, paper, was_mixed=True)


def _estimated_pan(cube: Cube) -> Floats:
    """Return a weighted mean of a few bands, which stands in for the missing pan image."""
    good = cube.good_bands
    bands = good[:: max(len(good) // _PAN_BANDS, 1)]
    weights = np.exp(-(((cube.wavelengths_nm[bands] - _PAN_PEAK_NM) / _PAN_SPREAD_NM) ** 2))
    planes = np.nan_to_num(cube.read(bands, ALL_ROWS), copy=False, posinf=0, neginf=0)
    return np.tensordot((weights / weights.sum()).astype(np.float32), planes, 1)


def _larva_mask(larvae: list[_LarvaPixels], like: Floats) -> Floats:
    """Return a plane that is 1 on these larvae and 0 elsewhere."""
    plane = np.zeros_like(like)
    for larva in larvae:
        plane[larva.box][larva.mask > 0] = 1
    return plane


def _other_objects(larvae: list[_LarvaPixels], pan: Floats) -> Floats:
    """Return a plane that is 1 on the frass, print and unlisted larvae near these larvae."""
    plane = np.zeros_like(pan)
    for larva in larvae:
        plane[larva.box][larva.is_unlike_paper] = 1
    for larva in larvae:
        plane[larva.box][cv2.dilate(larva.mask, np.ones((7, 7), np.uint8)) > 0] = 0
    return plane


def _within_halo(larva: _LarvaPixels) -> np.ndarray:
    """Return whether each pixel of a larva's box is near enough to take its colour in sharpening."""
    return np.asarray(cv2.distanceTransform(1 - larva.mask, cv2.DIST_L2, 3) <= _HALO_PX[1])
