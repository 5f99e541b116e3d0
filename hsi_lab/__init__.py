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
    from classifiers.store import load_model
    from hsi_lab.evaluation import evaluate
    from hsi_lab.reading import read_cube
    from hsi_lab.scoring import score
    from hsi_lab.simulation import simulate
    from hsi_lab.training import train

__all__ = [
    "Cube",
    "HsiLabError",
    "__version__",
    "evaluate",
    "load_model",
    "read_cube",
    "score",
    "simulate",
    "train",
]

# Imported on first use, so that `hsi-lab --help` loads no numerical library.
_HOMES = {
    "Cube": "acquisition.cube",
    "evaluate": "hsi_lab.evaluation",
    "load_model": "classifiers.store",
    "read_cube": "hsi_lab.reading",
    "score": "hsi_lab.scoring",
    "simulate": "hsi_lab.simulation",
    "train": "hsi_lab.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hsi_lab' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
