"""Which marks lie close together, found without comparing every pair."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, product

import cv2
import numpy as np

from hsi_lab.finding.cuts import as_ring
from hsi_lab.finding.mark import Mark
from hsi_lab.finding.specimen import Outline

_GRID_PX = 64
_MOST_POINTS = 300


def close_pairs(marks: Sequence[Mark], reaches_px: Sequence[float]) -> list[tuple[int, int]]:
    """The indices of the marks whose gap is less than the sum of their reaches."""
    boxes = []
    cells = defaultdict(list)
    for index, (mark, reach) in enumerate(zip(marks, reaches_px, strict=True)):
        x, y, width, height = cv2.boundingRect(mark.outline)
        boxes.append(spans := ((x - reach, x + width + reach), (y - reach, y + height + reach)))
        for cell in product(*(range(int(low // _GRID_PX), int(high // _GRID_PX) + 1) for low, high in spans)):
            cells[cell].append(index)
    return [
        (one, other)
        for one, other in sorted({pair for members in cells.values() for pair in combinations(members, 2)})
        if all(a[0] < b[1] and b[0] < a[1] for a, b in zip(boxes[one], boxes[other], strict=True))
        and _gap_px(marks[one].outline, marks[other].outline) < reaches_px[one] + reaches_px[other]
    ]


def groups_of(pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets of indices that chains of pairs link."""
    group_of: dict[int, list[int]] = {}
    for pair in pairs:
        smaller, larger = sorted((group_of.setdefault(index, [index]) for index in pair), key=len)
        if smaller is not larger:
            larger += smaller
            group_of.update(dict.fromkeys(smaller, larger))
    return list({id(group): group for group in group_of.values()}.values())


def hull_of(marks: Iterable[Mark]) -> Outline:
    return np.asarray(cv2.convexHull(np.concatenate([mark.outline for mark in marks]))[:, 0], np.int32)


def outside_px(hull: Outline, mark: Mark) -> float:
    """How far a mark's centre lies outside a hull; negative within it."""
    return -cv2.pointPolygonTest(hull, (mark.specimen.x_px, mark.specimen.y_px), measureDist=True)


def thinned(outline: Outline) -> Outline:
    """Few enough of an outline's points to compare each with each of another's."""
    return outline[:: 1 + len(outline) // _MOST_POINTS]


def _gap_px(one: Outline, other: Outline) -> float:
    return float(np.abs(as_ring(thinned(one))[:, None] - as_ring(thinned(other))).min())
