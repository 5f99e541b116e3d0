"""The fixed columns of `shots.csv`, which no class may be named after."""

from dataclasses import fields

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
    *(UNKNOWN, "unstaged", *STATE_COLUMNS, *SAMPLE_COLUMNS),
    *("mm_per_px", "scale_source", "references", "simulated", "model", "fingerprint", "flags", "message"),
)
RESERVED_CLASS_NAMES = frozenset(BEFORE_STAGES + AFTER_STAGES)
