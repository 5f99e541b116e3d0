"""Where an outline could be cut in two. Where two bodies meet, it has two notches that face each other."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from hsi_lab.finding.shapes import disc, fill
from hsi_lab.finding.specimen import Outline

Ring: TypeAlias = NDArray[np.complex64]
"""An outline as x + iy, about a pixel apart, and wound as OpenCV winds an outer contour."""

_SHALLOWEST_NOTCH_RAD = 0.25
_CLEFT_RAD = 1.6
_LOOSEST_CUT = 2.6
_MOST_NOTCHES = 1000
_MOST_NOTCHES_FOR_ANY_LENGTH = 100  # every pair of them is a cut, and a ragged shadow has hundreds
_ALONG_A_CUT = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True, slots=True)
class Cut:
    """From one point of a ring to a later one."""

    start: int
    end: int
    length_px: float
    smaller_area_px: float
    notches_rad: tuple[float, float]

    @property
    def looseness(self) -> float:
        """Its length against the size of the smaller part."""
        return self.length_px / math.sqrt(self.smaller_area_px)

    def parts(self, ring: Ring) -> tuple[Ring, Ring]:
        steps = np.arange(1, self.length_px, dtype=np.float32) / self.length_px
        seam = ring[self.end] + steps * (ring[self.start] - ring[self.end])
        return (
            np.concatenate([ring[self.start : self.end + 1], seam]),
            np.concatenate([ring[self.end :], ring[: self.start + 1], seam[::-1]]),
        )


def as_ring(outline: Outline) -> Ring:
    return outline.astype(np.float32).view(np.complex64)[:, 0]


def as_points(ring: Ring) -> NDArray[np.float32]:
    return ring.view(np.float32).reshape(-1, 2)


def as_outline(ring: Ring) -> Outline:
    return np.rint(as_points(ring)).astype(np.int32)


def possible_cuts(
    ring: Ring, arm_px: int, least_area_px: float, longest_px: float, least_notches_rad: float
) -> list[Cut]:
    """The cuts between two notches that stay inside the ring, and leave `least_area_px` on both sides."""
    at, notches_rad = _notches(ring, arm_px)
    if notches_rad[:2].sum() < least_notches_rad:
        return []
    if math.isinf(longest_px):
        at, notches_rad = at[:_MOST_NOTCHES_FOR_ANY_LENGTH], notches_rad[:_MOST_NOTCHES_FOR_ANY_LENGTH]
    if notches_rad[0] > _CLEFT_RAD and math.isinf(longest_px):
        # Larvae whose ends lie flush leave one cleft and no notch to face it.
        at, notches_rad = np.append(at, _opposite(ring, at[0], arm_px)), np.append(notches_rad, np.float32(0))
    ring = ring - ring[0]
    first, second = np.nonzero(
        (at[:, None] < at)
        & (notches_rad[:, None] + notches_rad >= least_notches_rad)
        & (np.abs(ring[at, None] - ring[at]) < longest_px)
    )
    starts, ends = ring[at[first]], ring[at[second]]
    # The shoelace formula, summed once along the ring, gives the area behind every cut.
    swept_px = np.concatenate([[0], np.cumsum((ring[:-1] * ring[1:].conjugate()).imag / 2, dtype=float)])
    areas_px = swept_px[at[second]] - swept_px[at[first]] + (ends * starts.conjugate()).imag / 2
    smaller_px = np.minimum(areas_px, swept_px[-1] - areas_px)
    lengths_px = np.abs(ends - starts) + 1
    fair = np.flatnonzero(smaller_px > np.maximum(least_area_px, (lengths_px / _LOOSEST_CUT) ** 2))
    if not fair.size:
        return []
    mask, corner = fill([as_outline(ring)])
    along = np.rint(starts[fair, None] + _ALONG_A_CUT * (ends - starts)[fair, None] - complex(*corner))
    fair = fair[cv2.dilate(mask, disc(1))[along.imag.astype(int), along.real.astype(int)].all(axis=1)]
    return [
        Cut(at[one], at[other], length_px, area_px, (float(notches_rad[one]), float(notches_rad[other])))
        for one, other, length_px, area_px in zip(
            first[fair], second[fair], lengths_px[fair].tolist(), smaller_px[fair].tolist(), strict=True
        )
    ]


def opened(ring: Ring, holes: list[Ring], longest_px: float) -> Ring:
    """Bodies that touch in a circle enclose a hole. A slit through one contact makes it part of the ring."""
    while holes:
        out_of_reach = []
        for hole in holes:
            near = np.flatnonzero(np.abs(ring - hole[0]) < np.abs(hole - hole[0]).max() + longest_px)
            distances_px = np.abs(ring[near, None] - hole)
            if not near.size or distances_px.min() > longest_px:
                out_of_reach.append(hole)
                continue
            outer, inner = divmod(int(distances_px.argmin()), len(hole))
            at = near[outer]
            slit = np.linspace(ring[at], hole[inner], int(distances_px.min()) + 2, dtype=np.complex64)
            ring = np.concatenate([ring[:at], slit[:-1], np.roll(hole, -inner), slit[:0:-1], ring[at:]])
        if len(out_of_reach) == len(holes):
            break
        holes = out_of_reach
    return ring


def _opposite(ring: Ring, cleft: int, arm_px: int) -> int:
    """Where the ring is met by carrying a cleft straight on."""
    behind, ahead = ring.take([cleft - 2 * arm_px, cleft + 2 * arm_px], mode="wrap")
    onward = (ring - ring[cleft]) * (2 * ring[cleft] - behind - ahead).conjugate()
    return int(np.where(onward.real > 0, np.abs(np.angle(onward)), np.inf).argmin())


def _notches(ring: Ring, arm_px: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Where the ring bends outwards most, between arms of `arm_px`, and by what angle; sharpest first."""
    if len(ring) < 4 * arm_px:
        return np.empty(0, np.intp), np.empty(0, np.float32)
    wrapped = np.concatenate([ring[-2 * arm_px :], ring, ring[: 2 * arm_px]])
    arms = wrapped[arm_px:] - wrapped[:-arm_px]
    turns = arms[arm_px:] * arms[:-arm_px].conjugate()
    tie_breaker = np.arange(len(turns), dtype=np.float32) * (1e-3 / len(turns))
    turns_rad = np.arctan2(turns.imag, turns.real) + tie_breaker
    peaks_rad = cv2.dilate(turns_rad[None], np.ones((1, arm_px | 1), np.uint8))[0]
    at = (turns_rad >= np.maximum(peaks_rad, _SHALLOWEST_NOTCH_RAD))[arm_px:-arm_px].nonzero()[0]
    at = at[(-turns_rad[at + arm_px]).argsort()[:_MOST_NOTCHES]]
    return at, turns_rad[at + arm_px]
