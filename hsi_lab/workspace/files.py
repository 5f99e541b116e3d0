"""Recording what each file gave, so that every shot is listed once and no result is lost."""

import json
import os
import struct
from collections.abc import Container
from dataclasses import astuple, dataclass
from pathlib import Path, PurePath

from acquisition.scan import ShotFiles, shared_name
from calibration.scale import Scale
from calibration.stored import Setup
from hsi_lab.base.paths import as_unicode
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.workspace.database import Database, scale_from_json, setup_from_json, setup_to_json
from hsi_lab.workspace.models import Models


@dataclass(frozen=True, slots=True)
class KnownShot:
    """Enough of a stored shot to tell whether it needs scoring again."""

    id: int
    fingerprint: str
    setup: Setup
    simulated: bool
    photo: bool
    job: str
    scale: Scale | None


class Files:
    """Every method that writes must be called inside a transaction."""

    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models

    def unchanged(self, files: ShotFiles, signature: str) -> KnownShot | None:
        """The shot that these files gave, if they have not changed or failed since and it is listed."""
        path = self._database.stored_path(files.path)
        query = "SELECT shot_id, listed FROM files WHERE path = ? AND signature = ? AND failure = ''"
        for shot_id, listed in self._database.execute(query, path, signature):
            if signature and (listed or self.listed_path(shot_id)):
                return self._known("id", shot_id)
        return None

    def known(self, fingerprint: str) -> KnownShot | None:
        return self._known("fingerprint", fingerprint)

    def shot_at(self, path: str) -> int | None:
        shot_id: int | None = self._database.value(
            "SELECT shot_id FROM files WHERE path = ?", self._database.stored_path(path)
        )
        return shot_id

    def last_id(self) -> int:
        """Return the id of the newest file, or 0 if there is none."""
        return self._database.value("SELECT max(id) FROM files") or 0

    def last_revision(self) -> int:
        """Return the number of the latest change to any file's rows."""
        return self._database.value("SELECT max(revision) FROM files") or 0

    def any_changed(self, since_revision: int, up_to_id: int) -> bool:
        """Tell whether the rows of any file up to this id have changed since a revision."""
        query = "SELECT 1 FROM files INDEXED BY files_by_revision WHERE revision > ? AND id <= ? LIMIT 1"
        return bool(self._database.value(query, since_revision, up_to_id))

    def changed_parts(self, since_revision: int, files_per_part: int) -> set[int]:
        """Return the numbers, from 0, of the runs of files in which some row has changed."""
        query = "SELECT DISTINCT (id - 1) / ? FROM files INDEXED BY files_by_revision WHERE revision > ?"
        return {part for (part,) in self._database.execute(query, files_per_part, since_revision)}

    def record_result(self, shot: ScoredShot, job: str) -> int:
        """Make a result its shot's newest, and return the shot's id. Other models' results stay."""
        execute = self._database.execute
        shot_id: int = self._database.value(
            "INSERT INTO shots (fingerprint, setup, rows, columns, simulated, photo, job, tray) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (fingerprint) "
            "DO UPDATE SET setup = excluded.setup, rows = excluded.rows, columns = excluded.columns, "
            "simulated = excluded.simulated, job = excluded.job RETURNING id",
            *(shot.fingerprint, setup_to_json(shot.setup), *shot.size_px, shot.simulated, shot.is_photo),
            *(job, shot.fingerprint),
        )
        model_id = self._models.id_of(shot.model)
        execute("DELETE FROM results WHERE shot_id = ? AND model_id = ?", shot_id, model_id)
        result_id = self._database.value(
            "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(shot_id, model_id, shot.scale and json.dumps(astuple(shot.scale)), as_unicode(shot.references)),
            *(json.dumps(shot.settings), shot.scored_at, shot.product_version),
            *(" ".join(shot.flags), as_unicode(shot.message)),
        )
        self._database.execute_many(
            "INSERT INTO larvae VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    *(result_id, larva.number, larva.x_px, larva.y_px),
                    *(larva.length_px or 0, larva.width_px or 0, larva.area_px or 0, larva.length_mm),
                    *(larva.kind, larva.count, " ".join(larva.flags), larva.outline.astype("<i4").tobytes()),
                    *(larva.predicted, larva.confidence),
                    struct.pack(f"<{len(larva.probabilities)}d", *larva.probabilities.values()),
                )
                for larva in shot.larvae
            ],
        )
        self._database.touch("shot_id", shot_id)
        return shot_id

    def record_file(self, files: ShotFiles, signature: str, shot_id: int) -> None:
        """Note that these files hold a shot. It is listed here unless its listed file still exists."""
        database = self._database
        # A preview or a data file that arrived before its header was taken for a shot of its own.
        for member in files.member_paths[1:]:
            self._release(member, unless_shot=shot_id)
        file_id = self._release(files.path, unless_shot=shot_id) or self._insert(files.path)
        database.execute("UPDATE files SET listed = 0 WHERE id = ? AND shot_id IS NOT ?", file_id, shot_id)
        database.execute(
            "UPDATE files SET shot_id = ?, signature = ?, failure = '' WHERE id = ?",
            shot_id,
            signature,
            file_id,
        )
        if not self.listed_path(shot_id):
            database.touch("shot_id", shot_id)
            database.execute("UPDATE files SET listed = 0 WHERE shot_id = ?", shot_id)
            database.execute("UPDATE files SET listed = 1 WHERE id = ?", file_id)
        database.touch("id", file_id)

    def record_failure(self, files: ShotFiles, signature: str, message: str) -> None:
        """A file's earlier result stays. If the file has changed since, the result says so."""
        path, message = self._database.stored_path(files.path), as_unicode(message)
        if self._database.value("SELECT 1 FROM files WHERE path = ?", path) is None:
            self._insert(files.path)
        for (file_id,) in self._database.execute(
            "UPDATE files SET failure = ?, listed = listed OR shot_id IS NULL "
            "WHERE path = ? AND (shot_id IS NULL OR signature != ?) AND failure != ? RETURNING id",
            *(message, path, signature, message),
        ):
            self._database.touch("id", file_id)

    def keep_overwritten(self, path: str) -> None:
        """Let the shot that a file held stay in the tables, though the file now holds another."""
        statement = (
            "UPDATE files SET path = path || ' (overwritten, ' || id || ')', failure = '' "
            "WHERE path = ? RETURNING id"
        )
        for (file_id,) in self._database.execute(statement, self._database.stored_path(path)):
            self._database.touch("id", file_id)

    def forget_missing_failures(self, keep: Container[str]) -> None:
        """Drop the failed rows of files that have since been renamed or deleted."""
        for file_id, stored in self._database.execute(
            "SELECT id, path FROM files WHERE shot_id IS NULL AND listed"
        ):
            path = self._database.full_path(stored)
            # A whole folder that is missing may be a share that is not mounted.
            if str(path) not in keep and os.path.isdir(path.parent) and not os.path.exists(path):
                self._database.execute("UPDATE files SET listed = 0, failure = '' WHERE id = ?", file_id)
                self._database.touch("id", file_id)

    def listed_path(self, shot_id: int | None) -> Path | None:
        """Where a shot is listed, if that file is still there."""
        stored = self._database.value(
            "SELECT path FROM files WHERE shot_id = ? AND listed AND failure = ''", shot_id
        )
        return path if stored and os.path.exists(path := self._database.full_path(stored)) else None

    def _insert(self, path: str) -> int:
        file_id: int = self._database.value(
            "INSERT INTO files VALUES (NULL, ?, ?, '', NULL, '', 0, 0) RETURNING id",
            self._database.stored_path(path),
            file_name(path),
        )
        return file_id

    def _release(self, path: str, *, unless_shot: int) -> int | None:
        """Part a file from what it gave before, which is listed under another copy if it has one."""
        database = self._database
        query = "SELECT id, shot_id, listed FROM files WHERE path = ?"
        for file_id, earlier_shot, listed in database.execute(query, database.stored_path(path)):
            if earlier_shot != unless_shot:
                database.execute(
                    "UPDATE files SET shot_id = NULL, listed = 0, failure = '' WHERE id = ?", file_id
                )
                if listed:
                    database.touch("id", file_id)
                    self._list_another_copy(earlier_shot)
            return int(file_id)
        return None

    def _list_another_copy(self, shot_id: int | None) -> None:
        for file_id, path in self._database.execute("SELECT id, path FROM files WHERE shot_id = ?", shot_id):
            if os.path.exists(self._database.full_path(path)):
                self._database.execute("UPDATE files SET listed = 1 WHERE id = ?", file_id)
                self._database.touch("id", file_id)
                return

    def _known(self, column: str, value: object) -> KnownShot | None:
        query = (
            "SELECT shots.id, fingerprint, setup, simulated, photo, job, scale FROM shots "
            f"JOIN results ON shot_id = shots.id WHERE shots.{column} = ? ORDER BY results.id DESC LIMIT 1"
        )
        for shot_id, fingerprint, setup, simulated, photo, job, scale in self._database.execute(query, value):
            with self._database.decoding():
                facts = (setup_from_json(setup), bool(simulated), bool(photo), job, scale_from_json(scale))
            return KnownShot(shot_id, fingerprint, *facts)
        return None


def file_name(path: str) -> str:
    """What the files of a shot can be looked up by."""
    return as_unicode(shared_name(PurePath(path).name))
