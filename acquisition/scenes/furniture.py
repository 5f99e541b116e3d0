"""Man-made things in view that are no specimens: print, handwriting, rulers, cards, codes and rims."""

import string
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from acquisition.cube import Floats
from acquisition.scenes.grounds import from_a_line_px
from acquisition.scenes.paint import any_colour, as_pixels, from_hsv, log_uniform

_FONTS = (
    *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono", "DejaVuSerif"),
    *("STIXGeneral", "STIXGeneralItalic", "cmss10", "cmtt10"),
)
_LETTER_PX = 32
_WHITE = np.float32(1)


def add_furniture(ground: Floats, rng: Generator) -> np.ndarray:
    """Lay one random item on a ground, and return the mask of where it lies."""
    items = (_writing, _scribble, _ruler, _colour_card, _code)
    item, zoom = items[rng.choice(5, p=(0.54, 0.08, 0.12, 0.18, 0.08))](rng)
    if zoom < 0.8:
        item = np.asarray(cv2.resize(item, None, None, zoom, zoom, cv2.INTER_AREA), np.float32)
        zoom = 1
    rows, columns = item.shape[:2]
    angle_deg = rng.uniform(0, 360) if rng.random() < 0.5 else 90 * rng.integers(4) + rng.normal(0, 2)
    transform = cv2.getRotationMatrix2D((columns / 2, rows / 2), angle_deg, zoom)
    transform[:, 2] += rng.uniform(0.1, 0.9, 2) * len(ground) - (columns / 2, rows / 2)
    laid = cv2.warpAffine(item, transform, ground.shape[:2])
    ground *= 1 - laid[..., 3:]
    ground += laid[..., :3]
    return np.asarray(cv2.dilate(laid[..., 3], np.ones((5, 5), np.uint8)) > 0.2)


def add_rim(ground: Floats, across_px: Floats, rng: Generator) -> None:
    """Draw a tray's rim, with its dark and glinting lines, where `across_px` passes 0."""
    knots_px = np.cumsum(rng.uniform(0.6, log_uniform(rng, 1.5, 8), 7))
    tones = np.exp(rng.normal(-0.2, rng.uniform(0.1, 0.7), 7))
    tones[[0, -1]] = 1
    ground *= np.interp(across_px, knots_px - knots_px[3], tones).astype(np.float32)[..., None]
    if rng.random() < 0.4:
        broken = np.cos(from_a_line_px(len(ground), rng) / rng.uniform(4, 25)).clip(0)
        glint = np.exp(-np.minimum(((across_px + rng.uniform(0, 15)) / rng.uniform(0.5, 1.5)) ** 2, 20))
        ground += (rng.uniform(0.1, 0.5) * glint * broken)[..., None]


def _writing(rng: Generator) -> tuple[Floats, float]:
    lines = [_words(rng) for _ in range(rng.choice((1, 1, 2, 3)))]
    size = (int(0.75 * _LETTER_PX * max(map(len, lines))) + 24, int(1.3 * _LETTER_PX * len(lines)) + 16)
    page = Image.new("L", size)
    if rng.random() < 0.55:
        ImageDraw.Draw(page).text((8, 8), "\n".join(lines), 255, _font(str(rng.choice(_FONTS))))
    ink = np.array(page)
    if not ink.any():
        face, thickness = (
            int(rng.integers(8)) | int(rng.choice((0, cv2.FONT_ITALIC))),
            int(rng.integers(1, 5)),
        )
        for number, line in enumerate(lines, start=1):
            cv2.putText(ink, line, (8, 40 * number), face, 1.1, 255, thickness, cv2.LINE_AA)
    return _inked(ink, rng, on_a_label=rng.random() < 0.25), log_uniform(rng, 0.15, 1.6)


def _words(rng: Generator) -> str:
    alphabets = (
        string.digits,
        string.ascii_lowercase,
        string.ascii_uppercase,
        string.ascii_letters + "1-/:.,#",
    )
    words = (
        rng.choice(list(alphabets[rng.integers(4)]), rng.choice((1, 2, 2, 4, 5, 6)))
        for _ in range(rng.integers(1, 5))
    )
    return (" " * int(rng.choice((1, 1, 3)))).join("".join(word) for word in words)


def _scribble(rng: Generator) -> tuple[Floats, float]:
    ink = np.zeros((120, 120), np.uint8)
    for _ in range(rng.integers(1, 4)):
        heading_rad = np.cumsum(rng.normal(rng.normal(0, 0.1), rng.choice((0.01, 0.3)), 30)) + rng.uniform(
            0, 7
        )
        path = np.cumsum(np.exp(1j * heading_rad)) * rng.uniform(2, 4)
        cv2.polylines(
            ink, [as_pixels(path - path.mean() + 60 + 60j)], False, 255, int(rng.integers(1, 4)), cv2.LINE_AA
        )
    return _inked(ink, rng, on_a_label=False), log_uniform(rng, 0.3, 1.2)


def _ruler(rng: Generator) -> tuple[Floats, float]:
    ink = np.zeros((70, 330), np.uint8)
    for tick in range(40):
        x, length_px = 8 + 8 * tick, {0: 34, 5: 25}.get(tick % 10, 16)
        ink[:length_px, x : x + 2] = 255
        if tick % 10 == 0:
            cv2.putText(ink, str(rng.integers(30)), (x - 5, 58), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    return _inked(ink, rng, on_a_label=rng.random() < 0.7), log_uniform(rng, 0.2, 1.5)


def _colour_card(rng: Generator) -> tuple[Floats, float]:
    rows, columns, gap_px = int(rng.integers(2, 6)), int(rng.integers(3, 8)), int(rng.integers(1, 7))
    card = np.ones((24 * rows + gap_px + 8, 24 * columns + gap_px + 8, 4), np.float32)
    card[..., :3] = rng.choice((0.05, 0.12, 0.85, 0.95))
    greys = rng.random() < 0.4
    for row, column in np.ndindex(rows, columns):
        chip = card[4 + 24 * row :, 4 + 24 * column :][gap_px:24, gap_px:24, :3]
        chip[:] = rng.uniform(0.05, 0.95) if greys else any_colour(rng)
    if rng.random() < 0.2:  # chips printed on the page itself
        card[(card == card[0, 0]).all(axis=2)] = 0
    return card, log_uniform(rng, 0.1, 1.8)


def _code(rng: Generator) -> tuple[Floats, float]:
    cells = int(rng.choice((4, 4, 21)))
    ink = np.pad(rng.integers(0, 2, (cells, cells), np.uint8), 1, constant_values=1) * np.uint8(255)
    enlarged = np.pad(cv2.resize(ink, (72, 72), interpolation=cv2.INTER_NEAREST), 8)
    return _inked(enlarged, rng, on_a_label=rng.random() < 0.5), log_uniform(rng, 0.15, 1.4)


def _inked(ink: np.ndarray, rng: Generator, *, on_a_label: bool) -> Floats:
    """Colour a mask as a picture with opacity, on white paper or on nothing."""
    colour = from_hsv(rng.choice((230, 230, 0, 130)), rng.choice((0, 0, 0.8)), rng.uniform(0.02, 0.45))
    cover = ink[..., None] / np.float32(255)
    if on_a_label:
        label = from_hsv(rng.uniform(0, 360), 0.4 * rng.random() ** 3, rng.uniform(0.65, 1))
        return np.dstack([label + cover * (colour - label), np.ones_like(cover)]).astype(np.float32)
    return np.dstack([cover * (_WHITE if rng.random() < 0.1 else colour) * np.ones(3), cover]).astype(
        np.float32
    )


@cache
def _font(name: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), _LETTER_PX)
