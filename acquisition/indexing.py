"""Splitting a NumPy index into the part of a cube to read, and what to pick from that part."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from acquisition.storage import Shape


def select(key: Any, shape: Shape) -> tuple[tuple[range, range, Sequence[int]], tuple[Any, ...]]:
    """Work out what must be read for ``array[key]``.

    Returns
    -------
    to_read
        The rows, the columns and the bands, each rising.
    within
        The index that gives ``array[key]`` when it is applied to what was read.

    Examples
    --------
    >>> select((5, slice(None), [9, 2]), (10, 20, 30))[0]
    (range(5, 6), range(0, 20), [2, 9])
    """
    to_read: list[Any] = []
    within: list[Any] = []
    for part in _spelt_out(key, shape):
        if part is None:
            within.append(None)
            continue
        axis = len(to_read)
        if isinstance(part, slice):
            positions = _sliced(part, shape[axis])
            direction = 1 if positions.step > 0 else -1
            to_read.append(positions[::direction])
            within.append(slice(None, None, direction))
            continue
        wanted = np.arange(shape[axis])[part]
        if axis == 2:
            to_read.append(np.unique(wanted).tolist())
            within.append(np.searchsorted(to_read[-1], wanted))
        else:
            to_read.append(range(wanted.min(), wanted.max() + 1) if wanted.size else range(0))
            within.append(wanted - to_read[-1].start)
    rows, columns, bands = to_read
    return (rows, columns, list(bands)), tuple(within)


def _sliced(part: slice, length: int) -> range:
    try:
        return range(length)[part]
    except (TypeError, ValueError) as error:
        raise IndexError(str(error)) from error


def _spelt_out(key: Any, shape: Shape) -> list[Any]:
    """Give the key one part for each axis, with masks as positions and `...` as slices."""
    given = key if isinstance(key, tuple) else (key,)
    parts: list[Any] = []
    mask_shapes = {}
    for part in given:
        if isinstance(part, list | np.ndarray) and np.ndim(part) and np.asarray(part).dtype == bool:
            mask_shapes[len(parts)] = np.shape(part)
            parts.extend(np.nonzero(part))
        else:
            parts.append(part)
    spare_axes = len(shape) - sum(part is not None and part is not Ellipsis for part in parts)
    gaps = [place for place, part in enumerate(parts) if part is Ellipsis]
    if spare_axes < 0 or len(gaps) > 1:
        raise IndexError("too many indices")
    gap = gaps[0] if gaps else len(parts)
    for place, mask_shape in mask_shapes.items():
        axis = sum(part is not None and part is not Ellipsis for part in parts[:place])
        axis += spare_axes if place > gap else 0
        if mask_shape != shape[axis : axis + len(mask_shape)]:
            raise IndexError(f"the mask has the shape {mask_shape}")
    return [*parts[:gap], *[slice(None)] * spare_axes, *parts[gap + 1 :]]
