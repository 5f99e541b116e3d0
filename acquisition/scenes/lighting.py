"""What light and a camera do to a scene: shadows, glare, blown whites, blur, noise and JPEG."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.scenes.grounds import blotches, from_a_line_px
from acquisition.scenes.paint import as_pixels, blurred, log_uniform, shard
from acquisition.simulator.painting import smooth_noise


def photograph(scene: Floats, rng: Generator) -> NDArray[np.uint8]:
    """Light a `(side, side, 3)` scene and take its picture."""
    side_px = len(scene)
    light = np.exp(rng.choice((0, 0.04, 0.15)) * smooth_noise(scene.shape[:2], (side_px, side_px), rng))
    for _ in range(rng.choice(3, p=(0.62, 0.3, 0.08))):
        light *= 1 - rng.uniform(0.15, 0.65) * blurred(_shadow(side_px, rng), log_uniform(rng, 0.5, 7))
    if rng.random() < 0.1:
        light *= _facets(side_px, rng)
    picture = scene * (light * rng.uniform(0.85, 1.1 if rng.random() < 0.85 else 1.5))[..., None]
    if rng.random() < 0.1:
        glare = smooth_noise(scene.shape[:2], (rng.uniform(30, 120), rng.uniform(30, 120)), rng).clip(0)
        picture += (rng.uniform(0.05, 0.25) * glare)[..., None]
    if rng.random() < 0.6:
        picture = blurred(
            picture, rng.uniform(0.3, 0.9) if rng.random() < 0.8 else log_uniform(rng, 0.9, 2.8)
        )
    if rng.random() < 0.15:  # as phones sharpen
        picture += rng.uniform(0.3, 1.2) * (picture - blurred(picture, rng.uniform(1, 2.5)))
    if rng.random() < 0.7:
        grain_px = rng.choice((1, 1, 2))
        picture += (
            log_uniform(rng, 0.002, 0.035) * smooth_noise(light.shape, (grain_px, grain_px), rng)[..., None]
        )
    counts: NDArray[np.uint8] = np.rint(255 * picture.clip(0, 1)).astype(np.uint8)
    if rng.random() < 0.3:
        packed = cv2.imencode(".jpg", counts, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR), np.uint8)
    return counts


def _shadow(side_px: int, rng: Generator) -> np.ndarray:
    """Draw the shadow of an edge, a cable, leaflets, foliage or a hand."""
    kind = rng.choice(("edge", "cable", "leaflets", "foliage", "hand"))
    if kind == "foliage":
        return blurred(blotches(side_px, rng.uniform(15, 70), rng.uniform(-0.5, 0.8), rng), 1.5)
    if kind == "hand":
        mask, palm = np.zeros((side_px, side_px), np.uint8), complex(*rng.uniform(0, side_px, 2))
        cv2.fillPoly(mask, [as_pixels(shard(palm, 170, 120, rng.uniform(0, 3), 5, rng))], 1)
        for heading_rad in rng.uniform(0, 7) + 0.35 * np.arange(4):
            finger = as_pixels(palm + np.array([0, rng.uniform(70, 130)]) * np.exp(1j * heading_rad))
            cv2.polylines(mask, [finger], False, 1, int(rng.integers(10, 35)))
        return mask
    across_px = from_a_line_px(side_px, rng)
    if kind == "leaflets":
        return np.asarray(np.cos(across_px * 2 * np.pi / rng.uniform(20, 130)) > rng.uniform(-0.4, 0.6))
    return np.asarray(across_px > 0 if kind == "edge" else np.abs(across_px) < rng.uniform(2, 25))


def _facets(side_px: int, rng: Generator) -> Floats:
    """Give the light on a crumpled page, whose every facet has its own tilt."""
    count = int(rng.integers(4, 45))
    sites = np.ones((side_px, side_px), np.uint8)
    sites[tuple(rng.integers(0, side_px, (2, count)))] = 0
    _, nearest = cv2.distanceTransformWithLabels(sites, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return blurred(rng.uniform(rng.uniform(0.55, 0.9), 1, count + 1)[nearest.astype(int)], 0.6)
