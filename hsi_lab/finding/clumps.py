"""What is left too large and misshapen for one larva when no cut will part it."""

from hsi_lab.finding.mark import Mark
from hsi_lab.finding.sieve import Typical
from hsi_lab.finding.view import View

_LARGE_LARVA_MM2 = 22.0
_LEAST_AREA_IN_LARVAE = 1.7
_SMOOTH_SOLIDITY = 0.9
_RAGGED_SOLIDITY = 0.8
_BRANCHED_SOLIDITY = 0.62
_STUBBIEST_LARVA = 2.5
_SHOWN_SHARE = 0.9
"""Larvae in a heap hide a part of each other."""


def count_in(mark: Mark, view: View, typical: Typical) -> int:
    """1 for a single specimen, however large; else an estimate from the area."""
    larvae = mark.area_px / _larva_area_px(view, typical)
    branched = larvae > _LEAST_AREA_IN_LARVAE and mark.solidity < _BRANCHED_SOLIDITY
    return max(round(larvae / _SHOWN_SHARE), 2) if branched or is_heap(mark, view, typical) else 1


def is_heap(mark: Mark, view: View, typical: Typical) -> bool:
    """Large, stubby and lumpy."""
    return (
        mark.area_px > _LEAST_AREA_IN_LARVAE * _larva_area_px(view, typical)
        and mark.slenderness < _STUBBIEST_LARVA
        and mark.solidity < _SMOOTH_SOLIDITY
    )


def is_misshapen(mark: Mark, typical: Typical) -> bool:
    """Whether a piece cut from a heap is unlike a single specimen."""
    return mark.solidity < _RAGGED_SOLIDITY or (mark.slenderness < _STUBBIEST_LARVA and not typical.is_round)


def _larva_area_px(view: View, typical: Typical) -> float:
    if view.mm_per_px is not None and typical.slenderness < _STUBBIEST_LARVA and not typical.is_round:
        # A heap that lies alone is itself the typical mark.
        return min(typical.area_px, _LARGE_LARVA_MM2 / view.mm_per_px**2)
    return typical.area_px
