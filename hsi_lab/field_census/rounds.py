"""Group a block's records into fronds, palms and rounds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from operator import attrgetter

from hsi_lab.field_census.records import APART, MAX_COUNT, Doubt, Record, TrayCounts, with_doubt
from hsi_lab.workspace.names import name_key

MIN_PALMS = 5
ROUND_GAP_DAYS = 3
ROUND_SPAN_DAYS = 6
CASES_STAY_DAYS = 120
"""Longer than a generation, which takes about 104 days."""


@dataclass(slots=True)
class Palm:
    """The counts on one palm, which is the census's replicate."""

    name: str
    examined: float = 0.0
    """In fronds. A quarter of each of two is 0.5."""
    live: int = 0
    fewest: int = 0
    """Live larvae if no doubtful object is one."""
    most: int = 0
    """Live larvae if every doubtful object is one."""
    proven: int = 0
    """Those of `fewest` that are known to be alive."""
    by_finder: dict[str, float] | None = None
    """The part of `examined` that each finder counted."""

    def add_count(self, live: int, examined: float) -> None:
        """Add larvae that a person counted, of which there is no doubt."""
        self.examined += examined
        self.live += live
        self.fewest += live
        self.most += live
        self.proven += live


@dataclass
class Round:
    """A block's fronds in one round of the census, for one species."""

    records: list[Record]
    """Those that count, by day."""
    treated_on: date | None
    """The last treatment before it, if its dead cases may still hang on the fronds."""
    stage_count: int = 0
    uncounted: list[Record] = field(default_factory=list)
    """Those that count only if a doubt is settled the other way."""
    palms: list[Palm] = field(init=False)
    fronds: int = 0
    larvae: int = 0
    frond_counts: list[tuple[Record, int]] = field(default_factory=list)
    """Each frond's first record, and its live larvae."""
    known: list[float] = field(init=False)
    """By stage, where a person or the case's length gave it."""
    predicted: dict[str, list[float]] = field(default_factory=dict)
    """By model and stage. Like `known`, scaled up where only some of a frond's larvae were staged."""
    staged: int = 0
    unsure: int = 0
    apart: list[float] = field(default_factory=lambda: [0.0] * len(APART))

    def __post_init__(self) -> None:
        self.known = [0.0] * self.stage_count
        fronds = defaultdict(list)
        for record in self.records:
            fronds[record.frond_key].append(record)
        palms: dict[object, Palm] = {}
        plain = []
        for key, records in fronds.items():
            first = records[0]
            palm_key = name_key(first.palm) or key
            palm = palms.get(palm_key) or palms.setdefault(palm_key, Palm(first.palm))
            if (
                len(records) == 1
                and first.larvae is not None
                and not (first.tray or first.dead or first.pupae)
            ):
                plain.append((first, first.larvae))
                palm.add_count(first.larvae, first.fronds * first.share)
                self.frond_counts.append(plain[-1])
            else:
                self._add_frond(records, palm)
        self._add_field_stages([(record.stages, live) for record, live in plain if record.stages])
        self.palms = list(palms.values())
        self.fronds = sum([record.fronds for record, _ in self.frond_counts])
        self.larvae = sum([live for _, live in self.frond_counts])

    @property
    def first(self) -> date:
        return self.records[0].day

    @property
    def last(self) -> date:
        return self.records[-1].day

    @cached_property
    def control(self) -> str:
        return next((record.control for record in self.records if record.control), "")

    @cached_property
    def doubted(self) -> list[Record]:
        """The records that could be read in another way."""
        return [record for record in self.records if record.doubt] + self.uncounted

    @cached_property
    def doubtful(self) -> int:
        """The objects on trays that may or may not be larvae."""
        return sum(palm.most - palm.fewest for palm in self.palms)

    @property
    def unchecked(self) -> int:
        """Larvae that the last treatment may have killed, for all that is known."""
        return sum(palm.fewest - palm.proven for palm in self.palms) if self.treated_on else 0

    def _add_frond(self, records: Sequence[Record], palm: Palm) -> None:
        first = records[0]
        trays = [record.tray for record in records if record.tray]
        examined = first.fronds * (first.share if len(records) == 1 else _share_of(records))
        counted = field_count(records)
        on_trays = sum([tray.live for tray in trays]) if trays else 0
        # A field count stands for its whole frond, unless a tray with no count shows that there were more.
        if counted is None or (on_trays > counted and any(record.larvae is None for record in records)):
            live = on_trays
            _add_trays(records, len(trays), examined, palm)
        else:
            live = counted
            palm.add_count(live, examined)
        self.frond_counts.append((first, live))
        for record in records:
            if record.tray or record.dead or record.pupae:
                dead, pupae, *rest = record.tray.apart if record.tray else (0, 0)
                _add(self.apart, [max(dead, record.dead or 0), max(pupae, record.pupae or 0), *rest], 1)
        if live:
            self._add_stages(records, trays, live, on_trays)

    def _add_stages(
        self, records: Sequence[Record], trays: Sequence[TrayCounts], live: int, on_trays: int
    ) -> None:
        if on_trays and (staged := sum(sum(tray.known) + sum(tray.predicted) for tray in trays)):
            self.unsure += on_trays - staged
            for tray in trays:
                predicted = self.predicted.setdefault(tray.model, [0.0] * self.stage_count)
                _add(self.known, tray.known, live / on_trays)
                _add(predicted, tray.predicted, live / on_trays)
            self.staged += staged
        elif stages := [record.stages for record in records if record.stages]:
            self._add_field_stages([(list(map(sum, zip(*stages, strict=True))), live)])
        else:
            self.unsure += on_trays

    def _add_field_stages(self, fronds: Sequence[tuple[list[int], int]]) -> None:
        """Add each frond's larvae by stage, scaled up to its live larvae where only some were staged."""
        whole = []
        for stages, live in fronds:
            self.staged += (staged := sum(stages))
            if staged == live:
                whole.append(stages)
            elif staged:
                _add(self.known, stages, live / staged)
        _add(self.known, map(sum, zip(*whole, strict=True)), 1)


def field_count(records: Sequence[Record]) -> int | None:
    """Return a frond's count: the sum of its rows, or the one that is repeated beside each of its shots."""
    if len(records) == 1 or repeats_its_count(records):
        return records[0].larvae
    counts = [record.larvae for record in records if record.larvae is not None]
    return sum(counts) if counts else None


def repeats_its_count(records: Sequence[Record]) -> bool:
    """Tell whether a frond's rows give the same field count beside each of several shots."""
    return len(records) > 1 and all(each.shot and each.larvae == records[0].larvae for each in records)


def palm_count(records: Iterable[Record]) -> int:
    """Count the palms that records are of. One that names none is of a palm of its own."""
    return len({name_key(record.palm) or record.where for record in records})


def round_starts(days: Iterable[date], treatments: Collection[date]) -> dict[date, date]:
    """Return the first day of each day's round. A count on the day of a treatment comes before it."""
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


def rounds_of(
    records: Sequence[Record], treatments: Collection[date], stage_count: int, named_gap_days: int | None
) -> list[Round]:
    """Return a block's rounds, oldest first.

    Parameters
    ----------
    records
        Of one block and species. Those that are not counted join the round nearest their day.
    treatments
        The days on which the block was treated.
    stage_count
        How many stages the species is tallied in.
    named_gap_days
        As in `Rules`.
    """
    counted = sorted((record for record in records if record.is_counted), key=attrgetter("day"))
    visits = list(dict.fromkeys((record.day, record.round) for record in counted))
    numbers = _round_numbers(visits, treatments, named_gap_days)
    grouped = defaultdict(list)
    for record in counted:
        grouped[numbers[record.day, record.round]].append(record)
    groups = grouped.values() if named_gap_days is None else map(_with_recount_doubted, grouped.values())
    rounds = [Round(each, _treatment_before(each, treatments), stage_count) for each in groups]
    if rounds and len(counted) < len(records):
        _place_uncounted([record for record in records if not record.is_counted], rounds)
    return rounds


def _round_numbers(
    visits: Sequence[tuple[date, str]], treatments: Collection[date], named_gap_days: int | None
) -> dict[tuple[date, str], object]:
    """Return what the visits of one round share, given each one's day and the name of its round."""
    starts = round_starts((day for day, name in visits if not name), treatments)
    numbers: dict[tuple[date, str], object] = {}
    latest: dict[str, tuple[date, str]] = {}
    for visit in visits:
        day, name = visit[0], name_key(visit[1])
        numbers[visit] = visit if name else starts[day]
        if name and (earlier := latest.get(name)):
            last = earlier[0]
            is_over = named_gap_days is not None and (
                (day - last).days > named_gap_days
                or any(last <= treated < day for treated in treatments)
                or any(last < other < day for other, _ in latest.values())
            )
            numbers[visit] = visit if is_over else numbers[earlier]
        if name:
            latest[name] = visit
    return numbers


def _with_recount_doubted(records: list[Record]) -> list[Record]:
    """The same palms, days later under the same round's name, may be more of that round or a new one."""
    last = records[-1].day
    if not records[-1].round or (last - records[0].day).days <= ROUND_GAP_DAYS:
        return records
    earlier = [record for record in records if (last - record.day).days > ROUND_GAP_DAYS]
    later = records[len(earlier) :]
    palms = {record.palm for record in later} - {""}
    if len(palms) < MIN_PALMS or not palms <= {record.palm for record in earlier}:
        return records
    return [with_doubt(record, Doubt("recount", record.round[:40], (None,))) for record in earlier] + later


def _place_uncounted(records: Sequence[Record], rounds: Sequence[Round]) -> None:
    newer = []
    for record in records:
        days_off = [max((each.first - record.day).days, (record.day - each.last).days, 0) for each in rounds]
        if min(days_off) <= ROUND_GAP_DAYS:
            rounds[days_off.index(min(days_off))].uncounted.append(record)
        elif record.day > rounds[-1].last and record.doubt and record.doubt.kind != "gaps":
            newer.append((record, record.doubt))
    # A whole newer round that gives no count could say anything. A few rows may only show an outbreak.
    is_a_round = palm_count(record for record, _ in newer) >= MIN_PALMS
    for record, doubt in newer:
        if is_a_round or MAX_COUNT in doubt.otherwise:
            otherwise = () if is_a_round else (MAX_COUNT,)
            rounds[-1].uncounted.append(record._replace(doubt=doubt._replace(otherwise=otherwise)))


def _add_trays(records: Sequence[Record], tray_count: int, examined: float, palm: Palm) -> None:
    palm.examined += examined
    for record in records:
        if tray := record.tray:
            palm.live += tray.live
            palm.fewest += tray.fewest
            palm.most += tray.most
            palm.proven += tray.fewest if record.life_checked else tray.seen_alive
            if tray.finder:
                palm.by_finder = palm.by_finder or defaultdict(float)
                palm.by_finder[tray.finder] += examined / tray_count


def _share_of(records: Sequence[Record]) -> float:
    """One share beside each of a frond's trays is the frond's. Shares that differ are of its parts."""
    shares = [record.share for record in records]
    return shares[0] if len(set(shares)) == 1 else min(sum(share for share in shares if share < 1), 1.0)


def _treatment_before(records: Sequence[Record], treatments: Collection[date]) -> date | None:
    first, last = records[0].day, records[-1].day
    return max(
        (day for day in treatments if day < last and (first - day).days <= CASES_STAY_DAYS), default=None
    )


def _add(totals: list[float], counts: Iterable[int], weight: float) -> None:
    for index, count in enumerate(counts):
        if count:
            totals[index] += count * weight
