"""One bagworm case, drawn lying along the x axis with its mouth to the left.

Mean lengths and the kind and place of the leaf pieces follow Mohd Johari et al. 2023. The spreads, the
widths and the pieces' sizes are assumptions, set so that neighbouring stages overlap.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.simulator.materials import Material
from acquisition.simulator.rig import Rig


@dataclass(frozen=True, kw_only=True)
class Morphology:
    """A stage's case. Pairs are inclusive ranges."""

    length_mm: float
    length_sd_mm: float
    width_mm: float
    loose_pieces: tuple[int, int]
    piece_length_mm: tuple[float, float]
    piece_slenderness: tuple[float, float]
    piece_squareness: tuple[float, float]
    """A superellipse's exponent: 2 is round and 8 nearly rectangular."""
    piece_reach: float
    """The share of the case, from its mouth, to which loose pieces are attached."""
    glued_pieces: int


STAGES = {
    "S2": Morphology(
        length_mm=4.6, length_sd_mm=0.55, width_mm=1.3, glued_pieces=4,
        loose_pieces=(2, 4), piece_length_mm=(0.6, 0.95), piece_reach=0.2,
        piece_slenderness=(1.0, 1.2), piece_squareness=(2.0, 2.3),
    ),
    "S3": Morphology(
        length_mm=5.9, length_sd_mm=0.65, width_mm=1.6, glued_pieces=7,
        loose_pieces=(4, 6), piece_length_mm=(1.2, 1.8), piece_reach=0.5,
        piece_slenderness=(1.5, 2.1), piece_squareness=(5.0, 9.0),
    ),
    "S4": Morphology(
        length_mm=9.5, length_sd_mm=0.85, width_mm=2.3, glued_pieces=12,
        loose_pieces=(9, 15), piece_length_mm=(1.5, 2.5), piece_reach=0.72,
        piece_slenderness=(1.1, 1.7), piece_squareness=(2.0, 6.0),
    ),
    "S5": Morphology(
        length_mm=11.3, length_sd_mm=0.95, width_mm=2.8, glued_pieces=30,
        loose_pieces=(0, 2), piece_length_mm=(1.5, 2.3), piece_reach=0.4,
        piece_slenderness=(1.1, 1.7), piece_squareness=(2.0, 6.0),
    ),
}  # fmt: skip

# The paper does not measure these two: they are extrapolated, to try the finder outside S2–S5.
OUTLYING_STAGES = {
    "S1": replace(
        STAGES["S2"], length_mm=2.4, length_sd_mm=0.2, width_mm=0.8, loose_pieces=(0, 0), glued_pieces=0
    ),
    "S6": replace(STAGES["S5"], length_mm=16.5, length_sd_mm=0.6, width_mm=3.6),
}

DRAWING_MM_PER_PX = 0.035
_MARGIN_MM = 2.0
_HEAD_SHOWS_SHARE = 0.3


@dataclass(frozen=True)
class Case:
    """A drawn case, centred in its arrays at `DRAWING_MM_PER_PX`."""

    stage: str
    length_mm: float
    materials: Floats
    """`(rows, columns, materials)`, shaded."""
    height_mm: Floats
    """`(rows, columns)`; 0 outside the case."""


def draw_case(
    stage: str, rig: Rig, heading_rad: float, rng: np.random.Generator, *, pale_band: bool = False
) -> Case:
    """Draw a larva of `stage`, lit as it will be once turned to `heading_rad`."""
    form = (STAGES | OUTLYING_STAGES)[stage]
    length_mm = form.length_mm + form.length_sd_mm * float(np.clip(rng.normal(), -2.5, 2.5))
    radius_mm = form.width_mm / 2 * (length_mm / form.length_mm) ** 0.6 * rng.uniform(0.9, 1.1)
    drawing = _Drawing(length_mm, radius_mm, rig, rig.light_direction_rad - heading_rad, rng)
    if rng.random() < _HEAD_SHOWS_SHARE:
        drawing.add_head()
    drawing.add_bag()
    for _ in range(form.glued_pieces):
        drawing.add_glued_piece(form)
    # From the tail forwards, so that the pieces overlap like roof tiles; flanks take turns.
    count = rng.integers(*form.loose_pieces, endpoint=True)
    first_side = rng.choice((-1, 1))
    for index in range(count):
        place = form.piece_reach * (1 - (index + rng.random()) / count)
        drawing.add_loose_piece(form, place, first_side * (-1) ** index * rng.random() ** 0.45)
    if pale_band:
        drawing.add_pale_band()
    return Case(stage, length_mm, drawing.finish(), drawing.height_mm)


class _Drawing:
    """Paints the parts of a case over each other. `x_mm` runs from the mouth to the tail."""

    def __init__(
        self, length_mm: float, radius_mm: float, rig: Rig, light_rad: float, rng: np.random.Generator
    ) -> None:
        self.length_mm, self.radius_mm, self.rig, self.rng = length_mm, radius_mm, rig, rng
        self.light = np.array([0.6 * np.cos(light_rad), 0.6 * np.sin(light_rad), 0.8])
        self.x_mm = _axis_mm(length_mm / 2 + _MARGIN_MM / 2)[None, :] + np.float32(length_mm / 2)
        self.y_mm = _axis_mm(radius_mm + _MARGIN_MM)[:, None]
        self.height_mm: Floats = np.zeros((self.y_mm.size, self.x_mm.size), np.float32)
        self.mixture = np.zeros((*self.height_mm.shape, len(Material)), np.float32)
        self.shade = np.zeros_like(self.height_mm)
        self.bag = np.zeros(self.height_mm.shape, bool)
        self.bend_mm = rng.normal(0, 0.014) * length_mm
        self.tail_share = rng.uniform(0.2, 0.32)
        self.taper_power = rng.uniform(1.3, 1.9)
        self.bag_mixture = dead_leaf(rig.case_greenness / 3, rng)

    def add_head(self) -> None:
        radius_mm = 0.42 * self.radius_mm
        centre_mm = radius_mm - self.rng.uniform(0.1, 0.25)
        inside = (self.x_mm - centre_mm) ** 2 + (self.y_mm - self._midline_mm(0.0)) ** 2 < radius_mm**2
        self.mixture[inside, Material.BROWN] = 0.45
        self.shade[inside] = 1.0
        self.height_mm[inside] = radius_mm

    def add_bag(self) -> None:
        place = self.x_mm / self.length_mm
        ripple = 1 + 0.05 * self._noise(0.25, 0.8)
        half_width_mm = self._half_width_mm(place) * ripple
        across = (self.y_mm - self._midline_mm(place)) / np.maximum(half_width_mm, 1e-6)
        self.bag = (np.abs(across) < 1) & (place > 0) & (place < 1)
        across = across.clip(-1, 1)
        upward = np.sqrt(1 - across**2)
        lit = (across * self.light[1] + upward * self.light[2]).clip(0)
        silk = (0.12 * (place - 0.6).clip(0) / 0.4)[..., None] * np.eye(len(Material))[Material.PAPER] / 2
        self.mixture[self.bag] = np.broadcast_to(self.bag_mixture + silk, self.mixture.shape)[self.bag]
        self.shade[self.bag] = ((0.4 + 0.8 * lit) * (1 + 0.13 * self._noise(0.35, 0.05)))[self.bag]
        self.height_mm[self.bag] = (half_width_mm * (1 + upward))[self.bag]

    def add_glued_piece(self, form: Morphology) -> None:
        place = self.rng.uniform(0.03, 0.85)
        y_mm = float(self._midline_mm(place) + self.rng.uniform(-1, 1) * self._half_width_mm(place))
        size_mm = 0.7 * self.rng.uniform(*form.piece_length_mm)
        window, edge, _ = self._piece(form, place * self.length_mm, y_mm, size_mm, self.rng.normal(0, 0.25))
        inside = (edge < 1) & self.bag[window]
        tone = dead_leaf(self.rig.case_greenness / 2, self.rng)
        self.mixture[window][inside] = 0.55 * self.mixture[window][inside] + 0.45 * tone
        self.shade[window][inside & (edge > 0.86)] *= 0.9

    def add_loose_piece(self, form: Morphology, place: float, side: float) -> None:
        """Attach a piece by its front end; `side` runs from -1 to 1 across the case."""
        size_mm = self.rng.uniform(*form.piece_length_mm)
        splay_rad = side * self.rng.uniform(0.1, 0.55) + self.rng.normal(0, 0.12)
        x_mm = max(place * self.length_mm, 0.1 + 0.2 * size_mm) + 0.38 * size_mm * np.cos(splay_rad)
        across_mm = 0.85 * side * self._half_width_mm(max(place, 0.1)) + 0.35 * size_mm * np.sin(splay_rad)
        window, edge, along = self._piece(form, x_mm, self._midline_mm(place) + across_mm, size_mm, splay_rad)
        inside = edge < 1
        self.shade[window] *= 1 - 0.5 * np.exp(-(((edge - 1).clip(0) / 0.22) ** 2))
        tilt = np.array([self.rng.normal(-0.15, 0.25), 0.55 * side + self.rng.normal(0, 0.2), 1])
        lit = max(float(tilt @ self.light / np.linalg.norm(tilt)), 0)
        # Palm leaflets have parallel veins, and a cut edge dries darker.
        veins = 1 + 0.09 * np.sin(along * self.rng.uniform(18, 30) + self.rng.uniform(0, 6))
        shade = (0.5 + 0.85 * lit) * veins * (1 - 0.3 * edge**8)
        self.mixture[window][inside] = dead_leaf(self.rig.case_greenness, self.rng) * self.rng.uniform(
            0.9, 1.45
        )
        self.shade[window][inside] = shade[inside]
        self.height_mm[window][inside] = np.maximum(self.height_mm[window][inside], self.radius_mm)

    def add_pale_band(self) -> None:
        """A ring of bare silk or bleached leaf, which may be nearly as pale as the paper."""
        centre_mm = self.rng.uniform(0.3, 0.65) * self.length_mm + self.rng.normal(0, 0.15) * self.y_mm
        half_mm = self.rng.uniform(0.03, 0.06) * self.length_mm
        band = (np.abs(self.x_mm - centre_mm) < half_mm) & (self.height_mm > 0)
        self.mixture[band] = 0
        self.mixture[band, Material.PAPER] = self.rng.uniform(0.5, 0.9) / self.rig.case_brightness
        self.shade[band] = 1.0

    def finish(self) -> Floats:
        mottling = 1 + 0.1 * self._noise(0.06, 0.06) + 0.1 * self._noise(0.4, 0.3)
        brightness = self.rig.case_brightness * self.rng.uniform(0.85, 1.2)
        return np.asarray(
            self.mixture * (self.shade * mottling.clip(0.3) * brightness)[..., None], np.float32
        )

    def _piece(
        self, form: Morphology, x_mm: float, y_mm: float, size_mm: float, angle_rad: float
    ) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """A window around a piece; in it, a distance that is 1 on the piece's edge, and mm across it."""
        window = (
            slice(*np.searchsorted(self.y_mm[:, 0], (y_mm - size_mm, y_mm + size_mm))),
            slice(*np.searchsorted(self.x_mm[0], (x_mm - size_mm, x_mm + size_mm))),
        )
        dx_mm, dy_mm = self.x_mm[:, window[1]] - float(x_mm), self.y_mm[window[0]] - float(y_mm)
        cosine, sine = float(np.cos(angle_rad)), float(np.sin(angle_rad))
        along_mm, across_mm = dx_mm * cosine + dy_mm * sine, dy_mm * cosine - dx_mm * sine
        power = self.rng.uniform(*form.piece_squareness)
        width_mm = size_mm / self.rng.uniform(*form.piece_slenderness)
        edge = (np.abs(2 * along_mm / size_mm) ** power + np.abs(2 * across_mm / width_mm) ** power) ** (
            1 / power
        )
        nibbled = 1 + 0.05 * np.sin(5 * np.arctan2(across_mm, along_mm) + self.rng.uniform(0, 6))
        return window, edge * nibbled, across_mm

    def _half_width_mm(self, place: Floats | float) -> NDArray[np.float32]:
        """A cone with a rounded mouth and tip; `place` runs from 0 at the mouth to 1 at the tail."""
        place = np.clip(place, 0, 1)
        cone = 1 - (1 - self.tail_share) * (np.maximum(place - 0.2, 0) / 0.8) ** self.taper_power
        mouth = np.sqrt(1 - 0.8 * (1 - np.minimum(place / 0.2, 1)) ** 2)
        tip = np.sqrt(np.minimum((1 - place) / 0.012, 1))
        return np.asarray(self.radius_mm * cone * mouth * tip, np.float32)

    def _midline_mm(self, place: Floats | float) -> NDArray[np.float32]:
        return np.asarray(self.bend_mm * ((2 * place - 1) ** 2 - 0.5), np.float32)

    def _noise(self, along_mm: float, across_mm: float) -> Floats:
        return smooth_noise(
            self.height_mm.shape, (along_mm / DRAWING_MM_PER_PX, across_mm / DRAWING_MM_PER_PX), self.rng
        )


def dead_leaf(greenness: float, rng: np.random.Generator) -> Floats:
    """A random mixture of the materials."""
    mixture = np.zeros(len(Material), np.float32)
    green = min(rng.exponential(1) * greenness, 0.9)
    dead = [Material.BROWN, Material.WEATHERED, Material.STRAW]
    mixture[dead] = (1 - green) * rng.dirichlet((1.6, 1.2, 1.4))
    mixture[Material.DRIED_LEAF] = green
    return mixture


def smooth_noise(shape: tuple[int, ...], grain_px: tuple[float, float], rng: np.random.Generator) -> Floats:
    """`(rows, columns)` noise of about unit spread, whose grain is `(wide, high)`."""
    rows, columns = shape
    coarse = rng.standard_normal((int(rows / grain_px[1]) + 2, int(columns / grain_px[0]) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC), np.float32)


def _axis_mm(half_mm: float) -> Floats:
    half_px = round(half_mm / DRAWING_MM_PER_PX)
    return np.arange(-half_px, half_px + 1, dtype=np.float32) * np.float32(DRAWING_MM_PER_PX)
