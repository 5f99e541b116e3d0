"""The public names of the band selectors and classifiers, which are scikit-learn estimators."""

from classifiers.bands.estimators import LDA, SVM, WeightedKNN
from classifiers.bands.preprocessing import SpectralPreprocessor
from classifiers.bands.rankings import AnovaSelector, CarsSelector, MutualInformationSelector, VipSelector
from classifiers.bands.searches import (
    FloatingSelector,
    ForwardSelector,
    PairSelector,
    ProjectionSelector,
    RatioSelector,
)

__all__ = [
    "LDA",
    "SVM",
    "AnovaSelector",
    "CarsSelector",
    "FloatingSelector",
    "ForwardSelector",
    "MutualInformationSelector",
    "PairSelector",
    "ProjectionSelector",
    "RatioSelector",
    "SpectralPreprocessor",
    "VipSelector",
    "WeightedKNN",
]
