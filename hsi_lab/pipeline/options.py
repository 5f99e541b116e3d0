"""What a user can say about all the shots of a run. Every command that reads shots takes these options."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self, TypedDict, Unpack

from acquisition.errors import UsageError
from acquisition.formats.options import ReadOptions
from calibration.scale import check_mm_per_px
from hsi_lab.base.paths import AnyPath, path_list

WHOLE_FRAME = (0, 0, 2**24 - 1, 2**24 - 1)
"""The region that ``"all"`` stands for."""


class CubeOptions(TypedDict, total=False):
    """How to read a file.

    Attributes
    ----------
    white, dark
        References that turn counts into reflectance: a file, or several to average.
    panel
        The white panel's reflectance: a figure, or a file of wavelengths and reflectances.
    wavelengths, dataset, band_axis
        Answers for a file that leaves these open; its error says which one is needed.
    """

    white: AnyPath | Sequence[AnyPath] | None
    dark: AnyPath | Sequence[AnyPath] | None
    panel: AnyPath | float | None
    wavelengths: str | Sequence[float] | None
    dataset: str | None
    band_axis: int | None


class ShotOptions(CubeOptions, total=False):
    """How to read a shot of a tray.

    Attributes
    ----------
    mm_per_px
        The scale, which overrides every other.
    region
        Count only larvae centred in ``(left, top, right, bottom)``, in pixels. A shot keeps its region
        when it is scored again, until another is given, or ``"all"``.
    """

    mm_per_px: float | None
    region: str | Sequence[int] | None


@dataclass(frozen=True, kw_only=True)
class Settings(ReadOptions):
    """`ShotOptions`, checked and in plain values, as they are stored with each result."""

    white: tuple[str, ...] = ()
    dark: tuple[str, ...] = ()
    panel: str | None = None
    mm_per_px: float | None = None
    region: tuple[int, ...] | None = None

    @classmethod
    def of(cls, **options: Unpack[ShotOptions]) -> Self:
        """Check a caller's options, and raise `UsageError` for one that is unknown or of the wrong type."""
        names = [each.name for each in fields(cls)]
        given: dict[str, Any] = {}
        for name, value in options.items():
            if name not in names:
                raise UsageError(
                    f"There is no option '{name}'. Those for reading shots are {', '.join(names)}."
                )
            if value is not None:
                try:
                    given[name] = _plain(name, value)
                except (TypeError, ValueError) as error:
                    raise UsageError(f"{name} cannot be {value!r:.60}. See its description.") from error
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """Return the options that were given, which `of` takes back."""
        return {name: value for name, value in asdict(self).items() if value not in (None, ())}


def _plain(name: str, value: Any) -> Any:
    match name:
        case "white" | "dark":
            return tuple(map(os.path.abspath, path_list(value, name)))
        case "panel":
            return os.path.abspath(value) if os.path.isfile(str(value)) else str(value)
        case "wavelengths" if isinstance(value, str | os.PathLike):
            return os.path.abspath(value) if str(value).casefold().endswith(".xml") else str(value)
        case "wavelengths":
            return tuple(map(float, value))
        case "mm_per_px":
            return check_mm_per_px(float(value))
        case "region":
            return parse_region(value)
    return value


def parse_region(given: str | Sequence[int]) -> tuple[int, ...]:
    """Return a region as ``(left, top, right, bottom)``, from those numbers or from their text."""
    if isinstance(given, str) and given.strip().casefold() == "all":
        return WHOLE_FRAME
    try:
        left, top, right, bottom = map(int, given.split(",") if isinstance(given, str) else given)
        if 0 <= left < right < 2**24 and 0 <= top < bottom < 2**24:
            return left, top, right, bottom
    except ValueError:
        pass
    raise UsageError(
        f"--region is {given}. Give LEFT,TOP,RIGHT,BOTTOM in pixels, such as 100,50,900,950, or all."
    )
