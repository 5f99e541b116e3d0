"""Recognise shots of the same specimens, so that a split keeps them on one side.

How alike two specimens look depends on the species and the camera. So a likeness counts only if it is far
closer than that between specimens known, or very likely, to be different ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from acquisition.cube import Floats
from classifiers.card import Window
from hsi_lab.crops import cut_crops
from hsi_lab.finding.specimen import Specimen

_LARVA_WINDOW = Window(width_px=32, height_px=24, larva_px=(28, 20), aligned=True)
_PICTURE_SIDE_PX, _PICTURE_SHIFT_PX = 64, 6
_SHARE_OF_USUAL_DIFFERENCE = 0.35
_MAX_DIFFERENCE = 0.05  # 1 less the correlation
_MAX_LENGTH_RATIO = 1.05
_LEAST_SHARE_OF_LARVAE = 0.5
_PICTURES_COMPARED = 12


@dataclass(frozen=True)
class Appearance:
    """Small grey pictures of a shot's specimens."""

    thumbnails: Floats
    """`(specimens, rows, columns)`."""
    lengths_mm: NDArray[np.float64]

    @classmethod
    def of_tray(cls, planes: Floats, specimens: Sequence[Specimen], mm_per_px: float) -> "Appearance":
        crops = cut_crops(planes, specimens, _LARVA_WINDOW, mm_per_px)
        return cls(crops.mean(axis=1), np.array([each.length_px * mm_per_px for each in specimens]))

    @classmethod
    def of_picture(cls, planes: Floats) -> "Appearance":
        small = [cv2.resize(plane, (_PICTURE_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA) for plane in planes]
        return cls(np.array([cv2.GaussianBlur(np.mean(small, axis=0), (0, 0), 1)]), np.ones(1))


def repeated_trays(trays: Sequence[Appearance]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of trays that share half their larvae, however these are laid out."""
    thumbnails = np.concatenate([tray.thumbnails for tray in trays])
    lengths_mm = np.concatenate([tray.lengths_mm for tray in trays])
    counts = np.array([len(tray.lengths_mm) for tray in trays])
    starts = np.cumsum(counts) - counts
    everyone = _standardised(thumbnails)
    for index, tray in enumerate(trays):
        # A larva's axis has no direction, and it may have been turned over.
        views = (np.flip(tray.thumbnails, axes) for axes in ((), (1,), (2,), (1, 2)))
        differences = 1 - np.max([_standardised(view) @ everyone.T for view in views], axis=0)
        own = differences[:, starts[index] : starts[index] + counts[index]]
        np.fill_diagonal(own, np.inf)
        # A lone larva has no neighbour to be measured against, so the nearest dozen of all stand in.
        usual = own.min(axis=1) if len(own) > 1 else np.sort(differences[0, :, None], axis=0)[:_PICTURES_COMPARED][-1]
        limits = np.minimum(_SHARE_OF_USUAL_DIFFERENCE * usual, _MAX_DIFFERENCE)
        equally_long = np.abs(np.log(tray.lengths_mm[:, None] / lengths_mm)) < np.log(_MAX_LENGTH_RATIO)
        is_same = (differences < limits[:, None]) & equally_long
        shared = np.logical_or.reduceat(is_same, starts, axis=1).sum(axis=0)
        needed = _LEAST_SHARE_OF_LARVAE * np.minimum(counts, counts[index])
        yield from ((index, other) for other in np.flatnonzero(shared > needed).tolist())


def repeated_pictures(pictures: Sequence[Appearance], labels: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of pictures of one class that show one view, though shifted, mirrored or relit."""
    thumbnails = np.concatenate([picture.thumbnails for picture in pictures])
    coarse = np.array([cv2.resize(each, (8, 8), interpolation=cv2.INTER_AREA) for each in thumbnails])
    outlines, mirrored = _standardised(coarse), _standardised(coarse[..., ::-1])
    middle = slice(_PICTURE_SHIFT_PX, -_PICTURE_SHIFT_PX)
    for label in set(labels):
        members = np.flatnonzero(np.array(labels) == label)
        for index in members.tolist():
            others = members[members != index]
            likeness = np.maximum(outlines[others] @ outlines[index], mirrored[others] @ outlines[index])
            nearest = others[np.argsort(-likeness)[:_PICTURES_COMPARED]].tolist()
            views = thumbnails[index, middle, middle], thumbnails[index, middle, middle][:, ::-1]
            differences = [
                1 - max(cv2.matchTemplate(thumbnails[other], view, cv2.TM_CCOEFF_NORMED).max() for view in views)
                for other in nearest
            ]
            limit = min(_SHARE_OF_USUAL_DIFFERENCE * max(differences, default=0), _MAX_DIFFERENCE)
            yield from ((index, other) for other, each in zip(nearest, differences, strict=True) if each < limit)


def merged_groups(groups: Sequence[str], pairs: Sequence[tuple[int, int]]) -> list[str]:
    """Join the groups of each pair of shots. A joined group has the name of its first shot's.

    Examples
    --------
    >>> merged_groups(["a", "b", "b", "c"], [(2, 0)])
    ['a', 'a', 'a', 'c']
    """
    first_in: dict[str, int] = {}
    links = [(index, first_in.setdefault(group, index)) for index, group in enumerate(groups)] + list(pairs)
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(groups),) * 2)
    parts = connected_components(graph, directed=False)[1].tolist()
    names: dict[int, str] = {}
    return [names.setdefault(part, group) for part, group in zip(parts, groups, strict=True)]


def _standardised(thumbnails: Floats) -> Floats:
    """Rows whose products are correlations."""
    rows = thumbnails.reshape(len(thumbnails), -1)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9), np.float32)
