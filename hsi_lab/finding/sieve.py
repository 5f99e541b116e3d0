"""Telling larvae from frass, hairs and folds: in millimetres if the scale is known, else by comparison."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hsi_lab.finding.mark import Mark
from hsi_lab.finding.view import View

# Frass is short and stubby, and a larva as short is slim. So the sieve judges "reach", which is length
# times aspect: 2 mm for a large pellet, 6 mm for an S1.
_ASPECT_CAP = 3.0
_MIN_REACH_MM = 3.8
_MIN_REACH_SHARE_OF_VIEW = 0.024
_MIN_REACH_PX = 18
_MIN_LENGTH_MM = 1.7
_MIN_THICKNESS_MM = 0.45
_THICKEST_FRASS_MM = 1.2
_BOLDEST_STROKE_MM = 0.85
_S1_SLENDERNESS = 5.2
_S1_SOLIDITY = 0.8
_S1_FILL = 0.84
_LINE_SLENDERNESS = 11
_FOLD_SLENDERNESS = 6.3
_ROUND_SOLIDITY = 0.88
_SCRIBBLE_SOLIDITY = 0.72
_CROOKED_SOLIDITY = 0.67
_PELLET_STROKE_LENGTH = 2.2
_ROUND_SLENDERNESS = 2.4
_MANY = 12
_SINGLE_STROKE_LENGTH = 5.5

# Shares of the typical specimen's.
_MIN_REACH = 0.17
_MIN_THICKNESS = 0.27
_THIN = 0.5
_MIN_CONTRAST = 0.3
_SHADOWY = 0.55
_FAINT = 0.7
_BROAD = 1.5
_ALIKE = 0.7
_SMALL_AREA = 0.3
_LARGE_AREA = 3


class Typical(NamedTuple):
    """The usual single specimen on a tray."""

    length_px: float
    thickness_px: float
    area_px: float
    reach_px: float
    contrast: float
    slenderness: float
    solidity: float
    is_common: bool
    """Whether it is drawn from so many marks that anything like it is a specimen too."""

    @property
    def is_round(self) -> bool:
        """As seeds are, and larvae are not."""
        return self.slenderness < _ROUND_SLENDERNESS and self.solidity > _ROUND_SOLIDITY

    def vouches_for(self, mark: Mark) -> bool:
        """Whether a mark is of the size and build of many others, and so is neither a speck nor a part."""
        ratios = mark.area_px / self.area_px, mark.slenderness / self.slenderness
        return self.is_common and all(_ALIKE < ratio < 1 / _ALIKE for ratio in ratios)


def typical_of(marks: Sequence[Mark], view: View) -> Typical | None:
    """Medians over the marks that could be one larva; None if no mark is large enough."""
    sized = [mark for mark in marks if is_large_enough(mark, view) and mark.slenderness < _LINE_SLENDERNESS]
    if not (singles := [mark for mark in sized if mark.stroke_length < _SINGLE_STROKE_LENGTH] or sized):
        return None
    sizes = np.array(
        [
            (
                mark.length_px,
                mark.thickness_px,
                mark.area_px,
                _reach_px(mark),
                mark.contrast,
                mark.slenderness,
                mark.solidity,
            )
            for mark in singles
        ]
    )
    # Weighted by thickness, so that specks and print do not decide; and capped, so that a card does not.
    weights = sizes[:, 1] ** 2
    weights = np.minimum(weights, max(np.sort(weights)[-4:][0], weights.max() / 8))
    middle = (weights[sizes.argsort(axis=0)].cumsum(axis=0) >= weights.sum() / 2).argmax(axis=0)
    length, thickness, area, reach, contrast, slenderness, solidity = np.sort(sizes, axis=0)[
        middle, range(len(middle))
    ].tolist()
    return Typical(length, thickness, area, reach, contrast, slenderness, solidity, len(singles) >= _MANY)


def shortest_larva_px(view: View) -> float:
    """Nothing shorter can pass the sieve."""
    if view.mm_per_px is None:
        return _least_reach_px(view) / _ASPECT_CAP
    return max(_MIN_LENGTH_MM / view.mm_per_px, 4)


def is_large_enough(mark: Mark, view: View) -> bool:
    """Whether a mark would count if it lay alone on the tray."""
    return (
        mark.length_px >= shortest_larva_px(view)
        and _reach_px(mark) >= _least_reach_px(view)
        and (view.mm_per_px is None or mark.thickness_px * view.mm_per_px >= _MIN_THICKNESS_MM)
    )


def is_bulkier_than_frass(mark: Mark, view: View, typical: Typical) -> bool:
    """Whether a mark, however stubby, is too large for a pellet."""
    if view.mm_per_px is None:
        return mark.thickness_px > _THIN * typical.thickness_px
    return (
        mark.length_px >= shortest_larva_px(view) and mark.thickness_px * view.mm_per_px > _THICKEST_FRASS_MM
    )


def is_specimen(mark: Mark, view: View, typical: Typical) -> bool:
    """Whether a mark counts beside the typical specimen."""
    at_edge, thin = view.is_at_edge(mark.outline), mark.thickness_px < _THIN * typical.thickness_px
    if view.mm_per_px is None:
        excused = typical.vouches_for(mark)
    else:  # the frame's edge can leave a stub of a larva
        excused = at_edge and is_bulkier_than_frass(mark, view, typical)
    if not (excused or is_large_enough(mark, view)) or mark.slenderness > _LINE_SLENDERNESS:
        return False
    if thin and mark.stroke_length > _SINGLE_STROKE_LENGTH and mark.solidity < _SCRIBBLE_SOLIDITY:
        return False
    if view.mm_per_px is not None and (
        _is_stroke(mark, view.mm_per_px) or _is_pellet_on_a_fold(mark, view.mm_per_px)
    ):
        return False
    # A pale larva is as faint as a fold, a rim or a grey label, so it must look ordinary in all else.
    odd = (
        at_edge
        or (mark.touching and (thin or mark.area_px < _SMALL_AREA * typical.area_px))
        or mark.slenderness > _FOLD_SLENDERNESS
        or mark.area_px > _LARGE_AREA * typical.area_px
    )
    # A patch of shadow on a grey ruler is broad, or was cut from something that is.
    broad = mark.touching or mark.thickness_px > _BROAD * typical.thickness_px
    if mark.contrast < (_FAINT if odd else _SHADOWY if broad else _MIN_CONTRAST) * typical.contrast:
        return False
    return view.mm_per_px is not None or (
        _reach_px(mark) > _MIN_REACH * typical.reach_px
        and mark.thickness_px > (_THIN if at_edge else _MIN_THICKNESS) * typical.thickness_px
    )


def _is_stroke(mark: Mark, mm_per_px: float) -> bool:
    """An S1 is as fine as a stray tick or letter, but it tapers, and is neither long nor crooked."""
    return mark.thickness_px * mm_per_px < _BOLDEST_STROKE_MM and (
        mark.slenderness > _S1_SLENDERNESS or mark.solidity < _S1_SOLIDITY or mark.rectangle_fill > _S1_FILL
    )


def _is_pellet_on_a_fold(mark: Mark, mm_per_px: float) -> bool:
    """The fold lends it length, but hardly any area."""
    return (
        mark.thickness_px * mm_per_px < _THICKEST_FRASS_MM
        and mark.solidity < _CROOKED_SOLIDITY
        and mark.stroke_length < _PELLET_STROKE_LENGTH
    )


def _reach_px(mark: Mark) -> float:
    return mark.length_px * min(mark.aspect, _ASPECT_CAP)


def _least_reach_px(view: View) -> float:
    if view.mm_per_px is None:
        return max(_MIN_REACH_SHARE_OF_VIEW * view.side_px, _MIN_REACH_PX)
    return _MIN_REACH_MM / view.mm_per_px
