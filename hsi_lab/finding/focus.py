"""Telling a shadow or a stain, whose edge is soft, from a larva that is out of focus."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hsi_lab.finding.ground import Ground
from hsi_lab.finding.mark import Mark
from hsi_lab.finding.shapes import disc, fill, quantile
from hsi_lab.finding.view import View

DEEPEST_SHADOW = 0.42
"""The share of the light that is left in it."""

_MIN_SHARPNESS = 0.45
_MIN_SHARPNESS_IF_LARGE = 0.6
_SMALL_THICKNESS_SHARE_OF_VIEW = 0.05
_THICKEST_LARVA_MM = 6.0
_LARVA_ASPECT = 1.5
_LARVA_SOLIDITY = 0.85
_DEPTH_THAT_SHOWS_FOCUS = 0.4
_BLUR_RANGE = 1.4


class Traced(NamedTuple):
    mark: Mark
    depth: float
    """The darkness of its core, which blur lowers less than it does the mean."""
    is_solid: bool
    """Whether it is too dark or too sharp for a shadow."""


def judge(mark: Mark, depth: float, view: View) -> Traced:
    if not _is_small(mark, view):
        return Traced(mark, depth, _sharpness(mark, depth) >= _MIN_SHARPNESS_IF_LARGE)
    return Traced(mark, depth, is_too_dark_for_shadow(mark) or _sharpness(mark, depth) >= _MIN_SHARPNESS)


def is_too_dark_for_shadow(mark: Mark) -> bool:
    return mark.contrast > 1 - DEEPEST_SHADOW


def without_shadows(traced: Sequence[Traced], view: View, ground: Ground) -> list[Mark]:
    """A lens blurs everything alike, so a soft edge shows a shadow only if darker things are sharper."""
    soft = [one for one in traced if not one.is_solid]
    shadows = {one.mark for one in soft}
    # On a blotchy ground, soft dark things are more of the same.
    if ground.is_even and (doubtful := [one for one in soft if _could_be_larva(one.mark, view)]):
        blurs_px = [_blur_px(one) for one in traced if one.depth > _DEPTH_THAT_SHOWS_FOCUS]
        widest_px = _BLUR_RANGE * quantile(np.array(blurs_px), 0.5) if blurs_px else 0
        shadows -= {one.mark for one in doubtful if _is_deep_and_smooth(one) or _blur_px(one) < widest_px}
    return [one.mark for one in traced if one.mark not in shadows]


def _is_deep_and_smooth(one: Traced) -> bool:
    """As a larva is that lies out of focus among sharp ones, and a ragged smudge is not."""
    return one.depth > 1 - DEEPEST_SHADOW and one.mark.solidity > _LARVA_SOLIDITY


def _is_small(mark: Mark, view: View) -> bool:
    return mark.thickness_px < _SMALL_THICKNESS_SHARE_OF_VIEW * view.side_px


def _could_be_larva(mark: Mark, view: View) -> bool:
    """In a close-up a larva is large, so its size in millimetres or its shape must tell."""
    if _is_small(mark, view):
        return True
    if view.mm_per_px is not None:
        return mark.thickness_px * view.mm_per_px < _THICKEST_LARVA_MM
    return (
        mark.aspect > _LARVA_ASPECT and mark.solidity > _LARVA_SOLIDITY and not view.is_at_edge(mark.outline)
    )


def _sharpness(mark: Mark, depth: float) -> float:
    """The share of its depth that is gained right across its edge."""
    reach_px = _edge_reach_px(mark)
    mask, corner = fill(mark.shape, reach_px)
    steps = cv2.morphologyEx(mark.patch.under(mask, corner), cv2.MORPH_GRADIENT, disc(reach_px))
    x, y = (mark.outline - corner).T
    return quantile(steps[y, x], 0.5) / depth


def _blur_px(one: Traced) -> float:
    """The width of its edge."""
    return 2 * _edge_reach_px(one.mark) / max(_sharpness(one.mark, one.depth), 1e-3)


def _edge_reach_px(mark: Mark) -> int:
    return max(round(mark.thickness_px / 11), 2)
