"""Crops of things that are not specimens, made from the specimens' own crops.

A network that has only seen larvae has no reason to notice what sets them apart from a leaf scrap. Decoys
take the larvae's sizes and tones, and come in any sharpness, so only shape and shading tell them apart.
"""

from itertools import pairwise

import cv2
import numpy as np

from acquisition.cube import Floats
from classifiers.wear import body_of, offsets_from, tone_of

_SUBPIXEL_BITS = 4


def make_decoys(crops: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw things that are not specimens, in the specimens' sizes and tones.

    Parameters
    ----------
    crops
        `(specimens, bands, height, width)`, in which paper is 1.

    Returns
    -------
    numpy.ndarray
        `(count, bands, height, width)`, likewise.
    """
    decoys = np.empty((count, *crops.shape[1:]), np.float32)
    for decoy in decoys:
        darkness = 1 - crops[rng.integers(len(crops))]
        decoy[:] = 1 - (_distorted if rng.random() < 0.2 else _drawn)(darkness, rng)
    return decoys


def _distorted(darkness: Floats, rng: np.random.Generator) -> Floats:
    """Make the specimen far thinner or fatter, give it two like ends, or pinch it into beads."""
    _, height, width = darkness.shape
    y, x = offsets_from(darkness, np.array([height, width]) / 2)
    match rng.integers(3):
        case 0:
            y /= rng.choice((rng.uniform(0.35, 0.5), rng.uniform(1.8, 2.4)))
        case 1:
            x = np.abs(x) * rng.choice((-1, 1)) * rng.uniform(0.7, 1.5)
        case _:
            y /= 1 + 0.6 * np.sin(x / width * rng.uniform(20, 45) + rng.uniform(0, 6))
    grid = np.dstack([x + width / 2, y + height / 2]).astype(np.float32)
    return np.array([cv2.remap(plane, grid, None, cv2.INTER_LINEAR) for plane in darkness])


def _drawn(darkness: Floats, rng: np.random.Generator) -> Floats:
    """Draw a flat polygon or a row of lobes, of about the specimen's length and tone."""
    body, shape = body_of(darkness), darkness.shape[1:]
    length_px = max(np.ptp(body[:, 1]), 8) * rng.uniform(0.7, 1.2)
    y, x = offsets_from(darkness, np.array(shape) / 2)
    cover, shade = _polygon(shape, length_px, rng) if rng.random() < 0.4 else _lobes(y, x, length_px, rng)
    if rng.random() < 0.4:
        cover = np.maximum(cover, _bristles(cover, rng))
    grain = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), rng.uniform(0.5, 2.5))
    ribs = np.sin((x if rng.random() < 0.7 else y) * rng.uniform(0.8, 2.8)) * (rng.random() < 0.3)
    shade = shade * (1 + rng.uniform(0, 0.15) * grain / grain.std() + rng.uniform(0, 0.25) * ribs)
    tone = (1 - tone_of(darkness, body)) * np.exp(rng.uniform(-0.6, 0.6))
    inside = 1 - (tone * shade).clip(0, 1)
    shadow = rng.uniform(0, 0.3) * np.roll(cover, rng.integers(-2, 3, 2), (0, 1))
    # As in a real crop, all beyond a narrow rim is cut away.
    rim = cv2.dilate((cover > 0.5).view(np.uint8), np.ones((rng.choice((3, 5)),) * 2, np.uint8))
    blur_px = rng.uniform(0.3, 1.3)
    planes = inside * cover + shadow * (1 - cover)
    return np.array([cv2.GaussianBlur(plane, (0, 0), blur_px) * rim for plane in planes], np.float32)


def _polygon(shape: tuple[int, ...], length_px: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    corners = rng.integers(3, 14)
    angles = (np.arange(corners) + rng.uniform(-0.4, 0.4, corners) + rng.random()) * 2 * np.pi / corners
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.sign(points) * np.abs(points) ** rng.uniform(0.2, 1) * rng.uniform(0.8, 1.1, (corners, 2))
    points[:, 1] *= 1 + rng.uniform(-0.6, 0.6) * points[:, 0]
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0) - 0.5
    points = points * (length_px, length_px * rng.uniform(0.15, 0.6)) + np.array(shape[::-1]) / 2
    cover = np.zeros(shape, np.uint8)
    cv2.fillPoly(
        cover, [np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32)], 255, cv2.LINE_AA, _SUBPIXEL_BITS
    )
    return cover / 255, np.ones(cover.shape)


def _lobes(
    y: np.ndarray, x: np.ndarray, length_px: float, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    x = x / length_px
    y = y / length_px + rng.normal(0, 0.2) * (x**2 - 0.1)
    count = rng.choice((1, 2, 2, 3, 3, 3, 4, 8, 12))
    breadth, evenness = rng.uniform(0.15, 0.6 if count < 5 else 0.35), 0.45 if count < 5 else 0.9
    ends = np.linspace(-0.5, 0.5, count + 1)
    ends[1:-1] += rng.uniform(-0.45, 0.45, count - 1) / count
    cover, shade = np.zeros(x.shape), np.ones(x.shape)
    for start, end in pairwise(ends):
        half_length = max((end - start) * rng.uniform(0.55, 0.9), 0.07)
        half_width = breadth / 2 * rng.uniform(evenness, 1.05)
        rise = 1 - ((x - (start + end) / 2) / half_length) ** 2 - (y / half_width) ** 2
        cover = np.maximum(cover, (0.5 + rise * half_width * length_px / 2).clip(0, 1))
        rounded = 1 + rng.uniform(0, 0.8) * (np.sqrt(rise.clip(0)) - 0.7)
        shade = np.where(rise > 0, rng.uniform(0.7, 1.3) * rounded, shade)
    return cover, shade


def _bristles(cover: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    lines = np.zeros(cover.shape, np.uint8)
    places = np.argwhere(cover >= cover.max() / 2)[:, ::-1]
    for root in rng.choice(places, rng.integers(3, 25)):
        tip = root + rng.normal(0, (2, 0.7 * np.ptp(places[:, 1])))
        cv2.line(lines, root.tolist(), np.rint(tip).astype(int).tolist(), int(rng.integers(100, 256)))
    return lines / 255
