"""Train and calibrate a network with some shots held out, then train on with all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from acquisition.cube import Floats
from classifiers.card import Rejection, Window
from classifiers.confidence import fit_temperature, length_likelihoods, tempered
from classifiers.dataset import CropSet
from classifiers.history import Epoch
from classifiers.model import ModelOutput
from classifiers.novelty import FeatureDistance, decoy_limits_for, limit_for
from classifiers.recipe import Recipe
from classifiers.splits import grouped_folds, numbered
from classifiers.training.export import Deployed
from classifiers.training.frozen import LinearHead
from classifiers.training.loop import choose_device, fit, frozen_features, predict_with_features
from classifiers.training.network import CropNetwork, pretrained_network

_Progress: TypeAlias = Callable[[str, int, int], None]
_SHARE_WATCHED = 0.2
_FOLDS = 5


@dataclass(frozen=True)
class TrainedNetwork:
    """The network to keep, and what its validation showed."""

    deployed: Deployed
    rejection: Rejection
    epochs: int
    device: str
    history: list[Epoch]
    is_held_out: NDArray[np.bool_]
    output: ModelOutput
    """The validated network's, for all the data, with distances in the kept network's unit."""


class _Networks(NamedTuple):
    """The validated network, what it gave for all the data, and the network to keep."""

    validated: CropNetwork
    probabilities: Floats
    features: Floats
    is_fitted: NDArray[np.bool_]
    kept: CropNetwork
    kept_features: Floats
    epochs: int
    history: list[Epoch]


def validate_and_refit(
    data: CropSet, recipe: Recipe, window: Window, device_name: str | None, progress: _Progress
) -> TrainedNetwork:
    """Train by a recipe. The held-out shots set the temperature and the rejection, but choose no weights.

    Parameters
    ----------
    data
        Crops with the recipe's margin around `window`.
    device_name
        ``"cpu"``, ``"cuda"``, or None for CUDA where there is one.
    progress
        Is told the task, the steps done and the steps in all.
    """
    device = choose_device(device_name)
    progress("Loading the pretrained network", 0, 1)
    start = pretrained_network(recipe, data.crops.shape[1], len(data.classes))
    is_held_out = recipe.held_out(data)
    train = _fine_tune if recipe.fine_tune else _fit_head
    networks = train(start, data, is_held_out, recipe, window, device, progress)

    rest, held_out = data.subset(~is_held_out), data.subset(is_held_out)
    by_length: Floats | float = 1.0
    if spread := rest.length_spread():
        by_length = length_likelihoods(held_out.lengths_mm, list(rest.mean_lengths_mm().values()), spread)
    temperature = fit_temperature(networks.probabilities[is_held_out], held_out.labels, by_length)

    if recipe.decoys and recipe.fine_tune and not window.whole:
        known, distances = None, _decoy_chances(networks.validated, networks.features)
        rejection = decoy_limits_for(distances[is_held_out])
    else:
        known, distances = _feature_distances(networks, data, refit=recipe.refit)
        rejection = Rejection(round(limit_for(distances[is_held_out]), 6))
    return TrainedNetwork(
        deployed=Deployed(networks.kept, temperature, known),
        rejection=rejection,
        epochs=networks.epochs,
        device=device.type,
        history=networks.history,
        is_held_out=is_held_out,
        output=ModelOutput(tempered(networks.probabilities, temperature), distances),
    )


def frozen_validation(data: CropSet, recipe: Recipe, device_name: str | None) -> NDArray[np.bool_]:
    """Tell which specimens a head on frozen features gets right, in cross-validation by shot.

    It takes seconds, and shows how much the crops reveal.
    """
    recipe = replace(recipe, fine_tune=False, hidden_units=())
    network = pretrained_network(recipe, data.crops.shape[1], len(data.classes))
    features = frozen_features(network, data.crops, choose_device(device_name))
    is_right = np.zeros(len(data), bool)
    rng = np.random.default_rng(recipe.seed)
    for training, test in grouped_folds(data.labels, numbered(data.shots), _FOLDS, rng):
        present, labels = np.unique(data.labels[training], return_inverse=True)
        if len(present) > 1:
            head = LinearHead(features[training], labels, network.depth_channels)
            probabilities = head.probabilities(features[test])
            is_right[test] = present[probabilities.argmax(axis=1)] == data.labels[test]
    return is_right


@torch.inference_mode()
def _decoy_chances(network: CropNetwork, features: Floats) -> Floats:
    maps = torch.from_numpy(features)[:, :, None, None].to(next(network.parameters()).device)
    return network.eval().decoy_chances(maps).cpu().numpy()


def _feature_distances(networks: _Networks, data: CropSet, *, refit: bool) -> tuple[Floats, Floats]:
    """Return the kept network's known features, and the validated one's distances in their unit."""
    distance = FeatureDistance.fit(networks.features[networks.is_fitted], data.labels[networks.is_fitted])
    distances = distance.scores(networks.features)
    if refit:
        distances /= distance.spacing(data.shots[networks.is_fitted])
        distance = FeatureDistance.fit(networks.kept_features, data.labels)
        distances *= distance.spacing(data.shots)
    return distance.known, distances


def _fine_tune(
    start: CropNetwork,
    data: CropSet,
    is_held_out: NDArray[np.bool_],
    recipe: Recipe,
    window: Window,
    device: torch.device,
    progress: _Progress,
) -> _Networks:
    fitted, watched = data.subset(~is_held_out), data.subset(is_held_out)
    if recipe.patience is not None:  # early stopping chooses weights, so it has shots of its own
        fitted, watched = fitted.split(_SHARE_WATCHED, np.random.default_rng(recipe.seed))
    run = partial(fit, window=window, device=device)
    epochs = recipe.epochs_for(len(data))
    first = run(start, fitted, watched, recipe=recipe, epochs=epochs, on_step=partial(progress, "Training"))
    progress("Calibrating", 0, 1)
    crops = data.within(window).crops
    probabilities, features = predict_with_features(first.network, crops)
    kept, kept_features = first.network, features
    if recipe.refit:
        onward = replace(
            recipe,
            learning_rate=recipe.learning_rate * recipe.refit_share,
            warm_up_epochs=0,
            unfreeze=recipe.unfreeze[-1:],
            seed=recipe.seed + 1,
        )
        on_step = partial(progress, "Refitting on all shots")
        kept = run(
            kept,
            data,
            None,
            recipe=onward,
            epochs=math.ceil(first.epochs * recipe.refit_share),
            on_step=on_step,
        ).network
        kept_features = predict_with_features(kept, crops)[1]
    is_fitted = np.isin(data.shots, fitted.shots)
    return _Networks(
        first.network, probabilities, features, is_fitted, kept, kept_features, first.epochs, first.history
    )


def _fit_head(
    network: CropNetwork,
    data: CropSet,
    is_held_out: NDArray[np.bool_],
    recipe: Recipe,
    window: Window,
    device: torch.device,
    progress: _Progress,
) -> _Networks:
    crops = data.within(window).crops
    features = frozen_features(network, crops, device, partial(progress, "Extracting features"))
    validated = LinearHead(features[~is_held_out], data.labels[~is_held_out], network.depth_channels)
    kept = LinearHead(features, data.labels, network.depth_channels) if recipe.refit else validated
    kept.install(network)
    return _Networks(
        network, validated.probabilities(features), features, ~is_held_out, network, features, 0, []
    )
