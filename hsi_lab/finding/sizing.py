"""Choosing the zoom at which the specimens have the size that the network knows best."""

import math

import numpy as np

from classifiers.finder.card import TaughtSize
from classifiers.finder.network import Finder
from hsi_lab.finding.grouping import Candidate
from hsi_lab.finding.look import Look, look_at
from hsi_lab.finding.outlines import Traced
from hsi_lab.finding.view import View

BEST_SIZE_PX = 18.0
"""As the square root of a specimen's area."""
BEST_LENGTH_PX = 25.0
_USUAL_SIZE_PX = 14.0  # of a larva of that length
_GOOD_SIZES_PX = (6.0, 32.0)
_BEST_EXTENT_PX = 26.0
_SMALLER_AND_LARGER = (0.1, 0.9)
_NEAR_ENOUGH = 1.25
_SPREAD_OF_SIZES = 0.7  # as a logarithm
_MOST_ZOOM = 3.0
_MOST_PIXELS = 12_000_000
_COARSEST_SIDE_PX = 36
_ALWAYS_SEARCHED_PIXELS = 600_000
_SURE, _CLEAR = 0.6, 0.8
_SMALLEST_SHARE_OF_TYPICAL = 0.2
_FRASS_SHARE_OF_SHORTEST = 0.6
_SHORTEST_PX = 8
_SHORTEST_ROUND_PX = 12
_SHORTEST_ROUND_SHARE = 0.016  # of the frame's side
_ROUND_ASPECT = 1.7
_LEAST_SIZE_PX, _MOST_SIZE_PX = 9.0, 24.0
_REACH_OF_A_TWIN, _REACH_OF_PARTS = 0.35, 0.9  # in sizes


def look_by_scale(view: View, length_px: float, finder: Finder) -> Look:
    """Look for specimens of about this length, and again if those seen are far larger or smaller."""
    look = look_at(view, _allowed(BEST_LENGTH_PX / length_px, view), finder)
    size_px = _typical_size_px(look)
    if size_px is None or _GOOD_SIZES_PX[0] <= size_px <= _GOOD_SIZES_PX[1]:
        return look
    return _refocused(view, look, np.clip(_USUAL_SIZE_PX / size_px, 0.5, 1.6) * look.zoom, finder)


def look_as_taught(view: View, size: TaughtSize, mm_per_px: float | None, finder: Finder) -> Look:
    """Look at the zoom of a finder's teaching.

    A picture of another size may have been cropped or resized. Without a scale, both are tried.
    """
    zooms = [size.zoom_for(mm_per_px)]
    resizing = math.sqrt(math.prod(view.frame_shape)) / size.picture_px
    if not (mm_per_px and size.specimen_mm) and max(resizing, 1 / resizing) > _NEAR_ENOUGH:
        zooms.append(zooms[0] / resizing)
    looks = [look_at(view, _allowed(zoom, view), finder) for zoom in zooms]

    def evidence(candidate: Candidate) -> float:
        # From too near, one specimen falls into several sure pieces, but they are too large.
        misfit = math.log(candidate.size_px / size.working_px) / _SPREAD_OF_SIZES
        return (candidate.chance - 0.5) * candidate.sureness * math.exp(-(misfit**2))

    return max(looks, key=lambda look: sum(map(evidence, look.candidates)))


def look_at_any_size(view: View, finder: Finder) -> Look:
    """Look from far to near, and settle on the size of the specimens that are seen most clearly.

    A true specimen is one at two zooms in a row. A label or a card that passes for one from afar is not.
    """
    halvings = max(int(math.log2(math.sqrt(math.prod(view.shape)) / _COARSEST_SIDE_PX)), 1)
    looks = [look_at(view, 0.5**halvings, finder)]
    weights = [np.zeros(len(looks[0].candidates))]
    for zoom in (0.5 ** np.arange(halvings - 1, -1, -1)).tolist():
        if zoom > _allowed(zoom, view):
            break
        far, near = looks[-1], look_at(view, zoom, finder)
        weights[-1] = np.maximum(weights[-1], _confirmed_weights(far, near))
        looks.append(near)
        weights.append(_confirmed_weights(near, far))
        *earlier, latest = map(np.sum, weights)
        if zoom**2 * math.prod(view.shape) > _ALWAYS_SEARCHED_PIXELS and latest < max(earlier):
            break
    for index, look in enumerate(looks):
        weights[index] *= ~_are_containers(look, looks[index:])
    best = int(np.argmax([each.sum() for each in weights]))
    if not weights[best].any():
        return looks[-1]
    zoom = _best_zoom(looks[best], weights[best])
    return _refocused(view, min(looks, key=lambda look: abs(math.log(look.zoom / zoom))), zoom, finder)


def _best_zoom(look: Look, weights: np.ndarray) -> float:
    """Give the zoom at which a look's specimens, from the smaller to the larger, suit the network."""
    sizes_px = np.array([each.size_px for each in look.candidates]) / look.zoom
    extents_px = np.array([each.extent_px for each in look.candidates]) / look.zoom
    weights = weights / np.sqrt(sizes_px)
    smaller_px, larger_px = _weighted_quantiles(sizes_px, weights, _SMALLER_AND_LARGER)
    size_px = math.sqrt(smaller_px * larger_px)
    extent_px = math.sqrt(math.prod(_weighted_quantiles(extents_px, weights, _SMALLER_AND_LARGER)))
    # Enlarging shows nothing new, and makes soft-edged specimens of crumbs.
    most_zoom = max(_LEAST_SIZE_PX / size_px, 1)
    return min(BEST_SIZE_PX / size_px, _MOST_SIZE_PX / larger_px, _BEST_EXTENT_PX / extent_px, most_zoom)


def without_frass(objects: list[Traced], shortest_px: float) -> list[Traced]:
    """Leave out what is far shorter than the species' shortest, unless the frame's edge cuts it."""
    return [
        each
        for each in objects
        if each.shape.length_px >= _FRASS_SHARE_OF_SHORTEST * shortest_px
        or (each.is_cut and each.candidate.chance > 0.5)
    ]


def without_specks(objects: list[Traced], look: Look, view: View) -> list[Traced]:
    """Leave out frass where no scale is known: what is tiny beside the others, or small and round."""
    smallest_px = _SMALLEST_SHARE_OF_TYPICAL * (_typical_size_px(look) or 0)
    shortest_round_px = max(_SHORTEST_ROUND_SHARE * min(view.frame_shape), _SHORTEST_ROUND_PX)
    return [
        each
        for each in objects
        if each.candidate.size_px >= smallest_px
        and each.shape.length_px >= _SHORTEST_PX
        and (
            each.shape.length_px >= shortest_round_px
            or each.shape.length_px > _ROUND_ASPECT * each.shape.width_px
        )
    ]


def _typical_size_px(look: Look) -> float | None:
    """Give the size of the clear specimens, of which the larger weigh more; None if there is none."""
    clear = np.array([each.size_px for each in look.candidates if min(each.chance, each.sureness) > _SURE])
    return _weighted_quantiles(clear, clear, (0.5,))[0] if clear.size else None


def _refocused(view: View, look: Look, zoom: float, finder: Finder) -> Look:
    zoom = _allowed(zoom, view)
    return look if 1 / _NEAR_ENOUGH < zoom / look.zoom < _NEAR_ENOUGH else look_at(view, zoom, finder)


def _allowed(zoom: float, view: View) -> float:
    return min(zoom, _MOST_ZOOM, math.sqrt(_MOST_PIXELS / math.prod(view.shape)))


def _confirmed_weights(look: Look, other: Look) -> np.ndarray:
    """Weigh each candidate by its size and clarity, if another look has as much of specimens in its place."""
    weights = np.zeros(len(look.candidates))
    witnesses = [each for each in other.candidates if each.chance > 0.5]
    if not witnesses:
        return weights
    places_px = other.in_view_px(np.array([each.centre_px for each in witnesses])) @ (1, 1j)
    areas_px = (np.array([each.size_px for each in witnesses]) / other.zoom) ** 2
    reach = _REACH_OF_PARTS if other.zoom > look.zoom else _REACH_OF_A_TWIN
    for index, candidate in enumerate(look.candidates):
        if candidate.chance > 0.5:
            size_px = candidate.size_px / look.zoom
            is_near = np.abs(places_px - complex(*look.in_view_px(candidate.centre_px))) < reach * size_px
            if 0.5 < areas_px[is_near].sum() / size_px**2 < 2:
                weights[index] = (candidate.chance * candidate.sureness) ** 4 * size_px**1.5
    return weights


def _are_containers(look: Look, nearer: list[Look]) -> np.ndarray:
    """Tell for each candidate whether a far smaller, clear specimen lies in it, as in a dish."""
    clear = [
        (complex(*each.in_view_px(candidate.centre_px)), candidate.size_px / each.zoom)
        for each in nearer
        for candidate in each.candidates
        if min(candidate.chance, candidate.sureness) > _CLEAR
    ]
    places_px, sizes_px = np.array(clear, complex).reshape(-1, 2).T
    are_containers = np.zeros(len(look.candidates), bool)
    for index, candidate in enumerate(look.candidates):
        gaps_px = np.abs(places_px - complex(*look.in_view_px(candidate.centre_px)))
        size_px = candidate.size_px / look.zoom
        are_containers[index] = ((gaps_px < 0.7 * size_px) & (sizes_px.real < 0.55 * size_px)).any()
    return are_containers


def _weighted_quantiles(values: np.ndarray, weights: np.ndarray, shares: tuple[float, ...]) -> list[float]:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return values[order[np.searchsorted(cumulative, cumulative[-1] * np.array(shares))]].tolist()  # type: ignore[no-any-return]
