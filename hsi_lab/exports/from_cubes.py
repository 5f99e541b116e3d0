"""Exports that go back to the shots' files: spectra, crops and pictures."""

import csv
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from acquisition.errors import HsiLabError, writing
from acquisition.files import replacing, staging
from acquisition.scan import EXPORT_MARKER
from classifiers.card import Window
from hsi_lab.base.parallel import Progress, in_parallel
from hsi_lab.crops import cut_crops
from hsi_lab.documents.cells import as_text
from hsi_lab.pipeline.frame import Frame
from hsi_lab.pipeline.overlay import backdrop_of, draw_picture
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.pipeline.spectra import read_spectra
from hsi_lab.workspace.workspace import PICTURES_FOLDER, Workspace

Made = TypeVar("Made")

_CROP_MM = (20, 10)
_MAX_CROP_WIDTH_PX = 640


def write_spectra(
    workspace: Workspace, folder: Path, progress: Progress, failures: list[Failure]
) -> list[Path]:
    """A row per larva with its colour and a column per wavelength; a file for each band grid."""
    paths: dict[tuple[float, ...], Path] = {}
    with replacing(folder / "spectra.csv") as staged:
        made = _each(
            workspace,
            lambda shot, processor, _: read_spectra(processor, [larva.outline for larva in shot.larvae]),
            progress,
            failures,
        )
        for shot, spectra in made:
            grid = tuple(spectra.wavelengths_nm.tolist())
            is_new = grid not in paths
            path = paths.setdefault(grid, folder / f"spectra{f'-{len(paths) + 1}' if paths else ''}.csv")
            with staged.with_name(path.name).open("a", encoding="utf-8", newline="") as file:
                table = csv.writer(file)
                if is_new:
                    table.writerow(["shot", "larva", "stage", "label", "colour", *(f"{nm:g}" for nm in grid)])
                for larva, colour, values in zip(
                    shot.larvae, spectra.colours, spectra.values.tolist(), strict=True
                ):
                    names = (
                        as_text(str(shot.path)),
                        larva.number,
                        as_text(larva.stage),
                        as_text(larva.label),
                    )
                    table.writerow(
                        [*names, colour, *("" if math.isnan(value) else f"{value:.5g}" for value in values)]
                    )
    return list(paths.values())


def write_crops(
    workspace: Workspace, folder: Path, progress: Progress, failures: list[Failure]
) -> list[Path]:
    """A PNG per larva, in a folder per stage. An earlier export goes, so no relabelled larva lingers."""
    target = folder / "crops"
    if target.exists() and not (target / EXPORT_MARKER).exists():
        raise HsiLabError(f"{target} exists and is not an export of crops. Give another folder with --out.")
    with writing(target), staging(folder) as stage:
        (stage / "new").mkdir()
        (stage / "new" / EXPORT_MARKER).touch()
        for _, crops in _each(workspace, lambda shot, _, frame: _crops(shot, frame), progress, failures):
            for name, content in crops.items():
                (stage / "new" / name).parent.mkdir(exist_ok=True)
                (stage / "new" / name).write_bytes(content)
        if target.exists():
            shutil.move(target, stage / "old")
        (stage / "new").rename(target)
    return [target]


def write_pictures(
    workspace: Workspace, folder: Path, progress: Progress, failures: list[Failure]
) -> list[Path]:
    """Each shot with its larvae as they stand, corrections included."""
    for shot, picture in _each(
        workspace, lambda shot, _, frame: draw_picture(backdrop_of(frame), shot), progress, failures
    ):
        with replacing(
            folder / PICTURES_FOLDER / workspace.picture_path(shot.path, shot.fingerprint).name
        ) as staged:
            staged.write_bytes(picture)
            staged.with_name(EXPORT_MARKER).touch()
    return [folder / PICTURES_FOLDER]


def _each(
    workspace: Workspace,
    make: Callable[[ScoredShot, CubeProcessor, Frame], Made],
    progress: Progress,
    failures: list[Failure],
) -> Iterator[tuple[ScoredShot, Made]]:
    calibrations = workspace.calibrations.all(withdrawn=True)

    def work(shot: ScoredShot) -> tuple[ScoredShot, Made] | Failure:
        try:
            return shot, make(shot, *reopen(shot, calibrations))
        except HsiLabError as error:
            return Failure(shot.path, str(error))

    total = len(workspace.shots)
    with closing(in_parallel(work, workspace.shots)) as outcomes:
        for done, outcome in enumerate(outcomes, start=1):
            progress("Reading shots", done, total)
            if isinstance(outcome, Failure):
                failures.append(outcome)
            else:
                yield outcome


def _crops(shot: ScoredShot, frame: Frame) -> dict[Path, bytes]:
    """At the shot's own resolution, turned to the long axis, and relative to the paper."""
    larvae = [(larva, specimen) for larva in shot.larvae if (specimen := larva.specimen()) is not None]
    longest_px = max((specimen.length_px for _, specimen in larvae), default=1)
    # Without a scale, the longest larva is taken to be 12 mm.
    mm_per_px = shot.scale.mm_per_px if shot.scale else 12 / longest_px
    width_mm = max(_CROP_MM[0], 1.2 * longest_px * mm_per_px)
    width_px = min(round(width_mm / mm_per_px), _MAX_CROP_WIDTH_PX)
    window = Window(
        width_px=width_px,
        height_px=width_px * _CROP_MM[1] // _CROP_MM[0],
        mm_per_px=width_mm / width_px,
        aligned=True,
    )
    pictures = {}
    crops = cut_crops(frame.planes, [specimen for _, specimen in larvae], window, mm_per_px)
    for (larva, _), crop in zip(larvae, crops, strict=True):
        shown = np.moveaxis(crop, 0, 2) if frame.cube.is_photo else np.sqrt(crop.mean(axis=0).clip(0))
        kind = larva.what_else or ("clump" if larva.kind == "clump" else larva.stage)
        name = Path(
            Path(kind).name or "unstaged", f"{shot.path.stem[:60]}-{shot.fingerprint[:8]}-{larva.number}.png"
        )
        pictures[name] = cv2.imencode(".png", cv2.convertScaleAbs(shown.clip(0), alpha=255))[1].tobytes()
    return pictures
