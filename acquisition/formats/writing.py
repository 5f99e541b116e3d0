"""Writing cubes as band-sequential ENVI or band-chunked HDF5, a tile at a time."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from spectral.io import envi

from acquisition.cube import Cube
from acquisition.errors import UsageError
from acquisition.files import replacing
from acquisition.formats import HDF5_SUFFIXES, fields
from acquisition.formats.arrays import BAND_AXIS_FIELD
from acquisition.formats.cubert import PAN_ENDINGS, REFLECTANCE_COUNTS
from acquisition.formats.envi_header import write_header
from acquisition.storage import Storage

Tiles: TypeAlias = Iterator[tuple[range, slice, NDArray[Any]]]

_PACKING_THREADS = 8
_OF_THE_OLD_FILE = {
    *("lines", "samples", "header offset", "byte order", "data type", "interleave", "file type", "bands"),
    *(
        "wavelength",
        "wavelengths",
        "wavelength units",
        "bbl",
        "scale factor",
        "file compression",
        BAND_AXIS_FIELD,
    ),
}
_OF_THE_STORED_VALUES = {
    *(fields.SCALE_FACTOR_FIELD, fields.GAINS_FIELD, fields.OFFSETS_FIELD, fields.IGNORE_FIELD),
    *("z plot titles", "z plot range"),
}


def files_written(path: Path) -> list[Path]:
    """Name what `write_cube` writes for `path`: an HDF5 file, or an ENVI header and its data file."""
    suffix = path.suffix.casefold()
    if suffix in HDF5_SUFFIXES:
        return [path]
    if suffix == ".hdr":
        return [path, path.with_suffix(".img")]
    if suffix in (".img", ".raw", ".dat", ".bsq", ".cue"):
        return [path.with_suffix(".hdr"), path]
    raise UsageError(f"{path} names no format that hsi-lab writes. End it in .hdr (ENVI) or .h5 (HDF5).")


def write_cube(cube: Cube, path: Path, on_tile: Callable[[int, int], None] | None = None) -> None:
    """Write a cube with its metadata. Stored values are kept exactly; processed ones become float32."""
    main_file, *data_files = files_written(path)
    stored_type = np.dtype(cube.storage.dtype if cube.storage else np.float32).newbyteorder("<")
    if data_files and stored_type.name in ("int8", "float16"):  # ENVI has no code for these
        stored_type = np.dtype("<i2" if stored_type.kind == "i" else "<f4")
    tiles = _tiles(cube, stored_type, on_tile)
    with replacing(main_file) as staged:
        if data_files:
            _write_envi(cube, tiles, stored_type, staged, staged.with_name(data_files[0].name))
        else:
            _write_hdf5(cube, tiles, stored_type, staged)


def write_with_pan(cube: Cube, pan: NDArray[Any], path: Path) -> list[Path]:
    """Write a coarse cube and its pan image as Cubert exports them, at a path that ends in `.cue`."""
    from PIL import Image

    pan_path = path.with_name(path.stem + PAN_ENDINGS[0])
    with replacing(files_written(path)[0]) as staged:
        Image.fromarray(pan).save(staged.with_name(pan_path.name), compression="tiff_lzw")
        write_cube(cube, staged.with_name(path.name))
    return [*files_written(path), pan_path]


def as_counts(cube: Cube) -> Cube:
    """Make a reflectance cube be written as Cubert stores one: × 10,000, in uint16."""

    def copy(indices: Any, rows: range, planes: NDArray[Any]) -> None:
        values = cube.read(indices, slice(rows.start, rows.stop)) * REFLECTANCE_COUNTS
        planes[:] = np.rint(values, out=values).clip(0, 2**16 - 1, out=values)

    return replace(
        cube,
        storage=Storage(cube.shape, np.dtype(np.uint16), copy, cube.by_band),
        metadata={fields.SCALE_FACTOR_FIELD: REFLECTANCE_COUNTS},
    )


def _tiles(cube: Cube, stored_type: np.dtype[Any], on_tile: Callable[[int, int], None] | None) -> Tiles:
    places = list(cube.tiles())
    for done, (bands, rows) in enumerate(places, start=1):
        if cube.storage is None:
            values: NDArray[Any] = np.ascontiguousarray(cube.read(bands, rows), stored_type)
        else:
            values = np.empty((len(bands), rows.stop - rows.start, cube.shape[1]), stored_type)
            cube.storage.copy(bands, range(rows.start, rows.stop), values)
        yield bands, rows, values
        if on_tile:
            on_tile(done, len(places))


def _described(cube: Cube) -> dict[str, Any]:
    dropped = _OF_THE_OLD_FILE if cube.storage else _OF_THE_OLD_FILE | _OF_THE_STORED_VALUES
    described = {
        name: value for name, value in cube.metadata.items() if name not in dropped and value is not None
    }
    described[fields.VERSION_FIELD] = fields.FORMAT_VERSION
    if cube.wavelengths_nm.size:
        described |= {"wavelength units": "nm", "wavelength": cube.wavelengths_nm.tolist()}
    if cube.bad_bands:
        described["bbl"] = [int(index not in cube.bad_bands) for index in range(cube.shape[2])]
    if cube.is_reflectance:
        described.setdefault(
            fields.SCALE_FACTOR_FIELD, round(1 / cube.value_per_count) if cube.storage else 1
        )
    facts = {
        fields.MM_PER_PX_FIELD: cube.mm_per_px and round(cube.mm_per_px, 9),
        fields.SIMULATED_FIELD: cube.simulated and "true",
        fields.CAMERA_MODEL_FIELD if cube.capture.is_model_name else fields.CAMERA_FIELD: cube.capture.camera,
        fields.TIME_FIELD: cube.capture.time and cube.capture.time.isoformat(),
        fields.EXPOSURE_FIELD: cube.capture.exposure_ms,
    }
    return described | {name: value for name, value in facts.items() if value}


def _write_envi(
    cube: Cube, tiles: Tiles, stored_type: np.dtype[Any], header_path: Path, data_path: Path
) -> None:
    rows, columns, band_count = cube.shape
    with data_path.open("wb") as data:
        for bands, part, values in tiles:
            for band, plane in zip(bands, values, strict=True):
                data.seek((band * rows + part.start) * columns * stored_type.itemsize)
                data.write(plane.data)
    layout = {"lines": rows, "samples": columns, "bands": band_count, "header offset": 0, "byte order": 0}
    encoding = {"data type": envi.dtype_to_envi[np.dtype(stored_type.name).char], "interleave": "bsq"}
    write_header(header_path, _described(cube) | layout | encoding)


def _write_hdf5(cube: Cube, tiles: Tiles, stored_type: np.dtype[Any], path: Path) -> None:
    import h5py

    rows, columns, band_count = cube.shape
    _, first_rows = next(cube.tiles())
    chunk_rows = first_rows.stop
    # HDF5 crashes on a full disk, unless Python does the writing and no chunk waits in a cache.
    # Version 1.8 lifts the 64 kB limit on attributes.
    with (
        path.open("w+b") as raw,
        h5py.File(raw, "w", libver=("v108", "v108"), rdcc_nbytes=0) as file,
        ThreadPoolExecutor(_PACKING_THREADS) as pool,
    ):
        dataset = file.create_dataset(
            "cube",
            (band_count, rows, columns),
            stored_type,
            chunks=(1, chunk_rows, columns),
            compression="gzip",
            compression_opts=1,
            shuffle=True,
        )
        for bands, part, values in tiles:
            for band, chunk in zip(bands, pool.map(_packed, values, repeat(chunk_rows)), strict=True):
                dataset.id.write_direct_chunk((band, part.start, 0), chunk)
        for name, value in (_described(cube) | {BAND_AXIS_FIELD: 0}).items():
            if name == "wavelength":
                file[name] = value
            elif name:
                dataset.attrs[name.replace(" ", "_")] = _attribute(value)


def _packed(plane: NDArray[Any], chunk_rows: int) -> bytes:
    """What HDF5's shuffle and gzip filters make of a chunk. Its own take twice the time, on one core."""
    from imagecodecs import deflate_encode

    shuffled = np.zeros((plane.itemsize, chunk_rows * plane.shape[1]), np.uint8)
    shuffled[:, : plane.size] = plane.reshape(-1, 1).view(np.uint8).T
    return bytes(deflate_encode(shuffled.tobytes(), level=1))


def _attribute(value: Any) -> Any:
    """Numbers as numbers, though an ENVI header holds them as text. Codes such as 007 stay text."""
    if isinstance(value, list | tuple):
        items = [_attribute(item) for item in value]
        return items if all(isinstance(item, int | float) for item in items) else list(map(str, value))
    if isinstance(value, str) and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?", value):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    return value if isinstance(value, int | float) else str(value).replace("\0", "")
