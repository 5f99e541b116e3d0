"""The spectra that the window plots: the one under the cursor, and those kept for comparison."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.files import replacing
from classifiers.model import UNKNOWN
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.regions import outline_mask
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.pipeline.spectra import outline_means, read_spectra
from hsi_lab.station.language import tr
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.threads import Worker
from hsi_lab.workspace.workspace import Workspace

MAX_SHOTS_COMPARED = 50
_LIVE_EVERY_S = 0.5
_BANDS_AT_ONCE = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """A mean spectrum with its standard deviation, over so many pixels of a region or so many larvae."""

    name: str
    wavelengths_nm: NDArray[np.float64] = field(repr=False)
    is_reflectance: bool
    mean: Floats = field(repr=False)
    spread: Floats = field(repr=False)
    """NaN where there is only one pixel or larva."""
    count: int
    stage: str = ""
    region: NDArray[np.int32] | None = field(default=None, repr=False)
    """The `(points, 2)` x and y of a drawn outline."""
    fingerprint: str = ""
    """Of the stored shot on which the region was drawn; empty for the live view."""


class SpectrumViewer:
    """Reads spectra on a thread of its own. A larva's is the one that the export gives.

    Attributes
    ----------
    probed
        The spectrum under the cursor.
    kept
        Regions, larvae and stages to compare. They stay when another shot is shown.
    """

    def __init__(self, workspace: Path, message: MessageLine) -> None:
        self.probed: Curve | None = None
        self.kept: tuple[Curve, ...] = ()
        self._workspace = workspace
        self._message = message
        self._worker = Worker("spectra", message.warn)
        self._chosen: Curve | None = None
        self._probed_s = 0.0
        self._regions_drawn = 0
        self._is_closing = False
        self._last_read: tuple[ScoredShot, Floats] | None = None

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy

    @property
    def reference(self) -> Curve | None:
        """The spectrum that the spectral angle is measured from: the one chosen, or else the last kept."""
        if self._chosen in self.kept:
            return self._chosen
        return self.kept[-1] if self.kept else None

    def poll(self) -> None:
        self._worker.poll()

    def close(self) -> None:
        self._is_closing = True
        self._worker.close()

    def probe(
        self,
        processor: CubeProcessor,
        shot: ScoredShot | None,
        subject: Larva | tuple[float, float],
        *,
        live: bool,
    ) -> bool:
        """Ask for the spectrum of one of a shot's larvae, or of the pixel at `(x, y)`; False if too soon."""
        if self.is_busy or (live and time.monotonic() - self._probed_s < _LIVE_EVERY_S):
            return False

        def read() -> Curve:
            if isinstance(subject, Larva):
                assert shot is not None
                return self._curve_of_larvae(processor, shot, [subject])
            x_px, y_px = map(round, subject)
            pixel = outline_means(processor, [np.array([[x_px, y_px]], np.int32)])[1:]
            return _curve(tr("Pixel {x}, {y}", x=x_px, y=y_px), processor.cube, pixel)

        def show(curve: Curve | None) -> None:
            self.probed = curve
            self._probed_s = time.monotonic()

        self._worker.run(read, show, lambda _text: show(None))
        return True

    def keep_region(
        self, processor: CubeProcessor, stored: ScoredShot | None, points_px: Sequence[tuple[float, float]]
    ) -> None:
        """Keep the spectrum of the pixels inside an outline of `(x, y)` points."""
        self._regions_drawn += 1
        name = tr("Region {number}", number=self._regions_drawn)
        fingerprint = stored.fingerprint if stored else ""
        self._keep(lambda: [region_curve(name, processor.cube, points_px, fingerprint)])

    def keep_larvae(self, processor: CubeProcessor, shot: ScoredShot, larvae: list[Larva]) -> None:
        """Keep one larva's spectrum, or the mean of several."""
        self._keep(lambda: [self._curve_of_larvae(processor, shot, larvae)])

    def compare_stages(self, fingerprints: Sequence[str]) -> None:
        """Keep each stage's mean spectrum over some stored shots, of the first one's bands and units."""
        self._message.say(tr("Reading spectra…"))
        self.kept = tuple(curve for curve in self.kept if not curve.stage)
        self._keep(lambda: self._stage_curves(fingerprints[:MAX_SHOTS_COMPARED]))

    def choose(self, curve: Curve) -> None:
        """Make a kept spectrum the `reference`."""
        self._chosen = curve

    def clear(self) -> None:
        self.kept = ()

    def export(self, path: Path) -> None:
        """Write the kept spectra as a CSV table, with a row for each spectrum and band."""
        rows: list[Sequence[object]] = [("spectrum", "wavelength_nm", "mean", "sd", "n", "unit")]
        for curve in self.kept:
            unit = "reflectance" if curve.is_reflectance else "counts"
            bands = np.column_stack([curve.wavelengths_nm, curve.mean, curve.spread]).tolist()
            rows += [(curve.name, *band, curve.count, unit) for band in bands]

        def write() -> None:
            with replacing(path) as staged:
                write_csv(staged, rows, digits=6)

        self._worker.run(write, lambda _: self._message.say(tr("Wrote {path}.", path=path), "good"))

    def _keep(self, read: Callable[[], list[Curve]]) -> None:
        def add(curves: list[Curve]) -> None:
            self.kept += tuple(curves)
            self._chosen = None
            self._message.say("")

        self._worker.run(read, add)

    def _curve_of_larvae(self, processor: CubeProcessor, shot: ScoredShot, larvae: list[Larva]) -> Curve:
        # All of the shot's larvae at once, as the export reads them: neighbours are unmixed from each other.
        if self._last_read is None or self._last_read[0] is not shot:
            self._last_read = shot, _spectra_of(processor, shot.larvae)
        numbers = [larva.number for larva in shot.larvae]
        spectra = self._last_read[1][[numbers.index(larva.number) for larva in larvae]]
        name = tr("Larva {number}", number=", ".join(str(larva.number) for larva in larvae))
        return _curve(name, processor.cube, spectra)

    def _stage_curves(self, fingerprints: Sequence[str]) -> list[Curve]:
        by_stage: dict[str, list[Floats]] = defaultdict(list)
        first: Cube | None = None
        with Workspace(self._workspace) as workspace:
            calibrations = workspace.calibrations.all(withdrawn=True)
            for shot in (workspace.shots[each] for each in fingerprints if not self._is_closing):
                if not any(map(_is_staged, shot.larvae)):
                    continue
                processor = reopen(shot, calibrations)[0]
                first = first or processor.cube
                if _are_comparable(first, processor.cube):
                    for larva, spectrum in zip(shot.larvae, _spectra_of(processor, shot.larvae), strict=True):
                        if _is_staged(larva):
                            by_stage[larva.stage].append(spectrum)
        if first is None:
            raise HsiLabError(tr("The shots listed have no staged larvae to compare."))
        return [_curve(stage, first, np.array(by_stage[stage]), stage) for stage in sorted(by_stage)]


def region_curve(name: str, cube: Cube, points_px: Sequence[tuple[float, float]], fingerprint: str) -> Curve:
    """Measure the mean and standard deviation of every band, over the pixels inside an outline."""
    rows, columns, bands = cube.shape
    outline = np.rint(points_px).clip(0, (columns - 1, rows - 1)).astype(np.int32)
    (row_range, column_range), mask = outline_mask(outline, cube.shape[:2])
    mean, spread = np.full((2, bands), np.nan, np.float32)
    good, is_inside = cube.good_bands, mask > 0
    for first in range(0, len(good), _BANDS_AT_ONCE):
        indices = good[first : first + _BANDS_AT_ONCE]
        planes = cube.read(indices, row_range)[:, :, column_range]
        pixels = np.array([plane[is_inside] for plane in planes])  # far quicker than one index for them all
        mean[indices], spread[indices] = _mean_and_spread(pixels.T)
    return Curve(
        name=name,
        wavelengths_nm=cube.wavelengths_nm,
        is_reflectance=cube.is_reflectance,
        mean=mean,
        spread=spread,
        count=int(mask.sum()),
        region=outline,
        fingerprint=fingerprint,
    )


def _spectra_of(processor: CubeProcessor, larvae: Sequence[Larva]) -> Floats:
    return read_spectra(processor, [larva.outline for larva in larvae], with_colours=False).values


def _curve(name: str, cube: Cube, spectra: Floats, stage: str = "") -> Curve:
    mean, spread = _mean_and_spread(spectra)
    return Curve(
        name=name,
        wavelengths_nm=cube.wavelengths_nm,
        is_reflectance=cube.is_reflectance,
        mean=mean,
        spread=spread,
        count=len(spectra),
        stage=stage,
    )


def _mean_and_spread(spectra: Floats) -> tuple[Floats, Floats]:
    """Summarise `(spectra, bands)` values, leaving out those that are missing."""
    means, spreads = np.full((2, spectra.shape[1]), np.nan, np.float32)
    for band, values in enumerate(spectra.T):
        known = values[np.isfinite(values)]
        if len(known):
            means[band] = known.mean(dtype=np.float64)
        if len(known) > 1:
            spreads[band] = known.std(dtype=np.float64, ddof=1)
    return means, spreads


def _is_staged(larva: Larva) -> bool:
    return larva.kind == "larva" and larva.count > 0 and larva.stage not in ("", UNKNOWN)


def _are_comparable(one: Cube, other: Cube) -> bool:
    same_kind = (one.is_reflectance, one.simulated) == (other.is_reflectance, other.simulated)
    return same_kind and np.array_equal(one.wavelengths_nm, other.wavelengths_nm)
