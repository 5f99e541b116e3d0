"""Paint one bagworm case, lying along the x axis with its mouth to the left."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.simulator.cases import CaseParts, Polygon, shape_case
from acquisition.simulator.materials import Material
from acquisition.simulator.rig import Rig

DRAWING_MM_PER_PX = 0.035
_MARGIN_MM = 1.0
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Case:
    """A drawn case, centred in its arrays at `DRAWING_MM_PER_PX`."""

    stage: str
    length_mm: float
    """Its greatest span, with its leaf pieces and any stalk."""
    materials: Floats
    """`(rows, columns, materials)`, shaded."""
    height_mm: Floats
    """`(rows, columns)`; 0 outside the case."""


def draw_case(
    stage: str, rig: Rig, heading_rad: float, rng: np.random.Generator, *, pale_band: bool = False
) -> Case:
    """Draw a larva of `stage`, lit as it will be once turned to `heading_rad`."""
    parts = shape_case(stage, rig, rng)
    painter = _Painter(parts, rig, rig.light_direction_rad - heading_rad, rng)
    for polygon in parts.bare:
        painter.add_bare_part(polygon)
    painter.add_bag(parts.bag)
    for polygon in parts.glued:
        painter.add_glued_piece(polygon)
    for polygon in parts.loose:
        painter.add_loose_piece(polygon)
    if pale_band:
        painter.add_pale_band()
    return Case(stage, parts.length_mm, painter.finish(), painter.height_mm)


class _Painter:
    """Paints the parts of a case over each other."""

    def __init__(self, parts: CaseParts, rig: Rig, light_rad: float, rng: np.random.Generator) -> None:
        self.length_mm, self.rig, self.rng = parts.length_mm, rig, rng
        self.light = np.array([0.6 * np.cos(light_rad), 0.6 * np.sin(light_rad), 0.8])
        corners = np.concatenate([parts.bag, *parts.bare, *parts.loose])
        self.x_mm = _axis_mm(np.abs(corners.real).max() + _MARGIN_MM)[None, :]
        self.y_mm = _axis_mm(np.abs(corners.imag).max() + _MARGIN_MM)[:, None]
        self.height_mm: Floats = np.zeros((self.y_mm.size, self.x_mm.size), np.float32)
        self.shade = np.zeros_like(self.height_mm)
        self.bag = np.zeros(self.height_mm.shape, bool)
        # Each pixel holds the number of its mixture, which is far quicker to paint than the mixture itself.
        self.mixtures = [np.zeros(len(Material), np.float32)]
        self.numbers = np.zeros(self.height_mm.shape, np.uint8)
        self.bag_mixture = dead_leaf(rig.case_greenness / 3, rng)
        self.patchiness = rng.uniform(0.15, 1)

    def add_bare_part(self, polygon: Polygon) -> None:
        inside = self._mask(polygon)
        self._fill(inside, self.bag_mixture)
        self.shade[inside] = self.rng.uniform(0.5, 1.1)
        self.height_mm[inside] = 0.3

    def add_bag(self, polygon: Polygon) -> None:
        """Round in section, so that it is darker towards its flanks."""
        self.bag = self._mask(polygon)
        depth_px = self.bag.cumsum(axis=0, dtype=np.float32)
        widths_px = depth_px[-1].clip(1)
        across = 2 * depth_px / widths_px - 1
        upward = np.sqrt(1 - across**2)
        lit = (across * self.light[1] + upward * self.light[2]).clip(0)
        self._fill(self.bag, self.bag_mixture)
        self.shade[self.bag] = ((0.4 + 0.7 * lit) * (1 + 0.09 * self._noise(0.35, 0.07)))[self.bag]
        self.height_mm[self.bag] = (DRAWING_MM_PER_PX * widths_px * (1 + upward) / 2)[self.bag]

    def add_glued_piece(self, polygon: Polygon) -> None:
        self._fill(self._mask(polygon) & self.bag, self._leaf(self.patchiness / 2))

    def add_loose_piece(self, polygon: Polygon) -> None:
        inside = self._mask(polygon)
        self.shade[cv2.dilate(inside.view(np.uint8), np.ones((5, 5), np.uint8)) > 0] *= 0.65
        tilt = np.array([*self.rng.normal(0, 0.3, 2), 1])
        lit = max(float(tilt @ self.light / np.linalg.norm(tilt)), 0)
        # Palm leaflets have parallel veins.
        rows, columns = np.nonzero(inside)
        across_px = ((columns + 1j * rows) * np.exp(-1j * np.angle(polygon[0] - polygon.mean()))).imag
        self.shade[inside] = (0.35 + 0.75 * lit) * (1 + 0.08 * np.sin(across_px * self.rng.uniform(0.6, 1)))
        self._fill(inside, self._leaf(self.patchiness))
        self.height_mm[inside] = np.maximum(self.height_mm[inside], 0.1 * self.length_mm)

    def add_pale_band(self) -> None:
        """Add a ring of bare silk or bleached leaf, which may be nearly as pale as the paper."""
        centre_mm = self.rng.uniform(-0.2, 0.15) * self.length_mm + self.rng.normal(0, 0.15) * self.y_mm
        half_mm = self.rng.uniform(0.03, 0.06) * self.length_mm
        band = (np.abs(self.x_mm - centre_mm) < half_mm) & (self.height_mm > 0)
        silk = np.zeros(len(Material), np.float32)
        silk[Material.PAPER] = self.rng.uniform(0.5, 0.9) / self.rig.case_brightness
        self._fill(band, silk)
        self.shade[band] = 1.0

    def finish(self) -> Floats:
        mottling = 1 + 0.1 * self._noise(0.06, 0.06) + 0.09 * self._noise(0.5, 0.4)
        brightness = self.rig.case_brightness * self.rng.uniform(0.75, 1.2)
        mixtures = np.array(self.mixtures)[self.numbers]
        return np.asarray(mixtures * (self.shade * mottling.clip(0.3) * brightness)[..., None], np.float32)

    def _leaf(self, own_share: float) -> Floats:
        """Choose a piece's mixture, which differs from the bag's by this share."""
        own = dead_leaf(self.rig.case_greenness, self.rng) * self.rng.uniform(0.7, 1.6)
        return np.asarray(self.bag_mixture + own_share * (own - self.bag_mixture), np.float32)

    def _fill(self, inside: NDArray[np.bool_], mixture: Floats) -> None:
        self.numbers[inside] = len(self.mixtures)
        self.mixtures.append(mixture)

    def _mask(self, polygon: Polygon) -> NDArray[np.bool_]:
        corners_mm = np.column_stack([polygon.real - self.x_mm[0, 0], polygon.imag - self.y_mm[0, 0]])
        corners = np.rint(corners_mm / DRAWING_MM_PER_PX * 2**_SUBPIXEL_BITS).astype(np.int32)
        mask = np.zeros(self.height_mm.shape, np.uint8)
        cv2.fillPoly(mask, [corners], 1, shift=_SUBPIXEL_BITS)
        return mask.view(bool)

    def _noise(self, along_mm: float, across_mm: float) -> Floats:
        return smooth_noise(
            self.height_mm.shape, (along_mm / DRAWING_MM_PER_PX, across_mm / DRAWING_MM_PER_PX), self.rng
        )


def dead_leaf(greenness: float, rng: np.random.Generator) -> Floats:
    """Return a random mixture of the materials of a dead leaf."""
    mixture = np.zeros(len(Material), np.float32)
    green = min(rng.exponential(1) * greenness, 0.9)
    dead = [Material.BROWN, Material.WEATHERED, Material.STRAW]
    mixture[dead] = (1 - green) * rng.dirichlet((1.6, 1.2, 1.4))
    mixture[Material.DRIED_LEAF] = green
    return mixture


def smooth_noise(shape: tuple[int, ...], grain_px: tuple[float, float], rng: np.random.Generator) -> Floats:
    """Draw `(rows, columns)` noise of about unit spread, whose grain is `(wide, high)` pixels."""
    rows, columns = shape
    coarse = rng.standard_normal((int(rows / grain_px[1]) + 2, int(columns / grain_px[0]) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC), np.float32)


def _axis_mm(half_mm: float) -> Floats:
    half_px = round(half_mm / DRAWING_MM_PER_PX)
    return np.arange(-half_px, half_px + 1, dtype=np.float32) * np.float32(DRAWING_MM_PER_PX)
