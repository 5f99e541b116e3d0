"""Cases and frass pellets as the camera's pixels see them, ready to be painted on the paper."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.simulator.materials import Material
from acquisition.simulator.painting import DRAWING_MM_PER_PX, Case
from acquisition.simulator.rig import Rig

GAP_MM = 1.2
"""The bare paper between larvae that do not touch."""
_SHADOW_MM_PER_HEIGHT_MM = 0.3
_SHORTEST_FRASS_MM = 0.2


@dataclass(frozen=True)
class Sprite:
    """A square picture of one object, which is centred in it."""

    materials: Floats
    cover: Floats
    shadow: Floats

    @property
    def silhouette(self) -> NDArray[np.bool_]:
        return self.cover > 0.5

    def part(self, window: tuple[slice, slice]) -> "Sprite":
        return Sprite(self.materials[window], self.cover[window], self.shadow[window])

    def paint(self, ground: Floats) -> None:
        ground *= ((1 - self.shadow) * (1 - self.cover))[..., None]
        ground += self.materials


def turn_case(case: Case, heading_rad: float, rig: Rig) -> Sprite:
    """Turn a case to its heading and reduce it to the camera's pixels."""
    rows, columns = case.height_mm.shape
    side_px = int((case.length_mm + 2 * GAP_MM + 1.5) / rig.mm_per_px) + 1
    zoom = DRAWING_MM_PER_PX / rig.mm_per_px
    centre = ((columns - 1) / 2, (rows - 1) / 2)
    transform = cv2.getRotationMatrix2D(centre, -np.degrees(heading_rad), zoom)
    transform[:, 2] += (side_px - 1) / 2 - np.array(centre)

    def reduce(plane: Floats, soften_mm: float = 0, shift_px: tuple[float, float] = (0, 0)) -> Floats:
        # A pixel averages the drawing over its own area, which this blur stands in for.
        blurred = cv2.GaussianBlur(plane, (0, 0), 0.35 / zoom + soften_mm / DRAWING_MM_PER_PX)
        shifted = transform + np.array([[0, 0, shift_px[0]], [0, 0, shift_px[1]]])
        return np.asarray(cv2.warpAffine(blurred, shifted, (side_px, side_px)), np.float32)

    cover = (case.height_mm > 0).astype(np.float32)
    throw_mm = _SHADOW_MM_PER_HEIGHT_MM * float(case.height_mm.max())
    throw_px = -throw_mm / rig.mm_per_px
    shift_px = (throw_px * np.cos(rig.light_direction_rad), throw_px * np.sin(rig.light_direction_rad))
    return Sprite(
        np.dstack([reduce(case.materials[..., material]) for material in Material]),
        reduce(cover),
        rig.shadow_depth * reduce(cover, 0.4 * throw_mm, shift_px),
    )


def draw_pellet(longest_mm: float, rig: Rig, rng: np.random.Generator) -> Sprite:
    """Draw a pellet of frass."""
    half_length_px = rng.uniform(_SHORTEST_FRASS_MM, longest_mm) / rig.mm_per_px / 2
    half_width_px = half_length_px * rng.uniform(0.55, 0.9)
    reach_px = int(half_length_px) + 3
    y, x = np.ogrid[-reach_px : reach_px + 1, -reach_px : reach_px + 1]
    turned = (x + 1j * y - complex(*rng.uniform(-0.5, 0.5, 2))) * np.exp(1j * rng.uniform(0, np.pi))
    distance = np.hypot(turned.real / half_length_px, turned.imag / half_width_px)
    cover = (0.5 + (1 - distance) * half_width_px).clip(0, 1).astype(np.float32)
    materials = np.zeros((*cover.shape, len(Material)), np.float32)
    materials[..., Material.WEATHERED] = cover * rng.uniform(0.4, 0.9)
    return Sprite(materials, cover, np.zeros_like(cover))
