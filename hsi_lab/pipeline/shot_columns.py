"""The fixed columns of the two tables, which no class or metadata may be named after."""

from collections.abc import Iterable
from dataclasses import fields

from acquisition.errors import UsageError
from classifiers.model import UNKNOWN
from hsi_lab.pipeline.results import Sample, State

STATE_COLUMNS: dict[str, State] = {
    "alive": "alive",
    "dead": "dead",
    "pupae": "pupa",
    "empty_cases": "empty_case",
    "debris": "debris",
}
SAMPLE_COLUMNS = tuple(each.name for each in fields(Sample))
BEFORE_STAGES = ("shot", "status", "larvae")
AFTER_STAGES = (
    *(UNKNOWN, "unstaged", *STATE_COLUMNS, *SAMPLE_COLUMNS, "latitude", "longitude"),
    *("mm_per_px", "scale_source", "references", "simulated", "model", "finder"),
    *("fingerprint", "flags", "message"),
)
RESERVED_CLASS_NAMES = frozenset(BEFORE_STAGES + AFTER_STAGES)

BEFORE_PROBABILITIES = ("shot", "larva", "x_px", "y_px", "length_px", "length_mm", "stage", "confidence")
AFTER_PROBABILITIES = (
    *("kind", "count", "flags", "model", "predicted", "label", "state"),
    *("width_px", "area_px", "simulated"),
)
_MAX_NAME_LENGTH = 60


def check_metadata_name(name: str, classes: Iterable[str]) -> None:
    """Raise `UsageError` unless free metadata can have a column of this name."""
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise UsageError(f"A name of metadata needs 1 to {_MAX_NAME_LENGTH} characters, as in diet=leaf.")
    of_classes = (column for each in classes for column in (each, f"p_{each}"))
    taken = (*RESERVED_CLASS_NAMES, *BEFORE_PROBABILITIES, *AFTER_PROBABILITIES, *of_classes)
    if name.casefold() in map(str.casefold, taken):
        remedy = f"Set it with --{name.casefold()}." if name.casefold() in SAMPLE_COLUMNS else "Rename it."
        raise UsageError(f"The tables have a column '{name}' already, so metadata cannot. {remedy}")
