"""The tables as a workbook and as JSON Lines, the register, and the outlines in COCO's format."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import cv2
import orjson

from acquisition.outputs import replacing_own
from classifiers.model import UNKNOWN
from hsi_lab.base.parallel import Progress
from hsi_lab.base.paths import as_unicode
from hsi_lab.base.version import __version__
from hsi_lab.documents.cells import yes_or_no
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.workbooks import Sheets, new_workbook
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.pipeline.shot_columns import SAMPLE_COLUMNS
from hsi_lab.workspace.workspace import Workspace


def write_workbook(workspace: Workspace, folder: Path, progress: Progress, overwrite: bool) -> list[Path]:
    """Write `results.xlsx`, with a sheet per table."""
    path = folder / "results.xlsx"
    columns = workspace.columns()
    with replacing_own(path, overwrite=overwrite) as staged, new_workbook(staged) as book:
        shots = Sheets(book, "shots", columns.shot_names)
        larvae = Sheets(book, "larvae", columns.larva_names)
        for shot in workspace.shots.rows(progress=progress):
            shots.append(columns.shot_row(shot))
            for row in columns.larva_rows(shot):
                larvae.append(row)
        progress("Compressing", 0, 1)
    return [path]


def write_json_lines(workspace: Workspace, folder: Path, progress: Progress, overwrite: bool) -> list[Path]:
    """Write each table as JSON Lines, with an object per row."""

    def line(names: Sequence[str], row: Sequence[Any]) -> bytes:
        return orjson.dumps(dict(zip(names, row, strict=True)), option=orjson.OPT_APPEND_NEWLINE)

    paths = [folder / "larvae.jsonl", folder / "shots.jsonl"]
    columns = workspace.columns()
    larva_names, shot_names = columns.larva_names, columns.shot_names
    with (
        replacing_own(paths[1], overwrite=overwrite) as staged,
        staged.with_name(paths[0].name).open("wb") as larvae,
        staged.open("wb") as shots,
    ):
        for shot in workspace.shots.rows(progress=progress):
            shots.write(line(shot_names, columns.shot_row(shot)))
            larvae.writelines(line(larva_names, row) for row in columns.larva_rows(shot))
    return paths


def write_register(workspace: Workspace, folder: Path, progress: Progress, overwrite: bool) -> list[Path]:
    """Write `register.csv`: a row per tray with details, per frond without a shot, and per treatment."""

    def rows() -> Iterator[Sequence[object]]:
        yield [*SAMPLE_COLUMNS, "shot", "larvae", "simulated", "treated_on"]
        for shot in workspace.shots.rows(progress=progress):
            if isinstance(shot, ScoredShot) and shot.sample != Sample():
                yield [
                    *astuple(shot.sample),
                    _relative(shot.path, folder),
                    None,
                    yes_or_no(shot.simulated),
                    None,
                ]
        for frond in workspace.fronds.empty():
            yield [*astuple(frond.sample), None, frond.larvae, yes_or_no(frond.simulated), None]
        for estate, block, day in workspace.fronds.treatments():
            yield [*astuple(Sample(estate=estate, block=block)), None, None, None, day]

    path = folder / "register.csv"
    with replacing_own(path, overwrite=overwrite) as staged:
        write_csv(staged, rows())
    return [path]


def _relative(path: Path, folder: Path) -> str:
    """Return a path as a register in `folder` names it. It never starts as a formula does."""
    try:
        relative = Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return str(path)
    return relative if relative[0].isalnum() or relative[0] == "." else f"./{relative}"


def write_coco(workspace: Workspace, folder: Path, progress: Progress, overwrite: bool) -> list[Path]:
    """Write the outlines as COCO: an image per shot and an annotation per larva. A clump is a crowd."""
    path = folder / "outlines.coco.json"
    images: list[dict[str, Any]] = []
    categories = {name: number for number, name in enumerate((*workspace.columns().stages, UNKNOWN), start=1)}
    with replacing_own(path, overwrite=overwrite) as staged, staged.open("wb") as file:
        file.write(b'{"annotations": [')
        written = 0
        for shot in workspace.shots.rows(progress=progress):
            if not isinstance(shot, ScoredShot):
                continue
            height, width = shot.size_px
            image = {
                "id": len(images) + 1,
                "file_name": as_unicode(str(shot.path)),
                "width": width,
                "height": height,
            }
            images.append(image | {"simulated": shot.simulated})
            for larva in shot.larvae:
                written += 1
                category = larva.what_else if larva.kind == "other" else larva.stage or UNKNOWN
                annotation = {
                    "id": written,
                    "image_id": len(images),
                    "category_id": categories.setdefault(category, len(categories) + 1),
                    # COCO measures from pixel corners, and outlines run through pixel centres.
                    "segmentation": [larva.outline.ravel() + 0.5],
                    "bbox": cv2.boundingRect(larva.outline),
                    "area": larva.area_px or cv2.contourArea(larva.outline),
                    "iscrowd": int(larva.kind == "clump"),
                    "attributes": {
                        "larva": larva.number,
                        "state": larva.state,
                        "labelled_by": "person" if larva.label else "model",
                    },
                }
                file.write(b",\n" if written > 1 else b"\n")
                file.write(orjson.dumps(annotation, option=orjson.OPT_SERIALIZE_NUMPY))
        rest = {
            "images": images,
            "categories": [{"id": number, "name": name} for name, number in categories.items()],
            "info": {
                "description": "Larvae found by hsi-lab, with people's corrections",
                "version": __version__,
            },
            "licenses": [],
        }
        file.write(b"],\n" + orjson.dumps(rest)[1:] + b"\n")
    return [path]
