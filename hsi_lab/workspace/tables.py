"""`larvae.csv` and `shots.csv`: the whole workspace, with each shot's newest result."""

import csv
import heapq
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from acquisition.files import replacing
from acquisition.scan import natural_order
from classifiers.length_rule import PUBLISHED_LENGTHS_MM
from classifiers.model import UNKNOWN
from hsi_lab.workspace import Workspace
from hsi_lab.workspace.database import transaction

LARVAE_FILE = "larvae.csv"
SHOTS_FILE = "shots.csv"
_BEFORE_STAGES = ("shot", "status", "larvae")
_AFTER_STAGES = (UNKNOWN, "unstaged", "mm_per_px", "simulated", "model", "message")
RESERVED_CLASS_NAMES = frozenset(_BEFORE_STAGES + _AFTER_STAGES)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_tables(workspace: Workspace) -> None:
    """Replace both tables, from one consistent view of the database."""
    connection = workspace.connection
    with transaction(connection, "DEFERRED"), replacing(workspace.folder / SHOTS_FILE) as staged:
        classes = _classes(connection)
        _write_csv(staged.with_name(LARVAE_FILE), _larva_rows(connection, classes))
        _write_csv(staged, _shot_rows(connection, classes))


@lru_cache(maxsize=256)
def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def _classes(connection: sqlite3.Connection) -> list[str]:
    cards = connection.execute("SELECT card FROM models WHERE id IN (SELECT model_id FROM current_results)")
    classes = {name for (card,) in cards for name in json.loads(card)["classes"]}
    return sorted(classes or PUBLISHED_LENGTHS_MM, key=natural_order)


def _larva_rows(connection: sqlite3.Connection, classes: Sequence[str]) -> Iterator[Sequence[Any]]:
    yield (
        *("shot", "larva", "x_px", "y_px", "length_px", "length_mm", "stage", "confidence"),
        *(f"p_{name}" for name in classes),
        *("kind", "count", "flags", "model", "width_px", "area_px", "simulated"),
    )
    for (
        path,
        *place,
        stage,
        confidence,
        stored,
        kind,
        count,
        flags,
        model,
        width,
        area,
        simulated,
    ) in connection.execute(
        "SELECT path, number, x_px, y_px, length_px, length_mm, stage, confidence, probabilities, kind, "
        "count, "
        "flags, model, width_px, area_px, simulated "
        "FROM current_results JOIN larvae ON result_id = id ORDER BY path, number"
    ):
        probabilities = map(json.loads(stored).get, classes)
        yield (
            *(as_text(path), *place, as_text(stage), confidence, *probabilities),
            *(kind, count, flags, as_text(model), width, area, _yes_or_no(simulated)),
        )


def _shot_rows(connection: sqlite3.Connection, classes: Sequence[str]) -> Iterator[Sequence[Any]]:
    def scored() -> Iterator[Sequence[Any]]:
        for result_id, path, mm_per_px, simulated, model, message in connection.execute(
            "SELECT id, path, mm_per_px, simulated, model, message FROM current_results ORDER BY path"
        ):
            query = "SELECT stage, sum(count) FROM larvae WHERE result_id = ? GROUP BY stage"
            counts = dict(connection.execute(query, (result_id,)))
            yield (
                *(as_text(path), "ok", sum(counts.values())),
                *(counts.get(stage, 0) for stage in (*classes, UNKNOWN, "")),
                *(mm_per_px, _yes_or_no(simulated), as_text(model), as_text(message)),
            )

    def failed() -> Iterator[Sequence[Any]]:
        for path, message in connection.execute("SELECT path, message FROM failures ORDER BY path"):
            yield as_text(path), "failed", *[None] * (len(classes) + len(_AFTER_STAGES)), as_text(message)

    yield *_BEFORE_STAGES, *map(as_text, classes), *_AFTER_STAGES
    yield from heapq.merge(scored(), failed(), key=lambda row: row[0])


def _yes_or_no(value: int) -> str:
    return "yes" if value else "no"
