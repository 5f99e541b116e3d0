"""The names of the lower packages that `hsi_lab` exports: cubes, scales, models and species."""

from acquisition.cube import Cube
from calibration.scale import Scale
from calibration.stored import Calibration
from classifiers.card import ModelCard
from classifiers.metrics import Metrics
from classifiers.model import Model
from classifiers.species import Species, load_species
from classifiers.store import load_model

__all__ = [
    "Calibration",
    "Cube",
    "Metrics",
    "Model",
    "ModelCard",
    "Scale",
    "Species",
    "load_model",
    "load_species",
]
