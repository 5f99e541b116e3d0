"""Counts and stages bagworm larvae in hyperspectral cubes.

>>> import hsi_lab
>>> hsi_lab.load_model("length").card.classes
('S2', 'S3', 'S4', 'S5')
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from acquisition.errors import HsiLabError
from hsi_lab.version import __version__

if TYPE_CHECKING:
    from acquisition.cube import Cube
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
    from classifiers.store import load_model
    from hsi_lab.band_study import select_bands
    from hsi_lab.batch import score, watch
    from hsi_lab.calibrating import convert, store_references, store_scale, write_target
    from hsi_lab.checkup import doctor
    from hsi_lab.comparison import compare_models
    from hsi_lab.evaluation import evaluate
    from hsi_lab.experiments import experiment
    from hsi_lab.explanations import explain
    from hsi_lab.exporting import export
    from hsi_lab.reading import read_cube
    from hsi_lab.simulation import simulate
    from hsi_lab.survey import census
    from hsi_lab.training import train
    from hsi_lab.workspace import Workspace

__all__ = [
    "LDA",
    "SVM",
    "AnovaSelector",
    "CarsSelector",
    "Cube",
    "FloatingSelector",
    "ForwardSelector",
    "HsiLabError",
    "MutualInformationSelector",
    "PairSelector",
    "ProjectionSelector",
    "RatioSelector",
    "SpectralPreprocessor",
    "VipSelector",
    "WeightedKNN",
    "Workspace",
    "__version__",
    "census",
    "compare_models",
    "convert",
    "doctor",
    "evaluate",
    "experiment",
    "explain",
    "export",
    "load_model",
    "read_cube",
    "score",
    "select_bands",
    "simulate",
    "store_references",
    "store_scale",
    "train",
    "watch",
    "write_target",
]

# Imported on first use, so that `hsi-lab --help` loads no numerical library.
_HOMES = {
    "ForwardSelector": "classifiers.bands.searches",
    "FloatingSelector": "classifiers.bands.searches",
    "PairSelector": "classifiers.bands.searches",
    "RatioSelector": "classifiers.bands.searches",
    "ProjectionSelector": "classifiers.bands.searches",
    "AnovaSelector": "classifiers.bands.rankings",
    "MutualInformationSelector": "classifiers.bands.rankings",
    "VipSelector": "classifiers.bands.rankings",
    "CarsSelector": "classifiers.bands.rankings",
    "LDA": "classifiers.bands.estimators",
    "WeightedKNN": "classifiers.bands.estimators",
    "SVM": "classifiers.bands.estimators",
    "SpectralPreprocessor": "classifiers.bands.preprocessing",
    "Cube": "acquisition.cube",
    "Workspace": "hsi_lab.workspace",
    "census": "hsi_lab.survey",
    "compare_models": "hsi_lab.comparison",
    "convert": "hsi_lab.calibrating",
    "doctor": "hsi_lab.checkup",
    "evaluate": "hsi_lab.evaluation",
    "experiment": "hsi_lab.experiments",
    "explain": "hsi_lab.explanations",
    "export": "hsi_lab.exporting",
    "load_model": "classifiers.store",
    "read_cube": "hsi_lab.reading",
    "score": "hsi_lab.batch",
    "select_bands": "hsi_lab.band_study",
    "simulate": "hsi_lab.simulation",
    "store_references": "hsi_lab.calibrating",
    "store_scale": "hsi_lab.calibrating",
    "train": "hsi_lab.training",
    "watch": "hsi_lab.batch",
    "write_target": "hsi_lab.calibrating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hsi_lab' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
