"""The public names for what scoring takes: a cube, a model and a species."""

from acquisition.cube import Cube
from classifiers.model import Model
from classifiers.species import Species, load_species
from classifiers.store import load_model

__all__ = ["Cube", "Model", "Species", "load_model", "load_species"]
