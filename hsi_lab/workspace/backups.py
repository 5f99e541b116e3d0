"""Back up a workspace's database, keep a bounded set of backups, and restore one."""

import logging
import os
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from acquisition.errors import HsiLabError
from acquisition.files import absolute, flush_to_disk, replacing
from hsi_lab.base.defaults import BACKUPS_FOLDER, DATABASE_FILE, TABLE_FILES, WORKSPACE_FOLDER
from hsi_lab.base.parallel import BYSTANDER
from hsi_lab.base.paths import AnyPath
from hsi_lab.workspace import checksums
from hsi_lab.workspace.database import LOCK_TIMEOUT_S, MIGRATIONS, connect_read_only, fault_of
from hsi_lab.workspace.locate import backups_in, find_existing_workspace, is_workspace

DELAY_S = 30.0
"""From an entry to its backup, in a workspace that stays open."""

_KEPT_NEWEST = _KEPT_DAYS = _KEPT_WEEKS = 3
_MAX_KEPT_BYTES = 2 * 10**9
_ALWAYS_KEPT = 2
_SMALL_BYTES = 100 * 10**6
"""A larger database waits a minute between backups for each this many bytes."""
_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"


@dataclass(frozen=True)
class Restored:
    """The backup that was restored, when it was made, and where the database that it replaced is kept."""

    backup: Path
    made_at: datetime
    set_aside: Path | None


class BackupSchedule:
    """Backs up an open workspace from another thread soon after an entry, and when it closes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._timer: threading.Timer | None = None
        self._has_entries = False

    def note_entry(self) -> None:
        """Have a backup made soon."""
        self._has_entries = True
        if self._timer is None or not self._timer.is_alive():
            self._timer = threading.Timer(DELAY_S, self._back_up)
            self._timer.name, self._timer.daemon = BYSTANDER, True
            self._timer.start()

    def finish(self, *, has_written: bool) -> None:
        """Make any backup that is due. Scoring alone starts no backups, and renews them once a day."""
        if self._timer is not None:
            self._timer.cancel()
            self._timer.join()
        if self._has_entries or (has_written and backups_in(self._folder)):
            self._back_up()
        self._has_entries = False

    def _back_up(self) -> None:
        try:
            back_up(self._folder)
        except (HsiLabError, OSError, sqlite3.Error) as error:  # the entry itself is safely recorded
            logging.getLogger(__name__).warning("%s could not be backed up: %s", self._folder, error)


def back_up(folder: Path) -> None:
    """Copy the database into `backups/` if a backup is due, and delete those that are no longer kept."""
    source_path = folder / DATABASE_FILE
    with closing(connect_read_only(source_path)) as source:
        entries = checksums.summary(source)
        if not _is_due(folder, entries):
            return
        path = folder / BACKUPS_FOLDER / f"workspace-{time_stamp()}-{entries}.sqlite"
        with replacing(path) as staged:
            with closing(sqlite3.connect(staged)) as copy:
                source.backup(copy)
            # A copy of a damaged database must not push the sound ones out.
            if fault := fault_of(staged, thorough=False):
                raise HsiLabError(f"{source_path} is damaged ({fault}). Run 'hsi-lab restore'.")
    for old in _no_longer_kept(backups_in(folder)):
        old.unlink(missing_ok=True)


def restore(workspace: AnyPath = WORKSPACE_FOLDER, backup: AnyPath | None = None) -> Restored:
    """Put a backup in the place of a workspace's database, which is set aside with its tables.

    Parameters
    ----------
    workspace
        Its folder. No program may have it open.
    backup
        By default the newest sound one, and then only if the database is lost or damaged.

    Returns
    -------
    Restored
        The backup that was used, and where the replaced database is kept.
    """
    folder = absolute(find_existing_workspace(workspace))
    database = folder / DATABASE_FILE
    if not is_workspace(folder):
        raise HsiLabError(f"{folder} is not a workspace. Name one with -w.")
    chosen = _newest_sound(folder) if backup is None else _named(folder, Path(backup))
    stamp = time_stamp()
    set_aside = None
    with replacing(database) as staged:
        shutil.copyfile(chosen, staged)
        with closing(sqlite3.connect(staged)) as restored, restored:
            restored.execute("DELETE FROM settings WHERE name = 'tables'")  # they have moved on since
        flush_to_disk([staged])
        for table in filter(os.path.exists, (folder / name for name in TABLE_FILES)):
            (folder / BACKUPS_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(table, folder / BACKUPS_FOLDER / f"replaced-{stamp}-{table.name}")
        journal = Path(f"{database}-journal")
        if database.exists():
            set_aside = folder / BACKUPS_FOLDER / f"replaced-{stamp}.sqlite"
            set_aside.parent.mkdir(exist_ok=True)
            # A link lets a kill leave the workspace with a database. But one that has a journal is half
            # written without it, and FAT and some shares have no links.
            if not journal.exists():
                with suppress(OSError):
                    os.link(database, set_aside)
            if not set_aside.exists():
                database.rename(set_aside)
        # SQLite would play the old database's journal back into the restored one.
        if journal.exists():
            journal.rename(f"{set_aside or database.with_name('lost')}-journal")
    return Restored(chosen, made_at(chosen), set_aside)


def accept_changes(folder: Path) -> None:
    """Take entries that another program has changed to be right, so that the workspace opens again."""
    path = folder / DATABASE_FILE
    if fault := fault_of(path, entries=False):
        raise HsiLabError(f"{path} is damaged ({fault}), so it cannot be kept. Run 'hsi-lab restore'.")
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_S)) as connection, connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] == len(MIGRATIONS):
                checksums.recompute(connection)
    except sqlite3.Error as error:
        raise HsiLabError(f"{path} cannot be kept as it is ({error}). Run 'hsi-lab restore'.") from error


def made_at(backup: Path) -> datetime:
    """Return when a backup was made: by its name, since copying a folder can reset its files' times."""
    try:
        return datetime.strptime(backup.name.split("-")[1], _TIME_FORMAT).replace(tzinfo=UTC)
    except (IndexError, ValueError):
        return datetime.fromtimestamp(backup.stat().st_mtime, UTC)


def time_stamp() -> str:
    """Return the present time as the names in `backups/` give it."""
    return datetime.now(UTC).strftime(_TIME_FORMAT)


def _is_due(folder: Path, entries: str) -> bool:
    newest = next(iter(backups_in(folder)), None)
    if newest is None:
        return True
    age = abs(datetime.now(UTC) - made_at(newest))
    if newest.stem.endswith(entries):
        return age > timedelta(days=1)
    return age >= timedelta(minutes=(folder / DATABASE_FILE).stat().st_size // _SMALL_BYTES)


def _no_longer_kept(backups: list[Path]) -> list[Path]:
    """Of backups given newest first, all but the last few and the last of some days and weeks."""
    kept = set(backups[:_KEPT_NEWEST])
    for period, count in (("%Y-%j", _KEPT_DAYS), ("%G-%V", _KEPT_WEEKS)):
        newest_of: dict[str, Path] = {}
        for backup in backups:
            newest_of.setdefault(made_at(backup).strftime(period), backup)
        kept.update(list(newest_of.values())[:count])
    affordable = max(_MAX_KEPT_BYTES // backups[0].stat().st_size, _ALWAYS_KEPT)
    kept = set(sorted(kept, reverse=True)[:affordable])
    return [backup for backup in backups if backup not in kept]


def _newest_sound(folder: Path) -> Path:
    if not fault_of(folder / DATABASE_FILE):
        raise HsiLabError(
            f"{folder / DATABASE_FILE} is sound, so nothing was restored. "
            "To go back all the same, name one of 'hsi-lab restore --list'."
        )
    before_migrations = sorted(folder.glob("workspace.version*.sqlite"), reverse=True)
    for backup in (*backups_in(folder), *before_migrations):
        if not fault_of(backup):
            return backup
    raise HsiLabError(
        f"{folder} has no sound backup; the first is made once something has been entered. "
        "Name a copy of your own, or move the folder away and score again."
    )


def _named(folder: Path, backup: Path) -> Path:
    path = backup if os.path.exists(backup) else folder / BACKUPS_FOLDER / backup
    if fault := fault_of(absolute(path)):
        raise HsiLabError(f"{backup} cannot be restored ({fault}). See 'hsi-lab restore --list'.")
    return path
