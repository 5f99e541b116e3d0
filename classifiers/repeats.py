"""Recognise shots of the same specimens, so that a split keeps them on one side.

How alike two specimens look depends on the species and the camera. So a likeness counts only if it is far
closer than that between specimens known, or very likely, to be different ones.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from acquisition.cube import Floats
from classifiers.dataset import CropSet
from classifiers.splits import numbered

_LARVA_THUMBNAIL_WIDTH_PX = 52
_PICTURE_SIDE_PX, _PICTURE_SHIFT_PX = 64, 6
_SHARE_OF_USUAL_DIFFERENCE = 0.35
_MAX_DIFFERENCE = 0.05  # 1 less the correlation
_MAX_LENGTH_RATIO = 1.05
_LEAST_SHARE_OF_LARVAE = 0.5
_NEAREST_COMPARED = 12


def repeated_trays(larvae: CropSet) -> Iterator[tuple[int, int]]:
    """Find the shots that share over half their larvae, however these are laid out.

    Yields
    ------
    tuple of int
        For each such pair of shots, a row of `larvae` from either.
    """
    height_px, width_px = larvae.crops.shape[2:]
    size_px = _LARVA_THUMBNAIL_WIDTH_PX, max(_LARVA_THUMBNAIL_WIDTH_PX * height_px // width_px, 1)
    thumbnails = _thumbnails(larvae.crops, size_px)
    everyone = _standardised(thumbnails)
    _, starts, shot_of, counts = np.unique(
        larvae.source_files, return_index=True, return_inverse=True, return_counts=True
    )
    for shot, start in enumerate(starts.tolist()):
        own = np.flatnonzero(shot_of == shot)
        # A larva's axis has no direction, and it may have been turned over.
        views = (np.flip(thumbnails[own], axes) for axes in ((), (1,), (2,), (1, 2)))
        differences = 1 - np.max([_standardised(view) @ everyone.T for view in views], axis=0)
        differences[np.arange(len(own)), own] = np.inf
        limits = np.minimum(_SHARE_OF_USUAL_DIFFERENCE * _usual_difference(differences, own), _MAX_DIFFERENCE)
        length_ratios = larvae.lengths_mm[own, None] / larvae.lengths_mm
        is_same = (differences < limits[:, None]) & (
            np.abs(np.log(length_ratios)) < np.log(_MAX_LENGTH_RATIO)
        )
        shared = np.bincount(shot_of, is_same.any(axis=0)).clip(max=len(own))
        is_repeat = shared > _LEAST_SHARE_OF_LARVAE * np.minimum(counts, len(own))
        is_repeat &= (shared > 1) | (counts == len(own))  # among many larvae, one may be alike by chance
        yield from ((start, other) for other in starts[is_repeat].tolist())


def repeated_pictures(pictures: CropSet) -> Iterator[tuple[int, int]]:
    """Find the pictures of one class that show one view, though shifted, mirrored or relit.

    Yields
    ------
    tuple of int
        Each such pair's rows.
    """
    small = _thumbnails(pictures.crops, (_PICTURE_SIDE_PX, _PICTURE_SIDE_PX))
    thumbnails = np.array([cv2.GaussianBlur(each, (0, 0), 1) for each in small])
    coarse = _thumbnails(thumbnails[:, None], (8, 8))
    outlines, mirrored = _standardised(coarse), _standardised(coarse[..., ::-1])
    middle = slice(_PICTURE_SHIFT_PX, -_PICTURE_SHIFT_PX)
    for row, label in enumerate(pictures.labels):
        others = np.setdiff1d(np.flatnonzero(pictures.labels == label), row)
        likeness = np.maximum(outlines @ outlines[row], mirrored @ outlines[row])[others]
        nearest = others[np.argsort(-likeness)[:_NEAREST_COMPARED]]
        view = thumbnails[row, middle, middle]
        differences = np.array([_least_difference(view, thumbnails[other]) for other in nearest])
        limit = min(_SHARE_OF_USUAL_DIFFERENCE * differences.max(initial=0), _MAX_DIFFERENCE)
        yield from ((row, other) for other in nearest[differences < limit].tolist())


def merged_groups(groups: NDArray[np.str_], pairs: Sequence[tuple[int, int]]) -> NDArray[np.str_]:
    """Join the groups of each pair of rows. A joined group takes the first of its names.

    Examples
    --------
    >>> merged_groups(np.array(["a", "b", "b", "c"]), [(2, 0)]).tolist()
    ['a', 'a', 'a', 'c']
    """
    names, numbers = np.unique(groups), numbered(groups)
    links = numbers[np.array(pairs, int).reshape(-1, 2)]
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(names), len(names)))
    parts = connected_components(graph, directed=False)[1]
    first_of_part = np.unique(parts, return_index=True)[1]
    return np.asarray(names[first_of_part[parts[numbers]]])


def _usual_difference(differences: Floats, own: NDArray[np.intp]) -> Floats:
    """Return how much each of a shot's larvae differs from its most alike neighbour there.

    A lone larva has none, so the farthest of its dozen nearest in all shots stands in.
    """
    if len(own) > 1:
        return np.asarray(differences[:, own].min(axis=1))
    return np.sort(differences, axis=1)[:, min(_NEAREST_COMPARED, differences.shape[1] - 2)]


def _least_difference(view: Floats, picture: Floats) -> float:
    """Return 1 less the best correlation of a view, or its mirror image, with any part of a picture."""
    return 1 - max(
        float(cv2.matchTemplate(picture, each, cv2.TM_CCOEFF_NORMED).max()) for each in (view, view[:, ::-1])
    )


def _thumbnails(crops: Floats, size_px: tuple[int, int]) -> Floats:
    return np.array([cv2.resize(crop.mean(axis=0), size_px, interpolation=cv2.INTER_AREA) for crop in crops])


def _standardised(thumbnails: Floats) -> Floats:
    """Return rows whose products are the thumbnails' correlations."""
    rows = thumbnails.reshape(len(thumbnails), -1)
    rows = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9), np.float32)
