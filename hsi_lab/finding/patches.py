"""Choosing the patches of a picture that differ from the ground, so that the network sees only those."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from classifiers.finder.maps import SIDE_STEP_PX

BLOCK_PX = 4
_LEAST_STEP = 0.09  # between neighbouring pixels, as a share of the brighter
_DARK_LEVEL = 0.08  # of white; keeps noise in dark places from counting as a step
_SHORTEST_MARK_PX = 7.5  # a speck's steps reach a pixel beyond it
_MARGIN_PX = 7
_BORDER_PX = 9  # half of it is less than a specimen's half width and its steps
_MOST_SHARE = 0.5
_WIDTHS_TRIED = 6
_STEP_BLOCKS = SIDE_STEP_PX // BLOCK_PX


@dataclass(frozen=True)
class Patch:
    """A box of a picture, and its place in a mosaic. Both corners are (x, y) in pixels."""

    corner_px: tuple[int, int]
    mosaic_corner_px: tuple[int, int]
    own_blocks: NDArray[np.bool_]
    """Which of its blocks it answers for, since boxes may overlap."""

    def owns(self, x_px: float, y_px: float) -> bool:
        """Tell whether a point of the mosaic is this patch's to report."""
        column, row = (
            (x_px - self.mosaic_corner_px[0]) // BLOCK_PX,
            (y_px - self.mosaic_corner_px[1]) // BLOCK_PX,
        )
        rows, columns = self.own_blocks.shape
        return 0 <= row < rows and 0 <= column < columns and bool(self.own_blocks[int(row), int(column)])


def mosaics_of(picture: Floats, wanted: NDArray[np.uint8]) -> list[tuple[Floats, list[Patch]]] | None:
    """Pack what stands out from the ground into a small picture.

    A patch at the picture's edge has no margin there to part it from the next, so it gets its own mosaic.

    Parameters
    ----------
    picture
        `(channels, rows, columns)`, with white near 1.
    wanted
        `(rows, columns)`: 1 where specimens are sought.

    Returns
    -------
    Each mosaic with its patches, or None if so much stands out that the whole picture is cheaper.
    """
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(_marked_blocks(picture, wanted), connectivity=4)
    if (boxes[1:, 2] * boxes[1:, 3]).sum() > _MOST_SHARE * labels.size:
        return None
    at_edge = set(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]).tolist()) - {0}
    groups = [
        [label for label in range(1, len(boxes)) if label not in at_edge],
        *([label] for label in sorted(at_edge)),
    ]
    return [_packed(picture, labels, boxes, group) for group in groups if group]


def _packed(
    picture: Floats, labels: np.ndarray, boxes: np.ndarray, chosen: list[int]
) -> tuple[Floats, list[Patch]]:
    """Lay the boxes of the chosen labels on shelves, at whichever width wastes least."""
    listed = sorted(zip(chosen, boxes[chosen, :4].tolist(), strict=True), key=lambda each: -each[1][3])
    sizes = [(columns, rows) for _, (_, _, columns, rows) in listed]
    widths = [max(columns for columns, _ in sizes)]
    if len(sizes) > 1:  # the network pads a picture's sides to whole steps anyway
        steps = math.ceil(max(math.sqrt(sum(map(math.prod, sizes))), widths[0]) / _STEP_BLOCKS)
        widths = [(steps + more) * _STEP_BLOCKS for more in range(_WIDTHS_TRIED)]
    width = min(widths, key=lambda width: width * math.ceil(_shelved(sizes, width)[-1][2] / _STEP_BLOCKS))
    places = _shelved(sizes, width)
    mosaic = np.empty((len(picture), places[-1][2] * BLOCK_PX, width * BLOCK_PX), np.float32)
    patches = []
    for (label, (left, top, columns, rows)), (x, y, bottom) in zip(listed, places, strict=True):
        own_blocks = labels[top : top + rows, left : left + columns] == label
        patches.append(Patch((left * BLOCK_PX, top * BLOCK_PX), (x * BLOCK_PX, y * BLOCK_PX), own_blocks))
        _paste(picture, patches[-1], mosaic[:, : bottom * BLOCK_PX])
    return mosaic, patches


def _shelved(sizes: list[tuple[int, int]], width: int) -> list[tuple[int, int, int]]:
    """Place widths and heights, of which the tallest are first. Give each one's x, y and shelf's bottom."""
    places = []
    x, y, bottom = width, 0, 0
    for columns, rows in sizes:
        if x + columns > width:
            x, y, bottom = 0, bottom, bottom + rows
        places.append((x, y, bottom))
        x += columns
    return places


def _marked_blocks(picture: Floats, wanted: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Mark the blocks around each run of steps in brightness that is long enough for a specimen."""
    steps: np.ndarray = np.zeros_like(wanted)
    square = np.ones((3, 3), np.uint8)
    for channel in picture:
        levels = cv2.convertScaleAbs(channel, alpha=160, beta=160 * _DARK_LEVEL)
        least_even = cv2.convertScaleAbs(cv2.dilate(levels, square), alpha=1 - _LEAST_STEP, beta=-1)
        steps |= cv2.compare(cv2.erode(levels, square), least_even, cv2.CMP_LT)
    # A page's edge runs along its region's border, and would make one patch of the whole page.
    steps &= cv2.erode(wanted, np.ones((_BORDER_PX, _BORDER_PX), np.uint8))
    blocks = np.zeros([math.ceil(side / BLOCK_PX) for side in steps.shape], np.uint8)
    if cv2.countNonZero(steps) > _MOST_SHARE**2 * steps.size:
        return blocks + 1
    for contour in cv2.findContours(steps, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        if max(width, height) >= _SHORTEST_MARK_PX:
            left, top = (max(start - _MARGIN_PX, 0) // BLOCK_PX for start in (x, y))
            right, bottom = ((end + _MARGIN_PX) // BLOCK_PX + 1 for end in (x + width, y + height))
            blocks[top:bottom, left:right] = 1
    return blocks


def _paste(picture: Floats, patch: Patch, mosaic: Floats) -> None:
    """Copy a patch, and repeat its last pixel over all that lies below it and to its right.

    Later patches cover that again. What is left is plain ground, with no false edge for the network to see.
    """
    (left, top), (x, y) = patch.corner_px, patch.mosaic_corner_px
    rows, columns = (BLOCK_PX * side for side in patch.own_blocks.shape)
    part = picture[:, top : top + rows, left : left + columns]
    _, rows, columns = part.shape
    mosaic[:, y:, x:] = part[:, -1:, -1:]
    mosaic[:, y : y + rows, x : x + columns] = part
