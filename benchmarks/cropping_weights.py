"""Fits the weights in `hsi_lab/finding/evidence.py` to simulated larvae, and prints them.

    python -m benchmarks.cropping_weights

Its seeds are not those of `benchmarks.cropping`, and it sees no real picture.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from unittest.mock import patch

import cv2
import numpy as np
from scipy.optimize import minimize

from benchmarks.cropping_scenes import Scene, simulated, sketched, sketched_pairs
from hsi_lab.finding import find_larvae
from hsi_lab.finding.cuts import Ring, as_outline
from hsi_lab.finding.evidence import Evidence
from hsi_lab.finding.shapes import fill
from hsi_lab.finding.specimen import Outline
from hsi_lab.finding.splitting import Splitter

_COST_OF_A_FALSE_CUT = 3.0
_SHRINKAGE = 0.02


@dataclass(frozen=True)
class Choice:
    """The cuts that were on offer for one outline, and which of them part its larvae."""

    evidence: list[Evidence]
    right: list[bool]


def scenes() -> Iterator[Scene]:
    for rig in range(31):
        yield simulated(rig, 101, larvae=30)
        yield simulated(rig, 102, larvae=40, stages=("S3", "S4"))
        yield simulated(rig, 103, larvae=40, stages=("S2", "S3", "S4"))
        yield simulated(rig, 104, larvae=40, touching=1)
        yield simulated(rig, 105, larvae=40, touching=1)
    yield from map(sketched, range(150))
    yield from map(sketched_pairs, range(48))


def choices_in(scene: Scene, *, with_scale: bool) -> list[Choice]:
    choices = []

    def record(splitter: Splitter, ring: Ring) -> None:
        if not (weighed := splitter.weighed_cuts(ring)):
            return
        mask, (left, top) = fill([as_outline(ring)])

        def within(outline: Outline) -> np.ndarray:
            return mask & cv2.fillPoly(np.zeros_like(mask), [outline], 1, offset=(-left, -top))

        larvae = [seen for true in scene.outlines if (seen := within(true)).sum() > cv2.contourArea(true) / 2]
        right = [_parts_them(within(as_outline(cut.parts(ring)[0])), mask, larvae) for cut, _ in weighed]
        if len(larvae) == 1 or any(right):
            choices.append(Choice([evidence for _, evidence in weighed], right))

    with patch.object(Splitter, "_likeliest_cut", record):
        find_larvae(scene.planes, mm_per_px=scene.mm_per_px if with_scale else None)
    return choices


def _parts_them(side: np.ndarray, whole: np.ndarray, larvae: list[np.ndarray]) -> bool:
    """Whether each larva lies mostly on one side, and each side is mostly its own larvae."""
    owned = [
        (sum(int(larva.sum()) for larva in mine), len(mine), part.sum())
        for part in (side, whole - side)
        for mine in [[larva for larva in larvae if (larva & part).sum() > 0.75 * larva.sum()]]
    ]
    all_placed = sum(count for _, count, _ in owned) == len(larvae)
    return all_placed and all(own_px > 0.6 * part_px for own_px, _, part_px in owned)


def fit(choices: list[Choice]) -> Evidence:
    """A softmax over each outline's cuts and over not cutting, whose score is 0."""
    measures = np.array([evidence for choice in choices for evidence in choice.evidence])
    right = np.concatenate([choice.right for choice in choices])
    owner = np.repeat(np.arange(len(choices)), [len(choice.right) for choice in choices])
    single = np.array([not any(choice.right) for choice in choices])
    cost = np.where(single, _COST_OF_A_FALSE_CUT, 1)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp((measures @ weights).clip(-60, 60))
        total, wanted = np.bincount(owner, odds) + 1, np.bincount(owner, odds * right) + single
        slope = cost[owner] * odds * (1 / total[owner] - right / wanted[owner])
        loss = cost @ np.log(total / wanted) + _SHRINKAGE * weights @ weights
        return loss, slope @ measures + 2 * _SHRINKAGE * weights

    start = np.zeros(len(Evidence._fields))
    return Evidence(*minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x.round(1).tolist())


if __name__ == "__main__":
    seen = [choices_in(scene, with_scale=index % 3 > 0) for index, scene in enumerate(scenes())]
    print(fit([choice for choices in seen for choice in choices]))
