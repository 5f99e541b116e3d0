"""Find the details that stand outside a table's columns: "Block: A" above it, or a date in a sheet's name."""

import re
from typing import NamedTuple

from hsi_lab.field_census.register import words
from hsi_lab.field_census.register.dates import date_in, readings
from hsi_lab.field_census.register.headings import BLOCK_NAMED, FALLBACK, Meaning, Vocabulary, words_in

PALMS_EXAMINED = "palms examined"
DETAIL_FIELDS = frozenset(
    {"estate", "division", "block", "date", "round", "species", "frond", "fronds", "row", "share"}
    | {"treated_on", "control", "latitude", "longitude", "simulated", PALMS_EXAMINED}
)
DIVISION_NAMED = re.compile(
    r"(?<![^\W_])(?:division|divisi|div|afdeling|afd|bahagian)[\s._-]*(\d{1,2}|(?<![a-z])(?:[ivx]{1,4}|[a-z]))"
    r"(?![^\W_])",
    re.IGNORECASE,
)
_MAX_TITLE_LENGTH = 300
_FRONDS_OF_ONE_PALM = ("2", "3", "4")  # too few to be a block's total
_BETWEEN_DETAILS = re.compile(r"\s{2,}|\n|[,;|]\s*(?=[^,;|:]*[a-z.] ?:)", re.IGNORECASE)
_BEFORE_A_LABEL = re.compile(r"\s(?=[a-z]+ ?:)", re.IGNORECASE)


class RowLabels(NamedTuple):
    """What a row's labels give."""

    details: dict[str, str]
    unused: list[str]
    """The cells that are neither a label nor its value."""


def labelled_details(row: list[str], vocabulary: Vocabulary) -> RowLabels:
    """Read pairs such as ``Block: A``, whether in one cell or in two."""
    cells = [piece for cell in row if cell.strip(":= ") for piece in _pieces(cell)]
    found = RowLabels({}, [])
    while cells:
        cell = cells.pop(0)
        label, colon, value = (part.strip() for part in cell.partition(":"))
        meaning = vocabulary.meaning(label)
        if meaning and meaning.field == "palms" and not words.EXAMINED.isdisjoint(words_in(label)):
            meaning = Meaning(PALMS_EXAMINED)
        if meaning is None or meaning.field not in DETAIL_FIELDS or meaning.of:
            if not colon or not meaning:
                found.unused.append(cell)
            elif not value and cells:
                del cells[0]
            continue
        if not value and cells and _is_value(cells[0], meaning.field, vocabulary, after_colon=bool(colon)):
            value = cells.pop(0).lstrip(":= ")
        if not (value or colon):
            found.unused.append(cell)
        elif meaning.rank >= FALLBACK and "block" in found.details and meaning.field == "block":
            found.details["division"] = value
        elif meaning.field != "fronds" or "per" in label.casefold() or value in _FRONDS_OF_ONE_PALM:
            found.details[meaning.field] = value
    return found


def title_details(text: str, vocabulary: Vocabulary) -> dict[str, str]:
    """Read the block, date and species that a title, a sheet's name or a file's name mentions."""
    details = {}
    text = text[:_MAX_TITLE_LENGTH]
    if day := date_in(text):
        details["date"], text = day, text.replace(day, " ")
    blocks = BLOCK_NAMED.findall(text.replace("_", " "))
    if len(blocks) == 1:
        details["block"] = blocks[0]
    if len(text.strip()) > 2 and (species := vocabulary.pest_in(text)):
        details["species"] = species
    return details


def section_details(cells: list[str], vocabulary: Vocabulary) -> dict[str, str]:
    """Read a row that holds nothing but "Block B", a division, a date or a species: a section's start."""
    details: dict[str, str] = {}
    for cell in cells:
        if division := DIVISION_NAMED.fullmatch(cell):
            details["division"] = division[1]
            continue
        meaning = vocabulary.meaning(cell)
        if meaning is None or meaning.field != "larvae" or meaning.stage or not meaning.of:
            return {}
        details.update(meaning.of)
    return details if len(details) >= len(cells) else {}


def _pieces(cell: str) -> list[str]:
    if cell.count(":") < 2 or cell[0].isdigit():
        return [cell]
    pieces = _BETWEEN_DETAILS.split(cell)
    if len(pieces) == 1:
        label, _, rest = cell.partition(":")
        first, *others = _BEFORE_A_LABEL.split(rest.strip())
        pieces = [f"{label}:{first}", *others]
    return [piece.strip() for piece in pieces if piece.strip()]


def _is_value(cell: str, field: str, vocabulary: Vocabulary, *, after_colon: bool) -> bool:
    """Tell a label's value from the next label, or from the next heading of a header row."""
    if cell.startswith(":"):
        return True
    if field in ("date", "treated_on"):
        return bool(readings(cell)) or (after_colon and ":" not in cell)
    if field == PALMS_EXAMINED:
        return after_colon and cell.isdecimal()
    if after_colon:
        return ":" not in cell
    meaning = vocabulary.meaning(cell)
    return meaning is None or field in dict(meaning.of)
