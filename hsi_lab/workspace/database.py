"""The workspace's SQLite file: its identity, its migrations, its transactions and its errors."""

import json
import os
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError
from acquisition.files import replacing
from calibration.scale import Scale
from calibration.stored import Setup
from hsi_lab.base.paths import as_unicode

DATABASE_FILE = "workspace.sqlite"
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
"""Each takes the format from one version to the next, so their number is the current version."""

_APPLICATION_ID = int.from_bytes(b"HSIL", "big")
_LOCK_TIMEOUT_S = 120
_OF_THE_SURROUNDINGS = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_FULL),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM),
}


class Database:
    """One thread's connection. It keeps the rollback journal: WAL mode is unsafe on a network share."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / DATABASE_FILE
        self._inside = f"{folder}{os.sep}"
        # SQLite would take it for a new one, and the tables, now the only record, would be emptied too.
        if (
            os.path.exists(folder / "shots.csv")
            and os.path.exists(self.path)
            and not self.path.stat().st_size
        ):
            raise self._damaged("it is empty")
        with self._explained():
            self._connection = sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT_S, isolation_level=None)
        try:
            self.execute("PRAGMA foreign_keys = ON")
            if self._checked_version() < len(MIGRATIONS):
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def execute(self, statement: str, *values: Any) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            with self._explained():
                raise

    def execute_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._explained():
            self._connection.executemany(statement, rows)

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the first row; None if there is no row."""
        return next((row[0] for row in self.execute(query, *values)), None)

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing. A writer takes its lock at once, so that two writers queue instead of failing.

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
        """Around the making of objects from rows, since SQLite does not notice damage inside a value."""
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError, struct.error) as error:
            raise self._damaged(error) from error

    def check_whole(self) -> None:
        """Read every page, since damage otherwise shows only when it is reached."""
        if (verdict := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise self._damaged(verdict.rpartition("\n")[2])

    def setting(self, name: str) -> Any:
        with self.decoding():
            return json.loads(self.value("SELECT value FROM settings WHERE name = ?", name) or "null")

    def set(self, name: str, value: Any) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def touch(self, column: str, value: Any) -> None:
        """Note that the table rows of the files with this `id` or `shot_id` have changed."""
        self.execute(
            f"UPDATE files SET revision = (SELECT max(revision) + 1 FROM files) WHERE {column} = ?", value
        )

    def stored_path(self, path: str | Path) -> str:
        """An absolute path as it is stored: relative, with forward slashes, if it lies in the workspace."""
        text = as_unicode(str(path))
        return text[len(self._inside) :].replace(os.sep, "/") if text.startswith(self._inside) else text

    def full_path(self, stored: str) -> Path:
        return self.folder / stored

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damaged bytes
            raise self._damaged(error) from error
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _OF_THE_SURROUNDINGS:
                raise HsiLabError(
                    f"{self.path} cannot be used ({error}). Check the folder's permissions and free space, "
                    "and close any other program that has it open."
                ) from error
            if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):  # mistakes in our SQL
                raise
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> HsiLabError:
        return HsiLabError(
            f"{self.path} is damaged ({ascii(str(cause))[1:-1][:100]}). "
            "Restore it from a backup, or name another workspace with -w."
        )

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
        if version := self._checked_version():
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
            self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


@lru_cache(maxsize=64)
def scale_from_json(stored: str | None) -> Scale | None:
    if stored is None:
        return None
    mm_per_px, source, homography = json.loads(stored)
    return Scale(mm_per_px, source, homography and tuple(homography))


def setup_to_json(setup: Setup) -> str:
    return json.dumps([setup.camera, setup.shape, setup.time.isoformat()])


def setup_from_json(text: str) -> Setup:
    camera, shape, time = json.loads(text)
    return Setup(camera, tuple(shape), datetime.fromisoformat(time))
