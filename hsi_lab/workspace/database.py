"""Opening the workspace's SQLite file: its identity, its format version and its errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from acquisition.errors import HsiLabError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"HSIL", "big")
_LOCK_TIMEOUT_S = 60


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a database of the current format, which is created if the file is new.

    It keeps SQLite's rollback journal: the faster WAL mode is unsafe on a network share.
    """
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_S, isolation_level=None)) as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            if _is_new(connection):
                _create(connection)
            _check_format(connection, path)
            yield connection
    except sqlite3.OperationalError as error:
        raise HsiLabError(
            f"{path} cannot be used ({error}). Check the folder's permissions and free space, "
            "and close any other program that has it open."
        ) from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise HsiLabError(
            f"{path} is damaged ({error}). Restore it from a backup, or name another workspace with -w."
        ) from error


@contextmanager
def transaction(connection: sqlite3.Connection, mode: str = "IMMEDIATE") -> Iterator[None]:
    """All or nothing. A writer takes its lock at once, so that two writers queue instead of failing."""
    connection.execute(f"BEGIN {mode}")
    with connection:
        yield


def _is_new(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_schema").fetchone() is None


def _create(connection: sqlite3.Connection) -> None:
    script = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
    with transaction(connection):
        if _is_new(connection):  # another process may have won the lock
            for statement in script.split(";\n"):
                connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise HsiLabError(f"{path} is another program's database. Name another workspace with -w.")
    if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise HsiLabError(f"{path} was written by a newer hsi-lab. Upgrade hsi-lab to open it.")
