"""Methods without a network, to stand beside the networks."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from acquisition.cube import Floats
from classifiers.bands.estimators import WeightedKNN
from classifiers.dataset import CropSet
from classifiers.length_rule import LengthRule
from classifiers.species import Species

Classifier: TypeAlias = Callable[[CropSet], Floats]


def weighted_knn(training: CropSet, _species: Species) -> Classifier:
    """Fit a weighted KNN to each band's mean and spread over the specimen."""
    model = WeightedKNN().fit(_spectra(training), training.labels)
    return lambda data: np.asarray(model.predict_proba(_spectra(data)), np.float32)


def fitted_lengths(training: CropSet, _species: Species) -> Classifier:
    """Classify by the nearest of the training set's mean lengths."""
    return _by_length(training.mean_lengths_mm())


def published_lengths(training: CropSet, species: Species) -> Classifier:
    """Classify by the nearest of the species file's mean lengths."""
    return _by_length({name: species.lengths_mm[name] for name in training.classes})


BASELINES = {"knn": weighted_knn, "length": fitted_lengths, "length.published": published_lengths}


def reason_unusable(baseline: str, data: CropSet, species: Species) -> str:
    """Say why a baseline cannot be used on these specimens; empty if it can."""
    if baseline.startswith("length") and np.isnan(data.lengths_mm).any():
        return "whole pictures have no lengths"
    unmeasured = [name for name in data.classes if name not in species.lengths_mm]
    if baseline == "length.published" and unmeasured:
        return f"the species file of {species.name} has no length for {unmeasured[0]}"
    return ""


def _by_length(means_mm: dict[str, float]) -> Classifier:
    rule = LengthRule(means_mm)
    return lambda data: rule.answers(data.crops, data.lengths_mm.tolist()).probabilities


def _spectra(data: CropSet) -> Floats:
    """Return each band's mean and spread over a whole picture, or over the darker half of a crop's range."""
    is_whole = np.isnan(data.lengths_mm).any()
    rows = []
    for crop in data.crops.reshape(*data.crops.shape[:2], -1):
        darkness = 1 - crop.mean(axis=0)
        body = crop if is_whole else crop[:, darkness >= min(darkness.max() / 2, darkness.max())]
        rows.append([*body.mean(axis=1), *body.std(axis=1)])
    return np.array(rows, np.float32)
