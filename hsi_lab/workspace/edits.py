"""A person's edits, anchored to places in a shot so that they fit any model's larvae. Geometry only."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import cv2
import numpy as np

from calibration.scale import Scale
from classifiers.model import UNKNOWN
from hsi_lab.finding.specimen import Kind, Outline, measure
from hsi_lab.pipeline.results import Larva, State

_SCRAP_SHARE = 0.3
_MARKER = np.array([(0, -4), (3, -3), (4, 0), (3, 3), (0, 4), (-3, 3), (-4, 0), (-3, -3)], np.int32)


@dataclass(frozen=True)
class Piece:
    """An object as a person saw it. A larva added by a click has one point for its outline."""

    outline: list[list[int]]
    kind: Kind = "larva"
    count: int = 1
    at_edge: bool = False

    @classmethod
    def of(cls, larva: Larva) -> Self:
        outline = larva.outline.tolist() if larva.length_px else [[round(larva.x_px), round(larva.y_px)]]
        is_clump = larva.kind == "clump"
        return cls(outline, "clump" if is_clump else "larva", max(larva.count, 1), "edge" in larva.flags)

    @property
    def points(self) -> Outline:
        return np.array(self.outline, np.int32)

    def larva(self, number: int, scale: Scale | None) -> Larva:
        flags = ("edge",) * self.at_edge
        if (measured := measure(self.points) if len(self.outline) > 2 else None) is not None:
            larva = Larva.of(number, replace(measured, kind=self.kind, count=self.count, flags=flags), scale)
        else:
            x_px, y_px = self.points.mean(axis=0).tolist()
            larva = Larva(
                number, x_px, y_px, None, None, None, None, "larva", 1, flags, _MARKER + self.points[0]
            )
        larva.predicted = UNKNOWN if scale and self.kind == "larva" and not self.at_edge else ""
        return larva


@dataclass(frozen=True)
class Edit:
    """What a person did to the objects at some places.

    Without `becomes`, whatever a model finds there gets the label and the state, and if it finds nothing
    the places are added. With it, whatever is there is replaced.
    """

    places: list[Piece]
    becomes: list[Piece] | None = None
    label: str | None = None
    state: State | None = None
    flag: str = "corrected"
    vouches: bool = True
    """False for a label given to a whole tray, which says nothing about what is on it."""


def edits_to_json(edits: Sequence[Edit]) -> str:
    return json.dumps(list(map(asdict, edits)), separators=(",", ":"))


def edits_from_json(text: str) -> list[Edit]:
    return [
        Edit(
            [Piece(**piece) for piece in edit["places"]],
            edit["becomes"] and [Piece(**piece) for piece in edit["becomes"]],
            edit["label"],
            edit["state"],
            edit["flag"],
            edit["vouches"],
        )
        for edit in json.loads(text)
    ]


def apply_edits(found: Sequence[Larva], edits: Sequence[Edit], scale: Scale | None) -> list[Larva]:
    """A model's larvae after the edits, in order. The larvae are changed in place."""
    tray = _Tray(found, scale)
    for edit in edits:
        tray.apply(edit)
    larvae = (larva for _, larva in sorted(tray.larvae.items()))
    return [_counted(larva) for larva in larvae if larva.count or larva.kind == "other"]


class _Tray:
    def __init__(self, found: Sequence[Larva], scale: Scale | None) -> None:
        self.larvae = {larva.number: larva for larva in found}
        self._boxes = {larva.number: cv2.boundingRect(larva.outline) for larva in found}
        self._last_number, self._scale = max(self.larvae, default=0), scale
        self._stands_for: dict[int, Piece] = {}

    def apply(self, edit: Edit) -> None:
        reach = cv2.boundingRect(np.concatenate([place.points for place in edit.places]))
        near = [larva for number, larva in self.larvae.items() if _overlap(self._boxes[number], reach)]
        there = [
            larva
            for larva in near
            if _share_within([larva.outline], [place.points for place in edit.places]) > 0.5
        ]
        if not there and (host := self._host(edit, near)) is not None:
            if _is_only_a_scrap_of(host, edit):
                return
            there = [host]
        if not there:
            if not edit.vouches:
                return
            for place in edit.places:
                _take_from_clump(near, place)
        if edit.becomes is not None or not there:
            free_numbers = [self.larvae.pop(larva.number).number for larva in there]
            there = [
                self._add(piece, free_numbers)
                for piece in (edit.places if edit.becomes is None else edit.becomes)
            ]
        for larva in there:
            if larva.kind == "other":  # the model turned it away, which only a look at it can overrule
                if not edit.vouches:
                    continue
                if edit.label or edit.state:
                    larva.kind, larva.count = "larva", 1
            larva.label = larva.label if edit.label is None else edit.label
            larva.state = larva.state if edit.state is None else edit.state
            larva.flags = tuple(dict.fromkeys((*larva.flags, edit.flag)))

    def _host(self, edit: Edit, near: Sequence[Larva]) -> Larva | None:
        """The smallest larva that holds most of the place, unless it stands for another that a person saw."""
        place = edit.places[0]
        hosts = [
            each
            for each in near
            if each.kind != "clump" and _share_within([place.points], [each.outline]) > 0.5
        ]
        host = min(hosts, key=lambda larva: larva.area_px or 0, default=None)
        if host is None or not edit.vouches or not host.length_px or _is_only_a_scrap_of(host, edit):
            return host
        earlier = self._stands_for.setdefault(host.number, place)
        return host if _share_within([place.points], [earlier.points]) > 0.5 else None

    def _add(self, piece: Piece, free_numbers: list[int]) -> Larva:
        self._last_number += not free_numbers
        larva = piece.larva(free_numbers.pop(0) if free_numbers else self._last_number, self._scale)
        self.larvae[larva.number], self._boxes[larva.number] = larva, cv2.boundingRect(larva.outline)
        return larva


def split(larva: Larva, points_px: Sequence[tuple[float, float]]) -> list[Piece]:
    """One piece per point: the part of the object that is nearest to it."""
    corner = larva.outline.min(axis=0)
    mask = _mask([larva.outline], corner, np.ptp(larva.outline, axis=0) + 1)
    inside = np.argwhere(mask)
    nearest = np.linalg.norm(inside[:, None, ::-1] + corner - np.array(points_px), axis=2).argmin(axis=1)
    pieces = []
    for index, point in enumerate(points_px):
        part = np.zeros_like(mask)
        part[tuple(inside[nearest == index].T)] = 1
        outline = _largest_outline(part) + corner if part.any() else np.rint([point]).astype(int)
        pieces.append(Piece(outline.tolist(), at_edge="edge" in larva.flags))
    return pieces


def merge(larvae: Sequence[Larva]) -> Piece:
    """One larva around all the parts."""
    hull = cv2.convexHull(np.concatenate([larva.outline for larva in larvae]))
    return Piece(hull[:, 0].tolist(), at_edge=any("edge" in larva.flags for larva in larvae))


def contains(larva: Larva, x_px: float, y_px: float, *, reach_px: float = 0) -> bool:
    return cv2.pointPolygonTest(larva.outline, (float(x_px), float(y_px)), measureDist=True) >= -reach_px


def _share_within(outlines: Sequence[Outline], others: Sequence[Outline]) -> float:
    x, y, width, height = cv2.boundingRect(np.concatenate(outlines))
    own, covered = (_mask(each, np.array((x, y)), np.array((width, height))) for each in (outlines, others))
    return cv2.countNonZero(own & covered) / max(cv2.countNonZero(own), 1)


def _is_only_a_scrap_of(larva: Larva, edit: Edit) -> bool:
    """Removing a fragment must not remove the larva that it now turns out to be part of."""
    removes = edit.becomes == [] or edit.state not in (None, "", "alive")
    place = edit.places[0]
    return (
        removes and len(place.outline) > 1 and _share_within([larva.outline], [place.points]) < _SCRAP_SHARE
    )


def _take_from_clump(near: Sequence[Larva], place: Piece) -> None:
    """A larva that a person dealt with must not be counted again in a clump that has since swallowed it."""
    for larva in near:
        if larva.kind == "clump" and larva.count and contains(larva, *place.points.mean(axis=0)):
            larva.count -= 1
            return


def _counted(larva: Larva) -> Larva:
    if larva.is_set_aside:
        larva.count = 0
        larva.kind = larva.kind if larva.state == "dead" else "other"
    return larva


def _overlap(one: Sequence[int], other: Sequence[int]) -> bool:
    return all(
        one[axis] < other[axis] + other[axis + 2] and other[axis] < one[axis] + one[axis + 2]
        for axis in (0, 1)
    )


def _mask(outlines: Sequence[Outline], corner: np.ndarray, size: np.ndarray) -> np.ndarray:
    mask = np.zeros(size[::-1], np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [(outline - corner).astype(np.int32)], 1)
    return mask


def _largest_outline(mask: np.ndarray) -> np.ndarray:
    return max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)[
        :, 0
    ]
