"""An estate's blocks, with their areas and outlines, and which of them a position lies in."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from hsi_lab.workspace.names import name_key, same_estate

Position: TypeAlias = tuple[float, float]
"""Latitude and longitude, in degrees of WGS 84."""

POSITION_ERROR_M = 30.0
"""How far off a phone's position may be under palms."""
SQUARE_METRES_PER_HECTARE = 10_000

_EQUATOR_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669438


def metres_per_degree(latitude: float) -> NDArray[np.float64]:
    """Return the length of a degree of longitude and of latitude there, on the WGS 84 ellipsoid."""
    angle = math.radians(latitude)
    stretch = 1 - _ECCENTRICITY_SQUARED * math.sin(angle) ** 2
    east = math.cos(angle) / stretch**0.5
    north = (1 - _ECCENTRICITY_SQUARED) / stretch**1.5
    return np.radians(_EQUATOR_RADIUS_M * np.array([east, north], np.float64))


def hectares_within(outline: shapely.Geometry) -> float:
    """Return the area of an outline that is given in degrees."""
    square_metres = outline.area * metres_per_degree(outline.centroid.y).prod()
    return float(square_metres / SQUARE_METRES_PER_HECTARE)


@dataclass(frozen=True, kw_only=True)
class EstateBlock:
    """A block as the estate's list or map describes it. What is not known is None or empty.

    Attributes
    ----------
    outline
        One or more polygons, with longitude as x and latitude as y.
    gang
        Who treats it.
    rows, palms_per_row
        As planted.
    """

    estate: str = ""
    name: str
    hectares: float | None = None
    outline: shapely.Geometry | None = None
    gang: str = ""
    rows: int | None = None
    palms_per_row: int | None = None

    @property
    def full_name(self) -> str:
        return f"{self.estate} {self.name}".strip()

    def distance_m(self, position: Position) -> float | None:
        """Return how far a position lies outside the block: 0 inside it, and None without an outline."""
        if self.outline is None:
            return None
        latitude, longitude = position
        if shapely.intersects_xy(self.outline, longitude, latitude):
            return 0.0
        start, end = shapely.get_coordinates(
            shapely.shortest_line(self.outline, shapely.Point(longitude, latitude))
        )
        return float(np.hypot(*(end - start) * metres_per_degree(latitude)))


class EstateMap:
    """The blocks of one or more estates. Names match whatever their case and spacing, and "Blok 7" is 7."""

    def __init__(self, blocks: Iterable[EstateBlock] = ()) -> None:
        self.blocks = list(blocks)
        self.estates = list(dict.fromkeys(block.estate for block in self.blocks if block.estate))
        self.outlined = [block for block in self.blocks if block.outline is not None]
        self._by_name = defaultdict(list)
        for block in self.blocks:
            self._by_name[_bare_name(block.name)].append(block)

    def __iter__(self) -> Iterator[EstateBlock]:
        return iter(self.blocks)

    def __len__(self) -> int:
        return len(self.blocks)

    def find(self, estate: str, name: str) -> EstateBlock | None:
        """Return the one block of that name. Either side may leave its estate or its division out."""
        fitting = [
            block for block in self._by_name.get(_bare_name(name), ()) if same_estate(block.estate, estate)
        ]
        if len(fitting) > 1:
            fitting = [block for block in fitting if name_key(block.estate) == name_key(estate)]
        return fitting[0] if len(fitting) == 1 else None

    def at(self, position: Position) -> list[EstateBlock]:
        """Return the blocks that hold a position: several where outlines overlap."""
        point = shapely.Point(position[1], position[0])
        return [self.outlined[index] for index in sorted(self._tree.query(point, "intersects"))]

    def settle(self, estate: str, name: str, position: Position | None) -> tuple[dict[str, str], str]:
        """Find a sample's block by its name, or without one by its position.

        Returns
        -------
        details
            The `estate` and `block` as the map has them; empty if no one block fits.
        remark
            What is wrong, if anything.
        """
        holding = self.at(position) if position else []
        place = (
            f"in block {' and '.join(each.name for each in holding)}" if holding else "outside every block"
        )
        remark = f"Its position is {place}" if position and self.outlined else ""
        if not name:
            if len(holding) != 1 or not same_estate(holding[0].estate, estate):
                return {}, remark and f"{remark}, so it has no block."
            return {"estate": holding[0].estate or estate, "block": holding[0].name}, ""
        if (block := self.find(estate, name)) is None:
            return {}, f"Block {name} is not in the workspace's list of blocks."
        is_astray = position and (block.distance_m(position) or 0) > POSITION_ERROR_M
        return {
            "estate": block.estate or estate,
            "block": block.name,
        }, f"{remark}, but it counts for block {name}." if is_astray else ""

    def updated(self, newer: "EstateMap") -> Self:
        """Add the blocks of another list. Of a block in both, what the newer one leaves out is kept."""
        blocks = {id(block): block for block in self.blocks}
        for block in newer:
            old = self.find(block.estate, block.name)
            if old is None or id(old) not in blocks:
                blocks[id(block)] = block
                continue
            given = {name: value for name, value in vars(block).items() if value not in (None, "")}
            del blocks[id(old)]
            blocks[id(block)] = replace(old, **given)
        return type(self)(blocks.values())

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([block.outline for block in self.outlined])


def _bare_name(name: str) -> str:
    return re.sub(r"^(?:block|blok|blk\.?) ", "", name_key(name))
