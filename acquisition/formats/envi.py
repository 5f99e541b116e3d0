"""ENVI cubes: a text header beside a file of raw values."""

import gzip
import math
import os
import re
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spectral.io import envi

from acquisition.cube import Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.files import siblings
from acquisition.formats import cubert, gdal_metadata, specim
from acquisition.formats.arrays import Array, completed
from acquisition.formats.building import build_cube
from acquisition.formats.envi_header import MAX_HEADER_BYTES, read_fields, read_header, whole_number
from acquisition.formats.fields import COMMENTS_FIELD, Fields
from acquisition.formats.options import ReadOptions
from acquisition.storage import Storage, viewed_storage

HEADER_SUFFIX = ".hdr"
DATA_SUFFIXES = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".cue", ".hyspex")
SUFFIXES_WITH_SIDECARS = (".tif", ".tiff", ".npy")
"""Formats with no place for wavelengths, which an ENVI header beside them may give."""
_NEVER_DATA = {
    *(".hdr", ".sta", ".enp", ".ovr", ".aux", ".prj", ".stx", ".clr", ".blw", ".roi", ".nav", ".lcf"),
    *(".xml", ".json", ".txt", ".log", ".csv", ".md", ".ini", ".yaml", ".toml", ".pdf", ".xlsx", ".times"),
    *(".cub", ".cu3", ".cu3s", ".h5", ".hdf5", ".he5", ".hdf", ".nc", ".mat", ".npy", ".npz", ".info"),
    *(".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".heic", ".gif", ".dng"),
    *(".ers", ".pix", ".jp2", ".j2k", ".ntf", ".rrd"),
    *(".zip", ".bak", ".part", ".partial", ".crdownload", ".tmp", ".md5", ".sha256"),
}
_HEADWALL_RAW = re.compile(r"raw(?:_\d+)?")
_AXES = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}  # of (bands, rows, columns), as stored
_LAYOUT_FIELDS = ("lines", "samples", "bands", "header offset", "byte order", "data type")


def headers_of(data_path: Path) -> list[Path]:
    """Find the headers that could describe a data file, the closest name first."""
    return siblings(data_path.parent, [data_path.name + HEADER_SUFFIX, data_path.stem + HEADER_SUFFIX])


def data_files_of(header_path: Path) -> list[Path]:
    """Find the data files that a header could describe: those with a usual suffix, or else with any other."""
    folder, stem = header_path.parent, header_path.stem
    usual = siblings(folder, [stem + suffix for suffix in ("", *DATA_SUFFIXES)])
    if usual or siblings(folder, [stem + suffix for suffix in SUFFIXES_WITH_SIDECARS]):
        return usual
    start = stem.casefold() + "."
    others = [name for name in os.listdir(folder) if name.casefold().startswith(start)]  # noqa: PTH208
    found = [folder / name for name in sorted(others) if could_be_data(name[len(stem) :])]
    return [
        path
        for path in found
        if path.is_file() and headers_of(path)[:1] == siblings(folder, [header_path.name])
    ]


def could_be_data(suffix: str) -> bool:
    """Tell whether a file with this suffix may hold the values of a header of the same name."""
    return suffix.count(".") == 1 and suffix.casefold() not in _NEVER_DATA


def sidecar_fields(path: Path) -> dict[str, Any]:
    """Read the fields of a header that describes a file of another format, such as a TIFF."""
    headers = [header for header in headers_of(path) if data_files_of(header) in ([], [path])]
    return dict(read_fields(headers[0]).values) if headers else {}


def open_envi(path: Path, options: ReadOptions) -> Cube:
    """Open a cube by the path of its header or of its data file."""
    header_path, data_path = _pair(path)
    header = cubert.with_capture_facts(read_header(header_path, data_path.suffix), data_path)
    storage = _storage(header, data_path)
    header = _with_files_beside(header, data_path, storage.shape[2])
    interleave = header.text("interleave")
    cube = build_cube(header, f"ENVI ({interleave.upper()})", storage, options)
    whites, darks = specim.references_of(header_path)
    cube = replace(cube, path=path, white_paths=whites, dark_paths=darks, scans_lines=interleave == "bil")
    if cubert.is_coarse(data_path, storage.shape):
        return replace(cube, needs_pan=True, pan_path=cubert.pan_of(data_path))
    return cube


def _with_files_beside(header: Fields, data_path: Path, band_count: int) -> Fields:
    """Add what GDAL's `.aux.xml` and Headwall's `settings.txt` say, where the header does not."""
    beside = gdal_metadata.from_sidecar(data_path, band_count)
    if _HEADWALL_RAW.fullmatch(data_path.name):
        for path in siblings(data_path.parent, ["settings.txt"]):
            with reading(path), path.open(encoding="utf-8-sig", errors="replace") as settings:
                beside[COMMENTS_FIELD] = "; ".join(settings.read(MAX_HEADER_BYTES).splitlines())
    return replace(header, values=completed(header.values, beside))


def _storage(header: Fields, data_path: Path) -> Storage:
    layout = envi.gen_params({name: whole_number(header, name) for name in _LAYOUT_FIELDS})
    check_shape(header.path, (layout.nrows, layout.ncols, layout.nbands))
    dtype, interleave = np.dtype(layout.dtype), header.text("interleave")
    lengths = (layout.nbands, layout.nrows, layout.ncols)
    data_bytes = math.prod(lengths) * dtype.itemsize
    mapped_path, axes = str(data_path.absolute()), _AXES[interleave]

    def by_band(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values).reshape([lengths[axis] for axis in axes]).transpose(np.argsort(axes))

    def view() -> NDArray[Any]:
        with reading(data_path, ValueError):
            return by_band(np.memmap(mapped_path, dtype, "r", layout.offset, math.prod(lengths)))

    def unpack() -> NDArray[Any]:
        with reading(data_path, ValueError, EOFError, zlib.error), gzip.open(data_path) as data:
            data.seek(layout.offset)
            return by_band(np.frombuffer(data.read(data_bytes), dtype))

    if header.is_set("file compression"):
        return Array.packed(data_path, lengths, dtype.itemsize, unpack).storage(0)
    _check_size(header, data_path, layout.offset, data_bytes)
    return viewed_storage(view)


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
    if len(data_files) > 1 and data_files[0].suffix.casefold() not in ("", *DATA_SUFFIXES):
        data_files = [max(data_files, key=os.path.getsize)]  # the others are a vendor's small companions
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
