"""What `finder.json` says of a finder."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self


@dataclass(frozen=True, kw_only=True)
class FinderErrors:
    """A finder's hits and errors on labelled pictures, as numbers of specimens."""

    found: int
    false: int
    missed: int

    @property
    def precision(self) -> float:
        """The share of its finds that are specimens."""
        return self.found / max(self.found + self.false, 1)

    @property
    def recall(self) -> float:
        """The share of the specimens that it found."""
        return self.found / max(self.found + self.missed, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.found / max(2 * self.found + self.false + self.missed, 1)


@dataclass(frozen=True, kw_only=True)
class TaughtSize:
    """The usual specimen and picture of a finder's teaching, each as the square root of its area."""

    _MOST_ZOOM: ClassVar[float] = 3.0

    specimen_px: float
    specimen_mm: float | None
    picture_px: float
    working_px: float = 12.0
    """The size that the usual specimen is given for the network. Format 1 did not store it."""

    def zoom_for(self, mm_per_px: float | None) -> float:
        """Give the factor by which a picture is resized for the network."""
        size_px = self.specimen_mm / mm_per_px if self.specimen_mm and mm_per_px else self.specimen_px
        return min(self.working_px / size_px, self._MOST_ZOOM)


@dataclass(frozen=True, kw_only=True)
class FinderCard:
    """The contents of `finder.json`.

    Attributes
    ----------
    digest
        Of the ONNX file.
    judge_digest
        Of the network that gives a second opinion on each find, if it has one.
    threshold
        The least chance at which an object counts.
    size
        What it was taught on. The shipped finder has none, and works at any size.
    bands_nm
        The bands of a cube that it finds in; empty for the usual ones, and for photos.
    errors
        How it did on pictures that were held out from its teaching.
    training
        How it was made.
    """

    name: str
    digest: str
    judge_digest: str = ""
    threshold: float = 0.5
    size: TaughtSize | None = None
    bands_nm: tuple[float, ...] = ()
    errors: FinderErrors | None = None
    training: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """Rebuild a card from the plain values of its JSON."""
        size, errors = fields.get("size"), fields.get("errors")
        rebuilt: dict[str, Any] = {
            "threshold": float(fields["threshold"]),
            "size": size and TaughtSize(**size),
            "bands_nm": tuple(map(float, fields.get("bands_nm", ()))),
            "errors": errors and FinderErrors(**errors),
        }
        return cls(**fields | rebuilt)
