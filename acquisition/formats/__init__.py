"""File formats. Adding one takes a module `NAME` with a function `open_NAME`, and an entry in `FORMATS`."""

from dataclasses import replace
from datetime import datetime
from importlib import import_module
from pathlib import Path

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.files import siblings
from acquisition.formats import envi
from acquisition.formats.options import ReadOptions

HDF5_SUFFIXES = (".h5", ".hdf5", ".he5", ".hdf")
SUFFIXES_WITH_SIDECARS = (".tif", ".tiff", ".npy")
"""Formats with no place for wavelengths, which an ENVI header beside them may give."""

# Named rather than imported, so that a run loads only the libraries of the formats it meets.
FORMATS = {
    **dict.fromkeys((envi.HEADER_SUFFIX, *envi.DATA_SUFFIXES), "envi"),
    **dict.fromkeys(HDF5_SUFFIXES, "hdf5"),
    ".mat": "matlab",
    **dict.fromkeys((".npy", ".npz"), "numpy_files"),
    **dict.fromkeys((".cu3", ".cu3s"), "cuvis_files"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".png", ".jpg", ".jpeg"), "photo"),
}


def open_cube(path: Path, options: ReadOptions | None = None) -> Cube:
    """Open a file as it is stored. Where it gives no time of capture, the file's own time stands in."""
    with reading(path):
        status = path.stat()
        if path.is_dir():
            raise HsiLabError(f"{path} is a folder. Give the path of one cube in it.")
        if not status.st_size:
            raise HsiLabError(f"{path} is empty. Copy or export it again.")
        source = _described_by(path) if path.suffix.casefold() == envi.HEADER_SUFFIX else path
        name = FORMATS.get(source.suffix.casefold()) or ("envi" if envi.headers_of(source) else None)
        if name is None:
            raise HsiLabError(
                f"{path} is not a kind of file that hsi-lab reads. "
                "Give an ENVI, HDF5, MATLAB, TIFF, NumPy or cuvis cube, or a PNG, JPEG or TIFF photo."
            )
        opener = getattr(import_module(f"{__name__}.{name}"), f"open_{name}")
        cube: Cube = opener(source, options or ReadOptions())
    time = cube.capture.time or datetime.fromtimestamp(max(int(status.st_mtime), 86_400)).astimezone()
    return replace(cube, capture=replace(cube.capture, time=time))


def _described_by(header_path: Path) -> Path:
    """The file whose sidecar a header is; else the header itself."""
    data_files = envi.data_files_of(header_path) or siblings(
        header_path.parent, [header_path.stem + suffix for suffix in SUFFIXES_WITH_SIDECARS]
    )
    return next(
        (file for file in data_files if file.suffix.casefold() in SUFFIXES_WITH_SIDECARS), header_path
    )
