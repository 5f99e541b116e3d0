"""The paper under the larvae: whether there is any, where it is, and how brightly it is lit."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

_CELLS_PER_SIDE = 125
_WIDEST_OBJECT_CELLS = 19
_PAPER_SHARE_OF_BRIGHTEST = 0.4
_MIN_TRAY_SHARE = 0.08
_MAX_ROUGHNESS = 0.06


@dataclass(frozen=True)
class Ground:
    """Coarse maps over the whole frame."""

    levels: Floats
    """`(bands, cell rows, cell columns)`: what bare paper reads there."""
    tray: NDArray[np.uint8]
    """1 in the cells that lie on the tray."""
    paper_level: float
    """The typical value of bare paper."""


def find_ground(planes: Floats) -> Ground | None:
    """The tray is the largest bright region, if it is large and smooth enough to be paper."""
    cells = coarse(planes)
    levels = paper_levels(cells)
    level, grey = levels.mean(axis=0), cells.mean(axis=0)
    brightest = float(np.partition(level, -level.size // 400, axis=None)[-level.size // 400])
    bright = (level > _PAPER_SHARE_OF_BRIGHTEST * brightest).astype(np.uint8)
    regions, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not regions or grey.max() <= 0:
        return None
    tray = np.zeros_like(bright)
    cv2.drawContours(tray, [max(regions, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    on_tray = tray > 0
    roughness = 1 - _quantile(grey[on_tray] / level[on_tray], 0.6)
    if on_tray.mean() < _MIN_TRAY_SHARE or roughness > _MAX_ROUGHNESS:
        return None
    return Ground(levels, tray, _quantile(level[on_tray], 0.5))


def coarse(planes: Floats) -> Floats:
    """The planes on a grid of about 125×125 cells, each the mean of 16 of its pixels."""
    rows, columns = planes.shape[1:]
    cell_px = max(math.sqrt(rows * columns) / _CELLS_PER_SIDE, 1)
    size = (max(round(columns / cell_px), 1), max(round(rows / cell_px), 1))
    finer = (2 * size[0], 2 * size[1])
    return np.stack(
        [cv2.resize(cv2.resize(plane, finer), size, interpolation=cv2.INTER_AREA) for plane in planes]
    )


def paper_levels(cells: Floats) -> Floats:
    """Close over every dark thing narrower than 15% of the frame. The edges of wider ones stay sharp."""
    reach = _WIDEST_OBJECT_CELLS
    kernel = np.ones((reach, reach), np.uint8)
    levels = np.empty_like(cells)
    for level, plane in zip(levels, cells, strict=True):
        # Repeating the edge makes a thin strip of bench along it wide, so that it is not closed over.
        padded = cv2.copyMakeBorder(
            cv2.medianBlur(plane, 3), reach, reach, reach, reach, cv2.BORDER_REPLICATE
        )
        level[:] = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel)[reach:-reach, reach:-reach]
    return np.maximum(levels, max(1e-3 * float(levels.max()), 1e-30))


def _quantile(values: Floats, share: float) -> float:
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank)[rank])
