"""What scoring finds: the records that the API returns and the workspace stores."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import cv2
import numpy as np

from calibration.scale import Scale
from calibration.stored import Setup
from classifiers.card import ModelCard
from hsi_lab.finding.specimen import Kind, Outline, Specimen, measure

State: TypeAlias = Literal["", "alive", "dead", "pupa", "empty_case", "debris"]
"""Empty until it is assessed. Stillness alone never makes a larva dead."""

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels. The right and bottom edges are outside it."""

DETAILS_CONFLICT = "details_conflict"
"""The flag of a shot whose sources of details disagree."""

_OUTLINE_TOLERANCE_PX = 0.5
_SUBPIXELS = 8  # `measure` takes whole numbers


@dataclass(slots=True)
class Larva:
    """A row of `larvae.csv`: a larva, a clump of them, or another object that does not count."""

    number: int
    """Its number in the picture, from 1."""
    x_px: float
    """The column of its centre."""
    y_px: float
    """The row of its centre."""
    length_px: float | None
    width_px: float | None
    area_px: float | None
    length_mm: float | None
    """None where the shot has no scale."""
    kind: Kind
    """``larva``, ``clump`` or ``other``."""
    count: int
    """What it adds to the count: 1, a clump's estimate, or 0."""
    flags: tuple[str, ...]
    outline: Outline = field(repr=False, compare=False)
    """`(points, 2)` pixels, as `(x, y)`."""
    predicted: str = ""
    """The model's stage: a class, ``"unknown"``, or empty where staging was not tried."""
    confidence: float | None = None
    """The probability of the likeliest class, from 0 to 1."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """By class."""
    label: str = ""
    """The stage that a person gave or confirmed."""
    state: State = ""
    """``alive``, ``dead``, ``pupa``, ``empty_case`` or ``debris``; empty until it is assessed."""

    @property
    def stage(self) -> str:
        """The stage that counts: a person's label, else the model's."""
        return self.label or self.predicted

    @property
    def is_set_aside(self) -> bool:
        """Whether it is marked as something that a census does not count."""
        return self.state not in ("", "alive")

    @property
    def what_else(self) -> str:
        """What it is instead of a live larva, by a person's mark or the model; empty if it is one."""
        if self.is_set_aside:
            return self.state
        return "other" if self.kind == "other" else ""

    @classmethod
    def of(cls, number: int, specimen: Specimen, scale: Scale | None) -> Self:
        """Return a measured specimen as a larva that is not yet staged."""
        return cls(
            number,
            round(specimen.x_px, 1),
            round(specimen.y_px, 1),
            round(specimen.length_px, 1) or None,
            round(specimen.width_px, 1) or None,
            round(specimen.area_px, 1) or None,
            round(length_mm(specimen, scale), 2) if scale else None,
            specimen.kind,
            specimen.count,
            specimen.flags,
            cv2.approxPolyDP(specimen.outline, _OUTLINE_TOLERANCE_PX, closed=True)[:, 0].astype(np.int32),
        )

    def specimen(self) -> Specimen | None:
        """Return the shape to crop; None for a whole picture, or a larva that a person added as a point."""
        measured = measure(self.outline) if self.length_px else None
        return measured and replace(measured, kind=self.kind, count=self.count, flags=self.flags)


def now() -> str:
    """Return the present time as records give it: ISO 8601, in UTC."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def length_mm(specimen: Specimen, scale: Scale) -> float:
    """Return a specimen's length, corrected for perspective where the scale knows it."""
    stretch = 1.0
    if scale.homography is not None:
        seen, flat = (
            measure(np.rint(_SUBPIXELS * (points - points[0]) + 2**12).astype(np.int32))
            for points in (specimen.outline, scale.flatten(specimen.outline))
        )
        stretch = flat.length_px / seen.length_px if seen and flat else 1.0
    return specimen.length_px * stretch * scale.mm_per_px


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """Where a tray's larvae were collected, and by whom. All are text, so that block 007 stays 007."""

    estate: str = ""
    block: str = ""
    row: str = ""
    palm: str = ""
    frond: str = ""
    date: str = ""
    operator: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredShot:
    """A shot in which a tray was seen, with all that its result can be traced to."""

    path: Path
    fingerprint: str
    """A hash of its content, which does not depend on its file's name."""
    setup: Setup
    """The camera, frame size and time that a stored calibration must match."""
    size_px: tuple[int, int]
    """The rows and columns that positions refer to."""
    simulated: bool
    is_photo: bool
    model: ModelCard = field(repr=False)
    scale: Scale | None
    """None where it is not known."""
    references: str
    """Their files, or ``calibration N``; empty where the paper served as the white."""
    settings: dict[str, Any]
    """The options that it was scored with."""
    scored_at: str
    product_version: str
    flags: tuple[str, ...]
    message: str
    larvae: list[Larva]
    """Every object, those that do not count too."""
    finder: str = ""
    """The identity of the finder that found them; empty for a result of the first release."""
    sample: Sample = Sample()
    """The details that count: each as in `entered_sample`, else as in `read_sample`."""
    entered_sample: Sample = Sample()
    """The details that a person gave."""
    read_sample: Sample = Sample()
    """The details that the picture gave, by its code, its EXIF tags or its folders."""
    position: tuple[float, float] | None = None
    """The latitude and longitude that the picture gave, in degrees."""
    metadata: dict[str, str] = field(default_factory=dict)
    """Anything else that a person said of it, such as its diet or replicate."""
    checked_regions: tuple[Box, ...] = ()
    """Where a person has checked every object."""
    tray: str = ""
    """The fingerprint that retakes and bursts of one tray share."""
    counted: bool = True
    """False once a retake, or another frame of its burst, stands for it."""

    @property
    def count(self) -> int:
        """Larvae on the tray, with each clump's estimate, and without those marked as dead or other."""
        return sum(larva.count for larva in self.larvae)

    @property
    def is_checked(self) -> bool:
        """Whether a person has checked every object of the whole shot."""
        return (0, 0, self.size_px[1], self.size_px[0]) in self.checked_regions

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
