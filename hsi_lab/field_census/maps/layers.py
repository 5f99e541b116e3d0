"""Arrange a census as maps: one for each estate and species, since estates may lie far apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from hsi_lab.estate.blocks import EstateBlock, EstateMap, metres_per_degree
from hsi_lab.field_census.blocks import Assessed, Block
from hsi_lab.field_census.maps.palms import MappedPalm, mapped_palms
from hsi_lab.field_census.planning.sampling import Planting
from hsi_lab.workspace.names import name_key, same_estate

# Unlike in lightness too, for print in grey.
STATUS_COLOURS = {
    "above": "#c5372c",
    "pupated": "#9a6fd0",
    "undecided": "#f0b93c",
    "treated": "#6aaee0",
    "below": "#bfe3cf",
    "uncounted": "#e4e7ea",
}

_MAX_STRAY_M = 2_000  # a position further from its block is a mistake, and would shrink the whole map


class MappedBlock:
    """A block of the census with its outline, or else with the middle of its positions as a point."""

    def __init__(self, block: Block, rank: int, described: EstateBlock | None) -> None:
        self.block, self.rank = block, rank
        self.hectares = described.hectares if described else None
        self.shape = described.outline if described else None
        self._planned = (
            cache(Planting(described).position_of) if described and self.shape else lambda _name: None
        )
        if self.shape is None and block.place:
            self.shape = shapely.Point(block.place[::-1])

    def status(self, assessed: Assessed) -> str:
        """Return a key of `STATUS_COLOURS`."""
        is_treated = assessed is self.block.latest and self.block.treated_since
        return "treated" if is_treated else assessed.status

    def palms(self, assessed: Assessed) -> list[MappedPalm]:
        west, south, east, north = self._surroundings
        return [
            palm
            for palm in mapped_palms(assessed.round, self.block.threshold, self._planned)
            if south <= palm.position[0] <= north and west <= palm.position[1] <= east
        ]

    @cached_property
    def _surroundings(self) -> list[float]:
        assert self.shape is not None
        margin = _MAX_STRAY_M / metres_per_degree(0)[0]
        return [float(each) for each in np.add(self.shape.bounds, (-margin, -margin, margin, margin))]


@dataclass(frozen=True)
class MapLayer:
    """One map.

    Attributes
    ----------
    title
        Its estate and species; each is left out if the census has only one.
    uncounted
        The estate's other blocks.
    """

    title: str
    blocks: list[MappedBlock]
    uncounted: list[EstateBlock]

    @cached_property
    def _bounds(self) -> NDArray[np.float64]:
        shapes = [each.shape for each in self.blocks] + [each.outline for each in self.uncounted]
        return np.asarray(shapely.total_bounds(shapes))

    @property
    def size_m(self) -> NDArray[np.float64]:
        """Its width and height."""
        _, south, east, _ = self._bounds
        return self.to_metres((east, south))

    def to_metres(self, degrees: ArrayLike) -> NDArray[np.float64]:
        """Turn longitudes and latitudes, on the last axis, into metres right and down from its top left."""
        west, south, _, north = self._bounds
        return np.subtract(degrees, (west, north)) * metres_per_degree((south + north) / 2) * (1, -1)


def map_layers(blocks: Sequence[Block], estate_map: EstateMap) -> list[MapLayer]:
    """Return the maps of those blocks that have an outline or a position. `blocks` are in order of rank."""
    groups = defaultdict(list)
    counted = defaultdict(set)
    for rank, block in enumerate(blocks, start=1):
        described = estate_map.find(block.estate, block.name)
        counted[block.species.name].add(id(described))
        mapped = MappedBlock(block, rank, described)
        if mapped.shape is not None:
            groups[name_key(_whole_estate(block)), block.species.name].append(mapped)
    has_estates, has_species = (len({key[part] for key in groups}) > 1 for part in (0, 1))
    layers = []
    for (_, species), own in groups.items():
        estate = _whole_estate(own[0].block)
        title = ", ".join(filter(None, [estate if has_estates else "", species if has_species else ""]))
        others = [
            each
            for each in estate_map.outlined
            if id(each) not in counted[species] and same_estate(each.estate, estate)
        ]
        layers.append(MapLayer(title, own, others))
    return layers


def _whole_estate(block: Block) -> str:
    return block.estate.partition(" / ")[0]
