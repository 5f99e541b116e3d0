"""From clean spectra to the samples that bands are chosen from."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from acquisition.errors import UsageError
from classifiers.bands.arrays import Values
from classifiers.bands.plan import BandSamples
from classifiers.bands.preprocessing import SpectralPreprocessor
from classifiers.card import PUBLISHED_BANDS_NM
from classifiers.splits import Indices
from hsi_lab.band_study.spectra import LabelledSpectra

MAX_SEARCHED_BANDS = 512
_NEAR_PUBLISHED_NM = 10


def prepare(
    spectra: LabelledSpectra, range_nm: tuple[float, float] | None, steps: SpectralPreprocessor
) -> tuple[BandSamples, list[float], list[str]]:
    """The samples, the wavelengths that stand for the published pair, and notes."""
    grid_nm, notes = spectra.wavelengths_nm, []
    first_nm, last_nm = range_nm or (grid_nm[0], grid_nm[-1])
    inside = np.flatnonzero((grid_nm >= first_nm) & (grid_nm <= last_nm))
    if len(inside) < 2:
        raise UsageError(
            f"--range {first_nm:g}:{last_nm:g} holds fewer than two of the bands of {spectra.source}, "
            f"which run from {grid_nm[0]:g} to {grid_nm[-1]:g} nm. Widen it."
        )

    def processed(bands: Indices) -> Values:
        fitted = clone(steps).set_params(wavelengths_nm=grid_nm[bands])
        return np.asarray(fitted.fit_transform(spectra.values[:, bands]))

    values, pair = processed(inside), _published_pair(grid_nm)
    published = None
    if pair is None:
        notes.append(f"{spectra.source} has no usable bands at 506 and 538 nm to compare with.")
    elif np.isin(pair, inside).all():
        published = values[:, pair - inside[0]]
    else:
        published = processed(np.arange(len(grid_nm)))[:, pair]
    numbers = {name: number for number, name in enumerate(spectra.classes)}
    samples = BandSamples(
        wavelengths_nm=grid_nm[inside],
        values=values,
        labels=np.array([numbers[label] for label in spectra.labels.tolist()]),
        shots=np.unique(spectra.shots, return_inverse=True)[1],
        published=published,
        lengths=spectra.lengths,
    )
    if len(inside) > MAX_SEARCHED_BANDS:
        samples = _binned(samples)
        notes.append(
            f"Neighbours among the {len(inside):,} bands were averaged into {len(samples.wavelengths_nm)}. "
            f"A --range of up to {MAX_SEARCHED_BANDS} bands is searched one by one."
        )
    return samples, [] if pair is None else grid_nm[pair].tolist(), notes


def _published_pair(grid_nm: Values) -> Indices | None:
    gaps_nm = np.abs(np.subtract.outer(PUBLISHED_BANDS_NM, grid_nm))
    reach_nm = min(float(np.median(np.diff(grid_nm))), _NEAR_PUBLISHED_NM)
    return np.asarray(gaps_nm.argmin(axis=1)) if gaps_nm.min(axis=1).max() <= reach_nm else None


def _binned(samples: BandSamples) -> BandSamples:
    """The pairs grow with the square of the bands. Each run goes by its middle band, which really exists."""
    bands = len(samples.wavelengths_nm)
    starts = np.arange(0, bands, -(-bands // MAX_SEARCHED_BANDS))
    sizes = np.diff(starts, append=bands)
    return replace(
        samples,
        wavelengths_nm=samples.wavelengths_nm[starts + sizes // 2],
        values=np.add.reduceat(samples.values, starts, axis=1) / sizes,
    )
