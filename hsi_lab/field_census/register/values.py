"""Read single cells: counts, shares, coordinates, and yes or no."""

import re
import unicodedata
from functools import lru_cache

from acquisition.numbers import parse_number
from hsi_lab.documents.cells import as_text
from hsi_lab.field_census.records import MAX_COUNT
from hsi_lab.field_census.register import words

DASH, UNREADABLE = -1, -2
"""What `count_in` returns for a mark such as "-" or "nil", and for anything else that is no count."""

_WHOLE = re.compile(r"'?\+?([0-9]{1,9})(?:[.,]00?)?\s*(?:ekor|larvae?|ulat|fronds?|pelepah)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"^([1-9][0-9]?)[,.\s'](?!000)([0-9]{3})$")  # 1.000 may be a plain 1
_DECIMAL = r"([0-9]{1,6}(?:[.,][0-9]+)?|[.,][0-9]+)"
_SHARE = re.compile(rf"{_DECIMAL}\s*(?:(%)|(?:/|⁄|of|dari|daripada)\s*{_DECIMAL})?")  # noqa: RUF001
_NAMED_SHARES = {"whole": 1.0, "all": 1.0, "half": 0.5, "separuh": 0.5, "setengah": 0.5, "quarter": 0.25}
_DEGREES = re.compile(
    r"([-+−]?[0-9]{1,3}(?:[.,][0-9]+)?(?:e[-+][0-9]{1,2})?)\s*°?\s*([NSEW]?)", re.IGNORECASE
)


@lru_cache(maxsize=4096)
def count_in(text: str) -> int | None:
    """Return a whole number, `DASH` or `UNREADABLE`; None where the cell gives nothing."""
    plain = verbatim(unicodedata.normalize("NFKC", text)).casefold()
    if plain in words.NOT_GIVEN:
        return None
    if plain in words.ZERO or plain == "tidak ada":
        return DASH
    match = _WHOLE.fullmatch(_THOUSANDS.sub(r"\1\2", plain))
    return int(match[1]) if match and int(match[1]) <= MAX_COUNT else UNREADABLE


def decimal_in(text: str) -> float | None:
    """Read a number that is not negative, with a decimal point or comma; None for anything else."""
    return parse_number(text) if re.fullmatch(_DECIMAL, text) else None


@lru_cache(maxsize=4096)
def share_in(text: str) -> float | None:
    """Read ``0.25``, ``25%``, ``1/4`` or ``20 of 80``; None unless it is over 0 and at most 1."""
    if text.casefold() in _NAMED_SHARES:
        return _NAMED_SHARES[text.casefold()]
    if not (match := _SHARE.fullmatch(unicodedata.normalize("NFKC", text).casefold())):
        return None
    part, whole = decimal_in(match[1]), 100 if match[2] else decimal_in(match[3] or "1")
    return part / whole if part and whole and part <= whole else None


@lru_cache(maxsize=4096)
def place_in(latitude_text: str, longitude_text: str) -> tuple[float, float] | None:
    """Return the latitude and longitude in decimal degrees, if both are such."""
    latitude, longitude = _degrees(latitude_text), _degrees(longitude_text)
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return (latitude, longitude) if latitude or longitude else None  # a GPS with no fix gives 0, 0


@lru_cache(maxsize=256)
def yes_or_no_in(text: str) -> bool | None:
    """Read a cell as yes or no in any of the languages; None if it is neither."""
    if text.casefold() in words.YES:
        return True
    return False if text.casefold() in words.NO else None


@lru_cache(maxsize=4096)
def given(text: str) -> str:
    """Return the name in a cell, or an empty string if it holds only a dash, "n/a" or the like."""
    is_absent = text.casefold() in words.NOT_GIVEN or not text.strip("-–—") or text.casefold() == "none"
    return "" if is_absent else verbatim(text)


def verbatim(text: str) -> str:
    """Remove the apostrophe that our own exports put before what looks like a formula."""
    return text[1:] if text.startswith("'") and as_text(text[1:]) == text else text


def _degrees(text: str) -> float | None:
    if not (match := _DEGREES.fullmatch(verbatim(unicodedata.normalize("NFKC", text)))):
        return None
    degrees = parse_number(match[1].replace("−", "-"))
    return -degrees if match[2].upper() in ("S", "W") else degrees
