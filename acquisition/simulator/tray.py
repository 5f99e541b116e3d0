"""A sheet of paper with larvae, their shadows and frass on it, and the truth about each larva."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.errors import UsageError
from acquisition.simulator.clutter import add_furniture, uneven_light
from acquisition.simulator.intruders import INTRUDERS, choose_intruders, draw_intruder
from acquisition.simulator.materials import Material
from acquisition.simulator.painting import Case, draw_case, smooth_noise
from acquisition.simulator.placing import Floor, Place, Window, plan_approach
from acquisition.simulator.rig import Rig
from acquisition.simulator.sprites import GAP_MM, draw_pellet, turn_case

SIDE_PX = 1000
_LONGEST_FRASS_MM = 0.8
_LONGEST_HARD_FRASS_MM = 1.3
_PALE_BAND_SHARE = 0.1
_CUT_BY_EDGE_SHARE = 0.05
_THIRD_JOINS_SHARE = 0.15
_TRIES_PER_LARVA = 20


@dataclass(frozen=True)
class TrueLarva:
    """A larva as it was drawn. Its position is the centre of its silhouette in the pan image."""

    stage: str
    length_mm: float
    x_px: float
    y_px: float
    outline_px: list[list[int]]


@dataclass(frozen=True)
class Tray:
    """A scene before the camera sees it."""

    materials: Floats
    """`(SIDE_PX, SIDE_PX, materials)`: how much light each material returns at each pixel."""
    larvae: list[TrueLarva]
    intruders: list[TrueLarva] = field(default_factory=list)
    """Leaf scraps and other insects, with their kind as their `stage`."""


def lay_tray(
    stages: Sequence[str],
    rig: Rig,
    rng: np.random.Generator,
    *,
    frass: int = 40,
    touching: float = 0.0,
    hard: bool = False,
    intruders: int = 0,
) -> Tray:
    """Lay one larva for each entry of `stages` on paper, among frass pellets.

    Parameters
    ----------
    touching
        The share of the larvae that lie in contact with another, tip to flank or side by side.
    hard
        Add creases, cast shadows, a rim, a label, a ruler, a colour card, larger frass that may touch
        anything, pale bands on some cases, and larvae that the frame's edge cuts.
    """
    shape = (SIDE_PX, SIDE_PX)
    materials = np.zeros((*shape, len(Material)), np.float32)
    fibres, clouds = smooth_noise(shape, (2, 2), rng), smooth_noise(shape, (120, 120), rng)
    materials[..., Material.PAPER] = 1 + 0.006 * fibres + 0.006 * clouds
    furniture = add_furniture(materials, rng) if hard else np.zeros(shape, bool)
    floor = Floor(furniture, round(GAP_MM / rig.mm_per_px), rng)

    larvae: list[TrueLarva] = []
    group: list[Place] = []
    joining = _who_joins(len(stages), touching, rng) + [False] * intruders
    for stage, joins in zip([*stages, *choose_intruders(intruders, rng)], joining, strict=True):
        group = group if joins else []
        if (larva := _lay_larva(stage, group, floor, materials, rig, rng, hard)) is None:
            raise UsageError(
                f"Only {len(larvae)} larvae fit on a tray at {rig.mm_per_px:g} mm per pixel. "
                "Ask for fewer, or raise --mm-per-px."
            )
        larvae.append(larva)

    if hard:
        floor = Floor(furniture | floor.bodies, 0, rng)
    for _pellet in range(frass):
        sprite = draw_pellet(_LONGEST_HARD_FRASS_MM if hard else _LONGEST_FRASS_MM, rig, rng)
        needed = sprite.silhouette if hard else sprite.cover >= 0
        if (corner := floor.anywhere(needed)) is not None:
            window, _ = floor.overlap(corner, len(needed))
            floor.taken[window] |= needed
            sprite.paint(materials[window])
    if hard:
        materials *= uneven_light(shape, rng)[..., None]
    return Tray(materials, larvae[: len(stages)], larvae[len(stages) :])


def _who_joins(count: int, touching: float, rng: np.random.Generator) -> list[bool]:
    """Choose which larvae touch the group before them. Groups come first, while there is room."""
    joins: list[bool] = []
    while (left := round(touching * count) - len(joins)) >= 2:
        three = left == 3 or (left > 4 and rng.random() < _THIRD_JOINS_SHARE)
        joins += [False, True, True] if three else [False, True]
    return joins + [False] * (count - len(joins))


def _lay_larva(
    stage: str,
    group: list[Place],
    floor: Floor,
    materials: Floats,
    rig: Rig,
    rng: np.random.Generator,
    hard: bool,
) -> TrueLarva | None:
    """Paint a larva against the last of `group`, or alone if that is empty, and add it to the group."""
    for attempt in range(_TRIES_PER_LARVA if group or hard else 1):
        # A host in a corner may have no free side, and its guest then lies alone.
        meets = bool(group) and attempt < _TRIES_PER_LARVA - 1
        approach = plan_approach(group[-1], rig, rng) if meets else None
        heading_rad = approach.heading_rad if approach else rng.uniform(0, 2 * np.pi)
        if stage in INTRUDERS:
            case = draw_intruder(stage, rig, rng)
        else:
            case = draw_case(stage, rig, heading_rad, rng, pale_band=hard and rng.random() < _PALE_BAND_SHARE)
        sprite = turn_case(case, heading_rad, rig)
        if approach:
            corner = floor.against(sprite.silhouette, group, approach)
        elif hard and rng.random() < _CUT_BY_EDGE_SHARE:
            corner = floor.across_edge(sprite.silhouette)
        else:
            corner = floor.anywhere(sprite.silhouette)
        if corner is not None:
            window, seen = floor.overlap(corner, len(sprite.cover))
            sprite = sprite.part(seen)
            floor.occupy(window, sprite.silhouette)
            sprite.paint(materials[window])
            larva = _truth(case, sprite.silhouette, window)
            centre = complex(larva.x_px, larva.y_px)
            group.append(
                Place(centre, heading_rad, case.length_mm / rig.mm_per_px, window, sprite.silhouette)
            )
            return larva
    return None


def _truth(case: Case, silhouette: np.ndarray, window: Window) -> TrueLarva:
    corner = np.array([window[1].start, window[0].start])
    contours, _ = cv2.findContours(silhouette.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    x_px, y_px = np.argwhere(silhouette).mean(axis=0)[::-1] + corner
    outline_px = max(contours, key=cv2.contourArea)[:, 0] + corner
    return TrueLarva(
        case.stage,
        round(case.length_mm, 3),
        round(float(x_px), 1),
        round(float(y_px), 1),
        outline_px.tolist(),
    )
