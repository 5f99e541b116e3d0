"""Where the tray ends, on the coarse grid of cells."""

import cv2
import numpy as np

from acquisition.cube import Floats
from hsi_lab.finding.shapes import Mask, disc, grown, shapes_of

_BENCH_SHADE = 0.47
_NEARBY = np.ones((19, 19), np.uint8)
_NECK_CELLS = 7
_MIN_SIZE_OF_A_PART = 0.12
_SHORTEST_RIM_CELLS = 50
_SMOOTH_STRETCH_CELLS = 20
_MIN_RIM_SLENDERNESS = 12


def tray_cells(paper: Mask, grey: Floats, level: Floats, wanted: Mask) -> Mask:
    """The main region of paper, without the bench, a dark rim, and the pale things that lie beyond them.

    `paper` is where `level`, what bare paper would read, is bright; `grey` is what is really read.
    """
    dark = (grey < _BENCH_SHADE * cv2.dilate(level, _NEARBY)).view(np.uint8)
    outside = (1 - paper) | _rims(dark)
    if not outside.any():
        return paper
    # The level passes over the bench wherever that is narrow. It is dark there, and runs on into the rest.
    blocked = _regions_holding(dark | outside, outside)
    cores = 1 - grown(blocked, disc(_NECK_CELLS))
    labels = _labels(cores)
    sizes = np.bincount(labels.ravel(), (cores * wanted).ravel())
    levels = np.bincount(labels.ravel(), (cores * wanted * level).ravel()) / np.maximum(sizes, 1)
    largest = (sizes * levels**2).argmax()  # squared, so that a small sheet outweighs a large dim bench
    # A cable or a deep shadow may cut the tray in two.
    main = (sizes > _MIN_SIZE_OF_A_PART * sizes[largest]) & (levels > _BENCH_SHADE * levels[largest])
    return (1 - blocked) & grown(main[labels].view(np.uint8), disc(_NECK_CELLS + 3))


def _rims(dark: Mask) -> Mask:
    """Long dark bands with smooth sides. A chain of specimens has ragged ones."""
    rims = np.zeros_like(dark)
    for shape in shapes_of(dark, (0, 0), _SHORTEST_RIM_CELLS):
        corners = cv2.approxPolyDP(shape[0], 1.5, closed=True)[:, 0]
        sides = np.hypot(*(corners - np.roll(corners, 1, axis=0)).T)
        area = cv2.contourArea(shape[0]) - sum(map(cv2.contourArea, shape[1:]))
        slender = (sum(map(len, shape)) / 2) ** 2 > _MIN_RIM_SLENDERNESS * area
        if slender and sides[sides > _SMOOTH_STRETCH_CELLS].sum() > sides.sum() / 2:
            cv2.fillPoly(rims, shape, 1)
    return rims


def _regions_holding(mask: Mask, seeds: Mask) -> Mask:
    labels = _labels(mask)
    seeded = np.zeros(labels.max() + 1, np.uint8)
    seeded[labels[seeds > 0]] = 1
    return seeded.take(labels)


def _labels(mask: Mask) -> np.ndarray:
    return cv2.connectedComponents(mask)[1]
