"""Outlining whatever is darker than the paper: roughly in a reduced frame, then exactly around each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from acquisition.cube import Floats
from hsi_lab.finding.ground import Ground
from hsi_lab.finding.specimen import Specimen, measure

_SEARCH_SIDE_PX = 500
_DARKER_THAN_PAPER = 0.75
_PALEST_BODY = 0.62
_LEG_SHARE_OF_BODY = 0.14


@dataclass(frozen=True, slots=True)
class Blob:
    """A dark object that may be a larva."""

    specimen: Specimen
    thickness_px: float
    """The diameter of the largest circle inside it."""


def find_blobs(planes: Floats, ground: Ground, shortest_px: float) -> list[Blob]:
    """Every dark object on the tray that is at least `shortest_px` long."""
    rows, columns = planes.shape[1:]
    step = max(min(round(math.sqrt(rows * columns) / _SEARCH_SIDE_PX), int(shortest_px / 5)), 1)
    size = (columns // step, rows // step)
    dark = np.zeros(size[::-1], np.uint8)
    for plane, level in zip(planes, ground.levels, strict=True):
        reduced = cv2.resize(plane[: size[1] * step, : size[0] * step], size)
        limit = cv2.resize(_DARKER_THAN_PAPER * level * ground.tray, size)
        dark |= cv2.compare(reduced, limit, cv2.CMP_LT)
    # Not RETR_EXTERNAL: a tray's rim can ring the whole frame. Holes wind the other way and are skipped.
    contours, _ = cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    inside = cv2.erode(ground.tray, np.ones((3, 3), np.uint8))
    to_cell = np.array(inside.shape[::-1]) / size
    blobs: list[Blob] = []
    for contour in contours:
        box = cv2.boundingRect(contour)
        if (math.hypot(*box[2:]) + 1) * step < shortest_px or cv2.contourArea(contour, oriented=True) >= 0:
            continue
        cell_x, cell_y = (contour[:, 0] * to_cell).astype(int).T
        if inside[cell_y, cell_x].all():
            level = ground.levels[:, cell_y, cell_x].max(axis=1)
            blobs.extend(_refine(planes, level, contour * step + step // 2, step))
    return [blob for blob in blobs if blob.specimen.length_px >= shortest_px]


def _refine(planes: Floats, paper: Floats, rough: np.ndarray, step: int) -> Iterator[Blob]:
    """Outline at half the object's own contrast, which leaves its shadow out, and strip any legs."""
    rows, columns = planes.shape[1:]
    x, y, width, height = cv2.boundingRect(rough)
    pad = 2 * step + 1
    left, top = max(x - pad, 0), max(y - pad, 0)
    patch = (planes[:, top : y + height + pad, left : x + width + pad] / paper[:, None, None]).min(axis=0)
    region = np.zeros(patch.shape, np.uint8)
    cv2.drawContours(region, [rough], 0, 1, cv2.FILLED, offset=(-left, -top))
    values = patch[region > 0]
    body = float(np.partition(values, values.size // 3)[values.size // 3])
    if body > _PALEST_BODY:
        return
    cv2.drawContours(region, [rough], 0, 1, 2 * step + 1, offset=(-left, -top))
    mask = region & (patch < min((1 + body) / 2, _DARKER_THAN_PAPER))
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    if leg_px := int(_LEG_SHARE_OF_BODY * depth.max()):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * leg_px + 1, 2 * leg_px + 1))
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc)
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]:
        if (specimen := measure(contour[:, 0].astype(np.int32))) is None:
            continue
        x, y, width, height = cv2.boundingRect(contour)
        if x == 0 or y == 0 or x + width == columns or y + height == rows:
            specimen = replace(specimen, flags=("edge",))
        yield Blob(specimen, 2 * float(depth[y - top : y - top + height, x - left : x - left + width].max()))
