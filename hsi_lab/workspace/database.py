"""The workspace's SQLite file: its identity, its migrations, its transactions and its errors."""

import json
import os
import re
import sqlite3
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError
from acquisition.files import replacing
from calibration.scale import Scale
from calibration.stored import Setup
from hsi_lab.base.defaults import DATABASE_FILE
from hsi_lab.base.paths import as_unicode
from hsi_lab.workspace import checksums
from hsi_lab.workspace.locate import backups_in, has_records

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
"""Each takes the format from one version to the next, so their number is the current version."""

LOCK_TIMEOUT_S = 120
SHOT_FILE = "files ON files.id = (SELECT id FROM files WHERE shot_id = shots.id ORDER BY listed DESC LIMIT 1)"
"""Joins a shot to the file that it is listed under, or else to one that held it."""

_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
_APPLICATION_ID = int.from_bytes(b"HSIL", "big")
_ERRORS_OF_ACCESS = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_FULL),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM),
}


class DamagedWorkspaceError(HsiLabError):
    """A workspace's database is lost or damaged, and needs restoring."""


class Database:
    """One thread's connection. It keeps the rollback journal: WAL mode is unsafe on a network share.

    Parameters
    ----------
    folder
        The workspace.
    on_entry
        Called whenever something that people entered is written. With None, the database is in memory.
    """

    def __init__(self, folder: Path, on_entry: Callable[[], None] | None) -> None:
        self.folder, self.path = folder, folder / DATABASE_FILE
        self._inside = as_unicode(f"{folder}{os.sep}")
        # SQLite would start a new database, and the tables, now the only record, would be emptied too.
        was_in_use = has_records(folder)
        exists = os.path.exists(self.path)
        if was_in_use and not exists:
            raise self._damaged("it is missing")
        self.is_read_only = exists and not (os.access(self.path, os.W_OK) and os.access(folder, os.W_OK))
        with self._explained():
            address = self.path if on_entry else ":memory:"
            self._connection = sqlite3.connect(address, timeout=LOCK_TIMEOUT_S, isolation_level=None)
        try:
            version = self._checked_version()
            if was_in_use and not version:
                raise self._damaged("it is empty")
            if version < len(MIGRATIONS):
                self._migrate()
            self._check_entries()
            if on_entry:
                with self._explained():
                    checksums.maintain(self._connection, on_entry)
            self.execute("PRAGMA foreign_keys = ON")
            self.execute(f"PRAGMA query_only = {self.is_read_only}")
        except BaseException:
            self.close()
            raise
        self._changes_at_start = self._connection.total_changes
        self.was_migrated = 0 < version < len(MIGRATIONS) and not self.is_read_only

    @property
    def has_written(self) -> bool:
        """Whether this connection has changed any row."""
        return self._connection.total_changes > self._changes_at_start

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    def execute(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement with values for its placeholders, and return all its rows."""
        try:
            return self._connection.execute(statement, values).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            with self._explained():
                raise

    def execute_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """Run a statement once for each row of values."""
        with self._explained():
            self._connection.executemany(statement, rows)

    def insert(self, table: str, row: Mapping[str, Any], on_conflict: str = "") -> int:
        """Add a row, given by its columns' names, and return its id."""
        places = ", ".join("?" for _ in row)
        statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({places}) {on_conflict} RETURNING rowid"
        row_id: int = self.value(statement, *row.values())
        return row_id

    def value(self, query: str, *values: Any) -> Any:
        """Return the first column of the first row; None if there is no row."""
        return next((row[0] for row in self.execute(query, *values)), None)

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """Run a block as a whole or not at all. A writer takes its lock at once, so that writers queue.

        Readers use ``"DEFERRED"``, and keep theirs short, since a writer must wait for them.
        """
        if self._connection.in_transaction:
            yield
            return
        with self._explained(), self._connection:
            self._connection.execute(f"BEGIN {mode}")
            yield

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Report a value that cannot be decoded as damage, since SQLite does not look inside values."""
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError, struct.error) as error:
            raise self._damaged(error) from error

    def check_whole(self) -> None:
        """Read every page, since damage otherwise shows only when it is reached."""
        if (verdict := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise self._damaged(verdict.rpartition("\n")[2])

    def setting(self, name: str) -> Any:
        """Return a setting; None if it was never set."""
        with self.decoding():
            return json.loads(self.value("SELECT value FROM settings WHERE name = ?", name) or "null")

    def set(self, name: str, value: Any) -> None:
        """Keep a setting, which may be anything that JSON can hold."""
        self.execute("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def touch(self, column: str, value: Any) -> None:
        """Note that the table rows of the files with this `id` or `shot_id` have changed."""
        self.execute(
            f"UPDATE files SET revision = (SELECT max(revision) + 1 FROM files) WHERE {column} = ?", value
        )

    def stored_path(self, path: str | Path) -> str:
        """Return an absolute path as it is stored: relative, with forward slashes, if it is inside."""
        text = as_unicode(str(path))
        return text[len(self._inside) :].replace(os.sep, "/") if text.startswith(self._inside) else text

    def full_path(self, stored: str) -> Path:
        """Return the path that `stored_path` was given, with any bytes of a name that are not UTF-8."""
        if os.name == "posix" and "\\udc" in stored:
            stored = _ESCAPED_BYTE.sub(lambda found: chr(int(found[1], 16)), stored)
        return self.folder / stored

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged bytes
            raise self._damaged(error) from error
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _ERRORS_OF_ACCESS:
                raise HsiLabError(
                    f"{self.path} cannot be used ({error}). Check the folder's permissions and free space, "
                    "and close any other program that has it open."
                ) from error
            if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):  # mistakes in our SQL
                raise
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> DamagedWorkspaceError:
        remedy = (
            f'Bring back its last backup with: hsi-lab restore -w "{self.folder}"'
            if backups_in(self.folder)
            else "Run 'hsi-lab restore' with a copy of it, or name another workspace with -w."
        )
        return DamagedWorkspaceError(f"{self.path} is damaged ({ascii(str(cause))[1:-1][:150]}). {remedy}")

    def _check_entries(self) -> None:
        with self._explained():
            changed = checksums.changed_entries(self._connection)
        if changed:
            raise self._damaged(_not_as_entered(changed))

    def _checked_version(self) -> int:
        with self.transaction("DEFERRED"):
            if (
                self.value("SELECT 1 FROM sqlite_schema")
                and self.value("PRAGMA application_id") != _APPLICATION_ID
            ):
                raise HsiLabError(
                    f"{self.path} is another program's database. Name another workspace with -w."
                )
            version: int = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise HsiLabError(f"{self.path} was written by a newer hsi-lab. Upgrade hsi-lab to open it.")
        return version

    def _migrate(self) -> None:
        if self.is_read_only:
            in_memory = sqlite3.connect(":memory:", isolation_level=None)
            with self._explained(), closing(self._connection) as stored:
                stored.backup(in_memory)
            self._connection = in_memory
        elif version := self._checked_version():
            with (
                replacing(self.path.with_name(f"workspace.version{version}.sqlite")) as backup_path,
                self._explained(),
                closing(sqlite3.connect(backup_path)) as backup,
            ):
                self._connection.backup(backup)
        with self.transaction():
            # Asked again, since another process may have had the lock first.
            for migration in MIGRATIONS[self._checked_version() :]:
                for statement in migration.read_text(encoding="utf-8").split(";\n"):
                    self.execute(statement)
            checksums.recompute(self._connection)
            self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Open a database, given by its absolute path, for reading only."""
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=LOCK_TIMEOUT_S)


def fault_of(path: Path, *, thorough: bool = True, entries: bool = True) -> str:
    """Say what is wrong with a workspace's database or a backup of it; empty if it is sound.

    Parameters
    ----------
    thorough
        Also compare the indexes with their tables.
    entries
        Also compare what people entered with its checksums.
    """
    if not os.path.isfile(path):
        return "it is missing"
    try:
        # Not read-only, or SQLite could not roll back what a killed command left half done.
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_S)) as connection:
            check = "integrity_check(1)" if thorough else "quick_check(1)"
            application, version, verdict = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", check)
            )
            if application != _APPLICATION_ID:
                return "it holds no workspace"
            if verdict != "ok":
                return str(verdict).rpartition("\n")[2]
            changed = entries and version == len(MIGRATIONS) and checksums.changed_entries(connection)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        return str(error)
    return _not_as_entered(changed) if changed else ""


def _not_as_entered(kinds: Sequence[str]) -> str:
    return f"its {' and its '.join(kinds)} are not as they were entered"


@lru_cache(maxsize=64)
def scale_from_json(stored: str | None) -> Scale | None:
    """Return a scale from its stored form; None for a shot that has none."""
    if stored is None:
        return None
    mm_per_px, source, homography = json.loads(stored)
    return Scale(mm_per_px, source, homography and tuple(homography))


def setup_to_json(setup: Setup) -> str:
    """Return a setup in its stored form."""
    return json.dumps([setup.camera, setup.shape, setup.time.isoformat(), setup.has_serial, setup.path])


def setup_from_json(text: str) -> Setup:
    """Return a setup from its stored form."""
    camera, shape, time, *rig = json.loads(text)  # version 1 kept nothing about the rig
    return Setup(camera, tuple(shape), datetime.fromisoformat(time), *rig)
