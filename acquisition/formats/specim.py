"""Specim's capture folders: `capture/N.raw` with `WHITEREF_N`, `DARKREF_N` and `WHITEDARKREF_N` beside it."""

from pathlib import Path

from acquisition.files import siblings

CAPTURE_FOLDER = "capture"
RESULTS_FOLDER = "results"
WHITE_PREFIX = "WHITEREF_"
DARK_PREFIXES = ("DARKREF_", "WHITEDARKREF_")
"""The second is the dark frame at the white reference's own exposure."""


def derived_folders(result_names: list[str]) -> tuple[str, ...]:
    """The folders beside a capture that hold no shot, given the names in its `results`."""
    is_specims = any(name.upper().startswith(("REFLECTANCE_", "RGB")) for name in result_names)
    return (RESULTS_FOLDER, "metadata") if is_specims else ()


def references_of(header_path: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """The white and the dark references recorded with a cube."""
    folder, name = header_path.parent, header_path.name
    return (
        tuple(siblings(folder, [WHITE_PREFIX + name])),
        tuple(siblings(folder, [prefix + name for prefix in DARK_PREFIXES])),
    )
