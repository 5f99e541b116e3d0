"""Labelled spectra from any source, and their cleaning."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from acquisition.scan import natural_order
from classifiers.bands.arrays import Values
from classifiers.species import Species
from hsi_lab.base.wording import bands_listed, counted
from hsi_lab.pipeline.results import Failure

MAX_CLASSES = 50
_DEAD_SHARE = 0.1
_BANDS_OF_A_REAL_SPECTRUM = 10  # with fewer, two specimens may be alike by chance, or one flat
_BANDS_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class LabelledSpectra:
    """Spectra with their labels and shots. `values` is `(specimens, bands)`, with NaN for no data."""

    source: Path
    species: Species
    wavelengths_nm: Values
    values: Values
    labels: NDArray[np.str_]
    shots: NDArray[np.str_]
    lengths: Values | None
    length_unit: str = "mm"
    relative_to_paper: bool = False
    simulated: bool = False
    set_aside: Counter[str] = field(default_factory=Counter)
    """How many of each kind, as `bands.json` names them."""
    notes: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()

    @property
    def classes(self) -> list[str]:
        """The species' stages from the youngest, then any other labels by name."""
        labels = sorted(set(self.labels.tolist()), key=natural_order)
        stages = [label for label in labels if self.species.stage_index(label) is not None]
        stages.sort(key=lambda label: self.species.stage_index(label) or 0)
        return [*stages, *(label for label in labels if label not in stages)]

    def without_rows(self, unwanted: NDArray[np.bool_], kind: str) -> Self:
        """Drop some rows, and count them under `kind` in `set_aside`."""
        return replace(
            self,
            values=self.values[~unwanted],
            labels=self.labels[~unwanted],
            shots=self.shots[~unwanted],
            lengths=None if self.lengths is None else self.lengths[~unwanted],
            set_aside=self.set_aside + Counter({kind: int(unwanted.sum())}),
        )

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))


def clean_spectra(spectra: LabelledSpectra) -> LabelledSpectra:
    """Sort the bands, drop blank rows, copies and dead bands, and fill the remaining gaps.

    Raises
    ------
    HsiLabError
        If a class is left with too few shots to be validated.
    """
    classes = spectra.classes
    order = spectra.wavelengths_nm.argsort()
    values = np.where(np.isfinite(spectra.values), spectra.values, np.nan)[:, order]
    spectra = replace(spectra, wavelengths_nm=spectra.wavelengths_nm[order], values=values)
    is_flat = ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    is_empty = np.count_nonzero(np.nan_to_num(values), axis=1) == 0
    is_full = len(order) >= _BANDS_OF_A_REAL_SPECTRUM
    spectra = spectra.without_rows(is_flat if is_full else is_empty, "blank")
    if is_full:
        spectra = _without_copies(spectra)
    _check_classes(spectra, classes)
    spectra = _without_gaps(_without_dead_bands(spectra))
    _check_classes(spectra, classes)
    return spectra


def _without_copies(spectra: LabelledSpectra) -> LabelledSpectra:
    """Drop repeated rows, since a copy could land on the other side of a split."""
    first: dict[tuple[str, bytes], int] = {}
    keys = zip(spectra.labels.tolist(), map(np.ndarray.tobytes, spectra.values), strict=True)
    is_copy = [first.setdefault(key, row) != row for row, key in enumerate(keys)]
    return spectra.without_rows(np.array(is_copy, bool), "copies")


def _without_dead_bands(spectra: LabelledSpectra) -> LabelledSpectra:
    """Drop bands that are empty or constant. Rows that lack most bands go first, and condemn none."""
    present = np.isfinite(spectra.values).sum(axis=1)
    spectra = spectra.without_rows(present < np.median(present) / 2, "blank")
    values = spectra.values
    is_dead = (
        (np.isnan(values).mean(axis=0) > _DEAD_SHARE)
        | ((values == 0).mean(axis=0) > 1 - _DEAD_SHARE)
        | ~(np.fmax.reduce(values) > np.fmin.reduce(values))
    )
    if (~is_dead).sum() < 2:
        raise HsiLabError(
            f"{spectra.source} has fewer than two bands with data that vary, so there is nothing to choose. "
            "Check its values and references."
        )
    if not is_dead.any():
        return spectra
    dead_nm = spectra.wavelengths_nm[is_dead].tolist()
    named = bands_listed(dead_nm) if len(dead_nm) <= _BANDS_NAMED else f"{dead_nm[0]:g} to {dead_nm[-1]:g} nm"
    return replace(
        spectra,
        wavelengths_nm=spectra.wavelengths_nm[~is_dead],
        values=values[:, ~is_dead],
        set_aside=spectra.set_aside + Counter(dead_bands=len(dead_nm)),
    ).with_note(f"Dead bands are empty or never vary: {named}.")


def _without_gaps(spectra: LabelledSpectra) -> LabelledSpectra:
    """Fill missing values from the neighbouring bands."""
    spectra = spectra.without_rows(np.isfinite(spectra.values).sum(axis=1) == 0, "blank")
    grid_nm = spectra.wavelengths_nm
    values = spectra.values.copy()
    gaps = np.isnan(values)
    if not gaps.any():
        return spectra
    for row in np.flatnonzero(gaps.any(axis=1)):
        values[row] = np.interp(grid_nm, grid_nm[~gaps[row]], values[row, ~gaps[row]])
    filled = counted(int(gaps.sum()), "missing value")
    return replace(spectra, values=values).with_note(f"Filled from the neighbouring bands: {filled}.")


def _check_classes(spectra: LabelledSpectra, classes: list[str]) -> None:
    if len(classes) > MAX_CLASSES:
        raise HsiLabError(
            f"{spectra.source} has {len(classes):,} classes, past the limit of {MAX_CLASSES}. "
            "Check that its labels are classes, not names of specimens."
        )
    unused = f" Not used: {spectra.failures[0].message}" if spectra.failures else ""
    if len(classes) < 2:
        found = f"only one class, {classes[0]}" if classes else "no labelled spectra"
        raise HsiLabError(f"{spectra.source} has {found}. Give two classes or more.{unused}")
    for name in classes:
        if len(shots := np.unique(spectra.shots[spectra.labels == name])) < 2:
            found = f"is found in only one shot, {shots[0]}" if len(shots) else "has no usable spectrum"
            raise HsiLabError(
                f"Class {name} in {spectra.source} {found}, so it cannot be tested on a shot that it was "
                f"not learnt from. Add shots of it, or leave it out.{unused}"
            )
