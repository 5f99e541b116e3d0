"""Geometry for the shapes that the network gets wrong: smooth pairs, tight curls and heaps."""

from dataclasses import replace
from itertools import combinations
from statistics import median

import cv2
import numpy as np

from hsi_lab.finding.curl import arc_length_px
from hsi_lab.finding.outlines import Traced
from hsi_lab.finding.specimen import Outline, Specimen, measure, measure_span

_SHALLOWEST_NOTCH_PX = 1.8
_LEAST_NOTCH_SHARE_OF_WIDTH = 0.2  # of the thinner part
_LEAST_PART_SOLIDITY = 0.9
_LEAST_PART_SHARE = 0.2  # of the other part's area
_LEAST_PART_ASPECT = 1.9
_MOST_TOUCHING = 300  # in a crowd, pairs are too many to try
_LEAST_JOINT_SHARE_OF_WIDTH = 0.8
_FEWEST_TO_COMPARE = 3
_HEAP_WIDTH_SHARE_OF_LONGEST = 0.68
_HEAP_WIDTH_IN_USUAL_WIDTHS = 3.6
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
    notches = defects.reshape(-1, 4)[np.argsort(defects.reshape(-1, 4)[:, 3])[-2:]]
    depth_px = notches[0, 3] / 256
    if depth_px < _SHALLOWEST_NOTCH_PX:
        return None
    first, second = sorted(notches[:, 2])
    halves = (outline[first : second + 1], np.concatenate([outline[second:], outline[: first + 1]]))
    if any(
        cv2.contourArea(half) <= _LEAST_PART_SOLIDITY * cv2.contourArea(cv2.convexHull(half))
        for half in halves
    ):
        return None
    parts = sorted(filter(None, map(measure, halves)), key=lambda part: part.area_px)
    are_bodies = (
        parts[0].area_px > _LEAST_PART_SHARE * parts[1].area_px
        and depth_px > _LEAST_NOTCH_SHARE_OF_WIDTH * min(part.width_px for part in parts)
        and all(part.length_px > _LEAST_PART_ASPECT * part.width_px for part in parts)
    )
    return parts if are_bodies else None


def with_curls_joined(objects: list[Traced]) -> list[Traced]:
    """Join neighbours that together are one band of even width along a circle."""
    touching = [each for each in objects if each.is_touching]
    if len(touching) > _MOST_TOUCHING:
        return objects
    for one, other in combinations(touching, 2):
        gap_px = abs(complex(one.shape.x_px - other.shape.x_px, one.shape.y_px - other.shape.y_px))
        if 2 * gap_px < one.shape.length_px + other.shape.length_px and (
            curl := _as_one_curl(one.shape, other.shape)
        ):
            surer = max(one, other, key=lambda each: each.candidate.chance)
            rest = [each for each in objects if each is not one and each is not other]
            is_touching = any(_touch(curl, each.shape) for each in rest if each.is_touching)
            return with_curls_joined([*rest, replace(surer, shape=curl, is_touching=is_touching)])
    return objects


def _as_one_curl(one: Specimen, other: Specimen) -> Specimen | None:
    union = _union([one.outline, other.outline])
    span = None if union is None else measure_span(union)
    if span is None or (arc_px := arc_length_px(span.outline, span.angle_rad)) is None:
        return None
    # Two larvae that meet tip to tip have a waist there, so they lose little of their outlines by joining.
    lost_px = sum(cv2.arcLength(each.outline, closed=True) for each in (one, other)) - cv2.arcLength(
        span.outline, closed=True
    )
    return (
        measure(span.outline) if lost_px / 2 > _LEAST_JOINT_SHARE_OF_WIDTH * span.area_px / arc_px else None
    )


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
    return _union([one.outline, other.outline]) is not None


def _union(outlines: list[Outline]) -> Outline | None:
    """Outline shapes as one, closing the seams between them. None unless they all touch."""
    left, top, width, height = cv2.boundingRect(np.concatenate(outlines))
    mask = np.zeros((height + 4, width + 4), np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [outline], 1, offset=(2 - left, 2 - top))
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    parts = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left - 2, top - 2))[0]
    return parts[0][:, 0].astype(np.int32) if len(parts) == 1 else None
