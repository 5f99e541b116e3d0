"""Things that lie among the specimens and must not be counted: frass, crumbs, scraps and fibres."""

import cv2
import numpy as np
from numpy.random import Generator

from acquisition.scenes.grounds import blotches
from acquisition.scenes.paint import Colour, Cutout, Easel, log_uniform, oval, shard, varied
from acquisition.simulator.painting import smooth_noise


def pellet(length_px: float, colour: Colour, rng: Generator) -> Cutout:
    """Paint a pellet of frass, or sometimes two or three in a row."""
    easel = Easel(length_px, rng)
    width = rng.uniform(0.4, 0.95)
    for centre in (-0.42, 0.42) if rng.random() < 0.08 else (0,):
        easel.fill(oval(centre, 0.9, 0.9 * width), varied(colour, 0.2, rng))
    return easel.finish()


def crumbs(side_px: int, longest_px: float, colour: Colour, rng: Generator) -> Cutout:
    """Paint a scene's worth of broken feed or soil: heaped in places, and strewn thinly over the rest."""
    fine_px, count = 2 * side_px, int(3 * (side_px / longest_px) ** 2 * log_uniform(rng, 0.6, 4))
    heaps = blotches(side_px, rng.uniform(20, 90), rng.uniform(-0.6, 1.2), rng)
    chances = cv2.GaussianBlur(heaps, (0, 0), 4) + log_uniform(rng, 0.04, 0.3)
    places = rng.uniform(0, side_px, (min(count, 3000), 2))
    places = places[rng.random(len(places)) < chances[tuple(places.astype(int).T[::-1])]]
    shape = (len(places), 1)
    corners = np.exp(2j * np.pi * (np.arange(6) + rng.uniform(-0.4, 0.4, (len(places), 6))) / 6)
    corners *= rng.uniform(0.55, 1.15, corners.shape)
    corners = (corners.real + 1j * corners.imag * rng.uniform(0.4, 1, shape)) * np.exp(7j * rng.random(shape))
    corners *= longest_px * np.exp(rng.uniform(-1.5, 0, shape))
    polygons = np.rint(np.stack([corners.real, corners.imag], axis=2) + 2 * places[:, None]).astype(np.int32)
    tones = rng.normal(0, rng.uniform(0.1, 0.35), shape) + rng.normal(0, 0.05, (len(places), 3))
    colours = np.column_stack([(colour * np.exp(tones)).clip(0, 1), np.ones(shape)])
    edge_tone = rng.uniform(0.3, 0.9)
    paint = np.zeros((fine_px, fine_px, 4), np.float32)
    for polygon, (red, green, blue, _) in zip(polygons, colours.tolist(), strict=True):
        cv2.fillPoly(paint, [polygon + 1], (red * edge_tone, green * edge_tone, blue * edge_tone, 1))
        cv2.fillPoly(paint, [polygon], (red, green, blue, 1))
    small = np.asarray(cv2.resize(paint, (side_px, side_px), interpolation=cv2.INTER_AREA), np.float32)
    grain = np.exp(rng.uniform(0, 0.2) * smooth_noise(heaps.shape, (2, 2), rng))
    return Cutout(small[..., :3] * grain[..., None], small[..., 3], np.zeros(heaps.shape, bool))


def scrap(length_px: float, colour: Colour, rng: Generator) -> Cutout:
    """Paint a flat piece of leaf or paper: cut square, or torn."""
    easel = Easel(length_px, rng)
    width, colour = log_uniform(rng, 0.15, 0.9), varied(colour, 0.15, rng)
    if rng.random() < 0.65:
        corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
        skew = rng.choice((0, 0.05)) * rng.normal(size=4)
        easel.fill(corners.real + skew + 1j * width * corners.imag, colour)
    else:
        width = max(width, 0.6)
        easel.fill(shard(0, 1.1, 1.1 * width, 0, int(rng.integers(4, 7)), rng), colour)
    if rng.random() < 0.4:
        for across in np.linspace(-0.25, 0.25, 3) * width:
            easel.stroke(np.array([-0.3, 0.3]) + 1j * across, 0.02, colour * 0.8, is_body=True)
    return easel.finish(mottling=rng.choice((0, 0.1, 0.25)))


def fibre(length_px: float, colour: Colour, rng: Generator) -> Cutout:
    """Paint a hair, a thread or a splinter."""
    easel = Easel(length_px, rng)
    heading_rad = np.cumsum(rng.normal(0, rng.choice((0.02, 0.15, 0.4)), 12))
    path = np.cumsum(np.exp(1j * heading_rad)) / 12
    width = min(rng.uniform(0.3, 1.6) / length_px, 0.04)
    easel.stroke(path - path.mean(), width, colour, is_body=width * length_px > 1)
    return easel.finish()
