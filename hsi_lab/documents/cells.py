"""Values as the cells of a table."""

from functools import lru_cache

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@lru_cache(maxsize=256)
def as_text(text: str) -> str:
    """Return `text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def yes_or_no(value: bool) -> str:
    """Write a truth value as the tables do."""
    return "yes" if value else "no"
