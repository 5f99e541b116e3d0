"""Find tables that have a row for each larva. They need not list the empty fronds, so give no mean."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from operator import itemgetter

from hsi_lab.field_census.records import Doubt
from hsi_lab.field_census.register.columns import RegisterTable
from hsi_lab.field_census.register.values import count_in

_ROW_LABELS = ("row", "palm", "frond", "tray", "species", "stage", "state", "trait")
_FEWEST_LARVAE = 5
_FEWEST_WITHOUT_PALMS = 11
_USUAL_SHARE = 0.9  # a few rows may be of clumps


def doubt_rows_of_larvae(table: RegisterTable, visits: Sequence[list[int]]) -> None:
    """Add to the table's `doubts` the visits whose fronds have many rows that count 1, or 1, 2, 3 and on."""
    if not table.counts or (table.has("palm") and "palm" not in table.fields):
        return
    labels = [table.fields[name].cells for name in _ROW_LABELS if name in table.fields]
    places = list(zip(*labels, strict=True)) or [()] * len(table.row_numbers)
    fewest = _FEWEST_LARVAE if any(table.cells("palm")) else _FEWEST_WITHOUT_PALMS
    for rows in visits:
        if len(rows) < fewest or len(set(itemgetter(*rows)(places))) == len(rows):
            continue
        fronds = defaultdict(list)
        for index in rows:
            fronds[places[index]].append(
                sum(max(count_in(each.cells[index]) or 0, 0) for each in table.counts)
            )
        repeated = [counts for counts in fronds.values() if len(counts) > 1]
        counts = list(chain(*repeated))
        are_ones = 0 not in counts and counts.count(1) >= _USUAL_SHARE * len(counts)
        are_numbered = all(0 < first == second - 1 for each in repeated for first, second in pairwise(each))
        longest = max(map(len, repeated))
        is_beyond_chance = longest >= fewest or (longest > 2 and len(counts) >= 2 * fewest)
        if len(counts) >= fewest and (are_ones or (are_numbered and is_beyond_chance)):
            table.doubts |= {table.row_numbers[index]: Doubt("larva_rows", "", ()) for index in rows}
