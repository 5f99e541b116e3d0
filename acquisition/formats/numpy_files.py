"""NumPy's `.npy` (one array) and `.npz` (several, so the wavelengths can come along). Never pickles."""

import struct
import zipfile
import zlib
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from acquisition.cube import Cube
from acquisition.errors import reading
from acquisition.formats import arrays
from acquisition.formats.envi import sidecar_fields
from acquisition.formats.options import ReadOptions

_ERRORS = (ValueError, EOFError, TokenError, zipfile.BadZipFile, zlib.error, struct.error)
_ZIP_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


def open_numpy_files(path: Path, options: ReadOptions) -> Cube:
    """Open the file's only numeric three-axis array, or the one named in `options`."""
    cubes: dict[str, arrays.Array] = {}
    described = sidecar_fields(path)
    with reading(path, *_ERRORS), path.open("rb") as file:
        if path.suffix.casefold() == ".npy":
            shape, order, dtype = _header(file)
            if len(shape) == 2 and dtype.kind in "iuf" and options.wavelengths is not None:  # a mosaic frame
                shape = (*shape, 1)
                described[arrays.BAND_AXIS_FIELD] = 2
            if arrays.is_cube_like(shape, dtype):
                cubes[path.stem] = arrays.Array.mapped(path, file.tell(), shape, dtype, order)
        else:
            with zipfile.ZipFile(file) as archive:
                for member in archive.infolist():
                    name = member.filename.removesuffix(".npy")
                    with archive.open(member) as content:
                        shape, order, dtype = _header(content)
                        header_bytes = content.tell()
                    if not arrays.is_cube_like(shape, dtype):
                        if arrays.may_describe(shape) and dtype.kind in "biufSU":
                            described[name] = _load(path, name)
                    elif member.compress_type == zipfile.ZIP_STORED:
                        offset_bytes = _start_of(file, member) + header_bytes
                        cubes[name] = arrays.Array.mapped(path, offset_bytes, shape, dtype, order)
                    else:
                        cubes[name] = arrays.Array.packed(
                            path, shape, dtype.itemsize, partial(_load, path, name)
                        )
    array = cubes[arrays.choose_array(path, list(cubes), options)]
    return arrays.cube_from_array(path, "NumPy", array, described, options)


def _header(file: IO[bytes]) -> tuple[Any, Any, np.dtype[Any]]:
    """Read an array's shape, its order ("C" or "F") and its type."""
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, in_fortran_order, dtype = read(file)
    return shape, "F" if in_fortran_order else "C", dtype


def _start_of(file: IO[bytes], member: zipfile.ZipInfo) -> int:
    file.seek(member.header_offset)
    lengths: tuple[int, int] = _ZIP_LOCAL_HEADER.unpack(file.read(_ZIP_LOCAL_HEADER.size))
    return file.tell() + sum(lengths)


def _load(path: Path, name: str) -> NDArray[Any]:
    with reading(path, *_ERRORS), np.load(path, allow_pickle=False) as archive:
        values: NDArray[Any] = archive[name]
    return values
