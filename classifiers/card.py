"""A model's description, `model.json`: all that scoring must know to feed it as it was trained."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from acquisition.errors import HsiLabError, reading
from classifiers.species import Species, default_species

CARD_FILE = "model.json"
FORMAT_VERSION = 3
PUBLISHED_BANDS_NM = (506.0, 538.0)
PHOTO_BANDS_NM = (610.0, 540.0, 465.0)
"""Nominal: a photo's red, green and blue."""
ANY_LENGTH_MM = (0.0, 1000.0)
_MOST_LENGTH_SPREAD = 100
_MAX_SIDE_PX, _MAX_SIDE_MM = 4096, 1000


@dataclass(frozen=True, kw_only=True)
class Window:
    """A crop centred on a larva, at a known scale and with values relative to the paper.

    Without a scale, it is the entire picture, resized.
    """

    width_px: int
    height_px: int
    mm_per_px: float | None = None
    aligned: bool = False
    """Whether the larva's long axis is turned to the crop's width."""
    enlargement: float = 0.0
    """From 0, which gives every larva `mm_per_px`, to 1, which enlarges each until it fills the crop."""
    full_size_mm: tuple[float, float] = (1.0, 1.0)
    """The length and the width that fill the crop at `mm_per_px`."""

    def mm_per_px_for(self, length_mm: float, width_mm: float) -> float:
        """Give the scale of a larva's crop. An enlarged one always shows the larva's whole width."""
        assert self.mm_per_px is not None
        if not self.enlargement:
            return self.mm_per_px
        full_length_mm, full_width_mm = self.full_size_mm
        by_length = math.pow(min(length_mm / full_length_mm, 1), self.enlargement)
        return self.mm_per_px * max(by_length, width_mm / full_width_mm)

    @property
    def whole(self) -> bool:
        return self.mm_per_px is None

    @property
    def is_possible(self) -> bool:
        """Whether cutting it would take a sane amount of memory."""
        sides_px = (self.width_px, self.height_px)
        return (
            all(isinstance(side, int) and 0 < side <= _MAX_SIDE_PX for side in sides_px)
            and (self.mm_per_px is None or 0 < self.mm_per_px * max(sides_px) <= _MAX_SIDE_MM)
            and 0 <= self.enlargement <= 1
            and [0 < size_mm <= _MAX_SIDE_MM for size_mm in self.full_size_mm] == [True, True]
        )


@dataclass(frozen=True)
class Rejection:
    """The distances beyond which an object, or a whole tray, is unlike the training specimens."""

    unfamiliar: float
    new_tray: float = 0.0
    """For the median of a tray's objects; 0 for no such limit."""


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    """What a model takes and gives, and where it came from."""

    name: str
    architecture: str
    species: Species = field(default_factory=default_species)
    other_species: tuple[Species, ...] = ()
    """Those that a model of a mixed infestation also tells, in classes such as ``Pteroma pendula S2``."""
    classes: tuple[str, ...]
    mean_lengths_mm: tuple[float, ...]
    """Empty for a model of whole pictures, which measures nothing."""
    length_spread: float = 0.0
    """The standard deviation of log length within a class. With 0, the network alone decides."""
    bands_nm: tuple[float, ...] = PUBLISHED_BANDS_NM
    photos: bool = False
    """Whether its crops come from photos rather than cubes."""
    window: Window | None = None
    """None for a model that needs no crops."""
    normalisation: dict[str, float] = field(default_factory=dict)
    """The mean and spread that the network itself takes out of a tray's crops."""
    length_range_mm: tuple[float, float] = ANY_LENGTH_MM
    """Larvae outside it are of stages that the model has never seen."""
    min_confidence: float = 0.5
    rejection: Rejection | None = None
    simulated: bool = False
    """Whether any training shot was simulated."""
    digest: str = ""
    """Of the network file, which it also names."""
    int8_digest: str = ""
    """Of its faster copy, if that answers alike."""
    training: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    training_shots: tuple[str, ...] = ()
    """Fingerprints, so that an evaluation can leave these shots out."""

    @property
    def all_species(self) -> tuple[Species, ...]:
        """The candidates for `classifiers.species.identify`."""
        return (self.species, *self.other_species)

    @property
    def has_only_stages(self) -> bool:
        """Whether every class is a stage of its main species."""
        return set(self.classes) <= set(self.species.stage_names)

    @property
    def crop_bands_nm(self) -> tuple[float, ...]:
        """The bands to crop; none for a model that goes by length alone."""
        return self.bands_nm if self.window else ()

    @property
    def whole(self) -> bool:
        """Whether each file is one specimen."""
        return self.window is not None and self.window.whole

    def takes(self, *, photo: bool) -> bool:
        """Tell whether the model can score a photo, or else a cube."""
        return self.window is None or self.photos == photo

    @property
    def network_digests(self) -> list[str]:
        return [self.digest, self.int8_digest] if self.int8_digest else [self.digest]

    def to_json(self) -> str:
        content = {"format_version": FORMAT_VERSION} | asdict(self)
        content["species"] = self.species.to_dict()
        content["other_species"] = [species.to_dict() for species in self.other_species]
        return json.dumps(content, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        del stored["format_version"]
        values = _with_tuples(stored)
        values["window"] = stored["window"] and Window(**_with_tuples(stored["window"]))
        limits = stored.get("rejection")
        values["rejection"] = limits and Rejection(limits["unfamiliar"], limits.get("new_tray", 0.0))
        if "species" in stored:
            values["species"] = Species.from_dict(stored["species"])
        values["other_species"] = tuple(map(Species.from_dict, stored.get("other_species", ())))
        return cls(**values)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and check a network's card."""
        with reading(path):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        try:
            if json.loads(text)["format_version"] > FORMAT_VERSION:
                raise HsiLabError(
                    f"{path} was written by a newer hsi-lab. Upgrade hsi-lab to use this model."
                )
            card = cls.from_json(text)
            card._check()
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
            raise HsiLabError(
                f"{path} is not a valid model description ({error}). Correct it, or copy the model again."
            ) from error
        return card

    def _check(self) -> None:
        kinds = {"name": str, "classes": tuple, "photos": bool, "simulated": bool, "validation": dict}
        for name, kind in (kinds | {"training": dict, "training_shots": tuple}).items():
            if not isinstance(getattr(self, name), kind):
                raise ValueError(f"its {name} cannot be {json.dumps(getattr(self, name))[:40]}")
        if len({name for name in self.classes if name and isinstance(name, str)}) < len(self.classes):
            raise ValueError("its classes are not distinct names")
        if not isinstance(self.min_confidence, int | float) or not 0 <= self.min_confidence <= 1:
            raise ValueError("its min_confidence must be a number from 0 to 1, with no quotes")
        if not self.window or not all(map(str.isalnum, self.network_digests)):
            raise ValueError("it names no window or no network")
        shortest_mm, longest_mm = self.length_range_mm
        sizes = (longest_mm - shortest_mm, *self.bands_nm, *self.mean_lengths_mm)
        if not (self.bands_nm and all(0 < size < math.inf for size in sizes)):
            raise ValueError("a length or wavelength is out of range")
        if not self.window.is_possible:
            raise ValueError("its window is out of range")
        if self.rejection and not (self.rejection.unfamiliar > 0 and self.rejection.new_tray >= 0):
            raise ValueError("its rejection distance must be above 0")
        if not 0 <= self.length_spread < _MOST_LENGTH_SPREAD or (self.whole and self.length_spread):
            raise ValueError("its length_spread is out of range")
        if not self.whole and len(self.classes) != len(self.mean_lengths_mm):
            raise ValueError("its classes and their lengths differ in number")


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()}
