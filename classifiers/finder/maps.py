"""What the finder's network takes and gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.cube import Floats
from acquisition.scenes.labels import Content

INPUT, OUTPUT = "pictures", "maps"
CELL_PX = 2
"""The maps have one cell for each 2×2 pixels."""
SIDE_STEP_PX = 16
"""A picture's sides must be multiples of this."""
CLOSE_UP_PX, CLOSE_UP_ZOOM = 64, 2.0
"""The side of the judge's picture of a find, and its zoom over that of the finder's picture."""
LOG_ODDS = "log_odds"

CONTENT_CHANNELS = slice(0, Content.UNKNOWN.value)
OFFSET_CHANNELS = slice(4, 6)
SIZE_CHANNEL, SURENESS_CHANNEL, VERDICT_CHANNEL = 6, 7, 8
CHANNELS = 9
_TILE_PX = 640
_TILE_MARGIN_PX = 48


@dataclass(frozen=True)
class FinderMaps:
    """The network's answer for each cell of one picture."""

    values: Floats
    """`(CHANNELS, rows, columns)`."""

    def chance_of(self, content: Content) -> Floats:
        """Give the probability that each cell shows this content."""
        return self.values[content]  # type: ignore[no-any-return]

    @property
    def offsets_px(self) -> Floats:
        """`(2, rows, columns)`: x and y from each cell to the centre of its object."""
        return self.values[OFFSET_CHANNELS]

    @property
    def sizes_px(self) -> Floats:
        """The square root of the area of each cell's object."""
        return self.values[SIZE_CHANNEL]  # type: ignore[no-any-return]

    @property
    def sureness(self) -> Floats:
        """From 0 to 1: how far the network trusts each cell's offset."""
        return self.values[SURENESS_CHANNEL]  # type: ignore[no-any-return]

    @property
    def verdicts(self) -> Floats:
        """The probability that the object which a cell seems to show is a specimen."""
        return self.values[VERDICT_CHANNEL]  # type: ignore[no-any-return]


def maps_by_tile(picture: Floats, run: Callable[[Floats], Floats]) -> FinderMaps:
    """Run a network on a picture of any size, tile by tile, which bounds the memory that it needs.

    Parameters
    ----------
    picture
        `(1 or 3, rows, columns)`, red first, with white near 1.
    run
        The network, from a batch of one picture to a batch of one set of maps.
    """
    _, rows, columns = picture.shape
    values = np.empty((CHANNELS, math.ceil(rows / CELL_PX), math.ceil(columns / CELL_PX)), np.float32)
    for top, bottom in _tiles(rows):
        for left, right in _tiles(columns):
            above, before = min(top, _TILE_MARGIN_PX), min(left, _TILE_MARGIN_PX)
            tile = picture[:, top - above : bottom + _TILE_MARGIN_PX, left - before : right + _TILE_MARGIN_PX]
            maps = run(_as_batch(tile))[0, :, above // CELL_PX :, before // CELL_PX :]
            place = values[:, top // CELL_PX : bottom // CELL_PX, left // CELL_PX : right // CELL_PX]
            place[:] = maps[:, : place.shape[1], : place.shape[2]]
    return FinderMaps(values)


def _tiles(side_px: int) -> list[tuple[int, int]]:
    """Part a side evenly. The last part may reach past it."""
    count = math.ceil(side_px / _TILE_PX)
    step_px = math.ceil(side_px / count / SIDE_STEP_PX) * SIDE_STEP_PX
    return [(start, start + step_px) for start in range(0, side_px, step_px)]


def _as_batch(tile: Floats) -> Floats:
    """Give a tile three channels, and repeat its last column and row up to a size that the network takes."""
    _, rows, columns = tile.shape
    batch = np.empty((1, 3, rows + -rows % SIDE_STEP_PX, columns + -columns % SIDE_STEP_PX), np.float32)
    batch[0, :, :rows, :columns] = tile
    batch[0, :, :rows, columns:] = tile[:, :, -1:]
    batch[0, :, rows:] = batch[0, :, rows - 1 : rows]
    return batch
