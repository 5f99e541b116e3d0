"""Work out how much was examined for each row's count: how many fronds, and how much of each."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from hsi_lab.field_census.records import ANY_COUNT, Doubt
from hsi_lab.field_census.register.columns import USUAL_FRONDS, RegisterTable
from hsi_lab.field_census.register.headings import TAUGHT, words_in
from hsi_lab.field_census.register.values import count_in, decimal_in, given, share_in

_PERCENT = re.compile("%|percent|pct|peratus|persen", re.IGNORECASE)
_LISTED_FRONDS = re.compile(r"\d\d?(?:\s*(?:[,;+&/]|and|dan)\s*\d\d?)+")
_MOST_FRONDS_OF_A_PALM = 9
_SAMPLE_WORDS = {"sample", "sampel", "contoh", "sampled"}
_POSITION_WORDS = {"no", "nombor", "nomor", "ke", "id", "which"}


class Effort(NamedTuple):
    """The fronds behind one count, and the share of each that was examined."""

    fronds: int = 1
    share: float = 1.0
    doubt: Doubt | None = None


def efforts(
    table: RegisterTable, frond_names: list[str], frond_counts: list[str], *, has_palms: bool
) -> Iterator[Effort]:
    """Yield each row's effort.

    Parameters
    ----------
    table
        Gives the shares, and the number of palms.
    frond_names, frond_counts
        Each row's cell for which fronds were examined, and for how many.
    has_palms
        Whether each row is of one palm.
    """
    palm_counts = [""] * len(frond_names) if has_palms else table.cells("palms")
    is_per_palm = "fronds" in table.fields and "per" in words_in(table.fields["fronds"].heading)
    column = table.fields.get("fronds")
    unclear = column.heading if column and column.meaning and column.meaning.field == "frond" else ""
    effort = cache(partial(_effort, has_palms=has_palms, is_per_palm=is_per_palm, unclear_heading=unclear))
    return map(effort, frond_names, frond_counts, palm_counts, _shares(table))


def read_sample_fronds(table: RegisterTable, visits: Sequence[list[int]]) -> None:
    """Take "Pelepah sampel" for how many fronds were sampled, unless it holds positions such as 17."""
    column = table.fields.get("frond")
    if not column or table.has("fronds") or (column.meaning and column.meaning.rank == TAUGHT):
        return
    found, values = set(words_in(column.heading)), set(filter(given, set(column.cells)))
    are_numbers = all(map(str.isdecimal, values)) and "17" not in values and not values <= USUAL_FRONDS
    if not (are_numbers and found & _SAMPLE_WORDS) or found & _POSITION_WORDS:
        return
    palms = list(zip(table.cells("row"), table.cells("palm"), strict=True))
    numbers_a_palms_fronds = "palm" in table.fields and any(
        len({(palms[index], column.cells[index]) for index in rows}) > len({palms[index] for index in rows})
        for rows in visits
    )
    if not numbers_a_palms_fronds:
        table.fields["fronds"] = table.fields.pop("frond")


def _shares(table: RegisterTable) -> list[str]:
    shares = table.cells("share")
    if "share" in table.fields and _PERCENT.search(table.fields["share"].heading):
        # A spreadsheet keeps a cell shown as 25% as 0.25.
        is_scaled = any((decimal_in(text) or 0) > 1 for text in set(shares))
        return [f"{text}%" if is_scaled and decimal_in(text) else text for text in shares]
    if "leaflets" in table.fields:
        pairs = zip(table.cells("leaflets"), table.cells("all_leaflets"), strict=True)
        return [f"{some}/{total}" if total else some for some, total in pairs]
    return shares


def _effort(
    frond: str,
    fronds: str,
    palms: str,
    share: str,
    *,
    has_palms: bool,
    is_per_palm: bool,
    unclear_heading: str,
) -> Effort:
    listed = len(re.findall(r"\d+", frond)) if _LISTED_FRONDS.fullmatch(frond) else 1
    frond_count, palm_count = (count_in(text) if given(text) else None for text in (fronds, palms))
    part = share_in(share) if given(share) else 1.0
    if part is None:
        return Effort(doubt=Doubt("share", share[:40], ANY_COUNT))
    if any(count is not None and count < 1 for count in (frond_count, palm_count)):
        return Effort(doubt=Doubt("fronds", (fronds or palms)[:40], ANY_COUNT if frond_count else (None,)))
    total = frond_count or listed
    if palm_count and (is_per_palm or total < palm_count):
        total *= palm_count
    if unclear_heading and total > 1:
        return Effort(total, part, Doubt("which_frond", unclear_heading[:60], ()))
    # The column may be about the palm or the whole block, and not about this count.
    is_unclear = has_palms and (total > _MOST_FRONDS_OF_A_PALM or (given(frond) and total != listed))
    return Effort(total, part, Doubt("effort", str(total), ()) if is_unclear else None)
