"""ENVI cubes: a text header beside a file of raw values, mapped by spectral."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spectral.io import envi
from spectral.io.bilfile import BilFile
from spectral.io.bipfile import BipFile
from spectral.io.bsqfile import BsqFile

from acquisition.cube import Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.files import siblings
from acquisition.formats import cubert, specim
from acquisition.formats.envi_header import read_fields, read_header, whole_number
from acquisition.formats.fields import Fields, build_cube
from acquisition.formats.options import ReadOptions
from acquisition.storage import viewed_storage

HEADER_SUFFIX = ".hdr"
DATA_SUFFIXES = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".cue", ".hyspex")
_LAYOUTS = {"bsq": BsqFile, "bil": BilFile, "bip": BipFile}
_LAYOUT_FIELDS = ("lines", "samples", "bands", "header offset", "byte order", "data type")


def headers_of(data_path: Path) -> list[Path]:
    """The headers that could describe a data file, the closest name first."""
    return siblings(data_path.parent, [data_path.name + HEADER_SUFFIX, data_path.stem + HEADER_SUFFIX])


def data_files_of(header_path: Path) -> list[Path]:
    """The data files that a header could describe."""
    return siblings(header_path.parent, [header_path.stem + suffix for suffix in ("", *DATA_SUFFIXES)])


def sidecar_fields(path: Path) -> dict[str, Any]:
    """The fields of a header that describes a file of another format, such as a TIFF."""
    headers = [header for header in headers_of(path) if data_files_of(header) in ([], [path])]
    return dict(read_fields(headers[0]).values) if headers else {}


def open_envi(path: Path, options: ReadOptions) -> Cube:
    """Open a cube by the path of its header or of its data file."""
    header_path, data_path = _pair(path)
    header = cubert.with_capture_facts(read_header(header_path), data_path)
    layout = envi.gen_params({name: whole_number(header, name) for name in _LAYOUT_FIELDS})
    layout.filename = str(data_path.absolute())
    shape = (layout.nrows, layout.ncols, layout.nbands)
    check_shape(header_path, shape)
    _check_size(header, data_path, layout.offset, math.prod(shape) * np.dtype(layout.dtype).itemsize)
    interleave = header.text("interleave")

    def view() -> NDArray[Any]:
        with reading(data_path, ValueError):
            return np.asarray(_LAYOUTS[interleave](layout).open_memmap(interleave="bsq"))

    cube = build_cube(header, f"ENVI ({interleave.upper()})", viewed_storage(view), options)
    whites, darks = specim.references_of(header_path)
    cube = replace(cube, path=path, white_paths=whites, dark_paths=darks, scans_lines=interleave == "bil")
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
    spare_bytes = found_bytes - offset_bytes - data_bytes
    # A trailer is harmless. But a size that fits a wider type or a longer inner axis means scrambled values.
    inner_axes = ("samples", "lines" if header.text("interleave") == "bsq" else "bands")
    slices_bytes = [data_bytes // whole_number(header, name) for name in inner_axes]
    if spare_bytes and any(spare_bytes % slice_bytes == 0 for slice_bytes in slices_bytes):
        raise HsiLabError(
            f"{data_path} is too long: it has {sizes}. Check 'data type', 'lines', 'samples' and 'bands'."
        )
    if spare_bytes:
        header.notes.append(f"{data_path.name} has {sizes}; the rest is ignored.")
