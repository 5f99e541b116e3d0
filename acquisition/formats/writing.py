"""Writing cubes as band-sequential ENVI or band-chunked HDF5, a few bands at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spectral.io import envi

from acquisition.cube import ALL_ROWS, Cube
from acquisition.errors import UsageError
from acquisition.files import replacing
from acquisition.formats import HDF5_SUFFIXES, fields

_REFLECTANCE_COUNTS = 10_000
_HELD_AT_ONCE_BYTES = 96 * 2**20


def write_cube(cube: Cube, path: Path, *, as_counts: bool = False) -> None:
    """Write `cube` in the format that the suffix names: `.hdr` (data in `.img`), `.cue` or `.h5`.

    Values are float32, or with `as_counts` reflectance × 10,000 in uint16, as Cubert stores it.
    """
    suffix = path.suffix.casefold()
    if suffix not in (".hdr", ".cue", *HDF5_SUFFIXES):
        raise UsageError(f"{path} names no format that hsi-lab writes. End it in .hdr (ENVI) or .h5 (HDF5).")
    stored_type = np.dtype("<u2" if as_counts else "<f4")
    described = _describe(cube, as_counts)
    if suffix in HDF5_SUFFIXES:
        with replacing(path) as staged:
            _write_hdf5(cube, staged, stored_type, described)
    else:
        with replacing(path if suffix == ".hdr" else path.with_suffix(".hdr")) as staged:
            _write_envi(cube, staged, ".cue" if suffix == ".cue" else ".img", stored_type, described)


def _describe(cube: Cube, as_counts: bool) -> dict[str, Any]:
    described: dict[str, Any] = {fields.VERSION_FIELD: fields.FORMAT_VERSION}
    if cube.wavelengths_nm.size:
        described |= {"wavelength units": "nm", "wavelength": cube.wavelengths_nm.tolist()}
    if cube.bad_bands:
        described["bbl"] = [int(index not in cube.bad_bands) for index in range(cube.shape[2])]
    if cube.is_reflectance:
        described[fields.SCALE_FACTOR_FIELD] = _REFLECTANCE_COUNTS if as_counts else 1
    if cube.mm_per_px:
        described[fields.MM_PER_PX_FIELD] = round(cube.mm_per_px, 9)
    if cube.simulated:
        described[fields.SIMULATED_FIELD] = "true"
    return described


def _stored_planes(cube: Cube, stored_type: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    rows, columns, band_count = cube.shape
    at_once = max(1, _HELD_AT_ONCE_BYTES // (4 * rows * columns))
    for start in range(0, band_count, at_once):
        for plane in cube.read(range(band_count)[start : start + at_once], ALL_ROWS):
            if stored_type.kind == "u":
                plane = np.rint(plane * _REFLECTANCE_COUNTS).clip(0, np.iinfo(stored_type).max)
            yield plane.astype(stored_type)


def _write_envi(
    cube: Cube, header_path: Path, data_suffix: str, stored_type: np.dtype[Any], described: dict[str, Any]
) -> None:
    with header_path.with_suffix(data_suffix).open("wb") as data:
        for plane in _stored_planes(cube, stored_type):
            data.write(plane.data)
    layout = dict(zip(("lines", "samples", "bands"), cube.shape, strict=True)) | {
        "header offset": 0,
        "data type": envi.dtype_to_envi[stored_type.char],
        "interleave": "bsq",
        "byte order": 0,
    }
    envi.write_envi_header(header_path, described | layout)


def _write_hdf5(cube: Cube, path: Path, stored_type: np.dtype[Any], described: dict[str, Any]) -> None:
    import h5py

    from acquisition.formats.hdf5 import BAND_AXIS_FIELD

    rows, columns, band_count = cube.shape
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset(
            "cube",
            (band_count, rows, columns),
            stored_type,
            chunks=(1, rows, columns),
            compression="gzip",
            compression_opts=1,
            shuffle=True,
        )
        for index, plane in enumerate(_stored_planes(cube, stored_type)):
            dataset[index] = plane
        for name, value in (described | {BAND_AXIS_FIELD: 0}).items():
            if name == "wavelength":
                file[name] = value
            else:
                dataset.attrs[name.replace(" ", "_")] = value
