"""The columns and rows of the two tables, whatever format they are written in."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from acquisition.errors import UsageError
from acquisition.scan import natural_order
from classifiers.card import ModelCard
from classifiers.model import UNKNOWN
from classifiers.species import Species
from hsi_lab.base.paths import as_unicode
from hsi_lab.documents.cells import yes_or_no
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.pipeline.shot_columns import (
    AFTER_PROBABILITIES,
    AFTER_STAGES,
    BEFORE_PROBABILITIES,
    BEFORE_STAGES,
    SAMPLE_COLUMNS,
    STATE_COLUMNS,
)

if TYPE_CHECKING:
    import pandas as pd

TableName: TypeAlias = Literal["larvae", "shots"]


@dataclass(frozen=True)
class Columns:
    """Makes the rows of both tables. `text` is applied to everything that a user may have typed."""

    classes: Sequence[str]
    """Those of every model with results here."""
    stages: Sequence[str]
    """The classes, and any other stage that a person gave."""
    text: Callable[[str], str] = as_unicode
    metadata: Sequence[str] = ()
    """The names of the shots' free metadata."""

    @classmethod
    def of(
        cls,
        models: Sequence[ModelCard],
        labels: Iterable[str] = (),
        species: Species | None = None,
        text: Callable[[str], str] = as_unicode,
        metadata: Sequence[str] = (),
    ) -> Self:
        """Return the columns for some models' results and people's labels, in the order of the stages."""
        species = species or models[0].species
        order = {name: index for index, name in enumerate(species.stage_names)}

        def in_order(names: Iterable[str]) -> list[str]:
            return sorted(names, key=lambda name: (order.get(name, len(order)), natural_order(name)))

        classes = {name for card in models for name in card.classes} or set(species.lengths_mm)
        return cls(in_order(classes), in_order(classes | set(labels) - {UNKNOWN}), text, metadata)

    def records(self, table: TableName, shots: Iterable[ScoredShot | Failure]) -> list[dict[str, Any]]:
        """Return a table's rows for these shots, each by its columns' names."""
        names = self._names(table)
        return [dict(zip(names, row, strict=True)) for row in self._rows(table, shots)]

    def dataframe(self, table: TableName, shots: Iterable[ScoredShot | Failure]) -> "pd.DataFrame":
        """Return a table's rows for these shots. A number that is missing is NaN."""
        import pandas as pd

        frame = pd.DataFrame(self._rows(table, shots), columns=self._names(table))
        numbers = [name for name in frame if frame[name].dtype == object and frame[name].isna().all()]
        typed: pd.DataFrame = frame.astype(dict.fromkeys(numbers, float)) if len(frame) else frame
        return typed

    def _names(self, table: TableName) -> list[str]:
        if table not in ("larvae", "shots"):
            raise UsageError(f"There is no table '{table}'. Give larvae or shots.")
        return self.larva_names if table == "larvae" else self.shot_names

    def _rows(self, table: TableName, shots: Iterable[ScoredShot | Failure]) -> Iterator[Sequence[Any]]:
        for shot in shots:
            yield from self.larva_rows(shot) if table == "larvae" else [self.shot_row(shot)]

    @property
    def larva_names(self) -> list[str]:
        """The header of `larvae.csv`."""
        probabilities = (f"p_{name}" for name in self.classes)
        return [*BEFORE_PROBABILITIES, *probabilities, *AFTER_PROBABILITIES, *map(self.text, self.metadata)]

    @property
    def shot_names(self) -> list[str]:
        """The header of `shots.csv`."""
        return [*BEFORE_STAGES, *map(self.text, self.stages), *AFTER_STAGES, *map(self.text, self.metadata)]

    def larva_rows(self, shot: ScoredShot | Failure) -> list[Sequence[Any]]:
        """Return a shot's rows of `larvae.csv`. A failure has none."""
        if isinstance(shot, Failure):
            return []
        text, classes = self.text, self.classes
        path = text(str(shot.path))
        model = text(shot.model.name)
        simulated = yes_or_no(shot.simulated)
        metadata = self._metadata_of(shot)
        return [
            (
                path, larva.number, larva.x_px, larva.y_px, larva.length_px, larva.length_mm,
                text(larva.stage), None if larva.label else larva.confidence,
                *map(larva.probabilities.get, classes),
                larva.kind, larva.count, " ".join(larva.flags), model,
                text(larva.predicted), text(larva.label), larva.state,
                larva.width_px, larva.area_px, simulated, *metadata,
            )
            for larva in shot.larvae
        ]  # fmt: skip

    def shot_row(self, shot: ScoredShot | Failure) -> Sequence[Any]:
        """Return a shot's row of `shots.csv`, or a failure's."""
        text = self.text
        if isinstance(shot, Failure):
            return (
                text(str(shot.path)),
                "failed",
                *[None] * (len(self.stages) + len(AFTER_STAGES)),
                text(shot.message),
                *[None] * len(self.metadata),
            )
        counts, states = shot.stage_counts, Counter(larva.state for larva in shot.larvae)
        return (
            *(text(str(shot.path)), "ok", counts.total()),
            *(counts[stage] for stage in (*self.stages, UNKNOWN, "")),
            *(states[state] for state in STATE_COLUMNS.values()),
            *(text(getattr(shot.sample, name)) for name in SAMPLE_COLUMNS),
            *(shot.position or (None, None)),
            *((shot.scale.mm_per_px, shot.scale.source) if shot.scale else (None, "")),
            *(text(shot.references), yes_or_no(shot.simulated), text(shot.model.name), text(shot.finder)),
            *(shot.fingerprint, " ".join(shot.flags), text(shot.message)),
            *self._metadata_of(shot),
        )

    def _metadata_of(self, shot: ScoredShot) -> list[str]:
        return [self.text(shot.metadata.get(name, "")) for name in self.metadata]
