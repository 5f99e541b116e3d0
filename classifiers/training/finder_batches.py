"""Batches for the finder: random windows of labelled pictures, with the maps that it should give."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from acquisition.scenes.labels import Content, LabelledPicture
from classifiers.finder.maps import CELL_PX, CONTENT_CHANNELS

_DEBRIS_WEIGHT = 0.1


class FinderTruth(NamedTuple):
    """Maps of the cells of some pictures. Each has the batch as its first axis."""

    contents: Tensor
    """The share of each cell that shows each `Content`."""
    offsets_px: Tensor
    sizes_px: Tensor
    object_weights: Tensor
    """How much a cell's offset and size matter. Small objects get more for each cell."""


def make_batch(
    pictures: Sequence[LabelledPicture], side_px: int, rng: Generator, *, brightened_share: float
) -> Sequence[Tensor]:
    """Cut a window from each picture, mirrored and in another light.

    In use, a frame is scaled so that its brightest part is about 1. So are `brightened_share` of the windows.

    Returns
    -------
    The windows, and then the fields of their `FinderTruth`.
    """
    examples = [_example(picture, side_px, rng.random() < brightened_share, rng) for picture in pictures]
    windows, *truth = (torch.from_numpy(np.stack(parts)) for parts in zip(*examples, strict=True))
    return windows.permute(0, 3, 1, 2), *truth


def _example(
    labelled: LabelledPicture, side_px: int, is_brightened: bool, rng: Generator
) -> tuple[np.ndarray, ...]:
    top, left = (rng.integers(side - side_px + 1) for side in labelled.objects.shape)
    rows, columns, turn = rng.integers(0, 2, 3)

    def cut(layer: np.ndarray) -> np.ndarray:
        window = layer[top : top + side_px, left : left + side_px][:: 1 - 2 * rows, :: 1 - 2 * columns]
        return np.ascontiguousarray(window.swapaxes(0, 1) if turn else window)

    return relit(cut(labelled.picture), is_brightened, rng), *_targets(
        cut(labelled.objects), labelled.contents
    )


def relit(picture: np.ndarray, is_brightened: bool, rng: Generator) -> np.ndarray:
    """Change the exposure, the gamma and, unless the picture is grey, the white balance."""
    is_grey = (picture[::8, ::8, 0] == picture[::8, ::8, 2]).all()
    gains = rng.normal(0, 0 if is_grey else 0.06, 3) + rng.uniform(-0.35, 0.1)
    brightest = max(int(picture.max()), 30) if is_brightened else 255
    table = (np.arange(256)[:, None] / brightest) ** np.exp(rng.normal(0.05, 0.15)) * np.exp(gains)
    return cv2.LUT(picture, table[None].astype(np.float32))


def _targets(objects: np.ndarray, contents: np.ndarray) -> tuple[np.ndarray, ...]:
    cells = len(objects) // CELL_PX
    y, x = np.indices(objects.shape, np.float32).reshape(2, -1)
    flat = objects.ravel().astype(np.intp)
    areas_px = np.bincount(flat, minlength=len(contents)).clip(1)
    centres_px = np.array([np.bincount(flat, along, len(contents)) for along in (x, y)]) / areas_px

    corners = np.stack(
        [objects[row::CELL_PX, column::CELL_PX] for row, column in np.ndindex(CELL_PX, CELL_PX)]
    )
    corner_contents = contents[corners]
    shares = np.stack(
        [
            (corner_contents == content.value).mean(axis=0, dtype=np.float32)
            for content in list(Content)[CONTENT_CHANNELS]
        ]
    )

    # A cell points for the weightiest of the objects that it shows, and only if it shows no second one.
    weights = np.select([contents == Content.SPECIMEN, contents == Content.DEBRIS], [1, _DEBRIS_WEIGHT], 0)
    owners = np.take_along_axis(corners, weights[corners].argmax(axis=0)[None], 0)[0]
    owned = (corners == owners).mean(axis=0)
    is_shared = ((corners != owners) & (weights[corners] == 1)).any(axis=0)
    cell_centres_px = np.indices((cells, cells))[::-1] * CELL_PX + (CELL_PX - 1) / 2
    sizes_px = np.sqrt(areas_px)[owners]
    object_weights = weights[owners] * owned * ~is_shared / sizes_px.clip(5)
    maps = (shares, centres_px[:, owners] - cell_centres_px, sizes_px, object_weights)
    return tuple(each.astype(np.float32) for each in maps)
