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
from .band_study.study import BandStudy
from .base.errors import HsiLabError, UsageError
from .base.version import __version__
from .batch.api import score, watch
from .batch.score_run import ScoreRun
from .experiments.api import experiment
from .experiments.findings import Findings
from .explanations.api import Explained, explain
from .exports.api import Export, export
from .field_census.api import census
from .field_census.blocks import Block
from .field_census.planning.api import FieldKit, plan
from .field_census.result import Census
from .field_census.work_orders.api import record_treatments
from .field_census.work_orders.applications import Application
from .learning.accuracy import Assessment
from .learning.evaluate import evaluate
from .learning.teaching.api import evaluate_finder, teach
from .learning.teaching.report import FinderAssessment
from .learning.train import train
from .pipeline.inputs import (
    Calibration,
    Cube,
    Metrics,
    Model,
    ModelCard,
    Scale,
    Species,
    load_model,
    load_species,
)
from .pipeline.options import CubeOptions, ShotOptions
from .pipeline.reading import read_cube
from .pipeline.results import Failure, Larva, Sample, ScoredShot
from .pipeline.spectra import Spectra
from .tools.calibrate import store_references, store_scale, write_target
from .tools.compare_models import Comparison, compare_models
from .tools.convert import convert
from .tools.doctor import Check, doctor
from .tools.simulate import simulate
from .workspace.backups import Restored, restore
from .workspace.workspace import Workspace

__all__ = [
    "LDA",
    "SVM",
    "AnovaSelector",
    "Application",
    "Assessment",
    "BandStudy",
    "Block",
    "Calibration",
    "CarsSelector",
    "Census",
    "Check",
    "Comparison",
    "Cube",
    "CubeOptions",
    "Explained",
    "Export",
    "Failure",
    "FieldKit",
    "FinderAssessment",
    "Findings",
    "FloatingSelector",
    "ForwardSelector",
    "HsiLabError",
    "Larva",
    "Metrics",
    "Model",
    "ModelCard",
    "MutualInformationSelector",
    "PairSelector",
    "ProjectionSelector",
    "RatioSelector",
    "Restored",
    "Sample",
    "Scale",
    "ScoreRun",
    "ScoredShot",
    "ShotOptions",
    "Species",
    "Spectra",
    "SpectralPreprocessor",
    "UsageError",
    "VipSelector",
    "WeightedKNN",
    "Workspace",
    "__version__",
    "census",
    "compare_models",
    "convert",
    "doctor",
    "evaluate",
    "evaluate_finder",
    "experiment",
    "explain",
    "export",
    "load_model",
    "load_species",
    "plan",
    "read_cube",
    "record_treatments",
    "restore",
    "score",
    "select_bands",
    "simulate",
    "store_references",
    "store_scale",
    "teach",
    "train",
    "watch",
    "write_target",
]
