"""Keep `larvae.csv` and `shots.csv` up to date. Only the rows of new and changed shots are made anew."""

import csv
import heapq
import os
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError, writing
from acquisition.files import staging
from acquisition.outputs import replacing_own
from hsi_lab.base.defaults import BACKUPS_FOLDER, TABLE_FILES
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import as_unicode
from hsi_lab.base.version import __version__
from hsi_lab.documents.cells import as_text
from hsi_lab.documents.csv_files import open_csv
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.pipeline.tables import Columns
from hsi_lab.workspace.backups import time_stamp
from hsi_lab.workspace.workspace import Workspace

_MAX_APPENDED_FILES = 2000  # appending holds the database's write lock
_MAX_AMENDED_FILES = 2000  # their shots are held in memory
_MAX_REWRITES = 3
_KEPT_EDITED_TABLES = 5
_CHUNK_BYTES = 2**20
_NEW_ROWS_PREFIX = ".partial-rows-after-"


def write_tables(workspace: Workspace, folder: Path, progress: Progress, overwrite: bool) -> list[Path]:
    """Write both tables afresh, in the workspace or in another folder."""
    if folder == workspace.folder:
        _rewrite(workspace, progress, workspace.notes, afresh=True)
        workspace.notes += update_tables(workspace, progress)  # with whatever was recorded meanwhile
    else:
        with replacing_own(folder / TABLE_FILES[-1], overwrite=overwrite) as staged:
            _write(staged.parent, workspace.columns(as_text), workspace.shots.rows(progress=progress))
    return [folder / name for name in TABLE_FILES]


def update_tables(workspace: Workspace, progress: Progress = no_progress) -> list[str]:
    """Bring the workspace's own tables up to date.

    Returns
    -------
    list of str
        Notes for the user: that a table is open in Excel, or where an edited one has been kept.
    """
    notes: list[str] = []
    try:
        # Again if another process recorded something meanwhile, since its own update may have been overtaken.
        for _ in range(_MAX_REWRITES):
            if _append(workspace):
                break
            _rewrite(workspace, progress, notes)
    except HsiLabError as error:
        if not isinstance(error.__cause__, PermissionError):
            raise
        notes.append(
            f"The tables in {workspace.folder} are locked, perhaps by Excel, and so are out of date. "
            "The results are safe: close the tables and run 'hsi-lab export'."
        )
    return notes


def _append(workspace: Workspace) -> bool:
    """Add the rows of new files, if the tables are as we left them and no earlier row has changed."""
    database, folder = workspace.database, workspace.folder
    with writing(folder / TABLE_FILES[0]), database.transaction():
        columns = workspace.columns(as_text)
        written, now = database.setting("tables"), _state(workspace, columns)
        if not _are_as_written(folder, written, now):
            return False
        if any(file <= written["last_file"] for file in workspace.files.changed_since(written["revision"])):
            return False
        if now["last_file"] - written["last_file"] > _MAX_APPENDED_FILES:
            return False
        if now["last_file"] <= written["last_file"]:
            return True
        sizes = [size for size, _ in written["files"]]
        new_rows = _new_rows_folder(folder, written)
        try:
            new_rows.mkdir(exist_ok=True)
            _write(new_rows, columns, workspace.shots.rows(written["last_file"]), header=False)
            for name in TABLE_FILES:
                with (new_rows / name).open("rb") as rows, (folder / name).open("ab") as table:
                    shutil.copyfileobj(rows, table)
        except BaseException:
            for name, size in zip(TABLE_FILES, sizes, strict=True):
                with suppress(OSError):  # leave no half row
                    os.truncate(folder / name, size)
            shutil.rmtree(new_rows, ignore_errors=True)
            raise
        checksums = list(map(_checksum, _paths(folder), sizes, written["checksums"]))
        database.set("tables", now | {"files": _file_states(folder), "checksums": checksums})
    shutil.rmtree(new_rows, ignore_errors=True)
    return True


def _new_rows_folder(folder: Path, written: dict[str, Any]) -> Path:
    """Return where rows are kept until their append is on record, to tell a kill from an edit."""
    return folder / f"{_NEW_ROWS_PREFIX}{written['last_file']}"


def _rewrite(workspace: Workspace, progress: Progress, notes: list[str], *, afresh: bool = False) -> None:
    database, folder = workspace.database, workspace.folder
    with database.transaction("DEFERRED"):
        columns = workspace.columns(as_text)
        state = _state(workspace, columns)
    with writing(folder / TABLE_FILES[0]), staging(folder) as stage:
        if afresh or not _amend(workspace, stage, columns, state):
            _write(stage, columns, workspace.shots.rows(0, state["last_file"], progress))
        checksums = list(map(_checksum, _paths(stage)))
        with database.transaction():  # first, so that a kill during the moves does not look like an edit
            if written := database.setting("tables"):
                database.set("tables", written | {"staged": [*written.get("staged", ()), *checksums]})
        with database.transaction():
            notes += _keep_edited(folder, database.setting("tables"))
            for name in TABLE_FILES:
                with writing(folder / name):
                    (stage / name).replace(folder / name)
            database.set("tables", state | {"files": _file_states(folder), "checksums": checksums})
            for new_rows in folder.glob(f"{_NEW_ROWS_PREFIX}*"):
                shutil.rmtree(new_rows, ignore_errors=True)


def _amend(workspace: Workspace, stage: Path, columns: Columns, now: dict[str, Any]) -> bool:
    """Copy the tables with new rows for the files that have changed, if those are few."""
    folder, written = workspace.folder, workspace.database.setting("tables")
    if not _are_as_written(folder, written, now):
        return False
    changed = {
        file for file in workspace.files.changed_since(written["revision"]) if file <= now["last_file"]
    }
    if len(changed) > _MAX_AMENDED_FILES:
        return False
    shots = [row for file in sorted(changed) for row in workspace.shots.rows(file - 1, file)]
    new_rows = [row for shot in shots for row in columns.larva_rows(shot)], map(columns.shot_row, shots)
    file_at = {as_unicode(str(path)): file for file, path in workspace.files.paths().items()}
    try:
        for name, new in zip(TABLE_FILES, new_rows, strict=True):
            with (folder / name).open(encoding="utf-8", newline="") as old, open_csv(stage / name) as table:
                rows = csv.reader(old)
                table.writerow(next(rows))
                kept = (row for row in rows if file_at[row[0]] not in changed)
                table.writerows(heapq.merge(kept, new, key=lambda row: file_at[as_unicode(row[0])]))
    except (csv.Error, LookupError, UnicodeError):  # a cell too long to read back, or a damaged table
        return False
    # Another process may have written them meanwhile, or with files that are newer than `now`.
    return _are_as_written(folder, written, now) and written["last_file"] <= now["last_file"]


def _are_as_written(folder: Path, written: dict[str, Any] | None, now: dict[str, Any]) -> bool:
    return bool(written and written["layout"] == now["layout"] and written["files"] == _file_states(folder))


def _write(
    folder: Path, columns: Columns, shots: Iterable[ScoredShot | Failure], *, header: bool = True
) -> None:
    larva_path, shot_path = _paths(folder)
    with open_csv(larva_path) as larva_table, open_csv(shot_path) as shot_table:
        if header:
            larva_table.writerow(columns.larva_names)
            shot_table.writerow(columns.shot_names)
        for shot in shots:
            larva_table.writerows(columns.larva_rows(shot))
            shot_table.writerow(columns.shot_row(shot))


def _keep_edited(folder: Path, written: dict[str, Any] | None) -> list[str]:
    """Copy into `backups/` any table that someone has typed in, and say so."""
    if not written or "checksums" not in written or written["files"] == _file_states(folder):
        return []
    notes = []
    for index, path in enumerate(_paths(folder)):
        if path.exists() and _checksum(path) not in _own_checksums(path, index, written):
            kept = folder / BACKUPS_FOLDER / f"edited-{time_stamp()}-{path.name}"
            kept.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, kept)
            for old in sorted(kept.parent.glob(f"edited-*-{path.name}"))[:-_KEPT_EDITED_TABLES]:
                old.unlink()
            notes.append(
                f"{path} was not as hsi-lab left it, and is kept as {kept}. Edits to a table change no "
                "count: use 'hsi-lab correct' and 'hsi-lab shots set'."
            )
    return notes


def _own_checksums(path: Path, index: int, written: dict[str, Any]) -> list[int]:
    """Return the CRCs that an unedited table may have: as on record, or as a killed command left it."""
    (size, _), checksum = written["files"][index], written["checksums"][index]
    checksums = [checksum, *written.get("staged", ())]
    with suppress(FileNotFoundError), (_new_rows_folder(path.parent, written) / path.name).open("rb") as rows:
        checksums.append(zlib.crc32(rows.read(max(path.stat().st_size - size, 0)), checksum))
    return checksums


def _state(workspace: Workspace, columns: Columns) -> dict[str, Any]:
    return {
        "revision": workspace.files.last_revision(),
        "last_file": workspace.files.last_id(),
        # With the folder, since shots inside a workspace move with it.
        "layout": [str(workspace.folder), columns.larva_names, columns.shot_names, __version__],
    }


def _paths(folder: Path) -> list[Path]:
    return [folder / name for name in TABLE_FILES]


def _file_states(folder: Path) -> list[list[int]]:
    states = [path.stat() for path in _paths(folder) if path.exists()]
    return [[state.st_size, state.st_mtime_ns] for state in states]


def _checksum(path: Path, start: int = 0, so_far: int = 0) -> int:
    """Return a file's CRC, given that of its first `start` bytes."""
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(_CHUNK_BYTES):
            so_far = zlib.crc32(chunk, so_far)
    return so_far
