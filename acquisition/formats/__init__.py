"""File formats. Adding one takes a module with an opener and an entry in `FORMATS`."""

from importlib import import_module
from pathlib import Path

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.formats import envi
from acquisition.formats.options import ReadOptions

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
HDF5_SUFFIXES = (".h5", ".hdf5", ".he5", ".hdf")

# Named rather than imported, so that a run loads only the libraries of the formats it meets.
FORMATS = {
    **dict.fromkeys((envi.HEADER_SUFFIX, *envi.DATA_SUFFIXES), "envi"),
    **dict.fromkeys(HDF5_SUFFIXES, "hdf5"),
    **dict.fromkeys(PICTURE_SUFFIXES, "photo"),
}


def open_cube(path: Path, options: ReadOptions | None = None) -> Cube:
    """Open a file as it is stored, without calibration or sharpening."""
    with reading(path):
        if path.is_dir():
            raise HsiLabError(f"{path} is a folder. Give the path of one cube in it.")
        if not path.stat().st_size:
            raise HsiLabError(f"{path} is empty. Copy or export it again.")
        name = FORMATS.get(path.suffix.casefold()) or ("envi" if envi.headers_of(path) else None)
        if name is None:
            raise HsiLabError(
                f"{path} is not a kind of file that hsi-lab reads. "
                "Give an ENVI cube (.hdr), an HDF5 cube (.h5) or a photo (PNG, JPEG or TIFF)."
            )
        opener = getattr(import_module(f"{__name__}.{name}"), f"open_{name}")
        cube: Cube = opener(path, options or ReadOptions())
    return cube
