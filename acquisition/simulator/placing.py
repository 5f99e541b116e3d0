"""Where on the tray a larva may lie: alone, against another, or across the frame's edge.

Points and directions are complex numbers, x + iy, in pixels.
"""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.simulator.rig import Rig

Mask: TypeAlias = NDArray[np.bool_]
Window: TypeAlias = tuple[slice, slice]
Corner: TypeAlias = tuple[int, int]
"""A sprite's top row and left column, which may lie outside the frame."""

_PLACING_TRIES = 400
_PRESS_MM = (0.05, 0.3)
_SEEN_SHARE_WHEN_CUT = (0.4, 0.9)


@dataclass(frozen=True)
class Place:
    """Where a larva lies."""

    centre: complex
    heading_rad: float
    length_px: float
    window: Window
    silhouette: Mask


@dataclass(frozen=True)
class Approach:
    """A larva comes from `direction` towards `target`, and goes on by `press_px` after first contact."""

    heading_rad: float
    target: complex
    direction: complex
    press_px: float


def plan_approach(host: Place, rig: Rig, rng: np.random.Generator) -> Approach:
    """Side by side or end to flank, at even odds, and with either end first."""
    bearing_rad = host.heading_rad + rng.choice((-1, 1)) * np.pi / 2
    if rng.random() < 0.5:
        heading_rad = host.heading_rad + rng.normal(0, 0.1)
    else:
        heading_rad = bearing_rad = bearing_rad + rng.uniform(-0.9, 0.9)
    return Approach(
        heading_rad=heading_rad + rng.choice((0, np.pi)),
        target=host.centre + cmath.rect(rng.uniform(-0.3, 0.3) * host.length_px, host.heading_rad),
        direction=cmath.rect(1, bearing_rad),
        press_px=rng.uniform(*_PRESS_MM) / rig.mm_per_px,
    )


class Floor:
    """Keeps track of the free paper in a square frame."""

    def __init__(self, furniture: Mask, gap_px: int, rng: np.random.Generator) -> None:
        self.furniture, self.rng = furniture, rng
        self.bodies = np.zeros_like(furniture)
        self.taken = furniture.copy()
        self.gap = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * gap_px + 1, 2 * gap_px + 1))

    def occupy(self, window: Window, silhouette: Mask) -> None:
        self.bodies[window] |= silhouette
        self.taken[window] |= cv2.dilate(silhouette.astype(np.uint8), self.gap) > 0

    def overlap(self, corner: Corner, side_px: int) -> tuple[Window, Window]:
        """Return the part of a sprite that is in view, as a window of the frame and one of the sprite."""
        rows, columns = (slice(*np.clip((at, at + side_px), 0, len(self.taken)).tolist()) for at in corner)
        top, left = corner
        in_sprite = slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)
        return (rows, columns), in_sprite

    def anywhere(self, needed: Mask) -> Corner | None:
        room_px = len(self.taken) - len(needed)
        for _ in range(_PLACING_TRIES if room_px > 0 else 0):
            top, left = self.rng.integers(0, room_px, 2).tolist()
            if not self._hits(self.taken, needed, (top, left)):
                return top, left
        return None

    def across_edge(self, needed: Mask) -> Corner | None:
        least, most = _SEEN_SHARE_WHEN_CUT
        for _ in range(_PLACING_TRIES):
            top, left = self.rng.integers(-len(needed), len(self.taken), 2).tolist()
            seen_share = needed[self.overlap((top, left), len(needed))[1]].sum() / needed.sum()
            if least < seen_share < most and not self._hits(self.taken, needed, (top, left)):
                return top, left
        return None

    def against(self, needed: Mask, group: Sequence[Place], approach: Approach) -> Corner | None:
        """Slide a larva up to its group; None if it would then touch anything else, or leave the frame."""
        hosts = np.zeros_like(self.bodies)
        for place in group:
            hosts[place.window] |= place.silhouette

        def corner_at(distance_px: float) -> Corner:
            corner = approach.target + distance_px * approach.direction - len(needed) * (0.5 + 0.5j)
            return round(corner.imag), round(corner.real)

        for distance_px in range(round(len(needed) + group[-1].length_px), 0, -1):
            if self._hits(hosts, needed, corner_at(distance_px)):
                corner = corner_at(distance_px - approach.press_px)
                in_view = needed[self.overlap(corner, len(needed))[1]].sum() == needed.sum()
                others = self.furniture | (self.bodies & ~hosts)
                return corner if in_view and not self._hits(others, needed, corner) else None
        return None

    def _hits(self, obstacles: Mask, needed: Mask, corner: Corner) -> bool:
        window, seen = self.overlap(corner, len(needed))
        return bool((obstacles[window] & needed[seen]).any())
