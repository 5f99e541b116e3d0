"""From records to fronds, palms and rounds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from operator import attrgetter

from hsi_lab.field_census.records import APART, STAGES, Record
from hsi_lab.workspace.fronds import name_key

MIN_PALMS = 5
ROUND_GAP_DAYS = 3
ROUND_SPAN_DAYS = 6
CASES_STAY_DAYS = 120
"""Longer than a generation, which takes about 104 days."""


@dataclass(slots=True)
class Palm:
    fronds: int = 0
    live: int = 0
    fewest: int = 0
    most: int = 0
    proven: int = 0
    """Those of `fewest` that are known to be alive."""


@dataclass
class Round:
    """A block's fronds in one round of the census."""

    records: list[Record]
    treated_on: date | None
    """The last treatment before it, if its dead cases may still hang on the fronds."""
    palms: list[Palm] = field(default_factory=list)
    frond_counts: list[tuple[Record, int]] = field(default_factory=list)
    """Each frond's first record, and its live larvae."""
    known: list[float] = field(default_factory=lambda: [0.0] * len(STAGES))
    predicted: dict[str, list[float]] = field(default_factory=dict)
    """By model and stage. Like `known`, scaled up where only some of a frond's larvae were staged."""
    staged: int = 0
    unsure: int = 0
    apart: list[float] = field(default_factory=lambda: [0.0] * len(APART))

    def __post_init__(self) -> None:
        fronds, palms = defaultdict(list), defaultdict[object, Palm](Palm)
        for record in self.records:
            fronds[record.frond_key].append(record)
        for key, records in fronds.items():
            self._add_frond(records, palms[name_key(records[0].palm) or key])
        self.palms = list(palms.values())

    @property
    def first(self) -> date:
        return self.records[0].day

    @property
    def last(self) -> date:
        return self.records[-1].day

    @cached_property
    def control(self) -> str:
        return next((record.control for record in self.records if record.control), "")

    @property
    def doubtful(self) -> int:
        return sum(palm.most - palm.fewest for palm in self.palms)

    @property
    def unchecked(self) -> int:
        """Larvae that the last treatment may have killed, for all that is known."""
        return sum(palm.fewest - palm.proven for palm in self.palms) if self.treated_on else 0

    def _add_frond(self, records: Sequence[Record], palm: Palm) -> None:
        trays = [record.tray for record in records if record.tray]
        counted, on_trays = field_count(records), sum(tray.live for tray in trays)
        # A field count stands for its whole frond, unless a tray with no count shows that there were more.
        if counted is None or (on_trays > counted and any(record.larvae is None for record in records)):
            live = on_trays
            for record in records:
                if tray := record.tray:
                    palm.fewest, palm.most = palm.fewest + tray.fewest, palm.most + tray.most
                    palm.proven += tray.fewest if record.life_checked else tray.seen_alive
        else:
            live = counted
            palm.fewest, palm.most, palm.proven = palm.fewest + live, palm.most + live, palm.proven + live
        palm.fronds, palm.live = palm.fronds + 1, palm.live + live
        self.frond_counts.append((records[0], live))
        for record in records:
            dead, pupae, *rest = record.tray.apart if record.tray else (0, 0)
            if dead or pupae or any(rest) or record.dead or record.pupae:
                _add(self.apart, [max(dead, record.dead or 0), max(pupae, record.pupae or 0), *rest], 1)

        if staged := sum(sum(tray.known) + sum(tray.predicted) for tray in trays):
            self.unsure += on_trays - staged
            for tray in trays:
                _add(self.known, tray.known, live / on_trays)
                _add(
                    self.predicted.setdefault(tray.model, [0.0] * len(STAGES)),
                    tray.predicted,
                    live / on_trays,
                )
        elif staged := sum(sum(record.stages) for record in records if record.stages):
            for record in records:
                _add(self.known, record.stages or (), live / staged)
        else:
            self.unsure += on_trays
        self.staged += staged


def field_count(records: Sequence[Record]) -> int | None:
    """A frond's: the sum of its rows, or the one count that is repeated beside each of its shots."""
    counts = [record.larvae for record in records if record.larvae is not None]
    return None if not counts else counts[0] if repeats_its_count(records) else sum(counts)


def repeats_its_count(records: Sequence[Record]) -> bool:
    return len(records) > 1 and all(each.shot and each.larvae == records[0].larvae for each in records)


def round_starts(days: Iterable[date], treatments: Collection[date]) -> dict[date, date]:
    """The first day of each day's round. A count on the day of a treatment comes before it."""
    starts: dict[date, date] = {}
    first = last = date.min
    for day in sorted(set(days)):
        if (
            (day - last).days > ROUND_GAP_DAYS
            or (day - first).days > ROUND_SPAN_DAYS
            or any(last <= treated < day for treated in treatments)
        ):
            first = day
        starts[day], last = first, day
    return starts


def rounds_of(records: Sequence[Record], treatments: Collection[date]) -> list[Round]:
    """A block's rounds, oldest first."""
    starts = round_starts((record.day for record in records if not record.round), treatments)
    grouped = defaultdict(list)
    for record in sorted(records, key=attrgetter("day")):
        grouped[name_key(record.round) or starts[record.day]].append(record)
    return [Round(each, _treatment_before(each, treatments)) for each in grouped.values()]


def _treatment_before(records: Sequence[Record], treatments: Collection[date]) -> date | None:
    first, last = records[0].day, records[-1].day
    return max(
        (day for day in treatments if day < last and (first - day).days <= CASES_STAY_DAYS), default=None
    )


def _add(totals: list[float], counts: Iterable[int], weight: float) -> None:
    for index, count in enumerate(counts):
        if count:
            totals[index] += count * weight
