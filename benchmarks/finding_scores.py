"""Matching found outlines to true ones, and the published splitter that serves as a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import Floats
from hsi_lab.finding.specimen import Outline

_MIN_IOU = 0.5


@dataclass(frozen=True)
class Matches:
    matched: int = 0
    found: int = 0
    true: int = 0

    def __add__(self, other: "Matches") -> "Matches":
        return Matches(self.matched + other.matched, self.found + other.found, self.true + other.true)

    @property
    def f1(self) -> float:
        return 2 * self.matched / (self.found + self.true)


def tally(found: Sequence[Outline], true: Sequence[Outline]) -> Matches:
    return Matches(len(match(found, true)), len(found), len(true))


def match(found: Sequence[Outline], true: Sequence[Outline]) -> dict[int, int]:
    """For each true outline that has one, the index of a found one that overlaps it by IoU 0.5 or more."""
    matches: dict[int, int] = {}
    boxes = np.array([(*outline.min(axis=0), *outline.max(axis=0)) for outline in found]).reshape(-1, 4)
    for index, outline in enumerate(true):
        near = ((boxes[:, :2] <= outline.max(axis=0)) & (boxes[:, 2:] >= outline.min(axis=0))).all(axis=1)
        for candidate in np.flatnonzero(near).tolist():
            if candidate not in matches.values() and _iou(found[candidate], outline) >= _MIN_IOU:
                matches[index] = candidate
                break
    return matches


def _iou(one: Outline, other: Outline) -> float:
    x, y, width, height = cv2.boundingRect(np.concatenate([one, other]))
    first, second = (
        cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], 1, offset=(-x, -y))
        for outline in (one, other)
    )
    return float((first & second).sum() / (first | second).sum())


def to_grey(planes: Floats) -> np.ndarray:
    return cv2.normalize(planes.mean(axis=0), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def otsu_labels(grey: np.ndarray, *, pale: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """A bare Otsu and connected-components pass: labels, and OpenCV's statistics of each."""
    _, mask = cv2.threshold(
        grey, 0, 1, cv2.THRESH_OTSU | (cv2.THRESH_BINARY if pale else cv2.THRESH_BINARY_INV)
    )
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
    return labels, statistics


def published_splitter(planes: Floats, *, pale: bool = False) -> list[Outline]:
    """The bark beetle paper's: Otsu, drop what touches the edge, keep the larger of two size clusters."""
    labels, statistics = otsu_labels(to_grey(planes), pale=pale)
    at_edge = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    inner = np.setdiff1d(np.arange(1, len(statistics)), at_edge)
    areas = statistics[inner, cv2.CC_STAT_AREA]
    kept = inner[areas >= _least_of_larger_cluster(areas)]
    return [
        cv2.findContours(
            (labels[y : y + height, x : x + width] == label).view(np.uint8),
            cv2.RETR_EXTERNAL,
            cv2.CHAIN_APPROX_NONE,
            offset=(x, y),
        )[0][0][:, 0]
        for label, (x, y, width, height, _) in zip(kept, statistics[kept].tolist(), strict=True)
    ]


def _least_of_larger_cluster(areas: np.ndarray) -> float:
    """Two-means, which in one dimension can be solved exactly."""
    ordered = np.sort(areas).astype(float)
    spreads = [
        ordered[:cut].var() * cut + ordered[cut:].var() * (len(ordered) - cut)
        for cut in range(1, len(ordered))
    ]
    return float(ordered[np.argmin(spreads) + 1]) if spreads else 0.0
