"""Choose the rows and palms to sample in a block."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from hsi_lab.estate.blocks import SQUARE_METRES_PER_HECTARE, EstateBlock, Position, metres_per_degree
from hsi_lab.pipeline.codes import code_text

FEWEST_PALMS = 10
MOST_PALMS = 100
PALMS_PER_HECTARE = 1
ASSUMED_HECTARES = 10
"""For a block of unknown size. It is small, so that the rows which the plan names exist."""

_PALM_SPACING_M = 9.0
_ROW_SPACING_M = 7.8  # of triangular planting, at 9 m
_TIGHTENING = 0.95


class PlannedPalm(NamedTuple):
    """A palm to sample. Rows count from the west, and palms from the south end of their row."""

    row: int
    number: int
    position: Position | None

    @property
    def name(self) -> str:
        """As its code gives it. The station's next palm is then the next in the row."""
        return f"R{self.row:02}-{self.number:03}"


@dataclass(frozen=True)
class BlockPlan:
    """A block's palms in walking order: up one row, and down the next.

    Attributes
    ----------
    reason
        Why it gets twice the usual palms: ``close``, ``rising`` or ``hatch``. Otherwise empty.
    """

    block: EstateBlock
    palms: list[PlannedPalm]
    frond: str
    reason: str = ""

    def code(self, palm: PlannedPalm) -> str:
        return code_text(self.block.estate, self.block.name, palm.name, self.frond)


def choose_palms(block: EstateBlock, count: int | None = None, *, doubled: bool = False) -> list[PlannedPalm]:
    """Spread palms evenly over a block. They are the same in every round, so its pages can be used again.

    Parameters
    ----------
    count
        By default one a hectare, from `FEWEST_PALMS` to `MOST_PALMS`.
    doubled
        Add as many again, between the others.
    """
    planting = Planting(block)
    if count is None:
        hectares = block.hectares or planting.ground.area / SQUARE_METRES_PER_HECTARE
        count = min(max(round(hectares * PALMS_PER_HECTARE), FEWEST_PALMS), MOST_PALMS)
    palms = planting.spread(count, offset=0.5)
    if doubled:
        palms += planting.spread(count, offset=0.15, taken=frozenset(palms))
    turn_of = {row: turn for turn, row in enumerate(sorted({palm.row for palm in palms}))}
    return sorted(palms, key=lambda palm: (palm.row, -palm.number if turn_of[palm.row] % 2 else palm.number))


class Planting:
    """A block in metres from its south-west corner, with rows that run north to south."""

    def __init__(self, block: EstateBlock) -> None:
        self._corner = None
        if block.outline is None:
            square_metres = (block.hectares or ASSUMED_HECTARES) * SQUARE_METRES_PER_HECTARE
            palms = square_metres / (_ROW_SPACING_M * _PALM_SPACING_M)
            rows = block.rows or palms / (block.palms_per_row or math.sqrt(palms))
            length_m = (block.palms_per_row or palms / rows) * _PALM_SPACING_M
            self.ground = shapely.box(0, 0, rows * _ROW_SPACING_M, length_m)
        else:
            self._corner = corner = np.array(block.outline.bounds[:2])
            self._metres = metres_per_degree(corner[1])
            self.ground = shapely.transform(block.outline, lambda points: (points - corner) * self._metres)
        self._size_m = np.array(self.ground.bounds[2:])
        counts = [block.rows or 0, block.palms_per_row or 0]
        usual = np.floor(self._size_m / (_ROW_SPACING_M, _PALM_SPACING_M) + 1e-6).clip(1)
        self._counts = np.where(counts, counts, usual)
        self._spacing_m = self._size_m / self._counts

    def spread(
        self, count: int, offset: float, taken: frozenset[PlannedPalm] = frozenset()
    ) -> list[PlannedPalm]:
        """Tighten a square grid until enough of its points are palms. A tiny block may have too few."""
        step_m = math.sqrt(self.ground.area / count)
        while True:
            lines = np.minimum(np.rint(self._size_m / step_m).clip(1), self._counts)
            rows, places = (
                np.floor((np.arange(each) + offset) * total / each)
                for each, total in zip(lines, self._counts, strict=True)
            )
            palms = [palm for row in rows for palm in self._in_row(int(row), places) if palm not in taken]
            if len(palms) >= count or (lines == self._counts).all():
                break
            step_m *= _TIGHTENING
        return [
            palms[index]
            for index in np.linspace(0, len(palms) - 1, min(count, len(palms))).round().astype(int)
        ]

    def position_of(self, name: str) -> Position | None:
        """Return where the palm stands that a plan calls so; None for any other name."""
        if not (match := re.fullmatch(r"R(\d{2,4})-(\d{3,4})", name)):
            return None
        in_row = self._in_row(int(match[1]) - 1, np.arange(self._counts[1]))
        return next((palm.position for palm in in_row if palm.number == int(match[2])), None)

    def _in_row(self, row: int, places: NDArray[np.float64]) -> list[PlannedPalm]:
        east_m = (row + 0.5) * self._spacing_m[0]
        norths_m = (np.arange(self._counts[1]) + 0.5) * self._spacing_m[1]
        is_planted = shapely.contains_xy(self.ground, east_m, norths_m)
        numbers = np.cumsum(is_planted)
        return [
            PlannedPalm(row + 1, int(numbers[place]), self._position(east_m, norths_m[place]))
            for place in places.astype(int)
            if is_planted[place]
        ]

    def _position(self, east_m: float, north_m: float) -> Position | None:
        if self._corner is None:
            return None
        longitude, latitude = (self._corner + (east_m, north_m) / self._metres).round(6).tolist()
        return latitude, longitude
