"""Ordinary pictures, as cubes of one or three broad bands."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Capture, Cube
from acquisition.formats.building import build_cube
from acquisition.formats.decoding import HEIF_SUFFIXES, Picture, decode_picture, open_header
from acquisition.formats.fields import PHOTO_FIELD, SCALE_FACTOR_FIELD, Fields
from acquisition.formats.options import ReadOptions
from acquisition.storage import STRIP_ROWS, Storage

# Nominal peaks of a colour camera's blue, green and red channels, in OpenCV's order.
_CHANNELS_NM = (465.0, 540.0, 610.0)


def read_picture(path: Path, *, grey: bool = False) -> tuple[NDArray[Any], Capture]:
    """Decode a picture at its own bit depth, and turn it upright.

    Returns
    -------
    pixels
        `(rows, columns)` if it is grey or `grey` is asked for; else blue, green and red on a third axis.
    capture
        What its EXIF data says of the camera and the time.
    """
    picture = decode_picture(path, grey=grey)
    planes = picture.upright()
    pixels = planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, 2)
    return np.ascontiguousarray(pixels), picture.capture


def open_photo(path: Path, options: ReadOptions) -> Cube:
    """Open a picture, with values from 0 to 1. It stays in memory once, at its own bit depth."""
    picture = decode_picture(path)
    storage = _storage(picture)
    described = {
        "wavelength": _CHANNELS_NM if storage.shape[2] == 3 else _CHANNELS_NM[1:2],
        "wavelength units": "nm",
        SCALE_FACTOR_FIELD: np.iinfo(storage.dtype).max if storage.dtype.kind in "iu" else 1,
        PHOTO_FIELD: "true",
    }
    return replace(build_cube(Fields(path, described), "photo", storage, options), capture=picture.capture)


def pixel_count(path: Path) -> int:
    """Read a photo's size without decoding it. It is 0 if that fails, since decoding will say why."""
    with suppress(OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        if path.suffix.casefold() in HEIF_SUFFIXES:
            import pi_heif

            return int(math.prod(pi_heif.open_heif(path).size))
        with open_header(path) as header:
            return int(math.prod(header.size))
    return 0


def _storage(picture: Picture) -> Storage:
    """Give a picture's channels upright. OpenCV picks and turns one several times as fast as NumPy."""
    bands, rows, columns = picture.upright().shape
    transposed, flips_rows, flips_columns = picture.turn

    def copy(indices: Sequence[int], wanted: range, planes: NDArray[Any]) -> None:
        for top in range(0, len(wanted), STRIP_ROWS):
            part = wanted[top : top + STRIP_ROWS]
            lines = slice(rows - part.stop, rows - part.start) if flips_rows else slice(part.start, part.stop)
            block = picture.pixels[:, lines] if transposed else picture.pixels[lines]
            for plane, index in zip(planes, indices, strict=True):
                strip = cv2.extractChannel(block, picture.channels[index])
                if transposed:
                    strip = cv2.transpose(strip)
                if flips_columns:
                    strip = cv2.flip(strip, 1)
                plane[top : top + len(part)] = strip[::-1] if flips_rows else strip

    return Storage((rows, columns, bands), picture.pixels.dtype, copy, by_band=False, view=picture.upright)
