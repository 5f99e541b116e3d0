"""One look at a view: the network's candidates at one zoom."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.scenes.labels import Content
from classifiers.finder.maps import CELL_PX, FinderMaps
from classifiers.finder.network import Finder
from hsi_lab.base.turns import in_turn
from hsi_lab.finding.grouping import Candidate, group_cells
from hsi_lab.finding.patches import Patch, mosaics_of
from hsi_lab.finding.view import View

_CLOSE_CALLS = (0.15, 0.9)  # chances
_FILLING_SIZES_PX = (3, 8)
_USUAL_DENSITY = 0.72
_CLOSER = 1.45
_MOST_CLOSE_CALLS = 150
_REACH_IN_SIZES = 2.5
_UNSEEN_CHANCE = 0.1
_WELL_SEEN_PX = 11


@dataclass(frozen=True)
class Look:
    """What the network saw in a view that was resized by `zoom`."""

    zoom: float
    zooms: np.ndarray
    """The exact zoom along x and y, after the picture's sides were rounded."""
    candidates: list[Candidate]
    busy_share: float
    """Of the searched area, the part that is grass, litter or the like."""

    def in_view_px(self, points_px: np.ndarray) -> np.ndarray:
        """Convert (x, y) from the resized picture to the view."""
        return np.asarray((points_px + 0.5) / self.zooms - 0.5)


def look_at(view: View, zoom: float, finder: Finder, near_px: np.ndarray | None = None) -> Look:
    """Run the finder wherever something differs from the ground, and group its answers.

    `near_px` limits that to some discs, given as rows of x, y and radius in the view's pixels.
    """
    picture = view.picture(zoom)
    wanted = view.wanted(picture.shape[1:]) if near_px is None else _discs(picture.shape[1:], near_px * zoom)
    zooms = np.divide(picture.shape[1:], view.shape)[::-1]
    wanted_cells = max(cv2.countNonZero(wanted), 1) / CELL_PX**2
    if (mosaics := mosaics_of(picture, wanted)) is None:
        maps = _maps_of(picture, finder)
        candidates = group_cells(maps)
        busy_cells = (maps.chance_of(Content.BUSY) * wanted[::CELL_PX, ::CELL_PX]).sum()
    else:
        candidates, busy_cells = [], 0
        for mosaic, patches in mosaics:
            maps = _maps_of(mosaic, finder)
            candidates += _in_the_picture(group_cells(maps), patches)
            busy_cells += maps.chance_of(Content.BUSY).sum()
    if finder.card.size is None:  # one that was taught on boxes or points gives faint shapes by nature
        candidates = list(map(_doubted_if_faint, candidates))
    look = Look(zoom, zooms, candidates, min(float(busy_cells / wanted_cells), 1))
    inside = [
        each
        for each in candidates
        if view.wants(*(look.in_view_px(each.centre_px) + view.corner_px).tolist())
    ]
    return replace(look, candidates=inside)


def _discs(shape: tuple[int, ...], discs_px: np.ndarray) -> NDArray[np.uint8]:
    mask = np.zeros(shape, np.uint8)
    for x_px, y_px, radius_px in np.rint(discs_px).astype(int).tolist():
        cv2.circle(mask, (x_px, y_px), radius_px, 1, cv2.FILLED)
    return mask


def _maps_of(picture: Floats, finder: Finder) -> FinderMaps:
    with in_turn(False):
        return finder.maps_of(picture)


def _doubted_if_faint(candidate: Candidate) -> Candidate:
    """Lower the chance of a large, faint shape, as a string of crumbs gives. A small one is faint anyway."""
    smallest_px, filling_px = _FILLING_SIZES_PX
    usual = _USUAL_DENSITY * min((candidate.size_px - smallest_px) / (filling_px - smallest_px), 1)
    if candidate.density >= usual:
        return candidate
    return replace(candidate, chance=candidate.chance * (candidate.density / usual) ** 2)


def _in_the_picture(candidates: list[Candidate], patches: list[Patch]) -> list[Candidate]:
    """Move a mosaic's candidates back to where their patches were cut."""
    moved = []
    for candidate in candidates:
        if patch := next((each for each in patches if each.owns(*candidate.centre_px.tolist())), None):
            shift_px = np.subtract(patch.corner_px, patch.mosaic_corner_px)
            moved.append(
                replace(
                    candidate,
                    centre_px=candidate.centre_px + shift_px,
                    corner_px=candidate.corner_px + shift_px,
                )
            )
    return moved


def with_a_closer_look(look: Look, view: View, finder: Finder) -> Look:
    """Look again at the close calls, from nearer, and give each the mean of its two odds.

    From nearer, a digit, a pair of pellets and a first instar are easier to tell apart.
    """
    calls = [each for each in look.candidates if _CLOSE_CALLS[0] < each.chance < _CLOSE_CALLS[1]]
    if not 0 < len(calls) <= _MOST_CLOSE_CALLS:
        return look
    places_px = look.in_view_px(np.array([each.centre_px for each in calls]))
    sizes_px = np.array([each.size_px for each in calls]) / look.zoom
    closer = look_at(
        view, _CLOSER * look.zoom, finder, np.column_stack([places_px, _REACH_IN_SIZES * (sizes_px + 2)])
    )
    closer_px = closer.in_view_px(np.reshape([each.centre_px for each in closer.candidates], (-1, 2)))
    revised = {}
    for call, place_px, size_px in zip(calls, places_px, sizes_px, strict=True):
        gaps_px = np.hypot(*(closer_px - place_px).T)
        is_seen = gaps_px.size and gaps_px.min() < size_px
        chances = np.array(
            [call.chance, closer.candidates[gaps_px.argmin()].chance if is_seen else _UNSEEN_CHANCE]
        )
        odds = math.sqrt(np.prod(chances / (1.001 - chances)))
        least = (
            call.chance if call.size_px > _WELL_SEEN_PX else 0
        )  # from nearer, a soft edge looks like a shadow's
        revised[id(call)] = replace(call, chance=max(odds / (1 + odds), least))
    return replace(look, candidates=[revised.get(id(each), each) for each in look.candidates])
