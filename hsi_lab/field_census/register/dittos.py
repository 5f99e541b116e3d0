"""Tell ditto marks from places that are named like one, such as block DO."""

from collections.abc import Iterator
from itertools import pairwise

from acquisition.errors import HsiLabError
from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.columns import RegisterTable

_NAMED_PLACES = ("estate", "division", "block")


def ditto_marks(table: RegisterTable, name: str) -> set[str]:
    """Return the cells of a field that mean "as above"; raise `HsiLabError` where that is unclear."""
    marks = {cell for cell in set(table.cells(name)) if cell.lower() in words.DITTO}
    if name not in _NAMED_PLACES:
        return marks
    return {mark for mark in marks if mark.lower() not in words.DITTO_WORDS or _is_ditto(table, name, mark)}


def _is_ditto(table: RegisterTable, name: str, word: str) -> bool:
    cells, days = table.cells(name), table.cells("date")
    if word in days:
        return True
    if next(filter(None, cells)) == word:
        return name in table.details
    starts = [row for row in range(1, len(cells)) if cells[row] == word != cells[row - 1]]
    follows_lone_names = all(_is_written_once(cells, row - 1) for row in starts)
    has_a_row_per_frond = "palm" in table.fields or not table.has("palm")
    is_in_runs = has_a_row_per_frond and cells.count(word) > len(starts)
    if follows_lone_names and (is_in_runs or len({cells[row - 1] for row in starts}) > 1):
        return True
    begins_anew = list(_begin_anew(table, name, starts))
    # A day's palms are not listed twice, but a lone name may be followed by its next round.
    is_same_day = all(days[row] in ("", days[row - 1]) for row in starts)
    is_like_a_name = not (word.islower() or follows_lone_names)
    if all(begins_anew) and (is_like_a_name or (is_same_day and table.has("palm"))):
        return False
    if word.islower() or (follows_lone_names and not any(begins_anew)):
        return True
    raise HsiLabError(
        f"{table.file}, row {table.row_numbers[starts[0]]}: '{word}' may be the {name}'s name, or mean "
        f"'as above'. Write the name above in its place, or write '{name.capitalize()} {word}'."
    )


def _is_written_once(cells: list[str], row: int) -> bool:
    is_a_name = cells[row] != "" and cells[row].lower() not in words.DITTO
    return is_a_name and cells[row - 1 : row] != [cells[row]]


def _begin_anew(table: RegisterTable, name: str, starts: list[int]) -> Iterator[bool]:
    """Tell whether each row starts another place: its block changes, or its palm is listed above."""
    cells, blocks = table.cells(name), table.cells("block")
    fronds = list(zip(*map(table.cells, ("row", "palm", "frond")), strict=True))
    for earlier, row in pairwise([0, *starts]):
        is_another_block = name != "block" and blocks[row] not in ("", blocks[row - 1])
        above = (fronds[index] for index in range(earlier, row) if cells[index] != cells[row])
        yield is_another_block or fronds[row] in above
