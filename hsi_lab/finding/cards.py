"""Recognising colour cards, by their straight sides and right angles."""

from collections.abc import Sequence
from statistics import median

import cv2
import numpy as np

from hsi_lab.finding.mark import Mark
from hsi_lab.finding.neighbours import close_pairs, groups_of, hull_of, outside_px
from hsi_lab.finding.shapes import rectangle_around
from hsi_lab.finding.sieve import Typical
from hsi_lab.finding.view import View

_RECTANGLE_FILL = 0.88
_LONG_CARD_FILL = 0.8
_RAGGED_CARD_FILL = 0.58
_TAPERING_FILL = 0.74
_TAPERING_SOLIDITY = 0.8
_CHIP_ASPECT = 1.7
_LONG_CARD_ASPECT = 2.2
_THINNEST_CHIP_PX = 10
_FEWEST_CHIPS = 3
_CARD_AREA_IN_TYPICALS = 3
_LONE_CHIP_AREA_IN_TYPICALS = 1.5
_LONE_CHIP_SHARE_OF_VIEW = 0.003
_NARROWEST_CARD_MM = 7.0
_CARD_WIDTH_IN_THICKNESSES = 2.5
_MIN_STRAIGHT_SHARE_EACH_WAY = 0.1
_PARALLEL_COSINE = 0.93


def without_cards(marks: Sequence[Mark], view: View, typical: Typical) -> list[Mark]:
    """Drop each card and all that lies in it.

    Pale chips look like paper, so the chips beyond them seem to lie beside a card that has no frame.
    """
    areas = []
    for card in (mark for mark in marks if _is_card(mark, view, typical)):
        framed = card.rectangle_fill > _RECTANGLE_FILL
        areas.append((hull_of([card]), 0 if framed else rectangle_around(card.outline)[0]))
    chips = [mark for mark in marks if _is_chip(mark)]
    for group in groups_of(close_pairs(chips, [chip.thickness_px for chip in chips])):
        if len(grid := [chips[index] for index in group]) >= _FEWEST_CHIPS:
            areas.append((hull_of(grid), median(chip.thickness_px for chip in grid)))
    return [
        mark
        for mark in marks
        if all(outside_px(hull, mark) > (0 if _tapers(mark) else margin_px) for hull, margin_px in areas)
    ]


def _tapers(mark: Mark) -> bool:
    """As a larva beside a card does, and neither a chip nor a row of them."""
    return (
        mark.aspect > _LONG_CARD_ASPECT
        and mark.rectangle_fill < _TAPERING_FILL
        and mark.solidity > _TAPERING_SOLIDITY
    )


def _is_chip(mark: Mark) -> bool:
    return (
        mark.aspect < _CHIP_ASPECT
        and mark.thickness_px > _THINNEST_CHIP_PX
        and mark.rectangle_fill > _RECTANGLE_FILL
    )


def _is_card(mark: Mark, view: View, typical: Typical) -> bool:
    # On a tray with nothing else, a card is itself the typical mark.
    large_px = min(_LONE_CHIP_AREA_IN_TYPICALS * typical.area_px, _LONE_CHIP_SHARE_OF_VIEW * view.side_px**2)
    if mark.specimen.area_px > large_px and _is_chip(mark):
        return _has_square_sides(mark, shortest_px=mark.specimen.width_px / 4)
    return (
        mark.specimen.area_px > _CARD_AREA_IN_TYPICALS * typical.area_px
        and mark.specimen.width_px > _CARD_WIDTH_IN_THICKNESSES * typical.thickness_px
        and (view.mm_per_px is None or mark.specimen.width_px * view.mm_per_px > _NARROWEST_CARD_MM)
        and mark.rectangle_fill > (_LONG_CARD_FILL if mark.aspect > _LONG_CARD_ASPECT else _RAGGED_CARD_FILL)
        and _has_square_sides(mark, shortest_px=0.7 * typical.thickness_px)
    )


def _has_square_sides(mark: Mark, shortest_px: float) -> bool:
    """Whether its outline runs straight in two directions at right angles. A raft of larvae has only one."""
    tolerance_px = max(1.4, mark.specimen.width_px / 40)
    corners = cv2.approxPolyDP(mark.outline, tolerance_px, closed=True)[:, 0] @ (1, 1j)
    sides = corners - np.roll(corners, 1)
    long = sides[np.abs(sides) >= shortest_px]
    main_rad = np.angle((np.abs(long) * np.exp(4j * np.angle(long))).sum()) / 4
    agreement = np.cos(2 * (np.angle(long) - main_rad))
    straight_px = min(np.abs(long[way * agreement > _PARALLEL_COSINE]).sum() for way in (1, -1))
    # The short sides of a long card are little of its outline, so they are held against its width.
    return bool(straight_px > _MIN_STRAIGHT_SHARE_EACH_WAY * np.abs(sides).sum() / max(mark.aspect / 2, 1))
