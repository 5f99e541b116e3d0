"""What a census rests on: the fronds examined, what lay on their trays, treatments and the threshold."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from acquisition.errors import HsiLabError, UsageError
from classifiers.card import ModelCard
from hsi_lab.pipeline.results import Sample, now
from hsi_lab.workspace.database import SHOT_FILE, Database
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.names import name_key as name_key
from hsi_lab.workspace.shots import Shots

DEFAULT_THRESHOLD = 10.0
_PAGE = 200


@dataclass(frozen=True)
class EmptyFrond:
    """A frond that has no shot: it was empty, or its `larvae` were counted by hand."""

    number: int
    sample: Sample
    simulated: bool
    larvae: int = 0


class Treatment(NamedTuple):
    """The day on which a block was treated. With no estate, it is of that block in every estate."""

    estate: str
    block: str
    day: date


class Objects(NamedTuple):
    """Those objects of a shot that are alike, with the fields of `Larva`."""

    kind: str
    predicted: str
    flags: str
    label: str
    state: str
    objects: int
    larvae: int


class Contents(NamedTuple):
    """A shot without its outlines, which is many times quicker to read."""

    shot_id: int
    path: str
    fingerprint: str
    sample: dict[str, str]
    simulated: bool
    model: ModelCard
    objects: list[Objects]
    position: tuple[float, float] | None = None
    finder: str = ""
    read_sample: Mapping[str, str] = MappingProxyType({})
    """The details that the picture itself gave."""
    flags: Sequence[str] = ()
    message: str = ""


class Fronds:
    """A frond is its estate, block, palm, frond and date. Several trays can make one."""

    def __init__(self, database: Database, shots: Shots, models: Models) -> None:
        self._database, self._shots, self._models = database, shots, models

    @property
    def threshold(self) -> float:
        """Live larvae per frond. The station and the report share it; by default it is the species' own."""
        return float(
            self._database.setting("threshold") or self._models.species.threshold or DEFAULT_THRESHOLD
        )

    @threshold.setter
    def threshold(self, larvae_per_frond: float) -> None:
        if larvae_per_frond != self.threshold:
            self._database.set("threshold", larvae_per_frond)

    def treatments(self) -> list[Treatment]:
        """Return the recorded treatments, in the order they were entered."""
        stored = self._database.setting("treatments") or []
        with self._database.decoding():
            return [Treatment(estate, block, date.fromisoformat(day)) for estate, block, day in stored]

    def record_treatment(self, treatment: Treatment, *, withdraw: bool = False) -> None:
        """Record that a block was treated, or with `withdraw` take that back."""
        with self._database.transaction():
            kept = [each for each in self.treatments() if each != treatment]
            if not withdraw:
                kept.append(treatment)
            self._database.set("treatments", [(*each[:2], each.day.isoformat()) for each in kept])

    def record_empty(self, sample: Sample, *, simulated: bool = False) -> int:
        """Record a frond with no larvae, and return the record's number."""
        return self.record_count(sample, 0, simulated=simulated)

    def record_count(self, sample: Sample, larvae: int, *, simulated: bool = False) -> int:
        """Record a frond whose live larvae were counted by hand, and return the record's number."""
        if larvae < 0:
            raise UsageError(f"A frond cannot have {larvae} larvae. Give 0 or more.")
        row = {"sample": json.dumps(asdict(sample)), "larvae": larvae, "simulated": simulated}
        return self._database.insert("empty_fronds", row | {"recorded_at": now()})

    def withdraw_empty(self, number: int, *, undo: bool = False) -> None:
        """Stop counting a frond that has no shot, or with `undo` count it again. Nothing is deleted."""
        statement = "UPDATE empty_fronds SET withdrawn = ? WHERE id = ? RETURNING id"
        if not self._database.execute(statement, not undo, number):
            raise HsiLabError(
                f"{self._database.folder} has no empty frond {number}. See 'hsi-lab shots empty'."
            )

    def empty(self, *, withdrawn: bool = False) -> list[EmptyFrond]:
        """Return the fronds without a shot that count; with `withdrawn`, those that do not."""
        return self._empty("withdrawn = ?", withdrawn)

    def shot_ids(self) -> list[int]:
        """Return the ids of all the shots that count."""
        query = (
            "SELECT shots.id FROM shots JOIN files ON shot_id = shots.id WHERE counted AND listed ORDER BY 1"
        )
        return [shot_id for (shot_id,) in self._database.execute(query)]

    def undated(self, shot_ids: Iterable[int], *, with_block: bool) -> list[int]:
        """Return those of some shots that have no date; with `with_block`, only those that have a block."""
        query = """
            SELECT id FROM shots WHERE id IN (SELECT value FROM json_each(?))
            AND coalesce(json_extract(details, '$.date'), '') = ''
            AND (NOT ? OR json_extract(details, '$.block') != '')
        """
        return [
            shot_id for (shot_id,) in self._database.execute(query, json.dumps(list(shot_ids)), with_block)
        ]

    def of_block(self, estate: str, block: str) -> tuple[list[tuple[int, str]], list[EmptyFrond]]:
        """Return the id and date of each dated shot of a block, and its empty fronds, however it is spelt."""
        names = self._database.execute(
            "SELECT DISTINCT json_extract(details, '$.block') FROM shots "
            "UNION SELECT json_extract(sample, '$.block') FROM empty_fronds"
        )
        spellings = json.dumps([spelt for (spelt,) in names if spelt and name_key(spelt) == name_key(block)])
        condition = (
            "json_extract({0}, '$.block') IN (SELECT value FROM json_each(?)) "
            "AND json_extract({0}, '$.date') != ''"
        )
        shots = self._database.execute(
            "SELECT id, json_extract(details, '$.date'), json_extract(details, '$.estate') "
            f"FROM shots WHERE counted AND {condition.format('details')}",
            spellings,
        )
        counts = self._empty(f"NOT withdrawn AND {condition.format('sample')}", spellings)
        return (
            [(shot_id, day) for shot_id, day, spelt in shots if name_key(spelt) == name_key(estate)],
            [frond for frond in counts if name_key(frond.sample.estate) == name_key(estate)],
        )

    def contents(self, shot_ids: Iterable[int]) -> Iterator[Contents]:
        """Yield the contents of these shots' newest results, with their corrections applied."""
        remaining = iter(shot_ids)
        while ids := list(islice(remaining, _PAGE)):
            with self._database.transaction("DEFERRED"), self._database.decoding():
                page = self._contents(ids)
            yield from page

    def _empty(self, condition: str, *values: object) -> list[EmptyFrond]:
        query = f"SELECT id, sample, simulated, larvae FROM empty_fronds WHERE {condition}"
        with self._database.decoding():
            return [
                EmptyFrond(number, Sample(**json.loads(sample)), bool(simulated), larvae)
                for number, sample, simulated, larvae in self._database.execute(query, *values)
            ]

    def _contents(self, shot_ids: list[int]) -> list[Contents]:
        execute, ids = self._database.execute, json.dumps(shot_ids)
        newest = "SELECT (SELECT max(id) FROM results WHERE shot_id = value) FROM json_each(?)"
        found = defaultdict(list)
        for result_id, *alike in execute(
            "SELECT result_id, kind, predicted, flags, '', '', count(*), sum(count) FROM larvae "
            f"WHERE result_id IN ({newest}) GROUP BY 1, 2, 3, 4",
            ids,
        ):
            found[result_id].append(Objects(*alike))
        query = f"""
            SELECT shots.id, results.id, model_id, path, shots.fingerprint, details, simulated,
                read_details, finder, flags, message,
                EXISTS (SELECT 1 FROM corrections WHERE shot_id = shots.id AND undone_at IS NULL)
            FROM results JOIN shots ON shots.id = results.shot_id JOIN {SHOT_FILE}
            WHERE results.id IN ({newest}) ORDER BY shots.id
        """
        page = []
        for shot_id, result_id, model_id, *row, is_corrected in execute(query, ids):
            path, fingerprint, details, simulated, read_details, finder, flags, message = row
            read = json.loads(read_details)
            position = read.pop("position", None)
            if is_corrected:
                found[result_id] = [
                    Objects(it.kind, it.predicted, " ".join(it.flags), it.label, it.state, 1, it.count)
                    for it in next(self._shots.by_id([shot_id])).larvae
                ]
            page.append(
                Contents(
                    shot_id=shot_id,
                    path=path,
                    fingerprint=fingerprint,
                    sample=json.loads(details),
                    simulated=bool(simulated),
                    model=self._models.card(model_id),
                    objects=found[result_id],
                    position=position and tuple(position),
                    finder=finder,
                    read_sample=read,
                    flags=flags.split(),
                    message=message,
                )
            )
        return page
