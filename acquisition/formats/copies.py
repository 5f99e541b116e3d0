"""Telling whether two pictures of one name, such as `1.png` and `1.jpg`, are copies or two photos."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from acquisition.errors import HsiLabError
from acquisition.formats.decoding import RAW_SUFFIXES
from acquisition.formats.photo import read_picture

_JPEG_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif"}
_THUMBNAIL_PX = (256, 256)
_MOST_DIFFERENCE = 0.06  # of the brightest level; a larva a hundredth of the frame long makes over 0.2


def is_copy(path: str, other: str) -> bool:
    """Tell whether two files hold one picture. An unreadable file is no copy, so that it is reported."""
    suffixes = {Path(each).suffix.casefold() for each in (path, other)}
    if suffixes <= _JPEG_SUFFIXES:
        return False
    if suffixes.intersection(RAW_SUFFIXES):  # a camera saves the two together, and develops its own way
        return True
    with suppress(OSError):
        states = tuple((status.st_size, status.st_mtime_ns) for status in map(os.stat, (path, other)))
        return _look_alike(path, other, states)
    return False


@lru_cache(maxsize=2**16)
def _look_alike(path: str, other: str, _states: object) -> bool:
    """Compare two pictures' thumbnails. It is cached, since a watched folder asks again at every look."""
    try:
        return bool(np.abs(_thumbnail(path) - _thumbnail(other)).max() < _MOST_DIFFERENCE)
    except HsiLabError:
        return False


def _thumbnail(path: str) -> np.ndarray:
    pixels, _ = read_picture(Path(path), grey=True)
    small = cv2.resize(pixels, _THUMBNAIL_PX, interpolation=cv2.INTER_AREA).astype(np.float32)
    smooth = cv2.blur(small, (2, 2))
    return np.asarray(smooth / max(float(np.percentile(smooth, 99)), 1e-30))
