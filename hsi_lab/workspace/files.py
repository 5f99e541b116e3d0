"""Record what each file gave, so that every shot is listed once and no record is lost with its file."""

import json
import os
import struct
from collections.abc import Container
from dataclasses import asdict, astuple, dataclass
from pathlib import Path, PurePath

from acquisition.scan import ShotFiles, find_shots, shared_name
from calibration.scale import Scale
from calibration.stored import Setup
from hsi_lab.base.paths import as_unicode
from hsi_lab.pipeline.reload import fingerprint_of
from hsi_lab.pipeline.results import DETAILS_CONFLICT, ScoredShot
from hsi_lab.workspace.database import Database, scale_from_json, setup_from_json, setup_to_json
from hsi_lab.workspace.models import Models

_INSERT_LARVA = """
    INSERT INTO larvae (
        result_id, number, x_px, y_px, length_px, width_px, area_px, length_mm,
        kind, count, flags, outline, predicted, confidence, probabilities
    ) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
"""
_HAS_ENTRIES = """
    SELECT sample != '{}' OR metadata != '{}' OR json_extract(details, '$.block') != ''
        OR EXISTS (SELECT 1 FROM corrections WHERE shot_id = shots.id AND undone_at IS NULL)
        OR EXISTS (SELECT 1 FROM register_shots WHERE shot_id = shots.id)
    FROM shots WHERE id = ?
"""


@dataclass(frozen=True, slots=True)
class KnownShot:
    """Enough of a stored shot to tell whether it needs scoring again, and what a rerun must keep."""

    id: int
    fingerprint: str
    setup: Setup
    simulated: bool
    photo: bool
    job: str
    scale: Scale | None
    region: tuple[int, ...] | None


class Files:
    """The files that were scored. Every method that writes must be called inside a transaction."""

    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models

    def unchanged(self, files: ShotFiles, signature: str) -> KnownShot | None:
        """Return the shot that these files gave, unless they have changed or failed since."""
        query = (
            "SELECT shot_id, listed, coalesce(files.fingerprint = shots.fingerprint, 1) FROM files "
            "JOIN shots ON shots.id = shot_id WHERE path = ? AND signature = ? AND failure = ''"
        )
        path = self._database.stored_path(files.path)
        for shot_id, listed, is_exact in self._database.execute(query, path, signature):
            # A rotated or recompressed copy that has come to stand for its shot needs a result of its own.
            if signature and (is_exact if listed else self.listed_path(shot_id)):
                return self.known_by_id(shot_id)
        return None

    def holds_another_shot(self, path: str) -> bool:
        """Tell whether a scored file has since been overwritten. Only one that was touched is read."""
        query = """
            SELECT signature, members, coalesce(files.fingerprint, shots.fingerprint), settings FROM files
            JOIN shots ON shots.id = files.shot_id JOIN results ON results.shot_id = shots.id
            WHERE path = ? ORDER BY results.id DESC LIMIT 1
        """
        rows = self._database.execute(query, self._database.stored_path(path))
        for signature, members, fingerprint, settings in rows:
            if not _exists(path):
                return False
            with self._database.decoding():
                found = [ShotFiles(path, tuple(json.loads(members)))] if members else find_shots([path])
                options = json.loads(settings)
            if not (found and signature == found[0].signature()):
                return bool(fingerprint_of(path, options) != fingerprint)
        return False

    def known(self, fingerprint: str) -> KnownShot | None:
        """Return the stored shot that has a fingerprint; None if there is none."""
        return self._known("fingerprint", fingerprint)

    def known_by_id(self, shot_id: int) -> KnownShot | None:
        """Return the stored shot that has an id; None if there is none."""
        return self._known("id", shot_id)

    def shot_at(self, path: str) -> int | None:
        """Return the id of the shot that a file last gave; None if it gave none."""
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

    def changed_since(self, revision: int) -> dict[int, int | None]:
        """Return, by file id, the shot ids of the files whose rows have changed since a revision."""
        return dict(self._database.execute("SELECT id, shot_id FROM files WHERE revision > ?", revision))

    def paths(self) -> dict[int, Path]:
        """Return every file's path by its id, in the order of the tables."""
        rows = self._database.execute("SELECT id, path FROM files ORDER BY id")
        with self._database.decoding():
            return {file_id: self._database.full_path(path) for file_id, path in rows}

    def record_result(self, shot: ScoredShot, job: str) -> int:
        """Make a result its shot's newest, and return the shot's id. Other models' results stay."""
        database = self._database
        shot_id = database.insert(
            "shots",
            {
                "fingerprint": shot.fingerprint,
                "setup": setup_to_json(shot.setup),
                "rows": shot.size_px[0],
                "columns": shot.size_px[1],
                "simulated": shot.simulated,
                "photo": shot.is_photo,
                "job": job,
                "tray": shot.fingerprint,
            },
            "ON CONFLICT (fingerprint) DO UPDATE SET setup = excluded.setup, rows = excluded.rows, "
            "columns = excluded.columns, simulated = excluded.simulated, job = excluded.job",
        )
        self.record_details(shot_id, shot)
        model_id = self._models.id_of(shot.model)
        database.execute("DELETE FROM results WHERE shot_id = ? AND model_id = ?", shot_id, model_id)
        result_id = database.insert(
            "results",
            {
                "shot_id": shot_id,
                "model_id": model_id,
                "finder": as_unicode(shot.finder),
                "scale": shot.scale and json.dumps(astuple(shot.scale)),
                "reference_files": as_unicode(shot.references),
                "settings": json.dumps(shot.settings),
                "scored_at": shot.scored_at,
                "product_version": shot.product_version,
                "flags": " ".join(shot.flags),
                "message": as_unicode(shot.message),
            },
        )
        database.execute_many(
            _INSERT_LARVA,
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
        database.touch("shot_id", shot_id)
        return shot_id

    def record_details(self, shot_id: int, shot: ScoredShot) -> None:
        """Keep the details that a picture gave. Those that it lacks stay, as for a copy stripped of its EXIF.

        With the flag ``details_conflict``, what it lacks was withheld, and so is dropped.
        """
        read: dict[str, object] = {name: value for name, value in asdict(shot.read_sample).items() if value}
        if shot.position is not None:
            read["position"] = shot.position
        is_withheld = DETAILS_CONFLICT in shot.flags
        if read or is_withheld:
            statement = (
                "UPDATE shots SET read_details = json_patch(iif(?, '{}', read_details), ?) WHERE id = ?"
            )
            self._database.execute(statement, is_withheld, json.dumps(read), shot_id)
            self._database.touch("shot_id", shot_id)

    def has_read_details(self, shot_id: int) -> bool:
        """Tell whether any details have been read from a shot's picture."""
        return bool(self._database.value("SELECT read_details != '{}' FROM shots WHERE id = ?", shot_id))

    def replace_picture(self, shot_id: int, fingerprint: str) -> None:
        """Let a rotated or resized photo stand for a shot. Its result and its file must be recorded next."""
        execute = self._database.execute
        execute(
            "UPDATE shots SET tray = ?1 WHERE tray = (SELECT fingerprint FROM shots WHERE id = ?2)",
            fingerprint,
            shot_id,
        )
        execute("UPDATE shots SET fingerprint = ?1 WHERE id = ?2", fingerprint, shot_id)
        execute("DELETE FROM results WHERE shot_id = ?", shot_id)
        execute("UPDATE files SET listed = 0 WHERE shot_id = ?", shot_id)

    def record_file(
        self, files: ShotFiles, signature: str, shot_id: int, fingerprint: str | None = None
    ) -> None:
        """Note that these files hold a shot. It is listed here unless its listed file still exists.

        Parameters
        ----------
        fingerprint
            Of the files' own content, where that may differ from the shot's.
        """
        database = self._database
        # A preview or a data file that arrived before its header was taken for a shot of its own.
        for member in files.member_paths:
            if member != files.path:
                self._release(member, shot_id, is_overwritten=False)
        file_id = self._release(files.path, shot_id, is_overwritten=True) or self._insert(files.path)
        database.execute(
            "UPDATE files SET listed = listed AND shot_id IS ?1, shot_id = ?1, signature = ?2, members = ?3, "
            "fingerprint = ?4, failure = '' WHERE id = ?5",
            *(shot_id, signature, json.dumps(files.members), fingerprint, file_id),
        )
        if not self.listed_path(shot_id):
            database.touch("shot_id", shot_id)
            database.execute("UPDATE files SET listed = 0 WHERE shot_id = ?", shot_id)
            database.execute("UPDATE files SET listed = 1 WHERE id = ?", file_id)
        database.touch("id", file_id)

    def record_failure(self, files: ShotFiles, signature: str, message: str) -> None:
        """Record why a file gave no count. Its earlier result stays, and says so if the file has changed."""
        path, message = self._database.stored_path(files.path), as_unicode(message)
        if self._database.value("SELECT 1 FROM files WHERE path = ?", path) is None:
            self._insert(files.path)
        for (file_id,) in self._database.execute(
            "UPDATE files SET failure = ?1, listed = listed OR shot_id IS NULL "
            "WHERE path = ?2 AND (shot_id IS NULL OR signature != ?3) AND failure != ?1 RETURNING id",
            *(message, path, signature),
        ):
            self._database.touch("id", file_id)

    def keep_listed(self, shot_id: int) -> None:
        """Bring a shot whose file was overwritten back into the tables."""
        if not self.is_listed(shot_id):
            statement = "UPDATE files SET listed = 1 WHERE id = (SELECT max(id) FROM files WHERE shot_id = ?)"
            self._database.execute(statement, shot_id)
            self._database.touch("shot_id", shot_id)

    def is_listed(self, shot_id: int) -> bool:
        """Tell whether a shot is listed under one of its files, and so can be in the tables."""
        return bool(self._database.value("SELECT 1 FROM files WHERE shot_id = ? AND listed", shot_id))

    def forget_missing_failures(self, keep: Container[str]) -> None:
        """Drop the failed rows of files that have since been renamed or deleted."""
        for file_id, stored in self._database.execute(
            "SELECT id, path FROM files WHERE shot_id IS NULL AND listed"
        ):
            path = self._database.full_path(stored)
            # A whole folder that is missing may be a share that is not mounted.
            if str(path) not in keep and os.path.isdir(path.parent) and not _exists(path):
                self._database.execute("UPDATE files SET listed = 0, failure = '' WHERE id = ?", file_id)
                self._database.touch("id", file_id)

    def listed_path(self, shot_id: int | None) -> Path | None:
        """Return where a shot is listed, if that file is still there."""
        query = "SELECT path FROM files WHERE shot_id = ? AND listed AND failure = ''"
        for (stored,) in self._database.execute(query, shot_id):
            if _exists(path := self._database.full_path(stored)):
                return path
        return None

    def _insert(self, path: str) -> int:
        blank = {"signature": "", "failure": "", "listed": False, "revision": 0}
        return self._database.insert(
            "files", {"path": self._database.stored_path(path), "name": file_name(path), **blank}
        )

    def _release(self, path: str, new_shot: int, *, is_overwritten: bool) -> int | None:
        """Part a file from any other shot that it gave before, and return the file's id if it has one."""
        database = self._database
        query = "SELECT id, shot_id, listed FROM files WHERE path = ?"
        for file_id, earlier_shot, listed in database.execute(query, database.stored_path(path)):
            if earlier_shot != new_shot:
                database.execute(
                    "UPDATE files SET shot_id = NULL, listed = 0, failure = '' WHERE id = ?", file_id
                )
                if listed:
                    database.touch("id", file_id)
                    self._list_another_copy(earlier_shot)
                if earlier_shot is not None and is_overwritten:
                    self._remember_overwritten(path, earlier_shot)
            return int(file_id)
        return None

    def _remember_overwritten(self, path: str, shot_id: int) -> None:
        """Keep a shot under its old name and a number. It stays in the tables if people have worked on it."""
        file_id = self._insert(f"{path} (overwritten, {self.last_id() + 1})")
        self._database.execute(
            "UPDATE files SET shot_id = ?, name = ?, former_path = ? WHERE id = ?",
            *(shot_id, file_name(path), self._database.stored_path(path), file_id),
        )
        if self._database.value(_HAS_ENTRIES, shot_id):
            self.keep_listed(shot_id)

    def _list_another_copy(self, shot_id: int | None) -> None:
        query = "SELECT id, path FROM files WHERE shot_id = ?"
        for file_id, path in self._database.execute(query, shot_id):
            if _exists(self._database.full_path(path)):
                self._database.execute("UPDATE files SET listed = 1 WHERE id = ?", file_id)
                self._database.touch("id", file_id)
                return

    def _known(self, column: str, value: object) -> KnownShot | None:
        query = f"""
            SELECT shots.id, fingerprint, setup, simulated, photo, job, scale,
                json_extract(settings, '$.region')
            FROM shots JOIN results ON shot_id = shots.id WHERE shots.{column} = ?
            ORDER BY results.id DESC LIMIT 1
        """
        rows = self._database.execute(query, value)
        for shot_id, fingerprint, setup, simulated, photo, job, scale, region in rows:
            with self._database.decoding():
                return KnownShot(
                    id=shot_id,
                    fingerprint=fingerprint,
                    setup=setup_from_json(setup),
                    simulated=bool(simulated),
                    photo=bool(photo),
                    job=job,
                    scale=scale_from_json(scale),
                    region=region and tuple(json.loads(region)),
                )
        return None


def file_name(path: str) -> str:
    """Return the name that the files of a shot can be looked up by."""
    return as_unicode(shared_name(PurePath(path).name))


def _exists(path: str | Path) -> bool:
    """A measurement of a session has a path of its own, such as `day.cu3s#3`, which is no file."""
    if os.path.exists(path):
        return True
    file, _, number = str(path).rpartition("#")
    return number.isdigit() and os.path.exists(file)
