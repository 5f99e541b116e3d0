"""Colours, textures and a small canvas on which one object is painted."""

import cmath
import colorsys
import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.simulator.painting import smooth_noise

Colour: TypeAlias = NDArray[np.float32]
"""Red, green and blue, from 0 to 1."""
Points: TypeAlias = NDArray[np.complexfloating]
"""Positions as x + iy."""

_FRACTION_BITS = 4
_REACH = 1.05  # of an object's length, from its middle to the canvas's edge


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform, as suits a size."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def from_hsv(hue_deg: float, saturation: float, value: float) -> Colour:
    """Convert a hue, a saturation and a value to a colour."""
    return np.array(colorsys.hsv_to_rgb(hue_deg % 360 / 360, saturation, value), np.float32)


def any_colour(rng: Generator) -> Colour:
    """Draw a colour of any hue and lightness."""
    return from_hsv(rng.uniform(0, 360), rng.random(), rng.uniform(0.1, 1))


def leaf_green(rng: Generator) -> Colour:
    """Draw the colour of a living leaf."""
    return from_hsv(rng.uniform(72, 140), rng.uniform(0.35, 0.9), rng.uniform(0.25, 0.75))


def varied(colour: Colour, spread: float, rng: Generator) -> Colour:
    """Change a colour's lightness by about `spread`, as a share, and its hue by a quarter of that."""
    return (colour * np.exp(spread * (rng.normal() + rng.normal(0, 0.25, 3)))).astype(np.float32).clip(0, 1)


def blurred(picture: np.ndarray, sigma_px: float) -> Floats:
    """Blur a picture with a Gaussian."""
    return np.asarray(cv2.GaussianBlur(picture.astype(np.float32, copy=False), (0, 0), sigma_px), np.float32)


def as_pixels(points: Points) -> NDArray[np.int32]:
    """Round x + iy to the `(points, 2)` array that OpenCV draws."""
    return np.asarray(np.rint(np.column_stack([points.real, points.imag])), np.int32)


@dataclass(frozen=True)
class Cutout:
    """One painted object, at the scene's resolution."""

    colours: Floats
    """`(rows, columns, 3)`, already multiplied by `cover`."""
    cover: Floats
    """How much of each pixel it hides, from 0 to 1."""
    body: NDArray[np.bool_]
    """What a finder should outline: all but legs, bristles and clear wings."""
    heading_rad: float = 0.0
    """Of its long axis, as it was painted."""

    def mirrored(self, rng: Generator) -> "Cutout":
        """Return one of its eight mirror images, in a slightly different tone."""
        rows, columns, turn = rng.integers(0, 2, 3)
        layers = [
            layer[:: 1 - 2 * rows, :: 1 - 2 * columns] for layer in (self.colours, self.cover, self.body)
        ]
        colours, cover, body = (layer.swapaxes(0, 1) if turn else layer for layer in layers)
        return Cutout(colours * np.float32(rng.uniform(0.85, 1.15)), cover, body)  # type: ignore[arg-type]


class Easel:
    """Paints one object, pointing either way along a heading, by default a random one.

    Lengths are shares of its own, and 0 is its middle."""

    def __init__(self, length_px: float, rng: Generator, heading_rad: float | None = None) -> None:
        self.rng = rng
        self._heading_rad = (
            rng.uniform(0, 2 * math.pi) if heading_rad is None else heading_rad + math.pi * rng.integers(2)
        )
        self._fineness = 4 - bisect_right((10, 20, 60), length_px)  # the smaller the object, the finer
        self.unit_px = length_px * self._fineness
        side_px = self._fineness * (2 * math.ceil(_REACH * length_px) + 2)
        self._middle = complex(*(side_px / 2 + rng.uniform(-0.5, 0.5, 2) * self._fineness))
        self._turn = cmath.rect(self.unit_px, self._heading_rad)
        self._paint = np.zeros((side_px, side_px, 4), np.uint8)
        self._body = np.zeros((side_px, side_px), np.uint8)

    def fill(self, polygon: Points, colour: Colour, *, opacity: float = 1, edge_tone: float = 1) -> None:
        """Paint a polygon, which joins the body if it is opaque, with an edge of another tone."""
        corners = [self._placed(polygon)]
        cv2.fillPoly(self._paint, corners, _ink(colour, opacity), shift=_FRACTION_BITS)
        if opacity == 1:
            cv2.fillPoly(self._body, corners, 1, shift=_FRACTION_BITS)
        if edge_tone != 1:
            cv2.polylines(self._paint, corners, True, _ink(colour * edge_tone, opacity), shift=_FRACTION_BITS)

    def stroke(self, path: Points, width: float, colour: Colour, *, is_body: bool = False) -> None:
        """Paint a line. One that is thinner than a pixel comes out faint."""
        width_px, corners = width * self.unit_px, [self._placed(path)]
        thickness = max(round(width_px), 1)
        ink = _ink(colour, 1 if is_body else min(width_px, 1))
        cv2.polylines(self._paint, corners, False, ink, thickness, shift=_FRACTION_BITS)
        if is_body:
            cv2.polylines(self._body, corners, False, 1, thickness, shift=_FRACTION_BITS)

    def finish(self, *, roundness: float = 0, mottling: float = 0, gloss: float = 0) -> Cutout:
        """Shade the object as a rounded, mottled, glossy thing, each from 0 to 1, and cut it out."""
        step = self._fineness
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(self._paint[..., 3]))
        rows = slice(y // step * step, ((y + height) // step + 1) * step)
        columns = slice(x // step * step, ((x + width) // step + 1) * step)
        paint, body = self._paint[rows, columns].astype(np.float32) / 255, self._body[rows, columns]
        shade = np.ones(body.shape, np.float32)
        if roundness or gloss:
            depth = cv2.distanceTransform(np.pad(body, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
            dome = np.sqrt(depth / max(float(depth.max()), 1))
            lit = np.roll(dome, np.rint(self.rng.normal(0, 0.25, 2) * depth.max()).astype(int), (0, 1))
            shade += roundness * (lit - 0.7)
            paint[..., :3] += (gloss * (lit - 0.8).clip(0) * 5 * body)[..., None]
        if mottling:
            for grain in (self.rng.uniform(0.02, 0.06), self.rng.uniform(0.1, 0.25)):
                grain_px = max(grain * self.unit_px, 1)
                shade *= np.exp(0.25 * mottling * smooth_noise(body.shape, (grain_px, grain_px), self.rng))
        paint[..., :3] = np.minimum(paint[..., :3] * shade[..., None], paint[..., 3:])
        size = (body.shape[1] // step, body.shape[0] // step)
        small = np.asarray(cv2.resize(paint, size, interpolation=cv2.INTER_AREA), np.float32)
        inside = cv2.resize(body * 255, size, interpolation=cv2.INTER_AREA) > 100
        return Cutout(small[..., :3], small[..., 3], inside, self._heading_rad)

    def _placed(self, points: Points) -> NDArray[np.int32]:
        return as_pixels((points * self._turn + self._middle) * 2**_FRACTION_BITS)


def oval(centre: complex, length: float, width: float, heading_rad: float = 0, power: float = 2) -> Points:
    """Outline a superellipse: a `power` of 1 gives a diamond, 2 an ellipse and 8 nearly a rectangle."""
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False))
    outline = circle / (np.abs(circle.real) ** power + np.abs(circle.imag) ** power) ** (1 / power)
    return np.asarray(
        centre + (outline.real * length + 1j * outline.imag * width) * cmath.rect(0.5, heading_rad)
    )


def shard(
    centre: complex, length: float, width: float, heading_rad: float, corners: int, rng: Generator
) -> Points:
    """Outline a broken piece with straight sides."""
    turns = (np.arange(corners) + rng.uniform(-0.35, 0.35, corners) + rng.random()) / corners
    outline = rng.uniform(0.75, 1.15, corners) * np.exp(2j * np.pi * turns)
    return np.asarray(
        centre + (outline.real * length + 1j * outline.imag * width) * cmath.rect(0.5, heading_rad)
    )


def _ink(colour: Colour, opacity: float) -> list[float]:
    return [255 * opacity * min(value, 1) for value in (*colour.tolist(), 1)]
