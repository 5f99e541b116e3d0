"""Composing one random scene, with every object in it labelled."""

import cv2
import numpy as np
from numpy.random import Generator

from acquisition.cube import Floats
from acquisition.scenes import debris
from acquisition.scenes.bodies import BODY_PLANS, CASES, BodyPlan, legged_insect, maggot, seed, worm
from acquisition.scenes.furniture import add_furniture, add_rim
from acquisition.scenes.grounds import any_ground, busy_ground, dark_tray, from_a_line_px
from acquisition.scenes.labels import Content, LabelledPicture
from acquisition.scenes.lighting import photograph
from acquisition.scenes.paint import (
    Colour,
    Cutout,
    Easel,
    any_colour,
    blurred,
    from_hsv,
    leaf_green,
    log_uniform,
    varied,
)

SIDE_PX = 176
_SHORTEST_SPECIMEN_PX = 7.5
_LONGEST_SPECIMEN_PX = 220
_LONGEST_PELLET_PX = (5.5, 8.5)  # beside small specimens, and beside large ones
_LEAST_CONTRAST = 0.2  # as the logarithm of a ratio
_PLANS_IN_FEED: dict[BodyPlan, float] = {maggot: 0.6, worm: 0.2, seed: 0.1, legged_insect: 0.1}
_DISTINCT_CUTOUTS = 9  # a crowd repeats them, mirrored


def draw_scene(rng: Generator) -> LabelledPicture:
    """Draw specimens, debris and furniture on a random ground, and photograph them.

    Examples
    --------
    >>> draw_scene(np.random.default_rng(0)).picture.shape
    (176, 176, 3)
    """
    is_in_feed = rng.random() < 0.11
    stage = _Stage(
        dark_tray(SIDE_PX, rng) if is_in_feed and rng.random() < 0.8 else any_ground(SIDE_PX, rng), rng
    )
    if rng.random() < 0.3:
        stage.add_surroundings()
    for _ in range(rng.choice(3, p=(0.52, 0.3, 0.18))):
        stage.reserved |= add_furniture(stage.picture, rng)
    length_px = log_uniform(rng, 11, 60) if rng.random() < 0.9 else log_uniform(rng, 58, _LONGEST_SPECIMEN_PX)
    colour, crowded = stage.colour_that_shows(), is_in_feed or rng.random() < 0.16
    plans = _PLANS_IN_FEED if is_in_feed else BODY_PLANS
    plan = list(plans)[rng.choice(len(plans), p=list(plans.values()))]
    if is_in_feed:
        length_px = log_uniform(rng, 13, 38)
        _spread_feed(stage, length_px, colour, rng)
    _strew_debris(stage, length_px, colour, rng)
    if rng.random() < 0.93:
        _lay_specimens(stage, plan, length_px, colour, crowded, rng)
    picture = stage.picture
    if stage.is_grey:
        picture = np.repeat(stage.grey(picture), 3, axis=2)
    return LabelledPicture(photograph(picture, rng), stage.objects, np.array(stage.contents, np.uint8))


class _Stage:
    """A scene as it is being laid out."""

    def __init__(self, ground: Floats, rng: Generator) -> None:
        self.rng = rng
        self.is_grey = rng.random() < 0.24
        self._channel_weights = rng.dirichlet((2, 4, 2)).astype(np.float32)
        self.picture = ground
        self.objects = np.zeros((SIDE_PX, SIDE_PX), np.uint16)
        self.contents = [Content.GROUND, Content.BUSY]
        self._areas_px = [0, 0]
        self.reserved = np.zeros((SIDE_PX, SIDE_PX), bool)
        self._ground_colour = self.picture.mean(axis=(0, 1))
        self._shadow_depth = rng.uniform(0.1, 0.6) if rng.random() < 0.55 else 0
        self._shadow_throw = rng.normal(0, 0.17, 2)
        self._shadow_softness = rng.uniform(0.03, 0.2)
        if rng.random() < 0.05:
            self._make_busy(np.ones_like(self.reserved))

    def grey(self, colours: Floats) -> Floats:
        """Give colours as the one band of a cube would show them."""
        return (colours @ self._channel_weights)[..., None]

    def add_surroundings(self) -> None:
        """End the ground at an edge, a corner or a rim, with something else beyond it."""
        rng = self.rng
        across_px = from_a_line_px(SIDE_PX, rng)
        if rng.random() < 0.35:
            across_px = np.maximum(across_px, from_a_line_px(SIDE_PX, rng))
        elif rng.random() < 0.25:  # a leaflet or a cable across it
            across_px = (log_uniform(rng, 1.5, 45) - np.abs(across_px)).astype(np.float32)
        if rng.random() < 0.15:
            self._make_busy(across_px > 0)
        elif rng.random() < 0.85:
            self.picture += (across_px + 0.5).clip(0, 1)[..., None] * (
                any_ground(SIDE_PX, rng) - self.picture
            )
        if rng.random() < 0.5:
            add_rim(self.picture, across_px, rng)

    def colour_that_shows(self) -> Colour:
        """Draw a specimen's colour, most often a brown, that differs from the ground's."""
        rng = self.rng
        for _ in range(20):
            if rng.random() < 0.06:
                colour = any_colour(rng)
            elif rng.random() < 0.09:  # faint
                colour = varied(self._ground_colour * np.float32(rng.uniform(0.5, 0.75)), 0.1, rng)
            elif self._ground_colour.mean() < 0.45 and rng.random() < 0.7:
                colour = from_hsv(rng.uniform(10, 58), rng.uniform(0, 0.6), rng.uniform(0.5, 1))
            else:
                colour = from_hsv(rng.uniform(0, 62), rng.uniform(0.05, 0.8), log_uniform(rng, 0.08, 0.75))
            if self._contrast(colour, self._ground_colour) > 1.3 * _LEAST_CONTRAST:
                break
        return colour

    def lay(self, cutout: Cutout, content: Content, centre_px: np.ndarray, most_overlap: float) -> bool:
        """Paint a cutout at (row, column), unless it would be invisible or lie on too much else."""
        top, left = np.rint(centre_px - np.array(cutout.cover.shape) / 2).astype(int).tolist()
        rows, columns = cutout.cover.shape
        if not (-rows < top < SIDE_PX and -columns < left < SIDE_PX):
            return False
        window = np.s_[max(top, 0) : top + rows, max(left, 0) : left + columns]
        part = np.s_[max(-top, 0) : SIDE_PX - top, max(-left, 0) : SIDE_PX - left]
        body, under = cutout.body[part], self.picture[window]
        if self.reserved[window][body].any():
            return False
        if content == Content.SPECIMEN:
            if not self._has_room(body, window, most_overlap):
                return False
            bare = body & (self.objects[window] == 0)
            if bare.any():
                colour = cutout.colours[part][bare].sum(axis=0) / cutout.cover[part][bare].sum()
                if self._contrast(colour, under[bare].mean(axis=0)) < _LEAST_CONTRAST:
                    return False
            self._cast_shadow(cutout, top, left)
        under *= 1 - cutout.cover[part][..., None]
        under += cutout.colours[part]
        if content != Content.GROUND:
            self.objects[window][body] = len(self.contents)
            self.contents.append(content)
            self._areas_px.append(int(np.count_nonzero(body)))
        return True

    def _has_room(self, body: np.ndarray, window: tuple[slice, slice], most_overlap: float) -> bool:
        """Tell whether a body hides little of any other specimen, and little of it lies on them."""
        hidden_px = np.bincount(self.objects[window][body])
        others = [each for each in np.flatnonzero(hidden_px) if self.contents[each] == Content.SPECIMEN]
        area_px = hidden_px.sum()
        if area_px <= 3 or hidden_px[others].sum() > most_overlap * area_px:
            return False
        return all(hidden_px[other] <= most_overlap * self._areas_px[other] for other in others)

    def _cast_shadow(self, cutout: Cutout, top: int, left: int) -> None:
        if not self._shadow_depth:
            return
        size_px = float(np.sqrt(cutout.body.sum()))
        shift = np.column_stack([np.eye(2), (left, top) + self._shadow_throw * size_px])
        shadow = cv2.warpAffine(np.ascontiguousarray(cutout.cover), shift, (SIDE_PX, SIDE_PX))
        margin = int(size_px) + 2
        rows, columns = cutout.cover.shape
        near = np.s_[
            max(top - margin, 0) : top + rows + margin, max(left - margin, 0) : left + columns + margin
        ]
        soft = blurred(shadow[near], 0.4 + self._shadow_softness * size_px)
        self.picture[near] *= 1 - self._shadow_depth * soft[..., None]

    def _make_busy(self, where: np.ndarray) -> None:
        self.picture[where] = busy_ground(SIDE_PX, self.rng)[where]
        self.objects[where] = self.contents.index(Content.BUSY)
        self.reserved |= where

    def _contrast(self, first: Colour, second: Colour) -> float:
        if self.is_grey:
            first, second = self.grey(first), self.grey(second)
        return float(np.abs(np.log((first + 0.06) / (second + 0.06))).max())


def _lay_specimens(
    stage: _Stage, plan: BodyPlan, length_px: float, colour: Colour, crowded: bool, rng: Generator
) -> None:
    """Lay specimens of one kind, or bagworm cases of all forms and sizes. Some seek out a neighbour."""
    if plan is worm:  # a curled one takes little room for its length
        length_px *= rng.uniform(1, 1.7)
    is_mixed = plan in CASES and rng.random() < 0.6
    style_seed, tone_spread = rng.integers(2**32), rng.uniform(0.03, 0.3)
    size_spread = 0.45 if is_mixed else rng.uniform(0.04, 0.15 if plan is seed else 0.35)
    room = (SIDE_PX / length_px) ** 2
    count = (
        min(int(room * rng.uniform(0.4, 1.9)) + 2, 110)
        if crowded
        else int(rng.integers(int(min(room, 1)) + 1, int(min(room / 2, 16)) + 3))
    )
    sociability, most_overlap = rng.choice((0, 0.2, 0.4, 0.6)), rng.choice((0.02, 0.06, 0.12, 0.25))
    alignment = rng.choice((0, 0.2, 0.45))
    cutouts: list[Cutout] = []
    laid: list[tuple[Cutout, np.ndarray]] = []
    for _ in range(count):
        if len(cutouts) < _DISTINCT_CUTOUTS:
            own_px = np.clip(
                length_px * np.exp(size_spread * rng.normal()), _SHORTEST_SPECIMEN_PX, _LONGEST_SPECIMEN_PX
            )
            own_plan = CASES[rng.integers(len(CASES))] if is_mixed else plan
            style = rng if is_mixed else np.random.default_rng(style_seed)
            heading_rad = (
                laid[-1][0].heading_rad + rng.normal(0, 0.1) if laid and rng.random() < alignment else None
            )
            cutouts.append(own_plan(Easel(own_px, rng, heading_rad), varied(colour, tone_spread, rng), style))
            cutout = cutouts[-1]
        else:
            heading_rad, cutout = None, cutouts[rng.integers(len(cutouts))].mirrored(rng)
        places = rng.uniform(0, SIDE_PX, (3, 2))
        if heading_rad is not None:  # side by side with the last, or tip to tip
            bearing_rad = heading_rad + np.pi / 2 * rng.integers(4) + rng.normal(0, 0.12)
            places = _backing_away(*laid[-1], cutout, bearing_rad)
        elif laid and rng.random() < sociability:
            places = _backing_away(*laid[rng.integers(len(laid))], cutout, rng.uniform(0, 2 * np.pi))
        for place in places:
            if stage.lay(cutout, Content.SPECIMEN, place, most_overlap):
                laid.append((cutout, place))
                break


def _backing_away(neighbour: Cutout, its_place: np.ndarray, cutout: Cutout, bearing_rad: float) -> np.ndarray:
    """List places ever further from a neighbour. The first that has room leaves the two in contact."""
    steps_px = np.arange(0.12, 1.2, 0.045)[:, None] * max(*neighbour.cover.shape, *cutout.cover.shape)
    return np.asarray(its_place + steps_px * (np.sin(bearing_rad), np.cos(bearing_rad)))


def _spread_feed(stage: _Stage, length_px: float, colour: Colour, rng: Generator) -> None:
    """Spread crumbs that are duller or yellower than the specimens, as part of the ground."""
    tint = np.array([1, 0.92, rng.uniform(0.45, 0.95)], np.float32) * np.float32(rng.uniform(0.5, 1.05))
    longest_px = max(length_px * rng.uniform(0.3, 0.8), 5)
    feed = debris.crumbs(SIDE_PX, longest_px, colour * tint, rng)
    stage.lay(feed, Content.GROUND, np.full(2, SIDE_PX / 2), 1)


def _strew_debris(stage: _Stage, length_px: float, colour: Colour, rng: Generator) -> None:
    def strew(cutouts: list[Cutout], places: np.ndarray, content: Content = Content.DEBRIS) -> None:
        for number, place in enumerate(places):
            stage.lay(cutouts[number % len(cutouts)].mirrored(rng), content, place, 1)

    def anywhere(most: int) -> np.ndarray:
        return rng.uniform(0, SIDE_PX, (int(log_uniform(rng, 1, most + 1)), 2))

    if rng.random() < 0.55:
        longest_px = np.clip(0.16 * length_px, *_LONGEST_PELLET_PX) * rng.uniform(0.5, 1)
        frass = colour if rng.random() < 0.5 else stage.colour_that_shows()
        strew(
            [debris.pellet(rng.uniform(1, longest_px), frass, rng) for _ in range(6)],
            anywhere(70),
            Content.GROUND,
        )
    if rng.random() < (0.08 if stage.is_grey else 0.35):
        dead_leaf = from_hsv(rng.uniform(22, 70), rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.8))
        tone = (leaf_green(rng), dead_leaf, any_colour(rng))[rng.choice(3, p=(0.5, 0.4, 0.1))]
        places = anywhere(7)
        strew([debris.scrap(log_uniform(rng, 12, 60), tone, rng) for _ in places], places)
    if rng.random() < 0.12:
        places = anywhere(4)
        strew(
            [debris.fibre(log_uniform(rng, 12, 80), stage.colour_that_shows(), rng) for _ in places],
            places,
            Content.GROUND,
        )
