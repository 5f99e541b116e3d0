"""Checking a user's array before it becomes a cube."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import UsageError
from acquisition.storage import Shape

_LEAST_WAVELENGTH_NM = 100
_MAX_TYPICAL_REFLECTANCE = 2


@dataclass(frozen=True)
class CheckedArray:
    """A user's `(rows, columns, bands)` array, with what it says of itself."""

    values: NDArray[Any]
    wavelengths_nm: NDArray[np.float64]
    is_reflectance: bool
    simulated: bool
    mm_per_px: float | None

    @property
    def shape(self) -> Shape:
        rows, columns, bands = self.values.shape
        return rows, columns, bands


def checked_array(values: Any, wavelengths_nm: Any, mm_per_px: Any) -> CheckedArray:
    """Check the arguments of `Cube.from_array`, and raise `UsageError` if they cannot be a cube."""
    attributes = getattr(values, "attrs", {})
    mm_per_px = attributes.get("mm_per_px") if mm_per_px is None else mm_per_px
    if mm_per_px is not None and not (isinstance(mm_per_px, Real) and 0 < float(mm_per_px) < np.inf):
        raise UsageError(f"mm_per_px is {mm_per_px!r}. Give a number above 0.")
    if "wavelength" in getattr(values, "dims", ()):
        values = values.transpose(..., "wavelength")
        if wavelengths_nm is None and "wavelength" in values.coords:
            wavelengths_nm = values["wavelength"]
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iuf":
        values = np.ma.filled(values.astype(np.float32), np.nan)
    if wavelengths_nm is None:
        raise UsageError("The array has no wavelengths. Give one in nm for each band, as wavelengths_nm.")
    try:
        array = np.asarray(values)
        centres_nm = np.array(wavelengths_nm, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise UsageError(f"A cube and its wavelengths must be arrays of numbers ({error}).") from error
    if array.ndim != 3 or array.dtype.kind not in "iuf" or not array.size:
        raise UsageError(
            f"The array has the shape {array.shape} and the type {array.dtype}. "
            "Give numbers in the shape (rows, columns, bands)."
        )
    if len(centres_nm) != array.shape[2]:
        raise UsageError(
            f"The array has the shape {array.shape}, and there are {len(centres_nm)} wavelengths. "
            "Put the bands last, as np.moveaxis does, and give one wavelength for each."
        )
    if not (
        np.isfinite(centres_nm).all() and centres_nm.min() >= 0 and centres_nm.max() >= _LEAST_WAVELENGTH_NM
    ):
        raise UsageError(
            f"The wavelengths run from {centres_nm[0]:g} to {centres_nm[-1]:g}. Give them in nm."
        )
    return CheckedArray(
        array,
        centres_nm,
        is_reflectance=attributes.get("units") == "reflectance" or _looks_like_reflectance(array),
        simulated=bool(attributes.get("simulated")),
        mm_per_px=None if mm_per_px is None else float(mm_per_px),
    )


def _looks_like_reflectance(array: NDArray[Any]) -> bool:
    if array.dtype.kind != "f":
        return False
    sampled = array[tuple(slice(None, None, max(length // 30, 1)) for length in array.shape)]
    return bool(np.median(np.nan_to_num(sampled)) < _MAX_TYPICAL_REFLECTANCE)
