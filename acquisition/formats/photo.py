"""Ordinary pictures, as cubes of one or three broad bands."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, Floats, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.formats.options import ReadOptions

# Nominal peaks of a colour camera's blue, green and red channels, in OpenCV's order.
_CHANNELS_NM = (465.0, 540.0, 610.0)


def read_picture(path: Path, *, grey: bool = False) -> NDArray[Any]:
    """Decode a picture at its own bit depth and turned upright: `(rows, columns)` or blue, green, red."""
    from PIL import Image

    # Pillow reads the size without decoding; OpenCV decodes because it keeps 16-bit colour.
    with reading(path, ValueError, SyntaxError, Image.DecompressionBombError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Image.open(path) as header:
            check_shape(path, (header.height, header.width, 1))
            if header.format == "TIFF" and getattr(header, "is_animated", False):
                raise HsiLabError(f"{path} is a TIFF of several pages. Export it as ENVI or HDF5.")
        encoded = np.fromfile(path, np.uint8)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Cubert's TIFFs have private tags
    pixels = cv2.imdecode(
        encoded, cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
    )
    if pixels is None:
        raise HsiLabError(f"{path} is a damaged or truncated picture. Copy or export it again.")
    return pixels


def open_photo(path: Path, _options: ReadOptions) -> Cube:
    """Open a PNG, JPEG or TIFF picture, with values from 0 to 1."""
    pixels = np.atleast_3d(read_picture(path))
    rows, columns, channels = pixels.shape
    full_scale = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1

    def read(indices: Sequence[int], row_range: slice) -> Floats:
        planes = np.stack([pixels[row_range, :, index] for index in indices], dtype=np.float32)
        planes /= full_scale
        return planes

    return Cube(
        path=path,
        format="photo",
        shape=(rows, columns, channels),
        wavelengths_nm=np.array(_CHANNELS_NM if channels == 3 else _CHANNELS_NM[1:2]),
        read=read,
        stored_type=pixels.dtype,
        value_per_count=1 / full_scale,
        is_photo=True,
    )
