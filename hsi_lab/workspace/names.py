"""Compare the names that people type."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return what the spellings of an estate, a block or a palm share, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def same_estate(one: str, other: str) -> bool:
    """Tell whether two names can mean one estate: ``Sungai`` fits ``Sungai / Division 2``, as does none."""
    parts, other_parts = (set(name_key(name).split(" / ")) - {""} for name in (one, other))
    return parts <= other_parts or other_parts <= parts
