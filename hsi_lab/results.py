"""What scoring finds: the records that the API returns and the workspace stores."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from classifiers.card import ModelCard
from hsi_lab.finding.specimen import Kind, Outline


@dataclass(frozen=True, slots=True, kw_only=True)
class Larva:
    """A row of `larvae.csv`: one larva, or a clump of them."""

    number: int
    x_px: float
    y_px: float
    length_px: float
    width_px: float
    area_px: float
    length_mm: float | None
    stage: str
    """A class, ``"unknown"``, or empty where staging was not tried."""
    confidence: float | None
    probabilities: dict[str, float]
    kind: Kind
    count: int
    flags: tuple[str, ...]
    outline: Outline = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredShot:
    """A shot in which a tray was seen."""

    path: Path
    fingerprint: str
    simulated: bool
    model: ModelCard = field(repr=False)
    mm_per_px: float | None
    scale_source: str
    white: Path | None
    dark: Path | None
    larvae: list[Larva]
    message: str

    @property
    def count(self) -> int:
        """Larvae on the tray, with each clump's estimate."""
        return sum(larva.count for larva in self.larvae)

    @property
    def stage_counts(self) -> Counter[str]:
        """Larvae per stage; those not staged are under the empty string."""
        counts: Counter[str] = Counter()
        for larva in self.larvae:
            counts[larva.stage] += larva.count
        return counts


@dataclass(frozen=True, slots=True)
class Failure:
    """A file that gave no count, and why."""

    path: Path
    message: str
