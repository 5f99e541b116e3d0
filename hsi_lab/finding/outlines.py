"""Tracing a candidate's outline at the frame's full resolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from acquisition.cube import Floats
from classifiers.finder.maps import CELL_PX
from hsi_lab.finding.grouping import Candidate
from hsi_lab.finding.look import Look
from hsi_lab.finding.specimen import Outline, Specimen, measure
from hsi_lab.finding.view import DARK_LEVEL, View

_MOST_PX = 500  # along a patch's side; a larger one is traced on every second or third pixel
_COLOUR_WEIGHT = 0.92  # under 1, so that colour alone can neither add a shadow nor cut out a pale band
_ROUGH_GROUND = (0.15, 0.5)  # as shares of the contrast: from where the colours count less, to not at all
_CORE_COVER = 0.7
_LEAST_PEAK_COVER = 0.3
_TOUCHING_COVER = 0.25
_MOST_COVER_OF_GROUND = 0.05
_WIDEST_GAP_SHARE = 0.8  # of the root of the smaller part's area
_LEAST_PART_SHARE = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class Traced:
    """A candidate, outlined and measured in the frame's pixels."""

    candidate: Candidate
    shape: Specimen
    is_touching: bool
    is_cut: bool
    """By the frame's edge."""
    ground_level: float
    """The brightness around it, as a share of white."""
    tone: Floats
    """Its brightness in each band, as a share of its ground's."""
    is_solid: bool
    """Whether it was seen in one piece, with nothing pale across it."""
    heaped: int = 0
    """The estimated number of specimens, if it is a heap."""

    def with_chance(self, chance: float) -> "Traced":
        return replace(self, candidate=replace(self.candidate, chance=chance))


def trace(candidate: Candidate, look: Look, view: View) -> Traced | None:
    """Outline a candidate where its colour is halfway to the ground's, close to where the network put it.

    The result is None if nothing is left of it.
    """
    cells_per_x, cells_per_y = (look.zooms / CELL_PX).tolist()
    start_x, start_y = (candidate.corner_px / look.zooms).tolist()
    _, rows, columns = candidate.cover.shape
    left, top = int(max(start_x, 0)), int(max(start_y, 0))
    right, bottom = math.ceil(start_x + columns / cells_per_x), math.ceil(start_y + rows / cells_per_y)
    step = math.ceil(max(right - left, bottom - top) / _MOST_PX)
    patch = np.ascontiguousarray(view.planes[:, top:bottom:step, left:right:step])
    if not patch.size:
        return None
    to_cells = np.array(
        [
            (step * cells_per_x, 0, (left + 0.5 - start_x) * cells_per_x - 0.5),
            (0, step * cells_per_y, (top + 0.5 - start_y) * cells_per_y - 0.5),
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    own, others = (
        cv2.warpAffine(cells, to_cells, patch.shape[:0:-1], None, flags, cv2.BORDER_REPLICATE)
        for cells in candidate.cover
    )
    cover, peak = own + others, float(own.max())
    is_ground = cover < _MOST_COVER_OF_GROUND
    ground_colour, colour = _mean_colour(patch, is_ground), _mean_colour(patch, own > _CORE_COVER * peak)
    cover /= max(peak, _LEAST_PEAK_COVER)
    inside = _refined(patch, cover, is_ground, ground_colour, colour) & (own > others)
    parts = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not parts:
        return None
    outline = _bridged([part[:, 0] for part in parts])
    is_touching = bool(others[outline[:, 1], outline[:, 0]].max() > _TOUCHING_COVER)
    outline = outline * step + np.add(view.corner_px, (left, top), dtype=np.int32)
    x, y, width, height = cv2.boundingRect(outline)
    is_cut = 0 in (x, y) or y + height + step > view.frame_shape[0] or x + width + step > view.frame_shape[1]
    if (shape := measure(outline)) is None:
        return None
    ground_level = max(float(ground_colour.max()), 0) / view.white
    tone = (colour + DARK_LEVEL * view.white) / (np.abs(ground_colour) + DARK_LEVEL * view.white)
    return Traced(candidate, shape, is_touching, is_cut, ground_level, tone, is_solid=len(parts) == 1)


def _mean_colour(patch: Floats, mask: np.ndarray) -> Floats:
    totals = patch.reshape(len(patch), -1) @ mask.ravel().astype(np.float32)
    return totals / np.float32(np.count_nonzero(mask) or 1)


def _refined(
    patch: Floats, cover: np.ndarray, is_ground: np.ndarray, ground_colour: Floats, colour: Floats
) -> np.ndarray:
    """Mark the object's pixels, by the network's cover and by their colour."""
    contrast = colour - ground_colour
    if not (squared := float(contrast @ contrast)) or not is_ground.any():
        return cover > 0.5
    likeness = (contrast / squared @ patch.reshape(len(patch), -1)).reshape(cover.shape)
    likeness -= float(contrast @ ground_colour) / squared
    of_ground = likeness[is_ground]  # whose mean is 0
    roughness = math.sqrt(of_ground @ of_ground / len(of_ground))
    smooth, rough = _ROUGH_GROUND
    trust = min(max((rough - roughness) / (rough - smooth), 0), 1)
    weight = _COLOUR_WEIGHT * trust
    # The square root gives a thin tip, which covers little of a cell, the chance to be kept by its colour.
    return np.asarray(cover ** (1 - 0.5 * trust) + weight * likeness.clip(0, 1) > 0.5 * (1 + weight))


def _bridged(parts: Sequence[Outline]) -> Outline:
    """Outline the large parts of one object as one, bridging whatever lies across it."""
    if len(parts) == 1:
        return parts[0]
    largest, *rest = sorted(parts, key=cv2.contourArea, reverse=True)
    rest = [part for part in rest if cv2.contourArea(part) > _LEAST_PART_SHARE * cv2.contourArea(largest)]
    if not rest:
        return largest
    left, top, width, height = cv2.boundingRect(np.concatenate([largest, *rest]))
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [largest, *rest], 1, offset=(-left, -top))
    for part in rest:
        gaps = np.square(largest[:, None] - part).sum(axis=2)
        near, far = np.unravel_index(gaps.argmin(), gaps.shape)
        if gaps[near, far] < _WIDEST_GAP_SHARE**2 * cv2.contourArea(part):
            cv2.line(mask, (largest[near] - (left, top)).tolist(), (part[far] - (left, top)).tolist(), 1, 3)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left, top))[0]
    return max(outlines, key=cv2.contourArea)[:, 0].astype(np.int32)
