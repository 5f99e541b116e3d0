"""What else is brushed off a frond: leaf scraps and other insects, of a larva's size and colours."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from acquisition.simulator.painting import DRAWING_MM_PER_PX, Case, dead_leaf, smooth_noise
from acquisition.simulator.rig import Rig

_LENGTH_RANGE_MM = (3.5, 12.0)


class _Sketch:
    """A square of tone and height. Places and sizes are shares of the object's length, from its centre."""

    def __init__(self, length_mm: float, rng: np.random.Generator) -> None:
        self.length_mm, self.length_px, self.rng = length_mm, length_mm / DRAWING_MM_PER_PX, rng
        side_px = round(1.3 * self.length_px)
        self.y, self.x = (np.indices((side_px, side_px), np.float32) - side_px / 2) / self.length_px
        self.tone, self.height_mm = np.zeros((2, side_px, side_px), np.float32)

    def dome(
        self, centre: complex, length: float, width: float, tone: float = 1, turn_rad: float = 0
    ) -> None:
        turned = (self.x + 1j * self.y - centre) * np.exp(-1j * turn_rad)
        rise = 1 - (2 * turned.real / length) ** 2 - (2 * turned.imag / width) ** 2
        inside = rise > 0
        self.tone[inside] = tone * (0.5 + 0.7 * np.sqrt(rise[inside]))
        self.height_mm[inside] = 0.7 * width * self.length_mm * np.sqrt(rise[inside])

    def flat(self, points: Sequence[complex], *, stroke: float | None = None) -> None:
        """Paint a filled polygon, or with `stroke` a line that wide."""
        corners = (
            np.array([(point.real, point.imag) for point in points]) * self.length_px + len(self.tone) / 2
        )
        path = [np.rint(corners).astype(np.int32)]
        for plane, value in ((self.tone, 1.0), (self.height_mm, 0.25)):
            if stroke is None:
                cv2.fillPoly(plane, path, value)
            else:
                cv2.polylines(plane, path, False, value, max(round(stroke * self.length_px), 1))

    def legs(self, hip: float, reach: float) -> None:
        for side in (-1, 1):
            for splay_rad in (2.3, 1.5, 0.7):
                knee = hip + 0.6 * reach * np.exp(1j * side * (splay_rad + self.rng.normal(0, 0.2)))
                foot = knee + 0.4 * reach * np.exp(1j * side * (splay_rad + self.rng.normal(0, 0.6)))
                self.flat([hip, knee, foot], stroke=0.018)


def _leaf_scrap(sketch: _Sketch) -> None:
    """Torn from a leaflet: a ragged strip or wedge with parallel veins."""
    rng = sketch.rng
    along = np.linspace(-0.5, 0.5, 7)
    half_widths = rng.uniform(0.1, 0.28) * np.linspace(1, rng.uniform(0.3, 1), len(along))
    outline = np.concatenate([along + 1j * half_widths, (along - 1j * half_widths)[::-1]])
    sketch.flat((outline + rng.normal(0, 0.02, (len(outline), 2)) @ (1, 1j)).tolist())
    across_mm = (sketch.y + rng.normal(0, 0.1) * sketch.x) * sketch.length_mm
    sketch.tone *= 1 + 0.09 * np.sin(across_mm * rng.uniform(18, 30))


def _beetle(sketch: _Sketch) -> None:
    width = sketch.rng.uniform(0.3, 0.55)
    sketch.legs(-0.08, 0.2 + width / 2)
    sketch.dome(-0.42, 0.16, 0.4 * width, 0.5)
    sketch.dome(-0.26, 0.26, 0.8 * width, 0.7)
    sketch.dome(0.15, 0.7, width)
    sketch.tone[(np.abs(sketch.y) < 0.006) & (sketch.x > -0.15)] *= 0.4


def _ant(sketch: _Sketch) -> None:
    sketch.legs(-0.08, 0.42)
    sketch.flat([-0.4, 0.3], stroke=0.07)
    for centre, length, width in ((-0.39, 0.22, 0.19), (-0.1, 0.34, 0.14), (0.31, 0.38, 0.25)):
        sketch.dome(centre, length, width, 0.6)


def _fly(sketch: _Sketch) -> None:
    sketch.legs(-0.15, 0.33)
    sketch.dome(0.18, 0.5, 0.26, 0.6)
    for side in (-1, 1):
        turn_rad = side * sketch.rng.uniform(0.15, 0.6)
        sketch.dome(-0.15 + 0.34 * np.exp(1j * turn_rad), 0.66, 0.22, 2.4, turn_rad)
    sketch.dome(-0.17, 0.36, 0.3, 0.6)
    sketch.dome(-0.41, 0.18, 0.26, 0.5)


def _caterpillar(sketch: _Sketch) -> None:
    width, bend = sketch.rng.uniform(0.16, 0.3), sketch.rng.normal(0, 0.3)
    for along in np.linspace(-0.42, 0.42, 11):
        centre = along + 1j * bend * (along**2 - 0.08)
        sketch.flat([centre - 0.75j * width, centre + 0.75j * width], stroke=0.012)
        sketch.dome(centre, 0.16, width * (1 - along**2), 1.3)


INTRUDERS: dict[str, Callable[[_Sketch], None]] = {
    "leaf scrap": _leaf_scrap,
    "beetle": _beetle,
    "ant": _ant,
    "fly": _fly,
    "caterpillar": _caterpillar,
}


def choose_intruders(count: int, rng: np.random.Generator) -> list[str]:
    """Half are leaf scraps."""
    scrap, *insects = INTRUDERS
    return [scrap if rng.random() < 0.5 else str(rng.choice(insects)) for _ in range(count)]


def draw_intruder(kind: str, rig: Rig, rng: np.random.Generator) -> Case:
    """Draw a leaf scrap or another insect, of a larva's size and colour."""
    sketch = _Sketch(rng.uniform(*_LENGTH_RANGE_MM), rng)
    INTRUDERS[kind](sketch)
    mottling = 1 + 0.1 * smooth_noise(sketch.tone.shape, (11, 9), rng)
    shade = sketch.tone * mottling.clip(0.3) * rig.case_brightness * rng.uniform(0.7, 1.3)
    colour = dead_leaf(0.3 if kind in ("leaf scrap", "caterpillar") else 0, rng)
    return Case(kind, sketch.length_mm, np.asarray(shade[..., None] * colour, np.float32), sketch.height_mm)
