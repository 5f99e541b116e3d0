"""Read numbers as people and spreadsheets write them, with a decimal point or a decimal comma."""

import re
from contextlib import suppress

_DECIMAL_COMMA = re.compile(r",(?!\d{3}(?!\d))\d|(?<![\d.,])(?:0|\d{4,}),\d|\.\d{3},\d")
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}(?!\d))\d|(?<![\d.,])(?:0|\d{4,})\.\d|,\d{3}\.\d")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d{mark}]\d*)?") for mark in ",."}
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_THOUSANDS_SIGN = {",": ".", ".": ","}


def decimal_sign(text: str) -> str:
    """Work out the decimal sign of all the numbers in a text, such as a table's cells joined by spaces.

    Returns
    -------
    str
        ``"."`` or ``","``; empty where nothing tells whether 1,234 is about one or about a thousand.

    Examples
    --------
    >>> decimal_sign("1,234 0,5"), decimal_sign("1,234 0.5"), decimal_sign("1,234")
    (',', '.', '')
    """
    if "," not in text:
        return "."
    if _DECIMAL_COMMA.search(text):
        return ","
    return "." if _DECIMAL_POINT.search(text) else ""


def parse_number(text: str, decimal: str | None = None) -> float:
    """Read one number, which may have thousands separators or a typographic minus.

    Parameters
    ----------
    decimal
        As `decimal_sign` gives it. Without it, a point or a comma is the decimal sign, which suits
        quantities that nobody writes in thousands: wavelengths, coordinates, exposures and shares.

    Raises
    ------
    ValueError
        If it is not a number, or has a comma and `decimal` is empty.

    Examples
    --------
    >>> parse_number("506,5"), parse_number("1.234,5", ","), parse_number("−1 234", ".")
    (506.5, 1234.5, -1234.0)
    """
    if decimal is None:
        decimal = "." if "." in text else ","
    if decimal == "," and "." not in text:
        with suppress(ValueError):  # the common case, without the regular expressions
            return float(text.replace(",", "."))
    text = _SPACE_IN_THOUSANDS.sub("", text.strip()).replace("−", "-")
    thousands = _THOUSANDS_SIGN.get(decimal)
    if thousands and _GROUPED[thousands].fullmatch(text):
        text = text.replace(thousands, "")
    return float(text.replace(",", ".") if decimal == "," else text)


def may_be_thousands(text: str) -> bool:
    """Tell whether a number's commas could be either decimal signs or thousands separators, as in 1,234."""
    return bool(_GROUPED[","].fullmatch(text))
