"""Teach a judge to tell a taught finder's true finds from its false ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from classifiers.finder.maps import CLOSE_UP_PX
from classifiers.training.finder_batches import relit
from classifiers.training.finder_export import export_judge
from classifiers.training.finder_loop import fit_finder
from classifiers.training.finder_network import FinderNetwork, JudgeNetwork

FIND_PX = 3 * CLOSE_UP_PX // 2
"""The side of a find's picture, which leaves room to turn it."""
_BATCH_SIZE = 64
_LEARNING_RATE = 0.004
_FALSE_SHARE = 0.6
_ZOOM_SPREAD = 0.12  # as a logarithm
_SHIFT_SPREAD_PX = 1.5
_WRONG_LABEL_SHARE = 0.02


class Find(NamedTuple):
    """Something that a finder saw in a labelled picture."""

    picture: np.ndarray
    """`(FIND_PX, FIND_PX, 3)` in 8 bits, at the judge's zoom."""
    chance: float
    is_true: bool


def teach_judge(
    finder: FinderNetwork,
    finds: Sequence[Find],
    steps: int,
    rng: Generator,
    device: str | None,
    after_step: Callable[[int], None],
) -> bytes:
    """Train on from a finder's first half, and return the judge as ONNX. `finds` are true and false ones."""
    judge = JudgeNetwork(finder)
    fit_finder(
        judge,
        _batches(finds, rng),
        functional.binary_cross_entropy_with_logits,
        steps=steps,
        learning_rate=_LEARNING_RATE,
        device=device,
        after_step=lambda step, _loss: after_step(step),
    )
    return export_judge(judge)


def _batches(finds: Sequence[Find], rng: Generator) -> Iterator[Sequence[Tensor]]:
    """Yield close-ups and their labels without end. The false finds that fooled the finder most come most."""
    is_true = np.array([find.is_true for find in finds])
    fooling = np.square([find.chance for find in finds]) * ~is_true
    shares = (1 - _FALSE_SHARE) * is_true / is_true.sum() + _FALSE_SHARE * fooling / fooling.sum()
    labels = np.where(is_true, 1 - _WRONG_LABEL_SHARE, _WRONG_LABEL_SHARE).astype(np.float32)
    while True:
        chosen = rng.choice(len(finds), _BATCH_SIZE, p=shares)
        close_ups = np.stack([relit(_turned(finds[index].picture, rng), False, rng) for index in chosen])
        yield torch.from_numpy(close_ups).permute(0, 3, 1, 2), torch.from_numpy(labels[chosen])


def _turned(picture: np.ndarray, rng: Generator) -> np.ndarray:
    middle_px, zoom = (FIND_PX - 1) / 2, np.exp(rng.normal(0, _ZOOM_SPREAD))
    transform: np.ndarray = cv2.getRotationMatrix2D((middle_px, middle_px), rng.uniform(0, 360), zoom)
    transform[:, 2] += rng.normal((CLOSE_UP_PX - FIND_PX) / 2, _SHIFT_SPREAD_PX, 2)
    mirrored = cv2.flip(picture, 0) if rng.random() < 0.5 else picture
    return cv2.warpAffine(mirrored, transform, (CLOSE_UP_PX, CLOSE_UP_PX), borderMode=cv2.BORDER_REFLECT)
