"""What is left too large and misshapen for one larva when no cut will part it."""

from hsi_lab.finding.mark import Mark
from hsi_lab.finding.sieve import Typical
from hsi_lab.finding.view import View

_LARGE_LARVA_MM2 = 22.0
_LEAST_AREA_IN_LARVAE = 1.7
_SMOOTH_SOLIDITY = 0.9
_BRANCHED_SOLIDITY = 0.62
_STUBBIEST_LARVA = 2.5
_SHOWN_SHARE = 0.9
"""Larvae in a heap hide a part of each other."""


def count_in(mark: Mark, view: View, typical: Typical) -> int:
    """1 for a single specimen, however large; else an estimate from the area."""
    larva_px = typical.area_px
    if view.mm_per_px is not None and typical.is_round:
        # A heap that lies alone is itself the typical mark.
        larva_px = min(larva_px, _LARGE_LARVA_MM2 / view.mm_per_px**2)
    if mark.area_px < _LEAST_AREA_IN_LARVAE * larva_px:
        return 1
    stubby = mark.slenderness < _STUBBIEST_LARVA
    if mark.solidity > (_SMOOTH_SOLIDITY if stubby else _BRANCHED_SOLIDITY):
        return 1
    return max(round(mark.area_px / (_SHOWN_SHARE * larva_px)), 2)
