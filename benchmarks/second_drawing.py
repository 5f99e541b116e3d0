"""A second way of drawing trays, for judging models. `starter` is never trained on it.

It follows the words of Mohd Johari et al. 2023 and shares no code with the simulator: slender ringed
spindles with flat leaf pieces, drawn with Pillow straight into two bands.
"""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from spectral import envi

MM_PER_PX, SIDE_PX, CELL_PX, FINER = 0.14, 640, 128, 4
LENGTHS_MM = {"S2": 4.6, "S3": 5.9, "S4": 9.5, "S5": 11.3}
# The least and most pieces, their length in mm, the share of them that are round, and how far back they sit.
PIECES = {
    "S2": (2, 3, 0.8, 1.0, 0.25),
    "S3": (4, 6, 1.0, 0.0, 0.5),
    "S4": (8, 14, 1.5, 0.5, 0.85),
    "S5": (0, 2, 1.2, 0.5, 0.5),
}


@dataclass(frozen=True)
class Day:
    blur_px: float = 0.6
    tone: float = 1.0
    greenness: float = 1.15
    """A case's reflectance at 538 nm over that at 506 nm."""
    noise: float = 0.005


USUAL_DAY = Day()
OTHER_DAYS = (
    Day(blur_px=1.3),
    Day(tone=1.7),
    Day(greenness=1.6),
    Day(noise=0.02),
    Day(blur_px=1.1, tone=1.4, greenness=1.4, noise=0.012),
)


def draw_larva(stage, rng):
    """A cell's cover and tone, each from 0 to 1, and the length of the bag."""
    length_mm = LENGTHS_MM[stage] * rng.normal(1, 0.1)
    radius_mm, bow_mm = length_mm * rng.uniform(0.11, 0.15), length_mm * rng.normal(0, 0.03)
    turn = np.exp(1j * rng.uniform(0, 2 * np.pi))
    canvas = Image.new("F", (FINER * CELL_PX,) * 2)
    pen = ImageDraw.Draw(canvas)

    def paint(points_mm, tone):
        points = np.asarray(points_mm) * turn * FINER / MM_PER_PX + FINER * CELL_PX * (0.5 + 0.5j)
        pen.polygon([(point.real, point.imag) for point in points], fill=float(tone))

    def on_the_bag(along, across):
        girth = np.sin(np.pi * (0.1 + 0.84 * along) ** 0.7)
        return (along - 0.5) * length_mm + 1j * (bow_mm * np.sin(np.pi * along) + across * radius_mm * girth)

    tone, rings = rng.uniform(0.1, 0.18), np.linspace(0, 1, rng.integers(14, 30))
    for front, back in pairwise(rings):
        corners = on_the_bag(np.array([front, back, back, front]), np.array([1, 1, -1, -1]))
        paint(corners, tone * rng.uniform(0.88, 1.12))
    least, most, piece_mm, round_share, reach = PIECES[stage]
    for _ in range(rng.integers(least, most + 1)):
        if rng.random() < round_share:
            shape = 0.5 * np.exp(1j * np.linspace(0, 2 * np.pi, 20))
        else:
            shape = np.array([0.5 + 0.26j, -0.5 + 0.26j, -0.5 - 0.26j, 0.5 - 0.26j])
        across = rng.choice((-1, 1)) * (rng.uniform(0, 0.6) if stage == "S5" else rng.uniform(0.2, 1.0))
        size = piece_mm * rng.uniform(0.8, 1.2) * np.exp(1j * rng.normal(0, 0.6))
        paint(on_the_bag(rng.uniform(0.07, reach), across) + size * shape, tone * rng.uniform(0.75, 1.5))
    fine = np.asarray(canvas).reshape(CELL_PX, FINER, CELL_PX, FINER)
    return (fine > 0).mean(axis=(1, 3)), fine.mean(axis=(1, 3)), length_mm


def write_tray(path, stages, day, rng):
    """Write a two-band ENVI cube, with a truth file that gives each larva's stage and centre."""
    cover, tones = np.zeros((2, SIDE_PX, SIDE_PX))
    cells = SIDE_PX // CELL_PX
    truth = []
    for stage, cell in zip(stages, rng.permutation(cells**2), strict=False):
        top, left = (CELL_PX * int(at) for at in divmod(cell, cells))
        window = np.s_[top : top + CELL_PX, left : left + CELL_PX]
        cover[window], tones[window], length_mm = draw_larva(stage, rng)
        y_px, x_px = ndimage.center_of_mass(cover[window])
        truth.append({"stage": stage, "length_mm": length_mm, "x_px": left + x_px, "y_px": top + y_px})
    planes = [0.8 * (1 - cover) + day.tone * gain * tones for gain in (1, day.greenness)]
    values = np.dstack([ndimage.gaussian_filter(plane, day.blur_px) for plane in planes])
    write_two_bands(path, values + rng.normal(0, day.noise, values.shape), truth)


def write_two_bands(path, values, truth):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {"wavelength": [506, 538], "wavelength units": "nm", "mm per pixel": MM_PER_PX}
    envi.save_image(str(path), values.astype(np.float32), metadata=header, interleave="bsq", force=True)
    path.with_suffix(".truth.json").write_text(json.dumps({"larvae": truth}))


def write_trays(folder, trays, seed, days=(USUAL_DAY,)):
    """Trays of 10 larvae in a folder per stage. The days take turns."""
    for number in range(trays):
        round_number, stage = number // 4, list(LENGTHS_MM)[number % 4]
        path, rng = Path(folder, stage, f"tray{number}.hdr"), np.random.default_rng([seed, number])
        write_tray(path, [stage] * 10, days[round_number % len(days)], rng)
    return Path(folder)
