"""`larvae.csv` and `shots.csv`. New shots are appended; any other change replaces the files."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from acquisition.errors import HsiLabError, writing
from acquisition.files import replacing, staging
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.version import __version__
from hsi_lab.documents.cells import as_text
from hsi_lab.exports.columns import Columns
from hsi_lab.workspace.workspace import Workspace

TABLES = ("larvae.csv", "shots.csv")
_MAX_APPENDED_FILES = 2000  # appending holds the database's write lock
_MAX_REWRITES = 3
# The workspace remembers where each part of its tables ends, so that a correction remakes only one.
_FILES_PER_PART = 128

Part: TypeAlias = list[bytes]
"""Some lines of each table."""


def write_tables(workspace: Workspace, folder: Path, progress: Progress) -> list[Path]:
    """Write both tables afresh."""
    if folder == workspace.folder:
        _rewrite(workspace, progress, reuse=False)
        update_tables(workspace, progress)  # with whatever was recorded meanwhile
    else:
        columns = Columns.of(workspace, as_text)
        ranges = _ranges(0, _state(workspace, columns)["last_file"], progress)
        with replacing(folder / TABLES[-1]) as staged:
            _write(staged.parent, [_headers(columns)])
            _write(staged.parent, (_part(workspace, columns, files) for files in ranges))
    return [folder / name for name in TABLES]


def update_tables(workspace: Workspace, progress: Progress = no_progress) -> list[str]:
    """Bring the workspace's own tables up to date. One that is open in Excel gives a note, not an error."""
    try:
        # Again if another process recorded something meanwhile, since its own update may have been overtaken.
        for _ in range(_MAX_REWRITES):
            if _append(workspace):
                break
            _rewrite(workspace, progress, reuse=True)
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
        if workspace.files.any_changed(written["revision"], written["last_file"]):
            return False
        if now["last_file"] - written["last_file"] > _MAX_APPENDED_FILES:
            return False
        if now["last_file"] > written["last_file"]:
            try:
                ranges = _ranges(written["last_file"], now["last_file"])
                ends = _write(folder, (_part(workspace, columns, files) for files in ranges))
            except BaseException:
                for name, (size, _) in zip(TABLES, written["files"], strict=True):
                    with suppress(OSError):  # leave no half row
                        os.truncate(folder / name, size)
                raise
            ends = written["ends"][: written["last_file"] // _FILES_PER_PART + 1] + ends
            database.set("tables", now | {"files": _file_states(folder), "ends": ends})
    return True


def _rewrite(workspace: Workspace, progress: Progress, *, reuse: bool) -> None:
    database, folder = workspace.database, workspace.folder
    with database.transaction("DEFERRED"):
        written, columns = database.setting("tables"), Columns.of(workspace, as_text)
        state = _state(workspace, columns)
        reuse = reuse and bool(written) and written["layout"] == state["layout"]
        changed = workspace.files.changed_parts(written["revision"], _FILES_PER_PART) if reuse else set()

    def parts() -> Iterator[Part]:
        yield _headers(columns)
        for number, files in enumerate(_ranges(0, state["last_file"], progress)):
            holds = reuse and files.stop <= written["last_file"] and number not in changed
            yield (holds and _written_part(folder, written, number)) or _part(workspace, columns, files)

    with writing(folder / TABLES[0]), staging(folder) as stage:
        ends = _write(stage, parts())
        with database.transaction():
            for name in TABLES:
                with writing(folder / name):
                    (stage / name).replace(folder / name)
            database.set("tables", state | {"files": _file_states(folder), "ends": ends})


def _state(workspace: Workspace, columns: Columns) -> dict[str, Any]:
    return {
        "revision": workspace.files.last_revision(),
        "last_file": workspace.files.last_id(),
        # With the folder, since shots inside a workspace move with it.
        "layout": [
            str(workspace.folder),
            columns.larva_names,
            columns.shot_names,
            __version__,
            _FILES_PER_PART,
        ],
    }


def _file_states(folder: Path) -> list[list[int]]:
    states = [path.stat() for path in (folder / name for name in TABLES) if path.exists()]
    return [[state.st_size, state.st_mtime_ns] for state in states]


def _ranges(after_file: int, last_file: int, progress: Progress = no_progress) -> Iterator[range]:
    """For each part, the id that its files come after, and that of its last."""
    while after_file < last_file:
        stop = min((after_file // _FILES_PER_PART + 1) * _FILES_PER_PART, last_file)
        yield range(after_file, stop)
        progress("Reading results", after_file := stop, last_file)


def _headers(columns: Columns) -> Part:
    return [_lines([columns.larva_names]), _lines([columns.shot_names])]


def _part(workspace: Workspace, columns: Columns, files: range) -> Part:
    larva_rows, shot_rows = [], []
    for shot in workspace.shots.rows(files.start, files.stop):
        larva_rows += columns.larva_rows(shot)
        shot_rows.append(columns.shot_row(shot))
    return [_lines(larva_rows), _lines(shot_rows)]


def _written_part(folder: Path, written: dict[str, Any], number: int) -> Part | None:
    """None unless the tables are still as we left them once it has been read."""
    part = []
    with suppress(FileNotFoundError):
        for name, start, end in zip(TABLES, *written["ends"][number : number + 2], strict=True):
            with (folder / name).open("rb") as file:
                file.seek(start)
                part.append(file.read(end - start))
        if _file_states(folder) == written["files"]:
            return part
    return None


def _lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO(newline="")
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def _write(folder: Path, parts: Iterable[Part]) -> list[list[int]]:
    """Add to both tables, and return their sizes after each part."""
    ends = []
    with (folder / TABLES[0]).open("ab") as larvae, (folder / TABLES[1]).open("ab") as shots:
        for larva_lines, shot_lines in parts:
            larvae.write(larva_lines)
            shots.write(shot_lines)
            ends.append([larvae.tell(), shots.tell()])
    return ends
