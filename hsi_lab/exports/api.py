"""`export`: the workspace, with its corrections, as files for other programs."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.errors import UsageError
from acquisition.files import absolute
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.exports import documents, from_cubes, tables
from hsi_lab.pipeline.results import Failure
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace

_FROM_DATABASE = {
    "csv": tables.write_tables,
    "xlsx": documents.write_workbook,
    "jsonl": documents.write_json_lines,
    "register": documents.write_register,
    "coco": documents.write_coco,
}
_FROM_CUBES = {
    "spectra": from_cubes.write_spectra,
    "crops": from_cubes.write_crops,
    "pictures": from_cubes.write_pictures,
}


@dataclass(frozen=True)
class Export:
    """What was written, and the shots whose files could not be read for it."""

    paths: list[Path]
    failures: list[Failure]
    notes: list[str]


def export(
    workspace: AnyPath = DEFAULT_FOLDER,
    *,
    format: str = "csv",
    out: AnyPath | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Export:
    """Write a workspace's results, with their corrections, as files for other programs.

    Parameters
    ----------
    format
        ``csv``, ``xlsx``, ``jsonl``, ``register``, ``coco``, ``spectra``, ``crops`` or ``pictures``.
    out
        The folder to write in; by default the workspace itself.
    overwrite
        Also replace files that hsi-lab did not write, or that have been edited since.

    Returns
    -------
    Export
        The paths written, and the shots whose files could not be read.
    """
    name = str(format).casefold()
    if name not in _FROM_DATABASE and name not in _FROM_CUBES:
        raise UsageError(f"--format is {format}. Give one of {', '.join((*_FROM_DATABASE, *_FROM_CUBES))}.")
    with Workspace(workspace) as opened:
        folder = opened.folder if out is None else absolute(as_path(out, "out"))
        failures: list[Failure] = []
        if name in _FROM_DATABASE:
            paths = _FROM_DATABASE[name](opened, folder, progress, overwrite)
        else:
            paths = _FROM_CUBES[name](opened, folder, progress, overwrite, failures)
        return Export(paths, failures, opened.notes)
