"""What a user can say about all the shots of a run. Every command that reads shots takes these options."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self, TypedDict, Unpack

from acquisition.errors import UsageError
from acquisition.formats.options import ReadOptions
from calibration.scale import check_mm_per_px
from hsi_lab.base.paths import AnyPath, path_list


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
        Count only larvae centred in ``(left, top, right, bottom)``, in pixels.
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
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name in ("white", "dark"):
            given[name] = tuple(map(os.path.abspath, path_list(given.get(name, ()))))
        if "panel" in given:
            panel = str(given["panel"])
            given["panel"] = os.path.abspath(panel) if os.path.isfile(panel) else panel
        if not isinstance(given.get("wavelengths", ""), str):
            given["wavelengths"] = tuple(map(float, given["wavelengths"]))
        if "mm_per_px" in given:
            given["mm_per_px"] = check_mm_per_px(float(given["mm_per_px"]))
        if "region" in given:
            given["region"] = _region(given["region"])
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """The options that were given, which `of` takes back."""
        return {name: value for name, value in asdict(self).items() if value not in (None, ())}


def _region(given: str | Sequence[int]) -> tuple[int, ...]:
    try:
        left, top, right, bottom = map(int, given.split(",") if isinstance(given, str) else given)
        if 0 <= left < right < 2**24 and 0 <= top < bottom < 2**24:
            return left, top, right, bottom
    except ValueError:
        pass
    raise UsageError(f"--region is {given}. Give LEFT,TOP,RIGHT,BOTTOM in pixels, such as 100,50,900,950.")
