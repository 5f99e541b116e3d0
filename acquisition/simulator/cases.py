"""The shapes of *Metisa plana*'s cases, stage by stage, as polygons.

The mean lengths of S2–S5, and the kind and place of their leaf pieces, follow Mohd Johari et al. 2023. The
proportions were judged by eye from one picture of seven real cases. All else is assumed.
"""

from dataclasses import dataclass, fields
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.simulator.rig import Rig

Polygon: TypeAlias = NDArray[np.complex128]
"""Corners as x + iy. The mouth is to the left."""

_MATURITY_SD = 0.17  # in stages: about 1 case in 300 is nearer a neighbouring stage's shape than its own
_BAG_POINTS = 14


@dataclass(frozen=True, kw_only=True)
class Morphology:
    """A stage's case. Sizes without a unit are shares of the bag's length.

    A pair runs from a slender case with its pieces pressed flat to a stubby one that bristles with them.
    """

    length_mm: float
    length_sd_mm: float
    width: tuple[float, float]
    taper: float
    """Below 1 the bag is a funnel, at 1 a cone, and above that more and more a cylinder."""
    loose_pieces: float
    piece_length: tuple[float, float]
    piece_slenderness: float
    piece_squareness: float
    """A superellipse's exponent: 2 is round and 6 nearly rectangular."""
    piece_reach: float
    """The share of the bag, from its mouth, to which loose pieces are attached."""
    splay_rad: tuple[float, float]
    glued_pieces: float
    stalk_chance: float


ALL_STAGES = {
    "S1": Morphology(
        length_mm=2.4, length_sd_mm=0.25, width=(0.35, 0.7), taper=0.4, glued_pieces=0, stalk_chance=0,
        loose_pieces=0, piece_length=(0.2, 0.3), piece_slenderness=1.1, piece_squareness=2, piece_reach=0.1,
        splay_rad=(0.6, 1.6),
    ),
    "S2": Morphology(
        length_mm=4.6, length_sd_mm=0.5, width=(0.27, 0.5), taper=2.3, glued_pieces=2, stalk_chance=0.03,
        loose_pieces=2.9, piece_length=(0.18, 0.36), piece_slenderness=1.15, piece_squareness=2,
        piece_reach=0.17, splay_rad=(0.7, 2.0),
    ),
    "S3": Morphology(
        length_mm=5.9, length_sd_mm=0.6, width=(0.26, 0.48), taper=2.3, glued_pieces=4, stalk_chance=0.03,
        loose_pieces=5, piece_length=(0.26, 0.55), piece_slenderness=2.0, piece_squareness=6, piece_reach=0.5,
        splay_rad=(0.45, 1.9),
    ),
    "S4": Morphology(
        length_mm=9.5, length_sd_mm=0.85, width=(0.24, 0.42), taper=1.3, glued_pieces=8, stalk_chance=0.05,
        loose_pieces=13, piece_length=(0.21, 0.34), piece_slenderness=1.4, piece_squareness=3.2,
        piece_reach=0.68, splay_rad=(0.45, 1.7),
    ),
    "S5": Morphology(
        length_mm=11.3, length_sd_mm=0.95, width=(0.22, 0.42), taper=3.2, glued_pieces=18, stalk_chance=0.3,
        loose_pieces=0.6, piece_length=(0.13, 0.2), piece_slenderness=1.4, piece_squareness=3.2,
        piece_reach=0.6, splay_rad=(0.15, 0.35),
    ),
    "S6": Morphology(
        length_mm=13.5, length_sd_mm=1.0, width=(0.27, 0.4), taper=2.6, glued_pieces=12, stalk_chance=0.1,
        loose_pieces=1.5, piece_length=(0.1, 0.15), piece_slenderness=1.3, piece_squareness=3,
        piece_reach=0.15, splay_rad=(0.4, 1.6),
    ),
    "S7": Morphology(
        length_mm=16.0, length_sd_mm=1.0, width=(0.28, 0.42), taper=2.6, glued_pieces=12, stalk_chance=0.1,
        loose_pieces=4, piece_length=(0.11, 0.17), piece_slenderness=1.3, piece_squareness=3,
        piece_reach=0.3, splay_rad=(0.3, 1.1),
    ),
}  # fmt: skip
STAGES = {name: ALL_STAGES[name] for name in ("S2", "S3", "S4", "S5")}
"""Those whose lengths are published, which trays hold by default."""


@dataclass(frozen=True)
class CaseParts:
    """One case's parts in millimetres, centred on 0. Its greatest span is `length_mm`."""

    length_mm: float
    bag: Polygon
    bare: list[Polygon]
    """The larva's head, and a silk stalk with its foot, where these show."""
    glued: list[Polygon]
    loose: list[Polygon]
    """From the tail forwards, so that they overlap like roof tiles."""


def shape_case(stage: str, rig: Rig, rng: np.random.Generator) -> CaseParts:
    """Choose one larva's case. Both its length and its shape may be more like a neighbouring stage's."""
    usual = ALL_STAGES[stage]
    length_mm = usual.length_mm + usual.length_sd_mm * float(np.clip(rng.normal(), -2.5, 2.5))
    form = _at_maturity(list(ALL_STAGES).index(stage) + rng.normal(0, _MATURITY_SD))
    shaper = _Shaper(form, rig, rng)
    groups = [[shaper.bag()], shaper.bare_parts(), shaper.loose_pieces()]
    corners = np.concatenate([polygon for group in groups for polygon in group])
    points = np.column_stack([corners.real, corners.imag]).astype(np.float32)
    hull = corners[cv2.convexHull(points, returnPoints=False).ravel().astype(int)]
    centre, span = complex(*cv2.minEnclosingCircle(points)[0]), np.abs(hull[:, None] - hull).max()
    [bag], bare, loose, glued = (
        [(polygon - centre) * length_mm / span for polygon in group]
        for group in (*groups, shaper.glued_pieces())
    )
    return CaseParts(length_mm, bag, bare, glued, loose)


def _at_maturity(maturity: float) -> Morphology:
    """Blend two stages' shapes, where S1 is at 0 and S7 at 6."""
    forms = list(ALL_STAGES.values())
    younger = int(np.clip(maturity, 0, len(forms) - 2))
    share = float(np.clip(maturity - younger, 0, 1))
    blended = {}
    for each in fields(Morphology):
        before, after = (np.array(getattr(form, each.name)) for form in forms[younger : younger + 2])
        blended[each.name] = (before + share * (after - before)).tolist()
    return Morphology(**blended)


class _Shaper:
    """Makes the polygons of one case, whose bag runs from 0 at the mouth to 1 at the tail."""

    def __init__(self, form: Morphology, rig: Rig, rng: np.random.Generator) -> None:
        self.form = form
        self.rng = rng
        self.piece_size = rig.piece_size
        self.bushiness = rng.beta(1.3, 1.0)
        self.radius = rig.case_width * self._within(form.width) / 2
        self.taper = form.taper * np.exp(rng.normal(0, 0.3))
        self.tail_width = rng.uniform(0.15, 0.3 + 0.35 * self.bushiness) if form.taper > 1 else 0.2
        self.mouth_width = 1.0 if form.taper < 1 else rng.uniform(0.4, 0.95)
        self.bend = rng.normal(0, 0.03)

    def bag(self) -> Polygon:
        """Outline the bag, which is rough at its flanks and cut aslant at both ends."""
        places = np.linspace(0, 1, _BAG_POINTS)
        slant = np.interp(
            places, (0, 0.2, 0.75, 1), (self.rng.normal(0, 0.25), 0, 0, self.rng.normal(0, 0.8))
        )
        flanks = []
        for side in (1, -1):
            half_widths = self._half_width(places) * self.rng.normal(1, 0.055, _BAG_POINTS)
            flanks.append((self._midline(places) + side * half_widths * (1j + slant))[::side])
        return np.concatenate(flanks)

    def bare_parts(self) -> list[Polygon]:
        parts = []
        if self.rng.random() < 0.25 and self.form.taper > 1:
            size = self.radius * self.rng.uniform(0.6, 0.9)
            parts.append(self._midline(0.0) + size * (self._superellipse(1.1, 2) - 0.1))
        if self.rng.random() < self.form.stalk_chance:
            along = np.linspace(0, 1, 7)
            turns = np.exp(1j * self.rng.normal(0, 0.7) * along)
            spine = self._midline(0.93) + np.cumsum(turns) * self.rng.uniform(0.03, 0.08)
            half_widths = (
                np.interp(along, (0, 0.4, 1), (float(self._half_width(0.95)), 0.035, 0.025)) * 1j * turns
            )
            parts.append(np.concatenate([spine + half_widths, (spine - half_widths)[::-1]]))
            for side in (1, -1)[: self.rng.integers(3)]:
                toe = turns[-1] * np.exp(1j * side * self.rng.uniform(0.4, 1.3))
                parts.append(spine[-1] + 0.13 * toe * (self._superellipse(2.6, 2) + 0.35))
        return parts

    def loose_pieces(self) -> list[Polygon]:
        """Outline the loose pieces, each held by one end. Those at the mouth may point forwards."""
        form, rng = self.form, self.rng
        count = max(round(form.loose_pieces * rng.uniform(0.76, 1.24) + rng.uniform(-0.4, 0.4)), 0)
        first_side, pieces = rng.choice((-1, 1)), []
        for index in range(count):
            forwardness = (index + rng.random()) / count
            place = form.piece_reach * (1 - forwardness)
            side = first_side * (-1) ** index * rng.random() ** 0.25
            splay_rad = self._within(form.splay_rad) * (0.45 + 0.95 * forwardness) * rng.uniform(0.75, 1.2)
            splay_rad *= self.piece_size
            size = self.piece_size * self._within(form.piece_length) * rng.uniform(0.8, 1.15)
            root = self._midline(place) + 0.8j * side * self._half_width(place)
            pieces.append(root + size * np.exp(1j * np.sign(side) * splay_rad) * (self._piece() + 0.33))
        return pieces

    def glued_pieces(self) -> list[Polygon]:
        places = self.rng.uniform(0.05, 0.85, round(self.form.glued_pieces))
        centres = self._midline(places) + 1j * self.rng.uniform(-1, 1, len(places)) * self._half_width(places)
        return [
            centre + self.rng.uniform(0.1, 0.25) * np.exp(1j * self.rng.normal(0, 0.3)) * self._piece()
            for centre in centres
        ]

    def _piece(self) -> Polygon:
        """Outline a piece of length 1, with a nibbled edge and a free end that may be pointed."""
        slenderness = max(self.form.piece_slenderness * self.rng.uniform(0.8, 1.1), 1)
        slenderness *= 1 + 0.4 * self.bushiness * self.rng.random()
        outline = self._superellipse(slenderness, self.form.piece_squareness * self.rng.uniform(0.8, 1.25))
        narrowing = 1 - self.bushiness * self.rng.uniform(0, 0.9) * outline.real
        narrowed = outline.real + 1j * outline.imag * narrowing
        return np.asarray(narrowed * self.rng.normal(1, 0.05, len(outline)), np.complex128)

    def _superellipse(self, slenderness: float, exponent: float) -> Polygon:
        circle = np.exp(2j * np.pi * (np.arange(16) + self.rng.random()) / 16)
        outline = circle / (np.abs(circle.real) ** exponent + np.abs(circle.imag) ** exponent) ** (
            1 / exponent
        )
        return np.asarray((outline.real + 1j * outline.imag / slenderness) / 2)

    def _within(self, pair: tuple[float, float]) -> float:
        return pair[0] + (pair[1] - pair[0]) * float(np.clip(self.rng.normal(self.bushiness, 0.12), 0, 1))

    def _half_width(self, place: NDArray[np.float64] | float) -> NDArray[np.float64]:
        widest_at = 0.18 if self.mouth_width < 1 else 0.0
        behind = np.clip((place - widest_at) / (1 - widest_at), 0, 1)
        narrowed = behind**self.taper if self.taper > 1 else 1 - (1 - behind) ** (1.6 / self.taper)
        mouth = np.interp(place, (0, 0.07, 0.18), (self.mouth_width, (1 + 0.4 * self.mouth_width) / 1.4, 1))
        return np.asarray(self.radius * mouth * (1 - (1 - self.tail_width) * narrowed))

    def _midline(self, place: NDArray[np.float64] | float) -> Polygon:
        return np.asarray(place + 1j * self.bend * (2 * place - 1) ** 2)
