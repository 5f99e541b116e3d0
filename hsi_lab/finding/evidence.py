"""Whether a cut parts two larvae, or would only take a leaf piece or the tail off one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from hsi_lab.finding.cuts import Cut, Ring, as_points
from hsi_lab.finding.specimen import principal_axis

_SHORTEST_SHARE_OF_LARGER = 0.36


@dataclass(frozen=True, slots=True)
class Spindle:
    """A shape against the least convex, mirror-symmetric one around it, which one larva nearly fills."""

    area_px: float
    length_px: float
    width_px: float
    misfit_px: float
    """The area by which it falls short."""

    @classmethod
    def around(cls, ring: Ring) -> "Spindle":
        area_px, centre, angle_rad = principal_axis(as_points(ring))
        level = (ring - centre) * complex(math.cos(angle_rad), -math.sin(angle_rad))
        hull = cv2.convexHull(as_points(level))[:, 0]
        length_px, width_px = (hull.max(axis=0) - hull.min(axis=0) + 1).tolist()
        mirrored = cv2.convexHull(np.concatenate([hull, hull * np.array([1, -1], np.float32)]))
        return cls(max(area_px, 1), length_px, width_px, cv2.contourArea(mirrored) - area_px)

    @property
    def mean_width_px(self) -> float:
        return self.area_px / self.length_px

    @property
    def slenderness(self) -> float:
        return self.length_px / self.mean_width_px


class Evidence(NamedTuple):
    """Measures of a cut, all free of units. Ratios are logarithms."""

    notch_sharpness: float
    looseness: float
    misfit_removed: float
    misfit_left: float
    misfit_of_smaller: float
    width_removed: float
    slenderness_of_whole: float
    slenderness_of_larger: float
    length_ratio: float
    width_ratio: float
    shortfall: float
    """By how much the smaller part is too short for a usual larva."""
    constant: float = 1.0

    @property
    def log_odds(self) -> float:
        return sum(weight * value for weight, value in zip(_WEIGHTS, self, strict=True))


# Fitted to simulated larvae by `python -m benchmarks.cropping_weights`.
_WEIGHTS = Evidence(
    notch_sharpness=2.7,
    looseness=-3.8,
    misfit_removed=17.7,
    misfit_left=-4.7,
    misfit_of_smaller=-7.4,
    width_removed=4.9,
    slenderness_of_whole=-10.0,
    slenderness_of_larger=13.6,
    length_ratio=4.2,
    width_ratio=-7.3,
    shortfall=-6.5,
    constant=-3.7,
)


def weigh(cut: Cut, ring: Ring, whole: Spindle, *, shortest_px: float, slenderness: float) -> Evidence:
    """`shortest_px` and `slenderness` are what is usual for a specimen on this tray."""
    smaller, larger = sorted(map(Spindle.around, cut.parts(ring)), key=lambda part: part.area_px)
    misfit_px = smaller.misfit_px + larger.misfit_px
    # The caps let a cut through three or more larvae, whose parts are still misshapen, be judged like others.
    return Evidence(
        notch_sharpness=sum(cut.notches_rad),
        looseness=cut.looseness,
        misfit_removed=min((whole.misfit_px - misfit_px) / whole.area_px, 0.6),
        misfit_left=min(misfit_px / whole.area_px, 0.6),
        misfit_of_smaller=min(smaller.misfit_px / smaller.area_px, 0.8),
        width_removed=min(math.log(whole.width_px / larger.width_px), 0.6),
        slenderness_of_whole=math.log(whole.slenderness / slenderness),
        slenderness_of_larger=math.log(larger.slenderness / slenderness),
        length_ratio=math.log(smaller.length_px / larger.length_px),
        width_ratio=math.log(smaller.mean_width_px / larger.mean_width_px),
        shortfall=max(
            math.log(max(shortest_px, _SHORTEST_SHARE_OF_LARGER * larger.length_px) / smaller.length_px), 0
        ),
    )
