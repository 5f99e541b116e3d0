"""Validate and calibrate on held-out shots, then train on with all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from classifiers.card import Rejection, Window
from classifiers.confidence import fit_temperature, tempered
from classifiers.dataset import CropSet
from classifiers.decoys import make_decoys
from classifiers.history import Epoch
from classifiers.model import Answers
from classifiers.novelty import FeatureDistance, limit_for
from classifiers.recipe import Recipe
from classifiers.training.export import Deployed
from classifiers.training.loop import choose_device, fit, predict_with_features
from classifiers.training.network import CropNetwork

_FOREIGN_TO_UNFAMILIAR = 1.25
_SHARES_OF_DECOY_DISTANCE = (0.35, 0.7)  # the least for unfamiliar and for foreign
_DECOYS = 100


@dataclass(frozen=True)
class Trained:
    """The network to keep, and what its validation run showed."""

    deployed: Deployed
    rejection: Rejection
    epochs: int
    device: str
    history: list[Epoch]
    is_held_out: np.ndarray
    answers: Answers
    """The validated network's, for all the data, with distances in the kept network's unit."""


def validate_and_refit(
    start: CropNetwork,
    data: CropSet,
    recipe: Recipe,
    window: Window,
    device_name: str | None,
    progress: Callable[[str, int, int], None],
) -> Trained:
    """The held-out shots set the temperature and the rejection, but choose no weights.

    Early stopping watches other shots, split from the rest.
    """
    device = choose_device(device_name)
    rng = np.random.default_rng(recipe.seed)
    rest, held_out = data.split(recipe.held_out_share, rng, leave=recipe.shots_needed_per_class - 1)
    fitted, watched = (rest, held_out) if recipe.patience is None else rest.split(0.2, rng)
    is_held_out, is_fitted = np.isin(data.shots, held_out.shots), np.isin(data.shots, fitted.shots)
    run = partial(fit, window=window, device=device)
    crops = data.within(window).crops

    first = run(
        start,
        fitted,
        watched,
        recipe=recipe,
        epochs=recipe.epochs_for(len(data)),
        on_step=partial(progress, "Training"),
    )
    progress("Calibrating", 0, 1)
    probabilities, features = predict_with_features(first.network, crops)
    temperature = fit_temperature(probabilities[is_held_out], held_out.labels)
    network, distance = first.network, FeatureDistance.fit(features[is_fitted], fitted.labels)
    distances = distance.scores(features)
    if recipe.refit:
        onward = replace(
            recipe, learning_rate=recipe.learning_rate / 2, warm_up_epochs=0, unfreeze=recipe.unfreeze[-1:],
            seed=recipe.seed + 1,
        )  # fmt: skip
        on_step = partial(progress, "Refitting on all shots")
        network = run(
            network, data, None, recipe=onward, epochs=math.ceil(first.epochs / 2), on_step=on_step
        ).network
        distances /= distance.spacing(fitted.shots)
        distance = FeatureDistance.fit(predict_with_features(network, crops)[1], data.labels)
        distances *= distance.spacing(data.shots)
    limits = limit_for(distances[is_held_out]) * np.array([1, _FOREIGN_TO_UNFAMILIAR])
    if not window.whole:
        # A few held-out trays may all be typical. A larva between two stages is not, but it is no scrap.
        decoys = predict_with_features(network, make_decoys(crops, _DECOYS, rng))[1]
        limits = np.maximum(limits, np.median(distance.scores(decoys)) * np.array(_SHARES_OF_DECOY_DISTANCE))
    return Trained(
        Deployed(network, temperature, distance.known),
        Rejection(*limits.round(6).tolist()),
        first.epochs,
        device.type,
        first.history,
        is_held_out,
        Answers(tempered(probabilities, temperature), distances),
    )
