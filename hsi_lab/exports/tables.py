"""`larvae.csv` and `shots.csv`. New shots are appended; any other change rewrites them."""

import csv
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError, writing
from acquisition.files import replacing, staging
from hsi_lab.exports.columns import Columns
from hsi_lab.parallel import Progress, no_progress
from hsi_lab.results import Failure, ScoredShot
from hsi_lab.workspace import Workspace

TABLES = ("larvae.csv", "shots.csv")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MAX_APPENDED_FILES = 2000  # appending holds the database's write lock
_MAX_REWRITES = 3


@lru_cache(maxsize=256)
def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def write_tables(workspace: Workspace, folder: Path, progress: Progress) -> list[Path]:
    """Write both tables afresh."""
    if folder == workspace.folder:
        _rewrite(workspace, progress)
        update_tables(workspace, progress)  # with whatever was recorded meanwhile
    else:
        with replacing(folder / TABLES[-1]) as staged:
            _write(
                staged.parent, Columns.of(workspace, as_text), workspace.shots.rows(progress=progress), "w"
            )
    return [folder / name for name in TABLES]


def update_tables(workspace: Workspace, progress: Progress = no_progress) -> list[str]:
    """Bring the workspace's own tables up to date. One that is open in Excel gives a note, not an error."""
    try:
        # Again if another process recorded something meanwhile, since its own update may have been overtaken.
        for _ in range(_MAX_REWRITES):
            if _append(workspace):
                break
            _rewrite(workspace, progress)
    except HsiLabError as error:
        if not isinstance(error.__cause__, PermissionError):
            raise
        return [
            f"The tables in {workspace.folder} are locked, perhaps by Excel, and so are out of date. "
            "The results are safe: close the tables and run 'hsi-lab export'."
        ]
    return []


def _append(workspace: Workspace) -> bool:
    """Add the rows of new files, if the tables are as we left them and no earlier row has changed."""
    database, folder = workspace.database, workspace.folder
    with writing(folder / TABLES[0]), database.transaction():
        written, columns = database.setting("tables"), Columns.of(workspace, as_text)
        now = _state(workspace, columns)
        if not written or written["layout"] != now["layout"] or written["files"] != _file_states(folder):
            return False
        query = "SELECT 1 FROM files INDEXED BY files_by_revision WHERE revision > ? AND id <= ? LIMIT 1"
        if database.value(query, written["revision"], written["last_file"]):
            return False
        if now["last_file"] - written["last_file"] > _MAX_APPENDED_FILES:
            return False
        if now["last_file"] > written["last_file"]:
            try:
                _write(folder, columns, workspace.shots.rows(written["last_file"]), "a")
            except BaseException:
                for name, (size, _) in zip(TABLES, written["files"], strict=True):
                    with suppress(OSError):  # leave no half row
                        os.truncate(folder / name, size)
                raise
            database.set("tables", now | {"files": _file_states(folder)})
    return True


def _rewrite(workspace: Workspace, progress: Progress) -> None:
    database, folder = workspace.database, workspace.folder
    with database.transaction("DEFERRED"):
        columns = Columns.of(workspace, as_text)
        state = _state(workspace, columns)
    with writing(folder / TABLES[0]), staging(folder) as stage:
        _write(stage, columns, workspace.shots.rows(0, state["last_file"], progress), "w")
        with database.transaction():
            for name in TABLES:
                with writing(folder / name):
                    (stage / name).replace(folder / name)
            database.set("tables", state | {"files": _file_states(folder)})


def _state(workspace: Workspace, columns: Columns) -> dict[str, Any]:
    database = workspace.database
    return {
        "revision": database.value("SELECT max(revision) FROM files") or 0,
        "last_file": database.value("SELECT max(id) FROM files") or 0,
        # With the folder, since shots inside a workspace move with it.
        "layout": [str(workspace.folder), columns.larva_names, columns.shot_names],
    }


def _file_states(folder: Path) -> list[list[int]]:
    states = [path.stat() for path in (folder / name for name in TABLES) if path.exists()]
    return [[state.st_size, state.st_mtime_ns] for state in states]


def _write(folder: Path, columns: Columns, rows: Iterable[ScoredShot | Failure], mode: str) -> None:
    with (
        (folder / TABLES[0]).open(
            mode, encoding="utf-8", newline="", errors="backslashreplace"
        ) as larvae_file,
        (folder / TABLES[1]).open(
            mode, encoding="utf-8", newline="", errors="backslashreplace"
        ) as shots_file,
    ):
        larvae, shots = csv.writer(larvae_file), csv.writer(shots_file)
        if mode == "w":
            larvae.writerow(columns.larva_names)
            shots.writerow(columns.shot_names)
        for row in rows:
            larvae.writerows(columns.larva_rows(row))
            shots.writerow(columns.shot_row(row))
