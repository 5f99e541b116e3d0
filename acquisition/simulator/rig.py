"""What differs from one lab's bench to the next."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Rig:
    """A camera, its lamp, and the look of the local larvae. The defaults are the standard rig."""

    mm_per_px: float = 0.14
    light_level: float = 1.0
    """The lamp's brightness against what it was at the white reference."""
    lamp_tint: float = 0.0
    """How much that brightness has changed at 950 nm, relative to 450 nm."""
    light_falloff: float = 0.12
    """How much darker the corners are."""
    light_direction_rad: float = -2.2
    shadow_depth: float = 0.28
    blur_px: float = 0.7
    noise: float = 0.008
    """The pan image's noise on paper, as a share of the signal."""
    pan_offset_px: tuple[int, int] = (3, -4)
    """Where the spectral sensor's corner lies in the pan image, as (x, y)."""
    case_brightness: float = 1.0
    case_greenness: float = 0.2
    """The mean share of a leaf piece that is still green."""
    case_width: float = 1.0
    """How wide the local cases are, as a share of the usual."""
    piece_size: float = 1.0
    """How long their loose leaf pieces are, and how far these stand out, likewise."""


def numbered_rig(number: int) -> Rig:
    """Return the standard rig for 0, and for every other number another lab's, always the same."""
    if number == 0:
        return Rig()
    rng = np.random.default_rng([number, 185])
    return Rig(
        mm_per_px=round(rng.uniform(0.09, 0.19), 3),
        light_level=rng.uniform(0.55, 1.1),
        lamp_tint=rng.uniform(-0.2, 0.2),
        light_falloff=rng.uniform(0.03, 0.35),
        light_direction_rad=rng.uniform(-np.pi, np.pi),
        shadow_depth=rng.uniform(0.1, 0.4),
        blur_px=rng.uniform(0.5, 1.0),
        noise=rng.uniform(0.005, 0.016),
        pan_offset_px=(int(rng.integers(-15, 16)), int(rng.integers(-15, 16))),
        case_brightness=rng.uniform(0.65, 1.45),
        case_greenness=rng.uniform(0.0, 0.6),
    )
