"""Gather the marked pictures of a workspace, a COCO file or a YOLO folder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.cube import Cube
from acquisition.errors import HsiLabError
from calibration.stored import Calibration
from hsi_lab.base.defaults import DATABASE_FILE
from hsi_lab.learning.teaching.coco import read_coco
from hsi_lab.learning.teaching.marks import Mark, MarkedPicture
from hsi_lab.learning.teaching.yolo import read_yolo
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.pipeline.reload import revisit
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.workspace.workspace import Workspace


@dataclass(frozen=True)
class MarkedSet:
    """The pictures whose marks can be trusted, and those that have none and may just be unlabelled."""

    pictures: list[MarkedPicture]
    unlabelled: list[Path]


def read_marked(data: Path, settings: Settings, *, unlabelled_are_empty: bool) -> MarkedSet:
    """Read a workspace, a COCO file or the folder that holds one, or a YOLO folder."""
    if not data.exists():
        raise HsiLabError(f"{data} does not exist. Give a workspace, a COCO file or a YOLO folder.")
    if (data / DATABASE_FILE).is_file():
        return MarkedSet(list(_checked_shots(data)), [])
    reader = Reader(settings)

    def open_cube(path: Path) -> Cube:
        return reader.open(path).cube

    if coco_files := _coco_files(data):
        read = [(each, bool(each.marks)) for file in coco_files for each in read_coco(file, open_cube)]
    else:
        read = list(read_yolo(data, open_cube))
    if not any(picture.marks for picture, _ in read):
        raise HsiLabError(
            f"{data} holds no labels. Give a workspace with checked shots, a COCO file beside its pictures, "
            "or a YOLO folder."
        )
    pictures = [picture for picture, is_labelled in read if is_labelled or unlabelled_are_empty]
    return MarkedSet(
        [replace(each, mm_per_px=settings.mm_per_px or each.mm_per_px) for each in pictures],
        [picture.path for picture, is_labelled in read if not (is_labelled or unlabelled_are_empty)],
    )


def _coco_files(data: Path) -> list[Path]:
    if data.is_file():
        return [data]
    return [file for file in sorted(data.glob("*.json")) if b'"annotations"' in file.read_bytes()]


def _checked_shots(folder: Path) -> Iterator[MarkedPicture]:
    """Yield what a person marked as completely checked. The finder never learns from its unchecked output."""
    with Workspace(folder) as workspace:
        shots, calibrations = (
            [shot for shot in workspace.shots.checked() if "overwritten" not in shot.flags],
            workspace.calibrations.all(withdrawn=True),
        )
    if not shots:
        raise HsiLabError(
            f"{folder} has no shot that is marked as checked. Correct a few at the station and mark them, "
            "or use 'hsi-lab correct check'."
        )
    for shot in shots:
        objects = [larva for larva in shot.larvae if larva.kind != "other" and larva.state != "debris"]
        yield MarkedPicture(
            path=shot.path,
            open=partial(_cube_of, shot, calibrations),
            shape_px=shot.size_px,
            marks=[_mark(larva) for larva in objects if larva.kind == "larva"],
            regions=list(shot.checked_regions),
            unclear=[_mark(larva).box_px for larva in objects if larva.kind == "clump"],
            mm_per_px=shot.scale.mm_per_px if shot.scale else None,
        )


def _cube_of(shot: ScoredShot, calibrations: list[Calibration]) -> Cube:
    return revisit(shot, calibrations).cube


def _mark(larva: Larva) -> Mark:
    if larva.length_px:
        return Mark("outline", larva.outline + 0.5)
    return Mark("point", np.array([(larva.x_px, larva.y_px)]) + 0.5)
