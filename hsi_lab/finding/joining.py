"""Joining the two parts of a larva whose pale band was taken for paper."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from hsi_lab.finding.cuts import Ring, as_outline, as_ring
from hsi_lab.finding.mark import Mark, make_mark
from hsi_lab.finding.neighbours import close_pairs, hull_of, thinned
from hsi_lab.finding.shapes import contours_of, fill, rectangle_around
from hsi_lab.finding.sieve import Typical, is_bulkier_than_frass, is_large_enough
from hsi_lab.finding.view import View

_LEAST_ASPECT, _LEAST_ASPECT_IF_ROUND, _MOST_ASPECT = 1.75, 2.0, 7.5
_STUMP_SLENDERNESS = 2.7
_PELLET_ASPECT = 1.25
_BLUR_PX = 1.5

# In thicknesses of the thicker part.
_WIDEST_BAND = 0.48
_WIDEST_RAGGED_BAND = 0.45
_HAIRLINE_BAND = 0.15
_WIDEST_LARVA = 1.75
_USUAL_LENGTH = 4.8
_NARROWEST_FACE = 0.45
_FLAT, _RAGGED = 0.1, 0.25

# In thicknesses of the thinner part.
_FACE = 0.7
_FACE_IF_ROUND = 0.9


def join_parts(marks: Sequence[Mark], view: View, typical: Typical) -> list[Mark]:
    """Parts lie end to end and face each other with flat ends, where two larvae would have round ones."""
    joined: dict[int, Mark] = dict(enumerate(marks))
    moved_to: dict[int, int] = {}
    for pair in close_pairs(marks, [_WIDEST_BAND * mark.thickness_px + 1 for mark in marks]):
        first, second = (moved_to.get(index, index) for index in pair)
        if first == second or first not in joined or second not in joined:
            continue
        parts = joined[first], joined[second]
        faces = _faces(*parts, typical) if _may_be_parts(parts, view, typical) else None
        if faces and (whole := _bridged(*parts, np.concatenate(faces))):
            joined[first], moved_to[second] = whole, first
            del joined[second]
    return list(joined.values())


def _may_be_parts(marks: Sequence[Mark], view: View, typical: Typical) -> bool:
    """Neither whole specimens, nor two chips of a card, nor frass, which is small and round."""
    if all(map(typical.vouches_for, marks)) or all(mark.aspect < _PELLET_ASPECT for mark in marks):
        return False
    small = [
        mark
        for mark in marks
        if not (is_large_enough(mark, view) or is_bulkier_than_frass(mark, view, typical))
    ]
    return len(small) < len(marks) and all(mark.aspect > _PELLET_ASPECT for mark in small)


def _faces(one: Mark, other: Mark, typical: Typical) -> tuple[Ring, Ring] | None:
    """The stretches of two outlines that lie on either side of a band, if they do."""
    thinner_px, thicker_px = sorted((one.thickness_px, other.thickness_px))
    width_px, length_px = rectangle_around(hull_of([one, other]))
    least_aspect = _LEAST_ASPECT_IF_ROUND if typical.is_round else _LEAST_ASPECT
    if (
        width_px > _WIDEST_LARVA * thicker_px
        or not least_aspect * width_px < length_px < _MOST_ASPECT * width_px
    ):
        return None
    axis = complex(other.specimen.x_px - one.specimen.x_px, other.specimen.y_px - one.specimen.y_px)

    def across_px(points: Ring) -> float:
        return float(np.ptp((points * axis.conjugate()).imag)) / max(abs(axis), 1)

    ours, theirs = (as_ring(thinned(mark.outline)) for mark in (one, other))
    distances_px = np.abs(ours[:, None] - theirs)
    if (
        distances_px.min() > min(thinner_px, _WIDEST_BAND * thicker_px) + 2
        or across_px(ours) > _WIDEST_LARVA * one.thickness_px
        or across_px(theirs) > _WIDEST_LARVA * other.thickness_px
    ):
        return None
    # Parts that make up a larva of the usual build may have ragged ends. Two lumpy larvae in line do too,
    # so one part must be too stubby for a larva, or the two must all but touch.
    stump = min(one.slenderness, other.slenderness) < _STUMP_SLENDERNESS
    close = distances_px.min() < (_WIDEST_RAGGED_BAND if stump else _HAIRLINE_BAND) * thicker_px + 1
    ragged = close and length_px < _USUAL_LENGTH * thicker_px and not typical.is_round
    facing = distances_px < distances_px.min() + max(_BLUR_PX, (_RAGGED if ragged else _FLAT) * thicker_px)
    faces = ours[facing.any(axis=1)], theirs[facing.any(axis=0)]
    needed_px = max(
        (_FACE_IF_ROUND if typical.is_round else _FACE) * thinner_px, _NARROWEST_FACE * thicker_px
    )
    return faces if min(map(across_px, faces)) + 1 >= needed_px else None


def _bridged(one: Mark, other: Mark, faces: Ring) -> Mark | None:
    mask, (left, top) = fill([hull_of([one, other])])
    mask[:] = 0
    for outline in (one.outline, other.outline, cv2.convexHull(as_outline(faces))):
        cv2.fillPoly(mask, [outline], 1, offset=(-left, -top))
    # Two parts that were cut from each other, and are joined again, touch nothing else for certain.
    whole = make_mark(contours_of(mask, (left, top))[:1], one.patch, touching=one.touching != other.touching)
    return whole and replace(whole, contrast=max(one.contrast, other.contrast))
