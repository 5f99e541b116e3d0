"""The paper under the larvae: whether there is any, where it is, and how brightly it is lit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import Floats
from hsi_lab.finding.border import tray_cells
from hsi_lab.finding.shapes import Mask, contours_of, quantile
from hsi_lab.finding.specimen import Outline
from hsi_lab.finding.view import View

_CELLS_PER_SIDE = 125
_WIDEST_OBJECT_CELLS = 19
_WIDEST_OBJECT_PX = 80
_WIDEST_CLOSE_UP_CELLS = 51
_LIT_PAPER_SHARE_OF_BRIGHTEST = 0.47
_DIM_PAPER_SHARE_OF_BRIGHTEST = 0.12
_STEP_TO_BENCH = 0.55
_DIAGONALS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])[:, None]
_MIN_TRAY_SHARE = 0.08
_MAX_PATCHINESS_IF_EVEN = 0.055
_MAX_LIGHT_RANGE_IF_EVEN = 3.0
_HOLLOW_SHARE_OF_BRIGHTEST = 0.8
_LEAST_SHARE_AROUND_HOLLOW = 0.6


@dataclass(frozen=True, kw_only=True)
class Ground:
    """Coarse maps over a view."""

    levels: Floats
    """`(bands, cell rows, cell columns)`: what bare paper reads there."""
    tray: Mask
    """1 in the cells that lie on the tray."""
    paper_level: float
    """The typical value of bare paper."""
    light_range: float
    """How many times brighter the best lit paper is than the worst."""
    roughness: float
    """The spread of the barest third of the tray, as a share of the paper level."""
    patchiness: float
    """The same over two thirds of it, which specimens would raise too."""

    @property
    def is_even(self) -> bool:
        return self.patchiness <= _MAX_PATCHINESS_IF_EVEN and self.light_range <= _MAX_LIGHT_RANGE_IF_EVEN

    def palest_spot(self) -> float:
        """The most by which something small on the tray outshines the ground on all sides of it."""
        level = self.levels.max(axis=0)
        around = cv2.morphologyEx(level, cv2.MORPH_OPEN, np.ones((_WIDEST_OBJECT_CELLS,) * 2, np.uint8))
        return float((self.tray * level / around).max())

    def share_near_border(self, view: View, outline: Outline, reach_px: float) -> float:
        """How much of an outline lies within about `reach_px` of the tray's border."""
        if self.tray.all():
            return 0
        cells = (outline + reach_px * _DIAGONALS) * np.divide(self.tray.shape, view.planes.shape[1:])[::-1]
        x, y = cells.astype(int).clip(0, np.subtract(self.tray.shape[::-1], 1)).T
        return float(1 - self.tray[y, x].min(axis=1).mean())

    def shade(self, view: View, window: tuple[slice, slice]) -> Floats:
        """A window of the view relative to bare paper, in whichever band is darkest. Ignored areas are 1."""
        rows, columns = window
        patches = view.planes[:, rows, columns]
        cells_per_row, cells_per_column = np.divide(self.tray.shape, view.planes.shape[1:]).tolist()
        to_cells = np.array(
            [
                [cells_per_column, 0, (columns.start + 0.5) * cells_per_column - 0.5],
                [0, cells_per_row, (rows.start + 0.5) * cells_per_row - 0.5],
            ]
        )
        size, flags = patches.shape[:0:-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        papers = (
            cv2.warpAffine(level, to_cells, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for level in self.levels
        )
        shade = _darkest_ratio(patches, papers)
        for outline in view.ignored:
            cv2.fillPoly(shade, [outline], 1, offset=(-columns.start, -rows.start))
        return shade

    def overview(self, view: View, step: int) -> Floats:
        """`shade` for every `step`th pixel of the whole view. What is off the tray is 1."""
        rows, columns = view.planes.shape[1:]
        size = (columns // step, rows // step)
        reduced = (cv2.resize(plane[: size[1] * step, : size[0] * step], size) for plane in view.planes)
        shade = _darkest_ratio(reduced, (cv2.resize(level, size) for level in self.levels))
        for outline in view.ignored:
            cv2.fillPoly(shade, [outline // step], 1)
        if not self.tray.all():
            shade[cv2.resize(self.tray, size, interpolation=cv2.INTER_NEAREST_EXACT) == 0] = 1
        return shade


def find_ground(view: View, cells: Floats) -> Ground | None:
    """The tray is the largest region of paper, if it is large enough. `cells` is `coarse(view.planes)`."""
    if cells.max() <= 0:
        return None
    levels, paper = paper_levels(cells, view.side_px)
    level, grey = levels.mean(axis=0), cells.mean(axis=0)
    wanted = _wanted_cells(view, level.shape)
    tray = tray_cells(paper, grey, level, wanted)
    judged = (tray & wanted) > 0
    if not judged.any() or judged.sum() < _MIN_TRAY_SHARE * wanted.sum():
        return None
    shades = np.sort(grey[judged] / level[judged])
    dull, fair, bright = shades[np.multiply((0.35, 0.65, 0.92), shades.size).astype(int)].tolist()
    dim, usual, lit = np.sort(level[judged])[np.multiply((0.05, 0.5, 0.95), shades.size).astype(int)].tolist()
    return Ground(
        levels=levels,
        tray=tray,
        paper_level=usual,
        light_range=lit / dim,
        roughness=max(bright, 1) - fair,
        patchiness=max(bright, 1) - dull,
    )


def coarse(planes: Floats) -> Floats:
    """The planes on a grid of about 125×125 cells, each the mean of 16 of its pixels."""
    rows, columns = planes.shape[1:]
    cell_px = max(math.sqrt(rows * columns) / _CELLS_PER_SIDE, 1)
    size = (max(round(columns / cell_px), 1), max(round(rows / cell_px), 1))
    finer = (2 * size[0], 2 * size[1])
    return np.stack(
        [cv2.resize(cv2.resize(plane, finer), size, interpolation=cv2.INTER_AREA) for plane in planes]
    )


def paper_levels(cells: Floats, side_px: float) -> tuple[Floats, Mask]:
    """What each band of each cell would read if it were bare, and which cells are then paper."""
    # A small frame is often a close-up.
    reach = round(_WIDEST_OBJECT_PX * _CELLS_PER_SIDE / max(side_px, _CELLS_PER_SIDE)) | 1
    levels = _closed(cells, min(max(reach, _WIDEST_OBJECT_CELLS), _WIDEST_CLOSE_UP_CELLS))
    level = levels.mean(axis=0)
    paper = _paper(level)
    if _has_hollow(level) if paper.all() else _encloses_something(paper):
        levels = _closed(cells, _WIDEST_CLOSE_UP_CELLS)
        paper = _paper(levels.mean(axis=0))
    return levels, paper


def _darkest_ratio(planes: Iterable[np.ndarray], papers: Iterable[np.ndarray]) -> Floats:
    """The papers are overwritten, to save on large arrays."""
    darkest, *others = (
        np.divide(plane, paper, out=paper) for plane, paper in zip(planes, papers, strict=True)
    )
    for ratio in others:
        np.minimum(darkest, ratio, out=darkest)
    return np.asarray(darkest, np.float32)


def _closed(cells: Floats, reach: int) -> Floats:
    """Close over every dark thing narrower than `reach`. The edges of wider ones stay sharp."""
    kernel = np.ones((reach, reach), np.uint8)
    pad = reach // 2
    levels = np.empty_like(cells)
    for level, plane in zip(levels, cells, strict=True):
        # Repeating the edge makes a thin strip of bench along it wide, so that it is not closed over.
        padded = cv2.copyMakeBorder(cv2.medianBlur(plane, 3), pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        level[:] = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel)[pad:-pad, pad:-pad]
    return np.maximum(levels, max(1e-3 * float(levels.max()), 1e-30))


def _paper(level: Floats) -> Mask:
    """Bright cells, and dim ones unless they lie at a step: light fades, but a tray ends abruptly."""
    brightest = quantile(level, 0.9975)
    paper = level > _LIT_PAPER_SHARE_OF_BRIGHTEST * brightest
    if not paper.all():
        gentle = level > _STEP_TO_BENCH * cv2.dilate(level, np.ones((7, 7), np.uint8))
        paper |= gentle & (level > _DIM_PAPER_SHARE_OF_BRIGHTEST * brightest)
    return paper.view(np.uint8)


def _has_hollow(level: Floats) -> bool:
    """A wide thing that is out of focus leaves no step, but only a dip in paper that is otherwise bright."""
    bright = level > _HOLLOW_SHARE_OF_BRIGHTEST * level.max()
    return bool(_LEAST_SHARE_AROUND_HOLLOW < bright.mean() < 1) and _encloses_something(bright.view(np.uint8))


def _encloses_something(paper: Mask) -> bool:
    """Whether a dark thing that was too wide to close over has paper all around it."""
    enclosed = np.zeros_like(paper)
    cv2.fillPoly(enclosed, contours_of(paper), 1)
    return bool((enclosed > paper).sum() > _WIDEST_OBJECT_CELLS)


def _wanted_cells(view: View, shape: tuple[int, ...]) -> Mask:
    wanted = np.full(shape, view.region is None, np.uint8)
    to_cells = np.divide(shape, view.planes.shape[1:])[::-1]
    if view.region is not None:
        cv2.fillPoly(wanted, [(view.region * to_cells).astype(np.int32)], 1)
    for outline in view.ignored:
        cv2.fillPoly(wanted, [(outline * to_cells).astype(np.int32)], 0)
    return wanted
