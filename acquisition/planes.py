"""A photo's planes, which become float32 only where they are looked at. Whole, 48 megapixels take 576 MB."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from acquisition.cube import Floats


@dataclass(frozen=True, eq=False)
class LazyPlanes:
    """Whole numbers that index like a float32 array of `(bands, rows, columns)`, or like one such plane.

    Choosing bands gives `LazyPlanes` again. Choosing rows or columns gives an array.

    Examples
    --------
    >>> planes = LazyPlanes(np.full((3, 4, 6), 51, np.uint8))
    >>> planes[1].shape, planes[1][0, :2]
    ((4, 6), array([0.2, 0.2], dtype=float32))
    """

    counts: NDArray[Any]
    """A view of unsigned, interleaved pixels, which may be turned. Their type's largest value becomes 1."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.counts.shape

    @property
    def size(self) -> int:
        return self.counts.size

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, key: Any) -> Any:
        if self.counts.ndim == 3 and isinstance(key, int | slice):
            return LazyPlanes(self.counts[key])
        return np.asarray(LazyPlanes(self.counts[key]))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        values = self.counts.astype(np.float32, order="C")
        values /= np.iinfo(self.counts.dtype).max
        return np.asarray(values, dtype)


Planes: TypeAlias = Floats | LazyPlanes
"""Planes to take windows, samples and smaller copies of. `np.asarray` gives them whole."""


def cropped(planes: Planes, rows: slice, columns: slice) -> Planes:
    """Cut a window out of `(bands, rows, columns)` planes without converting or copying it."""
    if isinstance(planes, LazyPlanes):
        return replace(planes, counts=planes.counts[:, rows, columns])
    return planes[:, rows, columns]


def halved(planes: Planes) -> Planes:
    """Average `(bands, rows, columns)` planes over 2×2 pixels. An odd last row or column is dropped."""
    rows, columns = (max(side // 2, 1) for side in planes.shape[1:])
    even = cropped(planes, slice(2 * rows), slice(2 * columns))
    return resized(even, (columns, rows), cv2.INTER_AREA)


def resized(planes: Planes, size_px: tuple[int, int], interpolation: int) -> Planes:
    """Resize `(bands, rows, columns)` planes.

    Parameters
    ----------
    size_px
        The new width and height.
    interpolation
        As for `cv2.resize`.

    Returns
    -------
    Planes
        New planes of the same kind. Lazy ones are rounded to their own levels.
    """
    if not isinstance(planes, LazyPlanes):
        result = np.empty((len(planes), *size_px[::-1]), np.float32)
        for target, plane in zip(result, planes, strict=True):
            cv2.resize(plane, size_px, target, interpolation=interpolation)
        return result
    # OpenCV would copy pixels that are not in the order in which they lie in memory.
    counts = planes.counts
    forwards = tuple(slice(None, None, -1 if step < 0 else 1) for step in counts.strides)
    is_transposed = abs(counts.strides[1]) < abs(counts.strides[2])
    axes = (2, 1, 0) if is_transposed else (1, 2, 0)
    stored_size_px = size_px[::-1] if is_transposed else size_px
    pixels = cv2.resize(counts[forwards].transpose(axes), stored_size_px, interpolation=interpolation)
    return LazyPlanes(np.atleast_3d(pixels).transpose(np.argsort(axes))[forwards])


def shrunk(planes: Planes, size_px: tuple[int, int]) -> Planes:
    """Average `(bands, rows, columns)` planes down to a width and height."""
    while planes.shape[2] >= 2 * size_px[0] and planes.shape[1] >= 2 * size_px[1]:
        planes = halved(planes)  # OpenCV averages areas quickly only when it halves
    return resized(planes, size_px, cv2.INTER_AREA)
