"""TIFF: a cube with a sample or a page per band, or an ordinary photo."""

import logging
import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.formats import arrays, gdal_metadata
from acquisition.formats.envi import sidecar_fields
from acquisition.formats.fields import Fields, field_name
from acquisition.formats.mosaic import pattern_for
from acquisition.formats.options import ReadOptions
from acquisition.formats.photo import open_photo
from acquisition.formats.tiff_metadata import camera_fields, written_fields
from acquisition.formats.wavelengths import BAND_NAMES_FIELD, find_wavelengths
from acquisition.storage import Shape, Storage

# A plain stack of pages ("I", "Q") may be bands, or the rows of a cube that was saved with defaults.
_BAND_AXES = {"YXS": 2, "SYX": 0, "CYX": 0, "EYX": 0}


def open_tiff(path: Path, options: ReadOptions) -> Cube:
    """Open a TIFF as a cube; or as a photo, if it is one picture that gives no wavelengths."""
    with _opened(path) as file:
        pages = _stacked_pages(file)
        band_count = _band_count(file, pages)
        described = written_fields(file, band_count) | sidecar_fields(path)
        is_mosaic = band_count == 1 and pattern_for(Fields(path, {}), options)
        described = arrays.completed(described, gdal_metadata.from_sidecar(path, band_count))
        if _is_picture(file, pages) and not (is_mosaic or _gives_wavelengths(path, described, band_count)):
            return open_photo(path, options)
        array = _array(path, file, pages)
        described = arrays.completed(described, camera_fields(file))
    return arrays.cube_from_array(path, "TIFF", array, described, options)


def open_grey_picture(path: Path) -> tuple[Storage, Fields] | None:
    """Open a TIFF that is one band of a cube. None if it has more bands or colours."""
    with _opened(path) as file:
        pages = _stacked_pages(file)
        if _band_count(file, pages) > 1:
            return None
        described = arrays.completed(written_fields(file, 1), camera_fields(file))
        values = {field_name(name): value for name, value in described.items()}
        return _array(path, file, pages).storage(0), Fields(path, values)


def _gives_wavelengths(path: Path, described: dict[str, Any], band_count: int) -> bool:
    if any("wavelength" in name.casefold() for name in described):
        return True
    band_names = {BAND_NAMES_FIELD: described.get(BAND_NAMES_FIELD, [])}
    return bool(find_wavelengths(Fields(path, band_names), band_count, ReadOptions()).nm.size)


def _band_count(file: tifffile.TiffFile, pages: list[int]) -> int:
    """Count the bands as GDAL or a camera would, which is all that their metadata needs."""
    series = file.series[0]
    if len(series.shape) == 2:
        return len(pages)
    return int(series.shape[_BAND_AXES.get(series.axes, 0)])


def is_picture(path: Path, *, unreadable: bool = False) -> bool:
    """Tell whether a file is one grey or colour picture; answer `unreadable` if it cannot be read."""
    try:
        with _opened(path) as file:
            return _is_picture(file, _stacked_pages(file))
    except HsiLabError:
        return unreadable


def _is_picture(file: tifffile.TiffFile, pages: list[int]) -> bool:
    series = file.series[0]
    is_colour = series.keyframe.photometric != tifffile.PHOTOMETRIC.MINISBLACK
    return len(pages) == 1 and (
        series.axes == "YX" or (series.axes == "YXS" and series.shape[2] <= 4 and is_colour)
    )


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    errors = (ValueError, IndexError, KeyError, RuntimeError, struct.error)
    with reading(path, *errors), tifffile.TiffFile(path) as file:
        yield file


def _stacked_pages(file: tifffile.TiffFile) -> list[int]:
    """Find the pages shaped like the first. Those written one by one form a series each, and are stacked."""
    first = file.series[0]
    if len(file.series) == 1 or len(first.shape) > 2:
        return [page.index for page in first.pages if page is not None] if first.dataoffset is None else [0]
    return [page.index for page in file.pages if page.shape == first.shape]


def _array(path: Path, file: tifffile.TiffFile, pages: list[int]) -> arrays.Array:
    series = file.series[0]
    dtype = np.dtype(series.dtype).newbyteorder(file.byteorder)
    shape: Any = series.shape if len(series.shape) > 2 else (len(pages), *series.shape)
    if not arrays.is_cube_like(shape, dtype):
        raise HsiLabError(
            f"{path} is a TIFF of shape {series.shape}, not one cube. Save each cube on its own."
        )
    band_axis = 0 if len(series.shape) == 2 else _BAND_AXES.get(series.axes)
    if series.dataoffset is not None and math.prod(series.shape) == math.prod(shape):
        return replace(arrays.Array.mapped(path, series.dataoffset, shape, dtype), band_axis=band_axis)
    if series.axes[-1] != "S" and len(pages) not in (1, shape[0]):
        raise HsiLabError(f"{path} is truncated: some of its pages are missing. Copy or export it again.")

    def storage(axis: int) -> Storage:
        row_axis = 1 if axis == 0 else 0

        def copy(indices: Sequence[int], rows: range, planes: NDArray[Any]) -> None:
            wanted: list[Sequence[int]] = [range(length) for length in shape]
            wanted[axis], wanted[row_axis] = indices, rows
            with _opened(path) as reopened:
                for corner, block in _blocks(reopened, pages, shape, wanted):
                    _paste(
                        np.moveaxis(block, axis, 0), arrays.cube_shape(corner, axis), indices, rows, planes
                    )

        return Storage(arrays.cube_shape(shape, axis), dtype, copy, by_band=axis == 0)

    return arrays.Array(shape, storage, band_axis)


def _blocks(
    file: tifffile.TiffFile, pages: list[int], shape: Shape, wanted: Sequence[Sequence[int]]
) -> Iterator[tuple[Shape, NDArray[Any]]]:
    """Decode the strips or tiles that hold a wanted value, each with its corner in the stored array."""
    interleaved = file.series[0].axes[-1] == "S"
    for layer in sorted(set(wanted[0])) if len(pages) > 1 else [0]:
        page = file.pages[pages[layer]].aspage()
        for index, (offset, size) in enumerate(zip(page.dataoffsets, page.databytecounts, strict=True)):
            if offset + size > file.filehandle.size:  # it would pass for a tile that was left out
                raise ValueError("it is truncated")
            _, (sample, _, y, x, _), (_, height, _, _) = page.decode(None, index)
            first, length = (y, height) if interleaved else (layer + sample, 1)
            if not any(position in wanted[0] for position in range(first, first + length)):
                continue
            file.filehandle.seek(offset)
            block, _, block_shape = page.decode(
                file.filehandle.read(size) or None, index, jpegtables=page.jpegtables
            )
            values = np.full(block_shape, page.keyframe.nodata, page.dtype) if block is None else block
            if interleaved:
                yield (y, x, 0), values[0, : shape[0] - y, : shape[1] - x]
            else:
                yield (first, y, x), values[:, : shape[1] - y, : shape[2] - x, 0]


def _paste(
    block: NDArray[Any], corner: Shape, indices: Sequence[int], rows: range, planes: NDArray[Any]
) -> None:
    """Copy what a `(bands, rows, columns)` block holds of the wanted planes."""
    top, left, first_band = corner
    start, stop = max(top, rows.start), min(top + block.shape[1], rows.stop)
    for plane, index in zip(planes, indices, strict=True):
        if start < stop and 0 <= index - first_band < len(block):
            plane[start - rows.start : stop - rows.start, left : left + block.shape[2]] = block[
                index - first_band, start - top : stop - top
            ]
