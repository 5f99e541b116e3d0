"""Apply a person's edits to whatever a finder now finds at their places. Geometry only."""

from collections.abc import Sequence

import cv2
import numpy as np

from calibration.scale import Scale
from classifiers.model import UNKNOWN
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.results import Box, Larva
from hsi_lab.workspace.edits import MOVED, Edit, Piece, Point, contains, is_in_box, mask_of

_SCRAP_SHARE = 0.3
_LEAST_OVERLAP = 0.4  # of two boxes' union
_SLACK_PX = 3  # how far another finder's outline of the same larva may lie


def apply_edits(found: Sequence[Larva], edits: Sequence[Edit], scale: Scale | None) -> list[Larva]:
    """Apply a person's edits to a finder's result.

    Parameters
    ----------
    found
        The result's objects. They are changed in place.
    edits
        Oldest first.
    scale
        For measuring the larvae that the edits add; None if the shot has none.

    Returns
    -------
    list of Larva
        The corrected objects, in order of number.
    """
    tray = _Corrector(found, scale)
    for edit in edits:
        if edit.checked:
            tray.keep_as_checked(edit.checked, edit.places)
        else:
            tray.apply(edit)
    larvae = (larva for _, larva in sorted(tray.larvae.items()))
    return [_counted(larva) for larva in larvae if larva.count or larva.kind == "other"]


class _Corrector:
    def __init__(self, found: Sequence[Larva], scale: Scale | None) -> None:
        self.larvae = {larva.number: larva for larva in found}
        self._boxes = {larva.number: cv2.boundingRect(larva.outline) for larva in found}
        self._last_number = max(self.larvae, default=0)
        self._scale = scale
        self._stands_for: dict[int, Piece] = {}
        self._added: list[Larva] = []

    def apply(self, edit: Edit) -> None:
        """Apply an edit to the objects at its places, and add those that are missing."""
        reach = cv2.boundingRect(np.concatenate([place.points for place in edit.places]))
        near = [larva for number, larva in self.larvae.items() if _overlap(self._boxes[number], reach)]
        there = self._within(edit, near)
        if not there and (host := self._host(edit, near)) is not None:
            if _is_only_a_scrap_of(host, edit):
                return
            there = [host]
        if not there:
            if not edit.confirms_object:
                return
            for place in edit.places:
                _take_from_clump(near, place)
        if edit.becomes is not None:
            there = self._replace(there, edit.becomes, is_cut=True)
        elif not there or (len(there) > 1 and _confirms_one_larva(edit)):
            there = self._replace(there, edit.places)
        for larva in there:
            self._mark(larva, edit)

    def keep_as_checked(self, region: Box, places: Sequence[Piece]) -> None:
        """Make a region's count what a person checked: turn down what is new, and put back what is gone."""
        present = [each for each in self.larvae.values() if not each.is_set_aside]
        pairs = _pairs(places, present)
        for larva in present:
            if larva.number not in pairs and larva.count and is_in_box(larva, region):
                larva.kind, larva.count, larva.predicted = "other", 0, ""
        for number, index in pairs.items():
            larva, place = self.larvae[number], places[index]
            self._mark(larva, Edit([place], accepts=True))
            larva.kind, larva.count = place.kind, place.count
        paired = set(pairs.values())
        for larva in self._replace([], [place for index, place in enumerate(places) if index not in paired]):
            self._mark(larva, Edit([]))
        for larva in present:
            if larva.kind == "other" and is_in_box(larva, region):
                larva.label = ""
                self._mark(larva, Edit([]))

    def _within(self, edit: Edit, near: Sequence[Larva]) -> list[Larva]:
        """Return the objects that lie mostly inside the edit's places, and are not a neighbour as well."""
        places = [place.points for place in edit.places]
        inside = [larva for larva in near if _share_within([larva.outline], places) > 0.5]
        if edit.becomes is None and len(inside) > 1:
            # A speck beside the larva is no piece of it.
            whole = [
                larva for larva in inside if larva.count and _share_within(places, [larva.outline]) > 0.6
            ]
            inside = whole[:1] or inside
        if len(inside) == 1 and self._holds_a_neighbour(inside[0], edit):
            return []
        return inside

    def _host(self, edit: Edit, near: Sequence[Larva]) -> Larva | None:
        """Return the smallest object that holds most of the place, unless it stands for another larva."""
        place = edit.places[0]
        candidates = [
            each for each in near if each.kind != "clump" and not self._holds_a_neighbour(each, edit)
        ]
        hosts = [each for each in candidates if _share_within([place.points], [each.outline]) > 0.5] or [
            each for each in candidates if _share_within([place.points], [each.outline], _SLACK_PX) > 0.5
        ]
        host = min(hosts, key=lambda larva: larva.area_px or 0, default=None)
        if host is None or not edit.confirms_object or not host.length_px or _is_only_a_scrap_of(host, edit):
            return host
        earlier = self._stands_for.setdefault(host.number, place)
        return host if _share_within([place.points], [earlier.points], _SLACK_PX) > 0.5 else None

    def _holds_a_neighbour(self, larva: Larva, edit: Edit) -> bool:
        """Tell whether an object covers another larva that the person saw, and that has no row of its own."""
        if not edit.confirms_object or larva.kind == "clump":
            return False
        x, y, width, height = self._boxes[larva.number]
        return any(
            contains(larva, *centre)
            and not any(_is_centre_of(place, centre) for place in edit.places)
            and not any(other is not larva and contains(other, *centre) for other in self._added)
            for centre in edit.seen
            if x <= centre[0] <= x + width and y <= centre[1] <= y + height
        )

    def _replace(
        self, larvae: Sequence[Larva], pieces: Sequence[Piece], *, is_cut: bool = False
    ) -> list[Larva]:
        free_numbers = [self.larvae.pop(larva.number).number for larva in larvae]
        added = []
        for piece in pieces:
            if not free_numbers:
                self._last_number += 1
                free_numbers.append(self._last_number)
            larva = piece.larva(free_numbers.pop(0), self._scale, is_cut=is_cut)
            self.larvae[larva.number] = larva
            self._boxes[larva.number] = cv2.boundingRect(larva.outline)
            added.append(larva)
        self._added += added
        return added

    def _mark(self, larva: Larva, edit: Edit) -> None:
        if larva.kind == "other":  # it was rejected, which only a look at it can overrule
            if not edit.confirms_object:
                return
            if edit.accepts or edit.label or edit.state in ("alive", "dead"):
                larva.kind, larva.count = "larva", 1
                larva.predicted = larva.predicted or (UNKNOWN if self._scale else "")
        if edit.label is not None:
            larva.label = edit.label
        if edit.state is not None:
            larva.state = edit.state
        larva.flags = tuple(dict.fromkeys((*larva.flags, edit.flag)))


def _pairs(places: Sequence[Piece], larvae: Sequence[Larva]) -> dict[int, int]:
    """Pair objects with places one to one, by their boxes. Return each paired object's place's index."""
    if not places or not larvae:
        return {}
    boxes = np.array([cv2.boundingRect(larva.outline) for larva in larvae])
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    is_larva = np.array([larva.kind != "other" for larva in larvae])
    candidates = []
    for index, place in enumerate(places):
        x, y, width, height = cv2.boundingRect(place.shown_outline)
        shared = (np.minimum(ends, (x + width, y + height)) - np.maximum(starts, (x, y))).clip(0).prod(axis=1)
        overlaps = shared / (boxes[:, 2:].prod(axis=1) + width * height - shared)
        if len(place.outline) == 1:  # a click fits whatever holds it
            overlaps = np.where(shared == width * height, np.maximum(overlaps, _LEAST_OVERLAP), overlaps)
        candidates += [
            (overlaps[at], is_larva[at], index, larvae[at].number)
            for at in np.flatnonzero(overlaps >= _LEAST_OVERLAP).tolist()
        ]
    pairs: dict[int, int] = {}
    paired = set()
    for _, _, index, number in sorted(candidates, reverse=True):
        if number not in pairs and index not in paired:
            pairs[number] = index
            paired.add(index)
    return pairs


def _confirms_one_larva(edit: Edit) -> bool:
    return edit.confirms_object and edit.flag != MOVED and edit.places[0].kind == "larva"


def _is_centre_of(place: Piece, centre: Point) -> bool:
    """By the hull, since a curled larva's centre lies outside its outline."""
    return cv2.pointPolygonTest(cv2.convexHull(place.points), centre, measureDist=True) >= -1


def _share_within(outlines: Sequence[Outline], others: Sequence[Outline], slack_px: int = 0) -> float:
    """Return the share of the area of `outlines` that lies in `others`, or within `slack_px` of them."""
    x, y, width, height = cv2.boundingRect(np.concatenate(outlines))
    corner, size = np.array((x, y)), np.array((width, height))
    own, covered = mask_of(outlines, corner, size), mask_of(others, corner, size, slack_px)
    return cv2.countNonZero(own & covered) / max(cv2.countNonZero(own), 1)


def _is_only_a_scrap_of(larva: Larva, edit: Edit) -> bool:
    """Removing a fragment must not remove the larva that it now turns out to be part of."""
    removes = edit.becomes == [] or edit.state not in (None, "", "alive")
    place = edit.places[0]
    if not removes or len(place.outline) == 1:
        return False
    shifted = _share_within([larva.outline], [place.points], _SLACK_PX) > 0.8
    return not shifted and _share_within([larva.outline], [place.points]) < _SCRAP_SHARE


def _take_from_clump(near: Sequence[Larva], place: Piece) -> None:
    """A larva that a person dealt with must not be counted again in a clump that has since swallowed it."""
    for larva in near:
        if larva.kind == "clump" and larva.count and contains(larva, *place.points.mean(axis=0)):
            larva.count -= 1
            return


def _counted(larva: Larva) -> Larva:
    if larva.is_set_aside:
        larva.count = 0
        if larva.state != "dead":
            larva.kind = "other"
    return larva


def _overlap(one: Sequence[int], other: Sequence[int]) -> bool:
    """Tell whether two `(x, y, width, height)` boxes come within the slack of each other."""
    return all(
        one[axis] < other[axis] + other[axis + 2] + _SLACK_PX
        and other[axis] < one[axis] + one[axis + 2] + _SLACK_PX
        for axis in (0, 1)
    )
