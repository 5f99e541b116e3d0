"""Turn clean spectra into the samples that bands are chosen from."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from acquisition.errors import UsageError
from classifiers.bands.arrays import Values
from classifiers.bands.plan import BandSamples
from classifiers.bands.preprocessing import SpectralPreprocessor
from classifiers.splits import Indices, numbered
from hsi_lab.band_study.spectra import LabelledSpectra
from hsi_lab.base.wording import bands_listed

MAX_SEARCHED_BANDS = 512
_NEAR_PUBLISHED_NM = 10


def prepare(
    spectra: LabelledSpectra, range_nm: tuple[float, float] | None, steps: SpectralPreprocessor
) -> tuple[BandSamples, list[float], list[str]]:
    """Cut spectra to a range of wavelengths, and preprocess them.

    Returns
    -------
    samples
        What the selectors search.
    published_nm
        The wavelengths nearest to the species' own bands; empty if there are none.
    notes
        For the report.
    """
    grid_nm = spectra.wavelengths_nm
    species = spectra.species
    notes = []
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

    values = processed(inside)
    columns = _nearest_bands(grid_nm, species.bands_nm)
    published = None
    if not species.bands_nm:
        notes.append(f"The species file of {species.name} names no bands to compare with.")
    elif columns is None:
        notes.append(
            f"{spectra.source} has no usable bands at {bands_listed(species.bands_nm)} to compare with."
        )
    elif np.isin(columns, inside).all():
        published = values[:, columns - inside[0]]
    else:
        published = processed(np.arange(len(grid_nm)))[:, columns]
    numbers = {name: number for number, name in enumerate(spectra.classes)}
    samples = BandSamples(
        wavelengths_nm=grid_nm[inside],
        values=values,
        labels=np.array([numbers[label] for label in spectra.labels.tolist()]),
        shots=numbered(spectra.shots),
        published=published,
        lengths=spectra.lengths,
    )
    if len(inside) > MAX_SEARCHED_BANDS:
        samples = _binned(samples)
        notes.append(
            f"Neighbours among the {len(inside):,} bands were averaged into {len(samples.wavelengths_nm)}. "
            f"A --range of up to {MAX_SEARCHED_BANDS} bands is searched one by one."
        )
    return samples, [] if columns is None else grid_nm[columns].tolist(), notes


def _nearest_bands(grid_nm: Values, wanted_nm: tuple[float, ...]) -> Indices | None:
    """Return the columns nearest to these wavelengths; None if there are none, or one has no band near."""
    if not wanted_nm:
        return None
    gaps_nm = np.abs(np.subtract.outer(wanted_nm, grid_nm))
    reach_nm = min(float(np.median(np.diff(grid_nm))), _NEAR_PUBLISHED_NM)
    return np.unique(gaps_nm.argmin(axis=1)) if gaps_nm.min(axis=1).max() <= reach_nm else None


def _binned(samples: BandSamples) -> BandSamples:
    """Average runs of neighbouring bands, since pairs grow with their square. Each is named by its middle."""
    bands = len(samples.wavelengths_nm)
    starts = np.arange(0, bands, -(-bands // MAX_SEARCHED_BANDS))
    sizes = np.diff(starts, append=bands)
    return replace(
        samples,
        wavelengths_nm=samples.wavelengths_nm[starts + sizes // 2],
        values=np.add.reduceat(samples.values, starts, axis=1) / sizes,
    )
