"""Finding the cube among a container's named arrays, and its band axis, without guessing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.cube import Shape
from acquisition.errors import HsiLabError
from acquisition.formats.fields import field_name
from acquisition.formats.options import ReadOptions

_WAVELENGTH_NAMES = {
    *("wavelength", "wavelengths", "wavlength", "wl", "wvl", "lambda", "bands", "band centers"),
    *("wavelength nm", "wavelengths nm", "wavelength um", "wavelengths um"),
}


def names_wavelengths(name: str) -> bool:
    """Whether an array or attribute of this name, at any depth, would hold the band centres."""
    return field_name(name.rpartition("/")[2]) in _WAVELENGTH_NAMES


def choose_array(path: Path, shapes: Mapping[str, tuple[int, ...]], options: ReadOptions) -> str:
    """The name of the cube among numeric arrays of the given shapes."""
    cubes = [name for name, shape in shapes.items() if len(shape) == 3]
    if not cubes:
        raise HsiLabError(f"{path} holds no numeric array with three axes. Give a file that holds a cube.")
    wanted = (options.dataset or "").strip("/")
    if wanted in cubes:
        return wanted
    if len(cubes) == 1 and not wanted:
        return cubes[0]
    cause = f"has no cube named '{wanted}'" if wanted else "holds several cubes"
    raise HsiLabError(f"{path} {cause}. Choose one of {', '.join(cubes[:8])} with --dataset.")


def choose_wavelengths(path: Path, candidates: Mapping[str, Any], stored_shape: Shape) -> dict[str, Any]:
    """The 'wavelength' field, from the lists named like one; empty if there is none."""
    lists = {
        name: array.ravel()
        for name, array in ((name, np.asarray(value)) for name, value in candidates.items())
        if array.dtype.kind in "iufSU" and array.size > 1
    }
    fitting = {name: values for name, values in lists.items() if values.size in stored_shape} or lists
    first = next(iter(fitting.values()), None)
    if first is not None and not all(np.array_equal(first, values) for values in fitting.values()):
        raise HsiLabError(
            f"{path} holds different wavelength lists ({', '.join(fitting)}). "
            "Save the cube with only its own."
        )
    return {} if first is None else {"wavelength": first}


def choose_band_axis(path: Path, stored_shape: Shape, fields: Mapping[str, Any], options: ReadOptions) -> int:
    """The axis that the user named, else the only one as long as the list of wavelengths."""
    if options.band_axis is not None:
        return options.band_axis
    size = "×".join(map(str, stored_shape))
    if "wavelength" in fields:
        count = np.size(fields["wavelength"])
        axes = [axis for axis, length in enumerate(stored_shape) if length == count]
        if not axes:
            raise HsiLabError(f"{path} is {size} but lists {count} wavelengths. Save one per band.")
    elif options.wavelengths is None:
        raise HsiLabError(
            f"{path} is {size} and gives no wavelengths. "
            "Give them with --wavelengths (for an S185 export, --wavelengths s185)."
        )
    else:
        axes = [axis for axis, length in enumerate(stored_shape) if options.wavelengths_for(length)]
        if not axes:
            raise HsiLabError(f"{path} is {size}, which --wavelengths does not fit. Give one per band.")
    if len(axes) > 1:
        raise HsiLabError(f"{path} is {size}, and more than one axis could be the bands. Give --band-axis.")
    return axes[0]


def cube_shape(stored_shape: Shape, band_axis: int) -> Shape:
    """`(rows, columns, bands)` of an array whose other two axes are rows, then columns."""
    rows, columns = (length for axis, length in enumerate(stored_shape) if axis != band_axis)
    return rows, columns, stored_shape[band_axis]
