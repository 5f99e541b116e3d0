"""What makes a real tray hard: things in view that are not larvae, creases, and cast shadows."""

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.simulator.materials import Material
from acquisition.simulator.painting import smooth_noise
from acquisition.simulator.placing import Mask

_INK = 25
_PAPER = 255
_CLEARANCE_PX = 10
_WORDS = ("Block 17", "Palm 4B", "Frond 9", "Tray 112", "Estate III", "2026-05-14")


def add_furniture(materials: Floats, rng: np.random.Generator) -> Mask:
    """Draw a rim with the bench beyond it, a label, a ruler and a colour card. Returns where they are."""
    side_px = len(materials)
    tone = np.full((side_px, side_px), _PAPER, np.uint8)
    covered = np.zeros_like(tone)
    for quarter, item in zip(rng.permutation(4), (_label(rng), _ruler(rng), _card(rng)), strict=False):
        rows, columns = item.shape
        transform = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.uniform(0, 360), 1)
        centre = (0.3 + 0.4 * np.array(divmod(quarter, 2)) + rng.uniform(-0.04, 0.04, 2)) * side_px
        transform[:, 2] += centre - (columns / 2, rows / 2)
        cv2.warpAffine(item, transform, tone.shape, tone, borderMode=cv2.BORDER_TRANSPARENT)
        covered[cv2.warpAffine(np.ones_like(item), transform, tone.shape) > 0] = 1

    # A round bowl a little wider than the frame, so that larvae can also be cut by the frame's edge.
    y, x = np.ogrid[:side_px, :side_px]
    centre_x, centre_y = side_px * rng.uniform(0.44, 0.56, 2)
    beyond_px = np.hypot(x - centre_x, y - centre_y) - side_px * rng.uniform(0.54, 0.62)
    bench = rng.uniform(0.08, 0.35) * (1 + 0.2 * smooth_noise(tone.shape, (40, 6), rng))
    rim = np.interp(beyond_px, (0, 3, 8, 12, 25), (1, 0.45, 0.45, 0.95, 0.8))
    materials[..., Material.PAPER] *= np.where(beyond_px > 25, bench, rim) * tone / _PAPER
    covered[beyond_px > 0] = 1
    return np.asarray(cv2.dilate(covered, np.ones((2 * _CLEARANCE_PX + 1,) * 2, np.uint8)) > 0)


def uneven_light(shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Draw the light on creased paper under two cast shadows: a wide one, and one as of a cable."""
    y, x = np.ogrid[: shape[0], : shape[1]]

    def from_a_line_px() -> Floats:
        angle_rad, (through_y, through_x) = rng.uniform(0, 2 * np.pi), rng.uniform(0.15, 0.85, 2) * shape
        straight = (x - through_x) * np.cos(angle_rad) + (y - through_y) * np.sin(angle_rad)
        return np.asarray(straight + 6 * smooth_noise(shape, (200, 200), rng), np.float32)

    light = np.ones(shape, np.float32)
    for _ in range(3):
        across_px = from_a_line_px()
        light *= 1 + rng.uniform(0.03, 0.08) * np.sign(across_px) * np.exp(-np.abs(across_px) / 60)
        fold = (rng.uniform(0.15, 0.35) * (1 + 0.3 * smooth_noise(shape, (60, 60), rng))).clip(0, 0.6)
        light *= 1 - fold * np.exp(-np.minimum((across_px / rng.uniform(1, 3)) ** 2, 30))
    for inside_px in (from_a_line_px() - 150, rng.uniform(15, 50) - np.abs(from_a_line_px())):
        light *= 1 - rng.uniform(0.15, 0.45) * (1 + np.tanh(inside_px / rng.uniform(4, 25))) / 2
    return light


def _label(rng: np.random.Generator) -> np.ndarray:
    label = np.full((90, 230), rng.integers(215, 256), np.uint8)
    font_scale, stroke_px = rng.uniform(0.7, 1.2), int(rng.integers(1, 4))
    for baseline, word in zip((36, 76), rng.choice(_WORDS, 2), strict=True):
        cv2.putText(label, word, (10, baseline), cv2.FONT_HERSHEY_SIMPLEX, font_scale, _INK, stroke_px)
    return label


def _ruler(rng: np.random.Generator) -> np.ndarray:
    ruler = np.full((70, 290), rng.integers(170, 256), np.uint8)
    for tick in range(35):
        x = 8 + 8 * tick
        length_px = {0: 32, 5: 24}.get(tick % 10, 16)
        ruler[:length_px, x : x + 2] = _INK
        if tick % 10 == 0:
            cv2.putText(ruler, str(tick // 10), (x - 5, 56), cv2.FONT_HERSHEY_SIMPLEX, 0.7, _INK, 2)
    return ruler


def _card(rng: np.random.Generator) -> np.ndarray:
    """Draw a colour card: four rows of six chips, on black or on white."""
    pitch_px = int(rng.integers(20, 34))
    card = np.full((4 * pitch_px + 5, 6 * pitch_px + 5), rng.choice((_INK, _PAPER)), np.uint8)
    for row, column in np.ndindex(4, 6):
        top, left = row * pitch_px, column * pitch_px
        card[top + 5 : top + pitch_px, left + 5 : left + pitch_px] = rng.integers(15, 250)
    return card
