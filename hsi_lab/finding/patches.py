"""Choosing the patches of a picture that differ from the ground, so that the network sees only those."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

BLOCK_PX = 4
_LEAST_STEP = 0.09  # between neighbouring pixels, as a share of the brighter
_DARK_LEVEL = 0.08  # of white; keeps noise in dark places from counting as a step
_SHORTEST_MARK_PX = 7.5  # a speck's steps reach a pixel beyond it
_MARGIN_PX = 7
_BORDER_PX = 9  # half of it is less than a specimen's half width and its steps
_MOST_SHARE = 0.5
_SPARE_ROOM = 1.2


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
    """Lay the boxes of the chosen labels on shelves, the tallest first."""
    widths, heights = boxes[chosen, 2], boxes[chosen, 3]
    width = int(widths.max())
    if len(chosen) > 1:
        width = max(math.ceil(math.sqrt(_SPARE_ROOM * (widths @ heights))), width)
    patches = []
    x = y = shelf_height = 0
    for label in sorted(chosen, key=lambda label: -boxes[label, 3]):
        left, top, columns, rows = boxes[label, :4].tolist()
        if x + columns > width:
            x, y, shelf_height = 0, y + shelf_height, 0
        own_blocks = labels[top : top + rows, left : left + columns] == label
        patches.append(Patch((left * BLOCK_PX, top * BLOCK_PX), (x * BLOCK_PX, y * BLOCK_PX), own_blocks))
        x, shelf_height = x + columns, max(shelf_height, rows)
    mosaic = np.empty((len(picture), (y + shelf_height) * BLOCK_PX, width * BLOCK_PX), np.float32)
    for patch in patches:
        _paste(picture, patch, mosaic)
    return mosaic, patches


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
    rows, columns = np.multiply(patch.own_blocks.shape, BLOCK_PX)
    part = picture[:, top : top + rows, left : left + columns]
    _, rows, columns = part.shape
    mosaic[:, y:, x:] = part[:, -1:, -1:]
    mosaic[:, y : y + rows, x : x + columns] = part
