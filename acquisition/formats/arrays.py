"""Finding the cube among a container's named arrays, and its band axis, without guessing."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import MAX_BANDS, Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.formats.building import build_cube
from acquisition.formats.fields import (
    IGNORE_FIELD,
    MM_PER_PX_FIELD,
    OFFSETS_FIELD,
    SCALE_FACTOR_FIELD,
    Fields,
    field_name,
    is_empty,
    split_items,
)
from acquisition.formats.options import ReadOptions
from acquisition.formats.wavelengths import BAND_NAMES_FIELD, UNITS_FIELD
from acquisition.storage import Shape, Storage, viewed_storage

BAND_AXIS_FIELD = "band axis"
_WAVELENGTH_NAME = re.compile(
    r"(?:(?:band |cent(?:er|re|ral) ?|sensor )?wave?lengths?|waves?|wv?ls?|lambda|bands|band cent(?:er|re)s?)"
    r"(?: \(?(?P<unit>nm|um)\)?)?|(?P<other>wavenumber)s?"
)
_SYNONYMS = {"mm per px": MM_PER_PX_FIELD, "fillvalue": IGNORE_FIELD}
_MAX_UNPACKED_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Array:
    """A numeric array with three axes, not yet read. Apart from the bands, they are rows and then columns."""

    shape: Shape
    storage: Callable[[int], Storage]
    """Given which axis runs over the bands."""
    band_axis: int | None = None
    """Where the format itself says so."""

    @classmethod
    def viewed(cls, shape: Shape, view: Callable[[], NDArray[Any]], band_axis: int | None = None) -> Self:
        """Wrap a function that gives the whole array without copying it."""
        return cls(shape, lambda axis: viewed_storage(lambda: np.moveaxis(view(), axis, 0)), band_axis)

    @classmethod
    def mapped(
        cls, path: Path, offset_bytes: int, shape: Shape, dtype: np.dtype[Any], order: Literal["C", "F"] = "C"
    ) -> Self:
        """Map an array that lies in the file uncompressed and in one piece."""

        def view() -> NDArray[Any]:
            with reading(path, ValueError, OverflowError):
                return np.asarray(np.memmap(path, dtype, "r", offset_bytes, shape, order))

        return cls.viewed(shape, view)

    @classmethod
    def packed(cls, path: Path, shape: Shape, item_bytes: int, load: Callable[[], NDArray[Any]]) -> Self:
        """Wrap an array that is compressed as one stream, and so can only be unpacked whole."""

        @cache
        def view() -> NDArray[Any]:
            if shape[0] * shape[1] * shape[2] * item_bytes > _MAX_UNPACKED_BYTES:
                raise HsiLabError(
                    f"{path} unpacks to over 4 GB, the limit. Save it uncompressed, or as HDF5."
                )
            return load()

        return cls.viewed(shape, view)


def names_wavelengths(name: str) -> bool:
    """Tell whether an array or attribute of this name lists wavelengths. ENVI's "bands" counts them."""
    return name != "bands" and _WAVELENGTH_NAME.fullmatch(field_name(name)) is not None


def completed(described: Mapping[str, Any], fallback: dict[str, Any]) -> dict[str, Any]:
    """Add the fields that are still missing. A list of wavelengths keeps its own unit."""
    if any(map(names_wavelengths, described)):
        fallback = {name: value for name, value in fallback.items() if not name.startswith("wavelength")}
    return {**fallback, **described}


def is_cube_like(shape: tuple[int, ...] | None, dtype: np.dtype[Any]) -> bool:
    """Tell whether an array has three axes and holds real numbers."""
    return shape is not None and len(shape) == 3 and dtype.kind in "iuf"


def may_describe(shape: tuple[int, ...] | None) -> bool:
    """Tell whether an array is a single value or a short list, as a scale factor or the wavelengths are."""
    return (
        shape is not None and sum(length > 1 for length in shape) <= 1 and max(shape, default=1) <= MAX_BANDS
    )


def choose_array(path: Path, names: list[str], options: ReadOptions) -> str:
    """Name the only one of a file's cubes, or the one that the user named."""
    if not names:
        raise HsiLabError(f"{path} holds no numeric array with three axes. Give a file that holds a cube.")
    wanted = (options.dataset or "").strip("/")
    if wanted in names:
        return wanted
    if len(names) == 1 and not wanted:
        return names[0]
    cause = f"has no cube named '{wanted}'" if wanted else "holds several cubes"
    raise HsiLabError(f"{path} {cause}. Choose one of {', '.join(names[:8])} with --dataset.")


def cube_from_array(
    path: Path, format_name: str, array: Array, described: Mapping[str, Any], options: ReadOptions
) -> Cube:
    """Make a cube of an array in a container file.

    Parameters
    ----------
    described
        The file's attributes and small arrays, by names with `/` between levels. The unit of an array
        `NAME` is under `NAME/units`.
    """
    values: dict[str, Any] = {}
    wavelength_lists = {}
    for full_name, value in described.items():
        name = field_name(full_name.rpartition("/")[2])
        if _WAVELENGTH_NAME.fullmatch(name):
            wavelength_lists[full_name] = np.ravel(split_items(_plain(value)))
        elif not (full_name.endswith("/units") or is_empty(plain := _plain(value))):
            values[_SYNONYMS.get(name, name)] = plain
    if chosen := _choose_wavelengths(path, wavelength_lists, array.shape):
        listed = _plain(wavelength_lists[chosen])
        values["wavelength"] = listed if isinstance(listed, list) else [listed]
        if unit := _unit_of(chosen, described):
            values[UNITS_FIELD] = unit
    fields = Fields(path, values)
    if (factor := fields.positive("scale factor")) is not None:
        # NEON divides by 10000 where the CF conventions multiply by 0.0001.
        values.setdefault(SCALE_FACTOR_FIELD, round(max(factor, 1 / factor), 2))
    band_axis = _choose_band_axis(array, fields, options)
    check_shape(path, cube_shape(array.shape, band_axis))
    if offset := fields.number("add offset"):  # the CF conventions add it after scaling
        del values["add offset"]
        unscaled_offset = offset * (fields.positive(SCALE_FACTOR_FIELD) or 1)
        values[OFFSETS_FIELD] = [unscaled_offset] * array.shape[band_axis]
    return build_cube(fields, format_name, array.storage(band_axis), options)


def cube_shape(stored_shape: Shape, band_axis: int) -> Shape:
    """Reorder a stored shape as rows, columns and bands."""
    rows, columns = (length for axis, length in enumerate(stored_shape) if axis != band_axis)
    return rows, columns, stored_shape[band_axis]


def _plain(value: Any) -> Any:
    """Turn a value into Python's own text, numbers and lists, as an ENVI header would give."""
    items = [
        item.decode(errors="replace") if isinstance(item, bytes) else item
        for item in np.ravel(value).tolist()
    ]
    return items[0] if len(items) == 1 else items


def _choose_wavelengths(path: Path, lists: Mapping[str, NDArray[Any]], shape: Shape) -> str | None:
    """Name the list that holds the cube's wavelengths."""
    # A single value named "bands" is their number.
    lists = {
        name: values
        for name, values in lists.items()
        if values.dtype.kind in "iufSU"
        and (values.size > 1 or (values.size == 1 and 1 in shape and "bands" not in name.casefold()))
    }
    fitting = {name: values for name, values in lists.items() if values.size in shape} or lists
    for second_choice in ("bands", "wavenumber"):  # beside another list, "bands" holds numbers or names
        fitting = {
            name: values for name, values in fitting.items() if second_choice not in name.casefold()
        } or fitting
    first = next(iter(fitting), None)
    if first is not None and not all(np.array_equal(fitting[first], values) for values in fitting.values()):
        raise HsiLabError(
            f"{path} holds different wavelength lists ({', '.join(fitting)}). "
            "Save the cube with only its own."
        )
    return first


def _unit_of(list_name: str, described: Mapping[str, Any]) -> str:
    match = _WAVELENGTH_NAME.fullmatch(field_name(list_name.rpartition("/")[2]))
    in_name = match and (match["unit"] or match["other"])
    return str(in_name or _plain(described.get(f"{list_name}/units", "")))


def _choose_band_axis(array: Array, fields: Fields, options: ReadOptions) -> int:
    if options.band_axis is not None:
        return options.band_axis
    if fields.text(BAND_AXIS_FIELD) in ("0", "1", "2"):
        return int(fields.text(BAND_AXIS_FIELD))
    if array.band_axis is not None:
        return array.band_axis
    described = f"{fields.path} is {'×'.join(map(str, array.shape))}"
    listed = fields.values.get("wavelength")
    if listed is None and options.wavelengths is None:
        listed = fields.values.get(BAND_NAMES_FIELD)
    if listed is not None:
        count = np.size(listed)
        axes = [axis for axis, length in enumerate(array.shape) if length == count]
        if not axes:
            raise HsiLabError(f"{described} but lists {count} wavelengths. Save one per band.")
    elif options.wavelengths is None:
        raise HsiLabError(
            f"{described} and gives no wavelengths. "
            "Give them with --wavelengths (for an S185 export, --wavelengths s185)."
        )
    else:
        axes = [axis for axis, length in enumerate(array.shape) if options.fits(length)]
        if not axes:
            raise HsiLabError(f"{described}, which --wavelengths does not fit. Give one per band.")
    if len(axes) > 1:
        raise HsiLabError(
            f"{described}, and more than one axis could be the bands. Say which with --band-axis (0, 1 or 2)."
        )
    return axes[0]
