"""The workspace: one folder with the database of results, the current model, pictures and tables."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from acquisition.errors import HsiLabError, writing
from classifiers.card import ModelCard
from classifiers.length_rule import LENGTH_RULE
from classifiers.model import Model
from classifiers.runtime import Network
from classifiers.store import load_model, saving_model
from hsi_lab.results import Failure, ScoredShot
from hsi_lab.version import __version__
from hsi_lab.workspace.database import connect, transaction

DEFAULT_FOLDER = "hsi-workspace"
DATABASE_FILE = "workspace.sqlite"
PICTURES_FOLDER = "pictures"
_COMMIT_EVERY_S = 1.0  # a commit waits for the disk, which takes longer than scoring a shot


class Workspace:
    """An open workspace. Records are written in batches, and at the latest when it closes."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self.connection = folder, connection
        self._pending: list[ScoredShot | Failure] = []
        self._committed_s = time.monotonic()
        self._model_ids: dict[tuple[str, str], int] = {}

    @classmethod
    @contextmanager
    def open(cls, folder: Path, *, create: bool = False) -> Iterator[Self]:
        if not create and not (folder / DATABASE_FILE).is_file():
            raise HsiLabError(f"{folder} is not a workspace. Run 'hsi-lab score' first, or name one with -w.")
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with connect(folder / DATABASE_FILE) as connection:
            workspace = cls(folder, connection)
            try:
                yield workspace
            finally:
                workspace.commit()

    def record(self, outcome: ScoredShot | Failure) -> None:
        """Add a result, or a failure. A failure never replaces a result."""
        self._pending.append(outcome)
        if time.monotonic() - self._committed_s > _COMMIT_EVERY_S:
            self.commit()

    def commit(self) -> None:
        if self._pending:
            self._model_ids.clear()
            with transaction(self.connection):
                for outcome in self._pending:
                    if isinstance(outcome, Failure):
                        self._insert_failure(outcome)
                    else:
                        self._insert_result(outcome)
            self._pending.clear()
        self._committed_s = time.monotonic()

    def has_result(self, path: Path) -> bool:
        query = "SELECT 1 FROM shots WHERE path = ? AND NOT replaced"
        return self.connection.execute(query, (_text(path),)).fetchone() is not None

    def picture_path(self, shot: ScoredShot) -> Path:
        """The fingerprint keeps apart two shots with one name."""
        return self.folder / PICTURES_FOLDER / f"{shot.path.stem[:60]}-{shot.fingerprint[:8]}.jpg"

    def current_model(self) -> Model | None:
        row = self.connection.execute("SELECT value FROM settings WHERE name = 'current_model'").fetchone()
        if row is None:
            return None
        return load_model(row[0] if row[0] == LENGTH_RULE else self.folder / row[0])

    def use_model(self, model: Model) -> None:
        """Make a model the current one. The workspace keeps its own copy."""
        place = LENGTH_RULE
        if isinstance(model, Network):
            place = f"models/{model.card.digest}"
            with saving_model(self.folder / place, model.card, model.read_network()) as copy:
                copy.start()
        self.connection.execute("INSERT OR REPLACE INTO settings VALUES ('current_model', ?)", (place,))

    def _insert_failure(self, failure: Failure) -> None:
        if not self.has_result(failure.path):
            row = (_text(failure.path), _text(failure.message), _now())
            self.connection.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", row)

    def _insert_result(self, shot: ScoredShot) -> None:
        execute, path = self.connection.execute, _text(shot.path)
        execute("DELETE FROM failures WHERE path = ?", (path,))
        execute("UPDATE shots SET replaced = 1 WHERE path = ? AND NOT replaced", (path,))
        [(shot_id,)] = execute(
            "INSERT INTO shots (fingerprint, path, simulated) VALUES (?, ?, ?) ON CONFLICT (fingerprint) "
            "DO UPDATE SET path = excluded.path, simulated = excluded.simulated, replaced = 0 RETURNING id",
            (shot.fingerprint, path, shot.simulated),
        )
        model_id = self._model_id(shot.model)
        execute("DELETE FROM results WHERE shot_id = ? AND model_id = ?", (shot_id, model_id))
        references = (shot.white and _text(shot.white), shot.dark and _text(shot.dark))
        result_id = execute(
            "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                shot_id,
                model_id,
                _now(),
                __version__,
                shot.mm_per_px,
                shot.scale_source,
                *references,
                shot.message,
            ),
        ).lastrowid
        self.connection.executemany(
            "INSERT INTO larvae VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    *(result_id, larva.number, larva.x_px, larva.y_px),
                    *(larva.length_px, larva.width_px, larva.area_px, larva.length_mm),
                    *(larva.stage, larva.confidence, json.dumps(larva.probabilities)),
                    *(larva.kind, larva.count, " ".join(larva.flags), larva.outline.astype("<i4").tobytes()),
                )
                for larva in shot.larvae
            ],
        )

    def _model_id(self, card: ModelCard) -> int:
        key = (card.digest, card.name)
        if key not in self._model_ids:
            [(self._model_ids[key],)] = self.connection.execute(
                "INSERT INTO models (digest, name, card) VALUES (?, ?, ?) "
                "ON CONFLICT (digest, name) DO UPDATE SET card = excluded.card RETURNING id",
                (*key, card.to_json()),
            )
        return self._model_ids[key]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _text(value: Path | str) -> str:
    """A file name need not be valid Unicode, but SQLite's text must be."""
    return str(value).encode(errors="backslashreplace").decode()
