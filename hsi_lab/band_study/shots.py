"""Read one spectrum for each specimen in labelled shots, and cache it."""

import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import cv2
import numpy as np
import xxhash

from acquisition.errors import HsiLabError
from acquisition.files import replacing
from classifiers.bands.arrays import Values
from hsi_lab.band_study.spectra import LabelledSpectra
from hsi_lab.base.parallel import Progress
from hsi_lab.base.version import __version__
from hsi_lab.base.wording import counted
from hsi_lab.finding.specimen import Specimen, measure
from hsi_lab.learning.labelled_shots import read_labelled_shots
from hsi_lab.learning.sources import LabelledFrame, LabelledShot, LabelledSource
from hsi_lab.pipeline.frame import Frame
from hsi_lab.pipeline.regions import mean_spectra
from hsi_lab.pipeline.spectra import read_spectra

_CACHE_FORMAT = 2
_SAME_BAND_NM = 0.05
_LEAST_SHARED_BANDS = 0.8
_COARSEST_RESAMPLED = 2.6  # times the spacing of most shots


@dataclass(frozen=True)
class _ShotSpectra:
    """What the cache keeps of a shot."""

    fingerprint: str
    tray: str
    simulated: bool
    was_mixed: bool
    left_out: int
    mm_per_px: float
    labels: list[str]
    lengths_px: list[float]
    wavelengths_nm: Values
    values: Values


def read_shots(source: LabelledSource, cache: Path | None, progress: Progress) -> LabelledSpectra:
    """Read the spectrum of every labelled specimen, on one grid of wavelengths.

    A larva on a tray is divided by the paper beside it; a whole picture keeps the cube's units.
    """
    extracted = read_labelled_shots(
        source, lambda shot: _cached(shot, source.whole, cache), progress, "Reading spectra"
    )
    shots = extracted.used
    blank = extracted.blank if source.whole else []  # a blank patch is common, and no fault
    failures = [failure for failure in extracted.failures if failure.path not in blank]
    set_aside = Counter(
        blank=len(blank),
        cut_or_clumped=sum(read.left_out for read in extracted.distinct.values()),
        copies=sum(len(read.labels) for read in extracted.copies),
    )
    kinds = {read.simulated: path for path, read in shots.items()}
    if len(kinds) > 1:
        raise HsiLabError(
            f"{source.root} mixes simulated shots, such as {kinds[True]}, with real ones. Move one kind out."
        )
    reads = list(shots.values())
    wavelengths_nm, values, notes = _on_one_grid(shots)
    if mixed := sum(read.was_mixed for read in reads):
        notes.append(f"The paper in coarse spectral pixels was unmixed in {counted(mixed, 'shot')}.")
    is_scaled = all(read.mm_per_px > 0 for read in reads)
    lengths = np.concatenate(
        [np.multiply(each.lengths_px, each.mm_per_px if is_scaled else 1) for each in reads]
    )
    names: dict[str, str] = {}
    trays = [names.setdefault(read.tray, str(path)) for path, read in shots.items() for _ in read.labels]
    return LabelledSpectra(
        source=source.root,
        species=source.species,
        wavelengths_nm=wavelengths_nm,
        values=values,
        labels=np.concatenate([read.labels for read in reads]),
        shots=np.array(trays),
        lengths=lengths if (lengths > 0).all() else None,
        length_unit="mm" if is_scaled else "px",
        relative_to_paper=not source.whole,
        simulated=True in kinds,
        set_aside=+set_aside,
        notes=tuple(notes),
        failures=tuple(failures),
    )


def _cached(shot: LabelledShot, whole: bool, cache: Path | None) -> _ShotSpectra:
    """Read a shot's spectra through the cache. An entry's name covers all that it depends on."""
    if cache is None:
        return _read(shot.open(()), whole)
    key = ascii((_CACHE_FORMAT, __version__, str(shot.path), shot.signature, whole))
    path = cache / f"{xxhash.xxh3_128_hexdigest(key.encode())}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        stored = np.load(file)
        return _ShotSpectra(
            *(
                stored[each.name] if each.type is Values else stored[each.name].tolist()
                for each in fields(_ShotSpectra)
            )
        )
    read = _read(shot.open(()), whole)
    if shot.signature:
        with replacing(path) as staged:
            np.savez(staged, **vars(read))
    return read


def _read(seen: LabelledFrame, whole: bool) -> _ShotSpectra:
    """Measure the spectrum of each labelled specimen in one shot."""
    cube = seen.frame.cube
    specimens = list(seen.labels)
    if cube.is_photo:
        raise HsiLabError(f"{cube.path} is a photo, which has no bands to choose from. Give cubes.")
    values = np.empty((0, cube.shape[2]))
    was_mixed = False
    if whole:
        specimens = _specimen_on_paper(seen.frame)
    if specimens:
        spectra = read_spectra(seen.processor, [each.outline for each in specimens], with_colours=False)
        is_dead = np.isnan(spectra.paper)
        values = np.where(is_dead, np.nan, spectra.values if whole else spectra.relative).astype(np.float64)
        was_mixed = spectra.was_mixed
    elif whole:
        means, varies = mean_spectra(cube, np.where(seen.frame.planes.any(axis=0), 0, -1), 1)
        values = np.where(varies, means, np.nan)
    order = [band for band in cube.wavelengths_nm.argsort() if cube.wavelengths_nm[band] > 0]
    return _ShotSpectra(
        fingerprint=seen.frame.fingerprint,
        tray=seen.tray,
        simulated=cube.simulated,
        was_mixed=was_mixed,
        left_out=seen.left_out,
        mm_per_px=seen.scale.mm_per_px if seen.scale else cube.mm_per_px or 0.0,
        labels=list(seen.labels.values()),
        lengths_px=[specimen.length_px for specimen in specimens] or [0.0] * len(seen.labels),
        wavelengths_nm=cube.wavelengths_nm[order],
        values=values[:, order],
    )


def _specimen_on_paper(frame: Frame) -> list[Specimen]:
    """Find the dark specimen in a patch whose rim is even, pale paper. Any other patch gives none."""
    plane = frame.planes.mean(axis=0)
    darkest, paper, palest = np.quantile(
        np.r_[plane[0], plane[-1], plane[:, 0], plane[:, -1]], (0.1, 0.5, 0.9)
    )
    if not 0.8 * palest < darkest:
        return []
    contours, _ = cv2.findContours(
        (plane < 0.6 * paper).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    largest = max(contours, key=cv2.contourArea, default=None)
    specimen = None if largest is None else measure(np.asarray(largest[:, 0], np.int32))
    is_dark = (
        specimen is not None and 0 < plane.min() < 0.45 * paper and specimen.length_px > min(plane.shape) / 8
    )
    return [specimen] if specimen and is_dark else []


def _on_one_grid(shots: dict[Path, _ShotSpectra]) -> tuple[Values, Values, list[str]]:
    """Resample all shots to the commonest wavelengths, as far as every shot covers them.

    Returns
    -------
    wavelengths_nm, values, notes
        The values are `(specimens, bands)`. The notes say what was resampled or cut.
    """
    grids = Counter(read.wavelengths_nm.tobytes() for read in shots.values())
    usual_nm = np.frombuffer(grids.most_common(1)[0][0])
    shared = np.ones(len(usual_nm), bool)
    for path, read in shots.items():
        own_nm = read.wavelengths_nm
        covered = (usual_nm >= own_nm[0] - _SAME_BAND_NM) & (usual_nm <= own_nm[-1] + _SAME_BAND_NM)
        is_coarse = np.median(np.diff(own_nm)) > _COARSEST_RESAMPLED * np.median(np.diff(usual_nm))
        if covered.mean() < _LEAST_SHARED_BANDS or is_coarse:
            raise HsiLabError(
                f"{path} has {_described(own_nm)}, too unlike the {_described(usual_nm)} of the other shots "
                "to be resampled. Move it out, or study each camera apart."
            )
        shared &= covered
    grid_nm = usual_nm[shared]
    rows, resampled = [], []
    for path, read in shots.items():
        own_nm = read.wavelengths_nm
        nearest = np.rint(np.interp(grid_nm, own_nm, np.arange(len(own_nm)))).astype(np.intp)
        if np.abs(own_nm[nearest] - grid_nm).max() <= _SAME_BAND_NM:
            rows.append(read.values[:, nearest])
        else:
            rows.append(np.array([np.interp(grid_nm, own_nm, values) for values in read.values]))
            resampled.append(path)
    notes = []
    if resampled:
        notes.append(
            f"Resampled from other wavelengths: {counted(len(resampled), 'shot')}, such as {resampled[0]}."
        )
    if not shared.all():
        notes.append(f"Only the {_described(grid_nm)} that every shot covers are used.")
    return grid_nm, np.concatenate(rows), notes


def _described(grid_nm: Values) -> str:
    return f"{len(grid_nm)} bands from {grid_nm[0]:g} to {grid_nm[-1]:g} nm"
