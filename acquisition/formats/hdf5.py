"""HDF5 cubes, and MAT 7.3 files, which are HDF5 with every array's axes reversed."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube
from acquisition.errors import reading
from acquisition.formats import arrays
from acquisition.formats.options import ReadOptions
from acquisition.storage import Storage

MATLAB_SIGNATURE = b"MATLAB 7.3"
_INFLATED_AT_ONCE_BYTES = 16 * 2**20


def open_hdf5(path: Path, options: ReadOptions) -> Cube:
    """Open the file's only numeric three-axis dataset, or the one named in `options`."""
    with path.open("rb") as start:
        from_matlab = start.read(len(MATLAB_SIGNATURE)) == MATLAB_SIGNATURE
    with _opened(path) as file:
        datasets = _datasets(file)
        cubes = [name for name, item in datasets.items() if arrays.is_cube_like(item.shape, item.dtype)]
        name = arrays.choose_array(path, [name for name in cubes if not _is_mask(datasets[name])], options)
        dataset = datasets[name]
        # Another cube's group holds that cube's description.
        others = tuple({other.rpartition("/")[0] + "/" for other in cubes if not _shares_group(other, name)})
        described = {
            f"/{key}": item[()]
            for key, item in datasets.items()
            if arrays.may_describe(item.shape) and key not in cubes and not key.startswith(others)
        }
        for key in list(described):
            for attribute, unit in file[key].attrs.items():
                if attribute.casefold() in ("unit", "units"):
                    described[f"{key}/units"] = unit
        for owner in (file, dataset.parent, dataset):
            described |= {
                key: owner.attrs[key] for key in owner.attrs if not key.startswith(("MATLAB", "DIMEN", "_N"))
            }
        array = _array(path, dataset, from_matlab)
    return arrays.cube_from_array(path, "MAT 7.3" if from_matlab else "HDF5", array, described, options)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    with reading(path, KeyError, RuntimeError, TypeError, ValueError), h5py.File(path, "r") as file:
        yield file


def _datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    found = {}

    def keep(name: str, item: object) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#"):
            return
        if item.dtype.kind in "biufS" or h5py.check_string_dtype(item.dtype):
            found[name] = item

    file.visititems(keep)
    return found


def _is_mask(dataset: h5py.Dataset) -> bool:
    return bool(dataset.attrs.get("MATLAB_class") in (b"logical", b"char"))


def _shares_group(other: str, name: str) -> bool:
    return name.startswith(other[: other.rfind("/") + 1])


def _array(path: Path, dataset: h5py.Dataset, reverse: bool) -> arrays.Array:
    name, dtype = dataset.name, dataset.dtype
    shape = dataset.shape[::-1] if reverse else dataset.shape
    if (offset_bytes := dataset.id.get_offset()) is not None and dataset.id.get_storage_size():
        return arrays.Array.mapped(path, offset_bytes, shape, dtype, "F" if reverse else "C")
    chunks = dataset.chunks or dataset.shape
    chunks = chunks[::-1] if reverse else chunks

    def storage(band_axis: int) -> Storage:
        cube_shape = arrays.cube_shape(shape, band_axis)
        chunk_rows, _, chunk_bands = arrays.cube_shape(chunks, band_axis)
        chunk_row_bytes = chunk_rows * cube_shape[1] * chunk_bands * dtype.itemsize
        rows_at_once = chunk_rows * math.ceil(_INFLATED_AT_ONCE_BYTES / chunk_row_bytes)

        def slab(source: h5py.Dataset, bands: slice, rows: range) -> NDArray[Any]:
            selection = [slice(rows.start, rows.stop), slice(None)]
            selection.insert(band_axis, bands)
            values = source[tuple(selection[::-1])].T if reverse else source[tuple(selection)]
            return np.moveaxis(np.asarray(values), band_axis, 0)

        def copy(indices: Sequence[int], rows: range, planes: NDArray[Any]) -> None:
            # Whole chunks at a time: HDF5 picks single values slowly, and would inflate a chunk per band.
            with _opened(path) as file:
                for first in sorted({index - index % chunk_bands for index in indices}):
                    for top in range(0, len(rows), rows_at_once):
                        part = rows[top : top + rows_at_once]
                        values = slab(file[name], slice(first, first + chunk_bands), part)
                        for plane, index in zip(planes, indices, strict=True):
                            if 0 <= index - first < chunk_bands:
                                plane[top : top + len(part)] = values[index - first]

        return Storage(
            cube_shape, dtype, copy, by_band=chunk_bands / cube_shape[2] < chunk_rows / cube_shape[0]
        )

    return arrays.Array(shape, storage)
