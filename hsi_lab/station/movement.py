"""Which larvae moved during a burst. Movement shows life; stillness shows nothing."""

from collections.abc import Sequence

import cv2
import numpy as np

from hsi_lab.results import Larva, ScoredShot

_MOVED_MM = 0.2
_MOVED_PX = 1.5  # an outline's own jitter, at any scale
_SAME_SIZE = (0.7, 1.4)
_MIN_FRAMES_MOVED = 2
_MIN_MATCHED_SHARE = 0.6


def moved_larvae(captured: ScoredShot, later: Sequence[ScoredShot]) -> list[int]:
    """The numbers of the captured larvae that lie differently in two or more of the later frames."""
    larvae = [larva for larva in captured.larvae if larva.kind == "larva"]
    limit_px = max(_MOVED_MM / captured.scale.mm_per_px if captured.scale else 0, _MOVED_PX)
    frames_moved = dict.fromkeys((larva.number for larva in larvae), 0)
    for frame in later:
        pairs = [(larva, twin) for larva in larvae if (twin := _twin(larva, frame.larvae))]
        if not pairs or len(pairs) < _MIN_MATCHED_SHARE * len(larvae):
            continue  # a hand in view, or another tray
        before, after = (np.array(ends) for ends in zip(*(_ends(*pair) for pair in pairs), strict=True))
        # Both ways, since larvae that happen to move alike would otherwise pass for the tray.
        shifts_px = (
            np.linalg.norm(after - [before, _with_the_tray(before, after, limit_px)], axis=3)
            .max(axis=2)
            .min(axis=0)
        )
        for (larva, _), shift_px in zip(pairs, shifts_px, strict=True):
            frames_moved[larva.number] += shift_px > limit_px
    return [number for number, frames in frames_moved.items() if frames >= _MIN_FRAMES_MOVED]


def _twin(larva: Larva, others: Sequence[Larva]) -> Larva | None:
    def distance_px(other: Larva) -> float:
        return abs(complex(other.x_px - larva.x_px, other.y_px - larva.y_px))

    nearest = min(others, key=distance_px, default=None)
    if nearest is None or distance_px(nearest) > (larva.length_px or 0) / 2:
        return None
    return nearest if _SAME_SIZE[0] < (nearest.area_px or 0) / (larva.area_px or 1) < _SAME_SIZE[1] else None


def _ends(larva: Larva, twin: Larva) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of each, from its moments, which are far steadier than the outline's tips."""
    arms = []
    for each in (larva, twin):
        moments = cv2.moments(each.outline)
        arm = np.sqrt(
            complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]) / max(moments["m00"], 1)
        )
        arms.append(2 * np.array([arm.real, arm.imag]))
    arms[1] *= np.sign(arms[0] @ arms[1]) or 1
    before, after = (
        np.array([each.x_px, each.y_px]) + np.outer((1, -1), arm)
        for each, arm in zip((larva, twin), arms, strict=True)
    )
    return before, after


def _with_the_tray(before: np.ndarray, after: np.ndarray, limit_px: float) -> np.ndarray:
    """Where the ends would be if only the tray had moved: a knock moves most larvae as one."""
    if len(before) < 2:
        return before
    points = before.reshape(-1, 2)
    transform, agree = cv2.estimateAffinePartial2D(
        points, after.reshape(-1, 2), ransacReprojThreshold=limit_px / 2
    )
    if transform is None or agree.reshape(-1, 2).all(axis=1).sum() < max(len(before) / 2, 2):
        return before
    knocked = cv2.transform(points[None], transform)[0].reshape(before.shape)
    return knocked if np.linalg.norm(knocked - before, axis=2).max() > limit_px else before
