"""Specim's capture folders: `capture/N.raw` with `WHITEREF_N`, `DARKREF_N` and `WHITEDARKREF_N` beside it."""

from pathlib import Path

from acquisition.files import siblings

CAPTURE_FOLDER = "capture"
WHITE_PREFIX = "WHITEREF_"
DARK_PREFIXES = ("DARKREF_", "WHITEDARKREF_")
"""The second is the dark frame at the white reference's own exposure."""


def references_of(header_path: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """The white and the dark references recorded with a cube."""
    folder, name = header_path.parent, header_path.name
    return (
        tuple(siblings(folder, [WHITE_PREFIX + name])),
        tuple(siblings(folder, [prefix + name for prefix in DARK_PREFIXES])),
    )
