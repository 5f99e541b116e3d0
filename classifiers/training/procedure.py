"""Validate on held-out shots, then train again on all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from acquisition.cube import Floats
from classifiers.card import Window
from classifiers.dataset import CropSet
from classifiers.history import Epoch
from classifiers.recipe import Recipe
from classifiers.training.loop import choose_device, fit, predict
from classifiers.training.network import CropNetwork


@dataclass(frozen=True)
class Trained:
    """The network to keep, and what its validation run showed."""

    network: CropNetwork
    epochs: int
    device: str
    history: list[Epoch]
    not_held_out: CropSet
    held_out: CropSet
    held_out_probabilities: Floats


def validate_and_refit(
    start: CropNetwork,
    data: CropSet,
    recipe: Recipe,
    window: Window,
    device_name: str | None,
    progress: Callable[[str, int, int], None],
) -> Trained:
    """The held-out shots decide nothing: early stopping watches other shots, split from the rest."""
    device = choose_device(device_name)
    rng = np.random.default_rng(recipe.seed)
    rest, held_out = data.split(recipe.held_out_share, rng, leave=recipe.shots_needed_per_class - 1)
    fitted, watched = (rest, held_out) if recipe.patience is None else rest.split(0.2, rng)
    run = partial(fit, start, recipe=recipe, window=window, device=device)

    first = run(fitted, watched, epochs=recipe.epochs_for(len(data)), on_step=partial(progress, "Training"))
    probabilities = predict(first.network, held_out.centres(window.height_px, window.width_px))
    kept = first
    if recipe.refit:
        kept = run(data, None, epochs=first.epochs, on_step=partial(progress, "Refitting on all shots"))
    return Trained(kept.network, first.epochs, device.type, first.history, rest, held_out, probabilities)
