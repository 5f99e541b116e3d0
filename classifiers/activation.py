"""Find what an exported network relies on in one crop, by hiding parts of it. It needs no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from acquisition.cube import Floats
from classifiers.runtime import FEATURES, INNER_MAPS, INPUT, PROBABILITIES, Network, run_in_batches

_PATCH_COUNT_RANGE = (49, 160)
_PIXELS_SCORED = 1_000_000  # over all the hidden copies, which bounds the time for a large picture
_SMALL_IN_A_LARGE_PATCH = 9  # a large specimen shrugs off small holes, so both sizes are tried
_COPIES_AT_ONCE = 16
_SAME_AS_GROUND = 0.04  # of the crop's range; hiding a patch that differs by less hides only noise
_MARKED_FROM = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8)  # shares of the peak heat
_LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class Occlusion:
    """What hiding parts of a crop does to one class's probability."""

    heat: Floats
    """`(rows, columns)`, from 0 to 1: how much hiding each pixel's surroundings lowers the class's odds."""
    marked: np.ndarray
    """`(rows, columns)`: the hottest pixels, down to the heat at which hiding them all does most."""
    probability: float
    """With nothing hidden."""
    probability_when_hidden: float
    """With all the marked pixels hidden together. It is the check of the map."""


def occlusion_map(network: Network, crop: Floats, label: int) -> Occlusion:
    """Map the evidence for a class by painting overlapping patches with the ground (Zeiler and Fergus 2014).

    Parameters
    ----------
    crop
        `(bands, rows, columns)`, as the network takes it. Its border gives the ground's colour.
    label
        The class's place in the network's classes.
    """
    session = network.start(exact=True)  # int8's rounding would speckle the map

    def probabilities(crops: Floats) -> Floats:
        return run_in_batches(session, crops, [PROBABILITIES])[0]

    intact = probabilities(crop[None])

    def losses(crops: Floats) -> Floats:
        return _log_odds(intact, label) - _log_odds(probabilities(crops), label)

    count = np.clip(_PIXELS_SCORED / crop[0].size, *_PATCH_COUNT_RANGE)
    heat = (
        _mean_losses(crop, count, losses) + _mean_losses(crop, count / _SMALL_IN_A_LARGE_PATCH, losses)
    ).clip(0)
    heat /= heat.max() or 1

    masks = [heat >= least for least in _MARKED_FROM]
    hidden = probabilities(np.stack([hide(crop, mask) for mask in masks]))
    strongest = int(_log_odds(hidden, label).argmin())
    return Occlusion(heat, masks[strongest], float(intact[0, label]), float(hidden[strongest, label]))


def hide(crop: Floats, mask: np.ndarray) -> Floats:
    """Return a `(bands, rows, columns)` crop with a `(rows, columns)` mask painted in the ground's colour."""
    return np.where(mask, _ground_of(crop), crop)


def feature_maps(network: Network, crop: Floats) -> list[Floats]:
    """Return the channels of an early layer, a middle one and the last, each in order of contrast.

    Returns
    -------
    list of numpy.ndarray
        `(channels, rows, columns)` for each of those layers that the network gives out.
    """
    session = network.start(exact=True)
    given = {output.name for output in session.get_outputs()}
    names = [name for name in (*INNER_MAPS, FEATURES) if name in given]
    layers = [maps[0] for maps in session.run(names, {INPUT: crop[None]}) if maps.ndim == 4]
    return [maps[np.argsort(-maps.std(axis=(1, 2)))] for maps in layers]


def _mean_losses(crop: Floats, patch_count: float, losses: Callable[[Floats], Floats]) -> Floats:
    """Hide each of about so many patches in turn, and average the losses over the pixels that were hidden."""
    ground = _ground_of(crop)
    contrast = np.abs(crop - ground).max(axis=0)
    patches = _patches(crop.shape[1], crop.shape[2], patch_count)
    tried = [patch for patch in patches if contrast[patch].max() > _SAME_AS_GROUND * np.ptp(crop)]
    total = np.zeros(contrast.shape, np.float32)
    for start in range(0, len(tried), _COPIES_AT_ONCE):
        batch = tried[start : start + _COPIES_AT_ONCE]
        copies = np.repeat(crop[None], len(batch), axis=0)
        for copy, (rows, columns) in zip(copies, batch, strict=True):
            copy[:, rows, columns] = ground
        for patch, loss in zip(batch, losses(copies), strict=True):
            # Only what painting changed can have mattered, so bare ground beside a specimen gets no share.
            total[patch] += loss * contrast[patch] / contrast[patch].max()
    coverage = np.zeros_like(total)
    for patch in patches:
        coverage[patch] += 1
    return np.asarray(total / coverage, np.float32)


def _ground_of(crop: Floats) -> Floats:
    """Return each band's median along the crop's border, as `(bands, 1, 1)`."""
    border = np.concatenate([crop[:, 0], crop[:, -1], crop[:, :, 0], crop[:, :, -1]], axis=1)
    return np.asarray(np.median(border, axis=1)[:, None, None], np.float32)


def _patches(height_px: int, width_px: int, count: float) -> list[tuple[slice, slice]]:
    """Cover a picture with nearly square patches, each of which overlaps its neighbours by half."""
    step_px = math.sqrt(height_px * width_px / count)

    def spans(side_px: int) -> list[slice]:
        edges = np.linspace(0, side_px, max(round(side_px / step_px), 1) + 2).round().astype(int).tolist()
        return [slice(first, last) for first, last in zip(edges, edges[2:], strict=False)]

    return list(product(spans(height_px), spans(width_px)))


def _log_odds(probabilities: Floats, label: int) -> Floats:
    """Return a class's log odds in each row, which still move where its probability rounds to 1."""
    others = np.delete(probabilities, label, axis=1).sum(axis=1)
    own = probabilities[:, label]
    return np.asarray(np.log(own.clip(_LEAST_PROBABILITY)) - np.log(others.clip(_LEAST_PROBABILITY)))
