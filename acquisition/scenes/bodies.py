"""The body plans that the finder counts: cases, worms, legged insects and seeds.

Each function paints one specimen. `style` is seeded alike for all the specimens of a kind in a scene, so that
they share their proportions; `easel.rng` makes them differ.
"""

import cmath
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from acquisition.scenes.paint import Colour, Cutout, Easel, Points, from_hsv, log_uniform, oval, shard, varied

BodyPlan: TypeAlias = Callable[[Easel, Colour, Generator], Cutout]

_ALONG = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
"""Places from the head to the tail, closer at the ends so that these come out round."""


@dataclass(frozen=True)
class Tube:
    """A body as its midline and its half width, both at each of `_ALONG`."""

    midline: Points
    half_width: np.ndarray

    @classmethod
    def bent(cls, half_width: np.ndarray, turn_rad: float = 0, wave_rad: float = 0) -> "Tube":
        """Make a tube of length 1 that turns steadily, and waves like an S."""
        heading_rad = turn_rad * (_ALONG - 0.5) + wave_rad * np.cos(2 * np.pi * _ALONG)
        midline = np.cumsum(np.exp(1j * heading_rad) * np.diff(_ALONG, prepend=0))
        return cls(midline - midline.mean(), half_width)

    def at(self, along: float | np.ndarray, across: float | np.ndarray = 0) -> Points:
        """Locate points, from 0 to 1 along the body and from -1 to 1 across it."""
        forward = np.gradient(self.midline)
        side = 1j * forward / np.abs(forward) * self.half_width
        return np.asarray(np.interp(along, _ALONG, self.midline) + across * np.interp(along, _ALONG, side))

    def outline(self, start: float = 0, end: float = 1) -> Points:
        """Outline the body, or a stretch of it."""
        along = start + (end - start) * _ALONG
        return np.concatenate([self.at(along, 1), self.at(along[::-1], -1)])


def cone_case(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a tapering case, bare or hung with leaf pieces."""
    rng = easel.rng
    radius = 0.5 / (style.uniform(2.4, 5) * rng.uniform(0.85, 1.15))
    taper = 1 - style.uniform(0.4, 0.92) * _ALONG ** style.uniform(0.8, 2.2)
    ripple = 1 + style.uniform(0, 0.07) * rng.normal(size=len(_ALONG))
    tube = Tube.bent(
        radius
        * taper
        * ripple
        * _rounded_ends(style.choice((0.002, 0.03, 0.1, 0.25)), style.choice((0.002, 0.03))),
        rng.normal(0, 0.25),
    )
    plain = style.random() < 0.3
    _add_occupant(easel, tube, colour, 0.1 if plain else 0.4)
    easel.fill(tube.outline(), colour)
    reach, spread = style.uniform(0.2, 0.9), style.uniform(0.05, 0.4)
    for _ in range(rng.integers(0, 5) if plain else rng.integers(0, 15)):
        side, size = rng.uniform(-1.1, 1.1), rng.uniform(0.1, 0.32)
        centre = complex(tube.at(rng.uniform(0.08, reach), side))
        _add_piece(
            easel, centre, size, side * rng.uniform(0, 0.9), varied(colour, 0 if plain else spread, rng)
        )
    _add_pale_band(easel, tube)
    return _finished(easel, style, plain=plain)


def spiky_case(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a young case whose leaf pieces stand out all round, like a star."""
    rng = easel.rng
    width = rng.uniform(0.3, 0.7)
    if rng.random() < 0.7:
        easel.fill(
            np.array([0.5 - 0.03j, 0.5 + 0.03j, 0.4j * width, -0.4j * width]), varied(colour, 0.1, rng)
        )
    count, spread = round(log_uniform(rng, 3, 22)), style.uniform(0.02, 0.35)
    for turn in (np.arange(count) + rng.uniform(-0.4, 0.4, count)) / count + rng.random():
        outwards = cmath.rect(1, 2 * np.pi * turn)
        centre = -0.08 + complex(0.27 * outwards.real, 0.5 * width * outwards.imag) * rng.uniform(0.7, 1.15)
        heading_rad = 2 * np.pi * turn + rng.normal(0, 0.35)
        _add_piece(easel, centre, rng.uniform(0.25, 0.45), heading_rad, varied(colour, spread, rng))
    easel.fill(shard(-0.08, 0.6, width, 0, 9, rng), colour)
    for _ in range(rng.integers(count)):
        centre = -0.08 + complex(rng.normal(0, 0.13), rng.normal(0, 0.2 * width))
        _add_piece(easel, centre, rng.uniform(0.2, 0.4), cmath.phase(centre), varied(colour, spread, rng))
    if rng.random() < 0.25:
        _add_stalk(easel, -0.3, np.pi + rng.normal(0, 0.8), colour)
    return _finished(easel, style)


def log_case(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint an old case: blunt, angular, and patched with flat pieces."""
    rng = easel.rng
    radius = 0.5 / rng.uniform(2.2, 5)
    knots = np.linspace(0, 1, 8)
    profile = (1 - rng.uniform(0.2, 0.75) * knots ** rng.uniform(1.5, 5)) * rng.uniform(0.82, 1.15, 8)
    profile[0] *= rng.uniform(0.3, 1)
    tube = Tube.bent(radius * np.interp(_ALONG, knots, profile), rng.normal(0, 0.3), rng.normal(0, 0.1))
    _add_occupant(easel, tube, colour, 0.45)
    easel.fill(tube.outline(), colour)
    spread = style.uniform(0.08, 0.5)
    for _ in range(rng.integers(3, 20)):
        centre = complex(tube.at(rng.uniform(0.03, 0.9), rng.uniform(-0.8, 0.8)))
        _add_piece(easel, centre, rng.uniform(0.08, 0.25), rng.normal(0, 0.6), varied(colour, spread, rng))
    _add_pale_band(easel, tube)
    return easel.finish(roundness=style.uniform(0.2, 1), mottling=style.uniform(0.25, 1))


def funnel_case(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a newly hatched larva's case: a flared mouth on a thin stem."""
    rng = easel.rng
    flare = rng.uniform(0.15, 0.36) * np.exp(-_ALONG / rng.uniform(0.2, 0.6))
    tube = Tube.bent(np.maximum(flare, rng.uniform(0.05, 0.1)), rng.normal(0, 0.5), rng.normal(0, 0.15))
    easel.fill(tube.outline(), colour)
    for side in rng.uniform(-1, 1, rng.integers(0, 3)):
        _add_piece(easel, complex(tube.at(0.08, side)), 0.25, np.pi - side, varied(colour, 0.15, rng))
    return _finished(easel, style)


def worm(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a maggot or caterpillar, straight or curled, with or without segments and bristles."""
    rng = easel.rng
    curl = style.choice((0.15, 0.15, 0.3, 0.6, 1, 1, 1))
    slenderness = log_uniform(style, 4.2 if curl == 1 else 2.6, 11) * rng.uniform(0.85, 1.15)
    radius, most_turn_rad = 0.5 / slenderness, min(0.95 * slenderness, 5.4)
    turn_rad = most_turn_rad * (rng.uniform(0.5, 1) if curl == 1 else np.clip(rng.normal(0, curl), -1, 1))
    ends = radius * style.uniform(0.2, 2.5, 2)
    taper = 1 - style.choice((0, 0.25, 0.6)) * _ALONG**2
    tube = Tube.bent(
        radius * taper * _rounded_ends(*ends), turn_rad, rng.normal(0, 0.04 * slenderness) * (curl < 1)
    )
    plain, segments = style.random() < 0.3, np.linspace(0.08, 0.94, style.integers(7, 15))
    if style.random() < 0.3 and not plain:
        _add_limbs(
            easel, tube, segments, style.uniform(0.6, 2.5) * radius, style.uniform(0.004, 0.015), colour
        )
    easel.fill(tube.outline(), colour)
    if not plain:
        _add_markings(easel, tube, segments, colour, style)
    if curl < 0.6:
        _add_pale_band(easel, tube)
    return _finished(easel, style, plain=plain)


def maggot(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a plump, nearly straight grub with a pointed head."""
    rng = easel.rng
    radius = 0.5 / (style.uniform(2.6, 4.2) * rng.uniform(0.85, 1.15))
    ends = _rounded_ends(style.uniform(0.2, 0.45), style.uniform(0.12, 0.3))
    tube = Tube.bent(radius * ends, rng.normal(0, 0.5), rng.normal(0, 0.1))
    easel.fill(tube.outline(), colour, edge_tone=style.uniform(0.5, 1))
    if style.random() < 0.5:
        _add_markings(easel, tube, np.linspace(0.1, 0.9, 10), colour, style, spread=0.2)
    return _finished(easel, style)


def legged_insect(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a beetle, fly, ant or woodlouse."""
    rng = easel.rng
    radius = 0.5 / style.uniform(1.6, 4.5)
    waist = 1 - style.choice((0, 0.25, 0.6)) * np.exp(-(((_ALONG - style.uniform(0.25, 0.45)) / 0.06) ** 2))
    swell = np.interp(_ALONG, (0, 0.6, 1), (style.uniform(0.5, 1), 1, style.uniform(0.7, 1)))
    tube = Tube.bent(
        radius * waist * swell * _rounded_ends(0.15, style.uniform(0.1, 0.4)), rng.normal(0, 0.2)
    )
    legs = np.linspace(0.2, 0.85, 7) if style.random() < 0.4 else np.array([0.25, 0.4, 0.55])
    thickness = style.uniform(0.008, 0.035)
    _add_limbs(easel, tube, legs, style.uniform(0.1, 0.35), thickness, colour)
    for side in (-1, 1):
        feeler = style.uniform(0.1, 0.4) * cmath.rect(1, np.pi + side * rng.uniform(0.1, 1.2))
        easel.stroke(tube.at(0.02) + feeler * np.array([0, 0.5 + 0.1j, 1]), 0.7 * thickness, colour)
    if style.random() < 0.35:
        for heading_rad in rng.uniform(0.2, 1.4, 2) * (-1, 1):
            centre = complex(tube.at(0.3)) + cmath.rect(0.35, heading_rad)
            easel.fill(
                oval(centre, 0.7, 0.28, heading_rad), varied(colour, 0.4, rng), opacity=rng.uniform(0.15, 0.5)
            )
    easel.fill(tube.outline(), colour)
    _add_markings(easel, tube, legs, colour, style)
    return _finished(easel, style)


def seed(easel: Easel, colour: Colour, style: Generator) -> Cutout:
    """Paint a seed, bean, egg or pupa: round, pointed or kidney-shaped."""
    rng = easel.rng
    slenderness = max(log_uniform(style, 0.9, 4.6) * rng.uniform(0.9, 1.1), 1)
    ends = _rounded_ends(*[style.uniform(0.3, 0.5)] * 2) ** style.uniform(0.9, 1.4)
    egg = 1 - style.uniform(0, 0.4) * (_ALONG - 0.5)
    turn_rad = style.choice((0, 0, 0.4)) * (slenderness - 1) * rng.random()
    tube = Tube.bent(0.5 / slenderness * ends * egg, turn_rad)
    easel.fill(tube.outline(), colour)
    plain = style.random() < 0.35
    if slenderness > 2.5:
        _add_pale_band(easel, tube)
    for _ in range(0 if plain else rng.integers(3)):
        spot = oval(
            complex(tube.at(rng.uniform(0.25, 0.75), rng.uniform(-0.4, 0.4))), 0.25, 0.25 / slenderness
        )
        easel.fill(spot, varied(varied(colour, 0.3, rng), 0.3, rng))
    return _finished(easel, style, plain=plain)


BODY_PLANS: dict[BodyPlan, float] = {
    cone_case: 0.19,
    spiky_case: 0.12,
    log_case: 0.11,
    funnel_case: 0.05,
    worm: 0.23,
    maggot: 0.03,
    legged_insect: 0.1,
    seed: 0.17,
}
"""Each with its share of the scenes."""
CASES = (
    cone_case,
    cone_case,
    cone_case,
    spiky_case,
    spiky_case,
    log_case,
    log_case,
    funnel_case,
    funnel_case,
)


def _rounded_ends(head: float, tail: float) -> np.ndarray:
    """Narrow a tube to a quarter ellipse over these shares of its length."""
    into_end = np.maximum(1 - _ALONG / head, 1 - (1 - _ALONG) / tail).clip(0, 1)
    return np.asarray(np.sqrt(1 - into_end**2))


def _finished(easel: Easel, style: Generator, *, plain: bool = False) -> Cutout:
    if plain:
        return easel.finish(roundness=style.choice((0, 0, 0.3)), mottling=style.choice((0, 0, 0.2)))
    gloss = style.uniform(0.05, 0.5) if style.random() < 0.25 else 0
    return easel.finish(roundness=style.uniform(-0.3, 1), mottling=style.random() ** 1.5, gloss=gloss)


def _add_piece(easel: Easel, centre: complex, length: float, heading_rad: float, colour: Colour) -> None:
    rng = easel.rng
    width = length / rng.uniform(1.1, 2.8)
    if rng.random() < 0.5:
        outline = oval(centre, length, width, heading_rad, log_uniform(rng, 1.2, 8))
    else:
        outline = shard(centre, length, 1.2 * width, heading_rad, int(rng.integers(3, 7)), rng)
    easel.fill(outline, colour, edge_tone=rng.uniform(0.6, 1))


def _add_stalk(easel: Easel, root: complex, heading_rad: float, colour: Colour) -> None:
    """Add the silk stalk that a case hangs by, with or without its forked foot."""
    rng = easel.rng
    reach, width = cmath.rect(rng.uniform(0.15, 0.38), heading_rad), rng.uniform(0.025, 0.08)
    easel.stroke(root + reach * np.array([0, 0.5 + 0.15j * rng.normal(), 1]), width, colour, is_body=True)
    if rng.random() < 0.5:
        easel.stroke(
            root + reach * np.array([1.3 + 0.4j, 0.9, 1.3 - 0.4j]), 1.3 * width, colour, is_body=True
        )


def _add_occupant(easel: Easel, tube: Tube, colour: Colour, chance: float) -> None:
    """Sometimes add a larva that reaches out of the mouth, or a stalk at either end."""
    rng = easel.rng
    if rng.random() > chance:
        return
    heading_rad, mouth = np.pi + rng.normal(0, 0.5), complex(tube.at(0.04))
    if rng.random() < 0.35:
        neck = cmath.rect(rng.uniform(0.04, 0.22), heading_rad)
        width = rng.uniform(0.6, 1.1) * float(tube.half_width.max())
        easel.stroke(mouth + neck * np.array([0, 1]), width, varied(colour, 0.4, rng), is_body=True)
    elif rng.random() < 0.5:
        _add_stalk(easel, mouth, heading_rad, varied(colour, 0.2, rng))
    else:
        _add_stalk(easel, complex(tube.at(0.97)), heading_rad - np.pi, varied(colour, 0.2, rng))


def _add_pale_band(easel: Easel, tube: Tube) -> None:
    rng = easel.rng
    if rng.random() < 0.12:
        start, silk = rng.uniform(0.25, 0.62), from_hsv(40, rng.uniform(0, 0.2), rng.uniform(0.5, 0.95))
        easel.fill(tube.outline(start, start + rng.uniform(0.05, 0.12)), silk)


def _add_limbs(
    easel: Easel, tube: Tube, places: np.ndarray, length: float, width: float, colour: Colour
) -> None:
    rng = easel.rng
    for side in (-1, 1):
        for along, root, middle in zip(places, tube.at(places, side), tube.at(places), strict=True):
            heading_rad = cmath.phase(root - middle) - side * (along - 0.45) * 1.5 + rng.normal(0, 0.25)
            limb = cmath.rect(length * rng.uniform(0.6, 1.1), heading_rad)
            easel.stroke(root + limb * np.array([-0.1, 0.55, 1 + 0.3j * rng.normal()]), width, colour)


def _add_markings(
    easel: Easel, tube: Tube, rings: np.ndarray, colour: Colour, style: Generator, spread: float = 0.5
) -> None:
    """Add some of: rings between the segments, a stripe down the back, and a head of another tone."""
    ring_colour, stripe_colour, head_colour = (varied(colour, spread, style) for _ in range(3))
    has_rings, has_stripe, has_head = style.random(3) < (0.55, 0.3, 0.45)
    ring_width = style.uniform(0.01, 0.035)
    if has_rings:
        for left, right in zip(tube.at(rings, 0.9), tube.at(rings, -0.9), strict=True):
            easel.stroke(np.array([left, right]), ring_width, ring_colour, is_body=True)
    if has_stripe:
        easel.stroke(
            tube.at(np.linspace(0.1, 0.9, 12)), 0.6 * tube.half_width.max(), stripe_colour, is_body=True
        )
    if has_head:
        easel.fill(tube.outline(0, style.uniform(0.08, 0.25)), head_colour)
