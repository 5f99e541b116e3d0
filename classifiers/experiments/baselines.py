"""Methods without a network, to stand beside the networks."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from acquisition.cube import Floats
from classifiers.bands.estimators import WeightedKNN
from classifiers.dataset import CropSet
from classifiers.length_rule import PUBLISHED_LENGTHS_MM, LengthRule

Classifier: TypeAlias = Callable[[CropSet], Floats]


def weighted_knn(training: CropSet) -> Classifier:
    """By each band's mean and spread over the specimen, with nearer neighbours weighing more."""
    model = WeightedKNN().fit(_spectra(training), training.labels)
    return lambda data: np.asarray(model.predict_proba(_spectra(data)), np.float32)


def fitted_lengths(training: CropSet) -> Classifier:
    return _by_length(training.mean_lengths_mm())


def published_lengths(training: CropSet) -> Classifier:
    return _by_length({name: PUBLISHED_LENGTHS_MM[name] for name in training.classes})


BASELINES = {"knn": weighted_knn, "length": fitted_lengths, "length.published": published_lengths}


def reason_unusable(baseline: str, data: CropSet) -> str:
    """Empty if the baseline can be used on these specimens."""
    if baseline.startswith("length") and np.isnan(data.lengths_mm).any():
        return "whole pictures have no lengths"
    if baseline == "length.published" and not set(data.classes) <= set(PUBLISHED_LENGTHS_MM):
        return f"lengths are published only for {', '.join(PUBLISHED_LENGTHS_MM)}"
    return ""


def _by_length(means_mm: dict[str, float]) -> Classifier:
    rule = LengthRule(means_mm)
    return lambda data: rule.answers(data.crops, data.lengths_mm.tolist()).probabilities


def _spectra(data: CropSet) -> Floats:
    """A crop's specimen is what is over half as dark as its darkest point. A whole picture counts entire."""
    is_whole = np.isnan(data.lengths_mm).any()
    rows = []
    for crop in data.crops.reshape(*data.crops.shape[:2], -1):
        darkness = 1 - crop.mean(axis=0)
        body = crop if is_whole else crop[:, darkness >= min(darkness.max() / 2, darkness.max())]
        rows.append([*body.mean(axis=1), *body.std(axis=1)])
    return np.array(rows, np.float32)
