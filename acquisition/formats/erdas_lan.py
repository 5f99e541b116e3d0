"""ERDAS 7 `.lan` files, the format of Spectral Python's sample cube: a 128-byte header, then BIL values."""

import struct
from pathlib import Path

import numpy as np

from acquisition.cube import Cube, check_shape
from acquisition.errors import HsiLabError, reading
from acquisition.formats.arrays import Array
from acquisition.formats.building import build_cube
from acquisition.formats.fields import Fields
from acquisition.formats.options import ReadOptions

_HEADER_BYTES = 128
_SIZE_TYPES = {b"HEAD74": "i", b"HEADER": "f"}  # before version 7.4, the size was in floats
_VALUE_TYPES = {0: "u1", 2: "i2"}


def open_erdas_lan(path: Path, options: ReadOptions) -> Cube:
    """Open a file of 8 or 16 bits, in either byte order. The format has no place for wavelengths."""
    with reading(path, struct.error, KeyError, ValueError, OverflowError), path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        order = ">" if header[8:9] == b"\0" else "<"  # as GDAL tells, by the low byte of the band count
        packing, bands, *size = struct.unpack_from(f"{order}6x2h6x2{_SIZE_TYPES[header[:6]]}", header)
        columns, rows = map(int, size)
    if packing not in _VALUE_TYPES:
        raise HsiLabError(f"{path} holds neither 8-bit nor 16-bit values. Export it as ENVI.")
    check_shape(path, (rows, columns, bands))
    array = Array.mapped(path, _HEADER_BYTES, (rows, bands, columns), np.dtype(order + _VALUE_TYPES[packing]))
    return build_cube(Fields(path, {}), "ERDAS LAN", array.storage(1), options)
