"""A sheet of paper with larvae, their shadows and frass on it, and the truth about each larva."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.errors import UsageError
from acquisition.simulator.cases import DRAWING_MM_PER_PX, Case, draw_case, smooth_noise
from acquisition.simulator.materials import Material
from acquisition.simulator.rig import Rig

SIDE_PX = 1000
_GAP_MM = 1.2
_PLACING_TRIES = 400
_SHADOW_MM_PER_HEIGHT_MM = 0.3
_FRASS_LENGTH_MM = (0.2, 0.8)


@dataclass(frozen=True)
class TrueLarva:
    """A larva as it was drawn. Its position is the centre of its silhouette in the pan image."""

    stage: str
    length_mm: float
    x_px: float
    y_px: float
    outline_px: list[list[int]]


@dataclass(frozen=True)
class Tray:
    """A scene before the camera sees it."""

    materials: Floats
    """`(SIDE_PX, SIDE_PX, materials)`: how much light each material returns at each pixel."""
    larvae: list[TrueLarva]


@dataclass(frozen=True)
class _Sprite:
    """A case turned and reduced to the camera's pixels."""

    materials: Floats
    cover: Floats
    shadow: Floats


def lay_tray(stages: Sequence[str], rig: Rig, rng: np.random.Generator, *, frass: int = 40) -> Tray:
    """Lay one larva for each entry of `stages` on paper, none touching another, among frass pellets."""
    shape = (SIDE_PX, SIDE_PX)
    materials = np.zeros((*shape, len(Material)), np.float32)
    fibres, clouds = smooth_noise(shape, (2, 2), rng), smooth_noise(shape, (120, 120), rng)
    materials[..., Material.PAPER] = 1 + 0.006 * fibres + 0.006 * clouds
    taken = np.zeros(shape, bool)
    gap_px = round(_GAP_MM / rig.mm_per_px)
    gap = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * gap_px + 1, 2 * gap_px + 1))
    larvae: list[TrueLarva] = []
    for stage in stages:
        heading_rad = rng.uniform(0, 2 * np.pi)
        case = draw_case(stage, rig, heading_rad, rng)
        sprite = _turn(case, heading_rad, rig)
        silhouette = (sprite.cover > 0.5).astype(np.uint8)
        window = _free_window(taken, silhouette > 0, rng)
        if window is None:
            raise UsageError(
                f"Only {len(larvae)} larvae fit on a tray at {rig.mm_per_px:g} mm per pixel. "
                "Ask for fewer, or raise --mm-per-px."
            )
        taken[window] |= cv2.dilate(silhouette, gap) > 0
        _paint(materials[window], sprite)
        larvae.append(_truth(case, silhouette, window))
    for _ in range(frass):
        sprite = _pellet(rig, rng)
        if (window := _free_window(taken, sprite.cover >= 0, rng)) is not None:
            taken[window] = True
            _paint(materials[window], sprite)
    return Tray(materials, larvae)


def _turn(case: Case, heading_rad: float, rig: Rig) -> _Sprite:
    rows, columns = case.height_mm.shape
    side_px = int((case.length_mm + 2 * _GAP_MM + 1.5) / rig.mm_per_px) + 1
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
    return _Sprite(
        np.dstack([reduce(case.materials[..., material]) for material in Material]),
        reduce(cover),
        rig.shadow_depth * reduce(cover, 0.4 * throw_mm, shift_px),
    )


def _pellet(rig: Rig, rng: np.random.Generator) -> _Sprite:
    half_length_px = rng.uniform(*_FRASS_LENGTH_MM) / rig.mm_per_px / 2
    half_width_px = half_length_px * rng.uniform(0.55, 0.9)
    reach_px = int(half_length_px) + 3
    y, x = np.ogrid[-reach_px : reach_px + 1, -reach_px : reach_px + 1]
    turned = (x + 1j * y - complex(*rng.uniform(-0.5, 0.5, 2))) * np.exp(1j * rng.uniform(0, np.pi))
    distance = np.hypot(turned.real / half_length_px, turned.imag / half_width_px)
    cover = (0.5 + (1 - distance) * half_width_px).clip(0, 1).astype(np.float32)
    materials = np.zeros((*cover.shape, len(Material)), np.float32)
    materials[..., Material.WEATHERED] = cover * rng.uniform(0.4, 0.9)
    return _Sprite(materials, cover, np.zeros_like(cover))


def _free_window(
    taken: np.ndarray, needed: np.ndarray, rng: np.random.Generator
) -> tuple[slice, slice] | None:
    side_px = len(needed)
    for _ in range(_PLACING_TRIES if side_px < SIDE_PX else 0):
        top, left = rng.integers(0, SIDE_PX - side_px, 2)
        window = (slice(top, top + side_px), slice(left, left + side_px))
        if not (taken[window] & needed).any():
            return window
    return None


def _paint(ground: Floats, sprite: _Sprite) -> None:
    ground *= ((1 - sprite.shadow) * (1 - sprite.cover))[..., None]
    ground += sprite.materials


def _truth(case: Case, silhouette: np.ndarray, window: tuple[slice, slice]) -> TrueLarva:
    corner = np.array([window[1].start, window[0].start])
    contours, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    x_px, y_px = np.argwhere(silhouette).mean(axis=0)[::-1] + corner
    outline_px = max(contours, key=cv2.contourArea)[:, 0] + corner
    return TrueLarva(
        case.stage,
        round(case.length_mm, 3),
        round(float(x_px), 1),
        round(float(y_px), 1),
        outline_px.tolist(),
    )
