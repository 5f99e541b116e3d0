"""Counts and stages bagworm larvae in hyperspectral cubes.

>>> import hsi_lab
>>> hsi_lab.load_model("length").card.classes
('S2', 'S3', 'S4', 'S5')
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from acquisition.errors import HsiLabError
from hsi_lab.base.version import __version__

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
    from hsi_lab.band_study.api import select_bands
    from hsi_lab.batch.api import score, watch
    from hsi_lab.experiments.api import experiment
    from hsi_lab.explanations.api import explain
    from hsi_lab.exports.api import export
    from hsi_lab.field_census.api import census
    from hsi_lab.learning.evaluate import evaluate
    from hsi_lab.learning.train import train
    from hsi_lab.pipeline.reading import read_cube
    from hsi_lab.tools.calibrate import store_references, store_scale, write_target
    from hsi_lab.tools.compare_models import compare_models
    from hsi_lab.tools.convert import convert
    from hsi_lab.tools.doctor import doctor
    from hsi_lab.tools.simulate import simulate
    from hsi_lab.workspace.workspace import Workspace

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
    "Workspace": "hsi_lab.workspace.workspace",
    "census": "hsi_lab.field_census.api",
    "compare_models": "hsi_lab.tools.compare_models",
    "convert": "hsi_lab.tools.convert",
    "doctor": "hsi_lab.tools.doctor",
    "evaluate": "hsi_lab.learning.evaluate",
    "experiment": "hsi_lab.experiments.api",
    "explain": "hsi_lab.explanations.api",
    "export": "hsi_lab.exports.api",
    "load_model": "classifiers.store",
    "read_cube": "hsi_lab.pipeline.reading",
    "score": "hsi_lab.batch.api",
    "select_bands": "hsi_lab.band_study.api",
    "simulate": "hsi_lab.tools.simulate",
    "store_references": "hsi_lab.tools.calibrate",
    "store_scale": "hsi_lab.tools.calibrate",
    "train": "hsi_lab.learning.train",
    "watch": "hsi_lab.batch.api",
    "write_target": "hsi_lab.tools.calibrate",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hsi_lab' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
