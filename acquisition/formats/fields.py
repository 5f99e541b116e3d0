"""A file's descriptive fields. Every format gives them under their ENVI names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError

FORMAT_VERSION = 1
VERSION_FIELD = "hsi lab format version"
SCALE_FACTOR_FIELD = "reflectance scale factor"
MM_PER_PX_FIELD = "mm per pixel"
SIMULATED_FIELD = "simulated"
PHOTO_FIELD = "photo"
CAMERA_FIELD = "camera serial"
CAMERA_MODEL_FIELD = "sensor type"
TIME_FIELD = "acquisition time"
EXPOSURE_FIELD = "exposure ms"
BAND_EXPOSURES_FIELD = "band exposures ms"
BLACK_LEVEL_FIELD = "sensor black level"
COMMENTS_FIELD = "header comments"
IGNORE_FIELD = "data ignore value"
GAINS_FIELD = "data gain values"
OFFSETS_FIELD = "data offset values"

_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_LIST_OF_NUMBERS = re.compile(rf"[\s\[({{]*{_NUMBER}(?:[\s,;]+{_NUMBER})+[\s,;\])}}]*")


@dataclass(frozen=True)
class Fields:
    """A file's fields, with checked access that names the file and the field in its errors."""

    path: Path
    values: Mapping[str, Any]
    notes: list[str] = field(default_factory=list)

    def invalid(self, name: str, expected: str) -> HsiLabError:
        """Make the error for a field that is not what it must be."""
        shown = str(self.values[name])[:60].replace("\n", " ")
        return HsiLabError(f"{self.path} gives '{name}' as '{shown}'. It must be {expected}; correct it.")

    def text(self, name: str) -> str:
        """Read a field in lower case; empty if it is absent."""
        return str(self.values.get(name, "")).strip().casefold()

    def is_set(self, name: str) -> bool:
        """Tell whether a field says yes."""
        return self.text(name) in ("true", "yes", "1", "1.0")

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Read a field that is present as a flat array."""
        try:
            return np.array(split_items(self.values[name]), dtype=np.float64).ravel()
        except (TypeError, ValueError) as error:
            raise self.invalid(name, "in numbers, with a point for decimals") from error

    def number(self, name: str) -> float | None:
        """Read one number; None if the field is absent."""
        if name not in self.values:
            return None
        numbers = self.numbers(name)
        if numbers.size != 1:
            raise self.invalid(name, "one number")
        return float(numbers[0])

    def positive(self, name: str) -> float | None:
        """Read one number above 0; None if the field is absent."""
        number = self.number(name)
        if number is not None and not 1e-12 < number < 1e12:
            raise self.invalid(name, "a number above 0")
        return number

    def per_band(self, name: str, band_count: int) -> NDArray[np.float64] | None:
        """Read one finite number for each band; None if the field is absent."""
        if name not in self.values:
            return None
        numbers = self.numbers(name)
        if numbers.size != band_count:
            raise HsiLabError(
                f"{self.path} has {band_count} bands but {numbers.size} values for '{name}'. "
                "Give one value per band."
            )
        if not (np.abs(numbers) < 1e12).all():
            raise self.invalid(name, "in finite numbers")
        return numbers


def field_name(name: str) -> str:
    """Spell a name as ENVI does: ``Data_Ignore_Value`` becomes ``data ignore value``."""
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def split_items(value: Any) -> Any:
    """Split numbers that were written as one text, such as ``"[506, 538]"``. Anything else stays as it is."""
    items = np.ravel(value)
    if items.size == 1 and isinstance(text := items[0], str) and _LIST_OF_NUMBERS.fullmatch(text):
        return re.findall(_NUMBER, text)
    return value


def is_empty(value: Any) -> bool:
    """Tell whether a field was left blank, which means the same as leaving it out."""
    return str(value).strip().casefold() in ("", "[]", "()", "none", "n/a")
