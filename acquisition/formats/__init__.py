"""File formats. Adding one takes a module `NAME` with a function `open_NAME`, and an entry in `FORMATS`."""

import re
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from pathlib import Path

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.files import siblings
from acquisition.formats import envi, gdal_rasters
from acquisition.formats.band_files import open_band_files, series_of
from acquisition.formats.decoding import HEIF_SUFFIXES, RAW_SUFFIXES
from acquisition.formats.envi import SUFFIXES_WITH_SIDECARS
from acquisition.formats.options import ReadOptions

HDF5_SUFFIXES = (".h5", ".hdf5", ".he5", ".hdf")
PHOTO_SUFFIXES = (
    *(".png", ".bmp", ".pgm", ".ppm"),
    *(".jpg", ".jpeg", ".jpe", ".jfif"),
    *(*HEIF_SUFFIXES, ".webp", ".avif"),
    *RAW_SUFFIXES,
)
"""Of two copies of one picture, the earlier is scored."""
SESSION_SUFFIX = ".cu3s"
_MEASUREMENT = re.compile(r"(.*\.cu3s)#([0-9]{1,9})", re.IGNORECASE | re.DOTALL)

# Named rather than imported, so that a run loads only the libraries of the formats it meets.
FORMATS = {
    **dict.fromkeys((envi.HEADER_SUFFIX, *envi.DATA_SUFFIXES), "envi"),
    **dict.fromkeys((*HDF5_SUFFIXES, ".nc"), "hdf5"),
    ".mat": "matlab",
    ".lan": "erdas_lan",
    **dict.fromkeys(gdal_rasters.DRIVERS, "gdal_rasters"),
    **dict.fromkeys((".npy", ".npz"), "numpy_files"),
    **dict.fromkeys((".cu3", SESSION_SUFFIX), "cuvis_files"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys(PHOTO_SUFFIXES, "photo"),
}


def open_cube(path: Path, options: ReadOptions | None = None) -> Cube:
    """Open a file as it is stored. Where it gives no time of capture, the file's own time stands in.

    One of a capture's band files stands for them all, and `name.cu3s#3` for one measurement of a session.
    """
    options = options or ReadOptions()
    if (measurement := split_measurement(path.name))[1] is not None:
        session, number = measurement
        return replace(open_cube(path.with_name(session), replace(options, dataset=number)), path=path)
    with reading(path):
        status = path.stat()
        if path.is_dir():
            raise HsiLabError(f"{path} is a folder. Give the path of one cube in it.")
        if not status.st_size:
            raise HsiLabError(f"{path} is empty. Copy or export it again.")
        series = series_of(path)
        cube = open_band_files(path.parent, series, options) if series else _open_file(path, options)
    time = cube.capture.time or datetime.fromtimestamp(max(int(status.st_mtime), 86_400)).astimezone()
    return replace(cube, capture=replace(cube.capture, time=time))


def split_measurement(name: str) -> tuple[str, str | None]:
    """Split `name.cu3s#3` into the session's file and the measurement's number. Other names have none."""
    match = _MEASUREMENT.fullmatch(name)
    return (match[1], match[2]) if match else (name, None)


def _open_file(path: Path, options: ReadOptions) -> Cube:
    source = _described_by(path) if path.suffix.casefold() == envi.HEADER_SUFFIX else path
    name = FORMATS.get(source.suffix.casefold()) or ("envi" if envi.headers_of(source) else None)
    if gdal_rasters.is_imagine_file(source):
        name = "gdal_rasters"
    if name is None:
        raise HsiLabError(
            f"{path} is not a kind of file that hsi-lab reads. "
            "Give an ENVI, HDF5, MATLAB, TIFF, NumPy or cuvis cube, or a photo such as a JPEG, HEIC or PNG."
        )
    cube: Cube = getattr(import_module(f"{__name__}.{name}"), f"open_{name}")(source, options)
    return cube


def _described_by(header_path: Path) -> Path:
    """Find the file whose sidecar a header is; else the header itself."""
    data_files = envi.data_files_of(header_path) or siblings(
        header_path.parent, [header_path.stem + suffix for suffix in SUFFIXES_WITH_SIDECARS]
    )
    return next(
        (file for file in data_files if file.suffix.casefold() in SUFFIXES_WITH_SIDECARS), header_path
    )
