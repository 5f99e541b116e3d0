"""Find the workspace that a register, a folder or a shot belongs to."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from acquisition.errors import HsiLabError
from acquisition.files import absolute
from acquisition.outputs import WRITTEN_LIST
from hsi_lab.base.defaults import BACKUPS_FOLDER, DATABASE_FILE, WORKSPACE_FOLDER
from hsi_lab.base.paths import AnyPath, as_unicode

_TABLE_STARTS = {"shots.csv": b"shot,status,larvae,", "larvae.csv": b"shot,larva,x_px,"}
_MAX_FOLDERS_ASKED = 50
_MAX_ENTRIES_LISTED = 2000
_HOLDS_NOTHING, _HOLDS_SHOTS, _HOLDS_ENTRIES = range(3)


def is_workspace(folder: Path) -> bool:
    """Tell whether a folder is a workspace, even one whose database has been lost."""
    return _has_database(folder) or has_records(folder)


def has_records(folder: Path) -> bool:
    """Tell whether a folder holds the backups or the tables of a workspace."""
    if backups_in(folder):
        return True
    if folder.name != WORKSPACE_FOLDER and os.path.exists(folder / WRITTEN_LIST):  # they were exported
        return False
    for name, start in _TABLE_STARTS.items():
        with suppress(OSError), (folder / name).open("rb") as table:
            if table.read(len(start)) == start:
                return True
    return False


def backups_in(folder: Path) -> list[Path]:
    """Return a workspace's backups, newest first."""
    with suppress(OSError):
        return sorted((folder / BACKUPS_FOLDER).glob("workspace-*Z-*.sqlite"), reverse=True)
    return []


def find_workspace(
    given: AnyPath = WORKSPACE_FOLDER, near: Iterable[AnyPath] = (), *, any_name: bool = False
) -> Path:
    """Return the workspace that a command should use. It need not exist yet.

    Of the workspaces in the current folder, around the inputs and in the folders above, the choice is

    1. one that holds shots from the inputs' folders, and first one where people have worked on them;
    2. the one in the current folder;
    3. the nearest one on the way from the current folder to the inputs;
    4. a new one in the current folder.

    Parameters
    ----------
    given
        The folder that the user named, which is final. Only the default, ``hsi-workspace``, is looked for.
    near
        The command's inputs: registers, shots or folders of them.
    any_name
        Also consider workspaces that have another name than the default.

    Raises
    ------
    HsiLabError
        If the shots are in several workspaces with other names, and in none with the default name.
    """
    default = Path(WORKSPACE_FOLDER)
    if Path(given) != default:
        return Path(given)
    here = Path.cwd()
    folders = _folders_of(near)
    around = _with_parents([*folders, here])
    usual = list(dict.fromkeys(filter(is_workspace, [here / default, *(each / default for each in around)])))
    usual += [place for place in around if _has_database(place) and place not in usual]
    others = [each for each in _workspaces_in(around) if each not in usual] if any_name else []

    if not others and usual in ([], [here / default]):
        return default
    chosen = _holder(usual, others, folders) or next(
        # One above the current folder may be another project's.
        (each for each in usual if each.parent not in here.parents or each in (here, *here.parents)),
        here / default,
    )
    return default if chosen == here / default else chosen


def find_existing_workspace(given: AnyPath = WORKSPACE_FOLDER, near: Iterable[AnyPath] = ()) -> Path:
    """`find_workspace` for a command that cannot start a new one: the folders above this one come last."""
    found = find_workspace(given, near)
    if found != Path(WORKSPACE_FOLDER) or is_workspace(found):
        return found
    return next(filter(is_workspace, (place / found for place in Path.cwd().parents)), found)


def workspaces_beside(folder: Path) -> list[Path]:
    """Return the workspaces in a folder's parent."""
    return list(_workspaces_in([folder.parent]))


def workspaces_with_entries(near: Iterable[AnyPath]) -> list[Path]:
    """Return the workspaces, of any name, in which people have worked on shots from the inputs' folders."""
    folders = _folders_of(near)
    around = _workspaces_in(_with_parents([*folders, Path.cwd()]))
    return [each for each in around if _holding(each, folders) == _HOLDS_ENTRIES]


def _folders_of(inputs: Iterable[AnyPath]) -> list[Path]:
    paths = (absolute(Path(path)) for path in inputs)
    folders = dict.fromkeys(path if os.path.isdir(path) else path.parent for path in paths)
    return list(folders)[:_MAX_FOLDERS_ASKED]


def _with_parents(folders: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(place for folder in folders for place in (folder, *folder.parents)))


def _holder(usual: Sequence[Path], others: Sequence[Path], folders: Sequence[Path]) -> Path | None:
    holdings = {each: _holding(each, folders) for each in (*usual, *others)}
    most = max(holdings.values())
    holders = [each for each, holding in holdings.items() if holding == most]
    if most == _HOLDS_NOTHING:
        return None
    if len(holders) > 1 and holders[0] not in usual:
        raise HsiLabError(
            f"Shots from {folders[0]} are in several workspaces: {', '.join(map(str, holders))}. "
            "Name one with -w."
        )
    return holders[0]


def _holding(workspace: Path, folders: Sequence[Path]) -> int:
    """Return how much a workspace holds from these folders. It is only read, whatever its version."""
    query = """
        SELECT max(sample != '{}' OR EXISTS (SELECT 1 FROM corrections WHERE shot_id = shots.id))
        FROM files JOIN shots ON shots.id = files.shot_id
        WHERE path BETWEEN :start AND :start || char(1114111) OR instr(path, :moved) > 0
    """
    address = f"{(workspace / DATABASE_FILE).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            answers = [
                database.execute(
                    query, {"start": _stored_start(workspace, folder), "moved": _below(workspace, folder)}
                ).fetchone()[0]
                for folder in folders
            ]
    except sqlite3.Error:  # it may hold them, and opening it will say what is wrong
        return _HOLDS_SHOTS
    if any(answers):
        return _HOLDS_ENTRIES
    return _HOLDS_SHOTS if 0 in answers else _HOLDS_NOTHING


def _stored_start(workspace: Path, folder: Path) -> str:
    """Return how the stored paths of a folder's files begin."""
    if folder == workspace:
        return ""
    if workspace in folder.parents:
        return as_unicode(f"{folder.relative_to(workspace).as_posix()}/")
    return as_unicode(os.path.join(folder, ""))  # noqa: PTH118 (pathlib drops the last separator)


def _below(workspace: Path, folder: Path) -> str | None:
    """Return the part of a folder's path that stays when it is moved together with the workspace."""
    if workspace.parent not in folder.parents:
        return None
    return as_unicode(f"{os.sep}{folder.relative_to(workspace.parent)}{os.sep}")


def _has_database(folder: Path) -> bool:
    return os.path.isfile(folder / DATABASE_FILE)


def _workspaces_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            listed = (entry for entry, _ in zip(entries, range(_MAX_ENTRIES_LISTED), strict=False))
            yield from sorted(filter(_has_database, (Path(entry) for entry in listed if entry.is_dir())))
