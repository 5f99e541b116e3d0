"""A larva's own spectrum, without the paper that shares its spectral pixels.

An S185 has 50×50 spectra, each about 3 mm across, so a small larva's is mostly paper and size could pass
for colour. The pan image gives each larva's brightness and how much of each spectral pixel it covers.
Whatever departs there from the paper's colour is the larva's, diluted by that cover. Shadows and uneven
light have the paper's colour, and so drop out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from classifiers.bands.folds import Values
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.reading import Developer
from hsi_lab.pipeline.spectra import filled, mean_spectra

_SPECTRAL_PX = 20
"""The side of an S185's spectral pixel, in a cube that its software has sharpened."""
_MARGIN_PX = 3 * _SPECTRAL_PX
_HALO_PX = (4, 9)
_SHARPENED_HALO_SHARE = 0.2
_UNLIKE_PAPER = 0.35
# A sharpened cube has lost its pan image. This response fits that of a real UHD 285 export.
_PAN_PEAK_NM, _PAN_SPREAD_NM = 640, 300
_PAN_BANDS = 12


@dataclass(frozen=True)
class Unmixed:
    """NaN in bands that are dead in this shot."""

    relative: Values
    """`(larvae, bands)`, where the paper beside each is 1."""
    paper: Values
    """`(larvae, bands)`, in the cube's units."""
    was_mixed: bool


class _Larva:
    """An outline's pixels, and the paper around it, on one plane."""

    def __init__(self, outline: Outline, plane: Floats) -> None:
        self.box, self.mask = filled(outline, plane.shape, _MARGIN_PX)
        depth = cv2.distanceTransform(self.mask, cv2.DIST_L2, 3)
        self.core = depth >= depth.max() / 2
        around = plane[self.box][self.mask == 0]
        self.paper_level = float(np.median(around[::5])) if around.size else np.nan
        self.is_unlike_paper = np.abs(plane[self.box] - self.paper_level) > _UNLIKE_PAPER * self.paper_level

    def core_mean(self, plane: Floats) -> float:
        return float(plane[self.box][self.core].mean())


def unmix(developer: Developer, outlines: Sequence[Outline]) -> Unmixed:
    with np.errstate(divide="ignore", invalid="ignore"):  # a dead band has no paper to divide by
        if developer.pan is not None:
            return _from_spectral_pixels(developer, outlines)
        return _from_full_cube(developer.cube, outlines)


def _from_spectral_pixels(developer: Developer, outlines: Sequence[Outline]) -> Unmixed:
    """Least squares over the pixels that larvae touch: the purest weigh most, and neighbours are parted."""
    registered, stored = developer.registered_pan, developer.stored
    pan, coarse_pan = registered.pan, registered.coarse_pan.ravel()
    larvae = [_Larva(outline, pan) for outline in outlines]
    planes = stored.read(range(stored.shape[2]), ALL_ROWS)
    is_dead = ~(np.fmax.reduce(planes, axis=(1, 2)) > np.fmin.reduce(planes, axis=(1, 2)))
    is_dead[list(stored.bad_bands)] = True
    if developer.references is not None:
        planes = developer.references.apply(stored, range(len(planes)), ALL_ROWS, planes)
    spectra = planes.reshape(len(planes), -1).T.astype(np.float64)

    cover = np.stack([registered.coarse(_painted([larva], pan)) for larva in larvae], axis=-1)
    others = registered.coarse(_other_objects(larvae, pan)).ravel()
    touched = (cover.sum(axis=-1) > 0.02).astype(np.uint8)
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
    return _unmixed(larvae, pan, own, paper_colour, was_mixed=True)


def _from_full_cube(cube: Cube, outlines: Sequence[Outline]) -> Unmixed:
    """From each larva's core. If its colour spills onto the paper, the cube was sharpened."""
    pan = _pan_like(cube)
    larvae = [_Larva(outline, pan) for outline in outlines]
    count, objects = len(larvae), _painted(larvae, pan) + _other_objects(larvae, pan)
    clearance_px = cv2.distanceTransform((objects == 0).astype(np.uint8), cv2.DIST_L2, 3)
    owners = np.full(pan.shape, -1, np.int32)
    for index, larva in enumerate(larvae):
        away_px, regions = clearance_px[larva.box], owners[larva.box]
        regions[away_px >= min(np.quantile(away_px[::3, ::3], 0.8), 2 * _SPECTRAL_PX)] = count
        regions[(away_px >= _HALO_PX[0]) & (away_px <= _HALO_PX[1]) & _is_beside(larva)] = count + 1
        regions[larva.core] = index
    means, varies = mean_spectra(cube, owners, count + 2)
    paper_colour = np.where(varies, means[count], np.nan) / pan[owners == count].mean()

    own = means[:count] / paper_colour - np.array([[larva.core_mean(pan)] for larva in larvae])
    tint, halo_tint = (
        spectrum / np.nansum(spectrum) - 1 / np.isfinite(spectrum).sum()
        for spectrum in (np.nansum(means[:count], axis=0) / paper_colour, means[count + 1] / paper_colour)
    )
    was_mixed = bool(np.nansum(tint * halo_tint) > _SHARPENED_HALO_SHARE * np.nansum(tint**2))
    if was_mixed:
        # Where its pixels lay is lost, so the dilution is the mean over all their places.
        side = (_SPECTRAL_PX + 1, _SPECTRAL_PX + 1)
        gain = cv2.blur(_painted(larvae, pan), side) / cv2.blur(pan, side).clip(0.01 * pan.max())
        dilution = pan * cv2.blur(cv2.blur(gain, side), side)
        own /= np.array([[larva.core_mean(dilution)] for larva in larvae])
    return _unmixed(larvae, pan, own, paper_colour, was_mixed=was_mixed)


def _unmixed(
    larvae: list[_Larva], pan: Floats, own: Values, paper_colour: Values, *, was_mixed: bool
) -> Unmixed:
    levels, paper_levels = np.array([(larva.core_mean(pan), larva.paper_level) for larva in larvae]).T[
        ..., None
    ]
    return Unmixed((own + levels) / paper_levels, paper_colour * paper_levels, was_mixed)


def _pan_like(cube: Cube) -> Floats:
    good = cube.good_bands
    bands = good[:: max(len(good) // _PAN_BANDS, 1)]
    weights = np.exp(-(((cube.wavelengths_nm[bands] - _PAN_PEAK_NM) / _PAN_SPREAD_NM) ** 2))
    planes = np.nan_to_num(cube.read(bands, ALL_ROWS), copy=False, posinf=0, neginf=0)
    return np.tensordot((weights / weights.sum()).astype(np.float32), planes, 1)


def _painted(larvae: list[_Larva], like: Floats) -> Floats:
    plane = np.zeros_like(like)
    for larva in larvae:
        plane[larva.box][larva.mask > 0] = 1
    return plane


def _other_objects(larvae: list[_Larva], pan: Floats) -> Floats:
    """Frass, print and unlabelled larvae near these."""
    plane = np.zeros_like(pan)
    for larva in larvae:
        plane[larva.box][larva.is_unlike_paper] = 1
    for larva in larvae:
        plane[larva.box][cv2.dilate(larva.mask, np.ones((7, 7), np.uint8)) > 0] = 0
    return plane


def _is_beside(larva: _Larva) -> np.ndarray:
    return np.asarray(cv2.distanceTransform(1 - larva.mask, cv2.DIST_L2, 3) <= _HALO_PX[1])
