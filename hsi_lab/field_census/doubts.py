"""Find the doubts that show only across records: odd dates, twin names, and sheets that were not read."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import TypeAlias

from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.records import ANY_COUNT, NO_DATE, Doubt, Problem, Record, uncounted, with_doubt
from hsi_lab.field_census.register.dates import swapped
from hsi_lab.field_census.register.reader import UnreadPart
from hsi_lab.field_census.rounds import MIN_PALMS, ROUND_GAP_DAYS, ROUND_SPAN_DAYS, palm_count, round_starts
from hsi_lab.workspace.names import name_key

Plots: TypeAlias = dict[tuple[str, str, str], list[Record]]
"""Records by the `name_key` of their estate and block, and by their species."""

_CLOCK_SLACK = timedelta(1)  # the census may be issued in another time zone
_FAR_DAYS = 250
_NEVER_MEANT_DAYS = 3650
_ALONE_DAYS = 45
_NEAR_DAYS = 35
_MOST_STRAYS_WEIGHED = 500
_NAME_PART = re.compile(r"[0-9]+|[^\W\d_]+")


def plots_of(records: Sequence[Record]) -> Plots:
    """Group records by block and species."""
    plots = defaultdict(list)
    for record in records:
        plots[name_key(record.estate), name_key(record.block), record.species].append(record)
    return plots


def add_doubts(
    inputs: Inputs, plots: Plots, swapped_days: Collection[date] = (), unread: Sequence[UnreadPart] = ()
) -> None:
    """Give `plots` the doubts that could change their verdicts.

    Parameters
    ----------
    inputs
        Gives the day of issue, and takes any problems.
    plots
        Changed in place.
    swapped_days, unread
        As in `Register`.
    """
    days = Counter(record.day for records in plots.values() for record in records)
    odd_days = _odd_days(days, inputs.issued) | {day: swapped(day) for day in swapped_days}
    for records in plots.values() if odd_days else ():
        _doubt_dates(records, odd_days, inputs)
    _doubt_twins(plots)
    blocks = {block for _, block, _ in plots}
    for part in unread:
        named = blocks & (part.texts | {word for text in part.texts for word in text.split()})
        for (_, block, _), records in plots.items():
            if block in named or (part.has_palms and not named):
                _doubt_unread(records, part)


def _odd_days(days: Counter[date], issued: date) -> dict[date, date | None]:
    """Return the days that are unreadable, in the future or far from the others, with what they may mean."""
    odd: dict[date, date | None] = {
        day: None for day in days if day == NO_DATE or day > issued + _CLOCK_SLACK
    }
    past = sorted(days.keys() - odd.keys())
    spells = _spells(past, _ALONE_DAYS)
    if len(spells) == len(past) > 1 and _are_all_swapped(past, issued):
        return odd | {day: swapped(day) for day in past}
    for spell in spells:
        if len(spells) > 1 and (spell[-1] - spell[0]).days <= ROUND_SPAN_DAYS:
            others = [day for day in past if day not in spell]
            is_minor = 2 * sum(map(days.__getitem__, spell)) < sum(map(days.__getitem__, others))
            for day in spell:
                odd |= _other_meaning(day, others, issued, is_minor=is_minor, is_newest=spell is spells[-1])
    return odd


def _are_all_swapped(days: Sequence[date], issued: date) -> bool:
    """Tell whether days that lie months apart would be rounds in a row, with another newest, if swapped."""
    if any(day.day > 12 for day in days):
        return False
    meant = [swapped(day) or day for day in days]
    is_in_a_row = len(_spells(sorted(meant), _NEAR_DAYS)) == 1
    return is_in_a_row and meant[-1] < max(meant) <= issued + _CLOCK_SLACK


def _other_meaning(
    day: date, others: Sequence[date], issued: date, *, is_minor: bool, is_newest: bool
) -> dict[date, date | None]:
    """Judge a day that stands alone. An old round is no slip, unless it may really be the newest."""

    def distance(one: date) -> int:
        return min(abs((one - other).days) for other in others)

    is_far = distance(day) > _FAR_DAYS and not is_newest
    meanings = [swapped(day)]
    if is_far:
        meanings += [
            day + timedelta(round(365.25 * (year - day.year))) for year in (issued.year, issued.year - 1)
        ]
    for meant in meanings:
        is_likely = meant and meant <= issued + _CLOCK_SLACK and distance(meant) <= _NEAR_DAYS
        if meant and is_likely and (is_minor or meant >= others[-1] - timedelta(ROUND_GAP_DAYS)):
            return {day: meant}
    return {day: None} if is_far and (is_minor or distance(day) > _NEVER_MEANT_DAYS) else {}


def _spells(days: Sequence[date], gap_days: int) -> list[list[date]]:
    spells = [list(days[:1])]
    for earlier, day in pairwise(days):
        if (day - earlier).days > gap_days:
            spells.append([])
        spells[-1].append(day)
    return spells


def _doubt_dates(records: list[Record], odd_days: Mapping[date, date | None], inputs: Inputs) -> None:
    sound = [record for record in records if record.day not in odd_days]
    if len(sound) == len(records):
        return
    # Rows made ready for a coming round are still empty.
    odd = [
        each for each in records if each.day in odd_days and not (each.doubt and each.doubt.otherwise == (0,))
    ]
    dated = [record for record in odd if record.day != NO_DATE]
    records[:] = _with_possible_members(odd, sound, "date", str(dated[0].day) if dated else "?")
    newest = max((record.day for record in sound if record.is_counted), default=None)
    if newest and _counted_palms(odd) < MIN_PALMS:
        inputs.problems += [Problem(record.where, "odd_date", str(record.day)) for record in dated]
        return
    records += [with_doubt(record, Doubt("date", str(record.day), ()))._replace(round="") for record in dated]
    for record in odd:
        meant = odd_days[record.day]
        if newest and record.day < newest and (meant is None or meant > newest):
            doubt = Doubt("date", "?" if record.day == NO_DATE else str(record.day), ())
            records.append(uncounted(record._replace(day=newest), doubt))


def _doubt_twins(plots: Plots) -> None:
    """007 and 7, or A-1 and A1, may be one block or two."""
    twins = defaultdict(list)
    for (estate, block, species), records in plots.items():
        if records:
            twins[_loose_key(estate), _loose_key(block), species].append(records)
    for group in (each for each in twins.values() if len(each) > 1):
        names = " / ".join(f"{each[0].estate} {each[0].block}".strip() for each in group)
        originals = [list(records) for records in group]
        for records, own in zip(group, originals, strict=True):
            others = [record for each in originals if each is not own for record in each]
            if _counted_palms(others) < MIN_PALMS <= _counted_palms(own):
                records[:] = _with_possible_members(others, own, "name", names)
            else:
                records[:] = [with_doubt(record, Doubt("name", names, ())) for record in records]


def _doubt_unread(records: list[Record], part: UnreadPart) -> None:
    """Rows that were not read may be the block's newest counts, unless their dates say otherwise."""
    newest = max((each for each in records if each.is_counted), key=lambda each: each.day, default=None)
    if newest is None:
        return
    if part.is_summary:
        is_news = part.last_day is not None and (part.last_day - newest.day).days > ROUND_SPAN_DAYS
    else:
        is_news = part.last_day is None or (newest.day - part.last_day).days <= ROUND_SPAN_DAYS
    if is_news:
        records.append(uncounted(newest._replace(where=part.name), Doubt("unread", part.name, ())))


def _with_possible_members(
    strays: Sequence[Record], records: Sequence[Record], kind: str, detail: str
) -> list[Record]:
    """Return the records, and each stray as a possible member of every round that lacks its count."""
    counted = [(index, record) for index, record in enumerate(records) if record.is_counted]
    starts = round_starts((record.day for _, record in counted), ())
    firsts = {starts[record.day]: record for _, record in reversed(counted)}
    places = {(starts[each.day], name_key(each.palm), name_key(each.frond)): index for index, each in counted}
    members = list(records)
    if len(strays) > _MOST_STRAYS_WEIGHED:
        doubt = Doubt(kind, detail, ())
        return members + [
            uncounted(first._replace(where=strays[0].where), doubt) for first in firsts.values()
        ]
    for stray in strays:
        doubt = Doubt(kind, detail, ANY_COUNT if stray.live is None else (stray.live,))
        for start, first in firsts.items():
            index = places.get((start, name_key(stray.palm), name_key(stray.frond))) if stray.palm else None
            if index is None:
                members.append(
                    uncounted(stray._replace(estate=first.estate, block=first.block, day=start), doubt)
                )
            elif members[index].larvae == 0:  # which may only stand for a species that has no row there
                members[index] = with_doubt(members[index], doubt)
    return members


def _counted_palms(records: Sequence[Record]) -> int:
    return palm_count(record for record in records if record.is_counted)


def _loose_key(name: str) -> tuple[str, ...]:
    found = _NAME_PART.findall(name.removesuffix(".0"))
    parts = [part.lstrip("0") for part in found if part not in ("block", "blok", "blk")]
    return tuple(parts) or (name,)
