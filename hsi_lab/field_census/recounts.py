"""Doubt the rounds in which a block may have been counted twice."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from hsi_lab.field_census.records import SAME_PALM, SECOND_PASS, Doubt, Record, with_doubt, with_palm_doubted
from hsi_lab.field_census.rounds import MIN_PALMS, palm_count, round_starts
from hsi_lab.workspace.names import name_key

SAME_DAY = "same_day"
"""The kind of `Doubt` whose other reading is the day's other round."""


def doubt_recounts(records: list[Record], treatments: Collection[date]) -> None:
    """Mark, in place, the records of one block and species that another count of theirs may overrule."""
    visits = {(record.day, record.round) for record in records}
    starts = round_starts((day for day, _ in visits), treatments)
    if len(starts) < len(visits):
        _doubt_rounds_of_one_day(records)
    if len(set(starts.values())) < len(starts):
        _doubt_fronds_of_several_days(records, starts)


def _doubt_rounds_of_one_day(records: list[Record]) -> None:
    days: dict[date, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, record in enumerate(records):
        if record.is_counted:
            days[record.day][name_key(record.round)].append(index)
    for rounds in days.values():
        whole = [rows for rows in rounds.values() if palm_count(records[at] for at in rows) >= MIN_PALMS]
        names = " / ".join(records[rows[0]].round or "–" for rows in whole)[:40]
        for rows in whole if len(whole) > 1 else ():
            # A record names only one doubt, so a round whose records all have one could not show this.
            can_be_shown = not all(records[index].doubt for index in rows)
            for index in rows:
                record = records[index]
                count = record.live
                records[index] = with_doubt(record, Doubt(SAME_DAY, names, (count,) if can_be_shown else ()))


def _doubt_fronds_of_several_days(records: list[Record], starts: dict[date, date]) -> None:
    """A frond that comes again a day or two later may be in another planting row, or a recount."""
    rounds: dict[tuple[date, str], dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, record in enumerate(records):
        if record.palm and record.larvae is not None:
            fronds = rounds[starts[record.day], name_key(record.round)]
            fronds[name_key(record.palm), name_key(record.frond)].append(index)
    for fronds in rounds.values():
        again = [rows for rows in fronds.values() if len({records[index].day for index in rows}) > 1]
        kind = SECOND_PASS if 2 * len(again) >= len(fronds) else SAME_PALM
        for rows in again:
            for index in rows:
                records[index] = with_palm_doubted(records[index], kind)
