"""Cubes saved as one picture for each band, as MicaSense, DJI and Parrot cameras and Cubert's export do."""

# ruff: noqa: PTH116, PTH118, PTH208 (pathlib is five times slower in a scan of an archive)

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.formats import cubert, fields
from acquisition.formats.band_file_names import BandSeries, could_be_band_file, series_by_member
from acquisition.formats.building import build_cube
from acquisition.formats.capture_facts import exposure_ms
from acquisition.formats.decoding import open_header
from acquisition.formats.fields import Fields
from acquisition.formats.options import ReadOptions
from acquisition.formats.photo import read_picture
from acquisition.formats.wavelengths import UNITS_FIELD, find_wavelengths
from acquisition.storage import Storage

_EXAMINED_FILES = 3
_TIFF_SUFFIXES = (".tif", ".tiff")


@dataclass(frozen=True)
class _BandFile:
    """What one file's header says."""

    storage: Storage
    fields: Fields
    is_grey: bool

    @property
    def wavelength_nm(self) -> float | None:
        with suppress(HsiLabError):
            return next(iter(find_wavelengths(self.fields, 1, ReadOptions()).nm.tolist()), None)
        return None


def series_of(path: Path) -> BandSeries | None:
    """Find the band files among which `path` is one, if it is one."""
    if not could_be_band_file(path.name):
        return None
    series = series_by_member(tuple(os.listdir(path.parent))).get(path.name)
    return series if series and is_one_cube(str(path.parent), series) else None


def is_one_cube(folder: str, series: BandSeries) -> bool:
    """Tell whether the files are bands or numbered photos. Where names leave doubt, headers settle it."""
    if series.proof == "names":
        return True
    examined = []
    for name in series.names[:_EXAMINED_FILES]:
        with suppress(OSError, HsiLabError):
            status = os.stat(path := os.path.join(folder, name))
            examined.append(_examine(path, status.st_size, status.st_mtime_ns))
    if series.proof == "grey":
        return all(is_grey for is_grey, _ in examined)
    return len({wavelength_nm for _, wavelength_nm in examined} - {None}) > 1


def open_band_files(folder: Path, series: BandSeries, options: ReadOptions) -> Cube:
    """Stack the files in order of wavelength. The cube goes by the path of the first file."""
    path = folder / series.names[0]
    files = {name: _open(folder / name) for name in series.names}
    # A thermal or panchromatic sensor has a size of its own.
    [(shape, _)] = Counter(file.storage.shape for file in files.values()).most_common(1)
    notes = [
        f"{name} has another size than the other bands, and is left out."
        for name, file in files.items()
        if file.storage.shape != shape
    ]
    names = [name for name, file in files.items() if file.storage.shape == shape]
    wavelengths_nm = {name: files[name].wavelength_nm or series.wavelengths_nm.get(name, 0) for name in names}
    described: dict[str, Any] = {}
    if any(wavelengths_nm.values()):
        if len(set(wavelengths_nm.values())) < len(names):
            raise HsiLabError(
                f"{path} is one of {len(names)} files of one band each, and their wavelengths repeat. "
                "Put the files of each capture in a folder of their own."
            )
        names.sort(key=wavelengths_nm.__getitem__)
        described = {"wavelength": [wavelengths_nm[name] for name in names], UNITS_FIELD: series.unit}
    bands = [files[name] for name in names]
    for name in (fields.CAMERA_FIELD, fields.TIME_FIELD, fields.BLACK_LEVEL_FIELD, fields.IGNORE_FIELD):
        if name in bands[0].fields.values:
            described[name] = bands[0].fields.values[name]
    if all(exposures_ms := [exposure_ms(band.fields) for band in bands]):
        described |= {fields.BAND_EXPOSURES_FIELD: exposures_ms, fields.EXPOSURE_FIELD: exposures_ms[0]}
    for name, default in ((fields.GAINS_FIELD, 1.0), (fields.OFFSETS_FIELD, 0.0)):
        if any(name in band.fields.values for band in bands):
            described[name] = [band.fields.number(name) or default for band in bands]

    def copy(indices: Sequence[int], rows: range, planes: NDArray[Any]) -> None:
        for place, index in enumerate(indices):
            bands[index].storage.copy([0], rows, planes[place : place + 1])

    dtype = np.result_type(*{band.storage.dtype for band in bands})
    storage = Storage((shape[0], shape[1], len(bands)), dtype, copy, by_band=True)
    check_shape(path, storage.shape)
    cube = build_cube(Fields(path, described, notes), f"{len(bands)} band files", storage, options)
    may_be_coarse = series.proof != "headers" and max(shape[:2]) <= cubert.COARSE_SIDE_PX
    if may_be_coarse and (pan := cubert.pan_of(folder / f"{series.capture}.cue")):
        return replace(cube, needs_pan=True, pan_path=pan)
    return replace(cube, needs_alignment=True)


@lru_cache(maxsize=2**16)
def _examine(path: str, _size: int, _changed_ns: int) -> tuple[bool, float | None]:
    """Read whether a file is grey, and its wavelength. A watched folder asks again at every look."""
    if Path(path).suffix.casefold() in _TIFF_SUFFIXES:
        from acquisition.formats.tiff import is_picture

        if not is_picture(Path(path), unreadable=True):  # a cube in itself
            return False, None
    file = _open(Path(path))
    return file.is_grey, file.wavelength_nm


def _open(path: Path) -> _BandFile:
    if path.suffix.casefold() in _TIFF_SUFFIXES:
        from acquisition.formats.tiff import open_grey_picture

        if grey := open_grey_picture(path):
            return _BandFile(*grey, is_grey=True)

    def copy(_indices: Sequence[int], rows: range, planes: NDArray[Any]) -> None:
        planes[0] = read_picture(path, grey=True)[0][rows.start : rows.stop]

    with reading(path, ValueError, SyntaxError), open_header(path) as header:
        is_grey = len(header.getbands()) == 1
        dtype = np.dtype(np.uint8 if header.mode in ("L", "P") else np.uint16)
        storage = Storage((header.height, header.width, 1), dtype, copy, by_band=True)
    return _BandFile(storage, Fields(path, {}), is_grey)
