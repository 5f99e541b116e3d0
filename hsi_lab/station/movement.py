"""Which larvae moved during a burst. Movement shows life; stillness shows nothing."""

from collections.abc import Sequence

import cv2
import numpy as np

from hsi_lab.pipeline.results import Larva, ScoredShot

_MOVED_MM = 0.2
_MOVED_PX = 1.5  # an outline's own jitter, at any scale
_STAYED_SHARE_OF_MOVED = 0.4
_SAME_SIZE = (0.7, 1.4)
_MIN_FRAMES_MOVED = 2
_MIN_MATCHED_SHARE = 0.6
_MIN_ANCHORED_SHARE = 0.5


def moved_larvae(captured: ScoredShot, later: Sequence[ScoredShot]) -> list[int]:
    """Return the numbers of the captured larvae that lie differently in two or more of the later frames."""
    limit_px = max(_MOVED_MM / captured.scale.mm_per_px if captured.scale else 0, _MOVED_PX)
    frames_moved = dict.fromkeys((larva.number for larva in captured.larvae), 0)
    for frame in later:
        if not (pairs := _pairs(captured, frame)):
            continue  # a hand in view, or another tray
        shifts_px = np.array([_end_shifts_px(*pair) for pair in pairs])
        # A knock moves both ends of every larva, so ends that stayed put show that the tray did.
        if (shifts_px.min(axis=1) < _STAYED_SHARE_OF_MOVED * limit_px).mean() >= _MIN_ANCHORED_SHARE:
            for (larva, _), shift_px in zip(pairs, shifts_px.max(axis=1), strict=True):
                frames_moved[larva.number] += shift_px > limit_px
    return [number for number, frames in frames_moved.items() if frames >= _MIN_FRAMES_MOVED]


def looks_like(shot: ScoredShot, earlier: ScoredShot) -> bool:
    """Tell whether two shots have enough larvae in the same places to be of one tray."""
    return len(_pairs(shot, earlier)) >= 2 and lies_the_same(shot, earlier)


def lies_the_same(shot: ScoredShot, other: ScoredShot) -> bool:
    """Tell whether most of each shot's larvae have a twin in the other. Close calls may come and go."""
    twins: list[Larva | None] = []
    for first, second in ((shot, other), (other, shot)):
        sure = [
            each for each in first.larvae if each.count and each.length_px and "doubtful" not in each.flags
        ]
        twins += _twins(sure, second.larvae)
    return sum(twin is not None for twin in twins) >= _MIN_MATCHED_SHARE * len(twins)


def _pairs(shot: ScoredShot, other: ScoredShot) -> list[tuple[Larva, Larva]]:
    """Pair each larva with its twin in the other shot; return nothing unless most have one."""
    larvae = [larva for larva in shot.larvae if larva.kind == "larva"]
    pairs = [(larva, twin) for larva, twin in zip(larvae, _twins(larvae, other.larvae), strict=True) if twin]
    return pairs if len(pairs) >= _MIN_MATCHED_SHARE * len(larvae) else []


def _twins(larvae: Sequence[Larva], others: Sequence[Larva]) -> list[Larva | None]:
    """Find each larva's nearest among the others, if that lies in its place and has its size."""
    if not others:
        return [None] * len(larvae)
    centres = np.array([_centre(other) for other in others], np.complex64)
    nearest = [others[int(np.abs(centres - _centre(larva)).argmin())] for larva in larvae]
    return [other if _are_alike(larva, other) else None for larva, other in zip(larvae, nearest, strict=True)]


def _are_alike(larva: Larva, other: Larva) -> bool:
    is_near = abs(_centre(other) - _centre(larva)) <= (larva.length_px or 0) / 2
    return is_near and _SAME_SIZE[0] < (other.area_px or 0) / (larva.area_px or 1) < _SAME_SIZE[1]


def _end_shifts_px(larva: Larva, twin: Larva) -> tuple[float, float]:
    arm, twin_arm = _arm(larva), _arm(twin)
    shift = _centre(twin) - _centre(larva)
    turn = min(twin_arm - arm, -twin_arm - arm, key=abs)
    return abs(shift + turn), abs(shift - turn)


def _centre(larva: Larva) -> complex:
    return complex(larva.x_px, larva.y_px)


def _arm(larva: Larva) -> complex:
    """Return the vector from its centre to an end. Its moments are far steadier than its outline's tips."""
    moments = cv2.moments(larva.outline)
    spread = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]) / max(moments["m00"], 1)
    return complex(2 * spread**0.5)
