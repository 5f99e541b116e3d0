"""Which larvae are selected in the image, the gallery and the table."""

import math
from typing import TypeAlias

import cv2

from classifiers.finder.network import Finder
from hsi_lab.finding.clicks import specimen_at
from hsi_lab.finding.specimen import Outline
from hsi_lab.pipeline.detect import planes_for_finder
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.scene import Scene
from hsi_lab.station.screen import Screen
from hsi_lab.station.wording import is_in_doubt
from hsi_lab.workspace.edits import contains

Point: TypeAlias = tuple[float, float]
"""x and y in a frame's pixels."""

_REACH_PX = 6
_NEAREST_TRIED = 6
_LOOP_GAP_SHARE = 0.7


class Selection:
    """Holds places rather than numbers, since each live frame numbers its larvae afresh."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._places: list[Point] = []
        self._made_on = ""

    @property
    def places(self) -> list[Point]:
        return self._places if self._made_on == self._on_screen() else []

    @property
    def larvae(self) -> list[Larva]:
        found = (self.larva_at(*place) for place in self.places)
        return list({larva.number: larva for larva in found if larva}.values())

    def larva_at(self, x_px: float, y_px: float) -> Larva | None:
        """Return the object at a point of the frame on screen, or else one within a few pixels of it."""
        shot = self._screen.scene.shot
        by_distance = sorted(
            shot.larvae if shot else (), key=lambda larva: abs(complex(larva.x_px - x_px, larva.y_px - y_px))
        )
        for reach_px in (0, _REACH_PX):
            for larva in by_distance[:_NEAREST_TRIED]:
                if contains(larva, x_px, y_px, reach_px=reach_px):
                    return larva
        return None

    def select(self, larvae: list[Larva]) -> None:
        self.select_place(*map(inner_point, larvae))

    def select_place(self, *places: Point) -> None:
        self._screen.hold()
        self._places = list(places)
        self._made_on = self._on_screen()

    def pick(self, larva: Larva | None, *, extend: bool) -> None:
        """Select just this larva; or with `extend`, add it to the selection or take it out."""
        kept = self.larvae if extend else []
        others = [each for each in kept if larva is None or each.number != larva.number]
        self.select([*others, larva] if larva and len(others) == len(kept) else others)

    def step(self, step: int) -> None:
        """Select the next larva (1) or the one before (-1), in the gallery's order."""
        larvae = least_sure_first(self._screen.scene.shot)
        if not larvae:
            return
        if selected := self.larvae:
            place = [larva.number for larva in larvae].index(selected[-1].number) + step
        else:
            place = 0 if step > 0 else -1
        self.select([larvae[place % len(larvae)]])

    def _on_screen(self) -> str:
        shot = self._screen.stored_shot
        return shot.fingerprint if shot else "live"


def least_sure_first(shot: ScoredShot | None) -> list[Larva]:
    """Order a shot's objects for review, by the model's doubts alone so that a correction moves none."""

    def sureness(larva: Larva) -> tuple[int, float]:
        if is_in_doubt(larva.kind, " ".join(flag for flag in larva.flags if flag != "corrected")):
            return 0, larva.confidence or 0
        is_plainly_no_larva = larva.kind == "other" and larva.confidence is None
        return 2 if is_plainly_no_larva else 1, larva.confidence or 0

    return sorted(shot.larvae if shot else (), key=sureness)


def outline_at(scene: Scene, finder: Finder, point_px: Point) -> Outline | None:
    """Outline a missed larva from a click on it. None if no object of its own is there to outline."""
    if scene.processor is None or scene.shot is None:
        return None
    found = specimen_at(
        planes_for_finder(scene.processor.cube, finder.card.bands_nm), *point_px, finder=finder
    )
    if found is None or cv2.pointPolygonTest(found.outline, point_px, measureDist=True) < -_REACH_PX:
        return None
    counted = (inner_point(larva) for larva in scene.shot.larvae if larva.count)
    takes_in_another = any(
        cv2.pointPolygonTest(found.outline, each, measureDist=False) > 0 for each in counted
    )
    return None if takes_in_another else found.outline


def enclosed(trail_px: list[Point]) -> list[Point]:
    """Return the outline that a drag means: its own loop, or if it is open the box between its ends."""
    first, last = trail_px[0], trail_px[-1]
    is_a_loop = math.dist(first, last) < _LOOP_GAP_SHARE * max(math.dist(first, point) for point in trail_px)
    return trail_px if is_a_loop else box_between(first, last)


def box_between(one: Point, other: Point) -> list[Point]:
    """Return the four corners of the upright rectangle that has these opposite corners."""
    return [one, (other[0], one[1]), other, (one[0], other[1])]


def inner_point(larva: Larva) -> Point:
    """Return a larva's centre, or a point of its outline if it is so bent that the centre lies outside."""
    if contains(larva, larva.x_px, larva.y_px):
        return larva.x_px, larva.y_px
    x_px, y_px = larva.outline[0].tolist()
    return x_px, y_px
