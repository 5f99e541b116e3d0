"""What a census rests on: the fronds examined, what lay on their trays, treatments and the threshold."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import date
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from classifiers.card import ModelCard
from hsi_lab.pipeline.results import Sample, now
from hsi_lab.workspace.database import Database
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.shots import Shots

DEFAULT_THRESHOLD = 10.0
_PAGE = 200


@dataclass(frozen=True)
class EmptyFrond:
    number: int
    sample: Sample
    simulated: bool


class Treatment(NamedTuple):
    """One with no estate is of that block in every estate."""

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


class Fronds:
    """A frond is its estate, block, palm, frond and date. Several trays can make one."""

    def __init__(self, database: Database, shots: Shots, models: Models) -> None:
        self._database, self._shots, self._models = database, shots, models

    @property
    def threshold(self) -> float:
        """Live larvae per frond. The station and the report share it."""
        return float(self._database.setting("threshold") or DEFAULT_THRESHOLD)

    @threshold.setter
    def threshold(self, larvae_per_frond: float) -> None:
        if larvae_per_frond != self.threshold:
            self._database.set("threshold", larvae_per_frond)

    def treatments(self) -> list[Treatment]:
        stored = self._database.setting("treatments") or []
        with self._database.decoding():
            return [Treatment(estate, block, date.fromisoformat(day)) for estate, block, day in stored]

    def record_treatment(self, treatment: Treatment, *, withdraw: bool = False) -> None:
        with self._database.transaction():
            kept = [each for each in self.treatments() if each != treatment] + [treatment] * (not withdraw)
            self._database.set("treatments", [(*each[:2], each.day.isoformat()) for each in kept])

    def record_empty(self, sample: Sample, *, simulated: bool = False) -> int:
        """Record a frond with no larvae, and return the record's number."""
        statement = "INSERT INTO empty_fronds VALUES (NULL, ?, ?, ?, 0) RETURNING id"
        number: int = self._database.value(statement, json.dumps(asdict(sample)), simulated, now())
        return number

    def withdraw_empty(self, number: int) -> None:
        self._database.execute("UPDATE empty_fronds SET withdrawn = 1 WHERE id = ?", number)

    def empty(self) -> list[EmptyFrond]:
        return self._empty("1")

    def shot_ids(self) -> list[int]:
        """Of all the shots that count."""
        return [shot_id for (shot_id,) in self._database.execute("SELECT id FROM shots WHERE counted")]

    def of_block(self, estate: str, block: str) -> tuple[list[tuple[int, str]], list[EmptyFrond]]:
        """The id and date of each dated shot of a block, and its empty fronds, however spelt."""
        name = "json_extract(sample, '$.block')"
        names = self._database.execute(
            f"SELECT DISTINCT {name} FROM shots UNION SELECT {name} FROM empty_fronds"
        )
        spellings = json.dumps([spelt for (spelt,) in names if spelt and name_key(spelt) == name_key(block)])
        condition = f"{name} IN (SELECT value FROM json_each(?)) AND json_extract(sample, '$.date') != ''"
        shots = self._database.execute(
            "SELECT id, json_extract(sample, '$.date'), json_extract(sample, '$.estate') "
            f"FROM shots WHERE counted AND {condition}",
            spellings,
        )
        return [(shot_id, day) for shot_id, day, spelt in shots if name_key(spelt) == name_key(estate)], [
            frond
            for frond in self._empty(condition, spellings)
            if name_key(frond.sample.estate) == name_key(estate)
        ]

    def contents(self, shot_ids: Iterable[int]) -> Iterator[Contents]:
        """Of these shots' newest results, with their corrections applied."""
        remaining = iter(shot_ids)
        while ids := list(islice(remaining, _PAGE)):
            with self._database.transaction("DEFERRED"), self._database.decoding():
                page = self._contents(ids)
            yield from page

    def _empty(self, condition: str, *values: object) -> list[EmptyFrond]:
        query = f"SELECT id, sample, simulated FROM empty_fronds WHERE NOT withdrawn AND {condition}"
        with self._database.decoding():
            return [
                EmptyFrond(number, Sample(**json.loads(sample)), bool(simulated))
                for number, sample, simulated in self._database.execute(query, *values)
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
        page = []
        for shot_id, result_id, model_id, path, fingerprint, sample, simulated, is_corrected in execute(
            "SELECT shots.id, results.id, model_id, path, fingerprint, sample, simulated, "
            "EXISTS (SELECT 1 FROM corrections WHERE shot_id = shots.id AND undone_at IS NULL) FROM results "
            "JOIN shots ON shots.id = results.shot_id JOIN files ON files.shot_id = shots.id AND listed "
            f"WHERE results.id IN ({newest}) ORDER BY shots.id",
            ids,
        ):
            if is_corrected:
                found[result_id] = [
                    Objects(it.kind, it.predicted, " ".join(it.flags), it.label, it.state, 1, it.count)
                    for it in next(self._shots.by_id([shot_id])).larvae
                ]
            model = self._models.card(model_id)
            page.append(
                Contents(
                    shot_id, path, fingerprint, json.loads(sample), bool(simulated), model, found[result_id]
                )
            )
        return page


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What the spellings of an estate, a block or a palm share, whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
