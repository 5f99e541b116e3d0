"""Corrections: kept apart from predictions, never deleted, and undone one at a time."""

import getpass
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, get_args

import numpy as np

from acquisition.errors import HsiLabError, UsageError
from classifiers.model import UNKNOWN
from classifiers.species import class_name, identify, shipped_species
from hsi_lab.base.paths import as_unicode
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.results import Box, Larva, ScoredShot, State, now
from hsi_lab.workspace import edits
from hsi_lab.workspace.database import Database
from hsi_lab.workspace.edits import MOVED, Edit, Piece
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.shots import ShotName, Shots

Value = TypeVar("Value")

MARKS: dict[str, State] = {state or "unassessed": state for state in get_args(State)}
_MOVEMENT = "(seen to move)"


@dataclass(frozen=True)
class LogEntry:
    """A line of the audit trail."""

    number: int
    shot: Path | None
    """None where the shot's file has since been replaced by another shot."""
    summary: str
    made_by: str
    made_at: str
    undone_by: str | None
    undone_at: str | None


class Corrections:
    """Larvae are named by their numbers in the tables and pictures. Each method returns the corrected shot.

    Attributes
    ----------
    operator
        Who the audit trail names; by default the user who is logged in.
    """

    def __init__(self, database: Database, shots: Shots, models: Models) -> None:
        self._database, self._shots, self._models = database, shots, models
        self.operator: str | None = None

    def relabel(self, shot: ShotName, stage: str, larvae: Sequence[int] | None = None) -> ScoredShot:
        """Give larvae a stage.

        Parameters
        ----------
        shot
            Its path, its file name if that is unique, or the shot itself.
        stage
            A stage or class, in any spelling that the species knows, or ``"unknown"``.
        larvae
            Their numbers; by default every larva on the tray.

        Returns
        -------
        ScoredShot
            The corrected shot.
        """

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            label, chosen = self._stage(scored, stage), _chosen(scored, larvae)
            return f"relabel {_listed(chosen)} as {label}", [
                Edit([Piece.of(each)], label=label, confirms_object=larvae is not None) for each in chosen
            ]

        return self._correct(shot, change)

    def confirm(self, shot: ShotName, larvae: Sequence[int] | None = None) -> ScoredShot:
        """Confirm the stages shown, so that training may use them."""

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            staged = [each for each in _chosen(scored, larvae) if each.stage not in ("", UNKNOWN)]
            if not staged:
                raise HsiLabError(f"{scored.path} has no stage there to confirm. Use relabel, or accept.")
            return f"confirm {_listed(staged)}", [Edit([Piece.of(each)], label=each.stage) for each in staged]

        return self._correct(shot, change)

    def accept(self, shot: ShotName, larvae: Sequence[int]) -> ScoredShot:
        """Count objects as larvae: those that are rejected, doubtful, or marked as something else."""

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            chosen = _chosen(scored, larvae)
            return f"accept {_listed(chosen)}", [
                Edit([Piece.of(each)], state="" if each.is_set_aside else None, accepts=True)
                for each in chosen
            ]

        return self._correct(shot, change)

    def mark(self, shot: ShotName, mark: str, larvae: Sequence[int]) -> ScoredShot:
        """Say what objects are.

        Parameters
        ----------
        shot
            Its path, its file name if that is unique, or the shot itself.
        mark
            ``dead``, ``pupa``, ``empty_case`` or ``debris``, which do not count; ``alive`` or ``unassessed``.
        larvae
            Their numbers.

        Returns
        -------
        ScoredShot
            The corrected shot.
        """
        name = re.sub(r"[\s-]+", "_", mark.strip().casefold())
        if name not in MARKS:
            raise UsageError(f"'{mark}' is not a mark. Give one of {', '.join(MARKS)}.")

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            chosen, state = _chosen(scored, larvae), MARKS[name]
            return f"mark {_listed(chosen)} as {name}", [
                Edit([Piece.of(each)], state=state) for each in chosen
            ]

        return self._correct(shot, change)

    def note_movement(self, shot: ShotName, larvae: Sequence[int]) -> ScoredShot:
        """Mark larvae that were seen to move as alive. No person did it, so `undo` passes over it."""

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            chosen = _chosen(scored, larvae)
            return f"{_listed(chosen)} moved", [
                Edit([Piece.of(each)], state="alive", flag=MOVED) for each in chosen
            ]

        return self._correct(shot, change, by=_MOVEMENT)

    def delete(self, shot: ShotName, larvae: Sequence[int]) -> ScoredShot:
        """Remove what is not an object at all, such as a shadow."""

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            chosen = _chosen(scored, larvae)
            return f"delete {_listed(chosen)}", [Edit([Piece.of(each)], becomes=[]) for each in chosen]

        return self._correct(shot, change)

    def add(
        self,
        shot: ShotName,
        x_px: float,
        y_px: float,
        stage: str | None = None,
        *,
        outline: Outline | None = None,
    ) -> ScoredShot:
        """Add a larva that was missed. A point on a rejected object accepts that object.

        Parameters
        ----------
        shot
            Its path, its file name if that is unique, or the shot itself.
        x_px, y_px
            The column and row of a point on it.
        stage
            By default it is ``unknown``.
        outline
            `(points, 2)` pixel positions, x first. With it, the larva is measured too.

        Returns
        -------
        ScoredShot
            The corrected shot.
        """

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            _check_inside(scored, [(x_px, y_px)])
            point = [round(x_px), round(y_px)]
            label = stage and self._stage(scored, stage)
            taken = [each for each in scored.larvae if edits.contains(each, *point)]
            if counted := [each for each in taken if each.kind != "other"]:
                raise HsiLabError(
                    f"That point of {scored.path} is on {_listed(counted)}. If it is several, split it."
                )
            if taken:
                return f"accept {_listed(taken[:1])}", [
                    Edit([Piece.of(taken[0])], label=label, state="", accepts=True)
                ]
            points = [point] if outline is None else np.rint(outline).astype(int).tolist()
            _check_inside(scored, points)
            return f"add {label or 'a larva'} at {x_px:g},{y_px:g}", [
                Edit([Piece(points)], label=label, accepts=True)
            ]

        return self._correct(shot, change)

    def check(self, shot: ShotName, region: Sequence[int] | None = None) -> ScoredShot:
        """Say that a shot, or a region of it, shows every larva and no false one. `teach` learns from it.

        The larvae that count there stay as they are, whatever another finder makes of the shot.

        Parameters
        ----------
        region
            ``(left, top, right, bottom)`` in pixels; by default the whole shot.
        """

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            box = _box_within(scored, region)
            places = [Piece.of(each) for each in scored.larvae if each.count and edits.is_in_box(each, box)]
            where = "the whole shot" if region is None else ",".join(map(str, box))
            return f"check {where}", [Edit(places, checked=box)]

        return self._correct(shot, change)

    def split(
        self, shot: ShotName, larva: int, points_px: Sequence[tuple[float, float]], stage: str | None = None
    ) -> ScoredShot:
        """Split an object into several larvae.

        Parameters
        ----------
        shot
            Its path, its file name if that is unique, or the shot itself.
        larva
            The object's number.
        points_px
            An `(x, y)` pixel position on each larva.
        stage
            For all of them; by default any that a person gave the object.

        Returns
        -------
        ScoredShot
            The corrected shot.
        """
        if len(set(map(tuple, points_px))) < max(len(points_px), 2):
            raise UsageError("A split needs two or more different points, one on each larva.")

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            [whole] = _chosen(scored, [larva])
            _check_inside(scored, points_px)
            if not all(edits.contains(whole, *point, reach_px=whole.width_px or 0) for point in points_px):
                raise HsiLabError(
                    f"A point is not on #{larva} of {scored.path}. Give one point on each larva."
                )
            label = self._stage(scored, stage) if stage else whole.label
            edit = Edit([Piece.of(whole)], edits.split(whole, points_px), label, whole.state)
            return f"split #{larva} into {len(points_px)}", [edit]

        return self._correct(shot, change)

    def merge(self, shot: ShotName, larvae: Sequence[int], stage: str | None = None) -> ScoredShot:
        """Join the parts of one larva."""
        if len(set(larvae)) < 2:
            raise UsageError("A merge needs two or more larvae.")

        def change(scored: ScoredShot) -> tuple[str, list[Edit]]:
            parts = _chosen(scored, larvae)
            label = self._stage(scored, stage) if stage else _shared(part.label for part in parts)
            return f"merge {_listed(parts)}", [
                Edit(
                    list(map(Piece.of, parts)),
                    [edits.merge(parts)],
                    label,
                    _shared(part.state for part in parts),
                )
            ]

        return self._correct(shot, change)

    def undo(self, shot: ShotName | None = None) -> LogEntry:
        """Undo the last correction of a shot, or of the whole workspace. The audit trail keeps it."""
        with self._database.transaction():
            undone = self._database.execute(
                "UPDATE corrections SET undone_by = ?, undone_at = ? WHERE id = "
                "(SELECT max(id) FROM corrections WHERE undone_at IS NULL AND made_by != ? "
                "AND shot_id = coalesce(?, shot_id)) RETURNING id, shot_id",
                *(self._operator(), now(), _MOVEMENT, shot and self._shots.id_of(shot)),
            )
            if not undone:
                raise HsiLabError(
                    f"There is no correction to undo in {self._database.folder}. See 'hsi-lab correct log'."
                )
            self._database.touch("shot_id", undone[0][1])
            return self._entries("corrections.id = ?", undone[0][0])[0]

    def log(self, shot: ShotName | None = None) -> list[LogEntry]:
        """Return every correction ever made, oldest first."""
        return self._entries(
            "corrections.shot_id = coalesce(?, corrections.shot_id)", shot and self._shots.id_of(shot)
        )

    def can_undo(self, shot: ShotName) -> bool:
        """Tell whether a person has made a correction of a shot that still holds."""
        return any(entry.undone_at is None and entry.made_by != _MOVEMENT for entry in self.log(shot))

    def exist_for(self, shot_id: int) -> bool:
        """Tell whether a shot has any correction that has not been undone."""
        return bool(
            self._database.value("SELECT 1 FROM corrections WHERE shot_id = ? AND undone_at IS NULL", shot_id)
        )

    def transform(self, shot_id: int, matrix: np.ndarray) -> None:
        """Move a shot's corrections into a turned or resized picture of it, by a 2×3 affine transform."""
        database = self._database
        for number, *stored in database.execute(
            "SELECT id, edits, seen FROM corrections WHERE shot_id = ?", shot_id
        ):
            with database.decoding():
                moved = [edit.transformed(matrix) for edit in edits.edits_from_json(*stored)]
            database.execute(
                "UPDATE corrections SET edits = ?, seen = ? WHERE id = ?",
                *(edits.edits_to_json(moved), json.dumps(moved[0].seen), number),
            )

    def labels(self) -> set[str]:
        """Return the stages that people have given."""
        query = "SELECT DISTINCT label FROM corrections WHERE label != '' AND undone_at IS NULL"
        return {label for (label,) in self._database.execute(query)}

    def _entries(self, condition: str, value: object) -> list[LogEntry]:
        rows = self._database.execute(
            "SELECT corrections.id, path, summary, made_by, made_at, undone_by, undone_at FROM corrections "
            f"LEFT JOIN files ON files.shot_id = corrections.shot_id AND listed WHERE {condition} ORDER BY 1",
            value,
        )
        return [
            LogEntry(number, path and self._database.full_path(path), *rest) for number, path, *rest in rows
        ]

    def _correct(
        self, shot: ShotName, change: Callable[[ScoredShot], tuple[str, list[Edit]]], by: str = ""
    ) -> ScoredShot:
        # In one transaction, so that a batch run cannot renumber the larvae in between.
        with self._database.transaction():
            shot_id = self._shots.id_to_change(shot)
            [before] = self._shots.by_id([shot_id])
            summary, made = change(before)
            row = {
                "shot_id": shot_id,
                "summary": summary,
                "label": made[0].label or "",
                "edits": edits.edits_to_json(made),
                "seen": json.dumps(edits.centres_near(before.larvae, made)),
                "made_by": by or self._operator(),
                "made_at": now(),
            }
            self._database.insert("corrections", row)
            self._database.touch("shot_id", shot_id)
            return next(self._shots.by_id([shot_id]))

    def _stage(self, shot: ScoredShot, given: str) -> str:
        """Return a stage as the tables spell it. A typing slip must not become a class."""
        known = {name.casefold(): name for name in (*shot.model.classes, UNKNOWN)}
        species = self._models.species
        candidates = [species, *shot.model.all_species, *shipped_species()]
        if label := known.get(given.strip().casefold()):
            return label
        if identify(given, candidates):
            return class_name(given, candidates)
        names = dict.fromkeys((*species.stage_names, *known.values()))
        raise UsageError(f"'{given}' is not a stage. Give one of {', '.join(names)}.")

    def _operator(self) -> str:
        try:
            return as_unicode(self.operator or getpass.getuser())
        except (KeyError, OSError):  # a container's user may have no name
            return ""


def _chosen(shot: ScoredShot, numbers: Sequence[int] | None) -> list[Larva]:
    by_number = {larva.number: larva for larva in shot.larvae}
    wanted = [larva.number for larva in shot.larvae if larva.kind != "other"] if numbers is None else numbers
    if missing := [number for number in wanted if number not in by_number]:
        raise HsiLabError(f"{shot.path} has no larva {missing[0]}. See 'hsi-lab shots show'.")
    if not wanted:
        raise HsiLabError(f"{shot.path} has no larva to correct. Add one first.")
    return [by_number[number] for number in dict.fromkeys(wanted)]


def _check_inside(shot: ScoredShot, points_px: Sequence[Sequence[float]]) -> None:
    rows, columns = shot.size_px
    if not all(0 <= x < columns and 0 <= y < rows for x, y in points_px):
        raise HsiLabError(f"{shot.path} is {columns} wide and {rows} high. Give X,Y within it.")


def _box_within(shot: ScoredShot, region: Sequence[int] | None) -> Box:
    """Return the part of a region that was scored. Larvae were not sought outside the shot's own region."""
    rows, columns = shot.size_px
    boxes = np.rint([box for box in ((0, 0, columns, rows), shot.settings.get("region"), region) if box])
    left, top = map(int, boxes[:, :2].max(axis=0))
    right, bottom = map(int, boxes[:, 2:].min(axis=0))
    if left >= right or top >= bottom:
        raise HsiLabError(
            f"{shot.path} is {columns} wide and {rows} high, and nothing in that region of it was scored. "
            "Give LEFT,TOP,RIGHT,BOTTOM within it."
        )
    return left, top, right, bottom


def _shared(values: Iterable[Value]) -> Value | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _listed(larvae: Sequence[Larva]) -> str:
    return ", ".join(f"#{larva.number}" for larva in larvae)
