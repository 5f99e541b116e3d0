"""How a cube's values lie in its file, and copying some of them out."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Shape: TypeAlias = tuple[int, int, int]
Copier: TypeAlias = Callable[[Sequence[int], range, NDArray[Any]], None]
"""Copies the stored values of some bands and rows into a `(bands, rows, columns)` array of any type."""

SENSOR_CEILINGS = (1023, 4095, 16383, 32767, 65535)
"""The largest counts of 10 to 16-bit sensors."""

_MAPPED_AT_ONCE_BYTES = 32 * 2**20
_CACHED_BYTES = 2**19
STRIP_ROWS = 128
"""So many rows of a photo stay in the processor's cache."""

_MANY_BANDS = 16
_OPENCV_TYPES = {1: np.uint8, 2: np.uint16, 4: np.int32, 8: np.float64}  # by size, as bytes are only moved


@dataclass(frozen=True)
class Storage:
    """Access to a cube's unscaled values.

    Attributes
    ----------
    shape
        Rows, columns and bands.
    by_band
        Whether a whole band is cheaper to read than all bands of a few rows.
    view
        Gives all values as `(bands, rows, columns)` without copying them, where the format allows that.
    """

    shape: Shape
    dtype: np.dtype[Any]
    copy: Copier
    by_band: bool
    view: Callable[[], NDArray[Any]] | None = None

    def planes(self, indices: Sequence[int], rows: slice) -> NDArray[np.float32]:
        """Read `(bands, rows, columns)` planes. Values past float32 become infinite, which means missing."""
        wanted = range(self.shape[0])[rows]
        planes = np.empty((len(indices), len(wanted), self.shape[1]), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            self.copy(indices, wanted, planes)
        return planes

    def strips(self, index: int) -> Iterator[NDArray[np.float32]]:
        """Read one band from top to bottom, as small `(rows, columns)` arrays."""
        for top in range(0, self.shape[0], STRIP_ROWS):
            yield self.planes([index], slice(top, top + STRIP_ROWS))[0]


def viewed_storage(view: Callable[[], NDArray[Any]]) -> Storage:
    """Wrap a function that gives a `(bands, rows, columns)` view, such as a new memory map.

    No map outlives a read, so the file can be moved or replaced, on Windows too.
    """
    first = view()
    bands, rows, columns = first.shape
    item_bytes = first.itemsize  # `copy` must not keep `first` alive
    steps = [step if length > 1 else 0 for step, length in zip(first.strides, first.shape, strict=True)]
    slowest = int(np.argmax(steps))
    # An interleaved band touches every page of the file. Mapping it in parts keeps them from piling up.
    # Where its lines are whole it touches far fewer, and mapping itself is the main cost.
    part_bytes = _MAPPED_AT_ONCE_BYTES * (1 if steps[0] == item_bytes else 4)
    at_once = math.ceil(part_bytes / max(steps[slowest], 1))

    def copy(indices: Sequence[int], wanted: range, planes: NDArray[Any]) -> None:
        row_step = at_once if slowest == 1 else max(len(wanted), 1)
        column_step = at_once if slowest == 2 else columns
        for top in range(0, len(wanted), row_step):
            part = wanted[top : top + row_step]
            for left in range(0, columns, column_step):
                across = slice(left, left + column_step)
                source = view()[:, part.start : part.stop, across]
                target = planes[:, top : top + len(part), across]
                if steps[0] == item_bytes and len(indices) >= max(_MANY_BANDS, bands / 4):
                    _transpose(source, indices, target)
                else:
                    for plane, index in zip(target, indices, strict=True):
                        plane[:] = source[index]

    return Storage((rows, columns, bands), first.dtype, copy, by_band=slowest == 0, view=view)


def _transpose(interleaved: NDArray[Any], indices: Sequence[int], planes: NDArray[Any]) -> None:
    """Copy many bands in one pass, which is several times as fast as a pass for each."""
    bands, rows, columns = interleaved.shape
    step = max(_CACHED_BYTES // interleaved[:, 0].nbytes, 1)
    for top in range(0, rows, step):
        pixels = np.ascontiguousarray(np.moveaxis(interleaved[:, top : top + step], 0, 2)).reshape(-1, bands)
        by_band = cv2.transpose(pixels.view(_OPENCV_TYPES[pixels.itemsize])).view(pixels.dtype)
        planes[:, top : top + step] = by_band.reshape(bands, -1, columns).take(indices, axis=0)
