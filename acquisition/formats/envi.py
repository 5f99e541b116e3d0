"""ENVI cubes: a text header beside a file of raw values, mapped by spectral."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from spectral.io import envi
from spectral.io.bilfile import BilFile
from spectral.io.bipfile import BipFile
from spectral.io.bsqfile import BsqFile

from acquisition.cube import Cube, Floats, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.files import siblings
from acquisition.formats import cubert
from acquisition.formats.envi_header import read_header, whole_number
from acquisition.formats.fields import Fields, build_cube
from acquisition.formats.options import ReadOptions

HEADER_SUFFIX = ".hdr"
DATA_SUFFIXES = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".cue", ".hyspex")
_LAYOUTS = {"bsq": BsqFile, "bil": BilFile, "bip": BipFile}
_MAPPED_AT_ONCE_BYTES = 32 * 2**20


def headers_of(data_path: Path) -> list[Path]:
    """The headers that could describe a data file, the closest name first."""
    return siblings(data_path.parent, [data_path.name + HEADER_SUFFIX, data_path.stem + HEADER_SUFFIX])


def data_files_of(header_path: Path) -> list[Path]:
    """The data files that a header could describe."""
    return siblings(header_path.parent, [header_path.stem + suffix for suffix in ("", *DATA_SUFFIXES)])


def open_envi(path: Path, options: ReadOptions) -> Cube:
    """Open a cube by the path of its header or of its data file."""
    header_path, data_path = _pair(path)
    header = read_header(header_path)
    layout = envi.gen_params(
        {
            name: whole_number(header, name)
            for name in ("lines", "samples", "bands", "header offset", "byte order", "data type")
        }
    )
    layout.filename = str(data_path.absolute())
    shape = (layout.nrows, layout.ncols, layout.nbands)
    check_shape(header_path, shape)
    stored_type = np.dtype(layout.dtype)
    interleave = header.text("interleave")
    data_bytes = math.prod(shape) * stored_type.itemsize
    _check_size(header, data_path, layout.offset, data_bytes)
    # An interleaved band touches every page of the file. Mapping it in parts keeps them from piling up.
    rows_at_once = (
        shape[0] if interleave == "bsq" else math.ceil(shape[0] * _MAPPED_AT_ONCE_BYTES / data_bytes)
    )

    def read_stored(indices: Sequence[int], row_range: slice, planes: Floats) -> None:
        rows = range(shape[0])[row_range]
        with reading(data_path, ValueError):
            for start in range(0, len(rows), rows_at_once):
                part = rows[start : start + rows_at_once]
                mapped = _LAYOUTS[interleave](layout).open_memmap(interleave="bsq")
                for plane, index in zip(planes, indices, strict=True):
                    plane[start : start + len(part)] = mapped[index, part.start : part.stop]

    cube = build_cube(header, f"ENVI ({interleave.upper()})", shape, stored_type, read_stored, options)
    if cubert.is_coarse(data_path, shape):
        return replace(cube, needs_pan=True, pan_path=cubert.pan_of(data_path))
    return cube


def _pair(path: Path) -> tuple[Path, Path]:
    if path.suffix.casefold() != HEADER_SUFFIX:
        if headers := headers_of(path):
            return headers[0], path
        raise HsiLabError(f"{path} has no ENVI header. Put {path.stem}{HEADER_SUFFIX} beside it.")
    data_files = data_files_of(path)
    if not data_files:
        raise HsiLabError(
            f"{path} is a header without its data file. Put {path.stem}.raw, .img, .dat or .cue beside it."
        )
    if len(data_files) > 1:
        names = " and ".join(file.name for file in data_files)
        raise HsiLabError(f"{path} could describe {names}. Give the data file's path instead.")
    return path, data_files[0]


def _check_size(header: Fields, data_path: Path, offset_bytes: int, data_bytes: int) -> None:
    with reading(data_path), data_path.open("rb") as data:
        found_bytes = data.seek(0, os.SEEK_END)
    sizes = f"{found_bytes:,} bytes where {header.path.name} describes {offset_bytes + data_bytes:,}"
    if found_bytes < offset_bytes + data_bytes:
        raise HsiLabError(f"{data_path} is truncated: it has {sizes}. Copy or export it again.")
    # A short trailer is harmless. More than a line's worth means the header is wrong about the layout.
    if found_bytes - offset_bytes - data_bytes >= max(data_bytes // whole_number(header, "lines"), 4096):
        raise HsiLabError(
            f"{data_path} is too long: it has {sizes}. Check 'data type', 'lines', 'samples' and 'bands'."
        )
