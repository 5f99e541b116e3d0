"""Recognising scraps of the bench that were too narrow to be left out of the tray."""

from collections.abc import Sequence

import numpy as np

from hsi_lab.finding.ground import Ground
from hsi_lab.finding.mark import Mark
from hsi_lab.finding.sieve import Typical
from hsi_lab.finding.view import View

_POCKET_THICKNESS_IN_TYPICALS = 1.7
_POCKET_SOLIDITY = 0.8
_STRIP_ASPECT = 2.5
_STRIP_FILL = 0.7
_LONE_STRIP_FILL = 0.82
_LONE_STRIP_ASPECT = 5.5


def without_bench(marks: Sequence[Mark], view: View, ground: Ground, typical: Typical) -> list[Mark]:
    if ground.tray.all():
        return list(marks)
    return [
        mark
        for mark in marks
        if not (_is_pocket(mark, view, ground, typical) or _is_strip(mark, view, ground, typical))
    ]


def _is_pocket(mark: Mark, view: View, ground: Ground, typical: Typical) -> bool:
    """Between the tray and something pale beside it: thick, hollow-sided and at the border."""
    return (
        mark.thickness_px > _POCKET_THICKNESS_IN_TYPICALS * typical.thickness_px
        and mark.solidity < _POCKET_SOLIDITY
        and ground.share_near_border(view, mark.outline, mark.thickness_px) > 0
    )


def _is_strip(mark: Mark, view: View, ground: Ground, typical: Typical) -> bool:
    """Between the tray and the frame's edge: straight, and narrower than a specimen."""
    rows, columns = view.planes.shape[1:]
    depths_px = np.concatenate([mark.outline.max(axis=0), (columns, rows) - mark.outline.min(axis=0)])
    return (
        bool(depths_px.min() < typical.thickness_px)
        and mark.aspect > _STRIP_ASPECT
        and mark.rectangle_fill > _STRIP_FILL
        # A larva that the edge cuts lengthwise is as straight, but it tapers and lies clear of the bench.
        and (
            mark.rectangle_fill > _LONE_STRIP_FILL
            or mark.aspect > _LONE_STRIP_ASPECT
            or ground.share_near_border(view, mark.outline, typical.thickness_px) > 0
        )
    )
