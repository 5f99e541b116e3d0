"""Reading shots back with their corrections applied; sample details, retakes and bursts."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_path, as_unicode
from hsi_lab.pipeline.results import Failure, Sample, ScoredShot
from hsi_lab.pipeline.shot_columns import SAMPLE_COLUMNS, check_metadata_name
from hsi_lab.workspace.database import Database
from hsi_lab.workspace.files import Files, file_name
from hsi_lab.workspace.loading import load_shots
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.stored_shot import StoredShot

ShotName: TypeAlias = AnyPath | ScoredShot
"""A shot's path; its file name, if that is unique; or the first 8 or more characters of its fingerprint."""

_PAGE = 10  # shots per read transaction: so few that writers hardly wait, nor the garbage collector runs
_MIN_FINGERPRINT_LENGTH = 8
_MAX_METADATA_NAMES = 100


class Shots:
    """Iterating gives the shots that count, in the order they were first scored."""

    def __init__(self, database: Database, models: Models, files: Files) -> None:
        self._database, self._models, self._files = database, models, files

    def __iter__(self) -> Iterator[StoredShot]:
        return (row for row in self.rows() if isinstance(row, StoredShot))

    def __len__(self) -> int:
        count: int = self._database.value(
            "SELECT count(*) FROM files JOIN shots ON shots.id = shot_id WHERE listed AND counted"
        )
        return count

    def __getitem__(self, shot: ShotName) -> StoredShot:
        return next(self.by_id([self.id_of(shot)]))

    def rows(
        self, after_file: int = 0, up_to_file: int | None = None, progress: Progress = no_progress
    ) -> Iterator[StoredShot | Failure]:
        """Yield the rows of `shots.csv`, or those of a range of file ids."""
        database = self._database
        if up_to_file is None:
            up_to_file = self._files.last_id()
        query = """
            SELECT files.id, path, shot_id, failure FROM files LEFT JOIN shots ON shots.id = shot_id
            WHERE files.id > ? AND files.id <= ? AND listed AND coalesce(counted, 1) ORDER BY files.id LIMIT ?
        """
        while files := database.execute(query, after_file, up_to_file, _PAGE):
            shots = load_shots(database, self._models, [shot_id for _, _, shot_id, _ in files])
            for _, path, shot_id, failure in files:
                if shot_id is None:
                    with database.decoding():
                        path = database.full_path(path)
                    yield Failure(path, failure)
                elif shot_id in shots:
                    yield shots[shot_id]
            after_file = files[-1][0]
            progress("Reading results", after_file, up_to_file)

    def by_id(self, shot_ids: Iterable[int], model_id: int | None = None) -> Iterator[StoredShot]:
        """Yield shots with their newest result, or with one model's; those without one are passed over."""
        remaining = iter(shot_ids)
        while ids := list(islice(remaining, _PAGE)):
            shots = load_shots(self._database, self._models, ids, model_id)
            yield from (shots[shot_id] for shot_id in ids if shot_id in shots)

    def corrected(self) -> Iterator[StoredShot]:
        """Yield the shots that people have worked on, replaced retakes included."""
        rows = self._database.execute(
            "SELECT DISTINCT shot_id FROM corrections WHERE undone_at IS NULL ORDER BY 1"
        )
        return self.by_id(shot_id for (shot_id,) in rows)

    def checked(self) -> Iterator[StoredShot]:
        """Yield the shots that have `checked_regions`, replaced retakes included."""
        return (shot for shot in self.corrected() if shot.checked_regions)

    def last_id(self) -> int:
        """Return the id of the newest shot, or 0 if there is none."""
        return self._database.value("SELECT max(id) FROM shots") or 0

    def beside(self, shot: ShotName | None, step: int) -> ScoredShot | None:
        """Return the next shot that counts (`step` 1) or the one before (-1); without a shot, the last."""
        query = "SELECT id FROM files WHERE shot_id = ? AND listed"
        start = 2**62 if shot is None else self._database.value(query, self.id_of(shot))
        sign, order = (">", "ASC") if shot is not None and step > 0 else ("<", "DESC")
        rows = self._database.execute(
            "SELECT shot_id FROM files JOIN shots ON shots.id = shot_id "
            f"WHERE listed AND counted AND files.id {sign} ? ORDER BY files.id {order} LIMIT 1",
            start,
        )
        return next(self.by_id(shot_id for (shot_id,) in rows), None)

    def scored_by_both(self, model_id: int, other_model_id: int) -> list[int]:
        """Return the ids of the counted shots that have a result from each of two models."""
        query = (
            "SELECT shots.id FROM shots JOIN files ON shot_id = shots.id "
            "WHERE listed AND counted AND shots.id IN (SELECT shot_id FROM results WHERE model_id = ? "
            "INTERSECT SELECT shot_id FROM results WHERE model_id = ?) ORDER BY files.id"
        )
        return [shot_id for (shot_id,) in self._database.execute(query, model_id, other_model_id)]

    def id_of(self, shot: ShotName) -> int:
        """Return a shot's id, or raise `HsiLabError` if the name fits no shot or several."""
        return self._resolve(shot)[0]

    def id_to_change(self, shot: ShotName) -> int:
        """Return a shot's id, but refuse a file that holds a new picture: the entry is meant for that."""
        shot_id, path = self._resolve(shot)
        if path is not None and self._files.holds_another_shot(str(path)):
            raise HsiLabError(
                f"{path} has changed since it was scored. Score it again first, or name the earlier shot "
                "by its fingerprint in 'hsi-lab shots list'."
            )
        self._files.keep_listed(shot_id)
        return shot_id

    def paths_named(self, name: AnyPath, namesakes: Sequence[str]) -> list[str]:
        """Return those stored paths, of some with the same `file_name`, that a name fits best."""
        given, place = Path(name), absolute(Path(name))
        paths = {stored: self._database.full_path(stored) for stored in namesakes}
        fitting = [stored for stored, path in paths.items() if path.parent == place.parent] or [
            stored for stored, path in paths.items() if _ends_with(path.parent, given.parent)
        ]
        return [stored for stored in fitting if paths[stored].name == given.name] or fitting

    def describe(self, shots: Sequence[ShotName], **details: str) -> None:
        """Record sample details. They win over any that the picture gave.

        Parameters
        ----------
        shots
            The shots to describe.
        **details
            Any of `estate`, `block`, `row`, `palm`, `frond`, `date` (YYYY-MM-DD) and `operator`.
        """
        if unknown := details.keys() - SAMPLE_COLUMNS:
            raise UsageError(f"'{min(unknown)}' is no detail of a sample. Give {', '.join(SAMPLE_COLUMNS)}.")
        details = {name: as_unicode(str(value).strip()) for name, value in details.items()}
        if details.get("date"):
            try:
                details["date"] = date.fromisoformat(details["date"]).isoformat()
            except ValueError as error:
                raise UsageError(
                    f"--date is {details['date']}. Write it year first, as in 2027-01-31."
                ) from error
        query = "SELECT id FROM shots WHERE tray = ?1 AND sample = (SELECT sample FROM shots WHERE id = ?2)"
        with self._database.transaction():
            for shot_id in map(self.id_to_change, shots):
                [shot] = self.by_id([shot_id])
                # A retake and the shot that it replaces are of one frond, whichever of them is named.
                for (same_frond,) in self._database.execute(query, shot.tray, shot_id):
                    self._set_sample(same_frond, replace(shot.entered_sample, **details))

    def annotate(self, shots: Sequence[ShotName], metadata: Mapping[str, object]) -> None:
        """Set free metadata, such as ``{"diet": "frond 17"}``. An empty value removes its name.

        Each name becomes a column of both tables. Letter case does not tell names apart.
        """
        with self._database.transaction():
            spelt = {name_key(name): name for name in self.metadata_names()}
            change = {}
            for given, value in metadata.items():
                name = as_unicode(" ".join(str(given).split()))
                check_metadata_name(name, self._models.class_names())
                text = "" if value is None else as_unicode(str(value).strip())
                change[spelt.setdefault(name_key(name), name)] = text
            if len(spelt) > _MAX_METADATA_NAMES:
                raise UsageError(f"A workspace holds at most {_MAX_METADATA_NAMES} names of metadata.")
            for shot_id in map(self.id_to_change, shots):
                [shot] = self.by_id([shot_id])
                self._set_metadata(shot_id, shot.metadata | change)

    def metadata_names(self) -> list[str]:
        """Return the names of all the shots' free metadata, in alphabetical order."""
        query = "SELECT DISTINCT key FROM shots, json_each(metadata) WHERE metadata != '{}' ORDER BY key"
        return [name for (name,) in self._database.execute(query)]

    def overwritten_twin(self, shot: ShotName) -> ScoredShot | None:
        """Return an earlier shot that counts, and had this one's file name, block, palm, frond and date."""
        scored = self[shot]
        if not (scored.counted and scored.sample.palm and scored.sample.date):
            return None
        query = "SELECT shot_id FROM files WHERE former_path = ? AND listed"
        rows = self._database.execute(query, self._database.stored_path(scored.path))
        frond = replace(scored.sample, operator="")
        earlier = self.by_id(shot_id for (shot_id,) in rows)
        return next((it for it in earlier if it.counted and replace(it.sample, operator="") == frond), None)

    def retake(self, old: ShotName, new: ShotName) -> int:
        """Let `new` stand for the tray in `old`, whose sample details it takes over.

        Returns
        -------
        int
            How many corrections of `old` no longer count. They are kept, but larvae move between shots.
        """
        with self._database.transaction():
            self.burst([new, old])
            query = "SELECT count(*) FROM corrections WHERE shot_id = ? AND undone_at IS NULL"
            corrections: int = self._database.value(query, self.id_of(old))
            return corrections

    def undo_retake(self, old: ShotName, new: ShotName) -> None:
        """Count `old` again, with its corrections. `new` is a tray of its own, with its earlier details."""
        with self._database.transaction():
            before, after = self[old], self[new]
            if before.tray != after.tray or before.counted:
                raise HsiLabError(f"{after.path} is no retake of {before.path}. See 'hsi-lab shots show'.")
            statement = "UPDATE shots SET counted = 0 WHERE tray = ? RETURNING id"
            for (shot_id,) in self._database.execute(statement, before.tray):
                self._database.touch("shot_id", shot_id)
            # The tray may go by the fingerprint of the shot that leaves it.
            self._database.execute(
                "UPDATE shots SET tray = ? WHERE tray = ?", before.fingerprint, before.tray
            )
            self._count_alone("id", self.id_of(after))
            self._database.execute("UPDATE shots SET counted = 1 WHERE id = ?", self.id_of(before))

    def burst(self, frames: Sequence[ShotName]) -> None:
        """Mark shots as one tray. Only the first counts, and training never splits them."""
        with self._database.transaction():
            ids = list(map(self.id_to_change, frames))
            if len(set(ids)) < 2:
                raise UsageError("These are one and the same shot. Name two or more different shots.")
            shots = list(self.by_id(ids))
            details: dict[str, str] = {}
            for shot in reversed(shots):
                known = shot.entered_sample if shot is shots[0] else shot.sample
                details |= {name: value for name, value in asdict(known).items() if value}
                for (shot_id,) in self._database.execute(
                    "UPDATE shots SET tray = ?, counted = id = ? WHERE tray = ? RETURNING id",
                    *(shots[-1].tray, ids[0], shot.tray),
                ):
                    self._database.touch("shot_id", shot_id)
            statement = (
                "UPDATE shots SET sample_before_retake = coalesce(sample_before_retake, sample) WHERE id = ?"
            )
            self._database.execute(statement, ids[0])
            self._set_sample(ids[0], Sample(**details))
            metadata = {name: value for shot in reversed(shots) for name, value in shot.metadata.items()}
            self._set_metadata(ids[0], metadata)

    def remove(self, shots: Sequence[ShotName]) -> None:
        """Stop counting shots, also in later runs. Nothing is deleted, and `separate` brings them back."""
        with self._database.transaction():
            for shot_id in map(self.id_to_change, shots):
                self._database.execute("UPDATE shots SET counted = 0 WHERE id = ?", shot_id)
                self._database.touch("shot_id", shot_id)

    def restore(self, shot: ShotName) -> None:
        """Count a removed shot again, unless another shot of its tray stands for it."""
        with self._database.transaction():
            if not self._database.value("SELECT 1 FROM shots WHERE tray = ? AND counted", self[shot].tray):
                shot_id = self.id_of(shot)
                self._database.execute("UPDATE shots SET counted = 1 WHERE id = ?", shot_id)
                self._database.touch("shot_id", shot_id)

    def separate(self, shot: ShotName) -> None:
        """Undo a retake, a burst or a removal: each shot of the tray counts, with the details that it had."""
        with self._database.transaction():
            self._count_alone("tray", self[shot].tray)

    def _count_alone(self, column: str, value: object) -> None:
        statement = f"""
            UPDATE shots SET tray = fingerprint, counted = 1,
                sample = coalesce(sample_before_retake, sample), sample_before_retake = NULL
            WHERE {column} = ? RETURNING id
        """
        for (shot_id,) in self._database.execute(statement, value):
            self._database.touch("shot_id", shot_id)

    def _resolve(self, shot: ShotName) -> tuple[int, Path | None]:
        """Return a shot's id, and its file if the name is a file's."""
        database = self._database
        if isinstance(shot, ScoredShot):
            text, shot_at = shot.fingerprint, {}
        else:
            text = str(as_path(shot, "shot"))
            query = """
                SELECT path, shot_id FROM files WHERE path = ? AND shot_id UNION
                SELECT path, shot_id FROM files WHERE name = ? AND shot_id AND former_path IS NULL
            """
            shot_at = dict(
                database.execute(query, database.stored_path(absolute(Path(text))), file_name(text))
            )
        paths = self.paths_named(text, list(shot_at))
        text = as_unicode(text)
        ids = {shot_at[path] for path in paths}
        if not ids and len(text) >= _MIN_FINGERPRINT_LENGTH:
            query = """
                SELECT shot_id FROM shots JOIN files ON shot_id = shots.id
                WHERE shots.fingerprint BETWEEN ? AND ?
            """
            ids = {shot_id for (shot_id,) in database.execute(query, text, text + "g")}
        if not ids:
            raise HsiLabError(
                f"{database.folder} has no shot {text}. Score it first, or see 'hsi-lab shots list'."
            )
        if len(ids) > 1:
            raise HsiLabError(f"{len(ids)} shots in {database.folder} are named {text}. Give the full path.")
        return ids.pop(), database.full_path(paths[0]) if paths else None

    def _set_sample(self, shot_id: int, sample: Sample) -> None:
        self._database.execute(
            "UPDATE shots SET sample = ? WHERE id = ?", json.dumps(asdict(sample)), shot_id
        )
        self._database.touch("shot_id", shot_id)

    def _set_metadata(self, shot_id: int, metadata: Mapping[str, str]) -> None:
        stored = json.dumps({name: value for name, value in metadata.items() if value})
        self._database.execute("UPDATE shots SET metadata = ? WHERE id = ?", stored, shot_id)
        self._database.touch("shot_id", shot_id)


def _ends_with(folder: Path, ending: Path) -> bool:
    return not ending.parts or folder.parts[-len(ending.parts) :] == ending.parts
