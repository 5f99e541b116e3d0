"""A cube in a notebook: to and from arrays and xarray, and shown as a picture."""

import base64
import html
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError, UsageError
from acquisition.storage import Shape

if TYPE_CHECKING:
    import xarray

COMPOSITE_NM = (630, 545, 470)
"""Shown as red, green and blue."""

_SHOWN_SIDE_PX = 640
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


def checked_array(values: Any, wavelengths_nm: Any) -> CheckedArray:
    """Check the arguments of `Cube.from_array`, and raise `UsageError` if they cannot be a cube."""
    attributes = getattr(values, "attrs", {})
    if "wavelength" in getattr(values, "dims", ()):
        values = values.transpose(..., "wavelength")
        if wavelengths_nm is None and "wavelength" in values.coords:
            wavelengths_nm = values["wavelength"]
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iuf":
        values = values.astype(np.float32).filled(np.nan)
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
        mm_per_px=attributes.get("mm_per_px"),
    )


def as_data_array(cube: Cube) -> "xarray.DataArray":
    """Read a whole cube into xarray. Without wavelengths, its last dimension is `band`."""
    try:
        import xarray
    except ImportError as error:
        raise HsiLabError("to_xarray() needs xarray. Install it with: pip install xarray") from error

    coordinates: dict[str, Any] = {"y": np.arange(cube.shape[0]), "x": np.arange(cube.shape[1])}
    band_dimension = "band"
    if cube.wavelengths_nm.size:
        band_dimension = "wavelength"
        coordinates["wavelength"] = ("wavelength", cube.wavelengths_nm, {"units": "nm"})
    if cube.bad_bands:
        coordinates["is_good"] = (band_dimension, np.isin(np.arange(cube.shape[2]), cube.good_bands))
    attributes = {
        "source": str(cube.path),
        "units": "reflectance" if cube.is_reflectance else None,
        "mm_per_px": cube.mm_per_px,
        "simulated": int(cube.simulated),  # NetCDF has no booleans
    }
    return xarray.DataArray(
        cube[...],
        coordinates,
        dims=("y", "x", band_dimension),
        name=cube.path.stem,
        attrs={name: value for name, value in attributes.items() if value},
    )


def composite(cube: Cube, side_px: int) -> tuple[Floats, str]:
    """Make a picture of a cube: in colour where it has the bands, else one band in grey.

    Returns
    -------
    picture
        `(rows, columns, 1 or 3)` from 0 to 1, as red, green and blue, and at most `side_px` a side.
    caption
        Which bands it shows.
    """
    bands = _shown_bands(cube)
    step = math.ceil(max(cube.shape[:2]) / side_px)
    planes = cube.window(bands, range(0, cube.shape[0], step), range(0, cube.shape[1], step))
    planes = np.nan_to_num(planes, posinf=0, neginf=0)
    if cube.is_photo:
        return np.dstack(list(planes)).clip(0, 1), "Photo"
    # Each band is stretched on its own, which makes the brightest thing in view white.
    stretched = planes / np.percentile(planes, 99.8, axis=(1, 2), keepdims=True).clip(1e-30)
    names = [
        f"{cube.wavelengths_nm[band]:.0f} nm" if cube.wavelengths_nm.size else f"Band {band}"
        for band in bands
    ]
    return np.dstack(list(np.sqrt(stretched.clip(0, 1)))), ", ".join(names)


def as_png(cube: Cube) -> bytes:
    """Draw a cube as a PNG file."""
    picture, _ = composite(cube, _SHOWN_SIDE_PX)
    return cv2.imencode(".png", np.rint(255 * picture[..., ::-1]).astype(np.uint8))[1].tobytes()


def as_html(cube: Cube) -> str:
    """Show a cube as a picture above its main facts."""
    facts = [cube.path.name, "{} rows × {} columns × {} bands".format(*cube.shape)]
    if cube.wavelengths_nm.size and cube.good_bands and not cube.is_photo:
        good_nm = cube.wavelengths_nm[cube.good_bands]
        facts.append(f"{good_nm.min():g}–{good_nm.max():g} nm")
    if cube.is_reflectance:
        facts.append("reflectance")
    if cube.mm_per_px:
        facts.append(f"{cube.mm_per_px:.4g} mm per pixel")
    if cube.simulated:
        facts.append("simulated")
    caption = "<br>".join(map(html.escape, [", ".join(facts), *cube.notes]))
    source = f"data:image/png;base64,{base64.b64encode(as_png(cube)).decode()}"
    return f'<figure><img src="{source}" alt="The cube"><figcaption>{caption}</figcaption></figure>'


def _shown_bands(cube: Cube) -> list[int]:
    if cube.is_photo:
        return list(range(cube.shape[2]))[::-1]
    try:
        return cube.band_indices(COMPOSITE_NM)
    except HsiLabError:
        good = cube.good_bands or [0]
        return [good[len(good) // 2]]


def _looks_like_reflectance(array: NDArray[Any]) -> bool:
    if array.dtype.kind != "f":
        return False
    sampled = array[tuple(slice(None, None, max(length // 30, 1)) for length in array.shape)]
    return bool(np.median(np.nan_to_num(sampled)) < _MAX_TYPICAL_REFLECTANCE)
