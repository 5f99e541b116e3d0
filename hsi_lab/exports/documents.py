"""The tables as a workbook and as JSON Lines, the register, and the outlines in COCO's format."""

import csv
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, astuple
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import cv2
import orjson

from acquisition.files import replacing
from classifiers.model import UNKNOWN
from hsi_lab.base.parallel import Progress
from hsi_lab.base.paths import as_unicode
from hsi_lab.base.version import __version__
from hsi_lab.documents.cells import as_text, yes_or_no
from hsi_lab.documents.workbooks import Sheets, new_workbook
from hsi_lab.exports.columns import Columns
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.workspace.workspace import Workspace

if TYPE_CHECKING:
    pass


def write_workbook(workspace: Workspace, folder: Path, progress: Progress) -> list[Path]:
    """A sheet per table. Text is written as text, so nothing needs escaping."""
    from hsi_lab.documents.long_sheets import Rows, write_filled

    path, columns = folder / "results.xlsx", Columns.of(workspace, as_unicode)
    rows_by_sheet: list[Rows] = []
    with replacing(path) as staged, ExitStack() as scratch:

        def new_rows(width: int) -> Rows:
            rows_by_sheet.append(Rows(scratch.enter_context(TemporaryFile(dir=staged.parent)), width))
            return rows_by_sheet[-1]

        headers_only = staged.with_name("headers.xlsx")
        with new_workbook(headers_only) as book:
            shots = Sheets(book, "shots", columns.shot_names, new_rows=new_rows)
            larvae = Sheets(book, "larvae", columns.larva_names, new_rows=new_rows)
            for shot in workspace.shots.rows(progress=progress):
                shots.append(columns.shot_row(shot))
                for row in columns.larva_rows(shot):
                    larvae.append(row)
        progress("Compressing", 0, 1)
        write_filled(headers_only, rows_by_sheet, staged)
        headers_only.unlink()
    return [path]


def write_json_lines(workspace: Workspace, folder: Path, progress: Progress) -> list[Path]:
    """One object per row of each table."""

    def line(names: Sequence[str], row: Sequence[Any]) -> bytes:
        return orjson.dumps(dict(zip(names, row, strict=True)), option=orjson.OPT_APPEND_NEWLINE)

    paths, columns = [folder / "larvae.jsonl", folder / "shots.jsonl"], Columns.of(workspace, as_unicode)
    larva_names, shot_names = columns.larva_names, columns.shot_names
    with (
        replacing(paths[1]) as staged,
        staged.with_name(paths[0].name).open("wb") as larvae,
        staged.open("wb") as shots,
    ):
        for shot in workspace.shots.rows(progress=progress):
            shots.write(line(shot_names, columns.shot_row(shot)))
            larvae.writelines(line(larva_names, row) for row in columns.larva_rows(shot))
    return paths


def write_register(workspace: Workspace, folder: Path, progress: Progress) -> list[Path]:
    """A row per tray with sample details, per frond that had no larvae, and per treatment."""
    path = folder / "register.csv"
    with replacing(path) as staged, staged.open("w", encoding="utf-8", newline="", errors="replace") as file:
        table = csv.writer(file)
        table.writerow([*asdict(Sample()), "shot", "larvae", "simulated", "treated_on"])

        def write(sample: Sample, shot: str, larvae: int | None, simulated: bool) -> None:
            table.writerow([*map(as_text, (*astuple(sample), shot)), larvae, yes_or_no(simulated), ""])

        for shot in workspace.shots.rows(progress=progress):
            if isinstance(shot, ScoredShot) and shot.sample != Sample():
                write(shot.sample, str(shot.path), None, shot.simulated)
        for frond in workspace.fronds.empty():
            write(frond.sample, "", 0, frond.simulated)
        for estate, block, day in workspace.fronds.treatments():
            table.writerow([*map(as_text, astuple(Sample(estate=estate, block=block))), "", "", "", day])
    return [path]


def write_coco(workspace: Workspace, folder: Path, progress: Progress) -> list[Path]:
    """An image per shot and an annotation per larva; a clump is a crowd. Annotations are streamed."""
    path = folder / "outlines.coco.json"
    images: list[dict[str, Any]] = []
    categories = {
        name: number for number, name in enumerate((*Columns.of(workspace).stages, UNKNOWN), start=1)
    }
    with replacing(path) as staged, staged.open("wb") as file:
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
                file.write(
                    b"," * (written > 1) + b"\n" + orjson.dumps(annotation, option=orjson.OPT_SERIALIZE_NUMPY)
                )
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
