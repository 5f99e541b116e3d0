"""Above, below or undecided: the one rule that the report and the station share."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hsi_lab.field_census.records import SAME_PALM, SECOND_PASS, Record
from hsi_lab.field_census.rounds import MIN_PALMS, Round
from hsi_lab.field_census.rules import FIRST_SAMPLE_PALMS, Tails
from hsi_lab.field_census.statistics.density import DensityEstimate, Numbers
from hsi_lab.field_census.statistics.finder_error import MeasuredFinder, bias_variance, fronds_seen
from hsi_lab.workspace.names import name_key

Verdict: TypeAlias = Literal["above", "below", "undecided"]

_VERDICTS: dict[int, Verdict] = {1: "above", -1: "below", 0: "undecided"}
_SMALLEST_TOP_UP_PALMS = 10
_MOST_TOP_UP_PALMS = 100


class Judgement(NamedTuple):
    verdict: Verdict
    obstacle: str = ""
    """Why it is undecided: ``few``, ``close``, ``doubtful``, ``life``, ``threshold``, or a doubt's kind."""
    doubted: Sequence[Record] = ()
    """The records whose doubts withhold the verdict."""


@dataclass(frozen=True, slots=True)
class Density:
    """Live larvae per frond in a round, with the interval and the fields of `Judgement`."""

    mean: float
    low: float
    high: float
    verdict: Verdict
    obstacle: str
    doubted: Sequence[Record]
    more_fronds: int | None
    """On further palms, to settle it if they count like these. None where no top-up is advised."""


@dataclass(frozen=True)
class Judge:
    """Judges the rounds of one species.

    Parameters
    ----------
    threshold
        Live larvae per frond. Without one there is no verdict.
    tails
        The chances of error that are allowed.
    finders
        The measured errors of the finders that the rounds' trays name.
    """

    threshold: float | None
    tails: Tails
    finders: Mapping[str, MeasuredFinder] = field(default_factory=dict)

    def estimate(self, rounds: Sequence[Round], counts: str = "live") -> DensityEstimate:
        """Estimate each round's density from one of the counts of `Palm`."""
        estimate = DensityEstimate.of(
            [list(map(attrgetter(counts), each.palms)) for each in rounds],
            [[fronds_seen(palm, self.finders) for palm in each.palms] for each in rounds],
        )
        if not self.finders:
            return estimate
        return replace(
            estimate, bias_variance=np.array([bias_variance(r.palms, self.finders) for r in rounds])
        )

    def densities(self, rounds: Sequence[Round]) -> list[Density]:
        """Return each round's mean, interval and verdict, and the top-up that it needs."""
        estimate = self.estimate(rounds)
        judgements = self.judgements(rounds, estimate)
        is_close = np.array([each.obstacle == "close" for each in judgements])
        growths = np.full(len(rounds), np.inf)
        if self.threshold is not None:
            growths[is_close] = estimate[is_close].growth_to_settle(self.threshold, self.tails.topped_up)
        figures = np.column_stack([estimate.mean, *estimate.limits(self._tails(rounds)), growths]).tolist()
        return [
            Density(mean, low, high, *judgement, _more_fronds(each, judgement, growth))
            for each, judgement, (mean, low, high, growth) in zip(rounds, judgements, figures, strict=True)
        ]

    def judgements(self, rounds: Sequence[Round], estimate: DensityEstimate) -> list[Judgement]:
        """Give a verdict only where it would stand however each doubt were settled."""
        if self.threshold is None:
            return [Judgement("undecided", "threshold")] * len(rounds)
        sides = self._sides(rounds, estimate)
        judgements = [Judgement(_VERDICTS[side]) for side in sides.tolist()]
        for index in np.flatnonzero(sides == 0).tolist():
            judgements[index] = Judgement("undecided", "few" if _has_few(rounds[index]) else "close")
        has_doubtful = np.array([each.doubtful > 0 for each in rounds])
        for is_open, counts, obstacle in (
            ((sides < 0) & has_doubtful, "most", "doubtful"),
            ((sides > 0) & has_doubtful, "fewest", "doubtful"),
            ((sides > 0) & np.array([each.unchecked > 0 for each in rounds]), "proven", "life"),
        ):
            if indices := np.flatnonzero(is_open).tolist():
                chosen = [rounds[index] for index in indices]
                for index, side in zip(
                    indices, self._sides(chosen, self.estimate(chosen, counts)), strict=True
                ):
                    if side != sides[index]:
                        judgements[index] = Judgement("undecided", obstacle)
        for index in self._swayed_by_doubts(rounds, sides):
            judgements[index] = _withheld(rounds[index])
        return judgements

    def _swayed_by_doubts(self, rounds: Sequence[Round], sides: NDArray[np.int64]) -> set[int]:
        """Return the indices of the rounds that another reading of their records would judge otherwise."""
        assert self.threshold is not None
        swayed, owners, others = set(), [], []
        for index, round_ in enumerate(rounds):
            if any(record.doubt and not record.doubt.otherwise for record in round_.doubted):
                swayed.add(index)
            elif round_.doubted:
                readings = list(_other_readings(round_, int(sides[index]), self.threshold))
                for records in chain(readings, *map(_other_groupings, [round_.records, *readings])):
                    if records:
                        owners.append(index)
                        others.append(Round(records, None, round_.stage_count))
                    elif sides[index]:
                        swayed.add(index)
        if others:
            differs = self._sides(others, self.estimate(others)) != sides[owners]
            swayed.update(np.array(owners)[differs].tolist())
        return swayed

    def _sides(self, rounds: Sequence[Round], estimate: DensityEstimate) -> NDArray[np.int64]:
        assert self.threshold is not None
        return np.where(list(map(_has_few, rounds)), 0, estimate.side(self.threshold, self._tails(rounds)))

    def _tails(self, rounds: Sequence[Round]) -> Numbers:
        return np.array([self.tails.for_palms(len(each.palms)) for each in rounds])


def top_up_palms(palms: int, growth: float) -> int | None:
    """Return how many more palms to count in an undecided round; None where none are advised.

    Every look is another chance of error, so a round gets one top-up, which is judged more strictly.

    Parameters
    ----------
    palms
        Those counted so far.
    growth
        As `DensityEstimate.growth_to_settle` gives it.
    """
    if palms < MIN_PALMS:  # too few to plan by, and not yet a look
        return MIN_PALMS - palms
    needed = palms * (growth - 1)
    if palms > FIRST_SAMPLE_PALMS or needed > _MOST_TOP_UP_PALMS:
        return None
    return max(math.ceil(needed), FIRST_SAMPLE_PALMS + _SMALLEST_TOP_UP_PALMS - palms)


def _more_fronds(round_: Round, judgement: Judgement, growth: float) -> int | None:
    palms = len(round_.palms)
    if judgement.obstacle not in ("few", "close") or (more := top_up_palms(palms, growth)) is None:
        return None
    return math.ceil(more * round_.fronds / palms)


def _has_few(round_: Round) -> bool:
    return len(round_.palms) < MIN_PALMS


def _withheld(round_: Round) -> Judgement:
    """Blame a doubt that allows no verdict at all, or else the commonest."""
    doubts = [record.doubt for record in round_.doubted if record.doubt]
    kinds = Counter(doubt.kind for doubt in doubts if not doubt.otherwise) or Counter(d.kind for d in doubts)
    [(kind, _)] = kinds.most_common(1)
    return Judgement(
        "undecided", kind, [each for each in round_.doubted if each.doubt and each.doubt.kind == kind]
    )


def _other_readings(round_: Round, side: int, threshold: float) -> Iterator[list[Record]]:
    """Yield the round's records as they would be if every doubt went against the verdict."""
    sure = [record for record in round_.records if not record.doubt]
    seen = [[record.live for record in round_.doubted]]
    for direction in (-side,) if side else (-1, 1):
        for leaves_out in ("none", "adverse", "all"):
            counts = [_extreme_count(record, direction, leaves_out, threshold) for record in round_.doubted]
            if counts not in seen:
                seen.append(counts)
                yield sure + [
                    record if count == record.live else record._replace(larvae=count)
                    for record, count in zip(round_.doubted, counts, strict=True)
                    if count is not None
                ]


def _other_groupings(records: list[Record]) -> Iterator[list[Record]]:
    """Yield the records as they would be if the rows that repeat a frond were of other palms, or rounds."""
    others, fronds, may_be_rounds = [], defaultdict(list), False
    for record in records:
        if record.doubt and record.doubt.kind in (SAME_PALM, SECOND_PASS):
            fronds[name_key(record.palm), name_key(record.frond)].append(record)
            may_be_rounds |= record.doubt.kind == SECOND_PASS
        else:
            others.append(record)
    if fronds:
        yield others + [
            record._replace(palm=f"{record.palm} ({number})") if number else record
            for rows in fronds.values()
            for number, record in enumerate(rows)
        ]
    for end in (0, -1) if may_be_rounds else ():
        yield others + [rows[end] for rows in fronds.values()]


def _extreme_count(record: Record, direction: int, leaves_out: str, threshold: float) -> int | None:
    """Return the record's lowest or highest count; None where it may be left out, and is to be."""
    assert record.doubt is not None
    readings = [record.live, *record.doubt.otherwise]
    counts = [count for count in readings if count is not None]
    if not counts:
        return None
    count = max(counts) if direction > 0 else min(counts)
    pulls_back = direction * (count - threshold * record.fronds * record.share) < 0
    is_left_out = leaves_out == "all" or (leaves_out == "adverse" and pulls_back)
    return None if is_left_out and None in readings else count
