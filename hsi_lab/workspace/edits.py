"""A person's edits, anchored to places in a shot so that they fit any later result. Geometry only."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike

from calibration.scale import Scale
from classifiers.model import UNKNOWN
from hsi_lab.finding.specimen import Kind, Outline, Specimen, measure, measure_span
from hsi_lab.pipeline.results import Box, Larva, State

Point: TypeAlias = tuple[float, float]

MOVED = "moved"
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
        """Return a larva's outline, kind and count as a piece."""
        outline = larva.outline.tolist() if larva.length_px else [[round(larva.x_px), round(larva.y_px)]]
        is_clump = larva.kind == "clump"
        return cls(outline, "clump" if is_clump else "larva", max(larva.count, 1), "edge" in larva.flags)

    @property
    def points(self) -> Outline:
        """Its outline as `(points, 2)` pixel positions, x first."""
        return np.array(self.outline, np.int32)

    @property
    def shown_outline(self) -> Outline:
        """Its outline, or a small ring around a click."""
        return self.points if len(self.outline) > 2 else _MARKER + self.points[0]

    def larva(self, number: int, scale: Scale | None, *, is_cut: bool = False) -> Larva:
        """Measure it as a larva, which is not staged. `is_cut` says that a split or a merge outlined it."""
        flags = ("edge",) if self.at_edge else ()
        if (measured := measure(self.points) if len(self.outline) > 2 else None) is not None:
            if is_cut:
                measured = _along_its_axis(measured)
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
    confirms_object: bool = True
    """True if a person picked this object. A whole tray's label must not make a rejected object a larva."""
    accepts: bool = False
    """Whether the person said that it is a larva, without giving a stage or a state."""
    seen: Sequence[Point] = ()
    """The centres of the larvae that the person saw nearby."""
    checked: Box | None = None
    """A region in which the person found the `places` to be all the larvae that there are."""

    def transformed(self, matrix: np.ndarray) -> Self:
        """Return it as it lies in a turned or resized picture. `matrix` is a 2×3 affine transform."""

        def moved(pieces: Sequence[Piece]) -> list[Piece]:
            outlines = (np.rint(transform_points(piece.outline, matrix)).astype(int) for piece in pieces)
            return [replace(piece, outline=it.tolist()) for piece, it in zip(pieces, outlines, strict=True)]

        return replace(
            self,
            places=moved(self.places),
            becomes=self.becomes and moved(self.becomes),
            seen=[(x, y) for x, y in transform_points(self.seen, matrix).round(1).tolist()],
            checked=self.checked and transform_box(self.checked, matrix),
        )


def transform_box(box: Sequence[int], matrix: np.ndarray) -> Box:
    """Return a box as it lies in a picture that is turned by quarters, mirrored or resized."""
    # The transform is of pixel centres, and a box's edges lie between pixels.
    corners = transform_points(np.reshape(box, (2, 2)) - 0.5, matrix) + 0.5
    (left, top), (right, bottom) = np.sort(np.rint(corners).clip(0).astype(int), axis=0).tolist()
    return left, top, right, bottom


def is_in_box(larva: Larva, box: Box) -> bool:
    """Tell whether a larva's centre lies in a box."""
    left, top, right, bottom = box
    return left <= larva.x_px < right and top <= larva.y_px < bottom


def transform_points(points: ArrayLike, matrix: np.ndarray) -> np.ndarray:
    """Apply an affine transform to points.

    Parameters
    ----------
    points
        `(x, y)` pixel positions.
    matrix
        The 2×3 transform.

    Returns
    -------
    ndarray
        `(points, 2)` pixel positions.
    """
    return np.asarray(np.reshape(points, (-1, 2)) @ matrix[:, :2].T + matrix[:, 2])


def edits_to_json(edits: Sequence[Edit]) -> str:
    """Return a correction's edits as they are stored. What they have `seen` is stored once, apart."""
    stored = [
        {
            "places": list(map(asdict, edit.places)),
            "becomes": edit.becomes and list(map(asdict, edit.becomes)),
            "label": edit.label,
            "state": edit.state,
            "flag": edit.flag,
            "vouches": edit.confirms_object,
            "accepts": edit.accepts,
            "checked": edit.checked,
        }
        for edit in edits
    ]
    return json.dumps(stored, separators=(",", ":"))


def edits_from_json(text: str, seen_text: str) -> list[Edit]:
    """Return a stored correction's edits, each with the centres that the person saw."""
    seen = [(float(x), float(y)) for x, y in json.loads(seen_text)]
    return [
        Edit(
            places=[Piece(**piece) for piece in edit["places"]],
            becomes=edit["becomes"] and [Piece(**piece) for piece in edit["becomes"]],
            label=edit["label"],
            state=edit["state"],
            flag=edit["flag"],
            confirms_object=edit["vouches"],
            accepts=edit.get("accepts", False),
            seen=seen,
            checked=tuple(edit["checked"]) if edit.get("checked") else None,
        )
        for edit in json.loads(text)
    ]


def centres_near(larvae: Sequence[Larva], edits: Sequence[Edit]) -> list[Point]:
    """Return the centres of the larvae that another finder could join with one of the edits' places."""
    places = [place for edit in edits if not edit.checked for place in edit.places]
    boxes = np.array([cv2.boundingRect(place.points) for place in places]).reshape(-1, 4)
    middles, sizes_px = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:].max(axis=1)
    return [
        (larva.x_px, larva.y_px)
        for larva in larvae
        if larva.kind == "larva"
        and (np.hypot(*(middles - (larva.x_px, larva.y_px)).T) < sizes_px + (larva.length_px or 0)).any()
    ]


def split(larva: Larva, points_px: Sequence[tuple[float, float]]) -> list[Piece]:
    """Return one piece per point: the part of the object that is nearest to it.

    Parameters
    ----------
    larva
        The object to split.
    points_px
        An `(x, y)` pixel position on each larva.

    Returns
    -------
    list of Piece
        In the order of the points.
    """
    corner = larva.outline.min(axis=0)
    mask = mask_of([larva.outline], corner, np.ptp(larva.outline, axis=0) + 1)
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
    """Return one larva around all the parts."""
    hull = cv2.convexHull(np.concatenate([larva.outline for larva in larvae]))
    return Piece(hull[:, 0].tolist(), at_edge=any("edge" in larva.flags for larva in larvae))


def contains(larva: Larva, x_px: float, y_px: float, *, reach_px: float = 0) -> bool:
    """Tell whether a point lies in a larva's outline, or within `reach_px` of it."""
    return cv2.pointPolygonTest(larva.outline, (float(x_px), float(y_px)), measureDist=True) >= -reach_px


def mask_of(
    outlines: Sequence[Outline], corner: np.ndarray, size: np.ndarray, margin_px: int = 0
) -> np.ndarray:
    """Fill outlines in a mask.

    Parameters
    ----------
    outlines
        Each is `(points, 2)` pixel positions, x first.
    corner, size
        The mask's top left `(x, y)` and its `(width, height)`, in pixels.
    margin_px
        How much to widen the outlines.

    Returns
    -------
    ndarray
        `(height, width)` `uint8`, with 1 inside the outlines.
    """
    mask = np.zeros(size[::-1], np.uint8)
    for outline in outlines:
        points = [(outline - corner).astype(np.int32)]
        cv2.fillPoly(mask, points, 1)
        if margin_px:
            cv2.polylines(mask, points, isClosed=True, color=1, thickness=2 * margin_px)
    return mask


def _along_its_axis(specimen: Specimen) -> Specimen:
    """Measure a straight piece again, since its greatest span would run to a corner of the cut."""
    straight = measure_span(specimen.outline)
    if straight is None or straight.length_px != specimen.length_px:  # it is curled
        return specimen
    along_px = specimen.outline @ (math.cos(specimen.angle_rad), math.sin(specimen.angle_rad))
    return replace(specimen, length_px=float(np.ptp(along_px)) + 1)  # outlines run through pixel centres


def _largest_outline(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(contours, key=cv2.contourArea)[:, 0]
