"""Specim's capture folders: `capture/N.raw` with `WHITEREF_N`, `DARKREF_N` and `WHITEDARKREF_N` beside it."""

from pathlib import Path

from acquisition.files import siblings

CAPTURE_FOLDER = "capture"
RESULTS_FOLDER = "results"
METADATA_FOLDER = "metadata"
WHITE_PREFIX = "WHITEREF_"
DARK_PREFIXES = ("DARKREF_", "WHITEDARKREF_")
"""The second is the dark frame at the white reference's own exposure."""


def holds_results(folder_name: str, names: list[str]) -> bool:
    """Tell whether a folder is one in which Specim's software saves what it makes of a capture."""
    has_results = any(name.upper().startswith(("REFLECTANCE_", "RGB")) for name in names)
    return folder_name == METADATA_FOLDER or (folder_name == RESULTS_FOLDER and has_results)


def references_of(header_path: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Find the white and the dark references recorded with a cube."""
    folder, name = header_path.parent, header_path.name
    return (
        tuple(siblings(folder, [WHITE_PREFIX + name])),
        tuple(siblings(folder, [prefix + name for prefix in DARK_PREFIXES])),
    )
