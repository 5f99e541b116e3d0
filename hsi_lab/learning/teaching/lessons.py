"""Turn marked pictures into labelled ones, at the size that the network works at."""

import math
from collections.abc import Sequence
from statistics import geometric_mean, median

import cv2
import numpy as np

from acquisition.scenes.labels import Content, LabelledPicture
from classifiers.finder.card import TaughtSize
from hsi_lab.finding.clicks import specimen_at
from hsi_lab.finding.view import View, as_rgb
from hsi_lab.learning.teaching.marks import Box, Mark, MarkedPicture
from hsi_lab.pipeline.detect import planes_for_finder

_WORKING_PX = 16.0
_FRACTION_BITS = 3
_ELLIPSE_SHARE_OF_BOX = 0.8
_LEAST_SPAN_SHARE_OF_BOX = 0.75
_LEAST_SHARE_CUT_CLEANLY = 0.8
_POINTS_MEASURED = 12
_USUAL_SIZE_SHARE_OF_PICTURE = 0.012
_GROUND, _UNKNOWN, _FIRST_SPECIMEN = 0, 1, 2


def taught_size(pictures: Sequence[MarkedPicture], bands_nm: Sequence[float]) -> TaughtSize:
    """Measure the usual specimen, as the square root of its area."""
    sizes = [
        (size_px, picture)
        for picture in pictures
        for mark in picture.covered_marks
        if (size_px := _size_px(mark))
    ]
    sizes = sizes or _sizes_at_points(pictures, bands_nm)
    sizes_mm = [size_px * picture.mm_per_px for size_px, picture in sizes if picture.mm_per_px]
    picture_px = geometric_mean(math.sqrt(math.prod(picture.shape_px)) for picture in pictures)
    return TaughtSize(
        specimen_px=median(size_px for size_px, _ in sizes)
        if sizes
        else _USUAL_SIZE_SHARE_OF_PICTURE * picture_px,
        specimen_mm=median(sizes_mm) if 2 * len(sizes_mm) > len(sizes) else None,
        picture_px=picture_px,
        working_px=_WORKING_PX,
    )


def lesson_of(marked: MarkedPicture, size: TaughtSize, bands_nm: Sequence[float]) -> LabelledPicture:
    """Resize a picture as the taught finder will, and paint each mark as an object."""
    view = View(planes_for_finder(marked.open(), bands_nm))
    picture = as_rgb(view.picture(size.zoom_for(marked.mm_per_px)))
    zooms = np.divide(picture.shape[:2], view.shape)[::-1]
    objects = np.full(picture.shape[:2], _UNKNOWN, np.uint16)
    for boxes, number in ((marked.regions, _GROUND), (marked.unclear, _UNKNOWN)):
        for box in boxes:
            objects[_window(box, zooms)] = number
    is_known = objects == _GROUND
    marks = sorted(marked.marks, key=_size_px, reverse=True)  # a small one may lie on a large one
    windows = {index: _window(mark.box_px, zooms) for index, mark in enumerate(marks) if mark.kind == "box"}
    cuts = {
        index: cut
        for index, window in windows.items()
        if (cut := _cut_from_ground(picture, window)) is not None
    }
    # Outlines of two sorts would blur what is learnt, so either all of a picture's boxes are cut or none.
    if len(cuts) < _LEAST_SHARE_CUT_CLEANLY * len(windows):
        cuts = {}
    for index, mark in enumerate(marks):
        if index in cuts:
            objects[windows[index]][cuts[index]] = _FIRST_SPECIMEN + index
        else:
            corners = (_polygon_px(mark, zooms, size.working_px) - 0.5) * 2**_FRACTION_BITS
            cv2.fillPoly(
                objects, [np.rint(corners).astype(np.int32)], _FIRST_SPECIMEN + index, shift=_FRACTION_BITS
            )
    objects[~is_known] = _UNKNOWN
    contents = [Content.GROUND, Content.UNKNOWN, *[Content.SPECIMEN] * len(marks)]
    return LabelledPicture(picture, objects, np.array(contents, np.uint8))


def _size_px(mark: Mark) -> float:
    """Give the square root of the area that a mark stands for; 0 for a point."""
    return math.sqrt(cv2.contourArea(_polygon_px(mark, np.ones(2), 0).astype(np.float32)))


def _polygon_px(mark: Mark, zooms: np.ndarray, point_size_px: float) -> np.ndarray:
    """Give a mark's outline in a resized picture: an ellipse for a box, and a disc for a point."""
    if mark.kind == "outline":
        return np.asarray(mark.points_px * zooms)
    radii_px = np.ptp(mark.points_px, axis=0) * zooms * _ELLIPSE_SHARE_OF_BOX / 2
    if mark.kind == "point":
        radii_px += _ELLIPSE_SHARE_OF_BOX * point_size_px / 2
    turns_rad = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    return np.asarray(
        mark.centre_px * zooms + radii_px * np.column_stack([np.cos(turns_rad), np.sin(turns_rad)])
    )


def _sizes_at_points(
    pictures: Sequence[MarkedPicture], bands_nm: Sequence[float]
) -> list[tuple[float, MarkedPicture]]:
    """Outline what lies at a few of the points, since a point does not say how large its specimen is."""
    sizes = []
    for picture in sorted(pictures, key=lambda each: -len(each.marks))[:3]:
        planes = planes_for_finder(picture.open(), bands_nm)
        for mark in picture.marks[:: max(len(picture.marks) // _POINTS_MEASURED, 1)]:
            if specimen := specimen_at(planes, *(mark.centre_px - 0.5)):
                sizes.append((math.sqrt(specimen.area_px), picture))
    return sizes


def _window(box: Box, zooms: np.ndarray) -> tuple[slice, slice]:
    (left, top), (right, bottom) = np.rint(np.reshape(box, (2, 2)) * zooms).clip(0).astype(int).tolist()
    return np.s_[top:bottom, left:right]


def _cut_from_ground(picture: np.ndarray, window: tuple[slice, slice]) -> np.ndarray | None:
    """Part a box's specimen from the ground by its colour. None unless that gives one piece that spans it."""
    rows, columns = window
    around = picture[max(rows.start - 2, 0) : rows.stop + 2, max(columns.start - 2, 0) : columns.stop + 2]
    inside = picture[window]
    if min(inside.shape[:2]) < 4:
        return None
    border = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
    ground = np.median(border, axis=0)
    distances = np.abs(inside - ground).max(axis=2).astype(np.uint8)
    level, mask = cv2.threshold(distances, 0, 1, cv2.THRESH_OTSU)
    count, pieces, boxes, _ = cv2.connectedComponentsWithStats(mask)
    if count < 2 or np.mean(np.abs(border - ground).max(axis=1) > level) > 0.1:
        return None
    largest = 1 + boxes[1:, cv2.CC_STAT_AREA].argmax()
    spans = boxes[largest, [cv2.CC_STAT_HEIGHT, cv2.CC_STAT_WIDTH]] / mask.shape
    return pieces == largest if spans.min() >= _LEAST_SPAN_SHARE_OF_BOX else None
