"""Parting specimens that touch."""

import math
from collections.abc import Iterator, Sequence

import cv2

from hsi_lab.finding.clumps import is_heap, is_misshapen
from hsi_lab.finding.cuts import Cut, Ring, as_outline, as_points, as_ring, opened, possible_cuts
from hsi_lab.finding.evidence import Evidence, Spindle, weigh
from hsi_lab.finding.mark import Mark, make_mark
from hsi_lab.finding.shapes import Shape, contours_of, disc, fill, shapes_of
from hsi_lab.finding.sieve import Typical
from hsi_lab.finding.view import View

# Log odds. A lumpy case can pass for two, so a doubtful cut is made only on a tray where others touch.
_SURE = 2.5
_LIKELY = 0.3

_SHORTEST_USUAL_MM = 4.0
_SHORTEST_USUAL_SHARE_OF_TYPICAL = 0.5
_LEGGY_PERIMETER_IN_HULLS = 1.22
_LEG_SHARE_OF_THICKNESS = 0.08
_FRASS_CHAIN_SHARE_OF_SHORTEST = 0.72
_BLUR_PX = 1.5
_NECK_NOTCH_RAD = 0.6
_PAIR_NOTCHES_RAD = 1.4
_SMOOTH_PAIR_NOTCHES_RAD = 2.55
_NOTCHES_RAD_PER_MISFIT = 3.0
_MOST_CUTS_WEIGHED = 6
_TIGHT_CUT = 0.4
_TIGHT_FRASS_CUT = 0.75

# In thicknesses of the typical specimen.
_WIDEST_NECK = 0.5
_WIDEST_NECK_IF_ROUND = 0.9
_LONGEST_SLIT = 0.7
_THICKEST_WITH_LEGS = 1.5

# In areas of the typical specimen.
_SPOT = 0.01
_NECK_LEAVES = 0.3
_MAY_ENCLOSE_PAPER = 1.5
_CROWD = 4


class Splitter:
    """Cuts the marks of one tray."""

    def __init__(self, view: View, typical: Typical) -> None:
        self.view, self.typical = view, typical
        self.shortest_px = _SHORTEST_USUAL_SHARE_OF_TYPICAL * typical.length_px
        if view.mm_per_px is not None:
            self.shortest_px = _SHORTEST_USUAL_MM / view.mm_per_px
        self.arm_px = max(round(typical.thickness_px / 4), 3)
        self.least_odds = _SURE
        self.odds_seen: list[float] = []
        """Of the best cut at each step through the current mark."""

    def split_all(self, marks: Sequence[Mark]) -> list[Mark]:
        """The sure cuts first; then, if there were any, the likely ones."""
        parts, doubtful, others_touch = {}, [], False
        for mark in marks:
            self.odds_seen.clear()
            parts[mark] = self._split(mark)
            others_touch |= any(odds > _SURE for odds in self.odds_seen)
            if any(_LIKELY < odds <= _SURE for odds in self.odds_seen):
                doubtful.append(mark)
        if others_touch:
            self.least_odds = _LIKELY
            parts |= {mark: self._split(mark) for mark in doubtful}
        return [part for pieces in parts.values() for part in pieces]

    def weighed_cuts(self, ring: Ring) -> list[tuple[Cut, Evidence]]:
        """The most promising ways to cut a ring; none, and at little cost, if it is plainly one body."""
        cuts = possible_cuts(ring, self.arm_px, self.shortest_px**2 / 20, math.inf, _PAIR_NOTCHES_RAD)
        if not cuts:
            return []
        whole = Spindle.around(ring)
        # The better one spindle fits, the sharper the notches must be for a cut to be worth weighing.
        least_rad = _SMOOTH_PAIR_NOTCHES_RAD - _NOTCHES_RAD_PER_MISFIT * whole.misfit_px / whole.area_px
        cuts = [cut for cut in cuts if sum(cut.notches_rad) > least_rad]
        cuts.sort(key=lambda cut: cut.looseness - sum(cut.notches_rad))
        return [
            (cut, weigh(cut, ring, whole, shortest_px=self.shortest_px, slenderness=self.typical.slenderness))
            for cut in cuts[:_MOST_CUTS_WEIGHED]
        ]

    def _split(self, mark: Mark) -> list[Mark]:
        parts = []
        for body in self._bodies(mark):
            outline, *holes = map(as_ring, body.shape)
            if body.area_px > _MAY_ENCLOSE_PAPER * self.typical.area_px:
                gaps = [hole for hole in holes if _area_px(hole) > _SPOT * self.typical.area_px]
                outline = opened(outline, gaps, longest_px=_LONGEST_SLIT * self.typical.thickness_px)
            rings = list(self._cut_up(outline))
            parts += self._pieces(body, rings) if len(rings) > 1 else [body]
        return parts

    def _pieces(self, body: Mark, rings: Sequence[Ring]) -> list[Mark]:
        shapes = (contours_of(*fill([as_outline(ring)]))[:1] for ring in rings)
        pieces = [piece for shape in shapes if (piece := make_mark(shape, body.patch, touching=True))]
        # Cuts through a heap leave misshapen pieces and loose ends, which must not be staged as larvae.
        misshapen_px = sum(piece.area_px for piece in pieces if is_misshapen(piece, self.typical))
        heaped = misshapen_px > body.area_px / 3 and is_heap(body, self.view, self.typical)
        return [body] if heaped else pieces

    def _bodies(self, mark: Mark) -> list[Mark]:
        """A mark without its legs, threads and thin bridges."""
        hull_px = cv2.arcLength(cv2.convexHull(mark.outline), closed=True)
        thickness_px = min(mark.thickness_px, _THICKEST_WITH_LEGS * self.typical.thickness_px)
        leg_px = int(_LEG_SHARE_OF_THICKNESS * thickness_px + 0.3)
        if not leg_px or cv2.arcLength(mark.outline, closed=True) < _LEGGY_PERIMETER_IN_HULLS * hull_px:
            return [mark]
        spot_px = _SPOT * self.typical.area_px
        solid: Shape = [mark.outline, *(hole for hole in mark.shape[1:] if cv2.contourArea(hole) > spot_px)]
        mask, corner = fill(solid)
        mask[:] = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(leg_px), borderValue=0)
        return [body for shape in shapes_of(mask, corner, 4) if (body := make_mark(shape, mark.patch))]

    def _cut_up(self, whole: Ring) -> Iterator[Ring]:
        pending = [whole]
        while pending:
            ring = pending.pop()
            if cut := self._neck(ring) or self._likeliest_cut(ring):
                pending += cut.parts(ring)
            else:
                yield ring

    def _neck(self, ring: Ring) -> Cut | None:
        """Between round things, and in a crowd, any narrow place is a contact, whatever it leaves."""
        area_px, typical = _area_px(ring), self.typical
        # Pellets of frass in a row can be as long as an S1.
        if 2 * cv2.minEnclosingCircle(as_points(ring))[1] < _FRASS_CHAIN_SHARE_OF_SHORTEST * self.shortest_px:
            cuts = possible_cuts(ring, 2, area_px / 8, self.shortest_px / 4, 2 * _NECK_NOTCH_RAD)
            cuts = [
                cut
                for cut in cuts
                if cut.length_px < _TIGHT_FRASS_CUT * math.sqrt(cut.smaller_area_px) + _BLUR_PX
            ]
        elif typical.is_round or area_px > _CROWD * typical.area_px:
            widest_px = (_WIDEST_NECK_IF_ROUND if typical.is_round else _WIDEST_NECK) * typical.thickness_px
            cuts = possible_cuts(
                ring, self.arm_px, _NECK_LEAVES * typical.area_px, widest_px, 3 * _NECK_NOTCH_RAD
            )
        else:
            return None
        necks = [cut for cut in cuts if min(cut.notches_rad) > _NECK_NOTCH_RAD]
        # Favouring even cuts keeps the work on a large crowd from growing with its square.
        return max(necks, key=lambda cut: cut.smaller_area_px**0.25 / (cut.length_px + 2), default=None)

    def _likeliest_cut(self, ring: Ring) -> Cut | None:
        if not (weighed := self.weighed_cuts(ring)):
            return None
        for cut, evidence in weighed:
            if cut.looseness < _TIGHT_CUT and not evidence.shortfall:  # end to end: the shape tells nothing
                return cut
        cut, evidence = max(weighed, key=lambda pair: pair[1].log_odds)
        self.odds_seen.append(evidence.log_odds)
        return cut if evidence.log_odds > self.least_odds else None


def _area_px(ring: Ring) -> float:
    return cv2.contourArea(as_points(ring))
