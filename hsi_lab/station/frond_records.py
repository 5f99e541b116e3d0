"""The workspace's shots and hand counts as the tables list them, and the order in which to review them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath
from typing import NamedTuple, Self

from hsi_lab.field_census.rounds import round_starts
from hsi_lab.field_census.trays import tray_of
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.language import tr
from hsi_lab.station.recorder import frond_key
from hsi_lab.station.wording import is_in_doubt, stages_counted
from hsi_lab.workspace.fronds import Contents, EmptyFrond
from hsi_lab.workspace.names import name_key


@dataclass(frozen=True, slots=True, kw_only=True)
class FrondRecord:
    """A shot that counts, which has a `fingerprint`; or a count made by hand, which has a `count_number`.

    Attributes
    ----------
    fewest, most
        The live larvae if none of the objects to review is a larva, and if all are.
    close_calls
        The objects that the finder doubted or turned down.
    source
        The shot's file name, or how the count was made.
    """

    sample: Sample
    simulated: bool
    larvae: int
    fewest: int
    most: int
    to_review: int = 0
    close_calls: int = 0
    stages: str = ""
    source: str
    fingerprint: str = ""
    count_number: int | None = None

    @classmethod
    def of_shot(cls, shot: Contents) -> Self:
        tray = tray_of(shot)
        stages: Counter[str] = Counter()
        for alike in shot.objects:
            stages[alike.label or alike.predicted] += alike.larvae
        return cls(
            sample=Sample(**shot.sample),
            simulated=shot.simulated,
            larvae=tray.live,
            fewest=tray.fewest,
            most=tray.most,
            to_review=sum(alike.objects for alike in shot.objects if is_in_doubt(alike.kind, alike.flags)),
            close_calls=sum(
                alike.objects for alike in shot.objects if alike.kind != "larva" or "doubtful" in alike.flags
            ),
            stages=stages_counted(stages.items()),
            source=PurePath(shot.path).name,
            fingerprint=shot.fingerprint,
        )

    @classmethod
    def of_count(cls, count: EmptyFrond) -> Self:
        return cls(
            sample=count.sample,
            simulated=count.simulated,
            larvae=count.larvae,
            fewest=count.larvae,
            most=count.larvae,
            source=tr("counted by hand") if count.larvae else tr("no larvae"),
            count_number=count.number,
        )


class QueuedShot(NamedTuple):
    record: FrondRecord
    could_change_verdict: bool


def review_queue(
    records: Iterable[FrondRecord], threshold: float, is_withheld: Callable[[list[FrondRecord]], bool]
) -> list[QueuedShot]:
    """Order the shots that have objects to review.

    First come those of a block's latest round whose verdict they could change, then those of the other
    latest rounds, nearest the threshold first, and last those of earlier rounds or of no block.

    Parameters
    ----------
    threshold
        Live larvae per frond.
    is_withheld
        Given a round's records, tells whether the tally withholds its verdict for their doubts.
    """
    blocks: dict[object, list[FrondRecord]] = defaultdict(list)
    ranked: list[tuple[tuple[int, float], FrondRecord]] = []
    for record in records:
        sample = record.sample
        if sample.block and sample.date:
            blocks[name_key(sample.estate), name_key(sample.block), record.simulated].append(record)
        elif record.to_review:
            ranked.append(((3, 0), record))
    for block in blocks.values():
        if not any(record.to_review for record in block):
            continue
        starts = round_starts([date.fromisoformat(day) for day in {each.sample.date for each in block}], [])
        since = max(starts.values()).isoformat()
        latest = [record for record in block if record.sample.date >= since]
        rank = _rank_of_round(latest, threshold, is_withheld)
        ranked += [(rank if each.sample.date >= since else (2, 0), each) for each in block if each.to_review]
    ranked.sort(key=lambda item: (item[0], item[1].fewest - item[1].most))
    return [QueuedShot(record, rank[0] == 0) for rank, record in ranked]


def most_instructive_first(records: Sequence[FrondRecord], checked: Collection[str]) -> list[FrondRecord]:
    """Order the shots that are not among the `checked` fingerprints by what a finder could learn from them.

    That is more where it had close calls, and less on a day from which shots have been checked already.
    """
    checked_on = Counter(record.sample.date for record in records if record.fingerprint in checked)

    def worth(record: FrondRecord) -> tuple[float, int]:
        return (1 + record.close_calls) / (1 + checked_on[record.sample.date]), record.larvae

    unchecked = [record for record in records if record.fingerprint and record.fingerprint not in checked]
    return sorted(unchecked, key=worth, reverse=True)


def _rank_of_round(
    records: list[FrondRecord], threshold: float, is_withheld: Callable[[list[FrondRecord]], bool]
) -> tuple[int, float]:
    """Return 0 if doubts could change its verdict, else 1; and its distance from the threshold, in doubts."""
    fronds = len({frond_key(record.sample) for record in records})
    low = sum(record.fewest for record in records) / fronds
    high = sum(record.most for record in records) / fronds
    if low == high:
        return 1, float("inf")
    is_decisive = low <= threshold <= high or is_withheld(records)
    return 0 if is_decisive else 1, abs((low + high) / 2 - threshold) / (high - low)
