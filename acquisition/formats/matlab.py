"""MATLAB files. Version 7.3 is HDF5; earlier ones are read by SciPy, or mapped if uncompressed."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.formats import arrays
from acquisition.formats.options import ReadOptions
from acquisition.storage import Shape

_ERRORS = (scipy.io.matlab.MatReadError, ValueError, TypeError, IndexError, zlib.error, struct.error)
_ITEM_BYTES = {"double": 8, "single": 4} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# From MathWorks' "MAT-File Format": the header's size, the type of a variable, and those of its values.
_HEADER_BYTES = 128
_MATRIX = 14
_COMPLEX_FLAG = 0x800
_VALUE_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}


def open_matlab(path: Path, options: ReadOptions) -> Cube:
    """Open the only three-axis variable or struct field, or the one named in `options`."""
    with reading(path, *_ERRORS):
        if scipy.io.matlab.matfile_version(path, appendmat=False)[0] == 2:
            from acquisition.formats.hdf5 import open_hdf5

            return open_hdf5(path, options)
        variables = scipy.io.whosmat(path, appendmat=False)
        cubes = {
            name: _array(path, name, shape, _ITEM_BYTES[kind])
            for name, shape, kind in variables
            if len(shape) == 3 and kind in _ITEM_BYTES
        }
        small = [name for name, shape, kind in variables if arrays.may_describe(shape) and kind != "cell"]
        described = {}
        for name, value in _flatten(_load(path, small)):
            if arrays.is_cube_like(value.shape, value.dtype):
                cubes[name] = arrays.Array.viewed(value.shape, value.view)
            elif arrays.may_describe(value.shape):
                described[name] = value
    array = cubes[arrays.choose_array(path, list(cubes), options)]
    return arrays.cube_from_array(path, "MAT 5", array, described, options)


def _load(path: Path, names: list[str]) -> dict[str, Any]:
    with reading(path, *_ERRORS):
        loaded = scipy.io.loadmat(path, appendmat=False, variable_names=names)
    return {name: loaded[name] for name in names if name in loaded}


def _flatten(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Arrays of numbers or text, with a struct's fields named `struct/field`."""
    for name, value in variables.items():
        if not isinstance(value, np.ndarray):
            continue
        if value.dtype.names and value.size == 1:
            yield from _flatten({f"{name}/{field}": value[field].item() for field in value.dtype.names})
        elif value.dtype.kind in "iufU":
            yield name, value


def _array(path: Path, name: str, shape: Shape, item_bytes: int) -> arrays.Array:
    if (place := _uncompressed_values(path, name)) is not None:
        return arrays.Array.mapped(path, place[0], shape, place[1], "F")

    def load() -> NDArray[Any]:
        values: NDArray[Any] = _load(path, [name])[name]
        if values.dtype.kind == "c":
            raise HsiLabError(f"{path} holds complex numbers in '{name}'. Save a real-valued cube.")
        return values

    return arrays.Array.packed(path, shape, item_bytes, load)


def _uncompressed_values(path: Path, name: str) -> tuple[int, np.dtype[Any]] | None:
    """Find the offset and type of a real variable's values, since SciPy can only read all of them."""
    with path.open("rb") as file:
        order = "<" if file.read(_HEADER_BYTES)[-2:] == b"IM" else ">"

        def tag() -> tuple[int, int, int]:
            """An element's type and size, and the bytes that it takes up after its tag."""
            (first,) = struct.unpack(f"{order}I", file.read(4))
            if first >> 16:  # up to four bytes share a word with their type
                return first & 0xFFFF, first >> 16, 4
            (size,) = struct.unpack(f"{order}I", file.read(4))
            return first, size, size + -size % 8

        def element() -> bytes:
            _, size, taken = tag()
            return file.read(taken)[:size]

        while file.peek(1):
            kind, size, _ = tag()
            end = file.tell() + size
            if kind == _MATRIX and size:
                flags, _shape, found = element(), element(), element()
                if found.decode("latin-1") == name:
                    kind, _, _ = tag()
                    is_real = not struct.unpack(f"{order}II", flags)[0] & _COMPLEX_FLAG
                    if is_real and kind in _VALUE_TYPES:
                        return file.tell(), np.dtype(order + _VALUE_TYPES[kind])
            file.seek(end)
    return None
