"""Trays of plain geometric larvae. They share no shape with `cases`, so nothing can be tuned to it alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats

Form: TypeAlias = Literal["ellipse", "cone", "capsule"]
FORMS: tuple[Form, ...] = ("ellipse", "cone", "capsule")

_PAPER = (0.79, 0.84)
_SUBPIXEL_BITS = 4
_FRASS_DIAMETER_MM = (0.3, 1.3)


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One larva. Its centre is x + iy in millimetres, and its tail points along `heading_rad`."""

    centre_mm: complex
    length_mm: float
    heading_rad: float = 0.0
    form: Form = "ellipse"
    slenderness: float = 3.6
    bend: float = 0.0
    """How far its ends lie to one side of its middle, as a share of its length."""
    pieces: int = 0
    """Rectangles stuck on its flanks."""

    def polygons_mm(self, rng: np.random.Generator) -> list[NDArray[np.complex128]]:
        """The body, then its pieces."""
        radius = 0.5 / self.slenderness
        x = np.cos(np.linspace(0, np.pi, 40)) / 2
        half_width = {
            "ellipse": radius * np.sqrt(1 - 4 * x**2),
            "cone": radius * (0.6 - 0.8 * x),
            "capsule": np.sqrt((radius**2 - (np.abs(x) - 0.5 + radius).clip(0) ** 2).clip(0)),
        }[self.form]
        polygons = [np.concatenate([x + 1j * half_width, (x - 1j * half_width)[::-1]])]
        for _ in range(self.pieces):
            at, side = rng.integers(17, 29), rng.choice((-1, 1))
            half_sides = rng.uniform(0.05, 0.11), rng.uniform(0.035, 0.06)
            corners = np.array([(1, 1j), (-1, 1j), (-1, -1j), (1, -1j)]) @ half_sides
            turn = np.exp(1j * side * rng.uniform(0, 1.2))
            polygons.append(x[at] + 1j * side * half_width[at] + turn * corners)
        polygons = [part + 4j * self.bend * part.real**2 for part in polygons]
        return [self.centre_mm + self.length_mm * np.exp(1j * self.heading_rad) * part for part in polygons]


def in_a_grid(
    lengths_mm: Sequence[float],
    size_mm: tuple[float, float],
    form: Form,
    pieces: int,
    rng: np.random.Generator,
) -> list[Figure]:
    """Larvae at random headings, each in a cell of its own on a tray of `(height, width)`."""
    height_mm, width_mm = size_mm
    columns = int(np.ceil(np.sqrt(len(lengths_mm) * width_mm / height_mm)))
    rows = -(-len(lengths_mm) // columns)
    return [
        Figure(
            centre_mm=complex(
                (at % columns + 0.5) * width_mm / columns, (at // columns + 0.5) * height_mm / rows
            ),
            length_mm=length_mm,
            heading_rad=rng.uniform(0, 2 * np.pi),
            form=form,
            slenderness=rng.uniform(2.6, 4.6),
            pieces=pieces,
        )
        for at, length_mm in enumerate(lengths_mm)
    ]


def sketch(
    figures: Sequence[Figure],
    shape: tuple[int, int],
    mm_per_px: float,
    rng: np.random.Generator,
    *,
    tone: float = 0.2,
    noise: float = 0.0,
    vignetting: float = 0.0,
    frass: int = 0,
) -> tuple[Floats, list[NDArray[np.int32]]]:
    """Two planes of reflectance, and the outline of each figure's body.

    `tone` and `noise` are shares of the paper's level; `vignetting` is the share of light lost in a corner.
    """
    cover = np.zeros(shape, np.uint8)
    outlines = []
    for figure in figures:
        polygons = [np.column_stack([part.real, part.imag]) / mm_per_px for part in figure.polygons_mm(rng)]
        outlines.append(np.rint(polygons[0]).astype(np.int32))
        for polygon in polygons:
            cv2.fillPoly(
                cover, [np.rint(polygon * 2**_SUBPIXEL_BITS).astype(np.int32)], 1, shift=_SUBPIXEL_BITS
            )
    clear_px = round(_FRASS_DIAMETER_MM[1] / mm_per_px)
    for row, column in rng.integers(clear_px, np.subtract(shape, clear_px), (frass, 2)).tolist():
        if not cover[row - clear_px : row + clear_px, column - clear_px : column + clear_px].any():
            cv2.circle(
                cover, (column, row), int(rng.uniform(*_FRASS_DIAMETER_MM) / 2 / mm_per_px), 1, cv2.FILLED
            )
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape)
    grey = (1 - vignetting * (y[:, None] ** 2 + x**2) / 2) * (1 - np.float32(1 - tone) * cover)
    planes = np.array(_PAPER, np.float32)[:, None, None] * grey
    if noise:
        planes += noise * _PAPER[0] * rng.standard_normal(planes.shape, np.float32)
    return np.asarray(planes, np.float32), outlines
