"""From a file to the planes that the product works on: opened, calibrated, then aligned or sharpened."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, Unpack

import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError, UsageError
from acquisition.formats import open_cube
from acquisition.formats.photo import read_picture
from acquisition.scan import Scan, ShotFiles, find_shots, scan_paths
from calibration.alignment import Warp, find_warp, warped
from calibration.panel import PERFECT_WHITE, read_panel
from calibration.pansharpening import RegisteredPan, register
from calibration.quality import sample, saturated_share
from calibration.references import References, impossible_reflectance
from calibration.stored import Calibration, Setup, calibration_for
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.options import CubeOptions, Settings

_REGISTRATION_BANDS = 12
_ALIGNED_TO_NM = 550  # green, which lies nearest the bands that larvae are found in
_CHECKED_ROWS = 16


def read_cube(path: AnyPath, **options: Unpack[CubeOptions]) -> Cube:
    """Open a cube, a photo or the folder of one capture. Bands are read only when they are asked for.

    Parameters
    ----------
    path
        Any file of the capture, or its folder.
    **options
        References, and answers for a file that leaves something open: see `CubeOptions`.

    Returns
    -------
    Cube
        Calibrated where there are references, sharpened where there is a pan image, and aligned where each
        band is a file.
    """
    return checked_cube(Reader(Settings.of(**options)).open(path))


def checked_cube(processor: "CubeProcessor") -> Cube:
    """Return the processed cube, with notes on an assumed unit and on an impossible reflectance."""
    cube = processor.cube
    notes = list(cube.notes)
    if cube.assumes_nm:
        notes.append("The file does not say that its wavelengths are in nm, so that is assumed.")
    if cube.is_reflectance and (fault := impossible_reflectance(processor.calibrated_sample())):
        notes.append(fault)
    return replace(cube, notes=tuple(notes))


def substitute_bands(cube: Cube) -> list[int]:
    """Choose two bands to find larvae in, for a cube that has not both of the published ones."""
    wavelengths_nm = cube.wavelengths_nm
    good = sorted(cube.good_bands, key=wavelengths_nm.__getitem__)
    green_nm = np.mean(PUBLISHED_BANDS_NM)
    if wavelengths_nm[good[0]] > green_nm:
        # The shortest wavelengths show larvae best, but a sensor's very first bands are noisy.
        return good[len(good) // 10 :][:2]
    return sorted(sorted(good, key=lambda index: abs(wavelengths_nm[index] - green_nm))[:2])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _ProcessedCube(Cube):
    """A cube that remembers how it was made, so that scoring it is scoring its file."""

    processor: "CubeProcessor"


class CubeProcessor:
    """Applies white and dark references, band alignment and pan-sharpening to a stored cube.

    Parameters
    ----------
    pan
        A camera's pan image, for a cube that brings none.
    calibration
        The number of the stored calibration that `references` come from.
    """

    def __init__(
        self,
        stored: Cube,
        references: References | None = None,
        *,
        pan: Floats | None = None,
        calibration: int | None = None,
    ) -> None:
        self.stored = stored
        self.references = references
        self.calibration = calibration
        self.pan = pan
        self._warps: dict[int, Warp | None] = {}
        if references is not None:
            references.check(stored)
        if stored.pan_path is not None:
            self.pan = read_picture(stored.pan_path, grey=True)[0].astype(np.float32)
            self._check_pan(self.pan)
        elif stored.pan is not None and pan is None:
            self.pan = stored.pan.astype(np.float32)

    @cached_property
    def cube(self) -> Cube:
        """The processed cube."""
        cube = self.stored
        if self.references is None and self.pan is None and not cube.needs_alignment:
            return cube
        if self.references is not None and self.references.whites:
            cube = replace(cube, is_reflectance=not cube.is_photo)
        if self.pan is not None:
            rows, columns = self.pan.shape
            mm_per_px = cube.mm_per_px and cube.mm_per_px * cube.shape[1] / columns
            cube = replace(
                cube, shape=(rows, columns, cube.shape[2]), mm_per_px=mm_per_px, needs_pan=False, by_band=True
            )
        # The copy holds no cube, so no cycle keeps the pan image alive until the next garbage collection.
        twin = copy.copy(self)
        cube = replace(cube, read=twin._read, storage=None, pan=None, needs_alignment=False)
        return _ProcessedCube(**vars(cube), processor=twin)

    def process(self, indices: Sequence[int], stored_planes: Floats, rows: slice = ALL_ROWS) -> Floats:
        """Process the stored `(bands, rows, columns)` planes at `indices`.

        A cube that is aligned or sharpened needs all its rows.
        """
        planes = self._calibrate(indices, stored_planes, rows)
        if self.stored.needs_alignment:
            planes = np.stack([self._align(*band) for band in zip(indices, planes, strict=True)])
        return planes if self.pan is None else self.registered_pan.sharpen(planes)

    def calibrated_sample(self) -> Floats:
        """Read a few middle rows of the middle band, with the references applied."""
        good = self.stored.good_bands or [0]
        band = [good[len(good) // 2]]
        top = max(self.stored.shape[0] - _CHECKED_ROWS, 0) // 2
        rows = slice(top, top + _CHECKED_ROWS)
        return sample(self._calibrate(band, self.stored.read(band, rows), rows))

    def saturated_share(self, stored_planes: Floats) -> float:
        """Find the share of the frame that is saturated, in these planes or in the pan image."""
        in_pan = 0.0 if self.pan is None else saturated_share(self.pan[None], 1)
        return max(in_pan, saturated_share(stored_planes, self.stored.value_per_count))

    @cached_property
    def registered_pan(self) -> RegisteredPan:
        """The pan image, with the cube's place in it."""
        assert self.pan is not None
        # Always by the same bands, so that a band's values do not depend on which others are wanted.
        good = self.stored.good_bands or [0]
        spread = good[:: max(len(good) // _REGISTRATION_BANDS, 1)]
        return register(self.pan, self.stored.read(spread, ALL_ROWS).mean(axis=0))

    def _read(self, indices: Sequence[int], rows: slice) -> Floats:
        if self.pan is not None:
            coarse = self._calibrate(indices, self.stored.read(indices, ALL_ROWS), ALL_ROWS)
            return self.registered_pan.sharpen(coarse, rows)
        if self.stored.needs_alignment:
            return np.stack(
                [self.process([band], self.stored.read([band], ALL_ROWS))[0, rows] for band in indices]
            )
        return self.process(indices, self.stored.read(indices, rows), rows)

    def _calibrate(self, indices: Sequence[int], planes: Floats, rows: slice) -> Floats:
        return (
            planes if self.references is None else self.references.apply(self.stored, indices, rows, planes)
        )

    def _align(self, index: int, plane: Floats) -> Floats:
        if index not in self._warps:
            wavelengths_nm = self.stored.wavelengths_nm
            green = int(np.abs(wavelengths_nm - _ALIGNED_TO_NM).argmin()) if wavelengths_nm.size else 0
            self._warps[index] = (
                None if index == green else find_warp(*self.stored.read([green, index], ALL_ROWS))
            )
        warp = self._warps[index]
        return plane if warp is None else warped(plane, warp)

    def _check_pan(self, pan: Floats) -> None:
        rows, columns, _ = self.stored.shape
        if pan.shape[0] < 4 * rows or pan.shape[0] * columns != pan.shape[1] * rows:
            raise HsiLabError(
                f"{self.stored.pan_path} is {pan.shape[0]}×{pan.shape[1]} pixels, "
                f"so it is not the pan image of the {rows}×{columns} cube {self.stored.path.name}. "
                "Export the shot again with its pan."
            )


class Reader:
    """Opens shots with one run's settings.

    References come from the settings, else from beside the cube, else from a stored calibration.
    """

    def __init__(self, settings: Settings, calibrations: Sequence[Calibration] = ()) -> None:
        self.settings, self.calibrations = settings, calibrations
        self.panel = read_panel(settings.panel) if settings.panel else PERFECT_WHITE
        self.named = self._references(settings.white, settings.dark)
        self.reference_signatures = [
            find_shots([path])[0].signature() for path in (*settings.white, *settings.dark)
        ]
        self._stored: dict[int, References] = {}

    def open(self, path: AnyPath | Cube, time: datetime | None = None) -> CubeProcessor:
        """Open a file, the folder of one capture, or a cube that is in memory.

        `time` is the shot's time as first recorded, since copying a file may have changed its own.
        """
        if isinstance(path, _ProcessedCube):
            if path.processor.references is not None:
                return copy.copy(path.processor)
            stored = path.processor.stored
        elif isinstance(path, Cube):
            stored = path
        elif isinstance(path, str | os.PathLike):
            stored = open_cube(_only_shot(Path(path)), self.settings)
        else:
            raise UsageError(
                f"A path or a cube is needed, and this is of type {type(path).__name__}. "
                "To use an array, make a cube of it with hsi_lab.Cube.from_array(values, wavelengths_nm)."
            )
        if time is not None:
            stored = replace(stored, capture=replace(stored.capture, time=time))
        return self.processor(stored)

    def processor(self, stored: Cube, pan: Floats | None = None) -> CubeProcessor:
        """Choose the references for a cube that is open already, or that a camera has just taken."""
        references, number = self.named, None
        if references is None and not stored.is_reflectance:
            references = self._references(stored.white_paths, stored.dark_paths, lines=True)
            if references is None and (
                kept := calibration_for(Setup.of(stored), "references", self.calibrations)
            ):
                references, number = self._kept(kept), kept.number
        if references is not None and not references.are_needed_by(stored):
            note = "The cube is reflectance already, so the references were not applied."
            return CubeProcessor(replace(stored, notes=(*stored.notes, note)), pan=pan)
        return CubeProcessor(stored, references, pan=pan, calibration=number)

    def for_other_machines(self, wavelengths_nm: Sequence[float]) -> Self:
        """Make a copy that needs no file but the shots, as long as only these wavelengths are read."""

        def in_memory(references: References) -> References:
            frame = references.frames[0]
            has_bands = frame.wavelengths_nm.size and frame.good_bands
            substitutes_nm = frame.wavelengths_nm[substitute_bands(frame)] if has_bands else ()
            return references.in_memory([*wavelengths_nm, *substitutes_nm])

        portable = copy.copy(self)
        portable.named = self.named and in_memory(self.named)
        portable._stored = {
            each.number: in_memory(self._kept(each))
            for each in self.calibrations
            if each.kind == "references"
        }
        return portable

    def _references(
        self, white: Sequence[AnyPath], dark: Sequence[AnyPath], *, lines: bool = False
    ) -> References | None:
        whites, darks = (
            [open_cube(_only_shot(Path(path)), self.settings) for path in paths] for paths in (white, dark)
        )
        return References(whites, darks, self.panel, lines) if whites or darks else None

    def _kept(self, calibration: Calibration) -> References:
        references = self._stored.get(calibration.number)
        if references is None:
            whites, darks = (
                [open_cube(Path(path)) for path in paths] for paths in (calibration.white, calibration.dark)
            )
            references = References(whites, darks, calibration.panel, calibration.any_rows)
            # Shots come in order of date, so the last set is the only one worth its memory.
            self._stored = {calibration.number: references}
        return references


def _only_shot(path: Path) -> Path:
    """Return the shot of a folder that holds just one, as a Specim capture does; else the path."""
    shots = find_shots([path]) if os.path.isdir(path) else []
    return Path(shots[0].path) if len(shots) == 1 else path


def scan_inputs(inputs: Sequence[Path], settings: Settings) -> Scan:
    """Find the shots under files and folders, apart from the references that the settings name."""
    return scan_paths(inputs, exclude=(*settings.white, *settings.dark))


def shots_under(inputs: Sequence[Path], settings: Settings) -> list[ShotFiles]:
    """Find the shots as `scan_inputs` does, without saying what was left out."""
    return scan_inputs(inputs, settings).shots
