"""Make `StoredShot` objects from the database's rows, with their corrections applied."""

import json
import struct
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hsi_lab.pipeline.results import Larva, Sample
from hsi_lab.workspace.database import SHOT_FILE, Database, scale_from_json, setup_from_json
from hsi_lab.workspace.edits import Edit, edits_from_json
from hsi_lab.workspace.matching import apply_edits
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.stored_shot import StoredShot


class _Row(NamedTuple):
    """A row of `_SHOTS`."""

    shot_id: int
    fingerprint: str
    setup: str
    rows: int
    columns: int
    simulated: int
    photo: int
    details: str
    sample: str
    read_details: str
    metadata: str
    tray: str
    counted: int
    path: str
    failure: str
    former_path: str | None
    result_id: int
    model_id: int
    finder: str
    scale: str | None
    reference_files: str
    settings: str
    scored_at: str
    product_version: str
    flags: str
    message: str


_SHOTS = f"""
    SELECT shots.id, shots.fingerprint, setup, rows, columns, simulated, photo,
        details, sample, read_details, metadata, tray, counted,
        files.path, failure, former_path, results.id, model_id, finder, scale, reference_files, settings,
        scored_at, product_version, flags, message
    FROM json_each(?1) JOIN shots ON shots.id = json_each.value JOIN {SHOT_FILE}
    JOIN results ON results.id = (
        SELECT max(id) FROM results WHERE shot_id = shots.id AND model_id = coalesce(?2, model_id)
    )
"""
_LARVAE = """
    SELECT number, x_px, y_px, nullif(length_px, 0), nullif(width_px, 0), nullif(area_px, 0), length_mm,
        kind, count, flags, outline, predicted, confidence, probabilities
    FROM larvae WHERE result_id = ?
"""
_CORRECTIONS = """
    SELECT shot_id, edits, seen FROM corrections
    WHERE shot_id IN (SELECT value FROM json_each(?)) AND undone_at IS NULL ORDER BY id
"""


def load_shots(
    database: Database, models: Models, shot_ids: Sequence[int], model_id: int | None = None
) -> dict[int, StoredShot]:
    """Read shots with their newest result, or with one model's.

    Returns
    -------
    dict
        By id, those of the shots that have such a result.
    """
    ids = json.dumps(shot_ids)
    with database.transaction("DEFERRED"), database.decoding():
        edits: dict[int, list[Edit]] = defaultdict(list)
        for shot_id, stored, seen in database.execute(_CORRECTIONS, ids):
            edits[shot_id] += edits_from_json(stored, seen)
        rows = map(_Row._make, database.execute(_SHOTS, ids, model_id))
        return {row.shot_id: _shot(database, models, row, edits[row.shot_id]) for row in rows}


def _shot(database: Database, models: Models, row: _Row, edits: Sequence[Edit]) -> StoredShot:
    card, scale = models.card(row.model_id), scale_from_json(row.scale)
    larvae = [_larva(each, card.classes) for each in database.execute(_LARVAE, row.result_id)]
    if edits:
        # Corrections draw the outlines, which could take all memory if one is damaged.
        if any(np.abs(each.outline).max() > row.rows + row.columns for each in larvae):
            raise ValueError("an outline lies outside its frame")
        larvae = apply_edits(larvae, edits, scale)
    entered = _sample(row.sample)
    read, position = _read_details(row.read_details)
    flags, notes = row.flags.split(), [row.message, _overruled(entered, read)]
    if row.failure:
        flags.append("file_changed")
        notes.append(f"This is an earlier result; now {row.failure}")
    if row.former_path:
        flags.append("overwritten")
    return StoredShot(
        path=database.full_path(row.path),
        fingerprint=row.fingerprint,
        setup=setup_from_json(row.setup),
        size_px=(row.rows, row.columns),
        simulated=bool(row.simulated),
        is_photo=bool(row.photo),
        model=card,
        finder=row.finder,
        scale=scale,
        references=row.reference_files,
        settings=json.loads(row.settings),
        scored_at=row.scored_at,
        product_version=row.product_version,
        flags=tuple(flags),
        message=" ".join(filter(None, notes)),
        larvae=larvae,
        sample=_sample(row.details),
        entered_sample=entered,
        read_sample=read,
        position=position,
        metadata=json.loads(row.metadata),
        checked_regions=tuple(edit.checked for edit in edits if edit.checked),
        tray=row.tray,
        counted=bool(row.counted),
    )


def _overruled(entered: Sample, read: Sample) -> str:
    """Name the details on which the picture and a person disagree."""
    conflicts = [
        f"The picture gives {name} {seen}, but {typed} was entered and counts."
        for name in ("estate", "block", "row", "palm", "frond", "date")
        if (seen := getattr(read, name))
        and (typed := getattr(entered, name))
        and name_key(seen) != name_key(typed)
    ]
    return " ".join(conflicts)


@lru_cache(maxsize=64)
def _read_details(stored: str) -> tuple[Sample, tuple[float, float] | None]:
    details = json.loads(stored)
    position = details.pop("position", None)
    return Sample(**details), position and tuple(position)


@lru_cache(maxsize=64)
def _sample(stored: str) -> Sample:
    return Sample(**json.loads(stored))


def _larva(row: Sequence[Any], classes: Sequence[str]) -> Larva:
    flags, outline, predicted, confidence, packed = row[9:]
    probabilities = dict(zip(classes, struct.unpack(f"<{len(packed) // 8}d", packed), strict=False))
    points = np.ndarray((len(outline) // 8, 2), "<i4", outline)
    return Larva(*row[:9], tuple(flags.split()), points, predicted, confidence, probabilities)  # type: ignore[call-arg]
