"""Reading shots back with their corrections applied; sample details, retakes and bursts."""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import date
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_unicode
from hsi_lab.pipeline.results import Failure, Larva, Sample, ScoredShot
from hsi_lab.workspace.database import Database, scale_from_json, setup_from_json
from hsi_lab.workspace.edits import apply_edits, edits_from_json
from hsi_lab.workspace.files import file_name
from hsi_lab.workspace.models import Models

ShotName: TypeAlias = AnyPath | ScoredShot
"""A shot's path; its file name, if that is unique; or the first 8 or more characters of its fingerprint."""

_PAGE = 10  # shots per read transaction: so few that writers hardly wait, nor the garbage collector runs
_MIN_FINGERPRINT_LENGTH = 8


class Shots:
    """Iterating gives the shots that count, in the order they were first scored."""

    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models

    def __iter__(self) -> Iterator[ScoredShot]:
        return (row for row in self.rows() if isinstance(row, ScoredShot))

    def __len__(self) -> int:
        count: int = self._database.value(
            "SELECT count(*) FROM files JOIN shots ON shots.id = shot_id WHERE listed AND counted"
        )
        return count

    def __getitem__(self, shot: ShotName) -> ScoredShot:
        return next(self.by_id([self.id_of(shot)]))

    def rows(
        self, after_file: int = 0, up_to_file: int | None = None, progress: Progress = no_progress
    ) -> Iterator[ScoredShot | Failure]:
        """The rows of `shots.csv`, or those of a range of files."""
        if up_to_file is None:
            up_to_file = self._database.value("SELECT max(id) FROM files") or 0
        while True:
            with self._database.transaction("DEFERRED"), self._database.decoding():
                files = self._database.execute(
                    "SELECT files.id, path, shot_id, failure FROM files "
                    "LEFT JOIN shots ON shots.id = shot_id WHERE files.id > ? AND files.id <= ? AND listed "
                    "AND coalesce(counted, 1) ORDER BY files.id LIMIT ?",
                    *(after_file, up_to_file, _PAGE),
                )
                page = [
                    Failure(self._database.full_path(path), failure)
                    if shot_id is None
                    else self._load(shot_id)
                    for _, path, shot_id, failure in files
                ]
            if not files:
                return
            yield from filter(None, page)
            after_file = files[-1][0]
            progress("Reading results", after_file, up_to_file)

    def by_id(self, shot_ids: Iterable[int], model_id: int | None = None) -> Iterator[ScoredShot]:
        """Shots with their newest result, or with one model's; those without one are passed over."""
        remaining = iter(shot_ids)
        while ids := list(islice(remaining, _PAGE)):
            with self._database.transaction("DEFERRED"), self._database.decoding():
                page = [self._load(shot_id, model_id) for shot_id in ids]
            yield from filter(None, page)

    def corrected(self) -> Iterator[ScoredShot]:
        """The shots that people have worked on, replaced retakes included."""
        rows = self._database.execute(
            "SELECT DISTINCT shot_id FROM corrections WHERE undone_at IS NULL ORDER BY 1"
        )
        return self.by_id(shot_id for (shot_id,) in rows)

    def last_id(self) -> int:
        """Any shot with a higher id is newer."""
        return self._database.value("SELECT max(id) FROM shots") or 0

    def beside(self, shot: ShotName | None, step: int) -> ScoredShot | None:
        """The next shot that counts (`step` 1) or the one before (-1); without a shot, the last."""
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
        query = (
            "SELECT shots.id FROM shots JOIN files ON shot_id = shots.id "
            "WHERE listed AND counted AND shots.id IN (SELECT shot_id FROM results WHERE model_id = ? "
            "INTERSECT SELECT shot_id FROM results WHERE model_id = ?) ORDER BY files.id"
        )
        return [shot_id for (shot_id,) in self._database.execute(query, model_id, other_model_id)]

    def id_of(self, shot: ShotName) -> int:
        database = self._database
        text = shot.fingerprint if isinstance(shot, ScoredShot) else as_unicode(str(shot))
        given, place = Path(text), absolute(Path(text))
        rows = database.execute("SELECT shot_id, path FROM files WHERE name = ? AND shot_id", file_name(text))
        paths = [(shot_id, database.full_path(path)) for shot_id, path in rows]
        ids = (
            {shot_id for shot_id, path in paths if path == place}
            or {shot_id for shot_id, path in paths if path.parent == place.parent}
            or {shot_id for shot_id, path in paths if _ends_with(path.parent, given.parent)}
        )
        if not ids and len(text) >= _MIN_FINGERPRINT_LENGTH:
            query = (
                "SELECT shot_id FROM shots JOIN files ON shot_id = shots.id WHERE fingerprint BETWEEN ? AND ?"
            )
            ids = {shot_id for (shot_id,) in database.execute(query, text, text + "g")}
        if not ids:
            raise HsiLabError(
                f"{database.folder} has no shot {text}. Score it first, or see 'hsi-lab shots list'."
            )
        if len(ids) > 1:
            raise HsiLabError(f"{len(ids)} shots in {database.folder} are named {text}. Give the full path.")
        return int(ids.pop())

    def describe(self, shots: Sequence[ShotName], **details: str) -> None:
        """Set some of `estate`, `block`, `palm`, `frond`, `date` (YYYY-MM-DD) and `operator`."""
        details = {name: str(value).strip() for name, value in details.items()}
        if details.get("date"):
            try:
                details["date"] = date.fromisoformat(details["date"]).isoformat()
            except ValueError as error:
                raise UsageError(
                    f"--date is {details['date']}. Write it year first, as in 2027-01-31."
                ) from error
        with self._database.transaction():
            for shot in shots:
                self._set_sample(self.id_of(shot), replace(self[shot].sample, **details))

    def retake(self, old: ShotName, new: ShotName) -> None:
        """Let `new` stand for the tray in `old`, whose sample details it takes over."""
        self.burst([new, old])

    def burst(self, frames: Sequence[ShotName]) -> None:
        """Mark shots as one tray. Only the first counts, and training never splits them."""
        with self._database.transaction():
            ids, shots = [self.id_of(frame) for frame in frames], [self[frame] for frame in frames]
            if len(set(ids)) < 2:
                raise UsageError("These are one and the same shot. Name two or more different shots.")
            details: dict[str, str] = {}
            for shot in reversed(shots):
                details |= {name: value for name, value in asdict(shot.sample).items() if value}
                for (shot_id,) in self._database.execute(
                    "UPDATE shots SET tray = ?, counted = id = ? WHERE tray = ? RETURNING id",
                    *(shots[-1].tray, ids[0], shot.tray),
                ):
                    self._database.touch("shot_id", shot_id)
            self._set_sample(ids[0], Sample(**details))

    def remove(self, shots: Sequence[ShotName]) -> None:
        """Stop counting shots, also in later runs. Nothing is deleted, and `separate` brings them back."""
        with self._database.transaction():
            for shot_id in map(self.id_of, shots):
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
        """Undo a retake, a burst or a removal: every shot of this tray counts on its own again."""
        with self._database.transaction():
            statement = "UPDATE shots SET tray = fingerprint, counted = 1 WHERE tray = ? RETURNING id"
            for (shot_id,) in self._database.execute(statement, self[shot].tray):
                self._database.touch("shot_id", shot_id)

    def _set_sample(self, shot_id: int, sample: Sample) -> None:
        self._database.execute(
            "UPDATE shots SET sample = ? WHERE id = ?", json.dumps(asdict(sample)), shot_id
        )
        self._database.touch("shot_id", shot_id)

    def _load(self, shot_id: int, model_id: int | None = None) -> ScoredShot | None:
        execute = self._database.execute
        rows = execute(
            "SELECT results.id, model_id, scale, reference_files, settings, scored_at, "
            "product_version, flags, message, fingerprint, setup, rows, columns, "
            "simulated, photo, sample, tray, counted, path, failure FROM shots "
            "JOIN results ON results.shot_id = shots.id JOIN files ON files.shot_id = shots.id AND listed "
            "WHERE shots.id = ? AND model_id = coalesce(?, model_id) ORDER BY results.id DESC LIMIT 1",
            *(shot_id, model_id),
        )
        if not rows:
            return None
        result_id, model_id, scale, references, settings, scored_at, version, flags, message, *of_shot = rows[
            0
        ]
        fingerprint, setup, height, width, simulated, photo, sample, tray, counted, path, failure = of_shot
        card, scale = self._models.card(model_id or 0), scale_from_json(scale)
        larvae = [
            _larva(row, card.classes)
            for row in execute("SELECT * FROM larvae WHERE result_id = ?", result_id)
        ]
        if stored := execute(
            "SELECT edits FROM corrections WHERE shot_id = ? AND undone_at IS NULL ORDER BY id", shot_id
        ):
            # Corrections draw the outlines, which could take all memory if one is damaged.
            if any(np.abs(each.outline).max() > height + width for each in larvae):
                raise ValueError("an outline lies outside its frame")
            larvae = apply_edits(
                larvae, [edit for (text,) in stored for edit in edits_from_json(text)], scale
            )
        return ScoredShot(
            path=self._database.full_path(path),
            fingerprint=fingerprint,
            setup=setup_from_json(setup),
            size_px=(height, width),
            simulated=bool(simulated),
            is_photo=bool(photo),
            model=card,
            scale=scale,
            references=references,
            settings=json.loads(settings),
            scored_at=scored_at,
            product_version=version,
            flags=(*flags.split(), "file_changed") if failure else tuple(flags.split()),
            message=f"{message} This is an earlier result; now {failure}".lstrip() if failure else message,
            larvae=larvae,
            sample=_sample(sample),
            tray=tray,
            counted=bool(counted),
        )


def _ends_with(folder: Path, ending: Path) -> bool:
    return not ending.parts or folder.parts[-len(ending.parts) :] == ending.parts


@lru_cache(maxsize=64)
def _sample(stored: str) -> Sample:
    return Sample(**json.loads(stored))


def _larva(row: Sequence[Any], classes: Sequence[str]) -> Larva:
    (
        _,
        number,
        x,
        y,
        length,
        width,
        area,
        length_mm,
        kind,
        count,
        flags,
        outline,
        stage,
        confidence,
        packed,
    ) = row
    return Larva(
        number, x, y, length or None, width or None, area or None, length_mm,
        kind, count, tuple(flags.split()), np.ndarray((len(outline) // 8, 2), "<i4", outline),
        stage, confidence, dict(zip(classes, struct.unpack(f"<{len(packed) // 8}d", packed), strict=False)),
    )  # fmt: skip
