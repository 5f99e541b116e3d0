"""Compare the names that people type."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return what the spellings of an estate, a block or a palm share, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
