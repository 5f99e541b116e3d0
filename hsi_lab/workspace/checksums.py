"""Checksums of what people entered, since SQLite does not notice a changed value or a missing row.

Temporary triggers keep a sum of row checksums for each table. They exist only on hsi-lab's own
connections, so a change from anywhere else leaves the sum wrong.
"""

import sqlite3
import zlib
from collections.abc import Callable
from typing import NamedTuple


class _SummedTable(NamedTuple):
    table: str
    description: str
    columns: str
    condition: str = "1"

    def checksum_sql(self, row: str) -> str:
        """Return the SQL for one row's checksum, which is 0 if nobody has entered anything in it."""
        values = ", ".join(f"{row}.{column}" for column in self.columns.split())
        return f"CASE WHEN {self.condition.format(row=row)} THEN checksum({values}) ELSE 0 END"

    @property
    def total_sql(self) -> str:
        """The query for the sum of the table's checksums."""
        return f"SELECT coalesce(sum({self.checksum_sql(self.table)}), 0) FROM {self.table}"


_SUMMED_TABLES = (
    _SummedTable(
        "corrections",
        "corrections",
        "id shot_id summary label edits seen made_by made_at undone_by undone_at",
    ),
    _SummedTable(
        "shots",
        "sample details and retakes",
        "id fingerprint sample sample_before_retake metadata tray counted",
        "{row}.sample != '{{}}' OR {row}.metadata != '{{}}' OR {row}.counted != 1 "
        "OR {row}.tray != {row}.fingerprint",
    ),
    _SummedTable("empty_fronds", "fronds without a shot", "id sample larvae simulated withdrawn"),
    _SummedTable("register_shots", "registers' shots", "path frond shot_id"),
    _SummedTable(
        "calibrations", "calibrations", "number kind setup valid_hours mm_per_px white dark panel withdrawn"
    ),
    _SummedTable("settings", "treatments and settings", "name value", "{row}.name != 'tables'"),
)


def maintain(connection: sqlite3.Connection, on_entry: Callable[[], None]) -> None:
    """Keep the sums right through this connection's writes, and call `on_entry` at each that changes one."""
    _define_checksum(connection)
    connection.create_function("on_entry", 0, on_entry)
    connection.execute("PRAGMA recursive_triggers = ON")  # else the row that a REPLACE deletes is missed
    for entries in _SUMMED_TABLES:
        added, removed = entries.checksum_sql("NEW"), entries.checksum_sql("OLD")
        for event, change in (
            ("INSERT", added),
            ("UPDATE", f"{added} - {removed}"),
            ("DELETE", f"-{removed}"),
        ):
            connection.execute(
                f"""
                CREATE TEMP TRIGGER sum_{entries.table}_{event} AFTER {event} ON main.{entries.table}
                WHEN {change} != 0 BEGIN
                    UPDATE checksums SET total = total + {change} WHERE name = '{entries.table}';
                    SELECT on_entry();
                END
                """
            )


def recompute(connection: sqlite3.Connection) -> None:
    """Take the entries as they now are to be right."""
    _define_checksum(connection)
    for entries in _SUMMED_TABLES:
        connection.execute(f"REPLACE INTO checksums VALUES (?, ({entries.total_sql}))", [entries.table])


def changed_entries(connection: sqlite3.Connection) -> list[str]:
    """Return, in words, the kinds of entries that are no longer as hsi-lab left them."""
    _define_checksum(connection)
    query = "SELECT ({}) IS (SELECT total FROM checksums WHERE name = ?)"
    return [
        entries.description
        for entries in _SUMMED_TABLES
        if not connection.execute(query.format(entries.total_sql), [entries.table]).fetchone()[0]
    ]


def summary(connection: sqlite3.Connection) -> str:
    """Return eight characters that change with any entry."""
    totals = connection.execute("SELECT total FROM checksums ORDER BY name").fetchall()
    return f"{_checksum(*totals):08x}"


def _define_checksum(connection: sqlite3.Connection) -> None:
    connection.create_function("checksum", -1, _checksum, deterministic=True)


def _checksum(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())
