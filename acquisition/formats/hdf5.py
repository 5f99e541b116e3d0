"""HDF5 cubes. The format has no standard layout, so the cube and its wavelengths are looked for."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from acquisition.cube import MAX_BANDS, Cube, Floats
from acquisition.errors import reading
from acquisition.formats import arrays
from acquisition.formats.fields import MM_PER_PX_FIELD, SCALE_FACTOR_FIELD, Fields, build_cube, field_name
from acquisition.formats.options import ReadOptions

BAND_AXIS_FIELD = "band axis"
_SYNONYMS = {"mm per px": MM_PER_PX_FIELD, "fillvalue": "data ignore value"}
_READ_AT_ONCE_BYTES = 16 * 2**20


def open_hdf5(path: Path, options: ReadOptions) -> Cube:
    """Open the file's only numeric three-axis dataset, or the one named in `options`."""
    with _opened(path) as file:
        datasets = _numeric_datasets(file)
        name = arrays.choose_array(path, {key: item.shape for key, item in datasets.items()}, options)
        stored_shape, stored_type = datasets[name].shape, datasets[name].dtype
        values = _attributes(file) | _attributes(datasets[name].parent) | _attributes(datasets[name])
        candidates = {key: values.pop(key) for key in list(values) if arrays.names_wavelengths(key)} | {
            f"/{key}": item[()]
            for key, item in datasets.items()
            if arrays.names_wavelengths(key) and item.size <= MAX_BANDS and key != name
        }
    values |= arrays.choose_wavelengths(path, candidates, stored_shape)
    fields = Fields(path, values)
    if (factor := fields.positive("scale factor")) is not None:
        # NEON divides by 10000 where the CF conventions multiply by 0.0001.
        values.setdefault(SCALE_FACTOR_FIELD, max(factor, 1 / factor))
    if options.band_axis is None and fields.text(BAND_AXIS_FIELD) in ("0", "1", "2"):
        band_axis = int(fields.text(BAND_AXIS_FIELD))
    else:
        band_axis = arrays.choose_band_axis(path, stored_shape, values, options)
    shape = arrays.cube_shape(stored_shape, band_axis)

    def read_stored(indices: Sequence[int], row_range: slice, planes: Floats) -> None:
        with _opened(path) as file:
            _copy_planes(file[name], band_axis, indices, range(shape[0])[row_range], planes)

    return build_cube(fields, "HDF5", shape, stored_type, read_stored, options)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    with reading(path, KeyError, RuntimeError, ValueError), h5py.File(path, "r") as file:
        yield file


def _numeric_datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    found = {}

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None and item.dtype.kind in "iuf":
            found[name] = item

    file.visititems(keep)
    return found


def _attributes(item: h5py.HLObject) -> dict[str, Any]:
    values = {}
    for key, value in item.attrs.items():
        name = field_name(key)
        values[_SYNONYMS.get(name, name)] = (
            value.decode(errors="replace") if isinstance(value, bytes) else value
        )
    return values


def _copy_planes(
    dataset: h5py.Dataset, band_axis: int, indices: Sequence[int], rows: range, planes: Floats
) -> None:
    def select(bands: int | slice, part: range) -> tuple[int | slice, ...]:
        selection: list[int | slice] = [slice(part.start, part.stop), slice(None)]
        selection.insert(band_axis, bands)
        return tuple(selection)

    bands_share_storage = dataset.chunks[band_axis] > 1 if dataset.chunks else band_axis == 2
    if not bands_share_storage:
        for plane, index in zip(planes, indices, strict=True):
            plane[:] = dataset[select(index, rows)]
        return
    # HDF5 picks single values slowly and would inflate a chunk once per band, so read slabs and pick here.
    first, last = (min(indices), max(indices)) if dataset.chunks else (0, dataset.shape[band_axis] - 1)
    row_bytes = planes.shape[2] * (last - first + 1) * dataset.dtype.itemsize
    chunk_rows = dataset.chunks[1 if band_axis == 0 else 0] if dataset.chunks else 1
    rows_at_once = chunk_rows * math.ceil(_READ_AT_ONCE_BYTES / (row_bytes * chunk_rows))
    for start in range(0, len(rows), rows_at_once):
        part = rows[start : start + rows_at_once]
        slab = np.moveaxis(dataset[select(slice(first, last + 1), part)], band_axis, 0)
        for plane, index in zip(planes, indices, strict=True):
            plane[start : start + len(part)] = slab[index - first]
