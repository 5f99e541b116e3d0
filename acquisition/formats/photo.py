"""Ordinary pictures, as cubes of one or three broad bands."""

import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Capture, Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.formats.fields import PHOTO_FIELD, SCALE_FACTOR_FIELD, Fields, build_cube
from acquisition.formats.options import ReadOptions
from acquisition.storage import viewed_storage

# Nominal peaks of a colour camera's blue, green and red channels, in OpenCV's order.
_CHANNELS_NM = (465.0, 540.0, 610.0)
_EXIF_BLOCK, _MODEL, _TIME_TAKEN, _FOCAL_LENGTH = 0x8769, 0x0110, 0x9003, 0x920A


def read_picture(path: Path, *, grey: bool = False) -> tuple[NDArray[Any], Capture]:
    """Decode a picture at its own bit depth and turned upright: `(rows, columns)` or blue, green, red."""
    from PIL import Image

    warnings.filterwarnings("ignore", module="PIL")  # of large pictures and odd EXIF; the limit here is ours
    # Pillow reads the header without decoding; OpenCV decodes because it keeps 16-bit colour.
    with reading(path, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(path) as header:
        check_shape(path, (header.height, header.width, 1))
        capture = _capture(header.getexif()) if header.format != "PNG" and not grey else Capture()
        encoded = np.fromfile(path, np.uint8)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Cubert's TIFFs have private tags
    colour = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR
    pixels = cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH | colour)
    if pixels is None:
        raise HsiLabError(f"{path} is a damaged or truncated picture. Copy or export it again.")
    return pixels, capture


def open_photo(path: Path, options: ReadOptions) -> Cube:
    """Open a PNG, JPEG or TIFF picture, with values from 0 to 1."""
    pixels, capture = read_picture(path)
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    described = {
        "wavelength": _CHANNELS_NM if len(planes) == 3 else _CHANNELS_NM[1:2],
        SCALE_FACTOR_FIELD: np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1,
        PHOTO_FIELD: "true",
    }
    cube = build_cube(Fields(path, described), "photo", viewed_storage(planes.view), options)
    return replace(cube, capture=capture)


def _capture(exif: Any) -> Capture:
    details = exif.get_ifd(_EXIF_BLOCK)
    time = None
    with suppress(ValueError, OverflowError, OSError):
        time = datetime.strptime(str(details.get(_TIME_TAKEN)), "%Y:%m:%d %H:%M:%S").astimezone()
    # Another lens or zoom is another scale, so it counts as another camera.
    lens = f" at {details[_FOCAL_LENGTH]} mm" if _FOCAL_LENGTH in details else ""
    return Capture(camera=str(exif.get(_MODEL, "")).strip("\0 ") + lens, time=time)
