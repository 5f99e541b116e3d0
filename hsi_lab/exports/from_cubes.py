"""Write the exports that go back to the shots' files: spectra, crops and pictures."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from acquisition.errors import HsiLabError, reading, writing
from acquisition.files import staging
from acquisition.outputs import check_replaceable, not_ours, replacing_own
from acquisition.scan import EXPORT_MARKER
from classifiers.card import Window
from hsi_lab.base.parallel import Progress, in_parallel
from hsi_lab.crops import cut_crops
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.pipeline.frame import Frame
from hsi_lab.pipeline.overlay import backdrop_of, draw_picture
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.pipeline.spectra import read_spectra
from hsi_lab.workspace.workspace import PICTURES_FOLDER, Workspace

Made = TypeVar("Made")

_CROP_NAME = re.compile(r"-[0-9a-f]{8}-[0-9]+\.png$")
_CROP_MM = (20, 10)
_MAX_CROP_WIDTH_PX = 640


def write_spectra(
    workspace: Workspace, folder: Path, progress: Progress, overwrite: bool, failures: list[Failure]
) -> list[Path]:
    """Write a row per larva, with its colour and a column per wavelength; a file for each band grid."""
    paths: dict[tuple[float, ...], Path] = {}
    check_replaceable([folder / "spectra.csv"], overwrite=overwrite)
    with replacing_own(folder / "spectra.csv", overwrite=overwrite) as staged:
        made = _each(
            workspace,
            lambda shot, processor, _: read_spectra(processor, [larva.outline for larva in shot.larvae]),
            progress,
            failures,
        )
        for shot, spectra in made:
            grid = tuple(spectra.wavelengths_nm.tolist())
            rows: list[list[object]] = []
            if grid not in paths:
                paths[grid] = folder / (f"spectra-{len(paths) + 1}.csv" if paths else "spectra.csv")
                rows.append(["shot", "larva", "stage", "label", "colour", *(f"{nm:g}" for nm in grid)])
            for larva, colour, values in zip(
                shot.larvae, spectra.colours, spectra.values.tolist(), strict=True
            ):
                rows.append([str(shot.path), larva.number, larva.stage, larva.label, colour, *values])
            write_csv(staged.with_name(paths[grid].name), rows, digits=5, append=True)
    return list(paths.values())


def write_crops(
    workspace: Workspace, folder: Path, progress: Progress, overwrite: bool, failures: list[Failure]
) -> list[Path]:
    """Write a PNG per larva, in a folder per stage. An earlier export goes, with its old labels."""
    target = folder / "crops"
    if target.exists() and not overwrite:
        _check_only_our_crops(target)
    with writing(target), staging(folder) as stage:
        (stage / "new").mkdir()
        written = []
        for _, crops in _each(workspace, lambda shot, _, frame: _crops(shot, frame), progress, failures):
            for name, content in crops.items():
                (stage / "new" / name).parent.mkdir(exist_ok=True)
                (stage / "new" / name).write_bytes(content)
                written.append(name.as_posix())
        (stage / "new" / EXPORT_MARKER).write_text(json.dumps(written))
        if target.exists():
            shutil.move(target, stage / "old")
        (stage / "new").rename(target)
    return [target]


def _check_only_our_crops(target: Path) -> None:
    """Refuse a folder into which someone has put pictures, or in which they have sorted ours anew."""
    marker = target / EXPORT_MARKER
    if not marker.exists():
        raise not_ours(target)
    with reading(marker, ValueError):
        listed = marker.read_text()
        written = set(json.loads(listed or "[]"))
    for path in target.rglob("*"):
        # The first release listed nothing, but its names tell.
        is_ours = path.relative_to(target).as_posix() in written if listed else _CROP_NAME.search(path.name)
        if not is_ours and path.is_file() and not path.name.startswith(".") and path.name != "Thumbs.db":
            raise not_ours(path)


def write_pictures(
    workspace: Workspace, folder: Path, progress: Progress, overwrite: bool, failures: list[Failure]
) -> list[Path]:
    """Draw each shot with its larvae as they stand, corrections included."""
    target = folder / PICTURES_FOLDER
    is_a_view = folder == workspace.folder
    # The marker hides a folder from `score`, which must not happen to one that holds someone's photos.
    if not is_a_view and any(target.glob("*")) and not (target / EXPORT_MARKER).exists():
        raise HsiLabError(f"{target} holds files that hsi-lab did not write. Give another folder with --out.")
    for shot, picture in _each(
        workspace, lambda shot, _, frame: draw_picture(backdrop_of(frame), shot), progress, failures
    ):
        path = target / workspace.picture_path(shot.path, shot.fingerprint).name
        with replacing_own(path, overwrite=overwrite or is_a_view) as staged:
            staged.write_bytes(picture)
        with writing(target):
            (target / EXPORT_MARKER).touch()
    return [target]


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

    def readable() -> Iterator[ScoredShot]:
        for shot in workspace.shots:
            if "overwritten" in shot.flags:
                workspace.notes.append(f"Left out, since only its counts remain: {shot.path}")
            else:
                yield shot

    with closing(in_parallel(work, readable())) as outcomes:
        for done, outcome in enumerate(outcomes, start=1):
            progress("Reading shots", done, total)
            if isinstance(outcome, Failure):
                failures.append(outcome)
            else:
                yield outcome


def _crops(shot: ScoredShot, frame: Frame) -> dict[Path, bytes]:
    """Return each larva's PNG by its name: at the shot's resolution, aligned, and relative to the paper."""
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
    crops = cut_crops(frame.pixels, [specimen for _, specimen in larvae], window, mm_per_px)
    for (larva, _), crop in zip(larvae, crops, strict=True):
        shown = np.moveaxis(crop, 0, 2) if frame.cube.is_photo else np.sqrt(crop.mean(axis=0).clip(0))
        kind = "clump" if larva.kind == "clump" else larva.stage
        kind = larva.what_else or kind
        name = Path(
            Path(kind).name or "unstaged", f"{shot.path.stem[:60]}-{shot.fingerprint[:8]}-{larva.number}.png"
        )
        pictures[name] = cv2.imencode(".png", cv2.convertScaleAbs(shown.clip(0), alpha=255))[1].tobytes()
    return pictures
