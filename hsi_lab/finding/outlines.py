"""Tracing a candidate's outline at the frame's full resolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import Floats
from classifiers.finder.maps import CELL_PX
from hsi_lab.finding.grouping import Candidate
from hsi_lab.finding.look import Look
from hsi_lab.finding.specimen import Outline, Specimen, measure
from hsi_lab.finding.view import View

_MOST_PX = 500  # along a patch's side; a larger one is traced on every second or third pixel
_COLOUR_WEIGHT = 0.92  # under 1, so that colour alone can neither add a shadow nor cut out a pale band
_ROUGH_GROUND = (0.15, 0.5)  # as shares of the contrast: from where the colours count less, to not at all
_CORE_COVER = 0.7
_DARK_LEVEL = 0.03  # of white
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


def trace(candidate: Candidate, look: Look, view: View) -> Traced | None:
    """Outline a candidate where its colour is halfway to the ground's, close to where the network put it.

    The result is None if nothing is left of it.
    """
    cell_px = CELL_PX / look.zooms
    start_px = candidate.corner_px / look.zooms
    left, top = start_px.clip(0).astype(int).tolist()
    right, bottom = np.ceil(start_px + cell_px * candidate.cover.shape[1::-1]).astype(int).tolist()
    step = math.ceil(max(right - left, bottom - top) / _MOST_PX)
    patch = view.planes[:, top:bottom:step, left:right:step]
    if not patch.size:
        return None
    to_cells = np.column_stack(
        [np.diag(step / cell_px), (np.array([left, top]) + 0.5 - start_px) / cell_px - 0.5]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    own, others = cv2.split(
        cv2.warpAffine(candidate.cover, to_cells, patch.shape[:0:-1], None, flags, cv2.BORDER_REPLICATE)
    )
    cover = own + others
    is_ground = cover < _MOST_COVER_OF_GROUND
    ground_colour = _mean_colour(patch, is_ground)
    colour = _mean_colour(patch, own > _CORE_COVER * own.max())
    inside = (_refined(patch, own, cover, is_ground, ground_colour, colour) > 0) & (own > others)
    parts = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not parts:
        return None
    outline = _bridged([part[:, 0].astype(np.int32) for part in parts])
    is_touching = bool((others[outline[:, 1], outline[:, 0]] > 0.25).any())
    outline = (outline * step + (left, top) + view.corner_px).astype(np.int32)
    is_cut = outline.min() == 0 or bool((outline.max(axis=0)[::-1] + step >= view.frame_shape).any())
    if (shape := measure(outline)) is None:
        return None
    ground_level = max(float(ground_colour.max()), 0) / view.white
    tone = (colour + _DARK_LEVEL * view.white) / (np.abs(ground_colour) + _DARK_LEVEL * view.white)
    return Traced(candidate, shape, is_touching, is_cut, ground_level, tone, is_solid=len(parts) == 1)


def _mean_colour(patch: Floats, mask: np.ndarray) -> Floats:
    return np.array([cv2.mean(plane, mask.view(np.uint8))[0] for plane in patch], np.float32)


def _refined(
    patch: Floats,
    own: np.ndarray,
    cover: np.ndarray,
    is_ground: np.ndarray,
    ground_colour: Floats,
    colour: Floats,
) -> np.ndarray:
    """Score each pixel, above 0 for the object's, by the network's cover and by its colour."""
    cover = cover / max(float(own.max()), 0.3)
    if not is_ground.any():
        return np.asarray(cover - 0.5)
    contrast = colour - ground_colour
    if not (squared := float(contrast @ contrast)):
        return np.asarray(cover - 0.5)
    likeness = np.einsum("b,brc->rc", contrast / squared, patch) - float(contrast @ ground_colour) / squared
    roughness = cv2.meanStdDev(likeness, mask=is_ground.view(np.uint8))[1].item()
    trust = float(np.interp(roughness, _ROUGH_GROUND, (1, 0)))
    # The square root gives a thin tip, which covers little of a cell, the chance to be kept by its colour.
    return np.asarray(cover ** (1 - 0.5 * trust) - 0.5 + _COLOUR_WEIGHT * trust * (likeness.clip(0, 1) - 0.5))


def _bridged(parts: Sequence[Outline]) -> Outline:
    """Outline the large parts of one object as one, bridging whatever lies across it."""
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
