"""From the network's maps to objects: cells that point to the same centre belong together."""

from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.scenes.labels import Content
from classifiers.finder.maps import CELL_PX, FinderMaps

_LEAST_COVER = 0.17
_SAME_CENTRE_SHARE_OF_SIZE = 0.36
_FURTHEST_VOTE_SHARE_OF_SIZE = 1.0
_LEAST_MASS = 0.1
_MOST_MASS_OF_ONE = 1.4
_MOST_MASS_OF_A_FRAGMENT = 0.52
_MARGIN_CELLS = 3
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """An object as the network saw it, in pixels of the picture that it was given."""

    centre_px: np.ndarray
    """(x, y)."""
    size_px: float
    """The square root of its area."""
    chance: float
    """That it is a specimen, and not debris or ground."""
    sureness: float
    """From 0 to 1: how clearly its cells point to one centre."""
    density: float
    """How fully it covers its cells, from 0 to 1."""
    mass: float
    """Its area over the area that the network expects of one object: near 1, or more for a heap."""
    corner_px: np.ndarray
    """(x, y) of the top left pixel of `cover`'s first cell."""
    cover: Floats
    """`(2, rows, columns)`: how much of each cell around it is its own, and how much is other objects'."""

    @property
    def extent_px(self) -> int:
        """The longer side of its box."""
        return CELL_PX * (int(max(self.cover.shape[1:])) - 2 * _MARGIN_CELLS)


class _Voters:
    """The cells that show an object. `cover` is a map; the other arrays have a value for each voter."""

    def __init__(self, maps: FinderMaps) -> None:
        self.cover = maps.chance_of(Content.SPECIMEN) + maps.chance_of(Content.DEBRIS)
        self.cells = self.rows, self.columns = _cells_of(self.cover > _LEAST_COVER)
        self.shares, self.sizes_px = self.cover[self.cells], maps.sizes_px[self.cells]
        self.sureness, self.verdicts = maps.sureness[self.cells], maps.verdicts[self.cells]
        self.masses = self.shares * (CELL_PX / self.sizes_px) ** 2  # an object's cells sum to 1
        votes = np.array([self.columns, self.rows]) + maps.offsets_px[:, self.rows, self.columns] / CELL_PX
        self.votes = votes.clip(0, np.array(self.cover.shape[::-1])[:, None] - 1)
        """`(2, voters)`: the x and y, in cells, that each points to."""


def group_cells(maps: FinderMaps) -> list[Candidate]:
    """Gather the cells that show objects into candidates."""
    voters = _Voters(maps)
    if not voters.shares.size:
        return []
    centres = _centres(voters)
    owners = _nearest(centres, voters)
    is_weighty = np.bincount(owners, voters.masses, centres.shape[1]) >= _LEAST_MASS
    if not is_weighty.any():
        return []
    if not is_weighty.all():
        centres = centres[:, is_weighty]
        owners = _nearest(centres, voters)
    misses_px = np.hypot(*(voters.votes - centres[:, owners])) * CELL_PX
    numbers = np.where(misses_px < _FURTHEST_VOTE_SHARE_OF_SIZE * voters.sizes_px + CELL_PX, owners + 1, 0)
    number_map = np.zeros(voters.cover.shape, np.uint16)
    number_map[voters.cells] = numbers
    # A thin tip or a spike covers too little of its cell to vote.
    number_map = np.where(number_map > 0, number_map, cv2.dilate(number_map, _NEIGHBOURS))
    renumbered = _rejoined(number_map, np.bincount(numbers, voters.masses, centres.shape[1] + 1))
    return _candidates(voters, renumbered[numbers], renumbered[number_map])


def _cells_of(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List a mask's rows and columns. `np.nonzero` is several times as slow on two axes as on one."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def _centres(voters: _Voters) -> np.ndarray:
    """Find the `(2, centres)` cells at which votes pile up, none of them close to a higher pile."""
    shape, weights = voters.cover.shape, voters.masses * voters.sureness
    places = np.ravel_multi_index(np.rint(voters.votes[::-1]).astype(int), shape)

    def piled(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(places, values, voters.cover.size).reshape(shape)
        return cv2.GaussianBlur(sums.astype(np.float32), (3, 3), 0.7)

    piles, sized = piled(weights), piled(weights * voters.sizes_px)
    rows, columns = _cells_of((piles == cv2.dilate(piles, _NEIGHBOURS)) & (piles > 0))
    order = np.argsort(-piles[rows, columns], kind="stable")
    claimed, centres = np.zeros(shape, np.uint8), []
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if not claimed[row, column]:
            centres.append((column, row))
            size_cells = sized[row, column] / piles[row, column] / CELL_PX
            cv2.circle(claimed, (column, row), round(_SAME_CENTRE_SHARE_OF_SIZE * size_cells), 1, cv2.FILLED)
    return np.array(centres).T


def _nearest(centres: np.ndarray, voters: _Voters) -> np.ndarray:
    """Give the index of the centre that is nearest to each vote."""
    sites = np.ones(voters.cover.shape, np.uint8)
    sites[centres[1], centres[0]] = 0
    _, labels = cv2.distanceTransformWithLabels(sites, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    index_of = np.zeros(centres.shape[1] + 1, int)
    index_of[labels[centres[1], centres[0]]] = np.arange(centres.shape[1])
    x, y = np.rint(voters.votes).astype(int)
    return index_of[labels[y, x]]  # type: ignore[no-any-return]


def _rejoined(number_map: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Give a new number for each old one, the same for neighbours that only together have one object's area.

    The two ends of a curled or banded larva may point to two centres, but each knows the size of the whole.
    """
    renumbered = np.arange(len(masses), dtype=np.uint16)
    highest = cv2.dilate(number_map, _NEIGHBOURS)
    is_border = (number_map > 0) & (highest != number_map)
    pairs = set(zip(number_map[is_border].tolist(), highest[is_border].tolist(), strict=True))
    for pair in sorted(pairs, key=lambda pair: (masses[pair[0]] + masses[pair[1]], pair)):
        first, second = renumbered[pair[0]], renumbered[pair[1]]
        lighter, heavier = sorted((masses[first], masses[second]))
        if first != second and (lighter < _MOST_MASS_OF_A_FRAGMENT or lighter + heavier < _MOST_MASS_OF_ONE):
            masses[first] += masses[second]
            renumbered[renumbered == second] = first
    return renumbered


def _candidates(voters: _Voters, numbers: np.ndarray, number_map: np.ndarray) -> list[Candidate]:
    """Sum up each object's voters. Those of number 0 belong to none."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(numbers, values)

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.asarray(total(weights * values) / total(weights).clip(1e-6))

    areas, masses = total(voters.shares), total(voters.masses)
    places = np.column_stack([mean(voters.columns, voters.shares), mean(voters.rows, voters.shares)])
    chances, surenesses = mean(voters.verdicts, voters.shares), mean(voters.sureness, voters.shares**3)
    densities = mean(voters.shares, voters.shares)
    starts, ends = np.full((2, len(areas)), max(number_map.shape)), np.zeros((2, len(areas)), int)
    for start, end, along in zip(starts, ends, (voters.columns, voters.rows), strict=True):
        np.minimum.at(start, numbers, along)
        np.maximum.at(end, numbers, along)
    starts, ends = (starts - _MARGIN_CELLS).clip(0), ends + _MARGIN_CELLS + 1

    candidates = []
    for number in np.flatnonzero(masses[1:] >= _LEAST_MASS) + 1:
        box = np.s_[starts[1, number] : ends[1, number], starts[0, number] : ends[0, number]]
        own = voters.cover[box] * (number_map[box] == number)
        candidates.append(
            Candidate(
                centre_px=places[number] * CELL_PX + (CELL_PX - 1) / 2,
                size_px=CELL_PX * float(areas[number]) ** 0.5,
                chance=float(chances[number]),
                sureness=float(surenesses[number]),
                density=float(densities[number]),
                mass=float(masses[number]),
                corner_px=starts[:, number] * CELL_PX,
                cover=np.array([own, voters.cover[box] - own]),
            )
        )
    return candidates
