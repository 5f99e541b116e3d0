from .band_study.api import select_bands
from .band_study.estimators import (
    LDA,
    SVM,
    AnovaSelector,
    CarsSelector,
    FloatingSelector,
    ForwardSelector,
    MutualInformationSelector,
    PairSelector,
    ProjectionSelector,
    RatioSelector,
    SpectralPreprocessor,
    VipSelector,
    WeightedKNN,
)
from .base.errors import HsiLabError
from .base.version import __version__
from .batch.api import score, watch
from .experiments.api import experiment
from .explanations.api import explain
from .exports.api import export
from .field_census.api import census
from .learning.evaluate import evaluate
from .learning.train import train
from .pipeline.inputs import Cube, Model, Species, load_model, load_species
from .pipeline.reading import read_cube
from .pipeline.results import Failure, Larva, Sample, ScoredShot
from .tools.calibrate import store_references, store_scale, write_target
from .tools.compare_models import compare_models
from .tools.convert import convert
from .tools.doctor import doctor
from .tools.simulate import simulate
from .workspace.workspace import Workspace

__all__ = [
    "LDA",
    "SVM",
    "AnovaSelector",
    "CarsSelector",
    "Cube",
    "Failure",
    "FloatingSelector",
    "ForwardSelector",
    "HsiLabError",
    "Larva",
    "Model",
    "MutualInformationSelector",
    "PairSelector",
    "ProjectionSelector",
    "RatioSelector",
    "Sample",
    "ScoredShot",
    "Species",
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
    "load_species",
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
