"""The columns and rows of the two tables, whatever format they are written in."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from acquisition.scan import natural_order
from classifiers.length_rule import PUBLISHED_LENGTHS_MM
from classifiers.model import UNKNOWN
from hsi_lab.documents.cells import yes_or_no
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.pipeline.shot_columns import (
    AFTER_STAGES,
    BEFORE_STAGES,
    SAMPLE_COLUMNS,
    STATE_COLUMNS,
)
from hsi_lab.workspace.workspace import Workspace


@dataclass(frozen=True)
class Columns:
    """`text` is applied to everything that a user may have typed."""

    classes: Sequence[str]
    """Those of every model with results here."""
    stages: Sequence[str]
    """The classes, and any other stage that a person gave."""
    text: Callable[[str], str] = str

    @classmethod
    def of(cls, workspace: Workspace, text: Callable[[str], str] = str) -> Self:
        classes = {name for card in workspace.models.with_results() for name in card.classes} or set(
            PUBLISHED_LENGTHS_MM
        )
        stages = classes | workspace.corrections.labels() - {UNKNOWN}
        return cls(sorted(classes, key=natural_order), sorted(stages, key=natural_order), text)

    @property
    def larva_names(self) -> list[str]:
        return [
            *("shot", "larva", "x_px", "y_px", "length_px", "length_mm", "stage", "confidence"),
            *(f"p_{name}" for name in self.classes),
            *(
                "kind",
                "count",
                "flags",
                "model",
                "predicted",
                "label",
                "state",
                "width_px",
                "area_px",
                "simulated",
            ),
        ]

    @property
    def shot_names(self) -> list[str]:
        return [*BEFORE_STAGES, *map(self.text, self.stages), *AFTER_STAGES]

    def larva_rows(self, shot: ScoredShot | Failure) -> list[Sequence[Any]]:
        if isinstance(shot, Failure):
            return []
        text, classes = self.text, self.classes
        path, model, simulated = text(str(shot.path)), text(shot.model.name), yes_or_no(shot.simulated)
        return [
            (
                path, larva.number, larva.x_px, larva.y_px, larva.length_px, larva.length_mm,
                text(larva.stage), None if larva.label else larva.confidence,
                *map(larva.probabilities.get, classes),
                larva.kind, larva.count, " ".join(larva.flags), model,
                text(larva.predicted), text(larva.label), larva.state,
                larva.width_px, larva.area_px, simulated,
            )
            for larva in shot.larvae
        ]  # fmt: skip

    def shot_row(self, shot: ScoredShot | Failure) -> Sequence[Any]:
        text = self.text
        if isinstance(shot, Failure):
            return (
                text(str(shot.path)),
                "failed",
                *[None] * (len(self.stages) + len(AFTER_STAGES)),
                text(shot.message),
            )
        counts, states = shot.stage_counts, Counter(larva.state for larva in shot.larvae)
        return (
            *(text(str(shot.path)), "ok", counts.total()),
            *(counts[stage] for stage in (*self.stages, UNKNOWN, "")),
            *(states[state] for state in STATE_COLUMNS.values()),
            *(text(getattr(shot.sample, name)) for name in SAMPLE_COLUMNS),
            *((shot.scale.mm_per_px, shot.scale.source) if shot.scale else (None, "")),
            *(text(shot.references), yes_or_no(shot.simulated), text(shot.model.name), shot.fingerprint),
            *(" ".join(shot.flags), text(shot.message)),
        )
