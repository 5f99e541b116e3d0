"""From a file to the planes that the product works on: opened, calibrated, then sharpened."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, Unpack

import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.formats import open_cube
from acquisition.formats.photo import read_picture
from acquisition.scan import ShotFiles, find_shots
from calibration.panel import PERFECT_WHITE, read_panel
from calibration.pansharpening import RegisteredPan, register
from calibration.quality import saturated_share
from calibration.references import References
from calibration.stored import Calibration, Setup, calibration_for
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.options import CubeOptions, Settings

_REGISTRATION_BANDS = 12


def read_cube(path: AnyPath, **options: Unpack[CubeOptions]) -> Cube:
    """Open a cube, a photo or a Specim capture folder. Bands are read only when they are asked for.

    They come calibrated where there are references, and sharpened where there is a pan image.
    """
    return Reader(Settings.of(**options)).open(path).cube


class Developer:
    """Develops the stored planes of one cube with its references and its pan image, where it has them."""

    def __init__(
        self,
        stored: Cube,
        references: References | None = None,
        *,
        pan: Floats | None = None,
        calibration: int | None = None,
    ) -> None:
        self.stored, self.references, self.calibration = stored, references, calibration
        self.pan = pan
        if references is not None:
            references.check(stored)
        if stored.pan_path is not None:
            self.pan = read_picture(stored.pan_path, grey=True)[0].astype(np.float32)
            self._check_pan(self.pan)

    @cached_property
    def cube(self) -> Cube:
        """The developed cube."""
        cube = self.stored
        if self.references is None and self.pan is None:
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
        return replace(cube, read=copy.copy(self)._read, storage=None)

    def develop(self, indices: Sequence[int], stored_planes: Floats, rows: slice = ALL_ROWS) -> Floats:
        """The developed planes, given the stored planes at `indices` and `rows`."""
        planes = stored_planes
        if self.references is not None:
            planes = self.references.apply(self.stored, indices, rows, planes)
        return planes if self.pan is None else self.registered_pan.sharpen(planes)

    def saturated_share(self, stored_planes: Floats) -> float:
        """The share of the frame that is saturated, in these planes or in the pan image."""
        in_pan = 0.0 if self.pan is None else saturated_share(self.pan[None], 1)
        return max(in_pan, saturated_share(stored_planes, self.stored.value_per_count))

    @cached_property
    def registered_pan(self) -> RegisteredPan:
        assert self.pan is not None
        # Always by the same bands, so that a band's values do not depend on which others are wanted.
        good = self.stored.good_bands or [0]
        spread = good[:: max(len(good) // _REGISTRATION_BANDS, 1)]
        return register(self.pan, self.stored.read(spread, ALL_ROWS).mean(axis=0))

    def _read(self, indices: Sequence[int], rows: slice) -> Floats:
        if self.pan is None:
            return self.develop(indices, self.stored.read(indices, rows), rows)
        return self.develop(indices, self.stored.read(indices, ALL_ROWS))[:, rows]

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

    def open(self, path: AnyPath, time: datetime | None = None) -> Developer:
        """`time` is the shot's time as first recorded, since copying a file may have changed its own."""
        stored = open_cube(_only_shot(Path(path)), self.settings)
        if time is not None:
            stored = replace(stored, capture=replace(stored.capture, time=time))
        return self.developer(stored)

    def developer(self, stored: Cube, pan: Floats | None = None) -> Developer:
        """For a cube that is open already, or that a camera has just taken."""
        references, number = self.named, None
        if references is None and not stored.is_reflectance:
            references = self._references(stored.white_paths, stored.dark_paths, lines=True)
            if references is None and (
                kept := calibration_for(Setup.of(stored), "references", self.calibrations)
            ):
                references, number = self._kept(kept), kept.number
        if references is not None and not references.are_needed_by(stored):
            note = "The cube is reflectance already, so the references were not applied."
            return Developer(replace(stored, notes=(*stored.notes, note)), pan=pan)
        return Developer(stored, references, pan=pan, calibration=number)

    def for_other_machines(self, wavelengths_nm: Sequence[float]) -> Self:
        """A copy that needs no file but the shots, as long as only these wavelengths are read."""
        portable = copy.copy(self)
        portable.named = self.named and self.named.in_memory(wavelengths_nm)
        portable._stored = {
            each.number: self._kept(each).in_memory(wavelengths_nm)
            for each in self.calibrations
            if each.kind == "references"
        }
        return portable

    def _references(
        self, white: Sequence[AnyPath], dark: Sequence[AnyPath], *, lines: bool = False
    ) -> References | None:
        whites, darks = ([open_cube(Path(path), self.settings) for path in paths] for paths in (white, dark))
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
    """A folder stands for its shot if it holds just one, as a Specim capture does."""
    shots = find_shots([path]) if os.path.isdir(path) else []
    return Path(shots[0].path) if len(shots) == 1 else path


def shots_under(
    inputs: Sequence[Path], settings: Settings, references: list[str] | None = None
) -> list[ShotFiles]:
    return find_shots(inputs, exclude=(*settings.white, *settings.dark), references=references)
