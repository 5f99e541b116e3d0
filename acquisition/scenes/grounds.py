"""What specimens lie on: paper, trays and leaves, and the busy surroundings in which none can be counted."""

import cv2
import numpy as np
from numpy.random import Generator

from acquisition.cube import Floats
from acquisition.scenes.paint import (
    Colour,
    any_colour,
    as_pixels,
    blurred,
    from_hsv,
    leaf_green,
    log_uniform,
    shard,
    varied,
)
from acquisition.simulator.painting import smooth_noise


def any_ground(side_px: int, rng: Generator) -> Floats:
    """Draw a `(side, side, 3)` ground of a random kind."""
    grounds = (paper, coloured_sheet, dark_tray, leaf)
    return grounds[rng.choice(4, p=(0.54, 0.12, 0.19, 0.15))](side_px, rng)


def paper(side_px: int, rng: Generator) -> Floats:
    """Draw a pale page, which may be ruled, damp or creased."""
    colour = from_hsv(rng.uniform(0, 360), 0.2 * rng.random() ** 3, rng.uniform(0.6, 1))
    ground = _grained(colour, side_px, rng.choice((0, 0.005, 0.01, 0.03)), rng)
    if rng.random() < 0.1:
        _rule(ground, rng)
    if rng.random() < 0.12:
        damp = blotches(side_px, rng.uniform(20, 80), rng.uniform(0.3, 1.2), rng)
        tide_line = 4 * damp * (1 - damp) * rng.uniform(0, 0.15)
        ground *= 1 - (damp * rng.uniform(0.05, 0.3) + tide_line)[..., None] * np.array(
            [0.8, 0.9, 1.1], np.float32
        )
    for _ in range(rng.integers(1, 4) if rng.random() < 0.2 else 0):
        across_px = from_a_line_px(side_px, rng)
        fold = rng.uniform(0.05, 0.45) * np.exp(-np.minimum((across_px / rng.uniform(0.5, 2)) ** 2, 20))
        fold *= (1 + 0.35 * smooth_noise(across_px.shape, (25, 25), rng)).clip(0, 1.8)
        ground *= (1 - fold + rng.uniform(0, 0.08) * np.sign(across_px))[..., None]
    return ground


def coloured_sheet(side_px: int, rng: Generator) -> Floats:
    """Draw a coloured card, a cloth or a wooden bench."""
    if rng.random() < 0.3:
        wood = from_hsv(rng.uniform(20, 42), rng.uniform(0.25, 0.65), rng.uniform(0.35, 0.9))
        return _streaked(wood, side_px, rng.uniform(0.01, 0.1), rng)
    colour = from_hsv(
        rng.choice((55, 205, rng.uniform(0, 360))), rng.uniform(0.2, 0.9), rng.uniform(0.45, 0.95)
    )
    ground = _grained(colour, side_px, rng.uniform(0, 0.06), rng)
    if rng.random() < 0.2:
        _rule(ground, rng)
    return ground


def dark_tray(side_px: int, rng: Generator) -> Floats:
    """Draw a black or grey tray, or a cutting mat."""
    colour = from_hsv(rng.uniform(0, 360), 0.4 * rng.random() ** 2, 0.4 * rng.random() ** 1.6)
    ground = _grained(colour, side_px, rng.choice((0, 0.02, 0.04, 0.07)), rng)
    if rng.random() < 0.2:
        _rule(ground, rng)
    return ground


def leaf(side_px: int, rng: Generator) -> Floats:
    """Draw a leaf with veins, a midrib, and sometimes spots and feeding scars."""
    colour = leaf_green(rng)
    ground = _streaked(colour, side_px, rng.choice((0, 0.03, 0.06, 0.12)), rng)
    if rng.random() < 0.5:
        across_px = from_a_line_px(side_px, rng)
        veins = np.cos(across_px * 2 * np.pi / rng.uniform(3, 16)) * rng.uniform(0, 0.12)
        ground *= (1 + veins)[..., None]
        ground[across_px > 0] = (ground[across_px > 0] * rng.uniform(0.7, 1.4)) + rng.uniform(0, 0.3)
        ground[np.abs(across_px) < rng.uniform(0.5, 4)] = varied(colour, 0.4, rng)
    if rng.random() < 0.3:
        spots = blotches(side_px, rng.uniform(6, 25), rng.uniform(1.3, 2), rng)
        spots = blurred(spots, rng.uniform(0.8, 2.5))[..., None] * rng.uniform(0.4, 0.9)
        ground += spots * (
            from_hsv(rng.uniform(30, 65), rng.uniform(0.4, 0.9), rng.uniform(0.4, 0.85)) - ground
        )
    return ground


def busy_ground(side_px: int, rng: Generator) -> Floats:
    """Draw grass, litter, gravel or noise: a scene in which no count can be trusted."""
    colour = (leaf_green(rng), any_colour(rng), from_hsv(35, 0.3, 0.55))[rng.integers(3)]
    ground = _grained(colour, side_px, 0.1, rng)
    kind = rng.choice(("noise", "noise", "grass", "litter"))
    if kind == "noise":
        grain_px, octaves = log_uniform(rng, 1, 25), rng.integers(1, 5)
        spread = log_uniform(rng, 0.13 / np.sqrt(octaves), 0.6)
        for octave in range(octaves):
            noise = smooth_noise(ground.shape[:2], (grain_px * 2**octave,) * 2, rng)
            ground *= (1 + spread * noise).clip(0.05)[..., None]
        for _ in range(rng.choice((0, 0, 3, 8))):  # stones and clods
            centre, (length_px, width_px) = complex(*rng.uniform(0, side_px, 2)), rng.uniform(6, 35, 2)
            stone = shard(centre, length_px, width_px, 0, 7, rng)
            cv2.fillPoly(ground, [as_pixels(stone)], varied(colour, 0.7, rng).tolist())
        return ground * np.float32(log_uniform(rng, 0.3, 1))
    size_px = log_uniform(rng, 8, 50)
    for _ in range(min(int(4 * (side_px / size_px) ** 2) + 60, 500)):
        length_px = size_px * log_uniform(rng, 0.4, 2.5)
        width_px = length_px * (0.08 if kind == "grass" else rng.uniform(0.3, 1))
        piece = shard(
            complex(*rng.uniform(0, side_px, 2)), length_px, width_px, rng.uniform(0, np.pi), 6, rng
        )
        cv2.fillPoly(ground, [as_pixels(piece)], varied(colour, 0.5, rng).tolist())
    return blurred(ground * (1 + 0.15 * smooth_noise(ground.shape[:2], (3, 3), rng))[..., None], 0.6)


def from_a_line_px(side_px: int, rng: Generator) -> Floats:
    """Give each pixel's signed distance from a random line, which may curve."""
    y, x = np.ogrid[:side_px, :side_px]
    angle_rad, (through_y, through_x) = rng.uniform(0, 2 * np.pi), rng.uniform(0.1, 0.9, 2) * side_px
    if rng.random() < 0.25:
        angle_rad = np.pi / 2 * rng.integers(4) + rng.normal(0, 0.02)
    cosine, sine = np.cos(angle_rad), np.sin(angle_rad)
    across, along = (
        (x - through_x) * cosine + (y - through_y) * sine,
        (y - through_y) * cosine - (x - through_x) * sine,
    )
    return np.asarray(across + rng.choice((0, 0, 1)) * along**2 / rng.uniform(80, 600), np.float32)


def blotches(side_px: int, grain_px: float, rarity: float, rng: Generator) -> Floats:
    """Draw a mask of rounded patches. A `rarity` of 0 covers half of it, and 2 hardly any."""
    noise = smooth_noise((side_px, side_px), (grain_px, grain_px), rng)
    return np.asarray((0.5 + (noise - rarity) * grain_px / 3).clip(0, 1), np.float32)


def _grained(colour: Colour, side_px: int, spread: float, rng: Generator) -> Floats:
    fine, coarse = (
        smooth_noise((side_px, side_px), (grain,) * 2, rng) for grain in (log_uniform(rng, 1, 5), 50)
    )
    return np.asarray(colour * (1 + spread * (fine + coarse))[..., None], np.float32)


def _streaked(colour: Colour, side_px: int, spread: float, rng: Generator) -> Floats:
    streaks = smooth_noise((side_px, side_px), (rng.uniform(30, 200), rng.uniform(1, 6)), rng)
    turn = cv2.getRotationMatrix2D((side_px / 2, side_px / 2), rng.uniform(0, 180), 1.42)
    turned = cv2.warpAffine(streaks, turn, streaks.shape, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(
        _grained(colour, side_px, spread / 2, rng) * (1 + spread * turned)[..., None], np.float32
    )


def _rule(ground: Floats, rng: Generator) -> None:
    """Add ruled lines or a grid."""
    y, x = np.ogrid[: len(ground), : len(ground)]
    pitch_px, width_px, angle_rad = log_uniform(rng, 6, 70), rng.uniform(0.4, 1.5), rng.uniform(0, np.pi)
    colour, opacity = (
        from_hsv(rng.uniform(180, 260), rng.uniform(0, 0.7), rng.uniform(0.1, 0.8)),
        rng.uniform(0.2, 1),
    )
    for turn_rad in (0, np.pi / 2)[: rng.integers(1, 3)]:
        across_px = (x * np.cos(angle_rad + turn_rad) + y * np.sin(angle_rad + turn_rad)) % pitch_px
        line = (0.5 + width_px / 2 - np.abs(across_px - pitch_px / 2)).clip(0, 1)
        ground += (opacity * line)[..., None].astype(np.float32) * (colour - ground)
