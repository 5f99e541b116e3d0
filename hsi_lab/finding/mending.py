"""Geometry for the shapes that the network gets wrong: smooth pairs, halved larvae and heaps."""

import cmath
from collections import Counter
from dataclasses import replace
from itertools import chain, combinations
from statistics import median

import cv2
import numpy as np

from hsi_lab.finding.curl import arc_length_px
from hsi_lab.finding.outlines import Traced
from hsi_lab.finding.specimen import Outline, Specimen, measure, measure_span

_SHALLOWEST_NOTCH_PX = 1.8
_LEAST_NOTCH_SHARE_OF_WIDTH = 0.16  # of the thinner part
_LEAST_NOTCH_IN_ROUGHNESSES = 2.0
_LEAST_PART_SOLIDITY = 0.92
_LEAST_PART_SHARE = 0.2  # of the other part's area
_LEAST_PART_ASPECT = 1.9
_MOST_TOUCHING = 40  # in a crowd, two that touch are most likely two
_FEWEST_ON_A_SPARSE_TRAY, _MOST_TOUCHING_IF_SPARSE = 6, 4
_UNSURE_OF_A_PAIR, _SURE_OF_A_PAIR = 0.74, 0.85
_IN_LINE_SHARE = 0.8  # of the two lengths
_LEAST_PART_SHARE_OF_WIDTH = 0.5
_LEAST_JOINT_SHARE_OF_WIDTH = 0.9
_MOST_STALK_SHARE = 0.3  # of the case's area
_MOST_STALK_SOLIDITY = 0.65
_FEWEST_TO_COMPARE = 3
_HEAP_WIDTH_SHARE_OF_LONGEST = 0.62
_HEAP_WIDTH_IN_USUAL_WIDTHS = 3.4
_HIDDEN_SHARE_OF_HEAP = 0.2


def with_pairs_parted(objects: list[Traced]) -> list[Traced]:
    """Cut an object between two facing notches, if that leaves two smooth, slender bodies."""
    mended = []
    for each in objects:
        parts = _smooth_parts(each.shape) if each.is_solid else None
        mended += [replace(each, shape=part, is_touching=True) for part in parts] if parts else [each]
    return mended


def _smooth_parts(shape: Specimen) -> list[Specimen] | None:
    outline = shape.outline
    hull = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)
    defects = cv2.convexityDefects(outline, hull) if len(hull) > 3 else None
    if defects is None or len(defects) < 2:
        return None
    by_depth = sorted(defects.reshape(-1, 4)[:, :1:-1].tolist(), reverse=True)  # as depth and place
    depth_px, roughness_px = by_depth[1][0] / 256, by_depth[2][0] / 256 if len(by_depth) > 2 else 0
    if depth_px < max(_SHALLOWEST_NOTCH_PX, _LEAST_NOTCH_IN_ROUGHNESSES * roughness_px):
        return None
    first, second = sorted(place for _, place in by_depth[:2])
    halves = (outline[first : second + 1], np.concatenate([outline[second:], outline[: first + 1]]))
    if min(map(_solidity, halves)) <= _LEAST_PART_SOLIDITY:
        return None
    parts = sorted(filter(None, map(measure, halves)), key=lambda part: part.area_px)
    are_bodies = (
        parts[0].area_px > _LEAST_PART_SHARE * parts[1].area_px
        and parts[0].area_px / parts[0].length_px
        > _LEAST_PART_SHARE_OF_WIDTH * parts[1].area_px / parts[1].length_px
        and depth_px > _LEAST_NOTCH_SHARE_OF_WIDTH * min(part.width_px for part in parts)
        and all(part.length_px > _LEAST_PART_ASPECT * part.width_px for part in parts)
    )
    return parts if are_bodies else None


def with_halves_joined(objects: list[Traced]) -> list[Traced]:
    """Join two that touch only each other, if they meet without a waist or one is the other's stalk."""
    touching = [each for each in objects if each.is_touching]
    if len(touching) > _MOST_TOUCHING:
        return objects
    is_sparse = len(touching) <= _MOST_TOUCHING_IF_SPARSE and len(objects) >= _FEWEST_ON_A_SPARSE_TRAY
    pairs = [(one, other) for one, other in combinations(touching, 2) if _touch(one.shape, other.shape)]
    contacts = Counter(chain.from_iterable(pairs))
    for one, other in pairs:
        if contacts[one] > 1 or contacts[other] > 1:
            continue
        if whole := _as_one(one, other, is_sparse):
            surer, is_cut = (
                max(one, other, key=lambda each: each.candidate.chance),
                one.is_cut or other.is_cut,
            )
            joined = replace(surer, shape=whole, is_touching=False, is_cut=is_cut, is_solid=False)
            mended = [joined]
        else:
            mended = _cut_at_the_notches(one, other)
        objects = [*(each for each in objects if each not in (one, other)), *mended]
    return objects


def with_contacts_mutual(objects: list[Traced]) -> list[Traced]:
    """Mark whatever a touching object touches. The cells may show their contact from one side only."""
    touching = [each.shape for each in objects if each.is_touching]
    if len(touching) > _MOST_TOUCHING:
        return objects
    return [
        replace(each, is_touching=True)
        if not each.is_touching and any(_touch(each.shape, other) for other in touching)
        else each
        for each in objects
    ]


def _cut_at_the_notches(one: Traced, other: Traced) -> list[Traced]:
    """Move the border between two smooth bodies to their notches, which place it better than the cells do."""
    pair = sorted((one, other), key=lambda each: each.shape.area_px)
    union = _union([one.shape.outline, other.shape.outline])
    span = None if union is None else measure_span(union)
    if span is None or (parts := _smooth_parts(span)) is None:
        return pair
    return [replace(each, shape=part) for each, part in zip(pair, parts, strict=True)]


def _as_one(one: Traced, other: Traced, is_sparse: bool) -> Specimen | None:
    """Give the shape of two halves of one larva; None if they are two.

    Halves lie in line or along a curl. Where little else touches, they may also be those of a rosette.
    """
    small, large = shapes = sorted((one.shape, other.shape), key=lambda shape: shape.area_px)
    union = _union([small.outline, large.outline])
    if union is None or (span := measure_span(union)) is None:
        return None
    if _is_stalk(small, large):
        return span
    if min(one.candidate.sureness, other.candidate.sureness) > _SURE_OF_A_PAIR:
        return None
    may_be_rosette = is_sparse and (one.candidate.sureness + other.candidate.sureness) / 2 < _UNSURE_OF_A_PAIR
    if arc_px := arc_length_px(union, span.angle_rad):
        width_px = span.area_px / arc_px
    elif may_be_rosette or span.length_px >= _IN_LINE_SHARE * (small.length_px + large.length_px):
        heading = np.array([large.x_px - small.x_px, large.y_px - small.y_px])
        heading /= np.linalg.norm(heading) or 1
        width_px = min(shape.area_px / (np.ptp(shape.outline @ heading) + 1) for shape in shapes)
    else:
        return None
    lost_px = sum(cv2.arcLength(shape.outline, closed=True) for shape in shapes) - cv2.arcLength(
        union, closed=True
    )
    return measure(union) if lost_px / 2 + 1 > _LEAST_JOINT_SHARE_OF_WIDTH * width_px else None


def _is_stalk(small: Specimen, large: Specimen) -> bool:
    """Tell whether a small, wiry shape at the end of a case is the silk that it hung by."""
    bearing = complex(small.x_px - large.x_px, small.y_px - large.y_px) * cmath.rect(1, -large.angle_rad)
    return (
        small.area_px < _MOST_STALK_SHARE * large.area_px
        and abs(bearing.real) > 2 * abs(bearing.imag)
        and _solidity(small.outline) < _MOST_STALK_SOLIDITY
    )


def _solidity(outline: Outline) -> float:
    return cv2.contourArea(outline) / max(cv2.contourArea(cv2.convexHull(outline)), 1)


def with_heaps_estimated(objects: list[Traced], longest_px: float | None) -> list[Traced]:
    """Take what is far wider than any larva for a heap, and estimate its number from its area.

    `longest_px` is the species' greatest length, if that and the scale are known.
    """
    larvae = [each.shape for each in objects if each.candidate.chance > 0.5]
    single = [each.shape for each in objects if each.candidate.chance > 0.5 and not each.is_touching]
    can_compare = len(single) >= _FEWEST_TO_COMPARE
    if longest_px:
        widest_px = _HEAP_WIDTH_SHARE_OF_LONGEST * longest_px
    elif can_compare:
        widest_px = _HEAP_WIDTH_IN_USUAL_WIDTHS * median(each.width_px for each in single)
    else:
        return objects
    for heap in objects:
        if (
            heap.candidate.chance > 0.5
            and not heap.heaped
            and _core_width_px(heap.shape, widest_px) > widest_px
        ):
            within = [
                each
                for each in objects
                if each is heap or (each.is_touching and _lies_in(each.shape, heap.shape))
            ]
            outline = _union([each.shape.outline for each in within])
            shape = (outline is not None and measure_span(outline)) or heap.shape
            one_px = median(each.area_px for each in larvae) if can_compare else shape.length_px**2 / 8
            count = max(round(shape.area_px / (1 - _HIDDEN_SHARE_OF_HEAP) / one_px), 2)
            rest = [each for each in objects if all(each is not part for part in within)]
            return with_heaps_estimated([*rest, replace(heap, shape=shape, heaped=count)], longest_px)
    return objects


def _core_width_px(shape: Specimen, least_px: float) -> float:
    """Give the width of a compact shape, and 0 for a hollow one such as a curl."""
    if shape.width_px <= least_px:
        return 0
    is_compact = cv2.pointPolygonTest(shape.outline, (shape.x_px, shape.y_px), measureDist=False) > 0
    return shape.width_px if is_compact else 0


def _lies_in(part: Specimen, heap: Specimen) -> bool:
    return abs(complex(part.x_px - heap.x_px, part.y_px - heap.y_px)) < heap.length_px / 2


def _touch(one: Specimen, other: Specimen) -> bool:
    is_near = abs(complex(one.x_px - other.x_px, one.y_px - other.y_px)) < one.length_px + other.length_px
    return is_near and _union([one.outline, other.outline]) is not None


def _union(outlines: list[Outline]) -> Outline | None:
    """Outline shapes as one, closing the seams between them. None unless they all touch."""
    left, top, width, height = cv2.boundingRect(np.concatenate(outlines))
    mask = np.zeros((height + 4, width + 4), np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [outline], 1, offset=(2 - left, 2 - top))
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    parts = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left - 2, top - 2))[0]
    return parts[0][:, 0].astype(np.int32) if len(parts) == 1 else None
