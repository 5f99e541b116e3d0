"""Fronds: those examined and found empty, and the larvae on each frond of a block."""

import json
from collections import Counter
from dataclasses import asdict, dataclass

from acquisition.scan import natural_order
from hsi_lab.results import Sample, now
from hsi_lab.workspace.database import Database
from hsi_lab.workspace.shots import Shots


@dataclass(frozen=True)
class EmptyFrond:
    number: int
    sample: Sample
    simulated: bool


@dataclass(frozen=True)
class Tally:
    """A block's fronds on one day."""

    fronds: tuple[tuple[str, str], ...] = ()
    """Each one's palm and frond, in natural order."""
    larvae_per_frond: tuple[int, ...] = ()
    stages: tuple[tuple[str, int], ...] = ()

    @property
    def mean(self) -> float | None:
        return sum(self.larvae_per_frond) / len(self.larvae_per_frond) if self.larvae_per_frond else None


class Fronds:
    """A frond is its estate, block, palm, frond and date. Several trays can make one."""

    def __init__(self, database: Database, shots: Shots) -> None:
        self._database, self._shots = database, shots

    def record_empty(self, sample: Sample, *, simulated: bool = False) -> int:
        """Record a frond with no larvae, and return the record's number."""
        statement = "INSERT INTO empty_fronds VALUES (NULL, ?, ?, ?, 0) RETURNING id"
        number: int = self._database.value(statement, json.dumps(asdict(sample)), simulated, now())
        return number

    def withdraw_empty(self, number: int) -> None:
        self._database.execute("UPDATE empty_fronds SET withdrawn = 1 WHERE id = ?", number)

    def empty(self) -> list[EmptyFrond]:
        return self._empty("1")

    def tally(self, sample: Sample, *, simulated: bool) -> Tally:
        """The fronds of the sample's estate, block and date. Simulated and real ones never mix."""
        of_the_block = (
            "json_extract(sample, '$.block') = ? AND json_extract(sample, "
            "'$.date') = ? AND json_extract(sample, '$.estate') = ? AND simulated = ?"
        )
        values = (sample.block, sample.date, sample.estate, simulated)
        shot_ids = self._database.execute(f"SELECT id FROM shots WHERE counted AND {of_the_block}", *values)
        larvae = Counter(
            {(each.sample.palm, each.sample.frond): 0 for each in self._empty(of_the_block, *values)}
        )
        stages: Counter[str] = Counter()
        for shot in self._shots.by_id(shot_id for (shot_id,) in shot_ids):
            larvae[shot.sample.palm, shot.sample.frond] += shot.count
            stages.update(shot.stage_counts)
        fronds = tuple(sorted(larvae, key=lambda frond: tuple(map(natural_order, frond))))
        return Tally(fronds, tuple(larvae[frond] for frond in fronds), tuple(sorted((+stages).items())))

    def _empty(self, condition: str, *values: object) -> list[EmptyFrond]:
        query = f"SELECT id, sample, simulated FROM empty_fronds WHERE NOT withdrawn AND {condition}"
        return [
            EmptyFrond(number, Sample(**json.loads(sample)), bool(simulated))
            for number, sample, simulated in self._database.execute(query, *values)
        ]
